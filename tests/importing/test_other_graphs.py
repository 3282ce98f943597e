"""Graphs that are built here: the operators one by one, and files that must be refused."""

import numpy as np
import onnx
import pytest
from policy_graphs import GRAPHS, Maker, imported, normal, run

from npcbrain import UserError
from npcbrain.brain.limits import MAX_BRAIN_BYTES

HIDDEN = {
    "tanh": (lambda g, x: g.Tanh(x), "sigmoid", 6),
    "sigmoid": (lambda g, x: g.Sigmoid(x), "sigmoid", 6),
    "swish": (lambda g, x: g.Mul(g.Sigmoid(x), x), "swish", 6),
    "steep swish": (lambda g, x: g.Mul(x, g.Sigmoid(g.Mul(x, 1.702))), "swish", 6),
    "elu": (lambda g, x: g.Elu(x, alpha=0.7), "elu", 6),
    "selu": (lambda g, x: g.Selu(x), "elu", 6),
    "celu": (lambda g, x: g.Celu(x, alpha=2.0), "elu", 6),
    "leaky": (lambda g, x: g.LeakyRelu(x, alpha=0.2), "leaky_relu", 6),
    "prelu": (lambda g, x: g.PRelu(x, np.linspace(-0.5, 0.5, 6)), "relu", 12),
    "relu6": (lambda g, x: g.Clip(x, 0.0, 1.5), "relu", 12),
    "max": (lambda g, x: g.Max(0.0, x), "relu", 6),
    "min": (lambda g, x: g.Min(x, 0.5), "relu", 6),
    "hard sigmoid": (lambda g, x: g.HardSigmoid(x), "relu", 12),
    "batch norm": (
        lambda g, x: g.Relu(g.BatchNormalization(x, *g.random.random((4, 6)))),
        "relu",
        6,
    ),
}


def assert_same_logits(file, states=None, output="logits", **more):
    states = normal(4) if states is None else states
    brain = imported(file, kind="actions")
    wanted = run(file, output, obs=states, **more)
    assert brain.decide_many(states).logits == pytest.approx(wanted, rel=1e-4, abs=1e-4)
    return brain.record


@pytest.mark.parametrize("name", HIDDEN)
def test_an_activation_becomes_the_least_that_holds_it(name, tmp_path):
    function, activation, units = HIDDEN[name]
    g = Maker()
    first = function(g, g.dense("obs", 4, 6))
    file = g.save(tmp_path / "p.onnx", logits=g.dense(function(g, g.dense(first, 6, 6)), 6, 3))
    layers = assert_same_logits(file).layers
    assert [(each.activation, each.units) for each in layers[:2]] == [(activation, units)] * 2


@pytest.mark.parametrize("name", ["max", "swish", "leaky"])
def test_a_connection_skips_a_layer(name, tmp_path):
    g, function = Maker(), HIDDEN[name][0]
    first = function(g, g.dense("obs", 4, 6))
    joined = g.Concat(g.Add(first, function(g, g.dense(first, 6, 6))), "obs", axis=1)
    assert_same_logits(g.save(tmp_path / "p.onnx", logits=g.dense(joined, 10, 3)))


def test_a_duelling_net_and_a_value_head_that_no_brain_could_hold(tmp_path):
    g = Maker(13)
    body = g.Relu(g.dense("obs", 4, 6))
    gains, worth = g.net(body, 6, 3), g.net(body, 6, 1)
    q = g.Add(worth, g.Sub(gains, g.ReduceMean(gains, axes=[-1])))
    file = g.save(tmp_path / "p.onnx", value=g.Erf(g.net()), q_values=q)
    assert assert_same_logits(file, output="q_values").net == "4-6-12-3"
    assert imported(file).kind == "actions"


