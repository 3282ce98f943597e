"""`import --shrink`."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from policy_graphs import Maker, imported, normal

from npcbrain import Brain
from npcbrain.audit.space import Space
from npcbrain.brain.examples import Examples
from npcbrain.training.distilling import distil


def nearly_linear(file, weights, bias=0.0):
    """A wide net of swish units, which gives `obs @ weights + bias` and a little more."""
    weights = np.array(weights, float)
    g, spread = Maker(obs=["batch", len(weights)]), np.tile(np.eye(len(weights)), 8)
    sums = g.MatMul("obs", np.hstack([spread, -spread]))
    back = np.vstack([spread.T, -spread.T]) @ weights / 8
    back += g.random.normal(0, 1e-4, back.shape)
    return g.save(file, output=g.Add(g.MatMul(g.Mul(sums, g.Sigmoid(sums)), back), bias))


def test_a_designers_brain_keeps_every_state_and_row_in_fewer_weights(command, npc_run):
    shrunk = command("import", npc_run.folder, "--shrink", "--out", "small", "--json").json[
        "shrunk"
    ]
    small, record = Brain.load("small"), npc_run.brain.record
    assert small.record.weight_count < record.weight_count == shrunk["from_weights"]
    states = np.vstack([chunk for chunk, _ in Space(record).chunks()])
    assert (small.decide_many(states).outputs == npc_run.brain.decide_many(states).outputs).all()
    assert (shrunk["decisions"], shrunk["states"]) == (1, len(states))
    rows = Examples.beside(small.path, small.record)
    assert (small.decide_many(rows.states).outputs == rows.targets).all()


def test_groups_buttons_and_axes_are_kept_on_given_states_which_also_bound_the_inputs(command):
    file = nearly_linear(Path("wide.onnx"), np.random.default_rng(0).normal(size=(2, 5)), 0.3)
    task = "actions: [a, b, c]\nbuttons: {jump: {threshold: 0.7}}\naxes: [aim]"
    Path("task.yaml").write_text(task)
    np.savetxt("states.csv", normal(2, 0.7, rows=1000), delimiter=",", header="x0,x1", comments="")
    said = command(
        "import", file, "--task", "task.yaml", "--shrink", "--states", "states.csv", "--keep", 0.95
    )
    assert "of the decisions in 200 held-out rows" in said.out and "No range" not in said.err
    small, fresh = (
        Brain.load("outputs/task/latest"),
        np.random.default_rng(5).normal(0, 0.7, (2000, 2)),
    )
    assert (small.record.net, small.record.imported_activation) == ("2-5", None)
    gaps = np.abs(
        small.decide_many(fresh).outputs - imported(file, task).decide_many(fresh).outputs
    )
    assert (gaps <= 0.2).all(axis=1).mean() > 0.95


def test_a_brain_that_no_smaller_net_can_match_stays_as_it_is(command):
    g = Maker(obs=["batch", 1])
    bends = g.Relu(g.Add(g.MatMul("obs", [[1.0, -1.0]]), [-1.0, -1.0]))
    file = g.save(Path("valley.onnx"), output=g.Add(g.MatMul(bends, [[1.0], [1.0]]), -1.0))
    assert "not at all" in command("import", file, "--shrink", "--out", "same").out
    assert Brain.load("same").record.layers == imported(file).record.layers


def test_a_hidden_layer_learns_second_choices_where_the_game_masks(tmp_path):
    g = Maker(obs=["batch", 2])
    bent = g.MatMul(g.Relu(g.Concat("obs", g.Neg("obs"), axis=1)), np.tile([0.0, 1, 0], (4, 1)))
    logits = g.Add(bent, [50.0, 0.0, 1.5])  # The first action leads everywhere.
    teacher, states = imported(g.save(tmp_path / "p.onnx", logits=logits)), normal(2, 1, rows=2000)
    student = distil(teacher, teacher.record, [6], states[:1500], seed=0, masked=True)
    wanted, taken = (b.decide_many(states[1500:], ["1", "2"]).outputs for b in (teacher, student))
    assert 0.1 < (wanted == 1).mean() < 0.9
    assert (wanted == taken).mean() > 0.95


def test_axes_that_often_stand_at_their_ends_need_no_hidden_layer(tmp_path):
    file = nearly_linear(tmp_path / "p.onnx", [[1.5, -1.0], [0.5, 1.0]])
    teacher = imported(file, "axes: {x: {min: -1, max: 1}, y: {min: -1, max: 1}}")
    states = normal(2, 1, rows=2000)
    student = distil(teacher, teacher.record, [], states[:1500], seed=0)
    wanted, given = (brain.decide_many(states[1500:]).outputs for brain in (teacher, student))
    assert (abs(wanted) == 1).mean() > 0.45
    assert given == pytest.approx(wanted, abs=0.05)


class Homing(gymnasium.Env):
    """Each step costs the distance from 0, where the best push is the way back."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (1,))
    action_space = gymnasium.spaces.Box(-2, 2, (1,))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(-6, 6, 1).astype("f")
        return self.place, {}

    def step(self, action):
        self.place = self.place + action
        return self.place, 5 - float(abs(self.place[0])), False, False, {}


def test_the_reward_is_kept_in_a_game_which_also_gives_the_axis_its_range(command, monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Homing-v0", Homing, max_episode_steps=8)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    file = nearly_linear(Path("homing.onnx"), [[-1.0]])
    shrunk = command(
        "import", file, "--env", spec.id, "--shrink", "--episodes", 20, "--out", "small", "--json"
    ).json["shrunk"]
    small = Brain.load("small")
    assert small.record.net == "1-1"
    assert small.decide_many([[-5], [0.5]]).outputs.ravel() == pytest.approx([2, -0.5], abs=0.05)
    assert 35 < shrunk["mean_reward"] == pytest.approx(shrunk["from_mean_reward"], rel=0.01)
