"""Clones from four minutes of a flawed scripted player, beside scikit-learn's MLP. Each figure is
the median of several recordings, in 40 fresh episodes."""

from __future__ import annotations

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import npcbrain
from benchmarks.people_games import Keeper, Racer
from npcbrain.envs import open_game
from npcbrain.envs.game import Game
from npcbrain.envs.playing import Episodes, Player, play

GAMES: dict[str, Any] = {"Keeper": Keeper, "Racer": Racer}
SETTINGS = {
    "with no game": [],
    "with no game, lag and memory auto": ["task.lag=auto", "task.memory=auto"],
    "with `judge=`": ["judge={env}"],
}
_RECORDED, _EPISODES, _FRESH = 8, 40, 10_000


def deciding(decide: Callable[[Any], Any]) -> Player:
    def player(step: Any, numbers: Any, needed: Any) -> Any:
        results = np.reshape(decide(step.inputs), (len(numbers), 1)).astype(float)
        return step.inputs, results, results

    return player


def write(game: Game, played: Episodes, file: Path) -> None:
    inputs = dict(zip([spec.name for spec in game.inputs], played.states.T, strict=True))
    (cells,) = game.head.columns(game.head.typed(played.results))
    name = "action" if game.head.exclusive else game.head.names[0]
    pl.DataFrame({"episode": played.numbers, **inputs, name: cells}, strict=False).write_csv(file)


def peer(game: Game, played: Episodes, seed: int) -> Player:
    kind = MLPClassifier if game.head.exclusive else MLPRegressor
    net = make_pipeline(StandardScaler(), kind(hidden_layer_sizes=(64, 64), random_state=seed))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        net.fit(played.states, played.results[:, 0])
    return deciding(lambda inputs: net.predict(inputs).clip(-1, 2))


def compare(name: str, seeds: range, folder: Path) -> None:
    env, found = f"benchmarks.people_games:{name}-v0", dict[str, list[Any]]()
    with open_game(env, _EPISODES, 0) as game:
        still = deciding(lambda inputs: np.full(len(inputs), GAMES[name].still))
        floor, top = (play(game, each, _EPISODES, _FRESH).mean for each in (still, None))

        def note(who: str, player: Any, seconds: float = 0) -> None:
            played = play(game, player, _EPISODES, _FRESH)
            manner = played.manner(game.head)
            idle = manner.shares["stay"] if manner.shares else manner.spreads["steer"]
            figures = (played.mean - floor) / (top - floor), 30 * manner.switches, idle, seconds
            found.setdefault(who, []).append(figures)

        note("the player", None)
        for seed in seeds:
            recorded = play(game, None, _RECORDED, _RECORDED * seed)
            write(game, recorded, file := folder / "play.csv")
            began = time.process_time()
            note("scikit-learn's MLP", peer(game, recorded, seed), time.process_time() - began)
            for who, given in SETTINGS.items():
                began, given = time.process_time(), [each.format(env=env) for each in given]
                brain = npcbrain.train(file, given, folder / "run").brain
                note(who, brain, time.process_time() - began)
    for who, figures in found.items():
        share, switches, idle, seconds = np.median(figures, axis=0)
        print(f"| {name} | {who} | {share:.0%} | {switches:.1f} | {idle:.2f} | {seconds:.0f} s |")


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench people", description=__doc__)
    parser.add_argument("games", nargs="*", default=list(GAMES))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first", type=int, default=0, help="seed")
    options = parser.parse_args(arguments)
    print("| game | who | gain | switches a second | idle share, or the axis's spread | CPU |")
    with TemporaryDirectory() as folder:
        for name in options.games:
            compare(name, range(options.first, options.first + options.seeds), Path(folder))
