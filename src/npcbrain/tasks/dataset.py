"""A task and its tables, checked against each other and turned into arrays."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from npcbrain.brain.decision import overruled_rows
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.examples import Excerpt
from npcbrain.brain.fields import BOOLEAN_WORDS, Flags, Floats, Indices, find_name, fold
from npcbrain.brain.heads import AxesHead, ChoiceHead, Head, Section, output_rules, sections
from npcbrain.brain.inputs import ABSENT_WORDS, Input
from npcbrain.brain.limits import MAX_CELLS
from npcbrain.brain.memory import Recall
from npcbrain.brain.record import Record, TableLayout
from npcbrain.tasks.derived import value_columns, with_ranges, with_rules
from npcbrain.tasks.outputs import Array, entry_of, extent, group_entry, read_outputs
from npcbrain.tasks.patterns.cells import Conditions
from npcbrain.tasks.patterns.layout import Design, as_design, lacking
from npcbrain.tasks.patterns.results import read_results
from npcbrain.tasks.patterns.rows import describe, with_guessed_ranges, with_rows
from npcbrain.tasks.patterns.signs import SMALL_TABLE as SMALL_TABLE
from npcbrain.tasks.roles import Roles, assign_roles, without_bookkeeping
from npcbrain.tasks.tables import moments, values
from npcbrain.tasks.tables.cells import Column
from npcbrain.tasks.tables.chart import refuse_chart, unfolded
from npcbrain.tasks.tables.conditions import ANY_WORDS
from npcbrain.tasks.tables.spelling import PARTS_OF_ONE, is_target_name, is_value
from npcbrain.tasks.tables.states import targets_of
from npcbrain.tasks.tables.table import Table, read_tables
from npcbrain.tasks.task import Task, TaskInput, entry_for

_RULE_FIELDS = ("actions", "groups", "buttons", "always", "states", "expectations", "derived")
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
    if design := as_design(task, table):
        return _load_design(design, noted)
    unrecorded = _unrecorded(task, table, task.inputs)
    table = table.with_columns(dict.fromkeys(unrecorded, Column.of_word(len(table), "")))
    roles = assign_roles(task, table)
    if task.clock in unrecorded and task.clock not in task.inputs:
        roles.inputs.sort(key=lambda name: name == task.clock)
    weights = _weights(task, table)
    inputs, raw, inferred = _read_inputs(task, table, roles, unrecorded)
    head, targets = read_outputs(task, table, roles, weights)
    inferred += noted + _inferred_outputs(task, roles, inputs, head)
    measured = [spec.name for spec in inputs if not spec.values] + roles.axes
    units = {name: found.unit for name in measured if (found := table.quantities(name))}
    record = with_rules(task, _outline(task, roles, inputs, head, units))
    if unrecorded:
        record = with_guessed_ranges(task, record, raw, unrecorded)
    return _moments(task, record, table, roles, (raw, targets, weights), unrecorded, inferred)


def is_designed(task: Task) -> bool:
    """Whether its data are a designer's table."""
    return bool(task.data and as_design(task, _open(task)))


def _weights(task: Task, table: Table) -> Floats:
    if not task.weight:
        return np.ones(len(table), np.float32)
    given = values.within(table, task.weight, 0, None)
    if not given.any():
        raise UserError(f"{table.paths[0]}: every weight in {task.weight!r} is 0.")
    return np.asarray(given / given.max(), np.float32)


def _unrecorded(task: Task, table: Table, inputs: Iterable[str]) -> list[str]:
    """The clock and the inputs that examples may lack, since only rules read them."""
    rules = task.model_dump_json(include={*_RULE_FIELDS}).lower()
    derived = " ".join(entry.text for entry in task.derived.values() if entry.net).lower()

    def reads(text: str, name: str) -> bool:
        return bool(re.search(rf"(?<!\w){re.escape(name.lower())}(?!\w)", text))

    names = [name for name in inputs if reads(rules, name) and not reads(derived, name)]
    if task.clock and not re.search(r"(since|held|smooth) ?\(", derived):
        names.append(task.clock)
    return lacking(task, table, names)


