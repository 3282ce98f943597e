"""The units of a repair, on random nets and expectations, against trying every decision."""

import itertools

import numpy as np
import pytest
from random_brains import category, flag, number, random_record

from npcbrain import Brain
from npcbrain.audit.proof import prove
from npcbrain.audit.space import Space
from npcbrain.export.verify import verify
from npcbrain.tasks.derived import with_expectations
from npcbrain.tasks.task import make_task
from npcbrain.training.repair.run import breaking
from npcbrain.training.repair.units import with_units, without_units

INPUTS = [
    number("x"),
    number("y", optional=True),
    number("n", 0, 5, "int"),
    number("secret", net=False),
    flag("armed", optional=True),
    category("foe", "orc", "elf", "imp"),
]
DERIVED = {"far": "hypot(x, y)", "calm": "since(x > 8)"}
TESTS = [
    "x < 2.5",
    "x >= 2.5",
    "-3 < x",
    "x > 0",
    "y <= 1",
    "y != 4",
    "absent(y)",
    "n == 3",
    "n > 1",
]
TESTS += ["armed", "foe == elf", "foe != imp", "secret > 1", "x > y", "abs(x - 1) < 4", "far < 5"]
TESTS += ["far > 11", "calm > 4", "x > 99"]
WISHES = ["run", "hide", "fire", "steer < -0.2", "steer > 0.3", "abs(steer) < 0.5", "steer >= -0.6"]
DECISIONS = np.array([*itertools.product(range(3), range(2), np.linspace(-0.97, 0.97, 21))])


def expecting(expectations, hidden=(8,), seed=0, sigmoid=False):
    outputs = {"actions": {"wait": None, "run": "n > 0", "hide": None}, "buttons": {"fire": None}}
    record = random_record(INPUTS, DERIVED, axes=["steer"], hidden=hidden, seed=seed, **outputs)
    if sigmoid:
        layers = tuple(x.model_copy(update={"activation": "sigmoid"}) for x in record.layers)
        learning = record.learning.model_copy(update={"rule": "squared"})
        axes = (record.head.axes[0].model_copy(update={"offset": -1, "factor": 2}),)
        head = record.head.model_copy(update={"axes": axes})
        record = record.model_copy(update={"layers": layers, "learning": learning, "head": head})
    return with_expectations(make_task({"name": "made", "expectations": expectations}), record)


def random_expectation(random):
    form = random.choice(
        ["{}", "{} and {}", "{} or {}", "not ({} and {})", "{} and ({} or not {})"]
    )
    when = form.format(*(f"({test})" for test in random.choice(TESTS, 3)))
    word = random.choice(["then", "never"])
    wishes = [wish for wish in WISHES if word == "then" or "abs" not in wish]
    return {"when": when, word: random.choice(wishes, random.integers(1, 3), False).tolist()}


@pytest.mark.parametrize("seed", range(24))
def test_units_meet_all_that_can_be_met_and_change_nothing_else(seed):
    random = np.random.default_rng(seed)
    wanted = [random_expectation(random) for _ in range(3)]
    bare = expecting(wanted, [(8,), (6, 6)][seed % 2], seed, sigmoid=seed % 3 == 0)
    grown = with_units(bare, range(3))
    states = Space(bare).draw(random, 1500)
    states[:500, :2] = random.choice([-3, 0, 1, 2.5, 4], (500, 2))  # on the borders
    before, after = (Brain(record).decide_many(states).outputs for record in (bare, grown))

    tried, where = np.tile(DECISIONS, (len(states), 1)), np.repeat(states, len(DECISIONS), axis=0)
    meets = ~breaking(bare, where, tried).any(axis=1) & ((tried[:, 0] != 1) | (where[:, 2] > 0))
    possible = meets.reshape(len(states), -1).any(axis=1)
    assert not breaking(bare, states, after)[possible].any()
    fine = ~breaking(bare, states, before).any(axis=1)
    assert after[fine] == pytest.approx(before[fine], abs=0.006)
    assert grown.always == bare.always and without_units(grown) == bare


def test_where_the_wanted_action_is_impossible_the_net_chooses_as_before():
    bare = expecting([{"when": "x < 5", "then": "run"}])
    states = Space(bare).draw(np.random.default_rng(0), 2000)
    states[:, 2] = 0  # `run` requires n > 0
    before, after = (
        Brain(each).decide_many(states).outputs for each in (bare, with_units(bare, [0]))
    )
    assert set(before[:, 0]) == {0, 2} and (before == after).all()


@pytest.fixture(scope="module")
def tangled():
    return [
        {"when": "x > y", "then": ["hide", "steer < -0.2"]},
        {"when": "x <= y", "then": ["wait", "abs(steer) < 0.1"]},
        {"when": "far < 5 or secret > 1", "then": "fire"},
    ]


@pytest.mark.parametrize("sigmoid", [False, True])
def test_units_are_proved_with_little_work_however_wide_the_net(tangled, sigmoid):
    bare = expecting(tangled, (64, 64), sigmoid=sigmoid)
    verdicts = [
        [proof.verdict for proof in prove(Brain(record), work=500)]
        for record in (bare, with_units(bare, range(3)))
    ]
    assert "proved" not in verdicts[0] and verdicts[1] == ["proved"] * 3


def test_an_export_of_a_net_with_units_decides_alike(tangled):
    (verdict,) = verify(with_units(expecting(tangled, sigmoid=True), range(3)), "c")
    assert verdict.status == "passed"


def test_there_are_no_units_without_room_or_a_hidden_layer(tangled):
    bare = expecting(tangled)
    size = with_units(bare, [2]).weight_count
    assert with_units(bare, [2], size) and not with_units(bare, [2], size - 1)
    assert not with_units(expecting(tangled, ()), [2])


@pytest.mark.parametrize("note", [7, {"units": [99], "steps": 1}, {"units": [], "steps": []}])
def test_a_note_that_makes_no_sense_leaves_the_net_whole(note):
    record = expecting([]).model_copy(update={"settings": {"repair": note}})
    assert without_units(record) == record
