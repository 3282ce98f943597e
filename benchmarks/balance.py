"""What decides the arena's games: the learned bot, with one thing changed, against itself."""

import argparse
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from random import Random

import numpy as np

from benchmarks.inference import print_table
from npcbrain.bot import Offer, Tactic, random_judgement
from npcbrain.bot.encounter import Encounter
from npcbrain.bot.growth import Growth
from npcbrain.games.arena.board import Board
from npcbrain.games.arena.contestant import Contestant
from npcbrain.games.arena.league.squad import SPEEDY
from npcbrain.games.arena.match import Bot
from npcbrain.games.arena.rulebook import TEAM, load_rulebook
from npcbrain.games.arena.series import Outcome, Series, outcome_of, summarise
from npcbrain.games.arena.workers import play_games

EXTRA = ("flank", "lure", "ambush", "support", "cover")
TERRAIN = {"height": 0, "forest_distance": 10}  # what the tactic net reads on an open plain
CHANGES = {
    "attack and retreat alone": {"barred": EXTRA},
    **{f"no {tactic}": {"barred": (tactic,)} for tactic in EXTRA},
    "no support or cover": {"barred": ("support", "cover")},
    "no fog hides it": {"revealed": True},
    "no high ground in its half": {"levelled": True},
    "blind to terrain": {"blind": True},
    "random skills": {"random_skills": True},
    "lures instead of attacking": {"lures": True},
    "stacks speed": {"stacked": SPEEDY},
    "stacks reach": {"stacked": ("spyglass", "longbow", "far_cast")},
}


@dataclass(frozen=True)
class Changed(Contestant):
    barred: tuple[str, ...] = ()
    stacked: tuple[str, ...] = ()  # it takes the dearest of these whenever it can
    random_skills: bool = False
    revealed: bool = False
    levelled: bool = False
    blind: bool = False
    lures: bool = False

    def bot(self, seed: int | str, game: str = "the game") -> Bot:
        usual, brain = self.nets.judgement(), self.nets.brains["tactic_choice"]

        def tactic(fight: Encounter) -> Tactic:
            if self.blind:
                fight.hideout = lambda: None  # type: ignore[method-assign]
            logits = brain.decide(fight.pattern() | (TERRAIN if self.blind else {})).logits
            left = [tactic for tactic in fight.possible() if tactic.value not in self.barred]
            best = max(left, key=lambda tactic: logits[tactic.value])
            return Tactic.LURE if self.lures and best is Tactic.ATTACK else best

        def stacked(growth: Growth) -> Offer | None:
            wanted = [offer for offer in growth.offers if offer.name in self.stacked]
            return max(wanted, key=lambda offer: offer.price, default=None)

        learner = random_judgement(Random(seed)) if self.random_skills else usual
        judgement = replace(
            usual,
            tactic_choice=tactic,
            skill_choice=lambda growth: stacked(growth) or learner.skill_choice(growth),
            item_choice=lambda growth: stacked(growth) or usual.item_choice(growth),
        )
        return Bot(judgement, self.settings.doctrine)


def play(series: Series, game: int) -> Outcome:
    match, side = series.match(game), game % 2
    heroes = match.arena.units[side * TEAM : (side + 1) * TEAM]
    assert isinstance(series.a, Changed)
    if series.a.levelled:
        match.arena.board = board = copy(series.board)
        board.ground = board.ground.copy()
        heights, plan = board.ground[..., 0], board.rulebook.map
        own = (np.indices(heights.shape).sum(axis=0) >= plan.size) == side
        heights[own] = np.minimum(heights[own], plan.ground_height)
        units = match.arena.units  # of which buildings never look at the ground again
        units["z"] = heights[units["x"].astype(int), units["y"].astype(int)]
    while not match.over:
        if series.a.revealed:
            # The step decides these anew, so they are set again before every look at the game.
            heroes["revealed_until"], heroes["lurked_until"] = inf, 0
            heroes["seen"] = heroes["alive"]
            match.referee.patrol()
        match.beat()
    return outcome_of(match, side)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench balance", description=__doc__)
    parser.add_argument("rows", nargs="*", help=", ".join(map(repr, CHANGES)))
    parser.add_argument("--games", type=int, default=400)
    parser.add_argument("--seed", type=int, default=9100)
    options = parser.parse_args(argv)
    board, rows = Board(load_rulebook()), []
    bots = board.rulebook.bots
    for name in options.rows or CHANGES:
        changed = Changed("learned", bots, **CHANGES[name])  # type: ignore[arg-type]
        series = Series(board, changed, Contestant("learned", bots), options.seed)
        outcomes = play_games(partial(play, series), range(options.games), jobs=0)
        summary = summarise(series, list(outcomes))
        share = "{:.1%} ({:.1%}–{:.1%})".format(summary["a_win_rate"], *summary["interval"])
        rows.append([name, f"{summary['a_wins']} of {options.games}", share])
    print_table(["the change", "wins", "share (95% interval)"], rows)
