"""The scales of a table's float inputs, at which the numbers in its cells are whole."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence

from npcbrain.brain.errors import UserError
from npcbrain.brain.expressions.tree import COMPARISONS, Node
from npcbrain.brain.fields import float32
from npcbrain.brain.inputs import Memory
from npcbrain.brain.quantized.rules import INT_MAX, SUM_MAX, decimal
from npcbrain.brain.record import Record

_UNRANGED_SCALE = 1000  # of an input that has no range


def _comparisons(trees: Iterable[Node]) -> Iterator[Node]:
    return (node for tree in trees for node in tree.walk() if node.op in COMPARISONS)


def _is_decimal(number: float) -> bool:
    """One that fills a float32, such as a third, is whole at no scale."""
    return float32(float(f"{number:.6g}")) == float32(number)


def exact_scale(numbers: Iterable[float]) -> int:
    """The lowest power of ten at which all are whole."""
    scale, common = 1, math.lcm(*(decimal(number).denominator for number in numbers))
    while scale % common:
        scale *= 10
    return scale


def cell_numbers(record: Record) -> list[dict[float, str]]:
    """For each float input, the numbers that the rows compare it with, and a cell of each."""
    found: list[dict[float, str]] = [{} for _ in record.inputs]
    floats = {place for place, spec in enumerate(record.inputs) if spec.type == "float"}
    for rule in record.rows.conditions if record.rows else ():
        for node in _comparisons([rule.tree]):
            for one, other in (node.args, node.args[::-1]):
                place, number = one.index, other.value
                if place in floats and number and (node.op == "==" or _is_decimal(number)):
                    found[place][number] = rule.text
    return found


def table_scales(record: Record, by_range: Sequence[int]) -> list[int]:
    """Inputs that meet in a comparison get one scale, with a decimal more than its number has, as
    far as that number and the range fit."""
    specs, state = record.inputs, record.state
    scales = [
        x if spec.bounded else _UNRANGED_SCALE for spec, x in zip(specs, by_range, strict=True)
    ]
    sizes = [max(-spec.min, spec.max) if spec.bounded else 0.0 for spec in specs]

    def floats(node: Node) -> set[int]:
        if node.index is None:
            return set().union(*map(floats, node.args))
        if isinstance(spec := state[node.index], Memory):
            return floats(spec.args[0]) if spec.op in ("prev", "change", "last") else set()
        return {node.index} if spec.type == "float" else set()

    for node in _comparisons(record.trees):
        places, numbers = floats(node), [side.value for side in node.args if side.value]
        finest = 10 * exact_scale(filter(_is_decimal, numbers))
        finest = max([finest, *(scales[place] for place in places)])
        for place in places:
            scales[place], sizes[place] = finest, max([sizes[place], *map(abs, numbers)])
    for place, size in enumerate(sizes):
        while scales[place] > 1 and size * scales[place] >= SUM_MAX:
            scales[place] //= 10
    return [x if spec.type == "float" else 1 for spec, x in zip(specs, scales, strict=True)]


def require_whole(name: str, numbers: dict[float, str], scale: int) -> None:
    for number, cell in numbers.items():
        if (whole := decimal(number) * scale).denominator > 1 or abs(whole) >= INT_MAX:
            raise UserError(
                f"At scale {scale:,}, the {number:.7g} in the cell {cell!r} is no whole number of "
                f"32 bits, so its row would not hold exactly. Give {name!r} another --scale, or "
                "write its numbers with fewer digits."
            )
