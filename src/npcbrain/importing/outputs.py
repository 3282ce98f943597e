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
from npcbrain.importing.layouts import KINDS, Control, Layout, controls_of
from npcbrain.importing.sums import Sum, Units, constant
from npcbrain.tasks.outputs import find_output, group_entry
from npcbrain.tasks.task import Task, TaskAxis, TaskButton

_NAMED = {"actions": r"logit|prob|q_?val|discrete", "axes": r"continuous|mean|^mu$"}


@dataclass
class Reading:
    """One number of a decision, and how the graph gives it."""

    kind: str | None  # one of KINDS; None while nothing has told
    columns: list[int]
    sums: list[Sum]  # of the last layer
    form: str = "plain"  # or "chances", "above", or "decided": an index, or a button's 0 or 1
    cut: float = 0.0  # A button is down above it. In the form "above", the second action is taken.
    stretch: tuple[float, float] = (0.0, 1.0)  # an axis is this offset + this factor × the column


@dataclass
class Outputs:
    readings: list[Reading]  # in the order of the head
    head: Head
    squashed: bool  # the last activation is a sigmoid
    notes: list[str] = field(default_factory=list)
    deviations: list[int] = field(default_factory=list)  # columns that are left out


def read_outputs(
    graph: Graph,
    units: Units,
    columns: Sequence[Sum],
    task: Task,
    kind: str | None,
    layouts: Sequence[Layout],
    in_game: bool,
) -> list[Outputs]:
    """For each layout that reads them differently. `kind` is the user's word on the columns that
    the graph and the task leave open."""
    readings = _told_by_graph(units, columns)
    named = task.buttons or (task.axes and not kind)
    if any(each.kind for each in readings) and not named:  # The rest of a hybrid are axes.
        readings = [each if each.kind else replace(each, kind="axes") for each in readings]
    choices = sum(each.kind in ("actions", "buttons") for each in readings)
    if not task.buttons and choices == len(_group_names(task)):
        readings = [_either(each) if each.kind == "buttons" else each for each in readings]
    if kind and all(each.kind for each in readings):
        kinds = listing(dict.fromkeys(str(each.kind) for each in readings))
        if not (readings := [each for each in readings if each.kind == kind]):
            raise UserError(f"{graph.file} gives {kinds}, not {kind}. Leave --as out.")
    if (
        kind
        and task.declared_kinds
        and {*task.declared_kinds} - {kind, ("groups" if kind == KINDS[0] else "")}
    ):
        raise UserError(f"{task.origin} has {listing(task.declared_kinds)}. Leave --as out.")
    found: dict[object, Outputs] = {}
    for layout in layouts:
        told, deviations = _told_by_task(graph, units, readings, task, kind, layout, in_game)
        # RLlib takes -1 and 1 for an axis's ends, unless `normalize_actions` is off.
        for stretched in (True, False) if deviations or graph.is_rllib else (False,):
            made = _outputs(graph, units, [replace(each) for each in told], task, stretched)
            made.deviations = deviations
            found.setdefault(str([(r.columns, r.stretch) for r in made.readings]), made)
    return list(found.values())


def _outputs(
    graph: Graph, units: Units, readings: list[Reading], task: Task, stretched: bool
) -> Outputs:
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
        _axis(units, each, task, name, entry, squashed, stretched, notes)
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


def _either(button: Reading) -> Reading:
    """As a choice of two actions, of which the second is the button."""
    return replace(button, kind="actions", sums=[constant(0), *button.sums], form="above")


def _read(units: Units, kind: str, columns: Sequence[Reading]) -> Reading:
    sums = [each.sums[0] for each in columns]
    reading = Reading(kind, [each.columns[0] for each in columns], sums)
    if kind == "actions":
        reading.sums = _logits(units, sums)
        reading.form = "plain" if reading.sums[0].key == sums[0].key else "chances"
    elif kind == "buttons" and units.only(sums[0], "sigmoid"):  # down past its middle
        reading.cut = sums[0].bias + float(sums[0].weights[0]) / 2
        reading.sums = [_above(units, sums[0] - reading.cut)]
    return reading


