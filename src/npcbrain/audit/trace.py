"""A game's own record of a character's decisions: one moment of it, or all beside another brain."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import numpy as np

from npcbrain.audit.outcomes import Outcomes
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.examples import Excerpt
from npcbrain.brain.expressions.tree import Node, Rule, constant
from npcbrain.brain.fields import Doubles, Flags
from npcbrain.brain.heads import Array, Head, Pick, find_output, joined, sections
from npcbrain.tasks.tables import values
from npcbrain.tasks.tables.states import open_table, played_states, targets_of

TIME, FORBIDDEN = "trace_time", "trace_forbidden"
_NEVER = Rule(text="the game allows it", tree=Node(op="<", args=(constant(1), constant(0))))


def seconds_in(text: str) -> float:
    """From 192, 3:12, 3:12.5 or 1:03:12."""
    if not re.fullmatch(r"\d{1,9}(:[0-5]?\d){0,2}(\.\d+)?", text.strip()):
        raise UserError(f"--at takes a time such as 3:12, or seconds, and not {text!r}.")
    return sum(float(part) * 60**place for place, part in enumerate(text.split(":")[::-1]))


def clock_text(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 2), 60)
    return f"{minutes:.0f}:{rest:05.2f}"


class Trace:
    """Any table of consecutive states will do. A memory that has no column is worked out."""

    def __init__(
        self, brain: Brain, path: Path, encoding: str | None = None, sheet: str | None = None
    ) -> None:
        self.brain, record = brain, brain.record
        self.table = table = open_table(record, path, encoding, sheet)
        self.states, self.starts = played_states(brain, table)
        self.allowed = self._allowed()
        self.done: Array | None = None  # what the game's character did
        if all(
            table.has(each.name) or table.has(each.head.names[0]) for each in sections(record.head)
        ):
            self.done = targets_of(record, table)

    def _allowed(self) -> Flags:
        head, table = self.brain.record.head, self.table
        allowed = np.ones((len(table), len(head.outputs)), bool)
        if not table.has(FORBIDDEN):
            return allowed
        column = table.cells(FORBIDDEN)
        for row in np.flatnonzero(~column.holding([""])).tolist():
            found = (find_output(name, head) for name in column.text(row).split("|"))
            allowed[row, [index for index in found if index is not None]] = False
        return allowed

    @property
    def times(self) -> Doubles:
        record, table = self.brain.record, self.table
        if name := next(filter(table.has, (TIME, "time")), None):
            return values.numbers(table, name)
        if record.clock is None:
            raise UserError(f"{table.paths[0]} has no column {TIME!r} or 'time' with the seconds.")
        times = self.states[:, record.clock].astype(np.float64)
        return times.cumsum() if record.delta else times

    def row_at(self, seconds: float) -> int:
        """The last decision up to then. A person's time may be a second off."""
        times = self.times
        if not times.min() - 1 <= seconds <= times.max() + 1:
            raise UserError(
                f"{self.table.paths[0]} runs from {clock_text(times.min())} to "
                f"{clock_text(times.max())}, and so does not hold {clock_text(seconds)}."
            )
        before = np.where(times <= seconds + 1e-6, times, -np.inf)
        return int(before.argmax() if np.isfinite(before).any() else times.argmin())

    def brain_at(self, row: int) -> Brain:
        """With the game's mask as a rule, so that all which explains a decision heeds it."""
        record, parts = self.brain.record, list[Head]()
        for _, head, own, _ in sections(record.head):
            if head.discrete and not isinstance(head, Pick):
                outputs = tuple(
                    output if is_allowed else output.model_copy(update={"requires": _NEVER})
                    for output, is_allowed in zip(head.outputs, self.allowed[row, own], strict=True)
                )
                head = head.model_copy(update={head.field: outputs})
            parts.append(head)
        masked = joined(parts) if record.head.kind == "mixed" else parts[0]
        return Brain(record.model_copy(update={"head": masked}), self.brain.path)

    def excerpt(self) -> Excerpt:
        inputs = self.states[:, : len(self.brain.record.inputs)]
        return Excerpt(inputs, self._done().reshape(len(inputs), -1).astype("f"), self.starts)

    def _done(self) -> Array:
        if self.done is None:
            raise UserError(f"{self.table.paths[0]} has no columns for what the character did.")
        return self.done

    def differences(self, show: int) -> dict[str, Any]:
        """The stretches in which the brain could not have done what the game's character did. It is
        shown the trace's states, so its own choices do not change what comes next."""
        brain, done, times = self.brain, self._done(), self.times
        head, made = brain.record.head, brain.decide_many(self.states, self.allowed)
        differs = Outcomes(brain).differ(made.outputs, done)
        if brain.record.has_dice:  # Any outcome that it might have drawn is its own.
            drawable = (made.chances > 0) | (made.open & brain.record.sample)
            marks = head.taken(done) != head.taken(made.outputs)
            differs &= (marks & ~drawable).any(axis=1) | ~marks.any(axis=1)
        edges = np.flatnonzero(np.diff(differs, prepend=False, append=False)).reshape(-1, 2)
        stretches = [
            {
                "from": clock_text(times[first]),
                "to": clock_text(times[stop - 1]),
                "moments": int(stop - first),
                "was": head.text(done[first]),
                "now": head.text(made.outputs[first]),
            }
            for first, stop in edges[:show]
        ]
        counts = {"moments": len(done), "changed": int(differs.sum()), "count": len(edges)}
        return counts | {"stretches": stretches}


def differences_text(found: dict[str, Any]) -> str:
    lines = [f"It differs from the trace in {found['changed']:,} of {found['moments']:,} moments."]
    lines += ["  {from} to {to}: was {was}, now {now}".format(**x) for x in found["stretches"]]
    if more := found["count"] - len(found["stretches"]):
        lines.append(f"  and {more:,} more stretches")
    return "\n".join(lines)
