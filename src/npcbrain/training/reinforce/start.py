"""Where play starts: from a new net or a taught brain, and within a table's rows or not."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from npcbrain.audit.rows import check_rows
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Flags, Floats
from npcbrain.brain.heads import axes_of
from npcbrain.brain.limits import MAX_STEPS, MAX_WEIGHTS
from npcbrain.brain.pooling import Layout
from npcbrain.brain.record import Record
from npcbrain.envs import game_name
from npcbrain.envs.game import Game
from npcbrain.envs.outline import outline, table_in, with_zero_net
from npcbrain.envs.spaces import axis_between
from npcbrain.envs.wiring import GAME_INPUTS
from npcbrain.tasks.dataset import Dataset
from npcbrain.tasks.derived import rule_cuts, with_ranges
from npcbrain.tasks.guards import with_guards
from npcbrain.tasks.scaling import with_fine_copies
from npcbrain.tasks.task import Task, TaskInput
from npcbrain.training.designed import without_net
from npcbrain.training.models import check_size
from npcbrain.training.reinforce.scales import Scales, with_added_values
from npcbrain.training.reinforce.settings import PlayModel, PlaySettings
from npcbrain.training.reinforce.warm_start import sources, with_game_inputs, with_net_of

_HIDDEN, _ITEMS = (64, 64), (32, 32)
# A task that has one of these replaces the names and the rules of an earlier brain.
_DESCRIBING = (
    *("inputs", "clock", "constants", "states", "derived"),
    *("always", "expectations", "valid_when", "fallback", "declared_kinds"),
)


@dataclass(frozen=True)
class Start:
    task: Task
    record: Record  # with the earlier brain's net, or one of zeros
    earlier: Record | None = None
    rows: Floats | None = None  # [rows, the earlier state]: what that was taught on
    table: Record | None = None  # one that leaves nothing open, and whose place the net takes
    examples: Dataset | None = None  # for a table's open cells

    @property
    def fixed(self) -> Flags:
        """[values]: it keeps the earlier brain's scale and range."""
        if not self.earlier:
            return np.zeros(len(self.record.values), bool)
        return np.array([source is not None for source in sources(self.record, self.earlier)])

    def fitted_to(self, looked: Floats, most_weights: int | None) -> Record:
        """The record, with the ranges and the fine copies that a first look at the game asks for.

        Games often do not keep to their own bounds, so only those of the task are held to.
        """
        values, left = list(with_ranges(self.task, self.record, looked).values), []
        for place, (spec, kept) in enumerate(zip(self.record.values, self.fixed, strict=True)):
            entry = self.task.entry_of(spec)
            is_number = place < len(self.record.inputs) and spec.type in ("int", "float")
            if kept:
                values[place] = spec
                left.append(spec.name)
            elif is_number and spec.net and None in (entry.min, entry.max):
                values[place] = spec.model_copy(update={"declared": False})
        record = self.record.with_values(values)
        if record.pools:  # All its nets would have to make room for a copy.
            return record
        scales = Scales(record, self.fixed)
        scales.observe(looked)
        copied = with_fine_copies(scales.scaled(), looked, left, final=False)
        wider = with_added_values(record, copied.values[len(values) :])
        return wider if wider.weight_count <= (most_weights or MAX_WEIGHTS) else record

    def anchor_states(self, visited: Floats, random: np.random.Generator) -> Floats:
        """The earlier brain's rows. What they lack comes from `visited`, and a brain with no rows
        beside it is held to what it does in those."""
        if not self.earlier or self.rows is None or not len(self.rows):
            return visited
        states = visited[random.integers(len(visited), size=max(len(self.rows), len(visited)))]
        for place, source in enumerate(sources(self.record, self.earlier)[: states.shape[1]]):
            if source is not None and source < self.rows.shape[1]:
                states[:, place] = np.resize(self.rows[:, source], len(states))
        return states


def find_start(
    task: Task, game: Game, settings: PlaySettings, earlier: Record | None, rows: Floats | None
) -> Start:
    """With the task's names, rules and table if it gives any, and otherwise the earlier brain's."""
    dataset = table_in(task, game)
    if dataset is not None:
        record = dataset.record
    elif not earlier or task.memory == "auto" or any(getattr(task, key) for key in _DESCRIBING):
        record = outline(task, game)
    else:
        record = with_game_inputs(earlier, game)
        declared = (spec for spec in earlier.inputs if spec.declared and not spec.values)
        inputs = {spec.name: TaskInput(min=spec.min, max=spec.max) for spec in declared}
        sample = True if earlier.rows and earlier.sample and task.sample is None else task.sample
        task = task.model_copy(update={"inputs": inputs, "sample": sample})
    if earlier and earlier.rows and not record.rows:
        raise UserError(
            f"{earlier.name} has a table, and {task.origin} has none. Name the table under `data`, "
            "or leave out the task."
        )
    # A game calls an export by its name, so that stays unless a task gives another.
    name = earlier.name if earlier and task.name == game_name(game.name) else task.name
    record = record.model_copy(update={"name": name})
    record, table = with_guards(record) if settings.train.repair else record.unguarded, None
    is_closed = record.rows and not (record.rows.open_lines or record.learns_picks)
    if is_closed and check_rows(record).covered is not False:
        table, record = without_net(record), _without_rows(record)

    if earlier and earlier.layers and not earlier.settings.get("guesses"):
        return Start(task, with_net_of(record, earlier, task.origin), earlier, rows, table)
    return Start(task, _with_new_net(record, settings.model), table=table, examples=dataset or None)


def _without_rows(record: Record) -> Record:
    """Its net is to see the game's inputs and all that the rows read, with a step at each cut."""
    assert record.rows
    conditions = record.rows.conditions
    read = {node.index for condition in conditions for node in condition.tree.walk()}
    values = []
    for place, cuts in enumerate(rule_cuts(record, conditions)):
        spec, remembered = record.values[place], len(record.inputs) <= place < len(record.state)
        seen = spec.net or place in read or not (remembered or place == record.clock)
        seen &= all(place != each.items.length for each in record.lists)
        steps = () if record.lists else tuple(cuts[:MAX_STEPS])
        values.append(spec.model_copy(update={"net": seen, "steps": steps}))
    return record.with_values(values).model_copy(update={"rows": None})


def _with_new_net(record: Record, model: PlayModel) -> Record:
    hidden, head = _HIDDEN if model.hidden is None else model.hidden, record.head
    model = model.model_copy(update={"items": model.items or _ITEMS, "pool": model.pool or "both"})
    pooling = model.pooling(Layout(record)) if record.pools else None
    first, last = pooling.ends if pooling else (sum(x.width for x in record.values), head.units)
    check_size([first, *hidden, last], model.max_weights, pooling)
    if axes := axes_of(head):
        ranged = tuple(axis_between(axis.name, axis.min, axis.max, axis.rest) for axis in axes)
        head = head.model_copy(update={"axes": ranged})
    notes = {key: note for key, note in record.settings.items() if key == GAME_INPUTS}
    record = record.model_copy(update={"head": head, "settings": notes})
    return with_zero_net(record, hidden, model.activation, pooling)
