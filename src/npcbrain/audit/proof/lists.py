"""A brain with lists, as one without them that can do all that it can do.

Each reduction and each pooled unit becomes an input of its own, free within sound bounds. So what
is proved of that stand-in holds for the brain, but a state that breaks it may not exist.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from npcbrain.brain.encoding import Encoder
from npcbrain.brain.expressions.tree import Node, rewritten
from npcbrain.brain.fields import Doubles
from npcbrain.brain.heads import Group, MixedHead
from npcbrain.brain.inputs import Input
from npcbrain.brain.pooling import Layout
from npcbrain.brain.ranges import allowed_ranges, tree_range
from npcbrain.brain.record import Expectation, ItemList, Layer, Record

_ROOM = 1e-4  # of a bound, for an export's rounding


def without_lists(record: Record, wanted: Sequence[Expectation]) -> Record:
    """Its expectations are the `wanted` ones."""
    record = record.model_copy(update={"expectations": tuple(wanted)})
    trees = [*record.trees, *(rule.tree for each in wanted for rule in each.on_axes)]
    trees += [clamp.bound for guard in record.guards for clamp in guard.clamps]
    reductions = list(dict.fromkeys(node for tree in trees for node in tree.walk() if node.items))
    ranges = allowed_ranges(record)
    ends = [(*tree_range(node, ranges), False) for node in reductions]
    if record.layers:
        ends += [(0.0, top, True) for each in record.seen_lists for top in _pooled(record, each)]
    added = [
        Input(name=f"of lists {n}", type="float", min=low, max=high, net=is_seen)
        for n, (low, high, is_seen) in enumerate(ends)
    ]
    for n, node in enumerate(reductions):  # A count is whole.
        if node.args[1].value == 1:
            added[n] = added[n].model_copy(update={"type": "int"})
    given = len(record.given)

    def moved(node: Node) -> int | None:
        if node.items:
            return given + reductions.index(node)
        if node.index is not None and node.index >= given:
            return node.index + given + len(added) - len(record.inputs)
        return None

    head, layers = record.head, record.layers
    if isinstance(head, MixedHead):  # A pick stays as a set of actions that nothing reads.
        picks = (Group(name=x.name, actions=x.actions, fallback=x.fallback) for x in head.picks)
        head = head.model_copy(update={"groups": (*head.groups, *picks), "picks": ()})
    names = dict(zip(record.head.names, head.names, strict=True))
    expectations = tuple(
        each.model_copy(
            update={key: tuple(map(names.get, getattr(each, key))) for key in ("then", "never")}
        )
        for each in wanted
    )
    changes: dict[str, Any] = {"inputs": (*record.given, *added), "lists": (), "summed": 0}
    changes |= {"head": head, "expectations": expectations}
    changes["layers"] = _own_layers(record) if layers and record.pools else layers
    return Record.model_validate(dict(rewritten(record.model_copy(update=changes), moved)))


def _feature_ends(encoder: Encoder) -> Doubles:
    """[2, features]"""
    ends = (
        np.array([encoder.low, encoder.high])[:, encoder.source] - encoder.offset
    ) * encoder.factor
    ends = np.where(encoder.one_hot | encoder.stepped, [[-1.0], [1.0]], ends)
    return np.array([np.minimum(ends.min(axis=0), 0) * ~encoder.one_hot, ends.max(axis=0).clip(0)])


def _pooled(record: Record, own: ItemList) -> list[float]:
    """The most that each pooled unit can be, by interval arithmetic. The least is 0."""
    encoder = Encoder(record)
    low, high = np.hstack([_feature_ends(dict(encoder.lists)[own.items]), _feature_ends(encoder)])
    for weights, bias in (layer.arrays() for layer in own.layers):
        middle, spread = weights @ (low + high) / 2 + bias, np.abs(weights) @ (high - low) / 2
        low, high = np.maximum([middle - spread, middle + spread], 0)
    high[record.key - record.summed :] *= own.items.max
    return list((high * (1 + _ROOM) + _ROOM).tolist())


def _own_layers(record: Record) -> list[Layer]:
    """The pooled units follow the game's inputs now, and the picks have logits of 0."""
    layers, layout = list(record.layers), Layout(record)
    weights, bias = layers[0].arrays()
    given, later, pooled = np.hsplit(weights, [sum(x.width for x in record.given), layout.shared])
    layers[0] = layers[0].with_arrays(np.hstack([given, pooled, later]), bias)
    own = np.column_stack(layers[-1].arrays())
    wide = np.zeros((layout.outputs, own.shape[1]))
    wide[layout.others] = own[: len(layout.others)]
    return [*layers[:-1], layers[-1].with_arrays(wide[:, :-1], wide[:, -1])]
