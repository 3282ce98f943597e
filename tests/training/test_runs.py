import itertools
import json

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import npcbrain
from npcbrain import Brain, UserError
from npcbrain.training import fit
from npcbrain.training.module import BrainModule
from npcbrain.training.refit import ensemble, refit

ONE_NET = ["model.hidden=[16]", "train.weight_decay=1e-4", "train.l1=0", "train.restarts=1"]


@pytest.fixture
def npc(tmp_path):
    folders = (tmp_path / f"run{number}" for number in itertools.count())
    return lambda *more: npcbrain.train(None, ["task=npc_decision", *more], next(folders))


def points(rows, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (2, rows))


def test_a_run_folder_holds_all_that_is_promised(npc_run):
    files = {file.name for file in npc_run.folder.iterdir()}
    assert files >= {"brain.json", "metrics.json", "report.html", "config.yaml", "last.ckpt"}
    metrics = json.loads((npc_run.folder / "metrics.json").read_bytes())
    assert (metrics["train_accuracy"], metrics["engine"], metrics["model"]) == (1, "fused", "bpn")
    assert metrics["loss_after"] < metrics["loss_before"] / 10
    assert metrics["updates"] >= 16 * metrics["epochs"]
    assert torch.load(npc_run.folder / "last.ckpt", weights_only=True)["state_dict"]


def test_tensorboard_has_curves_histograms_the_matrix_the_graph_and_the_settings(npc_run):
    start, result = (
        EventAccumulator(str(npc_run.folder / "tensorboard" / name)).Reload()
        for name in (f"start_{npc_run.metrics['starts']}", "brain")
    )
    assert start.Scalars("loss/train")[0].value == pytest.approx(npc_run.metrics["loss_before"])
    assert start.Scalars("accuracy/train")[-1].value == 1
    assert start.Histograms("layer1/weights")[-1].histogram_value.num == 4 * 8
    assert result.Images("confusion/train")
    assert any("sigmoid" in node.op for node in result.Graph().node)
    assert b"train.lr" in b"".join(result.PluginTagToContent("hparams").values())


def test_the_same_seed_gives_the_same_bytes_and_another_does_not(npc, npc_run):
    torch.manual_seed(123)
    assert npc("seed=0").brain.path.read_bytes() == npc_run.brain.path.read_bytes()
    assert npc("seed=1").brain.record.layers != npc_run.brain.record.layers


@pytest.mark.parametrize("model", ["bpn", "mlp", "competitive"])
def test_every_seed_fits_the_npc(npc, model):
    runs = [npc(f"model={model}", f"seed={seed}").metrics for seed in range(6)]
    assert [metrics["train_accuracy"] for metrics in runs] == [1] * 6
    assert not any(metrics["validation"] or metrics["warnings"] for metrics in runs)


def test_restarts_cure_a_start_that_fails(npc_run, npc_table):
    rows = np.loadtxt(npc_table, delimiter=",", skiprows=1)
    states, targets = rows[:, :4], rows[:, 4:].argmax(axis=1)

    def fits(brain):
        return (brain.decide_many(states).logits.argmax(axis=1) == targets).all()

    assert not all(map(fits, ensemble(npc_run.brain, states, targets, 12)))
    assert all(fits(refit(npc_run.brain, states, targets, seed=seed)) for seed in range(12))


def test_a_bar_shows_once_training_has_gone_on_for_a_while(command, monkeypatch):
    monkeypatch.setattr(fit, "_QUIET", 1e6)
    assert "epoch" not in command("train", "task=npc_decision").err
    monkeypatch.setattr(fit, "_QUIET", 0)
    shown = command("train", "task=npc_decision", "train.epochs=80").err
    assert "start 1" in shown and "epoch 80/80" in shown and "train loss" in shown


def test_early_stopping_can_be_turned_off(npc, npc_run):
    assert npc_run.metrics["epochs"] < 2000
    run = npc("train.early_stop=false", "train.epochs=3000", "train.restarts=1")
    assert run.metrics["updates"] == 3000 * 16


def test_rows_that_cannot_be_fitted_are_named(table):
    run = table(
        "model=competitive", "train.restarts=2", a=[0, 0, 1, 1], b=[0, 1, 0, 1], y=[*"noon"]
    )
    taken = [run.brain.decide(state).action for state in itertools.product([0, 1], repeat=2)]
    wrong = [f"rows.csv, line {n + 2}" for n, action in enumerate("noon") if taken[n] != action]
    assert run.metrics["unfitted"] == wrong != []
    assert any("could not be fitted" in w and wrong[0] in w for w in run.metrics["warnings"])


