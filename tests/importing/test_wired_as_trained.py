"""A policy is fed and read as its trainer did it. Each game here pays for one right action, which
a linear policy can give only if every column is in its place."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from policy_graphs import Maker, imported, normal, run

from npcbrain import Brain, UserError

STEPS = 6


def box(*shape, reach=1.0):
    return spaces.Box(-reach, reach, shape)


def ordered(**parts):
    return spaces.Dict(list(parts.items()))


def flat(space, value):
    return spaces.flatten(space, value).astype("f")


class Quiz(gymnasium.Env):
    """A step earns 1 if its action is `answer` of all that was seen in the episode."""

    def __init__(self, seen, actions, answer):
        self.observation_space, self.action_space, self.answer = seen, actions, answer

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.past = []
        return self.deal(), {}

    def deal(self):
        self.past.append(self.draw(self.observation_space))
        return self.past[-1]

    def draw(self, space):
        if isinstance(space, spaces.Dict):
            return {key: self.draw(part) for key, part in space.items()}
        if isinstance(space, spaces.Tuple):
            return tuple(map(self.draw, space))
        if isinstance(space, spaces.Box):
            return self.np_random.uniform(space.low, space.high).astype("f")
        return self.np_random.integers(getattr(space, "nvec", None if space.shape else space.n))

    def step(self, action):
        given, wanted = (flat(self.action_space, x) for x in (action, self.answer(self.past)))
        over = len(self.past) == STEPS
        return self.deal(), float(np.allclose(given, wanted, atol=1e-3)), over, False, {}


@pytest.fixture
def quiz(command, monkeypatch):
    """Registers a game, imports a policy into it, and gives what that printed."""

    def play(file, seen, actions, answer, *options, task=None):
        spec = gymnasium.envs.registration.EnvSpec("Quiz-v0", lambda: Quiz(seen, actions, answer))
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)
        if task:
            Path("task.yaml").write_text(task)
            options = (*options, "--task", "task.yaml")
        said = command("import", file, "--env", spec.id, "--episodes", 10, "--out", "run", *options)
        said.metrics = json.loads(Path("run/metrics.json").read_text())
        said.reward = said.metrics["mean_reward"]
        return said

    return play


def linear(outputs, **feeds):
    """A policy with these inputs, and its own answer to its columns."""
    g = Maker(**{name: ["batch", *np.ravel(shape).tolist()] for name, shape in feeds.items()})
    weights = g.random.normal(0, 0.5, (sum(np.prod(shape) for shape in feeds.values()), outputs))
    joined = g.Concat(*map(g.Flatten, feeds), axis=1)
    return g.save(
        Path("p.onnx"), output=g.MatMul(joined, weights)
    ), lambda x: np.hstack(x) @ weights


def evaluated(command, run="run"):
    return command("evaluate", run, "--env", "Quiz-v0", "--episodes", 5, "--json").json[
        "mean_reward"
    ]


KEYED = spaces.Dict(walker=box(2), coin=box(2), ammo=box(1))  # Gymnasium may sort them.


@pytest.mark.parametrize(
    ("feeds", "task"),
    [
        ({"walker": 2, "ammo": 1, "coin": 2}, None),
        ({"walker": 2, "ammo": 1, "coin": 2}, "inputs: [w0, w1, bullets, c0, c1]"),
        ({"walker": 2, "ammo": 1, "coin": 2}, "inputs: {coin: {min: -1, max: 1}}"),
        ({"walker": 2, "coin": 2}, None),
        ({"walker": 2}, None),
    ],
)
def test_inputs_are_paired_with_the_games_keys_by_name(feeds, task, quiz, command):
    file, net = linear(4, **feeds)

    def answer(past):
        return net([past[-1][key] for key in feeds]).argmax()

    said = quiz(file, KEYED, spaces.Discrete(4), answer, task=task)
    assert said.reward == evaluated(command) == STEPS
    assert "walker takes" in said.out and "(the game's walker_1)" in said.out
    assert "checked" in said.out and said.metrics["verdict"] is None


def test_a_keyed_policy_finds_its_keys_when_it_meets_its_game_only_later(quiz, command):
    file, net = linear(4, walker=2, ammo=1, coin=2)

    def answer(past):
        return net([past[-1][k] for k in ("walker", "ammo", "coin")]).argmax()

    said = command("import", file, "--as", "actions", "--out", "blind")
    assert "checked" not in said.out
    Path("task.yaml").write_text("inputs: [coin_0, coin_1, ammo, walker.x, walker.y]")
    command("import", file, "--as", "actions", "--task", "task.yaml", "--out", "named")
    assert (
        quiz(file, KEYED, spaces.Discrete(4), answer, "--task", "blind/task.yaml").reward == STEPS
    )
    assert Brain.load("run").input_names[0] == "walker_0"
    assert evaluated(command, "blind") == evaluated(command, "named") == STEPS


def test_one_joined_input_takes_the_keys_in_the_order_of_the_task(quiz):
    file, net = linear(4, obs=5)

    def answer(past):
        return net([past[-1][k] for k in ("coin", "ammo", "walker")]).argmax()

    said = quiz(file, KEYED, spaces.Discrete(4), answer, task="inputs: [coin, ammo, walker]")
    assert said.reward == STEPS


def test_inputs_with_other_names_take_the_parts_that_have_their_sizes(quiz):
    file, net = linear(4, first=3, second=1)
    seen, answer = spaces.Tuple([box(1), box(3)]), lambda past: net(past[-1][::-1]).argmax()
    assert quiz(file, seen, spaces.Discrete(4), answer).reward == STEPS


def test_a_flattened_space_has_a_column_for_each_value_of_a_category(quiz):
    seen = ordered(tile=spaces.Discrete(3), hands=spaces.MultiDiscrete([2, 3]), far=box(1))
    file, net = linear(4, obs=9)

    def answer(past):
        return net([flat(seen, past[-1])]).argmax()

    assert quiz(file, seen, spaces.Discrete(4), answer).reward == STEPS


def stacked(frames, count):
    """As `VecFrameStack` has them."""
    return np.concatenate([*[0 * frames[0]] * count, *frames][-count:], axis=-1).ravel()


@pytest.mark.parametrize(
    "task",
    [
        None,
        "inputs: [x, y]\nstack: 4",
        "inputs: [x, y]\nderived: {a: prev(x), b: prev(a), c: 'prev(x, 3)',"
        " d: prev(y), e: 'prev(y, 2)', f: prev(e)}",
    ],
)
def test_frames_are_stacked_from_the_oldest_on_and_start_with_zeros(task, quiz, command):
    file, net = linear(4, obs=8)

    def answer(past):
        return net([stacked(past, 4)]).argmax()

    said = quiz(file, box(2), spaces.Discrete(4), answer, task=task)
    assert said.reward == STEPS and "in 4 frames" in said.out
    assert len(Brain.load("run").input_names) == 2
    command("import", file, "--as", "actions", "--task", "run/task.yaml", "--out", "again")
    assert evaluated(command, "again") == STEPS


@pytest.mark.parametrize("feeds", [{"walker": 6, "coin": 6}, {"walker": 6, "coin": 2}, {"obs": 12}])
def test_each_key_is_stacked_by_itself(feeds, quiz):
    file, net = linear(4, **feeds)
    counts = {"walker": 3, "coin": feeds.get("coin", 6) // 2}

    def answer(past):
        return net([stacked([x[k] for x in past], n) for k, n in counts.items()]).argmax()

    seen = ordered(walker=box(2), coin=box(2))
    assert quiz(file, seen, spaces.Discrete(4), answer).reward == STEPS


def test_a_matrix_is_stacked_row_by_row(quiz):
    file, net = linear(4, obs=(2, 6))

    def answer(past):
        return net([stacked(past, 3)]).argmax()

    assert quiz(file, box(2, 2), spaces.Discrete(4), answer).reward == STEPS


def test_a_policy_with_the_newest_frame_first_keeps_the_order_of_its_task(quiz):
    file, net = linear(4, obs=2)

    def answer(past):
        return net([past[-1], past[-2:][0]]).argmax()

    task = "inputs: [x]\nderived: {before: prev(x)}"
    assert quiz(file, box(1), spaces.Discrete(4), answer, task=task).reward == STEPS


def test_normalised_and_one_hot_frames_are_zeros_to_the_policy_before_the_episode(command):
    g = Maker(rays=["batch", 9], body=["batch", 1])
    clipped = g.Clip(g.Concat("rays", "body", axis=1), -2.0, 2.0)
    file = g.save(Path("p.onnx"), logits=g.net(clipped, 10))
    Path("task.yaml").write_text("""
        stack: {rays: 3}
        inputs:
          far: {min: 40, max: 200, mean: 90, deviation: 20}
          tag: {values: [wall, goal]}
          speed: {min: -9, max: 9, mean: 1, deviation: 2}
    """)
    command("import", file, "--task", "task.yaml", "--out", "run")
    character, random, past = Brain.load("run").spawn(), np.random.default_rng(0), []
    for _ in range(20):
        far, tag, speed = random.uniform(40, 200), random.integers(2), random.uniform(-9, 9)
        past.append(np.array([(far - 90) / 20, tag == 0, tag == 1]))
        wanted = run(file, "logits", rays=[stacked(past, 3)], body=[[(speed - 1) / 2]])[0]
        logits = character.decide([far, tag, speed]).logits
        assert [*logits.values()] == pytest.approx(wanted, abs=1e-4)
    assert "passed" in command("export", "run", "--to", "onnx", "--verify").out


@pytest.mark.parametrize("normalised_first", [True, False])
def test_frames_start_with_zeros_before_or_after_the_normalisation(normalised_first, quiz):
    file, net = linear(1, obs=3)

    def answer(past):
        if normalised_first:
            return net([stacked([(x - 5) / 8 for x in past], 3)]).clip(-1, 1)
        return net([(stacked(past, 3) - 5) / 8]).clip(-1, 1)

    task = "inputs: {x: {mean: 5, deviation: 8}}"
    assert quiz(file, spaces.Box(4, 6, (1,)), box(1), answer, task=task).reward == STEPS


def test_training_refuses_what_only_an_import_reads(command):
    Path("rows.csv").write_text("x,action\n0,wait\n1,go\n")
    for setting in ("task.stack=2", "task.inputs.x.mean=5"):
        assert "only for `npcbrain import`" in command("train", "rows.csv", setting, fails=True).err


def test_a_policy_that_lost_its_normalisation_leads_with_how_it_plays(quiz):
    file, net = linear(2, obs=1)
    game = spaces.Box(0, 100, (1,)), spaces.Discrete(2), lambda past: net([past[-1] - 50]).argmax()
    said = quiz(file, *game)
    assert said.out.startswith(said.metrics["verdict"]) and "checked" not in said.out
    assert "no better than chance" in said.out and "`mean` and `deviation`" in said.out
    assert said.metrics["baselines"] == pytest.approx({"random": 3, "constant": 3}, abs=1)
    assert said.metrics["evaluation_steps"] >= 3 * 10 * STEPS
    for name in ("x0", "health"):
        said = quiz(file, *game, task=f"inputs: {{{name}: {{mean: 50, deviation: 29}}}}")
        assert (said.reward, said.metrics["verdict"]) == (STEPS, None)


def by_godot(y):
    return {"gas": y[:2].clip(-1, 1), "jump": int(y[2] > 0), "turn": y[3:].clip(-1, 1)}


def by_scores(y):
    return {"gas": y[:2].clip(-1, 1), "jump": y[2:4].argmax(), "turn": y[4:].clip(-1, 1)}


def by_rllib(y):
    return {"gas": y[:2].clip(-1, 1), "jump": y[4:6].argmax(), "turn": y[6:7].clip(-1, 1)}


@pytest.mark.parametrize(
    "task", [None, "buttons: [jump]", "axes: [turn, gas_0, gas_1]", "groups: {leap: [no, yes]}"]
)
def test_one_column_for_a_choice_of_two_lies_between_the_axes(task, quiz):
    file, net = linear(4, obs=3)
    actions = ordered(gas=box(2), jump=spaces.Discrete(2), turn=box(1))
    said = quiz(file, box(3), actions, lambda past: by_godot(net(past[-1:])), task=task)
    assert said.reward == STEPS and "turn: column 3" in said.out


@pytest.mark.parametrize(("columns", "reading"), [(5, by_scores), (8, by_rllib)])
def test_scores_and_deviations_follow_the_games_keys(columns, reading, quiz):
    file, net = linear(columns, obs=3)
    actions = ordered(gas=box(2), jump=spaces.Discrete(2), turn=box(1))
    assert quiz(file, box(3), actions, lambda past: reading(net(past[-1:]))).reward == STEPS


def test_rllib_in_a_tuple_whose_box_is_wider_than_its_means(quiz):
    file, net = linear(11, obs=3)
    actions = spaces.Tuple([box(1, reach=2), spaces.MultiDiscrete([2, 3]), box(2)])

    def answer(past):
        y = net(past[-1:])
        return (
            2 * y[:1].clip(-1, 1),
            np.array([y[2:4].argmax(), y[4:7].argmax()]),
            y[7:9].clip(-1, 1),
        )

    said = quiz(file, box(3), actions, answer)
    assert said.reward == STEPS and "(deviations): columns 1, 9, 10" in said.out


def test_the_game_judges_between_its_own_order_and_the_tasks(quiz):
    file, net = linear(4, obs=3)
    actions = ordered(gas=box(1), way=spaces.Discrete(3))

    def answer(past):
        return {"way": net(past[-1:])[:3].argmax(), "gas": net(past[-1:])[3:].clip(-1, 1)}

    assert quiz(file, box(3), actions, answer, task="groups: [way]\naxes: [gas]").reward == STEPS


def test_outputs_that_are_named_after_the_games_keys(quiz):
    g = Maker(obs=["batch", 3])
    file = g.save(
        Path("p.onnx"), way=g.MatMul("obs", np.eye(3)), gas=g.MatMul("obs", [[0.0], [1], [0]])
    )

    def answer(past):
        return {"gas": past[-1][1:2], "way": past[-1].argmax()}

    assert quiz(file, box(3), ordered(gas=box(1), way=spaces.Discrete(3)), answer).reward == STEPS


def test_with_no_game_columns_go_in_the_order_in_which_the_task_is_written(tmp_path):
    g, states = Maker(), normal(4)
    file = g.save(tmp_path / "p.onnx", output=g.net(outputs=4))
    y = run(file, "output", obs=states)
    made = imported(file, "axes: [gas]\nbuttons: [fire]\nactions: [a, b]").decide_many(states)
    wanted = y[:, 2:].argmax(axis=1), y[:, 1] > 0, y[:, 0].clip(-1, 1)
    assert made.outputs == pytest.approx(np.column_stack(wanted), abs=1e-5)
    made = imported(file, "axes: [gas]\nactions: [a, b]").decide_many(states)  # and a deviation
    assert made.outputs == pytest.approx(np.column_stack(wanted[::2]), abs=1e-5)
    with pytest.raises(UserError, match="depend on the keys of the action space"):
        imported(file, "axes: [gas, turn]")


def test_a_state_that_changes_nothing_is_no_recurrence(tmp_path):
    g, states = Maker(obs=["batch", 4], state_ins=[1]), normal(4)
    file = g.save(tmp_path / "p.onnx", logits=g.Add(g.net(), g.Mul("state_ins", 0.0)))
    wanted = run(file, "logits", obs=states, state_ins=np.ones(200))
    assert imported(file).decide_many(states).logits == pytest.approx(wanted, abs=1e-5)


class Corridor(gymnasium.Env):
    """Three cells that look alike, the second with its controls swapped: only draws get out."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.cell = 0
        return np.ones(1, "f"), {}

    def step(self, action):
        self.cell = max(0, self.cell + (2 * action - 1) * (-1 if self.cell == 1 else 1))
        return np.ones(1, "f"), -1.0, self.cell == 3, False, {}


