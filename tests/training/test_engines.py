"""Autograd with `torch.optim` is the reference for every other way to update weights."""

import numpy as np
import pytest
import torch
from random_tables import fit, flat, prepare, random_dataset
from torch.nn.functional import linear

from npcbrain import UserError
from npcbrain.training import module
from npcbrain.training.engines import hardware, kernels, triton_engine
from npcbrain.training.engines.flat_net import FlatNet
from npcbrain.training.engines.hardware import choose_hardware
from npcbrain.training.engines.kernels import shuffle
from npcbrain.training.fit import Fitter
from npcbrain.training.models import starting_weights, to_brain
from npcbrain.training.settings import preset
from npcbrain.training.spec import FitSpec

# Sizes on both sides of the kernels' 16 lanes, and batches that do not divide the 50 rows.
RELU = {"hidden": [19, 7]}
BATCHES = {"batch_size": 12, "weight_decay": 1e-3, "l1": 0.0, "optimizer": "sgd"}
ADAM = BATCHES | {"optimizer": "adam"}
CASES = {
    "bpn": ("actions", "bpn", {}, {}),
    "bpn, three hidden layers": ("actions", "bpn", {"hidden": [17, 5, 33]}, {}),
    "bpn, no hidden layer": ("axes", "bpn", {"hidden": []}, {}),
    "bpn, buttons": ("buttons", "bpn", {}, {}),
    "mlp": ("actions", "mlp", RELU, BATCHES),
    "mlp, buttons": ("buttons", "mlp", RELU, BATCHES),
    "mlp, axes": ("axes", "mlp", {"hidden": [19], "activation": "sigmoid"}, BATCHES | {"lr": 0.01}),
    "mlp, adam": ("actions", "mlp", RELU, ADAM),
    "mlp, adam on axes": ("axes", "mlp", RELU, ADAM | {"momentum": 0.5, "lr": 0.01}),
    "mlp, mixed": ("mixed", "mlp", RELU, BATCHES),
    "bpn, mixed": ("mixed", "bpn", {}, {}),
    "mixed, by example": ("mixed", "bpn", {"loss": "cross_entropy"}, {}),
    "relu, by example": ("actions", "bpn", {"activation": "relu", "loss": "cross_entropy"}, {}),
    "winner-take-all": ("actions", "competitive", {}, {}),
    "glvq": ("actions", "competitive", {"units_per_action": 6}, {}),
    "risk": ("two actions", "risk", {}, {}),
}


def case(folder, name, smooth=False, **train):
    kind, model, shape, own = CASES[name]
    shape = shape | {"activation": "sigmoid"} if smooth else shape
    return prepare(random_dataset(folder, kind), model, shape, **own | train)


def start_of(data, settings):
    spec = FitSpec("test", settings, 0, np.arange(len(data)))
    return starting_weights(data, settings, spec.rows, spec.random(0))


def by_both_engines(data, settings):
    return (fit(data, settings.changed(engine=e))[0] for e in ("fused", "autograd"))


# A ReLU's slope jumps at 0. In a long run some sum comes within rounding of 0, and then the engines
# may take different slopes for one update. So long runs of such nets are given sigmoids, and the
# ReLU itself is compared in short ones.
KINKED = ("mlp", "mlp, adam", "mlp, adam on axes", "mlp, mixed", "mlp, buttons", "relu, by example")


@pytest.mark.parametrize("name", CASES)
def test_fused_and_autograd_agree_after_a_thousand_updates(tmp_path, name):
    epochs = 200 if name.startswith("mlp") else 20
    data, settings = case(tmp_path, name, smooth=name in KINKED, epochs=epochs)
    fused, reference = by_both_engines(data, settings)
    assert fused.updates == reference.updates == 1000
    assert np.abs(flat(reference.layers) - flat(start_of(data, settings))).max() > 0.1
    assert flat(fused.layers) == pytest.approx(flat(reference.layers), rel=1e-4, abs=2e-5)


@pytest.mark.parametrize("name", KINKED)
def test_fused_and_autograd_agree_on_relu(tmp_path, name):
    data, settings = case(tmp_path, name, epochs=10 if name.startswith("mlp") else 1)
    fused, reference = by_both_engines(data, settings)
    assert np.abs(flat(reference.layers) - flat(start_of(data, settings))).max() > 0.1
    assert flat(fused.layers) == pytest.approx(flat(reference.layers), abs=5e-6)


def test_fused_and_autograd_agree_on_the_l1_penalty(tmp_path):
    # Its slope flips as a weight passes 0, which magnifies rounding, so this run is a short one.
    data, settings = case(tmp_path, "mlp", epochs=3, l1=0.01)
    fused, reference = by_both_engines(data, settings)
    (unpenalised,) = fit(data, settings.changed(l1=0.0))
    assert flat(fused.layers) == pytest.approx(flat(reference.layers), abs=1e-4)
    assert np.abs(flat(fused.layers) - flat(unpenalised.layers)).max() > 5e-3


