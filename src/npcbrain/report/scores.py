"""A run's scores, each with the net that earned it and the rows that it was earned on."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np

from npcbrain.audit.findings import counted
from npcbrain.audit.outcomes import amount_text
from npcbrain.report.colours import colour

Metrics = dict[str, Any]
SAVED = "saved brain"
_REPEATING = "repeating the last decision"
_COPYING = (
    " In a recording most rows repeat the decision before them, so the rows where it changes say "
    "more about how the brain plays."
)
_TELLING_GAP = 0.02  # between plain and balanced accuracy, past which a tile shows both
_MOST_CONFUSED = 30  # actions in the matrix
_FIGURES = {"accuracy": "accuracy", "balanced_accuracy": "balanced"}
_FIGURES |= {"weighted_accuracy": "by weight", "r2": "R²"}
_COLUMNS = {"pressed": "rows down", "precision": "precision", "recall": "recall", "f1": "F1"}
_COLUMNS |= {"mae": "mean error", "rmse": "RMS error", "r2": "R²"}


class Scored(NamedTuple):
    net: str
    rows: str  # such as "the 16 rows that it learned"
    score: dict[str, Any]


def percent(share: float) -> str:
    """Never rounded up to a perfect score."""
    return "100%" if share == 1 else f"{min(share, 0.999):.1%}"


def is_repaired(metrics: Metrics) -> bool:
    """Whether the net was changed after the last point of its curves."""
    repair = metrics.get("repair") or {"rounds": 0}
    grown = (metrics.get("patterns") or {}).get("grown")
    return bool(grown or repair["rounds"])


def validated_nets(metrics: Metrics) -> int:
    """How many nets the held-out scores pool. Older runs say it only in words."""
    turns = re.search(r"in (\d{1,9}) turns", metrics.get("split") or "")
    return int(metrics.get("validated_nets") or (turns[1] if turns else 1))


def scored(metrics: Metrics) -> list[Scored]:
    """The saved brain on its own rows, then whichever nets met the held-out ones."""
    found, train, held = [], metrics.get("train"), metrics.get("validation")
    if train and train["rows"]:
        found.append(Scored(SAVED, f"the {counted(train['rows'], 'row')} that it learned", train))
    if held and held["rows"]:
        nets, rows = validated_nets(metrics), counted(held["rows"], "row")
        if nets > 1:
            same = "the same " if train and train["rows"] == held["rows"] else ""
            parts = f"{same}{rows}, held out a part at a time"
            found.append(Scored(f"{nets} validation nets", parts, held))
        else:
            net = "validation net" if metrics.get("retrained") else SAVED
            found.append(Scored(net, f"{rows} that it never saw", held))
    return found


def story(metrics: Metrics) -> str:
    """How the nets of the run relate."""
    if not metrics.get("validation"):
        return "No rows were held out, so these say how well the table is fitted, and no more."
    nets = validated_nets(metrics)
    split = f"Split: {metrics['split']}. " if metrics.get("split") else ""
    held, rows = metrics["validation"]["rows"], metrics.get("rows")
    if nets > 1 and held == rows:
        part = round(rows / nets)
        split += f"So each net learned about {rows - part:,} rows, and was scored on the rest. "
    if metrics.get("thresholds"):
        split += "The buttons' thresholds were fitted on the held-out rows. "
    if is_repaired(metrics):
        split += "Each net was scored after its repair. "
    if metrics.get("retrained"):
        return (
            f"{split}The saved brain was then trained afresh on all rows, so it has no held-out "
            f"score of its own. That of the validation net{'s' * (nets > 1)} is an estimate of it."
        )
    which = "one of the validation nets" if nets > 1 else "the validated net itself"
    return f"{split}The saved brain is {which}."


def _at_changes(metrics: Metrics) -> list[Scored]:
    """In a recording, the last net on those of its rows where copying the last decision fails."""
    nets, score = scored(metrics), metrics.get("at_changes")
    if not (nets and score):
        return []
    held = "held-out row" if metrics.get("validation") else "row"
    return [
        Scored(
            nets[-1].net, f"the {counted(score['rows'], held)} where the decision changes", score
        )
    ]


def _baselines(metrics: Metrics) -> dict[str, dict[str, Any]]:
    found = {}
    for key, score in (metrics.get("baselines") or {}).items():
        if not isinstance(score, dict):  # a mean reward
            continue
        name = "the most frequent choice" if "accuracy" in score else "the average"
        name = _REPEATING if key == "repeat_last" else name
        found[f"{score['column']} alone" if "column" in score else name] = score
    return found


def _figure(key: str, value: float | None) -> str:
    if value is None:
        return "–"
    if key == "pressed":
        return f"{value:,.0f}"
    if key in ("mae", "rmse"):
        return amount_text(value)
    return f"{value:.3f}" if key == "r2" else percent(value)


def score_tiles(metrics: Metrics) -> list[tuple[str, str]]:
    """Value and caption: of each net, and of the better baseline."""
    nets, baselines = scored(metrics), _baselines(metrics)
    shown = [(score, net, f"on {rows}") for net, rows, score in nets]
    for net, _, score in _at_changes(metrics):
        shown.append((score | {"balanced_accuracy": None}, net, "where the decision changes"))
    if nets and baselines:
        by = "balanced_accuracy" if metrics.get("weighted") else "accuracy"
        name = max(baselines, key=lambda n: baselines[n].get(by) or baselines[n].get("r2") or 0)
        shown.append((baselines[name], "best baseline", f"by {name}"))
    tiles = []
    for score, net, how in shown:
        if (accuracy := score.get("accuracy")) is not None:
            right = "all buttons right" if "buttons" in nets[0].score else "right"
            right = "all choices right" if "groups" in nets[0].score else right
            if abs((score.get("balanced_accuracy") or accuracy) - accuracy) > _TELLING_GAP:
                how += f"; balanced {percent(score['balanced_accuracy'])}"
            tiles.append((percent(accuracy), f"{net}: {right} {how}"))
        elif score.get("r2") is not None:
            tiles.append((_figure("r2", score["r2"]), f"{net}: R² {how}"))
    return tiles


def comparison(metrics: Metrics) -> dict[str, Any] | None:
    """The nets and the baselines in one table. Baselines were scored on the last net's rows."""
    nets = scored(metrics)
    if not nets:
        return None
    same = "the same held-out rows" if metrics.get("validation") else "the same rows"
    lines = nets + [Scored(f"baseline: {n}", same, s) for n, s in _baselines(metrics).items()]
    lines += _at_changes(metrics)
    keys = [key for key in _FIGURES if any(line.score.get(key) is not None for line in lines)]
    return {
        "story": story(metrics) + _COPYING * bool(metrics.get("at_changes")),
        "columns": [_FIGURES[key] for key in keys],
        "lines": [(net, rows, [_figure(k, s.get(k)) for k in keys]) for net, rows, s in lines],
    }


