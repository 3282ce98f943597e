"""C#: one class, for Unity, Mono and .NET."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from npcbrain.export import names
from npcbrain.export.about import about
from npcbrain.export.build import Build
from npcbrain.export.net import Dense
from npcbrain.export.program import Dialect
from npcbrain.export.program.layers import looped
from npcbrain.export.program.tree import Expr, Function, Variable
from npcbrain.export.signs import identifiers, spoken
from npcbrain.export.targets.printer import BRACES, TYPES, Printer
from npcbrain.export.targets.shell import short

_INHERITED = ("Equals", "Finalize", "GetHashCode", "GetType", "MemberwiseClone", "ReferenceEquals")


def _member(name: str) -> str:
    """Keywords are all in lower case, so this is none."""
    text = names.pascal(name)
    return f"_{text}" if text[0].isdigit() else text


def _member_with_numbers_apart(text: str) -> str:
    """So that (-1, 0) is Minus1_0, and not Minus10."""
    first, *others = re.split(r"(?<=\d)[\W_]+(?=\d)", text)
    return "_".join([_member(first), *map(names.pascal, others)])


def _members(owner: str, written: Sequence[str]) -> list[str]:
    said = [
        _member(name) if text == name else _member_with_numbers_apart(text)
        for name, text in zip(written, spoken(written, _member), strict=True)
    ]
    return identifiers(list(map(_member, written)), said, [owner, "ToString", *_INHERITED])


def files(build: Build) -> dict[str, str]:
    # The vector kernels know these activations. With any other, a crowd is a plain loop.
    is_known = set(build.hidden_activations) <= {"sigmoid", "relu"}
    printer = CSharp(build)
    lanes = printer.build.fits_lanes and is_known and not (build.integer or build.extends)
    source = printer.fill(
        "csharp/class.cs.j2",
        about=json.dumps(about(build.record), ensure_ascii=False),
        members=_members,
        lanes=lanes,
    )
    return {f"{build.class_name}.cs": source}


class CSharp(Printer):
    margin = "    "

    def __init__(self, build: Build) -> None:
        number = "int" if build.integer else "float"
        self.types = TYPES | {"number": number}
        self.spelling = BRACES | {
            **{"opens": "\n{{", "else:": "}}\nelse", "allows": "{0} == null || {0}[{1}]"},
            "elif:": "}}\nelse if ({})",
            **{
                "number": "{0}" if build.integer else "(float){a}",
                "whole": "{0}" if build.integer else "(int){a}",
            },
            **{"is_nan": "float.IsNaN({0})", "is_finite": "Math.Abs({0}) <= float.MaxValue"},
            **{"decay": "(float)Math.Exp(-{a})", "sigmoid": "Sigmoid({0})"},
            "relu": "({a} + Math.Abs({0})) * 0.5f",
            **{name: f"Math.{name.capitalize()}({{0}})" for name in ("sqrt", "sin", "cos")},
            "hypot": "Math.Sqrt((double){a} * {a} + (double){b} * {b})",
            **{"atan2": "Math.Atan2({0}, {1})", "fading": "1 - Math.Pow(0.5, (double){a} / {b})"},
            "round_down": "(float)Math.Floor({0})",
            "rounded": "(float)({0})",  # Mono may otherwise go on with a double.
        }
        # In a crowd's arrays, one character's part starts at these.
        self.offsets = {"inputs": "offset", build.kind: "place", "memory": "start"}
        outputs = build.output_word.capitalize()
        self.named = {
            c.identifier: f"{'(int)' if owner == 'Action' else ''}{owner}.{member}"
            for owner, group in (
                ("Input", build.input_constants),
                (outputs, build.output_constants),
            )
            for c, member in zip(group, _members(owner, [c.name for c in group]), strict=True)
        }
        owners = _members("Values", [spec.name for spec in build.categories])
        pairs = zip(owners, build.categories, strict=True)
        values = (
            f"Values.{x}.{member}" for x, spec in pairs for member in _members(x, spec.values)
        )
        self.named |= zip((c.identifier for c in build.value_constants), values, strict=True)
        natives = () if build.integer else ("decay", "sigmoid", "relu", "round_down")
        # A crowd cannot look up in lanes.
        needs = Dialect(not build.integer, natives, 0.2, kernel=True, least_saving=0.5, spare=7)
        super().__init__(build, replace(needs, crowds=True))

    def string(self, text: str) -> str:
        return names.quoted(text, names.utf16_escape, ascii_only=True)

    def real(self, value: float) -> str:
        return short(value).removesuffix(".0") + "f"

    def name(self, name: str) -> str:
        return names.camel(name)

    def function_name(self, name: str) -> str:
        return names.pascal(name)

    def variable(self, variable: Variable) -> str:
        if variable.kind in ("state", "lent"):
            return self.name(variable.name)
        return self.named.get(variable.name) or names.pascal(variable.name.lower())

    def code(self, e: Expr) -> str:
        if e.op == "item" and (offset := self.offsets.get(e.args[0].value.name)):
            return f"{self.code(e.args[0])}[{offset} + {self.code(e.args[1])}]"
        return super().code(e)

    def parameter(self, parameter: Expr, function: Function) -> str:
        if parameter.op == "local":
            return super().parameter(parameter, function)
        name = parameter.value.name
        offset = f", int {self.offsets[name]}" if name in self.offsets else ""
        return f"{self.types[parameter.type]}[] {name}{offset}"

    def signature(self, function: Function, parameters: str) -> str:
        is_static = not any(variable.kind in ("state", "report") for variable in function.uses)
        name = self.function_name(function.name)
        return (
            f"{'static ' if is_static else ''}{self.types[function.returns]} {name}({parameters})"
        )

    def invocation(self, function: Function, arguments: list[str]) -> str:
        placed = (f"{x}, {self.offsets[x]}" if x in self.offsets else x for x in arguments)
        return super().invocation(function, list(placed))

    @property
    def vectored(self) -> list[Dense]:
        """The layers that .NET adds up in vectors, which pays from a few hundred weights."""
        large = (x for x in self.program.kernels if (x.lookups or x.inputs) * x.units >= 128)
        return [layer for layer in large if layer.units >= 8]

    @property
    def tiled(self) -> list[Dense]:
        """Tiles are copies, so they do not serve weights that learn. They are twice as fast as a
        loop, which wins if it skips more than half of the inputs."""
        kernels = [] if self.build.learn else self.program.kernels
        return [layer for layer in kernels if not (layer.lookups or layer.is_thin)]

    def kernel(self, layer: Dense) -> str:
        loops = tuple(looped(self.program, layer))
        return self.fill("csharp/layer.cs.j2", layer=layer, loops="\n".join(self.lines(loops)))
