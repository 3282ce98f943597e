"""What is proved holds in every history that a game can play, however unlike the rows it is."""

import numpy as np
import polars as pl
import pytest
from designed_brains import made
from random_brains import flag, number

import npcbrain
from npcbrain.audit.expectations import Check
from npcbrain.audit.outcomes import Outcomes
from npcbrain.audit.proof import prove
from npcbrain.audit.space import Space
from npcbrain.brain.encoding import Encoder
from npcbrain.brain.ranges import allowed_ranges

# The net's view of each ends at ±10, and the inputs allow far more.
REMEMBERED = [
    "change(hp)",
    "prev(hp, 3)",
    "smooth(x, 2)",
    "last(x, seen)",
    "change(x) * 2 - prev(hp)",
    "prev(change(hp))",
    "change(hypot(x, hp))",
    "since(seen and hp < 30)",
    "held(hp > 5)",
    "prev(since(seen))",
    "since(action == b)",
    "x - far",
]


def history(random, moments=1500):
    """Jumps between the ends of each range, calm stretches, and pauses of the clock."""
    ends = np.array([[0, -50, 0, -1e4], [100, 50, 1, 1e4]])
    drawn = random.uniform(*ends, (moments, 4))
    drawn = np.where(random.random(drawn.shape) < 0.3, random.choice(ends, moments), drawn)
    drawn[:, [0, 2]] = drawn[:, [0, 2]].round()
    drawn = np.repeat(drawn, random.choice([1, 1, 1, 40], moments), axis=0)[:moments]
    drawn[random.random(moments) < 0.05, 1] = np.nan
    time = np.cumsum(random.choice([0, 0.1, 1, 300], moments, p=[0.1, 0.5, 0.39, 0.01]))
    return np.column_stack([drawn, time]).astype(np.float32), random.random(moments) < 0.005


def brain_with(text, seed, expectations=(), **more):
    return made(
        number("hp", 0, 100, "int"),
        number("x", -50, 50, optional=True),
        flag("seen"),
        number("far", -9, 9, net=False, declared=False),
        number("time", 0, 60, net=False, declared=False),
        clock=4 if seed % 2 else None,
        derived={"m": text},
        actions={"a": None, "b": None},
        seed=seed,
        expectations=expectations,
        **more,
    )


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("text", REMEMBERED)
def test_no_real_history_breaks_what_is_proved(text, seed):
    # The rules give a up to 15 and b past it, so only what lies past the net's view tells.
    always = [("abs(m) <= 15", "a"), ("abs(m) > 15", "b")]
    whens = ["m > 2", "m < -2", "m >= hp", "abs(m) < 12", "m > 20", "m + x > 70"]
    wishes = [{"when": when, "then": (then,)} for when in whens for then in "ab"]
    brain = brain_with(text, seed, wishes, always=always)
    states = brain.replay(*history(np.random.default_rng(seed)))
    outputs = brain.decide_many(states).outputs

    low, high = np.transpose(allowed_ranges(brain.record))
    values = Encoder(brain.record).values(states)
    assert not ((values < low) | (values > high)).any()

    proofs = prove(brain, work=3000, jobs=1)
    broken = [
        Check(p.expectation, Outcomes(brain), 0).breaks(states, outputs).any() for p in proofs
    ]
    proved = [proof.verdict == "proved" for proof in proofs]
    assert any(broken) and any(proved)
    assert not any(np.logical_and(broken, proved))


def test_a_blow_larger_than_any_in_the_rows_is_still_fled(tmp_path):
    blows = np.random.default_rng(0).choice([1, 10], (12, 12))
    health = 100 - blows.cumsum(axis=1) * 0.8 // 1
    hit = -np.diff(health, prepend=health[:, :1])
    action = np.where(health < 45, "flee", np.where(hit > 4, "dodge", "fight"))
    episode = np.repeat(np.arange(12), 12)
    rows = {"episode": episode, "health": health.ravel(), "action": action.ravel()}
    pl.DataFrame(rows).write_csv(tmp_path / "hit.csv")
    (tmp_path / "hit.yaml").write_text(
        "data: hit.csv\nepisode: episode\ninputs: {health: {type: int, min: 0, max: 100}}\n"
        "derived: {hit: -change(health)}\nexpectations: [{when: hit >= health, then: flee}]\n"
    )
    quick = ["model.hidden=[8]", "train.l1=0", "train.weight_decay=1e-4"]
    run = npcbrain.train(tmp_path / "hit.yaml", quick, tmp_path / "run")
    assert run.metrics["proofs"][0]["standing"] in ("proved", "held")
    assert [(s.min, s.max) for s in run.brain.record.values[1:3]] == [(-100, 100)] * 2
    for before in range(101):
        for now in range(before // 2 + 1):
            fighter = run.brain.spawn()
            assert [fighter.decide([health]).action for health in (before, now)][1] == "flee"


def test_a_change_that_no_two_moments_give_is_no_counter_example():
    wish = {"when": "hp > 60 and m < -50", "then": ("a",)}
    brain = brain_with("change(hp)", 0, [wish], always=[("hp > 60", "b")])
    assert [(proof.verdict, proof.applies) for proof in prove(brain)] == [("proved", False)]


@pytest.mark.parametrize(("when", "whole"), [("m > 40", True), ("m > hp", False)])
def test_the_audit_claims_every_state_only_where_no_time_is_left_out(when, whole):
    inputs = number("hp", 0, 100, "int"), flag("seen")
    more = {"derived": {"m": "since(seen)"}, "actions": {"a": None, "b": when}}
    assert Space(made(*inputs, **more).record).exhaustive == whole
