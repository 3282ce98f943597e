"""Which inputs a brain ignores, and how much it heeds the others."""

from __future__ import annotations

import numpy as np

from npcbrain.audit.outcomes import Outcomes
from npcbrain.brain.encoding import Encoder
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.heads import AxesHead, output_rules
from npcbrain.brain.record import Record


def read_by_net(record: Record) -> Flags:
    """[inputs]: its feature can vary, and a path of weights other than 0 leads to an output."""
    live: Flags = np.ones(record.layers[-1].units, bool)
    for layer in reversed(record.layers):
        live = np.asarray(layer.arrays()[0][live].any(axis=0))
    encoder = Encoder(record)
    paths = np.bincount(encoder.source, live & (encoder.factor != 0))
    return np.asarray((paths > 0) & (encoder.low < encoder.high))


def read_by_rules(record: Record) -> Flags:
    """[inputs]: a `requires` names it."""
    rules = filter(None, output_rules(record.head))
    named = [node.index for rule in rules for node in rule.tree.walk() if node.index is not None]
    return np.isin(np.arange(len(record.inputs)), named)


def ignored_inputs(record: Record) -> list[str]:
    """Those whose value, within its range, can change no decision."""
    read = read_by_net(record) | read_by_rules(record)
    return [spec.name for spec, is_read in zip(record.inputs, read, strict=True) if not is_read]


def influence(outcomes: Outcomes, known: Floats, rows: int) -> Doubles:
    """[inputs]: what changes when one input takes its value from another of the `known` states.

    It is the share of `rows` decisions, or the mean move of the axis that moves most, as a share
    of its range.
    """
    brain, head, changed = outcomes.brain, outcomes.head, np.zeros(known.shape[1])
    if not len(known):
        return changed
    states, others = known[np.random.default_rng(0).integers(len(known), size=(2, rows))]
    decided = brain.decide_many(states).outputs
    for place in np.flatnonzero((states != others).any(axis=0)):
        shuffled = states.copy()
        shuffled[:, place] = others[:, place]
        outputs = brain.decide_many(shuffled).outputs
        if isinstance(head, AxesHead):
            spans = [axis.max - axis.min or 1 for axis in head.axes]
            changed[place] = (np.abs(outputs - decided).mean(axis=0) / spans).max()
        else:
            changed[place] = outcomes.differ(outputs, decided).mean()
    return changed
