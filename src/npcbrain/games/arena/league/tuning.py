"""Tuning each style's numbers to win."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from npcbrain.bot.game import Table
from npcbrain.brain.errors import UserError, suggestion
from npcbrain.games.arena.board import Board
from npcbrain.games.arena.contestant import Contestant
from npcbrain.games.arena.evolution import evolve, merit
from npcbrain.games.arena.league.numbers import Numbers
from npcbrain.games.arena.league.styles import STYLES
from npcbrain.games.arena.series import Series
from npcbrain.games.arena.workers import Crew

NUDGE, RATE = 0.35, 1.2  # in logarithms
STEPS, PAIRS = 4, 10  # a round is 80 games


def chosen_styles(names: Sequence[str]) -> list[str]:
    for name in set(names) - {"all", *STYLES}:
        raise UserError(f"There is no style {name!r}. {suggestion(name, ['all', *STYLES])}")
    return [name for name in STYLES if name in names or "all" in names]


def tune_styles(
    board: Board, numbers: Numbers, styles: Sequence[str], rounds: int, seed: int, crew: Crew
) -> Iterator[Numbers]:
    """All the numbers after each step. Half of a style's games are against the learned bot, and
    the rest against the script and the other styles."""
    bots = board.rulebook.bots
    learned = Contestant("learned", bots)
    for style in styles:
        others = [name for name in ("scripted", *STYLES) if name != style]
        field = [
            bot for name in others for bot in (learned, Contestant(name, bots, league=numbers))
        ]
        score = partial(_score, board, style, list(numbers[style]), field, seed)
        start = np.log(list(numbers[style].values()))
        for logs, _ in evolve(score, start, NUDGE, RATE, rounds * STEPS, PAIRS, seed, crew):
            numbers = numbers | {style: _named(list(numbers[style]), logs)}
            yield numbers


def _named(names: Sequence[str], logs: Table) -> dict[str, float]:
    return {name: float(f"{x:.3g}") for name, x in zip(names, np.exp(logs), strict=True)}


def _score(
    board: Board,
    style: str,
    names: Sequence[str],
    field: Sequence[Contestant],
    seed: int,
    logs: Table,
    game: int,
) -> float:
    trial = Contestant(style, board.rulebook.bots, league={style: _named(names, logs)})
    return merit(Series(board, trial, field[game // 2 % len(field)], seed).play(game))
