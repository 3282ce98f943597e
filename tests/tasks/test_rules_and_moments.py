"""Tasks with `always`, derived values, memory, absent inputs, a lag or several outputs."""

import math

import numpy as np
import pytest

from npcbrain import UserError
from npcbrain.brain.heads import result_names
from npcbrain.brain.inputs import NEVER
from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.task import load_task
from npcbrain.tasks.task_writer import task_text

PLAY = """match,time,x,seen,action
a,0.0,3,0,wait
a,0.5,4,1,throw
a,2.0,6,0,wait
b,0.0,1,0,wait
b,1.0,0,0,throw
"""
CONTROLS = "x,walk,look,fire,turn\n1,back,up,1,0.5\n2,stay,down,0,-0.5\n3,stay,up,0,0.25\n"


@pytest.fixture
def read(tmp_path):
    """Reads a task, and checks that the task file of a run means the same."""

    def read(task, *tables):
        names = [f"rows{n}.csv" for n in range(len(tables))]
        for name, table in zip(names, tables, strict=True):
            (tmp_path / name).write_text(table)
        (tmp_path / "task.yaml").write_text(f"data: {names}\n{task}")
        dataset = load_dataset(load_task(tmp_path / "task.yaml"))
        (tmp_path / "task.yaml").write_text(task_text(dataset))
        again = load_dataset(load_task(tmp_path / "task.yaml"))
        assert again.record == dataset.record
        np.testing.assert_array_equal(again.states, dataset.states)
        np.testing.assert_array_equal(again.targets, dataset.targets)
        return dataset

    return read


def columns(dataset):
    return dict(zip((s.name for s in dataset.record.state), dataset.states.T.tolist(), strict=True))


def test_memory_starts_afresh_with_each_episode_and_file_and_runs_by_the_clock(read):
    task = """episode: match
clock: time
derived:
  lost_for: since(seen)
  closing: -change(x)
  far: {is: hypot(x, 4) > 5, net: false}
actions:
  wait: {}
  throw: {requires: max(x, 0) < 9 and since(action == throw) > 90}
"""
    dataset = read(task, PLAY, "match,time,x,seen,action\nb,2,9,0,wait\n")
    found = columns(dataset)
    assert found["lost_for"] == [NEVER, 0, 1.5, NEVER, NEVER, NEVER]
    assert found["change(x)"] == [0, 1, 2, 0, -1, 0]
    assert found["previous action"] == [-1, 0, 1, -1, 0, -1]
    assert found["since(action == throw)"] == [NEVER, NEVER, 0, NEVER, NEVER, NEVER]
    record = dataset.record
    assert [s.name for s in record.values if s.net] == ["x", "seen", "lost_for", "closing"]
    assert [(s.min, s.max) for s in record.derived] == [(-9, 9), (0, 1)]  # x is 0 to 9
    assert record.memory[-1].max > 90


def test_a_row_that_is_switched_off_is_still_remembered(read):
    dataset = read("weight: w\nderived: {was: prev(x)}", "x,w,y\n1,1,a\n2,0,a\n3,1,b\n4,1,b\n")
    assert columns(dataset)["was"] == [1, 2, 3]
    assert dataset.follows.tolist() == [False, False, True]


def test_a_lag_pairs_each_action_with_an_earlier_state_of_its_episode(read):
    dataset = read("episode: match\nignore: time\nlag: 1\nderived: {did: action == throw}", PLAY)
    assert columns(dataset) == {"x": [3, 4, 1], "seen": [0, 1, 0], "previous action": [-1, 0, -1]}
    assert [dataset.head.actions[n].name for n in dataset.targets] == ["throw", "wait", "throw"]


def test_a_table_may_spell_out_what_is_remembered(read):
    task = "inputs: [x, seen]\ntarget: action\nderived: {lost_for: since(seen), did: action}"
    extra = "x,seen,lost_for,previous action,action\n1,0,never,throw,wait\n1,0,7,none,throw\n"
    found = columns(read(task, PLAY, extra))
    assert found["lost_for"] == [NEVER, 0, 1, 2, 3, NEVER, 7]
    assert found["previous action"][-2:] == [0, -1]
    earlier = read("inputs: [x]\nderived: {was: prev(action)}", "x,was,y\n1,b,a\n2,none,b\n")
    assert columns(earlier)["was"] == [1, -1] and earlier.record.memory[-1].display(-1) == "none"


