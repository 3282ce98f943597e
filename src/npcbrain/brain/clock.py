"""How finely a brain tells the time, and so how large its clock may grow in 32 bits."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

from npcbrain.brain.expressions.tree import COMPARISONS, Node
from npcbrain.brain.fields import float32
from npcbrain.brain.inputs import NEVER
from npcbrain.brain.record import Record
from npcbrain.brain.unbounded import UNBOUNDED

MOST_COUNTED = 2.0**24  # Up to here a float32 holds every whole number.
_INSTANT = 1e-6  # A shorter duration only asks whether any time has passed, as `> 0` does.


@dataclass(slots=True)
class Tick:
    """The clock's run into this moment. The default is that of a brain with no clock."""

    elapsed: float = 1.0
    earlier: float = 0.0
    time: float = 1.0
    in_doubles: bool = False
    # The integer mode has others.
    never: ClassVar[float] = NEVER

    @staticmethod
    def rounded(value: float) -> float:
        return float32(value)

    @classmethod
    def between(cls, earlier: float, time: float, fresh: bool, in_doubles: bool = False) -> Tick:
        if time > earlier and not fresh:
            return cls(float32(time - earlier), earlier, time, in_doubles)
        return cls(0.0, time, time, in_doubles)

    @classmethod
    def lasting(cls, delta: float) -> Tick:
        """Of a clock that tells the time since the last moment. No timer is older than `NEVER`."""
        return cls(min(max(delta, 0.0), NEVER), NEVER, NEVER)

    def later(self, timer: float) -> float:
        if self.in_doubles:
            return timer + self.elapsed
        if abs(self.time) < timer < NEVER:
            # A timer that is older than the clock has coarser digits, and would round each tick
            # the same way until it stops. The errors of rounding both ends cancel instead.
            ends = float32(timer + self.time) - float32(timer + self.earlier)
            return float32(timer + float32(ends))
        return float32(timer + self.elapsed)


class Timing:
    """`durations` are the lengths of time that the brain tells apart, in the clock's units."""

    def __init__(self, record: Record | None = None) -> None:
        self.durations: list[float] = []
        self.subtracts = False  # its formulas take one reading of the clock from another
        self.long_timers: list[int] = []  # places of those that must count past `MOST_COUNTED`
        self.limit = math.inf  # from which a float32 is too coarse for the clock
        if record is None or not record.memory:
            return
        tells_time = record.clock is not None and not record.delta
        clock = Node(op="input", index=record.clock) if tells_time else None
        memory = {
            Node(op="input", index=place): spec
            for place, spec in enumerate(record.memory, len(record.inputs))
        }
        nodes = [node for tree in record.trees for node in tree.walk()]
        of_clock = {node: spec.op for node, spec in memory.items() if spec.args[:1] == (clock,)}
        times = {clock, *(node for node, op in of_clock.items() if op != "change")}
        differences = [node for node, op in of_clock.items() if op == "change"]
        differences += [node for node in nodes if node.op == "-" and set(node.args) <= times]
        timers = [node for node, spec in memory.items() if spec.is_timer]
        specs = memory | {spec.tree: spec for spec in record.own_derived if spec.tree.args}
        comparisons = [node.args for node in nodes if node.op in COMPARISONS]

        self.subtracts = bool(differences)
        self.durations = [spec.length for spec in record.memory if spec.op in ("smooth", "lasting")]
        for node in timers + differences:
            own = [side.value or 0.0 for sides in comparisons if node in sides for side in sides]
            if spec := specs.get(node):
                own += [*spec.steps, spec.max] if spec.max < UNBOUNDED else spec.steps
            own = [length for length in own if _INSTANT < length < NEVER]
            self.durations += own
            if clock is None and node.index is not None and max(own, default=0) >= MOST_COUNTED:
                self.long_timers.append(node.index)
        if record.clock is not None and tells_time and (timers or differences or self.durations):
            # Its steps are then about an eighth of the shortest duration.
            power = math.floor(math.log2(min(self.durations, default=1.0))) + 20
            self.limit = 2.0 ** min(power, 120)
            if record.inputs[record.clock].type != "float":
                self.limit = max(self.limit, MOST_COUNTED)
