"""The arena's games per second, beside an earlier version's."""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.inference import print_table, source_of
from npcbrain.brain.errors import UserError

# Runs under either version. For each game's number that it reads, it answers with the CPU seconds
# of the whole game, setting up included, and the seconds of play.
PLAYER = """
import sys, time
from npcbrain.cli.arena import _series
from npcbrain.cli.collector import spare_the_collector

spare_the_collector()
series = _series(sys.argv[1], sys.argv[2], 0, None, None)
series.play(0)  # compiles
for line in sys.stdin:
    began = time.process_time()
    outcome = series.play(int(line))
    print(time.process_time() - began, outcome.seconds, flush=True)
"""


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench arena", description=__doc__)
    parser.add_argument("--against", metavar="COMMIT|DIR", default="HEAD")
    parser.add_argument("--games", type=int, default=40)
    parser.add_argument("--a", default="learned")
    parser.add_argument("--b", default="scripted")
    options = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        sources = source_of(options.against, Path(folder)), Path(__file__).parents[1] / "src"
        players = [
            stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-c", PLAYER, options.a, options.b],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | {"PYTHONPATH": str(source)},
                    text=True,
                )
            )
            for source in sources
        ]
        spent, played = [0.0, 0.0], [0.0, 0.0]
        for game in range(options.games):
            for version, player in enumerate(players):  # in turns, so that load hits both alike
                assert player.stdin and player.stdout
                print(game, file=player.stdin, flush=True)
                if not (answer := player.stdout.readline().split()):
                    raise UserError(f"{sources[version]} could not play the game.")
                spent[version] += float(answer[0])
                played[version] += float(answer[1])
    rates = {
        "games per CPU second": [options.games / seconds for seconds in spent],
        "minutes of play per CPU second": [p / 60 / s for p, s in zip(played, spent, strict=True)],
    }
    print_table(
        [f"{options.a} against {options.b}", options.against, "now", "ratio"],
        (
            [name, f"{old:.2f}", f"{new:.2f}", f"{new / old:.2f}"]
            for name, (old, new) in rates.items()
        ),
    )
