"""A task and its tables, checked against each other and turned into arrays."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from npcbrain.brain.decision import overruled_rows
from npcbrain.brain.errors import UserError
from npcbrain.brain.examples import Excerpt
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.fields import Flags, Floats, Indices, find_name, fold
from npcbrain.brain.heads import Array, Head, Section, output_rules, picks_of, sections
from npcbrain.brain.inputs import Input
from npcbrain.brain.items import Items
from npcbrain.brain.limits import MAX_CELLS
from npcbrain.brain.memory import Recall
from npcbrain.brain.pooling import Layout
from npcbrain.brain.record import ItemList, Record, TableLayout
from npcbrain.tasks.derived import value_columns, with_guessed_ranges, with_ranges, with_rules
from npcbrain.tasks.inputs import inferred_input, read_input
from npcbrain.tasks.lists import length_input, picks_for, read_lists, with_lists, with_picks
from npcbrain.tasks.outputs import entry_of, inferred_outputs, read_head
from npcbrain.tasks.patterns.cells import Conditions
from npcbrain.tasks.patterns.design import as_design, lacking
from npcbrain.tasks.patterns.rows import with_rows
from npcbrain.tasks.roles import Roles, assign_roles, without_bookkeeping
from npcbrain.tasks.tables import values
from npcbrain.tasks.tables.chart import refuse_chart, unfolded
from npcbrain.tasks.tables.conditions import ANY
from npcbrain.tasks.tables.reading import read_tables
from npcbrain.tasks.tables.states import answered_rows, episode_starts, given_memory, targets_of
from npcbrain.tasks.tables.table import Table
from npcbrain.tasks.task import Task, TaskInput


@dataclass
class Dataset:
    """Its rows are the examples. Those of a designer's table are in the record."""

    task: Task
    record: Record  # all that the task fixes: it is not yet scaled, and has no net
    states: Floats  # [rows, state]
    targets: Array  # action indices [rows]; flags or values [rows, results]
    weights: Floats  # [rows], as the table gives them
    follows: Flags  # [rows]: the row before it is the moment before, if this is a recording
    moments: Excerpt  # with the rows that are switched off, which a memory goes through too
    table: Table  # for names and places only: it has no cells
    roles: Roles
    inferred: list[str]  # sentences, printed before training
    kept: Indices  # [rows]: each one's moment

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

    def values(self) -> Floats:
        """[rows, values]"""
        return value_columns(self.record, self.states)

    def keep(self, rows: Flags) -> None:
        self.kept = self.kept[rows]
        self.follows, self.table = (self.follows & np.roll(rows, 1))[rows], self.table.having(rows)
        self.states, self.targets, self.weights = (
            self.states[rows],
            self.targets[rows],
            self.weights[rows],
        )


def load_dataset(task: Task) -> Dataset:
    """Where `memory` or `lag` is `auto`, the rows are as they are without either."""
    if task.only_picks_by_rule and task.data:
        table = _open(task)
        roles = assign_roles(without_bookkeeping(task, table)[0], table)
        if roles.targets == roles.picks:  # Its examples can only show what the inputs are.
            kinds = {x: TaskInput(type="list" if x in table.items else None) for x in roles.inputs}
            changes = {"data": (), "examples": task.data, "inputs": kinds | task.inputs}
            task = task.model_copy(update=changes)
    table = _open(task)
    task = task.told(table.says)
    task, picks = with_picks(task, table)
    task, inferred = without_bookkeeping(task, table)
    cells: dict[str, Conditions] = {}
    if design := as_design(task, table):
        task, roles, examples = design.task, design.roles, table.having(np.zeros(0, int))
        for name, entry in zip(roles.inputs, map(task.input, roles.inputs), strict=True):
            kind = "int" if entry.type == "list" else entry.type
            cells[name] = Conditions(task, design.table, name, kind, entry.values)
        inferred += design.inferred
        if task.examples:
            hints = replace(task.hints(), columns=(), header=None, sheet=None)
            examples = with_lists(task, read_tables(task.example_paths(), hints))
            examples.warnings[:0] = table.warnings
            if not task.episode and examples.has("episode"):
                task = task.model_copy(update={"episode": examples.own_name("episode")})
        unrecorded = _unrecorded(task, examples, [n for n in cells if not cells[n].bounds])
    else:
        examples, unrecorded = table, _unrecorded(task, table, task.inputs)
        roles = assign_roles(task, table.filled(unrecorded, ""))
    examples.warnings += roles.warnings
    if task.clock and not (table.has(task.clock) or task.clock in task.inputs):
        roles.inputs.sort(key=lambda name: name == task.clock)

    raw, inputs, units = np.empty((len(examples), len(roles.inputs)), np.float32), [], {}
    listed = [name for name in roles.inputs if name in (*task.lists, *examples.items)]
    for column, name in zip(raw.T, roles.inputs, strict=True):
        if name in listed:
            inputs.append(length_input(name, 0))
            continue
        if examples and name not in unrecorded:
            examples.column(name)  # refuses one that is lacking
        spec, column[:] = read_input(task, name, cells.get(name), examples)
        inputs.append(spec)
        if not spec.values and table.has(name):
            units[name] = cells[name].unit if design else table.cells(name).unit
        inferred += inferred_input(
            task,
            spec,
            units.get(name),
            np.isnan(column).sum(),
            not design and name not in unrecorded,
        )
    every, raw, lists, told = read_lists(task, inputs, raw, examples, listed)
    inferred += told + picks
    units |= {name: table.cells(name).unit for name in roles.axes if not design}
    weights = np.ones(len(examples), np.float32)
    if task.weight and examples and (examples.has(task.weight) or not design):
        weights = values.weights(examples, task.weight)
    head = read_head(
        task,
        roles,
        design.table if design else None,
        examples,
        weights,
        picks_for(task, dict(zip(listed, lists, strict=True))),
    )
    inferred += inferred_outputs(task, roles, inputs, head)

    record = with_rules(task, _outline(task, roles, every, lists, head, units))
    if design:
        record = with_rows(design, record, cells)
    guessed = [spec.name for spec in every if not (spec.item is not None and examples)]
    record = with_guessed_ranges(task, record, raw, guessed if design else unrecorded)
    dataset = _moments(task, record, examples, roles, raw, weights, inferred)
    on = (dataset.weights > 0) & ~_forbidden_rows(dataset)  # A weight of 0 switches a row off.
    if not on.all():
        dataset.keep(on)
    return dataset


