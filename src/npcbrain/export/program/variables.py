"""The variables and constants that routines share, for one brain in one dialect."""

from __future__ import annotations

from itertools import accumulate
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from npcbrain.brain.quantized.decision import TAIL
from npcbrain.brain.quantized.form import ONE
from npcbrain.export.program.tree import Expr, Type, Variable

if TYPE_CHECKING:
    from npcbrain.export.program import Program


def declare(program: Program) -> SimpleNamespace:
    """Where a program needs no such variable, its name stands for another, or for a plain value."""
    b, dialect, s = program.build, program.dialect, SimpleNamespace()
    inputs, outputs, spare = len(b.input_names), len(b.output_names), dialect.spare

    def add(name: str, kind: Any, type_: Type, size: int = 0, about: str = "", **more: Any) -> Expr:
        made = Expr("variable", type_, value=Variable(name, kind, type_, size, about, **more))
        setattr(s, name, made)
        return made

    def fixed(name: str, value: Any, about: str = "") -> None:
        add(name, "constant", "count", len(value) if about else 0, about, value=value)
        if dialect.unrolls:
            setattr(s, name, value)

    s.INPUTS = [add(c.identifier, "named", "count", value=c.value) for c in b.input_constants]
    s.OUTPUTS = [add(c.identifier, "named", "count", value=c.value) for c in b.output_constants]
    add("INPUT_COUNT", "named", "count", value=inputs)
    s.OUTPUT_COUNT = add(f"{b.output_word.upper()}_COUNT", "named", "count", value=outputs)
    s.ONE = add("ONE", "named", "number", value=ONE) if b.integer else 1.0
    for section in program.table.sections:
        fixed(f"AT_{section.name}", section.at)
    s.AT_LAYERS = {x.number: getattr(s, f"AT_LAYER{x.number}", None) for x in b.layers}
    firsts = accumulate((spec.width for spec in b.record.inputs[:-1]), initial=0)
    fixed("FIRST_FEATURES", tuple(firsts), "of each input")
    fixed("VALUE_COUNTS", tuple(b.value_counts), "of each category; 0 for a number")
    add("TAIL_TABLE", "constant", "number", len(TAIL), "sigmoid(-t) at even steps", value=TAIL)

    add("w", "lent", "number", program.table.count)
    add("inputs", "lent", "number", inputs)
    s.results = add(b.kind, "lent", "bool" if b.kind == "buttons" else "number", outputs)
    add("targets", "lent", s.results.type, outputs)
    add("allowed", "lent", "bool", outputs)
    if dialect.unrolls:
        numbers = program.table.numbers().tolist()
        s.w = [Expr("literal", "number", value=x) for x in numbers]

    size = b.last.target + spare
    add("values", "state", "number", size, "the features, then each hidden layer's units")
    add("active", "state", "index", inputs, "each input's one feature that may not be 0")
    s.sums = add("logits", "state", "number", outputs + spare, "the scores before their activation")
    if b.risk or b.group > 1:
        add("sums", "state", "number", b.last.units + spare, "of the last layer")
    add("shares", "state", "number", outputs, "of a draw")
    add("deltas", "state", "number", sum(b.sizes), "of the values, then of the last layer's sums")
    s.has_nan = dialect.has_nan and add("has_nan", "state", "bool")

    s.reporting = add("report", "lent", "bool") if dialect.on_stack else True
    reported: list[tuple[str, str, Type, int, str]] = [
        ("scores", "outputs", "number", outputs, "the logits, activated"),
        ("forbidden", "barred", "bool", outputs, "its rule does not hold"),
        ("in_range", "inside", "bool", 0, "no input was clamped or unknown"),
        ("fell_back", "falls_back", "bool", 0, "the fallback is taken"),
    ]
    s.REPORT = []
    for public, own, type_, size, about in reported:
        setattr(s, own, add(public, "report", type_, size, about))
        s.REPORT.append(getattr(s, public).value)
        if dialect.crowds or b.learn:  # These leave the report of the latest decision as it is.
            add(own, "state", type_, size, about)
    return s
