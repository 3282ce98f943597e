"""How often the integer mode decides as the float brain does, on rows that it never trained on."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.inference import print_table
from benchmarks.workloads import NPCBRAIN
from npcbrain import Brain, UserError
from npcbrain.brain.integer import IntegerBrain
from npcbrain.export.agreement import agreement
from npcbrain.export.build import Build
from npcbrain.export.verify.states import inside_states
from npcbrain.tasks.tables.states import open_table, states_of


def _trained(task: str, run: Path) -> Brain:
    if not (run / "brain.json").exists():
        print(f"Training {run.name}", file=sys.stderr)
        run.parent.mkdir(parents=True, exist_ok=True)
        command = [*NPCBRAIN, "train", task, f"hydra.run.dir={run.name}"]
        subprocess.run(command, check=True, capture_output=True, cwd=run.parent)
    return Brain.load(run)


def _row(name: str, brain: Brain, table: Path | None) -> list[str]:
    states = (
        states_of(brain.record, open_table(brain.record, table))
        if table
        else inside_states(brain.record)
    )
    found = agreement(IntegerBrain(brain.record), states)
    net = "-".join(map(str, Build(brain.record).sizes))
    return [name, net, str(found), f"{found.same / found.states:.2%}"]


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench integer", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds X.train.csv and X.test.csv")
    parser.add_argument("--runs", type=Path, help="keep the brains here, and use those that exist")
    options = parser.parse_args(argv)
    tables = sorted(options.data.resolve().rglob("*.train.csv"))
    if not tables:
        raise UserError(f"{options.data} holds no *.train.csv.")
    with tempfile.TemporaryDirectory() as scratch:
        runs = options.runs or Path(scratch)
        rows = [_row("NPC, every state", _trained("task=npc_decision", runs / "npc"), None)]
        for table in tables:
            name = table.name.removesuffix(".train.csv")
            brain = _trained(str(table), runs / name)
            rows.append(_row(name, brain, table.with_name(f"{name}.test.csv")))
    print_table(["test rows of", "net", "the same action", "share"], rows)
