"""Which of a game's inputs and outputs each of a brain's is: by name, or else in order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.fields import Doubles, Flags, Floats, Indices, find_name, fold
from npcbrain.brain.heads import Head, Pick, result_sections
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Record

if TYPE_CHECKING:
    from npcbrain.envs.game import Game

GAME_INPUTS = "game_inputs"  # in a brain's settings: how many there were for its task to pick from
# There too, for an import: each input's name by the game's keys, and each output's in the game.
GAME_KEYS, GAME_OUTPUTS = "game_keys", "game_outputs"


class Slot(NamedTuple):
    """One number of a decision."""

    name: str
    choices: list[str]  # an axis has none, and a button 0 and 1
    outputs: list[int]  # of each choice; -1 for a button that is up
    part: Any  # its set of actions, button or axis


def slots(head: Head) -> list[Slot]:
    found = []
    for name, part, own, _ in result_sections(head):
        if isinstance(part, Pick):  # No mask reaches its outputs.
            numbers = [*map(str, range(part.of.max)), "-1"]
            found.append(Slot(name, numbers, [-1] * len(numbers), part))
        elif part.exclusive:
            found.append(Slot(name, part.names, list(range(own.start, own.stop)), part))
        elif part.discrete:
            found.append(Slot(name, ["0", "1"], [-1, own.start], part.outputs[0]))
        else:
            found.append(Slot(name, [], [], part.outputs[0]))
    return found


def matched(own: Sequence[str], theirs: Sequence[str]) -> list[int] | None:
    """The place of each name among theirs. If one is not there, lists of a length go in order."""
    places = [n for name in own if (n := find_name(name, list(theirs))) is not None]
    if len(set(places)) == len(own):
        return places
    return list(range(len(own))) if len(own) == len(theirs) else None


def _noted(record: Record, key: str, count: int) -> list[str]:
    """Settings are free notes, which may hold anything."""
    names = record.settings.get(key)
    return [*map(str, names)] if isinstance(names, list) and len(names) == count else []


def _by_keys(record: Record, game: Game, unnamed: bool) -> list[int] | None:
    """The game's columns, for a brain that knows them by the keys of a `Dict` or `Tuple`."""
    own, theirs = [spec.name for spec in record.given], [spec.name for spec in game.inputs]
    if not unnamed and all(find_name(name, theirs) is not None for name in own):
        return None
    # A brain that was made in its game and noted no keys has had the inputs in order.
    names = _noted(record, GAME_KEYS, len(own)) or ([] if GAME_INPUTS in record.settings else own)
    keys = {fold(spec.name): place for place, spec in enumerate(game.kind.seen.inputs)}
    places = [keys.get(fold(name), keys.get(f"{fold(name)}_0", -1)) for name in names]
    is_its_game = len(theirs) in (len(own), record.settings.get(GAME_INPUTS))
    return places if is_its_game and len({*places} - {-1}) == len(own) else None


def misfit(owner: str, game: Game, what: str, own: list[str], theirs: list[str]) -> UserError:
    return UserError(
        f"{owner} does not fit {game.name}: it has {len(own)} {what} ({listing(own)}), and the "
        f"game {len(theirs)} ({listing(theirs)}). They are paired by name, or else in order."
    )


