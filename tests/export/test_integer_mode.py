from fractions import Fraction

import numpy as np
import pytest
from export_brains import (
    NPC_STATES,
    actions,
    brain,
    every_kind,
    flag,
    number,
    plain,
    random_brain,
    soldier,
    trained_npc,
    with_weights,
)
from export_runtimes import BY_NAME, faults, trial
from hypothesis import given
from hypothesis import strategies as st
from random_brains import random_record

from npcbrain import Brain, UserError
from npcbrain.brain.heads import RiskHead
from npcbrain.brain.inputs import Input
from npcbrain.brain.integer import IntegerBrain, decay, divide, sigmoid
from npcbrain.brain.quantized.form import ONE
from npcbrain.export.agreement import agreement
from npcbrain.export.verify.states import inside_states


def with_rule(text, *inputs):
    return brain("ruled", inputs, actions({"go": text, "stay": None}, inputs))


def test_the_npc_decides_as_the_float_brain_in_all_36_states():
    whole = IntegerBrain(trained_npc()).decide_many(NPC_STATES)
    made = Brain(trained_npc()).decide_many(NPC_STATES)
    assert (whole.outputs == made.outputs).all()
    np.testing.assert_allclose(whole.scores / ONE, made.scores, atol=0.002)


@pytest.mark.parametrize("record", every_kind(integer=True), ids=lambda record: record.name)
def test_each_kind_agrees_with_its_float_brain(record):
    found = agreement(IntegerBrain(record), inside_states(record, 4000))
    assert found.same >= 0.995 * found.states


def test_agreement_notices_a_scale_that_is_too_coarse():
    record = plain("coarse", 3, [(8, "sigmoid")], 4, seed=1)
    found = agreement(IntegerBrain(record, {"x0": 1, "x1": 1}), inside_states(record, 1000))
    assert found.same < 0.95 * found.states


def test_the_tables_follow_the_sigmoid_and_the_exponential():
    z = np.arange(-12 * ONE, 12 * ONE)
    assert np.abs(sigmoid(z) - ONE / (1 + np.exp(-z / ONE))).max() < 1
    assert (np.diff(sigmoid(z)) >= 0).all()
    assert np.abs(decay(z[z >= 0]) - ONE * np.exp(-z[z >= 0] / ONE)).max() < 4


def test_a_division_goes_toward_zero():
    assert divide(np.array([-7, -1, 0, 7]), 2).tolist() == [-3, 0, 0, 3]


