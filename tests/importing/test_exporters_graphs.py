"""Graphs that ML-Agents, Godot RL Agents and stable-baselines3 wrote."""

import json

import numpy as np
import pytest
from policy_graphs import GRAPHS, imported, normal, run

from npcbrain import UserError

PREDICTED = json.loads((GRAPHS / "predicted.json").read_text())
TASKS = {
    "godot_ppo_groups": "groups: {move: [a, b, c], jump: [no, yes]}",
    "godot_ppo_axes": "kind: axes",
}


@pytest.mark.parametrize("name", PREDICTED)
def test_a_brain_decides_as_the_tool_itself_predicted(name):
    brain, (states, decisions) = (
        imported(GRAPHS / f"{name}.onnx", TASKS.get(name, "")),
        PREDICTED[name].values(),
    )
    outputs = brain.decide_many(states).outputs
    assert outputs.reshape(len(states), -1) * 1.0 == pytest.approx(np.array(decisions), abs=1e-5)
    assert brain.decide(states[0]).results == pytest.approx(decisions[0], abs=1e-5)


def masks(sizes, rows=200):
    drawn = [np.random.default_rng(size).random((rows, size)) for size in sizes]
    return np.hstack([(each > 0.5) | (each == each.max(axis=1, keepdims=True)) for each in drawn])


@pytest.mark.parametrize("name", ["mlagents_hybrid", "mlagents_hybrid_dynamo"])
def test_branches_masks_and_axes_of_ml_agents_also_past_the_normalisers_clip(name):
    file, states, allowed = GRAPHS / f"{name}.onnx", normal(5, 6), masks([3, 2])
    given = {"obs_0": states[:, :3], "obs_1": states[:, 3:], "action_masks": allowed}
    given["recurrent_in"] = np.zeros((200, 1, 0))
    wanted = [run(file, f"deterministic_{k}_actions", **given) for k in ("discrete", "continuous")]
    brain = imported(file)
    made = brain.decide_many(states, np.pad(allowed, ((0, 0), (0, 2)), constant_values=True))
    assert made.outputs == pytest.approx(np.hstack(wanted), abs=1e-5)
    assert 0 < made.in_range.mean() < 1
    assert (made.outputs != brain.decide_many(states).outputs).any()
    assert brain.output_names[2:] == ("group0.2", "group1.0", "group1.1", "axis0", "axis1")
    assert imported(file, kind="axes").decide_many(states).outputs == pytest.approx(
        wanted[1], abs=1e-5
    )


def test_the_log_probabilities_of_an_early_ml_agents_become_its_branches():
    file, states, allowed = GRAPHS / "mlagents_0.22_branches.onnx", normal(5), masks([3, 2, 3])
    logs = run(file, "action", vector_observation=states, action_masks=allowed)
    wanted = [part.argmax(axis=1) for part in np.hsplit(np.where(allowed, logs, -np.inf), [3, 5])]
    assert (imported(file).decide_many(states, allowed).outputs == np.transpose(wanted)).all()


def test_an_ml_agents_that_only_samples_gives_the_middle_of_its_draws():
    file, draws = GRAPHS / "mlagents_0.27_hybrid.onnx", 1500
    state = np.repeat(normal(5)[:1], draws, axis=0)
    given = {"obs_0": state[:, :3], "obs_1": state[:, 3:], "action_masks": np.ones((draws, 5))}
    decision = imported(file).decide(state[0])
    actions = run(file, "discrete_actions", **given)[:, 0].astype(int)
    # onnxruntime seeds itself, so the room is more than six standard errors.
    assert np.bincount(actions, minlength=3) / draws == pytest.approx(
        [*decision.scores.values()][:3], abs=0.09
    )
    medians = np.median(run(file, "continuous_actions", **given), axis=0)
    assert medians == pytest.approx([*decision.axes.values()], abs=0.25)


def test_the_tanh_that_ml_agents_leaves_out_of_a_deterministic_sac_is_put_back():
    file, states = GRAPHS / "mlagents_sac.onnx", normal(4)
    means = run(file, "deterministic_continuous_actions", obs_0=states)
    assert imported(file).decide_many(states).outputs == pytest.approx(np.tanh(means), abs=1e-5)


def test_a_recurrent_policy_is_refused_by_name():
    with pytest.raises(UserError, match=r"a recurrent net \(LSTM\)"):
        imported(GRAPHS / "mlagents_lstm.onnx")


def test_numbers_that_could_be_actions_or_axes_are_not_guessed_at():
    with pytest.raises(UserError, match=r"--as actions.*--as axes.*groups"):
        imported(GRAPHS / "godot_ppo_groups.onnx")
