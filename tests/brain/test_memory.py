import json
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from random_brains import category, flag, number, random_record

from npcbrain import Brain, UserError

TWO = {"wait": None, "go": None}
INPUTS = [number("x"), flag("seen"), number("t", net=False, declared=False)]
MEMORIES = {
    "before": "prev(x)",
    "third": "prev(x, 3)",
    "moved": "change(x)",
    "mean": "smooth(x, 2)",
    "lost": "since(seen)",
    "staring": "held(seen)",
    "where": "last(x, seen)",
}
moments = st.lists(
    st.tuples(st.integers(-9, 9), st.booleans(), st.integers(0, 3)), min_size=1, max_size=12
)


def readings(brain, rows):
    character, size = brain.spawn(), len(brain.input_names)
    return np.array([character.decide(row).state[size:] for row in rows])


def from_the_whole_past(xs, seen, times):
    """Each memory by its definition, with nothing carried from moment to moment."""
    sightings = [i for i, on in enumerate(seen) if on]
    start = max((i + 1 for i, on in enumerate(seen) if not on), default=0)
    fades = [0.5 ** ((times[-1] - t) / 2) for t in times]
    mean = sum(x * (now - then) for x, now, then in zip(xs, fades, [0, *fades], strict=False))
    return [
        xs[max(len(xs) - 2, 0)],
        xs[max(len(xs) - 4, 0)],
        xs[-1] - xs[max(len(xs) - 2, 0)],
        mean,
        times[-1] - times[sightings[-1]] if sightings else 1e38,
        times[-1] - times[start] if seen[-1] else 0,
        xs[sightings[-1]] if sightings else math.nan,
    ]


@pytest.mark.parametrize("clock", [None, 2])
@given(moments)
def test_each_memory_follows_from_the_whole_past(clock, played):
    brain = Brain(random_record(INPUTS, MEMORIES, TWO, clock=clock))
    xs, seen, gaps = zip(*played, strict=True)
    times = (100 + np.cumsum(gaps) / 4).tolist() if clock else range(len(xs))
    rows = np.column_stack([xs, seen, times])
    wanted = [from_the_whole_past(*rows[: n + 1].T.tolist()) for n in range(len(rows))]
    np.testing.assert_allclose(readings(brain, rows), wanted, rtol=1e-6, atol=1e-5)


@pytest.mark.parametrize("uses_action", [False, True])
def test_a_replay_is_a_character_that_is_reset_at_each_start(uses_action):
    derived = MEMORIES | {"nested": "smooth(change(abs(x)) + held(not seen), 3)"}
    derived |= {"again": "since(action == go)"} if uses_action else {}
    brain = Brain(random_record(INPUTS, derived, TWO, clock=2))
    random = np.random.default_rng(0)
    rows = np.column_stack([random.normal(0, 4, 300), random.random(300) < 0.3, np.arange(300) / 7])
    rows[random.random(300) < 0.1, 0] = np.nan
    starts, character, states = random.random(300) < 0.1, brain.spawn(), []
    for row, start in zip(rows, starts, strict=True):
        if start:
            character.reset()
        states.append(character.decide(row).state)
    np.testing.assert_array_equal(brain.replay(rows, starts), states)
    taken = brain.decide_many(states).outputs[:, None]
    np.testing.assert_array_equal(brain.recall.recorded(rows.astype("f"), starts, taken), states)


def test_a_cooldown_needs_no_glue():
    throwing = {"wait": None, "throw": "since(action == throw) > 2"}
    brain = Brain(random_record([number("x")], actions=throwing, always=[("x < 99", "throw")]))
    character = brain.spawn()
    assert [character.decide(x=0).index for _ in range(9)] == [1, 0, 0, 0, 1, 0, 0, 0, 1]
    assert character.decide(x=0, allowed=["wait"]).action == "wait"


def test_absent_moments_are_remembered_as_absent_or_skipped():
    derived = {"before": "prev(x)", "mean": "smooth(x, 1)", "where": "last(x)", "foe": "prev(kind)"}
    inputs = [number("x", optional=True), category("kind", "orc", "elf", optional=True)]
    brain, nan = Brain(random_record(inputs, derived, TWO)), math.nan
    rows = [{}, {"x": 4, "kind": "elf"}, {"x": None, "kind": None}, [8, nan]]
    wanted = [[nan] * 4, [nan, 4, 4, nan], [4, 4, 4, 1], [nan, 6, 8, nan]]
    np.testing.assert_array_equal(readings(brain, rows), wanted)
    decision = brain.spawn().decide()
    assert decision.in_range and not decision.fell_back


def test_a_broken_moment_or_a_refused_call_leaves_the_memory_alone():
    character = Brain(random_record(INPUTS, MEMORIES, TWO)).spawn()
    character.decide([1, 1, 0])
    before = list(character.memory)
    assert character.decide([math.nan, 0, 1]).fell_back
    with pytest.raises(UserError):
        character.decide([2, 0, 1], allowed=["fly"])
    assert list(character.memory) == before


def test_a_saved_game_goes_on_where_it_stopped():
    brain = Brain(random_record(INPUTS, MEMORIES, TWO))
    first = brain.spawn()
    first.decide([3, 0, 0])
    others = [brain.spawn(json.loads(json.dumps(list(first.memory), allow_nan=False)))]
    others.append(pickle.loads(pickle.dumps(first)))
    wanted = first.decide([5, 1, 1]).scores
    assert [other.decide([5, 1, 1]).scores for other in others] == [wanted] * 2
    with pytest.raises(UserError, match="another brain"):
        brain.spawn([0, 0])


def test_a_call_without_the_memory_is_an_error():
    brain = Brain(random_record([flag("seen")], {"lost": "since(seen)"}, TWO))
    for call in (
        lambda: brain.decide(seen=0),
        lambda: brain.decide([0]),
        lambda: brain.decide_many([[0]]),
        lambda: brain.after_learning([0], "go"),
    ):
        with pytest.raises(UserError, match=r"spawn\(\).*: lost"):
            call()
    assert brain.decide(seen=1, lost=0).scores == brain.spawn().decide(seen=1).scores
