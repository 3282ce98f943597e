"""A default run on all cores beside the same run on one. The machine must be idle."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from joblib import cpu_count

# `npcbrain train`, which first tells when its imports have ended.
_TRAIN = """
import time
from npcbrain.cli.collector import lasting_imports
from npcbrain.cli.main import main
with lasting_imports():
    import npcbrain.training.run
print(time.time(), flush=True)
main()
"""


def timed(arguments: list[str], cores: int) -> tuple[float, float, bytes]:
    """The wall time without the imports and with them, and the brain."""
    names = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
    environment = os.environ | dict.fromkeys(names, str(cores))
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", _TRAIN, "train", *arguments, f"hydra.run.dir={folder}"]
        began = time.time()
        done = subprocess.run(command, env=environment, check=True, capture_output=True)
        ended, imported = time.time(), float(done.stdout.split()[0])
        return ended - imported, ended - began, (Path(folder) / "brain.json").read_bytes()


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench cores", description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--cores", type=int, default=cpu_count())
    parser.add_argument("--repeats", type=int, default=3, help="the median is taken")
    options = parser.parse_args(argv)
    timed(["task=npc_decision", "model=mlp"], 1)  # Compiling counts for neither.
    print(f"| table | 1 core, s | {options.cores} cores, s | ratio | with the imports | brain |")
    print("|---|--:|--:|--:|---|---|")
    for table in options.tables:
        runs = [timed([str(table)], n) for _ in range(options.repeats) for n in (1, options.cores)]
        one, many = (statistics.median(run[0] for run in runs[side::2]) for side in (0, 1))
        slow, fast = (statistics.median(run[1] for run in runs[side::2]) for side in (0, 1))
        same = "the same" if len({run[2] for run in runs}) == 1 else "DIFFERS"
        whole = f"{slow:.1f} s and {fast:.1f} s, {slow / fast:.2f}×"
        name = table.name.partition(".")[0]
        print(f"| {name} | {one:.1f} | {many:.1f} | {one / many:.2f}× | {whole} | {same} |")
