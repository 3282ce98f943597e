"""What a graph's columns mean: sets of actions, buttons and axes. The task gives their names."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import find_name, shortest
from npcbrain.brain.heads import (
    Action,
    ActionsHead,
    AxesHead,
    Axis,
    Button,
    ButtonsHead,
    Group,
    Head,
    MixedHead,
    result_names,
)
from npcbrain.brain.limits import MAX_CATEGORIES
from npcbrain.brain.network import activate
from npcbrain.importing.graph import Graph
from npcbrain.importing.sums import Sum, Units
from npcbrain.tasks.outputs import find_output, group_entry
from npcbrain.tasks.task import Task, TaskAxis, TaskButton

KINDS = ("actions", "buttons", "axes")
_NAMED = {"actions": r"logit|prob|q_?val|discrete", "axes": r"continuous|mean|^mu$"}


@dataclass
class Reading:
    """One number of a decision, and how the graph gives it."""

    kind: str | None  # one of KINDS; None while nothing has told
    columns: list[int]
    sums: list[Sum]  # of the last layer
    form: str = "plain"  # or "chances", or "decided": an action's index, or a button's 0 or 1
    cut: float = 0.0  # a button is down above it
    stretch: tuple[float, float] = (0.0, 1.0)  # an axis is this offset + this factor × the column


@dataclass
class Outputs:
    readings: list[Reading]  # in the order of the head
    head: Head
    squashed: bool  # the last activation is a sigmoid
    notes: list[str] = field(default_factory=list)


def read_outputs(
    graph: Graph, units: Units, columns: Sequence[Sum], task: Task, kind: str | None
) -> Outputs:
    """`kind` is the user's word on the columns that the graph and the task leave open."""
    readings = _told_by_graph(units, columns)
    if any(each.kind for each in readings) and not task.buttons:  # The rest of a hybrid are axes.
        readings = [each if each.kind else replace(each, kind="axes") for each in readings]
    if kind and all(each.kind for each in readings):
        told = listing(dict.fromkeys(str(each.kind) for each in readings))
        if not (readings := [each for each in readings if each.kind == kind]):
            raise UserError(f"{graph.file} gives {told}, not {kind}. Leave --as out.")
    if (
        kind
        and task.declared_kinds
        and {*task.declared_kinds} - {kind, "groups" * (kind == KINDS[0])}
    ):
        raise UserError(f"{task.origin} has {listing(task.declared_kinds)}. Leave --as out.")
    readings = _told_by_task(graph, units, readings, task, kind or task.kind)
    if (count := sum(len(each.sums) for each in readings)) > MAX_CATEGORIES:
        raise graph.refusal(f"it has {count:,} outputs, and the limit is {MAX_CATEGORIES}")
    sets, pressed, moved = ([r for r in readings if r.kind == each] for each in KINDS)

    groups = _groups(task, [len(each.sums) for each in sets])
    entries = task.buttons or {f"button{n}": TaskButton() for n in range(len(pressed))}
    buttons = tuple(Button(name=n, threshold=e.threshold or 0.5) for n, e in entries.items())
    squashed = bool(moved) and all(_is_squashed(units, each.sums[0]) for each in moved)
    notes: list[str] = []
    ranges = task.axes or {f"axis{n}": TaskAxis() for n in range(len(moved))}
    axes = tuple(
        _axis(units, each, task, name, entry, squashed, notes)
        for each, (name, entry) in zip(moved, ranges.items(), strict=True)
    )
    head: Head
    if len(groups) + bool(buttons) + bool(axes) > 1 or task.groups:
        head = MixedHead(groups=groups, buttons=buttons, axes=axes)
        for names in ([output.name for output in head.outputs], result_names(head)):
            if twice := [name for name in names if names.count(name) > 1]:
                raise UserError(
                    f"In {task.origin}, two outputs are called {twice[0]!r}. Rename one."
                )
    elif groups:
        head = ActionsHead(actions=groups[0].actions, fallback=groups[0].fallback)
    else:
        head = ButtonsHead(buttons=buttons) if buttons else AxesHead(axes=axes)
    return Outputs([*sets, *pressed, *moved], head, squashed, notes)


