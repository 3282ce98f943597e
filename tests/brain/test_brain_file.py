import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from npcbrain import Brain, UserError
from npcbrain.brain.files import write_atomically
from npcbrain.brain.record import Layer

SAMPLE = Path(__file__).parents[1] / "samples/v1/npc_decision/brain.json"


@given(st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=1))
def test_every_float_round_trips(numbers):
    layer = Layer.from_arrays([numbers], [0], "linear")
    back = Layer.model_validate(json.loads(json.dumps(layer.model_dump())))
    assert back.arrays()[0].tobytes() == np.array([numbers], np.float32).tobytes()


def test_saving_a_loaded_brain_gives_the_same_bytes(npc_run, tmp_path):
    Brain.load(npc_run.folder).save(tmp_path / "copy.json")
    assert (tmp_path / "copy.json").read_bytes() == (npc_run.folder / "brain.json").read_bytes()


@pytest.mark.parametrize(
    ("damage", "told"),
    [
        (lambda b: b.update(version=4), "newer brain.*Upgrade"),
        (lambda b: b.pop("version"), "no version"),
        (lambda b: b.pop("format"), "is not a brain"),
        (lambda b: b.pop("layers"), "damaged.*layers"),
        (lambda b: b["layers"][0]["weights"][0].pop(), "rows of one length"),
        (lambda b: b["layers"][0]["bias"].__setitem__(0, float("nan")), "layers.0.bias"),
        (lambda b: b["inputs"].append(b["inputs"][0] | {"name": "more"}), "sizes do not fit"),
        (lambda b: b["inputs"][1].update(name="health"), "appears twice"),
        (lambda b: b["head"].update(fallback=0), "fallback must be an action that has no rule"),
        (lambda b: b["valid_when"]["tree"]["args"][0].update(index=9), "does not exist"),
        (lambda b: b["layers"][1].update(activation="relu"), "do not go together"),
    ],
)
def test_a_damaged_or_newer_brain_is_refused(tmp_path, damage, told):
    content = json.loads(SAMPLE.read_bytes())
    damage(content)
    (tmp_path / "brain.json").write_text(json.dumps(content))
    with pytest.raises(UserError, match=told):
        Brain.load(tmp_path)


@pytest.mark.parametrize("content", [b"", b"\xff\xfe\x00", b"[]", b"[" * 99_999, b'{"format": "np'])
def test_a_file_that_is_no_brain_is_refused(tmp_path, content):
    (tmp_path / "brain.json").write_bytes(content)
    with pytest.raises(UserError, match=r"brain\.json is damaged, or is not a brain"):
        Brain.load(tmp_path)


def test_latest_is_found_where_there_are_no_links(tmp_path):
    for name, moment in (("b", 100), ("c", 300), ("d", 200)):
        (tmp_path / name).mkdir()
        os.utime(shutil.copy(SAMPLE, tmp_path / name), (moment, moment))
    (tmp_path / "unfinished").mkdir()
    assert Brain.load(tmp_path / "latest").path == tmp_path / "c/brain.json"
    assert Brain.load(tmp_path / "latest/brain.json").path == tmp_path / "c/brain.json"


def test_an_interrupted_write_leaves_the_old_file_alone(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    write_atomically(tmp_path / "brain.json", "old")
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_atomically(tmp_path / "brain.json", "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
