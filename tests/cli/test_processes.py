"""Runs that need processes of their own: signals, DDP and parallel sweeps."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import npcbrain
from npcbrain import Brain

TRAIN = [sys.executable, str(Path(__file__).parents[2] / "train.py")]


def weights(brain):
    return np.concatenate([np.ravel(layer.weights) for layer in brain.record.layers])


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_stopped_run_keeps_the_old_brain_and_can_be_resumed(tmp_path, npc_run, name):
    npc_run.brain.save(tmp_path / "brain.json")
    endless = ["train.epochs=1000000000", "train.early_stop=false", "train.restarts=1"]
    with subprocess.Popen(
        [*TRAIN, *endless, f"hydra.run.dir={tmp_path}"],
        stderr=subprocess.PIPE,
        # A shell's background job inherits an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        try:
            while not (tmp_path / "last.ckpt").exists() and child.poll() is None:
                time.sleep(0.05)
            child.send_signal(getattr(signal, name))
            errors = child.communicate(timeout=120)[1].decode()
        finally:
            child.kill()
    assert child.returncode != 0
    assert "Traceback" not in errors
    assert ("resume=" in errors) == (name != "SIGKILL")
    assert Brain.load(tmp_path).record == npc_run.brain.record
    assert npcbrain.train(None, [f"resume={tmp_path}", "train.epochs=1"]).metrics["epochs"] > 1000


def test_two_ddp_processes_learn_what_one_does_and_write_one_run(tmp_path):
    # A batch of 5 is shared unevenly, and the last of each epoch leaves one process with no row.
    same = ["model=mlp", "train.batch_size=5", "train.epochs=6", "train.restarts=1"]
    same += ["train.early_stop=false", "trainer.accelerator=cpu"]
    output = subprocess.check_output([*TRAIN, *same, "trainer.devices=2", "--json"], cwd=tmp_path)
    two = json.loads(output)
    one = npcbrain.train(None, [*same, "train.engine=autograd"], tmp_path / "one")
    assert (two["engine"], two["updates"]) == ("autograd", one.metrics["updates"])
    assert weights(Brain.load(two["folder"])) == pytest.approx(weights(one.brain), abs=1e-5)

    def files(folder):
        return sorted(p.relative_to(folder).parent / p.name[:6] for p in folder.rglob("*"))

    assert files(Path(two["folder"])) == files(one.folder)
    assert len(list((tmp_path / "outputs/npc_decision").glob("2*"))) == 1


def test_a_sweep_ends_with_its_runs_and_names_the_best(command):
    result = command("train", "-m", "model=risk,bpn", "train.epochs=1,2000")
    *table, _, best = result.out.splitlines()
    assert [line.count("failed") for line in table] == [0, 1, 1, 0, 0]
    assert best.startswith("Best brain: outputs/npc_decision/sweep_")
    assert best.endswith(str(Path("3/brain.json")))


def test_a_sweep_through_joblib_gives_the_brains_of_single_runs(tmp_path, npc_run):
    sweep = ["-m", "seed=0,1", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "--json"]
    result = json.loads(subprocess.check_output([*TRAIN, *sweep], cwd=tmp_path))
    first, second = (Brain.load(tmp_path / run["folder"]).record for run in result["runs"])
    assert first == npc_run.brain.record != second
    assert (tmp_path / result["best"]).exists()
