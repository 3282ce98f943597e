"""Reading the part of JASS that the export uses. It refuses what the game's own parser would."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NoReturn

TYPES = ("integer", "real", "boolean", "string")
_RESERVED = {
    *TYPES,
    *("alias", "and", "array", "call", "code", "constant", "debug", "else", "elseif"),
    *("endfunction", "endglobals", "endif", "endloop", "exitwhen", "extends", "false", "function"),
    *("globals", "handle", "if", "local", "loop", "native", "not", "nothing", "null", "or"),
    *("return", "returns", "set", "takes", "then", "true", "type"),
}
_TOKEN = re.compile(r'//.*|"(?:[^"\\\n]|\\[\\"nrt])*"|[\w.]+|[<>=!]=|\n|\S')
_MOST_PARAMETERS = 31
NATIVES = ("ExecuteFunc", "I2R", "R2I", "Pow", "SquareRoot", "Sin", "Cos", "Atan2")

# An expression or statement: its kind, then its parts.
Tree = tuple[Any, ...]


class JassError(Exception):
    """The game would refuse the script, kill the thread, or compute with a wrapped number."""


@dataclass(frozen=True)
class Variable:
    type: str
    name: str
    initial: Tree | None = None  # None for an array or a parameter


@dataclass(frozen=True)
class Function:
    parameters: list[Variable]
    returns: str
    locals: list[Variable]
    body: list[Tree]


@dataclass
class Script:
    globals: list[Variable] = field(default_factory=list)
    functions: dict[str, Function] = field(default_factory=dict)


def parse(text: str) -> Script:
    return _Parser(text).script()


class _Parser:
    def __init__(self, text: str) -> None:
        tokens = [token for token in _TOKEN.findall(text) if not token.startswith("//")]
        self.tokens: list[str] = ["", "\n", *reversed(tokens)]
        self.line = 1
        self.known = set(NATIVES)  # A name is declared before its use.

    def fail(self, reason: str) -> NoReturn:
        raise JassError(f"Line {self.line}: {reason}.")

    def take(self, *options: str) -> str | None:
        return self.tokens.pop() if self.tokens[-1] in options else None

    def expect(self, *options: str) -> str:
        return self.take(*options) or self.fail(f"{self.tokens[-1]!r} in place of {options}")

    def end_line(self) -> None:
        self.expect("\n")
        self.line += 1
        while self.take("\n"):
            self.line += 1

    def new_name(self) -> str:
        name = self.tokens.pop()
        if not re.fullmatch(r"[A-Za-z](\w*[A-Za-z0-9])?", name, re.ASCII):
            self.fail(f"{name!r} is no name")
        if name in _RESERVED or name in self.known:
            self.fail(f"the name {name!r} is taken")
        self.known.add(name)
        return name

    def known_name(self) -> str:
        name = self.tokens.pop()
        return name if name in self.known else self.fail(f"{name!r} is not declared")

    def script(self) -> Script:
        script = Script()
        while self.take("\n"):
            self.line += 1
        self.expect("globals")
        self.end_line()
        while not self.take("endglobals"):
            self.take("constant")
            script.globals.append(self.variable())
        self.end_line()
        while self.tokens[-1]:
            self.expect("function")
            name = self.new_name()
            script.functions[name] = self.function()
        return script

    def variable(self) -> Variable:
        kind, is_array, name = self.expect(*TYPES), self.take("array"), self.new_name()
        initial = None if is_array else (self.expect("="), self.expression())[1]
        self.end_line()
        return Variable(kind, name, initial)

    def function(self) -> Function:
        self.expect("takes")
        parameters: list[Variable] = []
        more = not self.take("nothing")
        while more:
            parameters.append(Variable(self.expect(*TYPES), self.new_name()))
            more = bool(self.take(","))
        if len(parameters) > _MOST_PARAMETERS:
            self.fail("too many parameters")
        self.expect("returns")
        returns = self.expect(*TYPES, "nothing")
        self.end_line()
        own = []
        while self.take("local"):
            own.append(self.variable())
        body, _ = self.block("endfunction")
        self.end_line()
        self.known -= {variable.name for variable in parameters + own}
        return Function(parameters, returns, own, body)

    def block(self, *ends: str) -> tuple[list[Tree], str]:
        statements = []
        while not (end := self.take(*ends)):
            statements.append(self.statement())
            self.end_line()
        return statements, end

    def statement(self) -> Tree:
        kind = self.expect("set", "call", "if", "loop", "exitwhen", "return")
        if kind == "set":
            return kind, self.primary(), self.expect("=") and self.expression()
        if kind == "if":
            return self.branches()
        if kind == "loop":
            self.end_line()
            return kind, self.block("endloop")[0]
        return kind, None if self.tokens[-1] == "\n" else self.expression()

    def branches(self) -> Tree:
        condition = self.expression()
        self.expect("then")
        self.end_line()
        then, end = self.block("elseif", "else", "endif")
        if end == "else":
            self.end_line()
            return "if", condition, then, self.block("endif")[0]
        return "if", condition, then, [self.branches()] if end == "elseif" else []

    def chain(self, operand: Callable[[], Tree], *operators: str) -> Tree:
        tree = operand()
        while operator := self.take(*operators):
            tree = (operator, tree, operand())
        return tree

    def expression(self) -> Tree:
        # The game binds `or` tighter than `and`, unlike most parsers, so a mix needs brackets.
        first = self.comparison()
        operator = self.take("and", "or")
        return (operator, first, self.chain(self.comparison, operator)) if operator else first

    def comparison(self) -> Tree:
        if self.take("not"):
            return "not", self.primary()
        return self.chain(self.sum, "<", "<=", ">", ">=", "==", "!=")

    def sum(self) -> Tree:
        return self.chain(lambda: self.chain(self.primary, "*", "/"), "+", "-")

    def primary(self) -> Tree:
        token = self.tokens[-1]
        if self.take("-"):
            return "negate", self.primary()
        if self.take("("):
            return (self.expression(), self.expect(")"))[0]
        if self.take("true", "false"):
            return "literal", token == "true"
        if token.startswith('"') and len(token) > 1:
            escapes = {"n": "\n", "r": "\r", "t": "\t"}
            inner = self.tokens.pop()[1:-1]
            return "literal", re.sub(r"\\(.)", lambda m: escapes.get(m[1], m[1]), inner)
        if token[:1].isdigit():
            # No exponent, at most nine decimals, and a leading 0 would mean octal.
            match = re.fullmatch(r"(0|[1-9]\d*)(\.\d{0,9})?", self.tokens.pop())
            if not match or int(match[1]) >= 2**31:
                self.fail(f"{token} is no literal")
            return "literal", float(token) if match[2] else int(token)
        name = self.known_name()
        if self.take("["):
            return ("element", name, self.expression(), self.expect("]"))[:3]
        if not self.take("("):
            return "variable", name
        arguments: list[Tree] = []
        while not self.take(")"):
            if arguments:
                self.expect(",")
            arguments.append(self.expression())
        return "invoke", name, arguments
