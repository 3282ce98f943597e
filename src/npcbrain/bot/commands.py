"""Commands, and the queue that holds one hero's plan."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from npcbrain.bot.places import Place


class Order(IntEnum):
    """What a command asks for. Replay files store these numbers: only add to the end."""

    STAND = 0  # stay, and hit whatever is in reach
    MOVE = 1  # walk to `place`, ignoring enemies
    ATTACK = 2  # chase and hit the unit `target`
    ADVANCE = 3  # walk to `place`, fighting on the way
    HIDE = 4  # stay, and hold fire
    GUARD = 5  # shield the allied hero `target`
    RECALL = 6  # return home by magic
    LEARN = 7  # learn the hero's skill number `target`
    BUY = 8  # buy item number `target`
    GRANT_GOLD = 9  # what a map script could do and a human could not
    GRANT_STRENGTH = 10


#: Orders that take no time, and so never wait in a queue.
INSTANT = frozenset({Order.LEARN, Order.BUY, Order.GRANT_GOLD, Order.GRANT_STRENGTH})


class Command(NamedTuple):
    """The seven fields of a queue slot."""

    order: Order
    target: int | None = None
    place: Place | None = None
    timer: float = 5.0  # the longest it may take, in seconds
    description: str = ""
    annotation: str = ""  # the tactic or errand that it is a part of
    completion: float = 0.0  # percent; 0 if it never ran


_new = tuple.__new__  # makes a named tuple at a third of the cost of calling its class


class QueueFullError(Exception):
    """An append was refused because every slot is taken."""


class CommandQueue:
    """One hero's commands, run in order from slot 1.

    Every command that enters comes out of `reports` exactly once, with the completion that it
    reached, whether it ended, ran out of time, was overwritten or was cleared.
    """

    def __init__(self, size: int = 10) -> None:
        if size < 1:
            raise ValueError(f"a queue needs at least one slot, not {size}")
        self.size = size
        #: Changes whenever slot 1 holds another command, even an equal one.
        self.turn = 0
        self._slots: list[Command | None] = []  # gaps are None; never ends in a gap
        self._elapsed = 0.0
        self._completion = 0.0
        self._reports: list[Command] = []

    def __bool__(self) -> bool:
        return bool(self._slots)

    @property
    def slots(self) -> list[Command | None]:
        """All slots from slot 1, with None for an empty one."""
        slots = self._slots + [None] * (self.size - len(self._slots))
        if slots[0] is not None:
            slots[0] = slots[0]._replace(completion=self._completion)
        return slots

    def current(self) -> Command | None:
        """The command to run now, or None to stand by. Empty slots before it are skipped."""
        while self._slots and self._slots[0] is None:
            self.drop()
        return self._slots[0] if self._slots else None

    def replace(self, command: Command) -> None:
        """An immediate order: it takes slot 1, and the other slots stay."""
        self.put(1, command)

    def put(self, slot: int, command: Command) -> None:
        """A deferred order into a given slot, counted from 1."""
        if not 1 <= slot <= self.size:
            raise IndexError(f"slot {slot} is not between 1 and {self.size}")
        self._slots += [None] * (slot - len(self._slots))
        self._report(slot - 1)
        self._slots[slot - 1] = command

    def append(self, command: Command) -> None:
        """A deferred order after all others."""
        if len(self._slots) == self.size:
            if None not in self._slots:
                raise QueueFullError(f"all {self.size} slots of the queue are taken")
            self._slots.remove(None)
        if not self._slots:
            self.turn += 1
        self._slots.append(command)

    def clear(self) -> None:
        """Drop everything: the hero stands by."""
        for index in range(len(self._slots)):
            self._report(index)
        self._slots.clear()

    def follow(self, seconds: float, completion: float, ended: bool) -> None:
        """Note that the current command has run for `seconds` more and how far it has come."""
        if self._slots and (command := self._slots[0] or self.current()):
            self._elapsed += seconds
            self._completion = completion
            if ended or self._elapsed >= command.timer:
                self.drop()

    def drop(self) -> None:
        """End slot 1 with the completion that it has reached, and move the others up."""
        if self._slots:
            self._report(0)
            del self._slots[0]

    def reports(self) -> list[Command]:
        """The commands that have left the queue since the last call, with their completion."""
        reports, self._reports = self._reports, []
        return reports

    def _report(self, index: int) -> None:
        command = self._slots[index]
        if command is not None:
            self._reports.append(_new(Command, (*command[:6], 0.0 if index else self._completion)))
        if index == 0:
            self.turn += 1
            self._elapsed = self._completion = 0.0
