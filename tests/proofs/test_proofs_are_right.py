"""A proof is never wrong: beside brute force, an exact solver, planted violations and rounding."""

import itertools

import numpy as np
import pytest
from proof_cases import (
    ACTIVATIONS,
    expecting,
    random_brain,
    random_expectation,
    relayered,
)
from random_brains import number, random_record

from npcbrain.audit.expectations import Check
from npcbrain.audit.outcomes import Outcomes
from npcbrain.audit.proof import prove
from npcbrain.audit.proof.attack import Attack
from npcbrain.audit.space import Space
from npcbrain.brain.expressions import intervals
from npcbrain.brain.expressions.tree import ARGUMENTS, Node
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Layer
from npcbrain.brain.unbounded import UNBOUNDED
from npcbrain.prover import search

AB = {"a": None, "b": None}


def verdicts(record, *entries, work=20_000):
    proofs = prove(expecting(record, *entries), work=work, jobs=1)
    for proof in (proof for proof in proofs if proof.verdict == "broken"):
        state, brain = proof.as_dict()["state"], proof.brain
        outputs = np.array([brain.decide(state).results])
        assert Check(proof.expectation, Outcomes(brain), 0).breaks(proof.states, outputs).all()
    return [proof.verdict for proof in proofs]


def with_layers(record, *layers):
    """Each is weights and a bias."""
    kinds = ["relu"] * (len(layers) - 1) + [record.layers[-1].activation]
    return relayered(record, [Layer.from_arrays(*x, k) for x, k in zip(layers, kinds, strict=True)])


def plain(name, low, high, **more):
    return Input(name=name, type="float", min=low, max=high, **more)


@pytest.fixture
def blind(monkeypatch):
    """No counter-example is ever seen, so only the bounds stand between a state and "proved"."""
    monkeypatch.setattr(Check, "breaking", lambda self, states: states[:0])
    monkeypatch.setattr(Attack, "note", lambda self, states: None)
    monkeypatch.setattr(search, "_MOST_KEPT", 10**9)


def random_case(seed, kind):
    """A brain with three expectations, and for each the states that break it."""
    record, random = random_brain(seed, kind), np.random.default_rng(seed)
    brain = expecting(record, *(random_expectation(random, record) for _ in range(3)))
    space = Space(brain.record, samples=4000).varying(range(len(record.state)))
    aimed = (space.meeting(each.when.tree, 400) for each in brain.record.expectations)
    states = np.concatenate([*(states for states, _ in space.chunks()), *aimed])
    outputs = brain.decide_many(states).outputs
    checks = (Check(each, Outcomes(brain), 0) for each in brain.record.expectations)
    return brain, [states[check.breaks(states, outputs)] for check in checks]


@pytest.mark.parametrize("seed", range(36))
def test_verdicts_match_going_through_every_state(seed):
    brain, breaking = random_case(seed, "int")
    for proof, states in zip(prove(brain, work=20_000, descend=False), breaking, strict=True):
        assert proof.verdict == ("broken" if len(states) else "proved")


