"""The policy in the report: a table of every state where that fits, and else a map."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from npcbrain.audit.branches import places_in
from npcbrain.audit.influence import influence, read_by_net, read_by_rules, remembered
from npcbrain.audit.memories import same
from npcbrain.audit.outcomes import case_text, decision_text
from npcbrain.audit.space import Space, first_value, value_count
from npcbrain.audit.sweep import Sweep
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.fields import Doubles, Floats
from npcbrain.brain.heads import ChoiceHead
from npcbrain.brain.inputs import Derived, Input
from npcbrain.brain.record import Record
from npcbrain.report.colours import colour as colour
from npcbrain.report.colours import paint

_MOST_ROWS, _MOST_COLUMNS, _LABELLED_COLUMNS = 72, 36, 6
_MAP_INPUTS = 12  # offered as the map's axes, and as many again that are derived or expected
_MAP_BINS = 20  # of a wide range, when marking where the table has rows
_MAP_DOTS = 400
_NEGLIGIBLE = 0.001  # an influence below it counts as none


def cost(record: Record) -> int:
    """Of a decision, in products and comparisons."""
    return record.weight_count + (len(record.rows.rows) if record.rows else 0)


def known_states(sweep: Sweep) -> Floats:
    """The table's states, or some of the space where there is no table or it has patterns."""
    if sweep.examples and not sweep.table:
        return sweep.examples.states
    return next((states for states, _ in sweep.space.chunks() if len(states)), sweep.unseen.states)


def first_state(sweep: Sweep, tabled: bool) -> Floats:
    """Where the playground starts: in a table at a doubtful state, in a map at a typical one."""
    if tabled and len(sweep.unseen.states):
        return np.asarray(sweep.unseen.states[0])
    states = known_states(sweep)[:5000]
    return middle_state(sweep.space, states) if len(states) else sweep.space.low


def middle_state(space: Space, states: Floats) -> Floats:
    middle = np.median(np.where(np.isnan(states), space.low, states), axis=0)
    return np.asarray(states[space.distances(states, middle).argmin()])