def is_designed(task: Task) -> bool:
    """Whether its data are a designer's table."""
    return bool(task.data and as_design(task, _open(task)))


def _open(task: Task) -> Table:
    if not task.data and task.only_picks_by_rule and task.inputs:  # one row, for any state
        return Table.of(Path(task.origin), [], [], [1]).filled(task.inputs, ANY)
    if not task.data:
        # A risk neuron that is set by hand needs no table, if the task leaves nothing to infer.
        if not (task.inputs and task.actions and all(e.is_described for e in task.inputs.values())):
            raise UserError(
                f"In {task.origin}, `data` is missing. Name the table of examples there."
            )
        return Table.of(task.folder, [], [], []).filled(
            [*task.inputs, *(task.target or task.actions)], ""
        )
    table = with_lists(task, read_tables(task.paths(), task.hints()))
    others = set(map(fold, [*task.inputs, *task.derived, *task.states, *task.ignore]))
    if task.chart:
        return unfolded(table, task.chart, (*task.target, "action")[0], others)
    if not (task.target or task.kind or set(task.declared_kinds) - {"actions"}):
        refuse_chart(table, others)
    return table


def _unrecorded(task: Task, table: Table, inputs: Iterable[str]) -> list[str]:
    """The clock and the inputs that examples may lack, since only rules read them."""
    fields = {"actions", "groups", "buttons", "always", "states", "expectations", "derived"}
    rules = task.model_dump_json(include=fields)
    derived = " ".join(entry.text for entry in task.derived.values() if entry.net)

    def reads(text: str, name: str) -> bool:
        return bool(re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", text))

    names = [name for name in inputs if reads(rules, name) and not reads(derived, name)]
    if task.clock and not re.search(r"(?i)(since|held|smooth) ?\(", derived):
        names.append(task.clock)
    return lacking(task, table, names)


def _outline(
    task: Task,
    roles: Roles,
    inputs: tuple[Input, ...],
    lists: list[Items],
    head: Head,
    units: dict[str, str],
) -> Record:
    layout = TableLayout(
        target=roles.label,
        columns=task.columns,
        encoding=task.encoding,
        units={name: unit for name, unit in units.items() if unit} or None,
        episode=task.episode,
        lag=0 if task.lag == "auto" else task.lag,
    )
    return Record.model_construct(  # type: ignore[call-arg]
        name=task.name,
        inputs=inputs,
        lists=tuple(ItemList(items=items) for items in lists),
        clock=find_name(task.clock, roles.inputs) if task.clock else None,
        delta=task.delta,
        head=head,
        sample=bool(task.sample),
        out_of_range=task.out_of_range,
        table=layout,
        layers=(),
    )


def _moments(
    task: Task,
    record: Record,
    table: Table,
    roles: Roles,
    raw: Floats,
    weights: Floats,
    inferred: list[str],
) -> Dataset:
    """With each action beside the state that it answers, and all that is remembered there."""
    states, starts = np.zeros((0, len(record.state)), np.float32), np.zeros(0, bool)
    targets = record.head.typed(np.zeros((0, sections(record.head)[-1].results.stop), np.float32))
    if table:
        targets, starts = targets_of(record, table), episode_starts(table, task.episode)
        clocked = table.has(task.clock) if task.clock else record.rows
        remembers = any(spec.net and spec.op != "phase" for spec in record.memory)
        if task.is_timed and not (clocked or remembers or task.is_recording):
            # Single rows cannot show a duration, or a phase that they do not name.
            starts[:] = True
            memory = (
                s.model_copy(update={"net": s.net and table.has(s.name)}) for s in record.memory
            )
            record = record.model_copy(update={"memory": tuple(memory)})
        _check_features(task, record, table)

        given = given_memory(record, table)
        if (lag := record.table.lag) < 0:  # An episode's first row is still remembered.
            targets, weights = np.roll(targets, 1, axis=0), np.roll(weights, 1) * ~starts
        elif lag:
            rows = answered_rows(starts, lag)
            raw, starts, table = raw[rows], starts[rows], table.having(rows)
            targets, weights = targets[rows + lag], weights[rows + lag]
            given = {place: (on[rows], own[rows]) for place, (on, own) in given.items()}
        if not weights.any():
            raise UserError(f"{table.paths[0]}: no episode is longer than the lag of {lag} rows.")
        recall = Recall(record.inputs, record.memory, record.clock, record.delta)
        states = recall.recorded(raw, starts, _results(targets), given) if record.memory else raw
        for place, spec in enumerate(record.given):
            if not table.has(spec.name) and place != record.clock:
                raw[:, place] = _fill_in(record, states, targets, place)
    record = with_ranges(task, record, states, record.rules if record.rows else ())
    recorded, table = Excerpt(raw, _results(targets), starts), replace(table, columns=[])
    return Dataset(
        *(task, record, states, targets, weights, ~starts, recorded, table, roles, inferred),
        kept=np.arange(len(states)),
    )


def _results(targets: Array) -> Array:
    return targets[:, None] if targets.ndim == 1 else targets


def _check_features(task: Task, record: Record, table: Table) -> None:
    features = Layout(record).width
    if not features and task.memory != "auto":
        raise UserError(f"In {task.origin}, the net sees nothing. Take `net: false` off an input.")
    if len(table) * features > MAX_CELLS:
        raise UserError(
            f"{table.paths[0]}: {len(table):,} rows of {features:,} encoded inputs (a category "
            f"counts once per value) are past the limit of {MAX_CELLS:,} numbers. Use fewer rows."
        )


def _fill_in(record: Record, states: Floats, targets: Array, place: int) -> Floats:
    """An input with no column gets, in each row, a value at which the rules let its action be."""

    def hindered() -> Flags:
        barred = [rows for _, _, rows in _broken_rules(record, states, targets)]
        return np.asarray(np.any([overruled_rows(record, states, targets), *barred], axis=0))

    for value in (record.inputs[place].max, record.inputs[place].min):
        before, was = states[:, place].copy(), hindered()
        states[:, place] = value
        states[:, place] = np.where(was & ~hindered(), value, before)
    return states[:, place]


def _broken_rules(
    record: Record, states: Floats, targets: Array
) -> Iterator[tuple[Section, int, Flags]]:
    """For each output that has a rule, the rows that take it against that rule."""
    for section in sections(record.head):
        taken = section.head.taken(section.of(targets))
        for index, rule in enumerate(output_rules(section.head)):
            if rule:
                yield section, index, taken[:, index] & ~rule.holds(states)


def _forbidden_rows(dataset: Dataset) -> Flags:
    """Rows that take what a rule forbids. They are refused, unless the player cannot have known:
    a lag has paired the action with an earlier state, or the rule is a designer's afterthought."""
    found, task, record = np.zeros(len(dataset), bool), dataset.task, dataset.record
    for section, index, rows in _broken_rules(record, dataset.states, dataset.targets):
        output: Any = section.head.outputs[index]
        entry = entry_of(task, section, output.name)
        if rows.any() and not (task.lag or record.rows or entry.cooldown or entry.lasts):
            columns = dataset.roles.groups.get(section.name, ())
            dataset.table.refuse(
                columns[0] if len(columns) == 1 else output.name,
                rows,
                f"the row takes {output.name!r}, which its rule ({output.requires.text}) forbids "
                "there. Mend the row or the rule.",
            )
        found |= rows
    for pick, section in picks_of(record.head):
        permitted, taken = (
            pick.permitted(dataset.states, Node.evaluate),
            section.of(dataset.targets),
        )
        rows, none = ~permitted[np.arange(len(taken)), taken], taken == pick.fallback
        if pick.least:
            continue
        if (rows & none).any():
            dataset.inferred.append(
                f"{(rows & none).sum():,} rows leave {pick.name} empty, and teach it nothing: it "
                "takes an item whenever its `requires` allows one"
            )
        if (rows & ~none).any() and not (task.lag or record.rows):
            fault = "the row picks an item which the pick's `requires` forbids there."
            dataset.table.refuse(pick.name, rows & ~none, f"{fault} Mend the row or the rule.")
        found |= rows & ~none
    if found.any():
        dataset.inferred.append(f"{found.sum():,} rows are left out: a rule forbids their action")
    return found
