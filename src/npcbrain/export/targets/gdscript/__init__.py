"""GDScript: one typed class, for Godot 4."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from npcbrain.export import names
from npcbrain.export.about import about
from npcbrain.export.build import Build
from npcbrain.export.net import Dense
from npcbrain.export.program import Dialect
from npcbrain.export.program.tree import Expr, Function, Statement, Variable
from npcbrain.export.targets.printer import BRACES, TYPES, WORDS, Printer
from npcbrain.export.targets.shell import is_short, short

_DIVIDES = '@warning_ignore("integer_division")'


def files(build: Build) -> dict[str, str]:
    return {
        f"{build.symbol}.gd": GDScript(build).fill(
            "gdscript/class.gd.j2", about=about(build.record)
        )
    }


class GDScript(Printer):
    indent = "\t"
    continues = False

    def __init__(self, build: Build) -> None:
        number = "int" if build.integer else "float"
        self.types = TYPES | {"number": number}
        self.spelling = BRACES | WORDS | {
            **{"if": "{b} if {a} else {c}", "is_index": "{0} >= 0 and {0} < {1}"},
            **{"if:": "if {}", "elif:": "elif {}", "else:": "else", "opens": ":", "closes": ""},
            "comment": "# {}",
            **{"for": "for {i} in range({start}, {stop})", "parameter": "{name}: {type}"},
            "for by": "for {i} in range({start}, {stop}, {step})",
            "let": "var {name} := {value}",
            "number": "{0}" if build.integer else "float({0})",
            "whole": "{0}" if build.integer else "int({0})",
            **{"is_nan": "is_nan({0})", "is_finite": "is_finite({0})", "rounded": "_float32({0})"},
            **{"decay": "exp(-{a})", "sigmoid": "1.0 / (1.0 + exp(-{a}))"},
            **{name: f"{name}({{0}})" for name in ("sqrt", "sin", "cos")},
            **{"hypot": "sqrt({a} * {a} + {b} * {b})", "atan2": "atan2({0}, {1})"},
            "round_down": "floorf({0})",
            "fading": "1.0 - pow(0.5, {a} / {b})",
            "clamp": "clampi({0}, {1}, {2})" if build.integer else "minf(maxf({0}, {1}), {2})",
            "allows": "{0}.is_empty() or bool({0}[{1}])",
        }  # fmt: skip
        del self.spelling["short"]
        natives = ("clamp",) if build.integer else ("clamp", "decay", "sigmoid", "round_down")
        needs = Dialect(not build.integer, natives, 0.05, spare=3)
        by_engine = not build.learn
        needs = replace(needs, kernel=by_engine, own_weights=by_engine, least_saving=0.5)
        super().__init__(build, needs)

    def string(self, text: str) -> str:
        return names.quoted(text, lambda c: f"\\U{ord(c):06x}")

    def literal(self, value: Any) -> str:
        if isinstance(value, dict):
            pairs = (f"{self.string(key)}: {self.literal(item)}" for key, item in value.items())
            return f"{{{', '.join(pairs)}}}"
        if isinstance(value, list):
            return f"[{', '.join(map(self.literal, value))}]"
        return self.string(value)

    def exact(self, value: float) -> str:
        # Godot reads long literals inexactly, so the short one is rounded when the rule runs.
        return short(value) if is_short(value) else f"_float32({short(value)})"

    def constant(self, variable: Variable) -> str:
        if variable.type != "number" or self.build.integer:
            return super().constant(variable)
        if variable.value % 1 == 0 and abs(variable.value) < 2**24:
            return short(variable.value)
        mantissa, exponent = math.frexp(variable.value)
        return f"{mantissa * 2**24} * pow(2.0, {exponent - 24})"

    def name(self, name: str) -> str:
        """A local must hide no member of the class, and no function of the engine."""
        return {"row": "offset", "seed": "dice_seed"}.get(name, name)

    def function_name(self, name: str) -> str:
        return f"_{name}"

    def variable(self, variable: Variable) -> str:
        return ("_" if variable.kind in ("constant", "state") else "") + variable.name

    def array(self, variable: Variable) -> str:
        """The type of one. What the program keeps for itself has all 64 bits of a float."""
        if variable.type == "bool":
            return "Array" if variable.name == "allowed" else "Array[bool]"
        bits = 32 if variable.kind == "lent" else 64
        return (
            f"PackedFloat{bits}Array"
            if self.types[variable.type] == "float"
            else "PackedInt32Array"
        )

    def parameter(self, parameter: Expr, function: Function) -> str:
        if parameter.op == "local":
            return super().parameter(parameter, function)
        return f"{parameter.value.name}: {self.array(parameter.value)}"

    def signature(self, function: Function, parameters: str) -> str:
        is_static = not any(variable.kind in ("state", "report") for variable in function.uses)
        if self.program.natives & {"rounded", "exact"}:  # Rounding needs the instance.
            is_static = any(
                function is self.program.entries.get(x) for x in ("fits", "owns", "seed")
            )
        head = f"{'static ' if is_static else ''}func _{function.name}("
        if len(head + parameters) > 88:
            parameters = "".join(f"\n\t{x}," for x in parameters.split(", ")) + "\n"
        return f"{head}{parameters}) -> {self.types[function.returns]}"

    def statement(self, s: Statement) -> list[str]:
        lines = super().statement(s)
        if s.op == "for" and self.code(s.args[1]) == "0" and self.code(s.args[3]) == "1":
            lines[0] = f"for {self.code(s.args[0])} in {self.code(s.args[2])}:"
        # Since Godot 4.4 this holds for one statement, and not for a function's body.
        divides = self.build.integer and any(e.op == "/" for arg in s.args for e in arg.walk())
        return [_DIVIDES] * divides + lines

    def lines(self, body: tuple[Statement, ...]) -> list[str]:
        """Godot refuses a block with more than 100 annotations, so past those it may warn."""
        count = itertools.count()
        return [line for line in super().lines(body) if line != _DIVIDES or next(count) < 100]

    def in_rows(self, layer: Dense) -> bool:
        """Or else in blocks of 4 × 4 weights, which the engine multiplies about as fast as a script
        does one. It has those only for floats."""
        return self.build.integer or bool(layer.lookups)

    def vector(self, four: Iterable[Any]) -> str:
        spelled = (x if isinstance(x, str) else self.number(x) for x in four)
        return f"Vector4{'i' * self.build.integer}({', '.join(spelled)})"

    def fours(self, rows: Any) -> list[str]:
        return [*map(self.vector, np.pad(rows, [(0, 0), (0, -len(rows[0]) % 4)]).reshape(-1, 4))]

    def blocks(self, layer: Dense) -> dict[tuple[int, int], list[str]]:
        """By first input and four of units, each block that is not all 0."""
        padded = np.pad(layer.rows[1:], [(0, -layer.inputs % 4), (0, -layer.units % 4)])
        return {
            (i, u // 4): self.fours(block)
            for i in range(0, layer.inputs, 4)
            for u in range(0, layer.units, 4)
            if (block := padded[i : i + 4, u : u + 4]).any()
        }

    def kernel(self, layer: Dense) -> str:
        starts = self.fours(layer.rows[:1])
        if layer.start is not None:
            starts = [self._read(layer.start + u) for u in range(0, layer.units, 4)]
        lines = [f"var sums{four} := {start}" for four, start in enumerate(starts)]
        lines += (
            self._by_rows(layer, len(starts)) if self.in_rows(layer) else self._by_blocks(layer)
        )
        array, at = self.place(layer)
        if layer.divisor > 1 and layer != self.build.last:
            lines += [f"sums{four} /= {layer.divisor}" for four in range(len(starts))]
            layer = replace(layer, divisor=1)
        for u in range(layer.units):
            total = self.stored(layer, f"sums{u // 4}.{'xyzw'[u % 4]}")
            lines.append(f"{array.replace('_values', 'v')}[{at + u}] = {total}")
        if any("v[" in line for line in lines):
            lines.insert(
                0, "var v := _values  # A local is read faster, and this is the same array."
            )
        return "\n".join(lines)

    def _read(self, first: int) -> str:
        return self.vector(f"v[{first + k}]" for k in range(4))

    def _by_rows(self, layer: Dense, fours: int) -> Iterator[str]:
        if layer.lookups:
            yield "for i in _found:"
        else:
            yield from (f"for i in {layer.inputs}:", f"\tvar x := v[{layer.source} + i]")
            yield from ("\tif x == 0:", "\t\tcontinue")
        yield f"\tvar offset := i * {fours}"
        for four in range(fours):
            row = f"_LAYER{layer.number}[offset{f' + {four}' if four else ''}]"
            yield f"\tsums{four} += {row}{'' if layer.lookups else ' * x'}"

    def _by_blocks(self, layer: Dense) -> Iterator[str]:
        last = None
        for place, (i, four) in enumerate(self.blocks(layer)):
            if i != last:
                yield f"{'var x :=' if last is None else 'x ='} {self._read(layer.source + i)}"
                if layer.is_thin:
                    yield "if x != Vector4.ZERO:"
            yield "\t" * layer.is_thin + f"sums{four} += _LAYER{layer.number}[{place}] * x"
            last = i
