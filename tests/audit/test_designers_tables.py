"""The audit, the diff and `decide`, for brains that have a designer's table."""

import itertools
import json
import math
from pathlib import Path

import numpy as np
import pytest
from designed_brains import guard, with_patterns
from made_brains import audit_text, in_run, run
from table_records import BOSS, BOSS_ROWS, TANK, TANK_ROWS, designed

from npcbrain import Brain
from npcbrain.audit.changes import changes, changes_in_brief
from npcbrain.audit.explain import describe, explain
from npcbrain.audit.space import Space
from npcbrain.audit.sweep import audit

SMALL = """
name: small
inputs:
  x: {type: int, min: 0, max: 9}
  y: {type: int, min: 0, max: 9, optional: true}
  mood: {type: bool}
actions: {a: {}, b: {requires: x != 4}, c: {}, d: {}}
always: [{when: x == 0, then: a}]
"""
ROWS = [(["x > 6"], {"a": 9000, "d": 1000}), (["y < 3"], "b"), (["x > 7"], "c"), (["y > 7"], "a")]
STATES = list(itertools.product(range(10), [*range(10), math.nan], range(2)))


def boss(task=BOSS, rows=BOSS_ROWS):
    return Brain(designed(task, rows))


def test_a_closed_table_is_audited_with_no_word_of_a_net():
    result = audit(boss(), samples=2000)
    assert result["passed"] and result["covered"] and result["never_chosen"] == []
    assert (result["uncovered"], result["shadowed"], result["close_calls"]) == (0, 0, 0)
    text = audit_text(boss(), 2000)
    assert "Uncovered states: none" in text and "net" not in text and "rival" not in text


def test_only_the_nets_states_are_weighed(tmp_path):
    brain = Brain(designed(SMALL, [*ROWS, (["y == 5"], ["a", "c"])], hidden=[]))
    rival = Brain(designed(SMALL, [*ROWS, (["y == 5"], ["a", "c"])], hidden=[], seed=1))
    result = audit(brain, rivals=[rival], show=1000)
    left = [s for s in STATES if 0 < s[0] <= 6 and not ((s[1] < 3 and s[0] != 4) or s[1] > 7)]
    assert result["uncovered"] == sum(state[1] != 5 for state in left)
    assert [row["number"] for row in result["details"]["shadowed"]] == [4]
    assert result["disagreements"] and result["close_calls"]
    for key in ("close_calls", "disagreements", "overruled"):
        for case in result["details"][key]:
            assert brain.decide_many([brain.raw_state(case["state"])]).open.any()
    assert result["chosen"]["d"] >= 3 * 22  # one in ten, in every state of the first row

    states = np.float32([[3, 5, 0], [9, 5, 0]])  # The second is a row's, whatever was done there.
    taught = audit(in_run(tmp_path, brain, states, np.array([brain.decide(states[0]).index, 2])))
    assert (taught["wrong_rows"], taught["unseen"]) == (0, len(left) - 1)


def test_an_expectation_that_overrules_a_row_is_told():
    task = SMALL + "expectations: [{when: x == 9, never: d}]"
    result = audit(brain := Brain(designed(task, [*ROWS, ([], "a")])))
    assert result["passed"] and result["wrong_states"] == 22
    text = audit_text(brain)
    assert "decided by an expectation against their row" in text
    assert "→ a, but the table has a 90%/d 10% (small.csv, line 2)" in text


def test_a_mixed_table_with_open_cells():
    result = audit(Brain(designed(TANK, TANK_ROWS, hidden=[4])), samples=2000)
    assert result["uncovered"] and not result["illegal"]
    json.dumps(result, allow_nan=False)


def test_a_stored_net_is_still_held_against_the_patterns_it_was_fitted_to(tmp_path):
    result = audit(Brain.load(Path(__file__).parents[1] / "samples/v2/guard"), samples=3000)
    assert (result["table_rows"], result["shadowed"]) == (7, 0)
    rows = ["absent(distance)", "0 <= distance < 5", "distance > 5", "distance > 6"]
    brain = with_patterns(tmp_path, guard(), *((row, 0) for row in rows))
    result = audit(brain, samples=200)
    assert {case["derived"]["distance"] for case in result["details"]["uncovered"]} == {5}
    assert result["wrong_states"] and "line 5: its states go first to t.csv, line 4" in audit_text(
        brain, 200
    )


