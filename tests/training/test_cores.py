"""More cores make a run faster, and change nothing else."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from random_tables import fit, flat, prepare, random_dataset

import npcbrain
from npcbrain import workers
from npcbrain.training import fit as fitting
from npcbrain.training import search
from npcbrain.training.engines import fused
from npcbrain.training.fit import Fitter
from npcbrain.training.module import BrainModule
from npcbrain.training.spec import FitSpec

SEARCHED = ["train.epochs=12", "train.validation=0.5", "model.max_weights=100"]


def ring(rows=160):
    x, y, noise = np.random.default_rng(0).uniform(-1, 1, (3, rows))
    return {"x": x, "y": y, "noise": noise, "action": (x * x + y * y < 0.5) ^ (noise > 0.8)}


def use_cores(monkeypatch, cores):
    monkeypatch.setattr(workers, "usable_cores", lambda: cores)


@pytest.mark.parametrize(
    ("overrides", "rows"),
    [(SEARCHED, 160), (["model=bpn", "train.epochs=30", "train.restarts=5"], 40)],
    ids=["a search", "restarts"],
)
def test_any_number_of_cores_gives_the_same_run(table, monkeypatch, overrides, rows):
    use_cores(monkeypatch, 1)
    one = table(*overrides, **ring(rows))
    use_cores(monkeypatch, 3)
    three = table(*overrides)
    assert (three.brain.record, three.metrics) == (one.brain.record, one.metrics)
    assert len(one.metrics["search"]) > 5 or one.metrics["starts"] == 5


def test_a_stopped_search_goes_on_with_other_cores_and_with_other_values_to_try(
    table, monkeypatch, tmp_path
):
    few = [*SEARCHED, "model.hidden=[8]", "model.encoding=plain"]
    whole, begin, begun = table(*few, **ring()), BrainModule.on_train_epoch_start, []

    def interrupted(module):
        begun.append((module.spec.label, module.epoch))
        if len(begun) == 7:  # in the second round of trials
            raise KeyboardInterrupt
        begin(module)

    monkeypatch.setattr(fitting, "_PAUSE", 0)
    monkeypatch.setattr(BrainModule, "on_train_epoch_start", interrupted)
    use_cores(monkeypatch, 3)
    with pytest.raises(KeyboardInterrupt):
        table(*few)
    copy = shutil.copytree(whole.folder, tmp_path / "copy")
    use_cores(monkeypatch, 2)
    resumed = npcbrain.train(None, [f"resume={whole.folder}"])
    assert begun[7] == begun[6] and begun[6][1] > 0
    assert resumed.brain.record == whole.brain.record
    assert resumed.metrics["updates"] == whole.metrics["updates"]

    monkeypatch.setattr(search, "_L1_PENALTIES", (0.0, 3e-4, 0.05))
    shorter = npcbrain.train(None, [f"resume={copy}"])
    assert {trial["l1"] for trial in shorter.metrics["search"]} == {0, 3e-4, 0.05}
    assert shorter.brain.record == table(*few).brain.record


def test_a_net_does_not_depend_on_its_company(tmp_path):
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
    together = Fitter(data)
    for (_, ours), wanted in zip(together.fit(specs), singly, strict=True):
        assert np.array_equal(flat(ours.layers), flat(wanted.layers))
        assert ours.curves == wanted.curves
    assert len(together.in_training) == 1 + len(specs)


def test_an_epoch_of_several_steps(tmp_path, monkeypatch):
    data, settings = prepare(random_dataset(tmp_path, "actions"), "bpn", epochs=3)
    (wanted,) = fit(data, settings)
    monkeypatch.setattr(fused, "_STEP_WORK", 1500)  # 18 of the 50 rows
    assert np.array_equal(flat(fit(data, settings)[0].layers), flat(wanted.layers))
