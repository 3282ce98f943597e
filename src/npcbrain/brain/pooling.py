"""How a net reads lists, whatever their order and length.

One small net reads each item of a list, beside the features that all items share, and gives its
*key*. Over the items, each unit of the keys is pooled by its maximum or its sum. The brain's own
layers read the shared features and all pooled keys. They give the logits of the other outputs, and
then a *query* for each pick that is learned. An item's logit is that query times its key.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.fields import Flags
from npcbrain.brain.heads import Pick, sections
from npcbrain.brain.record import Record

BARRED = -1e9  # the logit of an item that cannot be picked


class ListPlace(NamedTuple):
    at: int  # of its length among the features. The items follow
    max: int
    width: int  # features of an item


class PickPlace(NamedTuple):
    of: int  # the number of its list, or -1 where a rule picks
    at: int  # of its flags among the features: 1 for each output that may be taken
    first: int  # among the outputs
    stop: int


class Layout:
    """A row of features: the shared ones, each list, and each pick's flags."""

    def __init__(self, record: Record) -> None:
        self.shared = at = sum(spec.width for spec in record.values)
        self.lists, self.picks = list[ListPlace](), list[PickPlace]()
        for each in record.seen_lists:
            width = sum(spec.width for spec in record.fields_of(each.items))
            self.lists.append(ListPlace(at, each.items.max, width))
            at += 1 + each.items.max * width
        self.others: list[int] = []  # the outputs that are no pick's
        for _, head, own, _ in sections(record.head):
            if isinstance(head, Pick):
                number = -1 if head.least else [x.items for x in record.seen_lists].index(head.of)
                self.picks.append(PickPlace(number, at, own.start, own.stop))
                at += head.units
            else:
                self.others += range(own.start, own.stop)
        self.width, self.outputs = at, record.head.units

    def row(self, shared: Any, items: Sequence[tuple[Flags, Any]], flags: Sequence[Flags]) -> Any:
        """For each list, `items` says which are there [rows, max] and has those ones' features."""
        features = np.zeros((len(shared), self.width), shared.dtype)
        features[:, : self.shared] = shared
        for (at, most, width), (present, own) in zip(self.lists, items, strict=True):
            spread = np.zeros((len(shared), most, width), shared.dtype)
            spread[present], features[:, at] = own, present.sum(axis=1)
            features[:, at + 1 : at + 1 + most * width] = spread.reshape(len(shared), most * width)
        for pick, own in zip(self.picks, flags, strict=True):
            features[:, pick.at : pick.at + own.shape[1]] = own
        return features

    def keys(self, features: Any, number: int, net: Callable[[Any], Any]) -> Any:
        """[rows, features] → [rows, the most items in a row, key], with 0 for no item."""
        at, _, width = self.lists[number]
        rows, most = len(features), int(features[:, at].max(initial=0))
        items = features[:, at + 1 : at + 1 + most * width].reshape(rows, most, width)
        shared = np.broadcast_to(features[:, None, : self.shared], (rows, most, self.shared))
        present = np.arange(most) < features[:, [at]]
        found = net(np.concatenate([items, shared], axis=2)[present])
        keys = np.zeros((rows, most, found.shape[1]), found.dtype)
        keys[present] = found
        return keys

    def pooled(self, features: Any, keys: Sequence[Any], summed: int) -> Any:
        """What the brain's own layers read. The last units of a key are `summed`."""
        parts = [features[:, : self.shared]]
        for own in keys:
            most, rest = np.split(own, [own.shape[2] - summed], axis=2)
            parts += [most.max(axis=1, initial=0), rest.sum(axis=1)]
        return np.hstack(parts)

    def logits(self, features: Any, keys: Sequence[Any], sums: Any, barred: float = BARRED) -> Any:
        """[rows, outputs], from the last layer's `sums`."""
        logits, query = np.zeros((len(sums), self.outputs), sums.dtype), len(self.others)
        logits[:, self.others] = sums[:, :query]
        for number, at, first, stop in self.picks:
            if number >= 0:
                _, most, size = keys[number].shape
                own = np.einsum("rik,rk->ri", keys[number], sums[:, query : query + size])
                logits[:, first : first + most], query = own, query + size
            logits[:, first:stop][features[:, at : at + stop - first] == 0] = barred
        return logits


class Pooling(NamedTuple):
    """The shape of the lists' nets."""

    layout: Layout
    hidden: tuple[int, ...]  # the units of their layers
    summed: int

    @classmethod
    def of(cls, record: Record) -> Pooling | None:
        layers = next((each.layers for each in record.seen_lists), ())
        hidden = tuple(layer.units for layer in layers)
        return cls(Layout(record), hidden, record.summed) if record.pools else None

    @property
    def key(self) -> int:
        return self.hidden[-1] if self.hidden else 0

    @property
    def item_sizes(self) -> list[list[int]]:
        return [[own.width + self.layout.shared, *self.hidden] for own in self.layout.lists]

    @property
    def ends(self) -> tuple[int, int]:
        """How many values the brain's own layers take, and give."""
        layout, queries = self.layout, sum(pick.of >= 0 for pick in self.layout.picks)
        return layout.shared + self.key * len(layout.lists), len(layout.others) + self.key * queries
