"""What is inferred of a column never loses what its cells say."""

import numpy as np
import pytest

from npcbrain import UserError


def rows(header, *columns):
    return "\n".join([header, *(",".join(map(str, row)) for row in zip(*columns, strict=True))])


@pytest.mark.parametrize("word", ["none", "None", "null", "nil", "absent"])
@pytest.mark.parametrize("numbers", [[0.8, 1.9, 2.6, 6.5], [1, 2, 3, 4]], ids=["float", "int"])
@pytest.mark.parametrize("gaps", [1, 3, 9])
def test_numbers_beside_a_word_for_nothing_may_be_absent(read, word, numbers, gaps):
    dataset = read(rows("range,action", numbers + [word] * gaps, "bbb" + "r" * (gaps + 1)))
    (spec,) = dataset.inputs
    assert (spec.type, spec.optional) == (type(numbers[0]).__name__, True)
    np.testing.assert_array_equal(dataset.states[:, 0], np.float32(numbers + [np.nan] * gaps))


def test_measurements_beside_another_word_are_refused_and_codes_are_names(read):
    with pytest.raises(UserError, match=r"line 5.*'far' is not a plain number"):
        read(rows("range,action", [0.8, 1.9, 26, "far", "far", "far"], "aabbbb"))
    doors = read(rows("doors,action", [2, 3, 4, "more", "more", "more"], "aabbbb"))
    assert doors.inputs[0].values == ("2", "3", "4", "more")


@pytest.mark.parametrize("name", ["1e3", "5E0", "+1", "1.10", "2.0", "007", "12345678901234567"])
def test_a_name_that_reads_as_a_number_stays_as_written(read, name):
    names = [name, "1.1", "hide"]
    dataset = read(rows("kind,hp,action", names * 3, range(9), names * 3))
    assert sorted(action.name for action in dataset.head.outputs) == sorted(names)
    assert sorted(dataset.inputs[0].values) == sorted(names)


def test_among_numbers_alone_a_printed_decimal_is_its_number(read):
    dataset = read(rows("hp,action", range(4), ["1.0", "1", "2.00", "1e3"]))
    assert [action.name for action in dataset.head.outputs] == ["1", "2", "1e3"]


@pytest.mark.parametrize("word", ["inf", "Infinity", "∞", "1.#INF", "-inf"])
def test_infinity_is_the_farthest_number(read, word):
    dataset = read(rows("ray,action", [1, 2, 0, word], "aabb"))
    farthest = np.finfo(np.float32).max * (-1 if "-" in word else 1)
    assert dataset.inputs[0].type == "float" and dataset.states[3, 0] == farthest


@pytest.mark.parametrize(
    ("second", "kinds"),
    [
        ([2, 0, 1, 1], {"groups": ["h", "v"], "buttons": [], "axes": []}),
        ([0, 1, 1, 0], {"groups": ["h"], "buttons": ["v"], "axes": []}),
        ([0.5, -1, 0, 1], {"groups": ["h"], "buttons": [], "axes": ["v"]}),
    ],
)
def test_each_of_several_targets_is_what_it_would_be_alone(read, second, kinds):
    head = read(rows("a,h,v", [0.1, 0.4, 0.9, 0.2], [0, 1, 2, 0], second), target=["h", "v"]).head
    assert {kind: [part.name for part in getattr(head, kind)] for kind in kinds} == kinds


def test_a_category_is_given_by_name_or_index_and_a_misspelling_is_an_error(command, tmp_path):
    (tmp_path / "cat.csv").write_text("enemy,action\norc,attack\ntroll,flee\nelf,talk\n")
    (tmp_path / "asked.csv").write_text("enemy\n2\n1\nelf\n")
    command("train", "cat.csv")
    decide = "decide", "outputs/cat/latest"
    assert command(*decide, "enemy=2", "--json").json["action"] == "flee"
    assert command(*decide, "--table", "asked.csv").out.split() == ["flee", "attack", "talk"]
    assert "troll" in command(*decide, "enemy=trol", fails=True).err
    assert "no value '3'" in command(*decide, "enemy=3", fails=True).err
    assert not command(*decide, "enemy=-1", "--json").json["in_range"]


@pytest.mark.parametrize("changes", [{}, {"target": "action"}])
def test_a_logs_bookkeeping_is_neither_an_input_nor_the_target(read, changes):
    x = [0.1, 0.4, 0.9, 0.2]
    log = rows("episode,x,action,reward,next_x,done", "0011", x, "abab", x, x, "0101")
    dataset = read(log, **changes)
    assert ([spec.name for spec in dataset.inputs], dataset.roles.targets) == (["x"], ["action"])
    assert dataset.moments.starts.tolist() == [True, False, True, False]
    named = read(log, target="action", derived={"gain": "prev(reward)"})
    assert [spec.name for spec in named.inputs] == ["x", "reward"]