@pytest.mark.parametrize("overrides", [["model=mlp"], ["train.engine=autograd", "train.epochs=9"]])
def test_a_diverging_run_stops_and_writes_no_brain(npc, tmp_path, overrides):
    with pytest.raises(UserError, match=r"diverged.*Lower train\.lr"):
        npc("train.lr=1e9", *overrides)
    assert not list(tmp_path.rglob("brain.json"))


@pytest.mark.parametrize(
    ("overrides", "rounds"),
    [
        (["model=bpn", "train.restarts=2", "train.epochs=8"], 5),
        (["model=mlp", "model.hidden=[8]", "train.l1=0", "train.epochs=8"], 5),
        ([*ONE_NET, "train.engine=autograd", "train.epochs=6", "train.validation=0"], 3),
    ],
    ids=["in a restart", "in a search", "autograd with momentum"],
)
def test_a_resumed_run_ends_as_if_it_had_never_stopped(table, monkeypatch, overrides, rounds):
    x, y = points(150)
    whole = table(*overrides, x=x, y=y, action=x * y > 0)
    whole.brain.path.unlink()
    begun, stopped, begin = [], [], BrainModule.on_train_epoch_start

    def interrupted(module):
        begun.extend([] if module.in_first_round and module.epoch else [module.epoch])
        if len(begun) == rounds + 1 and not stopped:
            stopped.append(True)
            raise KeyboardInterrupt
        begin(module)

    monkeypatch.setattr(fit, "_PAUSE", 0)
    monkeypatch.setattr(BrainModule, "on_train_epoch_start", interrupted)
    with pytest.raises(KeyboardInterrupt):
        table(*overrides)
    assert not whole.brain.path.exists()
    resumed = npcbrain.train(None, [f"resume={whole.folder}"])
    assert begun[rounds + 1] == begun[rounds] > 0  # It went on in the middle of a fit.
    assert resumed.brain.record == whole.brain.record
    assert resumed.metrics["updates"] == whole.metrics["updates"]


def test_a_stored_run_resumes_after_the_search_has_changed(table, monkeypatch):
    x, y = points(150)
    stored = table("train.epochs=8", x=x, y=y, action=x * y > 0)
    monkeypatch.setattr("npcbrain.training.search._L1_PENALTIES", (0.0, 1e-3, 3e-3, 3e-2))
    resumed = npcbrain.train(None, [f"resume={stored.folder}"])
    assert resumed.brain.record.layers == table("train.epochs=8").brain.record.layers


def test_a_finished_run_goes_on_for_more_epochs_but_not_with_other_settings(npc):
    plain = ["train.early_stop=false", "train.restarts=1"]
    folder = npc("train.epochs=50", *plain).folder
    longer = npcbrain.train(None, [f"resume={folder}", "train.epochs=90"])
    assert longer.brain.record.layers == npc("train.epochs=90", *plain).brain.record.layers
    with pytest.raises(UserError, match="cannot be resumed"):
        npcbrain.train(None, [f"resume={folder}", "train.lr=0.1"])
    assert Brain.load(folder).record == longer.brain.record


def test_a_bare_table_gets_a_net_that_generalises_past_its_useless_inputs(table):
    x, y = points(400)
    noise = np.random.default_rng(1).normal(size=(6, 400))
    columns = {"x": x, "y": y} | {f"noise{n}": column for n, column in enumerate(noise)}
    run = table(**columns, action=np.where(x * y > 0, "attack", "flee"))
    assert run.metrics["model"] == "mlp"
    assert len(run.metrics["search"]) > 5
    assert not run.metrics["warnings"]
    x, y = points(2000, seed=2)
    states = np.column_stack([x, y, np.random.default_rng(3).normal(size=(2000, 6))])
    assert (run.brain.decide_many(states).outputs == (x * y <= 0)).mean() > 0.93


def test_inputs_that_only_mislead_are_dropped(table):
    random = np.random.default_rng(0)
    states = random.normal(size=(200, 24))
    action = states[:, 3] * states[:, 7] + 0.3 * random.normal(size=200) > 0
    brain = table("model.hidden=[32]", **{f"x{n}": states[:, n] for n in range(24)}, y=action).brain
    used = np.flatnonzero(brain.record.layers[0].arrays()[0].any(axis=0)).tolist()
    assert used == brain.record.settings["train"]["keep"]
    assert {3, 7} <= set(used) and len(used) <= 5


def test_pure_noise_does_not_validate_above_chance(table):
    random = np.random.default_rng(0)
    columns = {f"x{n}": column for n, column in enumerate(random.normal(size=(100, 200)))}
    run = table("model.hidden=[8]", "train.epochs=40", **columns, y=np.arange(200) % 2)
    assert any(trial["inputs"] < 100 for trial in run.metrics["search"])
    assert run.metrics["validation_accuracy"] < 0.62  # 3.4 standard deviations