def _told_by_graph(units: Units, columns: Sequence[Sum]) -> list[Reading]:
    def denominator(column: int) -> object:
        """What the columns of one softmax share."""
        return units.opaque_part(units.exponent(columns[column]) or columns[column]).key

    readings = []
    for _, shared in groupby(range(len(columns)), denominator):
        own = list(shared)
        sums = [columns[column] for column in own]
        opaque = units.opaque_part(units.exponent(sums[0]) or sums[0]).units
        if len(opaque) and (len(own) > 1 or units[opaque[-1]].kind == "denominator"):
            readings.append(Reading("actions", own, _logits(units, sums), "chances"))
            continue
        for column, x in zip(own, sums, strict=True):
            decided = (x.weights.tolist(), x.bias) == ([1], 0) and units.only(x, "choice", "above")
            if not decided:
                readings.append(Reading(None, [column], [x]))
            elif decided.kind == "choice":
                readings.append(
                    Reading("actions", [column], _logits(units, decided.sources), "decided")
                )
            else:
                readings.append(
                    Reading("buttons", [column], [_above(units, *decided.sources)], "decided")
                )
    return readings


def _logits(units: Units, scores: Sequence[Sum]) -> list[Sum]:
    """Sums that rank as the scores do, before any softmax, sigmoid or tanh."""
    sums = [units.exponent(x) or x for x in scores]
    if len({units.opaque_part(x).key for x in sums}) == 1:
        sums = [x - units.opaque_part(x) for x in sums]
    if all(units.only(x, "sigmoid") and x.weights[0] > 0 for x in sums):
        alike = len({(x.weights[0], x.bias) for x in sums}) == 1
        return [units[x.units[0]].sources[0] for x in sums] if alike else sums
    return sums


def _above(units: Units, x: Sum) -> Sum:
    """A sum that is above 0 where `x` is, before any sigmoid or tanh."""
    if (unit := units.only(x, "sigmoid")) and 0 < (cut := -x.bias / x.weights[0]) < 1:
        return (unit.sources[0] - math.log(cut / (1 - cut))) * math.copysign(1, x.weights[0])
    return x


def _told_by_task(
    graph: Graph, units: Units, readings: list[Reading], task: Task, kind: str | None
) -> list[Reading]:
    """The open columns go to the task's sets of actions, then its buttons, then its axes."""
    sizes = {
        "actions": [len(group_entry(task, name).actions) for name in _group_names(task)],
        "buttons": [1] * len(task.buttons),
        "axes": [1] * len(task.axes),
    }
    told, open_ = [r for r in readings if r.kind], [r for r in readings if not r.kind]
    given = describe(readings)
    wanted = _describe([(each, size) for each in KINDS for size in sizes[each]])
    misfit = UserError(
        f"{task.origin} lists {wanted}, but {listing(graph.outputs)} of {graph.file} gives "
        f"{given}. List them all, or take a part of an output with --output 'NAME[0:2]'."
    )

    def take(each: str, size: int) -> None:
        own, open_[:size] = open_[:size], []
        if not 0 < size == len(own):
            raise misfit
        sums = [r.sums[0] for r in own]
        reading = Reading(each, [r.columns[0] for r in own], sums)
        if each == "actions":
            reading.sums = _logits(units, sums)
            reading.form = "plain" if reading.sums[0].key == sums[0].key else "chances"
        elif each == "buttons" and units.only(sums[0], "sigmoid"):  # down past its middle
            reading.cut = sums[0].bias + float(sums[0].weights[0]) / 2
            reading.sums = [_above(units, sums[0] - reading.cut)]
        told.append(reading)

    for each in KINDS:
        if not (own := [len(r.sums) for r in told if r.kind == each]):
            for size in sizes[each]:
                take(each, size)
        elif sizes[each] and (
            len(own) != len(sizes[each])
            or any(b not in (0, a) for a, b in zip(own, sizes[each], strict=True))
        ):
            raise misfit
    if open_:
        kind = kind or _guess(graph, units, [r.sums[0] for r in open_])
        if task.declared_kinds and (not kind or sizes[kind]):
            raise misfit
        if not kind:
            raise UserError(
                f"{graph.file} does not tell what the {len(open_)} numbers of "
                f"{listing(graph.outputs)} mean. Add `--as actions` if the highest is the action "
                "to take, or `--as axes` if they are continuous controls. For several sets of "
                "actions, list them under `groups` in a --task."
            )
        while open_:
            take(kind, len(open_) if kind == "actions" else 1)
    return told


def describe(readings: Sequence[Reading]) -> str:
    return _describe([(each.kind, len(each.sums)) for each in readings])


def _describe(parts: Sequence[tuple[str | None, int]]) -> str:
    sets = [size for kind, size in parts if kind == "actions"]
    texts = [f"{' + '.join(map(str, sets))} actions"] * bool(sets)
    for kind, one in (("buttons", "button"), ("axes", "axis"), (None, "number")):
        count = sum(each == kind for each, _ in parts)
        texts += [f"{count} {one if count == 1 else kind or 'numbers'}"] * bool(count)
    return " and ".join(texts)


