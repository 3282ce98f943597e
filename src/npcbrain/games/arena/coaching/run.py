"""`arena train`: improve the nets by play, keep them, and write their choices as tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from npcbrain.bot import Nets
from npcbrain.bot.policy.judgement import Scene
from npcbrain.bot.policy.learned import QUESTIONS
from npcbrain.games.arena.coaching.self_play import OPPONENTS, SelfPlay
from npcbrain.games.arena.coaching.start import CHOICES, fresh_brain
from npcbrain.games.arena.series import Series
from npcbrain.games.arena.tables import Row, choice_row, require_new, write_task
from npcbrain.games.arena.workers import Map

TABLE_GAMES = 4  # against each opponent
MOST_ROWS = 400  # per action


def coach(
    series: Series, steps: int, fresh: bool, folder: Path, force: bool, run: Map
) -> Iterator[dict[str, float]]:
    """Improve the nets of the series' bot a. After each step, it saves them and gives the share
    of recent games that it won against each opponent."""
    rules, nets = series.board.rulebook, series.a.nets
    if fresh:
        nets = Nets(nets.brains | {name: fresh_brain(name, rules) for name in CHOICES})
    training = SelfPlay(series.with_nets(nets))
    require_new(folder, QUESTIONS, force)
    _save(nets, folder)
    for nets in training.run(steps, run):
        _save(nets, folder)
        yield dict(zip(OPPONENTS, training.wins.tolist(), strict=True))
    for question, rows in _choices(series.with_nets(nets)).items():
        write_task(folder, question, rows, rules)


def _save(nets: Nets, folder: Path) -> None:
    for name, brain in nets.brains.items():
        brain.save(folder / f"{name}.json")


def _choices(series: Series) -> dict[str, list[Row]]:
    """Rows from which `npcbrain train` makes nearly the same nets, and which a person can edit."""
    rows: dict[tuple[str, str], list[Row]] = defaultdict(list)  # by question and action

    def note(question: str, answer: Callable[[Any], Any], scene: Scene) -> Any:
        choice = answer(scene)
        row = choice_row(scene, choice)
        rows[question, row["choice"]].append(row)
        return choice

    usual = series.a.nets.judgement(series.seed)
    noting = {name: partial(note, name, getattr(usual, name)) for name in CHOICES}
    for game, name in enumerate(OPPONENTS[:-1] * TABLE_GAMES):
        match = replace(series, b=replace(series.b, kind=name)).match(game)
        match.answer_by(match.centres_of(game % 2), **noting)
        match.play()
    tables: dict[str, list[Row]] = {question: [] for question in CHOICES}
    dice = Random(series.seed)
    for (question, _), own in rows.items():
        tables[question] += dice.sample(own, min(len(own), MOST_ROWS))
    for table in tables.values():
        dice.shuffle(table)  # Or it would pass for a recording.
    return tables
