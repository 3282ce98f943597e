"""What a task's author wrote, as statements: rules, derived values and what is remembered."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from npcbrain.brain.expressions.formulas import Term, formulas
from npcbrain.brain.expressions.tree import ARITHMETIC
from npcbrain.brain.fields import float32
from npcbrain.brain.heads import output_rules
from npcbrain.export.program import arithmetic, decision, memory
from npcbrain.export.program.terms import cos, exact, fading, rounded, sin
from npcbrain.export.program.tree import Expr, Statement, typed

if TYPE_CHECKING:
    from npcbrain.export.program import Program

_ROUTINES: dict[str, Any] = {
    **{"/": arithmetic.quotient, "abs": arithmetic.magnitude, "flag": arithmetic.flag},
    **{"min": arithmetic.lesser, "max": arithmetic.greater, "absent": arithmetic.is_absent},
    **{"sqrt": arithmetic.root, "hypot": arithmetic.hypotenuse, "atan2": arithmetic.bearing},
}


class _Decided(NamedTuple):
    slot: Expr
    result: int


class Authored:
    def __init__(self, program: Program) -> None:
        self.program, self.build, self.s = program, program.build, program.s
        self.record = record = program.build.record
        guarded = self.s.marks_absence or not program.dialect.trusts_nan
        form = program.build.form
        self.formulas = form.formulas if form else formulas(record, guarded=guarded)
        self.stages = list(self.formulas.stages)
        self.memories = range(len(record.inputs), len(record.state))
        self.has_clock = record.clock is not None
        ops = {spec.op for spec in record.memory}
        self.is_timed = self.has_clock and bool(ops & {"since", "held", "smooth"})
        is_float = not program.build.integer
        self.has_float_timers = is_float and self.has_clock and bool(ops & {"since", "held"})
        self.long_timers = program.build.recall.timing.long_timers if is_float else []
        pairs = zip(self.s.SLOTS, record.memory, strict=True)
        self.decided = [_Decided(at, spec.result) for at, spec in pairs if spec.op == "decided"]
        self.requirements = [k for k, term in enumerate(self.formulas.requires) if term]
        self.always = range(len(record.always))

    def enforce(self, k: int) -> Statement:
        rule, term = output_rules(self.record.head)[k], self.formulas.requires[k]
        assert rule and term
        barred = self.s.barred[self.s.OUTPUTS[k]], Expr("not", "bool", (self._term(term),))
        return Statement("=", barred, note=f"{self.build.output_names[k]} requires {rule.text}")

    def insist(self, number: int) -> Statement:
        rule = self.record.always[number]
        rivals = [(g.first, g.stop) for g in self.build.groups if g.first <= rule.then < g.stop]
        span = rivals[0] if rivals else (rule.then, rule.then + 1)
        taking = self.program.call(decision.insist_on, self.s.OUTPUTS[rule.then], *span)
        note = f"when {rule.when.text}, then {self.build.output_names[rule.then]}"
        when = self._term(self.formulas.always[number])
        return Statement("if", (when,), (Statement("do", (taking,)),), note=note)

    def derive(self, stage: int | None) -> Expr | None:
        """The call that works out the derived values of a stage, if there is that stage."""
        if stage not in self.stages:
            return None
        places = self.formulas.stages[stage]
        body = tuple(self._set(place, self._term(*self.formulas.values[place])) for place in places)
        name = f"derive{self.stages.index(stage) + 1 if len(self.stages) > 1 else ''}"
        return self.program.invocation(self.program.define(name, [], body, ""), {})

    def remember(
        self, place: int, fresh: Expr, elapsed: Any, earlier: Any = 0.0, time: Any = 1.0
    ) -> Statement:
        index, call, s = place - len(self.record.inputs), self.program.call, self.s
        spec, at, form = self.record.memory[index], s.SLOTS[index], self.build.form
        if spec.op == "decided":
            first = self._number(form.firsts[index] if form else spec.first)
            return self._set(place, Expr("if", "number", (fresh, first, s.memory[at])))
        now, *rest = map(self._term, self.formulas.values[place])
        if now.op == "if":  # JASS has no such expression, so it cannot be an argument.
            now = call(memory.absent_if, *now.args[::2])
        if spec.is_timer:
            timer = memory.recall_since if spec.op == "since" else memory.recall_held
            return self._set(place, call(timer, at, now, fresh, elapsed, earlier, time))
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
            if self.has_clock:
                share = rounded(fading(elapsed, exact(float(spec.length))))
            read = call(memory.recall_smooth, at, now, share, fresh)
        return self._set(place, call(memory.restored, read) if converts else read)

    def _set(self, place: int, value: Expr) -> Statement:
        spec: Any = self.record.values[place]
        note = spec.text if spec.name == spec.text else f"{spec.name} = {spec.text}"
        if getattr(spec, "op", "") == "decided":
            note = f"{spec.text}, as it was last decided"
        elif spec.is_copy:
            note = (
                f"{spec.copy_of} again, which the net sees finely from {spec.min:g} to {spec.max:g}"
            )
        return Statement("=", (self.s.known[self.s.PLACES[place]], value), note=note)

    def _number(self, value: float) -> Expr:
        return typed(value, "number") if self.build.integer else exact(value)

    def _term(self, term: Term) -> Expr:
        """As it stands, with each float rounded to 32 bits."""
        call = self.program.call
        if term.index is not None:
            raw: Expr = self.s.known[self.s.PLACES[term.index]]
            return call(arithmetic.clamp, raw, -term.value, term.value) if term.value else raw
        if not term.args:
            return self._number(term.value) if term.op == "number" else typed(term.op == "true")
        args = tuple(map(self._term, term.args))
        if term.op == "unless":
            return Expr("if", "number", (args[0], self.s.ABSENT, args[1]))
        if term.op == "-" and term.args[0] == Term("number", value=0):
            return Expr("negative", "number", args[1:])
        if term.op in ("sin", "cos"):
            return rounded((sin if term.op == "sin" else cos)(*args))
        if term.op in _ROUTINES:
            return call(_ROUTINES[term.op], *args)
        made = Expr(term.op, "number" if term.op in ARITHMETIC else "bool", args)
        return made if self.build.integer or made.type == "bool" else rounded(made)
