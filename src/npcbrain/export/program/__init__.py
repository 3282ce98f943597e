"""The decision, its options and `learn`, written once as a small typed program.

`decision.py`, `learning.py` and the modules that they call hold its routines.
`Program` works them out for one brain, as the tree that each language's printer spells.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from npcbrain.export.build import Build
from npcbrain.export.net import Dense
from npcbrain.export.program import decision, layers, learning, tree
from npcbrain.export.program.authored import Authored
from npcbrain.export.program.reader import TYPES, Reader
from npcbrain.export.program.terms import ROUTINES
from npcbrain.export.program.tree import Expr, Function, Statement, Type, Variable, local, typed
from npcbrain.export.program.variables import declare
from npcbrain.export.table import Table

_MOST_TERMS = 4096  # that are written out by choice: more would crowd a processor's cache


@dataclass(frozen=True)
class Dialect:
    """What a language needs of the program. None of it changes a decision."""

    has_nan: bool  # an input can be NaN
    natives: Collection[str] = ()  # routines that the language has a better form of
    sparse: float = 0.0  # a layer with at most this share of weights that are not 0 is written out
    kernel: bool = False  # the printer writes the other layers by hand
    own_weights: bool = False  # and keeps their weights outside the table
    least_saving: float = 0.1  # of the products, for categories to be looked up
    skips: bool = False  # a layer on categories is a loop, which skips their zeros
    spare: int = 0  # values that a kernel touches past a layer's end
    crowds: bool = False  # the shell also calls the routines' parts, for many characters
    on_stack: bool = False  # the state starts unset, and a report is made only on request
    vectorises: bool = False  # its compilers make more of code with no branches
    trusts_nan: bool = True  # a comparison with NaN is false, whatever the compiler's flags
    takes_state: bool = False  # a caller may pass what each memory reads, in place of a memory
    takes_doubles: bool = False  # a caller's clock comes with 64 bits, and a memory can keep them
    names_values: bool = False  # rules read values by name, so they need no notes of their text
    unrolls: bool = False  # there is no table of weights: each stands where it is used


class Program:
    def __init__(self, build: Build, dialect: Dialect) -> None:
        build = build if dialect.unrolls else build.looking_up(dialect.least_saving)
        self.build, self.dialect = build, dialect
        self.written_out = [layer for layer in build.denses if self._is_sparse(layer)]
        by_hand = [x for x in build.denses if not (dialect.skips and x.is_thin)]
        self.kernels = [x for x in by_hand if dialect.kernel and x not in self.written_out]
        apart = [x.number for x in (build.denses if dialect.own_weights else self.written_out)]
        apart *= not dialect.crowds  # whose kernels read the whole table
        self.table = Table(build.net, stamped=build.learn, without=apart)
        self.s = s = declare(self)
        lent = "w", "inputs", "memory", "results", "currents", "targets"
        self.known = {"b": build, "dialect": dialect, "s": s, "authored": Authored(self)}
        self.known |= {name: getattr(s, name) for name in lent}
        self.known |= {
            "dense": self.dense,
            "unrolled": self.unrolled,
            "separately": self.separately,
        }

        self.natives: set[str] = set()
        self.functions: dict[str, Function] = {}  # each after those that it calls
        roles = decision.entries(build, dialect) | learning.entries(build)
        self.entries = {role: self.function(routine) for role, routine in roles.items()}
        self.functions = {name: made for name, made in self.functions.items() if made.body}
        used = set[Variable]().union(*(function.uses for function in self.functions.values()))
        if dialect.takes_doubles and build.has_absence:  # Its shell reads what a caller leaves out.
            used.add(s.MAY_BE_ABSENT.value)
        declared = (x.value for x in vars(s).values() if isinstance(x, Expr))
        self.variables: list[Variable] = [x for x in dict.fromkeys(declared) if x in used]

    def _is_sparse(self, layer: Dense) -> bool:
        weights = layer.rows[1:]
        most = min(self.dialect.sparse * weights.size, _MOST_TERMS)
        is_fixed = not (self.build.learn or layer.lookups)
        return self.dialect.unrolls or (is_fixed and 0 < int(np.count_nonzero(weights)) <= most)

    def call(self, callee: Any, *arguments: Any) -> Any:
        """What a call in a routine comes to."""
        if callee is range:
            start, stop = (0, *arguments)[-2:]
            return Expr("range", "void", (typed(start), typed(stop), typed(1)))
        if callee not in ROUTINES:
            return callee(*arguments)
        if callee.__name__ in self.dialect.natives:
            given = tuple(typed(argument, "number") for argument in arguments)
            return Expr("native", "number", given, callee.__name__)
        names = dict(zip(callee.__code__.co_varnames, arguments, strict=False))
        if ROUTINES[callee]:
            reader = Reader(self, callee)
            body = reader.block(reader.tree.body, names)
            if not body or body[0].op != "return":
                return body
            [result] = body[0].args
            return result.value if result.op == "literal" and result.type == "bool" else result
        return self.invocation(self.function(callee), names)

    def invocation(self, function: Function, given: dict[str, Any]) -> Expr | None:
        args = (
            typed(given[p.value], p.type) if p.op == "local" else p for p in function.parameters
        )
        return Expr("call", function.returns, tuple(args), function.name) if function.body else None

    def unrolled(self, *ends: Expr | int) -> Any:
        """A range, which is unrolled where the weights must stand in the code."""
        if not self.dialect.unrolls:
            return self.call(range, *ends)
        return range(*(end.value.value if isinstance(end, Expr) else end for end in ends))

    def separately(self, routine: Callable[..., Any], part: Any) -> Expr | None:
        """The call of a function that is an inlined routine for one list or pick."""
        name = f"{routine.__name__}{part.number + 1}"
        if name not in self.functions:
            self.define(name, [], self.call(routine, part), f"Of {part.name}.")
        return self.invocation(self.functions[name], {})

    def dense(self, layer: Dense) -> Expr | None:
        """The call of a layer's function."""
        body = layers.body(self, layer)
        return self.invocation(self.define(f"layer{layer.number}", [], body, layer.about), {})

    def function(self, routine: Callable[..., Any]) -> Function:
        if routine.__name__ in self.functions:
            return self.functions[routine.__name__]
        reader = Reader(self, routine)
        annotated = [(arg.arg, arg.annotation) for arg in reader.tree.args.args]
        own = {name: local(name, TYPES[ast.unparse(kind)]) for name, kind in annotated if kind}
        body = reader.block(reader.tree.body, dict(own))
        about = ast.get_docstring(reader.tree) or ""
        returns = TYPES.get(ast.unparse(reader.tree.returns or ast.Constant(None)), "void")
        return self.define(routine.__name__, list(own.values()), body, about, returns)

    def define(
        self,
        name: str,
        own: list[Expr],
        body: tuple[Statement, ...],
        about: str = "",
        returns: Type = "void",
    ) -> Function:
        """A parameter that this brain does not need is left out."""
        found = list(tree.expressions(body))
        called = [self.functions[name] for name in {e.value for e in found if e.op == "call"}]
        self.natives |= {e.value for e in found if e.op == "native"}
        places = (s.args[0] for s in tree.statements(body) if s.op.endswith("="))
        roots = [place.args[0] if place.op == "item" else place for place in places]
        changes = {e.value for e in roots if e.op == "variable"}.union(*(f.changes for f in called))
        uses = {e.value for e in found if e.op == "variable"}.union(*(f.uses for f in called))
        if self.dialect.on_stack and any(variable.kind == "report" for variable in uses):
            uses.add(self.s.reporting.value)
        shared = dict.fromkeys(x for x in vars(self.s).values() if isinstance(x, Expr))
        lent = [x for x in shared if x.value in uses and x.value.kind == "lent"]
        parameters = lent + [parameter for parameter in own if parameter in found]
        about = " ".join(about.split())
        self.functions[name] = Function(name, parameters, returns, body, about, uses, changes)
        return self.functions[name]