class Wiring:
    """`guesses` tells of the names that could only be paired by their order."""

    def __init__(self, record: Record, game: Game, owner: str | None = None) -> None:
        inputs, head, owner = record.given, record.head, owner or record.name
        self.owner, self.game = owner, game
        self.guesses: list[str] = []
        seen, given = ([spec.name for spec in specs] for specs in (inputs, game.inputs))
        # x0 and x1 of one game are not the first two inputs of another.
        unnamed = seen == [f"x{number}" for number in range(len(seen))]
        if unnamed and len(given) not in (len(seen), record.settings.get(GAME_INPUTS)):
            raise misfit(owner, game, "inputs", seen, given)
        self.columns = _by_keys(record, game, unnamed) or self._match("inputs", seen, given)
        specs = [game.inputs[column] for column in self.columns] + self._wire_lists(record)
        # By input that is a category: the game's numbers, and its own index for each.
        self.codes: dict[int, tuple[Floats, Floats]] = {}
        for place, (spec, other_spec) in enumerate(zip(record.inputs, specs, strict=True)):
            theirs = other_spec.values
            if spec.values != theirs and all(v.lstrip("-").isdecimal() for v in spec.values):
                known = theirs or sorted(spec.values, key=int)
                numbers = range(len(theirs)) if theirs else list(map(int, known))
                self.codes[place] = np.array(numbers, "f"), np.array([*map(spec.raw, known)], "f")
            elif spec.values != theirs and any(
                find_name(v, theirs) is not None for v in spec.values
            ):
                self.codes[place] = (
                    np.arange(len(theirs), dtype="f"),
                    np.array([*map(spec.raw, theirs)], "f"),
                )

        own, every = slots(head), slots(game.head)
        names = [slot.name for slot in own], [slot.name for slot in every]
        if len(own) != len(every):
            raise misfit(owner, game, "outputs", *names)
        called = _noted(record, GAME_OUTPUTS, len(own))
        called = called if called and set(called) == set(names[1]) else names[0]
        self.places = self._match("outputs", called, names[1]) if len(own) > 1 else [0]
        self.choices: list[Indices] = []  # by slot: the game's number for each of its own
        self.outputs = np.full(len(head.outputs), -1)  # the game's for each of its own, if any
        self.picks: list[tuple[Pick, list[int]]] = []  # each with the game's output for each item
        for slot, theirs_at in zip(own, self.places, strict=True):
            other = every[theirs_at]
            if bool(slot.choices) != bool(other.choices):
                kinds = ("a choice", "an axis") if slot.choices else ("an axis", "a choice")
                raise UserError(
                    f"{owner} does not fit {game.name}: its {slot.name!r} is {kinds[0]}, and the "
                    f"game's {other.name!r} is {kinds[1]}."
                )
            if isinstance(slot.part, Pick):
                choices = self._items(slot, other)
            else:
                choices = self._match("actions", slot.choices, other.choices)
            self.choices.append(np.array(choices, np.int64))
            for output, choice in zip(slot.outputs, choices, strict=True):
                if output >= 0:
                    self.outputs[output] = other.outputs[choice]

    def _wire_lists(self, record: Record) -> list[Input]:
        """Adds the columns of all items, and gives the game's own field for each."""
        game, specs, own = self.game, [], {each.items.length: each.items for each in record.lists}
        for place, spec in enumerate(record.given):
            items, theirs = own.get(place), game.list_at(self.columns[place])
            if bool(items) != bool(theirs):
                raise UserError(
                    f"{self.owner} does not fit {game.name}: only one of its {spec.name!r} and the "
                    f"game's {game.inputs[self.columns[place]].name!r} is a list."
                )
            if items and theirs:
                names = (
                    [x.name for x in each]
                    for each in (record.fields_of(items), game.fields[theirs])
                )
                fields = self._match(f"fields of {spec.name}", *names)
                starts = range(theirs.first, theirs.room.stop, theirs.size)[: items.max]
                self.columns += [start + field for start in starts for field in fields]
                specs += [game.fields[theirs][field] for field in fields] * items.max
        return specs

    def _items(self, pick: Slot, theirs: Slot) -> list[int]:
        """The game's action for each item, and for none: -1, or else one past the items, or 0."""
        *items, none = pick.choices
        if "0" not in theirs.choices:
            raise UserError(
                f"{self.owner} does not fit {self.game.name}: its {pick.name!r} is an item's "
                f"index, and the game's {theirs.name!r} is {listing(theirs.choices)}."
            )
        spare = next(each for each in (none, str(len(items)), "0") if each in theirs.choices)
        named = [each if each in theirs.choices else spare for each in pick.choices]
        outputs = [theirs.outputs[theirs.choices.index(x)] for x in items if x in theirs.choices]
        self.picks.append((pick.part, outputs))
        return [*map(theirs.choices.index, named)]

    def _match(self, what: str, own: list[str], theirs: list[str]) -> list[int]:
        places = matched(own, theirs)
        if places is None:
            raise misfit(self.owner, self.game, what, own, theirs)
        if any(find_name(name, theirs) is None for name in own):
            pairs = listing(f"{name} is {other}" for name, other in zip(own, theirs, strict=True))
            self.guesses.append(f"The {what} are paired with the game's in order: {pairs}.")
        return places

    def inputs(self, seen: Floats) -> Floats:
        """[copies, the game's inputs] → [copies, the brain's]."""
        own = seen[:, self.columns]
        for place, (numbers, codes) in self.codes.items():
            given = own[:, place]
            at = numbers.searchsorted(given).clip(max=len(numbers) - 1)
            unknown = np.where(np.isnan(given), np.nan, -1)
            own[:, place] = np.where(numbers[at] == given, codes[at], unknown)
        return own

    def allowed(self, mask: Flags | None, states: Floats) -> Flags | None:
        """[copies, the game's outputs] → [copies, the brain's]."""
        for pick, outputs in self.picks:
            if mask is None and len(outputs) == pick.of.max:
                continue
            offered = np.zeros((len(states), pick.of.max), bool)
            offered[:, : len(outputs)] = True if mask is None else mask[:, outputs]
            if (pick.permitted(states, Node.evaluate)[:, :-1] & ~offered).any():
                raise UserError(
                    f"{self.game.name} masks, or has no action for, an item that {pick.name!r} "
                    "may pick. No mask reaches a pick: give it a `requires` that says the same."
                )
        if mask is None or (self.outputs < 0).all():
            return None
        return np.asarray(mask[:, self.outputs] | (self.outputs < 0))

    def results(self, decided: Doubles) -> Doubles:
        """[copies, results] as the game numbers them."""
        theirs = np.empty_like(decided)
        for column, place, choices in zip(decided.T, self.places, self.choices, strict=True):
            theirs[:, place] = choices[column.astype(np.int64)] if len(choices) else column
        return theirs
