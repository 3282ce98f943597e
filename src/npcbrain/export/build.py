"""A build is one brain in one mode: float, integer or learning. It holds what all targets share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from npcbrain.brain.errors import UserError
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.heads import ChoiceHead, output_rules
from npcbrain.brain.quantized.decision import IntegerBrain
from npcbrain.brain.quantized.rules import Term
from npcbrain.brain.record import Activation, Record
from npcbrain.export import names
from npcbrain.export.self_test import self_test_rows
from npcbrain.export.signs import spoken
from npcbrain.export.table import Table

_SINGULAR = {"actions": "action", "buttons": "button", "axes": "axis"}
_RESERVED = ("COUNT", "NAMES")  # INPUT_COUNT and the like are ours


@dataclass(frozen=True)
class Constant:
    identifier: str  # upper case, such as INPUT_HEALTH
    value: int
    name: str  # as the user wrote it
    about: str = ""
    deprecated: str = ""  # an earlier identifier of the same value

    @property
    def note(self) -> str:
        """For a comment beside it; empty where the identifier says it all."""
        plain = self.identifier.endswith(f"_{self.name.upper()}")
        return ": ".join(filter(None, ["" if plain else self.name, self.about]))


@dataclass(frozen=True)
class Dense:
    """A layer. The values lie in one array: the features, then each hidden layer's units."""

    number: int  # from 1
    inputs: int
    units: int
    activation: Activation
    divisor: int  # in integer mode
    source: int  # of its inputs among the values
    about: str

    @property
    def target(self) -> int:
        return self.source + self.inputs


@dataclass(frozen=True)
class Requirement:
    index: int  # of the output
    text: str
    tree: Node | Term


