"""Every export, run in its real runtime, against Python.

A trial holds the states within the ranges (all of them, for the NPC), then range edges, the
neighbours of each rule's constants, infinities and NaN; with masks, margins and temperatures.
"""

from itertools import product

import numpy as np
import pytest
from export_brains import (
    NPC_INPUTS,
    actions,
    brain,
    every_kind,
    hostile,
    npc,
    plain,
    random_brain,
    random_later_brain,
    renamed,
    thinned,
    widened,
)
from export_runtimes import BY_NAME, SOURCES, UNUSUAL, USUAL, faults, trial
from hypothesis import given, settings
from hypothesis import strategies as st
from list_records import ENEMIES, FIGHT, TARGET, learned
from random_brains import category, number, random_record

from npcbrain.export import INTEGER_TARGETS, LEARNING_TARGETS

NAMES = [*USUAL, *(runtime.name for runtime in UNUSUAL)]
FIRST = [*SOURCES, "the JASS simulator", "onnxruntime"]
FLOATS_ONLY = ("onnxruntime", "gcc on the x87", "Mono with doubles")


def large():
    return plain("large", 24, [(32, "sigmoid")], 4)


def brains(name, integer=False):
    """All runtimes print one program. So the first of each language meets every kind of brain, and
    each other one a third of them."""
    kinds = [*every_kind(integer), thinned(every_kind()[1]), hostile()]
    kinds = kinds if name in FIRST else kinds[NAMES.index(name) % 3 :: 3]
    return [*kinds, *map(random_brain, own_seeds(name))]


def own_seeds(name):
    """Each runtime meets other random brains, so that together they meet many."""
    return range(3 * NAMES.index(name), 3 * NAMES.index(name) + 3)


def test_the_trials_hold_every_small_state_10000_large_ones_edges_and_nan():
    states = trial(npc(), "c").states
    inside = (states == np.floor(states)) & (states >= 0) & (states <= [2, 1, 1, 2])
    assert len(np.unique(states[inside.all(axis=1)], axis=0)) == 36
    assert np.isnan(states).any(axis=0).all()
    assert {-1, 3, np.inf, np.nextafter(np.float32(2), np.float32(3))} <= set(states[:, 3])
    assert len(np.unique(trial(large(), "c", 10_000).states[:10_000], axis=0)) == 10_000


@pytest.mark.parametrize("name", NAMES)
def test_float_exports_decide_and_learn_as_python_does(name):
    target = BY_NAME[name].target
    learn = target in LEARNING_TARGETS
    trials = [trial(record, target, learn=learn) for record in brains(name)]
    trials += [trial(npc("fixed"), target), trial(large(), target, 10_000)]
    if target in ("c", "csharp", "rust"):  # No width fills their vectors, nor their blocks.
        trials.append(trial(plain("odd", 13, [(75, "relu"), (9, "sigmoid")], 37), target))
    assert faults(name, trials) == {}


@pytest.mark.parametrize("name", [name for name in NAMES if name not in FLOATS_ONLY])
def test_integer_exports_match_python_bit_for_bit(name):
    target = BY_NAME[name].target
    trials = [trial(record, target, integer=True) for record in brains(name, True)]
    assert faults(name, [*trials, trial(large(), target, 10_000, integer=True)]) == {}


@pytest.mark.parametrize("name", ["g++", "Mono", "Godot 4", "Lua 5.1", "Node.js", "rustc"])
def test_each_kind_also_runs_without_learn(name):
    """Fixed weights have kernels of their own, which skip zeros."""
    records = [*every_kind(), hostile(), thinned(every_kind()[1]), thinned(large(), 0.15)]
    records += [plain("wide", 70, [(9, "relu")], 5), *map(random_brain, own_seeds(name))]
    trials = [trial(record, BY_NAME[name].target, 30) for record in records]
    assert faults(name, trials) == {}


