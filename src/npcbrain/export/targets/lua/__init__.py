"""Lua: one module, for 5.1 to 5.4 and LuaJIT."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from npcbrain.brain.errors import UserError
from npcbrain.brain.expressions.tree import COMPARISONS
from npcbrain.export import names
from npcbrain.export.build import Build
from npcbrain.export.net import Dense
from npcbrain.export.program import Dialect, tree
from npcbrain.export.program.tree import Expr, Function, Statement, Variable, split
from npcbrain.export.table import Section
from npcbrain.export.targets import shell
from npcbrain.export.targets.printer import BRACES, WORDS, Printer

MAX_NUMBERS = 250_000  # Lua 5.1 allows a function 262,143 constants
_KEYWORDS = """and break do else elseif end false for function goto if in local nil not or repeat
return then true until while"""
# While a line is laid out, a string's spaces and brackets must not pass for the code's.
_HIDDEN, _SHOWN = str.maketrans(" ()[]", "\1\2\3\4\5"), str.maketrans("\1\2\3\4\5", " ()[]")
_LOCALS = 64  # that a kernel keeps inputs in at one time, of the 200 that a function may have


def files(build: Build) -> dict[str, str]:
    if build.table.count > MAX_NUMBERS:
        raise UserError(
            f"{build.record.name} has {build.table.count:,} numbers, and a Lua file holds at most "
            f"{MAX_NUMBERS:,}. Train a smaller net."
        )
    return {f"{build.symbol}.lua": Lua(build).fill("lua/module.lua.j2")}


class Lua(Printer):
    def __init__(self, build: Build) -> None:
        self.types = dict.fromkeys(["number", "index", "count", "bool"], "")
        self.spelling = BRACES | WORDS | {
            **{"if": "{a} and {b} or {c}", "!=": "{a} ~= {b}", "no +=": "", "comment": "-- {}"},
            **{"if:": "if {} then", "else:": "else", "opens": "", "closes": "end"},
            **{name: f"math.{name}({{0}})" for name in ("sqrt", "sin", "cos")},
            **{"hypot": "math.sqrt({a} * {a} + {b} * {b})", "fading": "1.0 - 0.5 ^ ({a} / {b})"},
            **{"atan2": "(math.atan2 or math.atan)({0}, {1})", "elif:": "elseif {} then"},
            **{"for": "for {i} = {start}, {stop} do", "short": "{} {} end"},
            **{"let": "local {name} = {value}", "is_index": "{0} >= 1 and {0} <= {1}"},
            **{"number": "{0}", "whole": "{0}" if build.integer else "floor({0})"},
            **{"is_nan": "{a} ~= {a}", "is_finite": 'type({0}) == "number" and {a} - {a} == 0'},
            **{"decay": "E ^ -{a}", "sigmoid": "1.0 / (1.0 + E ^ -{a})", "rounded": "float32({0})"},
            **({"/": "divide({0}, {1})"} if build.integer else {}),
            **{"allows": "not {0} or {0}[{1}]", "round_down": "floor({0}) + 0.0"},
            "relu": "max({0}, 0.0)",
        }  # fmt: skip
        natives = () if build.integer else ("decay", "sigmoid", "relu", "round_down")
        needs = Dialect(True, natives, 0.5, kernel=True, takes_state=not build.has_chances)
        # Only a net needs its values in an array. With none, they are fields, as in `now.hp`.
        self.by_name = not (build.layers or build.lists)
        super().__init__(
            build, replace(needs, takes_doubles=True, skips=True, names_values=self.by_name)
        )
        # The shell writes these out in their one place, if the self-test does not call them too.
        self.in_place = (
            ["is_own"] if "passes" in self.program.entries else ["is_own", "step_action"]
        )
        for name in self.in_place:
            self.program.functions.pop(name, None)
        places = (*build.input_constants, *build.output_constants)
        self.labels = {c.identifier: _field(c.identifier.split("_")[0], c.name) for c in places}

    def string(self, text: str) -> str:
        return _string(text)

    def text(self, lines: Iterator[str]) -> str:
        return super().text(lines).translate(_SHOWN)

    def numbered(self, values: Sequence[str]) -> list[str]:
        return [f"[{_string(value)}] = {index}" for index, value in enumerate(values)]

    def written_out(self, role: str, ending: str) -> str:
        """An entry's body. What it returns goes into `ending`."""
        *lines, last = self.body(self.program.entries[role])
        lines.append(ending % last.removeprefix("return "))
        return self.text(self.indent + line for line in lines).lstrip()

    def exact(self, value: float) -> str:
        return self.number(value) if self.build.integer else shell.exact(value)

    def weight(self, section: Section, value: float) -> str:
        # Lua has no array of float32 to round a short literal, so what is compared is in full.
        return self.number(value) if section.is_layer and not self.build.risk else self.exact(value)

    def function_name(self, name: str) -> str:
        """Numbered ones share a table, as names do: a function reaches only 60 outer locals."""
        return re.sub(r"(\d+)$", r"_at[\1]", name)

    def tables(self) -> dict[str, list[str]]:
        """The entries of each such table."""
        numbered = (self.function_name(name) for name in self.program.functions)
        tables: dict[str, list[str]] = {x.split("[")[0]: [] for x in numbered if "[" in x}
        for variable in self.declared("label", "constant"):
            table, _, key = self.variable(variable).partition(".")
            if table == "VALUE" or (table == "KNOWN" and not self.by_name):
                value = variable.value + (variable.type != "number")
                tables.setdefault(table, []).append(f"{key} = {value}")
        return tables

    def variable(self, variable: Variable) -> str:
        if variable.name.startswith("AT_LAYER"):
            return f"AT_LAYER[{variable.name[8:]}]"
        if variable.name.startswith("SLOT_"):  # The name of its memory stands beside it.
            return str(variable.value + 1)
        if variable.name in self.labels:
            return self.labels[variable.name]
        if variable.kind == "label" or (variable.kind, variable.type) == ("constant", "index"):
            table, key = variable.name.split("_", 1)
            return f"{table}.{'_' if key[0].isdigit() else ''}{key}"
        return ("last." if variable.kind == "report" else "") + variable.name

    def code(self, e: Expr) -> str:
        if self.by_name and e.op == "item" and e.args[0].value.name == "known":
            if places := [x.value.value for x in e.args[1].walk() if x.op == "variable"]:
                return _field("now", self.build.record.values[places[0]].name)
            return f"now[brain.STATE[{self.code(e.args[1])}]]"
        if e.op in COMPARISONS and self.by_name:
            return super().code(e).removesuffix(".0")
        if e.op == "not" and e.args[0].value == "is_nan":
            return self.code(Expr("==", "bool", e.args[0].args * 2))
        return super().code(e)

    def parameter(self, parameter: Expr, function: Function) -> str:
        """The caller's mask is an upvalue, so that no row need pass it on."""
        return "" if parameter == self.program.s.allowed else self.code(parameter)

    def invocation(self, function: Function, arguments: list[str]) -> str:
        return super().invocation(function, [text for text in arguments if text != "allowed"])

    def signature(self, function: Function, parameters: str) -> str:
        name = self.function_name(function.name)
        return (
            f"{name} = function" if "[" in name else f"local function {name}"
        ) + f"({parameters})"

    def body(self, function: Function) -> list[str]:
        """Lua counts from 1, so every index is kept 1 higher than the program's."""
        shifted = tree.mapped(function.body, self._read)
        lines = self.lines(tuple(_written(s, function) for s in shifted))
        if function.name != "encode" or self.build.lists or len(self.build.input_names) < 8:
            return lines
        # Its loop is long enough to gain by reading locals in place of upvalues.
        fixed = [
            x
            for x in self.program.variables
            if x in function.uses and x.kind not in ("lent", "label")
        ]
        near = [x.name for x in fixed if x.kind == "constant" or x.size]
        return [f"local {name} = {name}" for name in near] + lines

    def _read(self, e: Expr) -> Expr:
        """Its value as the program means it. The constants mostly cancel."""
        if e.op == "variable" and e.value.kind == "label" and e.type != "number":
            return e + -1
        if e.op == "+" and e.type != "number":
            return e.args[0] + e.args[1]
        if e.op in COMPARISONS and e.args[0].type != "number":
            left, constant = split(e.args[0])
            return replace(e, args=(left, e.args[1] + -constant)) if left else e
        if e.op == "item" or e.value == "allows":
            e = replace(e, args=(e.args[0], e.args[1] + 1))
        elif e.value == "is_index":
            e = replace(e, args=(e.args[0] + 1, e.args[1]))
        elif e.op == "call":
            pairs = zip(e.args, self.program.functions[e.value].parameters, strict=True)
            e = replace(e, args=tuple(_kept(arg, wanted.type) for arg, wanted in pairs))
        is_read = e.op in ("local", "item", "call") or (e.op == "variable" and not e.value.size)
        return e + -1 if e.type == "index" and is_read else e

    def kernel(self, layer: Dense) -> str:
        """The inputs are in locals, and each unit is one sum."""
        inputs = range(1, (layer.lookups or layer.inputs) + 1)
        parts = [inputs[at : at + _LOCALS] for at in range(0, len(inputs), _LOCALS)]
        return self.fill("lua/layer.lua.j2", layer=layer, parts=parts)


def _string(text: str) -> str:
    return names.quoted(text, lambda c: "".join(f"\\{byte:03d}" for byte in c.encode()))


def _field(table: str, name: str) -> str:
    if name.isascii() and name.isidentifier() and name not in _KEYWORDS.split():
        return f"{table}.{name}"
    return f"{table}[{_string(name).translate(_HIDDEN)}]"


def _kept(value: Expr, kind: str) -> Expr:
    if kind == "index" and value.op == "if":
        return replace(value, args=(value.args[0], *(arg + 1 for arg in value.args[1:])))
    return value + 1 if kind == "index" else value


def _written(s: Statement, function: Function) -> Statement:
    """With each index that it stores, counts or returns 1 higher."""
    args = s.args
    if s.op == "return":
        args = tuple(_kept(arg, function.returns) for arg in args)
    elif s.op in ("let", "=", "for") and args[0].op == "-":  # the place of an index, read
        args = (args[0] + 1, _kept(args[1], "index"), *args[2:])
    first, second = (tuple(_written(x, function) for x in part) for part in (s.body, s.otherwise))
    return Statement(s.op, args, first, second, s.note)
