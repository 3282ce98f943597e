"""Reading a routine, which is written in a small part of Python, into the tree.

What is known at export is worked out here: an `if` on it keeps one branch, and a `for` over it is
unrolled. So the tree holds only what this brain needs. A comment above a statement goes with it.
"""

from __future__ import annotations

import ast
import builtins
import inspect
import operator
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from npcbrain.export.program.tree import Expr, Statement, Type, local, negated, operation, typed

if TYPE_CHECKING:
    from npcbrain.export.program import Program

TYPES: dict[str, Type] = {"float": "number", "Index": "index", "int": "count", "bool": "bool"}
_SIGNS = {
    **{"Add": "+", "Sub": "-", "Mult": "*", "Div": "/", "Mod": "%", "BitOr": "|", "BitAnd": "&"},
    **{"Lt": "<", "LtE": "<=", "Gt": ">", "GtE": ">=", "Eq": "==", "NotEq": "!="},
}
_IN_PYTHON = {"Mult": "mul", "LtE": "le", "GtE": "ge", "NotEq": "ne"}


@cache
def definition(routine: Callable[..., Any]) -> tuple[ast.FunctionDef, list[str]]:
    source = inspect.getsource(routine)
    [tree] = ast.parse(source).body
    assert isinstance(tree, ast.FunctionDef)
    return tree, source.split("\n")


class Reader:
    """`names` gives each name an `Expr`, or a Python value if it is known at export."""

    def __init__(self, program: Program, routine: Callable[..., Any]) -> None:
        self.program = program
        self.tree, self.lines = definition(routine)
        self.outer = vars(builtins) | routine.__globals__ | program.known
        self.stores = Counter(
            node.id
            for node in ast.walk(self.tree)
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        )

    def block(self, nodes: list[ast.stmt], names: dict[str, Any]) -> tuple[Statement, ...]:
        body: list[Statement] = []
        for node in nodes:
            made = list(self.statement(node, names))
            above = map(str.strip, reversed(self.lines[: node.lineno - 1]))
            comments = [line[2:] for line in takewhile(lambda line: line.startswith("#"), above)]
            if made and comments:
                made[0] = replace(made[0], note=" ".join(reversed(comments)))
            body += made
            if made and made[-1].op == "return":
                break
        return tuple(body)

    def statement(self, node: ast.stmt, names: dict[str, Any]) -> Iterator[Statement]:
        match node:
            case ast.If(test, then, otherwise):
                holds = self.value(test, names)
                if not isinstance(holds, Expr):
                    yield from self.block(then if holds else otherwise, names)
                elif body := self.block(then, dict(names)):
                    rest = self.block(otherwise, dict(names))
                    yield Statement("if", (typed(holds, "bool"),), body, rest)
            case ast.For(ast.Name(name), over, nodes):
                items = self.value(over, names)
                if not isinstance(items, Expr):
                    for item in items:
                        yield from self.block(nodes, names | {name: item})
                elif body := self.block(nodes, names | {name: local(name, "index")}):
                    yield Statement("for", (local(name, "index"), *items.args), body)
            case ast.AnnAssign(ast.Name(name), ast.Name("Any"), ast.expr() as given):
                names[name] = self.value(given, names)  # It is known at export.
            case ast.AnnAssign(ast.Name(name), ast.Name(kind), ast.expr() as given):
                names[name] = local(name, TYPES[kind])
                yield Statement("let", (names[name], typed(self.value(given, names), TYPES[kind])))
            case ast.Assign([ast.Name(name)], given) if name not in names:
                value = self.value(given, names)
                if self.stores[name] == 1 and typed(value).op in ("literal", "local"):
                    names[name] = value  # only another name for it
                else:
                    names[name] = local(name, typed(value).type)
                    yield Statement("let", (names[name], typed(value)))
            case ast.Assign([target], given) | ast.AugAssign(target, _, given):
                place = self.value(target, names)
                sign = _SIGNS[type(node.op).__name__] if isinstance(node, ast.AugAssign) else ""
                # A variable that this program does without is a Python value, and is never set.
                if isinstance(place, Expr):
                    value = typed(self.value(given, names), place.type)
                    if sign in ("|", "&") and value.op == "literal":
                        sign, value = "", value if value.value == (sign == "|") else place
                    if sign or value != place:
                        yield Statement(f"{sign}=", (place, value))
            case ast.Return(given):
                yield Statement("return", (typed(self.value(given, names)),) if given else ())
            case ast.Expr(given):
                made = self.value(given, names)  # also a docstring, or a call that does nothing
                if isinstance(made, Expr):
                    yield Statement("do", (made,))
                elif isinstance(made, Statement | tuple):
                    yield from made if isinstance(made, tuple) else (made,)
            case _:
                raise SyntaxError(f"a routine cannot hold: {ast.unparse(node)}")

    def value(self, node: ast.expr, names: dict[str, Any]) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return names[name] if name in names else self.outer[name]
            case ast.Attribute(owner, name):
                return getattr(self.value(owner, names), name)
            case ast.Subscript(array, index):
                return self.value(array, names)[self.value(index, names)]
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                sides, kind = [self.value(side, names) for side in (left, right)], type(op).__name__
                if any(isinstance(side, Expr) for side in sides):
                    return operation(_SIGNS[kind], *sides)
                return getattr(operator, _IN_PYTHON.get(kind, kind.lower()))(*sides)
            case ast.UnaryOp(ast.Not(), operand):
                holds = self.value(operand, names)
                return negated(holds) if isinstance(holds, Expr) else not holds
            case ast.UnaryOp(ast.USub(), operand):
                number = self.value(operand, names)
                if not isinstance(number, Expr):
                    return -number
                if number.op == "literal":
                    return replace(number, value=-number.value)
                return Expr("negative", number.type, (number,))
            case ast.BoolOp(junction, operands):
                decisive, parts = isinstance(junction, ast.Or), []
                for part in (self.value(operand, names) for operand in operands):
                    if isinstance(part, Expr):
                        parts.append(typed(part, "bool"))
                    elif bool(part) == decisive:
                        return decisive
                if len(parts) < 2:
                    return parts[0] if parts else not decisive
                return Expr("or" if decisive else "and", "bool", tuple(parts))
            case ast.IfExp(test, then, otherwise):
                holds = self.value(test, names)
                if not isinstance(holds, Expr):
                    return self.value(then if holds else otherwise, names)
                first = typed(self.value(then, names))
                second = typed(self.value(otherwise, names), first.type)
                return Expr("if", first.type, (holds, first, second))
            case ast.Call(callee, arguments):
                given = [self.value(argument, names) for argument in arguments]
                return self.program.call(self.value(callee, names), *given)
        raise SyntaxError(f"a routine cannot hold: {ast.unparse(node)}")
