"""Which inputs a brain ignores, and how much it heeds the others."""

from __future__ import annotations

from itertools import compress

import numpy as np

from npcbrain.audit.memories import memories_of
from npcbrain.audit.outcomes import Outcomes
from npcbrain.brain.encoding import Encoder
from npcbrain.brain.expressions.tree import places_in
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.heads import output_rules
from npcbrain.brain.lists import general_name
from npcbrain.brain.record import Record


def read_by_net(record: Record) -> Flags:
    """[state]: it can vary, and a path of weights other than 0 leads from it to an output."""
    if not record.layers:
        return np.zeros(len(record.state), bool)
    live: Flags = np.ones(record.layers[-1].units, bool)
    for layer in reversed(record.layers):
        live = np.asarray(layer.arrays()[0][live].any(axis=0))
    encoder = Encoder(record)
    live = live[: len(encoder.source)] | bool(record.seen_lists)
    paths = np.bincount(encoder.source, live & (encoder.factor != 0), len(record.values))
    for items in (each.items for each in record.seen_lists):
        paths[items.length], paths[items.room] = 1, [spec.net for spec in record.inputs[items.room]]
    read = (paths > 0) & ((encoder.low < encoder.high) | encoder.optional)
    state, derived = np.split(read, [len(record.state)])
    state[places_in(spec.tree for spec in compress(record.derived, derived))] = True
    return state


def read_by_rules(record: Record) -> Flags:
    """[state]: a row, a guard, a `requires` or an `always` names it."""
    rules = [*output_rules(record.head), *(record.rows.conditions if record.rows else ())]
    rules += [each.when for each in record.always] + [each.when for each in record.guards]
    trees = [rule.tree for rule in rules if rule] + record.pick_trees
    trees += [clamp.bound for guard in record.guards for clamp in guard.clamps]
    return np.isin(np.arange(len(record.state)), places_in(trees))


def remembered(record: Record, read: Flags) -> Flags:
    """[state]: it goes into a memory that is `read`, and so tells on later decisions."""
    found = np.zeros_like(read)
    for place, spec in reversed(memories_of(record).items()):
        if read[place] or found[place]:
            found[places_in(spec.args)] = True
            if record.clock is not None and spec.op in ("since", "held", "smooth", "lasting"):
                found[record.clock] = True
    return found


def ignored_inputs(record: Record) -> list[str]:
    """The inputs and memories whose value, within its range, can change no decision."""
    read = read_by_net(record) | read_by_rules(record)
    unread = compress(record.state, ~(read | remembered(record, read)))
    return [general_name(spec) for spec in unread if not spec.item]


def _shuffled(record: Record, states: Floats, others: Floats, place: int) -> Floats:
    """A list is taken whole. A field's values are dealt out anew among all items."""
    states = states.copy()
    for items in (each.items for each in record.lists):
        if place in items.fields:
            column, present = items.column(states, place), items.present(states).T
            column[present] = np.random.default_rng(0).permutation(column[present])
            return states
        if place == items.length:
            states[:, items.room] = others[:, items.room]
    states[:, place] = others[:, place]
    return states


def influence(outcomes: Outcomes, known: Floats, rows: int) -> Doubles:
    """[state]: what changes when one input takes its value from another of the `known` states.

    It is the share of `rows` decisions, or the mean move of the axis that moves most, as a share
    of its range. With both, it is the larger.
    """
    brain, head, changed = outcomes.brain, outcomes.head, np.zeros(known.shape[1])
    if not (len(known) and rows):
        return changed
    states, others = known[np.random.default_rng(0).integers(len(known), size=(2, rows))]
    decided, spans = (
        brain.decide_many(states).outputs,
        np.where(outcomes.spans, outcomes.spans, np.inf),
    )
    for place in np.flatnonzero((states != others).any(axis=0)).tolist():
        if brain.record.state[place].item:  # The first item's field stands for that of all.
            continue
        outputs = brain.decide_many(_shuffled(brain.record, states, others, place)).outputs
        moves = np.abs(1.0 * head.marks(outputs) - head.marks(decided)).mean(axis=0) / spans
        changed[place] = max(*moves, head.differences(outputs, decided).any(axis=1).mean())
    return changed
