"""The one record of a brain: memory → derived values → always → rows → the net → guards.

It is the content of `brain.json`, and all that exporters see. A *state* is the game's inputs, and
then what each memory reads. Given a state, a decision depends on nothing else but its dice.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from npcbrain.brain.errors import UserError
from npcbrain.brain.expressions.tree import Node, Rule, places_in
from npcbrain.brain.fields import Extended, Floats, Name, Number, Part, require_distinct, shortest
from npcbrain.brain.guards import Guard
from npcbrain.brain.heads import (
    Always,
    Axis,
    Head,
    SingleHead,
    axes_of,
    output_rules,
    result_names,
)
from npcbrain.brain.inputs import Derived, Input, Memory
from npcbrain.brain.limits import (
    MAX_ALWAYS,
    MAX_COLUMNS,
    MAX_LAYERS,
    MAX_MEMORY,
    MAX_RULE_DEPTH,
    MAX_WEIGHTS,
)
from npcbrain.brain.rows import Rows

FORMAT = "npcbrain"
VERSION: Final = 3

# "mixed" is a softmax per group, a sigmoid per button and linear for an axis.
Activation = Literal["sigmoid", "relu", "linear", "softmax", "mixed", "swish", "elu", "leaky_relu"]
# Hidden activations that other tools train with. Version 1 of the format lacks them.
IMPORTED_ACTIVATIONS = ("swish", "elu", "leaky_relu")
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
    ("mixed", "squared"): ("sigmoid",),
    ("mixed", "cross_entropy"): ("mixed",),
}


class Layer(Part):
    """Below 0, "leaky_relu" is `alpha * sum` and "elu" is `alpha * (exp(sum) - 1)`."""

    weights: tuple[tuple[Number, ...], ...] = Field(min_length=1)  # [units][inputs]
    bias: tuple[Number, ...]  # [units]
    activation: Activation
    alpha: Number | None = Field(default=None, gt=0)

    @model_validator(mode="after")
    def _check(self) -> Layer:
        if len({len(row) for row in self.weights}) != 1 or len(self.bias) != len(self.weights):
            raise ValueError("the weights must be rows of one length, with one bias each")
        if (self.alpha is None) == (self.activation in ("elu", "leaky_relu")):
            raise ValueError("elu and leaky_relu need an alpha, and no other activation has one")
        return self

    @classmethod
    def from_arrays(
        cls, weights: ArrayLike, bias: ArrayLike, activation: Activation, alpha: float | None = None
    ) -> Layer:
        return cls(
            weights=tuple(tuple(map(shortest, row)) for row in np.asarray(weights, np.float32)),
            bias=tuple(map(shortest, np.asarray(bias, np.float32))),
            activation=activation,
            alpha=shortest(alpha) if alpha else None,
        )

    def with_arrays(self, weights: ArrayLike, bias: ArrayLike) -> Layer:
        return self.from_arrays(weights, bias, self.activation, self.alpha)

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


class Expectation(Extended):
    """In every state where `when` holds, one of `then` is taken and none of `never`.

    With buttons, all of `then` are down and all of `never` are up. Of the conditions on axes,
    all of `then_axes` hold and none of `never_axes`. They read the state and then the results.
    """

    later = ("then_axes", "never_axes")

    when: Rule
    then: tuple[Name, ...] = ()
    never: tuple[Name, ...] = ()
    then_axes: tuple[Rule, ...] = ()
    never_axes: tuple[Rule, ...] = ()

    @property
    def on_axes(self) -> tuple[Rule, ...]:
        return self.then_axes + self.never_axes

    @property
    def axis_conditions(self) -> list[Node]:
        """All that must hold of the axes."""
        negated = (Node(op="not", args=(rule.tree,)) for rule in self.never_axes)
        return [*(rule.tree for rule in self.then_axes), *negated]

    @property
    def then_texts(self) -> list[str]:
        return [*self.then, *(rule.text for rule in self.then_axes)]

    @property
    def never_texts(self) -> list[str]:
        return [*self.never, *(rule.text for rule in self.never_axes)]


class TableLayout(Extended):
    """What it takes to read more tables like the one that taught the brain."""

    later = ("episode", "lag")

    target: Name | None = None  # the column of action names; None where each output has its own
    columns: tuple[Name, ...] = ()  # names that the task gave to a table with no usable header
    encoding: Name | None = None  # as the task named it
    units: dict[Name, Name] | None = None  # by column, where the table wrote its numbers with one
    episode: Name | None = None  # the column at whose changes the memory starts afresh
    lag: int = Field(default=0, ge=-1)  # a row's decision answers the state so many rows earlier


class Record(Extended):
    later = (
        *("memory", "clock", "derived", "always"),
        *("sample", "delta", "constants", "rows", "guards", "stamped"),
    )

    format: Literal["npcbrain"] = "npcbrain"
    version: Literal[1, 2, 3] = VERSION  # A file of an earlier one is written again as the latest.
    name: Name
    model: Name  # bpn, mlp, competitive, risk or table; for people: decisions never depend on it
    inputs: tuple[Input, ...] = Field(min_length=1, max_length=MAX_COLUMNS)
    memory: tuple[Memory, ...] = Field(default=(), max_length=MAX_COLUMNS)
    clock: int | None = Field(default=None, ge=0)  # the input that tells the time
    delta: bool = False  # The clock tells the time since the last decision.
    constants: tuple[tuple[Name, Number], ...] = ()  # for further rules; trees hold the numbers
    # False for a brain with memory that was stored as version 2; see `slots.py`.
    stamped: bool = True
    derived: tuple[Derived, ...] = Field(default=(), max_length=MAX_COLUMNS)
    head: Head
    always: tuple[Always, ...] = Field(default=(), max_length=MAX_ALWAYS)
    rows: Rows | None = None  # a designer's table
    guards: tuple[Guard, ...] = ()
    sample: bool = False  # It plays by drawing its choice, at temperature 1.
    out_of_range: Literal["clamp", "fallback"] = "clamp"
    valid_when: Rule | None = None
    expectations: tuple[Expectation, ...] = ()
    table: TableLayout = Field(default_factory=TableLayout)
    learning: Learning
    # How it was trained, so that it can be trained again. Decisions never depend on it.
    settings: dict[str, Any] = Field(default_factory=dict)
    layers: tuple[Layer, ...] = Field(max_length=MAX_LAYERS)  # none where the rows say it all

    @model_validator(mode="after")
    def _check_names(self) -> Record:
        names = self.head.names
        require_distinct([spec.name for spec in self.values], "input")
        require_distinct(names, "output")
        for expectation in self.expectations:
            if not set(expectation.then + expectation.never) <= set(names):
                raise ValueError("an expectation names an output that the brain does not have")
        for always in self.always:
            if always.then >= len(names) or isinstance(self.head.outputs[always.then], Axis):
                raise ValueError("an `always` rule names no action or button of the brain")
        for guard in self.guards:
            guard.check_outputs(self.head)
        if self.rows:
            self.rows.check_cells(self.head)
        phases = {spec.text for spec in self.memory if spec.op == "phase"}
        if any(spec.op == "earlier" and spec.text not in phases for spec in self.memory):
            raise ValueError("it remembers a phase that it does not have")
        return self

    @model_validator(mode="after")
    def _check_state(self) -> Record:
        def check(text: str, trees: Sequence[Node], size: int) -> None:
            if max(places_in(trees), default=0) >= size:
                raise ValueError(f"the rule {text!r} reads an input that does not exist")
            if any(tree.depth > MAX_RULE_DEPTH for tree in trees):
                raise ValueError(f"{text!r} is more than {MAX_RULE_DEPTH} levels deep")

        size = len(self.state)
        for part in (*self.rules, *self.derived):
            check(part.text, [part.tree], size)  # type: ignore[attr-defined]
        for guard in self.guards:
            check(guard.when.text, [clamp.bound for clamp in guard.clamps], size)
        results = range(len(self.state), len(self.state) + len(result_names(self.head)))
        others = results[: len(results) - len(axes_of(self.head))]
        for rule in (rule for each in self.expectations for rule in each.on_axes):
            check(rule.text, [rule.tree], results.stop)
            if set(others).intersection(rule.tree.reads):
                raise ValueError(f"the condition {rule.text!r} reads an output that is no axis")
        for place, spec in enumerate(self.memory, len(self.inputs)):
            check(spec.text, spec.args, place)
            if spec.result >= len(result_names(self.head)):
                raise ValueError(f"{spec.name!r} remembers an output that does not exist")
        if sum(spec.slots for spec in self.memory) > MAX_MEMORY:
            raise ValueError(f"its memory is past the limit of {MAX_MEMORY:,} numbers")
        clock = self.inputs[self.clock :][:1] if self.clock is not None else None
        if clock is not None and (not clock or clock[0].optional or clock[0].values):
            raise ValueError("the clock must be an input, a number, and never absent")
        return self

    @model_validator(mode="after")
    def _check_net(self) -> Record:
        if not self.layers:
            if not self.rows or any(cell.is_open for cell in self.rows.cells):
                raise ValueError("only a table that leaves nothing open can do without layers")
            return self
        sizes = [sum(spec.width for spec in self.values), *(layer.units for layer in self.layers)]
        if [*(layer.inputs for layer in self.layers), self.head.units] != sizes:
            raise ValueError("the layers' sizes do not fit the inputs, each other or the head")
        if self.weight_count > MAX_WEIGHTS:
            raise ValueError(f"it has more than {MAX_WEIGHTS:,} weights, which is the limit")
        *hidden, last = self.layers
        rule = self.learning.rule
        prototypes = self.head.units > len(self.head.outputs)
        if (
            any(
                layer.activation not in ("sigmoid", "relu", *IMPORTED_ACTIVATIONS)
                for layer in hidden
            )
            or last.activation not in _LAST_ACTIVATIONS.get((self.head.kind, rule), ())
            or (hidden and (rule in ("winner", "glvq") or self.head.kind == "risk"))
            or (prototypes and rule != "glvq")
        ):
            raise ValueError("the layers, the head and the learning rule do not go together")
        return self

    @property
    def state(self) -> tuple[Input, ...]:
        return (*self.inputs, *self.memory)

    @property
    def values(self) -> tuple[Input, ...]:
        """All that the net may see."""
        return (*self.inputs, *self.memory, *self.derived)

    @property
    def own_derived(self) -> list[Derived]:
        """Those that mean something to a person: all but the fine copies."""
        return [spec for spec in self.derived if not spec.is_copy]

    @property
    def fine_copies(self) -> list[Derived]:
        return [spec for spec in self.derived if spec.is_copy]

    def windows(self, place: int) -> list[tuple[float, float]]:
        """The ranges of the fine copies of one of `values`."""
        copies = self.fine_copies
        name = self.values[place].name if copies else None
        return [(spec.min, spec.max) for spec in copies if spec.copy_of == name]

    def with_values(self, values: Sequence[Any]) -> Record:
        """With other ranges or encodings for `values`."""
        first, second = len(self.inputs), len(self.state)
        parts = tuple(values[:first]), tuple(values[first:second]), tuple(values[second:])
        fields = zip(("inputs", "memory", "derived"), parts, strict=True)
        return self.model_copy(update=dict(fields))

    @property
    def rules(self) -> list[Rule]:
        """All conditions that the task states."""
        whens = [part.when for part in (*self.always, *self.expectations, *self.guards)]  # type: ignore[attr-defined]
        whens += self.rows.conditions if self.rows else ()
        return [rule for rule in (*output_rules(self.head), self.valid_when, *whens) if rule]

    def activation_of(self, section: SingleHead) -> Activation:
        """The last layer's, for one section of the head."""
        last = self.layers[-1].activation
        return section.activation if last == "mixed" else last

    @property
    def trees(self) -> list[Node]:
        """Of all its rules, derived values and memories."""
        trees = [rule.tree for rule in self.rules] + [spec.tree for spec in self.derived]
        return trees + [arg for spec in self.memory for arg in spec.args]

    @property
    def has_chances(self) -> bool:
        return bool(self.rows and any(cell.is_drawn for cell in self.rows.cells))

    @property
    def has_dice(self) -> bool:
        return self.sample or self.has_chances

    @property
    def unguarded(self) -> Record:
        """As the rows and the net decide by themselves."""
        return self.model_copy(update={"guards": ()})

    @property
    def imported_activation(self) -> Activation | None:
        """The first that it has of those which npcbrain runs, but does not train with."""
        kinds = (layer.activation for layer in self.layers)
        return next((kind for kind in kinds if kind in IMPORTED_ACTIVATIONS), None)

    def require_trainable(self) -> None:
        """Training takes hidden layers that are all ReLU or all sigmoid."""
        kinds = sorted({layer.activation for layer in self.layers[:-1]})
        if self.imported_activation or len(kinds) > 1:
            raise UserError(
                f"{self.name} has layers of {' and '.join(kinds)}, which npcbrain runs but cannot "
                "train. `npcbrain import BRAIN --shrink` makes a ReLU net of it."
            )

    @property
    def net(self) -> str:
        """Its sizes, such as `4-8-4`."""
        if not self.layers:
            return "none"
        return "-".join(map(str, [self.layers[0].inputs, *(layer.units for layer in self.layers)]))

    @property
    def weight_count(self) -> int:
        """Weights and biases together."""
        return sum(layer.units * (layer.inputs + 1) for layer in self.layers)
