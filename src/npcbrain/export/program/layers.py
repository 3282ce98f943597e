"""A dense layer's function, in three forms: written out, as loops, or left to a kernel by hand."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from npcbrain.export.build import Dense
from npcbrain.export.program.arithmetic import activated
from npcbrain.export.program.tree import Expr, Statement, local, typed

if TYPE_CHECKING:
    from npcbrain.export.program import Program

TERMS_PER_LINE = 3
_SUMS = 8  # at once, so that they do not wait for each other


def body(program: Program, layer: Dense) -> tuple[Statement, ...]:
    if layer in program.written_out:
        return tuple(_written_out(program, layer))
    if layer not in program.kernels:
        return tuple(_looped(program, layer))
    # This is not printed. It tells what the kernel reads, calls and changes.
    s, reads = program.s, [program.s.values]
    reads += [] if program.dialect.own_weights else [s.w, s.AT_LAYERS[layer.number]]
    reads += [s.active, s.ACTIVE_COUNT] if gathers(program, layer) else []
    return Statement("do", tuple(reads)), _store(program, layer, typed(0), local("sum"))


def spans(count: int, width: int) -> list[tuple[int, int, int]]:
    """Start, stop and block width: the whole blocks, then the rest as one."""
    whole = count - count % width
    both = [(0, whole, width), (whole, count, count - whole)]
    return [span for span in both if span[0] < span[1]]


def gathers(program: Program, layer: Dense) -> bool:
    return program.gathers and layer.number == 1


def result(program: Program, layer: Dense, total: Expr) -> Expr:
    """What is stored of a unit's sum. The last layer's are not activated."""
    return total if layer == program.build.last else typed(program.call(activated, layer, total))


def place(program: Program, layer: Dense) -> tuple[Expr, int]:
    """The array into which a layer's units go, and where they start in it."""
    return (program.s.sums, 0) if layer == program.build.last else (program.s.values, layer.target)


def _store(program: Program, layer: Dense, unit: Expr, total: Expr) -> Statement:
    array, start = place(program, layer)
    return Statement("=", (array[unit + start], result(program, layer, total)))


def _written_out(program: Program, layer: Dense) -> Iterator[Statement]:
    """Each weight is a literal in its sum, and one of 0 costs nothing."""
    total, values = local("sum"), program.s.values
    rows = program.build.table.sections[layer.number - 1].rows.T.tolist()
    for unit, (bias, *weights) in enumerate(rows):
        terms = [(weight, values[layer.source + i]) for i, weight in enumerate(weights) if weight]
        for at in range(0, len(terms) or 1, TERMS_PER_LINE):
            line = total if at else typed(bias, "number")
            for weight, x in terms[at : at + TERMS_PER_LINE]:
                product = Expr("*", "number", (typed(abs(weight), "number"), x))
                line = Expr("-" if weight < 0 else "+", "number", (line, product))
            yield Statement("=" if at or unit else "let", (total, line))
        yield _store(program, layer, typed(unit), total)


def _looped(program: Program, layer: Dense) -> Iterator[Statement]:
    s, units, skips = program.s, layer.units, gathers(program, layer)
    at, i, row, x = (
        s.AT_LAYERS[layer.number],
        local("i", "index"),
        local("row", "count"),
        local("x"),
    )
    feature = s.active[i] if skips else i
    over = (i, typed(0), s.ACTIVE_COUNT if skips else typed(layer.inputs), typed(1))
    for start, stop, width in spans(units, _SUMS):
        many = stop - start > width
        u = local("u", "index") if many else typed(start)
        sums = list(enumerate(local(f"{'rest' if start else 'sum'}{k}") for k in range(width)))
        step = [
            Statement("let", (x, s.values[feature + layer.source])),
            Statement("let", (row, at + (feature + 1) * units + u)),
            *(Statement("+=", (total, s.w[row + k] * x)) for k, total in sums),
        ]
        block = (
            *(Statement("let", (total, s.w[at + u + k])) for k, total in sums),
            Statement("for", over, tuple(step)),
            *(_store(program, layer, u + k, total) for k, total in sums),
        )
        if many:
            yield Statement("for", (u, typed(start), typed(stop), typed(width)), block)
        else:
            yield from block
