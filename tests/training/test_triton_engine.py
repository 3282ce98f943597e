"""The Triton engine beside autograd, on a GPU or in Triton's interpreter. Triton chooses that when
it is first imported, so `test_triton_builds.py` runs this file again with TRITON_INTERPRET=1."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from random_tables import fit, flat, prepare, random_dataset

from benchmarks.gpu_builds import signature
from npcbrain.training.engines import triton_engine
from npcbrain.training.engines.engine import first_weights, shuffled, table_for
from npcbrain.training.fit import Fitter
from npcbrain.training.module import BrainModule
from npcbrain.training.spec import FitSpec

WHERE = "cpu" if os.getenv("TRITON_INTERPRET") == "1" else "gpu"
pytestmark = [pytest.mark.gpu] if WHERE == "gpu" else []
ROUNDING = 2e-5 if WHERE == "gpu" else 3e-6
BATCHES = {"batch_size": 5, "weight_decay": 1e-2, "l1": 1e-3, "clip": 0.5, "lr": 0.1}
ADAM = BATCHES | {"optimizer": "adam", "lr": 0.01}
# Each net, and the rows that it gets. The interpreter takes 10 to 100 ms for an update.
CASES = {
    "bpn": ("actions", "bpn", {}, {}, 5),
    "bpn, mixed, several warps": ("mixed", "bpn", {"hidden": [130]}, {}, 3),
    "relu by example": ("actions", "bpn", {"activation": "relu", "loss": "cross_entropy"}, {}, 3),
    "bpn, no hidden layer": ("axes", "bpn", {"hidden": []}, {}, 2),
    "mlp, several tiles": ("actions", "mlp", {"hidden": [33, 35]}, BATCHES, 7),
    "mlp, adam": ("actions", "mlp", {"hidden": [9]}, ADAM, 12),
    "mlp, large tiles": ("mixed", "mlp", {"hidden": [65], "activation": "sigmoid"}, BATCHES, 5),
    "mlp, a batch in parts": ("buttons", "mlp", {"hidden": [7]}, BATCHES | {"batch_size": 40}, 43),
}


def agree(data, specs):
    """They must share a launch, and each end where autograd takes it alone."""

    def on(engine, where, spec):
        trainer = spec.settings.trainer.model_copy(update={"accelerator": where})
        settings = spec.settings.changed(engine=engine).model_copy(update={"trainer": trainer})
        return replace(spec, settings=settings)

    fitter = Fitter(data)
    fits = list(fitter.fit([on("triton", WHERE, spec) for spec in specs]))
    assert fitter.in_training[0] == "triton" and len(fitter.in_training) == 1 + len(specs)
    for spec, (_, ours) in zip(specs, fits, strict=True):
        ((_, wanted),) = Fitter(data).fit([on("autograd", "cpu", spec)])
        start = flat(first_weights(table_for(data, spec), spec))
        assert np.abs(flat(wanted.layers) - start).max() > 1e-3
        assert flat(ours.layers) == pytest.approx(flat(wanted.layers), abs=ROUNDING)
        assert ours.updates == wanted.updates
        assert ours.train.loss == pytest.approx(wanted.train.loss, rel=1e-4)
        if spec.held_out is not None:
            assert ours.validation.loss == pytest.approx(wanted.validation.loss, rel=1e-4)


@pytest.mark.parametrize("name", CASES)
def test_the_kernel_learns_what_autograd_does(tmp_path, name):
    kind, model, shape, train, rows = CASES[name]
    data, settings = prepare(random_dataset(tmp_path, kind), model, shape, epochs=1, **train)
    agree(data, [FitSpec("test", settings, 0, np.arange(rows), trial=True)])


@pytest.mark.parametrize("model", ["bpn", "mlp"])
def test_each_net_has_its_own_seed_rate_penalties_and_rows(tmp_path, monkeypatch, model):
    monkeypatch.setattr(triton_engine, "_HOST_LINES", 0)
    monkeypatch.setattr("npcbrain.training.spec._TRIAL_ROUNDS", 1)  # two epochs in a launch
    train = BATCHES if model == "mlp" else {"schedule": "cosine"}
    data, one = prepare(
        random_dataset(tmp_path, "actions"), model, {"hidden": [6]}, epochs=2, **train
    )
    own = {"weight_decay": 0.1, "l1": 0.02, "momentum": 0.5, "clip": None} if model == "mlp" else {}
    other, rows = one.changed(lr=0.3, **own).model_copy(update={"seed": 5}), np.arange(50)
    specs = [(one, 0, rows[:3], rows[3:]), (other, 1, rows[44:], rows[:44])]
    agree(data, [FitSpec("test", *spec, trial=True) for spec in specs])


@pytest.mark.parametrize(
    "train",
    [{}, BATCHES | {"batch_size": 2}, ADAM | {"batch_size": 2}],
    ids=["by example", "by batch", "adam"],
)
def test_an_epoch_too_long_for_one_launch(tmp_path, monkeypatch, train):
    monkeypatch.setattr(triton_engine, "_LAUNCH_NS", 1)
    data, settings = prepare(random_dataset(tmp_path, "actions"), "bpn", epochs=2, **train)
    agree(data, [FitSpec("test", settings.changed(momentum=0.5 * bool(train)), 0, np.arange(3))])


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("model", "hidden"), [("bpn", [32]), ("bpn", [200]), ("mlp", [32]), ("mlp", [256, 128])]
)
def test_a_full_gpu_gives_every_twin_the_same_bits(tmp_path, model, hidden):
    """A missing barrier would show as twins that differ. The interpreter has no threads to race."""
    train = BATCHES | {"batch_size": 40, "l1": 0.0} if model == "mlp" else {}
    shape = {"hidden": hidden, "activation": "sigmoid"}
    dataset = random_dataset(tmp_path, "actions", rows=500, inputs=20)
    data, settings = prepare(dataset, model, shape, "gpu", epochs=4, **train)
    on_cpu = prepare(dataset, model, shape, epochs=4, **train)[1]
    twins = [flat(history.layers) for history in fit(data, settings, [0] * 600)]
    assert all(np.array_equal(twin, twins[0]) for twin in twins)
    assert twins[0] == pytest.approx(flat(fit(data, on_cpu)[0].layers), abs=1e-3)


def test_a_launch_is_what_was_compiled_ahead_of_time(tmp_path, monkeypatch):
    kernels, launched = triton_engine._kernels(), {}

    class Noted:
        def __init__(self, name):
            self.name = name

        def __getitem__(self, grid):
            return lambda *arguments, **_: launched.update({self.name: arguments})

    real = {name: getattr(kernels, name) for name in ("shuffle", "by_example", "by_batch")}
    assert triton_engine._trouble() is None
    monkeypatch.setattr(triton_engine, "_HOST_LINES", 0)
    for name in real:
        monkeypatch.setattr(kernels, name, Noted(name))
    for train in ({}, BATCHES):
        dataset = random_dataset(tmp_path, "mixed")
        fit(*prepare(dataset, "bpn", {}, WHERE, epochs=1, engine="triton", **train))
    kinds = {torch.float32: "*fp32", torch.int32: "*i32", torch.int64: "*i64"}
    for name, kernel in real.items():
        tensors = [each for each in launched[name] if type(each) is not int]
        assert all(each.is_contiguous() and each.data_ptr() % 16 == 0 for each in tensors)
        assert {each.device.type for each in tensors} == {"cuda" if WHERE == "gpu" else "cpu"}
        given = ["i32" if type(each) is int else kinds[each.dtype] for each in launched[name]]
        assert given == [kind for kind in signature(kernel).values() if kind != "constexpr"]


def test_the_device_shuffles_as_the_cpu_does(tmp_path, monkeypatch):
    monkeypatch.setattr(triton_engine, "_HOST_LINES", 0)
    data, settings = prepare(random_dataset(tmp_path, "actions"), "bpn")
    parts = [np.arange(20), np.arange(5, 50, 4), np.arange(1)]
    specs = [FitSpec("test", settings, start, parts[start % 3]) for start in range(7)]
    engine = triton_engine.Triton(data, specs)
    engine.setup(torch.device("cuda" if WHERE == "gpu" else "cpu"), 0, 1)
    for first in (0, 1 << 33):
        for spec, order in zip(specs, engine._order(first, 5).cpu().numpy(), strict=True):
            assert np.array_equal(order[:, : len(spec.rows)], shuffled(spec, first, 5))


def test_restarts_resume_in_the_kernel_or_on_the_cpu(tmp_path, monkeypatch):
    dataset, rows = random_dataset(tmp_path, "actions"), np.arange(3)

    def fits(where, engine, resume=None):
        data, settings = prepare(dataset, "mlp", {"hidden": []}, where, epochs=2, **BATCHES)
        specs = [FitSpec("start", settings.changed(engine=engine), n, rows) for n in range(2)]
        fitter = Fitter(data, tmp_path)
        fitter.begin(settings, resume)
        return flat(layer for _, history in fitter.fit(specs) for layer in history.layers)

    whole, begin, begun = fits(WHERE, "triton"), BrainModule.on_train_epoch_start, []

    def interrupted(module):
        begun.append(module.epoch)
        if begun == [0, 1]:
            raise KeyboardInterrupt
        begin(module)

    monkeypatch.setattr("npcbrain.training.fit._PAUSE", 0)
    monkeypatch.setattr(BrainModule, "on_train_epoch_start", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fits(WHERE, "triton")
    file = shutil.copy(tmp_path / "last.ckpt", tmp_path / "stopped.ckpt")
    assert np.array_equal(fits(WHERE, "triton", file), whole) and begun == [0, 1, 1]
    assert fits("cpu", "fused", file) == pytest.approx(whole, abs=ROUNDING)
