"""Where play starts: from random weights, or from a taught brain."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import Flags, Floats, find_name
from npcbrain.brain.heads import result_names
from npcbrain.brain.record import Record
from npcbrain.envs import game_name
from npcbrain.envs.game import Game
from npcbrain.envs.outline import outline, with_zero_net
from npcbrain.envs.wiring import Wiring
from npcbrain.tasks.task import Task
from npcbrain.training.models import check_size
from npcbrain.training.reinforce.policy import Policy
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

    @property
    def sources(self) -> list[int | None]:
        """For each value, the earlier brain's of that name."""
        names = [spec.name for spec in self.earlier.values] if self.earlier else []
        return [find_name(spec.name, names) for spec in self.record.values]

    @property
    def fixed(self) -> Flags:
        return np.array([source is not None for source in self.sources])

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
            for spec, source in zip(self.record.values, self.sources, strict=True)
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
            for place, source in enumerate(self.sources[: states.shape[1]]):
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
        record = _like(outline(task, game), earlier, task.origin)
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
