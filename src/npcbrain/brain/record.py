"""The one record of all three nets: input encoding → dense layers → a head.

It is the content of `brain.json`, and all that exporters see.
"""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from npcbrain.brain.expressions.tree import Rule
from npcbrain.brain.fields import Floats, Name, Number, Part, require_distinct, shortest
from npcbrain.brain.heads import ActionsHead, Head, output_rules
from npcbrain.brain.inputs import Input
from npcbrain.brain.limits import MAX_COLUMNS, MAX_LAYERS, MAX_WEIGHTS

FORMAT = "npcbrain"
VERSION = 1

Activation = Literal["sigmoid", "relu", "linear", "softmax"]
LearningRule = Literal["squared", "cross_entropy", "winner", "glvq"]

# The last activations that each learning rule is defined for, by the kind of head.
_LAST_ACTIVATIONS: dict[tuple[str, str], tuple[Activation, ...]] = {
    ("actions", "squared"): ("sigmoid",),
    ("actions", "cross_entropy"): ("softmax",),
    ("actions", "winner"): ("linear",),
    ("actions", "glvq"): ("linear",),
    ("risk", "squared"): ("sigmoid",),
    ("buttons", "squared"): ("sigmoid",),
    ("buttons", "cross_entropy"): ("sigmoid",),
    ("axes", "squared"): ("sigmoid", "linear"),
}


class Layer(Part):
    weights: tuple[tuple[Number, ...], ...] = Field(min_length=1)  # [units][inputs]
    bias: tuple[Number, ...]  # [units]
    activation: Activation

    @model_validator(mode="after")
    def _check(self) -> Layer:
        if len({len(row) for row in self.weights}) != 1 or len(self.bias) != len(self.weights):
            raise ValueError("the weights must be rows of one length, with one bias each")
        return self

    @classmethod
    def from_arrays(cls, weights: ArrayLike, bias: ArrayLike, activation: Activation) -> Layer:
        return cls(
            weights=tuple(tuple(map(shortest, row)) for row in np.asarray(weights, np.float32)),
            bias=tuple(map(shortest, np.asarray(bias, np.float32))),
            activation=activation,
        )

    def arrays(self) -> tuple[Floats, Floats]:
        """Weights [units, inputs] and bias [units]."""
        return np.array(self.weights, np.float32), np.array(self.bias, np.float32)

    @property
    def units(self) -> int:
        return len(self.weights)

    @property
    def inputs(self) -> int:
        return len(self.weights[0])


class Learning(Part):
    """The net's own rule for one step on one example. `learning.py` defines each."""

    rule: LearningRule
    rate: Number = Field(gt=0)  # a suggestion for learning while the game runs
    margin: Number = 0.0  # of "winner"
    steepness: Number = 0.0  # of "glvq"


class Expectation(Part):
    """In every state where `when` holds, one of `then` is taken and none of `never`.

    With buttons, all of `then` are down and all of `never` are up.
    """

    when: Rule
    then: tuple[Name, ...] = ()
    never: tuple[Name, ...] = ()


class TableLayout(Part):
    """What it takes to read more tables like the one that taught the brain."""

    target: Name | None = None  # the column of action names; None where each output has its own
    columns: tuple[Name, ...] = ()  # names that the task gave to a table with no usable header
    encoding: Name | None = None  # as the task named it
    units: dict[Name, Name] | None = None  # by column, where the table wrote its numbers with one


class Record(Part):
    format: Literal["npcbrain"] = "npcbrain"
    version: Literal[1] = 1
    name: Name
    model: Name  # bpn, mlp, competitive or risk; for people, since decisions never depend on it
    inputs: tuple[Input, ...] = Field(min_length=1, max_length=MAX_COLUMNS)
    head: Head
    out_of_range: Literal["clamp", "fallback"] = "clamp"
    valid_when: Rule | None = None
    expectations: tuple[Expectation, ...] = ()
    table: TableLayout = Field(default_factory=TableLayout)
    learning: Learning
    # How it was trained, so that it can be trained again. Decisions never depend on it.
    settings: dict[str, Any] = Field(default_factory=dict)
    layers: tuple[Layer, ...] = Field(min_length=1, max_length=MAX_LAYERS)

    @model_validator(mode="after")
    def _check_names(self) -> Record:
        names = [output.name for output in self.head.outputs]
        require_distinct([spec.name for spec in self.inputs], "input")
        require_distinct(names, "output")
        for expectation in self.expectations:
            if not set(expectation.then + expectation.never) <= set(names):
                raise ValueError("an expectation names an output that the brain does not have")
        rules = [*output_rules(self.head), self.valid_when, *(e.when for e in self.expectations)]
        for rule in filter(None, rules):
            if any((node.index or 0) >= len(self.inputs) for node in rule.tree.walk()):
                raise ValueError(f"the rule {rule.text!r} reads an input that does not exist")
        return self

    @model_validator(mode="after")
    def _check_net(self) -> Record:
        sizes = [sum(spec.width for spec in self.inputs), *(layer.units for layer in self.layers)]
        if [*(layer.inputs for layer in self.layers), self.head.units] != sizes:
            raise ValueError("the layers' sizes do not fit the inputs, each other or the head")
        if self.weight_count > MAX_WEIGHTS:
            raise ValueError(f"it has more than {MAX_WEIGHTS:,} weights, which is the limit")
        *hidden, last = self.layers
        rule = self.learning.rule
        prototypes = isinstance(self.head, ActionsHead) and self.head.units_per_action > 1
        if (
            any(layer.activation not in ("sigmoid", "relu") for layer in hidden)
            or last.activation not in _LAST_ACTIVATIONS.get((self.head.kind, rule), ())
            or (hidden and (rule in ("winner", "glvq") or self.head.kind == "risk"))
            or (prototypes and rule != "glvq")
        ):
            raise ValueError("the layers, the head and the learning rule do not go together")
        return self

    @property
    def weight_count(self) -> int:
        """Weights and biases together."""
        return sum(layer.units * (layer.inputs + 1) for layer in self.layers)
