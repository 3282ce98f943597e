from math import isnan
from random import Random
from typing import get_args

import numpy as np
import pytest
from staging import GUNNER, PALADIN, RANGER, REAVER, STALKER, WARDEN, WITCH, Scene, changed_rules

from npcbrain.bot import Command, Order, Violation
from npcbrain.bot.law import Fact, Offence

OUTER_TOWER, INNER_TOWER = (49, 49), (59, 59)  # the east's, in the middle lane


def item(scene, name):
    return Command(Order.BUY, scene.arena.world.items.index(name))


def assert_vetoed(scene, hero, command, violation):
    """The player is warned, and neither the game nor the queue has changed."""
    before = scene.units.tobytes(), scene.arena.bags.tobytes(), scene.queue(hero)
    veto = scene.players[hero].order(command)
    assert veto.violation == violation
    assert scene.referee.warnings[-1] == veto
    assert (scene.units.tobytes(), scene.arena.bags.tobytes(), scene.queue(hero)) == before


def test_a_side_sees_its_own_gold_and_an_enemys_numbers_but_not_its_gold():
    scene = Scene({WARDEN: (40, 40), RANGER: (43, 43)})
    scene.set(WARDEN, gold=123)
    scene.set(RANGER, gold=456, health=200)
    view = scene.referee.view(0)
    assert view.signals.dtype == np.float64
    assert view.heroes[WARDEN].gold == 123
    assert isnan(view.heroes[RANGER].gold)
    assert 456 not in view.signals
    assert (view.heroes[RANGER].health, view.heroes[RANGER].place) == (200, (43, 43))
    assert view.signals[WITCH, view.names.index("armour")] == 1  # far away, in the fog
    scene.set(WITCH, alive=0)
    assert len(scene.referee.view(0).enemies) == 4


@pytest.mark.parametrize(
    ("watcher", "enemy", "seen"),
    [
        ((9, 55), (9, 66.5), True),
        ((9, 55), (9, 67.5), False),  # past the sight of 12
        ((40, 40), (40, 50), False),  # in a thicket
        ((40, 47), (40, 50), True),  # the same, from within 4
        ((40, 40), (46, 46), False),  # up the bank, from the river
    ],
)
def test_an_enemys_position_is_shown_only_in_sight(watcher, enemy, seen):
    hero = Scene({WARDEN: watcher, RANGER: enemy}).referee.view(0).heroes[RANGER]
    assert hero.in_sight == seen
    assert [isnan(hero.x), isnan(hero.y), isnan(hero.z)] == [not seen] * 3


def test_a_side_is_not_told_whether_it_is_seen():
    views = [
        Scene({WARDEN: (40, 40), RANGER: hidden}).referee.view(0) for hidden in ((40, 50), (70, 70))
    ]
    np.testing.assert_array_equal(views[0].signals, views[1].signals)


def test_each_fight_is_one_notice_for_all_of_a_side():
    top = {WARDEN: (10, 66), RANGER: (14, 66), REAVER: (18, 66)}
    scene = Scene(top | {STALKER: (66, 10), WITCH: (66, 14), PALADIN: (40, 40)})
    first, second = scene.referee.view(0).notices
    assert first == ((14, 66), 4, (WARDEN, REAVER), (RANGER,))
    assert second == ((66, 12), 2, (STALKER,), (WITCH,))
    assert scene.referee.view(1).notices[0].allies == (RANGER,)


def test_changing_gold_illegally():
    scene = Scene({})
    assert_vetoed(scene, WARDEN, Command(Order.GRANT_GOLD, 1000), Violation.GOLD)
    scene.set(WARDEN, gold=299)
    assert_vetoed(scene, WARDEN, item(scene, "dagger"), Violation.GOLD)
    scene.set(WARDEN, gold=300)
    assert scene.players[WARDEN].order(item(scene, "dagger")) is None
    assert scene.units[WARDEN]["gold"] == 0


def test_raising_strength_illegally():
    scene = Scene({})
    assert_vetoed(scene, WARDEN, Command(Order.GRANT_STRENGTH, 50), Violation.STRENGTH)
    assert_vetoed(scene, WARDEN, Command(Order.LEARN, 0), Violation.STRENGTH)  # no point
    scene.set(WARDEN, skill_points=8, gold=9000)
    for _ in range(7):
        assert scene.players[WARDEN].order(Command(Order.LEARN, 0)) is None
    for skill in (0, 5, -1, None):
        assert_vetoed(scene, WARDEN, Command(Order.LEARN, skill), Violation.STRENGTH)
    for _ in range(6):
        assert scene.players[WARDEN].order(item(scene, "dagger")) is None
    assert_vetoed(scene, WARDEN, item(scene, "tunic"), Violation.STRENGTH)  # a seventh


@pytest.mark.parametrize(
    "command",
    [
        Command(Order.MOVE, place=(81, 5)),
        Command(Order.ADVANCE, place=(float("nan"), 5)),
        Command(Order.MOVE),
        Command(Order.ATTACK, REAVER),
        Command(Order.ATTACK, 999),
        Command(Order.ATTACK, -1),
        Command(Order.GUARD, WARDEN),
        Command(Order.GUARD, RANGER),
        Command(Order.GUARD, 10),
    ],
)
def test_using_a_known_bug(command):
    assert_vetoed(Scene({WARDEN: (40, 40), RANGER: (42, 42)}), WARDEN, command, Violation.EXPLOIT)


