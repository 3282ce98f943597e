"""`arena train`: play a season, keep the brains, and write their choices as tables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from npcbrain.bot import Nets, Outlook
from npcbrain.bot.encounter import Encounter
from npcbrain.bot.growth import Growth
from npcbrain.bot.policy.learned import QUESTIONS
from npcbrain.brain.errors import UserError
from npcbrain.brain.files import write_atomically
from npcbrain.games.arena import lessons
from npcbrain.games.arena.coaching.beginner import BEGINNERS, beginner
from npcbrain.games.arena.coaching.season import OPPONENTS, Season
from npcbrain.games.arena.labelling.observer import Row
from npcbrain.games.arena.series import Series
from npcbrain.games.arena.workers import Crew

TABLE_GAMES = 4  # against each opponent
MOST_ROWS = 400  # per action


def coach(
    series: Series, steps: int, fresh: bool, folder: Path, force: bool, crew: Crew
) -> Iterator[dict[str, float]]:
    """Improve the nets of the series' bot a. After each step, it saves them and gives the share
    of recent games that it won against each opponent."""
    tables = [f"{question}{end}" for question in BEGINNERS for end in (".csv", ".yaml")]
    for name in (*(f"{question}.json" for question in QUESTIONS), *tables):
        if (folder / name).exists() and not force:
            raise UserError(f"{folder / name} exists. Use --force or another --out.")
    rules = series.board.rulebook
    nets = Nets(series.a.nets.brains | {name: beginner(name, rules) for name in BEGINNERS if fresh})
    season = Season(replace(series, a=replace(series.a, brains=nets)))
    folder.mkdir(parents=True, exist_ok=True)
    _save(nets, folder)
    for nets in season.run(steps, crew):
        _save(nets, folder)
        yield dict(zip(OPPONENTS, season.wins.tolist(), strict=True))
    for question, rows in _choices(replace(series, a=replace(series.a, brains=nets))).items():
        write_atomically(folder / f"{question}.csv", lessons.table_text(question, rows))
        write_atomically(folder / f"{question}.yaml", lessons.task_text(question, rules))


def _save(nets: Nets, folder: Path) -> None:
    for name, brain in nets.brains.items():
        brain.save(folder / f"{name}.json")


def _choices(series: Series) -> dict[str, list[Row]]:
    """Rows from which `npcbrain train` makes nearly the same nets, and which a person can edit."""
    rows: dict[tuple[str, str], list[Row]] = defaultdict(list)

    def note(
        question: str, answer: Callable[[Any], Any], scene: Encounter | Outlook | Growth
    ) -> Any:
        choice = answer(scene)
        action = scene.action(choice) if isinstance(scene, Growth) else choice.value
        rows[question, action].append({**scene.pattern(), "weight": 1, "choice": action})
        return choice

    usual = series.a.nets.judgement()
    noting: dict[str, Any] = {name: partial(note, name, getattr(usual, name)) for name in BEGINNERS}
    for game, name in enumerate(OPPONENTS[:-1] * TABLE_GAMES):
        match = replace(series, b=replace(series.b, kind=name)).match(game)
        for centre in match.centres_of(game % 2):
            centre.judgement = replace(usual, **noting)
        match.play()
    tables: dict[str, list[Row]] = {question: [] for question in BEGINNERS}
    dice = Random(series.seed)
    for (question, _), own in rows.items():
        tables[question] += dice.sample(own, min(len(own), MOST_ROWS))
    for table in tables.values():
        dice.shuffle(table)  # or it would pass for a recording
    return tables
