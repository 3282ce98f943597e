"""JavaScript: an ES module, and its types for TypeScript."""

from __future__ import annotations

from npcbrain.export import names
from npcbrain.export.build import Build
from npcbrain.export.program import Dialect
from npcbrain.export.program.tree import Function, Variable
from npcbrain.export.targets import shell
from npcbrain.export.targets.printer import BRACES, Printer


def files(build: Build) -> dict[str, str]:
    printer = JavaScript(build)
    # TypeScript looks for the types of x.mjs in x.d.mts.
    return {
        f"{build.symbol}.mjs": printer.fill("js/module.mjs.j2"),
        f"{build.symbol}.d.mts": printer.fill("js/types.d.mts.j2"),
    }


class JavaScript(Printer):
    indent = "  "

    def __init__(self, build: Build) -> None:
        self.types = dict.fromkeys(["number", "index", "count", "bool"], "let")
        self.spelling = BRACES | {
            **{"==": "{a} === {b}", "!=": "{a} !== {b}", "parameter": "{name}"},
            "const": "const {name} = {value}",
            **{"number": "{0}", "whole": "{0}" if build.integer else "Math.trunc({0})"},
            **{"is_nan": "isNaN({0})", "is_finite": "Number.isFinite({0})"},
            **{
                "round_down": "Math.floor({0})",
                "decay": "Math.exp(-{a})",
                "relu": "({a} + Math.abs({0})) * 0.5",
                "rounded": "Math.fround({0})",
            },
            **({"/": "Math.trunc({a} / {b})"} if build.integer else {}),
            **{name: f"Math.{name}({{0}})" for name in ("sqrt", "sin", "cos")},
            **{"hypot": "Math.sqrt({a} * {a} + {b} * {b})", "atan2": "Math.atan2({0}, {1})"},
            **{"fading": "1 - 0.5 ** ({a} / {b})", "allows": "!{0} || {0}[{1}]"},
        }
        natives = () if build.integer else ("decay", "relu", "round_down")
        super().__init__(build, Dialect(True, natives, 0.5, takes_state=True, takes_doubles=True))

    def string(self, text: str) -> str:
        # With no "<" in it, a name cannot end the script element of a page.
        return names.quoted(text, names.utf16_escape).replace("<", "\\x3c")

    def real(self, value: float) -> str:
        return shell.short(value).removesuffix(".0")

    def exact(self, value: float) -> str:
        return shell.exact(value).removesuffix(".0")

    def name(self, name: str) -> str:
        return names.camel(name)

    def variable(self, variable: Variable) -> str:
        return ("last." if variable.kind == "report" else "") + super().variable(variable)

    def signature(self, function: Function, parameters: str) -> str:
        return f"function {self.name(function.name)}({parameters})"
