"""A build is one brain in one mode: float, integer or learning. It holds what all targets share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from npcbrain.brain.errors import UserError
from npcbrain.brain.heads import ChoiceHead, axes_of, output_rules, picks_of, result_names, sections
from npcbrain.brain.inputs import Input
from npcbrain.brain.integer import IntegerBrain
from npcbrain.brain.lists import general_name
from npcbrain.brain.memory import Recall
from npcbrain.brain.network import MIXED
from npcbrain.brain.pooling import Layout
from npcbrain.brain.record import Record
from npcbrain.brain.rows import Row
from npcbrain.export import names
from npcbrain.export.claims import claims, terms
from npcbrain.export.lists import ListPart, PickPart
from npcbrain.export.net import Dense, Net
from npcbrain.export.self_test import self_test_rows
from npcbrain.export.signs import identifiers, spoken
from npcbrain.export.table import Table

_SINGULAR = {"actions": "action", "buttons": "button", "axes": "axis", "results": "output"}
_RESERVED = ("COUNT", "NAMES")  # INPUT_COUNT and the like are ours
GUARDS_AT_ONCE = 30  # Each is one bit of a whole number.
_PAGE = 1500  # terms of a table's rows in one function, which is far from any language's limit


@dataclass(frozen=True)
class Constant:
    identifier: str  # upper case, such as INPUT_HEALTH
    value: int
    name: str  # as the user wrote it
    about: str = ""
    is_place: bool = False  # in an array; the others are numbers that a game passes or gets

    @property
    def note(self) -> str:
        """For a comment beside it; empty where the identifier says it all."""
        plain = self.identifier.endswith(f"_{self.name.upper()}")
        return ": ".join(filter(None, ["" if plain else self.name, self.about]))


@dataclass(frozen=True)
class Part:
    """A set of actions, the buttons or the axes. Its outputs run from `first` up to `stop`."""

    kind: str
    name: str
    names: list[str]  # of its outputs, without that of a group
    first: int
    stop: int
    result: int  # where its own start among the results
    fallback: int  # among all outputs
    scoring: Any  # the last layer with this part's activation, or None with no net


class Build:
    def __init__(
        self,
        record: Record,
        *,
        integer: bool = False,
        learn: bool = False,
        scales: Mapping[str, int] | None = None,
        proofs: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        if scales and not integer:
            raise UserError("Only the integer mode has scales: add --integer.")
        if learn and not record.layers:
            raise UserError(f"{record.name} has no net to learn. Train it with model=mlp.")
        if learn:
            record.require_no_lists("learn in the game. Leave out --learn")
        self.record, self.head = record, record.head
        # The values that the tables describe. One item's fields stand for those of all.
        self.places = [place for place, spec in enumerate(record.values) if not spec.item]
        self.specs = [record.values[place] for place in self.places]
        self.integer, self.learn = integer, learn
        self.claims, self.proof_terms = claims(proofs), terms(proofs, integer=integer, learn=learn)
        # Its header need not list them, since each stands in the code as a rule.
        self.is_proved_table = not record.layers and 0 < len(proofs) == len(record.guards)
        self.is_proved_table &= len(self.claims["proved"]) == len(proofs)
        self.whole = IntegerBrain(record, scales) if integer else None
        self.form = self.whole.form if self.whole else None
        self.symbol = names.symbol(record.name)
        self.class_name = names.pascal(self.symbol) + "Brain"

        # The kind is also the name of the array that a decision fills.
        self.chooses, self.mixed = isinstance(self.head, ChoiceHead), self.head.kind == "mixed"
        self.kind = "actions" if self.chooses else "results" if self.mixed else self.head.kind
        self.output_word = _SINGULAR[self.kind]
        self.risk = self.head.kind == "risk"
        self.accept: int = getattr(self.head, "accept", 0)
        self.group: int = getattr(self.head, "units_per_action", 1)
        self.input_names = [spec.name for spec in record.inputs]
        self.state_names = [spec.name for spec in record.state]
        self.output_names = [output.name for output in self.head.outputs]
        self.result_names = result_names(self.head)
        self.result_count = len(self.result_names)
        self.categories: list[Input] = [
            spec.model_copy(update={"name": general_name(spec)})
            for spec in record.inputs
            if spec.values and not spec.item
        ]
        self.categories += [spec for spec in record.memory if spec.op == "phase"]
        self.has_absence = any(spec.optional for spec in record.values)
        self.has_rules = any(output_rules(self.head))
        self.insists = bool(record.always)
        self.recall = self.whole.layout if self.whole else Recall.of(record)
        self.memory_count = self.recall.size  # 0 for a brain that has neither memory nor dice
        self.remembers, self.has_chances = bool(record.memory), record.has_chances
        self.must_step = self.remembers or self.has_chances  # The inputs alone are not enough.
        self.verbs = [] if self.must_step else ["decide"]  # the calls that do work of their own
        self.verbs += ["step"] if self.memory_count else []
        # Its plain decision is the net's, in parts that a crowd can take side by side.
        self.in_parts = not (record.rows or (record.sample and self.remembers))
        self.takes_absent = any(spec.optional for spec in record.inputs)
        self.extends = len(record.values) > len(record.inputs)  # it remembers or derives
        self._lay_out(looks_up=False)
        self.picks = list(self._picks())

        self.parts = []
        for name, head, outputs, results in sections(self.head):
            kind = head.field
            scoring = self.last if self.layers and kind != "picks" else None
            if scoring and scoring.activation == "mixed":
                scoring = replace(scoring, activation=MIXED[kind])
            span = outputs.start, outputs.stop, results.start
            fallback = outputs.start + getattr(head, "fallback", 0)
            own = [output.name for output in head.outputs]
            self.parts.append(Part(kind, name, own, *span, fallback, scoring))
        self.groups = [part for part in self.parts if part.kind == "actions"]
        self.buttons, self.axes = (
            next((part for part in self.parts if part.kind == kind), None)
            for kind in ("buttons", "axes")
        )
        self.masked_parts = [part for part in self.parts if part.kind in ("actions", "buttons")]
        self.masks = bool(self.masked_parts)  # and takes a temperature
        self.unpicked = [part for part in self.parts if part.kind != "picks"]
        self.forbids = self.masks or bool(self.picks)
        self.samples = record.sample and self.masks and bool(self.layers)
        self.axis_specs: Any = self.form.axes if self.form else axes_of(self.head)

        barring = [index for index, guard in enumerate(record.guards) if guard.barred]
        starts = range(0, len(barring), GUARDS_AT_ONCE)
        self.guard_batches = [barring[at : at + GUARDS_AT_ONCE] for at in starts]
        barred = {index for guard in record.guards for index in guard.barred}
        self.bars_fallback = any(group.fallback in barred for group in self.groups)
        self.presses = any(guard.pressed for guard in record.guards)
        self.overrules = bool(record.always or record.guards)

    @property
    def last(self) -> Dense:
        return self.layers[-1]

    @cached_property
    def row_pages(self) -> list[list[Row]]:
        """The table's rows, in runs that each make one function."""
        table, pages, room = self.record.rows, list[list[Row]](), 0
        assert table
        sizes = [len(list(condition.tree.walk())) for condition in table.conditions]
        for row in table.rows:
            size = sum(sizes[index] for index in row.when)
            size += sum(3 * len(cell.actions or [0]) for cell in row.then)
            if size > room:
                pages.append([])
                room = _PAGE
            pages[-1].append(row)
            room -= size
        return pages

    def _lay_out(self, *, looks_up: bool) -> None:
        record = self.record
        self.net = net = Net(record, self.form, looks_up)
        self.table = Table(net, stamped=self.learn)
        self.denses, self.layers, self.hidden = net.denses, net.layers, net.layers[:-1]
        self.hidden_activations = sorted({layer.activation for layer in self.hidden})
        self.sizes = [record.layers[0].inputs if record.layers else 0]
        self.sizes += [layer.units for layer in record.layers]

        written = [self.input_names[each.items.length] for each in record.lists]
        words = names.distinct(names.symbol(name).lower() for name in written)
        picked = {pick.of for pick, _ in picks_of(self.head) if not pick.least}
        self.lists, pooled, self.key_count = list[ListPart](), net.pooled, 0
        for number, each in enumerate(record.lists):
            items, first, keys = each.items, self.places.index(each.items.first), -1
            if items in picked:
                keys, self.key_count = self.key_count, self.key_count + items.max * record.key
            about = number, written[number], words[number], items, record.fields_of(items)
            specs = range(first, first + items.size)
            self.lists.append(ListPart(*about, specs, *net.lists[number], pooled, keys))
            pooled += record.key if each.layers else 0

    def _picks(self) -> Iterator[PickPart]:
        query, wholes = (
            len(Layout(self.record).others),
            iter(self.form.queries if self.form else ()),
        )
        for number, (pick, section) in enumerate(picks_of(self.head)):
            part = PickPart(
                number, pick.name, pick.of, section.outputs.start, section.results.start
            )
            if not pick.least:
                keys = next(each.keys for each in self.lists if each.items == pick.of)
                part = replace(
                    part, query=query, keys=keys, **vars(next(wholes)) if self.form else {}
                )
                query += self.record.key
            yield part

    def looking_up(self, least_saving: float) -> Build:
        """With a `Net` that looks up, if it has steps, or if its categories would spare more than
        that share of its products. Weights that learn keep their layout, which games store."""
        if self.learn or self.lists or not self.layers:
            return self
        spared = sum(len(spec.values) - 1 for spec in self.specs if spec.values and spec.net)
        saving = spared * self.layers[0].units / self.record.weight_count
        if not self.net.stepped and saving <= least_saving:
            return self
        other = copy(self)
        other._lay_out(looks_up=True)
        return other

    @cached_property
    def self_test(self) -> list[list[float]]:
        """Rows of inputs and results; then, with a net, the scores and what each memory read."""
        rows = self_test_rows(self.record, self.whole)
        if self.layers:
            return rows
        return [row[: len(self.input_names) + self.result_count] for row in rows[:3]]

    @property
    def fits_lanes(self) -> bool:
        """Whether a crowd may keep the values of 48 characters on the stack: 192 KiB at most."""
        room = (len(self.record.values) + sum(self.sizes)) * (2 if self.extends else 1)
        return room <= 1024 and self.in_parts and not (self.net.looks_up or self.lists)

    @property
    def is_heavy(self) -> bool:
        """Whether a crowd's time goes into products, so that 512-bit vectors earn their code."""
        return self.record.weight_count >= 512

    @cached_property
    def input_constants(self) -> list[Constant]:
        abouts = []
        for index, spec in enumerate(self.record.inputs):
            about = f"{spec.min:g} to {spec.max:g}" if spec.bounded else "any number"
            if self.form and (scale := self.form.inputs[index].scale) > 1:
                about += f", times {scale}"
            about = {"bool": "0 or 1", "category": "a value's index"}.get(spec.type, about)
            if spec.optional:
                about += ", or absent"
            if each := next((x for x in self.lists if x.items.length == index), None):
                about = (
                    f"a list: how many items it has, of which the first {each.items.max} are read"
                )
            if index == self.record.clock:
                about += (
                    "; the time since the last decision" if self.record.delta else "; the clock"
                )
            abouts.append(about)
        every = _places("INPUT", self.input_names, abouts)
        return [constant for constant in every if constant.value in self.places]

    @cached_property
    def output_constants(self) -> list[Constant]:
        abouts = [""] * len(self.output_names)
        for index, axis in enumerate(axes_of(self.head)):
            times = f", times {self.form.axes[index].scale}" if self.form else ""
            abouts[self.parts[-1].first + index] = f"{axis.min:g} to {axis.max:g}{times}"
        for group in self.groups:
            abouts[group.fallback] = "the fallback"
        return _places(self.output_word.upper(), self.output_names, abouts)

    @cached_property
    def result_constants(self) -> list[Constant]:
        """Of a mixed brain, as are the next."""
        abouts = ["an action's index"] * len(self.groups)
        abouts += ["an item's index, or -1 for none"] * len(self.picks)
        for part in self.unpicked[len(self.groups) :]:
            own = self.output_constants[part.first : part.stop]
            abouts += [constant.about or "1 while it is down, else 0" for constant in own]
        return _places("RESULT", self.result_names, abouts) if self.mixed else []

    @cached_property
    def action_constants(self) -> list[Constant]:
        """Each action's index within its group."""
        indices = [index for group in self.groups for index in range(len(group.names))]
        pairs = list(zip(indices, self.output_names, strict=False))
        return _constants("ACTION", pairs, [""] * len(pairs)) if self.mixed else []

    @cached_property
    def value_constants(self) -> list[Constant]:
        """Each value of each category."""
        owners = spoken([spec.name for spec in self.categories], names.upper)
        pairs, plain, said = [], [], []
        for spec, owner in zip(self.categories, owners, strict=True):
            for value, text in enumerate(spoken(spec.values, names.upper)):
                pairs.append((value, spec.values[value]))
                plain.append(f"VALUE_{names.upper(spec.name)}_{names.upper(spec.values[value])}")
                said.append(f"VALUE_{names.upper(owner)}_{names.upper(text)}")
        return [Constant(x, *pair) for x, pair in zip(identifiers(plain, said), pairs, strict=True)]

    @cached_property
    def scale_constants(self) -> list[Constant]:
        """In integer mode, the scale of each float input and each axis."""
        if not self.form:
            return []
        inputs = zip(self.record.inputs, self.form.inputs, strict=False)
        pairs = [(y.scale, general_name(x)) for x, y in inputs if x.type == "float" and not x.item]
        return _constants("SCALE", pairs, [""] * len(pairs))

    @cached_property
    def axis_scale_constants(self) -> list[Constant]:
        axes = zip(self.form.axes if self.form else (), self.parts[-1].names, strict=False)
        pairs = [(axis.scale, name) for axis, name in axes]
        return _constants("AXIS_SCALE" if self.mixed else "OUTPUT_SCALE", pairs, [""] * len(pairs))

    @property
    def scale_groups(self) -> list[tuple[str, str, list[Constant]]]:
        """For the languages that look a scale up by name: each table, and a sentence on it."""
        groups = [
            (
                "SCALES",
                "A float input is passed times its scale, and rounded.",
                self.scale_constants,
            ),
            ("OUTPUT_SCALES", "An axis comes back times its scale.", self.axis_scale_constants),
        ]
        return [group for group in groups if group[2]]

    @property
    def constant_groups(self) -> list[tuple[str, list[Constant]]]:
        """Each group that has members, with a sentence on it."""
        groups = [
            ("The place of each input.", self.input_constants),
            ("A category is passed as the index of its value.", self.value_constants),
            *(group[1:] for group in self.scale_groups),
            ("The place of each result.", self.result_constants),
            ("A group's result is the index of its action.", self.action_constants),
            (self.outputs_about, self.output_constants),
        ]
        return [group for group in groups if group[1]]

    @property
    def outputs_about(self) -> str:
        where = ", in the scores and the mask" if self.mixed else ""
        return f"The index of each {self.output_word}{where}."

    @property
    def counts(self) -> dict[str, int]:
        """The sizes of the caller's arrays, by their constants."""
        counts = {"INPUT_COUNT": len(self.input_names)}
        counts[f"{self.output_word.upper()}_COUNT"] = len(self.output_names)
        counts |= {"RESULT_COUNT": self.result_count} if self.mixed else {}
        counts["MEMORY_COUNT"] = self.memory_count
        return counts | ({"STATE_COUNT": len(self.state_names)} if self.memory_count else {})

    @property
    def example(self) -> list[str]:
        """The inputs for the usage at the top of a file, of which a long row shows the first."""
        return self._example if len(self._example) <= 8 else [*self._example[:4], "..."]

    @property
    def _example(self) -> list[str]:
        row = list(self.self_test[0][: len(self.record.given)])
        for each in self.lists:
            row[each.items.length] = 0
        return [f"{x:.0f}" if x == int(x) else f"{x:g}" for x in row]

    def example_with(self, opening: str, closing: str, sign: str) -> list[str]:
        """The same for a language that takes a list in its place, with one item."""
        shown = self._example if self.lists else self.example
        for each in self.lists:
            pairs = zip(each.members, each.fields, strict=True)
            item = ", ".join(f"{member}{sign}{spec.max:g}" for member, spec in pairs)
            shown[each.items.length] = f"{opening}{{{item}}}{closing}"
        return shown

    @property
    def description(self) -> str:
        mode = ", in whole numbers" if self.integer else ""
        table = self.record.rows
        makers = [f"a table of {len(table.rows):,} rows"] if table else []
        makers += [f"a {self.record.net} net"] if self.layers else []
        *others, last = dict.fromkeys(part.kind for part in self.parts)
        kinds = " and ".join(filter(None, [", ".join(others), last]))
        kinds += ", with memory" if self.remembers else ""
        return f"{' with '.join(makers)} that decides on {kinds}{mode}"


def _places(prefix: str, written: list[str], abouts: list[str]) -> list[Constant]:
    return [replace(c, is_place=True) for c in _constants(prefix, [*enumerate(written)], abouts)]


def _constants(prefix: str, pairs: list[tuple[int, str]], abouts: list[str]) -> list[Constant]:
    written = [name for _, name in pairs]
    plain, said = (
        [f"{prefix}_{names.upper(text)}" for text in texts]
        for texts in (written, spoken(written, names.upper))
    )
    found = identifiers(plain, said, [f"{prefix}_{word}" for word in _RESERVED])
    return [Constant(x, *pair, about) for x, pair, about in zip(found, pairs, abouts, strict=True)]
