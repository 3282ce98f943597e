"""Clones of scripted teachers, put back into their games: the share of the teacher's reward."""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl

import npcbrain
from benchmarks.cloning_games import GAMES, VARIANTS, Game, Row

Player = Callable[[Row, Row], Row]  # from what is seen and what the teacher would do, to controls


def teacher(seen: Row, advice: Row) -> Row:
    return advice


def play(game: Game, player: Player, seed: list[int]) -> Iterator[tuple[Row, float]]:
    """Each moment's row, and the reward of the one before."""
    episode = game.episode(np.random.default_rng(seed))
    seen, advice, reward = next(episode)
    with suppress(StopIteration):
        while True:
            taken = player(seen, advice)
            yield seen | taken, reward
            seen, advice, reward = episode.send(taken)


def record(game: Game, rows: int, seed: int) -> pl.DataFrame:
    """Whole episodes of the teacher's play."""
    found: list[Row] = []
    for number in count():
        if len(found) >= rows:
            break
        found += [{"episode": number} | row for row, _ in play(game, teacher, [seed, 0, number])]
    return pl.DataFrame(found, infer_schema_length=None)


def at_random(table: pl.DataFrame, random: np.random.Generator) -> Player:
    """Any of a control's values, evenly."""
    values = {name: table[name].unique().sort().to_list() for name in table.columns}

    def draw(name: str) -> object:
        if table[name].dtype.is_float():
            return random.uniform(values[name][0], values[name][-1])
        return values[name][random.integers(len(values[name]))]

    return lambda seen, advice: {name: draw(name) for name in advice}


def clone(brain: npcbrain.Brain, temperature: float, random: np.random.Generator) -> Player:
    character = brain.spawn()

    def decide(seen: Row, advice: Row) -> Row:
        made = character.decide(seen, temperature=temperature, random=random.random())
        controls: Row = made.buttons | made.axes
        return {name: made.action for name in advice if name not in controls} | controls

    return decide


def mean_reward(game: Game, spawn: Callable[[], Player], episodes: int, seed: int) -> float:
    """On other seeds than any recording's."""
    plays = (play(game, spawn(), [seed, 1, number]) for number in range(episodes))
    return sum(reward for moments in plays for _, reward in moments) / episodes


def compare(name: str, game: Game, folder: Path, rows: int, episodes: int, seed: int) -> str:
    table, random = record(game, rows, seed), np.random.default_rng([seed, 2])
    table.write_csv(file := folder / f"{name}.csv")
    fool = at_random(table, random)
    top, floor = (mean_reward(game, lambda p=p: p, episodes, seed) for p in (teacher, fool))  # type: ignore[misc]

    def share(brain: npcbrain.Brain) -> str:
        """Sampled, and then with no temperature."""
        rewards = (
            mean_reward(game, lambda t=t: clone(brain, t, random), episodes, seed)  # type: ignore[misc]
            for t in [1, 0][not game.sampled :]
        )
        return " / ".join(f"{(reward - floor) / (top - floor):.0%}" for reward in rewards)

    given = ["task.episode=episode", *game.outputs, f"seed={seed}"]
    plain = npcbrain.train(file, given, folder / "plain")
    began = time.process_time()
    run = npcbrain.train(
        file, [*given, "task.memory=auto", f"task.lag={game.lag}"], folder / "auto"
    )
    seconds, found = time.process_time() - began, run.metrics["found"]
    memory = ", ".join(f"`{line['is']}`" for line in found["memory"]["derived"].values()) or "none"
    cells = [name, f"{floor:.1f}", f"{top:.1f}", share(plain.brain), share(run.brain)]
    return f"| {' | '.join(cells)} | {run.brain.record.table.lag} | {memory} | {seconds:.0f} s |"


def main(argv: list[str]) -> None:
    every = GAMES | VARIANTS
    parser = argparse.ArgumentParser(prog="scripts/bench cloning", description=__doc__)
    parser.add_argument("games", nargs="*", help=f"all, or some of: {', '.join(every)}")
    parser.add_argument("--rows", type=int, default=20_000, help="of each recording")
    parser.add_argument("--episodes", type=int, default=50, help="that each player is judged on")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args(argv)
    names = [*every] if options.games == ["all"] else options.games or [*GAMES]
    if unknown := set(names) - set(every):
        parser.error(f"there is no game {min(unknown)}")
    print("| game | random | teacher | plain clone | clone | lag | memory | training |")
    print("|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            sizes = options.rows, options.episodes, options.seed
            print(compare(name, every[name], Path(folder), *sizes), flush=True)
