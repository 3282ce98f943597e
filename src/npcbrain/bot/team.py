"""The computer players of one side."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from npcbrain.bot.memory import Memory
from npcbrain.bot.player import Player
from npcbrain.bot.policy.centre import CommandCentre
from npcbrain.bot.policy.doctrine import Build, Doctrine
from npcbrain.bot.policy.judgement import Judgement
from npcbrain.bot.signals import View


class Team:
    """Allies see the same, so they share one view and one memory; each decides for itself."""

    def __init__(
        self,
        players: Iterable[Player],
        memory: Memory,
        judgement: Judgement,
        doctrine: Doctrine | None = None,
        builds: Mapping[str, Build] | None = None,
    ) -> None:
        self.memory = memory
        self.centres = [
            CommandCentre(player, memory, judgement, doctrine or Doctrine(), builds or {})
            for player in players
        ]

    def think(self, view: View) -> None:
        self.memory.update(view)
        for centre in self.centres:
            centre.think(view)
