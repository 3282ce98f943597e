"""The audit of brains with memory, absent values, `always` rules and several outputs."""

import itertools
import math

import numpy as np
import pytest
from designed_brains import guard, made, soldier, with_rows
from made_brains import audit_text, in_run, run
from random_brains import category, flag, number

from npcbrain import Brain
from npcbrain.audit.changes import changes
from npcbrain.audit.explain import describe, explain
from npcbrain.audit.space import Space
from npcbrain.audit.sweep import audit
from npcbrain.brain.errors import UserError
from npcbrain.brain.inputs import NEVER

ABC = dict.fromkeys("abc")
SOLDIERS = list(itertools.product(range(5), range(4), [*range(6), math.nan]))


def texts(states):
    return {str(state) for state in np.asarray(states).tolist()}


def all_states(brain):
    return np.concatenate([states for states, _ in Space(brain.record).chunks()])


@pytest.mark.parametrize(
    "derived",
    [
        {"s": "since(x == 1)"},
        {"s": "held(x == 1)"},
        {"s": "last(y)"},
        {"s": "last(x, present(y))"},
        {"s": "prev(y)"},
    ],
)
def test_the_space_is_the_states_that_a_character_can_live_through(derived):
    inputs = number("x", 0, 2, "int"), number("y", 0, 2, "int", optional=True)
    brain = made(*inputs, derived=derived, actions=ABC, encodings={"s": {"min": 0, "max": 2}})
    random = np.random.default_rng(0)
    moments = np.c_[random.integers(3, size=6000), random.choice([0, 1, 2, math.nan], 6000)]
    lived = brain.replay(moments, random.random(6000) < 0.1)
    lived = lived[~(lived[:, 2] > 2) | (lived[:, 2] == NEVER)]
    assert texts(all_states(brain)) == texts(lived)


def test_with_no_previous_action_nothing_has_a_past():
    derived = {
        "before": "action",
        "s": "since(x)",
        "h": "held(x)",
        "p": "prev(x)",
        "c": "change(x)",
    }
    states = all_states(brain := made(flag("x"), derived=derived, actions=ABC))
    first = [brain.spawn().decide([x]).state for x in (0, 1)]
    assert texts(states[states[:, 1] == -1]) == texts(first)


def test_what_nothing_reads_keeps_one_value_that_fits_the_memory():
    inputs = number("t", 0, 1e6, net=False), number("noise", net=False), flag("x")
    wide = {"s": {"type": "int", "max": 3}}
    brain = made(*inputs, clock=0, derived={"s": "since(noise > 5)"}, actions=ABC, encodings=wide)
    result, states = audit(brain), all_states(brain)
    assert (result["exhaustive"], result["states"]) == (True, 2 * 5)
    assert (result["unread"], result["ignored_inputs"]) == (["t", "noise"], [])
    assert ((states[:, 1] > 5) == (states[:, 3] == 0)).all()


def test_a_cooldown_is_audited_past_the_range_that_the_table_gave_it():
    brain = made(flag("x"), actions={"wait": None, "throw": "since(action == throw) > 90"})
    waited = set(all_states(brain)[:, -1].tolist())
    assert {0, 90, 91, NEVER} <= waited


@pytest.mark.parametrize(
    "when",
    [
        "distance < 0.02",
        "abs(health - 33.3) < 0.001 and absent(enemy_x)",
        "abs(atan2(enemy_y, enemy_x) - 1) < 0.0001",
        "1 / enemy_x > 5000 and lost_for > 1e9",
        "sqrt(health) == 5 and max(enemy_x, enemy_y) < -8.99",
        "lost_for == 0 and since(action == throw) == 0 and health == 7",
    ],
)
def test_a_narrow_expectation_with_functions_is_met(when):
    result = audit(guard(expectations=[{"when": when, "never": ("patrol",)}]), samples=500)
    assert result["expectations"][0]["states"] > 0


