import ast
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from staging import series, write_data

import npcbrain.bot
from npcbrain.games.arena.evolution import evolve
from npcbrain.games.arena.league import squad, styles, tuning
from npcbrain.games.arena.league.numbers import load_numbers
from npcbrain.games.arena.league.tournament import ELO, rate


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


def test_a_guest_joins_everyone_against_everyone(command, short):
    guest = "npcbrain.games.arena.league.styles:Race"
    done = command("arena", "league", guest, "--games", 1, "--data", short, "--jobs", 1)
    assert "45 of 45 games" in done.err and guest in done.out
    assert done.out.count("    0 ±") == 10  # all drawn


def test_the_opponents_use_only_the_bots_public_names():
    for module in (squad, styles):
        for node in ast.walk(ast.parse(Path(module.__file__).read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("npcbrain"):
                public = {"npcbrain.bot": npcbrain.bot.__all__, squad.__name__: ["Squad"]}
                assert {alias.name for alias in node.names} <= set(public[node.module])


def test_the_styles_differ_in_where_they_go_and_what_they_buy():
    lanes, speeds = {}, {}
    for style in ("split", "race"):
        match = series(style, "turtle", league={style: {}}).match(0)  # as written, before tuning
        for _ in range(22):
            match.beat()
        heroes = match.arena.units[:5]
        lanes[style] = np.sign(np.trunc((heroes["x"] - heroes["y"]) / 20)).tolist()
        kinds = list(match.arena.board.rulebook.heroes.values())
        speeds[style] = np.mean([h["speed"] / kinds[int(h["kind"])].body.speed for h in heroes])
    assert lanes == {"split": [-1, -1, 0, 1, 1], "race": [1, -1, -1, -1, -1]}
    assert speeds["split"] > 1.05 and speeds["race"] == 1


def test_evolution_climbs_a_hill_through_noise():
    def score(numbers, game):
        noise = np.random.default_rng([game, int(1e6 * abs(numbers.sum()))]).normal(0, 0.5)
        return noise - ((numbers - [1, -2, 0]) ** 2).sum()

    *_, (numbers, _) = evolve(score, np.zeros(3), 0.3, 1, 40, 10, 0, map)
    assert numbers == pytest.approx([1, -2, 0], abs=0.3)


def test_tuning_a_style_leaves_the_others(command, short, monkeypatch):
    monkeypatch.setattr(tuning, "PAIRS", 1)
    luck = iter(range(99))
    monkeypatch.setattr(tuning, "merit", lambda outcome: next(luck))
    file, shipped = short / "league.yaml", load_numbers()
    command("arena", "tune", file, "--style=race", "--rounds=1", "--data", short, "--jobs=1")
    tuned = load_numbers(short)
    assert [style for style in shipped if tuned[style] != shipped[style]] == ["race"]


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
