"""The command centre: one computer player's thinking. It never touches the game."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from math import dist, exp

from npcbrain.bot.commands import Command, Order
from npcbrain.bot.game import Offer
from npcbrain.bot.perception.encounter import Encounter, Tactic, fight_near
from npcbrain.bot.perception.growth import Growth
from npcbrain.bot.perception.memory import Memory
from npcbrain.bot.perception.signals import Hero, Notice, View
from npcbrain.bot.player import Player
from npcbrain.bot.policy.doctrine import Build, Doctrine
from npcbrain.bot.policy.exploring import LOOK_AGAIN, Scout
from npcbrain.bot.policy.judgement import Judgement
from npcbrain.bot.policy.tactics import commands_for

TEMPER = 8.0  # from the most timid to the most reckless, the threshold moves by this much
HEALED = 0.9
AT_HOME = 6.0
SHUNNED_FOR = 20.0  # seconds for which a vetoed command is not tried again


class CommandCentre:
    """Decides for one hero, from the referee's views and the queue's reports."""

    def __init__(
        self,
        player: Player,
        memory: Memory,
        judgement: Judgement,
        doctrine: Doctrine,
        builds: Mapping[str, Build],
    ) -> None:
        self.player = player
        self.memory = memory  # may be shared by a side; its owner updates it before `think`
        self.judgement = judgement
        self.doctrine = doctrine
        self.builds = builds
        self.tactic: Tactic | None = None
        self.errand = ""
        self.chance = 1.0  # of coming out well, at the last risk that it weighed
        self.last_completion = 0.0
        self.tactics_used: Counter[str] = Counter()
        self.fights_joined = 0
        self.fights_declined = 0
        self._fitness_at_choice = 1.0
        self._next_assessment = 0.0
        self._next_price = 0.0
        self._taken: Counter[Order] = Counter()
        self._shunned: dict[tuple[Order, int | None], float] = {}

    def think(self, view: View) -> None:
        """Look at the game, and give new commands if the present ones no longer do."""
        me, queue = view.heroes[self.player.hero], self.player.queue
        for command in queue.reports():
            if command.order == Order.ATTACK and command.annotation != "siege":
                self.last_completion = command.completion
        if not me.alive:
            self.tactic, self.errand = None, "dead"
            return
        if me.skill_points >= 1:
            self._grow(Order.LEARN, me, view)
        if me.gold >= self._next_price:
            self._grow(Order.BUY, me, view)
        if self.tactic and queue:
            if self._fitness_at_choice - me.fitness < self.doctrine.rethink_after_loss:
                return
            queue.clear()
        notice = fight_near(me, view, self.doctrine.join_distance)
        if notice and self._fight(me, notice, view):
            return
        self.tactic = None
        if not queue or (me.fitness < self.doctrine.go_home_below and self.errand != "heal"):
            self._explore(me, view)

    def _fight(self, me: Hero, notice: Notice, view: View) -> bool:
        """Assess a fight and take up a tactic. A hero that is in it cannot decline."""
        outside = me.id not in notice.allies
        if outside and (
            view.time < self._next_assessment or me.fitness < self.doctrine.go_home_below
        ):
            return False
        encounter = Encounter(me, notice, view, self.memory, self.last_completion)
        margin = self._weigh(self.judgement.battle_risk(encounter.odds))
        if outside:
            if margin + TEMPER * (self.doctrine.personality - 0.5) <= 0:
                self._next_assessment = view.time + LOOK_AGAIN
                self.fights_declined += 1
                return False
            self.fights_joined += self.tactic is None
        chosen = self.judgement.tactic_choice(encounter)
        for tactic in (chosen, Tactic.RETREAT):
            if self._plan(commands_for(tactic, encounter), view):
                self.tactic, self.errand, self._fitness_at_choice = tactic, "fight", me.fitness
                self.tactics_used[tactic.value] += 1
                return True
        return False

    def _explore(self, me: Hero, view: View) -> None:
        scout = Scout(me, view, self.memory, self.doctrine)
        if me.fitness < HEALED and dist(me.place, scout.home) < AT_HOME:
            self.errand = "heal"
            return
        if me.fitness < self.doctrine.go_home_below:
            self.errand = "heal"
            self._plan(scout.way_home(), view)
            return
        company = scout.in_company()
        for destination in scout.destinations():
            if not company:
                margin = self._weigh(self.judgement.explore_risk(scout.odds(destination.place)))
                if margin + self.doctrine.daring * destination.importance <= 0:
                    continue
            if self._plan(destination.commands, view):
                self.errand = destination.errand
                if destination.errand == "farm":
                    region = self.memory.world.region_at(destination.place)
                    self.memory.visited[region.name] = view.time
                return
        self.errand = "wait"
        self._plan(scout.shelter().commands, view)

    def _grow(self, order: Order, me: Hero, view: View) -> None:
        offered = self.player.offers(order)
        offers = [offer for offer in offered if offer.price - offer.refund <= me.gold]
        if self._shunned:
            offers = [o for o in offers if self._shunned.get((order, o.number), 0) <= view.time]
        if not offers:
            if order == Order.BUY:
                self._next_price = min((offer.cost for offer in offered), default=float("inf"))
            return
        offer = self._by_rule(order, me, offers)
        if offer is None:
            judge = self.judgement
            choose = judge.skill_choice if order == Order.LEARN else judge.item_choice
            offer = choose(Growth(order, me, offers, view, self.memory))
        if self.player.order(Command(order, offer.number, description=offer.name)):
            self._shunned[order, offer.number] = view.time + SHUNNED_FOR
        else:
            self._taken[order] += 1

    def _by_rule(self, order: Order, me: Hero, offers: list[Offer]) -> Offer | None:
        """The next step of this hero's build, if it has one and that can be taken."""
        build = self.builds.get(self.memory.world.kinds[me.kind])
        if build is None:
            return None
        steps = (build.skills if order == Order.LEARN else build.items)[self._taken[order] :]
        return next((offer for offer in offers if offer.name in steps[:1]), None)

    def _plan(self, commands: list[Command], view: View) -> bool:
        """Queue a series. After a warning the caller decides again, and the command is shunned."""
        if self._shunned and any(self._shunned.get(c[:2], 0) > view.time for c in commands):
            return False
        veto = self.player.plan(commands)
        if veto:
            self._shunned[veto.command[:2]] = view.time + SHUNNED_FOR
        return veto is None

    def _weigh(self, margin: float) -> float:
        self.chance = 1 / (1 + exp(min(-margin, 50.0)))
        return margin
