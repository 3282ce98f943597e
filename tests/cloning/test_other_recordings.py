"""The recordings of ML-Agents, Godot RL Agents and NumPy. In each, the action follows x's sign."""

import json
import struct

import numpy as np
import pytest

from npcbrain import UserError
from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.task import load_task

SEEN = [[[0.5, 1], [-0.25, 2], [0.75, 3], [9, 9]], [[-0.5, 4], [0.125, 5], [9, 9]]]
DONE = [[int(x > 0) for x, _ in episode[:-1]] for episode in SEEN]


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def floats(*numbers):
    return struct.pack(f"<{len(numbers)}f", *numbers)


def demo(file, behaviour=None, action=lambda n: field(7, varint(n)), sensor=None):
    records = []
    for seen, done in zip(SEEN, DONE, strict=True):
        for step, (row, led) in enumerate(zip(seen, [0, *done], strict=True)):
            agent = field(13, sensor or field(4, field(1, floats(*row))))
            agent += field(8, 1) if step == len(done) else b""
            records.append(field(1, agent) + field(2, action(led)))
    messages = [field(3, len(records)), behaviour or field(9, field(3, b"\2")), *records]
    header, *rest = (varint(len(message)) + message for message in messages)
    file.write_bytes(header.ljust(33, b"\0") + b"".join(rest) + b"\7left")


def old_demo(file):
    demo(file, field(3, b"\2"), lambda n: field(1, floats(n)))


def godot(file):
    file.write_text(
        json.dumps([[x, [[n] for n in own]] for x, own in zip(SEEN, DONE, strict=True)])
    )


def rollouts(file):
    infos = np.array([{}], object)
    np.savez(file, obs=np.vstack(SEEN), acts=np.hstack(DONE), indices=[3], infos=infos)


def transitions(file):
    seen = np.vstack([episode[:-1] for episode in SEEN])
    np.savez(file, observations=seen, actions=np.hstack(DONE), terminals=[0, 0, 1, 0, 1])


def read(file):
    return load_dataset(load_task(file, {}))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.demo", demo),
        ("a.demo", old_demo),
        ("a.json", godot),
        ("a.npz", rollouts),
        ("a.npz", transitions),
    ],
)
def test_each_action_stands_beside_the_observation_that_it_answered(tmp_path, name, write):
    write(tmp_path / name)
    dataset = read(tmp_path / name)
    assert dataset.states.tolist() == [*SEEN[0][:-1], *SEEN[1][:-1]]
    assert dataset.head.columns(dataset.targets) == [["1", "0", "1", "0", "1"]]
    assert dataset.moments.starts.tolist() == [True, False, False, True, False]


def test_a_demos_axes_stay_axes_though_a_keyboard_moved_them(tmp_path):
    both = field(9, field(1, 1) + field(3, b"\2\3"))
    demo(tmp_path / "a.demo", both, lambda n: field(6, floats(-n)) + field(7, bytes([n, 2])))
    head = (dataset := read(tmp_path / "a.demo")).head
    assert [len(group.actions) for group in head.groups] == [2, 3] and len(head.axes) == 1
    assert dataset.targets[0].tolist() == [1, 2, -1]


def test_a_plain_array_is_a_table(tmp_path):
    np.save(tmp_path / "a.npy", [[0.5, 1], [-0.25, 0]])
    assert read(tmp_path / "a.npy").states.tolist() == [[0.5], [-0.25]]


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.npy", lambda file: np.save(file, np.array([{}], object)), "never loaded"),
        (
            "a.npz",
            lambda file: np.savez(file, obs=np.ones((9, 2)), acts=[1]),
            "9 observations for 1",
        ),
        ("a.npz", lambda file: np.savez(file, a=[1], b=[1, 2]), "a row for each decision"),
        ("a.demo", lambda file: demo(file, sensor=field(3, b"PNG")), "pictures"),
        ("a.demo", lambda file: file.write_text("x,action\n1,go\n"), "no recording of ML-Agents"),
        ("a.bin", lambda file: file.write_bytes(bytes(range(256)) * 4), "is no text"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(UserError, match=message) as error:
        read(tmp_path / name)
    assert "encoding" not in str(error.value)


@pytest.mark.parametrize("write", [demo, rollouts])
def test_a_damaged_file_is_read_or_refused(tmp_path, write):
    write(file := tmp_path / ("a.demo" if write is demo else "a.npz"))
    whole, random, refused = file.read_bytes(), np.random.default_rng(0), 0
    for _ in range(150):
        damaged = bytearray(whole)
        damaged[random.integers(len(whole))] = random.integers(256)
        file.write_bytes(damaged)
        try:
            read(file)
        except UserError:
            refused += 1
    assert 0 < refused < 150
