"""Bringing back what a character learned in a game."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from npcbrain import Brain

GAME = """
import { writeFileSync } from "node:fs";
import { learn, newWeights } from "./npc_decision.mjs";
const weights = newWeights();
for (let step = 0; step < 2000; step++) learn(weights, [2, 0, 1, 1], "flee", 0.5);
writeFileSync("saved.weights", new Float32Array(weights));
"""


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_what_javascript_learned_comes_back_as_a_run(command, npc_run):
    command("export", npc_run.folder, "--to", "js", "--learn")
    Path("game.mjs").write_text(GAME)
    subprocess.run(["node", "game.mjs"], check=True)
    about = command("import", "saved.weights", "--brain", npc_run.folder, "--out", "back", "--json")
    back, state = Brain.load("back"), [2, 0, 1, 1]
    assert (npc_run.brain.decide(state).action, back.decide(state).action) == ("shoot", "flee")
    assert 0 < about.json["imported"]["changed"] < about.json["imported"]["states"]
    assert back.record.head == npc_run.brain.record.head
    assert command("audit", "back", "--json").json["wrong_rows"] > 0
    command("export", "back", "--to", "js", "--learn", "--out", "again")
    assert Path("again/npc_decision.weights").read_bytes() == Path("saved.weights").read_bytes()


def test_the_weights_of_another_brain_and_damaged_ones_are_refused(command, npc_run):
    command("export", npc_run.folder, "--to", "js", "--learn")
    numbers = np.fromfile("npc_decision.weights", "<f4")

    def changed(place, value):
        return np.where(np.arange(len(numbers)) == place % len(numbers), value, numbers)

    for message, content in {
        "bytes, where that brain's": numbers[:-1],
        "names or layers differ": changed(-1, 7),
        "newer npcbrain": changed(-2, 9),
        "NaN": changed(3, np.nan),
        "of another training": changed(-3, 0.123),
    }.items():
        content.astype("<f4").tofile("saved.weights")
        assert (
            message in command("import", "saved.weights", "--brain", npc_run.folder, fails=True).err
        )
    assert not Path("outputs").exists()
