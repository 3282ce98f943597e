"""The L1 penalty silences most units of a wide item net, and each item would still pay for them."""

from __future__ import annotations

import numpy as np

from npcbrain.brain.record import ItemList, Record

_IDLE = 1e-3  # the most that a unit moves a later sum, for a change of 1 in every feature
_LANES = 8  # Fewer units than a whole number of vectors are no faster.


def without_idle_units(record: Record) -> Record:
    """Of the first layer of each list's net, which all keep as many. An idle one becomes a bias."""
    if not (deep := [each for each in record.lists if len(each.layers) > 1]):
        return record
    busiest = max(int((_effects(each) > _IDLE).sum()) for each in deep)
    count = _LANES * max(1, -(-busiest // _LANES))
    lists = (_narrowed(each, count) if each in deep else each for each in record.lists)
    return Record.model_validate(dict(record, lists=tuple(lists)))


def _effects(own: ItemList) -> np.ndarray:
    into, out_of = (np.abs(layer.arrays()[0]) for layer in own.layers[:2])
    return np.asarray(into.sum(axis=1) * out_of.max(axis=0))


def _narrowed(own: ItemList, count: int) -> ItemList:
    first, second, *others = own.layers
    (weights, bias), (later, later_bias) = first.arrays(), second.arrays()
    kept, idle = map(np.sort, np.split(np.argsort(-_effects(own), kind="stable"), [count]))
    first = first.with_arrays(weights[kept], bias[kept])
    second = second.with_arrays(later[:, kept], later_bias + later[:, idle] @ bias[idle].clip(0))
    return own.model_copy(update={"layers": (first, second, *others)})
