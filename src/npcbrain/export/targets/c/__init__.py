"""C: one header, for C99 and C++11."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace

from npcbrain.export import names
from npcbrain.export.build import Build
from npcbrain.export.net import Dense
from npcbrain.export.program import Dialect, tree
from npcbrain.export.program.layers import spans
from npcbrain.export.program.tree import Expr, Function, Statement, Variable, local, typed
from npcbrain.export.targets.printer import BRACES, TYPES, Printer
from npcbrain.export.targets.shell import is_short, short

_VECTOR = 4  # floats in the narrowest vector register, of SSE2 or NEON
_LANES = 32  # characters that a crowd works on side by side
_INDEX = re.compile(r"\(float\)([A-Za-z]\w*)")  # an action or a category's value
_LIBM = {"sqrt", "hypot", "sin", "cos", "atan2", "fading"}


def files(build: Build) -> dict[str, str]:
    printer = C(build)
    lanes = _LANES if printer.build.fits_lanes else 0
    header = printer.fill("c/header.h.j2", spans=spans, lanes=lanes)
    return {f"{build.symbol}.h": header}


class C(Printer):
    def __init__(self, build: Build) -> None:
        self.prefix = n = build.symbol
        number = "int32_t" if build.integer else "float"
        self.types = TYPES | {"number": number}
        self.spelling = BRACES | {
            "for": "for (int {i} = {start}; {i} < {stop}; ++{i})",
            "const": "const {type} {name} = {value}",
            **{"comment": "/* {} */", "short": "{}\n    {}", "function opens": "\n{{"},
            **{"number": f"({number}){{a}}", "whole": "{0}" if build.integer else "(int){a}"},
            **{name: f"{n}_{name}({{0}})" for name in ("is_nan", "rounded", "sigmoid", "decay")},
            **{"is_finite": f"{n}_size_bits({{0}}) < 0x7f800000", "allows": "!{0} || {0}[{1}]"},
            **{name: f"(float){name}((double){{a}})" for name in ("sqrt", "sin", "cos")},
            "hypot": "(float)sqrt((double){a} * (double){a} + (double){b} * (double){b})",
            "atan2": "(float)atan2((double){a}, (double){b})",
            "fading": "(float)(1.0 - pow(0.5, (double){a} / (double){b}))",
        }
        natives = () if build.integer else ("sigmoid", "decay")
        needs = Dialect(
            not build.integer, natives, kernel=True, least_saving=0.5, spare=_VECTOR - 1
        )
        needs = replace(needs, crowds=True, on_stack=True, vectorises=True, trusts_nan=False)
        super().__init__(build, needs)
        self.is_flat = not build.layers and len(build.row_pages) == 1
        self.needs_libm = bool(self.program.natives & _LIBM)

    def fill(self, template: str, **more: object) -> str:
        return super().fill(template, n=self.prefix, N=self.prefix.upper(), **more)

    def string(self, text: str) -> str:
        def octal(c: str) -> str:
            return "".join(f"\\{byte:03o}" for byte in c.encode())

        return names.quoted(text, octal, ascii_only=True).replace("?", "\\?")  # no trigraphs

    def real(self, value: float) -> str:
        return f"{short(value)}f"

    def exact(self, value: float) -> str:
        # Only a cast is sure to drop the further digits that an x87 gives to a literal.
        return self.real(value) if is_short(value) else f"(float){short(value)}"

    def function_name(self, name: str) -> str:
        return f"{self.prefix}_{name}"

    def variable(self, variable: Variable) -> str:
        if variable.kind in ("constant", "named", "label"):
            name = f"{self.prefix}_{variable.name}"
            if variable.kind == "label" and variable.type == "number" and not self.build.integer:
                return f"(float){name.upper()}"
            return f"{self.prefix}_{variable.name.lower()}" if variable.size else name.upper()
        return {"state": "s->", "report": "report->", "lent": ""}[variable.kind] + variable.name

    def parameter(self, parameter: Expr, function: Function) -> str:
        if parameter.op == "local":
            return super().parameter(parameter, function)
        lent = parameter.value
        if lent.name == "report":
            return f"{self.prefix}_report *report"
        const = "" if lent in function.changes else "const "
        return f"{const}{self.types[lent.type]} *{lent.name}"

    def signature(self, function: Function, parameters: str) -> str:
        state = [f"{self.prefix}_state *s"] if _has_state(function) else []
        listed = ", ".join([*state, *filter(None, [parameters])])
        inline = f"{self.prefix.upper()}_INLINE" if self.is_flat else "inline"
        head = (
            f"static {inline} {self.types[function.returns]} {self.function_name(function.name)}("
        )
        if len(head + listed) > 99:
            listed = "\n" + self.continued(f"    {listed}", "    ")
        return f"{head}{listed})"

    def invocation(self, function: Function, arguments: list[str]) -> str:
        return super().invocation(function, (["s"] if _has_state(function) else []) + arguments)

    def statement(self, s: Statement) -> list[str]:
        """Flags and unpredictable choices leave no branch, so that their loops vectorise."""
        if s.op in ("|=", "&=") and s.args[0].op != "local":
            return [f"{self.code(s.args[0])} {s.op} (int){self.operand(s.args[1], 8)};"]
        if s.op == "if" and s.args[0].value == "unpredictable":
            sets = [[*map(self.code, each.args)] for each in s.body]
            chosen = [f"{name} = taken ? {value} : {name};" for name, value in sets]
            return [f"const bool taken = {self._eager(s.args[0].args[0])};", *chosen]
        if s.op == "let" and s.args[0].value == "leads":
            return [f"const bool {self.code(s.args[0])} = {self._eager(s.args[1])};"]
        if s.op == "for" and self._reads_kinds(s):
            return [f"{self.prefix.upper()}_WRITE_OUT(GCC unroll 64)", *super().statement(s)]
        if s.op == "for" and self._gains_by_unrolling(s):
            return [f"{self.prefix.upper()}_UNROLL(GCC unroll 16)", *super().statement(s)]
        return super().statement(s)

    def _reads_kinds(self, loop: Statement) -> bool:
        """Whether it encodes unlike inputs, whose tests all go once it is written out."""
        s, read = self.program.s, list(tree.expressions([loop]))
        is_short = len(self.build.specs) <= 64 and loop.args[0].value in ("i", "j")
        unlike = s.FIRST_FEATURES, s.BOUNDED, s.STEP_COUNTS, getattr(s, "STEPPED", None)
        is_single = local("lane", "index") not in read
        return bool(self.build.layers) and is_short and is_single and any(x in read for x in unlike)

    def _gains_by_unrolling(self, loop: Statement) -> bool:
        inside = {e.value for e in tree.expressions([loop]) if e.op in ("native", "call")}
        if self.build.layers:
            return bool(inside & {"unpredictable", "breach"})
        return "breach" not in inside

    def code(self, e: Expr) -> str:
        if e.op == "==" and (match := _INDEX.fullmatch(self.code(e.args[1]))) and self.is_flat:
            return f"{self.prefix}_is({self.code(e.args[0])}, {match[1]})"
        return super().code(e)

    def _eager(self, junction: Expr) -> str:
        sign = " & " if junction.op == "and" else " | "
        return sign.join(self.operand(arg, 9) for arg in junction.args)

    @property
    def doubled(self) -> list[Dense]:
        """The layers that also have a form for AVX2, which pays from a few hundred weights."""
        large = (x for x in self.program.kernels if (x.lookups or x.inputs) * x.units >= 256)
        return [layer for layer in large if layer.units >= 8]

    def for_avx2(self, definition: str) -> str:
        target = '__attribute__((target("avx2")))'
        return f"#ifdef {self.prefix.upper()}_DISPATCH\n{target}\n{definition}\n#endif"

    def dispatch(self, call: str, margin: str = "") -> str:
        """Leaves a function's work to its form for AVX2, where the processor has that."""
        leave = (
            f'if (__builtin_cpu_supports("avx2")) {{\n    {self.prefix}_{call};\n    return;\n}}'
        )
        return f"#ifdef {self.prefix.upper()}_DISPATCH\n{textwrap.indent(leave, margin)}\n#endif"

    def definition(self, function: Function) -> Iterator[str]:
        for layer in self.doubled:
            if function.name == f"layer{layer.number}":
                head = self.signature(
                    replace(function, name=f"{function.name}_avx2"),
                    f"const {self.types['number']} *w",
                )
                body = textwrap.indent(self.kernel(layer, True).rstrip(), self.indent)
                yield from self.for_avx2(f"{head}\n{{\n{body}\n}}").splitlines()
                yield ""
        yield from super().definition(function)

    def kernel(self, layer: Dense, avx2: bool = False) -> str:
        # At -O2 gcc vectorises only loops that leave no remainder, so floats' units are rounded up.
        units = layer.units + (0 if self.build.integer else -layer.units % _VECTOR)
        widest = min(2 ** (units.bit_length() - 1), 16)
        return self.fill("c/layer.h.j2", layer=layer, units=units, widest=widest, avx2=avx2)

    def in_lanes(self, role: str) -> str:
        """The body of a function that calls nothing with state, for a lane per character."""
        lines = self.lines(tuple(self._across(self.program.entries[role].body, [])))
        return self.text(self.indent + line for line in lines)

    def _across(self, body: tuple[Statement, ...], lets: list[Statement]) -> Iterator[Statement]:
        """What all lanes share stays outside. Each run of the rest gets a loop over the lanes,
        which starts with the `lets` that it needs: the locals that differ between lanes."""
        run: list[Statement] = []
        for s in [*body, Statement("end")]:
            own = [let.args[0] for let in lets]
            varies = any(e in own or _is_own(e) for arg in s.args for e in arg.walk())
            if varies and s.op == "let":
                lets = [*lets, s]
            elif varies:
                run.append(s)
            elif s.op == "let":
                yield s
            else:
                for let in reversed(lets):
                    if let.args[0] in tree.expressions(run):
                        run = [let, *run]
                if run:
                    over = local("lane", "index"), typed(0), local(f"{self.prefix.upper()}_LANES")
                    yield Statement("for", (*over, typed(1)), tuple(tree.mapped(run, _in_lane)))
                run = []
                if s.body:
                    first, second = (tuple(self._across(x, lets)) for x in (s.body, s.otherwise))
                    yield Statement(s.op, s.args, first, second)


def _has_state(function: Function) -> bool:
    return any(variable.kind == "state" for variable in function.uses)


def _is_own(e: Expr) -> bool:
    """Whether each character has one."""
    return e.op == "variable" and (e.value.kind == "state" or e.value.name == "inputs")


def _in_lane(e: Expr) -> Expr:
    if _is_own(e):
        e = replace(e, value=replace(e.value, kind="state"))
    is_scalar = _is_own(e.args[0]) if e.op == "item" else _is_own(e) and not e.value.size
    return e[local("lane", "index")] if is_scalar else e