@pytest.mark.parametrize("opset", [9, 13])
def test_normalising_and_clipping_become_the_inputs_scale_and_range(opset, tmp_path):
    g, mean, deviation = Maker(opset), np.array([1e3, -2, 0, 5]), np.array([20, 0.5, 1, -3])
    scaled = g.Div(g.Sub("obs", mean), g.Sqrt(deviation**2) if opset == 9 else deviation)
    clipped = g.Clip(scaled, min=-2.0, max=2.0) if opset == 9 else g.Min(g.Max(scaled, -2.0), 2.0)
    file = g.save(tmp_path / "p.onnx", logits=g.net(clipped))
    record = assert_same_logits(file, (mean + deviation * normal(4)).astype("f"))
    assert record.net == "4-6-3"
    assert [(s.min, s.max, s.offset) for s in record.inputs[::3]] == [
        (960, 1040, 1000),
        (-1, 11, 5),
    ]


def test_an_input_that_never_varied_in_training_has_a_range_of_a_few_last_bits(tmp_path):
    g = Maker()
    scaled = g.Div(g.Sub("obs", [300.0, 0, 0, 0]), [2e-4, 1, 1, 1])
    file = g.save(tmp_path / "p.onnx", logits=g.net(g.Clip(scaled, -5.0, 5.0)))
    assert_same_logits(file, normal(4) * [0, 1, 1, 1] + [300, 0, 0, 0])


def test_an_input_that_is_also_read_unclipped_keeps_its_whole_range(tmp_path):
    g = Maker()
    both = g.Concat(g.Clip("obs", -1.0, 1.0), "obs", axis=1)
    record = assert_same_logits(g.save(tmp_path / "p.onnx", logits=g.net(both, 8)))
    assert record.inputs[0].max == 1e9


@pytest.mark.parametrize("shape", [[4], [1, 4], [8, 4], ["batch", 1, 2, 2]])
def test_any_batch_and_weights_on_either_side(shape, tmp_path):
    g, states = Maker(obs=shape), normal(4)
    first, second = g.random.normal(size=(5, 4)), g.random.normal(size=(5, 3))
    columns = g.Transpose(g.Reshape("obs", [-1, 4]))
    hidden = g.Relu(g.Transpose(g.MatMul(first, columns)))
    file = g.save(
        tmp_path / "p.onnx", logits=g.Gemm(hidden, second, [1.0] * 3, alpha=2.0, beta=0.5)
    )
    wanted = 2 * np.maximum(states @ first.T, 0) @ second + 0.5
    assert imported(file).decide_many(states).logits == pytest.approx(wanted, abs=1e-4)


def test_a_tensorflow_policy_whose_noise_is_an_input(tmp_path):
    g, states = Maker(9, obs=[None, 4], epsilon=[None, 2]), normal(4)
    mean = g.Add(g.MatMul(g.Tanh(g.dense("obs", 4, 6)), g.random.normal(size=(6, 2))), [0.1, 0.2])
    drawn = g.Add(mean, g.Mul(g.Softplus(g.net(outputs=2)), "epsilon"))
    file = g.save(tmp_path / "p.onnx", action=g.Div(g.Clip(drawn, min=-3.0, max=3.0), 3.0))
    wanted = run(file, "action", obs=states, epsilon=np.zeros((200, 2)))
    assert imported(file).decide_many(states).outputs == pytest.approx(wanted, abs=1e-5)


def test_a_softmax_written_out_and_a_tanh_scaled_to_its_range(tmp_path):
    g, states = Maker(), normal(4)
    powers = g.Exp(g.net())
    torque = g.Add(g.Mul(g.Tanh(g.net(outputs=1)), -2.0), 3.0)
    file = g.save(tmp_path / "p.onnx", p=g.Div(powers, g.ReduceSum(powers, [1])), torque=torque)
    brain = imported(file, outputs=["torque", "p"])
    wanted = run(file, "p", obs=states).argmax(axis=1), run(file, "torque", obs=states)
    assert brain.decide_many(states).outputs == pytest.approx(np.column_stack(wanted), abs=1e-5)
    assert [(axis.min, axis.max, axis.rest) for axis in brain.record.head.axes] == [(1, 5, 3)]


def test_a_steep_policy_gets_a_rate_at_which_learning_does_not_overshoot(tmp_path):
    g, state = Maker(), [2.0, -2.0, 1.0, 2.5]
    file = g.save(tmp_path / "p.onnx", action=g.Mul(g.net(g.dense("obs", 4, 4), outputs=1), 30.0))
    brain, errors = imported(file), []
    for _ in range(10):
        errors.append(abs(brain.decide(state).logits["axis0"]))
        brain = brain.after_learning(state, [0.0])
    assert errors == sorted(errors, reverse=True) and errors[-1] < 0.9 * errors[0]


