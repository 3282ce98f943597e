"""Exact answers about rules that compare values with constants, as a designer's cells do.

The constants cut each value's range into pieces, and a *box* is a set of pieces for each value. A
derived value, or a comparison of two values, counts as a value of its own, free of the rest. So
what is found to be covered certainly is, and a state that is found free must still be tried.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from npcbrain.audit.branches import joined, places_in, plain
from npcbrain.brain.expressions.tree import COMPARISONS, Node
from npcbrain.brain.fields import FLOAT32_MAX, Flags, Floats

if TYPE_CHECKING:
    from npcbrain.audit.space import Space

_MOST_BOXES = 256  # of one rule
_MOST_STEPS = 5000  # of one question
_MOST_WORK = 1_000_000_000  # boxes × pieces, of all questions together
_NEVER_NEGATIVE = ("abs", "sqrt", "hypot")
_TRIES = 64  # random states within a free box


class Answer(NamedTuple):
    """With no states and `by` None, it is not known."""

    states: Floats  # [rows, state]: some that meet the one rule and none of the others
    by: list[int] | None  # where there certainly are none, the others that take them all


class _TooMany(Exception):
    pass


def _leaves(node: Node) -> Iterator[Node]:
    if node.op in ("and", "or"):
        for arg in node.args:
            yield from _leaves(arg)
    else:
        yield node


def _subject(leaf: Node) -> tuple[Node, float | None]:
    """The number that a leaf asks about, and the constant that it is compared with."""
    if leaf.op not in COMPARISONS:
        return (leaf.args[0] if leaf.op == "not" else leaf).args[0], None
    for number, constant in (leaf.args, leaf.args[::-1]):
        if constant.value is not None:
            return number, constant.value
    return joined("flag", [leaf]), None


class Boxes:
    """A box is flags [pieces], for the pieces of each value in turn."""

    def __init__(self, space: Space, rules: Sequence[Node]) -> None:
        self.space, self.rules = space, rules
        valid_when = space.record.valid_when
        trees = [
            plain(tree, space.specs)
            for tree in [*rules, *([valid_when.tree] if valid_when else [])]
        ]
        cuts: dict[Node, set[float]] = {}
        for number, constant in (_subject(leaf) for tree in trees for leaf in _leaves(tree)):
            cuts.setdefault(number, set()).update([] if constant is None else [constant])
        self.cuts = {number: sorted(at) for number, at in cuts.items()}
        self.pieces = {number: self._pieces(number, at) for number, at in self.cuts.items()}
        self.starts = np.cumsum([0, *map(len, self.pieces.values())])
        self.spans = dict(zip(self.pieces, map(slice, self.starts, self.starts[1:]), strict=True))
        self.whole = np.ones(self.starts[-1], bool)
        self.work = 0
        found: list[list[Flags] | None] = []
        for tree in trees:
            try:
                found.append(self._boxes(tree))
            except _TooMany:
                found.append(None)
        self.valid = (found.pop() if valid_when else None) or [self.whole]
        self.own = found
        self.owners = np.repeat(np.arange(len(found)), [len(boxes or ()) for boxes in found])
        self.boxes = np.reshape(
            [box for boxes in found for box in boxes or ()], (-1, len(self.whole))
        ).astype(bool)

    def _pieces(self, number: Node, cuts: list[float]) -> Floats:
        """A value that stands for each."""
        space, place, at = self.space, number.index, np.array(cuts, np.float32)
        if not places_in([number]):  # as in a row that is all `*`
            return np.asarray(number.evaluate(space.low[None]))
        if number.op == "flag":
            return np.array([0, 1], np.float32)
        if place is None:
            low, high = 0 if number.op in _NEVER_NEGATIVE else -FLOAT32_MAX, FLOAT32_MAX
            whole = any(spec.tree == number and spec.type == "int" for spec in space.record.derived)
            special = [np.nan] * any(space.specs[each].optional for each in number.operands())
        else:
            low, high, whole = space.low[place], space.high[place], bool(space.whole[place])
            special = [space.special[place]] if space.has_special[place] else []
        if whole:
            values = np.r_[low, np.floor(high), np.floor(at), np.floor(at) + 1]
        else:
            ends = np.unique(np.r_[low, at, high].clip(low, high)).astype(np.float64)
            values = np.r_[ends, (ends[1:] + ends[:-1]) / 2]
        return np.array(
            [*np.unique(values[(values >= low) & (values <= high)]), *special], np.float32
        )

    def _boxes(self, node: Node) -> list[Flags]:
        """Those whose union is where a plain condition holds."""
        if node.op == "and":
            found = [self.whole]
            for arg in node.args:
                found = [box & other for other in self._boxes(arg) for box in found]
                found = [box for box in found if self.filled(box).all()]
                if len(found) > _MOST_BOXES:
                    raise _TooMany
            return found
        if node.op == "or":
            found = [box for arg in node.args for box in self._boxes(arg)]
            one_value = len({_subject(leaf)[0] for leaf in _leaves(node)}) == 1
            return [np.any(found, axis=0)] if one_value and found else found
        number, constant = _subject(node)
        values, box = self.pieces[number], self.whole.copy()
        if constant is not None:
            sides = (values, np.float32(constant))[:: 1 if node.args[0] is number else -1]
            box[self.spans[number]] = COMPARISONS[node.op](*sides)
        elif node.op in COMPARISONS:
            box[self.spans[number]] = values == 1
        else:
            box[self.spans[number]] = np.isnan(values) == (node.op == "absent")
        return [box] if box[self.spans[number]].any() else []

    def filled(self, boxes: Flags) -> Flags:
        """[..., pieces] → [..., values]: it has a piece of that value."""
        return np.asarray(np.logical_or.reduceat(boxes, self.starts[:-1], axis=-1))

    def free(self, rule: int | None, others: Sequence[int], most: int = 1) -> Answer:
        """Valid states where a rule holds (None for anywhere), and none of the others does.

        There is at most one state from each of `most` boxes.
        """
        own = [self.whole] if rule is None else self.own[rule]
        rivals = np.flatnonzero(np.isin(self.owners, others))
        left = [(box & valid, rivals) for box in own or () for valid in self.valid]
        left = [entry for entry in left if self.filled(entry[0]).all()]
        found: list[Flags] = []
        by: set[int] = set()
        for _ in range(_MOST_STEPS):
            if not left or len(found) == most or self.work > _MOST_WORK:
                break
            box, near = left.pop()
            self.work += (len(near) + 100) * len(box)
            near = near[self.filled(self.boxes[near] & box).all(axis=1)]
            if not len(near):
                found.append(box)
                continue
            # What the first of them leaves of the box, as boxes that do not overlap.
            first, rest = self.boxes[near[0]], box.copy()
            by.add(int(self.owners[near[0]]))
            for value in np.flatnonzero(self.filled(box & ~first)):
                span, outside = slice(*self.starts[value : value + 2]), rest.copy()
                outside[span] &= ~first[span]
                rest[span] &= first[span]
                left.append((outside, near[1:]))
        certain = own is not None and not left and not found
        return Answer(self._states(found, rule, others), sorted(by) if certain else None)

    def _around(self, number: Node, value: float) -> list[Node]:
        """The comparisons that put a derived value into the piece that this one stands for."""
        if np.isnan(value):
            return [joined("absent", [number])]
        at = np.array(self.cuts[number], np.float32)
        sides = [(">", cut) for cut in at[at < value][-1:]] + [
            ("<", cut) for cut in at[at > value][:1]
        ]
        sides = [("==", value)] if value in at or number.op == "flag" else sides
        return [joined(op, [number, Node(op="number", value=float(cut))]) for op, cut in sides]

    def _states(self, boxes: list[Flags], rule: int | None, others: Sequence[int]) -> Floats:
        space, random = self.space, np.random.default_rng(self.space.seed)
        found: list[Any] = [np.empty((0, len(space.low)), np.float32)]
        for box in boxes:
            states, branch = space.draw(random, _TRIES), []
            for number, span in self.spans.items():
                if not box[span].all():
                    values = random.choice(self.pieces[number][box[span]], _TRIES)
                    if number.index is None:
                        branch += self._around(number, values[0])
                    else:
                        states[:, number.index] = values
            states = (
                space.solved(branch, states, random) if branch else space.memories.settled(states)
            )
            fits = space.valid(states) & (rule is None or self.rules[rule].evaluate(states))
            found.append(states[fits])
        states = np.concatenate(found)
        source = np.repeat(np.arange(len(found)), list(map(len, found)))
        for other in others if len(states) else ():
            free = ~self.rules[other].evaluate(states)
            states, source = states[free], source[free]
        return np.asarray(states[np.unique(source, return_index=True)[1]])
