"""Tuning the scripted bot's thresholds by playing it against itself."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from math import exp, log
from pathlib import Path
from random import Random

import numpy as np
import yaml

from npcbrain.brain.files import write_atomically
from npcbrain.games.arena.board import Board
from npcbrain.games.arena.contestant import Contestant
from npcbrain.games.arena.rulebook import Bots
from npcbrain.games.arena.series import Series
from npcbrain.games.arena.workers import Crew

# Personality would only repeat `join_ratio`, and the rest are facts of the map.
FIXED = ("personality", "camp_interval", "lanes")
NUDGE = 0.3  # each number is tried this much higher and lower, in logarithms
RATE = 0.6
PAIRS = 40  # of games per round


def tune(board: Board, rounds: int, seed: int, crew: Crew) -> Iterator[Bots]:
    """The settings after each round of simultaneous perturbation (SPSA).

    In every pair of games, a bot with all its numbers nudged at random meets the opposite nudge.
    Each number then moves towards the nudge that did better.
    """
    settings = board.rulebook.bots
    for turn in range(rounds):
        trials = crew(partial(_trial, board, settings, seed), _pairs(turn))
        slope = np.mean(list(trials), axis=0)
        settings = _shifted(settings, (RATE * (1 - 0.7 * turn / rounds) * slope).tolist())
        yield settings


def save(settings: Bots, path: Path) -> None:
    note = "# Tuned by `npcbrain arena tune`. All three bots share the doctrine.\n"
    write_atomically(path, note + yaml.safe_dump(settings.model_dump(mode="json"), sort_keys=False))


def _pairs(turn: int) -> range:
    return range(turn * PAIRS, (turn + 1) * PAIRS)


def _names(settings: Bots) -> list[tuple[str, str]]:
    parts = settings.model_dump()
    return [(part, name) for part in parts for name in parts[part] if name not in FIXED]


def _shifted(settings: Bots, shifts: list[float]) -> Bots:
    parts = settings.model_dump()
    for (part, name), shift in zip(_names(settings), shifts, strict=True):
        parts[part][name] = float(f"{parts[part][name] * exp(shift):.3g}")
    return Bots.model_validate(parts)


def _trial(board: Board, settings: Bots, seed: int, pair: int) -> list[float]:
    dice = Random(f"nudge {seed}/{pair}")
    signs = [dice.choice((-1, 1)) for _ in _names(settings)]
    a, b = (
        Contestant("scripted", _shifted(settings, [way * NUDGE * sign for sign in signs]))
        for way in (1, -1)
    )
    score = 0.0
    for game in (2 * pair, 2 * pair + 1):
        outcome = Series(board, a, b, seed).play(game)
        # The lead in earnings says by how much, which a win alone does not.
        ours, theirs = (1 + counts["earned"] for counts in outcome.counts)
        score += (outcome.result + 2 * log(ours / theirs)) / 4
    return [score * sign for sign in signs]
