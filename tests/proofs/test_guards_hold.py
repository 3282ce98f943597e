"""What is proved of a net holds only in range and for its plain decision. Its guard always does."""

from collections import Counter

import numpy as np
from proof_cases import expecting
from random_brains import number, random_record

from npcbrain import Brain
from npcbrain.audit.proof import prove
from npcbrain.brain.integer import IntegerBrain
from npcbrain.training.repair import meet_expectations

WHENS = ["x - y > {}", "x + y > {}", "x > {} and y > 0", "y - x > {}", "x < -{} and y < x"]
# Each with what it asks of the results: the action, the button and the axis.
WISHES = {
    ("never", "a"): lambda results: results[:, 0] != 0,
    ("then", "b"): lambda results: results[:, 0] == 1,
    ("then", "fire"): lambda results: results[:, 1] == 1,
    ("never", "fire"): lambda results: results[:, 1] == 0,
    ("then", "s < 0.5"): lambda results: results[:, 2] < 0.5,
    ("never", "s < -0.25"): lambda results: results[:, 2] >= -0.25,
}


def proved_of_nets(seeds):
    """Each is a record with one expectation that its net alone meets, and that one's test."""
    for seed in seeds:
        random, inputs = np.random.default_rng(seed), [number("x"), number("y")]
        outputs = {"actions": dict.fromkeys("abc"), "buttons": {"fire": None}, "axes": ["s"]}
        record = random_record(inputs, seed=seed, **outputs)
        for (word, wish), holds in WISHES.items():
            when = random.choice(WHENS).format(random.integers(1, 8))
            brain = expecting(record, {"when": when, word: wish})
            if prove(brain, work=200, descend=False)[0].standing == "proved":
                yield brain.record, holds


def ways_of_asking(brain, random):
    """By name, results [rows, 3] in states where the expectation applies."""
    when = brain.record.expectations[0].when
    near, far = (random.integers(-end, end + 1, (4000, 2)).astype("f") for end in (9, 1000))
    near, far = near[when.holds(near)], far[when.holds(far)]
    few, integer = near[:12], IntegerBrain(brain.record)
    whole = integer.decide_many(integer.whole_states(near)).outputs
    learned = brain
    for state in few:  # It is taught the very opposite.
        action, fire, s = brain.decide(state).results
        opposite = {"action": "b" if action == 0 else "a", "fire": not fire, "s": -np.sign(s)}
        learned = learned.after_learning(state, opposite, 0.3)
    return {
        "in range": brain.decide_many(near).outputs,
        "out of range": brain.decide_many(far).outputs,
        "under a margin": [brain.decide(x, current="a", margin=0.9).results for x in few],
        "at a temperature": [
            brain.decide(x, temperature=3, random=random.random()).results for x in few
        ],
        "in integers": whole / [1, 1, integer.form.axes[0].scale],
        "after learning": learned.decide_many(near).outputs,
    }


def test_no_proved_expectation_breaks_however_the_brain_is_asked():
    cases, alone, guarded = list(proved_of_nets(range(40))), Counter(), Counter()
    for record, holds in cases:
        for brain, broken in ((Brain(record), alone), (meet_expectations(record).brain, guarded)):
            for way, results in ways_of_asking(brain, np.random.default_rng(0)).items():
                broken[way] += not holds(np.array(results, float)).all()
    print(f"Of {len(cases)}, the net alone breaks {dict(alone)}; with guards {dict(guarded)}")
    assert len(cases) > 40 and not alone["in range"] and not any(guarded.values())
    ways = "out of range", "under a margin", "at a temperature", "after learning"
    assert all(alone[way] for way in ways)  # so each way of asking can show a fault
