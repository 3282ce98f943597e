"""A game that is opened in another Python process: on this machine, or as an actor on Ray."""

from __future__ import annotations

import itertools
import multiprocessing
import os
import signal
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError, require_extra
from npcbrain.brain.fields import Doubles, Flags
from npcbrain.envs.game import TRAITS, Game, Step

_RAY_SECONDS = 300  # for an answer, which may wait for the actor to start again elsewhere
_actors = itertools.count()
Opener = Callable[[int], Game]  # from a seed
Call = Callable[..., Any]  # `Host.call`, wherever the host is


class Host:
    """It opens the game at its first call, so that a mistake comes back as that call's error."""

    def __init__(self, opener: Opener, seed: int, folder: Path) -> None:
        self.opener, self.seed, self.folder = opener, seed, folder
        self.games: list[Game] = []
        self.has_begun = False

    def call(self, side: int, limit: int | None, method: str, *arguments: Any) -> Any:
        """A host that has taken a lost one's place answers a step with None."""
        if not self.games:
            with suppress(FileNotFoundError):  # A game that is installed needs no folder.
                os.chdir(self.folder)
            first = self.opener(self.seed)
            self.games = [first, *first.others]
        if method == "describe":
            return [
                (x.count, x.kind, {name: getattr(x, name) for name in TRAITS}) for x in self.games
            ]
        if method == "step" and not self.has_begun:
            return None
        game, self.has_begun = self.games[side], self.has_begun or method == "reset"
        game.limit = limit
        return getattr(game, method)(*arguments), game.has_ended, game.has_masked


_host: Host  # of this process, if it is a worker


def _start_host(host: Host) -> None:
    global _host
    _host = host
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the trainer's.


def _call_host(*arguments: Any) -> Any:
    return _host.call(*arguments)


def in_process(name: str, opener: Opener, seed: int) -> Game:
    host, context = Host(opener, seed, Path.cwd()), multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(1, context, _start_host, (host,))

    def call(*arguments: Any) -> Any:
        try:
            return pool.submit(_call_host, *arguments).result()
        except BrokenExecutor:
            raise UserError(f"A process of {name} has crashed.") from None

    return _opened(name, call, pool.shutdown)


def ray_nodes() -> int:
    """Joins the cluster that runs on this machine, or that RAY_ADDRESS names."""
    ray = require_extra("ray", "ray")
    try:
        ray.init("auto", ignore_reinit_error=True, log_to_driver=False, logging_level="error")
    except ConnectionError:
        raise UserError(
            "train.ray=true finds no cluster. Run `ray start --head`, or set RAY_ADDRESS."
        ) from None
    return sum(node["Alive"] for node in ray.nodes())


def on_ray(name: str, opener: Opener, seed: int) -> Game:
    """It asks for next to no CPU, so that there is room for it on the nodes that are left. With
    none at all, Ray would place it at random."""
    ray = require_extra("ray", "ray")
    # The nodes take turns. `soft` lets it start again on any other.
    nodes = sorted(node["NodeID"] for node in ray.nodes() if node["Alive"])
    place = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(
        nodes[next(_actors) % len(nodes)], soft=True
    )
    actor = ray.remote(
        num_cpus=0.01, max_restarts=-1, max_task_retries=-1, scheduling_strategy=place
    )(Host).remote(opener, seed, Path.cwd())

    def call(*arguments: Any) -> Any:
        try:
            return ray.get(actor.call.remote(*arguments), timeout=_RAY_SECONDS)
        except ray.exceptions.RayTaskError as error:
            raise error.cause if isinstance(error.cause, UserError) else error from None
        except ray.exceptions.RayError as error:
            raise UserError(f"Ray has lost {name}: {str(error).splitlines()[0]}") from None

    return _opened(name, call, lambda: ray.kill(actor))


def _opened(name: str, call: Call, end: Callable[[], None]) -> Game:
    try:
        described = call(0, None, "describe")
    except BaseException:
        end()
        raise
    first, *others = (Remote(name, call, end, n, *own) for n, own in enumerate(described))
    first.others = others
    return first


class Remote(Game):
    def __init__(
        self, name: str, call: Call, end: Callable[[], None], side: int, *described: Any
    ) -> None:
        count, kind, traits = described
        super().__init__(name, count, kind)
        vars(self).update(traits)
        self._send, self._end, self._side = call, end, side
        self._joined: tuple[Any, ...] = (None, (), {})

    def _call(self, method: str, *arguments: Any) -> Any:
        if (answer := self._send(self._side, self.limit, method, *arguments)) is None:
            return None
        self.has_ended |= answer[1]
        self.has_masked |= answer[2]
        return answer[0]

    def join(
        self,
        brain: Brain | None,
        rivals: Sequence[Brain | None] = (),
        partners: Mapping[str, Brain] | None = None,
    ) -> None:
        self._joined = brain, rivals, self._joined[2] if partners is None else partners

    def outcomes(self) -> list[list[float]]:
        return self._call("outcomes") or [[] for _ in self._joined[1]]

    def reset(self, seed: int) -> Step:
        if self.has_others:
            self._call("join", *self._joined)
        self._seed, self._now = seed, self._call("reset", seed)
        return Step._make(self._now)

    def step(self, results: Doubles | None, needed: Flags | None = None) -> Step:
        """The episodes of a lost process are void, and end as if by a time limit."""
        needed, last = np.ones(self.count, bool) if needed is None else needed, self._now.inputs
        self.steps += int(needed.sum()) if self.can_pause else self.count
        if not (step := self._call("step", results, needed)):
            cut = needed if self.can_pause else np.ones(self.count, bool)
            step = self.reset(self._seed + 1)
            step = step._replace(ended=cut, truncated=cut, last=last, void=cut, played=results)
        self._now = step
        return Step._make(step)

    def close(self) -> None:
        try:
            with suppress(UserError):
                self._call("close")
        finally:
            self._end()