def test_a_policy_draws_if_its_graph_or_its_task_says_so_or_if_it_plays_better(
    command, monkeypatch
):
    spec = gymnasium.envs.registration.EnvSpec("Quiz-v0", Corridor, max_episode_steps=100)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    g = Maker(x=["batch", 1])
    logits = g.MatMul("x", [[0, 0.35]])
    scores = g.save(Path("scores.onnx"), logits=logits)
    drawn = g.save(Path("drawn.onnx"), action=g.Multinomial(logits))
    assert imported(drawn).record.sample and imported(scores, "sample: true").record.sample
    assert not (imported(scores).record.sample or imported(drawn, "sample: false").record.sample)
    said = command("import", scores, "--env", spec.id, "--out", "run", "--json").json
    assert said["sample"] and said["mean_reward"] == pytest.approx(-12, abs=3)
    assert evaluated(command) > -40


def test_a_shrunk_brain_stays_wired_to_the_games_keys(quiz, command):
    g = Maker(walker=["batch", 1], coin=["batch", 1])
    wide = g.MatMul(g.Concat("walker", "coin", axis=1), np.tile([[1.0, -1], [-1, 1]], 4))
    file = g.save(Path("p.onnx"), logits=g.MatMul(g.Relu(wide), np.tile(np.eye(2), (4, 1))))
    seen, answer = (
        ordered(coin=box(1), walker=box(1)),
        lambda p: int(p[-1]["coin"][0] > p[-1]["walker"][0]),
    )
    said = quiz(
        file, seen, spaces.Discrete(2), answer, "--shrink", "--keep", 0.9, task="inputs: [w, c]"
    )
    assert said.metrics["shrunk"]["smaller"] and said.reward > 0.9 * STEPS


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ("inputs: [a, b]", "add `stack: N`"),
        ("inputs: [a]\nstack: 3", "1 inputs in each frame"),
        ("stack: {rays: 2}", "has no input 'rays'"),
        ("inputs: {'x*': {deviation: 0}}", "deviation"),
    ],
)
def test_frames_that_do_not_fit_are_refused(task, message, tmp_path):
    g = Maker()
    with pytest.raises(UserError, match=message):
        imported(g.save(tmp_path / "p.onnx", logits=g.net()), task)


def test_the_games_arguments_are_kept_for_evaluate(command, monkeypatch):
    file, net = linear(4, obs=3)

    def make(width=1):
        return Quiz(box(width), spaces.Discrete(4), lambda past: net(past[-1:]).argmax())

    spec = gymnasium.envs.registration.EnvSpec("Quiz-v0", make)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    command(
        "import", file, "--env", spec.id, "--env-kwarg", "width=3", "--episodes", 4, "--out", "run"
    )
    assert evaluated(command) == STEPS
