"""Which input feeds each of a graph's columns: by name, or else in the game's or task's order."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, groupby, pairwise
from typing import TYPE_CHECKING, NamedTuple

from npcbrain.brain.errors import UserError, listing, suggestion
from npcbrain.brain.fields import find_name, fold
from npcbrain.brain.inputs import Input, Memory
from npcbrain.brain.limits import MAX_CATEGORIES
from npcbrain.brain.record import Record
from npcbrain.importing.graph import Feed, Graph
from npcbrain.tasks.task import Task, TaskInput, entry_for

if TYPE_CHECKING:
    from npcbrain.envs.game import Game

Stack = int | Mapping[str, int] | None  # frames, of all feeds or of each; None: as many as fit


class Listed(NamedTuple):
    """One of the brain's inputs."""

    name: str
    entry: TaskInput
    key: str = ""  # the part of the game's observation that it lies in
    place: str = ""  # its name by that key, such as `rays_3`

    def answers_to(self, name: str) -> bool:
        return fold(name) in (fold(self.name), fold(self.key), fold(self.place))


class Column(NamedTuple):
    name: str  # of an input or a derived value
    code: int | None  # the column is 1 where a category has this index; None: it is the number
    age: int = 0  # it is that of so many decisions ago


Pairing = dict[Feed, list[Column]]


