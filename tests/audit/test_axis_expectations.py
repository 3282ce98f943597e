"""Expectations such as `then: steer < 0`."""

import json

import pytest
from made_brains import run
from random_brains import number, random_record

from npcbrain import Brain
from npcbrain.audit.expectations import expecting
from npcbrain.brain.errors import UserError
from npcbrain.brain.record import Layer


@pytest.fixture
def car():
    """steer is 0.1 + x / 10, brake is 0.1, and it jumps where x is above 0."""
    record = random_record(
        [number("x", -5, 5, "int")], buttons={"jump": None}, axes=("steer", "brake"), hidden=()
    )
    layer = Layer.from_arrays([[1], [1], [0]], [0, 0, 0], "mixed")
    return Brain(record.model_copy(update={"layers": (layer,)}))


def expect(brain, folder, **entry):
    (folder / "wishes.yaml").write_text(json.dumps({"expectations": [entry]}))
    return expecting(brain, folder / "wishes.yaml")


@pytest.mark.parametrize(
    ("entry", "broken"),
    [
        ({"then": "steer < 0.05"}, 6),
        ({"never": "steer < 0.05"}, 5),
        ({"then": "steer > brake"}, 6),
        ({"then": ["steer > -0.15", "steer < 0.35"]}, 6),
        ({"then": ["jump", "steer < 0.35"]}, 9),
        ({"never": ["steer < -0.35", "steer > 0.55"]}, 2),
        ({"then": "abs(steer - x / 10 - 0.1) < 0.001"}, 0),
    ],
)
def test_the_audit_counts_the_states_that_break_one(car, tmp_path, capsys, entry, broken):
    expect(car, tmp_path, when="x <= 5", **entry).save(tmp_path / "brain.json")
    status, result, _ = run(capsys, "audit", tmp_path / "brain.json", "--json")
    (check,) = result["expectations"]
    assert (status, check["states"], check["broken"]) == (int(broken > 0), 11, broken)
    assert all(text in check[word] or text == check[word] for word, text in entry.items())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("steer", "compare it with something"),
        ("x < 0", "reads no axis"),
        ("stear < 0", "steer"),
        ("steer < jump", "no input 'jump'"),
        ("steer < prev(x)", "does not remember"),
    ],
)
def test_a_faulty_condition_is_explained(car, tmp_path, text, message):
    with pytest.raises(UserError, match=f"expectation 1: .*{message}"):
        expect(car, tmp_path, when="x > 0", then=text)


def test_a_condition_on_axes_is_stored(tmp_path):
    brain = Brain(random_record([number("x")], axes=("steer",)))
    expect(brain, tmp_path, when="x > 0", then="steer < 0").save(tmp_path / "brain.json")
    assert Brain.load(tmp_path).record.expectations[0].then_texts == ["steer < 0"]
