"""Each tactic is queued through the referee, and then judged by what happens in the game."""

from math import dist

import pytest
from staging import GUNNER, PYROMANCER, RANGER, REAVER, STALKER, WARDEN, WITCH, Scene

from npcbrain.bot import Command, Order, Tactic
from npcbrain.bot.policy.tactics import commands_for


def use(scene, hero, tactic):
    fight = scene.encounter(hero)
    assert tactic in fight.possible()
    assert scene.players[hero].plan(commands_for(tactic, fight)) is None
    assert {command.annotation for command in scene.queue(hero)} == {tactic.value}


def set_on(scene, hero, target):
    assert scene.players[hero].order(Command(Order.ATTACK, target, timer=20)) is None


def test_attack_goes_for_the_enemy_who_will_fall_soonest():
    scene = Scene({REAVER: (10, 66), RANGER: (12.5, 66), WITCH: (10, 70)})
    scene.set(WITCH, health=150)
    use(scene, REAVER, Tactic.ATTACK)
    scene.run(2)
    assert scene.units[WITCH]["health"] < 150
    assert scene.lost(RANGER) == 0


def test_flank_gets_behind_a_busy_enemy_and_hits_harder():
    blows = {}
    for tactic in (Tactic.ATTACK, Tactic.FLANK):
        scene = Scene({WARDEN: (11, 66), STALKER: (9, 66), WITCH: (13, 66)})
        for hero in (WARDEN, WITCH):
            scene.set(hero, damage=0)
        set_on(scene, WITCH, WARDEN)
        use(scene, STALKER, tactic)
        while not scene.lost(WITCH):
            scene.run(1)
        blows[tactic] = scene.lost(WITCH), scene.place(STALKER)[0] > scene.place(WITCH)[0]
    assert (blows[Tactic.ATTACK][1], blows[Tactic.FLANK][1]) == (False, True)
    plain = 48 * 1.3 / 1.06  # the stalker's blow at a hero with 1 armour
    assert round(blows[Tactic.ATTACK][0] / plain, 6) in (1, 2)
    assert round(blows[Tactic.FLANK][0] / plain, 6) in (2.9, 5.8)


def test_lure_draws_a_pursuer_under_our_tower():
    scene = Scene({RANGER: (24, 71), WARDEN: (19, 71)})
    tower = scene.building_at((30, 71))
    assert scene.apart(WARDEN, tower) > scene.units[tower]["reach"]
    set_on(scene, WARDEN, RANGER)
    use(scene, RANGER, Tactic.LURE)
    scene.run(1)
    provoked = scene.lost(WARDEN)
    scene.run(2)  # the ranger only walks
    assert provoked > 0
    assert scene.units[tower]["target"] == WARDEN
    assert scene.lost(WARDEN) > provoked


@pytest.mark.parametrize(("prey", "in_forest"), [((18.5, 71), True), ((16, 68), False)])
def test_ambush_hides_among_trees_or_above_a_lone_enemy_then_strikes_and_stuns_it(prey, in_forest):
    scene = Scene({WITCH: (24.5, 70), REAVER: prey})
    use(scene, WITCH, Tactic.AMBUSH)
    scene.run(1 + in_forest)
    assert scene.units[WITCH]["in_forest"] == in_forest
    assert not scene.referee.view(0).heroes[WITCH].in_sight
    assert scene.lost(REAVER) == 0
    while not scene.lost(REAVER) and scene.queue(WITCH):
        scene.run(1)
    assert scene.lost(REAVER) >= 45 * 1.3 * 3 / 1.12 - 1e-6
    assert scene.units[REAVER]["stunned_until"] > 0


def test_ambush_needs_a_lone_enemy_and_support_and_cover_an_ally():
    scene = Scene({REAVER: (10, 66), RANGER: (14, 66), WITCH: (14, 69)})
    assert set(Tactic) - set(scene.encounter(REAVER).possible()) == {
        Tactic.AMBUSH,
        Tactic.SUPPORT,
        Tactic.COVER,
    }


def test_support_hits_whoever_presses_an_ally_and_not_the_easiest_enemy():
    scene = Scene({RANGER: (15, 69), GUNNER: (9, 66), WARDEN: (7.5, 66), STALKER: (19, 70)})
    scene.set(GUNNER, health=400, damage=0)
    scene.set(STALKER, health=300)
    assert scene.encounter(RANGER).target.id == STALKER
    use(scene, RANGER, Tactic.SUPPORT)
    scene.run(3)
    assert scene.lost(WARDEN) > 0
    assert scene.units[STALKER]["health"] == 300


def test_retreat_saves_a_hero_who_would_die_by_attacking():
    alive = {}
    for tactic in (Tactic.ATTACK, Tactic.RETREAT):
        scene = Scene({STALKER: (9, 60), WITCH: (10, 65), PYROMANCER: (9, 66)})
        scene.set(STALKER, health=170, revealed_until=99)
        scene.move({})
        for enemy in (WITCH, PYROMANCER):
            set_on(scene, enemy, STALKER)
        use(scene, STALKER, tactic)
        scene.run(3)
        alive[tactic] = scene.units[STALKER]["alive"]
    assert alive == {Tactic.ATTACK: 0, Tactic.RETREAT: 1}
    assert dist(scene.place(STALKER), (9, 50)) < 3


def test_cover_takes_most_of_the_blows_meant_for_an_ally():
    losses = {}
    for covered in (False, True):
        scene = Scene({STALKER: (10, 66), WARDEN: (8, 64), GUNNER: (16, 68)})
        scene.set(STALKER, health=500)
        set_on(scene, GUNNER, STALKER)
        if covered:
            use(scene, WARDEN, Tactic.COVER)
        scene.run(3)
        losses[covered] = 500 - scene.units[STALKER]["health"], scene.lost(WARDEN)
    assert losses[False][1] == 0 < losses[True][1]
    assert losses[True][0] == pytest.approx(0.4 * losses[False][0])
    assert sum(losses[True]) < losses[False][0]
