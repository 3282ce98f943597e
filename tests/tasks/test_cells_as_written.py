"""Units, percentages, vectors, and names that look like something else."""

import numpy as np
import pytest

from npcbrain import UserError
from npcbrain.tasks import findings
from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.task import load_task


def table(*cells, separator=";"):
    return f"v{separator}action\n" + "".join(
        f"{cell}{separator}{'ab'[n % 2]}\n" for n, cell in enumerate(cells)
    )


def names(parts):
    return [part.name for part in parts]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["90%", "5 %", "-12,5%"], [0.9, 0.05, -0.125]),
        (["100%", "0%", "0.5"], [1, 0, 0.5]),
        (["5 m", "20 M", "0"], [5, 20, 0]),
        (["1.5km/h", "-2km/h", "3e1km/h"], [1.5, -2, 30]),
        (["9,8 m/s²", "1 m/s²"], [9.8, 1]),
        (["$5", "-$2.50"], [5, -2.5]),
        (["45°", "−90°"], [45, -90]),
        (["1 arrow", "2 arrows"], [1, 2]),
        (["5米", "20米"], [5, 20]),
        (["0.5f", "2", "1f"], [0.5, 2, 1]),
    ],
)
def test_numbers_that_share_a_unit(read, cells, numbers):
    dataset = read(table(*cells))
    assert not dataset.inputs[0].values
    assert dataset.states[:, 0].tolist() == pytest.approx(numbers)


@pytest.mark.parametrize(
    "cells",
    [
        ["5A", "2B", "6C"],
        ["1st", "2nd"],
        ["2", "5more", "5more"],
        ["1v1", "2v2"],
        ["9mm", "9mm", "12ga"],
        ["1h", "2h", "2h", "bow", "bow"],
    ],
)
def test_names_that_start_with_a_digit_stay_names(read, cells):
    assert set(read(table(*cells)).inputs[0].values) == set(cells)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (table("5 m", "2 km", "8 m"), "line 3, column 'v': '2 km' is not in 'm'"),
        (table("90%", "50", "20%"), "line 3, column 'v': '50' is not in '%'"),
        (table("5 m", "far", "8 m"), "line 3, column 'v': 'far' is not a plain number"),
        (table("900 m", "1.200 m"), "line 3.*thousands"),
        (table("1.200", "2.500", "900", separator="\t"), "line 2.*thousands"),
        (table("900", "1.234", separator="|"), "line 3.*thousands"),
        (table("1,200", "900"), "line 2.*thousands"),
        (table("(1, 2)", "(1, 2, 3)", "(3, 4)"), "line 3, column 'v'.*not a vector of 2"),
        (table("(1, 2)", "", "(3, 4)"), "line 3, column 'v'.*not a vector of 2"),
        (table("yes", "no", "yse", "no", "no"), "line 4.*'yse'"),
    ],
    ids=range(10),
)
def test_an_ambiguous_cell_is_named(read, text, told):
    with pytest.raises(UserError, match=told):
        read(text)


def test_three_decimals_throughout_are_decimals(read):
    assert read(table("1.250", "2.500", separator="\t")).states.tolist() == [[1.25], [2.5]]


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize(
    "form",
    [
        "({}, {}, {})",
        '"({},{},{})"',
        "[{} {} {}]",
        "<{}; {}; {}>",
        "Vector3({}f, {}f, {}f)",
        "{{X:{} Y:{} Z:{}}}",
        '"X={} Y={} Z={}"',
        '"{}, {}, {}"',
    ],
)
def test_a_vector_in_a_cell_is_several_inputs(read, form, separator):
    vectors = [[1.5, 2, -3], [0.25, 1e-5, 0], [1.5, 2, -3]]
    dataset = read(table(*(form.format(*vector) for vector in vectors), separator=separator))
    assert names(dataset.inputs) == ["v.x", "v.y", "v.z"]
    assert np.array_equal(dataset.states, np.float32(vectors))


@pytest.mark.parametrize(
    "form", ["(({}, {}), ({}, {}))", "array([{}., {}., {}., {}.], dtype=float32)", "{} {} {} {}"]
)
def test_vectors_as_python_prints_them(read, form):
    text = table(form.format(1, 2, 3, 4), form.format(0, 0, 1, 1), separator="\t")
    assert read(text).states.tolist() == [[1, 2, 3, 4], [0, 0, 1, 1]]


