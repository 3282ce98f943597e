"""A brain's inputs, and their encoding from raw game values to the net's features."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field, model_validator

from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import (
    BOOLEAN_WORDS,
    Doubles,
    Flags,
    Floats,
    Name,
    Number,
    Part,
    find_name,
    fold,
    require_distinct,
    shortest,
)
from npcbrain.brain.limits import MAX_CATEGORIES

UNKNOWN_CATEGORY = -1.0
InputType = Literal["bool", "int", "float", "category"]


class Input(Part):
    """A number gives one feature: `(clamp(x, min, max) - offset) * factor`.

    A category is passed as its index (so `min` is 0 and `max` the last index) and gives one
    feature per value: 1 for its own, 0 for the others. Any other number gives all zeros.
    """

    name: Name
    type: InputType
    min: Number
    max: Number
    declared: bool = True  # False when the range or the values are only those seen in training
    offset: Number = 0.0
    factor: Number = 1.0
    values: tuple[Name, ...] = Field(default=(), max_length=MAX_CATEGORIES)

    @model_validator(mode="after")
    def _check(self) -> Input:
        if self.min > self.max:
            raise ValueError(f"min {self.min:g} is above max {self.max:g}")
        if (self.type == "category") != bool(self.values):
            raise ValueError("a category needs values, and no other type has them")
        if self.values and (self.min, self.max) != (0, len(self.values) - 1):
            raise ValueError("a category's range must be that of its indices")
        require_distinct(self.values, "value")
        return self

    @property
    def width(self) -> int:
        """How many features it gives."""
        return len(self.values) or 1

    def raw(self, value: Any) -> float:
        """The number that stands for a value as a person gives it: 2, True, "yes" or "sword"."""
        if self.values:
            # Where the values are themselves numbers, 2 means the value "2" and not the third.
            numbered = any(name.lstrip("-").isdigit() for name in self.values)
            if isinstance(value, str) or (numbered and value == value):
                index = find_name(value if isinstance(value, str) else f"{value:.15g}", self.values)
                return UNKNOWN_CATEGORY if index is None else float(index)
        if isinstance(value, str) and fold(value) in BOOLEAN_WORDS:
            return BOOLEAN_WORDS[fold(value)]
        try:
            return float(value)
        except (TypeError, ValueError, OverflowError):
            wanted = "true or false" if self.type == "bool" else "a number"
            raise UserError(f"The input {self.name!r} needs {wanted}, not {value!r}.") from None

    def display(self, raw: float) -> str | int | float:
        """The reverse of `raw`: a category's name, or a number in its shortest form."""
        whole = float(raw).is_integer() and abs(raw) < 1e15
        if self.values and whole and 0 <= raw < len(self.values):
            return self.values[int(raw)]
        return int(raw) if whole else shortest(raw)


class Encoder:
    """Encodes many states at once. Per-feature arrays spare a loop over the inputs."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        self.low = np.array([spec.min for spec in inputs], np.float32)  # [inputs]
        self.high = np.array([spec.max for spec in inputs], np.float32)
        self.categories = np.flatnonzero([bool(spec.values) for spec in inputs])
        self.source = np.repeat(np.arange(len(inputs)), [spec.width for spec in inputs])
        self.one_hot = np.isin(self.source, self.categories)  # [features], as are the rest
        self.code = np.concatenate([np.arange(spec.width, dtype=np.float32) for spec in inputs])
        offsets = np.array([0 if spec.values else spec.offset for spec in inputs], np.float32)
        factors = np.array([1 if spec.values else spec.factor for spec in inputs], np.float32)
        self.offset = offsets[self.source].astype(np.float64)
        self.factor = factors[self.source].astype(np.float64)

    def in_range(self, states: Floats) -> Flags:
        """[rows, inputs] → [rows]. False where a value is clamped, unknown or NaN."""
        inside = ((states >= self.low) & (states <= self.high)).all(axis=1)
        codes = states[:, self.categories]
        return np.asarray(inside & (codes == np.floor(codes)).all(axis=1))

    def features(self, states: Floats) -> Doubles:
        """[rows, inputs] → [rows, features]."""
        values = np.clip(states, self.low, self.high)
        if len(self.categories):
            hot = states[:, self.source] == self.code
            values = np.where(self.one_hot, hot, values[:, self.source])
        return (values - self.offset) * self.factor
