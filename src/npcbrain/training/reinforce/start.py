"""Where play starts: from random weights, or from a taught brain."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import Flags, Floats, find_name
from npcbrain.brain.heads import result_names
from npcbrain.brain.limits import MAX_WEIGHTS
from npcbrain.brain.record import Record
from npcbrain.envs import game_name
from npcbrain.envs.game import Game
from npcbrain.envs.outline import outline, with_zero_net
from npcbrain.envs.wiring import Wiring
from npcbrain.tasks.derived import with_ranges
from npcbrain.tasks.scaling import with_copies_of, with_fine_copies
from npcbrain.tasks.task import Task, TaskInput
from npcbrain.training.models import check_size
from npcbrain.training.reinforce.policy import Policy
from npcbrain.training.reinforce.scales import Scales
from npcbrain.training.reinforce.settings import PlayModel
from npcbrain.training.repair.units import without_units

_HIDDEN = (64, 64)
_LOG_STD, _TAUGHT_LOG_STD = -0.5, -1.5  # of an axis, where 1 is half of its range
_LEAD = 2.0  # of a taught brain's typical decision, in logits
_SCALES = ("offset", "factor", "steps")
_DESCRIBING = ("inputs", "derived", "always", "expectations", "valid_when", "clock", "fallback")


@dataclass(frozen=True)
class Start:
    task: Task
    record: Record  # with a net of the right shape
    earlier: Record | None = None
    rows: Floats | None = None  # [rows, the earlier state]: what that was taught on

    def sources(self, record: Record) -> list[int | None]:
        """For each of its values, the earlier brain's of that name."""
        names = [spec.name for spec in self.earlier.values] if self.earlier else []
        return [find_name(spec.name, names) for spec in record.values]

    @property
    def fixed(self) -> Flags:
        return np.array([source is not None for source in self.sources(self.record)])

    def fitted_to(self, looked: Floats, most_weights: int | None) -> Record:
        """The record, with the ranges and the fine copies that a first look at the game asks for.

        Games often do not keep to their own bounds, so only those of the task are held to.
        """
        values = list(with_ranges(self.task, self.record, looked).values)
        for place, (spec, kept) in enumerate(zip(self.record.values, self.fixed, strict=True)):
            entry = self.task.inputs.get(spec.name) or TaskInput()
            number = place < len(self.record.inputs) and spec.type in ("int", "float")
            if kept:
                values[place] = spec
            elif number and spec.net and None in (entry.min, entry.max):
                values[place] = spec.model_copy(update={"declared": False})
        record = self.record.with_values(values)
        scales = Scales(record, self.fixed)
        scales.observe(looked)
        left = [spec.name for spec, kept in zip(values, self.fixed, strict=True) if kept]
        copied = with_fine_copies(scales.scaled(), looked, left, final=False)
        wider = record.with_values([*values, *copied.values[len(values) :]])
        first = record.layers[0]
        zeros = np.zeros((first.units, sum(spec.width for spec in wider.values)))
        layers = first.with_arrays(zeros, zeros[:, 0]), *record.layers[1:]
        wider = wider.model_copy(update={"layers": layers})
        return wider if wider.weight_count <= (most_weights or MAX_WEIGHTS) else record

    @property
    def warnings(self) -> list[str]:
        kept = {rule.text for rule in self.record.rules}
        lost = [r.text for r in (self.earlier.rules if self.earlier else ()) if r.text not in kept]
        return [f"The task lacks these rules of the earlier brain: {listing(lost)}."] * bool(lost)

    def initialise(self, policy: Policy, random: np.random.Generator) -> None:
        actor, earlier = policy.actor, self.earlier and without_units(self.earlier)
        if not earlier:
            actor.randomise(random, 0.01)
            actor.extra[:] = _LOG_STD
            return
        # A value that is new starts with no weight, so the decisions are as they were.
        layers = [layer.arrays() for layer in earlier.layers]
        columns = np.split(layers[0][0], np.cumsum([spec.width for spec in earlier.values]), axis=1)
        blocks = [
            np.zeros((len(columns[0]), spec.width)) if source is None else columns[source]
            for spec, source in zip(policy.record.values, self.sources(policy.record), strict=True)
        ]
        layers[0] = np.hstack(blocks), layers[0][1]
        order = [_names(earlier).index(name) for name in _names(self.record)]
        policy.load([*layers[:-1], (layers[-1][0][order], layers[-1][1][order])])
        if policy.axes.size:
            low, high, _, factor = policy.axes
            half = (
                (high - low) / np.maximum(np.abs(factor), 1e-30) * (2 if policy.squashed else 0.5)
            )
            actor.extra[policy.parts[-1].outputs] = _TAUGHT_LOG_STD + np.log(half.clip(0.1, 5))

    def soften(self, policy: Policy, states: Floats) -> None:
        if self.earlier:
            policy.soften(states, _LEAD)

    def anchors(
        self, policy: Policy, visited: Floats, random: np.random.Generator
    ) -> tuple[Floats, Flags, Floats] | None:
        """The earlier brain's rows, with its decisions. What they lack comes from `visited`; a
        brain with no rows beside it is held to what it does in those."""
        if not self.earlier:
            return None
        states = visited
        if self.rows is not None and len(self.rows):
            states = visited[random.integers(len(visited), size=max(len(self.rows), len(visited)))]
            for place, source in enumerate(self.sources(self.record)[: states.shape[1]]):
                if source is not None and source < self.rows.shape[1]:
                    states[:, place] = np.resize(self.rows[:, source], len(states))
        taught = Policy(policy.record, self.fixed, 0)
        self.initialise(taught, random)
        return states, *taught.greedy(states)


