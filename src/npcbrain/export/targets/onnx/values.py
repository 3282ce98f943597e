"""Rules, derived values and memory as nodes. Each value is a tensor [rows, 1]."""

from __future__ import annotations

import math
from functools import reduce

import numpy as np

from npcbrain.brain.clock import MOST_COUNTED
from npcbrain.brain.expressions.formulas import Term, formulas
from npcbrain.brain.fields import FLOAT32_MAX
from npcbrain.brain.inputs import Memory
from npcbrain.brain.memory import NEVER, NOTHING
from npcbrain.brain.slots import UNSTAMPED
from npcbrain.export.build import Build
from npcbrain.export.targets.onnx.nodes import Nodes, Operand

_OPERATORS = {
    **{"+": "Add", "-": "Sub", "*": "Mul", "and": "And", "or": "Or", "not": "Not"},
    **{"<": "Less", "<=": "LessOrEqual", ">": "Greater", ">=": "GreaterOrEqual", "==": "Equal"},
    **{"abs": "Abs", "floor": "Floor", "sin": "Sin", "cos": "Cos", "absent": "IsNaN"},
}


class Values(Nodes):
    def __init__(self, build: Build) -> None:
        super().__init__()
        self.build, self.formulas = build, formulas(build.record, guarded=False)
        self.known: dict[int, str] = {}  # the memories' readings and the derived values
        self.kept: dict[int, str] = {}  # the parts of the next memory, by their first slot
        self.decided: dict[int, int] = {}  # the result that goes into some of them
        self.doubts: list[str] = []  # each marks rows whose readings cannot be trusted

    def for_each_row(self, tensor: Operand) -> str:
        """A constant has no rows of its own."""
        first = self.op("IsNaN", self.columns("inputs", [0]))
        return self.op("Where", first, tensor, tensor)

    def term(self, term: Term) -> str:
        op = self.op
        if term.index is not None:
            return self.known.get(term.index) or self.columns("inputs", [term.index])
        if not term.args:
            return self.constant(term.value)
        x, *rest = args = [self.term(arg) for arg in term.args]
        y = args[-1]
        match term.op:
            case "!=":
                return op("Not", op("Equal", x, y))
            case "flag":
                return self.number(x)
            case "if":
                return op("Where", *args)
            case "/":
                return op(
                    "Where", self.unless(op("Equal", y, 0), op("IsNaN", x)), 0, op("Div", x, y)
                )
            case "min" | "max":  # Runtimes differ on what Min and Max make of a NaN.
                leads = op("Less" if term.op == "min" else "Greater", x, y)
                return op("Where", op("Or", leads, op("IsNaN", x)), x, y)
            case "sqrt":
                return op("Sqrt", op("Where", op("Less", x, 0), 0, x))
            case "hypot":
                return op("Sqrt", op("Add", op("Mul", x, x), op("Mul", y, y)))
            case "atan2":
                return self._atan2(x, y)
        kind = _OPERATORS[term.op]
        return reduce(lambda left, right: op(kind, left, right), args) if rest else op(kind, x)

    def _atan2(self, y: str, x: str) -> str:
        op = self.op
        rise, run = op("Abs", y), op("Abs", x)
        # Two infinities make a diagonal, and two zeros no angle.
        slope = op("Where", op("Equal", rise, run), op("Sign", rise), op("Div", rise, run))
        angle = op("Atan", op("Where", op("Greater", slope, FLOAT32_MAX), FLOAT32_MAX, slope))
        angle = op("Where", op("Less", x, 0), op("Sub", math.pi, angle), angle)
        return op("Where", op("Less", y, 0), op("Neg", angle), angle)

    def perceive(self) -> str:
        """[rows, values]. With a memory, it also adds the output `state`."""
        op, record = self.op, self.build.record
        if self.build.memory_count:
            required = [not spec.optional for spec in record.inputs]
            self.skips = self.anywhere(
                op("And", op("IsNaN", "inputs"), self.constant(required, bool))
            )
            self._begin()
        for place in self.formulas.in_order(record):
            spec, args = record.values[place], [*map(self.term, self.formulas.values[place])]
            if isinstance(spec, Memory):
                at = self.build.recall.places[place - len(record.inputs)]
                self.known[place] = op("Where", self.skips, 0, self._advance(spec, at, args))
            else:
                is_constant = not self.formulas.values[place][0].reads
                self.known[place] = self.for_each_row(args[0]) if is_constant else args[0]
        for place in self.build.recall.timing.long_timers:
            self.doubts.append(op("Equal", self.known[place], MOST_COUNTED))
        later = [self.known[place] for place in sorted(self.known)]
        if self.build.memory_count:
            for echo, phase in self.build.recall.echoes.items():
                places = self.build.recall.places
                self.kept[places[echo]] = self.kept[places[phase]]
            self.joined(["inputs", *later[: len(record.memory)]], "state")
        return self.joined(["inputs", *later])

    def _begin(self) -> None:
        """As `Slots.begin` and `Recall.tick`."""
        op, recall, clock = self.op, self.build.recall, self.build.record.clock
        stamp, self.memory = self.columns("memory", [0]), "memory"
        unstamped = op("Equal", stamp, UNSTAMPED)
        if recall.slots.swaps:
            in_order = self.columns("memory", np.argsort(recall.slots.targets))
            self.memory = op("Where", unstamped, in_order, "memory")
        self.fresh = op("Not", op("Or", unstamped, op("Equal", stamp, recall.slots.stamp)))
        self.doubts.append(self.unless(self.fresh, op("Equal", stamp, 0)))
        self.kept[0] = self.for_each_row(recall.slots.stamp)
        self.elapsed: Operand = 1
        self.ends: tuple[str, str] | None = None  # the clock's time before this moment, and in it
        if dice := recall.slots.dice:
            self.kept[dice.start] = self.columns("memory", range(dice.start, dice.stop))
        if clock is not None and recall.delta:
            self.kept[1] = self.columns("memory", [1])
            delta = op("Min", op("Max", self.columns("inputs", [clock]), 0), NEVER)
            self.elapsed = op("Where", self.fresh, 0, delta)
        elif clock is not None:
            self.kept[1] = time = self.columns("inputs", [clock])
            before = self.columns("memory", [1])
            runs = self.unless(op("Greater", time, before), self.fresh)
            self.elapsed = op("Where", runs, op("Sub", time, before), 0)
            self.ends = op("Where", runs, before, time), time
            if recall.time_slots:
                self.doubts.append(op("GreaterOrEqual", op("Abs", time), recall.timing.limit))

    def _later(self, timer: str) -> str:
        """As `Tick.later`."""
        op, elapsed = self.op, self.elapsed
        if self.ends:
            start, stop = (op("Add", timer, end) for end in self.ends)
            is_older = op("Greater", timer, op("Abs", self.ends[1]))
            is_coarse = op("And", is_older, op("Less", timer, NEVER))
            elapsed = op("Where", is_coarse, op("Sub", stop, start), elapsed)
        return op("Add", timer, elapsed)

    def _advance(self, spec: Memory, at: int, args: list[str]) -> str:
        """As `memory.advance`."""
        op, fresh, before = self.op, self.fresh, self.columns(self.memory, [at + spec.slots - 1])
        if spec.op == "decided":
            self.decided[at] = spec.result
        if spec.op in ("decided", "earlier"):
            self.kept[at] = before
            return op("Where", fresh, spec.first, before)
        if spec.op == "phase":
            self.kept[at] = phase = op("Where", fresh, 0, before)
            for (start, to), holds in reversed([*zip(spec.moves, args, strict=True)]):
                self.kept[at] = op(
                    "Where", op("And", op("Equal", phase, start), holds), to, self.kept[at]
                )
            return self.kept[at]
        if spec.op == "lasting":
            covered = self._later(op("Where", fresh, 0, before))
            goes_on = op("And", args[0], op("Less", covered, spec.length))
            self.kept[at] = op("Where", goes_on, covered, 0)
            return self.number(goes_on)
        if spec.is_timer:
            longer = self._later(before)
            if spec.op == "since":
                self.kept[at] = op("Where", args[0], 0, op("Where", fresh, NEVER, longer))
                return self.kept[at]
            longer = op("Where", op("Or", fresh, op("Less", before, 0)), 0, longer)
            self.kept[at] = op("Where", args[0], longer, -1)
            return op("Where", args[0], longer, 0)

        now = stored = args[0]
        if spec.optional:
            stored = op("Where", op("IsNaN", now), NOTHING, now)
        if spec.op in ("prev", "change"):
            read = op("Where", fresh, stored, before)
            self.kept[at] = op("Where", fresh, stored, stored)
            if spec.slots > 1:
                older = self.columns(self.memory, range(at, at + spec.slots - 1))
                self.kept[at + 1] = op("Where", fresh, stored, older)
        else:
            before, taken = op("Where", fresh, NOTHING, before), now
            if spec.op == "smooth":
                share: Operand = 1 - 0.5 ** (1 / spec.length)
                if isinstance(self.elapsed, str):
                    share = op("Sub", 1, op("Pow", 0.5, op("Div", self.elapsed, spec.length)))
                moved = op("Add", before, op("Mul", op("Sub", now, before), share))
                taken = op("Where", op("Less", op("Abs", before), NEVER), moved, now)
            if spec.optional:
                taken = op("Where", op("IsNaN", now), before, taken)
            read = op("Where", args[1], taken, before) if args[1:] else taken
            self.kept[at] = read
        if spec.optional:
            read = op("Where", op("Equal", read, NOTHING), math.nan, read)
        return op("Sub", now, read) if spec.op == "change" else read

    def note(self, results: str) -> None:
        """Adds the output `next_memory`. `results` is [rows, results] of floats."""
        for part, result in self.decided.items():
            self.kept[part] = self.columns(results, [result])
        moved = self.joined([self.kept[at] for at in sorted(self.kept)])
        self.op("Where", self.skips, "memory", moved, name="next_memory")
