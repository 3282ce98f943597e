"""States on either side of a comparison."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from npcbrain.brain.expressions.tree import COMPARISONS, Node, joined, places_in
from npcbrain.brain.fields import Doubles
from npcbrain.brain.record import Record

_MOST_BORDERS = 2000  # of comparisons between formulas, which are searched for
_FAR = (math.inf, -math.inf, 1e9, -1e9)


class Borders:
    def __init__(self, record: Record, scales: Sequence[int]) -> None:
        self.record, self.specs, self.scales = record, record.state, scales
        self.searches = _MOST_BORDERS

    def beside(self, place: int, value: float) -> list[float]:
        """The next numbers below and above that an export can be given."""
        if self.scales:
            whole = round(value * self.scales[place], 3)
            return [x / self.scales[place] for x in (math.ceil(whole) - 1, math.floor(whole) + 1)]
        with np.errstate(over="ignore"):
            ends = np.nextafter(np.float32(value), np.array([-np.inf, np.inf], np.float32))
        return list(ends.tolist())

    def edges(self) -> list[tuple[int, float]]:
        """Pairs of a place in the state and a value that could trip an export."""
        edges = []
        for place, spec in enumerate(self.specs):
            near = [math.nan, *_FAR]
            for end in np.ravel([(spec.min, spec.max), *self.record.windows(place)]).tolist():
                near += [end, *self.beside(place, end), end - 1, end + 0.5, end + 1]
            near += [value for cut in spec.steps for value in (cut, self.beside(place, cut)[0])]
            edges += [(place, value) for value in near]
        return edges

    def pairs(self, tree: Node, drawn: Any) -> tuple[Doubles, Doubles]:
        """Each [pairs, 2, state], of which the first meets the condition: neighbours across its
        borders; and others that meet it, also far out, each beside one that does not."""
        places = tree.reads
        near = np.vstack([drawn[:0], *self.around(tree, drawn)]).reshape(-1, 2, drawn.shape[1])
        far = np.repeat(drawn[: len(_FAR) + 1, None], len(places), axis=1)
        for turn, place in enumerate(places):
            far[:, turn, place] = [*_FAR, math.nan]
        others = np.vstack([*far[2:], drawn[:32], *near])
        holds, meets = tree.evaluate(np.vstack([others[:0], *near])), tree.evaluate(others)
        holds = holds.reshape(-1, 2)
        near = np.where(holds[:, :1, None], near, near[:, ::-1])[holds[:, 0] != holds[:, 1]]
        near = near[np.unique(near[:, :, places], axis=0, return_index=True)[1]]
        inner, outer = others[meets][:4], others[~meets]
        outer = np.resize(outer, inner.shape) if len(outer) else inner
        return near, np.stack([inner, outer], axis=1)

    def around(self, node: Node, states: Any) -> Iterator[Doubles]:
        """Neighbours, two by two, at each comparison, where the rest of its rule lets it count."""
        if node.op in COMPARISONS:
            yield self._at(node.args[0], node.args[1], states)
        joins = node.op in ("and", "or")
        yields = [arg.evaluate(states) == (node.op == "and") for arg in node.args if joins]
        for index, arg in enumerate(node.args):
            counts = np.all([*yields[:index], *yields[index + 1 :]], axis=0)
            yield from self.around(arg, states[counts] if joins and counts.any() else states)

    def _at(self, left: Node, right: Node, states: Doubles) -> Doubles:
        if left.index is not None and right.value is not None:
            value, (below, above) = right.value, self.beside(left.index, right.value)
            tried = np.repeat(np.resize(states, (4, states.shape[1])), 2, axis=0)
            tried[:, left.index] = [value, below, value, above] * 2
            return tried
        self.searches -= 1
        sides = [">=", ">"] if self.searches > 0 else []
        return np.vstack([states[:0], *(self._search(op, left, right, states) for op in sides)])

    def _search(self, op: Any, left: Node, right: Node, states: Any) -> Doubles:
        """Takes over one place after another from a state above. Where that crosses, it halves
        the gap."""
        is_above = joined(op, [left, right]).evaluate
        places = places_in([left, right])
        states = states[np.isfinite(states[:, places]).all(axis=1)]
        if len(set(is_above(states).tolist())) == 1:  # The border lies outside the ranges.
            wide = np.random.default_rng(0).choice(
                [-1e6, -1e3, 1e3, 1e6], (len(states), len(places))
            )
            states = np.vstack([states, states])
            states[: len(wide), places] = wide
        high, low = states[is_above(states)][:3], states[~is_above(states)][:3]
        high, low = high[: len(low)], low[: len(high)]
        for index in places:
            scale = self.scales[index] if self.scales else self.specs[index].type != "float"
            for turn in range(48):
                tried, middle = low.copy(), (low[:, index] + high[:, index]) / 2
                middle = np.rint(middle * scale) / scale if scale else middle.astype(np.float32)
                tried[:, index] = middle if turn else high[:, index]
                passes = is_above(tried)[:, None]
                moved = np.where(passes, tried, high), np.where(passes, low, tried)
                is_done = np.array_equal(moved, (high, low), True) if turn else not passes.any()
                high, low = moved
                if is_done:
                    break
        return np.stack([high, low], axis=1).reshape(-1, states.shape[1])
