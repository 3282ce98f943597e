"""A brain's record before it has a net: a game's spaces, with a task's names and rules."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from gymnasium import spaces

from npcbrain.brain.errors import UserError
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.fields import find_name
from npcbrain.brain.heads import Action, Axis, Button, ChoiceHead, Group, Head
from npcbrain.brain.inputs import Derived, Input
from npcbrain.brain.limits import MAX_CATEGORIES, MAX_COLUMNS
from npcbrain.brain.network import MIXED
from npcbrain.brain.record import Activation, Layer, Learning, Record, TableLayout
from npcbrain.envs.game import Game
from npcbrain.envs.spaces import axis_between, simplest_head
from npcbrain.envs.wiring import GAME_INPUTS, Slot, Wiring, matched, misfit, slots
from npcbrain.tasks.derived import with_rules
from npcbrain.tasks.outputs import find_output, group_entry
from npcbrain.tasks.task import Task, TaskAction, TaskInput


def outline(task: Task, game: Game) -> Record:
    """Whatever the task leaves out is the game's. A range that neither gives is 0 to 0."""
    if not task.data and (task.memory == "auto" or task.lag):
        raise UserError(
            f"In {task.origin}, `memory: auto` and `lag` need a recording. In play, name what to "
            "remember under `derived`, such as prev(x0)."
        )
    inputs, head = named_inputs(task, game), named_head(task, game)
    clock = None
    if task.clock:
        clock = find_output(task, "clock", task.clock, [spec.name for spec in inputs])
        inputs[clock] = inputs[clock].model_copy(update={"net": False})
    record = Record.model_construct(  # type: ignore[call-arg]
        name=task.name,
        inputs=tuple(inputs),
        clock=clock,
        delta=task.delta,
        head=head,
        out_of_range=task.out_of_range,
        table=table_layout(head),
        layers=(),
    )
    for_game(record, game)  # A misfit is told before a rule trips over it.
    record = for_game(with_rules(task, record), game)
    if not any(spec.width for spec in record.values):
        raise UserError(f"In {task.origin}, the net sees nothing. Take `net: false` off an input.")
    return record


def for_game(record: Record, game: Game) -> Record:
    record = record.model_copy(update={"settings": {GAME_INPUTS: len(game.inputs)}})
    return _with_large_categories(record, game, Wiring(record, game, "The task").columns)


def with_zero_net(record: Record, hidden: Sequence[int], activation: Activation) -> Record:
    """An outline with the last activation and the learning rule that suit its head."""
    kind, sizes = record.head.kind, [sum(spec.width for spec in record.values), *hidden]
    last: Activation = MIXED.get(kind, "mixed")
    shapes = zip([*hidden, record.head.units], sizes, [*[activation] * len(hidden), last])  # noqa: B905
    layers = tuple(
        Layer.model_construct(weights=((0.0,) * inputs,) * units, bias=(0.0,) * units, activation=a)
        for units, inputs, a in shapes
    )
    learning = Learning(rule="squared" if kind == "axes" else "cross_entropy", rate=0.01)
    return record.model_copy(update={"layers": layers, "learning": learning, "model": "mlp"})


def table_layout(head: Head) -> TableLayout:
    """That of the tables that `npcbrain record` writes."""
    return TableLayout(target="action" if isinstance(head, ChoiceHead) else None)


def named_inputs(task: Task, game: Game) -> list[Input]:
    if not task.inputs:
        return list(game.inputs)
    places = matched(list(task.inputs), [spec.name for spec in game.inputs])
    if places is None:
        raise misfit("The task", game, "inputs", list(task.inputs), [s.name for s in game.inputs])
    return [
        _input(task, name, entry, game.inputs[place])
        for (name, entry), place in zip(task.inputs.items(), places, strict=True)
    ]


def _input(task: Task, name: str, entry: TaskInput, spec: Input) -> Input:
    kind = entry.type or ("category" if entry.values else spec.type)
    fields: dict[str, Any] = {"name": name, "type": kind, "net": entry.net}
    fields["optional"] = spec.optional if entry.optional is None else entry.optional
    if kind == "category":
        whole = spec.declared and spec.type != "float" and spec.max - spec.min < MAX_CATEGORIES
        numbers = map(str, range(int(spec.min), int(spec.max) + 1) if whole else ())
        if not (values := entry.values or spec.values or tuple(numbers)):
            raise UserError(f"In {task.origin}, the category {name!r} needs its `values`.")
        return Input(min=0, max=len(values) - 1, values=values, **fields)
    if kind == "bool":
        return Input(min=0, max=1, **fields)
    low = spec.min if entry.min is None else entry.min
    high = spec.max if entry.max is None else entry.max
    if not spec.declared and None in (entry.min, entry.max):
        return Input(min=0, max=0, declared=False, **fields)
    if low > high:
        raise UserError(f"In {task.origin}, inputs.{name}: min {low:g} is above max {high:g}.")
    return Input(min=low, max=high, **fields)


