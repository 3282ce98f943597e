"""A brain in whole numbers. `scales.py` makes one."""

from __future__ import annotations

from dataclasses import dataclass

from npcbrain.brain.expressions.formulas import Formulas
from npcbrain.brain.fields import Indices
from npcbrain.brain.quantized.rules import (
    decimal,
    fitted,
)
from npcbrain.brain.record import Activation

ONE = 4096  # what stands for 1.0 in scores, sigmoids, margins, temperatures and random numbers


@dataclass(frozen=True)
class QuantizedInput:
    """A number gives the feature `(clamp(x, min, max) - min) / step - centre`."""

    scale: int  # the caller passes round(value * scale)
    min: int
    max: int
    step: int
    centre: int
    steps: tuple[int, ...]


@dataclass(frozen=True)
class QuantizedLayer:
    weights: Indices  # [units, inputs]
    bias: Indices  # [units]
    activation: Activation
    divisor: int  # sum / divisor is at the scale ONE, or for a relu at the next layer's own


@dataclass(frozen=True)
class QuantizedQuery:
    """An item's logit is the sum of `(query / step) * key`. Over `divisor` its scale is ONE."""

    step: int
    divisor: int


@dataclass(frozen=True)
class QuantizedAxis:
    """Its value is `clamp(offset + clamp(score, -reach, reach) * factor / ONE, min, max)`."""

    scale: int
    min: int
    max: int
    rest: int
    offset: int
    factor: int
    reach: int

    def whole(self, value: float) -> int:
        return fitted(round(decimal(value) * self.scale))


@dataclass(frozen=True)
class IntegerForm:
    inputs: tuple[QuantizedInput, ...]  # one for each of `record.values`
    layers: tuple[QuantizedLayer, ...]  # one for each of `record.all_layers`
    formulas: Formulas
    cuts: tuple[int, ...]  # per button, at the scale of the last sums
    axes: tuple[QuantizedAxis, ...]
    firsts: tuple[int, ...]  # per memory: the previous decision, before there is one
    lengths: tuple[int, ...]  # per memory: its `length`, and for `lasting` at the clock's scale
    queries: tuple[QuantizedQuery, ...]  # per pick that is learned
