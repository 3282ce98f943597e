"""Many independent simulations on all cores."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context
from typing import Any, TypeVar

from npcbrain.brain.errors import UserError

Result = TypeVar("Result")
_MOST_ON_WINDOWS = 61  # Python refuses a larger pool there.
_job: Callable[[Any], Any]  # of this worker process


def simulate(job: Callable[[int], Result], numbers: Sequence[int], jobs: int) -> Iterator[Result]:
    """`job` of each number, in order. `jobs` processes share the work; 0 means one per core."""
    jobs = min(jobs or os.cpu_count() or 1, len(numbers))
    if sys.platform == "win32":
        jobs = min(jobs, _MOST_ON_WINDOWS)
    if jobs <= 1:
        yield from map(job, numbers)
        return
    yield job(numbers[0])  # here, so that the workers find the step compiled and cached
    pool = ProcessPoolExecutor(jobs, get_context("spawn"), _take, (job,))
    try:
        yield from pool.map(_work, numbers[1:])
    except BrokenProcessPool:
        raise UserError("A worker process died. Try --jobs 1, to see what ends it.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _take(job: Callable[[Any], Any]) -> None:
    global _job
    _job = job


def _work(number: int) -> Any:
    return _job(number)
