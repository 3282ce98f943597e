"""A game whose copies are matches of several agents, in turns or in parallel.

In each match the player has one *seat*, which goes round the agents of its side.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Doubles
from npcbrain.envs.game import Game, Moved, SeparateCopies, Step
from npcbrain.envs.kind import Kind, Seen
from npcbrain.envs.playing import Player, brain_player
from npcbrain.envs.sides import Roles, Sided, no_side, opposed

_LOOK = (30, 300)  # random episodes that tell who opposes whom, and the most steps of each
# Against past selves, most episodes open with up to so many random moves of all, which nobody
# learns from. So it meets odd states too. Rivals who erred later would make it pay to gamble.
_OPENING = 4
_TRIES = 100  # episodes in a row that may end before the player's first move


class Match:
    sides: Mapping[Any, str]  # of each agent
    gains: dict[Any, float]  # the sum of each one's rewards
    over: dict[Any, bool]  # those whose episode has ended, and whether it was terminated

    def kind(self, side: str) -> Kind:
        raise NotImplementedError

    def reset(self, seed: int) -> None:
        raise NotImplementedError

    def acting(self) -> list[Any]:
        """The agents who must move now. Only after this are `gains` and `over` up to date."""
        raise NotImplementedError

    def seen(self, agent: Any) -> Seen:
        raise NotImplementedError

    def at_random(self, agent: Any, dice: np.random.Generator) -> Any:
        kind = self.kind(self.sides[agent])
        return kind.actions(kind.at_random(*kind.observe([self.seen(agent)]), dice))[0]

    def step(self, actions: Mapping[Any, Any]) -> None:
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def play_at_random(self, moves: int, dice: np.random.Generator) -> None:
        for _ in range(moves):
            if acting := self.acting():
                self.step({agent: self.at_random(agent, dice) for agent in acting})


def open_matches(name: str, matches: Sequence[Match], roles: Roles) -> Game:
    """A `side` may also be one agent, or the start of the names of some."""
    sides, wanted = matches[0].sides, roles.side or ""
    named = [agent for agent, side in sides.items() if wanted in (side, str(agent))]
    if not (named := named or [agent for agent in sides if str(agent).startswith(wanted)]):
        raise no_side(name, wanted, sides)
    foes = _foes(matches[0])
    learning = dict.fromkeys(sides.values()) if roles.all_learn else [sides[named[0]]]
    first, *others = (
        MatchGame(name, matches, [a for a in named if sides[a] == side], foes, roles)
        for side in learning
    )
    first.others = others
    return first


def _foes(match: Match) -> dict[Any, list[Any]]:
    """Where random play tells nothing, those who take turns are taken for opponents."""
    gains, dice, agents = [], np.random.default_rng(0), list(match.sides)
    for seed in range(_LOOK[0]):
        match.reset(seed)
        in_turns = len(match.acting()) == 1
        match.play_at_random(_LOOK[1], dice)
        match.acting()
        gains.append([match.gains[agent] for agent in agents])
    flags = opposed(np.array(gains), in_turns)
    return {
        a: [agents[n] for n in np.flatnonzero(row)] for a, row in zip(agents, flags, strict=True)
    }


class MatchGame(Sided, SeparateCopies):
    def __init__(
        self,
        name: str,
        matches: Sequence[Match],
        seats: list[Any],
        foes: Mapping[Any, list[Any]],
        roles: Roles,
    ) -> None:
        self.matches, self.seats, self.foes = matches, seats, foes
        self.sides = sides = matches[0].sides
        super().__init__(name, len(matches), matches[0].kind(sides[seats[0]]))
        opposing = {sides[foe] for seat in seats for foe in foes[seat]}
        self._cast(sides[seats[0]], dict.fromkeys(sides.values()), opposing, roles)
        self.has_others = True

    def reset(self, seed: int) -> Step:
        self._first = seed
        self._players: dict[tuple[Brain, Any], Player] = {}
        self._fresh = {agent: np.ones(self.count, bool) for agent in self.sides}
        self._dice = [np.random.default_rng(0)] * self.count
        self._opened = np.zeros(self.count, bool)
        self._seat: list[Any] = [None] * self.count
        return super().reset(seed)

    def _begin(self, copies: list[int]) -> None:
        for _ in range(_TRIES):
            for copy in copies:
                seed = int(self._seeds[copy])
                dice = self._dice[copy] = np.random.default_rng([seed, 3])
                # A copy's seeds are `count` apart, which may be a whole number of turns.
                turn = seed + (0 if self.count % len(self.seats) else seed // self.count)
                self._seat[copy] = self.seats[turn % len(self.seats)]
                opening = int(dice.integers(_OPENING + 1)) if len(self._rivals) > 1 else 0
                self._opened[copy] = opening > 0
                self.matches[copy].reset(seed)
                self.matches[copy].play_at_random(opening, dice)
                for fresh in self._fresh.values():
                    fresh[copy] = True
            if not (copies := self._play_others(copies, {})):
                return
            self._seeds[copies] += self.count << 16
        raise UserError(f"In {self.name}, {_TRIES} episodes ended before {self.seats[0]} moved.")

    def _move(self, copies: list[int], results: Doubles | None) -> Moved:
        assert results is not None
        seats = [(self.matches[copy], self._seat[copy]) for copy in copies]
        before = np.array([match.gains[seat] for match, seat in seats])
        ended = self._play_others(
            copies, dict(zip(copies, self.kind.actions(results), strict=True))
        )
        for copy in ended:
            match, seat = self.matches[copy], self._seat[copy]
            if not match.over.get(seat):
                self._now[copy] = match.seen(seat)
            if not self._opened[copy]:
                theirs = (match.gains[foe] for foe in self.foes[seat])
                self._note_outcome(copy, match.gains[seat], theirs)
        gains, terminal = np.array([(m.gains[seat], m.over.get(seat, 0)) for m, seat in seats]).T
        return Moved(gains - before, terminal, np.isin(copies, ended).astype(float))

    def _play_others(self, copies: list[int], own: dict[int, Any]) -> list[int]:
        """Takes the player's `own` actions, and goes on until it must move again. Gives the copies
        in which its episode has ended."""
        ended = []
        while copies:
            acting, moving = {copy: self.matches[copy].acting() for copy in copies}, []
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
            match, foes = self.matches[copy], self.foes[self._seat[copy]]
            for agent in agents:
                if brain := self._brain_of(self.sides[agent], agent in foes, copy):
                    asked[brain, agent][copy] = match.seen(agent)
                else:
                    actions[copy][agent] = match.at_random(agent, self._dice[copy])
        for (brain, agent), seen_in in asked.items():
            kind, copies = self.matches[0].kind(self.sides[agent]), list(seen_in)
            if (key := (brain, agent)) not in self._players:
                seed = self._first + ((1 + list(self.sides).index(agent)) << 20)
                self._players[key] = brain_player(Game(self.name, self.count, kind), brain, seed)
            # The other copies' rows are stand-ins, which no character remembers.
            needed, rows = np.isin(range(self.count), copies), np.zeros(self.count, np.int64)
            rows[copies] = range(len(copies))
            inputs, mask = kind.observe(list(seen_in.values()))
            step = Step.first(inputs[rows], None if mask is None else mask[rows])
            step = step._replace(ended=self._fresh[agent] & needed)
            results = self._players[key](step, self._seeds - self._first, needed)[2]
            self._fresh[agent][copies] = False
            for copy, action in zip(copies, kind.actions(results[copies]), strict=True):
                actions[copy][agent] = action

    def close(self) -> None:
        for match in self.matches:
            match.close()
