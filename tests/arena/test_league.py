import ast
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from staging import shipped, write_data

import npcbrain.bot
from npcbrain.games.arena import tuning
from npcbrain.games.arena.contestant import Contestant
from npcbrain.games.arena.league import squad, styles
from npcbrain.games.arena.league.numbers import load_league
from npcbrain.games.arena.league.tournament import ELO, rate
from npcbrain.games.arena.series import Outcome, Series


@pytest.fixture
def short(tmp_path):
    return write_data(tmp_path / "data", "combat", lambda c: c["numbers"].update(time_limit=8))


def test_two_teams_at_three_to_one_are_191_points_apart():
    ratings, errors = rate(np.array([[0, 299.5], [99.5, 0]]))  # and the draw that it adds
    assert ratings == pytest.approx([95.4, -95.4], abs=0.05)
    assert 2 * errors == pytest.approx(ELO * (1 / 300 + 1 / 100) ** 0.5)  # of the log odds


def test_the_intervals_cover_the_true_ratings_95_times_in_100():
    dice, true = np.random.default_rng(0), np.array([-150, -50, 20, 180])
    chances, covered = 1 / (1 + 10 ** ((true - true[:, None]) / 400)), []
    for _ in range(100):
        wins = np.triu(dice.binomial(40, chances), 1)
        ratings, errors = rate(wins + np.tril(40 - wins.T, -1))
        covered += list(abs(ratings - true) < 1.96 * errors)
    assert 0.92 < np.mean(covered) < 0.98


def test_a_pairing_is_the_series_of_arena_match(command, tmp_path):
    data = write_data(tmp_path / "data", "combat", lambda c: c["numbers"].update(crumbling=10))
    options = "--a", "race", "--games", 1, "--data", data, "--jobs", 1, "--json"
    teams = {team["name"]: team for team in command("arena", "league", *options).json["teams"]}
    race, match = teams["race"], command("arena", "match", *options, "--b", "turtle").json
    assert set(race["against"]) == {"learned", "scripted", *styles.STYLES} - {"race"}
    assert race["against"]["turtle"]["wins"] == match["a_wins"]
    assert teams["turtle"]["against"] == {"race": teams["turtle"]["against"]["race"]}
    assert teams["turtle"]["worst"]["wins"] == match["b_wins"]
    assert race["worst"]["share"] == min(result["share"] for result in race["against"].values())
    assert [team["warnings"] for team in teams.values()] == [0] * 9
    assert Image.open("league.png").format == "PNG"


def test_a_guest_joins_everyone_against_everyone(command, short, tmp_path, monkeypatch):
    team = "class Team:\n    def __init__(self, *_): pass\n    def think(self, view): pass"
    (tmp_path / "idle.py").write_text(team)
    monkeypatch.syspath_prepend(tmp_path)
    done = command("arena", "league", "idle:Team", "--games", 1, "--data", short, "--jobs", 1)
    assert "idle:Team" in done.out
    assert done.out.count("    0 ±") == 10  # all drawn


def test_the_opponents_share_no_judgement_with_the_bot():
    for module in (squad, styles):
        for node in ast.walk(ast.parse(Path(module.__file__).read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("npcbrain"):
                public = {"npcbrain.bot": npcbrain.bot.__all__, squad.__name__: ["Squad", "LANES"]}
                public["npcbrain.bot.places"] = ["Place", "towards"]
                assert {alias.name for alias in node.names} <= set(public[node.module])


def test_the_styles_differ_in_where_they_go_and_what_they_buy():
    lanes, speeds, bots = {}, {}, shipped().rulebook.bots
    for style, speed in (("split", 0.15), ("race", 0.01)):
        numbers = load_league()[style] | {"speed": speed, "toughness": 1}
        match = Series(
            shipped(),
            Contestant(style, bots, league={style: numbers}),
            Contestant("turtle", bots),
            1,
        ).match(0)
        for _ in range(22):
            match.beat()
        heroes = match.arena.units[:5]
        lanes[style] = np.sign(np.trunc((heroes["x"] - heroes["y"]) / 20)).tolist()
        kinds = list(match.arena.board.rulebook.heroes.values())
        speeds[style] = np.mean([h["speed"] / kinds[int(h["kind"])].body.speed for h in heroes])
    assert lanes == {"split": [-1, -1, 0, 1, 1], "race": [1, -1, -1, -1, -1]}
    assert speeds["split"] > 1.05 and speeds["race"] == 1


def test_evolution_climbs_a_hill_through_noise():
    best, dice = {"a": 3, "b": 0.2, "c": 1}, np.random.default_rng(0)

    def score(numbers, opposite, game):
        return dice.normal(0, 0.5) - sum(np.log(numbers[x] / best[x]) ** 2 for x in best)

    *_, numbers = tuning.evolve(score, dict.fromkeys(best, 1), 40, 10, 0, map)
    assert numbers == pytest.approx(best, rel=0.3)


def test_tuning_two_styles_leaves_the_others(command, short, monkeypatch):
    monkeypatch.setattr(tuning, "ROUND", 4)
    luck = iter(range(99))
    monkeypatch.setattr(Outcome, "merit", property(lambda outcome: next(luck)))
    arguments = "--style=race", "--style=split", "--rounds=1", "--data", short, "--jobs=1"
    command("arena", "tune", short / "league.yaml", *arguments)
    tuned = load_league(short)
    assert [style for style in tuned if tuned[style] != load_league()[style]] == ["split", "race"]


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ({"splat": {}}, ["match"], "no style 'splat'. Did you mean 'split'"),
        ({"split": {"warry": 3}}, ["match"], "Did you mean 'wary'"),
        ({"split": {"wary": -3}}, ["league"], "split.wary: Input should be greater than 0"),
        ({}, ["league", "nobody:Team"], "no module 'nobody'"),
        ({}, ["league", "--picture", "league.yaml"], "should end in .png"),
        ({}, ["tune", "league.yaml"], "with --style"),
        ({}, ["tune", "league.yaml", "--style", "turtel"], "Did you mean 'turtle'"),
    ],
)
def test_a_mistake_gets_one_message(command, short, content, arguments, message):
    (short / "league.yaml").write_text(yaml.safe_dump(content))
    assert message in command("arena", *arguments, "--data", short, fails=True).err
