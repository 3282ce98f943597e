"""The shipped brains are ordinary brains of ordinary tasks."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from npcbrain import Brain, UserError
from npcbrain.bot import Nets
from npcbrain.bot.policy.learned import QUESTIONS
from npcbrain.games.arena.contestant import BRAINS
from npcbrain.games.arena.rulebook import load_rulebook
from npcbrain.games.arena.tables import TASKS, Notebook, task_of, write_task

SAMPLES = Path(__file__).parents[1] / "samples/v1"


@pytest.mark.parametrize("task", QUESTIONS)
def test_it_exports_to_jass_within_the_budget_and_audits_clean(command, task):
    brain = BRAINS / f"{task}.json"
    command("export", brain, "--to", "jass", "--verify", "--out", "maps")
    assert Path(f"maps/{task}.j").exists()
    assert command("audit", brain, "--json").json["illegal"] == 0


@pytest.mark.parametrize("task", QUESTIONS)
def test_the_built_in_task_fits_the_shipped_rules_table_and_brain(task, tmp_path):
    write_task(tmp_path, task, [], load_rulebook())
    for end in ("yaml", "csv"):
        written = (tmp_path / f"{task}.{end}").read_text("utf-8")
        assert (TASKS / f"{task}.{end}").read_text("utf-8").startswith(written)
    assert Brain.load(BRAINS / f"{task}.json").input_names == tuple(task_of(task)["inputs"])


@pytest.mark.parametrize("task", ["explore_risk", "battle_risk"])
def test_a_risk_is_acceptable_against_weaker_enemies_and_not_against_five_stronger(task):
    brain = Brain.load(BRAINS / f"{task}.json")
    assert [brain.decide([bit] * 5).index for bit in (0, 1)] == [0, 1]


def test_rows_recorded_in_the_first_format_train_with_the_shipped_ones(command):
    tables = TASKS / "tactic_choice.csv", SAMPLES / "arena_play/tactic_choice.csv"
    command("train", "task=tactic_choice", *tables, "train.epochs=2", "train.restarts=1")
    assert Nets.load("outputs", BRAINS).brains["tactic_choice"].path.is_relative_to("outputs")
    for task in Notebook.TASKS:
        table = SAMPLES / f"arena_play/{task}.csv"
        rows = command("evaluate", BRAINS / f"{task}.json", table, "--json").json["rows"]
        assert rows == len(table.read_text().splitlines()) - 1


def test_a_brain_of_the_wrong_kind_is_refused(tmp_path):
    shutil.copy(BRAINS / "item_choice.json", tmp_path / "battle_risk.json")
    with pytest.raises(UserError, match="battle_risk must be a risk neuron"):
        Nets.load(tmp_path, BRAINS)


@pytest.mark.parametrize("task", ["skill_choice", "item_choice"])
def test_one_quick_decision_is_that_of_the_reference_in_range_or_out(task):
    brain, dice = Brain.load(BRAINS / f"{task}.json"), np.random.default_rng(0)
    low, high = np.array([(spec.min, spec.max) for spec in brain.record.inputs]).T
    states = low + (high - low) * dice.uniform(-0.03, 1.03, (200, len(low)))
    states[:180, 0] = states[:180, 0].round()  # the hero, which must be a whole number
    states[::20, 3], states[1::20, 3] = np.nan, np.inf
    wanted = brain.decide_many(states)
    made = [brain.decide(state) for state in states.astype(np.float32)]
    assert [d.index for d in made] == wanted.outputs.tolist()
    assert [d.in_range for d in made] == wanted.in_range.tolist()
    assert [d.fell_back for d in made] == wanted.fell_back.tolist()


@pytest.mark.parametrize("task", ["tactic_choice", "errand_choice", "item_choice"])
def test_one_quick_decision_among_allowed_names_is_that_of_the_reference(task):
    brain, dice = Brain.load(BRAINS / f"{task}.json"), np.random.default_rng(0)
    low, high = np.array([(spec.min, spec.max) for spec in brain.record.inputs]).T
    states = (low + (high - low) * dice.uniform(-0.01, 1.01, (200, len(low)))).astype(np.float32)
    states[dice.random(states.shape) < 0.3] = 0  # so that rules fail
    masks = dice.random((200, len(brain.output_names))) < dice.random((200, 1))
    wanted, names = brain.decide_many(states, allowed=masks), np.array(brain.output_names)
    made = [brain.decide(s, allowed=names[m].tolist()) for s, m in zip(states, masks, strict=True)]
    assert [d.index for d in made] == wanted.outputs.tolist()
    assert [d.fell_back for d in made] == wanted.fell_back.tolist()


def test_a_designers_table_with_chances_plays_and_its_games_repeat(command, tmp_path):
    (tmp_path / "tactics.csv").write_text("health,do\n<0.3,retreat\n*,attack 70%/lure 30%\n")
    (tmp_path / "tactics.yaml").write_text(
        "name: tactic_choice\ndata: tactics.csv\n"
        "actions: {attack: {}, lure: {cooldown: 1}, retreat: {}}"
    )
    command("train", "tactics.yaml")
    arguments = "arena", "match", "--brains", "outputs", "--games", 1, "--jobs", 1, "--json"
    first, second = (command(*arguments).json["a"]["tactics"] for _ in range(2))
    assert first == second
    assert {name for name, share in first.items() if share} == {"attack", "lure", "retreat"}
    assert first["attack"] > 2 * first["lure"]
    assert "no rows" in command("arena", "train", "--brains", "outputs", fails=True).err
