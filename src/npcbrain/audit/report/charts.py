"""The geometry of the report's curves, and its tables of scores."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from npcbrain.audit.report.policy import colour
from npcbrain.brain.fields import Doubles

LEFT, RIGHT, TOP, BOTTOM = 46, 346, 10, 226  # of the plot, in a picture of 360 by 250
_MOST_POINTS = 300
_MOST_CONFUSED = 30  # actions in the matrix
_SERIES = {"train": "training", "validation": "held out"}
_COLUMNS = {"precision": "precision", "recall": "recall", "f1": "F1"}
_COLUMNS |= {"mae": "mean error", "rmse": "RMS error", "r2": "R²"}


def percent(share: float) -> str:
    """Never rounded up to a perfect score."""
    return "100%" if share == 1 else f"{min(share, 0.999):.1%}"


def curves(history: dict[str, list[float | None]]) -> list[dict[str, Any]]:
    epochs = np.array(history.get("epoch", []), np.float64)
    charts = []
    for measure in ("loss", "accuracy"):
        lines = {}
        for key, name in _SERIES.items():
            values = np.array(history.get(f"{key}_{measure}", []), np.float64)
            known = np.flatnonzero(np.isfinite(values))
            if len(known):
                known = known[np.unique(np.linspace(0, len(known) - 1, _MOST_POINTS).astype(int))]
                lines[name] = epochs[known], values[known]
        if lines:
            charts.append(_chart(measure, lines))
    return charts


def _chart(measure: str, lines: dict[str, tuple[Doubles, Doubles]]) -> dict[str, Any]:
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
        points = np.c_[across(epochs), up(np.log10(values) if logarithmic else values)]
        path = " ".join(f"{x:g},{y:g}" for x, y in points)
        drawn.append({"name": name, "points": path, "last": points[-1].tolist()})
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
    high = high if high > low else low + 1
    size = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(size * factor for factor in (1, 2, 5, 10) if size * factor * 5 >= high - low)
    return np.arange(math.floor(low / step), math.ceil(high / step) + 1, dtype=np.float64) * step


def scores(metrics: dict[str, Any]) -> dict[str, Any] | None:
    """On the held-out rows if there are any: the confusion matrix, or a row per button or axis."""
    key = "validation" if metrics.get("validation") else "train"
    score = metrics.get(key)
    if not score or not score["rows"]:
        return None
    about = {"rows": f"{score['rows']:,} {'training' if key == 'train' else 'held-out'} rows"}
    if "confusion" not in score:
        outputs = score.get("buttons") or score["axes"]
        keys = [key for key in _COLUMNS if key in next(iter(outputs.values()))]
        return about | {
            "columns": [_COLUMNS[key] for key in keys],
            "outputs": {
                name: ["–" if row[key] is None else f"{row[key]:.3g}" for key in keys]
                for name, row in outputs.items()
            },
        }
    counts = np.array(score["confusion"])
    slips = counts - np.diag(counts.diagonal())
    worst = np.argsort(-slips.sum(axis=0) - slips.sum(axis=1), kind="stable")
    kept = np.sort(worst[:_MOST_CONFUSED]).tolist()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return about | {
        "left_out": len(counts) - len(kept),
        "matrix": [
            {
                "name": score["names"][row],
                "colour": colour(row),
                "cells": [(int(counts[row, n]), round(15 + 70 * shares[row, n])) for n in kept],
            }
            for row in kept
        ],
    }
