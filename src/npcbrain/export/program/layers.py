"""A dense layer's function, in three forms: written out, as loops, or left to a kernel by hand."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from npcbrain.export.net import Dense
from npcbrain.export.program.arithmetic import activated
from npcbrain.export.program.tree import Expr, Statement, local, operation, provided, typed

if TYPE_CHECKING:
    from npcbrain.export.program import Program

TERMS_PER_LINE = 3
_SUMS = 8  # at once, so that they do not wait for each other


def body(program: Program, layer: Dense) -> tuple[Statement, ...]:
    if layer in program.written_out:
        return tuple(_written_out(program, layer))
    if layer not in program.kernels:
        return tuple(looped(program, layer))
    # This is not printed. It tells what the kernel reads, calls and changes.
    s, reads = program.s, [program.s.found if layer.lookups else program.s.values]
    reads += [] if layer.start is None else [s.values]
    reads += [] if program.dialect.own_weights else [s.w, s.AT_LAYERS[layer.number]]
    return Statement("do", tuple(reads)), _store(program, layer, typed(0), local("sum"))


def spans(count: int, width: int) -> list[tuple[int, int, int]]:
    """Start, stop and block width: the whole blocks, then the rest as one."""
    whole = count - count % width
    both = [(0, whole, width), (whole, count, count - whole)]
    return [span for span in both if span[0] < span[1]]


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
    for unit, (bias, *weights) in enumerate(layer.rows.T.tolist()):
        first = typed(bias, "number") if layer.start is None else values[layer.start + unit]
        terms = [(weight, values[layer.source + i]) for i, weight in enumerate(weights) if weight]
        for at in range(0, len(terms) or 1, TERMS_PER_LINE):
            line = total if at else first
            for weight, x in terms[at : at + TERMS_PER_LINE]:
                product = Expr("*", "number", (typed(abs(weight), "number"), x))
                line = Expr("-" if weight < 0 else "+", "number", (line, product))
            yield Statement("=" if at or unit else "let", (total, line))
        yield _store(program, layer, typed(unit), total)


def looped(program: Program, layer: Dense) -> Iterator[Statement]:
    s, units, at = program.s, layer.units, program.s.AT_LAYERS[layer.number]
    i, row, x = local("i", "index"), local("row", "count"), local("x")
    over = (i, typed(0), typed(layer.lookups or layer.inputs), typed(1))
    firsts, first = (s.w, at) if layer.start is None else (s.values, typed(layer.start))
    for start, stop, width in spans(units, _SUMS):
        many = stop - start > width
        u = local("u", "index") if many else typed(start)
        sums = list(enumerate(local(f"{'rest' if start else 'sum'}{k}") for k in range(width)))
        step = [
            Statement("let", (row, at + ((s.found[i] if layer.lookups else i) + 1) * units + u))
        ]
        for k, total in sums:
            step.append(Statement("+=", (total, s.w[row + k] * (1 if layer.lookups else x))))
        if layer.is_thin:
            step = provided(operation("!=", x, 0), step)
        if not layer.lookups:
            step.insert(0, Statement("let", (x, s.values[i + layer.source])))
        block = (
            *(Statement("let", (total, firsts[first + u + k])) for k, total in sums),
            Statement("for", over, tuple(step)),
            *(_store(program, layer, u + k, total) for k, total in sums),
        )
        if many:
            yield Statement("for", (u, typed(start), typed(stop), typed(width)), block)
        else:
            yield from block
