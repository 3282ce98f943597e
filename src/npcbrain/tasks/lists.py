"""A task's lists and picks, as it declares them and as its table shows them."""

from __future__ import annotations

import re
from contextlib import suppress

import numpy as np

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.expressions.parser import parse_rule, parse_value
from npcbrain.brain.expressions.scope import Scope
from npcbrain.brain.expressions.tree import Node, constant
from npcbrain.brain.fields import Floats, find_name, fold
from npcbrain.brain.heads import Key, Pick
from npcbrain.brain.inputs import Input
from npcbrain.brain.items import Items
from npcbrain.brain.limits import MAX_COLUMNS, MAX_ITEMS
from npcbrain.brain.record import with_all_items
from npcbrain.tasks.inputs import inferred_input, read_input
from npcbrain.tasks.tables.lists import gathered, indices, varying_lists
from npcbrain.tasks.tables.spelling import is_target_name
from npcbrain.tasks.tables.table import Table
from npcbrain.tasks.task import Task, TaskPick

_USUAL_MAX, _ROOMY_MAX = 16, 64


def with_lists(task: Task, table: Table) -> Table:
    """A task that names `enemies.0.x` as an input keeps its fixed columns."""
    varying = varying_lists(table)
    if task.inputs:
        varying = [name for name in task.inputs if find_name(name, varying) is not None]
    named = [*task.lists, *(pick.of for pick in task.picks.values() if not task.inputs)]
    return gathered(table, dict.fromkeys([*filter(table.parts, named), *varying]))


def with_picks(task: Task, table: Table) -> tuple[Task, list[str]]:
    """The task, told of a target that always holds the index of an item. Also a sentence on it."""
    if task.picks or task.actions or task.kind or not table.items:
        return task, []
    said = set(map(fold, [*task.inputs, *task.ignore, *task.groups, *task.buttons, *task.axes]))
    likely = task.target or [
        name
        for name in table.names
        if name == table.names[-1] or is_target_name(name) or re.search("(?i)target|pick", name)
    ]
    picks: dict[str, TaskPick] = {}
    for name in (
        x for x in likely if table.has(x) and x not in table.items and fold(x) not in said
    ):
        with suppress(UserError):
            found = indices(table, name)
            lengths = {owner: table.cells(owner).numbers for owner in table.items}
            # Numbered actions would not keep below the length of a short list.
            owners = [
                owner
                for owner, own in lengths.items()
                if np.isin(found, range(-1, MAX_ITEMS)).all() and (found < own).all()
                if found.max() > 0 and ((own > 0) & (own <= found.max())).any()
            ]
            picks |= {name: TaskPick(of=owners[0])} if len(owners) == 1 else {}
    target = tuple(name for name in task.target if name not in picks)
    told = [f"pick in column {name}: an item of {pick.of}" for name, pick in picks.items()]
    return task.model_copy(update={"picks": picks, "target": target}), told