@pytest.mark.parametrize("seed", range(100, 154))
def test_no_box_is_ruled_out_that_holds_a_breaking_state(seed, blind):
    brain, breaking = random_case(seed, "float" if seed % 3 else "int")
    for proof, states in zip(prove(brain, work=600, descend=False), breaking, strict=True):
        if not len(states):
            continue
        (low, high), states = proof.search.left(), states[:: len(states) // 300 + 1, None]
        inside = (low <= states) & (states <= high) | np.isnan(states)
        inside &= ~np.isnan(low) | np.isnan(states)
        assert inside.all(axis=2).any(axis=1).all()


def exact_maximum(record, rows):
    """Of the least of `rows @ logits` over features from -1 to 1, as a mixed-integer program."""
    optimize = pytest.importorskip("scipy.optimize")
    *hidden, last = ([array.astype(float) for array in layer.arrays()] for layer in record.layers)
    inputs = len(record.inputs)
    count = inputs + 2 * sum(len(bias) for _, bias in hidden) + 1  # a value and a switch per unit
    every, limits, largest = np.eye(count), [], np.ones(inputs)
    values, at = every[:inputs], inputs
    low, high, whole = np.r_[-largest, np.zeros(count - inputs)], np.ones(count), np.zeros(count)
    for weights, bias in hidden:
        sums, largest, size = weights @ values, abs(weights) @ largest + abs(bias), len(bias)
        values, on = every[at : at + size], every[at + size : at + 2 * size] * largest[:, None]
        high[at : at + size], whole[at + size : at + 2 * size] = largest, 1
        limits += [(values - sums, bias, np.inf), (values - on, -np.inf, 0)]
        limits += [(values - sums + on, -np.inf, bias + largest)]
        at += 2 * size
    low[-1], high[-1] = -np.inf, np.inf
    limits += [(every[-1] - rows @ last[0] @ values, -np.inf, rows @ last[1])]
    found = optimize.milp(
        -every[-1],
        constraints=[optimize.LinearConstraint(*limit) for limit in limits],
        bounds=optimize.Bounds(low, high),
        integrality=whole,
        options={"mip_rel_gap": 1e-7},
    )
    return -found.fun


@pytest.mark.parametrize("seed", range(8))
def test_verdicts_turn_where_an_exact_solver_puts_the_border(seed, request):
    inputs = [number(f"x{i}") for i in range((2, 4, 7, 20)[seed % 4])]
    hidden = (14,) if seed < 4 else (7, 6)
    record = random_record(inputs, actions=dict.fromkeys("abcd"), hidden=hidden, seed=seed)
    lead = exact_maximum(record, np.eye(4)[0] - np.eye(4)[1:])

    def verdict(by):
        weights, bias = record.layers[-1].arrays()
        last = record.layers[-1].with_arrays(weights, bias + (by - lead) * np.eye(4)[0])
        moved = relayered(record, (*record.layers[:-1], last))
        return verdicts(moved, {"when": "1 > 0", "never": "a"}, work=3000 if by < 0 else 300)[0]

    assert (verdict(-0.001), verdict(0.001)) == ("proved", "broken")
    request.getfixturevalue("blind")
    assert verdict(1e-4) == "unknown"


@pytest.mark.parametrize(("activation", "alpha"), ACTIVATIONS)
@pytest.mark.parametrize("scale", [1, 8])
def test_each_activation_is_bounded_closely_and_no_closer(activation, alpha, scale, blind):
    record = random_record([number("x")], axes=["s"], hidden=(5, 4), seed=scale)
    *hidden, last = record.layers
    layers = [
        Layer.from_arrays(*(a * scale for a in x.arrays()), activation, alpha) for x in hidden
    ]
    wide = record.head.axes[0].model_copy(update={"min": -1e6, "max": 1e6})
    record = relayered(
        record, (*layers, last), head=record.head.model_copy(update={"axes": (wide,)})
    )
    grid = np.linspace(-9, 9, 50_001)[:, None]
    values = expecting(record).decide_many(grid).outputs
    low, high, room = values.min(), values.max(), np.ptp(values) / 500
    wishes = [f"s < {high + room}", f"s > {low - room}", f"s < {high}", f"s > {low}"]
    found = verdicts(record, *({"when": "1 > 0", "then": wish} for wish in wishes), work=400)
    assert found == ["proved", "proved", "unknown", "unknown"]


@pytest.mark.parametrize(("sides", "half"), [(1, 1e-6), (2, 1e-3), (3, 1e-2)])
@pytest.mark.parametrize("seed", range(2))
def test_a_violation_one_millionth_of_the_space_wide_is_found(sides, half, seed):
    """b wins in a spike on a flat floor, to which no gradient leads."""
    inputs = [plain(f"x{i}", -1, 1) for i in range(5)]
    centre = np.random.default_rng(seed).uniform(-0.9, 0.9, sides).astype(np.float32)
    axes = np.eye(5)[:sides]
    record = with_layers(
        random_record(inputs, actions=AB),
        (np.r_[axes, -axes], np.r_[-centre, centre]),
        (np.full((1, 2 * sides), -1 / half), [2]),
        ([[0], [1]], [1, 0]),
    )
    wish = {"when": "x4 > -1", "then": "a"}
    sample = np.random.default_rng(0).uniform(-1, 1, (20_000, 5))
    assert not expecting(record).decide_many(sample).outputs.any()
    aside = {"when": f"abs(x0 - {centre[0]}) > {4 * half}", "then": "a"}
    assert verdicts(record, wish, aside) == ["broken", "proved"]


def test_a_lead_that_some_order_of_summation_loses_is_not_proved():
    weights = np.float32([4096, 1e-4, -4096])
    sums = {np.float32(a + b) + c for a, b, c in itertools.permutations(weights)}
    assert min(sums) < 5e-5 < max(sums)
    inputs = [plain(name, 1, 1) for name in "xyz"]
    found = [
        verdicts(
            with_layers(random_record(inputs, actions=AB), ([weights, [0, 0, 0]], [0, rival])),
            {"when": "x > 0", "then": "a"},
        )
        for rival in (5e-5, -0.1, 2e-4)
    ]
    assert found == [["unknown"], ["proved"], ["broken"]]


def test_a_tie_breaks_it_for_the_later_action_and_proves_nothing_for_the_first():
    record = with_layers(random_record([number("x")], actions=AB), ([[1], [1]], [0, 0]))
    wishes = ({"when": "x > 0", "then": name} for name in "ab")
    assert verdicts(record, *wishes, work=500) == ["unknown", "broken"]


def test_a_rule_turns_between_two_neighbouring_floats():
    record = random_record([plain("x", 0, 1, steps=(0.1,))], actions=AB)
    record = with_layers(record, ([[0, -1], [0, 1]], [0, 0]))
    wishes = [("x < 0.1", "a"), ("x >= 0.1", "b"), ("x <= 0.1", "a"), ("x > 0.099999994", "b")]
    wishes += [("x >= 0.099999994", "b"), ("x * 3 < 0.3", "a"), ("x + 1 >= 1.1", "b")]
    found = verdicts(record, *({"when": when, "then": then} for when, then in wishes))
    assert found == ["proved", "proved", "broken", "proved", "broken", "proved", "broken"]


def test_the_step_of_above_zero_says_what_it_leaves_out():
    record = random_record([plain("x", -1, 1, steps=(1.1754944e-38,))], actions=AB)
    record = with_layers(record, ([[0, -1], [0, 1]], [0, 0]))
    brain = expecting(record, {"when": "x > 0", "then": "b"}, {"when": "x <= 0", "then": "a"})
    found = [(proof.verdict, proof.as_dict()["except"]) for proof in prove(brain, work=100)]
    assert found == [("proved", ["0 < x < 1.2e-38"]), ("proved", [])]


@pytest.mark.parametrize(
    ("derived", "low", "high"),
    [
        ("hypot(x, y)", "d < 5", "d >= 5"),
        ("x > y", "x <= y", "y < x"),
        ("x / y", "d < 5", "d >= 5"),
    ],
)
def test_two_expectations_meet_at_a_curve(derived, low, high):
    steps = {} if derived == "x > y" else {"steps": (5.0,)}
    inputs = [number("x"), number("y")]
    record = random_record(inputs, {"d": derived}, actions=AB, encodings={"d": steps})
    weights = np.random.default_rng(0).normal(0, 0.01, (2, record.layers[0].inputs))
    weights[1, -1] = 2
    record = with_layers(record, (weights, [0, 0 if steps else -1]))
    wishes = {"when": low, "then": "a"}, {"when": high, "then": "b"}
    assert verdicts(record, *wishes, work=100) == ["proved", "proved"]


def test_a_condition_across_many_inputs_is_used_and_not_only_cut_along():
    inputs = [plain(f"x{i}", -1, 1) for i in range(8)]
    record = with_layers(random_record(inputs, actions=AB), ([[0] * 8, [1] * 8], [0, 0]))
    total = " + ".join(spec.name for spec in inputs)
    wishes = ({"when": f"{total} > {end}", "then": "b"} for end in (0.001, -0.001))
    assert verdicts(record, *wishes, work=200) == ["proved", "broken"]


def test_inputs_with_no_bounds_are_covered_far_out():
    inputs = [plain(name, -UNBOUNDED, UNBOUNDED, declared=False) for name in "xy"]
    hidden = [[1, 0], [-1, 0], [0, 1]], [0, 0, -1e6]
    record = with_layers(
        random_record(inputs, actions=AB), hidden, ([[1, -1, -1], [0] * 3], [0, 0])
    )
    wishes = ({"when": when, "then": "a"} for when in ("x > 0.1 and y < 1e5", "x > 0.1"))
    assert verdicts(record, *wishes) == ["proved", "broken"]


def test_memory_is_tied_to_the_state_only_where_that_is_certain():
    def found(clock):
        inputs = [number("x"), number("t", net=False)]
        record = random_record(inputs, {"d": "since(x > 0)"}, actions=AB, clock=clock)
        record = with_layers(record, ([[0, 0], [0, 1]], [1e-3, 0]))
        wishes = {"when": "x > 0", "then": "a"}, {"when": "x < -1 and d < 0.5", "then": "b"}
        return verdicts(record, *wishes, {"when": "d > 11", "then": "a"})

    assert found(None) == ["proved", "proved", "broken"]
    assert found(1) == ["proved", "broken", "broken"]  # A clock may stand still.


@pytest.mark.parametrize(
    "op", ["+", "-", "*", "/", "abs", "min", "max", "sqrt", "hypot", "sin", "cos", "atan2"]
)
def test_an_operators_range_and_line_hold_all_its_values(op):
    random, count = np.random.default_rng(0), ARGUMENTS.get(op, 2)
    ends = random.normal(0, 1, (2, count, 2000)) * 10 ** random.uniform(-2, 1.5, (2, count, 2000))
    ends = np.sort(np.float32(np.where(random.random(ends.shape) < 0.1, 0, ends)), axis=0)
    ranges = list(ends.astype(float).transpose(1, 0, 2))
    node = Node(op=op, args=tuple(Node(op="input", index=i) for i in range(count)))
    with np.errstate(all="ignore"):
        low, high, _ = intervals.value_range(op, ranges)
        slopes, constant, spread = intervals.linearised(op, ranges)
        spread = spread + intervals.error(op, low, high)
        assert np.isfinite(spread).mean() > 0.15
        for shares in random.uniform(-0.2, 1.2, (20, count, 2000)):
            points = np.float32(ends[0] + shares * (ends[1] - ends[0])).clip(*ends)
            values = node.evaluate(points.T)
            assert ((low <= values) & (values <= high)).all()
            assert not (abs(values - constant - (slopes * points).sum(axis=0)) > spread).any()