def _attention(g):
    tokens = g.Reshape(g.dense("obs", 4, 4), [-1, 2, 2])
    shares = g.Softmax(g.MatMul(tokens, g.Transpose(tokens, perm=[0, 2, 1])))
    return g.net(g.Flatten(g.MatMul(shares, tokens)))


REFUSED = {
    r"a convolution \(Conv\)": lambda g: g.net(
        g.Flatten(g.Conv(g.Reshape("obs", [-1, 1, 4]), [[[1.0]]]))
    ),
    "attention": _attention,
    "reads its own state from 'state_ins'": lambda g: g.net(g.Add("obs", "state_ins")),
    "goes through LayerNormalization": lambda g: g.net(g.LayerNormalization("obs", [1.0] * 4)),
    "goes through Erf": lambda g: g.net(g.Mul("obs", g.Erf(g.dense("obs", 4, 4)))),
    "both relu and sigmoid": lambda g: g.Add(g.net(), g.dense(g.Tanh("obs"), 4, 3)),
    "skips a layer of tanh": lambda g: g.dense(g.Add("obs", g.Tanh("obs")), 4, 3),
    "NaN or infinite": lambda g: g.Mul(g.net(), np.nan),
    "far larger than a brain": lambda g: g.Add(
        g.net(), g.ReduceSum(g.ConstantOfShape([10**6, 10**6]))
    ),
    "more than 1,000,000 weights": lambda g: g.dense(
        g.Relu(g.dense(g.Relu(g.dense("obs", 4, 1000)), 1000, 1000)), 1000, 3
    ),
    "onnxruntime cannot run it": lambda g: g.net(inputs=5),
    # The trace takes a cast for plumbing, so only the comparison can find this one.
    "differs from onnxruntime in": lambda g: g.net(g.Cast(g.Cast("obs", to=7), to=1)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_no_brain_can_hold_is_refused_and_nothing_written(message, tmp_path):
    g = Maker(obs=["batch", 4], state_ins=["batch", 4])
    file = g.save(tmp_path / "p.onnx", logits=REFUSED[message](g))
    with pytest.raises(UserError, match=message):
        imported(file)


def test_a_damaged_file_gets_a_plain_error_wherever_it_is_damaged(tmp_path):
    content, file = (GRAPHS / "sb3_dqn.onnx").read_bytes(), tmp_path / "p.onnx"
    for cut in (0, 10, len(content) // 2):
        file.write_bytes(content[:cut])
        with pytest.raises(UserError, match="damaged"):
            imported(file)
    refused = 0
    for place in range(0, len(content), 97):
        file.write_bytes(content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :])
        try:
            imported(file)
        except UserError:
            refused += 1
    assert refused > 5


def test_a_huge_file_and_a_pointer_of_git_lfs(tmp_path):
    file = tmp_path / "p.onnx"
    file.write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(UserError, match="git lfs pull"):
        imported(file)
    with file.open("wb") as stream:
        stream.truncate(MAX_BRAIN_BYTES + 1)
    with pytest.raises(UserError, match="larger than a policy can be"):
        imported(file)


def test_weights_in_a_second_file_are_read_only_from_its_own_folder(tmp_path):
    g, folder = Maker(), tmp_path / "policy"
    folder.mkdir()
    file = g.save(folder / "p.onnx", external="p.data", logits=g.net())
    assert_same_logits(file)
    outside = (folder / "p.data").rename(tmp_path / "p.data")
    with pytest.raises(UserError, match="Put that file beside it"):
        imported(file)
    (folder / "link").symlink_to(outside)
    for place in ("../p.data", str(outside), "link"):
        model = onnx.load(file, load_external_data=False)
        for tensor in model.graph.initializer:
            tensor.external_data[0].value = place
        file.write_bytes(model.SerializeToString())
        with pytest.raises(UserError, match="outside its folder"):
            imported(file)
