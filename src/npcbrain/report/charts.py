"""The geometry of the report's curves."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from npcbrain.brain.fields import Doubles
from npcbrain.report.scores import SAVED, percent
from npcbrain.results import Curves, Fitted, Played

LEFT, RIGHT, TOP, BOTTOM = 52, 332, 10, 226  # of the plot, in a picture of 360 by 250
_MOST_POINTS = 300
_LARGEST = 1e30  # A point past it would leave no room for the others.
_SERIES = {"train": "training", "validation": "held out"}


def run_curves(fit: Fitted) -> list[dict[str, Any]]:
    """The charts of the saved brain, then those of a validation net, each with its `net`."""
    other = bool(fit.validation and fit.retrained)
    first = "first validation net" if (fit.validated_nets or 1) > 1 else "validation net"
    saved = SAVED
    if fit.is_repaired:
        saved, first = "before the repair", f"{first}, before the repair"
    own = curves((fit.saved_curves or {}) if other else fit.curves, fit.kept_epoch)
    charts = [chart | {"net": saved} for chart in own]
    if other:
        charts += [chart | {"net": first} for chart in curves(fit.curves)]
    return charts


def curves(history: Curves, kept: int | None = None) -> list[dict[str, Any]]:
    charts = []
    for measure in ("loss", "accuracy"):
        series = {name: history.get(f"{key}_{measure}", []) for key, name in _SERIES.items()}
        charts += _drawn(measure, history.get("epoch", []), series, kept)
    return charts


def reward_curves(played: Played) -> list[dict[str, Any]]:
    history = played.reward_curves
    series = {name: history.get(name, []) for name in ("greedy", "exploring")}
    steps, rating = (
        history.get("steps", []),
        {"Elo, with random play at 0": history.get("rating", [])},
    )
    return [
        *_drawn("reward", steps, series, played.kept_steps),
        *_drawn("rating", steps, rating, played.kept_steps),
    ]


def _drawn(
    measure: str, across: Any, series: dict[str, Any], kept: int | None
) -> list[dict[str, Any]]:
    """One chart, or none if no point is known. Each line has a dot where the net was `kept`."""
    lines, dots = {}, {}
    for name, points in series.items():
        values = np.array(points, np.float64)
        at = np.array(across, np.float64)[: len(values)]
        known = np.flatnonzero((np.abs(values) < _LARGEST) & (at >= 0) & (at < _LARGEST))
        if len(known):
            dot = known[-1 if kept is None else max(int((at[known] <= kept).sum()) - 1, 0)]
            dots[name] = at[dot], values[dot]
            known = known[np.unique(np.linspace(0, len(known) - 1, _MOST_POINTS).astype(int))]
            lines[name] = at[known], values[known]
    return [_chart(measure, lines, dots) | {"kept": kept}] if lines else []


def _chart(
    measure: str, lines: dict[str, tuple[Doubles, Doubles]], dots: dict[str, tuple[float, float]]
) -> dict[str, Any]:
    xs, ys = (np.concatenate(part) for part in zip(*lines.values(), strict=True))
    logarithmic = measure == "loss" and 0 < 30 * ys.min() < ys.max()
    if logarithmic:
        first, last = math.floor(np.log10(ys.min())), math.ceil(np.log10(ys.max()))
        step = math.ceil((last - first) / 5)
        ticks = np.arange(last, first - step, -step, dtype=np.float64)[::-1]
        labels = [f"{10**tick:g}" for tick in ticks]
    else:
        ticks = _ticks(min(ys.min(), 0), 1 if measure == "accuracy" else ys.max())
        labels = [f"{tick:.0%}" if measure == "accuracy" else f"{tick:g}" for tick in ticks]
    end = max(xs.max(), 1)

    def across(values: Doubles) -> Doubles:
        return np.interp(values, [0, end], [LEFT, RIGHT]).round(1)

    def up(values: Doubles) -> Doubles:
        return np.interp(values, ticks[[0, -1]], [BOTTOM, TOP]).round(1)

    drawn = []
    for name, (epochs, values) in lines.items():
        epoch, value = dots[name]
        epochs, values = np.append(epochs, epoch), np.append(values, value)
        *points, dot = np.c_[across(epochs), up(np.log10(values) if logarithmic else values)]
        path = " ".join(f"{x:g},{y:g}" for x, y in points)
        figure = percent(value) if measure == "accuracy" else f"{value:.4g}"
        drawn.append({"name": name, "points": path, "dot": dot.tolist(), "figure": figure})
    marks = np.array([tick for tick in _ticks(0, end) if tick <= end and tick % 1 == 0])
    return {
        "title": measure.capitalize(),
        "lines": drawn,
        "left": LEFT,
        "right": RIGHT,
        "y_ticks": list(zip(up(ticks), labels, strict=True)),
        "x_ticks": list(zip(across(marks), (f"{mark:,.0f}" for mark in marks), strict=True)),
    }


def _ticks(low: float, high: float) -> Doubles:
    """Round numbers that enclose the range."""
    high = high if high > low + 1 / _LARGEST else low + 1
    size = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(size * factor for factor in (1, 2, 5, 10) if size * factor * 5 >= high - low)
    return np.arange(math.floor(low / step), math.ceil(high / step) + 1, dtype=np.float64) * step
