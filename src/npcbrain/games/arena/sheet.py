"""A hero's numbers, from its kind, level, skills and items. The sums are compiled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit

from npcbrain.brain.fields import Doubles
from npcbrain.games.arena.rulebook import EFFECTS, Rulebook
from npcbrain.games.arena.state import Record, Records
from npcbrain.kernel_cache import cached

HEALTH, DAMAGE = EFFECTS.index("health"), EFFECTS.index("damage")
_RULES = np.dtype([(x, np.float64) for x in ("level_growth", "armour_worth", "mastery", *EFFECTS)])

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    return cast(Function, cached(njit(function)))


class Sheets:
    """A body, a skill and an item are each a vector over EFFECTS, and a hero is their sum."""

    def __init__(self, rulebook: Rulebook) -> None:
        kinds, items, combat = rulebook.heroes.values(), rulebook.items.values(), rulebook.combat
        skills = [[[s.get(x, 0.0) for x in EFFECTS] for s in k.skills.values()] for k in kinds]
        rules = combat.numbers.model_dump() | dict.fromkeys(EFFECTS, 0.0) | dict(combat.worth)
        self.skill_names = [list(kind.skills) for kind in kinds]
        self.prices = [item.price for item in items]
        #: The last arguments of `refresh` and `gains`.
        self.tables = (
            np.array([[getattr(k.body, x, 0.0) for x in (*EFFECTS, "rate")] for k in kinds]),
            np.array(skills),  # [kind, skill, effect]
            np.array([[item.effects.get(x, 0.0) for x in EFFECTS] for item in items]),
            np.array([tuple(rules[name] for name in _RULES.names or ())], _RULES),
        )


@compiled
def _effects(
    unit: Record, bag: Doubles, bodies: Doubles, skills: Doubles, items: Doubles, rules: Record
) -> Doubles:
    """[3, effect]: the body alone, with its skills, and with its items too."""
    kind, totals = int(unit.kind), np.empty((3, len(EFFECTS)))
    ranks = unit.rank_1, unit.rank_2, unit.rank_3, unit.rank_4, unit.rank_5
    for effect in range(len(EFFECTS)):
        body, learned, bought = bodies[kind, effect], 0.0, 0.0
        if effect in (HEALTH, DAMAGE):
            body *= 1 + rules.level_growth * (unit.level - 1)
        for skill, rank in enumerate(ranks):
            learned += rank * (1 + rules.mastery * (rank - 1)) * skills[kind, skill, effect]
        for item, count in enumerate(bag):
            bought += count * items[item, effect]
        totals[0, effect], totals[1, effect] = body, body + learned
        totals[2, effect] = body + learned + bought
    return totals


@compiled
def _worth(total: Doubles, rate: float, per: Record) -> tuple[float, float]:
    """A hero as F sees it: the damage that it can take, and the damage it deals per second."""
    health, health_bonus, armour, regen, lifesteal, speed = total[:6]
    damage, damage_bonus, haste, reach, pierce, splash, chill = total[6:]
    life = health * (1 + health_bonus) + per.regen * regen
    life *= (1 + per.armour_worth * armour) * (1 + per.lifesteal * lifesteal)
    life *= max(0.1, 1 + per.speed * (speed - 3))
    attack = damage * (1 + damage_bonus) * rate * (1 + haste)
    attack *= max(0.1, 1 + per.reach * (reach - 2)) * (1 + per.splash * splash)
    attack *= (1 + per.pierce * pierce) * (1 + per.chill * chill)
    return life, attack


@compiled
def refresh(
    units: Records,
    bags: Doubles,
    hero: int,
    bodies: Doubles,
    skills: Doubles,
    items: Doubles,
    rules: Records,
) -> None:
    """Work out a hero's numbers again, keeping the share of health that it has."""
    unit, per = units[hero], rules[0]
    rate = bodies[int(unit.kind), -1]
    fitness = unit.health / unit.max_health if unit.max_health else 1.0
    totals = _effects(unit, bags[hero], bodies, skills, items, per)
    body, total = totals[0], totals[2]
    unit.plain_health, unit.health_bonus, unit.armour = total[:3]
    unit.regen, unit.lifesteal, unit.speed = total[3:6]
    unit.plain_damage, unit.damage_bonus, unit.haste = total[6:9]
    unit.reach, unit.pierce, unit.splash, unit.chill = total[9:]
    unit.max_health = unit.plain_health * (1 + unit.health_bonus)
    unit.health = fitness * unit.max_health
    unit.damage = unit.plain_damage * (1 + unit.damage_bonus)
    unit.rate, unit.siege = rate * (1 + unit.haste), body[DAMAGE] * rate
    unit.base_health, unit.base_attack = _worth(body, rate, per)
    skilled, equipped = _worth(totals[1], rate, per), _worth(total, rate, per)
    unit.skill_health = skilled[0] - unit.base_health
    unit.skill_attack = skilled[1] - unit.base_attack
    unit.item_health, unit.item_attack = equipped[0] - skilled[0], equipped[1] - skilled[1]


@compiled
def gains(
    units: Records,
    bags: Doubles,
    hero: int,
    learning: bool,
    traded: int,  # the item that would make room, or -1
    added: Doubles,
    bodies: Doubles,
    skills: Doubles,
    items: Doubles,
    rules: Records,
) -> None:
    """Fill `added` [(health, attack), skill or item] with what each adds, as F sees it."""
    unit, per = units[hero], rules[0]
    rate, choices = bodies[int(unit.kind), -1], skills[int(unit.kind)] if learning else items
    total = _effects(unit, bags[hero], bodies, skills, items, per)[2]
    life, attack = _worth(total, rate, per)
    trial = np.empty(len(total))
    ranks = unit.rank_1, unit.rank_2, unit.rank_3, unit.rank_4, unit.rank_5
    for choice in range(len(choices)):
        size = 1 + 2 * per.mastery * ranks[choice] if learning else 1.0
        for effect in range(len(total)):
            lost = items[traded, effect] if traded >= 0 else 0.0
            trial[effect] = total[effect] + size * choices[choice, effect] - lost
        after = _worth(trial, rate, per)
        added[0, choice], added[1, choice] = after[0] - life, after[1] - attack
