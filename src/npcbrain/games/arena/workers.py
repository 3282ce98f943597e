"""Many games, on all cores or on Ray."""

import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from npcbrain.brain.errors import require_extra
from npcbrain.workers import process_map

Job = Callable[[int], Any]  # plays the game of that number
Map = Callable[[Job, Iterable[int]], Iterator[Any]]  # `play_games`, with its options bound


def play_games(job: Job, games: Iterable[int], jobs: int, on_ray: bool = False) -> Iterator[Any]:
    """The results in order. `jobs` processes share the work; 0 means one per core."""
    packed = pickle.dumps(job)
    if not on_ray:
        return process_map(partial(_play, packed, folder=Path.cwd()), games, jobs)
    ray = require_extra("ray", "ray")
    task, shared = ray.remote(_play), ray.put(packed)
    return map(ray.get, [task.remote(shared, game) for game in games])


def _play(packed: bytes, game: int, folder: Path = Path()) -> Any:
    os.chdir(folder)  # A worker outlives a call, and teams and brains are named from the folder.
    return _unpack(packed)(game)


# A worker keeps its job from game to game, and with it the brains that the job has loaded.
_unpack = lru_cache(maxsize=1)(pickle.loads)
