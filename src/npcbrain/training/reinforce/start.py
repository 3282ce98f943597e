"""Where play starts: from random weights or a taught brain, and within a table's rows or not."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from npcbrain.audit.rows import check_rows
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import Doubles, Flags, Floats, find_name
from npcbrain.brain.heads import result_names
from npcbrain.brain.limits import MAX_STEPS, MAX_WEIGHTS
from npcbrain.brain.record import Learning, Record
from npcbrain.envs import game_name
from npcbrain.envs.game import Game
from npcbrain.envs.outline import outline, with_zero_net
from npcbrain.envs.spaces import axis_between
from npcbrain.envs.table import table_in
from npcbrain.envs.wiring import GAME_INPUTS, Wiring
from npcbrain.tasks.derived import rule_cuts, with_ranges
from npcbrain.tasks.guards import with_guards
from npcbrain.tasks.scaling import with_copies_of, with_fine_copies
from npcbrain.tasks.task import Task, TaskInput
from npcbrain.training.models import check_size
from npcbrain.training.reinforce.policy import Policy
from npcbrain.training.reinforce.scales import Scales
from npcbrain.training.reinforce.settings import PlayModel, PlaySettings

_HIDDEN = (64, 64)
_LOG_STD, _TAUGHT_LOG_STD = -0.5, -1.5  # of an axis, where 1 is half of its range
_LEAD = 2.0  # of a taught brain's typical decision, in logits
_SCALES = ("offset", "factor", "steps")
_DESCRIBING = (
    *("inputs", "clock", "constants", "states", "derived"),
    *("always", "expectations", "valid_when", "fallback", "declared_kinds"),
)


@dataclass(frozen=True)
class Start:
    task: Task
    record: Record  # with a net of the right shape
    earlier: Record | None = None
    rows: Floats | None = None  # [rows, the earlier state]: what that was taught on
    table: Record | None = None  # one that leaves nothing open, and whose place the net takes
    examples: tuple[Floats, Doubles] | None = None  # states and results, for a table's open cells

    @property
    def is_untaught(self) -> bool:
        """Whether there is something to teach its net before play."""
        return not self.earlier and bool(self.table or self.examples)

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
        rules = self.earlier.model_copy(update={"rows": None}).rules if self.earlier else []
        lost = dict.fromkeys(rule.text for rule in rules if rule.text not in kept)
        return [f"The task lacks these rules of the earlier brain: {listing(lost)}."] if lost else []

    def initialise(self, policy: Policy, random: np.random.Generator) -> None:
        actor, earlier = policy.actor, self.earlier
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


def find_start(
    task: Task, game: Game, settings: PlaySettings, earlier: Record | None, rows: Floats | None
) -> Start:
    """With the task's names, rules and table if it gives any, and otherwise the earlier brain's."""
    dataset = table_in(task, game)
    described = dataset is not None or any(getattr(task, key) for key in _DESCRIBING)
    if described or not earlier:
        record = outline(task, game) if dataset is None else dataset.record
    else:
        record = _with_more_inputs(earlier, game)
        declared = (spec for spec in earlier.inputs if spec.declared and not spec.values)
        inputs = {spec.name: TaskInput(min=spec.min, max=spec.max) for spec in declared}
        sample = True if earlier.rows and earlier.sample and task.sample is None else task.sample
        task = task.model_copy(update={"inputs": inputs, "sample": sample})
    if earlier and earlier.rows and not record.rows:
        raise UserError(
            f"{earlier.name} has a table, and {task.origin} has none. Name the table under `data`, "
            "or leave out the task."
        )
    if earlier and task.name == game_name(game.name):  # A game calls an export by its name.
        record = record.model_copy(update={"name": earlier.name})
    else:
        record = record.model_copy(update={"name": task.name})
    record, table = with_guards(record) if settings.train.repair else record.unguarded, None
    if record.rows and not any(c.is_open for c in record.rows.cells) and check_rows(record).covered:
        table, record = _without_net(record), _without_rows(record)

    if earlier and earlier.layers and not earlier.settings.get("guesses"):
        if described:
            record = _like(with_copies_of(record, earlier), earlier, task.origin)
        return Start(task, _with_net_like(record, earlier), earlier, rows, table)
    examples = None
    if dataset is not None and len(dataset) and not table:
        examples = dataset.states, dataset.targets.reshape(len(dataset), -1).astype(np.float64)
    return Start(task, _with_new_net(record, settings.model), table=table, examples=examples)


def _without_net(record: Record) -> Record:
    values = [spec.model_copy(update={"net": False}) for spec in record.values]
    fields = {"model": "table", "learning": Learning(rule="cross_entropy", rate=0.01), "layers": ()}
    return record.with_values(values).model_copy(update=fields)


def _without_rows(record: Record) -> Record:
    """Its net is to see the game's inputs and all that the rows read, with a step at each cut."""
    assert record.rows
    conditions = record.rows.conditions
    read = {node.index for condition in conditions for node in condition.tree.walk()}
    values = []
    for place, cuts in enumerate(rule_cuts(record, conditions)):
        spec, remembered = record.values[place], len(record.inputs) <= place < len(record.state)
        seen = spec.net or place in read or not (remembered or place == record.clock)
        values.append(spec.model_copy(update={"net": seen, "steps": tuple(cuts[:MAX_STEPS])}))
    return record.with_values(values).model_copy(update={"rows": None})


def _with_new_net(record: Record, model: PlayModel) -> Record:
    hidden = _HIDDEN if model.hidden is None else model.hidden
    features = sum(spec.width for spec in record.values)
    check_size([features, *hidden, record.head.units], model.max_weights)
    head = record.head
    if axes := getattr(head, "axes", ()):  # The net's -1 and 1 are their ends.
        ranged = (axis_between(a.name, a.min, a.max).model_copy(update={"rest": a.rest}) for a in axes)
        head = head.model_copy(update={"axes": tuple(ranged)})
    notes = {key: note for key, note in record.settings.items() if key == GAME_INPUTS}
    record = record.model_copy(update={"head": head, "settings": notes})
    return with_zero_net(record, hidden, model.activation)


def _with_net_like(record: Record, earlier: Record) -> Record:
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
    sizes = [layer.units for layer in earlier.layers[:-1]]
    *layers, last = with_zero_net(record, sizes, hidden.pop() if hidden else "relu").layers
    last = last.model_copy(update={"activation": earlier.layers[-1].activation})
    kept = {"layers": (*layers, last), "learning": earlier.learning, "model": earlier.model}
    return record.model_copy(update=kept)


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
    if not record.layers:
        return Record.model_validate(fields | {"layers": ()})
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
