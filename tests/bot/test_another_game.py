"""The game of examples/bot, which shares no code with the arena."""

import runpy
from pathlib import Path
from random import Random

import pytest

from npcbrain import UserError
from npcbrain.bot import Law, Nets, Referee, Script, random_judgement
from npcbrain.games.arena.contestant import BRAINS


@pytest.fixture(scope="module")
def manual():
    return runpy.run_path(Path(__file__).parents[2] / "examples/bot/meadow.py")


@pytest.mark.parametrize("side", [0, 1])
def test_the_script_beats_dice_from_either_side_without_a_warning(manual, side):
    deaths = [0, 0]
    for seed in range(4):
        judgements = [Script().judgement(), random_judgement(Random(seed))]
        game, referee = manual["play"](*(judgements[::-1] if side else judgements))
        assert referee.warnings == []
        assert [hero.item_attack for hero in game.heroes] == [10] * 4  # 299 gold: five swords
        deaths = [old + new for old, new in zip(deaths, game.deaths, strict=True)]
    assert deaths[side] < deaths[1 - side]


def test_a_column_that_the_game_lacks_is_named(manual):
    law = Law(fight_distance=9, defence_distance=15, signals={"mana": {}})
    with pytest.raises(UserError, match="heroes have no column 'mana'"):
        Referee(manual["Meadow"](), law)


def test_a_brain_that_reads_what_this_game_does_not_show_says_so(manual):
    with pytest.raises(UserError, match=r"item_choice reads '\w+', which the bot does not"):
        manual["play"](Nets.load(BRAINS).judgement(), Script().judgement())