def _guess(graph: Graph, units: Units, sums: Sequence[Sum]) -> str | None:
    bounded = all(units.only(x, "clip") or (units.only(x, "sigmoid") and x.bias) for x in sums)
    if bounded or graph.is_gaussian or len(sums) == 1:
        return "axes"
    if sum(feed.width for feed in graph.of_role("mask")) == len(sums):
        return "actions"
    named = (k for k, words in _NAMED.items() if re.search(words, graph.outputs[-1], re.IGNORECASE))
    return next(named, None)


def _group_names(task: Task) -> list[str]:
    return ["action"] * bool(task.actions) + list(task.groups)


def _groups(task: Task, sizes: Sequence[int]) -> tuple[Group, ...]:
    unnamed = ["action"] if len(sizes) == 1 else [f"group{n}" for n in range(len(sizes))]
    groups = []
    for name, size in zip(_group_names(task) or unnamed, sizes, strict=True):
        entry = group_entry(task, name)
        names = list(entry.actions) or [str(n) for n in range(size)]
        free = [n for n in names if not getattr(entry.actions.get(n), "requires", None)]
        shared = task.fallback and (len(sizes) == 1 or find_name(task.fallback, names) is not None)
        named = entry.fallback or (task.fallback if shared else None)
        fallback = (
            names[find_output(task, "fallback", named, names)] if named else next(iter(free), "")
        )
        if fallback not in free:
            raise UserError(
                f"In {task.origin}, the fallback of {name} must be an action with no `requires`, "
                "since it must always be possible."
            )
        actions = tuple(Action(name=each) for each in names)
        groups.append(Group(name=name, actions=actions, fallback=names.index(fallback)))
    if task.fallback:
        find_output(task, "fallback", task.fallback, [a.name for g in groups for a in g.actions])
    return tuple(groups)


def _is_squashed(units: Units, x: Sum) -> bool:
    clip = units.only(x, "clip")
    return bool(units.only(clip.sources[0] if clip else x, "sigmoid"))


def _axis(
    units: Units,
    reading: Reading,
    task: Task,
    name: str,
    entry: TaskAxis,
    squashed: bool,
    notes: list[str],
) -> Axis:
    """Takes the clips and the tanh off the reading's sum: the axis has them."""
    (x,), offset, factor = reading.sums, 0.0, 1.0
    limits = [np.array([-math.inf, math.inf])]  # of the column, which is offset + factor × x
    for kind in ("clip", "sigmoid")[: 1 + squashed]:
        if unit := units.only(x, kind):
            offset, factor = offset + factor * x.bias, factor * float(x.weights[0])
            limits.append(offset + factor * np.array(unit.numbers or (0, 1)))
            (x,) = unit.sources
    if squashed and (unit := units.only(x, "clip")):
        weight = float(x.weights[0])
        limits.append(
            offset + factor * activate(weight * np.array(unit.numbers) + x.bias, "sigmoid")
        )
        x = unit.sources[0] * weight + x.bias
    reading.sums, (lows, highs) = [x], np.sort(limits).T
    reach = np.array([lows.max(), highs.min()])

    if squashed and (offset, factor) == (-1, 2) and entry.min is not None and entry.max is not None:
        middle, half = reading.stretch = (entry.min + entry.max) / 2, (entry.max - entry.min) / 2
        offset, factor, reach = middle - half, 2 * half, middle + half * reach
        if (middle, half) != (0, 1):
            notes.append(
                f"The tanh of {name} is stretched to run from {entry.min:g} to {entry.max:g}."
            )
    ends = np.where(np.isfinite(reach), reach, (-1, 1))
    given = [
        shortest(b if a is None else a) for a, b in zip((entry.min, entry.max), ends, strict=True)
    ]
    low, high = map(shortest, np.clip(given, *reach))
    if not np.allclose((low, high), given):
        notes.append(f"The policy itself keeps {name} from {low:g} to {high:g}.")
    rest = entry.rest
    if rest is None:
        rest = 0.0 if low <= 0 <= high else shortest((low + high) / 2)
    if not low <= rest <= high:
        raise UserError(
            f"In {task.origin}, axes.{name} runs from {low:g} to {high:g} and rests at {rest:g}. "
            "Give it a `min`, `max` and `rest` that fit each other and the policy."
        )
    return Axis(
        name=name, min=low, max=high, rest=rest, offset=shortest(offset), factor=shortest(factor)
    )
