"""What a released version stored must open whole for ever. Never rewrite these samples."""

import json
from pathlib import Path

import pytest

from npcbrain import Brain
from npcbrain.brain.examples import Examples
from npcbrain.cli.arguments import parse_request
from npcbrain.tasks.dataset import load_dataset

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture(params=["v1/npc_decision", "v1/guard", "v1/risk", "v1/buttons", "v1/axes"])
def folder(request):
    return SAMPLES / request.param


def test_a_stored_brain_loses_nothing_and_decides_as_it_did(folder, tmp_path):
    brain = Brain.load(folder)
    brain.save(tmp_path / "again.json")
    stored, again = (
        json.loads(file.read_bytes()) for file in (brain.path, tmp_path / "again.json")
    )
    assert {key: again[key] for key in stored} == stored
    for line in (folder / "decisions.jsonl").read_text().splitlines():
        state, then = json.loads(line)
        now = brain.decide(state).as_dict()
        for key, value in then.items():
            assert now[key] == (pytest.approx(value, abs=1e-5) if type(value) is dict else value)


def test_a_stored_task_still_describes_its_brain_and_examples(folder):
    dataset, brain = (
        load_dataset(parse_request([str(folder / "task.yaml")]).task),
        Brain.load(folder),
    )
    unscaled = [spec.model_copy(update={"offset": 0, "factor": 1}) for spec in brain.record.inputs]
    assert list(dataset.inputs) == unscaled
    for ours, stored in zip(dataset.head.outputs, brain.record.head.outputs, strict=True):
        learned = {"offset", "factor"}
        assert ours.model_dump(exclude=learned) == stored.model_dump(exclude=learned)
    assert dataset.valid_when == brain.record.valid_when
    assert dataset.expectations == brain.record.expectations
    examples = Examples.beside(brain.path, brain.record)
    assert examples.states.tolist() == dataset.states.tolist()
    assert examples.targets.tolist() == dataset.targets.tolist()
