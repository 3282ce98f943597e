"""A run's scores, each with the net that earned it and the rows that it was earned on."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from npcbrain.audit.findings import counted
from npcbrain.audit.outcomes import amount_text
from npcbrain.brain.scoring import Score
from npcbrain.report.colours import colour
from npcbrain.results import Fitted

SAVED = "saved brain"
_COPYING = (
    " In a recording most rows repeat the decision before them, so the rows where it changes say "
    "more about how the brain plays."
)
_TELLING_GAP = 0.02  # between plain and balanced accuracy, past which a tile shows both
_MOST_CONFUSED = 30  # actions in the matrix
_FIGURES = {"accuracy": "accuracy", "balanced_accuracy": "balanced"}
_FIGURES |= {"weighted_accuracy": "by weight", "r2": "R²"}
_COLUMNS = {
    "picked": "rows",
    "pressed": "rows down",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
}
_COLUMNS |= {"accuracy": "right", "mae": "mean error", "rmse": "RMS error", "r2": "R²"}


class Scored(NamedTuple):
    net: str
    rows: str  # such as "the 16 rows that it learned"
    score: Score


def percent(share: float) -> str:
    """Never rounded up to a perfect score."""
    return "100%" if share == 1 else f"{min(share, 0.999):.1%}"


def scored(fit: Fitted) -> list[Scored]:
    """The saved brain on its own rows, then whichever nets met the held-out ones."""
    found, train, held = [], fit.train, fit.validation
    if train and train.rows:
        found.append(Scored(SAVED, f"the {counted(train.rows, 'row')} that it learned", train))
    if held and held.rows:
        nets, rows = fit.validated_nets or 1, counted(held.rows, "row")
        if nets > 1:
            same = "the same " if train and train.rows == held.rows else ""
            parts = f"{same}{rows}, held out a part at a time"
            found.append(Scored(f"{nets} validation nets", parts, held))
        else:
            net = "validation net" if fit.retrained else SAVED
            found.append(Scored(net, f"{rows} that it never saw", held))
    return found


def story(fit: Fitted) -> str:
    """How the nets of the run relate."""
    if not fit.validation:
        return "No rows were held out, so these say how well the table is fitted, and no more."
    nets = fit.validated_nets or 1
    split = f"Split: {fit.split}. " if fit.split else ""
    held, rows = fit.validation.rows, fit.rows
    if nets > 1 and held == rows:
        part = round(rows / nets)
        split += f"So each net learned about {rows - part:,} rows, and was scored on the rest. "
    if fit.thresholds:
        split += "The buttons' thresholds were fitted on the held-out rows. "
    if fit.is_repaired:
        split += "Each net was scored after its repair. "
    if fit.retrained:
        return (
            f"{split}The saved brain was then trained afresh on all rows, so it has no held-out "
            f"score of its own. That of the validation net{'s' if nets > 1 else ''} is an estimate "
            "of it."
        )
    which = "one of the validation nets" if nets > 1 else "the validated net itself"
    return f"{split}The saved brain is {which}."


def _at_changes(fit: Fitted) -> list[Scored]:
    """In a recording, the last net on those of its rows where copying the last decision fails."""
    nets, score = scored(fit), fit.at_changes
    if not (nets and score):
        return []
    held = "held-out row" if fit.validation else "row"
    return [
        Scored(nets[-1].net, f"the {counted(score.rows, held)} where the decision changes", score)
    ]


def _baselines(fit: Fitted) -> dict[str, Score]:
    found = {}
    for key, score in (fit.baselines or {}).items():
        if score.column is not None:
            found[f"{score.column} alone"] = score
        elif key == "repeat_last":
            found["repeating the last decision"] = score
        else:
            found["the average" if score.accuracy is None else "the most frequent choice"] = score
    return found


def _figure(key: str, value: float | None) -> str:
    if value is None:
        return "–"
    if key in ("pressed", "picked"):
        return f"{value:,.0f}"
    if key in ("mae", "rmse"):
        return amount_text(value)
    return f"{value:.3f}" if key == "r2" else percent(value)


def score_tiles(fit: Fitted) -> list[tuple[str, str]]:
    """Value and caption: of each net, and of the better baseline."""
    nets, baselines = scored(fit), _baselines(fit)
    shown = [(score, net, f"on {rows}") for net, rows, score in nets]
    for net, _, score in _at_changes(fit):
        plain = score.model_copy(update={"balanced_accuracy": None})
        shown.append((plain, net, "where the decision changes"))
    if nets and baselines:
        name = max(baselines, key=lambda name: baselines[name].headline(bool(fit.weighted)))
        shown.append((baselines[name], "best baseline", f"by {name}"))
    tiles = []
    for score, net, how in shown:
        if (accuracy := score.accuracy) is not None:
            right = "all buttons right" if nets[0].score.buttons else "right"
            right = "all choices right" if nets[0].score.groups else right
            balanced = score.balanced_accuracy or accuracy
            if abs(balanced - accuracy) > _TELLING_GAP:
                how += f"; balanced {percent(balanced)}"
            tiles.append((percent(accuracy), f"{net}: {right} {how}"))
        elif score.r2 is not None:
            tiles.append((_figure("r2", score.r2), f"{net}: R² {how}"))
    return tiles


def comparison(fit: Fitted) -> dict[str, Any] | None:
    """The nets and the baselines in one table. Baselines were scored on the last net's rows."""
    nets = scored(fit)
    if not nets:
        return None
    same = "the same held-out rows" if fit.validation else "the same rows"
    lines = nets + [Scored(f"baseline: {n}", same, s) for n, s in _baselines(fit).items()]
    lines += _at_changes(fit)
    keys = [key for key in _FIGURES if any(getattr(line.score, key) is not None for line in lines)]
    return {
        "story": story(fit) + (_COPYING if fit.at_changes else ""),
        "columns": [_FIGURES[key] for key in keys],
        "lines": [(net, rows, [_figure(k, getattr(s, k)) for k in keys]) for net, rows, s in lines],
    }


def by_output(net: str, rows: str, score: Score) -> list[dict[str, Any]]:
    """A confusion matrix for each set of actions, and a row for each button and each axis."""
    cards, first = [], 0  # the number of a card's first output, for its colours
    for group, own in score.choices.items():
        title = f"Confusion of {group}" if group else "Confusion"
        cards.append({"title": title} | _matrix(own, first))
        first += len(own.confusion)
    picks = {
        name: {"picked": own.rows, "accuracy": own.accuracy} for name, own in score.picks.items()
    }
    for title, outputs in (
        ("Each pick", picks),
        ("Each button", score.buttons),
        ("Each axis", score.axes),
    ):
        if outputs:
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


def _matrix(score: Score, first: int) -> dict[str, Any]:
    counts = np.array(score.confusion)
    slips = counts - np.diag(counts.diagonal())
    worst = np.argsort(-slips.sum(axis=0) - slips.sum(axis=1), kind="stable")
    kept = np.sort(worst[:_MOST_CONFUSED]).tolist()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return {
        "left_out": len(counts) - len(kept),
        "matrix": [
            {
                "name": score.names[row],
                "colour": colour(first + row),
                "cells": [(int(counts[row, n]), round(15 + 70 * shares[row, n])) for n in kept],
            }
            for row in kept
        ],
    }
