"""What a task says in the language of rules: derived values, memory, and the rules themselves."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError, suggestion
from npcbrain.brain.expressions.parser import parse_rule, parse_value
from npcbrain.brain.expressions.scope import AxisScope, Scope
from npcbrain.brain.expressions.tree import COMPARISONS, Node, Rule
from npcbrain.brain.fields import FLOAT32_MAX, Floats, fold, shortest
from npcbrain.brain.heads import (
    Always,
    Axis,
    ChoiceHead,
    Head,
    find_output,
    joined,
    sections,
)
from npcbrain.brain.inputs import Input, Memory
from npcbrain.brain.limits import MAX_ALWAYS
from npcbrain.brain.memory import NEVER
from npcbrain.brain.ranges import FEW_WHOLE, Range, allowed_ranges
from npcbrain.brain.record import Expectation, Record
from npcbrain.tasks.behaviour import define_states, timed
from npcbrain.tasks.outputs import entry_of
from npcbrain.tasks.task import Task, TaskAction, TaskDerived

_FAR = 10  # times the range that was seen
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def with_rules(task: Task, record: Record) -> Record:
    """From a record that has only its inputs, its clock and a head with no rules."""
    if task.stack or any((each.mean, each.deviation) != (0, 1) for each in task.inputs.values()):
        raise UserError(
            f"In {task.origin}, `stack`, `mean` and `deviation` are only for `npcbrain import`. "
            "Training scales inputs itself, and takes earlier ones under `derived`, as prev(x)."
        )
    scope = Scope(record.inputs, record.head, record.clock is not None)

    def rule(place: str, text: str) -> Rule:
        with task.at(place):
            return parse_rule(text, scope)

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

    parts, lasting = [], []
    for name, part, own, results in sections(record.head):
        field = "actions" if isinstance(part, ChoiceHead) else part.kind
        outputs = []
        outputs_before: Sequence[Any] = part.outputs
        for index, output in enumerate(outputs_before):
            given = entry_of(task, name, part, output.name)
            if not isinstance(given, TaskAction):
                outputs.append(output)
                continue
            place = f"{f'groups.{name}' if name in task.groups else field}.{output.name}"
            chooses = isinstance(part, ChoiceHead)
            result, value = (results.start, index) if chooses else (results.start + index, 1)
            called = record.head.outputs[own.start + index].name
            with task.at(place):
                requires, goes_on = timed(given, scope, called, result, value, record)
            outputs.append(output.model_copy(update={"requires": requires}))
            lasting += [Always(when=goes_on, then=own.start + index)] if goes_on else []
        parts.append(part.model_copy(update={field: tuple(outputs)}))
    head = joined(parts) if record.head.kind == "mixed" else parts[0]

    always = []
    for number, insisted in enumerate(task.always, start=1):
        place = f"always {number}"
        when = rule(place, insisted.when)
        always += [Always(when=when, then=_output(task, place, n, head)) for n in insisted.then]
    always += lasting
    if len(always) > MAX_ALWAYS:
        raise UserError(f"In {task.origin}, `always` is past its limit of {MAX_ALWAYS} outputs.")
    for number, expected in enumerate(task.expectations, start=1):
        rule(f"expectation {number}", expected.when)  # It may ask for more memory.
    valid_when = rule("valid_when", task.valid_when) if task.valid_when else None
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
        place, fields = f"expectation {number}", dict[str, Any]()
        for word, texts in (("then", entry.then), ("never", entry.never)):
            names = [text for text in texts if not _is_about_axes(text, head)]
            fields[word] = [head.outputs[_output(task, place, name, head)].name for name in names]
            with task.at(place):
                fields[f"{word}_axes"] = [_on_axes(t, record) for t in texts if t not in names]
        with task.at(place):
            found.append(Expectation(when=parse_rule(entry.when, Scope.of(record)), **fields))
    return record.model_copy(update={"expectations": tuple(found)})


def _is_about_axes(text: str, head: Head) -> bool:
    index = find_output(text, head)
    if index is not None:
        return isinstance(head.outputs[index], Axis)
    return hasattr(head, "axes") and bool(set(text) & set("<>="))


def _on_axes(text: str, record: Record) -> Rule:
    if find_output(text, record.head) is not None:
        raise UserError(f"{text!r} is an axis, so compare it with something: {text} < 0.")
    rule = parse_rule(text, AxisScope.of(record))
    if all((node.index or 0) < len(record.state) for node in rule.tree.walk()):
        raise UserError(f"{text!r} reads no axis. A condition on the inputs belongs in `when`.")
    return rule


def _output(task: Task, place: str, name: str, head: Head) -> int:
    index, names = find_output(name, head), [output.name for output in head.outputs]
    with task.at(place):
        if index is None:
            listed = " If no row takes it, list all actions under `actions`." * (not task.actions)
            listed *= head.kind == "actions"
            raise UserError(f"there is no {name!r}. {suggestion(name, names)}{listed}")
        if isinstance(head.outputs[index], Axis):
            raise UserError(f"name an action or a button, not the axis {name!r}.")
    return index


def rule_cuts(record: Record, rules: Iterable[Rule]) -> list[list[float]]:
    """For each of `record.values`, the steps at which a comparison with a constant turns."""
    places = {Node(op="input", index=index): index for index in range(len(record.state))}
    derived = enumerate(record.derived, len(record.state))
    places |= {spec.tree: index for index, spec in derived if not spec.is_copy}
    specs = record.values
    cuts: list[set[float]] = [set() for _ in specs]
    nodes = {id(node): node for rule in rules for node in rule.tree.walk()}  # Cells share theirs.
    for node in (node for node in nodes.values() if node.op in COMPARISONS):
        left, right = node.args
        for op, value, constant in ((node.op, left, right), (_MIRRORED[node.op], right, left)):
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
    if not (record.memory or record.derived):
        return record
    first, cuts = len(record.inputs), rule_cuts(record, [*record.rules, *rows])
    ranges = allowed_ranges(record)

    def ranged(spec: Any, column: Floats, own_cuts: list[float], allowed: Range) -> Any:
        entry: TaskDerived | None = task.derived.get(spec.name)
        declared = (entry.min, entry.max) if entry else (None, None)
        if spec.is_copy:
            return spec
        if spec.type in ("bool", "category"):
            if declared != (None, None):
                raise UserError(
                    f"In {task.origin}, derived.{spec.name}: a {spec.type} has no `min` or `max`."
                )
            return spec
        column = column[np.abs(column) < NEVER]
        seen = [float(column.min()), float(column.max())] if len(column) else [0.0]
        if rows or isinstance(spec, Memory):  # It must reach both sides of each rule about it.
            for cut in (cut for cut in own_cuts if cut < NEVER):
                room = max(abs(cut) / 10, 1)
                seen += [cut - room] * (cut <= min(seen)) + [cut + room] * (cut >= max(seen))
        few = FEW_WHOLE if spec.type == "int" else 0
        if spec.is_timer:
            seen = [0, 1, *(max(x, 0) for x in seen)]
            if rows and np.float32(NEVER) in np.array(own_cuts, np.float32):
                seen.append(NEVER)  # A row tells `never` from any long time.
        elif allowed[1] - allowed[0] <= max(_FAR * (max(seen) - min(seen)), few):
            seen += allowed
        ends = np.clip([min(seen), max(seen)], -NEVER, NEVER)
        low, high = (np.floor(ends[0]), np.ceil(ends[1])) if spec.type == "int" else ends
        low, high = (
            low if declared[0] is None else declared[0],
            high if declared[1] is None else declared[1],
        )
        low, high = (min(low, high), high) if declared[0] is None else (low, max(low, high))
        fields = {"min": shortest(low), "max": shortest(high), "declared": None not in declared}
        return spec.model_copy(update=fields)

    memory = map(ranged, record.memory, states.T[first:], cuts[first:], ranges[first:])
    record = record.model_copy(update={"memory": tuple(memory)})
    first = len(record.state)
    columns = value_columns(record, states).T[first:]
    derived = map(ranged, record.derived, columns, cuts[first:], ranges[first:])
    return record.model_copy(update={"derived": tuple(derived)})
