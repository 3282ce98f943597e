"""Correcting the NPC and recording play, through the game but with no window."""

import shutil
import time
from pathlib import Path

import numpy as np
import pytest

import npcbrain
from npcbrain import Brain, UserError
from npcbrain.audit.sweep import audit
from npcbrain.games.duel.corrections import BUILT_IN_TABLE, Corrections, Recording
from npcbrain.games.duel.game import Duel
from npcbrain.games.duel.npc import BUILT_IN, Npc
from npcbrain.games.duel.rules import ACTIONS, Controls
from npcbrain.games.duel.teach import LIVING, teacher


def teach(npc, corrections, state, action):
    return corrections.add(npc, np.float32(state), action)


def test_a_correction_starts_the_users_own_table_and_a_brain_that_all_commands_take(tmp_path):
    before, npc = BUILT_IN_TABLE.read_text(), Npc.load()
    corrections = Corrections(npc, tmp_path / "mine")
    assert corrections.covers(np.float32([2, 1, 1, 0])) is False
    taught, _ = teach(npc, corrections, (2, 1, 1, 0), "flee")
    assert corrections.covers(np.float32([2, 1, 1, 0]))
    assert BUILT_IN_TABLE.read_text() == before
    assert corrections.table.read_text() == before + "2,1,1,0,0,0,0,1\n"
    result = audit(Brain.load(tmp_path / "mine"))
    assert (result["unseen"], result["wrong_rows"]) == (7, 0)
    again = npcbrain.train(tmp_path / "mine" / "task.yaml", out=tmp_path / "run").brain
    assert again.decide([2, 1, 1, 0]).action == taught.brain.decide([2, 1, 1, 0]).action == "flee"
    assert again.decide([2, 1, 1, 0]).forbidden == ["shoot"]


def test_a_correction_that_contradicts_a_row_wins_now_and_in_the_next_sitting(tmp_path):
    npc = Npc.load()
    _, note = teach(npc, Corrections(npc, tmp_path), (1, 1, 1, 1), "shoot")
    assert "Line 17 says otherwise" in note
    npc = Npc.load(tmp_path)
    npc, _ = teach(npc, Corrections(npc, tmp_path), (1, 1, 0, 1), "flee")
    assert [npc.brain.decide(s).action for s in ([1, 1, 1, 1], [1, 1, 0, 1])] == ["shoot", "flee"]
    assert len((tmp_path / "table.csv").read_text().splitlines()) == 19


def test_a_correction_tells_how_many_other_states_changed(tmp_path):
    npc = Npc.load()
    taught, note = teach(npc, Corrections(npc, tmp_path), (1, 1, 0, 2), "flee")
    moved = [s for s in LIVING if taught.brain.decide(s).index != npc.brain.decide(s).index]
    assert (1, 1, 0, 2) in moved
    assert (f"changed in {len(moved) - 1} other" in note) == (len(moved) > 1)
    assert ("other state" in note) == (len(moved) > 1)


def test_a_recording_that_cannot_be_saved_is_kept_and_tried_again(tmp_path):
    file = tmp_path / "play.csv"
    game = Duel(Npc.load(), 0, recording=Recording(file))
    file.write_text("half a he")
    while not game.score:
        game.pick("flee")
        game.tick(Controls())
    assert "Not saved yet" in game.notes[-1]
    file.unlink()
    game.close()
    assert len(file.read_text().splitlines()) == 1 + game.recording.rows > 1


def test_a_brain_from_the_users_table_appends_to_that_table(tmp_path):
    table = tmp_path / "guard.csv"
    table.write_text("Distance;do\n1,5;flee\n3,5;flee\n12,5;shoot\n16,5;shoot\n")
    npc = Npc(npcbrain.train(table, out=tmp_path / "run").brain)
    npc, _ = Corrections(npc, tmp_path / "mine").add(npc, np.float32([10.5]), "flee")
    assert table.read_text().endswith("16,5;shoot\n10,5;flee\n")
    assert npc.action({"distance": 10.5}) == "flee"


def test_a_brain_trained_on_the_built_in_table_never_writes_to_it(tmp_path):
    npc = Npc(npcbrain.train(overrides=["task=npc_decision"], out=tmp_path / "run").brain)
    assert Corrections(npc, tmp_path / "mine").table == tmp_path / "mine" / "table.csv"
    with pytest.raises(UserError, match="built-in"):
        Corrections(npc, tmp_path / "mine", BUILT_IN_TABLE)
    with pytest.raises(UserError, match="built-in"):
        Recording(BUILT_IN_TABLE)
    with pytest.raises(UserError, match="holds a training run"):
        Corrections(npc, tmp_path / "run")


def correct(game, action):
    game.pause()
    game.pick(action)
    while game.phase == "learning":
        time.sleep(0.01)
        game.tick(Controls())


def test_the_game_goes_on_after_a_correction_and_refuses_an_impossible_one(tmp_path):
    npc = Npc.load()
    games = (Duel(npc, seed, Corrections(npc, tmp_path)) for seed in range(100))
    game = next(game for game in games if game.state == (2, 0, 1, 2))
    correct(game, "knife_attack")
    assert (game.phase, list(tmp_path.iterdir())) == ("paused", [])
    game.pause()
    correct(game, "flee")
    assert (game.phase, game.action) == ("playing", "flee")


def test_a_brain_with_no_table_plays_on_and_says_what_is_missing(tmp_path):
    npc = Npc.load(Path(shutil.copy(BUILT_IN, tmp_path / "brain.json")))
    game = Duel(npc, 0, Corrections(npc, tmp_path / "mine"))
    correct(game, "flee")
    assert (game.phase, "--table" in game.notes[-1]) == ("paused", True)


def test_recorded_play_trains_a_brain_that_plays_alike(tmp_path):
    file, chosen = tmp_path / "play.csv", {}
    for seed in range(2):  # The second sitting adds to the first.
        game = Duel(Npc.load(), seed, recording=Recording(file))
        while game.score.total() < 8:
            if game.phase == "ready":
                chosen[game.state] = ACTIONS[teacher(game.state)]
                game.pick(chosen[game.state])
            game.tick(Controls())
        game.close()
    brain = npcbrain.train(file.with_suffix(".yaml"), ["task.split=none"], tmp_path / "run").brain
    assert audit(brain)["unseen"] == len(LIVING) - len(chosen) < 15
    assert {state: brain.decide(state).action for state in chosen} == chosen