def table(sweep: Sweep) -> dict[str, Any] | None:
    """The first inputs head the rows and the last ones the columns. None if that does not fit."""
    space, outcomes, brain = sweep.space, sweep.outcomes, sweep.brain
    if (
        not space.exhaustive
        or space.total > _MOST_ROWS * _MOST_COLUMNS
        or not outcomes.discrete.all()
    ):
        return None
    places = np.flatnonzero(space.read).tolist()
    counts = [space.sizes[place] or 1 for place in places]
    widths = {split: math.prod(counts[split:]) for split in range(len(counts) + 1)}
    fitting = [s for s, w in widths.items() if w <= _MOST_COLUMNS and space.total / w <= _MOST_ROWS]
    if not fitting or not sweep.states:
        return None
    # Few columns leave room to write the decision in each cell.
    roomy = [s for s in fitting if widths[s] <= _LABELLED_COLUMNS and space.total / widths[s] <= 18]
    split = min(roomy or fitting, key=lambda s: abs(math.log(widths[s] ** 2 / space.total / 1.5)))
    states, possible = space.possible(space.numbered(np.arange(space.total)))
    valid, made = possible & space.valid(states), brain.decide_many(states)
    outputs, about = made.outputs, space.about()
    unseen = sweep.coverage.unseen(states) if sweep.coverage else np.zeros(len(states), bool)
    unseen &= ~sweep.ruled(made)
    by_net = np.asarray(made.open.any(axis=1)) & bool(brain.record.rows)
    insisted = np.asarray(made.insisted.any(axis=1))
    disputed, broken = np.zeros((2, len(states)), bool)
    for rival in sweep.rivals:
        disputed |= outcomes.differ(rival.decide_many(states).outputs, outputs)
    for check in sweep.checks:
        broken |= check.breaks(states, outputs)
    if sweep.table:
        _, uncovered, wrong = sweep.table.compare(states, made)
        broken, unseen = broken | wrong.any(axis=1), uncovered | by_net
    if examples := sweep.examples:
        wrong = np.asarray(outcomes.mistakes(sweep.on_table, examples.targets).any(axis=1))
        broken |= np.isin(space.keys(states), space.keys(examples.states[wrong]))
    cases = outcomes.cases(states)
    labels = [decision_text(case["decision"]) for case in cases]
    taken, lines = outcomes.possible(made), outcomes.lines(made)

    def cell(number: int) -> dict[str, Any] | None:
        if not valid[number]:
            return None
        remarks = {"the net's choice" if brain.record.rows else "unseen": unseen}
        remarks |= {"rival nets disagree": disputed, "wrong": broken}
        remarks["by an always rule"] = insisted
        title = f"{case_text(cases[number], about)} → {labels[number]}"
        title += f" (line {lines[number]})" if lines[number] else ""
        return {
            "state": str(states[number].tolist()),
            "label": labels[number],
            "paint": paint(np.flatnonzero(taken[number]).tolist()),
            "title": "; ".join([title, *(word for word, f in remarks.items() if f[number])]),
            "unseen": unseen[number],
            "mark": "✕"
            if broken[number]
            else "?"
            if disputed[number]
            else "!" * int(insisted[number]),
        }

    grid = np.arange(space.total).reshape(-1, widths[split])
    shown = valid[grid]
    grid = grid[shown.any(axis=1)][:, shown.any(axis=0)]
    sides = _headings(sweep, states[grid[:, 0]], places[:split])
    return {
        "row_names": [brain.state_names[place] for place in places[:split]],
        "column_names": [brain.state_names[place] for place in places[split:]],
        "columns": _headings(sweep, states[grid[0]], places[split:]),
        "rows": [
            ([level[row] for level in sides if row in level], [cell(number) for number in numbers])
            for row, numbers in enumerate(grid)
        ],
        "labelled": grid.shape[1] <= _LABELLED_COLUMNS,
        "legend": {name: colour(index) for index, name in enumerate(brain.output_names)},
        "idle": (valid & ~taken.any(axis=1)).any(),
        "disputed": (disputed & valid & ~broken).any(),
        "insisted": (insisted & valid).any(),
        "broken": (broken & valid).any(),
    }


def _headings(sweep: Sweep, states: Floats, places: list[int]) -> list[dict[int, tuple[str, int]]]:
    """For each input: where each run of one value starts, with its text and its length."""
    levels, shown = [], [list(sweep.outcomes.state(state).values()) for state in states]
    for depth, place in enumerate(places, 1):
        spec, level, start = sweep.space.specs[place], {}, 0
        for values, run in itertools.groupby([row[n] for n in places[:depth]] for row in shown):
            value, length = values[-1], len(list(run))
            level[start] = (
                ("no", "yes")[value == 1]
                if spec.type == "bool" and value != "absent"
                else str(value),
                length,
            )
            start += length
        levels.append(level)
    return levels


def derived(record: Record) -> list[Derived]:
    """Those that the page shows. In the map, their places follow the state's."""
    shown = []
    for spec in record.own_derived:
        ends = np.ravel(record.windows(record.values.index(spec))).tolist()
        # With a factor of 0 the net sees only its fine copies, and its own range may be vast.
        narrower = {"min": min(ends), "max": max(ends)} if ends and not spec.factor else {}
        shown.append(spec.model_copy(update=narrower))
    return shown


def values_read(record: Record, tree: Node) -> list[int]:
    """The places that a rule names: that of a derived value, and not those of its sources."""
    for place, spec in enumerate(derived(record), len(record.state)):
        if spec.tree == tree:
            return [place]
    if tree.index is not None:
        return [tree.index]
    return [place for arg in tree.args for place in values_read(record, arg)]


def _map_axes(space: Space, heeded: Doubles) -> list[int]:
    """The most telling first. A derived value counts as its best source, and stands before it."""
    record, size = space.record, len(space.specs)
    worth = {
        place: heeded[places_in([spec.tree])].max(initial=0)
        for place, spec in enumerate(derived(record), size)
        if spec.min < spec.max
    }
    for place in np.flatnonzero(space.read).tolist():
        worth[place] = heeded[place] if space.low[place] < space.high[place] else -1
    places = sorted(worth, key=lambda place: -worth[place]) or [0]
    wanted = {p for each in record.expectations for p in values_read(record, each.when.tree)}
    further = [place for place in places[_MAP_INPUTS:] if place in wanted or place >= size]
    return places[:_MAP_INPUTS] + sorted(further, key=lambda p: p not in wanted)[:_MAP_INPUTS]


