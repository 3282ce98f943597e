"""From samples to the tables and task files that `npcbrain train` reads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from npcbrain.bot import Tactic
from npcbrain.brain.errors import UserError
from npcbrain.brain.files import write_atomically
from npcbrain.games.arena import lessons
from npcbrain.games.arena.labelling.observer import Row, Samples
from npcbrain.games.arena.labelling.pooling import pool_gains
from npcbrain.games.arena.rulebook import Rulebook

MOST_ROWS = 3000  # of a table, so that it stays a size that a person opens and git keeps
DEATH_WEIGHT = 15  # a death undoes about this many safe trips


def write_tasks(games: Iterable[Samples], rulebook: Rulebook, folder: Path) -> dict[str, Any]:
    """Write NAME.csv and NAME.yaml for each question that was sampled, and describe them."""
    samples: Samples = {}
    for game in games:
        for question, rows in game.items():
            samples.setdefault(question, []).extend(rows)
    if empty := [question for question, rows in samples.items() if not rows]:
        raise UserError(f"These games gave no sample for {empty[0]}. Ask for more --games.")
    report: dict[str, Any] = {}
    for question, rows in samples.items():
        report[question] = {"file": str(folder / f"{question}.csv"), "samples": len(rows)}
        if question == "tactic_choice":
            winners = np.nanargmax(_numbers(rows, lessons.GAINS), axis=1)
            rows = _tactic_rows(rows)
            chosen = Counter(row["choice"] for row in rows)
            report[question]["best"] = {
                tactic.value: {
                    "by_roll_outs": float(np.mean(winners == index)),
                    "pooled": chosen[tactic.value] / len(rows),
                }
                for index, tactic in enumerate(Tactic)
            }
        elif question.endswith("_risk"):
            rows = _risk_rows(rows)
        else:
            rows = [{**row, "weight": 1, "gain": 100 * float(row["gain"])} for row in rows]
        if len(rows) > MOST_ROWS:
            rows = [rows[index * len(rows) // MOST_ROWS] for index in range(MOST_ROWS)]
        report[question]["rows"] = len(rows)
        write_atomically(folder / f"{question}.csv", lessons.table_text(question, rows))
        write_atomically(folder / f"{question}.yaml", lessons.task_text(question, rulebook))
    return report


def _numbers(rows: Sequence[Row], names: Sequence[str]) -> np.typing.NDArray[np.float64]:
    return np.array([[row.get(name, np.nan) for name in names] for row in rows], float)


def _risk_rows(rows: Sequence[Row]) -> list[Row]:
    """One row per pattern and outcome, weighted by how often it happened."""
    counts = Counter(tuple(row.items()) for row in rows)
    return [
        {**dict(row), "weight": count * (DEATH_WEIGHT if ("outcome", "died") in row else 1)}
        for row, count in sorted(counts.items())
    ]


def _tactic_rows(rows: Sequence[Row]) -> list[Row]:
    """Each encounter with its best tactic, weighted by how much the choice matters there."""
    gains = _numbers(rows, lessons.GAINS)
    pooled = pool_gains(_numbers(rows, lessons.INPUTS["tactic_choice"]), gains)
    stakes = np.nanmax(pooled, axis=1) - np.nanmedian(pooled, axis=1)
    weights = np.clip(stakes / max(stakes.mean(), 1e-9), 0.1, 4)
    tactics = list(Tactic)
    return [
        {
            **row,
            **{name: round(float(row[name])) for name in lessons.GAINS if name in row},
            "weight": round(weight, 1),
            "choice": tactics[best].value,
        }
        for row, best, weight in zip(rows, np.nanargmax(pooled, axis=1), weights, strict=True)
    ]
