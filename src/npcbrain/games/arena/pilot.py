"""A person at the controls of one hero, through the same queue and referee as a bot."""

from __future__ import annotations

from math import dist

from npcbrain.bot import Command, Memory, Order, QueueFullError, Tactic
from npcbrain.bot.encounter import Encounter, fight_near
from npcbrain.bot.growth import Growth
from npcbrain.bot.places import Place
from npcbrain.bot.policy.tactics import commands_for
from npcbrain.bot.signals import Building, Hero, View
from npcbrain.games.arena.match import Match
from npcbrain.games.arena.rulebook import TEAM
from npcbrain.games.arena.tables import Notebook

POINTER = 2.0  # a click this near a unit means that unit
PATIENCE = 60.0  # the timer of a person's orders


class Pilot:
    """Each action sets `message` to what the person should be told."""

    def __init__(self, match: Match, notebook: Notebook) -> None:
        assert match.human is not None
        self.hero, self.side = match.human, match.human // TEAM
        self.player = match.players[self.hero]
        self.message = ""
        self._match, self._notebook = match, notebook
        self._memory = Memory(match.arena.world, match.arena.board.rulebook.strength)
        self._last_completion = 0.0

    def point(self, place: Place, fighting: bool = True, deferred: bool = False) -> None:
        """Attack the visible enemy at a place, or else walk there."""
        view = self._view()
        units: list[Hero | Building] = [enemy for enemy in view.enemies if enemy.in_sight]
        units += [building for building in view.buildings if building.side != self.side]
        target = min(units, key=lambda unit: dist(place, unit.place), default=None)
        if target and dist(place, target.place) <= POINTER:
            name = self._memory.world.kinds[target.kind] if isinstance(target, Hero) else "building"
            command = Command(Order.ATTACK, target.id, None, PATIENCE, f"hit {name}")
        else:
            order, verb = (Order.ADVANCE, "advance") if fighting else (Order.MOVE, "walk")
            name = self._memory.world.region_at(place).name
            command = Command(order, None, place, PATIENCE, f"{verb} to {name}")
        self._order(command, None if deferred else 1)

    def recall(self) -> None:
        self._order(Command(Order.RECALL, timer=PATIENCE, description="recall"), 1)

    def stop(self) -> None:
        self.player.queue.clear()

    def take(self, order: Order, number: int) -> None:
        """Learn a skill or buy an item, and keep the choice as a training row."""
        view = self._view()
        me = view.heroes[self.hero]
        offers = [offer for offer in self.player.offers(order) if offer.cost <= me.gold]
        if self._order(Command(order, number), 1):
            offer = next(offer for offer in offers if offer.number == number)
            question = "skill_choice" if order == Order.LEARN else "item_choice"
            self._notebook.add(question, Growth(order, me, offers, view, self._memory), offer)
            self.message = f"Took {offer.name.replace('_', ' ')}."

    def encounter(self) -> Encounter | None:
        view = self._view()
        me = view.heroes[self.hero]
        reach = self._match.arena.board.rulebook.bots.doctrine.join_distance
        notice = fight_near(me, view, reach) if me.alive else None
        for command in self.player.queue.reports():
            if command.order == Order.ATTACK:
                self._last_completion = command.completion
        return Encounter(me, notice, view, self._memory, self._last_completion) if notice else None

    def use(self, tactic: Tactic) -> None:
        """Queue a tactic's commands, and keep the choice as a training row."""
        fight = self.encounter()
        if fight is None:
            self.message = "There is no fight near enough for a tactic."
        elif tactic not in fight.possible():
            self.message = f"There is nobody here to {tactic.value}."
        elif veto := self.player.plan(commands_for(tactic, fight)):
            self.message = f"Referee: {veto.reason}."
        else:
            self._notebook.add("tactic_choice", fight, tactic)
            self.message = ""

    def _view(self) -> View:
        view = self._match.referee.view(self.side)
        self._memory.update(view)
        return view

    def _order(self, command: Command, slot: int | None) -> bool:
        try:
            veto = self.player.order(command, slot)
        except QueueFullError as error:
            self.message = f"Refused: {error}."
            return False
        self.message = f"Referee: {veto.reason}." if veto else ""
        return veto is None
