"""A hero's numbers, from its kind, level, skills and items."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from npcbrain.bot.game import Table
from npcbrain.games.arena.rulebook import EFFECTS, Effect, Rulebook

HEALTH, DAMAGE = EFFECTS.index("health"), EFFECTS.index("damage")


def _vector(effects: Mapping[Effect, float]) -> list[float]:
    return [effects.get(name, 0.0) for name in EFFECTS]


class Sheets:
    """A body, a skill and an item are each a vector over EFFECTS, and a hero is their sum."""

    def __init__(self, rulebook: Rulebook) -> None:
        kinds = rulebook.heroes.values()
        self.skills = np.array([list(map(_vector, kind.skills.values())) for kind in kinds])
        self.skill_names = [list(kind.skills) for kind in kinds]
        self.items = np.array([_vector(item.effects) for item in rulebook.items.values()])
        self.prices = [item.price for item in rulebook.items.values()]
        self._bodies = np.array([[getattr(k.body, name, 0) for name in EFFECTS] for k in kinds])
        self._rates = [kind.body.rate for kind in kinds]
        self._numbers = rulebook.combat.numbers
        self._worth = dict.fromkeys(EFFECTS, 0.0) | rulebook.combat.worth

    def body(self, kind: int, level: float) -> Table:
        body: Table = self._bodies[kind].copy()
        growth = 1 + self._numbers.level_growth * (level - 1)
        body[HEALTH] *= growth
        body[DAMAGE] *= growth
        return body

    def fields(self, kind: int, total: Table) -> dict[str, float]:
        """The fields of a unit that follow from the sum of its effects."""
        sheet: dict[str, float] = dict(zip(EFFECTS, total.tolist(), strict=True))
        sheet["plain_health"], sheet["plain_damage"] = sheet.pop("health"), sheet["damage"]
        sheet["max_health"] = sheet["plain_health"] * (1 + sheet["health_bonus"])
        sheet["damage"] *= 1 + sheet["damage_bonus"]
        sheet["rate"] = self._rates[kind] * (1 + sheet["haste"])
        return sheet

    def worth(self, kind: int, total: list[float]) -> tuple[float, float]:
        """A hero as F sees it: the damage that it can take, and the damage it deals per second."""
        health, health_bonus, armour, regen, lifesteal, speed = total[:6]
        damage, damage_bonus, haste, reach, pierce, splash, chill = total[6:]
        per = self._worth
        life = health * (1 + health_bonus) + per["regen"] * regen
        life *= (1 + self._numbers.armour_worth * armour) * (1 + per["lifesteal"] * lifesteal)
        life *= max(0.1, 1 + per["speed"] * (speed - 3))
        attack = damage * (1 + damage_bonus) * self._rates[kind] * (1 + haste)
        attack *= max(0.1, 1 + per["reach"] * (reach - 2)) * (1 + per["splash"] * splash)
        attack *= (1 + per["pierce"] * pierce) * (1 + per["chill"] * chill)
        return life, attack
