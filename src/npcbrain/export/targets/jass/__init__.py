"""JASS, for Warcraft III. Its weights are written into the sums: that takes about a quarter of the
operations of a loop, and neither an array's limit nor its filling stands in the way."""

from __future__ import annotations

import math
import re
from collections import Counter
from itertools import chain

import numpy as np

from npcbrain.brain.errors import UserError
from npcbrain.brain.expressions.formulas import Term, formulas
from npcbrain.brain.expressions.tree import FUNCTIONS
from npcbrain.brain.fields import float32
from npcbrain.brain.integer import TAIL
from npcbrain.brain.memory import NOTHING
from npcbrain.brain.record import Record
from npcbrain.brain.rows import Row
from npcbrain.export import names
from npcbrain.export.build import Build
from npcbrain.export.program import Dialect
from npcbrain.export.program.layers import TERMS_PER_LINE
from npcbrain.export.program.tree import Expr, Function, Statement, Variable, statements, typed
from npcbrain.export.targets.printer import BRACES, WORDS, Printer

OPERATION_LIMIT = 300_000  # of one thread
ARRAY_LIMIT = 8192
_PLAIN_WEIGHT = 1e-3  # from this size on, nine decimals hold a weight to a millionth


def _decimals(value: float) -> str:
    return np.format_float_positional(np.float32(value), precision=9, trim="0")


def real(value: float) -> str:
    """Exact, though a literal has no exponent and at most nine decimals: a number that is too
    small or too large for that is a product with powers of two."""
    value = float32(value)
    if abs(value) < 2**31 and float32(float(_decimals(value))) == value:
        return _decimals(value)
    mantissa, exponent = math.frexp(value)
    text, sign = _decimals(mantissa), "*" if exponent > 0 else "/"
    for left in range(abs(exponent), 0, -24):
        text += f" {sign} {2 ** min(left, 24)}.0"
    return f"({text})"


def _is_plain(weight: float) -> bool:
    return _PLAIN_WEIGHT <= abs(weight) < 2**31


def _weight(value: float) -> str:
    return _decimals(value) if _is_plain(value) else real(value)


def _cost(term: Term) -> int:
    inner = sum(map(_cost, term.args))
    return (
        35 + 70 * (term.op in FUNCTIONS) + ((inner + 60) * term.items.max if term.items else inner)
    )


def _row_cost(build: Build, row: Row, conditions: list[int]) -> int:
    offers = sum(
        len(cell.actions or build.output_names if cell.is_open else cell.actions or [0])
        for cell in row.then
    )
    return sum(conditions[index] for index in row.when) + 90 * offers + 40 * len(row.then)


