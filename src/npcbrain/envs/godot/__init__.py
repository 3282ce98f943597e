"""A Godot or Unity game, as the agents of one policy play it. All of them step, needed or not.

A scene often holds the game many times. So the agents of each side are taken to be listed by
*arena*, and within one by team.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from itertools import compress
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import Doubles, Flags
from npcbrain.envs import GODOT
from npcbrain.envs.game import Game, Step
from npcbrain.envs.godot.scene import Scene
from npcbrain.envs.playing import Player, brain_player
from npcbrain.envs.sides import Roles, Sided, no_side, opposed

_LOOK = 300  # random steps that tell which sides oppose each other


def open_godot(name: str, seed: int, own_player: bool, kwargs: Mapping[str, Any]) -> Game:
    roles, rest = Roles.split(kwargs)
    teams = rest.pop("teams", 1)
    if rest:
        raise UserError(
            f"Of env_kwargs, a Godot game takes side, against and teams. Leave out {listing(rest)}."
        )
    scene = Scene(name, name.removeprefix(GODOT) or None, seed, own_player)
    with scene.link.checking():
        sides = list(scene.kinds)
        if roles.side not in (None, *sides):
            raise no_side(name, str(roles.side), sides)
        if teams != 1 and not (len(sides) == 1 and teams in range(2, scene.count + 1)):
            raise UserError("env_kwargs.teams is a number of teams, whose agents have one policy.")
        if scene.count % teams:
            raise UserError(f"The {scene.count} agents of {name} do not make {teams} equal teams.")
        foes = np.full((len(sides), len(sides)), teams > 1)
        if len(sides) > 1 and not own_player:
            foes = opposed(_random_rewards(scene, seed))
    games = [
        GodotGame(name, scene, side, [*compress(sides, flags)], teams, roles)
        for side, flags in zip(sides, foes, strict=True)
        if roles.all_learn or side == (roles.side or sides[0])
    ]
    games[0].others = games[1:]
    return games[0]


def _random_rewards(scene: Scene, seed: int) -> Doubles:
    """[steps, sides]"""
    steps, dice, rewards = scene.reset(seed), np.random.default_rng(seed), []
    for _ in range(_LOOK):
        results = {side: scene.kinds[side].at_random(*steps[side][:2], dice) for side in steps}
        steps = scene.step(results, None)
        rewards.append([step.rewards.sum() for step in steps.values()])
    return np.array(rewards)


class GodotGame(Sided):
    """Each agent of its `side` is a copy, or with teams one in each arena."""

    can_pause = False

    def __init__(
        self, name: str, scene: Scene, side: str, foes: Collection[str], teams: int, roles: Roles
    ) -> None:
        sizes = {each: len(kind.agents) for each, kind in scene.kinds.items()}
        arenas = math.gcd(*sizes.values()) // teams
        self._arenas = {each: np.arange(size) * arenas // size for each, size in sizes.items()}
        # The player's team goes round from one arena to the next.
        self._seats = np.arange(sizes[side]) % teams == self._arenas[side] % teams
        self._scene, self._foes = scene, foes
        self.restarts = self.has_player = scene.restarts
        super().__init__(name, int(self._seats.sum()), scene.kinds[side])
        self._cast(side, sizes, foes, roles)

    def reset(self, seed: int) -> Step:
        self._now, self._dice = self._scene.reset(seed), np.random.default_rng([seed, 3])
        self._first = seed  # So with few arenas each rival has its turn, from reset to reset.
        self._gains = {side: np.zeros(len(own)) for side, own in self._arenas.items()}
        self._numbers = {side: np.arange(len(own)) for side, own in self._arenas.items()}
        self._players: list[tuple[str, Player | None, Flags]] = []
        for number, (side, arenas) in enumerate(self._arenas.items(), 1):
            others = ~self._seats if side == self.side else np.ones(len(arenas), bool)
            brains = [self._brain_of(side, side in self._foes, seed + n) for n in arenas.tolist()]
            seen_as = Game(self.name, len(arenas), self._scene.kinds[side])
            for brain in dict.fromkeys(compress(brains, others)):
                player = brain_player(seen_as, brain, seed + (number << 20)) if brain else None
                self._players.append((side, player, others & [x is brain for x in brains]))
        return self._own()

    def step(self, results: Doubles | None, needed: Flags | None = None) -> Step:
        every = {} if results is None else self._with_others(results)
        self._now = self._scene.step(every, self.limit)
        self.steps += self.count
        self.has_ended = self._scene.has_ended
        if self._rivals:
            self._score()
        return self._own()

    def _with_others(self, own: Doubles) -> dict[str, Doubles]:
        kinds, numbers = self._scene.kinds, self._numbers
        every = {x: np.zeros((len(k.agents), k.controls.ends[-1])) for x, k in kinds.items()}
        every[self.side][self._seats] = own
        for side, player, agents in self._players:
            step = self._now[side]
            if player:
                numbers[side] += len(agents) * (step.ended & agents)
                results = player(step, numbers[side], agents)[2]
            else:
                results = kinds[side].at_random(step.inputs, step.mask, self._dice)
            every[side][agents] = results[agents]
        return every

    def _score(self) -> None:
        for side, step in self._now.items():
            self._gains[side] += step.rewards
        own, rival = self._now[self.side], str(self.rival)
        for agent in np.flatnonzero(self._seats & own.ended & ~own.void):
            arena = self._arenas[self.side][agent]
            facing = self._arenas[rival] == arena
            if rival == self.side:
                facing &= ~self._seats
            gain = self._gains[self.side][agent]
            self._note_outcome(self._first + arena, gain, self._gains[rival][facing])
        for side, step in self._now.items():
            self._gains[side][step.ended] = 0

    def _own(self) -> Step:
        step = self._now[self.side]
        self.has_masked |= step.mask is not None
        return Step._make(None if part is None else part[self._seats] for part in step)

    def close(self) -> None:
        self._scene.link.close()