@pytest.mark.parametrize("name", ["mlp, adam on axes", "mlp, mixed"])
def test_fused_and_autograd_agree_on_axes_that_are_clamped(tmp_path, name):
    data, settings = case(tmp_path, name, smooth=True, epochs=60, optimizer="adam", lr=0.02)
    data.targets[:, -1] = (3 * data.targets[:, -1]).clip(-1, 1)
    (plain,), data.clamped = fit(data, settings), True
    fused, reference = by_both_engines(data, settings)
    assert flat(fused.layers) == pytest.approx(flat(reference.layers), abs=1e-4)
    assert np.abs(flat(fused.layers) - flat(plain.layers)).max() > 0.01


def test_every_engine_clips_as_torch_does(tmp_path):
    plain = {"batch_size": 50, "momentum": 0.0, "weight_decay": 0.0, "lr": 1.0}
    data, settings = case(tmp_path, "mlp", epochs=1, clip=0.01, **plain)
    start = flat(start_of(data, settings))
    free = torch.tensor(flat(fit(data, settings.changed(clip=None))[0].layers) - start)
    holder = torch.zeros_like(free)
    holder.grad = free
    assert torch.nn.utils.clip_grad_norm_(holder, 0.01) > 0.1
    for name in ("fused", "autograd", "stacked"):
        first, _ = fit(data, settings.changed(engine=name), (0, 1))
        assert flat(first.layers) - start == pytest.approx(holder.grad.numpy(), abs=2e-7)


def test_a_fit_goes_on_from_given_weights(tmp_path):
    steady = {"batch_size": 50, "momentum": 0.0, "schedule": "constant"}
    data, settings = case(tmp_path, "mlp", epochs=3, **steady)
    (half,), (whole,) = fit(data, settings), fit(data, settings.changed(epochs=6))
    on = Fitter(data).fit_one(FitSpec("on", settings, 0, np.arange(50), initial=half.layers))
    assert flat(on.layers) == pytest.approx(flat(whole.layers), abs=1e-5)
    assert flat(on.layers) != pytest.approx(flat(half.layers), abs=1e-3)


@pytest.mark.parametrize(
    ("code", "activate"), [(kernels.RELU, torch.relu), (kernels.TANH, torch.tanh)]
)
def test_the_batch_kernels_one_by_one_follow_torch(code, activate):
    net, random = FlatNet([5, 19, 3], code, 32), np.random.default_rng(0)
    for array in (part for layer in net.layers() for part in layer):
        array[:] = random.normal(0, 0.4, array.shape)
    twin = torch.tensor(net.weights, requires_grad=True)
    adam = torch.optim.Adam([twin], lr=0.01, eps=1e-5)
    for size in (1, 0.001, 0.1):
        rows = np.pad(random.normal(size=(32, 5)).astype("f"), ((0, 0), (0, 11)))
        slopes, extra = random.normal(0, size, (32, 3)).astype("f"), np.float32(size)
        first, last = net.layers(twin)
        sums = linear(activate(linear(torch.tensor(rows[:, :5]), *first)), *last)
        adam.zero_grad()
        ((sums * torch.tensor(slopes)).sum() + extra * twin[net.length]).backward()
        assert net.forward(rows)[:, :3] == pytest.approx(sums.detach().numpy(), abs=1e-5)
        net.deltas[:, :3], net.extra_gradient[0] = slopes, extra
        net.backward(rows)
        assert net.gradient == pytest.approx(twin.grad.numpy(), abs=1e-4 * size)
        torch.nn.utils.clip_grad_norm_([twin], 0.5)
        adam.step()
        net.adam(0.01, 0.5, 1e-5)
    assert net.weights == pytest.approx(twin.detach().numpy(), abs=1e-5)


def test_ddp_has_no_table_to_broadcast(tmp_path):
    data, settings = case(tmp_path, "mlp", epochs=1)
    spec = FitSpec("test", settings, 0, np.arange(len(data)))
    assert not list(module.BrainModule(hardware.ENGINES["autograd"](data, [spec])).buffers())


@pytest.mark.parametrize("name", CASES)
def test_a_stack_learns_what_its_nets_learn_one_by_one(tmp_path, name):
    data, settings = case(tmp_path, name, epochs=2)
    stacked, singly = (
        fit(data, settings.changed(engine=e), range(3)) for e in ("stacked", "fused")
    )
    for ours, wanted in zip(stacked, singly, strict=True):
        assert flat(ours.layers) == pytest.approx(flat(wanted.layers), abs=1e-5)
    assert not np.allclose(flat(stacked[0].layers), flat(stacked[1].layers))


