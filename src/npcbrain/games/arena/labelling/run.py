"""`arena label`: play games, and write what they teach."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from npcbrain.bot.policy import learned
from npcbrain.brain.errors import UserError, listing, require_known
from npcbrain.brain.files import write_atomically
from npcbrain.games.arena.contestant import KINDS
from npcbrain.games.arena.labelling.observer import observe
from npcbrain.games.arena.labelling.rollout import label_tactics
from npcbrain.games.arena.labelling.strength import fit_strength, stage_fights
from npcbrain.games.arena.series import Series
from npcbrain.games.arena.tables import Row, require_new, write_task
from npcbrain.games.arena.workers import Job, Map
from npcbrain.progress import progress_bar

QUESTIONS = [name for name in learned.QUESTIONS if name != learned.STRATEGY]
MOST_ROWS = 4000  # of a table, so that it stays a size that a person opens and git keeps
DEATH_WEIGHT = 10  # a death undoes about this many safe trips


def label_games(
    series: Series,
    tasks: Sequence[str],
    games: int,
    tries: int,
    folder: Path,
    force: bool,
    run: Map,
) -> dict[str, Any]:
    """Label the choices of the series' bot a. Returns, by task, its file and what went into it."""

    def play(job: Job) -> list[Any]:
        return list(progress_bar("Games", run(job, range(games)), total=games))

    for bot in (series.a, series.b):
        if bot.kind not in KINDS:  # A roll-out copies every player's mind.
            raise UserError(f"Labelling needs the bots {listing(KINDS)}, and not {bot.kind}.")
    for task in tasks:
        require_known(task, [*QUESTIONS, "strength"], "task")
    require_new(folder, tasks or QUESTIONS, force)
    report: dict[str, Any] = {}
    if "strength" in tasks:
        fights, path = np.concatenate(play(partial(stage_fights, series))), folder / "strength.yaml"
        formula, right = fit_strength(fights)
        note = f"# F's weights, fitted to {len(fights):,} staged fights by `arena label strength`."
        write_atomically(path, f"{note}\n{yaml.safe_dump(formula.model_dump(), sort_keys=False)}")
        report["strength"] = {"file": str(path), "samples": len(fights), "accuracy": right}
    questions = [question for question in QUESTIONS if question in tasks or not tasks]
    observed = play(partial(observe, series, questions, tries)) if questions else []
    for question in questions:
        rows = [row for samples in observed for row in samples[question]]
        if not rows:
            raise UserError(f"These games gave no sample for {question}. Ask for more --games.")
        facts = report[question] = {"file": str(folder / f"{question}.csv"), "samples": len(rows)}
        if question in learned.RISKS:
            rows = _counted(rows)
        elif question == "tactic_choice":
            facts["best"] = label_tactics(rows)
        facts["rows"] = count = min(len(rows), MOST_ROWS)
        spread = [rows[index * len(rows) // count] for index in range(count)]
        write_task(folder, question, spread, series.board.rulebook)
    return report


def _counted(rows: Sequence[Row]) -> list[Row]:
    """One row per pattern and outcome, weighted by how often it happened."""
    counts = Counter(tuple(row.items()) for row in rows)
    return [
        {**dict(row), "weight": count * (DEATH_WEIGHT if ("outcome", "caught") in row else 1)}
        for row, count in sorted(counts.items())
    ]
