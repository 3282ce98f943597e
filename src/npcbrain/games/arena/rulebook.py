"""The arena's data files, read and checked."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    ValidationError,
    model_validator,
)

from npcbrain.bot import Build, Doctrine, Law, Script, Strength
from npcbrain.bot.places import Place
from npcbrain.brain.errors import UserError, explain_invalid, suggestion

DATA = Path(__file__).with_name("data")
LEAGUE = "league"  # the one data file that is no rule, and so is in no replay
TEAM = 5
HEROES = 2 * TEAM
SKILLS = 5

HealthEffect = Literal["health", "health_bonus", "armour", "regen", "lifesteal", "speed"]
AttackEffect = Literal["damage", "damage_bonus", "haste", "reach", "pierce", "splash", "chill"]
Effect = Literal[HealthEffect, AttackEffect]
EFFECTS: tuple[Effect, ...] = get_args(Effect)
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,30}$")]  # it becomes a column and an action
Share = Annotated[float, Field(ge=0, le=1)]


class _Data(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Body(_Data):
    health: PositiveFloat
    damage: PositiveFloat
    rate: PositiveFloat
    armour: NonNegativeFloat
    reach: PositiveFloat
    speed: NonNegativeFloat
    bounty: NonNegativeFloat = 0


class HeroKind(_Data):
    body: Body
    skills: Annotated[
        dict[Name, Annotated[dict[Effect, PositiveFloat], Field(min_length=1, max_length=1)]],
        Field(min_length=SKILLS, max_length=SKILLS),
    ]

    @model_validator(mode="after")
    def _walks(self) -> HeroKind:
        if not self.body.speed:
            raise ValueError("a hero's speed must be above 0")
        return self


class Item(_Data):
    price: PositiveFloat
    effects: dict[Effect, PositiveFloat]


class Lane(_Data):
    path: Annotated[list[Place], Field(min_length=2)]
    towers: Annotated[list[Place], Field(min_length=1, max_length=4)]


class Area(_Data):
    kind: str
    place: Place
    radius: PositiveFloat
    height: float
    importance: Annotated[int, Field(ge=0, le=9)]


class Map(_Data):
    size: Annotated[int, Field(ge=20, le=400)]
    sides: tuple[str, str]
    home: Place
    base: Place
    ground_height: float
    lanes: Annotated[dict[str, Lane], Field(min_length=3, max_length=3)]
    regions: Annotated[dict[str, Area], Field(min_length=1, max_length=100)]

    @model_validator(mode="after")
    def _on_the_map(self) -> Map:
        places = [self.home, self.base, *(area.place for area in self.regions.values())]
        places += [place for lane in self.lanes.values() for place in lane.path + lane.towers]
        for place in places:
            if not all(2 <= value <= self.size - 2 for value in place):
                raise ValueError(f"{list(place)} is not at least 2 inside a map of {self.size}")
        return self


class Numbers(_Data):
    """combat.yaml says what each means. The compiled step reads them by these names."""

    time_limit: Annotated[float, Field(gt=0, le=7200)]
    sight: PositiveFloat
    close_sight: NonNegativeFloat
    revealed_for: NonNegativeFloat
    notice: PositiveFloat
    armour_worth: NonNegativeFloat
    most_pierce: Share
    most_chill: Share
    luck: Share
    slope_bonus: Annotated[float, Field(ge=0, le=0.4)]
    duel_bonus: NonNegativeFloat
    back_bonus: NonNegativeFloat
    ambush_bonus: NonNegativeFloat
    ambush_stun: NonNegativeFloat
    ambush_window: NonNegativeFloat
    daze: Share
    dazed_for: NonNegativeFloat
    splash_radius: NonNegativeFloat
    guard_radius: NonNegativeFloat
    guard_share: Share
    guard_relief: Share
    recall_time: Annotated[float, Field(gt=0, le=7)]
    home_radius: Annotated[float, Field(ge=6)]
    home_healing: PositiveFloat
    natural_regen: NonNegativeFloat
    respawn: Annotated[float, Field(ge=2)]
    respawn_per_level: NonNegativeFloat
    level_growth: NonNegativeFloat
    most_level: Annotated[int, Field(ge=1, le=100)]
    most_rank: Annotated[int, Field(ge=1)]
    level_experience: PositiveFloat
    start_gold: NonNegativeFloat
    gold_per_second: NonNegativeFloat
    share_radius: NonNegativeFloat
    hero_bounty: NonNegativeFloat
    bounty_per_level: NonNegativeFloat
    item_slots: Annotated[int, Field(ge=1)]
    trade_in: Share
    wave_interval: Annotated[int, Field(ge=1)]
    wave_size: Annotated[int, Field(ge=1, le=12)]
    creep_growth: NonNegativeFloat
    creep_siege: NonNegativeFloat
    crumbling: PositiveFloat
    breach_bonus: NonNegativeFloat
    camp_respawn: PositiveFloat
    # Rules that version 1 of the replays and of combat.yaml lacks.
    flank_bonus: NonNegativeFloat = 0
    rescue_bonus: NonNegativeFloat = 0
    mastery: NonNegativeFloat = 0
    flank_cosine: Share = 0
    lure_bonus: NonNegativeFloat = 0
    move_window: NonNegativeFloat = 0
    crowding: NonNegativeFloat = 0


class Units(_Data):
    soldier: Body
    archer: Body
    beast: Body
    tower: Body
    base: Body


class Combat(_Data):
    numbers: Numbers
    units: Units
    worth: dict[Effect, NonNegativeFloat]


class Bots(_Data):
    doctrine: Doctrine
    script: Script


class Rulebook(_Data):
    """One field per data file."""

    map: Map
    heroes: Annotated[dict[Name, HeroKind], Field(min_length=HEROES)]
    items: Annotated[dict[Name, Item], Field(min_length=2)]
    builds: dict[str, Build]
    combat: Combat
    referee: Law
    strength: Strength
    bots: Bots

    @model_validator(mode="after")
    def _names_exist(self) -> Rulebook:
        def need(where: str, names: Any, known: Any) -> None:
            for name in names:
                if name not in known:
                    raise ValueError(f"{where}: there is no {name!r}. {suggestion(name, known)}")

        need("builds", self.builds, self.heroes)
        need("referee.item_limits", self.referee.item_limits, self.items)
        for hero, build in self.builds.items():
            need(f"builds.{hero}.skills", build.skills, self.heroes[hero].skills)
            need(f"builds.{hero}.items", build.items, self.items)
        return self


def load_rulebook(folder: Path | None = None) -> Rulebook:
    """The shipped data files, with any of the same name in `folder` taking their place."""
    if folder is None:
        return _shipped()
    own = {path.stem: path for path in folder.glob("*.yaml")}
    if not own:
        raise UserError(f"{folder} holds no .yaml file. Copy those to change from {DATA}.")
    for name, path in own.items():
        if name not in (known := [*Rulebook.model_fields, LEAGUE]):
            raise UserError(f"{path} is no data file. {suggestion(name, known)}")
    return _read(own)


@cache
def _shipped() -> Rulebook:
    return _read({})


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            return yaml.safe_load(file) or {}
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from error


def _read(own: dict[str, Path]) -> Rulebook:
    paths = {name: own.get(name, DATA / f"{name}.yaml") for name in Rulebook.model_fields}
    parts = {name: read_yaml(path) for name, path in paths.items()}
    try:
        return Rulebook.model_validate(parts)
    except ValidationError as error:
        fault = explain_invalid(error)
        name = fault.replace(":", ".").partition(".")[0]
        raise UserError(f"{paths[name]}: {fault}") from error
