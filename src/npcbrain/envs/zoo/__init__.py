"""A PettingZoo game, as one of its agents sees it.

In each copy the player has one *seat*, which goes round the agents of its kind. Its allies are
played by its own brain, and its opponents by the `rivals`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.envs import ZOO
from npcbrain.envs.game import Game, Step
from npcbrain.envs.playing import Player, brain_player
from npcbrain.envs.zoo.matches import Parallel, Seen, match_maker

_LOOK = (30, 300)  # random episodes that tell who opposes whom, and the most steps of each
_OPPOSED = -0.3  # a correlation of two agents' rewards
# Against past selves, most episodes open with up to so many random moves of all, which nobody
# learns from. So it meets odd states too. Rivals who erred later would make it pay to gamble.
_OPENING = 4
_TRIES = 100  # episodes in a row that may end before the player's first move


class ZooGame(Game):
    """`side` is an agent, or the start of the names of some. `against` is a brain for all others
    but its allies, or `random`."""

    has_others = True

    def __init__(self, name: str, count: int, own_player: bool, kwargs: Mapping[str, Any]) -> None:
        if own_player:
            raise UserError(f"{name} has no player of its own. Name one with --brain BRAIN.")
        own = {key: value for key, value in kwargs.items() if key not in ("side", "against")}
        make = match_maker(name, name.removeprefix(ZOO), own)
        self.matches = [make() for _ in range(count)]
        env = self.matches[0].env
        self.agents = agents = list(env.possible_agents)
        side, against = str(kwargs.get("side", "")), kwargs.get("against")
        named = [a for a in agents if str(a) == side] or [
            a for a in agents if str(a).startswith(side)
        ]
        if not named:
            raise UserError(
                f"{name} has no side {side!r}. Its agents are {listing(map(str, agents))}."
            )
        self._spaces = {a: (env.observation_space(a), env.action_space(a)) for a in agents}
        self.kin = [a for a in agents if self._spaces[a] == self._spaces[named[0]]]
        self.seats = [a for a in named if a in self.kin]
        metadata = getattr(env, "metadata", {})
        super().__init__(name, count, self._spaces[named[0]], metadata)
        self._kinds: dict[Any, Game] = dict.fromkeys(self.kin, self)
        for agent in agents if against not in (None, "random") else ():
            self._kinds.setdefault(agent, Game(name, count, self._spaces[agent], {}))
        self.fixed = None if against in (None, "random") else Brain.load(str(against))
        self.opposed = self._oppositions()
        is_opposed = any(self.opposed[a, b] for a in self.seats for b in self.kin)
        self.plays_itself = is_opposed and against is None
        if is_opposed or len(self.kin) < len(agents):
            self.against = self.fixed.record.name if self.fixed else "random play"
        self.join(None)

    def _oppositions(self) -> dict[tuple[Any, Any], bool]:
        """Where random play tells nothing, those who take turns are taken for opponents."""
        match, gains, dice = self.matches[0], [], np.random.default_rng(0)
        for seed in range(_LOOK[0]):
            self._open(match, seed, _LOOK[1], dice)
            gains.append([*match.gains.values()])
        with np.errstate(all="ignore"):
            alike = np.nan_to_num(
                np.atleast_2d(np.corrcoef(np.transpose(gains))), nan=-match.in_turns
            )
        pairs = ((m, n) for m in range(len(alike)) for n in range(len(alike)))
        return {
            (self.agents[m], self.agents[n]): m != n and alike[m, n] < _OPPOSED for m, n in pairs
        }

    def _open(self, match: Parallel, seed: int, moves: Any, dice: np.random.Generator) -> None:
        """Begins an episode with up to so many random moves."""
        match.reset(seed)
        for _ in range(moves):
            if not (acting := match.acting):
                break
            match.step({a: _at_random(self._spaces[a][1], match.seen(a), dice) for a in acting})

    def join(self, brain: Brain | None, rivals: Sequence[Brain | None] = ()) -> None:
        self.ally, self.rivals = brain, list(rivals) or [self.fixed]
        self.outcomes = [[] for _ in self.rivals]

    def _reset(self, seed: int) -> tuple[Floats, Flags | None]:
        self._first, self._seeds = seed, seed + np.arange(self.count)
        self._players: dict[tuple[Brain, Any], Player] = {}
        self._fresh = {agent: np.ones(self.count, bool) for agent in self.agents}
        self._dice = [np.random.default_rng(0)] * self.count
        self._opened = np.zeros(self.count, bool)
        self._seat: list[Any] = [None] * self.count
        self._now: list[Seen] = [(None, {})] * self.count
        self._begin(list(range(self.count)))
        return self._observe(self, self._now)

    def _begin(self, copies: list[int]) -> None:
        for _ in range(_TRIES):
            for copy in copies:
                seed = int(self._seeds[copy])
                self._dice[copy] = np.random.default_rng([seed, 3])
                # A copy's seeds are `count` apart, which may be a whole number of turns.
                turn = seed + (0 if self.count % len(self.seats) else seed // self.count)
                self._seat[copy] = self.seats[turn % len(self.seats)]
                opening = self._dice[copy].integers(_OPENING + 1) if len(self.rivals) > 1 else 0
                self._opened[copy] = opening > 0
                self._open(self.matches[copy], seed, opening, self._dice[copy])
                for fresh in self._fresh.values():
                    fresh[copy] = True
            if not (copies := self._play_others(copies, {})):
                return
            self._seeds[copies] += self.count << 16
        raise UserError(f"In {self.name}, {_TRIES} episodes ended before {self.seats[0]} moved.")

    def _play_others(self, copies: list[int], own: dict[int, Any]) -> list[int]:
        """Takes the player's `own` actions, and goes on until it must move again. Gives the copies
        in which its episode has ended."""
        ended = []
        while copies:
            acting, moving = {copy: self.matches[copy].acting for copy in copies}, []
            for copy in copies:
                match, seat = self.matches[copy], self._seat[copy]
                if seat in match.over or not acting[copy]:
                    ended.append(copy)
                elif copy in own or seat not in acting[copy]:
                    moving.append(copy)
                else:
                    self._now[copy] = match.seen(seat)
            actions = {c: {self._seat[c]: own.pop(c)} if c in own else {} for c in moving}
            self._decide(
                {c: [a for a in acting[c] if a not in actions[c]] for c in moving}, actions
            )
            for copy in (copies := moving):
                self.matches[copy].step(actions[copy])
        return sorted(ended)

    def _decide(self, acting: dict[int, list[Any]], actions: dict[int, dict[Any, Any]]) -> None:
        """Fills in the `actions` of the others. Each brain decides for all its copies at once."""
        asked: dict[tuple[Brain, Any], dict[int, Seen]] = defaultdict(dict)
        for copy, agents in acting.items():
            for agent in agents:
                brain, seen = self._brain_of(agent, copy), self.matches[copy].seen(agent)
                if brain:
                    asked[brain, agent][copy] = seen
                else:
                    actions[copy][agent] = _at_random(
                        self._spaces[agent][1], seen, self._dice[copy]
                    )
        for (brain, agent), seen_in in asked.items():
            kind, copies = self._kinds[agent], list(seen_in)
            if (key := (brain, agent)) not in self._players:
                seed = self._first + ((1 + self.agents.index(agent)) << 20)
                self._players[key] = brain_player(kind, brain, seed)
            # The other copies' rows are stand-ins, which no character remembers.
            needed, rows = np.isin(range(self.count), copies), np.zeros(self.count, np.int64)
            rows[copies] = range(len(copies))
            inputs, mask = self._observe(kind, list(seen_in.values()))
            fresh, nothing = self._fresh[agent] & needed, np.zeros(self.count)
            mask = None if mask is None else mask[rows]
            step = Step(inputs[rows], mask, nothing, fresh, fresh, inputs, fresh)
            results = self._players[key](step, self._seeds - self._first, needed)[2]
            self._fresh[agent][copies] = False
            for copy, action in zip(copies, kind.controls.actions(results[copies]), strict=True):
                actions[copy][agent] = action

    def _brain_of(self, agent: Any, copy: int) -> Brain | None:
        if agent not in self.kin:
            return self.fixed
        if not self.opposed[self._seat[copy], agent]:
            return self.ally
        return self.rivals[copy % len(self.rivals)]

    @staticmethod
    def _observe(kind: Game, seen: Sequence[Seen]) -> tuple[Floats, Flags | None]:
        observations, infos = zip(*seen, strict=True)
        return kind.rows_of(observations), kind.mask_of(observations, infos)

    def step(self, results: Doubles | None, needed: Flags | None = None) -> Step:
        assert results is not None
        copies = list(range(self.count)) if needed is None else np.flatnonzero(needed).tolist()
        rewards, (ended, terminal, void) = np.zeros(self.count), np.zeros((3, self.count), bool)
        rewards[copies] = [-self.matches[copy].gains[self._seat[copy]] for copy in copies]
        own = dict(zip(copies, self.controls.actions(results[copies]), strict=True))
        ended[self._play_others(copies, own)] = True
        rewards[copies] += [self.matches[copy].gains[self._seat[copy]] for copy in copies]
        if not np.isfinite(rewards).all():
            raise UserError(f"{self.name} gave a reward that is not finite. Mend the game.")
        self.steps += len(copies)
        self.has_ended |= bool(ended.any())
        self._ages[copies] += 1
        ended |= self._ages >= (self.limit or np.inf)
        finals, again = {}, np.flatnonzero(ended).tolist()
        for copy in again:
            match, seat = self.matches[copy], self._seat[copy]
            terminal[copy] = match.over.get(seat, False)
            if not terminal[copy]:
                finals[copy] = self.rows_of([match.seen(seat)[0]])
            if not self._opened[copy]:
                self.outcomes[copy % len(self.rivals)].append(self._outcome(match, seat))
        self._ages[ended] = 0
        self._seeds[ended] += self.count
        self._begin(again)
        inputs, mask = self._observe(self, self._now)
        last = inputs.copy()
        for copy, row in finals.items():
            last[copy] = row
        return Step(inputs, mask, rewards, ended, ended & ~terminal, last, void, results)

    def _outcome(self, match: Parallel, seat: Any) -> float:
        """1 for a win, a half for a draw and 0 for a loss."""
        theirs = [match.gains[agent] for agent in self.agents if self.opposed[seat, agent]]
        return float(np.sign(match.gains[seat] - max(theirs, default=0)) + 1) / 2

    def close(self) -> None:
        for match in self.matches:
            match.env.close()


def _at_random(space: Any, seen: Seen, dice: np.random.Generator) -> Any:
    holders = (each for each in seen if isinstance(each, Mapping) and "action_mask" in each)
    mask = next(holders, {}).get("action_mask")
    if isinstance(space, spaces.Discrete):
        offered = np.arange(space.n) if mask is None or not np.any(mask) else np.flatnonzero(mask)
        return int(space.start + offered[dice.integers(len(offered))])
    space.seed(int(dice.integers(1 << 31)))
    return space.sample(mask if isinstance(mask, tuple | Mapping) else None)
