"""Rules, derived values, memory and dice as tensors. Each value is [rows, 1]."""

from __future__ import annotations

import math
import operator
from functools import partial, reduce
from typing import Any

import numpy as np

from npcbrain.brain.clock import MOST_COUNTED
from npcbrain.brain.dice import FACTORS, INCREMENT, MODULI, SIDES
from npcbrain.brain.expressions.formulas import Term, formulas
from npcbrain.brain.expressions.tree import ARITHMETIC, COMPARISONS, REDUCTIONS
from npcbrain.brain.fields import FLOAT32_MAX
from npcbrain.brain.inputs import NEVER, Memory
from npcbrain.brain.items import Items
from npcbrain.brain.memory import NOTHING, Recall
from npcbrain.brain.record import Record
from npcbrain.brain.slots import UNSTAMPED
from npcbrain.export.targets.onnx.tensors import Tensor, constant, joined, where, whole

INPUTS, MEMORY = Tensor("input", name="inputs"), Tensor("input", name="memory")


def for_each_row(value: Any) -> Tensor:
    """A constant has no rows of its own."""
    return where(INPUTS.columns([0]).is_nan(), value, value)


def _atan2(y: Tensor, x: Tensor) -> Tensor:
    rise, run = abs(y), abs(x)
    # Two infinities make a diagonal, and two zeros no angle.
    slope = where(rise.equals(run), rise.sign(), rise / run)
    angle = Tensor("Atan", where(slope > FLOAT32_MAX, FLOAT32_MAX, slope))
    angle = where(x < 0, constant(math.pi) - angle, angle)
    return where(y < 0, angle * -1, angle)


_OPERATORS: dict[str, Any] = {
    **ARITHMETIC,
    **COMPARISONS,
    "==": Tensor.equals,
    "!=": lambda x, y: ~x.equals(y),
    "and": lambda *args: reduce(operator.and_, args),
    "or": lambda *args: reduce(operator.or_, args),
    "not": operator.invert,
    "absent": Tensor.is_nan,
    "flag": Tensor.cast,
    "if": where,
    "/": lambda x, y: where(y.equals(0) & ~x.is_nan(), 0, x / y),
    # Runtimes differ on what Min and Max make of a NaN.
    "min": lambda x, y: where((x < y) | x.is_nan(), x, y),
    "max": lambda x, y: where((x > y) | x.is_nan(), x, y),
    "sqrt": lambda x: Tensor("Sqrt", where(x < 0, 0, x)),
    "hypot": lambda x, y: Tensor("Sqrt", x * x + y * y),
    "atan2": _atan2,
    **{op: partial(Tensor, op.capitalize()) for op in ("abs", "floor", "sin", "cos")},
}


def present(items: Items) -> Tensor:
    """[rows, max]"""
    return INPUTS.columns([items.length]) >= np.arange(1, items.max + 1)


def _reduced(op: str, counted: Tensor, numbers: Tensor, most: int) -> Tensor:
    """As `tree.reduced`. ReduceSum would add in any order."""
    if op == "sum":
        return Tensor("CumSum", where(counted, numbers, 0), whole(1)).columns([most - 1])
    numbers = where(counted & ~numbers.is_nan(), numbers, REDUCTIONS[op])
    kind = "Min" if op == "least" else "Max"
    return Tensor(kind, Tensor(f"Reduce{kind}", numbers, axes=[1]), REDUCTIONS[op])


