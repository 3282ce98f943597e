"""The plain state machine that the nets are measured against."""

from __future__ import annotations

from math import exp, log

from pydantic import BaseModel, ConfigDict, PositiveFloat

from npcbrain.bot.commands import Order
from npcbrain.bot.encounter import Encounter, Tactic
from npcbrain.bot.game import Offer
from npcbrain.bot.growth import Growth
from npcbrain.bot.odds import Odds
from npcbrain.bot.policy.judgement import Judgement

SLOPE = 4.0  # margin per unit of log strength ratio: twice as strong is a 94% chance
RANGED = 4.0  # a hero with a longer reach shoots


class Script(BaseModel):
    """Thresholds on the same perception that the nets get. Ratios are our strength over theirs."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    health_per_attack: PositiveFloat = 14.0  # in a well-built hero who fights hand to hand
    ranged_health_per_attack: PositiveFloat = 14.0
    balance: float = 1.0  # how firmly it keeps to that; 0 is F alone
    explore_ratio: PositiveFloat = 0.25  # against all the unseen enemies that could be there
    join_ratio: PositiveFloat = 0.9
    creep_worth: float = 0.05  # what a creep more than the enemy has adds to the log of the ratio
    height_worth: float = 0.1  # and a level of height above the target
    unseen_worth: float = 0.03  # what each enemy out of sight takes from it
    attack_ratio: float = 1.0
    lure_ratio: float = 0.75  # below this, retreat
    lure_distance: float = 0.0  # lure an enemy this close, while no ally holds the target
    dive_ratio: float = 1.3  # to attack under an enemy tower
    flee_seconds: float = 3.0  # retreat when it would last less than this
    flee_health: float = 0.3
    chase_gap: float = 6.0  # an enemy this far out of reach is let go, unless an ally holds it
    chase_ratio: float = 1.5  # or we are this much the stronger
    finish_seconds: float = 2.0  # go for a kill that takes less than this, whatever the ratio
    cover_seconds: float = 3.0  # shield an ally that would last less than this
    guard_seconds: float = 9.0  # if it would itself last more than this
    support_seconds: float = 6.0  # otherwise hit whoever presses an ally that would last less
    flank_helpers: float = 2.0  # flank a target that this many allies are holding
    ambush_gap: float = 3.0  # from a forest, ambush a lone enemy this far out of reach
    unseen_distance: float = 20.0  # and from anywhere, one this far away

    def judgement(self) -> Judgement:
        return Judgement(self.explore, self.battle, self.grow, self.grow, self.tactic)

    def explore(self, odds: Odds) -> float:
        if not odds.enemies:
            return SLOPE
        return SLOPE * log(odds.strength / sum(odds.enemies) / self.explore_ratio)

    def battle(self, odds: Odds) -> float:
        return SLOPE * log(odds.strength * len(odds.enemies) / sum(odds.enemies) / self.join_ratio)

    def grow(self, growth: Growth) -> Offer:
        """The largest gain in F, with attack counting for more in a hero that is short of it.

        Gains compound, so without that a hero ends all health or all attack, and loses to dice.
        """
        me, formula = growth.me, growth.memory.formula
        ideal = self.ranged_health_per_attack if me.reach > RANGED else self.health_per_attack
        shortage = me.life / me.fitness / me.attack / ideal

        health, attack = formula.item_health, formula.item_attack
        if growth.order == Order.LEARN:
            health, attack = formula.skill_health, formula.skill_attack
        attack *= shortage**self.balance
        return max(growth.offers, key=lambda offer: health * offer.health + attack * offer.attack)

    def tactic(self, fight: Encounter) -> Tactic:
        seen = fight.pattern()
        kill, fall, ward = seen["time_to_kill"], seen["time_to_fall"], seen["ward_time_to_fall"]
        if kill < min(self.finish_seconds, fall) and seen["target_gap"] < fight.me.speed:
            return Tactic.ATTACK
        if fall < self.flee_seconds or seen["health"] < self.flee_health:
            return Tactic.RETREAT
        ratio = fight.ratio * exp(
            self.creep_worth * seen["creep_advantage"]
            + self.height_worth * seen["height"]
            - self.unseen_worth * seen["unseen"]
        )
        if ratio < self.lure_ratio:
            return Tactic.RETREAT
        if fight.lone and seen["enemy_distance"] > self.unseen_distance:
            return Tactic.AMBUSH
        if fight.ward and ward < self.cover_seconds and fall > self.guard_seconds:
            return Tactic.COVER
        if ratio < (self.dive_ratio if fight.enemy_tower else self.attack_ratio):
            return Tactic.LURE
        if seen["enemy_distance"] < self.lure_distance and not seen["helpers"]:
            return Tactic.LURE
        if fight.opening and seen["helpers"] >= self.flank_helpers:
            return Tactic.FLANK
        if fight.ward and ward < self.support_seconds:
            return Tactic.SUPPORT
        if seen["target_gap"] > self.chase_gap and not seen["helpers"] and ratio < self.chase_ratio:
            return Tactic.AMBUSH if fight.lone else Tactic.LURE
        if fight.lone and seen["forest_distance"] < 1 and seen["target_gap"] > self.ambush_gap:
            return Tactic.AMBUSH
        return Tactic.ATTACK
