"""An export replaces that of the same brain, retrained, and never that of another."""

from pathlib import Path

import numpy as np
import pytest
from policy_graphs import Maker


@pytest.fixture
def ship(command):
    def run(file, *options, seed=0, inputs=4, to="c", export=(), fails=False):
        g = Maker(obs=["batch", inputs])
        g.random = np.random.default_rng(seed)
        Path(file).parent.mkdir(exist_ok=True)
        g.save(Path(file), logits=g.net(inputs=inputs))
        folder = command("import", file, "--json", *options).json["folder"]
        before = shipped()
        said = command("export", folder, "--to", to, "--out", "game", *export, fails=fails)
        assert (shipped() == before) == fails
        return said

    return run


def shipped():
    return {file.name: file.read_bytes() for file in Path().glob("game/*")}


@pytest.mark.parametrize("to", ["c", "onnx"])
def test_two_files_called_model_are_two_brains(to, ship):
    ship("guard/model.onnx", to=to)
    said = ship("archer/model.onnx", seed=1, to=to, fails=True)
    assert "another brain with the same name" in said.err and "--name" in said.err
    ship("archer/model.onnx", seed=1, to=to, export=["--name", "archer"])
    ship("guard/model.onnx", seed=2, to=to)
    assert len(shipped()) == 2


def test_a_policy_that_takes_the_place_of_an_import_is_a_retrained_one(ship):
    ship("first/best_model.onnx", "--out", "guard")
    ship("second/best_model.onnx", "--out", "guard", inputs=5)


def test_a_name_that_says_something_goes_with_the_size_or_the_file(ship):
    ship("first/Guard.onnx")
    ship("second/Guard.onnx", seed=1)
    ship("second/Guard.onnx", inputs=5)
    ship("other/Guard.onnx", inputs=6, fails=True)


def test_two_tables_called_data_are_two_brains(command):
    for folder, action, fails in [
        ("guard", "hit", False),
        ("bird", "fly", True),
        ("guard", "kick", False),
    ]:
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "data.csv").write_text(f"near,action\n0,wait\n1,{action}\n")
        command("train", f"{folder}/data.csv")
        command("export", "outputs/data/latest", "--to", "lua", "--out", "game", fails=fails)
    assert b"kick" in shipped()["data.lua"]
