"""`arena label`: play games, and write what they teach."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from npcbrain.bot.policy import learned
from npcbrain.brain.errors import UserError, listing, suggestion
from npcbrain.brain.files import write_atomically
from npcbrain.games.arena.contestant import KINDS
from npcbrain.games.arena.labelling.observer import observe
from npcbrain.games.arena.labelling.strength import fit_strength, stage_fights
from npcbrain.games.arena.labelling.tables import write_tasks
from npcbrain.games.arena.series import Series
from npcbrain.games.arena.workers import simulate

STRENGTH = "strength"
QUESTIONS = [name for name in learned.QUESTIONS if name != learned.STRATEGY]
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]


def label_games(
    series: Series,
    tasks: Sequence[str],
    games: int,
    tries: int,
    folder: Path,
    force: bool,
    jobs: int,
    progress: Progress,
) -> dict[str, Any]:
    """Label the choices of the series' bot a. Returns, by task, its file and what went into it."""
    for bot in (series.a, series.b):
        if bot.kind not in KINDS:  # a roll-out copies every player's mind
            raise UserError(f"Labelling needs the bots {listing(KINDS)}, and not {bot.kind}.")
    known = (*QUESTIONS, STRENGTH)
    for task in tasks:
        if task not in known:
            raise UserError(f"There is no task {task!r}. {suggestion(task, known)}")
    tasks = list(dict.fromkeys(tasks or QUESTIONS))
    for path in (folder / f"{task}{end}" for task in tasks for end in (".csv", ".yaml")):
        if path.exists() and not force:
            raise UserError(
                f"{path} exists, and may hold your edits. Use --force or another --out."
            )
    folder.mkdir(parents=True, exist_ok=True)
    report: dict[str, Any] = {}
    if STRENGTH in tasks:
        tasks.remove(STRENGTH)
        staged = simulate(partial(stage_fights, series), range(games), jobs)
        fights = np.concatenate(list(progress(staged, games, "games")))
        formula, right = fit_strength(fights)
        note = (
            f"# F's weights, fitted to {len(fights):,} staged fights by `arena label strength`.\n"
        )
        path = folder / f"{STRENGTH}.yaml"
        write_atomically(path, note + yaml.safe_dump(formula.model_dump(), sort_keys=False))
        report[STRENGTH] = {"file": str(path), "samples": len(fights), "accuracy": right}
    if tasks:
        observed = simulate(partial(observe, series, tasks, tries), range(games), jobs)
        report |= write_tasks(progress(observed, games, "games"), series.board.rulebook, folder)
    return report