@pytest.mark.parametrize("slip", ["orc.", "ｏｒｃ"])
def test_values_that_look_alike_are_pointed_out(read, slip):
    (warning,) = findings.table_warnings(read(table("orc", "elf", slip)))
    assert f"'orc' and {slip!r} in v" in warning


def test_a_vector_with_decimal_commas(read):
    assert read(table("(1,5, 2,0)", "(0,0, -1,0)")).states.tolist() == [[1.5, 2], [0, -1]]


def test_a_vector_at_the_end_is_the_whole_target(read):
    assert names(read("x;go\n1;(0.5, 1)\n2;(0, 0)\n").head.axes) == ["go.x", "go.y"]
    assert read("x;action\n1;[0, 1]\n2;[1, 0]\n").targets.tolist() == [1, 0]


def test_a_task_may_name_a_vector_for_all_its_parts(read):
    dataset = read(table("(1, 2)", "(3, 4)"), inputs={"v": {"min": -9, "max": 9}})
    assert [(s.name, s.min, s.max) for s in dataset.inputs] == [("v.x", -9, 9), ("v.y", -9, 9)]


@pytest.mark.parametrize("cell", ["(" + "123, " * 60, "5 " + "a" * 60 + "!"])
def test_a_long_cell_that_is_nearly_a_value_does_not_hang_the_reader(read, cell):
    assert len(read(table("a", "b", cell[:150]))) == 3


def test_a_declared_category_keeps_units_and_vectors_as_names(read):
    for cells in (("(0, 1)", "(1, 0)"), ("20 m", "5 m")):
        assert read(table(*cells), inputs={"v": {"type": "category"}}).inputs[0].values == cells


@pytest.mark.parametrize(
    "actions",
    [["001", "01", "1"], ["maybe", "no", "yes"], ["go", "null"], ["!<", "-", "<", "^+K"]],
)
def test_actions_stay_as_written(read, actions):
    dataset = read("hp,do\n" + "".join(f"{n},{name}\n" for n, name in enumerate(actions)))
    assert names(dataset.head.actions) == actions
    assert dataset.targets.tolist() == list(range(len(actions)))


def test_null_is_a_name_in_quotes_and_as_a_files_name(read, tmp_path):
    assert read("hp,null\n1,null\n2,go\n3,go\n", "null.csv").task.name == "null"
    (tmp_path / "task.yaml").write_text(
        'data: null.csv\ntarget: "null"\nfallback: "null"\nweight: null'
    )
    head = load_dataset(load_task(tmp_path / "task.yaml")).head
    assert head.actions[head.fallback].name == "null"


@pytest.mark.parametrize("tick", ["1", "x", "TRUE"])
def test_a_blank_among_marked_actions_is_zero(read, tick):
    dataset = read("hp,gun,attack,flee\n2,1,#,\n3,1,#,\n0,0,,#\n4,0,#,".replace("#", tick))
    assert (names(dataset.inputs), dataset.targets.tolist()) == (["hp", "gun"], [0, 0, 1, 0])


@pytest.mark.parametrize(
    ("header", "later"),
    [
        ("state,action,reward,next_state,done", "reward, next_state, done"),
        ("Obs,action,Rew,nextObs,is_terminal", "Rew, nextObs, is_terminal"),
        ("s,action,hunger,s2,wet", "s2"),
    ],
)
def test_inputs_that_follow_the_decision_are_named(read, header, later):
    rows = [f"{n * n % 11},{n % 2},{n % 3},{(n + 1) ** 2 % 11},{n % 5 == 0}\n" for n in range(30)]
    inputs = [name for name in header.split(",") if name != "action"]  # so that none is left out
    dataset = read(f"{header}\n" + "".join(rows), target="action", inputs=inputs)
    (warning,) = findings.table_warnings(dataset)
    assert f"follow the decision: {later}." in warning


def test_a_previous_value_and_the_next_waypoint_are_fair_inputs(read):
    rows = [f"{(n + 1) ** 2 % 11},{n * n % 11},{n % 3},{n % 2}\n" for n in range(30)]
    assert not findings.table_warnings(read("x,prev_x,next_waypoint,action\n" + "".join(rows)))
