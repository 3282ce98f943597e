"""Every flag, setting and task field that docs/api.md lists is taken."""

import re
import shutil
from pathlib import Path

import pytest
import yaml
from api_page import SAMPLES, listed

import npcbrain

FLAGS = {
    "train": "-m --multirun --watch --out --cfg --json",
    "init": "--out --force",
    "decide": "--table --at --encoding --sheet --explain --seed --json",
    "evaluate": "--encoding --sheet --env --env-kwarg --episodes --seed --json",
    "record": "--env --env-kwarg --out --brain --episodes --seed --force --json",
    "import": "--out --task --output --as --brain --env --env-kwarg --shrink --states --keep "
    "--episodes --seed --json",
    "audit": "--suggest --out --against --trace --expect --prove --seconds --strict --rivals "
    "--report --show --samples --seed --json",
    "export": "--to --out --name --integer --scale --learn --verify --seconds --json",
    "addon": "--out",
    "duel play": "--table --out --record --player --seed",
    "duel simulate": "--games --player --seed --json",
    "duel teach": "--seed --trials --out --json",
    "arena match": "--a --b --games --seed --brains --without --personality --data --jobs --json",
    "arena league": "--a --games --seed --picture --brains --data --jobs --json",
    "arena watch": "--a --b --seed --game --brains --data --save --no-window",
    "arena play": "--hero --allies --enemies --seed --rows --brains --data --save",
    "arena replay": "--no-window",
    "arena label": "--out --teacher --opponent --games --tries --seed --force --brains --data "
    "--jobs --json",
    "arena train": "--out --steps --fresh --seed --force --brains --data --jobs --ray",
    "arena tune": "--rounds --seed --data --jobs --style",
}
TASKS = (
    "npc_decision worked_example explore_risk battle_risk skill_choice item_choice tactic_choice "
    "errand_choice"
)
MODELS = "mlp bpn competitive risk"
ENGINES = "auto fused autograd stacked triton"
SETTINGS = """
model: {hidden: [3], activation: relu, loss: cross_entropy, init: null, units_per_action: 1,
        margin: 0.5, steepness: 5.0, weights: null, threshold: null, max_weights: 99,
        encoding: plain,
        items: [4], pool: max}
train: {lr: 0.1, schedule: cosine, batch_size: 2, momentum: 0.5, weight_decay: 0.001, l1: 0.001,
        keep: [0, 2], epochs: 2, restarts: 1, early_stop: false, patience: 5, validation: 0.0,
        retrain: true, engine: fused, clip: 1.0, shrink: 0.5, repair: false, optimizer: adam}
trainer: {accelerator: cpu, devices: 1}
"""
PLAY = (
    "levels=[easy,hard] train.steps=64 train.envs=2 train.rollout=32 train.gamma=0.9 train.gae=0.8 "
    "train.ratio_clip=0.1 train.entropy=0.0 train.anchor=0.5 "
    "train.learner=ppo train.updates=2"
)
OTHERS = ["seed=3", "export=[lua]", "hydra.run.dir=here", "hydra/launcher=joblib"]
TASK_FILES = [
    """{version: 1, name: guard, data: rows.csv, header: true, columns: [x, foe, w, fire, steer],
        ignore: [steer], weight: w, target: fire, kind: actions, fallback: "0", accept: "1",
        inputs: {x: {type: int, min: 0, max: 9, scale: none}, foe: {values: [orc, elf]}},
        actions: {"0": {}, "1": {requires: x > 1}}, out_of_range: fallback, scale: auto,
        balance: none, split: none, valid_when: x < 9, settings: {model: risk},
        expectations: [{when: x > 5, then: "1"}, {when: x < 1, never: "1"}]}""",
    "{data: rows.xlsx, sheet: moves, buttons: {fire: {requires: x > 1, threshold: 0.4}}}",
    "{data: rows.csv, encoding: gbk, axes: {steer: {min: -1, max: 1, rest: 0}}}",
    """{data: rows.csv, inputs: {x: {optional: true}, w: {net: false}}, episode: steer, clock: w,
        derived: {was: {is: prev(x)}}, memory: none, lag: 0, groups: [foe], buttons: {fire: {}},
        always: [{when: x > 5, then: fire}], sample: true}""",
    """{data: chart.csv, chart: foe, examples: [], clock: {delta: w}, constants: {near: 3},
        inputs: {x: {type: int}, w: {type: float}, foe: {values: [orc, elf]}},
        states: {mood: {calm: {angry: x < near}, angry: {}}},
        actions: {bite: {lasts: 2.0, until: x > 9, cooldown: 1.0}, run: {}}}""",
    """{inputs: {foe: {type: list, max: 3, of: {x: {type: int, min: 0, max: 9}}}},
        picks: {near: {of: foe, least: x}, w: {of: foe, most: x}}}""",
]
OWN_NAMES = "x foe fire steer w was model near mood calm angry bite run"  # in those, and no fields
ROWS = [["x", "foe", "w", "fire", "steer"], [0, "orc", 1, 0, 0.5], [7, "elf", 2, 1, -0.5]]