@pytest.mark.parametrize("name", CASES)
def test_learning_in_the_game_is_one_step_of_sgd(tmp_path, name):
    kind, model, shape, _ = CASES[name]
    dataset = random_dataset(tmp_path, kind)
    dataset.weights[:] = 1
    dataset.task = dataset.task.model_copy(update={"balance": "none"})
    plain = {"batch_size": 1, "momentum": 0, "weight_decay": 0, "l1": 0, "schedule": "constant"}
    data, settings = prepare(dataset, model, shape, epochs=1, lr=0.05, engine="autograd", **plain)
    spec, order = FitSpec("test", settings, 0, np.arange(len(data))), np.empty((1, 50), np.int32)
    shuffle(order, np.uint64(spec.random(1).integers(1 << 63)), 0, spec.rows.astype(np.int32))
    brain = to_brain(data, settings, start_of(data, settings))
    for row in order[0]:
        brain = brain.after_learning(dataset.states[row], dataset.targets[row], 0.05)
    ours = flat(layer.arrays() for layer in brain.record.layers)
    assert ours == pytest.approx(flat(fit(data, settings)[0].layers), abs=2e-5)


def test_every_order_of_rows_is_as_likely():
    order = np.empty((6000, 3), np.int32)
    shuffle(order, np.uint64(0), 0, np.array([4, 7, 9], np.int32))
    orders, counts = np.unique(order, axis=0, return_counts=True)
    assert np.sort(orders).tolist() == [[4, 7, 9]] * 6
    assert counts == pytest.approx(1000, abs=120)  # four standard deviations


def chosen(model, sizes, nets=1, rows=4096, **changes):
    settings, rows = (
        preset(model, changes).changed(epochs=100, l1=0, weight_decay=0),
        np.arange(rows),
    )
    return choose_hardware(sizes, [FitSpec("test", settings, n, rows) for n in range(nets)])


@pytest.fixture
def one_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(hardware, "_gpu_fault", lambda: None)
    monkeypatch.setattr(triton_engine, "_trouble", lambda: None)


def test_auto_takes_a_gpu_only_where_it_pays_and_says_so(one_gpu):
    for small in (chosen("bpn", [4, 8, 4], 300, rows=16), chosen("mlp", [16, 256, 128, 26], 5)):
        assert (small.accelerator, small.engine) == ("cpu", "fused")
        assert "trainer.accelerator=gpu" in small.describe()
    large = chosen("mlp", [24, 32, 4], 300)
    assert (large.accelerator, large.engine) == ("cuda", "triton")


def test_what_the_kernel_cannot_train_falls_back_and_says_why(one_gpu, monkeypatch):
    gpu = {"trainer": {"accelerator": "gpu"}}
    assert chosen("bpn", [4, 8, 4], **gpu).describe() == "the triton engine on the GPU"
    large = chosen("mlp", [500, 512, 4], **gpu)
    assert large.engine == "autograd" and "this large" in large.describe()
    assert chosen("competitive", [4, 4], 3, **gpu).engine == "stacked"
    monkeypatch.undo()
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(hardware, "_gpu_fault", lambda: None)
    monkeypatch.setattr(triton_engine, "find_spec", lambda name: None)
    monkeypatch.setattr(triton_engine, "_trouble", triton_engine._trouble.__wrapped__)
    without = chosen("bpn", [4, 8, 4], 3, **gpu)
    assert without.engine == "stacked" and "not installed" in without.describe()
    assert chosen("mlp", [24, 32, 4], 300).accelerator == "cpu"


@pytest.mark.skipif(torch.cuda.is_available(), reason="this GPU starts")
def test_a_gpu_that_is_counted_but_does_not_start_is_passed_over(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    many = chosen("mlp", [24, 32, 4], 300)
    large = chosen("mlp", [500, 1024, 4], train={"batch_size": 256})
    for each in (many, large):
        assert each.accelerator == "cpu" and "cannot start the GPU" in each.describe()
    with pytest.raises(UserError, match="cannot start the GPU"):
        chosen("bpn", [4, 8, 4], trainer={"accelerator": "gpu"})


def test_a_missing_gpu_and_a_fused_ddp_are_refused(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    with pytest.raises(UserError, match="no CUDA GPU was found"):
        chosen("bpn", [4, 8, 4], trainer={"accelerator": "gpu"})
    with pytest.raises(UserError, match="triton needs a CUDA GPU"):
        chosen("bpn", [4, 8, 4], train={"engine": "triton"})
    with pytest.raises(UserError, match="makes no gradients"):
        chosen("bpn", [4, 8, 4], trainer={"devices": 2}, train={"engine": "fused"})


@pytest.mark.gpu
@pytest.mark.parametrize("starts", [1, 3], ids=["one net", "a stack"])
@pytest.mark.parametrize("on_cuda", ["auto", "stacked", "autograd"])
@pytest.mark.parametrize("name", CASES)
def test_cuda_learns_what_the_cpu_does(tmp_path, name, on_cuda, starts):
    on_cpu, on_gpu = (
        fit(*case(tmp_path, name, epochs=2, accelerator=where, engine=how), range(starts))
        for where, how in (("cpu", "auto"), ("gpu", on_cuda))
    )
    for ours, wanted in zip(on_gpu, on_cpu, strict=True):
        assert flat(ours.layers) == pytest.approx(flat(wanted.layers), abs=1e-4)
