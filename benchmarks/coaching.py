"""The policy gradient of `arena train` beside a population search, with as many games each."""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.inference import print_table
from npcbrain.bot import Nets
from npcbrain.bot.game import Table
from npcbrain.games.arena.board import Board
from npcbrain.games.arena.coaching.beginner import BEGINNERS, FIGHTING, beginner, learned_weights
from npcbrain.games.arena.coaching.season import GAMES, OPPONENTS, Season
from npcbrain.games.arena.coaching.weights import BIAS, weights_of, with_weights
from npcbrain.games.arena.contestant import Contestant
from npcbrain.games.arena.evolution import evolve, merit
from npcbrain.games.arena.rulebook import load_rulebook
from npcbrain.games.arena.series import Outcome, Series, wilson
from npcbrain.games.arena.workers import crew

#: The weights that the policy gradient changes, as their net and their places in it.
LEARNED = [(name, places) for name in FIGHTING for _, places in learned_weights(name)]
FIELD = OPPONENTS[:-1]


def shifted(nets: Nets, shifts: Table) -> Nets:
    brains = nets.brains
    tables = {n: weights_of(b, b.input_names, b.output_names) for n, b in brains.items()}
    for (name, places), shift in zip(LEARNED, shifts, strict=True):
        actions, inputs = brains[name].output_names, [*brains[name].input_names, BIAS]
        for action, source in places:
            tables[name][actions.index(action), inputs.index(source)] += shift
    return Nets(brains | {name: with_weights(brains[name], tables[name]) for name in FIGHTING})


def play(series: Series, nets: Nets, game: int) -> Outcome:
    rival = replace(series.b, kind=FIELD[game // 2 % len(FIELD)])
    return replace(series, a=replace(series.a, brains=nets), b=rival).play(game)


def score(series: Series, shifts: Table, game: int) -> float:
    return merit(play(series, shifted(series.a.nets, shifts), game))


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench coaching", description=__doc__)
    parser.add_argument("--steps", type=int, default=15, help=f"of {GAMES} games")
    parser.add_argument("--nudges", type=float, nargs="+", default=[0.3, 1.0], help="in logits")
    parser.add_argument("--games", type=int, default=300)
    options = parser.parse_args(argv)
    rules = load_rulebook()
    fresh = {name: beginner(name, rules) for name in BEGINNERS}
    start = Nets(Contestant("learned", rules.bots).nets.brains | fresh)
    bots = Contestant("learned", rules.bots, start), Contestant("scripted", rules.bots)
    series, rows = Series(Board(rules), *bots, seed=40), []
    with crew(0) as run:
        *_, taught = Season(series).run(options.steps, run)
        own = {name: taught.brains[name] for name in FIGHTING}  # the search changes no others
        entrants = {"rules of thumb": start, "policy gradient": Nets(start.brains | own)}
        for nudge in options.nudges:
            search = partial(score, series), np.zeros(len(LEARNED)), nudge, 1.2, options.steps
            *_, (shifts, _) = evolve(*search, GAMES // 2, series.seed, run)
            entrants[f"evolution strategy, nudges of {nudge:g}"] = shifted(start, shifts)
        for name, nets in entrants.items():
            trial = partial(play, replace(series, seed=41), nets)
            wins = sum(outcome.result > 0 for outcome in run(trial, range(options.games)))
            share = "{:.0%} ({:.0%}–{:.0%})"
            rows.append([name, share.format(wins / options.games, *wilson(wins, options.games))])
    print_table(["errands and tactics from", "wins (95% interval)"], rows)
