"""A task and its tables, checked against each other and turned into arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError, listing, suggestion
from npcbrain.brain.expressions.parser import parse_rule
from npcbrain.brain.expressions.tree import Rule
from npcbrain.brain.fields import BOOLEAN_WORDS, Floats, Indices, find_name, shortest
from npcbrain.brain.heads import (
    Action,
    ActionsHead,
    AxesHead,
    Axis,
    Button,
    ButtonsHead,
    Head,
    output_rules,
)
from npcbrain.brain.inputs import Input
from npcbrain.brain.limits import MAX_CATEGORIES, MAX_CELLS
from npcbrain.brain.record import Expectation, TableLayout
from npcbrain.tasks.roles import Roles, assign_roles
from npcbrain.tasks.tables import values
from npcbrain.tasks.tables.cells import Column
from npcbrain.tasks.tables.spelling import PARTS_OF_ONE, is_target_name, is_value
from npcbrain.tasks.tables.table import Table, read_tables
from npcbrain.tasks.task import Task, TaskAction, TaskAxis, TaskButton, TaskInput

_FLAG_WORDS = {"0", "1", *BOOLEAN_WORDS}


@dataclass
class Dataset:
    task: Task
    inputs: tuple[Input, ...]  # not yet scaled
    head: Head
    valid_when: Rule | None
    expectations: tuple[Expectation, ...]
    layout: TableLayout
    states: Floats  # [rows, inputs]
    targets: np.ndarray[Any, Any]  # action indices [rows]; flags or values [rows, outputs]
    weights: Floats  # [rows], as the table gives them
    table: Table  # for names and places only: its cells are released
    roles: Roles
    inferred: list[str] = field(default_factory=list)  # sentences, printed before training

    def __len__(self) -> int:
        return len(self.states)


def load_dataset(task: Task) -> Dataset:
    table = _open(task)
    roles = assign_roles(task, table)
    inferred: list[str] = []
    states = np.empty((len(table), len(roles.inputs)), np.float32)
    inputs = []
    for index, name in enumerate(roles.inputs):
        entry = entry_for(task.inputs, name) or TaskInput()
        spec, states[:, index] = _read_input(table, name, entry)
        inputs.append(spec)
        if not (spec.declared and (entry.type or entry.values)):
            inferred.append(f"input {name}: {describe_input(spec)}{_unit_note(table, spec)}")
    features = sum(spec.width for spec in inputs)
    if len(table) * features > MAX_CELLS:
        raise UserError(
            f"{table.paths[0]}: {len(table):,} rows of {features:,} encoded inputs (a category "
            f"counts once per value) are past the limit of {MAX_CELLS:,} numbers. Use fewer rows."
        )

    weights = np.ones(len(table), np.float32)
    if task.weight:
        given = values.within(table, task.weight, 0, None)
        if not given.any():
            raise UserError(f"{table.paths[0]}: every weight in {task.weight!r} is 0.")
        weights = (given / given.max()).astype(np.float32)
    head, targets = _read_outputs(task, table, roles, inputs, weights)
    names = [output.name for output in head.outputs]
    if not (task.actions or task.buttons or task.axes):
        source = f" in column {roles.targets[0]}" if roles.labelled else ", one column each"
        inferred.append(f"{roles.kind}{source}: {listing(names, 30)}")
        if not task.target and len(roles.targets) == 1:
            inferred += _other_controls(inputs[-1], roles.targets[0], head)
        if offer := offer_of_target(task, roles, inputs, names):
            inferred.append(f"({offer})")
    if isinstance(head, ActionsHead) and not task.fallback:
        inferred.append(f"fallback: {names[head.fallback]}")
    if task.fallback and roles.kind != "actions":
        raise UserError(f"In {task.origin}, only `actions` have a `fallback`. Remove it.")
    _check_rules(table, roles, head, states, targets)
    expectations = _read_expectations(task, inputs, names, roles)
    valid_when = _rule(task, "valid_when", task.valid_when, inputs)
    measured = [spec.name for spec in inputs if not spec.values]
    measured += roles.targets * (roles.kind == "axes")
    layout = TableLayout(
        target=roles.targets[0] if roles.labelled else None,
        columns=task.columns,
        encoding=task.encoding,
        units={name: found.unit for name in measured if (found := table.quantities(name))} or None,
    )
    table.release()
    dataset = Dataset(task, tuple(inputs), head, valid_when, expectations, layout, states, targets,
                      weights, table, roles, inferred)  # fmt: skip
    if not weights.all():  # A weight of 0 switches a row off.
        on = weights > 0
        dataset.states, dataset.targets, dataset.weights = states[on], targets[on], weights[on]
        table.files, table.lines = table.files[on], table.lines[on]
    return dataset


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
    given = task.target or task.actions or task.buttons or task.axes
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
    described = all(
        entry.values or entry.type == "bool" or (entry.type and None not in (entry.min, entry.max))
        for entry in task.inputs.values()
    )
    if not (task.inputs and described and task.actions):
        raise UserError(f"In {task.origin}, `data` is missing. Name the table of examples there.")
    names = list(dict.fromkeys([*task.inputs, *(task.target or task.actions)]))
    nothing = Column(np.zeros(0), np.zeros(0, np.int32), [])
    rows: Indices = np.zeros(0, np.int64)
    return Table(names, [nothing] * len(names), [task.folder], rows, rows)


def entry_for(entries: dict[str, Any], name: str) -> Any:
    """The task's entry for a column: its own, or that of the first pattern or vector it is in."""
    patterns = (
        entry
        for key, entry in entries.items()
        if fnmatchcase(name.lower(), key.lower()) or name.lower().startswith(f"{key.lower()}.")
    )
    return entries.get(name) or next(patterns, None)