@pytest.mark.parametrize("seed", range(40))
def test_no_partial_sum_can_pass_31_bits(seed):
    """Interval arithmetic on Python's own integers, with weights from tiny to huge."""
    record = random_brain(seed)
    size = 10.0 ** (seed % 4 - 2)
    record = with_weights(record, *(np.column_stack(x.arrays()) * size for x in record.layers))
    form = IntegerBrain(record).form
    spans = []
    for spec, whole in zip(record.inputs, form.inputs, strict=True):
        top = (whole.max - whole.min) // whole.step - whole.centre
        spans += [(0, 1)] * spec.width if spec.values else [(-whole.centre, top)]
    for layer in form.layers:
        highest = []
        for weights, bias in zip(layer.weights.tolist(), layer.bias.tolist(), strict=True):
            ends = [(w * low, w * high) for w, (low, high) in zip(weights, spans, strict=True)]
            assert max(bias, 0) + sum(max(0, *pair) for pair in ends) < 2**30
            assert min(bias, 0) + sum(min(0, *pair) for pair in ends) > -(2**30)
            highest.append(max(0, bias + sum(map(max, ends))) // layer.divisor)
        spans = [(0, top if layer.activation == "relu" else ONE) for top in highest]


@pytest.mark.parametrize("name", ["gcc with sanitizers", "Lua with 32 bits", "the JASS simulator"])
def test_the_largest_sums_and_options_do_not_overflow(name):
    inputs = (number("far", -1e9, 1e9, "int"), number("x", -1, 1))
    rules = {"up": "x * x - x > -5", "down": None}
    record = brain("extreme", inputs, actions(rules, inputs), (), "linear", "winner")
    record = with_weights(record, [[9e3, 7e3, 1], [-9e3, -7e3, -1]])
    made = trial(record, BY_NAME[name].target, integer=True)
    made.states[:4] = [(a * (2**31 - 1), b * (2**31 - 1)) for a in (-1, 1) for b in (-1, 1)]
    made.options[::2, 2:] = 2**31 - 1
    assert faults(name, [made]) == {}


@given(st.integers(-900, 900), st.integers(-90, 90))
def test_rules_are_exact_on_the_decimals_that_were_written(hundredths, tenths):
    inputs = (number("a", -9, 9), number("b", -9, 9))
    rules = {"sum": "a + b == 0.3", "product": "a * b - 0.1 * a >= 0.7", "near": "a < 0.125"}
    whole = IntegerBrain(
        brain("exact", inputs, actions(rules | {"idle": None}, inputs)), {"a": 100, "b": 10}
    )
    states = [(hundredths, tenths), (30 - 10 * tenths, tenths), (12, 0), (13, 0)]
    for state, permitted in zip(states, whole.decide_many(states).permitted, strict=True):
        a, b = Fraction(state[0], 100), Fraction(state[1], 10)
        wanted = [a + b == Fraction(3, 10), a * b - a / 10 >= Fraction(7, 10), a < Fraction(1, 8)]
        assert permitted[:3].tolist() == wanted


def test_a_risk_on_its_threshold_is_refused():
    inputs = tuple(map(flag, "abc"))
    head = actions({"go": None, "stay": None}, inputs, RiskHead, accept=0, tolerance=1e-6)
    record = with_weights(brain("risk", inputs, head), [[0.1, 0.2, 0.001, -0.3]])
    assert IntegerBrain(record).decide_many([(1, 1, 0), (1, 1, 1)]).outputs.tolist() == [1, 0]


def test_a_temperature_draws_each_action_as_often_as_its_softmax():
    whole = IntegerBrain(trained_npc())
    made, logits = whole.decide_many([(1, 1, 1, 1)]), Brain(trained_npc()).decide([1] * 4).logits
    lists = made.logits[0].tolist(), made.permitted[0].tolist()
    drawn = [whole.draw(made.outputs[0], *lists, 3 * ONE, r) for r in range(0, ONE, 8)]
    shares = np.exp(np.array(list(logits.values())) / 3) * made.permitted[0]
    counts = np.bincount(drawn, minlength=4)
    np.testing.assert_allclose(counts / len(drawn), shares / shares.sum(), atol=0.005)
    assert counts[2] == 0


@pytest.mark.parametrize(
    ("record", "scales", "message"),
    [
        (with_rule(None, number("gold", 0, 4e9, "int")), {}, "range of 'gold'"),
        (with_rule(None, number("x", 0, 5000)), {"x": 10**6}, "lower the scale"),
        (with_rule(None, number("x", 0, 1)), {"x": 0}, "whole number from 1"),
        (with_rule(None, number("x", 0, 1)), {"X1": 5}, "not 'X1'"),
        (with_rule("n * n > 5", number("n", 0, 1e5, "int")), {}, "could overflow"),
        (with_rule(None, Input(name="raw", type="int", min=0, max=1e9)), {}, "Scale the inputs"),
    ],
)
def test_what_could_overflow_is_refused_at_export(record, scales, message):
    with pytest.raises(UserError, match=message):
        IntegerBrain(record, scales)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("hypot(x, y)", "derived value 'far' exactly, since it has hypot"),
        ("prev(sin(x))", "memory 'far' exactly, since it has sin"),
        ("smooth(x, 3)", "memory 'far' exactly, since it has smooth"),
        ("x / y", "derived value 'far' exactly, since it has a division by a value"),
        ("x * y * x * y * x * y * x * y", "derived value 'far' could overflow"),
    ],
)
def test_what_whole_numbers_cannot_do_exactly_is_refused_by_name(formula, message):
    inputs = [number("x", -9, 9), number("y", -9, 9)]
    record = random_record(inputs, {"far": formula}, {"stay": None, "go": "far > 1"})
    with pytest.raises(UserError, match=message):
        IntegerBrain(record)


@pytest.mark.parametrize("clock", [None, 4])
def test_a_character_remembers_what_the_float_one_does(clock):
    """Eighths are exact in both, so all that does not come from the net must be the same."""
    record, random = soldier(clock=clock), np.random.default_rng(0)
    whole, character = IntegerBrain(record, {"x": 1000}), Brain(record).spawn()
    moments = np.column_stack(
        [
            random.integers(-60, 60, 300) / 8,
            random.integers([20, 2, 2], size=(300, 3)),
            np.arange(300) / 8,
        ]
    )
    moments[random.random(300) < 0.2, 0] = np.nan
    memory, same = [0] * len(character.memory), 0
    for moment, inputs in zip(moments, whole.whole_states(moments).tolist(), strict=True):
        wanted, state = character.decide(moment), whole.read(memory, inputs)
        assert state == whole.whole_states([wanted.state])[0].tolist()
        made = whole.decide_many([state])
        same += made.outputs[0, :4].tolist() == wanted.results[:4]
        steer = np.float32(wanted.results[4]) * np.float64(whole.form.axes[0].scale)
        whole.note(memory, [*wanted.results[:4], np.rint(steer)])
    assert same >= 297


def test_fractions_and_nan_are_refused():
    whole = IntegerBrain(trained_npc())
    with pytest.raises(UserError, match="whole number for each of: health"):
        whole.decide_many([(1.5, 0, 0, 0)])
    with pytest.raises(UserError, match="no NaN"):
        whole.whole_states([(np.nan, 0, 0, 0)])