@pytest.mark.parametrize("radius", [0.01, 0.02, 0.05, 0.5, 6])
def test_inputs_that_need_only_be_present_are_free_to_meet_a_derived_value(radius):
    record = guard(expectations=[{"when": f"distance < {radius}", "never": ("patrol",)}]).record
    states = Space(record).meeting(record.expectations[0].when.tree, 64)
    assert len(states) > 48 and (np.hypot(states[:, 3], states[:, 4]) < radius * 1.0001).all()


def test_a_branch_that_cannot_occur_is_named_in_the_tasks_own_words():
    when = (
        "health > 1 or distance * 2 > 99 or (sees_player and lost_for > 1) or sqrt(health) / 2 < 0"
    )
    result = audit(guard(expectations=[{"when": when, "never": ("patrol",)}]), samples=500)
    assert [each["branch"] for each in result["unmet"]] == [
        "distance * 2 > 99",
        "sees_player and lost_for > 1",
        "sqrt(health) / 2 < 0",
    ]


def test_each_finding_of_a_mixed_brain_counts_what_single_decisions_show(tmp_path):
    wish = {"when": "ammo > 0", "then": ("move.run", "move.hide", "weapon.gun", "jump")}
    brain, rival = with_rows(tmp_path, soldier(expectations=[wish]), 20), soldier(seed=1)
    result = audit(brain, rivals=[rival])
    own, other = ([each.decide(state) for state in SOLDIERS] for each in (brain, rival))
    assert result["states"] == len(SOLDIERS)
    assert result["expectations"][0]["broken"] == sum(
        state[1] > 0
        and not (d.groups["move"] != "stand" and d.groups["weapon"] == "gun" and d.buttons["jump"])
        for state, d in zip(SOLDIERS, own, strict=True)
    )
    pairs = list(zip(own, other, strict=True))
    disputed = {
        name: sum(a.groups[name] != b.groups[name] for a, b in pairs) for name in ("move", "weapon")
    }
    disputed["buttons"] = sum(a.buttons != b.buttons for a, b in pairs)
    disputed["axes"] = sum(abs(a.axes["aim"] - b.axes["aim"]) > 0.2 for a, b in pairs)
    assert {name: found["disagreements"] for name, found in result["sections"].items()} == disputed
    assert changes(brain, rival)["sections"] == disputed
    assert result["chosen"]["weapon.gun"] == sum(d.groups["weapon"] == "gun" for d in own)
    assert "aim" not in result["chosen"] | dict.fromkeys(result["never_chosen"])
    assert [each["states"] for each in result["always"]] == [
        sum(name in d.insisted for d in own) for name in ("move.hide", "fire")
    ]


def test_brains_are_compared_by_name_whatever_the_order_of_their_groups():
    groups = {
        "weapon": {"knife": None, "gun": "ammo > 0"},
        "move": dict.fromkeys(["hide", "stand", "run"]),
    }
    new, old = soldier(), soldier(groups=groups, buttons={"jump": None, "fire": None})
    found = changes(new, old)
    pairs = [(new.decide(state), old.decide(state)) for state in SOLDIERS]
    assert found["sections"]["buttons"] == sum(a.buttons != b.buttons for a, b in pairs)
    moves = [(b.groups["move"], a.groups["move"]) for a, b in pairs]
    listed = {(m["old"], m["new"]): m["states"] for m in found["moves"] if "move" in m["old"]}
    assert listed == {(f"move.{a}", f"move.{b}"): moves.count((a, b)) for a, b in moves if a != b}
    with pytest.raises(UserError, match="their outputs differ"):
        changes(new, soldier(axes=("tilt",)))


def test_a_comparison_varies_what_only_the_old_brain_read():
    new = made(flag("x"), category("y", "p", "q", net=False, optional=True), actions=ABC)
    old = made(flag("x"), category("y", "q", "p", optional=True), actions=ABC)
    assert changes(new, old)["states"] == 2 * 3


