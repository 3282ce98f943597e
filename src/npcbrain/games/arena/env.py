"""The arena as a PettingZoo parallel environment: an agent per hero, and a step per second."""

from __future__ import annotations

import os
from collections.abc import Mapping
from math import cos, dist, pi, sin
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from npcbrain.bot import Command, Order, View
from npcbrain.brain.errors import UserError, listing
from npcbrain.games.arena.arena import Arena
from npcbrain.games.arena.match import Match
from npcbrain.games.arena.rulebook import HEROES, SKILLS, TEAM
from npcbrain.games.arena.series import Series
from npcbrain.games.arena.state import DRAW

#: From a hero to the goal of its walk. x grows eastwards, and y northwards.
STRIDES = {
    way: (9 * cos(n * pi / 4), 9 * sin(n * pi / 4))
    for n, way in enumerate(("e", "ne", "n", "nw", "w", "sw", "s", "se"))
}

Observation = dict[str, np.ndarray[Any, Any]]


class ArenaEnv(ParallelEnv):  # type: ignore[misc]
    """Agents see through the fog and act past the referee, as bots do.

    With an `opponent`, which is any name that `--b` takes, the agents are the first side only.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "npcbrain_arena_v0", "render_modes": []}
    render_mode = None

    def __init__(
        self, opponent: str | None = None, data: str | os.PathLike[str] | None = None
    ) -> None:
        series = Series.load("scripted", opponent or "scripted", data=Path(data) if data else None)
        self._board, self._opponent = series.board, series.b if opponent else None
        self._dice = np.random.default_rng()
        self._match = Match(Arena(self._board, 0), [_idle, _idle])
        plan, view = self._board.rulebook.map, self._match.referee.view(0)
        names = [f"{side}_{number}" for side in plan.sides for number in range(TEAM)]
        self.possible_agents = names[:TEAM] if opponent else names
        self.agents: list[str] = []
        self.action_names = list(self._offer(0, view))
        heroes = [
            "me",
            *(f"ally_{n}" for n in range(1, TEAM)),
            *(f"enemy_{n}" for n in range(TEAM)),
        ]
        numbers = range(len(view.buildings) // 2)
        buildings = [f"{owner}_building_{n}" for owner in ("own", "enemy") for n in numbers]
        self.observation_names = [
            "time",
            *(f"{hero}.{signal}" for hero in heroes for signal in view.names),
            *(
                f"{one}.{signal}"
                for one in buildings
                for signal in ("health", "exposed", "besiegers")
            ),
            *(f"{lane}_wave.{signal}" for lane in plan.lanes for signal in ("x", "y", "size")),
        ]
        size, count = len(self.observation_names), len(self.action_names)
        self.action_spaces = {agent: spaces.Discrete(count) for agent in self.possible_agents}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=spaces.Box(-np.inf, np.inf, (size,), np.float32),
                action_mask=spaces.Box(0, 1, (count,), np.int8),
            )
            for agent in self.possible_agents
        }

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], dict[str, dict[str, Any]]]:
        if seed is not None:
            self._dice = np.random.default_rng(seed)
        game = f"env/{self._dice.integers(2**62)}"
        other = self._opponent.bot(game) if self._opponent else _idle
        self._match = Match(Arena(self._board, game), [_idle, other])
        self.agents = list(self.possible_agents)
        return self._observe(), {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        """A vetoed action changes nothing, and `info["veto"]` says why."""
        if not self.agents:
            raise UserError("No match is under way. Call reset() first.")
        for agent, action in actions.items():
            if agent not in self.agents or not self.action_spaces[agent].contains(action):
                raise UserError(
                    f"{agent!r} cannot take the action {action!r}. The agents are "
                    f"{listing(self.agents)}, and there are {len(self.action_names)} actions."
                )
        match, agents = self._match, self.agents
        infos: dict[str, dict[str, Any]] = {agent: {} for agent in agents}
        for hero, agent in enumerate(agents):
            command = self._commands[hero][int(actions.get(agent, 0))]
            if command and (veto := match.players[hero].order(command)):
                infos[agent]["veto"] = veto.reason
        match.beat()
        observations, winner = self._observe(), match.arena.winner
        decided = match.over and winner != DRAW
        rewards = {
            agent: (1.0 if hero // TEAM == winner else -1.0) if decided else 0.0
            for hero, agent in enumerate(agents)
        }
        limit = self._board.rulebook.combat.numbers.time_limit
        late = winner == DRAW and match.arena.clock() >= limit
        if match.over:
            self.agents = []
        ended, cut = dict.fromkeys(agents, match.over and not late), dict.fromkeys(agents, late)
        return observations, rewards, ended, cut, infos

    def _observe(self) -> dict[str, Observation]:
        referee = self._match.referee
        views = [referee.view(side) for side in (0, 1)]
        observations: dict[str, Observation] = {}
        self._commands: list[list[Command | None]] = []  # [hero, action]
        for hero, agent in enumerate(self.agents):
            view = views[hero // TEAM]
            commands = list(self._offer(hero, view).values())
            self._commands.append(commands)
            lawful = [c is None or not referee.review(hero, hero, c) for c in commands]
            buildings = np.zeros((self._board.first_beast - HEROES, 3))
            for building in view.buildings:
                buildings[building.id - HEROES] = building.health, *building[-2:]
            parts = (
                [view.time],
                np.nan_to_num(view.signals[_roster(hero)]),  # `in_sight` tells a withheld 0 apart
                np.roll(buildings, view.side * len(buildings) // 2, axis=0),
                [wave[2:] for wave in view.waves],
            )
            observations[agent] = {
                "observation": np.concatenate(parts, axis=None, dtype=np.float32),
                "action_mask": np.array(lawful, np.int8),
            }
        return observations

    def _offer(self, hero: int, view: View) -> dict[str, Command | None]:
        """What each action would order a hero to do now."""
        me, roster, world = view.heroes[hero], _roster(hero), self._board.world
        exposed = [b for b in view.buildings if b.side != me.side and b.exposed]
        nearest = min(exposed, key=lambda building: dist(building.place, me.place), default=None)
        recall = self._board.rulebook.combat.numbers.recall_time + 1
        goals = {way: world.click((me.x + x, me.y + y)) for way, (x, y) in STRIDES.items()}
        return {
            "carry_on": None,
            "stand": Command(Order.STAND),
            "hide": Command(Order.HIDE),
            "recall": Command(Order.RECALL, timer=recall),
            **{f"move_{way}": Command(Order.MOVE, None, goal) for way, goal in goals.items()},
            **{f"advance_{way}": Command(Order.ADVANCE, None, goal) for way, goal in goals.items()},
            **{f"attack_enemy_{n}": Command(Order.ATTACK, roster[TEAM + n]) for n in range(TEAM)},
            "attack_building": Command(Order.ATTACK, nearest.id if nearest else None),
            **{f"guard_ally_{n}": Command(Order.GUARD, roster[n]) for n in range(1, TEAM)},
            **{f"learn_{n + 1}": Command(Order.LEARN, n) for n in range(SKILLS)},
            **{f"buy_{name}": Command(Order.BUY, n) for n, name in enumerate(world.items)},
        }


parallel_env = ArenaEnv


def _roster(hero: int) -> list[int]:
    """The heroes as one of them counts them: itself, its allies in turn, then the enemies."""
    first = hero // TEAM * TEAM
    allies = [first + (hero + n) % TEAM for n in range(TEAM)]
    return allies + [TEAM - first + n for n in range(TEAM)]


def _idle(*_: object) -> Any:
    """The agents' team, whose orders come from `step`."""
    return SimpleNamespace(think=lambda view: None)