def _told_by_task(
    graph: Graph,
    units: Units,
    readings: list[Reading],
    task: Task,
    kind: str | None,
    layout: Layout,
    in_game: bool,
) -> tuple[list[Reading], list[int]]:
    """The task's controls in its own order, then the rest; and the columns of deviations.

    The number of open columns tells the tool. RLlib has the deviations after each key's means, and
    Godot RL Agents has one column for a choice of two if there are axes too.
    """
    sizes = {
        each: len(group_entry(task, each.name).actions) if each.kind == "actions" else 1
        for each in controls_of(task)
    }
    told = {each: [r for r in readings if r.kind == each] for each in KINDS}
    open_ = [each for each in readings if not each.kind]
    wanted = _describe([(control.kind, size) for control, size in sizes.items()])
    misfit = UserError(
        f"{task.origin} lists {wanted}, but {listing(graph.outputs)} of {graph.file} gives "
        f"{describe(readings)}. List them all, or take a part of an output with --output "
        "'NAME[0:2]'."
    )
    unread = {control: size for control, size in sizes.items() if not told[control.kind]}
    spare, axes = len(open_) - sum(unread.values()), sum(c.kind == "axes" for c in unread)
    has_deviations, has_halves = 0 < spare == axes, 0 < -spare == [*unread.values()].count(2)
    if has_deviations and axes > 1 and not in_game:
        raise _unknown_deviations(graph)

    def take(count: int) -> list[Reading]:
        own, open_[:count] = open_[:count], []
        if not 0 < count == len(own):
            raise misfit
        return own

    found: dict[Control, Reading] = {}
    deviations: list[int] = []
    for key in layout:
        for control in key:
            size, given = sizes[control], told[control.kind]
            if control not in unread:
                if not given or size not in (0, len(given[0].sums)):
                    raise misfit
                found[control] = given.pop(0)
            elif has_halves and size == 2:
                found[control] = _either(_read(units, "buttons", take(1)))
            else:
                found[control] = _read(units, control.kind, take(size))
        if has_deviations and key[0].kind == "axes":
            deviations += [each.columns[0] for each in take(len(key))]
    listed = {control.kind for control in sizes}
    if any(told[each] for each in listed):
        raise misfit
    rest = [reading for each in KINDS for reading in told[each]]
    if open_:
        kind = kind or task.kind or _guess(graph, units, [r.sums[0] for r in open_])
        if listed and (not kind or kind in listed):
            raise misfit
        if not kind:
            raise UserError(
                f"{graph.file} does not tell what the {len(open_)} numbers of "
                f"{listing(graph.outputs)} mean. Name its game with --env. Or add `--as actions` "
                "if the highest is the action to take, or `--as axes` if they are continuous "
                "controls. For several sets of actions, list them under `groups` in a --task."
            )
        if kind == "axes" and graph.is_rllib and graph.picks[0][1] == slice(None):
            raise _unknown_deviations(graph)
        while open_:
            rest.append(_read(units, kind, take(len(open_) if kind == "actions" else 1)))
    return [found[control] for control in sizes] + rest, deviations


def _unknown_deviations(graph: Graph) -> UserError:
    name = graph.outputs[0]
    return UserError(
        f"{graph.file} has a deviation for each axis, as RLlib's policies do, and their places "
        "depend on the keys of the action space. Name the game with --env. Or take each key's "
        f"means: --output '{name}[0:2]' for one key of two axes, and --output '{name}[0]' "
        f"--output '{name}[2]' for two keys of one."
    )


def describe_columns(outputs: Outputs) -> dict[str, str]:
    """Where each number of a decision comes from, in words."""

    def text(columns: Sequence[int]) -> str:
        return f"column{'s' if len(columns) > 1 else ''} {listing(columns, 6)}"

    texts = {}
    for name, reading in zip(result_names(outputs.head), outputs.readings, strict=True):
        middle, half = reading.stretch
        texts[name] = text(reading.columns)
        if (middle, half) != (0, 1):
            texts[name] += f", stretched to run from {middle - half:g} to {middle + half:g}"
    return texts | ({"(deviations)": text(outputs.deviations)} if outputs.deviations else {})


def describe(readings: Sequence[Reading]) -> str:
    return _describe([(each.kind, len(each.sums)) for each in readings])


def _describe(parts: Sequence[tuple[str | None, int]]) -> str:
    sets = [size for kind, size in parts if kind == "actions"]
    texts = [f"{' + '.join(map(str, sets))} actions"] if sets else []
    for kind, one in (("buttons", "button"), ("axes", "axis"), (None, "number")):
        count = sum(each == kind for each, _ in parts)
        texts += [f"{count} {one if count == 1 else kind or 'numbers'}"] if count else []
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
    return (["action"] if task.actions else []) + list(task.groups)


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
    stretched: bool,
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

    stretched |= squashed and (offset, factor) == (-1, 2)  # a bare tanh
    if stretched and entry.min is not None and entry.max is not None:
        middle, half = reading.stretch = (entry.min + entry.max) / 2, (entry.max - entry.min) / 2
        offset, factor, reach = middle + half * offset, half * factor, middle + half * reach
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