def _rule(task: Task, place: str, text: str | None, inputs: list[Input]) -> Rule | None:
    try:
        return None if text is None else parse_rule(text, inputs)
    except UserError as error:
        raise UserError(f"In {task.origin}, {place}: {error}") from None


def _read_input(table: Table, name: str, entry: TaskInput) -> tuple[Input, np.ndarray[Any, Any]]:
    ranged = (entry.min, entry.max) != (None, None)
    kind = entry.type or ("category" if entry.values else values.infer_type(table, name))
    if not entry.type and ranged and kind != "int":
        kind = "int" if kind == "bool" else "float"
    if kind == "category":
        known = entry.values or tuple(values.sorted_labels(table, name))
        codes = values.indices(table, name, known, fix="not among the declared values")
        declared = bool(entry.values)
        top = len(known) - 1
        return Input(name=name, type=kind, min=0, max=top, values=known, declared=declared), codes
    if not entry.type:
        values.numbers(table, name, "Mend the cell, or give the input `type: category` in a task.")
    if kind == "bool":
        return Input(name=name, type=kind, min=0, max=1), values.flags(table, name)
    numbers = values.within(table, name, entry.min, entry.max)
    if kind == "int" and (broken := numbers != np.floor(numbers)).any():
        fault = f"{numbers[broken.argmax()]:g} is not a whole number."
        values.refuse(table, name, broken, f"{fault} Mend it, or make the input a float.")
    low, high = _extent(numbers, entry.min, entry.max)
    declared = None not in (entry.min, entry.max)
    return Input(name=name, type=kind, min=low, max=high, declared=declared), numbers


def _extent(numbers: np.ndarray[Any, Any], low: float | None, high: float | None) -> list[float]:
    return [
        shortest(numbers.min() if low is None else low),
        shortest(numbers.max() if high is None else high),
    ]