def named_head(task: Task, game: Game) -> Head:
    """The game's outputs of each kind stay, unless the task names that kind or all of them."""
    theirs = slots(game.head)
    sets = [slot for slot in theirs if isinstance(slot.part, ChoiceHead)]
    named = [*["action"] * bool(task.actions), *task.groups]
    whole = len(named) + len(task.buttons) + len(task.axes) >= len(theirs)
    names = named if named or whole else [slot.name for slot in sets]
    places = matched(names, [slot.name for slot in sets]) or range(len(names))
    groups = [
        _group(task, name, sets[place : place + 1], len(theirs) > 1)
        for name, place in zip(names, places, strict=True)
    ]
    buttons = [
        Button(name=name, **entry.model_dump(include={"threshold"}, exclude_none=True))
        for name, entry in task.buttons.items()
    ]
    if not (buttons or whole):
        buttons = [slot.part for slot in theirs if isinstance(slot.part, Button)]
    axes = [slot.part for slot in theirs if isinstance(slot.part, Axis)]
    if task.axes or whole:
        places = matched(list(task.axes), [axis.name for axis in axes]) or range(len(task.axes))
        padded = axes + [axis_between("axis", -1, 1)] * len(task.axes)  # for the wiring to refuse
        axes = [_axis(task, name, padded[n]) for name, n in zip(task.axes, places, strict=True)]
    return simplest_head(groups, buttons, axes)


def _group(task: Task, name: str, theirs: list[Slot], mixed: bool) -> Group:
    entry = group_entry(task, name)
    names = list(entry.actions) or (theirs[0].choices if theirs else ["0", "1"])
    free = [
        n for n, each in enumerate(names) if not entry.actions.get(each, TaskAction()).is_conditional
    ]
    wanted = entry.fallback or task.fallback
    if wanted and (entry.fallback or not mixed or find_name(wanted, names) is not None):
        free = [n for n in free if n == find_output(task, "fallback", wanted, names)]
    if not free:
        raise UserError(
            f"In {task.origin}, the fallback must be an action that is always possible. Take the "
            f"`requires` or `cooldown` off {wanted or 'one of them'}."
        )
    return Group(name=name, actions=tuple(Action(name=each) for each in names), fallback=free[0])


def _axis(task: Task, name: str, theirs: Axis) -> Axis:
    entry = task.axes[name]
    low = theirs.min if entry.min is None else entry.min
    high = theirs.max if entry.max is None else entry.max
    rest = (low + high) / 2 if entry.rest is None else entry.rest
    if not low <= rest <= high:
        raise UserError(f"In {task.origin}, axes.{name}: rest must lie from {low:g} to {high:g}.")
    return axis_between(name, low, high).model_copy(update={"rest": rest})


def _with_large_categories(record: Record, game: Game, columns: list[int]) -> Record:
    """A `Discrete` that has too many values for one category is shown to the net as several."""
    numbered = [
        isinstance(part, spaces.Discrete)
        for _, part in game.seen.parts
        for _ in range(math.prod(part.shape))
    ]
    inputs, derived = list(record.inputs), list(record.derived)
    for place, (spec, column) in enumerate(zip(record.inputs, columns, strict=True)):
        large = MAX_CATEGORIES <= spec.max - spec.min < MAX_COLUMNS
        if not (numbered[column] and large and spec.net):
            continue
        inputs[place] = spec.model_copy(update={"net": False})
        for first in range(int(spec.min), int(spec.max) + 1, MAX_CATEGORIES):
            values = tuple(map(str, range(first, min(first + MAX_CATEGORIES, int(spec.max) + 1))))
            terms = Node(op="input", index=place), Node(op="number", value=first)
            about: dict[str, Any] = {"min": 0, "max": len(values) - 1, "values": values}
            about |= {"text": f"{spec.name} - {first}", "tree": Node(op="-", args=terms)}
            derived.append(Derived(name=f"{spec.name}_from_{first}", type="category", **about))
    return record.model_copy(update={"inputs": tuple(inputs), "derived": tuple(derived)})
