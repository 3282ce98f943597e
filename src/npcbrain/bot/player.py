"""The control system: one player's line to its hero, for a bot and a human alike."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

from npcbrain.bot.commands import INSTANT, Command, CommandQueue, Order
from npcbrain.bot.game import Game, Offer
from npcbrain.bot.law import Veto
from npcbrain.bot.referee import Referee

STAND_BY = Command(Order.STAND, description="stand by")


class Player:
    """Takes commands past the referee into the queue, and runs the queue in the game."""

    def __init__(self, hero: int, game: Game, referee: Referee, slots: int = 10) -> None:
        self.hero = hero
        self.queue = CommandQueue(slots)
        self._game = game
        self._referee = referee
        self._turn = -1  # the queue's turn that the game is carrying out

    def order(self, command: Command, slot: int | None = 1) -> Veto | None:
        """Give a command: at once (slot 1), into a later slot, or after all others (None)."""
        veto = self._referee.rule(self.hero, self.hero, command)
        if veto:
            return veto
        if command.order in INSTANT:
            self._game.start(self.hero, command)
            self._referee.note_purchase(self.hero)
        elif slot is None:
            self.queue.append(command)
        else:
            self.queue.put(slot, command)
        return None

    def plan(self, commands: Iterable[Command]) -> Veto | None:
        """Replace the whole queue by as much of a series as fits. A veto leaves it empty."""
        self.queue.clear()
        for command in islice(commands, self.queue.size):
            veto = self.order(command, None)
            if veto:
                self.queue.clear()
                return veto
        return None

    def offers(self, order: Order) -> list[Offer]:
        return self._referee.offers(self.hero, order)

    def dispatch(self) -> None:
        """Before the game moves: hand it slot 1, after dropping what is no longer lawful."""
        queue = self.queue
        command = queue.current()
        # A target can slip away at any time, and a new command may have come past `order`.
        while command and (command.target is not None or self._turn != queue.turn):
            if not self._referee.review(self.hero, self.hero, command):
                break
            queue.drop()
            command = queue.current()
        if self._turn != queue.turn:
            self._turn = queue.turn
            self._game.start(self.hero, command or STAND_BY)

    def follow(self, seconds: float, completion: float, ended: float) -> None:
        """After the game has moved and the referee has looked: note how far slot 1 has come."""
        self.queue.follow(seconds, completion, bool(ended))
        if not self._referee.alive(self.hero):
            self.queue.clear()
