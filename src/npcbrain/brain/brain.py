"""The `Brain` class: a table's rows and a trained net that decide, with no torch in sight."""

from __future__ import annotations

import math
import os
from array import array
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from random import SystemRandom
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from npcbrain.brain.character import Character
from npcbrain.brain.decision import (
    Arithmetic,
    Decision,
    Decisions,
    as_flags,
    decide_states,
    played,
)
from npcbrain.brain.errors import UserError, listing, suggestion
from npcbrain.brain.fields import Flags, Floats, find_name
from npcbrain.brain.heads import (
    Head,
    action_sets,
    find_output,
    result_names,
)
from npcbrain.brain.learning import learn
from npcbrain.brain.lists import flattened
from npcbrain.brain.memory import Given, Recall
from npcbrain.brain.network import Network
from npcbrain.brain.record import Record
from npcbrain.brain.rows import row_finder
from npcbrain.brain.shortcut import Shortcut
from npcbrain.brain.storage import find_brain, read_record, write_record

State = Mapping[str, Any] | Sequence[Any] | np.ndarray[Any, Any]
_OPTIONS = ("allowed", "current", "margin", "temperature", "random")
_CHUNK_VALUES = 1 << 21  # per layer and pass, which bounds the memory of `decide_many`


class Brain:
    """Immutable, and safe to share between threads."""

    def __init__(self, record: Record, path: Path | None = None) -> None:
        self.record = record
        self.path = path  # the file that it was loaded from
        self.name = record.name
        self.input_names = tuple(spec.name for spec in record.given)
        # The inputs, the fields of all items, and then the memory.
        self.state_names = tuple(spec.name for spec in record.state)
        self._flat_names = self.state_names[: len(record.inputs)]
        self.recall = Recall.of(record)
        self._network = Network(record)
        self.output_names = tuple(self._network.names)
        self._output_set = frozenset(self.output_names)
        self._mode = Arithmetic(record, self._network.sections)
        self._fitting = row_finder(record.rows) if record.rows else None
        is_plain = record.head.exclusive and not record.lists
        self._shortcut = Shortcut(self._network, self._fitting) if is_plain else None
        self._draws = record.has_chances
        self._specs = record.state
        self._categories = self._network.encoder.categories.tolist()

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Brain:
        """From a `brain.json`, the run folder that holds it, or `outputs/<task>/latest`."""
        file = find_brain(path)
        return cls(read_record(file), file)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_record(self.record, Path(path))

    def __reduce__(self) -> tuple[Any, ...]:
        return Brain, (self.record, self.path)

    def __repr__(self) -> str:
        return f"<Brain {self.name}: {listing(self.input_names)} -> {listing(self.output_names)}>"

    @property
    def kind(self) -> str:
        """`actions` (a risk neuron too), `buttons`, `axes` or `mixed`."""
        return self.record.head.field

    def spawn(self, memory: Iterable[float] | None = None, seed: int | None = None) -> Character:
        """A character with no past, or with the `memory` that a saved game has stored.

        One `seed` gives the same dice in every language. With none, a new character's are its own.
        """
        return Character(self, memory, seed)

    def decide(self, state: State | None = None, /, **named: Any) -> Decision:
        """Decide for inputs given by keyword, as a mapping, or as a sequence in the task's order.

        A list's items are mappings, or sequences in the order of their fields.

        Options, by keyword (if an input has an option's name, pass the inputs as a mapping):

        allowed              the names that may be taken now, or a flag (true, false, 1 or 0) each
        current, margin      keep the current action until another's score beats it by the margin
        temperature, random  sample actions and buttons, with the caller's number in [0, 1)

        A brain with memory decides through `spawn`, unless what it remembers is given here too.
        A table's chances are drawn by `random`, or else afresh; a character has dice for them.
        """
        if state is None:
            state, named = self.split_options(state, named)
        return self.decide_state(self.raw_state(state), named)

    def decide_state(
        self, raw: Floats, options: dict[str, Any], roll: Callable[[], int] | None = None
    ) -> Decision:
        """`decide` for a `raw_state`. `roll` gives the next number of a character's dice."""
        allowed = self._plain_names(options) if options else self._output_set
        is_quick = self._shortcut and allowed and not (roll and self.record.sample)
        if is_quick and (decision := self._shortcut.decide(raw, allowed)):  # type: ignore[union-attr]
            return decision
        if unknown := [key for key in options if key not in _OPTIONS]:
            raise UserError(
                f"decide has no option {unknown[0]!r}. {suggestion(unknown[0], _OPTIONS)}"
            )
        return self._decide_in_full(raw, roll, **options)

    def _plain_names(self, options: dict[str, Any]) -> frozenset[str]:
        """`allowed`, if it is the only option and a list of exact names. Otherwise nothing."""
        names: Any = options.get("allowed") if len(options) == 1 else None
        plain = type(names) is list and set(map(type, names)) == {str}
        return frozenset(names if plain and self._output_set.issuperset(names) else ())

    def split_options(self, state: State | None, named: dict[str, Any]) -> tuple[State, Any]:
        """A call's inputs and its options, where both may be keywords."""
        if state is not None:
            return state, named
        return named, {
            k: named.pop(k) for k in _OPTIONS if k in named and k not in self.state_names
        }

    def _decide_in_full(
        self,
        raw: Floats,
        roll: Callable[[], int] | None,
        allowed: Collection[Any] | None = None,
        current: Any = None,
        margin: float = 0.0,
        temperature: float = 0.0,
        random: float | None = None,
    ) -> Decision:
        if not all(isinstance(x, Real) and float(x) >= 0 for x in (margin, temperature)):
            raise UserError("The margin and the temperature are numbers, and cannot be below 0.")
        needs_random = temperature > 0 or (self._draws and random is not None)
        if needs_random and not (isinstance(random, Real) and 0 <= float(random) <= 1):
            raise UserError("A temperature or a chance needs `random`, a number from 0 to 1.")
        record, head, fitting = self.record, self.record.head, None
        if (current is not None or margin) and not action_sets(head):
            kinds = sorted(each.name for each in self._network.sections)
            raise UserError(f"A margin keeps one action; this brain has {listing(kinds)}.")
        if temperature and not (head.discrete or record.sample):
            raise UserError("A temperature samples actions or buttons; this brain has axes.")
        if self._fitting:
            fitting = ((index, np.ones(1, bool)) for index in self._fitting(raw.tolist()))
        made = decide_states(record, self._network, raw[None], self._mask(allowed), fitting)
        if random is None:
            random = SystemRandom().random() if self._draws else 0.0
        options = self._current(current), margin, temperature, random
        results, _ = played(self._mode, made, 0, roll, options)
        turns = made.rows[made.rows >= 0]
        line = record.rows.rows[turns.min()].line if record.rows and len(turns) else None
        output, in_range = int(results[0]) if head.exclusive else results, bool(made.in_range[0])
        return Decision(self._network, raw, output, in_range, made.logits[0], line, made)

    def decide_many(self, states: ArrayLike, allowed: Collection[Any] | None = None) -> Decisions:
        """`states` is [rows, state] of raw values; `allowed` may also be [rows, outputs]."""
        with np.errstate(over="ignore"):
            record, rows = self.record, np.asarray(states, np.float32)
        if rows.ndim != 2 or rows.shape[1] != len(self.state_names):
            if rows.shape[1:] == (len(record.inputs),):
                raise self._lacks_memory()
            raise UserError(f"Each state needs these inputs: {listing(self.state_names)}.")
        mask = self._mask(allowed)
        if mask is not None:
            mask = np.broadcast_to(mask, (len(rows), mask.shape[-1]))
        widths = [len(record.values), len(self.output_names)]  # of the arrays of one decision
        widths += [max(weights.shape) for weights, _ in self._network.layers]
        widths += [
            x.items.max * max(y.units + y.inputs for y in x.layers)
            for x in record.lists
            if x.layers
        ]
        widths += [len(record.rows.conditions) // 64] if record.rows else []
        step = max(1, _CHUNK_VALUES // max(widths))
        chunks = (slice(start, start + step) for start in range(0, max(len(rows), 1), step))
        parts = [
            decide_states(record, self._network, rows[at], None if mask is None else mask[at])
            for at in chunks
        ]
        if len(parts) == 1:
            return parts[0]
        return Decisions(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))

    def replay(
        self, inputs: ArrayLike, starts: ArrayLike = False, given: Given | None = None
    ) -> Floats:
        """The states [rows, state] that one character goes through, for `decide_many`.

        `inputs` is [rows, inputs] of consecutive moments; `starts` marks those that have no past.
        """
        rows, recall = np.asarray(inputs, np.float32), self.recall
        if rows.ndim != 2 or rows.shape[1] != len(self._flat_names):
            raise UserError(f"Each moment needs these inputs: {listing(self._flat_names)}.")
        fresh = np.broadcast_to(np.asarray(starts, bool), len(rows))
        is_large = (
            recall.clock is not None and (abs(rows[:, recall.clock]) >= recall.timing.limit).any()
        )
        if not is_large and all(spec.op != "decided" for spec in recall.memory):
            return recall.recorded(rows, fresh, None, given) if recall.memory else rows
        states = [made.state for made in self.spawn(seed=0).play(inputs, fresh, given)]
        return np.array(states, np.float32).reshape(-1, len(self._specs))

    def after_learning(self, state: State, target: Any, rate: float | None = None) -> Brain:
        """A new brain, one step of the net's own rule further.

        `target` is an action's name or index, or one value per button or axis; in a mixed brain,
        one per group, button and axis.
        """
        if not self.record.layers:
            raise UserError(
                f"The table of {self.name} leaves nothing open, so it has no net to learn. Write ? "
                "in a row, or train it with model=mlp."
            )
        self.record.require_no_lists("learn while it plays")
        target = self.output_index(target) if self.record.head.exclusive else self._target(target)
        step = self.record.learning.rate if rate is None else rate
        if not (isinstance(step, Real) and math.isfinite(step)):
            raise UserError(f"The rate needs a finite number, not {rate!r}.")
        return Brain(learn(self.record, self.raw_state(state), target, float(step)))

    def raw_state(self, state: State) -> Floats:
        """[state] as an export takes it: float32, with a category as its index."""
        return self._raw(state, self.state_names)

    def raw_inputs(self, inputs: State) -> Floats:
        """The same for the game's inputs alone."""
        return self._raw(inputs, self._flat_names)

    def unrounded(self, inputs: State, place: int) -> float:
        """One of the game's inputs, with all its digits."""
        inputs = flattened(self.record, inputs) if self.record.lists else inputs
        values = self._in_order(inputs, self._flat_names) if isinstance(inputs, Mapping) else inputs
        return self._specs[place].raw(values[place])

    def _raw(self, state: State, names: tuple[str, ...]) -> Floats:
        values: Any
        values = state = flattened(self.record, state) if self.record.lists else state
        if type(state) is not list and type(state) is not tuple:
            if isinstance(state, np.ndarray):
                if state.dtype == np.float32 and state.shape == (len(names),):
                    return state.copy()
                values = state.tolist()
            elif isinstance(state, Mapping):
                values = self._in_order(state, names)
        if len(values) != len(names):
            if len(values) == len(self._flat_names):
                raise self._lacks_memory()
            raise UserError(
                f"{self.name} takes {len(names)} inputs ({listing(names)}), not {len(values)}."
            )
        try:
            return np.frombuffer(array("f", values), np.float32)
        except (TypeError, OverflowError):
            pairs = zip(self._specs, values, strict=False)
            # A number here is already raw, so a category's index is not read as its name.
            numbers = [float(v) if isinstance(v, Real) and s.values else s.raw(v) for s, v in pairs]
            return np.frombuffer(array("f", numbers), np.float32)

    def _in_order(self, state: Mapping[str, Any], names: tuple[str, ...]) -> list[Any]:
        """An optional input that is left out is absent."""
        if tuple(state) == names:
            values = list(state.values())
        else:
            found: dict[int, Any] = {}
            for key, value in state.items():
                index = find_name(str(key), names)
                if index is None:
                    raise UserError(f"{self.name} has no input {key!r}. {suggestion(key, names)}")
                if index in found:
                    raise UserError(f"The input {names[index]!r} is given twice.")
                found[index] = value
            needed = (
                s.name
                for i, s in enumerate(self.record.inputs)
                if not s.optional and i not in found
            )
            if missing := list(needed):
                raise UserError(f"{self.name} also needs a value for {listing(missing)}.")
            if any(index not in found for index in range(len(self._flat_names), len(names))):
                raise self._lacks_memory()
            values = [found.get(index) for index in range(len(names))]
        for place in self._categories:
            if place < len(values):
                values[place] = self._specs[place].raw(values[place])
        return values

    def _lacks_memory(self) -> UserError:
        return UserError(
            f"{self.name} has memory, so one moment's inputs are not enough. Call `character = "
            "brain.spawn()` and then `character.decide(…)` at each moment, or use `npcbrain decide "
            "--table`. To ask about a single moment, also give what it remembers: "
            f"{listing(spec.name for spec in self.record.memory)}."
        )

    def output_index(self, output: str | int) -> int:
        """The number of an action, button or axis that is given by name or by number."""
        return self._index(output, self.record.head)

    def _index(self, output: str | int, head: Head) -> int:
        index = find_output(output, head) if isinstance(output, str) else output
        if index is None or index not in range(len(head.outputs)):
            hint = suggestion(str(output), head.names)
            raise UserError(f"{self.name} has no output {output!r}. {hint}")
        return int(index)

    def _mask(self, allowed: Collection[Any] | None) -> Flags | None:
        if allowed is None:
            return None
        if not self.record.head.discrete:
            raise UserError("Axes cannot be masked: leave `allowed` out.")
        names: Any = [allowed] if isinstance(allowed, str) else allowed
        if isinstance(allowed, Mapping):
            flags: Any = as_flags(list(allowed.values()), list(allowed))
        elif isinstance(names, np.ndarray) and names.dtype.kind != "U":
            return as_flags(names, self.output_names)
        elif isinstance(names, Collection) and all(isinstance(name, str) for name in names):
            flags = True
        else:
            return as_flags(names, self.output_names)
        mask = np.zeros(len(self.output_names), bool)
        mask[[self.output_index(name) for name in names]] = flags
        return mask

    def _current(self, given: Any) -> list[int | None]:
        """Per set of actions, from a name or an index for each, or from `Decision.groups`."""
        sets = [s for s in self._network.sections if s.head.field == "actions"]
        if isinstance(given, Mapping) and set(given) <= {each.name for each in sets}:
            given = [given.get(each.name) for each in sets]
        elif given is None or np.ndim(given) == 0:
            given = [given] * (len(sets) if given is None else 1)
        if len(given) != len(sets):
            raise UserError(f"Give one action for each of {listing(each.name for each in sets)}.")
        return [
            None if action is None else self._index(action, each.head)
            for each, action in zip(sets, given, strict=True)
        ]

    def _target(self, given: Any) -> list[Any]:
        """One number for each result, from a sequence or a mapping by name."""
        head = self.record.head
        names, sets = result_names(head), len(action_sets(head))
        if isinstance(given, Mapping):
            given = [given[name] for name in names if name in given]
        if np.shape(np.array(given, object)) != (len(names),) or None in list(given[:sets]):
            raise UserError(f"The target needs a value for each of {listing(names)}.")
        if np.array(given[sets:]).dtype.kind not in "biuf":
            raise UserError(f"The target needs a number for each of {listing(names[sets:])}.")
        return [*self._current(given[:sets]), *given[sets:]]
