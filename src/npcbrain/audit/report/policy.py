"""The policy in the report: a table of every state where that fits, and else a map."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from npcbrain.audit.influence import influence, read_by_net, read_by_rules
from npcbrain.audit.outcomes import decision_text, state_text
from npcbrain.audit.report.colours import colour as colour
from npcbrain.audit.report.colours import paint
from npcbrain.audit.space import Space
from npcbrain.audit.sweep import Sweep
from npcbrain.brain.fields import Doubles, Floats, float32
from npcbrain.brain.memory import NEVER

_MOST_ROWS, _MOST_COLUMNS, _LABELLED_COLUMNS = 72, 36, 6
_MAP_INPUTS = 12  # offered as the map's axes
_MAP_BINS = 20  # of a wide range, when marking where the table has rows
_MAP_DOTS = 400
_NEGLIGIBLE = 0.001  # an influence below it counts as none


def inputs(space: Space) -> list[dict[str, Any]]:
    return [
        {
            "name": spec.name,
            "type": spec.type,
            "min": float(low),
            "max": float(low) + count - 1 if count else spec.max,
            "values": spec.values,
        }
        for spec, low, count in zip(space.specs, space.low, space.counts, strict=True)
    ]


def raw_state(space: Space, shown: dict[str, Any]) -> list[float]:
    """The reverse of `Outcomes.state`."""
    return [
        NEVER if value == "never" and not spec.values else float32(spec.raw(value))
        for spec, value in zip(space.specs, shown.values(), strict=True)
    ]


def _known(sweep: Sweep) -> Floats:
    """The table's states, or where there is no table some of the space."""
    return sweep.examples.states if sweep.examples else next(sweep.space.chunks())[0]


def first_state(sweep: Sweep, tabled: bool) -> Floats:
    """Where the playground starts: in a table at a doubtful state, in a map at a typical one."""
    if tabled and len(sweep.unseen.states):
        return np.asarray(sweep.unseen.states[0])
    states = _known(sweep)[:5000]
    if not len(states):
        return sweep.space.low
    return np.asarray(states[sweep.space.distances(states, np.median(states, axis=0)).argmin()])


def table(sweep: Sweep) -> dict[str, Any] | None:
    """The first inputs head the rows and the last ones the columns. None if that does not fit."""
    space, outcomes, brain = sweep.space, sweep.outcomes, sweep.brain
    if not space.exhaustive or space.total > _MOST_ROWS * _MOST_COLUMNS or brain.kind == "axes":
        return None
    counts = [size or 1 for size in space.sizes]
    widths = {split: math.prod(counts[split:]) for split in range(len(counts) + 1)}
    fitting = [s for s, w in widths.items() if w <= _MOST_COLUMNS and space.total / w <= _MOST_ROWS]
    if not fitting or not sweep.states:
        return None
    # Few columns leave room to write the decision in each cell.
    roomy = [s for s in fitting if widths[s] <= _LABELLED_COLUMNS and space.total / widths[s] <= 18]
    split = min(roomy or fitting, key=lambda s: abs(math.log(widths[s] ** 2 / space.total / 1.5)))
    states = space.numbered(np.arange(space.total))
    valid, outputs = space.valid(states), brain.decide_many(states).outputs
    unseen = sweep.coverage.unseen(states) if sweep.coverage else np.zeros(len(states), bool)
    disputed, broken = np.zeros((2, len(states)), bool)
    for rival in sweep.rivals:
        disputed |= outcomes.differ(rival.decide_many(states).outputs, outputs)
    for check in sweep.checks:
        broken |= check.breaks(states, outcomes.taken(outputs))
    if examples := sweep.examples:
        wrong = outcomes.differ(sweep.on_table.outputs, examples.targets)
        broken |= np.isin(space.keys(states), space.keys(examples.states[wrong]))
    labels = [decision_text(outcomes.show(output)) for output in outputs]
    taken = outcomes.taken(outputs)

    def cell(number: int) -> dict[str, Any] | None:
        if not valid[number]:
            return None
        remarks = {"unseen": unseen, "rival nets disagree": disputed, "wrong": broken}
        title = f"{state_text(outcomes.state(states[number]))} → {labels[number]}"
        return {
            "state": str(states[number].tolist()),
            "label": labels[number],
            "paint": paint(np.flatnonzero(taken[number]).tolist()),
            "title": "; ".join([title, *(word for word, f in remarks.items() if f[number])]),
            "unseen": unseen[number],
            "mark": "✕" if broken[number] else "?" if disputed[number] else "",
        }

    grid = np.arange(space.total).reshape(-1, widths[split])
    shown = valid[grid]
    grid = grid[shown.any(axis=1)][:, shown.any(axis=0)]
    sides = _headings(sweep, states[grid[:, 0]], range(split))
    return {
        "row_names": brain.state_names[:split],
        "column_names": brain.state_names[split:],
        "columns": _headings(sweep, states[grid[0]], range(split, len(counts))),
        "rows": [
            ([level[row] for level in sides if row in level], [cell(number) for number in numbers])
            for row, numbers in enumerate(grid)
        ],
        "labelled": grid.shape[1] <= _LABELLED_COLUMNS,
        "legend": {name: colour(index) for index, name in enumerate(brain.output_names)},
        "idle": (valid & ~taken.any(axis=1)).any(),
        "disputed": (disputed & valid & ~broken).any(),
        "broken": (broken & valid).any(),
    }


