"""A command centre's settings: what it does not learn."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict, Field


class Build(BaseModel):
    """Common-sense rules: the skills and items that a kind of hero takes first, in order."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    skills: tuple[str, ...] = ()
    items: tuple[str, ...] = ()


class Doctrine(BaseModel):
    """Distances are in the game's units, times in seconds."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    personality: float = Field(0.5, ge=0, le=1)  # from timid to bold
    daring: float = 0.25  # how much one point of importance lowers the risk threshold
    go_home_below: float = 0.35  # share of health
    rethink_after_loss: float = 0.2  # share of health lost since a tactic was chosen
    join_distance: float = 22.0  # how far a hero walks to a fight
    defend_distance: float = 30.0  # how far it walks to defend a tower
    race_margin: float = 1.2  # it comes home from afar unless its push is ahead by this factor
    hunt_distance: float = 14.0  # how far it follows a weak enemy into the fog
    stalk_distance: float = 0.0  # how far from an enemy in sight it starts a fight
    group_after: float = 240.0  # from then on a side leaves its lanes to push as one,
    group_ratio: float = 1.1  # while it is stronger than the other by this factor
    camp_interval: float = 60.0  # how long a camp takes to fill again
    lanes: tuple[int, ...] = Field((0, 0, 1, 2, 2), min_length=1)  # of a side's heroes, in order

    @property
    def boldness(self) -> float:
        """The factor by which a hero misjudges its side's strength, from a third to 3."""
        return float(3 ** (2 * self.personality - 1))
