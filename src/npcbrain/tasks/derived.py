"""What a task says in the language of rules: derived values, memory, and the rules themselves."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError, suggestion
from npcbrain.brain.expressions.parser import parse_rule, parse_value
from npcbrain.brain.expressions.scope import AxisScope, Scope
from npcbrain.brain.expressions.tree import COMPARISONS, MIRRORED, Rule, input_at
from npcbrain.brain.fields import FLOAT32_MAX, Floats, fold, shortest
from npcbrain.brain.heads import Always, Head, Pick, axes_of, find_output, joined, sections
from npcbrain.brain.inputs import NEVER, Input, Memory
from npcbrain.brain.limits import MAX_ALWAYS
from npcbrain.brain.ranges import FEW_WHOLE, allowed_ranges
from npcbrain.brain.record import Expectation, Record
from npcbrain.tasks.behaviour import define_states, timed
from npcbrain.tasks.lists import with_pick_rules
from npcbrain.tasks.outputs import entry_of
from npcbrain.tasks.tables.spelling import PARTS_OF_ONE
from npcbrain.tasks.task import Task, TaskAction, TaskDerived, TaskInput

_FAR = 10  # times the range that was seen


def with_rules(task: Task, record: Record) -> Record:
    """From a record that has only its inputs, its clock and a head with no rules."""
    if task.stack or any((each.mean, each.deviation) != (0, 1) for each in task.inputs.values()):
        raise UserError(
            f"In {task.origin}, `stack`, `mean` and `deviation` are only for `npcbrain import`. "
            "Training scales inputs itself, and takes earlier ones under `derived`, as prev(x)."
        )
    scope = Scope(record.inputs, record.head, record.clock is not None, record.lists)

    known = {fold(spec.name) for spec in record.inputs}
    for field in ("constants", "states", "derived"):
        for name in getattr(task, field):
            if fold(name) in known:
                raise UserError(
                    f"In {task.origin}, {field}.{name}: an input, a constant, a state or a derived "
                    "value has that name already. Rename one."
                )
            known.add(fold(name))
    scope.constants = dict(task.constants)
    define_states(task, scope)
    for name, entry in task.derived.items():
        with task.at(f"derived.{name}"):
            scope.derive(name, entry.text, parse_value(entry.text, scope), entry.net)

    parts, lasting, names = list[Head](), [], record.head.names
    for section in sections(record.head):
        part, outputs = section.head, list[Any](section.head.outputs)
        if isinstance(part, Pick):
            parts.append(with_pick_rules(task, part, scope))
            continue
        owner = f"groups.{section.name}" if section.name in task.groups else part.field
        for index, output in enumerate(outputs):
            if isinstance(entry := entry_of(task, section, output.name), TaskAction):
                first, place = section.results.start, section.outputs.start + index
                result, value = (first, index) if part.exclusive else (first + index, 1)
                with task.at(f"{owner}.{output.name}"):
                    requires, goes_on = timed(entry, scope, names[place], result, value, record)
                outputs[index] = output.model_copy(update={"requires": requires})
                lasting += [Always(when=goes_on, then=place)] if goes_on else []
        parts.append(part.model_copy(update={part.field: tuple(outputs)}))
    head = joined(parts) if record.head.field == "mixed" else parts[0]

    always = []
    for number, insisted in enumerate(task.always, start=1):
        with task.at(f"always {number}"):
            when = parse_rule(insisted.when, scope)
            always += [Always(when=when, then=_output(task, name, head)) for name in insisted.then]
    always += lasting
    if len(always) > MAX_ALWAYS:
        raise UserError(f"In {task.origin}, `always` is past its limit of {MAX_ALWAYS} outputs.")
    for number, expected in enumerate(task.expectations, start=1):
        with task.at(f"expectation {number}"):
            parse_rule(expected.when, scope)  # It may ask for more memory.
    with task.at("valid_when"):
        valid_when = parse_rule(task.valid_when, scope) if task.valid_when else None
    if taken := {spec.name for spec in record.inputs} & {spec.name for spec in scope.memory}:
        raise UserError(f"In {task.origin}, {min(taken)!r} is an input and a memory. Rename one.")
    fields = {"head": head, "always": tuple(always), "valid_when": valid_when}
    values = {"memory": tuple(scope.memory), "derived": tuple(scope.derived)}
    constants = {"constants": tuple(task.constants.items())}
    return with_expectations(task, record.model_copy(update=fields | values | constants))


def with_expectations(task: Task, record: Record) -> Record:
    """With the task's in place of its own. They may read only what the brain remembers."""
    head, found = record.head, []
    for number, entry in enumerate(task.expectations, start=1):
        with task.at(f"expectation {number}"):
            fields: dict[str, Any] = {"when": parse_rule(entry.when, Scope.of(record))}
            for word, texts in (("then", entry.then), ("never", entry.never)):
                names = [text for text in texts if not _is_about_axes(text, head)]
                fields[word] = [head.names[_output(task, name, head)] for name in names]
                fields[f"{word}_axes"] = [_on_axes(t, record) for t in texts if t not in names]
        found.append(Expectation(**fields))
    return record.model_copy(update={"expectations": tuple(found)})


