"""A brain's record before it has a net: a game's spaces, with a task's names, rules and rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import count, pairwise
from typing import Any

from gymnasium import spaces

from npcbrain.brain.errors import UserError
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.fields import find_name, fold
from npcbrain.brain.heads import Action, Axis, Head, Section, result_sections, sections
from npcbrain.brain.inputs import Derived, Input
from npcbrain.brain.items import Items
from npcbrain.brain.limits import MAX_CATEGORIES, MAX_COLUMNS
from npcbrain.brain.pooling import Layout, Pooling
from npcbrain.brain.record import (
    Activation,
    ItemList,
    Layer,
    Learning,
    Record,
    TableLayout,
    with_all_items,
)
from npcbrain.envs.game import Game
from npcbrain.envs.spaces import axis_between, simplest_head
from npcbrain.envs.wiring import GAME_INPUTS, Wiring, matched, misfit
from npcbrain.tasks.dataset import Dataset, is_designed, load_dataset
from npcbrain.tasks.derived import with_rules
from npcbrain.tasks.lists import first_field, items_at, length_input, picks_for
from npcbrain.tasks.outputs import buttons_of, choice_of, find_output, group_entry
from npcbrain.tasks.task import (
    Task,
    TaskAction,
    TaskAxis,
    TaskButton,
    TaskDerived,
    TaskGroup,
    TaskInput,
    TaskPick,
)

_USUAL_MAX = 32  # of a list, where neither the task nor a pick says it


def outline(task: Task, game: Game) -> Record:
    """Whatever the task leaves out is the game's. A range that neither gives is 0 to 0."""
    if not task.data and task.lag:
        raise UserError(
            f"In {task.origin}, `lag` needs a recording. For a slow brain, see levels=."
        )
    task = _with_fields_of(game, task)
    inputs, lists = _named_inputs(task, game)
    head = _named_head(task, game, {inputs[items.length].name: items for items in lists})
    clock = None
    if task.clock:
        clock = find_output(task, "clock", task.clock, [spec.name for spec in inputs])
        inputs[clock] = inputs[clock].model_copy(update={"net": False})
    if task.memory == "auto" and not task.data:
        task = _with_changes(task, inputs)
    record = Record.model_construct(  # type: ignore[call-arg]
        name=task.name,
        inputs=with_all_items(inputs, lists),
        lists=tuple(ItemList(items=items) for items in lists),
        clock=clock,
        delta=task.delta,
        head=head,
        out_of_range=task.out_of_range,
        table=TableLayout(target="action" if head.exclusive else None),  # as `record` writes it
        layers=(),
    )
    _for_game(record, game)  # A misfit is told before a rule trips over it.
    record = _for_game(with_rules(task, record), game)
    if not any(spec.net for spec in record.values):
        raise UserError(f"In {task.origin}, the net sees nothing. Take `net: false` off an input.")
    return record


def _with_changes(task: Task, inputs: Sequence[Input]) -> Task:
    """The net also sees how each number has changed, and where one that is absent was last."""
    added = {}
    for spec in (x for x in inputs if x.net and x.item is None and x.type in ("int", "float")):
        for word in ("change", "last")[: 1 + spec.optional]:
            added[f"{spec.name}_{word}"] = TaskDerived.model_validate(f"{word}(`{spec.name}`)")
    return task.model_copy(update={"derived": added | task.derived})


def table_in(task: Task, game: Game) -> Dataset | None:
    """None unless the task's `data` is a designer's table. Plain examples are no part of play."""
    if not is_designed(task):
        return None
    # The table is read under a task that names every input and output of the game.
    fields: dict[str, Any] = {"inputs": {}, "groups": {}}
    task = _with_fields_of(game, task)
    inputs, lists = _named_inputs(task, game)
    record = Record.model_construct(inputs=with_all_items(inputs, lists))  # type: ignore[call-arg]
    fields["inputs"] = {spec.name: _entry(spec) for spec in inputs if spec.item is None}
    named = {inputs[items.length].name: items for items in lists}
    for name, items in named.items():
        own = {spec.name: _entry(spec) for spec in record.fields_of(items)}
        fields["inputs"][name] = TaskInput(type="list", max=items.max, of=own)
    for name, part, _, _ in sections(_named_head(task, game, named)):
        if part.field == "picks":
            continue
        if part.exclusive:
            entry = group_entry(task, name)
            actions = entry.actions or dict.fromkeys(part.names, TaskAction())
            if name == "action":
                fields["actions"] = actions
            else:
                fields["groups"][name] = TaskGroup(actions=actions, fallback=entry.fallback)
        elif part.discrete:
            fields["buttons"] = task.buttons or dict.fromkeys(part.names, TaskButton())
        else:
            axes: Any = part.outputs
            fields["axes"] = {a.name: TaskAxis(min=a.min, max=a.max, rest=a.rest) for a in axes}
    dataset = load_dataset(task.model_copy(update=fields))
    return replace(dataset, record=_for_game(dataset.record, game))


