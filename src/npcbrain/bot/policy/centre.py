"""The command centre: one computer player's thinking. It never touches the game."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from math import dist, exp

from npcbrain.bot.commands import Command, Order
from npcbrain.bot.encounter import NEAR, Encounter, Tactic, fight_near, fight_to_start
from npcbrain.bot.game import Offer
from npcbrain.bot.growth import Growth
from npcbrain.bot.memory import Memory
from npcbrain.bot.odds import Odds
from npcbrain.bot.outlook import PUSHES, Errand, Outlook, Survey
from npcbrain.bot.player import Player
from npcbrain.bot.policy.doctrine import Build, Doctrine
from npcbrain.bot.policy.exploring import HELD_UP, KEEP_AWAY, LOOK_AGAIN, Destination, Scout
from npcbrain.bot.policy.judgement import Judgement
from npcbrain.bot.policy.tactics import commands_for, spring
from npcbrain.bot.signals import Hero, Notice, View

ALERT, CALM = 2.0, 6.0  # seconds between two choices of errand, with an enemy near and without
CLOSE = 12.0
STALK = 18.0  # how far from an enemy a hero may choose to start a fight
HEALED = 0.9
AT_HOME = 6.0
SHUNNED_FOR = 20.0  # seconds for which a vetoed command is not tried again

Chooser = Callable[[Outlook], Errand]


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
        self._chosen: Errand | None = None
        self._chosen_at = 0.0
        self._lane = -1  # its own, once it has seen its allies
        self._caught = False
        self._escaped: int | None = None  # the enemy at whom its last blow never landed
        self._fitness_at_choice, self._foes_at_choice = 1.0, 0
        self._next_assessment = 0.0
        self._next_price = 0.0
        self._taken: Counter[Order] = Counter()
        self._shunned: dict[tuple[Order, int | None], float] = {}

    def think(self, view: View) -> None:
        """Look at the game, and give new commands if the present ones no longer do."""
        me, queue = view.heroes[self.player.hero], self.player.queue
        if self._lane < 0:
            rank = sum(hero.side == me.side for hero in view.heroes[: me.id])
            self._lane = self.doctrine.lanes[rank % len(self.doctrine.lanes)]
        for command in queue.reports():
            if command.order == Order.ATTACK and command.annotation != "siege":
                self.last_completion = command.completion
                self._escaped = None if command.completion else command.target
            self._caught = command.description == KEEP_AWAY and command.completion < HELD_UP
        if not me.alive:
            self.tactic, self.errand = None, "dead"
            self.memory.errands[me.id] = None
            return
        if me.skill_points >= 1:
            self._grow(Order.LEARN, me, view)
        if me.gold >= self._next_price:
            self._grow(Order.BUY, me, view)
        notice = fight_near(me, view, self.doctrine.join_distance) if view.notices else None
        if self.tactic and (doing := queue.current()):
            hurt = self._fitness_at_choice - me.fitness >= self.doctrine.rethink_after_loss
            if not (hurt or (notice and len(notice.enemies) > self._foes_at_choice)):
                if doing.order == Order.HIDE:
                    spring(self.player, view, self.memory)
                return
            queue.clear()
        if self.judgement.errand_choice:
            self._run_errands(me, notice, view, self.judgement.errand_choice)
            return
        notice = notice or fight_to_start(me, view, self.doctrine.stalk_distance)
        if notice and self._fight(me, notice, view):
            return
        self.tactic = None
        if not queue or (me.fitness < self.doctrine.go_home_below and self.errand != "heal"):
            self._explore(me, view)

    def _run_errands(self, me: Hero, notice: Notice | None, view: View, choose: Chooser) -> None:
        """Choose often with an enemy near, and otherwise keep to a push for a while."""
        doing, age, here = self.player.queue.current(), view.time - self._chosen_at, me.place
        pressed = notice is not None and me.id in notice.allies
        spans = [dist(here, (enemy.x, enemy.y)) for enemy in view.enemies if enemy.in_sight]
        nearest = min(spans) if spans else NEAR
        near, alert = pressed or nearest < NEAR, ALERT
        if nearest < CLOSE and self._chosen is not Errand.EVADE:
            alert = 0.0  # Two more seconds on its errand would take it into their reach.
        if doing and not (near and age >= alert and (pressed or doing.order != Order.RECALL)):
            return
        scout = Scout(me, view, self.memory, self.doctrine, self._lane)
        if not pressed and self._resting(scout):
            self.tactic = None
            return
        if self._chosen in PUSHES and age < (alert if near else CALM):
            push = scout.push(PUSHES.index(self._chosen))
            if self._plan(push.commands, view):
                self.errand = push.errand
                return
        self._chosen_at = view.time
        self._choose_errand(scout, notice, choose)

    def _choose_errand(self, scout: Scout, notice: Notice | None, choose: Chooser) -> None:
        """Take the chosen errand, or choose again if a risk neuron or the referee refuses it."""
        me, view, memory = scout.me, scout.view, self.memory
        memory.survey = survey = memory.survey or Survey(view, memory)
        notice = notice or fight_to_start(me, view, STALK)
        if notice and not self._may_join(me, notice, view):
            notice = None
        safety = self._weigh(self.judgement.explore_risk(scout.odds(scout.here)))
        camp = next(scout.camps(), None)
        outlook = Outlook(
            me,
            survey,
            memory,
            notice,
            camp,
            self._lane,
            self._chosen,
            safety,
            self._escaped,
            self._caught,
            self.doctrine.boldness,
        )
        while outlook.options():
            self._chosen = errand = choose(outlook)
            if errand is Errand.FIGHT and notice:
                taken = self._fight(me, notice, view)
            elif errand is Errand.HEAL:
                taken = self._heal(scout)
            else:
                taken = self._set_out(scout, scout.destination(errand, outlook))
            if taken:
                break
            outlook.rule_out(errand)
        if self._chosen is not Errand.FIGHT:
            self.tactic = None
            memory.errands[me.id] = self._chosen

    def _may_join(self, me: Hero, notice: Notice, view: View) -> bool:
        rested = view.time >= self._next_assessment and me.fitness >= self.doctrine.go_home_below
        return rested or me.id in notice.allies

    def _fight(self, me: Hero, notice: Notice, view: View) -> bool:
        """Assess a fight and take up a tactic. A hero that is in it cannot decline."""
        outside = me.id not in notice.allies
        if not self._may_join(me, notice, view):
            return False
        encounter = Encounter(me, notice, view, self.memory, self.last_completion)
        odds = Odds(encounter.odds.strength * self.doctrine.boldness, encounter.odds.enemies)
        margin = self._weigh(self.judgement.battle_risk(odds))
        if outside:
            if margin <= 0:
                self._next_assessment = view.time + LOOK_AGAIN
                self.fights_declined += 1
                return False
            self.fights_joined += self.tactic is None
        chosen = self.judgement.tactic_choice(encounter)
        for tactic in (chosen, Tactic.RETREAT):
            if self._plan(commands_for(tactic, encounter), view):
                self.tactic, self.errand, self._fitness_at_choice = tactic, "fight", me.fitness
                self._foes_at_choice = len(encounter.enemies)
                self.tactics_used[tactic.value] += 1
                return True
        return False

    def _explore(self, me: Hero, view: View) -> None:
        scout = Scout(me, view, self.memory, self.doctrine, self._lane)
        if self._resting(scout):
            return
        if me.fitness < self.doctrine.go_home_below:
            self._heal(scout)
        elif not any(self._set_out(scout, destination) for destination in scout.destinations()):
            self.errand = "wait"
            self._plan(scout.shelter().commands, view)

    def _resting(self, scout: Scout) -> bool:
        resting = scout.me.fitness < HEALED and dist(scout.here, scout.home) < AT_HOME
        if resting:
            self.errand = "heal"
        return resting

    def _heal(self, scout: Scout) -> bool:
        self.errand = "heal"
        return self._plan(scout.way_home(), scout.view)

    def _set_out(self, scout: Scout, destination: Destination) -> bool:
        """Go, if the risk is acceptable for a place that important."""
        if not scout.in_company():
            margin = self._weigh(self.judgement.explore_risk(scout.odds(destination.place)))
            if margin + self.doctrine.daring * destination.importance <= 0:
                return False
        if not self._plan(destination.commands, scout.view):
            return False
        self.errand = destination.errand
        if destination.errand == "farm":
            camp = scout.world.region_at(destination.place)
            self.memory.visited[camp.name] = scout.view.time
        return True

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