def listed_inputs(graph: Graph, task: Task, game: Game | None) -> list[Listed]:
    """A task either lists the inputs, or only adds to those of the game or the graph."""
    feeds = graph.observations
    width = sum(feed.width // (_frames(feed, _stack(graph, task) or 1) or 1) for feed in feeds)
    offered = (
        _of_game(game, graph) if game else [Listed(f"x{n}", TaskInput()) for n in range(width)]
    )
    meant = {
        name: [one for one in offered if one.answers_to(name) or entry_for({name: True}, one.name)]
        for name in task.inputs
    }
    literal = all(len(own) == 1 and own[0].answers_to(name) for name, own in meant.items())
    if all(meant.values()) and not (literal and len(meant) in (len(offered), width)):
        ranks = {fold(name): rank for rank, name in enumerate(task.inputs)}
        if all(fold(one.key) in ranks for one in offered):
            offered.sort(key=lambda one: ranks[fold(one.key)])
        return [_with_entry(one, _entry(task, one)) for one in offered]
    if not game:
        return [Listed(name, entry, _feed_of(name, feeds)) for name, entry in task.inputs.items()]

    found = {name: own[0] for name, own in meant.items() if len(own) == 1}
    free = [one for one in offered if one not in found.values()]
    read = sum(find_name(one.key, [feed.name for feed in feeds]) is not None for one in offered)
    if len(found) < len(meant) and len(meant) not in (len(offered), read):
        raise UserError(
            f"{task.origin} lists {len(meant)} inputs ({listing(meant)}), and {game.name} has "
            f"{len(offered)} ({listing(one.name for one in offered)}). They are paired by name, or "
            "else in order. For stacked frames, list each input once and add `stack: N`."
        )
    return [
        _with_entry(found.get(name) or free.pop(0), entry)._replace(name=name)
        for name, entry in task.inputs.items()
    ]


def _of_game(game: Game, graph: Graph) -> list[Listed]:
    """Those whose keys the graph names come first, in its order."""
    from gymnasium.spaces import MultiDiscrete

    parts = [part for _, part in game.kind.seen.parts for _ in range(math.prod(part.shape))]
    offered = []
    for spec, seen, part in zip(game.inputs, game.kind.seen.inputs, parts, strict=True):
        values = spec.values
        if isinstance(part, MultiDiscrete) and spec.max - spec.min < MAX_CATEGORIES:
            values = tuple(map(str, range(int(spec.min), int(spec.max) + 1)))
        # The policy saw the game's number, where a brain has a category's index.
        mean = -int(values[0]) if values else 0
        entry = TaskInput(values=values, mean=mean, optional=spec.optional)
        key = seen.name.rpartition("_")[0] if part.shape else seen.name
        offered.append(Listed(spec.name, entry, key, seen.name))
    if graph.is_rllib and any(isinstance(key, str) for key in game.kind.seen.parts[0][0]):
        offered.sort(key=lambda one: one.key)  # It sorts the keys of a Dict.
    ranks = {fold(feed.name): rank for rank, feed in enumerate(graph.observations)}
    return sorted(offered, key=lambda one: ranks.get(fold(one.key), len(ranks)))


def _entry(task: Task, one: Listed) -> TaskInput:
    named = (entry for name, entry in task.inputs.items() if one.answers_to(name))
    return next(named, None) or entry_for(task.inputs, one.name) or TaskInput()


def _with_entry(one: Listed, entry: TaskInput) -> Listed:
    """What the task says goes before what the game does."""
    said = entry.model_dump(exclude_unset=True)
    if entry.type != "category" and said.keys() & {"type", "min", "max", "mean", "deviation"}:
        said = {"values": (), "mean": 0.0} | said
    return one._replace(entry=one.entry.model_copy(update=said))


def _feed_of(name: str, feeds: Sequence[Feed]) -> str:
    """Of a graph with several: `rays` takes the inputs `rays`, `rays_3` and `rays.left`."""
    names = [f.name for f in feeds if re.fullmatch(rf"(?i){re.escape(f.name)}([._].+)?", name)]
    return max(names, key=len) if names and len(feeds) > 1 else ""


def _stack(graph: Graph, task: Task) -> Stack:
    names = [feed.name for feed in graph.observations]
    for name in task.stack if isinstance(task.stack, dict) else ():
        if name not in names:
            raise UserError(
                f"In {task.origin}, stack: {graph.file} has no input {name!r}. "
                f"{suggestion(name, names)}"
            )
    return task.stack


def _frames(feed: Feed, stack: Stack) -> int | None:
    return stack.get(feed.name, 1) if isinstance(stack, Mapping) else stack


def pairings(
    graph: Graph, task: Task, record: Record, listed: Sequence[Listed], in_game: bool
) -> list[Pairing]:
    """All that fit, the likeliest first. Only a game vouches for a stack that no task names."""
    keys, specs = {one.name: one.key for one in listed}, {s.name: s for s in record.values}
    inputs = [spec for spec in record.inputs if spec.net]
    derived = [specs[name] for name, entry in task.derived.items() if entry.net]

    def fitting(values: Sequence[Input], stack: Stack) -> list[Pairing]:
        return list(_fitting(graph.observations, values, keys, stack, in_game))

    def of_inputs(stack: Stack) -> list[Pairing]:
        unmasked = [spec for spec in inputs if keys[spec.name] != "action_mask"]
        return fitting(inputs, stack) or fitting(unmasked, stack)

    found = of_inputs(task.stack or 1)
    if not found:
        stacks = [] if task.stack else of_inputs(None)
        spelled = {_as_frame(record, spec) for spec in derived}
        found = [each for each in stacks if spelled == _earlier_frames(each)]
        found += fitting([*inputs, *derived], task.stack or 1)
        found += stacks if in_game else []
    if not found:
        count = sum(len(spec.values) or 1 for spec in inputs)
        stacked = " in each frame of its `stack`" if task.stack else ""
        parts = listing(f"{feed.width} in {feed.name}" for feed in graph.observations)
        raise UserError(
            f"{task.origin} gives the net {count} inputs{stacked}, but {graph.file} takes "
            f"{graph.width} ({parts}). List them all in a task, in its order. A category counts "
            "once for each value, and an input with `net: false` not at all. If it sees several "
            "frames, add `stack: N`."
        )
    return [each for place, each in enumerate(found) if each not in found[:place]]


def _as_frame(record: Record, spec: Input) -> tuple[str, int]:
    """`prev(prev(x), 2)` is x, 3 decisions ago."""
    age = 0
    while isinstance(spec, Memory) and spec.op == "prev" and spec.args[0].index is not None:
        age, spec = age + int(spec.length), record.state[spec.args[0].index]
    return spec.name, age


def _earlier_frames(pairing: Pairing) -> set[tuple[str, int]]:
    return {(each.name, each.age) for own in pairing.values() for each in own if each.age}


def _fitting(
    feeds: Sequence[Feed],
    values: Sequence[Input],
    keys: Mapping[str, str],
    stack: Stack,
    in_game: bool,
) -> Iterator[Pairing]:
    """A category is a 0/1 column for each of its values, or else one column with its index."""
    spread = [Column(s.name, code) for s in values for code in range(len(s.values)) or [None]]
    for columns in (spread, [Column(spec.name, None) for spec in values]):
        named = {
            feed: own
            for feed in feeds
            if (
                own := [
                    each for each in columns if fold(keys.get(each.name, "")) == fold(feed.name)
                ]
            )
        }
        taken = {each for own in named.values() for each in own}
        rest = [feed for feed in feeds if feed not in named]
        free = [each for each in columns if each not in taken]
        shares = [named | each for each in _in_order(rest, free, keys, stack)]
        if not (in_game and len(named) > 1):  # The names may be alike by chance.
            shares += _in_order(feeds, columns, keys, stack)
        for share in shares:
            if all(_fills(feed, own, stack) for feed, own in share.items()):
                ways = zip(*(_stacked(feed, share[feed], keys) for feed in feeds), strict=True)
                yield from (dict(zip(feeds, way, strict=True)) for way in ways)


def _fills(feed: Feed, frame: Sequence[Column], stack: Stack) -> bool:
    frames, left = divmod(feed.width, len(frame) or math.inf)
    return not left and _frames(feed, stack) in (None, frames)


def _by_key(columns: Sequence[Column], keys: Mapping[str, str]) -> list[list[Column]]:
    return [list(own) for _, own in groupby(columns, lambda each: keys.get(each.name))]


def _in_order(
    feeds: Sequence[Feed], columns: list[Column], keys: Mapping[str, str], stack: Stack
) -> list[Pairing]:
    """Ways to share one frame out among feeds whose names say nothing. Not all need fit."""
    if not feeds:
        return [{}]
    parts, shares = _by_key(columns, keys), []
    if len(parts) == len(feeds):
        shares.append(dict(zip(feeds, parts, strict=True)))
        by_width = sorted(feeds, key=lambda feed: feed.width), sorted(parts, key=len)
        shares.append(dict(zip(*by_width, strict=True)))
    common = sum(feed.width for feed in feeds) // (len(columns) or 1) or 1
    ends = list(accumulate((f.width // (_frames(f, stack) or common) for f in feeds), initial=0))
    if ends[-1] == len(columns):
        shares.append({f: columns[a:b] for f, (a, b) in zip(feeds, pairwise(ends), strict=True)})
    return shares


def _stacked(feed: Feed, frame: list[Column], keys: Mapping[str, str]) -> list[list[Column]]:
    """The oldest frame comes first. Frames are stacked whole, or else key by key. `VecFrameStack`
    stacks a matrix row by row, which the feed's shape tells."""
    frames = feed.width // len(frame)
    row, left = divmod(math.prod(feed.shape[-1:]), frames)
    rows = [frame[start : start + row] for start in range(0, len(frame), row)] if not left else []
    is_matrix = len(feed.shape) > 2 and feed.shape[1] != frames and rows
    ages = range(frames - 1, -1, -1)
    return [
        [each._replace(age=age) for block in blocks for age in ages for each in block]
        for blocks in (rows if is_matrix else [frame], _by_key(frame, keys))
    ]


def describe_pairing(pairing: Pairing, listed: Sequence[Listed]) -> dict[str, str]:
    """What each of the graph's inputs is given, in words."""
    several = len({one.key for one in listed if one.place}) > 1
    places = {one.name: one.place for one in listed if several}
    texts = {}
    for feed, columns in pairing.items():
        names = dict.fromkeys(each.name for each in columns)
        text = listing((f"{n} (the game's {places[n]})" if n in places else n for n in names), 6)
        if oldest := max(each.age for each in columns):
            text += f", in {oldest + 1} frames from the oldest on"
        texts[feed.name] = text
    return texts
