"""From samples to the tables and task files that `npcbrain train` reads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from npcbrain.bot.game import Table
from npcbrain.brain.errors import UserError
from npcbrain.brain.files import write_atomically
from npcbrain.games.arena import lessons
from npcbrain.games.arena.labelling.observer import Row, Samples
from npcbrain.games.arena.labelling.pooling import pool_gains
from npcbrain.games.arena.rulebook import Rulebook

MOST_ROWS = 4000  # of a table, so that it stays a size that a person opens and git keeps
DEATH_WEIGHT = 10  # a death undoes about this many safe trips
# Each roll-out changes one hero's choice, but a net changes those of all five at once. So a tactic
# takes the place of the one that was played only if its pooled lead is above this.
HABIT = 0.08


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
        facts: dict[str, Any] = {"file": str(folder / f"{question}.csv"), "samples": len(rows)}
        if question.endswith("_risk"):
            rows = _risk_rows(rows)
        else:
            actions = list(lessons.actions(question, rulebook))
            gains = _numbers(rows, [f"gain_{action}" for action in actions])
            pooled = pool_gains(_numbers(rows, lessons.INPUTS[question]), gains)
            if question == "tactic_choice":
                facts["best"] = _shares_of_best(actions, by_roll_outs=gains, pooled=pooled)
            rows = _choice_rows(rows, actions, gains, pooled)
        if len(rows) > MOST_ROWS:
            rows = [rows[index * len(rows) // MOST_ROWS] for index in range(MOST_ROWS)]
        report[question] = facts | {"rows": len(rows)}
        write_atomically(folder / f"{question}.csv", lessons.table_text(question, rows))
        write_atomically(folder / f"{question}.yaml", lessons.task_text(question, rulebook))
    return report


def _numbers(rows: Sequence[Row], names: Sequence[str]) -> Table:
    """[row, column], with NaN for a missing number and a column for each value of a category."""
    columns: list[Sequence[object]] = []
    for name in names:
        values = [row.get(name, np.nan) for row in rows]
        kinds = sorted({value for value in values if isinstance(value, str)})
        columns += [[value == kind for value in values] for kind in kinds] or [values]
    return np.array(columns, float).T


def _shares_of_best(actions: Sequence[str], **tables: Table) -> dict[str, dict[str, float]]:
    """How often each action is better than every other. A tie counts for neither."""
    shares = {}
    for name, gains in tables.items():
        best = gains == np.nanmax(gains, axis=1, keepdims=True)
        shares[name] = (best & (best.sum(axis=1, keepdims=True) == 1)).mean(axis=0).tolist()
    return {action: {name: shares[name][i] for name in shares} for i, action in enumerate(actions)}


def _risk_rows(rows: Sequence[Row]) -> list[Row]:
    """One row per pattern and outcome, weighted by how often it happened."""
    counts = Counter(tuple(row.items()) for row in rows)
    return [
        {**dict(row), "weight": count * (DEATH_WEIGHT if ("outcome", "caught") in row else 1)}
        for row, count in sorted(counts.items())
    ]


def _choice_rows(
    rows: Sequence[Row], actions: Sequence[str], gains: Table, pooled: Table
) -> list[Row]:
    """Each state with its best action, weighted by how much the choice matters there."""
    pooled = pooled + HABIT * np.array([[row.get("taken") == a for a in actions] for row in rows])
    stakes = np.nanmax(pooled, axis=1) - np.nanmean(pooled, axis=1)
    weights = np.clip(stakes / max(stakes.mean(), 1e-9), 0.1, 4).tolist()
    return [
        {
            **row,
            **{name: round(float(row[name])) for name in lessons.GAINS if name in row},
            "gain": round(own[best] - np.nanmean(own), 1),
            "weight": round(weight, 1),
            "choice": actions[best],
        }
        for row, own, best, weight in zip(
            rows, gains, np.nanargmax(pooled, axis=1), weights, strict=True
        )
    ]
