"""Picks a benchmark by name."""

import argparse
from importlib import import_module

from npcbrain.cli.main import friendly_errors

BENCHMARKS = {
    "speed": "training and inference together; the default",
    "training": "updates per second beside FANN, Brain.decide beside torch, start-up times",
    "inference": "the exports, beside FANN and onnxruntime",
    "kinds": "every kind of brain in every target, beside a plain loop or an earlier version",
    "ifs": "the C export of a designer's table, beside the same ifs by hand",
    "accuracy": "test accuracy beside scikit-learn's, searched as long; needs --data DIR",
    "integer": "the integer mode's agreement with the float brain; needs --data DIR",
    "seeds": "how many of 200 seeds fit the NPC",
    "patterns": "how well and how soon a brain follows a table of patterns",
    "editing": "what one edited row changes with and without from=, and the time of --watch",
    "cloning": "clones of scripted teachers in closed loop, with and without memory and lag",
    "people": "clones from four minutes of a flawed player, beside scikit-learn's MLP",
    "lists": "picks from 300 examples, dodging by play beside padded slots, and a decision in C",
    "repair": "what it costs to meet the expectations, and whether they hold; takes --data DIR",
    "scale": "time and memory for up to a million rows",
    "playing": "learning by play in five Gymnasium games, beside stable-baselines3",
    "replay": "the reward after a fixed number of steps, in four games with axes",
    "rivals": "tic-tac-toe and Connect Four by self-play, against players that it never met",
    "processes": "a Godot game in one process and in two",
    "duelist": "a table whose open cells were learned by play, beside each fixed choice",
    "arena": "the arena's games per second, beside an earlier version's",
    "balance": "what decides the arena's games: tactics, skills, terrain, fog and cheap tricks",
    "proofs": "how many generated expectations are settled within 10 s each",
    "cores": "a whole run on all cores, beside one; needs a table",
    "gpu": "4,096 nets and whole runs on a GPU, beside one CPU core; the sizes for `auto`",
    "builds": "the GPU's kernels, compiled with no GPU: registers, spills and shared memory",
}
_MODULES = {
    "builds": ["gpu_builds"],
    "speed": ["training", "inference"],
    "kinds": ["inference_kinds"],
    "ifs": ["inference_tables"],
    "integer": ["inference_integer"],
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        epilog="\n".join(f"{name:<11}{about}" for name, about in BENCHMARKS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("name", nargs="?", default="speed", choices=BENCHMARKS)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for the benchmark")
    options = parser.parse_args()
    with friendly_errors():
        for turn, module in enumerate(_MODULES.get(options.name, [options.name])):
            import_module(f"benchmarks.{module}").main([] if turn else options.arguments)
            print()


if __name__ == "__main__":
    main()
