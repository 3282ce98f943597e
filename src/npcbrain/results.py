"""What a run found, whether it learned from a table, from play or from an import.

It is the content of `metrics.json`. The summary and the report are written from it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from npcbrain.brain.errors import UserError, explain_invalid
from npcbrain.brain.scoring import Count, Score, Share
from npcbrain.brain.storage import METRICS_FILE

Json = dict[str, Any]
Curves = Mapping[str, Sequence[float | None]]


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True, populate_by_name=True)


class Sources(_Model):
    """The files that a run learned from."""

    sha256: dict[Path, str] = {}
    patterns: list[str] = []  # whose later matches would be learned from too


class Repair(_Model):
    """What it took to meet the expectations."""

    enabled: bool = False
    rounds: Count = 0  # of training on counter-examples
    expectations: list[Json] = []
    validation_before: Score | None = None
    mean_reward_before: float | None = None


class Lag(_Model):
    rows: int
    drift: int = 0
    by_judge: bool = False
    errors: list[float] | None = None  # a trial net's, without it and with it


class Memories(_Model):
    derived: dict[str, Json]  # as a task has them
    errors: list[float] | None = None


class Found(_Model):
    """What each `auto` of a task came to."""

    lag: Lag | None = None
    memory: Memories | None = None
    mirror: dict[str, float | str] | None = None
    holds: int | None = None


class Manner(_Model):
    """Of some play. A switch is a change of an action or button, or of an axis by a tenth of its
    range."""

    shares: dict[str, Share] = {}  # of the decisions, for each action and button
    holds: dict[str, list[float]] = {}  # the quartiles of the decisions for which each is held
    axes: dict[str, float] = {}  # the mean of each
    spreads: dict[str, float] = {}  # and its deviation
    switches: Share = 0


class Likeness(_Model):
    player: Manner
    clone: Manner  # on the recorded states
    in_game: Manner | None = None
    styles: dict[str, tuple[Manner, Manner]] = {}  # the first two, for each value of a category
    tick: float | None = None  # the clock's time for one decision

    @property
    def table(self) -> list[list[str]]:
        """A heading, and a row for each figure."""
        who = {"player": self.player, "clone, in the game": self.in_game}
        who |= {} if self.in_game else {"clone, on the recorded states": self.clone}
        for style, (player, clone) in self.styles.items():
            who |= {f"{style}: player": player, f"{style}: clone": clone}
        every = [own for own in who.values() if own]
        unit, per = ("a second", 1 / self.tick) if self.tick else ("in 100 decisions", 100)
        rows = [["", *(name for name, own in who.items() if own)]]
        rows.append([f"switches {unit}", *(f"{own.switches * per:.1f}" for own in every)])
        for name in self.player.shares:
            held = (
                "{1:.0f} ({0:.0f}–{2:.0f})".format(*x.holds[name]) if name in x.holds else ""
                for x in every
            )
            rows.append([f"{name}: share", *(f"{own.shares[name]:.0%}" for own in every)])
            rows.append([f"{name}: decisions held", *held])
        for name in self.player.axes:
            rows.append([name, *(f"{x.axes[name]:.2f} ± {x.spreads[name]:.2f}" for x in every)])
        return rows


class Result(_Model):
    verdict: str | None = None  # why the brain falls short, if it does
    task: str = ""
    model: str = ""
    net: str = ""
    earlier: str | None = Field(default=None, alias="from")
    sources: Sources = Sources()
    proofs: list[Json] = []
    repair: Repair | None = None
    agreement: Share | None = None  # of a net with the table whose place it took
    engine: str | None = None
    updates: Count = 0
    warnings: list[str] = []

    @property
    def is_repaired(self) -> bool:
        """Whether the net was changed after the last point of its curves."""
        return bool(self.repair and self.repair.rounds)

    def as_dict(self) -> Json:
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)


class Rewards(Manner):
    """Of one brain, in some episodes."""

    episodes: Count = 0
    mean_reward: float | None = None
    mean_reward_interval: tuple[float, float] | None = None  # 95%
    mean_steps: float | None = None
    cut_at: Count | None = None  # the steps after which an episode that did not end was cut off

    @property
    def reward_text(self) -> str:
        if not (ends := self.mean_reward_interval):
            return f"{self.mean_reward:.5g}"
        return f"{self.mean_reward:.5g} (95% interval {ends[0]:.5g} to {ends[1]:.5g})"


class Tried(Result, Rewards):
    """Of a brain that was scored in its game beside baselines, unless `env` is None."""

    env: str | None = None
    sample: bool = False
    baselines: dict[str, float] = {}
    baselines_cut_at: dict[str, Count | None] = {}
    constant_choice: str | None = None
    evaluation_steps: Count = 0


class Judged(Tried):
    candidates: Count = 0


class Fitted(Result):
    """Of a run on tables. With no `train` score, no net learned from their rows."""

    rows: Count = 0
    table: Json | None = None  # what the check of a designer's rows found
    examples: dict[str, Count] | None = None  # their `rows`, and those that are `teaching`
    train: Score | None = None
    validation: Score | None = None
    at_changes: Score | None = None
    baselines: dict[str, Score] | None = None
    train_accuracy: Share | None = None
    validation_accuracy: Share | None = None
    balanced_accuracy: Share | None = None
    split: str | None = None
    validated_nets: Count | None = None
    retrained: bool = False
    weighted: dict[str, float] = {}  # how much more each rare output counts
    thresholds: dict[str, float] = {}
    tapped: list[str] = []
    found: Found | None = None
    likeness: Likeness | None = None
    judge: Judged | None = None
    contradictions: Any = []
    unfitted: list[str] = []
    hardware: str | None = None
    search: list[Json] = []
    starts: Count = 0
    epochs: Count = 0
    kept_epoch: Count | None = None
    loss_before: float | None = None
    loss_after: float | None = None
    curves: Curves = {}
    saved_curves: Curves | None = None

    @model_validator(mode="after")
    def _check(self) -> Fitted:
        for curves in filter(None, (self.curves, self.saved_curves)):
            if max(map(len, curves.values())) > len(curves.get("epoch", ())):
                raise ValueError("a curve has more points than there are epochs")
        return self

    @property
    def score(self) -> Score | None:
        """On held-out rows, if there were any."""
        return self.validation or self.train

    @property
    def side(self) -> str:
        """Which one that is."""
        return "validation" if self.validation else "train"

    def as_dict(self) -> Json:
        """Every key is there, also where no net was trained."""
        return Fitted().model_dump(mode="json", by_alias=True) | super().as_dict()


class Imported(Tried):
    imported: Json
    weights: Count = 0
    shrunk: Json | None = None


class Level(Rewards):
    name: str
    delay: float
    aim: float
    brain: str  # files, from the run folder
    weights: str


class Move(_Model):
    old: str
    new: str
    states: Count


class Changes(_Model):
    """As `audit --against` has them."""

    model_config = ConfigDict(extra="allow")  # for the rest of `Space.about`
    old: str = ""
    exhaustive: bool = False
    states: Count
    changed: Count
    sections: dict[str, Count] | None = None  # of a mixed brain
    moves: list[Move]
    changes: list[Json]
    remembers_otherwise: list[str] = []
    moments: Count = 0  # those of the states that come from random play
    table: Changes | None = None  # the same for the examples' own states, beside a sample


class Played(Tried):
    """Of a run that learned by play."""

    reward_curves: Curves
    learner: str = "ppo"
    against: str | None = None  # who played the opponents in its score
    side: str | None = None  # if the run learned several
    sides: dict[str, Played] = {}  # the results of the others
    envs: Count = 0
    steps: Count = 0
    trial_steps: Count = 0
    kept_steps: Count = 0
    stopped: str | None = None
    threshold: float | None = None
    mean_reward_before: float | None = None  # of the brain that it began as
    net_share: Share | None = None  # of the steps, in which a table left the net a choice
    levels: list[Level] = []
    changes: Changes | None = None

    @model_validator(mode="after")
    def _check(self) -> Played:
        points = len(self.reward_curves.get("steps", ()))
        if any(len(curve) != points for curve in self.reward_curves.values()):
            raise ValueError("a reward curve needs a point for each of its steps")
        return self


class _Marks(_Model):
    imported: Any = None
    reward_curves: Any = None


def read_result(brain_file: Path | None) -> Result:
    """That of the run around a brain. It is empty if the brain was copied out of its run."""
    if not brain_file or not (file := brain_file.with_name(METRICS_FILE)).is_file():
        return Result()
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    try:
        marks = _Marks.model_validate_json(text)
        kind = Imported if marks.imported else Played if marks.reward_curves else Fitted
        return kind.model_validate_json(text)
    except ValidationError as error:
        raise UserError(
            f"{file} is damaged: {explain_invalid(error)}. Restore it, delete it or train again."
        ) from None
