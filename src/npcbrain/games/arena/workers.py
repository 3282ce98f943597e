"""Many independent simulations, on all cores or on Ray."""

from __future__ import annotations

import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import lru_cache, partial
from multiprocessing import get_context
from typing import Any, TypeVar

from npcbrain.brain.errors import UserError, require_extra

Result = TypeVar("Result")
#: Gives a job's result for each number, in order.
Crew = Callable[[Callable[[int], Any], Sequence[int]], Iterator[Any]]
_MOST_ON_WINDOWS = 61  # Python refuses a larger pool there.


def simulate(job: Callable[[int], Result], numbers: Sequence[int], jobs: int) -> Iterator[Result]:
    """`job` of each number, in order. `jobs` processes share the work; 0 means one per core."""
    with crew(min(jobs or os.cpu_count() or 1, len(numbers))) as run:
        if run is not map:
            yield job(numbers[0])  # here, so that the workers find the step compiled and cached
            numbers = numbers[1:]
        yield from run(job, numbers)


@contextmanager
def crew(jobs: int, on_ray: bool = False) -> Iterator[Crew]:
    """Workers that stay for many jobs."""
    jobs = jobs or os.cpu_count() or 1
    if on_ray:
        require_extra("ray", "ray")
        yield _on_ray
    elif jobs <= 1:
        yield map
    else:
        most = _MOST_ON_WINDOWS if sys.platform == "win32" else jobs
        pool = ProcessPoolExecutor(min(jobs, most), get_context("spawn"))
        try:
            yield lambda job, numbers: pool.map(partial(_work, pickle.dumps(job)), numbers)
        except BrokenProcessPool:
            raise UserError("A worker process died. Try --jobs 1, to see what ends it.") from None
        finally:
            pool.shutdown(cancel_futures=True)


def _on_ray(job: Callable[[int], Result], numbers: Sequence[int]) -> Iterator[Result]:
    import ray  # type: ignore[import-not-found, unused-ignore]

    task, shared = ray.remote(_work), ray.put(pickle.dumps(job))
    return map(ray.get, [task.remote(shared, number) for number in numbers])


def _work(job: bytes, number: int) -> Any:
    return _unpack(job)(number)


@lru_cache(maxsize=1)
def _unpack(job: bytes) -> Any:
    return pickle.loads(job)
