"""Searching for the smallest net that keeps a brain's decisions, or its reward in a game."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import count, takewhile
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from npcbrain.audit.coverage import examples_of
from npcbrain.audit.outcomes import Outcomes
from npcbrain.audit.space import Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Floats, shortest
from npcbrain.brain.heads import ActionsHead, axes_of, sections
from npcbrain.brain.limits import SMALL_TABLE
from npcbrain.brain.record import Record
from npcbrain.brain.scoring import taken
from npcbrain.brain.unbounded import is_unbounded, usual
from npcbrain.envs.wiring import GAME_INPUTS, GAME_KEYS, GAME_OUTPUTS
from npcbrain.export.origin import ORIGIN
from npcbrain.tasks.derived import value_columns
from npcbrain.tasks.scaling import scaled_inputs
from npcbrain.training.distilling import distil
from npcbrain.training.models import count_weights

if TYPE_CHECKING:
    from npcbrain.envs.game import Game
    from npcbrain.envs.playing import Episodes

KEPT_DECISIONS, KEPT_REWARD, EPISODES = 0.99, 0.97, 100
MOST_WEIGHTS = 50_000  # of a net that is tried
_TRAINED, _JUDGED = 60_000, 10_000  # states
_BLOCKS = 50  # A table is split in so many runs of rows, since neighbouring moments are alike.
_REFINEMENTS = 3
_ROUNDS = 3  # in which a net plays, and is then taught the states that it got into


class Shape(NamedTuple):
    outline: Record
    hidden: tuple[int, ...]

    @property
    def weights(self) -> int:
        features = sum(spec.width for spec in self.outline.values)
        return count_weights([features, *self.hidden, self.outline.head.units])


class Try(NamedTuple):
    brain: Brain
    passed: bool
    text: str


class Goal(Protocol):
    states: Floats  # [rows, state]: those that a net is taught
    seen: bool  # they are the game's own, and so tell the range of an input that has none

    def attempt(self, shape: Shape) -> Try: ...

    def measure(self, brain: Brain) -> dict[str, Any]:
        """On states or episodes that neither taught it nor chose it."""


def shrink(teacher: Brain, goal: Goal, tell: Callable[[str], None]) -> tuple[Brain, dict[str, Any]]:
    """The budget of weights doubles until a net passes, and is then halved in on. The brain itself
    comes back if none does."""
    outline, tried = _outline(teacher.record, goal), set()
    bare = outline.with_values([spec.model_copy(update={"steps": ()}) for spec in outline.values])
    outlines = [bare, outline][: 1 + (bare != outline)]

    def within(budget: int) -> Brain | None:
        shapes = [shape for each in outlines for shape in _widest(each, budget)]
        for shape in sorted(shapes, key=lambda shape: shape.weights):
            if (key := (shape.weights, shape.hidden)) not in tried:
                tried.add(key)
                made = goal.attempt(shape)
                tell(f"  {made.brain.record.net}, {shape.weights:,} weights: {made.text}")
                if made.passed:
                    return made.brain
        return None

    most, failed = min(teacher.record.weight_count - 1, MOST_WEIGHTS), 0
    budget, best = min(Shape(bare, hidden).weights for hidden in ((), (2,))), None
    while failed < most and not (best := within(min(budget, most))):
        failed, budget = budget, 2 * budget
    for _ in range(_REFINEMENTS):
        if best and failed:
            budget = (failed + best.record.weight_count) // 2
            smaller = within(budget)
            best, failed = (smaller, failed) if smaller else (best, budget)
    about = {"from_net": teacher.record.net, "from_weights": teacher.record.weight_count}
    return best or teacher, about | {"smaller": bool(best)} | (goal.measure(best) if best else {})


def _student(
    teacher: Brain, shape: Shape, states: Floats, seed: int, masked: bool = False
) -> Brain:
    """It keeps the notes on where the teacher is from, and on how it is wired to its game."""
    record, noted = distil(teacher, *shape, states, seed, masked).record, teacher.record.settings
    kept = {
        key: noted[key]
        for key in (ORIGIN, GAME_INPUTS, GAME_KEYS, GAME_OUTPUTS, "play")
        if key in noted
    }
    return Brain(record.model_copy(update={"settings": kept}))


def _widest(outline: Record, budget: int) -> Iterator[Shape]:
    """With no hidden layer, with one and with two. One unit alone would be a bottleneck."""
    for depth in (0, 1, 2):
        shapes = (Shape(outline, (width,) * depth) for width in (count(2) if depth else [0]))
        yield from list(takewhile(lambda shape: shape.weights <= budget, shapes))[-1:]


def _outline(record: Record, goal: Goal) -> Record:
    """With the same inputs, outputs and rules, scaled for the states."""
    columns, specs = value_columns(record, goal.states), []
    for spec, column in zip(record.values, columns.T, strict=True):
        known = column[np.isfinite(column)]
        if is_unbounded(spec) and goal.seen and len(known) and record.out_of_range == "clamp":
            room = np.ptp(known) / 2 or 1.0
            low, high = known.min() - room, known.max() + room
            ends = (low, high) if spec.type == "float" else (np.floor(low), np.ceil(high))
            low, high = map(shortest, np.clip(ends, spec.min, spec.max))
            spec = spec.model_copy(update={"min": low, "max": high})
        specs.append(spec)
    head = record.head
    if isinstance(head, ActionsHead):
        head = head.model_copy(update={"units_per_action": 1})
    elif axes := axes_of(head):
        scales = (
            {"offset": shortest(a.max / 2 + a.min / 2), "factor": shortest(a.max / 2 - a.min / 2)}
            for a in axes
        )
        head = head.model_copy(
            update={
                "axes": tuple(a.model_copy(update=s) for a, s in zip(axes, scales, strict=True))
            }
        )
    return record.with_values(scaled_inputs(specs, columns.T, ())).model_copy(update={"head": head})


class Decisions:
    """The share `keep` of the decisions must stay, and each row of a designer's table."""

    def __init__(self, teacher: Brain, given: Floats | None, keep: float | None, seed: int) -> None:
        self.teacher, self.keep, self.seed = teacher, keep or KEPT_DECISIONS, seed
        self.outcomes, record = Outcomes(teacher), teacher.record
        space = Space(usual(record), _JUDGED, _TRAINED + 2 * _JUDGED, seed)
        examples = examples_of(teacher) if given is None else None
        self.rows = examples.states if examples else np.zeros((0, len(record.state)), np.float32)
        self.where = "held-out rows of the given states"
        if len(self.rows) > SMALL_TABLE and not space.exhaustive:
            given, self.where, self.rows = self.rows, "held-out rows of its table", self.rows[:0]
        self.rows = self.rows[: SMALL_TABLE * (len(self.rows) <= SMALL_TABLE)]
        self.seen, random = given is not None, np.random.default_rng(seed)
        if given is not None:
            if len(given) <= SMALL_TABLE:
                raise UserError(
                    f"--states needs more than {SMALL_TABLE} rows, since some are held out."
                )
            parts = random.permutation(_BLOCKS)[np.arange(len(given)) * _BLOCKS // len(given)] % 5
            self.judged, self.fresh, known = given[parts == 0], given[parts == 1], given[parts > 1]
            self.states = np.vstack(
                [known, _near(usual(record), known, _TRAINED - len(known), seed)]
            )
            return
        states = random.permutation(np.vstack([chunk for chunk, _ in space.chunks()]))
        if len(states) < (1 if space.exhaustive else SMALL_TABLE):
            raise UserError("Too few states meet `valid_when`. Give some with --states TABLE.")
        self.states = self.judged = self.fresh = states
        self.where = "states, which are all that it has"
        if not space.exhaustive:
            self.judged, self.fresh, self.states = np.split(
                states, [len(states) // 8, len(states) // 4]
            )
            self.where = "fresh states in its ranges"
        if len(self.rows):  # They make up a tenth, so that each is fitted.
            repeated = np.resize(
                self.rows, (max(len(self.states) // 10, len(self.rows)), self.rows.shape[1])
            )
            self.states = np.vstack([self.states, repeated])

    def _kept(self, brain: Brain, states: Floats) -> float:
        differ = self.outcomes.differ(taken(brain, states), taken(self.teacher, states))
        return 1 - float(differ.mean()) if len(states) else 1.0

    def attempt(self, shape: Shape) -> Try:
        brain = _student(self.teacher, shape, self.states, self.seed)
        share, rows = self._kept(brain, self.judged), self._kept(brain, self.rows)
        text = f"{share:.1%} of the decisions" + (
            ", but not all of its table's" if rows < 1 else ""
        )
        return Try(brain, share >= self.keep and rows == 1, text)

    def measure(self, brain: Brain) -> dict[str, Any]:
        found = {"decisions": self._kept(brain, self.fresh), "states": len(self.fresh)}
        return found | {
            "where": self.where,
            "axis_error": _axis_error(self.teacher, brain, self.fresh),
        }


def _near(record: Record, known: Floats, rows: int, seed: int) -> Floats:
    """More states like the known ones: between them, and a little beside those."""
    if rows <= 0:
        return known[:0]
    states, random = Space(record, seed=seed).between(known, rows), np.random.default_rng(seed)
    floats = [spec.type == "float" for spec in record.inputs] + [False] * len(record.memory)
    spread = np.ma.masked_invalid(known).astype(np.float64).std(axis=0).filled(0) * floats
    noise = random.normal(size=states.shape) * random.uniform(0, 0.3, (len(states), 1))
    return np.asarray(states + noise * spread, np.float32)


def _axis_error(teacher: Brain, brain: Brain, states: Floats) -> float | None:
    """The mean, as a share of each axis's range."""
    if not (axes := axes_of(teacher.record.head)):
        return None
    last = sections(teacher.record.head)[-1]
    errors = np.abs(last.of(taken(brain, states)) - last.of(taken(teacher, states)))
    return float((errors / [axis.max - axis.min or 1 for axis in axes]).mean())


class Reward:
    """In the same episodes, the mean reward may fall by the share 1 − `keep` at most, even with a
    standard error taken off. A net is also taught the states of its own play (DAgger)."""

    seen = True

    def __init__(
        self, teacher: Brain, game: Game, keep: float | None, episodes: int, seed: int
    ) -> None:
        self.teacher, self.game, self.episodes, self.seed = teacher, game, episodes, seed
        self.masked = game.reset(seed).mask is not None
        self.states = self._some(self._play(teacher, 0).states, _TRAINED // 2)
        self.judged = self._play(teacher, 1).rewards
        self.room = (1 - (keep or KEPT_REWARD)) * abs(float(self.judged.mean()))

    def _play(self, brain: Brain, turn: int, share: int = 1) -> Episodes:
        """Each turn has episodes of its own."""
        from npcbrain.envs.playing import play

        first = (self.seed * (3 + _ROUNDS) + turn) * (self.episodes + self.game.count)
        return play(self.game, brain, max(self.episodes // share, 2), first)

    def _some(self, states: Floats, most: int) -> Floats:
        return np.random.default_rng(self.seed).permutation(states)[:most]

    def attempt(self, shape: Shape) -> Try:
        from npcbrain.envs.playing import margin, standard_error

        states, wanted = self.states, float(self.judged.mean()) - self.room
        for turn in range(3, 3 + _ROUNDS):
            brain = _student(self.teacher, shape, states, self.seed + turn, self.masked)
            played = own = self._play(brain, turn, share=5)
            if played.mean + margin(played.rewards) / 2 >= wanted:  # It is worth the long trial.
                played = self._play(brain, 1)
                if passed := played.mean - standard_error(played.rewards - self.judged) >= wanted:
                    return Try(brain, passed, f"mean reward {played.mean:.4g}")
            states = np.vstack([states, self._some(own.states, len(self.states) // 2)])
        return Try(brain, False, f"mean reward {played.mean:.4g}")

    def measure(self, brain: Brain) -> dict[str, Any]:
        from npcbrain.envs.playing import margin

        before, now = self._play(self.teacher, 2), self._play(brain, 2)
        differ = Outcomes(brain).differ(taken(self.teacher, now.states), taken(brain, now.states))
        return {
            "episodes": self.episodes,
            "mean_reward": now.mean,
            "from_mean_reward": before.mean,
            "reward_margin": margin(now.rewards - before.rewards),
            "decisions": 1 - float(differ.mean()),
            "states": len(now.states),
            "where": "states of those episodes",
            "axis_error": _axis_error(self.teacher, brain, now.states),
        }
