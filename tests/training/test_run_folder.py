"""A run loses nothing of the user's, and says which of its own files is damaged."""

import dataclasses
import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugin_util import markdown_to_safe_html
from tensorboard.plugins.hparams import metadata

import npcbrain
from npcbrain import Brain, UserError
from npcbrain.brain.examples import Examples
from npcbrain.brain.files import write_atomically
from npcbrain.training import checkpoints
from npcbrain.training.reporting.summary import confusion_text
from npcbrain.training.run_folder import claimed, mark_latest

SAMPLES = Path(__file__).parents[1] / "samples/v1"
MOVES = "health,action\n0,flee\n1,flee\n2,fight\n3,fight\n"


@pytest.fixture
def copied(npc_run, tmp_path):
    return shutil.copytree(npc_run.folder, tmp_path / "run")


@pytest.mark.parametrize("name", ["task.yaml", "config.yaml", "brain.json", "report.html"])
def test_a_folder_of_the_users_is_refused(command, tmp_path, name):
    Path("moves.csv").write_text(MOVES)
    Path(name).write_text("data: moves.csv\n")
    error = command("train", "moves.csv", "hydra.run.dir=.", fails=True).err
    assert f"would overwrite {name}" in error
    assert {file.name for file in tmp_path.iterdir()} == {"moves.csv", name}
    assert Path(name).read_text() == "data: moves.csv\n"


def test_a_task_that_was_edited_in_its_run_folder_is_not_overwritten(copied):
    task = copied / "task.yaml"
    task.write_text(edited := task.read_text() + "# my note\n")
    with pytest.raises(UserError, match="would overwrite"):
        npcbrain.train(task, [], copied)
    assert task.read_text() == edited and (copied / "last.ckpt").exists()


def test_a_second_training_is_refused_while_the_first_runs(tmp_path):
    with claimed(tmp_path), pytest.raises(UserError, match="Another training"):
        npcbrain.train(None, ["task=npc_decision"], tmp_path)
    assert not list(tmp_path.iterdir())


def test_an_export_of_an_earlier_run_in_the_folder_is_named(copied):
    assert not npcbrain.train(None, ["export=[c,lua]"], copied).metrics["warnings"]
    (warning,) = npcbrain.train(None, ["export=[c]", "seed=1"], copied).metrics["warnings"]
    assert "npc_decision.lua came from an earlier brain" in warning and ".h" not in warning


def test_latest_is_made_only_under_outputs_and_never_stays_stale(tmp_path, monkeypatch):
    own, first, second, third = (
        tmp_path / "npc/mine",
        *(tmp_path / f"outputs/npc/{n}" for n in "123"),
    )
    link = first.with_name("latest")
    for folder in (own, first, second, third):
        folder.mkdir(parents=True)

    def denied(*_, **__):
        raise PermissionError(errno.EACCES, "Access is denied")

    monkeypatch.setattr(Path, "replace", denied)  # as Windows does onto a link to a folder
    assert [mark_latest(folder, "npc") for folder in (own, first, second)] == [[]] * 3
    assert link.resolve() == second and list(own.parent.iterdir()) == [own]
    monkeypatch.setattr(Path, "symlink_to", denied)
    assert mark_latest(third, "npc") == [] and not link.is_symlink()
    link.mkdir()  # as an archive or a sync tool leaves it
    assert "still holds another run" in mark_latest(third, "npc")[0]


@pytest.mark.parametrize(
    ("call", "code", "words"),
    [((os, "fsync"), errno.ENOSPC, "No space"), ((Path, "replace"), errno.EACCES, "Excel")],
)
def test_a_failed_write_names_the_users_file(tmp_path, monkeypatch, call, code, words):
    def failing(*_):
        raise OSError(code, os.strerror(code))

    (file := tmp_path / "moves.csv").write_text(MOVES)
    monkeypatch.setattr(*call, failing)
    with pytest.raises(OSError, match=words) as caught:
        write_atomically(file, "lost")
    assert (caught.value.filename, caught.value.errno) == (str(file), code)
    assert list(tmp_path.iterdir()) == [file] and file.read_text() == MOVES


