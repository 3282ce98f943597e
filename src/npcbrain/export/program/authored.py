"""What a task's author wrote, as statements: rules, derived values and what is remembered."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

from npcbrain.brain.expressions.formulas import Term, formulas
from npcbrain.brain.expressions.tree import ARITHMETIC, REDUCTIONS
from npcbrain.brain.fields import float32
from npcbrain.brain.heads import output_rules
from npcbrain.brain.inputs import Memory
from npcbrain.brain.items import Items
from npcbrain.export.lists import PickPart
from npcbrain.export.program import allowed, arithmetic, lists, memory
from npcbrain.export.program.terms import cos, exact, fading, is_nan, number, rounded, sin, whole
from npcbrain.export.program.tree import (
    Expr,
    Statement,
    joined,
    local,
    negated,
    operation,
    provided,
    typed,
)
from npcbrain.export.program.written_rows import WrittenRows

if TYPE_CHECKING:
    from npcbrain.export.program import Program

_ITEM = local("item", "index")  # the counter of every loop over a list
_ROUTINES: dict[str, Any] = {
    **{"/": arithmetic.quotient, "abs": arithmetic.magnitude, "flag": arithmetic.flag},
    **{"min": arithmetic.lesser, "max": arithmetic.greater, "absent": arithmetic.is_absent},
    **{"sqrt": arithmetic.root, "hypot": arithmetic.hypotenuse, "atan2": arithmetic.bearing},
    **{"if": arithmetic.either, "floor": arithmetic.round_down},
}


class _Decided(NamedTuple):
    slot: Expr
    result: int


class _Echo(NamedTuple):
    """The slots of a phase, and of the memory that repeats it a moment later."""

    earlier: Expr
    phase: Expr


class Authored:
    def __init__(self, program: Program) -> None:
        self.program, self.build, self.s = program, program.build, program.s
        self.record = record = program.build.record
        guarded = self.s.marks_absence or not program.dialect.trusts_nan
        form, slots = program.build.form, self.s.SLOTS
        self.formulas = form.formulas if form else formulas(record, guarded=guarded)
        self.term, self.loops = cache(self._term), count(1)
        self.stages = list(self.formulas.stages)
        self.memories = range(len(record.inputs), len(record.state))
        ops, is_float = {spec.op for spec in record.memory}, not program.build.integer
        has_timers = bool(ops & {"since", "held", "lasting"})
        self.has_clock = record.clock is not None and not record.delta  # which tells the time
        self.is_timed = record.clock is not None and (has_timers or "smooth" in ops)
        self.has_float_timers = is_float and self.has_clock and has_timers
        self.long_timers = program.build.recall.timing.long_timers if is_float else []
        pairs = zip(slots, record.memory, strict=True)
        self.decided = [_Decided(at, spec.result) for at, spec in pairs if spec.op == "decided"]
        echoes = program.build.recall.echoes.items()
        self.echoes = [_Echo(slots[earlier], slots[phase]) for earlier, phase in echoes]
        self.batches = range(len(program.build.guard_batches))
        self.impossible = 2 ** max(map(len, program.build.guard_batches), default=0)
        self.follow_table = WrittenRows(self).call

    def _requirements(self) -> Iterator[tuple[Expr, Expr, str]]:
        """Each output that has a rule, when that fails, and its note."""
        rules = output_rules(self.record.head)
        for output, rule, term in zip(self.s.OUTPUTS, rules, self.formulas.requires, strict=True):
            if rule and term:
                yield output, negated(self.term(term)), self.note(f"requires {rule.text}")

    def enforce(self) -> tuple[Statement, ...]:
        found = self._requirements()
        return tuple(
            Statement("=", (self.s.barred[k], fails), note=note) for k, fails, note in found
        )

    def forbids(self, output: Expr) -> Expr | None:
        """The call that asks one output's rule."""
        if "forbids" not in self.program.functions:
            own, body = local("k", "index"), list[Statement]()
            for k, fails, note in self._requirements():
                body += provided(operation("==", own, k), [Statement("return", (fails,))], note)
            body.append(Statement("return", (typed(False),)))
            self.program.define("forbids", [own], tuple(body), returns="bool")
        return self.program.invocation(self.program.functions["forbids"], {"k": output})

    def note(self, text: str, source: str = "") -> str:
        """What its author wrote, unless the code reads the same."""
        if self.program.dialect.names_values:
            return source
        return f"{source}: {text}" if source else text

    def always_note(self, number: int) -> str:
        return self.note(self.record.always[number].when.text, "always")

    def insist(self) -> tuple[Statement, ...]:
        s, call, body = self.s, self.program.call, list[Statement]()
        for number_, rule in enumerate(self.record.always if s.marks_insisted else ()):
            rivals = [(g.first, g.stop) for g in self.build.groups if g.first <= rule.then < g.stop]
            span = rivals[0] if rivals else (rule.then, rule.then + 1)
            taking = Statement("do", (call(allowed.insist_on, s.OUTPUTS[rule.then], *span),))
            when = self.term(self.formulas.always[number_])
            body += provided(when, [taking], self.always_note(number_))
        for index, guard in enumerate(self.record.guards):
            pressed = [s.OUTPUTS[k] for k in guard.pressed]
            presses = [Statement("=", (s.pressed[k], call(allowed.is_open, k))) for k in pressed]
            body += provided(
                self.term(self.formulas.guards[index]), presses, self._guard_note(index)
            )
        return tuple(body)

    def breach(self, batch: int, k: Expr | int) -> Expr | None:
        """The call that weighs the expectations which an output breaks."""
        name = f"breach{batch + 1 if len(self.batches) > 1 else ''}"
        if name not in self.program.functions:
            own, weight = local("k", "index"), local("weight", "count")
            is_left = self.s.open[own] if batch else self.program.call(allowed.is_possible, own)
            body = provided(negated(is_left), [Statement("return", (typed(self.impossible),))])
            body.append(Statement("let", (weight, typed(0))))
            numbers = self.build.guard_batches[batch]
            for place, index in enumerate(numbers, 1):
                guard, when = self.record.guards[index], self.term(self.formulas.guards[index])
                adding = Statement("+=", (weight, typed(2 ** (len(numbers) - place))))
                breaks = joined("and", [self._is_among(own, guard.barred), when])
                body += provided(breaks, [adding], self.note(self._guard_note(index)))
            about = "The expectations that an output breaks. Each outweighs all later ones."
            self.program.define(
                name, [own], (*body, Statement("return", (weight,))), about, "count"
            )
        return self.program.invocation(self.program.functions[name], {"k": k})

    def _guard_note(self, index: int) -> str:
        parts = [f"when {self.record.guards[index].when.text}"]
        for each in self.record.expectations[index : index + 1]:
            wishes = {"then": each.then_texts, "never": each.never_texts}
            parts += [f"{word} {', '.join(texts)}" for word, texts in wishes.items() if texts]
        return ", ".join(parts)

    def _is_among(self, k: Expr, indices: tuple[int, ...]) -> Expr:
        others = [x for index, x in enumerate(self.s.OUTPUTS) if index not in indices]
        if len(others) < len(indices):
            return joined("and", [operation("!=", k, other) for other in others])
        return joined("or", [operation("==", k, self.s.OUTPUTS[index]) for index in indices])

    def clamp_axes(self) -> Expr | None:
        """The call that holds the axes to the expectations, and then to their ranges."""
        part, s, body = self.build.axes, self.s, list[Statement]()
        if not (part and self.record.guards and (self.formulas.clamps or self.record.rows)):
            return None
        for axis, upper, when, bound in self.formulas.clamps:
            value, limit = s.results[part.result + axis - part.first], self.term(bound)
            is_past = joined(
                "and", [self.term(when), operation(">" if upper else "<", value, limit)]
            )
            body += provided(
                is_past, [Statement("=", (value, limit))], self.build.output_names[axis]
            )
        for j, spec in enumerate(self.build.axis_specs):
            value, ends = s.results[part.result + j], map(self.number, (spec.min, spec.max))
            body.append(Statement("=", (value, self.program.call(arithmetic.clamp, value, *ends))))
        sound = provided(typed(s.has_nan), [Statement("return")])
        return self.program.invocation(self.program.define("clamp_axes", [], (*sound, *body)), {})

    def is_broken(self) -> Expr | bool:
        """Whether a value is NaN that may not be absent. Few kinds of memory can be."""
        s, is_recalled = self.s, self.build.must_step and not self.program.dialect.takes_state
        tests = [negated(s.remembers)] if is_recalled and s.has_nan else []
        for place, spec in enumerate(self.record.values):
            if spec.item is not None:
                continue
            if isinstance(spec, Memory):
                is_sure = spec.op not in ("prev", "change", "smooth", "last")
            elif place < len(self.record.inputs):
                is_sure = is_recalled
            else:
                is_sure = self.formulas.values[place][0].op in ("input", "flag")
            tests += [] if is_sure or spec.optional else [is_nan(self._known(place))]
        for items in (each.items for each in self.build.lists if s.has_nan):
            needed = [place for place in items.fields if not self.record.inputs[place].optional]
            tests.append(self._any(items, joined("or", [is_nan(self._known(n)) for n in needed])))
        return bool(s.has_nan) and joined("or", tests)

    def is_inside(self) -> Expr:
        """Whether each input that has a range lies within it."""
        tests = [*map(self._is_in_range, range(len(self.record.given)))]
        for items in (each.items for each in self.build.lists):
            is_inside = joined("and", map(self._is_in_range, items.fields))
            tests.append(negated(self._any(items, negated(is_inside))))
        return joined("and", tests)

    def _is_in_range(self, place: int) -> Expr:
        spec, x, form = self.record.inputs[place], self._known(place), self.build.form
        ends = form.inputs[place] if form else spec
        own = [operation(">=", x, self.number(ends.min)), operation("<=", x, self.number(ends.max))]
        if spec.values and not self.build.integer:
            own.append(operation("==", x, number(whole(x))))
        absent = [self.program.call(arithmetic.is_absent, x)] if spec.optional else []
        return joined("or", [*absent, joined("and", own)]) if spec.bounded else typed(True)

    def admits(self, pick: PickPart) -> Any:
        """Of the item that the loop is at, as is the next."""
        return self.term(self.formulas.picks[pick.number].args[0])

    def key_of(self, pick: PickPart) -> Any:
        return self.term(self.formulas.picks[pick.number].args[1])

    def _any(self, items: Items, holds: Expr) -> Expr:
        if holds.op == "literal":
            return holds
        return operation(">", self._reduced("sum", items, holds, self.number(1), 0), 0)

    def _reduced(self, op: str, items: Items, holds: Expr, value: Expr, empty: float) -> Any:
        """The call of a loop over a list's items."""
        found, own, length = local("found"), local("own"), local("count", "count")
        if op == "sum":
            added = operation("+", found, own)
            step = Statement("=", (found, added if self.build.integer else rounded(added)))
        else:
            beats = operation("<" if op == "least" else ">", own, found)
            step = Statement("if", (beats,), (Statement("=", (found, own)),))
        each = provided(holds, [Statement("let", (own, value)), step])
        loop = Statement("for", (_ITEM, typed(0), length, typed(1)), tuple(each))
        counting = Statement("let", (length, self.program.call(lists.length_of, items)))
        body = Statement("let", (found, self.number(empty))), *([counting, loop] if each else [])
        name, about = (
            f"over_items{next(self.loops)}",
            f"Of {self.record.inputs[items.length].name}.",
        )
        made = self.program.define(
            name, [], (*body, Statement("return", (found,))), about, "number"
        )
        return self.program.invocation(made, {})

    def derive(self, stage: int | None) -> Expr | None:
        """The call that works out the derived values of a stage, if there is that stage."""
        if stage not in self.stages:
            return None
        places = self.formulas.stages[stage]
        body = tuple(self._set(place, self.term(*self.formulas.values[place])) for place in places)
        name = f"derive{self.stages.index(stage) + 1 if len(self.stages) > 1 else ''}"
        return self.program.invocation(self.program.define(name, [], body), {})

    def remember(
        self, place: int, fresh: Expr, elapsed: Any, earlier: Any = 0.0, time: Any = 1.0
    ) -> Statement | tuple[Statement, ...]:
        index, call, s = place - len(self.record.inputs), self.program.call, self.s
        spec, at, form = self.record.memory[index], s.SLOTS[index], self.build.form
        if spec.op in ("decided", "earlier"):
            first = self.number(form.firsts[index] if form else spec.first)
            return self._set(place, Expr("if", "number", (fresh, first, s.memory[at])))
        if spec.op == "phase":
            return self._moves(place, map(self.term, self.formulas.values[place]), fresh)
        now, *rest = map(self.term, self.formulas.values[place])
        if now.op == "if":  # JASS has no such expression, so it cannot be an argument.
            now = call(arithmetic.either, *now.args)
        moment = fresh, elapsed, earlier, time
        if spec.op == "lasting":
            length = self.number(form.lengths[index] if form else spec.length)
            return self._set(place, call(memory.lasting, at, now, length, *moment))
        if spec.is_timer:
            timer = memory.time_since if spec.op == "since" else memory.time_held
            return self._set(place, call(timer, at, now, *moment))
        if spec.op == "change":
            change = memory.recall_optional_change if spec.optional else memory.recall_change
            return self._set(place, call(change, at, now, fresh))
        converts = spec.optional and not s.marks_absence
        now = call(memory.stored, now) if converts else now
        if spec.op == "prev":
            read = call(memory.recall_prev, at, spec.slots, now, fresh)
        elif spec.op == "last":
            read = call(memory.recall_last, at, now, rest[0] if rest else True, fresh)
        else:
            share = exact(float32(1 - 0.5 ** (1 / float32(spec.length))))
            if self.is_timed:
                share = rounded(fading(elapsed, exact(float(spec.length))))
            read = call(memory.recall_smooth, at, now, share, fresh)
        return self._set(place, call(memory.restored, read) if converts else read)

    def _moves(self, place: int, conditions: Iterable[Expr], fresh: Expr) -> tuple[Statement, ...]:
        """A phase takes the first of its moves that holds."""
        index, phase = place - len(self.record.inputs), self._known(place)
        moves, kept = self.record.memory[index].moves, self.s.memory[self.s.SLOTS[index]]
        chain: tuple[Statement, ...] = ()
        for (start, to), holds in reversed([*zip(moves, conditions, strict=True)]):
            when = joined("and", [operation("==", phase, self._value(place, start)), holds])
            move = Statement("=", (phase, self._value(place, to)))
            chain = (Statement("if", (when,), (move,), chain),)
        first = Expr("if", "number", (fresh, self.number(0), kept))
        return self._set(place, first), *chain, Statement("=", (kept, phase))

    def _known(self, place: int) -> Any:
        """A field is that of the item that the loop is at."""
        sizes = [each.items.size for each in self.build.lists if place in each.items.fields]
        return self.s.known[self.s.PLACES[place] + (_ITEM * sizes[0] if sizes else 0)]

    def _set(self, place: int, value: Expr) -> Statement:
        """With a note, unless its name says it all."""
        spec: Any = self.record.values[place]
        note = "" if spec.name == spec.text else f"{spec.name} = {spec.text}"
        if getattr(spec, "op", "") == "decided":
            note = "as it was last decided"
        elif spec.is_copy:
            note = (
                f"{spec.copy_of} again, which the net sees finely from {spec.min:g} to {spec.max:g}"
            )
        return Statement("=", (self._known(place), value), note=self.note(note))

    def number(self, value: float) -> Any:
        return typed(value, "number") if self.build.integer else exact(float(value))

    def _value(self, place: int, index: float) -> Any:
        """A category's value by its name, if it has one."""
        spec = self.record.values[place]
        if index in range(len(spec.values)):
            if getattr(spec, "op", "") == "decided" and self.build.chooses:
                return number(self.s.OUTPUTS[int(index)])
            if labels := self.s.VALUES.get(spec.name) or self.s.VALUES.get(spec.values):
                return labels[int(index)]
        return self.number(index)

    def _term(self, term: Term) -> Any:
        """As it stands, with each float rounded to 32 bits."""
        call = self.program.call
        if term.index is not None:
            raw = self._known(term.index)
            return call(arithmetic.clamp, raw, -term.value, term.value) if term.value else raw
        if not term.args:
            return self.number(term.value) if term.op == "number" else typed(term.op == "true")
        args = tuple(map(self.term, term.args))
        left, right = term.args[0], term.args[-1]
        if term.items:
            empty = term.value if self.build.integer else REDUCTIONS[term.op]
            return self._reduced(term.op, term.items, args[0], args[1], empty)
        if term.op in ("==", "!=") and left.index is not None and right.op == "number":
            args = args[0], self._value(left.index, right.value)
        if term.op in ("and", "or"):
            return joined(term.op, args)
        if term.op == "not":
            return negated(args[0])
        if term.op == "unless":
            return Expr("if", "number", (args[0], self.s.ABSENT, args[1]))
        if term.op == "-" and left == Term("number", value=0):
            return Expr("negative", "number", args[1:])
        if term.op in ("sin", "cos"):
            return rounded((sin if term.op == "sin" else cos)(*args))
        if term.op in _ROUTINES:
            return call(_ROUTINES[term.op], *args)
        if term.op == "div":
            return Expr("/", "number", args)
        made = Expr(term.op, "number" if term.op in ARITHMETIC else "bool", args)
        return made if self.build.integer or made.type == "bool" else rounded(made)
