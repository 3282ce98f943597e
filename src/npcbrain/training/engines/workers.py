"""Threads that work ahead of the main one, on the fits that it will probably ask for.

A job is a generator that depends on nothing but its own spec, so its items are the same whoever
makes them, and whenever. The main thread takes them in the order that one core would, and alone
sees Lightning, the checkpoint and Ctrl-C. A wrong guess costs only an idle core's time.
"""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from npcbrain.brain.fields import Floats

_AHEAD_BYTES, _AHEAD_ITEMS = 1 << 25, 1024  # what one job may hold that nobody has taken


def usable_cores() -> int:
    """A sweep's launcher sets OMP_NUM_THREADS to each run's share."""
    asked = os.getenv("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if asked == "1":
        return 1
    return min(int(asked), _cores()) if asked.isdecimal() and int(asked) else _cores()


@cache
def _cores() -> int:
    from joblib import cpu_count  # It knows of affinity, and of a container's quota.

    return int(cpu_count())


class Progress(NamedTuple):
    shown: int  # rows, since the first epoch
    state: Floats | None  # the weights and their velocity, where a round ends


@dataclass(eq=False)
class Job:
    source: Iterator[Progress]
    ready: deque[Progress] = field(default_factory=deque)
    held: int = 0  # bytes in `ready`
    begun: bool = False
    running: bool = False
    end: BaseException | None = None

    @property
    def can_run(self) -> bool:
        has_room = self.held < _AHEAD_BYTES and len(self.ready) < _AHEAD_ITEMS
        return has_room and not self.running and self.end is None


class Workers:
    """At most `cores` threads compute, the caller among them. None outlives its work."""

    def __init__(self, cores: int) -> None:
        self.cores, self.threads = cores, 0
        self.claimed: list[Job] = []
        self.planned: dict[Hashable, Job] = {}
        self.changed = threading.Condition()

    def plan(self, sources: Mapping[Hashable, Iterator[Progress]]) -> None:
        """The most urgent first. A job that is among them goes on, and every other is dropped."""
        with self.changed:
            self.claimed = []
            self.planned = {key: self.planned.get(key) or Job(s) for key, s in sources.items()}
            self._hire()

    def claim(self, key: Hashable, source: Iterator[Progress]) -> Job:
        """The job that was begun under this key, or else `source`."""
        with self.changed:
            job = self.planned.pop(key, None)
            self.claimed.append(job if job and job.begun else Job(source))
            self._hire()
            return self.claimed[-1]

    def drop(self, job: Job) -> None:
        with self.changed:
            self.claimed = [other for other in self.claimed if other is not job]

    def take(self, job: Job) -> Progress:
        """Its next item. While another thread is making that, this one helps with the rest."""
        with self.changed:
            while not job.ready:
                if job.end:
                    raise job.end
                if other := job if job.can_run else self._most_urgent():
                    self._advance(other)
                else:
                    self.changed.wait(0.1)  # Windows hears no Ctrl-C in an endless wait.
            item = job.ready.popleft()
            job.held -= 0 if item.state is None else item.state.nbytes
            self._hire()
            return item

    def _jobs(self) -> list[Job]:
        return [*self.claimed, *self.planned.values()]

    def _most_urgent(self) -> Job | None:
        return next((job for job in self._jobs() if job.can_run), None)

    def _hire(self) -> None:
        wanted = min(self.cores - 1, sum(job.can_run or job.running for job in self._jobs()))
        while self.threads < wanted:
            threading.Thread(target=self._work, name="npcbrain worker").start()
            self.threads += 1

    def _work(self) -> None:
        with self.changed:
            while threading.main_thread().is_alive() and (job := self._most_urgent()):
                self._advance(job)
            self.threads -= 1

    def _advance(self, job: Job) -> None:
        """Called with the lock held, which is free while the job computes."""
        job.begun = job.running = True
        item = None
        try:
            self.changed.release()
            item = next(job.source)
        except Exception as error:  # Its end, or a fault that counts only if the job is wanted.
            job.end = error
        finally:
            self.changed.acquire()
            job.running = False
            self.changed.notify_all()
        if item:
            job.ready.append(item)
            job.held += 0 if item.state is None else item.state.nbytes