def looked_up():
    """Rows that are looked up: alone, beside numbers, and for steps of unequal count or out of
    range. And a list whose items share enough features for a layer of their own."""
    kinds = [category("foe", *"abcdef", optional=True), category("map", *"abcde")]
    numbers = [
        number("x", steps=(-20, -9, 0, 9, 12)),
        number("plain"),
        number("y", optional=True, steps=tuple(range(-8, 9))),
    ]
    even = [number(f"x{i}", steps=(-2, 0.5, 3)) for i in range(8)]
    choice, shared = {"a": None, "b": None, "c": None}, "inputs:\n  mood: {values: [a, b, c, d]}\n"
    return [
        random_record(kinds[1:], None, choice, hidden=(), name="no_values"),
        random_record(kinds, None, choice, hidden=(21,), name="kinds"),
        random_record([*kinds, *numbers], None, choice, hidden=(43,), name="uneven"),
        random_record(even, None, choice, hidden=(), name="no_hidden"),
        random_record(even, None, choice, hidden=(150,), name="even"),
        learned("shared", ENEMIES.replace("inputs:\n", shared) + FIGHT + TARGET, items=(35, 9)),
    ]


@pytest.mark.parametrize("name", [*FIRST[:-1], ".NET", "gcc with sanitizers"])
def test_a_first_layer_in_two_parts_sums_as_the_whole_one(name):
    modes = product(looked_up(), (False, True))
    trials = [
        trial(renamed(record, f"{record.name}_{integer}"), BY_NAME[name].target, integer=integer)
        for record, integer in modes
    ]
    assert trials[-1].build.lists[0].opening
    assert faults(name, trials) == {}


@pytest.mark.parametrize(
    ("name", "avx512"), [("gcc for this processor", "1"), (".NET", "1"), (".NET", "0")]
)
def test_the_crowd_of_a_heavy_net_is_right_at_either_vector_width(name, avx512, monkeypatch):
    monkeypatch.setenv("DOTNET_EnableAVX512", avx512)
    with_hidden_layers = [
        record for record in every_kind() if len(record.layers) > 1 and not record.rows
    ]
    records = [large(), *(widened(record) for record in with_hidden_layers if not record.derived)]
    trials = [trial(record, BY_NAME[name].target) for record in records]
    assert all(made.build.is_heavy for made in trials)
    assert faults(name, trials) == {}


@pytest.mark.parametrize("name", ["Lua 5.1", "LuaJIT", "Godot 4", "Mono"])
def test_the_deepest_net_and_rule_and_a_wide_net_stay_within_a_languages_limits(name):
    rules = {"go": "health" + " + ammo" * 36 + " > 40", "stay": None}
    deepest = brain("deepest", NPC_INPUTS, actions(rules, NPC_INPUTS), [(2, "sigmoid")] * 63)
    records = [deepest, plain("wide", 300, [(2, "sigmoid"), (300, "relu")], 2)]
    trials = [trial(record, BY_NAME[name].target, 20) for record in records]
    trials += [
        trial(renamed(r, f"{r.name}2"), BY_NAME[name].target, 20, learn=True) for r in records
    ]
    assert faults(name, trials) == {}


def test_godot_takes_more_divisions_than_it_takes_annotations():
    derived = {f"d{k}": f"x / {k + 2}" for k in range(120)}
    record = random_record([number("x", kind="int")], derived, {"a": None, "b": None})
    assert faults("Godot 4", [trial(record, "gdscript", 20, integer=True)]) == {}


@pytest.mark.parametrize("name", ["LuaJIT", "the JASS simulator", "onnxruntime"])
@settings(max_examples=20)
@given(seed=st.integers(100, 10**6), integer=st.booleans())
def test_any_brain_decides_as_in_python(name, seed, integer):
    """These runtimes need no build, so they can meet many more."""
    target = BY_NAME[name].target
    integer = integer and target in INTEGER_TARGETS
    record = random_brain(seed) if seed % 2 else random_later_brain(seed, integer)
    made = trial(record, target, 50, integer=integer)
    assert faults(name, [made]) == {}
