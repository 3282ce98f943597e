"""Spelling the program's tree. The base is a language of braces; others say how they differ."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import ClassVar

from npcbrain.brain.quantized.rules import ABSENT
from npcbrain.export import names
from npcbrain.export.build import Build
from npcbrain.export.net import Dense
from npcbrain.export.program import Dialect, Program, layers
from npcbrain.export.program.tree import Expr, Function, Statement, Variable, negated, statements
from npcbrain.export.table import Section
from npcbrain.export.targets import shell

# How tightly each operator binds. A sign or a cast has 8, and a name or a call 9.
_LEVELS = {"if": 1, "?": 1, "or": 2, "||": 2, "and": 3, "&&": 3, "not": 4, "as": 7}
_LEVELS |= dict.fromkeys(["<", "<=", ">", ">=", "==", "!=", "===", "!==", "~="], 5)
_LEVELS |= {"+": 6, "-": 6, "*": 7, "/": 7, "%": 7}
_GAP = re.compile(r"(?<=,) | (?=(&&|\|\||and|or|[-+*/?]) )")  # where a line may break
_BRIEF = 12  # characters of a note that always stands beside its statement
BRACES = {
    **{"and": "{a} && {b}", "or": "{a} || {b}", "not": "!{a}", "negative": "-{a}"},
    **{"if": "{a} ? {b} : {c}", "unpredictable": "{0}", "is_index": "{0} >= 0 && {0} < {1}"},
    **{"if:": "if ({})", "elif:": "}} else if ({})", "else:": "}} else", "opens": " {{"},
    **{"closes": "}}", "ends": ";", "return": "return {}", "=": "{} = {}", "do": "{}"},
    **{"for": "for ({type} {i} = {start}; {i} < {stop}; {i}++)", "comment": "// {}"},
    **{"for by": "for ({type} {i} = {start}; {i} < {stop}; {i} += {step})"},
    **{"let": "{type} {name} = {value}", "parameter": "{type} {name}", "short": "{} {}"},
}
TYPES = {"index": "int", "count": "int", "bool": "bool", "void": "void"}
WORDS = {"and": "{a} and {b}", "or": "{a} or {b}", "not": "not {a}", "ends": ""}


class Printer:
    """`spelling` has a pattern for each native, and for each operator or statement that needs one.
    In it `{0}` is an argument as it is, and `{a}` is the same in brackets, unless it needs none."""

    indent: ClassVar[str] = "    "
    continues: ClassVar[bool] = True  # a long statement may go on in the next line
    spelling: dict[str, str]
    types: dict[str, str]
    changed: Collection[Expr] = ()  # the places that the function being printed sets
    margin = ""  # before each line of a function

    def __init__(self, build: Build, dialect: Dialect) -> None:
        self.program = Program(build, dialect)
        self.build = self.program.build
        self.width = shell.width(build)

    def string(self, text: str) -> str:
        raise NotImplementedError

    def real(self, value: float) -> str:
        return shell.short(value)

    def number(self, value: float) -> str:
        if value != value or (value == ABSENT and self.build.integer and self.build.has_absence):
            return self.code(self.program.s.ABSENT)
        return str(int(value)) if self.build.integer else self.real(value)

    def exact(self, value: float) -> str:
        """A constant of a rule, which must be the very float32."""
        return self.real(value)

    def constant(self, variable: Variable) -> str:
        """The value of one that is no array."""
        is_real = variable.type == "number" and not self.build.integer
        return self.exact(variable.value) if is_real else str(variable.value)

    def zero(self, variable: Variable) -> str:
        """What it, or each of its items, starts as."""
        return {"bool": "false", "number": self.number(0)}.get(variable.type, "0")

    def name(self, name: str) -> str:
        """Of a local."""
        return name

    def function_name(self, name: str) -> str:
        return self.name(name)

    def variable(self, variable: Variable) -> str:
        return self.name(variable.name) if variable.name.islower() else variable.name

    def parameter(self, parameter: Expr, function: Function) -> str:
        return self.spelling["parameter"].format(
            type=self.types[parameter.type], name=self.code(parameter)
        )

    def signature(self, function: Function, parameters: str) -> str:
        raise NotImplementedError

    def kernel(self, layer: Dense) -> str:
        """The body of a layer's function, if the dialect says that it is written by hand."""
        raise NotImplementedError

    def invocation(self, function: Function, arguments: list[str]) -> str:
        return f"{self.function_name(function.name)}({', '.join(arguments)})"

    def code(self, e: Expr) -> str:
        match e.op:
            case "literal":
                return self.number(e.value) if e.type == "number" else str(e.value).lower()
            case "text":
                return str(e.value)
            case "local":
                return self.name(e.value)
            case "variable":
                return self.variable(e.value)
            case "item":
                return "{}[{}]".format(*map(self.code, e.args))
            case "call":
                return self.invocation(self.program.functions[e.value], [*map(self.code, e.args)])
            case "native" if e.value == "exact":
                return self.exact(e.args[0].value)
        level = _LEVELS.get(e.op, 9)
        if e.op in ("and", "or"):  # Compilers ask for brackets where the two meet.
            parts = (self.operand(arg, 3 if e.op == "and" else 4) for arg in e.args)
            return self.spelling[e.op].format(a="", b="").join(parts)
        pattern = self.spelling.get(e.value or e.op)
        if pattern is None or (e.op == "/" and e.type != "number"):
            left, right = e.args
            return f"{self.operand(left, level)} {e.op} {self.operand(right, level + 1)}"
        least = {1: (3, 3, 3), 5: (6, 6), 7: (7, 8)}.get(level, (9, 9, 9))
        texts = [*map(self.code, e.args)]
        return pattern.format(
            *texts, **dict(zip("abc", map(_bracketed, texts, least), strict=False))
        )

    def operand(self, e: Expr, least: int) -> str:
        return _bracketed(self.code(e), least)

    def simple(self, s: Statement) -> str:
        """A statement of one line."""
        if s.op in ("return", "do"):
            return self.spelling[s.op].format(*map(self.code, s.args), "").rstrip()
        name, value = map(self.code, s.args)
        if s.op == "let":
            is_fixed = "const" in self.spelling and s.args[0] not in self.changed
            pattern = self.spelling["const" if is_fixed else "let"]
            return pattern.format(type=self.types[s.args[0].type], name=name, value=value)
        if s.op != "=" and "no +=" in self.spelling:
            return self.spelling["="].format(name, self.code(Expr(s.op[0], "number", s.args)))
        return self.spelling["="].format(name, value) if s.op == "=" else f"{name} {s.op} {value}"

    def statement(self, s: Statement) -> list[str]:
        if s.op in ("|=", "&="):
            flag, holds = s.args
            change = Statement("=", (flag, Expr("literal", "bool", value=s.op == "|=")))
            s = Statement("if", (holds if s.op == "|=" else negated(holds),), (change,))
        if s.op == "for":
            i, start, stop, step = map(self.code, s.args)
            pattern = self.spelling["for" if step == "1" else "for by"]
            head = pattern.format(type=self.types["index"], i=i, start=start, stop=stop, step=step)
            return self.block([(head, s.body)])
        if s.op != "if":
            return [self.simple(s) + self.spelling["ends"]]
        parts = [(self.spelling["if:"].format(self.code(s.args[0])), s.body)]
        while [each.op for each in s.otherwise] == ["if"] and not s.otherwise[0].note:
            [s] = s.otherwise
            parts.append((self.spelling["elif:"].format(self.code(s.args[0])), s.body))
        return self.block(
            parts + ([(self.spelling["else:"].format(), s.otherwise)] if s.otherwise else [])
        )

    def block(self, parts: list[tuple[str, tuple[Statement, ...]]]) -> list[str]:
        """Each head with its statements. One short statement goes without braces."""
        heads, bodies = [head for head, _ in parts], [self.lines(body) for _, body in parts]
        is_lone = len(parts) == len(bodies[0]) == 1 and not parts[0][1][0].body
        if is_lone and parts[0][1][0].op not in ("|=", "&=") and "short" in self.spelling:
            short = self.spelling["short"].format(heads[0], bodies[0][0]).split("\n")
            if max(map(len, short)) <= self.width - 4 or parts[0][1] == (Statement("return"),):
                return short
        lines = []
        for head, body in zip(heads, bodies, strict=True):
            lines += (head + self.spelling["opens"].format()).split("\n")
            lines += [self.indent + line for line in body]
        return lines + self.spelling["closes"].format().split()

    def lines(self, body: tuple[Statement, ...]) -> list[str]:
        lines = []
        for s in body:
            note, code = self.comment(s.note), self.statement(s)
            beside = " ".join(code + note)
            fits = len(s.note) <= _BRIEF or len(beside) <= self.width - 12
            lines += [beside] if len(code) == 1 and fits else note + code
        return lines

    def comment(self, text: str) -> list[str]:
        return [self.spelling["comment"].format(names.comment(text))] if text else []

    def body(self, function: Function) -> list[str]:
        return self.lines(function.body)

    def definition(self, function: Function) -> Iterator[str]:
        kernels = {f"layer{layer.number}": layer for layer in self.program.kernels}
        layer = kernels.get(function.name)
        self.changed = {s.args[0] for s in statements(function.body) if s.op.endswith("=")}
        body = self.kernel(layer).splitlines() if layer else self.body(function)
        parameters = ", ".join(
            filter(None, (self.parameter(x, function) for x in function.parameters))
        )
        opens = self.spelling.get("function opens", self.spelling["opens"]).format()
        yield from self.comment(function.about)
        yield from (self.signature(function, parameters) + opens).split("\n")
        yield from (self.indent + line for line in body)
        yield from self.spelling.get("function closes", self.spelling["closes"]).format().split()

    def functions(self, gap: int = 1) -> str:
        """All of the program, with so many empty lines between two functions."""
        texts = [self.text(self.definition(f)) for f in self.program.functions.values()]
        return ("\n" * (gap + 1)).join(texts)

    def text(self, lines: Iterator[str]) -> str:
        lines = (self.margin + line for line in lines)
        return "\n".join(map(self.continued, lines) if self.continues else lines)

    def continued(self, line: str, margin: str = "") -> str:
        """Broken where it is loosest, if it is too long."""
        margin = margin or line[: -len(line.lstrip())] + self.indent
        code = f" {line}".partition(f" {self.spelling['comment'][:2]} ")[0]
        if len(line) <= self.width or not code.strip():
            return line
        place, _, value = line.partition(" = ")
        if " = " in code and len(margin + value) <= self.width:
            return f"{place} =\n{margin}{value}"

        def looseness(gap: re.Match[str]) -> tuple[int, int, int]:
            before = line[: gap.start()]
            depth = len(re.findall(r"[(\[]", before)) - len(re.findall(r"[)\]]", before))
            return -depth, -_LEVELS.get(gap[1], 0), gap.start()

        gaps = list(_GAP.finditer(line, len(margin) + 30, min(len(code), self.width)))
        at = max(gaps, key=looseness).start() if gaps else 0
        return f"{line[:at]}\n{self.continued(margin + line[at + 1 :], margin)}" if at else line

    def call(self, role: str, **arguments: str) -> str:
        """For a shell: a call of one of the program's entries. An argument that is not given is
        the shell's variable of that name, and one that this brain does not need is dropped.
        It is empty if the entry has nothing to do."""
        function = self.program.entries[role]
        if not function.body:
            return ""
        return self.invocation(function, [arguments.get(name, name) for name in self.needs(role)])

    def needs(self, role: str) -> list[str]:
        """The names of an entry's parameters."""
        parameters = self.program.entries[role].parameters
        return [x.value if x.op == "local" else x.value.name for x in parameters]

    def calls(self, *roles: str, **arguments: str) -> str:
        """A line for each that has something to do."""
        made = filter(None, (self.call(role, **arguments) for role in roles))
        return "\n".join(call + self.spelling["ends"] for call in made)

    def stored(self, layer: Dense, total: str) -> str:
        """For a kernel: what to store of this sum."""
        return self.code(layers.result(self.program, layer, Expr("text", "number", value=total)))

    def place(self, layer: Dense) -> tuple[str, int]:
        array, start = layers.place(self.program, layer)
        return self.code(array), start

    def declared(self, *kinds: str) -> list[Variable]:
        return [variable for variable in self.program.variables if variable.kind in kinds]

    def weight(self, section: Section, value: float) -> str:
        return self.number(value)

    def weights(self, indent: str) -> str:
        """The items of the table."""
        lines = []
        for section in self.program.table.sections:
            lines += [indent + line for line in self.comment(section.about)]
            for row in section.rows:
                lines.append(shell.wrapped((self.weight(section, x) for x in row), indent))
        return "\n".join(lines)

    def fill(self, template: str, **more: object) -> str:
        shared = {
            "b": self.build,
            "p": self,
            "width": self.width,
            "number": self.number,
            "string": self.string,
        }
        return shell.fill(template, T=self.types["number"], **shared, **more)


def _bracketed(text: str, least: int) -> str:
    """In brackets, if its loosest operator binds less tightly than `least`."""
    outside, count = text, 1
    while count and " " in outside:
        outside, count = re.subn(r"[(\[][^()\[\]]*[)\]]", "", outside)
    first = 6 if text[0] == "-" else 8 if re.match(r"!|\(\w+\).", text) else 9
    level = min([first, *(_LEVELS.get(word, 9) for word in outside.split())])
    return text if level >= least else f"({text})"
