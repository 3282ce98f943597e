"""Rust: one module that needs only `core`."""

from __future__ import annotations

import re

from npcbrain.export import names
from npcbrain.export.build import Build
from npcbrain.export.net import Dense
from npcbrain.export.program import Dialect
from npcbrain.export.program.layers import spans
from npcbrain.export.program.tree import Expr, Function, Statement, Variable
from npcbrain.export.targets.printer import BRACES, Printer

_AUTHORED = re.compile(r"check_rules|insist|recall|clamp_axes|follow_table|(derive|breach|rows)\d*")
_BLOCK = 32  # sums that fit the registers together
_AS_WRITTEN = "They stand as their author wrote them."


def files(build: Build) -> dict[str, str]:
    written = (c.identifier.removeprefix("ACTION_").lower() for c in build.output_constants)
    spelled = (("_" if text[0].isdigit() else "") + names.pascal(text) for text in written)
    variants = names.distinct(spelled, ["Self"])
    return {
        f"{build.symbol}.rs": Rust(build).fill(
            "rust/module.rs.j2", variants=variants, pascal=names.pascal
        )
    }


class Rust(Printer):
    margin = "    "

    def __init__(self, build: Build) -> None:
        number = "i32" if build.integer else "f32"
        self.types = {"number": number, "index": "usize", "count": "usize", "bool": "bool"}
        self.spelling = BRACES | {
            **{"if": "if {0} {{ {1} }} else {{ {2} }}", "if:": "if {}", "is_index": "{0} < {1}"},
            "elif:": "}} else if {}",
            **{"for": "for {i} in {start}..{stop}", "parameter": "{name}: {type}"},
            **{"for by": "for {i} in ({start}..{stop}).step_by({step})"},
            **{"number": f"{{a}} as {number}", "whole": "{a} as usize", "rounded": "{0}"},
            **{"is_nan": "{a}.is_nan()", "is_finite": "{a}.is_finite()", "decay": "decay({0})"},
            **{"let": "let mut {name} = {value}", "const": "let {name} = {value}"},
            **{"sqrt": "sqrt({a} as f64) as f32", "sin": "sine({0}, 0)", "cos": "sine({0}, 1)"},
            **{"hypot": "hypot({0}, {1})", "atan2": "atan2({0}, {1})"},
            **{"fading": "fading({0}, {1})", "allows": "{0}[{1}]"},
        }
        del self.spelling["short"]
        # Written-out integers could add 0 or multiply by 1, of which clippy warns.
        floats = Dialect(True, ("decay",), 0.1, kernel=True)
        super().__init__(build, Dialect(False, kernel=True) if build.integer else floats)

    def kernel(self, layer: Dense) -> str:
        return self.fill("rust/layer.rs.j2", layer=layer, blocks=spans(layer.units, _BLOCK))

    def string(self, text: str) -> str:
        return names.quoted(text, lambda c: f"\\u{{{ord(c):x}}}")

    def variable(self, variable: Variable) -> str:
        return ("self." if variable.kind in ("state", "report") else "") + variable.name

    def parameter(self, parameter: Expr, function: Function) -> str:
        if parameter.op == "local":
            return super().parameter(parameter, function)
        lent = parameter.value
        kind = "Weights" if lent.name == "w" else f"[{self.types[lent.type]}]"
        return f"{lent.name}: &{'mut ' if lent in function.changes else ''}{kind}"

    def signature(self, function: Function, parameters: str) -> str:
        own = "&mut self" if _own(function.changes) else ("&self" if _own(function.uses) else "")
        listed = [*filter(None, [own, *parameters.split(", ")])]
        ending = f" -> {self.types[function.returns]}" if function.returns != "void" else ""
        line = f"fn {function.name}({', '.join(listed)}){ending}"
        lines = "".join(f"\n    {x}," for x in listed)
        line = line if len(line) <= 94 else f"fn {function.name}({lines}\n){ending}"
        consults = self.build.record.rows and function.name.startswith(("decide", "step"))
        if consults or _AUTHORED.fullmatch(function.name):
            return f"#[rustfmt::skip]\n#[allow(clippy::all)] // {_AS_WRITTEN}\n{line}"
        if function.name == "sort_slots":
            return f"#[allow(clippy::manual_swap)] // It reads alike in every language.\n{line}"
        crowded = "#[allow(clippy::too_many_arguments)] // These are the options, taken apart.\n"
        return crowded * (len(listed) > 7) + line

    def invocation(self, function: Function, arguments: list[str]) -> str:
        return ("self." if _own(function.uses) else "Self::") + super().invocation(
            function, arguments
        )

    def statement(self, s: Statement) -> list[str]:
        """As rustfmt does, an `if` that is long or ends a function takes several lines."""
        lines, value = super().statement(s), s.args[-1] if s.args else None
        if s.op == "return" and value and s is self.ending:
            lines = [self.code(value)]
        if value and value.op == "if" and (s is self.ending or len(self.code(value)) > 50):
            return lines[0].replace("{ ", "{\n    ").replace(" }", "\n}").split("\n")
        return lines

    def body(self, function: Function) -> list[str]:
        self.ending = function.body[-1] if function.returns != "void" else None
        return super().body(function)


def _own(variables: set[Variable]) -> bool:
    return any(variable.kind in ("state", "report") for variable in variables)