def _entry(spec: Input) -> TaskInput:
    ends = {"min", "max"} if spec.declared and spec.type in ("int", "float") else set()
    return TaskInput(**spec.model_dump(include={"type", "values", "optional", "net", *ends}))


def _with_fields_of(game: Game, task: Task) -> Task:
    """Those that the game itself declares, unless the task does."""
    ignored = set(map(fold, task.ignore))
    for key, part in game.kind.seen.unseen.items():
        if fold(key) not in ignored and not task.inputs:
            raise UserError(
                f"A brain cannot observe {key!r} of {game.name}, which is a {type(part).__name__}. "
                f"To play without it, say task.ignore={key}."
            )
    says = {
        "picks": {name: TaskPick(of=owner) for name, owner in game.kind.picks.items()},
        **game.kind.says,
    }
    left_open = {k: v for k, v in says.items() if getattr(task, k) == Task.model_fields[k].default}
    return task.model_copy(update=left_open)


def _for_game(record: Record, game: Game) -> Record:
    record = record.model_copy(update={"settings": {GAME_INPUTS: len(game.inputs)}})
    return _with_large_categories(record, game, Wiring(record, game, "The task").columns)


def with_zero_net(
    record: Record, hidden: Sequence[int], activation: Activation, pooling: Pooling | None = None
) -> Record:
    """An outline with the last activation and the learning rule that suit its head."""

    def zeros(sizes: Sequence[int], activations: Sequence[Activation]) -> list[Layer]:
        return [
            Layer.model_construct(
                weights=((0.0,) * inputs,) * units, bias=(0.0,) * units, activation=a
            )
            for (inputs, units), a in zip(pairwise(sizes), activations, strict=False)
        ]

    pooling = pooling or Pooling(Layout(record), (1,), 0)
    items = [x for sizes in pooling.item_sizes for x in zeros(sizes, ["relu"] * len(sizes))]
    last: Activation = getattr(record.head, "activation", "mixed")
    sizes = [pooling.ends[0], *hidden, pooling.ends[1]]
    layers = items + zeros(sizes, [*[activation] * len(hidden), last])
    record = record.with_layers(layers, len(pooling.hidden))
    learning = Learning(rule="cross_entropy" if record.head.discrete else "squared", rate=0.01)
    return record.model_copy(
        update={"summed": pooling.summed, "learning": learning, "model": "mlp"}
    )


def _named_inputs(task: Task, game: Game) -> tuple[list[Input], list[Items]]:
    """With the fields of each list's first item after the others."""
    pairs = _named(task, game, task.inputs, game.inputs, "inputs")
    inputs, lists = [spec for spec, _ in pairs], list[Items]()
    for place, (spec, column) in enumerate(pairs):
        if not (theirs := game.list_at(column)):
            continue
        entry = task.inputs.get(spec.name, TaskInput())
        fields = _named(task, game, entry.of, game.fields[theirs], f"fields of {spec.name}")
        # A game's action for a pick tells how many items it has at most.
        counts = [
            sum(name.isdecimal() for name in part.head.names)
            for name, part in _picked(task, game).items()
            if fold(task.picks[name].of) == fold(spec.name)
        ]
        spare = (MAX_COLUMNS - len(pairs)) // len(game.fields) // len(fields)
        most = int(entry.max or min(counts, default=min(_USUAL_MAX, spare)))
        first = lists[-1].room.stop if lists else len(pairs)
        lists.append(items_at(task, spec.name, place, first, len(fields), most))
        inputs[place] = length_input(spec.name, most)
        inputs += [first_field(spec.name, own.name, own, entry.net) for own, _ in fields]
    return inputs, lists


