"""An arena, its referee and ten players, run together."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from npcbrain.bot import (
    CommandCentre,
    Doctrine,
    Judgement,
    Memory,
    Player,
    Referee,
    Team,
    View,
    World,
)
from npcbrain.games.arena.arena import Arena
from npcbrain.games.arena.rulebook import HEROES, TEAM
from npcbrain.games.arena.state import BEAT, PLAYING, TICK


class Bot(NamedTuple):
    """How one side's computer players decide."""

    judgement: Judgement
    doctrine: Doctrine


class Thinker(Protocol):
    def think(self, view: View) -> None: ...


Entry = Callable[[Sequence[Player], World], Thinker]  # makes any other team


class Match:
    """Bots think once a beat. The hero `human`, if any, has a player but no command centre."""

    def __init__(self, arena: Arena, bots: Sequence[Bot | Entry], human: int | None = None) -> None:
        rulebook = arena.board.rulebook
        self.arena, self.human = arena, human
        self.referee = Referee(arena, arena.board.law)
        self.players = [Player(hero, arena, self.referee) for hero in range(HEROES)]
        self._computers = [player for player in self.players if player.hero != human]
        self.teams: list[Thinker] = []
        self.centres: dict[int, CommandCentre] = {}  # by hero; an entry's team has none
        for side, bot in enumerate(bots):
            players = [player for player in self._computers if player.hero // TEAM == side]
            if isinstance(bot, Bot):
                memory = Memory(arena.world, rulebook.strength)
                team = Team(players, memory, bot.judgement, bot.doctrine, rulebook.builds)
                self.centres |= {centre.player.hero: centre for centre in team.centres}
                self.teams.append(team)
            else:
                self.teams.append(bot(players, arena.world))

    def centres_of(self, side: int) -> list[CommandCentre]:
        return [centre for hero, centre in self.centres.items() if hero // TEAM == side]

    @staticmethod
    def answer_by(centres: Iterable[CommandCentre], **answers: Any) -> None:
        """From now on, these answer some of their questions in another way."""
        for centre in centres:
            centre.judgement = replace(centre.judgement, **answers)

    def copy(self, judgements: Sequence[Judgement]) -> Match:
        """With its own queues and memories. Each side decides by the given judgement."""
        board, referee = self.arena.board, self.referee
        fixed = [board.world, board.law, referee.signal_table, *vars(board.rulebook).values()]
        shared = {id(thing): thing for thing in fixed}
        for hero, centre in self.centres.items():
            shared[id(centre.judgement)] = judgements[hero // TEAM]
        return deepcopy(self, shared)

    @property
    def over(self) -> bool:
        return self.arena.winner != PLAYING

    def play(self) -> int:
        """Run to the end, and return the winning side or DRAW."""
        while not self.over:
            self.beat()
        return self.arena.winner

    def beat(self) -> None:
        self._think()
        self.arena.advance(BEAT)
        self._follow(self._computers, BEAT)

    def tick(self) -> None:
        """A quarter of a beat, for a screen. Four of these do exactly what `beat` does."""
        if self.arena.tick % BEAT == 0:
            self._think()
        humans = [] if self.human is None else [self.players[self.human]]
        for player in humans:
            player.dispatch()
        self.arena.advance(1)
        self._follow(humans, 1)
        if self.arena.tick % BEAT == 0:
            self._follow(self._computers, BEAT)

    def _think(self) -> None:
        views = [self.referee.view(side) for side in (0, 1)]  # before either side buys anything
        for team, view in zip(self.teams, views, strict=True):
            team.think(view)
        for player in self._computers:
            player.dispatch()

    def _follow(self, players: Sequence[Player], ticks: int) -> None:
        if players:
            self.referee.patrol()
            progress, seconds = self.arena.progress(), ticks * TICK
            for player in players:
                completion, ended = progress[player.hero]
                player.follow(seconds, completion, ended)