class Build:
    def __init__(
        self,
        record: Record,
        *,
        integer: bool = False,
        learn: bool = False,
        scales: Mapping[str, int] | None = None,
    ) -> None:
        if scales and not integer:
            raise UserError("Only the integer mode has scales: add --integer.")
        self.record, self.head = record, record.head
        self.integer, self.learn = integer, learn
        self.whole = IntegerBrain(record, scales) if integer else None
        self.form = form = self.whole.form if self.whole else None
        self.table = Table(record, form, stamped=learn)
        self.symbol = names.symbol(record.name)
        self.class_name = names.pascal(self.symbol) + "Brain"

        self.kind = "actions" if isinstance(self.head, ChoiceHead) else self.head.kind
        self.output_word = _SINGULAR[self.kind]
        self.chooses = self.kind == "actions"
        self.risk = self.head.kind == "risk"
        self.accept: int = getattr(self.head, "accept", 0)
        self.fallback: int = getattr(self.head, "fallback", 0)
        self.group: int = getattr(self.head, "units_per_action", 1)
        self.input_names = [spec.name for spec in record.inputs]
        self.output_names = [output.name for output in self.head.outputs]
        self.value_counts = [len(spec.values) for spec in record.inputs]  # 0 for a number
        self.has_categories = any(self.value_counts)

        self.layers: list[Dense] = []
        source = 0
        for depth, layer in enumerate(record.layers):
            divisor = form.layers[depth].divisor if form else 1
            what = "sums" if depth + 1 == len(record.layers) else f"{layer.activation} units"
            shape = layer.inputs, layer.units, layer.activation
            about = f"{layer.inputs} values to {layer.units} {what}."
            self.layers.append(Dense(depth + 1, *shape, divisor, source, about))
            source += layer.inputs
        *self.hidden, self.last = self.layers
        self.sizes = [self.layers[0].inputs, *(layer.units for layer in self.layers)]
        self.hidden_activations = sorted({layer.activation for layer in self.hidden})

        self.requirements = []
        for index, rule in enumerate(output_rules(self.head)):
            if rule:
                tree = (form.rules[index] if form else None) or rule.tree
                self.requirements.append(Requirement(index, rule.text, tree))

    @cached_property
    def self_test(self) -> list[list[float]]:
        """Rows of inputs, then the decision's outputs, then its scores."""
        return self_test_rows(self.record, self.whole)

    @property
    def fits_lanes(self) -> bool:
        """Whether a crowd may keep the values of 48 characters on the stack: 192 KiB at most."""
        return len(self.input_names) + sum(self.sizes) <= 1024

    @property
    def is_heavy(self) -> bool:
        """Whether a crowd's time goes into products, so that 512-bit vectors earn their code."""
        return self.record.weight_count >= 512

    @property
    def result_count(self) -> int:
        """How many numbers a decision is."""
        return 1 if self.chooses else len(self.output_names)

    @cached_property
    def input_constants(self) -> list[Constant]:
        abouts = []
        for index, spec in enumerate(self.record.inputs):
            about = f"{spec.min:g} to {spec.max:g}"
            if self.form and (scale := self.form.inputs[index].scale) > 1:
                about += f", times {scale}"
            abouts.append({"bool": "0 or 1", "category": "a value's index"}.get(spec.type, about))
        return _constants("INPUT", list(enumerate(self.input_names)), abouts)

    @cached_property
    def output_constants(self) -> list[Constant]:
        abouts = [""] * len(self.output_names)
        for index, axis in enumerate(getattr(self.head, "axes", ())):
            abouts[index] = f"{axis.min:g} to {axis.max:g}"
            if self.form:
                abouts[index] += f", times {self.form.axes[index].scale}"
        if isinstance(self.head, ChoiceHead):
            abouts[self.head.fallback] = "the fallback"
        return _constants(self.output_word.upper(), list(enumerate(self.output_names)), abouts)

    @cached_property
    def value_constants(self) -> list[Constant]:
        """Each value of each category."""
        categories = [spec for spec in self.record.inputs if spec.values]
        owners = spoken([spec.name for spec in categories], names.upper)
        pairs, old, new = [], [], []
        for spec, owner in zip(categories, owners, strict=True):
            for value, text in enumerate(spoken(spec.values, names.upper)):
                pairs.append((value, spec.values[value]))
                old.append(f"VALUE_{names.upper(spec.name)}_{names.upper(spec.values[value])}")
                new.append(f"VALUE_{names.upper(owner)}_{names.upper(text)}")
        return [
            Constant(identifier.text, *pair, deprecated=identifier.deprecated)
            for identifier, pair in zip(names.renamed(old, new), pairs, strict=True)
        ]

    @cached_property
    def scale_constants(self) -> list[Constant]:
        """In integer mode, the scale of each float input and each axis."""
        if not self.form:
            return []
        inputs = zip(self.record.inputs, self.form.inputs, strict=True)
        pairs = [(whole.scale, spec.name) for spec, whole in inputs if spec.type == "float"]
        return _constants("SCALE", pairs, [""] * len(pairs))

    @cached_property
    def axis_scale_constants(self) -> list[Constant]:
        axes = self.form.axes if self.form else ()
        pairs = [(axis.scale, name) for axis, name in zip(axes, self.output_names, strict=False)]
        return _constants("OUTPUT_SCALE", pairs, [""] * len(pairs))

    @property
    def constant_groups(self) -> list[tuple[str, list[Constant]]]:
        """Each group that has members, with a sentence on it."""
        groups = [
            ("The place of each input.", self.input_constants),
            ("A category is passed as the index of its value.", self.value_constants),
            ("A float input is passed times its scale, and rounded.", self.scale_constants),
            (f"The index of each {self.output_word}.", self.output_constants),
            ("An axis comes back times its scale.", self.axis_scale_constants),
        ]
        return [group for group in groups if group[1]]

    @property
    def renamed_constants(self) -> list[Constant]:
        return [c for _, constants in self.constant_groups for c in constants if c.deprecated]

    @property
    def example(self) -> list[str]:
        """The inputs for the usage at the top of a file, of which a long list shows the first."""
        inputs = [f"{x:.0f}" if x == int(x) else f"{x:g}" for x in self.self_test[0]]
        inputs = inputs[: len(self.input_names)]
        return inputs if len(inputs) <= 8 else [*inputs[:4], "..."]

    @property
    def description(self) -> str:
        mode = ", in whole numbers" if self.integer else ""
        return f"a {'-'.join(map(str, self.sizes))} net that decides on {self.kind}{mode}"


def _constants(prefix: str, pairs: list[tuple[int, str]], abouts: list[str]) -> list[Constant]:
    written = [name for _, name in pairs]
    old, new = (
        [f"{prefix}_{names.upper(text)}" for text in texts]
        for texts in (written, spoken(written, names.upper))
    )
    identifiers = names.renamed(old, new, [f"{prefix}_{word}" for word in _RESERVED])
    return [
        Constant(identifier.text, value, name, about, identifier.deprecated)
        for identifier, (value, name), about in zip(identifiers, pairs, abouts, strict=True)
    ]
