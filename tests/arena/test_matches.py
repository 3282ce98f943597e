"""`arena match` and `arena tune`."""

import subprocess
import sys

import pytest
import yaml
from staging import series, shipped, write_data

from npcbrain.bot.policy.learned import QUESTIONS
from npcbrain.games.arena import tuning
from npcbrain.games.arena.rulebook import load_rulebook
from npcbrain.games.win_rate import wilson


def match(command, *arguments):
    return command("arena", "match", "--jobs", 1, "--json", *arguments).json


@pytest.mark.parametrize(
    ("wins", "games", "interval"),
    # Newcombe, Statistics in Medicine 17 (1998), the score method without continuity correction.
    [(81, 263, (0.2553, 0.3662)), (15, 148, (0.0624, 0.1605)), (0, 20, (0, 0.1611))],
)
def test_the_interval_is_wilsons(wins, games, interval):
    assert wilson(wins, games) == pytest.approx(interval, abs=1e-4)


def test_a_pair_has_the_same_heroes_with_the_bots_swapped():
    games = series("scripted", "random")
    first, second, third = map(games.match, range(3))
    assert first.arena.lineup == second.arena.lineup != third.arena.lineup
    script = games.a.settings.script.judgement()
    assert [team.centres[0].judgement == script for team in first.teams] == [True, False]
    assert [team.centres[0].judgement == script for team in second.teams] == [False, True]


def test_the_script_beats_dice(command):
    result = match(command, "--a", "scripted", "--b", "random", "--games", 10)
    assert result["a_wins"] >= 9
    assert result["a_wins"] + result["b_wins"] + result["draws"] == result["games"] == 10
    assert sum(result["b"]["tactics"].values()) == pytest.approx(1)


def test_the_shipped_brains_beat_the_script_without_a_warning(command):
    result = match(command, "--a", "learned", "--b", "scripted", "--games", 20)
    assert result["a_wins"] > result["b_wins"]
    assert result["a"]["warnings"] == 0
    assert min(result["a"]["tactics"].values()) > 0


def test_without_any_net_the_learned_bot_is_the_script(command):
    stripped = match(command, "--games", 1, *(f"--without={net}" for net in QUESTIONS))
    scripted = match(command, "--games", 1, "--a", "scripted")
    assert stripped["mean_minutes"] == scripted["mean_minutes"]
    assert stripped["a"]["tactics"] == scripted["a"]["tactics"]


def test_a_reckless_bot_joins_more_fights_than_a_timid_one(command):
    timid, reckless = (match(command, "--games", 2, "--personality", p)["a"] for p in (0, 1))
    assert timid["fights_joined_per_game"] < reckless["fights_joined_per_game"]
    assert timid["fights_declined_per_game"] > reckless["fights_declined_per_game"]


def test_games_that_time_out_are_draws(command, tmp_path):
    data = write_data(tmp_path / "data", "combat", lambda c: c["numbers"].update(time_limit=20))
    result = match(command, "--games", 2, "--data", data)
    assert (result["draws"], result["timeouts"], result["a_wins"], result["b_wins"]) == (2, 2, 0, 0)


def test_two_processes_give_what_one_does_and_none_loads_torch(command):
    arguments = ["arena", "match", "--games", "4", "--seed", "3"]
    program = [sys.executable, "-X", "importtime", "-m", "npcbrain", *arguments, "--jobs", "2"]
    done = subprocess.run(program, capture_output=True, text=True, check=True)
    alone = command(*arguments, "--jobs", 1).out
    assert "95% interval" in alone
    timeless = [
        [x for x in out.splitlines() if "one core" not in x] for out in (done.stdout, alone)
    ]
    assert timeless[0] == timeless[1]
    assert "torch" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["match", "--a", "lerned"], "Did you mean 'learned'"),
        (["match", "--without", "tactics"], "Did you mean 'tactic_choice'"),
        (["match", "--personality", "nan"], "between 0 and 1"),
        (["match", "--brains", "nowhere"], "nowhere holds no brain"),
        (["match", "--a", "random", "--brains", "."], "uses no brains"),
        (["match", "--data", "nowhere"], "nowhere holds no .yaml"),
        (["play", "--hero", "wich"], "Did you mean 'witch'"),
        (["label", "skill"], "There is no task 'skill'"),
        (["replay", "nothing"], "nothing: No such file"),
    ],
)
def test_a_mistake_gets_one_message(command, arguments, message):
    assert message in command("arena", *arguments, fails=True).err


def test_tuning_corrects_a_script_that_flees_at_the_first_scratch(command, tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "ROUND", 8)
    data = write_data(tmp_path / "data", "combat", lambda c: c["numbers"].update(time_limit=240))
    write_data(data, "bots", lambda c: c["script"].update(flee_health=0.95))
    command("arena", "tune", data / "bots.yaml", "--rounds", 2, "--data", data, "--jobs", 1)
    assert load_rulebook(data).bots.script.flee_health < 0.85
    saved = yaml.safe_load((data / "bots.yaml").read_text())
    assert saved["doctrine"]["personality"] == shipped().rulebook.bots.doctrine.personality
