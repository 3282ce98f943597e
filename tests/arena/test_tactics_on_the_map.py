"""Each tactic is queued through the referee, and then judged by what happens in the game."""

from math import dist

import pytest
from staging import GUNNER, PYROMANCER, RANGER, REAVER, STALKER, WARDEN, WITCH, Scene

from npcbrain.bot import Command, Doctrine, Order, Tactic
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
    scene.set(WITCH, health=150, damage=0)
    use(scene, REAVER, Tactic.ATTACK)
    scene.run(2)
    assert scene.units[WITCH]["health"] < 150
    assert scene.lost(RANGER) == 0


def test_flank_goes_to_another_side_of_an_enemy_whom_an_ally_holds_and_hits_harder():
    blows = {}
    for tactic in (Tactic.ATTACK, Tactic.FLANK):
        scene = Scene({WARDEN: (11, 66), STALKER: (10.5, 66.5), WITCH: (13, 66)})
        for hero in (WARDEN, WITCH):
            scene.set(hero, damage=0)
        scene.set(STALKER, rate=0.1)  # one blow
        set_on(scene, WITCH, WARDEN)
        use(scene, STALKER, tactic)
        scene.run(2)
        blows[tactic] = scene.lost(WITCH)
    plain = 48 * 1.3 / 1.06  # the stalker's blow at a hero with 1 armour
    assert list(blows.values()) == pytest.approx([plain, 2.6 * plain])


def test_lure_draws_a_pursuer_towards_our_tower_and_hits_it_harder():
    blows = {}
    for tactic in (Tactic.ATTACK, Tactic.LURE):
        scene = Scene({RANGER: (24, 71), WARDEN: (19, 71)})
        tower = scene.building_at((30, 71))
        scene.set(tower, damage=0)
        scene.set(RANGER, rate=0.1)  # one blow
        set_on(scene, WARDEN, RANGER)
        use(scene, RANGER, tactic)
        scene.run(3)
        assert (scene.apart(WARDEN, tower) < 6) == (tactic is Tactic.LURE)
        blows[tactic] = scene.lost(WARDEN)
    assert blows[Tactic.LURE] == pytest.approx(2.5 * blows[Tactic.ATTACK])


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


def test_an_ambush_waits_while_its_prey_comes_and_then_springs_from_slots_1_and_2():
    scene = Scene({WITCH: (24.5, 71), REAVER: (11.5, 67)}, tactic_choice=lambda _: Tactic.AMBUSH)
    scene.match.centres[WITCH].doctrine = Doctrine(stalk_distance=18)
    scene.set(REAVER, damage=0)
    scene.move({RANGER: (11.5, 77)})  # who sees it
    scene.players[REAVER].order(Command(Order.MOVE, None, (24, 70), 9))
    plans = []
    while not scene.lost(REAVER) and len(plans) < 9:
        scene.think(WITCH)
        plans.append([command.description for command in scene.queue(WITCH)])
        scene.run(1)
    assert plans.count(["lie in wait", "hit reaver"]) > 1
    assert plans[-1] == ["hit reaver", "press on"]
    assert scene.units[REAVER]["stunned_until"] > 0


def test_ambush_needs_a_lone_enemy_and_flank_support_and_cover_an_ally():
    scene = Scene({REAVER: (10, 66), RANGER: (14, 66), WITCH: (14, 69)})
    assert set(Tactic) - set(scene.encounter(REAVER).possible()) == {
        Tactic.FLANK,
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