def _is_about_axes(text: str, head: Head) -> bool:
    axes = axes_of(head)
    if (index := find_output(text, head)) is not None:
        return head.outputs[index] in axes
    return bool(axes and set(text) & set("<>="))


def _on_axes(text: str, record: Record) -> Rule:
    if find_output(text, record.head) is not None:
        raise UserError(f"{text!r} is an axis, so compare it with something: {text} < 0.")
    rule = parse_rule(text, AxisScope.of(record))
    if all((node.index or 0) < len(record.state) for node in rule.tree.walk()):
        raise UserError(f"{text!r} reads no axis. A condition on the inputs belongs in `when`.")
    return rule


def _output(task: Task, name: str, head: Head) -> int:
    if (index := find_output(name, head)) is None:
        fix = " If no row takes it, list all actions under `actions`."
        fix = fix if head.exclusive and not task.actions else ""
        raise UserError(f"there is no {name!r}. {suggestion(name, head.names)}{fix}")
    if _is_about_axes(name, head):
        raise UserError(f"name an action or a button, not the axis {name!r}.")
    return index


def rule_cuts(record: Record, rules: Iterable[Rule]) -> list[list[float]]:
    """For each of `record.values`, the steps at which a comparison with a constant turns."""
    places = {input_at(index): index for index in range(len(record.state))}
    derived = enumerate(record.derived, len(record.state))
    places |= {spec.tree: index for index, spec in derived if not spec.is_copy}
    specs = record.values
    cuts: list[set[float]] = [set() for _ in specs]
    nodes = {id(node): node for rule in rules for node in rule.tree.walk()}  # Cells share theirs.
    for node in (node for node in nodes.values() if node.op in COMPARISONS):
        left, right = node.args
        for op, value, constant in ((node.op, left, right), (MIRRORED[node.op], right, left)):
            if constant.value is not None and (place := places.get(value)) is not None:
                cuts[place].update(step_cuts(specs[place], op, constant.value))
    return [sorted(each) for each in cuts]


def step_cuts(spec: Input, op: str, constant: float) -> list[float]:
    """A step holds from its cut on, so `> 2` turns at the next number after 2."""
    at = np.float32(constant)
    # A game's processor may take the numbers between 0 and `tiny` for 0.
    after = np.nextafter(at, np.float32(FLOAT32_MAX)) if at else np.finfo(np.float32).tiny
    found = {"<": [at], ">=": [at], "<=": [after], ">": [after]}.get(op, [at, after])
    if spec.type in ("bool", "category"):
        return []
    return [shortest(np.ceil(cut) if spec.type == "int" else cut) for cut in found]


def value_columns(record: Record, states: Floats) -> Floats:
    """[rows, state] → [rows, values], with `never` as the top of its range: for scaling."""
    if timers := [n for n, spec in enumerate(record.state) if getattr(spec, "op", "") == "since"]:
        states = states.copy()
        states[:, timers] = np.minimum(states[:, timers], [record.state[n].max for n in timers])
    if not record.derived:
        return states
    return np.column_stack([states, *(spec.tree.evaluate(states) for spec in record.derived)])