def _headings(sweep: Sweep, states: Floats, places: range) -> list[dict[int, tuple[str, int]]]:
    """For each input: where each run of one value starts, with its text and its length."""
    levels = []
    for place in places:
        spec, level, start = sweep.brain.record.state[place], {}, 0
        for values, run in itertools.groupby(states[:, places.start : place + 1].tolist()):
            value, length = spec.display(values[-1]), len(list(run))
            level[start] = (
                ("no", "yes")[value == 1] if spec.type == "bool" else str(value),
                length,
            )
            start += length
        levels.append(level)
    return levels


def map_data(sweep: Sweep, heeded: Doubles) -> dict[str, Any]:
    """The page draws the map with the exported code. This is what it needs to know beside that."""
    space, examples = sweep.space, sweep.examples
    places = np.argsort(np.where(space.low == space.high, 1, -heeded), kind="stable").tolist()
    places = places[:_MAP_INPUTS]
    # One bin per value where there are few.
    few = space.categories | [
        count is not None and count <= 2 * _MAP_BINS for count in space.counts
    ]
    bins = [space.counts[place] or 1 if few[place] else _MAP_BINS for place in places]
    data: dict[str, Any] = {
        "places": places,
        "bins": bins,
        "stepped": few[places].tolist(),
        "detail": int(np.clip(math.sqrt(5e7 / space.record.weight_count), 12, 160)),
        "seen": None,
        "dots": [],
    }
    if examples:
        steps = examples.states[:, places] - space.low[places].astype(np.float64)
        shares = np.nan_to_num(steps / space.span[places]).clip(0, 1)
        cells = np.where(few[places], np.round(shares * (np.array(bins) - 1)), shares * bins)
        cells = np.minimum(cells.astype(np.int64), np.array(bins) - 1)
        data["seen"] = {}
        for a, b in itertools.combinations_with_replacement(range(len(places)), 2):
            rows = np.bincount(cells[:, a] * bins[b] + cells[:, b], minlength=bins[a] * bins[b])
            data["seen"][f"{a},{b}"] = "".join(np.where(rows, "1", "0"))
        if examples.targets.ndim == 1:
            dots = np.random.default_rng(0).permutation(len(examples))[:_MAP_DOTS]
            data["dots"] = np.c_[shares[dots].round(3), examples.targets[dots]].tolist()
    return data


def shuffled(sweep: Sweep, budget: int) -> tuple[Doubles, int]:
    """Each input's influence, and the number of states that it was measured in."""
    rows = int(np.clip(budget // len(sweep.space.low), 20, 1000))
    return influence(sweep.outcomes, _known(sweep), rows), rows


def input_uses(sweep: Sweep, heeded: Doubles) -> list[dict[str, Any]]:
    """The inputs, the most heeded first, with a remark where the figure would not say it all."""
    record, known = sweep.brain.record, _known(sweep)
    net, rules = read_by_net(record), read_by_rules(record)
    constant = (known == known[:1]).all(axis=0) & bool(sweep.examples)
    remarks = np.select(
        [~net & ~rules, ~net, constant, heeded < _NEGLIGIBLE],
        ["ignored", "only rules read it", "constant in the table", "ignored in these tries"],
        "",
    )
    return [
        {"name": record.state[place].name, "share": heeded[place], "remark": str(remarks[place])}
        for place in np.lexsort((~(net | rules), -heeded))
    ]
