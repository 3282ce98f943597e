"""What behaviour trees have, said in memory and rules: `states`, `lasts`, `until`, `cooldown`."""

from __future__ import annotations

from functools import partial
from typing import Any

from npcbrain.brain.errors import UserError, suggestion
from npcbrain.brain.expressions.parser import parse_rule, parse_value
from npcbrain.brain.expressions.scope import Scope
from npcbrain.brain.expressions.tree import Node, Rule, all_of, constant
from npcbrain.brain.fields import find_name, shortest
from npcbrain.brain.inputs import NEVER, Memory
from npcbrain.brain.limits import MAX_CATEGORIES, MAX_NAME_LENGTH, MAX_RULE_LENGTH
from npcbrain.brain.record import Record
from npcbrain.tasks.task import Task, TaskAction

# Fourteen frames of 0.1 add up to a little more or less than 1.4, and must count as that.
_ROUNDING = 1e-4


def define_states(task: Task, scope: Scope) -> None:
    """Ahead of the derived values, which may read them. A state's conditions may read those too,
    and see it, and each later state, as it was in the moment before."""
    reading: list[str] = []

    def derived(name: str) -> Node:
        if name in reading:
            raise UserError(f"{name!r} is worked out from itself.")
        reading.append(name)
        tree = parse_value(task.derived[name].text, scope)
        reading.pop()
        return tree

    def earlier(name: str) -> Node:
        called = f"previous {name}"[:MAX_NAME_LENGTH]
        return scope.keep(Memory(name=called, op="earlier", net=False, **_category(task, name)))

    scope.pending = {name: partial(derived, name) for name in task.derived}
    scope.pending |= {name: partial(earlier, name) for name in task.states}
    for name, ways in task.states.items():
        values, moves, conditions = list(ways), [], []
        if not 0 < len(values) <= MAX_CATEGORIES:
            raise UserError(
                f"In {task.origin}, states.{name}: list from 1 to {MAX_CATEGORIES} values, each "
                "with where it leads, as in `calm: {angry: hp < 50}`."
            )
        for start, value in enumerate(values):
            for target, text in ways[value].items():
                with task.at(f"states.{name}.{value}"):
                    if (to := find_name(target, values)) is None:
                        raise UserError(f"there is no {target!r}. {suggestion(target, values)}")
                    moves.append((start, to))
                    conditions.append(parse_rule(text, scope).tree)
        fields = {"args": conditions, "moves": moves} | _category(task, name)
        scope.keep(Memory(name=name, op="phase", **fields))
    scope.pending = {}


def _category(task: Task, name: str) -> dict[str, Any]:
    values = tuple(task.states[name])
    return {"text": name, "type": "category", "values": values, "min": 0, "max": len(values) - 1}


def timed(
    entry: TaskAction, scope: Scope, name: str, result: int, value: int, record: Record
) -> tuple[Rule | None, Rule | None]:
    """When an action or a button is possible, and when it goes on by itself.

    It was taken if the number `result` of the previous decision is `value`.
    """
    needs = [parse_rule(entry.requires, scope)] if entry.requires else []
    if not (entry.lasts or entry.until or entry.cooldown):
        return next(iter(needs), None), None
    previous = scope.keep(scope.results[result])
    was_taken = Node(op="==", args=(previous, constant(value)))

    if entry.cooldown:
        spec = scope.results[result]
        taken = f"{spec.text} == {spec.values[value]}" if spec.values else spec.text
        # It reads 0 in the first moment after the action, which is when that has ended.
        rested = scope.remember(f"since({taken})", "since", (was_taken,))
        length = constant(_length("cooldown", entry.cooldown, scope, record))
        text = f"its cooldown of {entry.cooldown} is over"
        needs.append(Rule(text=text, tree=Node(op=">=", args=(rested, length))))
    text = " and ".join(f"({r.text})" if " or " in r.text and needs[1:] else r.text for r in needs)
    tree, goes_on = all_of([rule.tree for rule in needs]), None

    if entry.lasts or entry.until:
        conditions = [was_taken]
        if entry.until:
            conditions.append(Node(op="not", args=(parse_rule(entry.until, scope).tree,)))
        said = f"{name[: MAX_NAME_LENGTH - 8]} goes on"
        fields: dict[str, Any] = {"type": "bool", "min": 0, "max": 1, "net": False}
        fields["length"] = _length("lasts", entry.lasts, scope, record) if entry.lasts else NEVER
        lasting = Memory(name=said, text=said, op="lasting", args=(all_of(conditions),), **fields)
        holds = Node(op="!=", args=(scope.keep(lasting), constant(0)))
        goes_on = Rule(text=said, tree=holds)
        # What it needs is asked only when it begins.
        text, tree = f"{text}, or it goes on", Node(op="or", args=(holds, tree))
    return Rule(text=text[:MAX_RULE_LENGTH], tree=tree) if needs else None, goes_on


def _length(field: str, text: str, scope: Scope, record: Record) -> float:
    length = parse_value(text, scope).value
    if length is None or length < 0 or (field == "lasts" and not length > 1e-30):
        raise UserError(f"`{field}` needs a number above 0, or the name of such a constant.")
    if record.clock is None and length % 1:
        raise UserError(
            f"with no clock, `{field}` counts decisions, so it cannot be {length:g}. For seconds, "
            "say `clock: {delta: dt}`, and let the game pass the time since the last decision."
        )
    is_fine = record.clock is not None and record.inputs[record.clock].type == "float"
    return shortest(length * (1 - _ROUNDING)) if is_fine else length