def with_ranges(task: Task, record: Record, states: Floats, rows: Sequence[Rule] = ()) -> Record:
    """Each memory and derived value gets the range that the task declares, or else all that the
    inputs allow. Where that is far more than was seen, the net's view ends with what was seen.

    `rows` are those of a designer's table.
    """
    specs, first = list(record.values), len(record.inputs)
    if len(specs) == first:
        return record
    cuts, ranges = rule_cuts(record, [*record.rules, *rows]), allowed_ranges(record)
    columns = states
    for place, spec in enumerate(specs[first:], first):
        if place == len(record.state):  # Derived values see `never` as the top of its range.
            columns = value_columns(record.with_values(specs), states)
        entry = task.derived.get(spec.name) or TaskInput()
        if spec.is_copy or spec.type in ("bool", "category"):
            if (entry.min, entry.max) != (None, None):
                raise UserError(
                    f"In {task.origin}, derived.{spec.name}: a {spec.type} has no `min` or `max`."
                )
            continue
        column = columns[:, place][np.abs(columns[:, place]) < NEVER]
        low, high = (float(column.min()), float(column.max())) if len(column) else (0, 0)
        if rows or isinstance(spec, Memory):  # It must reach both sides of each rule about it.
            for cut in (cut for cut in cuts[place] if cut < NEVER):
                room = max(abs(cut) / 10, 1)
                low, high = cut - room if cut <= low else low, cut + room if cut >= high else high
        least, most = ranges[place]
        if spec.is_timer:  # A row may tell `never` from any long time.
            low, high = (
                0,
                NEVER if rows and shortest(NEVER) in cuts[place] else max(high, 1),
            )
        elif most - least <= max(_FAR * (high - low), FEW_WHOLE if spec.type == "int" else 0):
            low, high = min(low, least), max(high, most)
        if spec.type == "int":
            low, high = np.floor(low), np.ceil(high)
        specs[place] = _ranged(spec, entry, max(low, -NEVER), min(high, NEVER))
    return record.with_values(specs)


def with_guessed_ranges(task: Task, record: Record, played: Floats, names: list[str]) -> Record:
    """Each end that the task leaves out lies past all that rules and rows compare its input with,
    and past what was `played` [rows, inputs]. It is for maps and for a net: no row heeds it."""
    specs, all_cuts = list(record.values), rule_cuts(record, record.rules)
    for place, (spec, column, cuts) in enumerate(
        zip(record.inputs, played.T, all_cuts, strict=False)
    ):
        if spec.declared or spec.values or spec.name not in names:
            continue
        column = column[~np.isnan(column)]
        seen = [column.min(), column.max()] if len(column) and np.ptp(column) else []
        marks = [round(cut, 20) for cut in cuts] or [0.0]
        room = (max(np.ptp(marks), *np.abs(marks)) or 1) / (10 if seen else 1)
        signed = min(marks) < 0 or (cuts and min(marks) == 0 and spec.type == "float" and not seen)
        ends = [min(marks) - room if signed else 0, max(marks) + room]
        if (record.table.units or {}).get(spec.name) in PARTS_OF_ONE:
            ends = [min(0, *marks), max(1, *marks)]
        ends = [float(f"{end:.3g}") for end in ends]
        ends = np.clip(
            [*(np.round(ends) if spec.type == "int" else ends), *seen], -FLOAT32_MAX, FLOAT32_MAX
        )
        entry = task.input(spec.name) if spec.item is None else task.entry_of(spec)
        entry = TaskInput() if place == record.clock else entry
        specs[place] = _ranged(spec, entry, ends.min(), ends.max())
    return record.with_values(specs)


def _ranged(spec: Input, entry: TaskInput | TaskDerived, low: float, high: float) -> Input:
    """With each end that the task does not declare."""
    if entry.max is not None:
        low, high = min(low, entry.max), entry.max
    if entry.min is not None:
        low, high = entry.min, max(high, entry.min)
    declared = None not in (entry.min, entry.max)
    return spec.model_copy(
        update={"min": shortest(low), "max": shortest(high), "declared": declared}
    )
