"""Where a condition holds, in terms of features that the net can see exactly.

A comparison with a constant gets a step there. Any other comparison gets a derived flag. The steps
cut each value into *stretches*, and a condition is then a few *boxes* that do not overlap.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain, count

import numpy as np

from npcbrain.audit.branches import condition_text
from npcbrain.brain.encoding import Encoder
from npcbrain.brain.expressions.tree import LOGIC, Node
from npcbrain.brain.fields import Doubles, Flags, Floats, find_name, float32
from npcbrain.brain.inputs import UNKNOWN_CATEGORY, Derived, Input
from npcbrain.brain.limits import MAX_NAME_LENGTH, MAX_RULE_LENGTH, MAX_STEPS
from npcbrain.brain.record import Record
from npcbrain.tasks.derived import step_cuts

Box = dict[int, Flags]  # for some of `record.values`, the stretches that lie in it
_MOST_BOXES = 64
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_ITSELF = Node(op="input", index=0)


class TooTangledError(Exception):
    """A condition is more boxes than deserve a unit each."""


def _tests(conditions: Iterable[Node]) -> Iterator[Node]:
    for node in conditions:
        yield from _tests(node.args) if node.op in LOGIC else [node]


def _place(record: Record, tree: Node) -> int | None:
    """Of the value that the net sees as this number."""
    trees = [Node(op="input", index=index) for index in range(len(record.state))]
    pairs = zip(record.values, trees + [spec.tree for spec in record.derived], strict=True)
    for place, (spec, own) in enumerate(pairs):
        if own == tree and spec.net and (spec.factor or spec.type != "bool"):
            return place
    return None


def _on_one_value(record: Record, test: Node) -> tuple[int, Node, list[float]] | None:
    """The value that a test is about, the same test of that value alone, and the steps it needs."""
    op, (value, *others) = test.op, test.args
    if others and value.value is not None:
        op, value, others = _MIRRORED.get(op, op), others[0], [value]  # type: ignore[assignment]
    place = _place(record, value)
    if place is None or any(other.value is None for other in others):
        return None
    spec = record.values[place]
    cuts = [cut for other in others for cut in step_cuts(spec, op, other.value or 0)]
    inside = [cut for cut in cuts if float32(spec.min) < float32(cut) <= float32(spec.max)]
    # A step sees the clamped number, and only an input is sure to lie within its range.
    if inside != cuts and place >= len(record.inputs):
        return None
    return place, Node(op=op, args=(_ITSELF, *others)), inside


def with_features(record: Record, values: Sequence[Input]) -> Record:
    """With other steps, or with derived values added or dropped at the end. A new feature has no
    weight, so it decides as before."""

    def names(specs: Sequence[Input]) -> list[tuple[int, float]]:
        encoder = Encoder(record.with_values(specs))
        kinds = zip(encoder.source, encoder.kinds, encoder.code, strict=True)
        return list(kinds)  # type: ignore[arg-type]

    first, *rest = record.layers
    weights, bias = first.arrays()
    known = dict(zip(names(record.values), weights.T, strict=True))
    columns = np.transpose([known.get(name, 0 * bias) for name in names(values)])
    layers = (first.with_arrays(columns, bias), *rest)
    return Record.model_validate(dict(record.with_values(values)) | {"layers": layers})


def with_steps(record: Record, conditions: Iterable[Node]) -> Record:
    values = list(record.values)
    for test in _tests(conditions):
        if found := _on_one_value(record, test):
            spec = values[found[0]]
            steps = {float32(cut): cut for cut in (*found[2], *spec.steps)}
            if len(steps) <= MAX_STEPS:
                values[found[0]] = spec.model_copy(update={"steps": tuple(sorted(steps.values()))})
    return with_features(record, values)


def _stepped(record: Record, test: Node) -> tuple[int, Node] | None:
    if found := _on_one_value(record, test):
        steps = set(map(float32, record.values[found[0]].steps))
        return found[:2] if steps.issuperset(map(float32, found[2])) else None
    return None


def with_flags(record: Record, conditions: Iterable[Node]) -> Record:
    """With a derived flag for each comparison that no step shows."""
    values = list(record.values)
    for test in dict.fromkeys(_tests(conditions)):
        flag = Node(op="flag", args=(test,))
        if not _stepped(record, test) and _place(record, flag) is None:
            taken = [spec.name for spec in values]
            text = condition_text(test, record)[:MAX_RULE_LENGTH]
            short = f"({text[: MAX_NAME_LENGTH - 10]})"
            names = chain([short], (f"{short} {number}" for number in count(2)))
            name = next(name for name in names if find_name(name, taken) is None)
            about = {"type": "bool", "min": 0, "max": 1, "offset": 0.5, "factor": 2}
            values.append(Derived(name=name, text=text, tree=flag, declared=False, **about))
    return with_features(record, values)


def _points(spec: Input) -> Floats:
    """A number from each stretch."""
    points = [0.0, 1.0] if spec.type == "bool" else [spec.min, *spec.steps]
    if spec.values:
        points = [*range(len(spec.values)), UNKNOWN_CATEGORY]
    return np.array([*points, *[np.nan] * spec.optional], np.float32)


def boxes(record: Record, condition: Node) -> list[Box]:
    """The record has the condition's steps and flags."""
    parts = [boxes(record, arg) for arg in condition.args if condition.op in LOGIC]
    if condition.op == "not":
        return without([{}], parts[0])
    if condition.op == "and":
        return reduce(within, parts)
    if condition.op == "or":
        return reduce(lambda first, second: _merged(first + without(second, first)), parts)
    if found := _stepped(record, condition):
        inside = np.array(found[1].evaluate(_points(record.values[found[0]])[:, None]))
        return [{found[0]: inside}] * bool(inside.any())
    place = _place(record, Node(op="flag", args=(condition,)))
    assert place is not None
    return [{place: _points(record.values[place]) == 1}]


