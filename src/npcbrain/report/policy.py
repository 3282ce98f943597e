"""What a brain looks at: the most telling values, and the map of two of them."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np

from npcbrain.audit.coverage import Bins
from npcbrain.audit.influence import influence, read_by_net, read_by_rules, remembered
from npcbrain.audit.memories import memories_of, same
from npcbrain.audit.sweep import Audit
from npcbrain.brain.expressions.tree import Node, places_in
from npcbrain.brain.fields import Floats
from npcbrain.brain.lists import general_name
from npcbrain.brain.record import Record
from npcbrain.results import Json

_MAP_INPUTS = 12  # offered as the map's axes, and as many again that are derived or expected
_MAP_BINS = 20  # of a wide range, when marking where the table has rows
_MAP_DOTS = 400
_NEGLIGIBLE = 0.001  # an influence below it counts as none
_MOST_KNOWN = 5000  # states among which a typical one is looked for
_AIMED = 100  # states in which a condition holds, where no known one will do


class Use(NamedTuple):
    name: str
    share: float
    remark: str  # where the share would not say it all


def cost(record: Record) -> int:
    """Of a decision, in products and comparisons."""
    items = sum(len(layer.bias) * layer.inputs for each in record.lists for layer in each.layers)
    return record.weight_count + 4 * items + (len(record.rows.rows) if record.rows else 0)


class Policy:
    """In the map, the places of the derived values follow the state's."""

    def __init__(self, audit: Audit) -> None:
        self.audit, self.space, self.record = audit, audit.space, audit.brain.record
        record, width = self.record, len(self.space.low)
        # The examples' states, or some of the space where those do not span it.
        self.known = audit.wrong_examples[:0]
        if audit.examples and not audit.table:
            self.known = audit.examples.states
        else:
            self.known = next((x for x, _ in self.space.chunks() if len(x)), self.known)
        self.tries = int(np.clip(self.space.samples // width, 20, 1000))
        self.influence = influence(audit.outcomes, self.known, self.tries if audit.has_net else 0)
        self.worth = self.influence.copy()  # [state]: how much each is worth showing
        if table := record.rows:  # What its designer wrote about comes first.
            read = [places_in([rule.tree]) for rule in table.conditions]
            named = [place for row in table.rows for index in row.when for place in read[index]]
            self.worth += np.bincount(np.array(named, int), minlength=width) / len(table.rows)
        self.derived = []
        for spec in record.own_derived:
            ends = np.ravel(record.windows(record.values.index(spec))).tolist()
            # With a factor of 0 the net sees only its fine copies, and its own range may be vast.
            narrower = {"min": min(ends), "max": max(ends)} if ends and not spec.factor else {}
            self.derived.append(spec.model_copy(update=narrower))

    def typical(self, condition: Node | None = None) -> Floats | None:
        """A known state if one will do, so that the map's other inputs are like the game's."""
        space, states = self.space, self.known[:_MOST_KNOWN]
        if condition:
            states = states[space.valid(states) & condition.evaluate(states)]
            states = states if len(states) else space.meeting(condition, _AIMED)
        if not len(states):
            return None
        for items in (each.items for each in self.record.lists):  # A few items show the most.
            few = np.isin(states[:, items.length], (2, 3))
            states = states[few] if few.any() else states
        middle = np.median(np.where(np.isnan(states), space.low, states), axis=0)
        if self.record.rows:  # With no cooldown running, it is the rows that show.
            places = [*memories_of(self.record)]
            middle[places] = np.where(space.has_special, space.special, space.low)[places]
        return np.asarray(states[space.distances(states, middle).argmin()])

    def values_read(self, tree: Node) -> list[int]:
        """The places that a rule names: that of a derived value, and not those of its sources."""
        for place, spec in enumerate(self.derived, len(self.space.low)):
            if spec.tree == tree:
                return [place]
        if tree.index is not None:
            return [tree.index]
        return [place for arg in tree.args for place in self.values_read(arg)]

    def _axes(self) -> list[int]:
        """The most telling first. A derived value stands just before its best source."""
        space, size = self.space, len(self.space.low)
        worth = {
            place: self.worth[places_in([spec.tree])].max(initial=0)
            for place, spec in enumerate(self.derived, size)
            if spec.min < spec.max
        }
        is_axis = space.read & [not spec.item for spec in space.specs]
        # Along a list's length, the map would show items that nobody has set.
        is_axis[[each.items.length for each in self.record.lists]] = False
        for place in np.flatnonzero(is_axis).tolist():
            worth[place] = self.worth[place] if space.low[place] < space.high[place] else -1
        places = sorted(worth, key=lambda place: -worth[place]) or [0]
        wanted = {p for each in self.record.expectations for p in self.values_read(each.when.tree)}
        further = [place for place in places[_MAP_INPUTS:] if place in wanted or place >= size]
        return places[:_MAP_INPUTS] + sorted(further, key=lambda p: p not in wanted)[:_MAP_INPUTS]

    def map_data(self) -> Json:
        """The page draws the map with the exported code. This is what it must know beside that."""
        places, specs = self._axes(), [*self.space.specs, *self.derived]
        special = np.append(self.space.special, [np.nan] * len(self.derived))[places]
        bins = Bins([specs[place] for place in places], special, 2 * _MAP_BINS, _MAP_BINS)
        fineness = math.sqrt(5e7 / cost(self.record)) // _MAP_BINS
        seen, dots = {}, []
        if examples := self.audit.examples:
            worked_out = (spec.tree.evaluate(examples.states) for spec in self.derived)
            values = np.column_stack([examples.states, *worked_out])[:, places]
            cells, sizes = bins.of(values), bins.sizes + 1
            for a, b in itertools.combinations_with_replacement(range(len(places)), 2):
                rows = np.bincount(
                    cells[:, a] * sizes[b] + cells[:, b], minlength=sizes[a] * sizes[b]
                )
                seen[f"{a},{b}"] = "".join(np.where(rows, "1", "0"))
            # A dot is its shares of the ranges, and then its action in each set.
            sets = (each for each in self.audit.outcomes.sections if each.head.exclusive)
            if actions := [each.outputs.start + each.of(examples.targets) for each in sets]:
                some = np.random.default_rng(0).permutation(len(examples))[:_MAP_DOTS]
                dots = np.column_stack([bins.shares(values).round(3), *actions])[some].tolist()
        return {
            "places": places,
            "bins": bins.sizes.tolist(),
            "stepped": bins.exact.tolist(),
            "detail": _MAP_BINS * int(np.clip(fineness, 1, 8)),
            "seen": seen or None,
            "dots": dots,
        }

    def uses(self) -> list[Use]:
        """The most telling first."""
        record, net, rules = self.record, read_by_net(self.record), read_by_rules(self.record)
        remarks = {
            "only memory reads it": ~net & ~rules & remembered(record, net | rules),
            "ignored": ~net & ~rules,
            "only rules read it": ~net,
            "constant in the table": same(self.known, self.known[:1]).all(0)
            & bool(self.audit.examples),
            "ignored in these tries": self.influence < _NEGLIGIBLE,
        }
        said = np.select([*remarks.values()], [*remarks], "")
        order = [
            n for n in np.lexsort((~(net | rules), -self.influence)) if not record.state[n].item
        ]
        return [Use(general_name(record.state[n]), self.influence[n], str(said[n])) for n in order]