def test_empty_cells_are_absent_where_declared_or_common_in_a_recording(read):
    rows = [f"{n % 7},{'' if n % 3 else n},{'orc' if n % 2 else ''},{n % 2}\n" for n in range(120)]
    dataset = read("", "x,distance,foe,y\n" + "".join(rows))
    assert [spec.optional for spec in dataset.inputs] == [False, True, True]
    assert "input distance: int from 0 to 117, absent in 80 rows" in dataset.inferred
    small = "d,y\n1.5,a\n,b\nNaN,b\n3,a\n"
    found = columns(read("inputs: {d: {optional: true}}", small))
    np.testing.assert_array_equal(found["d"], [1.5, math.nan, math.nan, 3])
    with pytest.raises(UserError, match=r"line 3.*is empty.*optional"):
        read("", small)


@pytest.mark.parametrize(
    ("task", "names"),
    [
        ("target: [walk, look, fire, turn]", ["walk", "look", "fire", "turn"]),
        ("groups: [walk, look]\nbuttons: fire\naxes: turn", ["walk", "look", "fire", "turn"]),
        ("target: walk\nbuttons: fire\ninputs: [x]", ["action", "fire"]),
        ("axes: turn\nbuttons: fire\ninputs: [x]", ["fire", "turn"]),
        ("groups: {look: [up, down]}\nactions: [stay, back]\ntarget: walk", ["action", "look"]),
        ("groups:\n  look: {up: {}, down: {requires: x > 1}, fallback: up}", ["look"]),
        ("groups:\n  look: {actions: [up, down], fallback: down}", ["look"]),
    ],
)
def test_several_outputs_in_each_spelling(read, task, names):
    assert result_names(read(task, CONTROLS).head) == names


def test_always_names_an_output_of_any_group(read):
    thens = ["back", "look.up", "{walk: stay}", "[down, fire]"]
    rules = ", ".join(f"{{when: x > 9, then: {then}}}" for then in thens)
    record = read(f"groups: [walk, look]\nbuttons: fire\nalways: [{rules}]", CONTROLS).record
    taken = [record.head.outputs[always.then].name for always in record.always]
    assert taken == ["walk.back", "look.up", "walk.stay", "look.down", "fire"]


def test_a_categorys_value_is_not_taken_for_the_button_of_that_name(read):
    task = "buttons: {fire: {requires: fire == spell and spell == fire}}"
    assert not read(task, "spell,fire\nfire,1\nice,0\n").record.memory


@pytest.mark.parametrize(
    ("task", "told"),
    [
        ("always: [{when: x > 1, then: flee}]", "always 1: there is no 'flee'.*list all actions"),
        ("derived: {a: b + 1, b: x}", r"derived\.a.*no input 'b'"),
        ("inputs: [x]\nderived: {X: x + 1}", "has that name already"),
        ("lag: -2", "whole number of rows"),
        ("lag: 9", "no episode is longer than the lag"),
        ("clock: match", "clock 'match' must be a number|'a' is not a plain number"),
        ("episode: round", "no column 'round'"),
        ("inputs: {x: {net: false}}\ntarget: action", "the net sees nothing"),
        ("buttons: seen\naxes: seen", "stands for two outputs"),
        (
            "derived: {a0: x, " + ", ".join(f"a{n + 1}: a{n} * a{n}" for n in range(30)) + "}",
            "limit of 2,000 terms",
        ),
    ],
    ids=range(10),
)
def test_a_faulty_task_is_explained(read, task, told):
    with pytest.raises(UserError, match=told):
        read(task, PLAY)


def test_a_clock_too_large_for_a_float_is_refused(read):
    with pytest.raises(UserError, match="Count the time from the start"):
        read("clock: t", "t,x,y\n1700000000.1,1,a\n1700000000.2,2,b\n1700000000.3,3,a\n")