def map_data(sweep: Sweep, heeded: Doubles) -> dict[str, Any]:
    """The page draws the map with the exported code. This is what it needs to know beside that."""
    space, examples = sweep.space, sweep.examples
    places, formulas = _map_axes(space, heeded), derived(space.record)
    every: list[Input] = [*space.specs, *formulas]
    specs = [every[place] for place in places]
    counts = np.array([value_count(spec) or 0 for spec in specs])
    # One bin per value where there are few, and after the bins one for absent, never or none.
    few = (counts > 0) & (counts <= 2 * _MAP_BINS) | [bool(spec.values) for spec in specs]
    bins = np.where(few, counts, _MAP_BINS)
    fineness = math.sqrt(5e7 / cost(space.record)) // _MAP_BINS
    data: dict[str, Any] = {
        "places": places,
        "bins": bins.tolist(),
        "stepped": few.tolist(),
        "detail": _MAP_BINS * int(np.clip(fineness, 1, 8)),
        "seen": None,
        "dots": [],
    }
    if examples:
        worked_out = (spec.tree.evaluate(examples.states) for spec in formulas)
        values = np.column_stack([examples.states, *worked_out])[:, places].astype(np.float64)
        special = same(values, np.append(space.special, [np.nan] * len(formulas))[places])
        low, high = np.array([(first_value(spec), spec.max) for spec in specs]).T
        shares = np.nan_to_num((values - low) / np.maximum(high - low, 1e-30)).clip(0, 1)
        cells = np.where(few, np.round(shares * (bins - 1)), shares * bins)
        cells = np.where(special, bins, np.minimum(cells.astype(np.int64), bins - 1))
        data["seen"] = {}
        for a, b in itertools.combinations_with_replacement(range(len(places)), 2):
            pairs = cells[:, a] * (bins[b] + 1) + cells[:, b]
            rows = np.bincount(pairs, minlength=(bins[a] + 1) * (bins[b] + 1))
            data["seen"][f"{a},{b}"] = "".join(np.where(rows, "1", "0"))
        # A dot is its shares of the ranges, -1 where it has none, and then its action in each set.
        sets = [s for s in sweep.outcomes.sections if isinstance(s.head, ChoiceHead)]
        if actions := [s.outputs.start + s.of(examples.targets) for s in sets]:
            dots = np.random.default_rng(0).permutation(len(examples))[:_MAP_DOTS]
            data["dots"] = np.column_stack([np.where(special, -1, shares.round(3)), *actions])[
                dots
            ].tolist()
    return data


def shuffled(sweep: Sweep, budget: int) -> tuple[Doubles, int]:
    """Each input's influence, and the number of states that it was measured in."""
    rows = int(np.clip(budget // len(sweep.space.low), 20, 1000))
    return influence(sweep.outcomes, known_states(sweep), rows), rows


def input_uses(sweep: Sweep, heeded: Doubles) -> list[dict[str, Any]]:
    """The inputs, the most heeded first, with a remark where the figure would not say it all."""
    record, known = sweep.brain.record, known_states(sweep)
    net, rules = read_by_net(record), read_by_rules(record)
    later = remembered(record, net | rules)
    constant = same(known, known[:1]).all(axis=0) & bool(sweep.examples)
    remarks = np.select(
        [~net & ~rules & later, ~net & ~rules, ~net, constant, heeded < _NEGLIGIBLE],
        [
            "only memory reads it",
            "ignored",
            "only rules read it" if record.layers else "",
            "constant in the table",
            "ignored in these tries",
        ],
        "",
    )
    return [
        {"name": record.state[place].name, "share": heeded[place], "remark": str(remarks[place])}
        for place in np.lexsort((~(net | rules), -heeded))
    ]
