import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from npcbrain import UserError
from npcbrain.brain.expressions.parser import parse_rule, parse_value
from npcbrain.brain.expressions.scope import Scope
from npcbrain.brain.expressions.tree import as_function
from npcbrain.brain.fields import float32
from npcbrain.brain.inputs import Input

INPUTS = [
    Input(name="a", type="float", min=-9, max=9),
    Input(name="b", type="float", min=-9, max=9),
    Input(name="class", type="category", min=0, max=2, values=("elf", "dark orc", "3")),
    Input(name="生命 值", type="int", min=0, max=9),
]


def holds(text, a=0, b=0, kind=0, life=0):
    rule, state = parse_rule(text, INPUTS), np.array([a, b, kind, life], np.float32)
    answer = bool(rule.holds(state[None])[0])
    assert bool(as_function(rule.tree)(state.tolist())) == answer
    return answer


sums = st.recursive(
    st.sampled_from(["a", "b", "0", "1", "2.5", "-3"]),
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from("+-*"), inner),
        st.builds("({})".format, inner),
        st.builds("-{}".format, inner),
    ),
    max_leaves=4,
)
signs = st.sampled_from(["<", "<=", ">", ">=", "==", "!="])
conditions = st.recursive(
    st.one_of(
        sums,
        st.builds("{} {} {}".format, sums, signs, sums),
        st.builds("{} {} {} {} {}".format, sums, signs, sums, signs, sums),
    ),
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from(["and", "or"]), inner),
        st.builds("not {}".format, inner),
        st.builds("({})".format, inner),
    ),
    max_leaves=5,
)


@given(conditions)
def test_a_rule_means_what_python_makes_of_it(text):
    pairs = list(itertools.product([-2, 0, 1, 2.5], repeat=2))  # exact in float32
    rule = parse_rule(text, INPUTS)
    states = np.array([[a, b, 0, 0] for a, b in pairs], np.float32)
    wanted = [bool(eval(text, {"a": a, "b": b})) for a, b in pairs]
    assert rule.holds(states).tolist() == wanted
    assert [bool(as_function(rule.tree)(state)) for state in states.tolist()] == wanted


def test_inputs_constants_and_results_are_float32():
    assert not holds("a > 0.1", a=0.1)
    assert holds("a == 0.1", a=0.1)
    assert holds("a + 1 == a", a=2**24)


def test_a_comparison_with_nan_is_false():
    assert not holds("a > 0 or a <= 0 or a == a", a=np.nan)


@given(st.floats(-9, 9, width=32), st.floats(-9, 9, width=32))
def test_functions_are_those_of_the_math_library(a, b):
    state, scope = np.array([a, b, 0, 0], np.float32), Scope(INPUTS)
    for text, wanted in {
        "a / b": a / b if b else 0,
        "sqrt(a)": math.sqrt(max(a, 0)),
        "hypot(a, b, 2)": math.hypot(a, b, 2),
        "atan2(a, b)": math.atan2(a or 0.0, b or 0.0),
        "sin(a)": math.sin(a),
        "cos(abs(b))": math.cos(b),
        "clamp(a, -1, 2)": min(max(a, -1), 2),
        "max(a, b, min(1, a))": max(a, b),
        "a < b": a < b,
    }.items():
        tree = parse_value(text, scope)
        assert tree.evaluate(state[None])[0] == as_function(tree)(state.tolist())
        assert as_function(tree)(state.tolist()) == pytest.approx(float32(wanted), 2e-7, 1e-44)


def test_what_comes_of_an_absent_value_is_absent_and_never_true():
    inputs = [Input(name="x", type="float", min=0, max=9, optional=True)]
    absent = np.array([[np.nan]], np.float32)
    for text in ("x", "x / 0", "min(x, 1)", "sqrt(x)", "0 * x"):
        assert parse_rule(f"absent({text}) and not {text} and not {text} <= 1", inputs).holds(
            absent
        )
    assert parse_rule("present(x) and x", inputs).holds(np.array([[-1]], np.float32))


def test_categories_and_awkward_names():
    assert holds("class == elf")
    assert holds("'dark orc' == CLASS", kind=1)
    assert holds("class == 3", kind=2)
    assert holds("class != elf", kind=-1)
    assert holds("`生命 值` >= 2 AND NOT a", life=2)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("a = 1", "write =="),
        ("a && b", "write and"),
        ("a ^ 2 > 1", "no powers"),
        ("tan(a) > 1", "no function 'tan'"),
        ("clamp(a, 1) > 1", r"write clamp\(x, low, high\)"),
        ("prev(a, b) > 1", "whole number of moments"),
        ("smooth(a, 0) > 1", "half-life"),
        ("change(class)", "is a category"),
        ("absent(a)", "optional: true"),
        ("prev(a, 4096) > prev(b)", "limit of 4,096"),
        ("aa > 1", "no input 'aa'"),
        ("class == ogre", "no value of 'class'"),
        ("class > elf", "has no order"),
        ("(a > 1", "ends too early"),
        ("", "ends too early"),
        ("a > 1e99", "too large"),
        ("(a > 1) + 2", "a condition stands where"),
        ("__import__('os').system('ls')", "no function"),
        ("a or " * 300 + "a", "limit is 1,000"),
        ("(" * 400 + "a" + ")" * 400, "40 levels"),
        ("not " * 200 + "a", "40 levels"),
        ("a+" * 400 + "a", "40 levels"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_rule_is_explained(text, told):
    with pytest.raises(UserError, match=told):
        parse_rule(text, INPUTS)
