"""Work on all cores. Results come in the order of the items, so the cores do not change them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from npcbrain.brain.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def usable_cores() -> int:
    """Within the process's affinity, a container's quota and OMP_NUM_THREADS, which a sweep's
    launcher sets to each run's share."""
    from joblib import cpu_count  # Its import would slow down the commands that need one core.

    asked = os.getenv("OMP_NUM_THREADS", "").partition(",")[0].strip()
    cores = int(cpu_count())
    return min(int(asked), cores) if asked.isdecimal() and int(asked) else cores


def thread_map(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int = 0
) -> list[Result]:
    """For work that releases Python's lock, as NumPy, torch and our kernels do. 0 jobs means one
    per core."""
    if len(items) < 2 or (jobs or usable_cores()) < 2:
        return list(map(function, items))
    return list(_threads(jobs or usable_cores(), os.getpid()).map(function, items))


@cache
def _threads(count: int, process: int) -> ThreadPoolExecutor:
    """They are kept, since torch and the allocator take milliseconds to settle in a new thread. A
    forked `process` has none of its parent's."""
    return ThreadPoolExecutor(count)


def process_map(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int = 0
) -> Iterator[Result]:
    """For work in Python itself. joblib keeps its processes for the next call."""
    from joblib import Parallel, delayed

    pool = Parallel(jobs or usable_cores(), return_as="generator", max_nbytes=None)
    try:
        yield from pool(map(delayed(function), items))
    except BrokenExecutor:
        raise UserError("A worker process died. Try --jobs 1, to see what ends it.") from None