def by_output(net: str, rows: str, score: dict[str, Any]) -> list[dict[str, Any]]:
    """A confusion matrix for each set of actions, and a row for each button and each axis."""
    cards, first = [], 0  # the number of a card's first output, for its colours
    for group, own in (score.get("groups") or {"": score}).items():
        if own.get("confusion"):
            title = f"Confusion of {group}" if group else "Confusion"
            cards.append({"title": title} | _matrix(own, first))
            first += len(own["confusion"])
    for kind, title in (("buttons", "Each button"), ("axes", "Each axis")):
        if outputs := score.get(kind):
            keys = [key for key in _COLUMNS if any(key in row for row in outputs.values())]
            figures = [
                (name, colour(number), [_figure(key, row.get(key)) for key in keys])
                for number, (name, row) in enumerate(outputs.items(), first)
            ]
            cards.append(
                {"title": title, "columns": [_COLUMNS[k] for k in keys], "outputs": figures}
            )
            first += len(outputs)
    return [{"net": net, "rows": rows} | card for card in cards]


def _matrix(score: dict[str, Any], first: int) -> dict[str, Any]:
    counts = np.array(score["confusion"])
    slips = counts - np.diag(counts.diagonal())
    worst = np.argsort(-slips.sum(axis=0) - slips.sum(axis=1), kind="stable")
    kept = np.sort(worst[:_MOST_CONFUSED]).tolist()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return {
        "left_out": len(counts) - len(kept),
        "matrix": [
            {
                "name": score["names"][row],
                "colour": colour(first + row),
                "cells": [(int(counts[row, n]), round(15 + 70 * shares[row, n])) for n in kept],
            }
            for row in kept
        ],
    }
