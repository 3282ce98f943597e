"""`arena label`, and the road from its tables to a bot that plays by them."""

import csv

import numpy as np
import pytest
from staging import PYROMANCER, STALKER, WITCH, Scene, series, shipped, write_data

import npcbrain
from npcbrain.bot import Tactic
from npcbrain.games.arena.contestant import BRAINS
from npcbrain.games.arena.labelling.rollout import pool_gains, roll_out, standing
from npcbrain.games.arena.labelling.strength import fit_strength
from npcbrain.games.arena.rulebook import load_rulebook
from npcbrain.games.arena.tables import TASKS


def judgements(match):
    return [team.centres[0].judgement for team in match.teams]


def test_a_copied_match_goes_on_exactly_as_the_original():
    match = series().match(0)
    for _ in range(100):
        match.beat()
    resumed = match.copy(judgements(match))
    for game in (resumed, match):
        for _ in range(60):
            game.beat()
    assert resumed.arena.units.tobytes() == match.arena.units.tobytes()
    assert standing(match.arena, 0) == -standing(match.arena, 1) != 0


@pytest.mark.parametrize(
    ("own", "theirs", "better", "worse"),
    [(260, 570, Tactic.RETREAT, Tactic.ATTACK), (560, 60, Tactic.ATTACK, Tactic.RETREAT)],
)
def test_roll_outs_prefer_the_obvious_tactic(own, theirs, better, worse):
    scene = Scene({STALKER: (9, 58), WITCH: (10, 64), PYROMANCER: (9, 65)})
    scene.arena.advance(3)  # to the next beat
    scene.units["level"][:10] = 10  # death costs next to nothing at level 1
    scene.set(STALKER, health=own)
    scene.set(WITCH, health=theirs)
    scene.set(PYROMANCER, health=min(480, theirs))
    start = scene.match, judgements(scene.match), scene.encounter(STALKER)
    good, bad = (roll_out(*start, tactic, 1) for tactic in (better, worse))
    assert good > bad + 200


def test_skills_and_items_are_labelled_with_the_teachers_choice_even_where_it_strays(
    command, tmp_path
):
    data = write_data(tmp_path / "data", "combat", lambda c: c["numbers"].update(time_limit=300))
    command("arena", "label", "item_choice", "--games", 1, "--jobs", 1, "--data", data)
    result = command(
        "evaluate", BRAINS / "item_choice.json", "arena_tasks/item_choice.csv", "--json"
    )
    assert result.json["rows"] > 20 and result.json["accuracy"] > 0.95


def test_f_is_recovered_from_fights_that_follow_a_known_formula():
    dice = np.random.default_rng(0)
    truth = np.array([0.5, 2, 8, 1, 4, 3, 6])
    ours, theirs = dice.uniform(0, 1, (2, 20_000, 7))
    won = dice.random(len(ours)) < 1 / (1 + (theirs @ truth / (ours @ truth)) ** 8)
    formula, right = fit_strength(np.column_stack([ours, theirs, won, np.full(len(won), 2)]))
    fitted = np.array(list(formula.model_dump().values()))
    assert fitted / fitted.sum() == pytest.approx(truth / truth.sum(), abs=0.01)
    assert right == pytest.approx(np.mean((ours @ truth > theirs @ truth) == won), abs=0.01)


def test_pooling_finds_the_best_tactic_under_the_luck_of_single_roll_outs():
    dice = np.random.default_rng(0)
    patterns = dice.normal(size=(3000, 6))
    truth = 100 * np.column_stack([patterns[:, 0], -patterns[:, 0], np.abs(patterns[:, 1])])
    gains = truth + dice.normal(0, 300, truth.shape)
    gains[::2, 2] = truth[::2, 2] = np.nan
    pooled, best = pool_gains(patterns, gains), np.nanargmax(truth, axis=1)
    assert np.isnan(pooled[::2, 2]).all()
    assert np.mean(np.nanargmax(gains, axis=1) == best) < 0.65
    assert np.mean(np.nanargmax(pooled, axis=1) == best) > 0.8


def test_labelling_gives_tasks_that_train_and_protects_edits(command, tmp_path):
    data = write_data(tmp_path / "data", "combat", lambda c: c["numbers"].update(time_limit=150))
    arguments = ["arena", "label", "--games", 1, "--jobs", 1, "--data", data, "--json"]
    report = command(*arguments).json
    assert len(report) == 5
    for task, facts in report.items():
        assert "simulator-labelled" in (tmp_path / f"arena_tasks/{task}.yaml").read_text()
        assert len((tmp_path / facts["file"]).read_text().splitlines()) == facts["rows"] + 1
        command("train", f"arena_tasks/{task}.yaml", "train.epochs=3", "train.restarts=1")
    own, usual = (
        command("arena", "match", "--games", 1, "--data", data, "--json", *brains).json["a"]
        for brains in (["--brains", "outputs"], [])
    )
    assert own["tactics"] != usual["tactics"]
    assert "may hold your edits" in command(*arguments, fails=True).err


def test_a_fitted_f_is_a_data_file(command, tmp_path):
    arguments = ["strength", "--games", 2, "--jobs", 1, "--out", "data", "--json"]
    assert command("arena", "label", *arguments).json["strength"]["accuracy"] > 0.75
    assert load_rulebook(tmp_path / "data").strength != shipped().rulebook.strength


def test_a_designers_edit_changes_what_the_bot_does(tmp_path):
    with (TASKS / "skill_choice.csv").open() as file:
        rows = list(csv.DictReader(file))
    with (tmp_path / "edited.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        stride = {"choice": "stalker_stride"}
        writer.writerows(row | stride if row["hero"] == "stalker" else row for row in rows)
    overrides = ["task=skill_choice", "train.epochs=20"]
    npcbrain.train(tmp_path / "edited.csv", overrides, tmp_path / "skill_choice")
    for brains, ranks in ((tmp_path, 3), (None, 0)):
        scene = Scene(
            {}, skill_choice=series("learned", brains=brains).a.nets.judgement().skill_choice
        )
        scene.set(STALKER, skill_points=4)  # the first goes by its build
        for _ in range(4):
            scene.think(STALKER)
        assert scene.units[STALKER]["rank_2"] == ranks