def flipped(content, count):
    for bit in np.random.default_rng(0).choice(8 * len(content), count, replace=False):
        damaged = bytearray(content)
        damaged[bit // 8] ^= 1 << bit % 8
        yield damaged


def test_no_flipped_bit_changes_what_a_checkpoint_holds(copied):
    file = copied / "last.ckpt"
    torch.set_printoptions(precision=10)
    whole, refused = repr(checkpoints.load(file)), 0
    for damaged in flipped(file.read_bytes(), 200):
        file.write_bytes(damaged)
        try:
            assert repr(checkpoints.load(file)) == whole  # The bit was one of padding.
        except UserError as error:
            refused += "last.ckpt is damaged" in str(error)
    torch.set_printoptions(profile="default")
    assert refused > 100


def test_no_flipped_bit_changes_the_examples(copied):
    file, brain = copied / "examples.npz", Brain.load(copied)
    whole, refused = repr(Examples.beside(brain.path, brain.record)), 0
    for damaged in flipped(file.read_bytes(), 400):
        file.write_bytes(damaged)
        try:
            assert repr(Examples.beside(brain.path, brain.record)) == whole
        except UserError as error:
            refused += "examples.npz is damaged" in str(error)
    assert refused > 200


@pytest.mark.parametrize(
    "change",
    [
        {"targets": np.full(16, 4)},
        {"targets": np.zeros((16, 4), bool)},
        {"columns": tuple("abcde")},
    ],
    ids=["more actions", "buttons", "other inputs"],
)
def test_another_brains_examples_are_named(command, copied, change):
    brain = Brain.load(copied)
    dataclasses.replace(Examples.beside(brain.path, brain.record), **change).save(copied)
    assert "examples.npz belongs to another brain" in command("audit", copied, fails=True).err


@pytest.mark.parametrize("text", ["", "- a", "seed: 0\nmodel:\n  name: bpn\n"])
def test_a_damaged_config_is_named(command, copied, text):
    (copied / "config.yaml").write_text(text)
    assert "config.yaml is damaged" in command("train", f"resume={copied}", fails=True).err


def test_a_released_checkpoint_goes_on_to_a_brain_as_good_as_its_release_made(tmp_path):
    folder = shutil.copytree(SAMPLES / "interrupted", tmp_path / "run")
    (folder / "finished.json").rename(tmp_path / "finished.json")
    run, then = npcbrain.train(None, [f"resume={folder}"]), Brain.load(tmp_path / "finished.json")
    rows = Examples.beside(run.brain.path, run.brain.record)
    now, before = (each.decide_many(rows.states).outputs for each in (run.brain, then))
    assert len(run.metrics["search"]) > 1 and (now == before).mean() > 0.95
    # What the first release did not do stays off.
    assert run.brain.record.settings["train"]["clip"] is None
    assert not any(spec.steps for spec in run.brain.record.values)


def test_export_says_when_the_tables_or_the_task_have_changed(command):
    Path("logs").mkdir()
    for name in "ab":
        Path(f"logs/{name}.csv").write_text(MOVES)
    Path("moves.yaml").write_text("data: logs/*.csv\n")
    command("train", "moves.yaml", "hydra.run.dir=run")
    Path("logs/a.csv").write_text(MOVES)
    assert not command("export", "run", "--to", "c").err
    Path("logs/a.csv").write_text(MOVES.replace("1,flee", "1,wait"))
    Path("logs/b.csv").rename("logs/c.csv")
    Path("moves.yaml").write_text("data: logs/*.csv\nfallback: flee\n")
    told = command("export", "run", "--to", "c").err
    for part in ("a.csv has changed", "b.csv is gone", "c.csv is new", "moves.yaml has changed"):
        assert part in told
    Path("run/metrics.json").write_text("")
    assert "metrics.json is damaged" in command("export", "run", "--to", "c").err


def test_tensorboard_shows_the_kept_start_and_only_settings_that_were_used(tmp_path):
    (tmp_path / "drive.csv").write_text("x,steer\n0,0.1\n1,0.7\n2,-0.4\n")
    run = npcbrain.train(tmp_path / "drive.csv", ["task.axes=steer"], tmp_path / "run")
    board = EventAccumulator(str(run.folder / "tensorboard/brain")).Reload()
    content = board.PluginTagToContent("hparams")
    assert metadata.EXPERIMENT_TAG not in content  # It would hide the scores of other tasks.
    shown = metadata.parse_session_start_info_plugin_data(content[metadata.SESSION_START_INFO_TAG])
    assert shown.hparams["model.loss"].string_value == "squared"
    assert not {"model.margin", "model.steepness", "train.validation"} & set(shown.hparams)
    kept = shown.hparams["kept"].string_value.replace(" ", "_")
    start, marked = (
        EventAccumulator(str(run.folder / "tensorboard" / name)).Reload()
        for name in (kept, f"kept_{kept}")
    )
    curve = [(point.step, point.value) for point in marked.Scalars("loss/train")]
    assert curve == [(point.step, point.value) for point in start.Scalars("loss/train")]
    assert [step for step, _ in curve[:6]] == [0, 1, 2, 4, 8, 16]
    assert json.loads((run.folder / "metrics.json").read_bytes())["validated_nets"] == 0


def test_tensorboards_confusion_table_keeps_every_name_as_text():
    page = markdown_to_safe_html(confusion_text(["攻击", "<b>a|*b*"], np.array([[3, 1], [0, 7]])))
    assert page.count("攻击") == 2 and page.count("<td") == 6
    assert "<b>" not in page and "<em>" not in page
