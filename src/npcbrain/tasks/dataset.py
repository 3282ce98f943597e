"""A task and its tables, checked against each other and turned into arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.examples import Excerpt
from npcbrain.brain.fields import BOOLEAN_WORDS, Flags, Floats, Indices, find_name
from npcbrain.brain.heads import AxesHead, ChoiceHead, Head, output_rules, sections
from npcbrain.brain.inputs import ABSENT_WORDS, Input
from npcbrain.brain.limits import MAX_CELLS
from npcbrain.brain.memory import Recall
from npcbrain.brain.record import Record, TableLayout
from npcbrain.tasks.derived import value_columns, with_ranges, with_rules
from npcbrain.tasks.outputs import extent, group_entry, read_outputs, refuse_forbidden
from npcbrain.tasks.patterns.cells import Cells, add_left_out_inputs, has_patterns
from npcbrain.tasks.patterns.results import read_results
from npcbrain.tasks.patterns.rows import read_rows
from npcbrain.tasks.roles import Roles, assign_roles, without_bookkeeping
from npcbrain.tasks.tables import moments, values
from npcbrain.tasks.tables.cells import Column
from npcbrain.tasks.tables.spelling import PARTS_OF_ONE, is_target_name, is_value
from npcbrain.tasks.tables.table import Table, read_tables
from npcbrain.tasks.task import Task, TaskInput, entry_for

SMALL_TABLE = 100  # Up to this many distinct states are a designer's table, and are all learned.
_FLAG_WORDS = {"0", "1", *BOOLEAN_WORDS}
_SAID_ABSENT = set(ABSENT_WORDS) - {"", "nan"}  # These are no slips.
_LEAST_ABSENT = 3  # Fewer empty cells in a long table are more likely slips.


@dataclass
class Dataset:
    task: Task
    record: Record  # all that the task fixes: it is not yet scaled, and has no net
    states: Floats  # [rows, state]
    targets: np.ndarray[Any, Any]  # action indices [rows]; flags or values [rows, results]
    weights: Floats  # [rows], as the table gives them
    follows: Flags  # [rows]: the row before it is the moment before, if this is a recording
    moments: Excerpt  # with the rows that are switched off, which a memory goes through too
    table: Table  # for names and places only: its cells are released
    roles: Roles
    inferred: list[str] = field(default_factory=list)  # sentences, printed before training

    def __len__(self) -> int:
        return len(self.states)

    @property
    def rows(self) -> int:
        """Of the table."""
        return len(self.record.rows.rows) if self.record.rows else len(self)

    @property
    def inputs(self) -> tuple[Input, ...]:
        return self.record.inputs

    @property
    def head(self) -> Head:
        return self.record.head

    @property
    def layout(self) -> TableLayout:
        return self.record.table

    def values(self) -> Floats:
        """[rows, values]"""
        return value_columns(self.record, self.states)

    def keep(self, rows: Flags) -> None:
        self.follows = (self.follows & np.roll(rows, 1))[rows]
        self.states, self.targets, self.weights = (
            array[rows] for array in (self.states, self.targets, self.weights)
        )
        self.table.files, self.table.lines = self.table.files[rows], self.table.lines[rows]


def load_dataset(task: Task) -> Dataset:
    """Where `memory` or `lag` is `auto`, the rows are as they are without either."""
    table = _open(task)
    task, noted = without_bookkeeping(task, table)
    left_out = add_left_out_inputs(task, table)
    roles = assign_roles(task, table)
    weights = np.ones(len(table), np.float32)
    if task.weight:
        given = values.within(table, task.weight, 0, None)
        if not given.any():
            raise UserError(f"{table.paths[0]}: every weight in {task.weight!r} is 0.")
        weights = (given / given.max()).astype(np.float32)
    if left_out or task.examples or has_patterns(task, table, roles.inputs):
        designed = _load_patterns(task, table.having(weights > 0), roles, left_out)
        designed.inferred += noted
        return designed
    inputs, raw, inferred = _read_inputs(task, table, roles)
    head, targets = read_outputs(task, table, roles, weights)
    inferred += noted + _inferred_outputs(task, roles, inputs, head)
    measured = [spec.name for spec in inputs if not spec.values] + roles.axes
    units = {name: found.unit for name in measured if (found := table.quantities(name))}
    record = with_rules(task, _outline(task, roles, inputs, head, units))
    features = sum(spec.width for spec in record.values)
    if not features and task.memory != "auto":
        raise UserError(f"In {task.origin}, the net sees nothing. Take `net: false` off an input.")
    if len(table) * features > MAX_CELLS:
        raise UserError(
            f"{table.paths[0]}: {len(table):,} rows of {features:,} encoded inputs (a category "
            f"counts once per value) are past the limit of {MAX_CELLS:,} numbers. Use fewer rows."
        )

    starts, spelled = (
        moments.episode_starts(table, task.episode),
        moments.given_memory(record, table),
    )
    table.release()
    if (lag := record.table.lag) < 0:  # An episode's first row is still remembered.
        targets, weights = np.roll(targets, 1, axis=0), np.roll(weights, 1) * ~starts
        if not weights.any():
            raise UserError(f"{table.paths[0]}: no episode has more than one row.")
    elif lag:
        rows = moments.answered_rows(starts, lag)
        if not weights[rows + lag].any():
            raise UserError(f"{table.paths[0]}: no episode is longer than the lag of {lag} rows.")
        raw, starts, targets, weights = (
            raw[rows],
            starts[rows],
            targets[rows + lag],
            weights[rows + lag],
        )
        table.files, table.lines = table.files[rows], table.lines[rows]
        spelled = {place: (on[rows], own[rows]) for place, (on, own) in spelled.items()}
    results = targets[:, None] if targets.ndim == 1 else targets
    recall = Recall(record.inputs, record.memory, record.clock, record.delta)
    states = recall.recorded(raw, starts, results, spelled) if record.memory else raw
    record = with_ranges(task, record, states)
    recorded = Excerpt(raw, results, starts)
    dataset = Dataset(
        task, record, states, targets, weights, ~starts, recorded, table, roles, inferred
    )
    on = (weights > 0) & ~_forbidden_rows(dataset)  # A weight of 0 switches a row off.
    if not on.all():
        dataset.keep(on)
    return dataset


def _load_patterns(task: Task, table: Table, roles: Roles, left_out: list[str]) -> Dataset:
    inferred = ["cells such as * and >2 cover many states, and the first row that fits wins"]
    inferred += [f"with no column, so * in every row: {listing(left_out)}"] * bool(left_out)
    inputs: list[Input] = []
    units: dict[str, str] = {}
    for name in roles.inputs:
        entry, cells = entry_for(task.inputs, name) or TaskInput(), Cells(table, name)
        inputs.append(cells.describe(entry))
        units |= {name: cells.unit} if cells.unit else {}
        if name == task.clock:
            inputs[-1] = Input(
                name=name, type=entry.type or "float", min=0, max=1, net=False, declared=False
            )
        elif not entry.is_described:
            inferred.append(f"input {name}: {describe_input(inputs[-1])}")
    head, results = read_results(task, table, roles)
    inferred += _inferred_outputs(task, roles, inputs, head)
    record = with_rules(task, _outline(task, roles, inputs, head, units))
    record = record.model_copy(update={"rows": read_rows(table, record, results)})
    states = np.zeros((0, len(record.state)), np.float32)
    record = with_ranges(task, record, states, [*record.rules])
    nothing = table.having(np.zeros(len(table), bool))
    nothing.names = [name for name in table.names if name not in left_out]
    nothing.release()
    taken, none = np.zeros((0, len(results[0])), np.float32), np.zeros(0, bool)
    targets = taken if roles.kind == "mixed" else sections(head)[0].of(taken)
    recorded = Excerpt(states[:, : len(inputs)], taken, none)
    weights = np.zeros(0, np.float32)
    return Dataset(task, record, states, targets, weights, none, recorded, nothing, roles, inferred)


def _outline(
    task: Task, roles: Roles, inputs: list[Input], head: Head, units: dict[str, str]
) -> Record:
    layout = TableLayout(
        target=roles.targets[0] if roles.labelled else None,
        columns=task.columns,
        encoding=task.encoding,
        units=units or None,
        episode=task.episode,
        lag=0 if task.lag == "auto" else task.lag,
    )
    return Record.model_construct(  # type: ignore[call-arg]
        name=task.name,
        inputs=tuple(inputs),
        clock=find_name(task.clock, roles.inputs) if task.clock else None,
        delta=task.delta,
        head=head,
        sample=bool(task.sample),
        out_of_range=task.out_of_range,
        table=layout,
        layers=(),
    )


def _read_inputs(task: Task, table: Table, roles: Roles) -> tuple[list[Input], Floats, list[str]]:
    """The inputs, their values [rows, inputs], and what was inferred."""
    raw = np.empty((len(table), len(roles.inputs)), np.float32)
    inputs, inferred = [], []
    clock = find_name(task.clock, roles.inputs) if task.clock else None
    for index, name in enumerate(roles.inputs):
        entry = entry_for(task.inputs, name) or TaskInput()
        if index == clock:
            spec, raw[:, index] = _read_clock(task, table, name, entry)
            inputs.append(spec)
            continue
        worded = bool(entry.values) or entry.type == "category"
        worded = worded or (not entry.type and values.is_category(table, name))
        absent = moments.absent_cells(table, name, worded)
        often = task.is_recording or (len(table) > SMALL_TABLE and absent.sum() >= _LEAST_ABSENT)
        often = often or table.column(name).holding(_SAID_ABSENT).any()
        optional = bool(absent.any() and often) if entry.optional is None else entry.optional
        present = ~absent | (not optional)
        if not present.any() and len(table) and not entry.is_described:
            raise UserError(
                f"{table.paths[0]}: the column {name!r} is empty throughout. Leave it out with "
                f"task.ignore=[{name}], or declare its type and its range."
            )
        raw[:, index] = np.nan
        own = table if present.all() else table.only(name, present)
        spec, raw[present, index] = _read_input(own, name, entry, worded)
        inputs.append(spec.model_copy(update={"optional": optional, "net": entry.net}))
        gaps = f", absent in {absent.sum():,} rows" * (optional and not entry.optional)
        if gaps or not (spec.declared and (entry.type or entry.values)):
            inferred.append(f"input {name}: {describe_input(spec)}{_unit_note(table, spec)}{gaps}")
    return inputs, raw, inferred


def _read_clock(task: Task, table: Table, name: str, entry: TaskInput) -> tuple[Input, Any]:
    if entry.optional or entry.values or entry.type in ("bool", "category"):
        raise UserError(f"In {task.origin}, the clock {name!r} must be a number, and never absent.")
    spec, times = _read_input(table, name, TaskInput(type=entry.type or "float"), False)
    exact, rounded = np.diff(times), np.diff(times.astype(np.float32))
    if (exact > 0).any() and np.median(
        np.abs(rounded / np.where(exact > 0, exact, np.nan) - 1)[exact > 0]
    ) > 0.1:
        raise UserError(
            f"{table.paths[0]}: the clock {name!r} reaches {spec.max:g}, where a 32-bit float "
            "cannot tell its moments apart. Count the time from the start of the game."
        )
    return spec.model_copy(update={"net": False}), times


def _inferred_outputs(task: Task, roles: Roles, inputs: list[Input], head: Head) -> list[str]:
    found = []
    for name, part, _, _ in sections(head):
        names = [output.name for output in part.outputs]
        if not isinstance(part, ChoiceHead):
            told = getattr(task, part.kind)
            found += [f"{part.kind}, one column each: {listing(names, 30)}"] * (not told)
        elif not group_entry(task, name).actions:
            columns = roles.groups[name]
            source = f" in column {columns[0]}" if len(columns) == 1 else ", one column each"
            found.append(f"actions{source}: {listing(names, 30)}")
    if not task.declared_kinds:
        if not task.target and len(roles.targets) == 1:
            found += _other_controls(inputs[-1], roles.targets[0], head)
        if offer := offer_of_target(task, roles, inputs, [each.name for each in head.outputs]):
            found.append(f"({offer})")
    for name, part, _, _ in sections(head):
        if isinstance(part, ChoiceHead) and not (task.fallback or group_entry(task, name).fallback):
            owner = f" of {name}" * (name != "action")
            found.append(f"fallback{owner}: {part.actions[part.fallback].name}")
    return found


def _other_controls(last_input: Input, target: str, head: Head) -> list[str]:
    """A table cannot show where its controls begin, so a hint is given where there may be more."""
    if isinstance(head, AxesHead) and last_input.type == "float":
        kind = "axes"
    elif last_input.type == "bool" and {a.name.lower() for a in head.outputs} <= _FLAG_WORDS:
        kind = "buttons"
    else:
        return []
    return [f"(if more columns are controls, name them: task.{kind}=[{last_input.name},{target}])"]


def offer_of_target(task: Task, roles: Roles, inputs: Sequence[Input], outputs: list[str]) -> str:
    """Where the table ends in numbers and has one column of words, that may be the target."""
    worded = [spec.name for spec in inputs if spec.values]
    given = task.target or task.declared_kinds
    named = any(is_target_name(name.partition(".")[0]) for name in roles.targets)
    if given or named or len(worded) != 1:
        return ""
    if roles.labelled and not all(is_value(name.lower()) for name in outputs):
        return ""
    value = f'"{worded[0]}"' if " " in worded[0] else worded[0]
    return f"if the words in {worded[0]} are the actions, say task.target={value}"


def _unit_note(table: Table, spec: Input) -> str:
    found = None if spec.values else table.quantities(spec.name)
    if not found:
        return ""
    whole = PARTS_OF_ONE.get(found.unit)
    return f", where {whole:g}{found.unit} is 1" if whole else f", in {found.unit}"


def describe_input(spec: Input) -> str:
    if spec.values:
        return f"category of {listing(spec.values)}"
    return "bool" if spec.type == "bool" else f"{spec.type} from {spec.min:g} to {spec.max:g}"


def _open(task: Task) -> Table:
    if task.data:
        return read_tables(task.paths(), task.hints())
    # A risk neuron that is set by hand needs no table, if the task leaves nothing to infer.
    described = all(entry.is_described for entry in task.inputs.values())
    if not (task.inputs and described and task.actions):
        raise UserError(f"In {task.origin}, `data` is missing. Name the table of examples there.")
    names = list(dict.fromkeys([*task.inputs, *(task.target or task.actions)]))
    nothing = Column(np.zeros(0), np.zeros(0, np.int32), [])
    rows: Indices = np.zeros(0, np.int64)
    return Table(names, [nothing] * len(names), [task.folder], rows, rows)


def _read_input(table: Table, name: str, entry: TaskInput, worded: bool) -> tuple[Input, Any]:
    ranged = (entry.min, entry.max) != (None, None)
    kind = entry.type or ("category" if worded else values.infer_type(table, name))
    if not entry.type and (ranged or (kind == "category" and not worded)) and kind != "int":
        kind = "int" if kind == "bool" else "float"
    if kind == "category":
        known = entry.values or tuple(values.sorted_labels(table, name))
        codes = values.indices(table, name, known, fix="not among the declared values")
        declared = bool(entry.values)
        top = len(known) - 1
        return Input(name=name, type=kind, min=0, max=top, values=known, declared=declared), codes
    if not entry.type:
        fix = "Mend the cell, or give the input `type: category` in a task."
        values.numbers(table, name, fix, inf=True)
    if kind == "bool":
        return Input(name=name, type=kind, min=0, max=1), values.flags(table, name)
    numbers = values.within(table, name, entry.min, entry.max, inf=True)
    if kind == "int" and (broken := numbers != np.floor(numbers)).any():
        fault = f"{numbers[broken.argmax()]:g} is not a whole number."
        values.refuse(table, name, broken, f"{fault} Mend it, or make the input a float.")
    low, high = extent(numbers, entry.min, entry.max)
    declared = None not in (entry.min, entry.max)
    return Input(name=name, type=kind, min=low, max=high, declared=declared), numbers


def _forbidden_rows(dataset: Dataset) -> Flags:
    """Rows that take what a rule forbids. They are refused, unless a lag has paired the action
    with an earlier state, in which it may well not have been possible yet."""
    found, roles = np.zeros(len(dataset), bool), dataset.roles
    for section in sections(dataset.head):
        name, part, targets = section.name, section.head, section.of(dataset.targets)
        for index, rule in enumerate(output_rules(part)):
            if not rule:
                continue
            chosen = targets == index if targets.ndim == 1 else targets[:, index]
            forbidden, output = chosen & ~rule.holds(dataset.states), part.outputs[index].name
            if forbidden.any() and not dataset.task.lag:
                columns = roles.groups.get(name, ()) if targets.ndim == 1 else ()
                column = columns[0] if len(columns) == 1 else output
                refuse_forbidden(dataset.table, column, forbidden, output, rule)
            found |= forbidden
    if found.any() and dataset.layout.lag:
        dataset.inferred.append(
            f"{found.sum():,} rows are left out: a rule forbids the action that follows them"
        )
    return found