def within(first: list[Box], second: list[Box]) -> list[Box]:
    both = (a | b | {n: a[n] & b[n] for n in a.keys() & b.keys()} for a in first for b in second)
    return _merged([box for box in both if all(inside.any() for inside in box.values())])


def without(first: list[Box], second: list[Box]) -> list[Box]:
    for box in second:
        sides = list(box.items())
        outside = [dict(sides[:n]) | {place: ~inside} for n, (place, inside) in enumerate(sides)]
        first = [
            part
            for own in first
            for part in (within([own], outside) if within([own], [box]) else [own])
        ]
    return _merged(first)


def _merged(found: list[Box]) -> list[Box]:
    """Two that differ in one value become one."""
    if len(found) > _MOST_BOXES:
        raise TooTangledError
    kept: list[Box] = []
    for box in found:
        for turn, other in enumerate(kept):
            apart = [n for n in box if n not in other or (box[n] != other[n]).any()]
            if box.keys() == other.keys() and len(apart) == 1:
                kept[turn] = box | {apart[0]: box[apart[0]] | other[apart[0]]}
                break
        else:
            kept.append(box)
    return kept


def misses(record: Record, box: Box) -> Doubles:
    """[features + 1], with the bias last: the weights that count the values outside a box."""
    encoder = Encoder(record)
    weights = np.zeros(len(encoder.source) + 1)
    for place, inside in box.items():
        spec = record.values[place]
        values = np.tile(encoder.low, (len(inside), 1))
        values[:, place] = _points(spec)
        sharp = (encoder.source == place) & ((encoder.kinds != "number") | (spec.type == "bool"))
        given = np.column_stack([encoder.encode(values)[:, sharp], np.ones(len(inside))])
        weights[np.append(sharp, True)] += np.linalg.lstsq(given, 1.0 - inside)[0]
    return weights.round(9) + 0.0
