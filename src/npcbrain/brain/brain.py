"""The `Brain` class: a table's rows and a trained net that decide, with no torch in sight."""

from __future__ import annotations

import math
import os
from array import array
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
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
    draw_chances,
    stated_rolls,
    vary_results,
)
from npcbrain.brain.dice import SIDES
from npcbrain.brain.errors import UserError, listing, suggestion
from npcbrain.brain.expressions.tree import as_function
from npcbrain.brain.fields import Doubles, Flags, Floats, find_name
from npcbrain.brain.heads import (
    AxesHead,
    ChoiceHead,
    MixedHead,
    find_output,
    output_rules,
    result_names,
)
from npcbrain.brain.learning import learn
from npcbrain.brain.memory import Given, Recall, given_in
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
        self.input_names = tuple(spec.name for spec in record.inputs)
        self.state_names = tuple(spec.name for spec in record.state)  # the inputs, then the memory
        self.recall = Recall.of(record)
        self.output_names = tuple(output.name for output in record.head.outputs)
        self._output_set = frozenset(self.output_names)
        self._network = Network(record)
        self._shortcut = Shortcut(self._network) if record.layers else None
        self._fitting = row_finder(record.rows) if record.rows else None
        self._draws = record.has_chances
        self._maker = (record, self._network, self.output_names)
        self._rules = [as_function(r.tree) if r else None for r in output_rules(record.head)]
        self._always = [as_function(always.when.tree) for always in record.always]
        self._guards = [  # for each output, the conditions that bar it
            [as_function(guard.when.tree) for guard in record.guards if index in guard.barred]
            for index in range(len(self.output_names))
        ]
        self._specs = record.state
        self._categories = self._network.encoder.categories.tolist()
        self._chooses = isinstance(record.head, ChoiceHead)
        self._widths = [len(record.values), len(self.output_names)]  # of a decision's arrays
        self._widths += [max(weights.shape) for weights, _ in self._network.layers]
        self._widths += [len(record.rows.conditions) // 64] if record.rows else []
        self._clamps = record.out_of_range == "clamp"
        # The action that the shortcut leaves to the full path when it only ties.
        self._accept = getattr(record.head, "accept", None)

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
        return "actions" if self._chooses else self.record.head.kind

    def spawn(self, memory: Iterable[float] | None = None, seed: int | None = None) -> Character:
        """A character with no past, or with the `memory` that a saved game has stored.

        One `seed` gives the same dice in every language. With none, a new character's are its own.
        """
        return Character(self, memory, seed)

    def decide(self, state: State | None = None, /, **named: Any) -> Decision:
        """Decide for inputs given by keyword, as a mapping, or as a sequence in the task's order.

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
        if roll and self.record.sample:
            drawn = {"temperature": 1.0, "random": (roll() + 0.5) / SIDES}
            options = options if options.get("temperature") else options | drawn
        allowed = self._plain_names(options) if options else self._output_set
        quickly = self._by_plain_row if self._fitting else self._by_plain_net
        if self._chooses and allowed and (decision := quickly(raw, allowed)):
            return decision
        if unknown := [key for key in options if key not in _OPTIONS]:
            raise UserError(
                f"decide has no option {unknown[0]!r}. {suggestion(unknown[0], _OPTIONS)}"
            )
        return self._decide_in_full(raw, roll, **options)

    def _by_plain_net(self, raw: Floats, allowed: frozenset[str]) -> Decision | None:
        """The net's best action, unless anything else has a say."""
        assert self._shortcut
        logits, in_range = self._shortcut.logits(raw), True
        if logits is None and self._clamps:
            logits, in_range = self._shortcut.clamped_logits(raw), False
        if logits is None:
            return None
        index = int(logits.argmax())
        rule = self._rules[index]
        if self.output_names[index] not in allowed or (rule and not rule(raw.tolist())):
            index = self._best_permitted(logits, raw.tolist(), allowed)
        if index < 0 or (index == self._accept and not logits[index]):
            return None
        if (self._always or self._guards[index]) and self._is_overruled(index, raw.tolist()):
            return None
        return Decision(self._maker, raw, logits, index, in_range)

    def _by_plain_row(self, raw: Floats, allowed: frozenset[str]) -> Decision | None:
        """The one action of the row whose turn it is, unless anything else has a say."""
        assert self._fitting and self.record.rows
        state = raw.tolist()
        in_range = self._network.encoder.plainly_in_range(state)
        if in_range is None or not (in_range or self._clamps):
            return None
        for number in self._fitting(state):
            row = self.record.rows.rows[number]
            actions = row.then[0].actions or ()
            if len(actions) != 1:
                return None
            index, rule = actions[0], self._rules[actions[0]]
            if self.output_names[index] in allowed and (not rule or rule(state)):
                if self._is_overruled(index, state):
                    return None
                return Decision(self._maker, raw, None, index, in_range, row=row.line)
        return None

    def _is_overruled(self, index: int, state: list[float]) -> bool:
        return any(applies(state) for applies in (*self._always, *self._guards[index]))

    def _plain_names(self, options: dict[str, Any]) -> frozenset[str]:
        """`allowed`, if it is the only option and a list of exact names. Otherwise nothing."""
        names: Any = options.get("allowed") if len(options) == 1 else None
        plain = type(names) is list and set(map(type, names)) == {str} and self._accept is None
        return frozenset(names if plain and self._output_set.issuperset(names) else ())

    def _best_permitted(self, logits: Doubles, raw: list[float], allowed: frozenset[str]) -> int:
        """The first allowed action by logit whose rule holds, or -1. A risk takes the full path."""
        for index in (-logits).argsort(kind="stable").tolist() if self._accept is None else ():
            rule = self._rules[index]
            if self.output_names[index] in allowed and (not rule or rule(raw)):
                return int(index)
        return -1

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
        kinds = {each.head.kind for each in self._network.sections}
        if (current is not None or margin) and not kinds & {"actions", "risk"}:
            raise UserError(f"A margin keeps one action; this brain has {listing(sorted(kinds))}.")
        if temperature and kinds == {"axes"} and not self.record.sample:
            raise UserError("A temperature samples actions or buttons; this brain has axes.")
        record, fitting = self.record, None
        if self._fitting:
            fitting = ((index, np.ones(1, bool)) for index in self._fitting(raw.tolist()))
        made = decide_states(record, self._network, raw[None], self._mask(allowed), fitting)
        options = self._current(current), margin, temperature, random or 0.0
        results = vary_results(Arithmetic(record, self._network.sections), made, 0, *options)
        if self._draws:
            roll = roll or stated_rolls(SystemRandom().random() if random is None else random)
            draw_chances(record, made, 0, results, roll)
        turns = made.rows[0, made.rows[0] >= 0]
        line = record.rows.rows[turns.min()].line if record.rows and len(turns) else None
        output = int(results[0]) if self._chooses else results
        flags = bool(made.in_range[0]), bool(made.fell_back[0])
        insisted = np.flatnonzero(made.insisted[0]).tolist()
        logits, scores = made.logits[0], made.scores[0]
        return Decision(self._maker, raw, logits, output, *flags, insisted, line, scores)

    def decide_many(self, states: ArrayLike, allowed: Collection[Any] | None = None) -> Decisions:
        """`states` is [rows, state] of raw values; `allowed` may also be [rows, outputs]."""
        with np.errstate(over="ignore"):
            rows = np.asarray(states, np.float32)
        if rows.ndim != 2 or rows.shape[1] != len(self.state_names):
            if rows.shape[1:] == (len(self.input_names),):
                raise self._lacks_memory()
            raise UserError(f"Each state needs these inputs: {listing(self.state_names)}.")
        mask = self._mask(allowed)
        masks = None if mask is None else np.broadcast_to(mask, (len(rows), mask.shape[-1]))
        step = max(1, _CHUNK_VALUES // max(self._widths))
        parts = [
            decide_states(
                self.record,
                self._network,
                rows[start : start + step],
                None if masks is None else masks[start : start + step],
            )
            for start in range(0, max(len(rows), 1), step)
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
        if rows.ndim != 2 or rows.shape[1] != len(self.input_names):
            raise UserError(f"Each moment needs these inputs: {listing(self.input_names)}.")
        fresh = np.broadcast_to(np.asarray(starts, bool), len(rows))
        is_large = (
            recall.clock is not None and (abs(rows[:, recall.clock]) >= recall.timing.limit).any()
        )
        if not is_large and all(spec.op != "decided" for spec in recall.memory):
            return recall.recorded(rows, fresh, None, given) if recall.memory else rows
        moments = rows.astype(np.float64)
        if is_large:
            moments[:, recall.clock] = np.asarray(inputs, np.float64)[:, recall.clock]
        memory, states = recall.fresh(), np.empty((len(rows), len(self._specs)), np.float32)
        for row, start in enumerate(fresh):
            memory = recall.fresh() if start else memory
            moment = moments[row].tolist()
            states[row], remembered = recall.read(memory, moment, given_in(given, row))
            if remembered:
                made = self.decide_state(states[row], {}, partial(recall.roll, memory))
                recall.note(memory, made.results)
        return states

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
        if self._chooses:
            target = self.output_index(target)
        elif isinstance(self.record.head, MixedHead):
            target = self._mixed_target(target, self.record.head)
        elif np.shape(target) != (len(self.output_names),):
            raise UserError(f"The target needs a value for each of {listing(self.output_names)}.")
        elif np.asarray(target).dtype.kind not in "biuf":
            raise UserError(f"The target needs a number for each of {listing(self.output_names)}.")
        step = self.record.learning.rate if rate is None else rate
        if not (isinstance(step, Real) and math.isfinite(step)):
            raise UserError(f"The rate needs a finite number, not {rate!r}.")
        return Brain(learn(self.record, self.raw_state(state), target, float(step)))

    def raw_state(self, state: State) -> Floats:
        """[state] as an export takes it: float32, with a category as its index."""
        return self._raw(state, self.state_names)

    def raw_inputs(self, inputs: State) -> Floats:
        """The same for the game's inputs alone."""
        return self._raw(inputs, self.input_names)

    def unrounded(self, inputs: State, place: int) -> float:
        """One of the game's inputs, with all its digits."""
        values = self._in_order(inputs, self.input_names) if isinstance(inputs, Mapping) else inputs
        return self._specs[place].raw(values[place])

    def _raw(self, state: State, names: tuple[str, ...]) -> Floats:
        values: Any = state
        if type(state) is not list and type(state) is not tuple:
            if isinstance(state, np.ndarray):
                if state.dtype == np.float32 and state.shape == (len(names),):
                    return state.copy()
                values = state.tolist()
            elif isinstance(state, Mapping):
                values = self._in_order(state, names)
        if len(values) != len(names):
            if len(values) == len(self.input_names):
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
            if any(index not in found for index in range(len(self.input_names), len(names))):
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
        names = self.output_names
        index = find_output(output, self.record.head) if isinstance(output, str) else output
        if index is None or index not in range(len(names)):
            raise UserError(
                f"{self.name} has no output {output!r}. {suggestion(str(output), names)}"
            )
        return int(index)

    def _mask(self, allowed: Collection[Any] | None) -> Flags | None:
        if allowed is None:
            return None
        if isinstance(self.record.head, AxesHead):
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
        sets = [s for s in self._network.sections if isinstance(s.head, ChoiceHead)]
        if isinstance(given, Mapping) and set(given) <= {each.name for each in sets}:
            given = [given.get(each.name) for each in sets]
        elif given is None or np.ndim(given) == 0:
            given = [given] * (len(sets) if given is None else 1)
        if len(given) != len(sets):
            raise UserError(f"Give one action for each of {listing(each.name for each in sets)}.")
        found: list[int | None] = []
        for each, action in zip(sets, given, strict=True):
            names = [output.name for output in each.head.outputs]
            index = find_name(action, names) if isinstance(action, str) else action
            if action is not None and index not in range(len(names)):
                raise UserError(
                    f"{self.name} has no output {action!r}. {suggestion(str(action), names)}"
                )
            found.append(None if action is None else int(index))  # type: ignore[arg-type]
        return found

    def _mixed_target(self, given: Any, head: MixedHead) -> list[Any]:
        names, sets = result_names(head), len(head.groups)
        if isinstance(given, Mapping):
            given = [given[name] for name in names if name in given]
        sound = isinstance(given, Sequence | np.ndarray) and len(given) == len(names)
        if not sound or None in given[:sets] or np.array(given[sets:]).dtype.kind not in "biuf":
            raise UserError(f"The target needs a value for each of {listing(names)}.")
        return [*self._current(given[:sets]), *given[sets:]]
