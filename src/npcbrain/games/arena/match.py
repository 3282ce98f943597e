"""An arena, its referee and ten players, run together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from npcbrain.bot import CommandCentre, Doctrine, Judgement, Memory, Player, Referee, Team
from npcbrain.games.arena.arena import Arena
from npcbrain.games.arena.rulebook import HEROES, TEAM
from npcbrain.games.arena.state import BEAT, PLAYING, TICK


class Bot(NamedTuple):
    """How one side's computer players decide."""

    judgement: Judgement
    doctrine: Doctrine


class Match:
    """Bots think once a beat. The hero `human`, if any, has a player but no command centre."""

    def __init__(self, arena: Arena, bots: Sequence[Bot], human: int | None = None) -> None:
        rulebook = arena.board.rulebook
        self.arena, self.human = arena, human
        self.referee = Referee(arena, arena.board.law)
        self.players = [Player(hero, arena, self.referee) for hero in range(HEROES)]
        self._computers = [player for player in self.players if player.hero != human]
        self.teams = [
            Team(
                [player for player in self._computers if player.hero // TEAM == side],
                Memory(arena.world, rulebook.strength),
                bot.judgement,
                bot.doctrine,
                rulebook.builds,
            )
            for side, bot in enumerate(bots)
        ]
        self.centres: dict[int, CommandCentre] = {
            centre.player.hero: centre for team in self.teams for centre in team.centres
        }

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
            progress = self.arena.progress()
            for player in players:
                player.follow(ticks * TICK, *progress[player.hero])