@pytest.mark.parametrize("kind", ["int", "float"])
def test_always_rules_that_never_decide_are_told_from_narrow_ones(kind):
    always = [("x < 40", "a"), ("x > 40 and x < 60", "b"), ("x > 10 and x < 30", "c")]
    always += [("x > 200", "a"), ("x <= 50", "b"), ("x > 90", "d")]
    brain = made(number("x", 0, 100, kind), actions=ABC | {"d": "x < 80"}, always=always)
    result = audit(brain, samples=500)
    found = [(r["applies"], r["decides"], r["shadowed_by"]) for r in result["always"]]
    assert found[2:] == [
        (True, False, [1]),
        (False, False, []),
        (True, True, []),
        (True, False, []),
    ]
    assert "Always c when x > 10 and x < 30: never decides: its states go first to" in audit_text(
        brain, 500
    )


def test_a_state_that_a_rule_decides_is_no_guess(tmp_path, capsys):
    brain = made(number("x", 0, 9, "int"), actions=ABC, always=[("x < 6", "c")], hidden=())
    layer = brain.record.layers[0].model_copy(update={"weights": ((0,),) * 3, "bias": (0,) * 3})
    in_run(
        tmp_path, Brain(brain.record.model_copy(update={"layers": (layer,)})), [[0], [9]], [1, 0]
    )
    _, result, _ = run(
        capsys, "audit", tmp_path, "--suggest", 9, "--out", tmp_path / "s.csv", "--json"
    )
    assert (result["unseen"], result["close_calls"], result["overruled"]) == (3, 4, 0)
    assert result["gaps"][0]["ranges"] == [[6, 8]]
    assert sorted(row["state"]["x"] for row in result["suggestions"]["rows"]) == [6, 7, 8]
    assert [case["place"] for case in result["always"][0]["overruled"]] == ["rows.csv, line 2"]


def test_expectations_from_a_file_may_use_derived_names_and_memory(tmp_path, capsys):
    guard().save(tmp_path / "brain.json")
    file = tmp_path / "wish.yaml"

    def check(when):
        file.write_text(f"expectations: [{{when: {when}, then: flee}}]")
        return run(capsys, "audit", tmp_path, "--expect", file, "--samples", 300)

    assert check("health < 9 and distance < 3 and since(sees_player) > 2")[0] == 0
    assert check("health > 30 and lost_for == 1 and action == chase")[0] == 1
    assert "does not remember" in check("held(sees_player) > 1")[2]


def test_each_explained_change_is_real():
    brain = guard()
    state = {
        "time": 0,
        "health": 30,
        "sees_player": 0,
        "enemy_x": "absent",
        "enemy_y": 2,
        "alert": "calm",
    }
    state |= {"lost_for": 1, "previous action": "patrol", "since(action == throw)": "never"}
    found = explain(brain, brain.raw_state(state))
    assert found.always == [{"when": "lost_for < 2 and not sees_player", "then": "search"}]
    assert "Decided by the rule: always search when lost_for < 2" in describe(found)
    by_input = {change["input"]: change for change in found.changes}
    assert by_input["health"]["to"] == pytest.approx(25) and by_input["health"]["to"] < 25
    assert by_input["lost_for"]["to"] >= 2  # Below that, the rule still decides.
    for name, change in by_input.items():
        changed = state | {name: change["to"]} | change.get("also", {})
        assert (
            brain.decide({key: changed[key] for key in state}).action
            == change["decision"]
            != "search"
        )


def test_absence_and_an_input_behind_a_derived_value_are_explained():
    inputs = number("x", net=False), number("y", net=False, optional=True), flag("z")
    always = [("absent(y)", "a"), ("far > 5", "b"), ("z >= 0", "c")]
    brain = made(*inputs, derived={"far": "abs(x)"}, actions=ABC, always=always)
    x, y = explain(brain, np.float32([4, 1, 0])).changes
    assert (x["to"], x["also"]["far"], x["decision"]) == (pytest.approx(5), pytest.approx(5), "b")
    assert (y["input"], y["to"], y["size"]) == ("y", "absent", 1)


def test_memory_follows_an_explained_change_of_its_input():
    always = [("s == 0", "a"), ("s > 0", "b")]
    brain = made(flag("x", net=False), derived={"s": "since(x)"}, actions=ABC, always=always)
    (change,) = explain(brain, np.float32([0, 4])).changes
    assert (change["input"], change["also"], change["decision"]) == ("x", {"s": 0}, "a")
