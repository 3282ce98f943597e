"""The `Brain` class: a trained net that decides, with no torch in sight."""

from __future__ import annotations

import math
import os
from array import array
from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from npcbrain.brain.decision import Decision, Decisions, as_flags, decide_states, vary
from npcbrain.brain.errors import UserError, listing, suggestion
from npcbrain.brain.expressions.tree import as_function
from npcbrain.brain.fields import Flags, Floats, find_name
from npcbrain.brain.heads import AxesHead, ChoiceHead, output_rules
from npcbrain.brain.learning import learn
from npcbrain.brain.network import Network
from npcbrain.brain.record import Record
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
        self.output_names = tuple(output.name for output in record.head.outputs)
        self._network = Network(record)
        self._shortcut = Shortcut(self._network)
        self._maker = (record, self._network, self.output_names)
        self._rules = [as_function(r.tree) if r else None for r in output_rules(record.head)]
        self._chooses = isinstance(record.head, ChoiceHead)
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
        """`actions` (a risk neuron too), `buttons` or `axes`."""
        return "actions" if self._chooses else self.record.head.kind

    def decide(self, state: State | None = None, /, **named: Any) -> Decision:
        """Decide for inputs given by keyword, as a mapping, or as a sequence in the task's order.

        Options, by keyword (if an input has an option's name, pass the inputs as a mapping):

        allowed              the names that may be taken now, or a flag (true, false, 1 or 0) each
        current, margin      keep the current action until another's score beats it by the margin
        temperature, random  sample among the allowed actions, with the caller's number in [0, 1)
        """
        if state is None:
            state = named
            named = {k: state.pop(k) for k in _OPTIONS if k in state and k not in self.input_names}
        raw = self.raw_state(state)
        if self._chooses and not named and (logits := self._shortcut.logits(raw)) is not None:
            index = int(logits.argmax())
            rule = self._rules[index]
            if (rule is None or rule(raw.tolist())) and (index != self._accept or logits[index]):
                return Decision(self._maker, raw, logits, index)
        if unknown := [key for key in named if key not in _OPTIONS]:
            raise UserError(
                f"decide has no option {unknown[0]!r}. {suggestion(unknown[0], _OPTIONS)}"
            )
        return self._decide_in_full(raw, **named)

    def _decide_in_full(
        self,
        raw: Floats,
        allowed: Collection[Any] | None = None,
        current: str | int | None = None,
        margin: float = 0.0,
        temperature: float = 0.0,
        random: float | None = None,
    ) -> Decision:
        if not all(isinstance(x, Real) and float(x) >= 0 for x in (margin, temperature)):
            raise UserError("The margin and the temperature are numbers, and cannot be below 0.")
        if temperature > 0 and not (isinstance(random, Real) and 0 <= float(random) <= 1):
            raise UserError("A temperature needs `random`, a number from 0 to 1.")
        if (current is not None or margin or temperature) and not self._chooses:
            raise UserError(
                f"A margin or temperature picks one action; this brain has {self.kind}."
            )
        mask = self._mask(allowed)
        made = decide_states(self.record, self._network, raw[None], mask)
        logits, output, fell_back = made.logits[0], made.outputs[0], bool(made.fell_back[0])
        if self._chooses:
            output = int(output)
            held = None if current is None else self.output_index(current)
            if not fell_back and (margin or temperature):
                open_ = made.permitted[0] if mask is None else made.permitted[0] & mask
                lists = logits.tolist(), made.scores[0].tolist(), open_.tolist()
                output = vary(output, *lists, held, margin, temperature, random or 0.0)
        return Decision(self._maker, raw, logits, output, bool(made.in_range[0]), fell_back)

    def decide_many(self, states: ArrayLike, allowed: Collection[Any] | None = None) -> Decisions:
        """`states` is [rows, inputs] of raw values; `allowed` may also be [rows, outputs]."""
        with np.errstate(over="ignore"):
            rows = np.asarray(states, np.float32)
        if rows.ndim != 2 or rows.shape[1] != len(self.input_names):
            raise UserError(f"Each state needs these inputs: {listing(self.input_names)}.")
        mask = self._mask(allowed)
        masks = None if mask is None else np.broadcast_to(mask, (len(rows), mask.shape[-1]))
        step = max(1, _CHUNK_VALUES // max(max(w.shape) for w, _ in self._network.layers))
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

    def after_learning(self, state: State, target: Any, rate: float | None = None) -> Brain:
        """A new brain, one step of the net's own rule further.

        `target` is an action's name or index, or one value per button or axis.
        """
        if self._chooses:
            target = self.output_index(target)
        elif np.shape(target) != (len(self.output_names),):
            raise UserError(f"The target needs a value for each of {listing(self.output_names)}.")
        elif np.asarray(target).dtype.kind not in "biuf":
            raise UserError(f"The target needs a number for each of {listing(self.output_names)}.")
        step = self.record.learning.rate if rate is None else rate
        if not (isinstance(step, Real) and math.isfinite(step)):
            raise UserError(f"The rate needs a finite number, not {rate!r}.")
        return Brain(learn(self.record, self.raw_state(state), target, float(step)))

    def raw_state(self, state: State) -> Floats:
        """[inputs] as an export takes them: float32, with a category as its index."""
        values: Any = state
        if type(state) is not list and type(state) is not tuple:
            if isinstance(state, np.ndarray):
                if state.dtype == np.float32 and state.shape == self._network.encoder.low.shape:
                    return state.copy()
                values = state.tolist()
            elif isinstance(state, Mapping):
                values = self._in_order(state)
        if len(values) != len(self.input_names):
            raise UserError(
                f"{self.name} takes {len(self.input_names)} inputs "
                f"({listing(self.input_names)}), not {len(values)}."
            )
        try:
            return np.frombuffer(array("f", values), np.float32)
        except (TypeError, OverflowError):
            pairs = zip(self.record.inputs, values, strict=True)
            # A number here is already raw, so a category's index is not read as its name.
            numbers = [float(v) if isinstance(v, Real) and s.values else s.raw(v) for s, v in pairs]
            return np.frombuffer(array("f", numbers), np.float32)

    def _in_order(self, state: Mapping[str, Any]) -> list[Any]:
        names = self.input_names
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
            if missing := [name for index, name in enumerate(names) if index not in found]:
                raise UserError(f"{self.name} also needs a value for {listing(missing)}.")
            values = [found[index] for index in range(len(names))]
        if self._shortcut.categories:
            for place in self._network.encoder.categories.tolist():
                values[place] = self.record.inputs[place].raw(values[place])
        return values

    def output_index(self, output: str | int) -> int:
        """The number of an action, button or axis that is given by name or by number."""
        names = self.output_names
        index = find_name(output, names) if isinstance(output, str) else output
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