def _named(
    task: Task, game: Game, entries: dict[str, TaskInput], theirs: Sequence[Input], what: str
) -> list[tuple[Input, int]]:
    """Each with its place among the game's."""
    if not entries:
        return list(zip(theirs, count()))
    if (places := matched(list(entries), [spec.name for spec in theirs])) is None:
        raise misfit("The task", game, what, list(entries), [spec.name for spec in theirs])
    found = []
    for (name, entry), place in zip(entries.items(), places, strict=True):
        if entry.type == "list" and not game.list_at(place):
            raise UserError(
                f"In {task.origin}, {name!r} is a list, but is no Sequence in the game."
            )
        plain = TaskInput() if entry.type == "list" else entry
        found.append((_input(task, name, plain, theirs[place]), place))
    return found


def _picked(task: Task, game: Game) -> dict[str, Section]:
    """The game's set of actions for each pick: that of its name, or else one of the last."""
    sets = [each for each in result_sections(game.head) if each.head.exclusive]
    names = [each.name for each in sets]
    if len(task.picks) > len(sets):
        raise misfit("The task", game, "picks", list(task.picks), names)
    places = [find_name(name, names) for name in task.picks]
    ordered = range(len(sets) - len(places), len(sets))
    chosen: Any = ordered if None in places else places
    return {name: sets[place] for name, place in zip(task.picks, chosen, strict=True)}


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


def _named_head(task: Task, game: Game, lists: dict[str, Items]) -> Head:
    """The game's outputs of each kind stay, unless the task names that kind or all of them."""
    groups = ["action", *task.groups] if task.actions else [*task.groups]
    named = {"actions": groups, "buttons": [*task.buttons], "axes": [*task.axes]}
    theirs = [x for x in result_sections(game.head) if x not in _picked(task, game).values()]
    is_whole = sum(map(len, named.values())) >= len(theirs)

    def paired(field: str, stand_in: Sequence[Any]) -> list[tuple[str, Sequence[Any]]]:
        """Each name, with the game's outputs for it. One with a stand-in fails in the wiring."""
        offered = {s.name: s.head.outputs for s in theirs if s.head.field == field}
        names = named[field] if named[field] or is_whole else [*offered]
        places = matched(names, [*offered]) or range(len(names))
        outputs = [*offered.values(), *[stand_in] * len(names)]
        return [(name, outputs[place]) for name, place in zip(names, places, strict=True)]

    sets: list[Any] = []
    for name, actions in paired("actions", [Action(name="0"), Action(name="1")]):
        names = [*group_entry(task, name).actions] or [action.name for action in actions]
        sets.append(choice_of(task, name, names, [], len(theirs) > 1 or bool(task.picks)))
    pressed = [name for name, _ in paired("buttons", ())]
    axes = [_axis(task, name, axis) for name, (axis,) in paired("axes", [axis_between("x", -1, 1)])]
    return simplest_head(
        sets, buttons_of(task, pressed).buttons if pressed else (), axes, picks_for(task, lists)
    )


def _axis(task: Task, name: str, theirs: Axis) -> Axis:
    entry = task.axes.get(name, TaskAxis())
    low = theirs.min if entry.min is None else entry.min
    high = theirs.max if entry.max is None else entry.max
    rest = (low + high) / 2 if entry.rest is None else entry.rest
    if not low <= rest <= high:
        raise UserError(f"In {task.origin}, axes.{name}: rest must lie from {low:g} to {high:g}.")
    return axis_between(name, low, high, rest)


def _with_large_categories(record: Record, game: Game, columns: list[int]) -> Record:
    """A `Discrete` that has too many values for one category is shown to the net as several."""
    numbered = [
        isinstance(part, spaces.Discrete)
        for _, part in game.kind.seen.parts
        for _ in range(math.prod(part.shape or ()))
    ]
    inputs, derived = list(record.inputs), list(record.derived)
    for place, (spec, column) in enumerate(zip(record.given, columns, strict=False)):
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