def _names(record: Record) -> list[str]:
    return [output.name for output in record.head.outputs]


def fresh_start(task: Task, game: Game, model: PlayModel) -> Start:
    record, hidden = outline(task, game), _HIDDEN if model.hidden is None else model.hidden
    features = sum(spec.width for spec in record.values)
    check_size([features, *hidden, record.head.units], model.max_weights)
    return Start(task, with_zero_net(record, hidden, model.activation))


def taught_start(task: Task, game: Game, given: Record, rows: Floats | None) -> Start:
    """With the task's names and rules if it gives any, and otherwise the brain's."""
    earlier = without_units(given)
    hidden = {layer.activation for layer in earlier.layers[:-1]}
    if earlier.head.units != len(earlier.head.outputs) or hidden not in [
        set(),
        {"relu"},
        {"sigmoid"},
    ]:
        raise UserError(
            f"The net of {earlier.name} cannot go on in play, which takes one unit for each output "
            "and layers that are all ReLU or all sigmoid. Record its play with `npcbrain record`, "
            "and train on that with model=mlp."
        )
    if task.declared_kinds or any(getattr(task, field) for field in _DESCRIBING):
        record = _like(with_copies_of(outline(task, game), earlier), earlier, task.origin)
    else:
        record = _with_more_inputs(earlier, game)
    # Unless the user gives another, it keeps its name, by which a game calls its export.
    named = task.name != game_name(game.name)
    record = record.model_copy(update={"name": task.name if named else earlier.name})
    sizes = [layer.units for layer in earlier.layers[:-1]]
    *layers, last = with_zero_net(record, sizes, hidden.pop() if hidden else "relu").layers
    last = last.model_copy(update={"activation": earlier.layers[-1].activation})
    kept = {"layers": (*layers, last), "learning": earlier.learning, "model": earlier.model}
    return Start(task, record.model_copy(update=kept), given, rows)


def moved_up(part: Any, first: int, count: int) -> Any:
    """A dumped part of a record, for a state that has `count` new places at `first`."""
    if isinstance(part, dict):
        moved = part.get("op") == "input" and part["index"] >= first
        own = {"index": part["index"] + count} if moved else {}
        return {key: moved_up(item, first, count) for key, item in part.items()} | own
    return tuple(moved_up(item, first, count) for item in part) if isinstance(part, tuple) else part


def _with_more_inputs(record: Record, game: Game) -> Record:
    """Those of the game that it lacks come after its own, so its memory moves up in the state."""
    used = Wiring(record, game).columns
    taken = {spec.name for spec in record.values}
    more = [s for n, s in enumerate(game.inputs) if n not in used and s.name not in taken]
    fields = moved_up(record.model_dump(exclude={"layers"}), len(record.inputs), len(more))
    fields["inputs"] += tuple(spec.model_dump() for spec in more)
    first = record.layers[0]
    zeros = (0.0,) * sum(spec.width for spec in more)
    wider = first.model_copy(update={"weights": tuple(row + zeros for row in first.weights)})
    return Record.model_validate(fields | {"layers": (wider, *record.layers[1:])})


def _like(record: Record, earlier: Record, origin: str) -> Record:
    """An outline with the scales that the earlier weights expect."""
    fault = f"{earlier.name} cannot go on under {origin}"
    outputs = [
        (sorted(_names(x)), x.head.kind, len(result_names(x.head))) for x in (earlier, record)
    ]
    if outputs[0] != outputs[1]:
        raise UserError(
            f"{fault}: its outputs are {listing(_names(earlier))}, and the task's "
            f"{listing(_names(record))}. Name them alike."
        )
    values = list(record.values)
    for old in earlier.values:
        place = find_name(old.name, [spec.name for spec in values])
        if place is None and old.width:
            raise UserError(f"{fault}, which lacks its {old.name!r}. Add that to the task.")
        if place is not None:
            spec = values[place]
            own = ("type", "values", "optional", "net", *_SCALES)
            ranged = ("min", "max", "declared") * bool(
                not spec.declared or old.values or spec.values
            )
            values[place] = spec.model_copy(update={k: getattr(old, k) for k in own + ranged})
    head, before = record.head, {output.name: output for output in earlier.head.outputs}
    for kind, keys in (("axes", ("offset", "factor")), ("buttons", ("threshold",))):
        if parts := getattr(head, kind, ()):
            kept = (
                p.model_copy(update={k: getattr(before[p.name], k) for k in keys}) for p in parts
            )
            head = head.model_copy(update={kind: tuple(kept)})
    return record.with_values(values).model_copy(update={"head": head})
