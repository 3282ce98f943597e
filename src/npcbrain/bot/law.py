"""The referee's rules, as data, and its answers."""

from __future__ import annotations

from enum import Enum
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    ValidationInfo,
    field_validator,
)

from npcbrain.bot.commands import Command, Order
from npcbrain.bot.signals import Signal

_STANDARD = yaml.safe_load(Path(__file__).with_name("law.yaml").read_bytes())


class Violation(Enum):
    GOLD = "changing gold illegally"
    STRENGTH = "raising a hero's strength illegally"
    EXPLOIT = "using a known bug"
    UNSEEN = "using what cannot be seen"
    RAID = "raiding an undefended building"
    LIMIT = "buying an item beyond the side's limit"


class Veto(NamedTuple):
    """A refused command. It is also the warning that its player gets."""

    violation: Violation
    reason: str
    hero: int
    command: Command


def _order(name: object) -> object:
    if isinstance(name, str):
        if name.upper() not in Order.__members__:
            raise ValueError(f"use one of {', '.join(Order.__members__).lower()}")
        return Order[name.upper()]
    return name


OrderName = Annotated[Order, BeforeValidator(_order)]

#: What can be true of a command, as far as its issuer can see.
Fact = Literal[
    "foreign_hero",  # the issuer does not own the hero
    "dead_hero",
    "off_map",  # the place is missing or outside the map
    "no_target",  # the target is missing, dead, or neither a hero nor a building
    "self_target",
    "allied_target",
    "enemy_target",
    "building_target",
    "shielded_target",  # a building that cannot be damaged yet
    "hidden_target",  # an enemy hero out of sight
    "hidden_place",  # never holds, as a veto would give the place away; stored laws name it
    "undefended",  # a building with no hero of its side in sight within `defence_distance`
    "no_creeps",  # a building with none of the attacker's creeps at it
    "not_offered",  # a skill or item that the hero has no room for
    "no_skill_point",
    "too_dear",
    "over_limit",
]


class Pattern(BaseModel):
    """Forbids any of `orders` when all of `when` are true."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    orders: tuple[OrderName, ...] = tuple(Order)
    when: tuple[Fact, ...] = ()
    reason: str


Offence = Literal["gold", "strength", "exploit", "unseen", "raid", "limit"]  # the violations' keys


class Law(BaseModel):
    """The signal table and each violation's forbidden patterns. law.yaml gives those left out."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    fight_distance: PositiveFloat  # opposing heroes this close are in a fight
    defence_distance: PositiveFloat  # a hero this close to its building defends it
    item_limits: dict[str, NonNegativeInt] = {}  # per side; counted by the signal of that name
    signals: dict[str, Signal] = Field({}, validate_default=True)
    forbidden: dict[Offence, list[Pattern]] = Field({}, validate_default=True)

    def breach(self, order: Order, facts: tuple[Fact, ...]) -> tuple[Violation, str] | None:
        """The kind and reason of the first pattern that forbids an order with these facts."""
        true = set(facts)
        for name, patterns in self.forbidden.items():
            for pattern in patterns:
                if order in pattern.orders and true.issuperset(pattern.when):
                    return Violation[name.upper()], pattern.reason
        return None

    @field_validator("signals", "forbidden", mode="before")
    @classmethod
    def _add_standard(cls, own: object, info: ValidationInfo) -> object:
        return _STANDARD[info.field_name] | own if isinstance(own, dict) else own