def _moments(
    task: Task,
    record: Record,
    table: Table,
    roles: Roles,
    arrays: tuple[Floats, Array, Floats],
    unrecorded: list[str],
    inferred: list[str],
) -> Dataset:
    """With each action beside the state that it answers, and all that is remembered there."""
    raw, targets, weights = arrays
    starts = moments.episode_starts(table, task.episode)
    remembers = any(spec.net and spec.op != "phase" for spec in record.memory)
    clocked = task.clock and task.clock not in unrecorded
    if task.is_timed and not (
        clocked or remembers or task.is_recording or (record.rows and not task.clock)
    ):
        # Single rows cannot show a duration, or a phase that they do not name.
        starts = np.ones(len(table), bool)
        hidden = [s.model_copy(update={"net": s.net and table.has(s.name)}) for s in record.memory]
        record = record.model_copy(update={"memory": tuple(hidden)})
    features = sum(spec.width for spec in record.values)
    if not features and task.memory != "auto":
        raise UserError(f"In {task.origin}, the net sees nothing. Take `net: false` off an input.")
    if len(table) * features > MAX_CELLS:
        raise UserError(
            f"{table.paths[0]}: {len(table):,} rows of {features:,} encoded inputs (a category "
            f"counts once per value) are past the limit of {MAX_CELLS:,} numbers. Use fewer rows."
        )

    spelled = moments.given_memory(record, table)
    table.release()
    table.names = [name for name in table.names if name not in unrecorded]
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
    for place in (n for n, spec in enumerate(record.inputs) if spec.name in unrecorded):
        _fill_in(record, states, targets, place)
        raw[:, place] = states[:, place]
    record = with_ranges(task, record, states, record.rows.conditions if record.rows else ())
    recorded = Excerpt(raw, results, starts)
    dataset = Dataset(
        task, record, states, targets, weights, ~starts, recorded, table, roles, inferred
    )
    on = (weights > 0) & ~_forbidden_rows(dataset)  # A weight of 0 switches a row off.
    if not on.all():
        dataset.keep(on)
    return dataset


def _fill_in(record: Record, states: Floats, targets: Array, place: int) -> None:
    """An input with no column gets, in each row, a value at which the rules let its action be."""
    spec = record.inputs[place]

    def hindered() -> Flags:
        barred = [rows for _, _, rows in _broken_rules(record, states, targets)]
        return np.asarray(np.any([overruled_rows(record, states, targets), *barred], axis=0))

    for value in (spec.max, spec.min) if place != record.clock else ():
        before, was = states[:, place].copy(), hindered()
        states[:, place] = value
        states[:, place] = np.where(was & ~hindered(), value, before)


def _load_design(design: Design, noted: list[str]) -> Dataset:
    task, table, roles = design.task, design.table, design.roles
    weights = np.ones(len(table), np.float32)
    if task.weight:  # A row that is no chance needs none.
        given = ~table.cells(task.weight).holding(("", *ANY_WORDS))
        weights[given] = _weights(task, table.only(task.weight, given)) if given.any() else 1
        table, weights = table.having(weights > 0), weights[weights > 0]
    played = None
    if task.examples:
        hints = replace(task.hints(), columns=(), header=None, sheet=None)
        played = read_tables(task.example_paths(), hints)
        if not task.episode and played.has("episode"):
            task = task.model_copy(update={"episode": played.own_name("episode")})
    entries = {name: entry_for(task.inputs, name) or TaskInput() for name in roles.inputs}
    columns = {n: Conditions(table, n, entry.type, entry.values) for n, entry in entries.items()}
    inputs = [describe(task, name, cells, played) for name, cells in columns.items()]
    head, results = read_results(task, table, roles, played)

    unrecorded, raw = list[str](), np.zeros((0, len(inputs)), np.float32)
    if played:
        unspoken = [name for name, cells in columns.items() if not any(cells.bounds())]
        unrecorded = _unrecorded(task, played, unspoken)
        played = played.with_columns(dict.fromkeys(unrecorded, Column.of_word(len(played), "")))
        told = {
            spec.name: entry.model_copy(update={"type": spec.type, "values": spec.values})
            for spec, entry in zip(inputs, entries.values(), strict=True)
        }
        reading = task.model_copy(update={"inputs": told})
        seen, raw, _ = _read_inputs(reading, played, roles, unrecorded)
        inputs = [
            spec.model_copy(update={"optional": spec.optional or other.optional, "net": other.net})
            for spec, other in zip(inputs, seen, strict=True)
        ]
    units = {name: cells.unit for name, cells in columns.items() if cells.unit}
    record = with_rules(task, _outline(task, roles, inputs, head, units))
    record = with_rows(task, record, table, columns | design.values, results, weights)
    record = with_guessed_ranges(task, record, raw, roles.inputs)

    inferred = noted + design.inferred
    for spec in record.inputs:
        entry, unit = entries[spec.name], units.get(spec.name)
        if not (entry.values or (entry.type and not spec.values) or spec.name == task.clock):
            kind = describe_input(spec) if spec.values else spec.type
            inferred.append(f"input {spec.name}: {kind}{_unit_note(unit)}")
    inferred += _inferred_outputs(task, roles, inputs, head)
    if played:
        played.warnings[:0] = table.warnings
        weighted = task.weight and played.has(task.weight)
        weights = _weights(task, played) if weighted else np.ones(len(played), np.float32)
        arrays = raw, targets_of(record, played), weights
        return _moments(task, record, played, roles, arrays, unrecorded, inferred)

    states, none = np.zeros((0, len(record.state)), np.float32), np.zeros(0, bool)
    record = with_ranges(task, record, states, record.rules)
    table = table.having(np.zeros(len(table), bool))
    table.names = [name for name in table.names if name not in design.added]
    table.release()
    taken = np.zeros((0, len(results[0])), np.float32)
    targets = taken if roles.kind == "mixed" else sections(head)[0].of(taken)
    rows = Excerpt(raw, taken, none)
    return Dataset(task, record, states, targets, weights[:0], none, rows, table, roles, inferred)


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