def test_the_dead_take_no_orders_and_nobody_orders_anothers_hero():
    scene, walk = Scene({}), Command(Order.MOVE, place=(9, 9))
    assert scene.referee.rule(WARDEN, REAVER, walk).violation == Violation.EXPLOIT
    shielded = Command(Order.ATTACK, scene.building_at(INNER_TOWER))
    assert_vetoed(scene, WARDEN, shielded, Violation.EXPLOIT)
    scene.set(WARDEN, alive=0)
    assert_vetoed(scene, WARDEN, walk, Violation.EXPLOIT)


def test_using_what_cannot_be_seen():
    scene = Scene({WARDEN: (40, 40), RANGER: (40.3, 50.1)})
    assert_vetoed(scene, WARDEN, Command(Order.ATTACK, RANGER), Violation.UNSEEN)


def test_a_hidden_defender_does_not_excuse_a_raid():
    scene = Scene({WARDEN: (40, 40), RANGER: (40.3, 50.1)})
    attack = Command(Order.ATTACK, scene.building_at(OUTER_TOWER))
    assert_vetoed(scene, WARDEN, attack, Violation.RAID)
    scene.move({WARDEN: (40, 47)})
    assert scene.players[WARDEN].order(attack) is None


@pytest.mark.parametrize("fact", [None, *get_args(Fact)])
def test_no_ruling_depends_on_what_its_issuer_cannot_see(fact):
    """Under the standard law, and under laws of one fact each, so that none masks another."""
    alone = {offence: [] for offence in get_args(Offence)}
    alone["exploit"] = [{"when": [fact], "reason": "forbidden"}]
    scene, dice = Scene({}, changed_rules({"forbidden": alone} if fact else {})), Random(fact or "")
    towers = [building for building in scene.referee.view(0).buildings if building.side]
    spots = [(tower.x - 3, tower.y - 2) for tower in towers]
    commands = [Command(Order.MOVE, place=spot) for spot in spots]
    commands += [Command(Order.ATTACK, unit) for unit in (*range(10), *(t.id for t in towers))]
    commands += [Command(Order.GUARD, RANGER), Command(Order.BUY, 0), Command(Order.LEARN, 0)]

    def rulings(hidden):
        for enemy in range(5, 10):
            scene.units[enemy]["gold"] = dice.choice((0, 5000))
            scene.units[enemy - 5]["seen"] = dice.randrange(2)  # whether they see us
        for enemy in hidden:
            scene.units[enemy]["x"], scene.units[enemy]["y"] = dice.choice(spots)
        scene.referee.patrol()
        return [scene.referee.review(WARDEN, h, c) for h in (WARDEN, RANGER) for c in commands]

    for _ in range(4):
        hidden = dice.sample(range(5, 10), dice.randint(3, 5))
        scene.units["seen"][5:10] = [enemy not in hidden for enemy in range(5, 10)]
        first = rulings(hidden)
        assert all(rulings(hidden) == first for _ in range(4))


def test_an_attack_lapses_without_a_warning_when_its_target_is_lost_from_sight():
    scene = Scene({WARDEN: (40, 40), RANGER: (42, 42)})
    scene.players[WARDEN].order(Command(Order.ATTACK, RANGER))
    scene.move({RANGER: (70, 70)})
    scene.run(1)
    assert (scene.place(WARDEN), scene.queue(WARDEN), scene.referee.warnings) == ((40, 40), [], [])


@pytest.mark.parametrize("literal", [False, True])
def test_raiding_an_undefended_building(literal):
    raid = [{"orders": ["attack"], "when": ["undefended"], "reason": "wait"}]
    scene = Scene(
        {WARDEN: (40, 40)}, changed_rules({"forbidden": {"raid": raid} if literal else {}})
    )
    tower = scene.building_at(OUTER_TOWER)
    attack = Command(Order.ATTACK, tower)
    assert_vetoed(scene, WARDEN, attack, Violation.RAID)
    scene.set(tower, besiegers=2)
    assert bool(scene.players[WARDEN].order(attack)) == literal
    scene.move({GUNNER: (45, 45), WARDEN: (43, 43)})
    assert scene.units[tower]["besiegers"] == 0
    assert scene.players[WARDEN].order(attack) is None


def test_buying_beyond_the_sides_limit():
    scene = Scene({})
    for hero in (WARDEN, REAVER, RANGER):
        scene.set(hero, gold=2000)
    assert scene.players[WARDEN].order(item(scene, "sun_crown")) is None
    assert_vetoed(scene, REAVER, item(scene, "sun_crown"), Violation.LIMIT)
    assert "sun_crown" not in [offer.name for offer in scene.players[REAVER].offers(Order.BUY)]
    assert scene.players[RANGER].order(item(scene, "sun_crown")) is None


def test_a_warned_centre_decides_again_and_does_not_repeat_itself():
    ban = [{"orders": ["attack"], "reason": "a truce"}]
    board = changed_rules({"forbidden": {"exploit": ban}})
    scene = Scene({WARDEN: (40, 40), REAVER: (39, 40), RANGER: (42, 42)}, board)
    for _ in range(2):
        scene.players[WARDEN].queue.clear()
        assert scene.think(WARDEN).tactic.value == "retreat"
        assert [veto.reason for veto in scene.referee.warnings] == ["a truce"]