class Moment:
    """As `Recall.read`. `values` is [rows, values]."""

    def __init__(self, record: Record) -> None:
        self.formulas, self.recall = formulas(record, guarded=False), Recall.of(record)
        self.known: dict[int, Tensor] = {}  # the memories' readings and the derived values
        self.kept: dict[int, Tensor] = {}  # the parts of the next memory, by their first slot
        self.doubts: list[Tensor] = []  # each marks rows whose readings cannot be trusted
        self.lists = [each.items for each in record.lists]
        self.skips = (
            INPUTS.is_nan() & np.isin(range(len(record.inputs)), self.recall.required)
        ).any()
        places = self.recall.places
        if self.recall.size:
            self._begin()
        for place in self.formulas.in_order(record):
            spec, terms = record.values[place], self.formulas.values[place]
            args = [*map(self.term, terms)]
            if isinstance(spec, Memory):
                at = places[place - len(record.inputs)]
                self.known[place] = where(self.skips, 0, self._advance(spec, at, args))
            else:
                self.known[place] = (
                    args[0] if terms[0].reads or terms[0].items else for_each_row(args[0])
                )
        for echo, phase in self.recall.echoes.items():
            self.kept[places[echo]] = self.kept[places[phase]]
        self.doubts += [
            self.known[at].equals(MOST_COUNTED) for at in self.recall.timing.long_timers
        ]
        later = [self.known[place] for place in sorted(self.known)]
        self.state = joined([INPUTS, *later[: len(record.memory)]])
        self.values = joined([INPUTS, *later])

    def term(self, term: Term) -> Tensor:
        """A field is [rows, max], and so is all that is worked out from it."""
        if term.index is not None:
            rooms = (
                range(term.index, x.room.stop, x.size) for x in self.lists if term.index in x.fields
            )
            return self.known.get(term.index) or INPUTS.columns(next(rooms, [term.index]))
        if term.op == "true":
            return constant(True)
        if term.items:
            holds, numbers = map(self.term, term.args)
            return _reduced(term.op, present(term.items) & holds, numbers, term.items.max)
        if not term.args:
            return constant(term.value)
        result: Tensor = _OPERATORS[term.op](*map(self.term, term.args))
        return result

    def _begin(self) -> None:
        """As `Slots.begin` and `Recall.tick`."""
        recall, slots, stamp = self.recall, self.recall.slots, MEMORY.columns([0])
        unstamped, self.memory = stamp.equals(UNSTAMPED), MEMORY
        if slots.swaps:
            self.memory = where(unstamped, MEMORY.columns(np.argsort(slots.targets)), MEMORY)
        self.fresh = ~(unstamped | stamp.equals(slots.stamp))
        self.doubts.append(self.fresh & ~stamp.equals(0))
        self.kept[0] = for_each_row(slots.stamp)
        if dice := slots.dice:
            self.kept[dice.start] = MEMORY.columns(range(dice.start, dice.stop))
        self.elapsed = constant(1)
        self.ends: tuple[Tensor, Tensor] | None = None  # the time before this moment, and in it
        if recall.clock is None:
            return
        time, before = INPUTS.columns([recall.clock]), MEMORY.columns([1])
        if recall.delta:
            self.kept[1], self.elapsed = before, where(self.fresh, 0, time.clip(0, NEVER))
            return
        runs = (time > before) & ~self.fresh
        self.kept[1], self.elapsed = time, where(runs, time - before, 0)
        self.ends = where(runs, before, time), time
        if recall.time_slots:
            self.doubts.append(abs(time) >= recall.timing.limit)

    def _later(self, timer: Tensor) -> Tensor:
        """As `Tick.later`."""
        if not self.ends:
            return timer + self.elapsed
        start, stop = self.ends
        is_coarse = (timer > abs(stop)) & (timer < NEVER)
        return timer + where(is_coarse, (timer + stop) - (timer + start), self.elapsed)

    def _advance(self, spec: Memory, at: int, args: list[Tensor]) -> Tensor:
        """As `memory.advance`."""
        kept, fresh, before = self.kept, self.fresh, self.memory.columns([at + spec.slots - 1])
        if spec.op in ("decided", "earlier"):
            return where(fresh, spec.first, before)
        if spec.op == "phase":
            kept[at] = phase = where(fresh, 0, before)
            for (start, to), holds in reversed([*zip(spec.moves, args, strict=True)]):
                kept[at] = where(phase.equals(start) & holds, to, kept[at])
            return kept[at]
        if spec.op == "lasting":
            covered = self._later(where(fresh, 0, before))
            goes_on = args[0] & (covered < spec.length)
            kept[at] = where(goes_on, covered, 0)
            return goes_on.cast()
        if spec.op == "since":
            kept[at] = where(args[0], 0, where(fresh, NEVER, self._later(before)))
            return kept[at]
        if spec.op == "held":
            longer = where(fresh | (before < 0), 0, self._later(before))
            kept[at] = where(args[0], longer, -1)
            return where(args[0], longer, 0)

        now = args[0]
        if spec.op in ("prev", "change"):
            stored = where(now.is_nan(), NOTHING, now) if spec.optional else now
            kept[at], read = for_each_row(stored), where(fresh, stored, before)
            if spec.slots > 1:
                older = self.memory.columns(range(at, at + spec.slots - 1))
                kept[at + 1] = where(fresh, stored, older)
        else:
            before, taken = where(fresh, NOTHING, before), now
            if spec.op == "smooth":
                share = constant(1) - Tensor("Pow", 0.5, self.elapsed / spec.length)
                if self.recall.clock is None:
                    share = constant(1 - 0.5 ** (1 / spec.length))
                taken = where(abs(before) < NEVER, before + (now - before) * share, now)
            if spec.optional:
                taken = where(now.is_nan(), before, taken)
            kept[at] = read = where(args[1], taken, before) if args[1:] else taken
        if spec.optional:
            read = where(read.equals(NOTHING), math.nan, read)
        return now - read if spec.op == "change" else read

    def roll(self, draws: Tensor) -> Tensor:
        """The next number of the dice, which move on only where it `draws`."""
        at = self.recall.size - len(MODULI)
        # All of this is exact in float32.
        after = Tensor("Mod", self.kept[at] * FACTORS + INCREMENT, MODULI, fmod=1)
        self.kept[at] = where(draws, after, self.kept[at])
        return Tensor("Mod", after.sum(), SIDES, fmod=1)

    def next_memory(self, results: Tensor) -> Tensor:
        """As `Recall.note`. `results` is [rows, results] of floats."""
        for spec, at in zip(self.recall.memory, self.recall.places, strict=True):
            if spec.op == "decided":
                self.kept[at] = results.columns([spec.result])
        return where(self.skips, MEMORY, joined([self.kept[at] for at in sorted(self.kept)]))