def _read_inputs(
    task: Task, table: Table, roles: Roles, unrecorded: list[str]
) -> tuple[list[Input], Floats, list[str]]:
    """The inputs, their values [rows, inputs], and what was inferred."""
    raw = np.empty((len(table), len(roles.inputs)), np.float32)
    inputs, inferred = [], []
    clock = find_name(task.clock, roles.inputs) if task.clock else None
    for index, name in enumerate(roles.inputs):
        entry = entry_for(task.inputs, name) or TaskInput()
        if name in unrecorded:
            spec = describe(task, name, None, None).model_copy(update={"net": False})
            raw[:, index] = spec.min if index == clock else np.clip(0, spec.min, spec.max)
            inputs.append(spec)
            continue
        if index == clock:
            spec, raw[:, index] = _read_clock(task, table, name, entry)
            inputs.append(spec)
            continue
        worded = bool(entry.values) or entry.type == "category"
        worded = worded or (not entry.type and values.is_category(table, name))
        absent = moments.absent_cells(table, name, worded)
        often = len(table) > SMALL_TABLE and absent.sum() >= _LEAST_ABSENT
        often = often or task.is_recording or bool(task.examples)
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
            found = None if spec.values else table.quantities(name)
            unit = _unit_note(found.unit if found else None)
            inferred.append(f"input {name}: {describe_input(spec)}{unit}{gaps}")
    return inputs, raw, inferred


def _read_clock(task: Task, table: Table, name: str, entry: TaskInput) -> tuple[Input, Any]:
    spec, times = _read_input(table, name, TaskInput(type=entry.type or "float"), False)
    exact, rounded = np.diff(times), np.diff(times.astype(np.float32))
    if (
        not task.delta
        and (exact > 0).any()
        and np.median(np.abs(rounded / np.where(exact > 0, exact, np.nan) - 1)[exact > 0]) > 0.1
    ):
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


def _unit_note(unit: str | None) -> str:
    if not unit:
        return ""
    return f", where {PARTS_OF_ONE[unit]:g}{unit} is 1" if unit in PARTS_OF_ONE else f", in {unit}"


def describe_input(spec: Input) -> str:
    if spec.values:
        return f"category of {listing(spec.values)}"
    return "bool" if spec.type == "bool" else f"{spec.type} from {spec.min:g} to {spec.max:g}"


def _open(task: Task) -> Table:
    if task.data:
        table = read_tables(task.paths(), task.hints())
        others = set(map(fold, [*task.inputs, *task.derived, *task.states, *task.ignore]))
        if task.chart:
            return unfolded(table, task.chart, (*task.target, "action")[0], others)
        if not (task.target or task.kind or set(task.declared_kinds) - {"actions"}):
            refuse_chart(table, others)
        return table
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


def _broken_rules(
    record: Record, states: Floats, targets: Array
) -> Iterator[tuple[Section, int, Flags]]:
    """For each output that has a rule, the rows that take it against that rule."""
    for section in sections(record.head):
        own = section.of(targets)
        for index, rule in enumerate(output_rules(section.head)):
            if rule:
                chosen = own == index if own.ndim == 1 else own[:, index]
                yield section, index, chosen & ~rule.holds(states)


def _forbidden_rows(dataset: Dataset) -> Flags:
    """Rows that take what a rule forbids. They are refused, unless the player cannot have known:
    a lag has paired the action with an earlier state, or the rule is a designer's afterthought."""
    found, task, record = np.zeros(len(dataset), bool), dataset.task, dataset.record
    for section, index, rows in _broken_rules(record, dataset.states, dataset.targets):
        output, rule = section.head.outputs[index].name, output_rules(section.head)[index]
        entry = entry_of(task, section.name, section.head, output)
        if rule and rows.any() and not (task.lag or record.rows or entry.cooldown or entry.lasts):
            columns = dataset.roles.groups.get(section.name, ())
            fault = f"the row takes {output!r}, which its rule ({rule.text}) forbids there."
            column = columns[0] if len(columns) == 1 else output
            values.refuse(dataset.table, column, rows, f"{fault} Mend the row or the rule.")
        found |= rows
    if found.any():
        dataset.inferred.append(f"{found.sum():,} rows are left out: a rule forbids their action")
    return found