@pytest.mark.parametrize("name", FLAGS)
def test_a_command_has_every_released_flag(command, name):
    options = command(*name.split(), "--help").out.partition("Options:")[2]
    declared = re.findall(r"(?m)^  (-[\w-]+)(?:(?:,| /) (-[\w-]+))?", options)
    assert set(FLAGS[name].split()) <= {flag for row in declared for flag in row}


def test_every_released_setting_reaches_the_run(command):
    wanted = yaml.safe_load(SETTINGS)
    overrides = [
        f"{group}.{key}={'null' if value is None else value}"
        for group, values in wanted.items()
        for key, value in values.items()
    ]
    command("train", "task=npc_decision", *overrides, *OTHERS)
    kept = yaml.safe_load(Path("here/config.yaml").read_bytes())
    assert {group: {key: kept[group][key] for key in wanted[group]} for group in wanted} == wanted
    assert kept["seed"] == 3 and list(Path("here").rglob("npc_decision.lua"))


def test_every_released_setting_of_play_is_taken(command):
    config = yaml.safe_load(command("train", "env=CartPole-v1", *PLAY.split(), "--cfg", "job").out)
    for key, value in (override.split("=") for override in PLAY.split()):
        group, _, name = key.rpartition(".")
        assert config.get(group, config)[name] == yaml.safe_load(value)


def test_a_released_checkpoint_is_resumed_with_more_epochs(tmp_path):
    folder = shutil.copytree(SAMPLES / "run", tmp_path / "run")
    (folder / "brain.json").unlink()
    run = npcbrain.train(None, [f"resume={folder}", "train.epochs=600"])
    assert run.folder == folder.resolve() and run.metrics["train_accuracy"] == 1


def test_every_released_task_and_model_can_be_chosen(command):
    models = MODELS.split() * 2
    for task, model in zip(TASKS.split(), models, strict=False):
        shown = command("train", f"task={task}", f"model={model}", "--cfg", "job").out
        config = yaml.safe_load(shown)
        assert (config["task_name"], config["model"]["name"]) == (task, model)


@pytest.mark.parametrize("engine", [name for name in ENGINES.split() if name != "triton"])  # no GPU
def test_every_released_engine_can_be_chosen(engine, tmp_path):
    overrides = [
        "task=npc_decision",
        "train.epochs=1",
        "train.restarts=1",
        "trainer.accelerator=cpu",
    ]
    run = npcbrain.train(None, [*overrides, f"train.engine={engine}"], tmp_path)
    assert run.metrics["engine"] == ("fused" if engine == "auto" else engine)


@pytest.mark.parametrize(
    "text", TASK_FILES, ids=["actions", "buttons", "axes", "memory", "design", "picks"]
)
def test_every_released_task_field_is_taken(command, text):
    with pytest.importorskip("xlsxwriter").Workbook("rows.xlsx") as book:
        book.add_worksheet("notes").write(0, 0, "not the table")
        sheet = book.add_worksheet("moves")
        for line, row in enumerate(ROWS):
            sheet.write_row(line, 0, row)
    Path("rows.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in ROWS))
    Path("chart.csv").write_text("x,orc,elf\n<near,bite,run\n*,run,run\n")
    Path("task.yaml").write_text(text)
    command("init", "task.yaml", "--out", "again.yaml")
    given, again = yaml.safe_load(text), yaml.safe_load(Path("again.yaml").read_bytes())
    for kind in given.keys() & {"actions", "buttons", "axes"}:
        assert {str(name): entry for name, entry in again[kind].items()} == given[kind]


def test_the_page_lists_these_flags_and_settings():
    assert listed("Commands") == {name: flags.split() for name, flags in FLAGS.items()}
    fields = {key for text in TASK_FILES for key in yaml.safe_load(text)}
    inner = set(re.findall(r"(\w+): ", " ".join(TASK_FILES))) - set(OWN_NAMES.split())
    assert {key: set(row) for key, row in listed("Settings").items()} == {
        "task=": set(TASKS.split()),
        "model=": set(MODELS.split()),
        "train.engine=": set(ENGINES.split()),
        **{f"{group}.": set(values) for group, values in yaml.safe_load(SETTINGS).items()},
        "task.": fields,
        "inside those": inner - fields | {"scale"},
        "env=": {override.partition("=")[0] for override in PLAY.split()},
        "others": {"resume", "from", *(override.partition("=")[0] for override in OTHERS)},
    }
