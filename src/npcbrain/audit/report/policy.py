"""The policy in the report: a table of every state where that fits, and else a map."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from npcbrain.audit.outcomes import decision_text, state_text
from npcbrain.audit.space import Space
from npcbrain.audit.sweep import Sweep
from npcbrain.brain.fields import Floats

_PALETTE = ("#f59e0b", "#ec4f8b", "#14b886", "#8172f2", "#2ea3e6", "#e5532f", "#86b817", "#c055d6")
_MOST_ROWS, _MOST_COLUMNS, _LABELLED_COLUMNS = 72, 36, 6
_MAP_INPUTS = 12  # offered as the map's axes
_MAP_BINS = 20  # of a wide range, when marking where the table has rows
_MAP_DOTS = 400


def colour(index: int) -> str:
    return _PALETTE[index] if index < len(_PALETTE) else f"hsl({index * 137.5 % 360:.0f} 55% 55%)"


def inputs(space: Space) -> list[dict[str, Any]]:
    return [
        {
            "name": spec.name,
            "type": spec.type,
            "min": float(low),
            "max": float(low) + count - 1 if count else spec.max,
            "values": spec.values,
        }
        for spec, low, count in zip(space.record.inputs, space.low, space.counts, strict=True)
    ]


def first_state(sweep: Sweep, tabled: bool) -> Floats:
    """Where the playground starts: in a table at a doubtful state, in a map at a typical one."""
    if tabled and len(sweep.unseen.states):
        return np.asarray(sweep.unseen.states[0])
    states = sweep.examples.states[:5000] if sweep.examples else next(sweep.space.chunks())[0]
    if not len(states):
        return sweep.space.low
    return np.asarray(states[sweep.space.distances(states, np.median(states, axis=0)).argmin()])


def table(sweep: Sweep) -> dict[str, Any] | None:
    """The first inputs head the rows and the last ones the columns. None if that does not fit."""
    space, outcomes, brain = sweep.space, sweep.outcomes, sweep.brain
    if not space.exhaustive or space.total > _MOST_ROWS * _MOST_COLUMNS or brain.kind == "axes":
        return None
    counts = [count or 1 for count in space.counts]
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
        wrong = outcomes.differ(sweep.on_table, examples.targets)
        broken |= np.isin(space.keys(states), space.keys(examples.states[wrong]))
    labels = [decision_text(outcomes.show(output)) for output in outputs]
    names = brain.output_names if brain.kind == "actions" else itertools.compress(labels, valid)
    legend = {name: colour(index) for index, name in enumerate(dict.fromkeys(names))}

    def cell(number: int) -> dict[str, Any] | None:
        if not valid[number]:
            return None
        remarks = {"unseen": unseen, "rival nets disagree": disputed, "wrong": broken}
        title = f"{state_text(outcomes.state(states[number]))} → {labels[number]}"
        return {
            "state": str(states[number].tolist()),
            "label": labels[number],
            "title": "; ".join([title, *(word for word, f in remarks.items() if f[number])]),
            "unseen": unseen[number],
            "mark": "✕" if broken[number] else "?" if disputed[number] else "",
        }

    grid = np.arange(space.total).reshape(-1, widths[split])
    shown = valid[grid]
    grid = grid[shown.any(axis=1)][:, shown.any(axis=0)]
    sides = _headings(sweep, states[grid[:, 0]], range(split))
    return {
        "row_names": brain.input_names[:split],
        "column_names": brain.input_names[split:],
        "columns": _headings(sweep, states[grid[0]], range(split, len(counts))),
        "rows": [
            ([level[row] for level in sides if row in level], [cell(number) for number in numbers])
            for row, numbers in enumerate(grid)
        ],
        "labelled": grid.shape[1] <= _LABELLED_COLUMNS,
        "legend": legend,
        "disputed": (disputed & valid & ~broken).any(),
        "broken": (broken & valid).any(),
    }


def _headings(sweep: Sweep, states: Floats, places: range) -> list[dict[int, tuple[str, int]]]:
    """For each input: where each run of one value starts, with its text and its length."""
    levels = []
    for place in places:
        spec, level, start = sweep.brain.record.inputs[place], {}, 0
        for values, run in itertools.groupby(states[:, places.start : place + 1].tolist()):
            value, length = spec.display(values[-1]), len(list(run))
            level[start] = (
                ("no", "yes")[value == 1] if spec.type == "bool" else str(value),
                length,
            )
            start += length
        levels.append(level)
    return levels


def map_data(sweep: Sweep, budget: int) -> dict[str, Any]:
    """The page draws the map with the exported code. This is what it needs to know beside that."""
    space, examples = sweep.space, sweep.examples
    places = _by_influence(sweep, budget)[:_MAP_INPUTS]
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
        shares = ((examples.states[:, places] - space.low[places]) / space.span[places]).clip(0, 1)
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


def _by_influence(sweep: Sweep, budget: int) -> list[int]:
    """The inputs, by how often shuffling one changes the decision."""
    random, brain = np.random.default_rng(0), sweep.brain
    states = sweep.examples.states if sweep.examples else next(sweep.space.chunks())[0]
    inputs = states.shape[1]
    states = states[random.permutation(len(states))[: max(min(budget // inputs, 300), 4)]]
    decided, changed = brain.decide_many(states).outputs, np.zeros(inputs)
    for place in range(inputs):
        shuffled = states.copy()
        shuffled[:, place] = np.roll(states[:, place], 1)
        changed[place] = sweep.outcomes.differ(brain.decide_many(shuffled).outputs, decided).sum()
    changed[sweep.space.low == sweep.space.high] = -1
    return [int(place) for place in np.argsort(-changed, kind="stable")]