def test_an_explanation_tells_why_each_earlier_row_was_passed_over():
    brain = Brain(designed(SMALL, [*ROWS, ([], "c")]))
    text = describe(explain(brain, np.float32([4, 1, 0])))
    assert "any state → c (small.csv, line 6)" in text
    assert "line 2: needs x > 6, but has x 4" in text
    assert "line 3: it fits, but b requires that x != 4" in text
    assert "x from 4 to 3 → b" in text or "x from 4 to 5 → b" in text


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("lasts: 1.4", "lasts: 1.5", "now slam (by a rule)"),
        ("cooldown: 6", "cooldown: 5.9", "now slam (line 2)"),
        ("hp <= 66}", "hp <= 65}", "hp 66"),
        ("> 20 and", "> 25 and", "(before: phase "),
        ("reach: 3", "reach: 3.001", "now slam (line 2)"),
    ],
)
def test_the_diff_shows_a_changed_constant(old, new, told):
    lines = changes_in_brief(boss(BOSS.replace(old, new)), boss(), 20)
    assert told in "\n".join(lines) and not any(" dt " in line for line in lines)


def test_a_longer_action_only_ever_goes_on_longer():
    found = changes(
        new := boss(BOSS.replace("lasts: 1.4", "lasts: 2")), boss(), Space(new.record, 0, 500)
    )
    assert {move["new"] for move in found["moves"]} == {"slam"}
    assert changes_in_brief(boss(), boss(), 4) == [
        "The decision changed in 0 of 1,500 states in a sample."
    ]


@pytest.mark.parametrize("value", ["smooth(x, {})", "smooth(x, {}) + 1"])
def test_the_diff_shows_a_changed_half_life(value):
    old, new = (
        boss(f"{SMALL}derived: {{m: '{value.format(n)}'}}", [(["m < 4"], "c"), ([], "d")])
        for n in (3, 4)
    )
    assert changes(new, old, Space(new.record, 0, 500))["changed"]


def test_the_diff_shows_changed_chances_and_names_only_what_matters():
    rows = [(["x > 6"], {"a": 8000, "d": 2000}), *ROWS[1:]]
    lines = changes_in_brief(boss(SMALL, rows), boss(SMALL, ROWS), 1)
    assert lines == [
        "The decision changed in 66 of 220 states.",
        "  a 90%/d 10% → a 80%/d 20%: 66 states",
        "        x 7: was a 90%/d 10% (line 2), now a 80%/d 20% (line 2)",
    ]


def test_decide_asks_about_one_moment_of_a_boss(tmp_path, capsys):
    boss().save(tmp_path / "brain.json")
    moment = "decide", tmp_path, "hp=90", "distance=2", "staggered=no"
    assert run(capsys, *moment, "phase=angry", "--json")[1]["row"] == 2
    text = run(capsys, *moment)[1]
    assert "row: boss.csv, line 3" in text and "drawn from: chase 60%, shoot 40%" in text
    assert "phase=calm" in text and "scores" not in text
    status, text = run(capsys, *moment, "phase=angry", "since(action == slam)=2", "--explain")[:2]
    assert not status and "line 2: it fits, but slam requires" in text


def test_decide_rolls_a_characters_dice_through_a_table(tmp_path, capsys):
    boss().save(tmp_path / "brain.json")
    moments = [[0.3, 100 - 2 * n, 2 + n % 7, 0] for n in range(40)]
    file = tmp_path / "fight.csv"
    file.write_text(
        "dt,hp,distance,staggered\n" + "".join(",".join(map(str, m)) + "\n" for m in moments)
    )
    played = {}
    for seed in (0, 7):
        character = boss().spawn(seed=seed)
        played[seed] = [character.decide(moment).action for moment in moments]
    assert played[0] != played[7]
    assert run(capsys, "decide", tmp_path, "--table", file)[1].split() == played[0]
    listed = run(capsys, "decide", tmp_path, "--table", file, "--seed", 7, "--json")[1]
    assert [each["action"] for each in listed] == played[7]
