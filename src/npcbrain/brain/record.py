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
from npcbrain.brain.expressions.tree import Node, Rule, all_of, constant, places_in
from npcbrain.brain.fields import Extended, Floats, Name, Number, Part, require_distinct, shortest
from npcbrain.brain.guards import Guard
from npcbrain.brain.heads import (
    Always,
    Axis,
    Head,
    SingleHead,
    axes_of,
    output_rules,
    picks_of,
    result_names,
)
from npcbrain.brain.inputs import Derived, Input, Memory
from npcbrain.brain.items import Items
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


class ItemList(Part):
    """Its `layers` make a key of each item; see `pooling.py`."""

    items: Items
    layers: tuple[Layer, ...] = Field(default=(), max_length=MAX_LAYERS)


def with_all_items(inputs: Sequence[Input], lists: Sequence[Items]) -> tuple[Input, ...]:
    """The fields of each list's first item stand for those of all its items."""
    found = [spec for spec in inputs if spec.item is None]
    fields = [spec for spec in inputs if spec.item == 0]
    for items in lists:
        name, own, fields = found[items.length].name, fields[: items.size], fields[items.size :]
        found += [
            spec.model_copy(update={"name": f"{name}.{n}{spec.name[len(name) + 2 :]}", "item": n})
            for n in range(items.max)
            for spec in own
        ]
    return tuple(found)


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
        *("sample", "delta", "constants", "rows", "guards", "stamped", "lists", "summed"),
    )

    format: Literal["npcbrain"] = "npcbrain"
    version: Literal[1, 2, 3] = VERSION  # A file of an earlier one is written again as the latest.
    name: Name
    model: Name  # bpn, mlp, competitive, risk or table; for people: decisions never depend on it
    inputs: tuple[Input, ...] = Field(min_length=1, max_length=MAX_COLUMNS)
    lists: tuple[ItemList, ...] = ()
    summed: int = Field(default=0, ge=0)  # the last units of a key, which are pooled by their sum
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

    @model_validator(mode="before")
    @classmethod
    def _repeat_fields(cls, given: Any) -> Any:
        """A file holds only the first item."""
        if not (isinstance(given, dict) and given.get("lists")):
            return given
        try:
            inputs = [Input.model_validate(spec) for spec in given["inputs"]]
            lists = [ItemList.model_validate(each) for each in given["lists"]]
            inputs = [*with_all_items(inputs, [each.items for each in lists])]
        except (LookupError, TypeError):
            raise ValueError("the lists do not fit the inputs") from None
        return given | {"inputs": inputs, "lists": lists}

    @model_validator(mode="after")
    def _check_lists(self) -> Record:
        at, known = len(self.given), [each.items for each in self.lists]
        for items in known:
            own = self.inputs[items.length]
            if (items.first, own.max, own.net) != (at, items.max, False) or own.optional:
                raise ValueError("the lists do not fit the inputs")
            at = items.room.stop
        trees = self.trees if known or picks_of(self.head) else []
        used = [node.items for tree in trees for node in tree.walk() if node.items]
        used += [pick.of for pick, _ in picks_of(self.head)]
        if at != len(self.inputs) or not set(used) <= set(known) or self.head.field == "picks":
            raise ValueError("it reads a list that it does not have")
        return self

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
        check("of a pick", self.pick_trees, size)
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
            if not self.rows or self.learns_picks or any(x.is_open for x in self.rows.cells):
                raise ValueError("only a table that leaves nothing open can do without layers")
            return self
        shared, key, units = sum(spec.width for spec in self.values), self.key, self.head.units
        for pick, _ in picks_of(self.head):
            units += (0 if pick.least else key) - pick.units
        nets = [(shared + key * len(self.seen_lists), self.layers, units)]
        for each in self.seen_lists:
            width = sum(spec.width for spec in self.fields_of(each.items))
            nets.append((width + shared, each.layers, key))
            if key < max(self.summed, 1) or any(x.activation != "relu" for x in each.layers):
                raise ValueError("each list needs layers of its own, and those are ReLU")
        for inputs, layers, outputs in nets:
            if [*(x.inputs for x in layers), outputs] != [inputs, *(x.units for x in layers)]:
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
            or (self.pools and (rule in ("winner", "glvq") or self.head.kind == "risk"))
        ):
            raise ValueError("the layers, the head and the learning rule do not go together")
        return self

    @property
    def given(self) -> tuple[Input, ...]:
        """The inputs as a game names them, in which a list is one."""
        return self.inputs[: self.lists[0].items.first] if self.lists else self.inputs

    def fields_of(self, items: Items) -> list[Input]:
        """As plain inputs, by their own names."""
        start = len(f"{self.inputs[items.length].name}.0.")
        own = (self.inputs[place] for place in items.fields)
        return [spec.model_copy(update={"name": spec.name[start:], "item": None}) for spec in own]

    def item_record(self, items: Items) -> Record:
        """As much of a record as it takes to encode one item."""
        return Record.model_construct(inputs=tuple(self.fields_of(items)))  # type: ignore[call-arg]

    def there(self, states: Any) -> Any:
        """Flags like `states`: all but the fields of the items that are not there."""
        flags = np.ones(states.shape, bool)
        for items in (each.items for each in self.lists):
            flags[:, items.room] = items.present(states).repeat(items.size, axis=1)
        return flags

    def cleared(self, states: Floats) -> Floats:
        """[rows, state] with 0 for each item that is not there, so that like states are equal."""
        for each in self.lists:
            states = each.items.cleared(states)
        return states

    @property
    def seen_lists(self) -> list[ItemList]:
        """The others are only for rules, and have no layers."""
        return [x for x in self.lists if any(self.inputs[place].net for place in x.items.fields)]

    @property
    def pools(self) -> bool:
        """Whether its net is more than its own layers, as `pooling.py` says."""
        return bool(self.lists and (self.seen_lists or picks_of(self.head)))

    @property
    def key(self) -> int:
        """The units that the net of a list gives for each item."""
        return next((each.layers[-1].units for each in self.lists if each.layers), 0)

    @property
    def item_depth(self) -> int:
        return max((len(each.layers) for each in self.lists), default=0)

    @property
    def learns_picks(self) -> bool:
        return any(not pick.least for pick, _ in picks_of(self.head))

    @property
    def pick_trees(self) -> list[Node]:
        """What the picks ask of each item, as reductions."""
        trees = []
        for pick, _ in picks_of(self.head):
            holds = pick.requires.tree if pick.requires else all_of([])
            key = pick.least.tree if pick.least else constant(0)
            trees.append(Node(op="least", args=(holds, key), items=pick.of))
        return trees

    @property
    def all_layers(self) -> tuple[Layer, ...]:
        """Those of each list, and then its own."""
        return (*(layer for each in self.lists for layer in each.layers), *self.layers)

    def with_layers(self, layers: Sequence[Layer], depth: int | None = None) -> Record:
        """The reverse of `all_layers`, unchecked. `depth` is that of each list's net, if new."""
        left, lists = tuple(layers), []
        for each in self.lists:
            count = len(each.layers) if depth is None else depth if each in self.seen_lists else 0
            lists.append(each.model_copy(update={"layers": left[:count]}))
            left = left[count:]
        return self.model_copy(update={"lists": tuple(lists), "layers": left})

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
        inputs = with_all_items(values[:first], [each.items for each in self.lists])
        parts = inputs, tuple(values[first:second]), tuple(values[second:])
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
        return trees + self.pick_trees + [arg for spec in self.memory for arg in spec.args]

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

    def require_no_lists(self, doing: str) -> None:
        if self.lists:
            name = self.inputs[self.lists[0].items.length].name
            raise UserError(f"{self.name} reads the list {name!r}, so it cannot {doing}.")

    @property
    def net(self) -> str:
        """Its sizes, such as `4-8-4`. Those of its lists' nets come first: `(6-16) 20-8-4`."""
        if not self.layers:
            return "none"
        *lists, own = (
            "-".join(map(str, [layers[0].inputs, *(layer.units for layer in layers)]))
            for layers in (*(each.layers for each in self.seen_lists), self.layers)
        )
        return "".join(f"({sizes}) " for sizes in lists) + own

    @property
    def play_notes(self) -> dict[str, Any]:
        """What a run of play has noted of its game."""
        notes = self.settings.get("play")
        return notes if isinstance(notes, dict) else {}

    @property
    def side(self) -> str | None:
        """If it learned in one run with other sides."""
        side = self.play_notes.get("side")
        return None if side is None else str(side)

    @property
    def weight_count(self) -> int:
        """Weights and biases together."""
        return sum(layer.units * (layer.inputs + 1) for layer in self.all_layers)