def _read_outputs(
    task: Task, table: Table, roles: Roles, inputs: list[Input], weights: Floats
) -> tuple[Head, np.ndarray[Any, Any]]:
    if len(roles.targets) > MAX_CATEGORIES:
        raise UserError(f"{len(roles.targets)} outputs are past the limit of {MAX_CATEGORIES}.")
    if roles.kind == "buttons":
        buttons = []
        for name in roles.targets:
            entry = entry_for(task.buttons, name) or TaskButton()
            requires = _rule(task, f"buttons.{name}", entry.requires, inputs)
            given = entry.model_dump(include={"threshold"}, exclude_none=True)
            buttons.append(Button(name=name, requires=requires, **given))
        pressed = np.column_stack([values.marks(table, name) for name in roles.targets])
        return ButtonsHead(buttons=tuple(buttons)), pressed
    if roles.kind == "axes":
        pairs = [_read_axis(task, table, name, weights) for name in roles.targets]
        positions = np.column_stack([numbers.astype(np.float32) for _, numbers in pairs])
        return AxesHead(axes=tuple(axis for axis, _ in pairs)), positions

    if roles.labelled:
        names = list(task.actions) or values.sorted_labels(table, roles.targets[0])
        labels = values.indices(table, roles.targets[0], names, fix="not among the task's actions")
    else:
        names = list(task.actions) or sorted(roles.targets, key=values.natural)
        labels = values.one_hot(table, names)
    actions = [
        Action(name=name, requires=_rule(task, f"actions.{name}", entry.requires, inputs))
        for name, entry in ((name, task.actions.get(name, TaskAction())) for name in names)
    ]
    fallback = _choose_fallback(task, actions, np.bincount(labels, minlength=len(names)))
    return ActionsHead(actions=tuple(actions), fallback=fallback), labels


def _read_axis(task: Task, table: Table, name: str, weights: Floats) -> tuple[Axis, Any]:
    entry = entry_for(task.axes, name) or TaskAxis()
    numbers = values.within(table, name, entry.min, entry.max)
    low, high = _extent(numbers, entry.min, entry.max)
    rest = entry.rest
    if rest is None:
        rest = min(max(shortest(np.average(numbers, weights=weights)), low), high)
    elif entry.min is None or entry.max is None:
        low = min(low, rest) if entry.min is None else low
        high = max(high, rest) if entry.max is None else high
    if not low <= rest <= high:
        raise UserError(f"In {task.origin}, axes.{name}: rest must lie from {low:g} to {high:g}.")
    return Axis(name=name, min=low, max=high, rest=rest, offset=0, factor=1), numbers


def find_output(task: Task, place: str, name: str, names: list[str]) -> int:
    index = find_name(name, names)
    if index is None:
        raise UserError(
            f"In {task.origin}, {place}: there is no {name!r}. {suggestion(name, names)}"
        )
    return index


def _choose_fallback(task: Task, actions: list[Action], counts: Indices) -> int:
    if task.fallback:
        index = find_output(task, "fallback", task.fallback, [action.name for action in actions])
        if actions[index].requires:
            raise UserError(
                f"In {task.origin}, the fallback {task.fallback!r} has a `requires`, but it must "
                "always be possible. Remove the rule, or choose another fallback."
            )
        return index
    free = [index for index, action in enumerate(actions) if not action.requires]
    if not free:
        raise UserError(
            f"In {task.origin}, every action has a `requires`, so none can be the fallback. "
            "Add an action that is always possible, such as `wait: {}`."
        )
    return max(free, key=lambda index: counts[index])


def _check_rules(
    table: Table, roles: Roles, head: Head, states: Floats, targets: np.ndarray[Any, Any]
) -> None:
    for index, rule in enumerate(output_rules(head)):
        output = head.outputs[index]
        if rule:
            chosen = targets == index if targets.ndim == 1 else targets[:, index]
            if (forbidden := chosen & ~rule.holds(states)).any():
                column = roles.targets[0] if roles.labelled else output.name
                fault = (
                    f"the row takes {output.name!r}, which its rule ({rule.text}) forbids there."
                )
                values.refuse(table, column, forbidden, f"{fault} Mend the row or the rule.")


def _read_expectations(
    task: Task, inputs: list[Input], names: list[str], roles: Roles
) -> tuple[Expectation, ...]:
    if task.expectations and roles.kind == "axes":
        raise UserError(f"In {task.origin}, expectations name actions or buttons, not axes.")
    found = []
    for number, entry in enumerate(task.expectations, start=1):
        place = f"expectation {number}"
        then, never = (
            tuple(names[find_output(task, place, name, names)] for name in group)
            for group in (entry.then, entry.never)
        )
        when = _rule(task, place, entry.when, inputs)
        assert when is not None
        found.append(Expectation(when=when, then=then, never=never))
    return tuple(found)
