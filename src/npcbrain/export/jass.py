"""JASS, for Warcraft III. Its weights are written into the sums: that takes about a quarter of the
operations of a loop, and neither an array's limit nor its filling stands in the way."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import float32
from npcbrain.brain.integer import TAIL
from npcbrain.brain.record import Record
from npcbrain.export import names
from npcbrain.export.plan import Plan, Stage
from npcbrain.export.source import Language, fill

OPERATION_LIMIT = 300_000  # of one thread
ARRAY_LIMIT = 8192
_TERMS_PER_LINE = 3
_PLAIN_WEIGHT = 1e-3  # from this size on, nine decimals hold a weight to a millionth


def _decimals(value: float) -> str:
    return np.format_float_positional(np.float32(value), precision=9, trim="0")


def real(value: float) -> str:
    """Exact, though a literal has no exponent and at most nine decimals: a number that is too
    small or too large for that is a product with powers of two."""
    value = float32(value)
    if abs(value) < 2**31 and float32(float(_decimals(value))) == value:
        return _decimals(value)
    mantissa, exponent = math.frexp(value)
    text, sign = _decimals(mantissa), "*" if exponent > 0 else "/"
    for left in range(abs(exponent), 0, -24):
        text += f" {sign} {2 ** min(left, 24)}.0"
    return f"({text})"


def _weight(value: float) -> str:
    return _decimals(value) if _PLAIN_WEIGHT <= abs(value) < 2**31 else real(value)


def _string(text: str) -> str:
    # It has no escape for the other characters that cannot stand in a line.
    escapes = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}
    return names.quoted(text, lambda c: escapes.get(c, " "))


@dataclass(frozen=True)
class _Sum:
    first: str  # the bias
    lines: list[str]  # each a few terms, with their signs


def _sums(plan: Plan, stage: Stage, values: str) -> Iterator[_Sum]:
    spell = str if plan.integer else _weight
    for bias, *weights in plan.table.sections[stage.number - 1].rows.T.tolist():
        terms = [
            f"{'-' if weight < 0 else '+'} {spell(abs(weight))} * {values}[{stage.source + i}]"
            for i, weight in enumerate(weights)
            if weight
        ]
        starts = range(0, len(terms), _TERMS_PER_LINE)
        yield _Sum(spell(bias), [" ".join(terms[at : at + _TERMS_PER_LINE]) for at in starts])


def operations(plan: Plan) -> int:
    """At most so many for one decision with every option in use. A literal or a variable counts
    1, an array's element 2, an operator 3 and a store into an array 5."""
    count = 300 + sum(100 + 45 * len(spec.values) for spec in plan.record.inputs)
    sigmoid = 150 if plan.integer else 70
    for stage in plan.stages:
        for unit in _sums(plan, stage, ""):
            count += sum(2 + line.count("[") * 9 for line in unit.lines)
            count += 4 * sum(line.count(" / ") + line.count(".0 ") for line in unit.lines)
            count += 45 + sigmoid * (stage is not plan.last and stage.activation == "sigmoid")
    count += sum(35 * len(list(rule.tree.walk())) for rule in plan.requirements)
    return count + len(plan.output_names) * (300 + 3 * sigmoid)


def _estimate(plan: Plan) -> int:
    """`operations`, or a lower bound if that is already too many: a large net is never spelled."""
    weights = sum(int(np.count_nonzero(s.rows)) for s in plan.table.sections if s.is_layer)
    return 9 * weights if 9 * weights > OPERATION_LIMIT else operations(plan)


def fits(record: Record) -> bool:
    """Whether the float export is small enough. The weights' values count a little: one of 0 is
    free, and one below 0.001 costs more than the others."""
    return _estimate(Plan(record)) <= OPERATION_LIMIT


def files(plan: Plan) -> dict[str, str]:
    count = _estimate(plan)
    if count > OPERATION_LIMIT:
        raise UserError(
            f"In JASS a decision of {plan.record.name} would take about {count:,} operations, and "
            f"a thread dies at {OPERATION_LIMIT:,}. Train a smaller net, with model.hidden=[32] "
            "for example."
        )
    # Every value costs more than 36 operations, so this is implied by the limit above.
    assert max(sum(plan.sizes), len(TAIL)) <= ARRAY_LIMIT
    prefix = names.pascal(plan.symbol)
    language = Language(
        string=_string,
        real=real,
        constant=real,
        input=lambda index: f"{prefix}_inputs[{prefix}_{plan.input_constants[index].identifier}]",
        rounded="{}",
        clamped=prefix + "_Clamp({}, {}, {})",
        and_="and",
        or_="or",
        not_="not ",
        # On reals, == is true within 0.001.
        equal="{} == {}" if plan.integer else prefix + "_Equal({}, {})",
        unequal="{} != {}" if plan.integer else f"(not {prefix}_Equal({{}}, {{}}))",
    )
    script = fill(
        "jass/script.j.j2",
        plan,
        language,
        n=prefix,
        T="integer" if plan.integer else "real",
        operations=count,
        sums=lambda stage: _sums(plan, stage, f"{prefix}_x"),
        part={section.name: section.rows[0].tolist() for section in plan.table.sections},
    )
    return {f"{plan.symbol}.j": script}