def read_lists(
    task: Task, given: list[Input], raw: Floats, examples: Table, names: list[str]
) -> tuple[tuple[Input, ...], Floats, list[Items], list[str]]:
    """All inputs and their values [rows, inputs], from those in which each list is a placeholder;
    where the lists lie; and sentences about what the task did not say."""
    inputs, lists, columns, inferred = list(given), list[Items](), [raw], []
    for name in names:
        entry, place = task.input(name), [spec.name for spec in given].index(name)
        table = examples.items.get(name) if examples else None
        table = table or examples.having(np.zeros(0, int))
        fields = [f"{name}.{field}" for field in entry.of] or table.parts(name)
        fields = [field for field in fields if find_name(field, task.ignore) is None]
        if not fields:
            raise UserError(
                f"In {task.origin}, no item of {name!r} is seen. Give its fields as `of`."
            )
        raw[:, place] = lengths = examples.cells(name).numbers if table else np.zeros(len(raw))
        longest, first = int(lengths.max(initial=0)), lists[-1].room.stop if lists else len(given)
        spare = (MAX_COLUMNS - len(given)) // len(names) // len(fields)
        most = int(entry.max or max(roomy(longest, spare), longest))
        lists.append(items_at(task, name, place, first, len(fields), most))
        inputs[place] = length_input(name, most)
        if not entry.max:
            inferred.append(f"input {name}: a list of up to {most} items; {longest} were seen")
        elif longest > most:
            count = (lengths > most).sum()
            examples.warnings.append(f"In {count:,} rows, {name!r} is cut to its `max` of {most}.")
        entries = {f"{name}.{field}": own for field, own in entry.of.items()}
        alone, read = task.model_copy(update={"inputs": entries, "clock": None}), []
        for field in fields:
            if table:
                table.column(field)  # refuses one that is lacking
            spec, numbers = read_input(alone, field, None, table)
            inferred += inferred_input(alone, spec, None, np.isnan(numbers).sum(), bool(table))
            inputs.append(first_field(name, field[len(name) + 1 :], spec, entry.net))
            read.append(numbers)
        columns.append(lists[-1].spread(lengths, np.column_stack(read).astype(np.float32)))
    return with_all_items(inputs, lists), np.hstack(columns), lists, inferred


def roomy(longest: int, spare: int) -> int:
    """A `max` for a list, since a game may bring more items than were ever seen."""
    return min(max(2 * longest, _USUAL_MAX), spare, _ROOMY_MAX)


def items_at(task: Task, name: str, length: int, first: int, size: int, most: int) -> Items:
    if most > MAX_ITEMS or first + most * size > MAX_COLUMNS:
        raise UserError(
            f"In {task.origin}, {name!r} has {most} items of {size} fields. The limits are "
            f"{MAX_ITEMS} items, and {MAX_COLUMNS:,} numbers in all. Give it a lower `max`."
        )
    return Items(length=length, first=first, size=size, max=most)


def length_input(name: str, most: int) -> Input:
    return Input(name=name, type="int", min=0, max=most, net=False)


def first_field(owner: str, field: str, spec: Input, net: bool = True) -> Input:
    return spec.model_copy(
        update={"name": f"{owner}.0.{field}", "item": 0, "net": net and spec.net}
    )


def picks_for(task: Task, lists: dict[str, Items]) -> list[Pick]:
    """As yet with no rules."""
    picks = []
    for name, entry in task.picks.items():
        if (index := find_name(entry.of, list(lists))) is None:
            known = f"Its lists are {listing(lists)}." if lists else "Give it `type: list`."
            raise UserError(f"In {task.origin}, picks.{name}: {entry.of!r} is no list. {known}")
        picks.append(Pick(name=name, of=list(lists.values())[index]))
    return picks


def with_pick_rules(task: Task, pick: Pick, scope: Scope) -> Pick:
    entry, least = task.picks.get(pick.name), None
    if not entry:  # It is the game's own.
        return pick
    with task.at(f"picks.{pick.name}"):
        requires = parse_rule(entry.requires, scope, pick.of) if entry.requires else None
        if text := entry.least or entry.most:
            tree = parse_value(text, scope, pick.of)
            if scope.category(tree) or not scope.lists_read(tree):
                raise UserError(f"{text!r} is no number that differs from item to item.")
            if scope.may_be_absent(tree):
                both = f"({entry.requires}) and " if entry.requires else ""
                requires = parse_rule(f"{both}present({text})", scope, pick.of)
            tree = Node(op="-", args=(constant(0), tree)) if entry.most else tree
            least = Key(text=f"the {'most' if entry.most else 'least'} {text}", tree=tree)
        elif not any(scope.inputs[place].net for place in pick.of.fields):
            raise UserError("the net sees none of its fields. Say `least` or `most`.")
    return pick.model_copy(update={"requires": requires, "least": least})
