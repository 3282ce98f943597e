import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from npcbrain import UserError
from npcbrain.brain.expressions.parser import parse_rule
from npcbrain.brain.expressions.tree import as_function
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
        ("a / 2 > 1", "no division"),
        ("aa > 1", "no input 'aa'"),
        ("class == ogre", "no value of 'class'"),
        ("class > elf", "has no order"),
        ("(a > 1", "ends too early"),
        ("", "ends too early"),
        ("a > 1e99", "too large"),
        ("(a > 1) + 2", "a condition stands where"),
        ("__import__('os').system('ls')", "not expected"),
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