def operations(build: Build) -> int:
    """At most so many for one decision with every option in use. A literal or a variable counts
    1, an array's element 2, an operator 3 and a store into an array 5."""
    record = build.record
    count = 300 + sum(100 + 45 * len(spec.values) + 24 * len(spec.steps) for spec in record.values)
    count += sum(120 + 15 * len(spec.values) for spec in record.values if spec.optional)
    count += 100 * len(record.state) * build.extends
    count += sum(250 + 70 * spec.slots for spec in record.memory)
    count += 400 * bool(record.memory) + 60 * len(build.recall.slots.swaps)
    sigmoid = 150 if build.integer else 70
    costs = {"sigmoid": sigmoid, "swish": sigmoid + 10, "elu": sigmoid + 20, "leaky_relu": 10}
    times = {layer: each.items.max for each in build.lists for layer in each.layers}
    count += sum(each.items.max * (200 + 60 * record.key) for each in build.lists if each.layers)
    count += sum(pick.items.max * (500 + 50 * record.key) for pick in build.picks)
    for layer in build.denses:
        before = count
        for _, *weights in layer.rows.T.tolist():
            sizes = [abs(weight) for weight in weights if weight]
            count += 9 * len(sizes) + 2 * math.ceil(len(sizes) / TERMS_PER_LINE)
            if not build.integer:  # for the factors of those that need them
                count += 4 * sum(_weight(x).count(" ") // 2 for x in sizes if not _is_plain(x))
            count += 45 + (layer is not build.last) * costs.get(layer.activation, 0)
        count += (count - before) * (times.get(layer, 1) - 1)
    written = build.form.formulas if build.form else formulas(record, guarded=True)
    terms = chain(
        filter(None, written.requires), written.always, written.picks, *written.values.values()
    )
    count += sum(map(_cost, terms)) + sum(
        _cost(x.when) + 2 * _cost(x.bound) for x in written.clamps
    )
    outputs = len(build.output_names)
    for guard, term in zip(record.guards, written.guards, strict=True):
        count += (_cost(term) + 60) * (len(guard.barred) + 1) + 10 * outputs * len(guard.barred)
    count += 160 * outputs * len(build.guard_batches) + 400 * record.has_dice * (
        build.result_count + 1
    )
    if record.rows:
        costs_of = list(map(_cost, written.conditions))
        pages = [sum(_row_cost(build, row, costs_of) for row in page) for page in build.row_pages]
        count += max(pages) + (40 + 40 * build.result_count) * len(pages) + 400 * outputs
    count += (60 * build.insists + 40 * len(record.always)) * outputs + 60 * len(record.always)
    draws = 0 if build.chooses else build.result_count * build.masks
    return count + outputs * (300 + 3 * sigmoid) + 400 * draws


def _estimate(build: Build) -> int:
    """`operations`, or a lower bound if that is already too many: a large net is never spelled."""
    weights = sum(int(np.count_nonzero(layer.rows)) for layer in build.denses)
    return 9 * weights if 9 * weights > OPERATION_LIMIT else operations(build)


def fits(record: Record) -> bool:
    """Whether the float export is small enough. The weights' values count a little: one of 0 is
    free, and one below 0.001 costs more than the others."""
    build = Build(record)
    return _estimate(build) <= OPERATION_LIMIT and characters(build) > 0


def characters(build: Build) -> int:
    """How many memories an array holds, beside the self-test's."""
    return ARRAY_LIMIT // (build.memory_count or 1) - 1


def files(build: Build) -> dict[str, str]:
    count = _estimate(build)
    if count > OPERATION_LIMIT:
        advice = "Use fewer or shorter rules."
        if build.layers:
            advice = (
                "Train a smaller net, with model.hidden=[32] for example, or distil this one with "
                "`npcbrain import BRAIN --shrink`."
            )
        if build.lists:
            advice = "Give its lists a lower `max`, or train with model.items=[16] and fewer rules."
        raise UserError(
            f"In JASS a decision of {build.record.name} would take about {count:,} operations, and "
            f"a thread dies at {OPERATION_LIMIT:,}. {advice}"
        )
    if not characters(build):
        raise UserError(
            f"A JASS array cannot hold the memory of {build.record.name} for a character and for "
            "the self-test. Look less far back with prev."
        )
    # Every value costs more than 36 operations, so this is implied by the limit above.
    assert max(build.net.value_count, *build.sizes, build.key_count, len(TAIL)) <= ARRAY_LIMIT
    printer = Jass(build)
    facts = {"operations": count, "characters": characters(build), "NOTHING": NOTHING}
    script = printer.fill("jass/script.j.j2", n=printer.prefix, **facts)
    return {f"{build.symbol}.j": script}


class Jass(Printer):
    """Arrays cannot be passed, so those that the program lends are globals."""

    continues = False

    def __init__(self, build: Build) -> None:
        self.prefix = n = names.pascal(build.symbol)
        self.in_layer = False
        number = "integer" if build.integer else "real"
        self.types = {"number": number, "index": "integer", "count": "integer"}
        self.types |= {"bool": "boolean", "void": "nothing"}
        self.spelling = BRACES | WORDS | {
            **{"if:": "if {} then", "else:": "else", "opens": "", "closes": "endif", "no +=": ""},
            "elif:": "elseif {} then",
            **{"=": "set {} = {}", "let": "set {name} = {value}", "do": "call {}"},
            **{"function closes": "endfunction", "is_index": "{0} >= 0 and {0} < {1}"},
            **{"%": "{a} - {a} / {b} * {b}", "rounded": "{0}", "allows": f"not {n}_blocked[{{1}}]"},
            **{"number": "{0}" if build.integer else "I2R({0})"},
            **{"whole": "{0}" if build.integer else "R2I({0})", "decay": f"{n}_Decay({{0}})"},
            **{"clamp": f"{n}_Clamp({{0}}, {{1}}, {{2}})", "sigmoid": f"{n}_Sigmoid({{0}})"},
            **{"sqrt": "SquareRoot({0})", "sin": "Sin({0})", "cos": "Cos({0})"},
            **{"hypot": "SquareRoot({a} * {a} + {b} * {b})", "atan2": "Atan2({0}, {1})"},
            "fading": "1.0 - Pow(0.5, {a} / {b})",
        }  # fmt: skip
        del self.spelling["short"]
        natives = ("clamp",) if build.integer else ("clamp", "decay", "sigmoid")
        super().__init__(build, Dialect(False, natives, unrolls=True))

    def string(self, text: str) -> str:
        # It has no escape for the other characters that cannot stand in a line.
        escapes = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}
        return names.quoted(text, lambda c: escapes.get(c, " "))

    def real(self, value: float) -> str:
        return _weight(value) if self.in_layer else real(value)

    def name(self, name: str) -> str:
        return "itemIndex" if name == "item" else names.camel(name)  # `item` is a type.

    def function_name(self, name: str) -> str:
        return f"{self.prefix}_{names.pascal(name)}"

    def variable(self, variable: Variable) -> str:
        name = f"{self.prefix}_{super().variable(variable)}"
        return (
            f"I2R({name})"
            if (variable.kind, self.types[variable.type]) == ("label", "real")
            else name
        )

    def parameter(self, parameter: Expr, function: Function) -> str:
        return super().parameter(parameter, function) if parameter.op == "local" else ""

    def signature(self, function: Function, parameters: str) -> str:
        name, returns = self.function_name(function.name), self.types[function.returns]
        return f"function {name} takes {parameters or 'nothing'} returns {returns}"

    def invocation(self, function: Function, arguments: list[str]) -> str:
        if re.fullmatch(r"rows\d+", function.name):  # Each part of a long table gets a thread.
            return f'ExecuteFunc("{self.function_name(function.name)}")'
        pairs = zip(arguments, function.parameters, strict=True)
        return super().invocation(function, [text for text, x in pairs if x.op == "local"])

    def code(self, e: Expr) -> str:
        if e.op in ("==", "!=") and self.types[e.args[0].type] == "real":  # It allows 0.001.
            left, right = map(self.code, e.args)
            if e.op == "!=" and e.args[0].op == e.args[1].op == "local":
                return f"{left} < {right} or {left} > {right}"
            return f"{'not ' if e.op == '!=' else ''}{self.prefix}_Equal({left}, {right})"
        if e.op == "item" and e.args[0].value.name == "memory":  # All characters share the array.
            return f"{self.prefix}_memory[{self.prefix}_start + {self.code(e.args[1])}]"
        return super().code(e)

    def operand(self, e: Expr, least: int) -> str:
        # Parsers differ on how far a `not` reaches, and on whether `and` binds before `or`.
        is_junction = least <= 4 and e.op not in ("and", "or")
        return super().operand(e, 5 if is_junction and e.value != "is_index" else least)

    def statement(self, s: Statement) -> list[str]:
        if s.op == "for":
            i, start, stop, step = s.args
            counting = self.lines((*s.body, Statement("+=", (i, step))))
            inside = [f"exitwhen {self.code(i)} >= {self.code(stop)}", *counting]
            looping = ["loop", *(self.indent + line for line in inside), "endloop"]
            return [*self.statement(Statement("=", (i, start))), *looping]
        if s.args and s.args[-1].op == "if":  # It has no such expression.
            holds, *both = s.args[-1].args
            first, second = ((Statement(s.op, (*s.args[:-1], value)),) for value in both)
            if s.op == "return":
                return self.lines((Statement("if", (holds,), first), *second))
            return self.statement(Statement("if", (holds,), first, second))
        return super().statement(s)

    def body(self, function: Function) -> list[str]:
        """All locals come first."""
        self.in_layer = function.name.startswith("layer")
        own = {s.args[0]: None for s in statements(function.body) if s.op in ("let", "for")}
        first = {x: typed(False) if x.type == "bool" else typed(0, x.type) for x in own}
        # Those that the function starts with get their values there.
        rest, begun = list(function.body), set()
        while rest[0].op == "let" and rest[0].args[1].op != "if" and not self.in_layer:
            if rest[0].args[0] in begun:  # An unrolled loop has come round.
                break
            name, value = rest.pop(0).args
            first[name] = value
            begun.add(name)
        lets = Counter(s.args[0] for s in statements(function.body) if s.op in ("let", "for"))
        rest = [
            s for s in rest if s.op != "let" or lets[s.args[0]] > 1 or s.args[1] != first[s.args[0]]
        ]
        declared = [
            f"local {self.types[x.type]} {self.code(x)} = {self.code(first[x])}" for x in own
        ]
        return declared + self.lines(tuple(rest))
