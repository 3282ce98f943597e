"""More cores make a run faster, and change nothing else."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from random_tables import fit, flat, prepare, random_dataset

import npcbrain
from npcbrain.training import checkpoints, search
from npcbrain.training import fit as fitting
from npcbrain.training.engines import fused, workers
from npcbrain.training.engines.hardware import Hardware
from npcbrain.training.engines.workers import Progress, Workers
from npcbrain.training.fit import Fitter
from npcbrain.training.module import BrainModule
from npcbrain.training.spec import FitSpec

SEARCHED = ["train.epochs=12", "train.validation=0.5", "model.max_weights=100"]


def ring(rows=160):
    x, y, noise = np.random.default_rng(0).uniform(-1, 1, (3, rows))
    return {"x": x, "y": y, "noise": noise, "action": (x * x + y * y < 0.5) ^ (noise > 0.8)}


def use_cores(monkeypatch, cores):
    monkeypatch.setattr(fitting, "usable_cores", lambda: cores)
    monkeypatch.setattr(fitting, "_LEAST_ROWS", 0)


def all_threads_end():
    own = [thread for thread in threading.enumerate() if thread.name == "npcbrain worker"]
    for thread in own:
        thread.join(60)
    return not any(thread.is_alive() for thread in own)


@pytest.mark.parametrize(
    ("overrides", "rows"),
    [(SEARCHED, 160), (["model=bpn", "train.epochs=30", "train.restarts=5"], 40)],
    ids=["a search", "restarts"],
)
def test_any_number_of_cores_gives_the_same_run(table, monkeypatch, overrides, rows):
    ahead, whole = [], fused.whole_descent

    def noted(data, spec):
        ahead.append(threading.current_thread().name)
        yield from whole(data, spec)

    monkeypatch.setattr(fused, "whole_descent", noted)
    use_cores(monkeypatch, 1)
    one = table(*overrides, **ring(rows))
    assert not ahead
    unforeseen, fit_ = [], Fitter.fit

    def asked(fitter, specs):
        if specs[0].key not in [spec.key for spec in fitter.expected[:5]]:
            unforeseen.append(specs[0].label)
        return fit_(fitter, specs)

    monkeypatch.setattr(Fitter, "fit", asked)
    monkeypatch.setattr(search, "_HUNGRY_ROWS", 1)
    use_cores(monkeypatch, 3)
    three = table(*overrides)
    assert "npcbrain worker" in ahead
    assert not [label for label in unforeseen if label.startswith("trial")]
    assert (three.brain.record, three.metrics) == (one.brain.record, one.metrics)
    assert len(one.metrics["search"]) > 5 or one.metrics["starts"] == 5
    assert all_threads_end()


def test_ctrl_c_stops_the_workers_and_other_cores_go_on_to_the_same_brain(table, monkeypatch):
    few = [*SEARCHED, "model.hidden=[8]", "train.weight_decay=0", "model.encoding=plain"]
    whole, begin = table(*few, **ring()), BrainModule.on_train_epoch_start

    def interrupted(module):
        if module.spec.label.startswith("trial 3") and module.epoch == 6:
            raise KeyboardInterrupt
        begin(module)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        use_cores(patch, 3)
        patch.setattr(checkpoints, "_PAUSE", 0)
        patch.setattr(BrainModule, "on_train_epoch_start", interrupted)
        table(*few)
    assert all_threads_end()
    use_cores(monkeypatch, 2)
    resumed = npcbrain.train(None, [f"resume={whole.folder}"])
    assert resumed.brain.record == whole.brain.record
    assert resumed.metrics["updates"] == whole.metrics["updates"]


def test_a_net_does_not_depend_on_its_company_or_on_how_its_work_is_sliced(tmp_path, monkeypatch):
    changes = {"epochs": 9, "batch_size": 6, "weight_decay": 0.0, "l1": 0.0}
    data, settings = prepare(random_dataset(tmp_path, "actions"), "mlp", {"hidden": [5]}, **changes)
    rows = np.arange(len(data))
    first = FitSpec("trial", settings, 0, rows[:40], rows[40:], trial=True)
    specs = [
        first,
        replace(first, start=1, rows=rows[13:], held_out=rows[:13]),
        replace(first, settings=settings.changed(cuts=((0, 0.5),), keep=(0, 2), l1=0.01)),
    ]
    singly = [history for spec in specs for _, history in Fitter(data).fit([spec])]
    monkeypatch.setattr(fused, "_SLICE_WORK", 1000)  # 18 rows
    together = Fitter(data)
    for (_, ours), wanted in zip(together.fit(specs), singly, strict=True):
        assert np.array_equal(flat(ours.layers), flat(wanted.layers))
        assert ours.curves == wanted.curves
    assert len(together.done) == 1


def test_an_epoch_of_several_steps(tmp_path, monkeypatch):
    data, settings = prepare(random_dataset(tmp_path, "actions"), "bpn", epochs=3)
    (wanted,) = fit(data, settings)
    monkeypatch.setattr(fused, "_STEP_WORK", 1500)  # 18 of the 50 rows
    monkeypatch.setattr(fused, "_SLICE_WORK", 600)
    assert np.array_equal(flat(fit(data, settings)[0].layers), flat(wanted.layers))


def test_a_resumed_search_stays_as_wide_as_it_began(table, monkeypatch):
    few = [*SEARCHED, "model.hidden=[4]", "train.l1=0", "model.encoding=plain"]
    with monkeypatch.context() as patch:  # as on a GPU
        patch.setattr(fitting, "choose_hardware", lambda *_: Hardware("cpu", 1, "triton"))
        patch.setattr(fitting, "make_engine", lambda _, *rest: fused.Fused(*rest))
        wide = table(*few, **ring())
    resumed = npcbrain.train(None, [f"resume={wide.folder}"])
    assert len(wide.metrics["search"]) == 4 and resumed.metrics["search"] == wide.metrics["search"]
    assert resumed.brain.record == wide.brain.record


def test_a_workers_fault_counts_only_if_its_job_is_wanted():
    def failing():
        yield Progress(1, None)
        raise MemoryError

    crew = Workers(2)
    crew.plan({"wanted": failing(), "not": failing()})
    assert all_threads_end()
    job = crew.claim("wanted", iter([]))
    assert crew.take(job).shown == 1
    with pytest.raises(MemoryError):
        crew.take(job)


def test_a_worker_holds_only_so_much_that_nobody_has_taken():
    def endless():
        while True:
            yield Progress(0, np.zeros(1 << 20, np.float32))

    crew = Workers(2)
    crew.plan({"endless": endless()})
    assert all_threads_end()
    assert crew.planned["endless"].held == 32 << 20


@pytest.mark.parametrize(
    ("asked", "cores"), [("", 4), ("1", 1), ("3,1", 3), ("64", 4), ("0", 4), ("many", 4)]
)
def test_omp_num_threads_limits_the_cores(monkeypatch, asked, cores):
    monkeypatch.setattr(workers, "_cores", lambda: 4)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert workers.usable_cores() == cores