def test_a_net_that_is_no_better_than_a_baseline_says_so(table):
    x, y = points(300)
    assert not table(*ONE_NET, x=x, y=y.round(), action=y.round()).metrics["warnings"]  # perfect
    slips = np.where(np.arange(300) % 10, y.round(), 2)
    warnings = table(*ONE_NET, x=x.round(), y=y.round(), action=slips).metrics["warnings"]
    assert "does not beat the baseline of the column 'y' alone" in warnings[0]


def test_a_rare_action_is_weighted_so_that_it_is_taken(table):
    x, y = points(3000)
    flap = (x > 0.9) & (np.random.default_rng(1).random(3000) < 0.3)
    run = table(*ONE_NET, x=x, y=y, flap=flap.astype(int))
    assert run.brain.decide(x=0.95, y=0).action == "1"
    assert run.metrics["balanced_accuracy"] > 0.9
    assert table(*ONE_NET, "task.balance=none").brain.decide(x=0.95, y=0).action == "0"


def test_a_heavy_row_outvotes_light_ones_and_a_constant_input_is_harmless(table):
    columns = {"x": [0, 0, 0, 1], "fps": [30] * 4, "w": [1, 1, 5, 1], "y": [*"aaba"]}
    run = table("task.weight=w", **columns)
    assert [run.brain.decide(x=x, fps=60).action for x in (0, 1)] == ["b", "a"]
    ours, baseline = run.metrics["train"], run.metrics["baselines"]["most_frequent"]
    assert (ours["accuracy"], ours["weighted_accuracy"]) == pytest.approx((2 / 4, 6 / 8))
    assert baseline["weighted_accuracy"] == pytest.approx(5 / 8)


@pytest.mark.parametrize("model", [ONE_NET, ["model=bpn"]], ids=["mlp", "bpn"])
def test_buttons_and_axes_are_learned(table, model):
    x, y = points(400)
    run = table(*model, "task.buttons=[left,fire]", x=x, y=y, left=x < 0, fire=y > 0.5)
    assert run.brain.decide(x=-0.5, y=0.8).buttons == {"left": True, "fire": True}
    assert run.metrics["validation"]["buttons"]["fire"]["f1"] > 0.9
    run = table(*model, "task.axes=[steer,gas]", x=x, y=y, steer=30 * x, gas=(x + y) / 2)
    axes = run.brain.decide(x=0.5, y=-0.5).axes
    assert (axes["steer"] / 30, axes["gas"]) == pytest.approx((0.5, 0), abs=0.07)
    assert run.metrics["validation"]["r2"] > 0.98


def test_prototypes_draw_borders_that_one_unit_cannot(table):
    x, y = points(600)
    one = table("model=competitive", x=x, y=y, action=x * y > 0).metrics["validation_accuracy"]
    several = table("model=competitive", "model.units_per_action=4").metrics["validation_accuracy"]
    assert one < 0.75 < 0.93 < several


def test_a_net_past_the_limit_is_refused(npc):
    with pytest.raises(UserError, match="the limit is 1,000,000"):
        npc("model.hidden=[100000,100000]")


def test_refitting_keeps_to_balance_none_also_for_a_brain_that_does_not_note_it(table):
    x, y = points(3000)
    flap = (x > 0.9) & (np.random.default_rng(1).random(3000) < 0.3)
    states, quick = np.column_stack([x, y]), [*ONE_NET, "train.epochs=5"]
    for balance, taken in (("auto", "1"), ("none", "0")):
        brain = table(*quick, f"task.balance={balance}", x=x, y=y, flap=flap.astype(int)).brain
        silent = {key: value for key, value in brain.record.settings.items() if key != "task"}
        older = Brain(brain.record.model_copy(update={"settings": silent}), brain.path)
        for teacher in (Brain(brain.record), older):
            assert ensemble(teacher, states, flap, 1)[0].decide(x=0.95, y=0).action == taken


def test_refitting_passes_over_settings_that_it_does_not_know(npc_run, npc_table):
    rows, record = np.loadtxt(npc_table, delimiter=",", skiprows=1), npc_run.brain.record
    states, targets = rows[:, :4], rows[:, 4:].argmax(axis=1)
    train = record.settings["train"] | {"warm_up": 3, "patience": "long", "momentum": [1]}
    newer = record.settings | {"train": train, "repair": {"rounds": 2}, "note": "hello"}
    brain = Brain(record.model_copy(update={"settings": newer}))
    assert refit(brain, states, targets).record == refit(npc_run.brain, states, targets).record


def test_an_ensemble_that_diverges_says_so(npc):
    record = npc("model=mlp").brain.record
    wild = record.settings | {"train": record.settings["train"] | {"lr": 1e9}}
    brain = Brain(record.model_copy(update={"settings": wild}))
    with pytest.raises(UserError, match="diverged"):
        ensemble(brain, np.eye(4), np.arange(4), 2)
