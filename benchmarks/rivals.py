"""Self-play with no settings, against players that it never met. It begins half the games."""

from __future__ import annotations

import argparse
import time
from functools import cache
from random import Random
from tempfile import TemporaryDirectory

import numpy as np

import npcbrain
from npcbrain import Brain

Marks = frozenset[int]  # one player's cells, row by row from the top


class Board:
    def __init__(self, rows: int, columns: int, length: int, falls: bool) -> None:
        self.rows, self.columns, self.falls = rows, columns, falls
        self.lines = [
            {(row + n * down) * columns + column + n * across for n in range(length)}
            for row in range(rows)
            for column in range(columns)
            for down, across in ((0, 1), (1, 0), (1, 1), (1, -1))
            if row + (length - 1) * down < rows and 0 <= column + (length - 1) * across < columns
        ]

    def has_won(self, marks: Marks) -> bool:
        return any(line <= marks for line in self.lines)

    def moves(self, taken: Marks) -> dict[int, int]:
        """The cell of each action that is allowed."""
        free = [cell for cell in range(self.rows * self.columns) if cell not in taken]
        return {cell % self.columns if self.falls else cell: cell for cell in free}

    def move_of(self, brain: Brain, own: Marks, other: Marks) -> int:
        moves = self.moves(own | other)
        mask = [action in moves for action in range(len(brain.output_names))]
        cells = [
            cell in marks for cell in range(self.rows * self.columns) for marks in (own, other)
        ]
        action = brain.decide([*mask, *cells], allowed=mask).index
        assert action is not None
        return moves[action]


NOUGHTS, FOUR = Board(3, 3, 3, falls=False), Board(6, 7, 4, falls=True)


@cache
def worth(own: Marks, other: Marks) -> int:
    """In tic-tac-toe with perfect play, for the one who moves."""
    if NOUGHTS.has_won(other):
        return -1
    return max((-worth(other, own | {x}) for x in NOUGHTS.moves(own | other).values()), default=0)


def chances(brain: Brain, perfect: bool) -> list[float]:
    """Exactly, of a win and of a loss, against one who takes any move, or any best one."""

    @cache
    def after(own: Marks, other: Marks, is_mine: bool) -> np.ndarray:
        free = list(NOUGHTS.moves(own | other).values())
        if NOUGHTS.has_won(own) or NOUGHTS.has_won(other) or not free:
            return np.array([NOUGHTS.has_won(own), NOUGHTS.has_won(other)], float)
        if is_mine:
            return after(own | {NOUGHTS.move_of(brain, own, other)}, other, False)
        if perfect:
            free = [x for x in free if -worth(own, other | {x}) == worth(other, own)]
        return np.asarray(np.mean([after(own, other | {x}, True) for x in free], axis=0))

    return list((after(Marks(), Marks(), True) + after(Marks(), Marks(), False)) / 2)


def four_against_a_blocker(brain: Brain, seed: int) -> int:
    """1, 0 or -1. The other takes every four, blocks every four, and otherwise moves at random."""
    dice, own, other, is_mine = Random(seed), Marks(), Marks(), bool(seed % 2)
    while free := list(FOUR.moves(own | other).values()):
        if is_mine:
            own |= {FOUR.move_of(brain, own, other)}
        else:
            fours = [x for marks in (other, own) for x in free if FOUR.has_won(marks | {x})]
            other |= {fours[0] if fours else dice.choice(free)}
        if FOUR.has_won(own if is_mine else other):
            return 1 if is_mine else -1
        is_mine = not is_mine
    return 0


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench rivals", description=__doc__)
    parser.add_argument("games", nargs="*", default=["tictactoe_v3", "connect_four_v3"])
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args(arguments)
    for game in options.games:
        for seed in range(options.seeds):
            with TemporaryDirectory() as folder:
                began, env = time.process_time(), f"env=pettingzoo:pettingzoo.classic.{game}"
                brain = npcbrain.train(None, [env, f"seed={seed}"], folder).brain
            print(f"{game}, seed {seed}, {time.process_time() - began:.0f} s of CPU:", end=" ")
            if game.startswith("tictactoe"):
                wins, losses = chances(brain, False)[0], chances(brain, True)[1]
                print(
                    f"beats a random player in {wins:.1%}; loses to a perfect one in {losses:.1%}"
                )
            else:
                ends = np.array([four_against_a_blocker(brain, n) for n in range(1000)])
                print(f"wins {np.mean(ends > 0):.1%} of 1,000, and loses {np.mean(ends < 0):.1%}")
