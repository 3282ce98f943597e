from collections import Counter
from dataclasses import replace
from random import Random

import pytest
from staging import BRUTE, GUNNER, PALADIN, RANGER, REAVER, STALKER, WARDEN, WITCH, Scene, series

from npcbrain.bot import Doctrine, Order, Tactic
from npcbrain.bot.odds import Odds
from npcbrain.bot.policy.exploring import Scout


def bits(odds):
    return "".join(str(int(bit)) for bit in odds.pattern().values())


def decisions(saved, judgements, dice, wanted):
    """Side 0's next thought, after the `wanted` enemies were moved and given other gold."""
    match = saved.copy(judgements)
    for enemy in match.arena.units[5:10]:
        if dice and wanted(enemy):
            enemy["x"], enemy["y"] = dice.uniform(1, 79), dice.uniform(1, 79)
            enemy["z"], enemy["gold"] = dice.randrange(3), dice.uniform(0, 5000)
    match.referee.patrol()
    team = match.teams[0]
    team.think(match.referee.view(0))
    minds = [(c.player.queue.slots, c.tactic, c.errand, c.chance) for c in team.centres]
    return minds, match.arena.bags.tolist(), match.arena.units[:5].tobytes()


@pytest.mark.parametrize("bot", ["scripted", "learned"])
def test_moving_hidden_enemies_changes_no_decision(bot):
    match, dice, seen = series(bot).match(0), Random(0), Counter()
    judgements = [team.centres[0].judgement for team in match.teams]
    while not match.over and match.arena.clock() < 400:
        plain = decisions(match, judgements, None, None)
        assert decisions(match, judgements, dice, lambda enemy: not enemy["seen"]) == plain
        # The same test does notice when enemies in sight are moved.
        seen["noticed"] += decisions(match, judgements, dice, lambda enemy: enemy["seen"]) != plain
        hidden = any(not e.in_sight for e in match.referee.view(0).enemies)
        seen.update(errand for _, _, errand, _ in plain[0] if hidden)
        for _ in range(3):
            match.beat()
    assert min(seen["noticed"], seen["fight"], seen["push"]) > 10


def test_strength_is_linear_remembered_and_ignores_enemy_gold():
    scene = Scene({})
    formula, memory = scene.arena.board.rulebook.strength, scene.think(BRUTE).memory
    assert memory.strength[BRUTE] == pytest.approx(
        formula.base_health * 830 * (1 + 0.25 * 0.1)
        + formula.base_attack * 64 * 0.7 * (1 + 0.08 * 0.2)
    )
    before = dict(memory.strength)
    scene.set(BRUTE, gold=200, item_attack=10)
    scene.set(RANGER, gold=5000)
    memory.update(scene.referee.view(0))
    gain = 200 * formula.gold + 10 * formula.item_attack
    assert memory.strength == pytest.approx(before | {BRUTE: before[BRUTE] + gain})
    assert memory.totals[0] == pytest.approx(sum(memory.strength[hero] for hero in range(5)))


def test_the_risk_neuron_gets_a_bit_per_enemy_and_one_for_the_absent():
    assert bits(Odds(10, (12, 3, 10))) == "10011"
    assert bits(Odds(10, ())) == "11111"


def test_one_against_three_differs_from_five_against_three():
    enemies = {RANGER: (14, 66), GUNNER: (14, 68), WITCH: (15, 67)}
    assert bits(Scene(enemies | {WARDEN: (9, 66)}).encounter(WARDEN).odds) == "00011"
    allies = {hero: (9, 64 + hero) for hero in range(5)}
    assert bits(Scene(enemies | allies).encounter(WARDEN).odds) == "11111"


def test_only_unseen_enemies_who_could_be_there_make_a_trip_risky():
    scene = Scene({WARDEN: (9, 60)})

    def threats():
        view, memory = scene.referee.view(0), scene.think(WARDEN).memory
        return len(Scout(view.heroes[WARDEN], view, memory, Doctrine(), 0).odds((10, 66)).enemies)

    assert threats() == 0  # they are known to start at home
    scene.run(20)
    assert threats() == 5
    scene.set(WITCH, alive=0, respawn_at=99)
    scene.move({WARDEN: (9, 60), RANGER: (9, 64)})
    assert threats() == 3


@pytest.mark.parametrize(("margin", "errand"), [(-0.7, "farm"), (-0.8, "wait")])
def test_importance_lowers_the_threshold(margin, errand):
    """The den near by has importance 3, which is worth 3 × 0.25 of margin."""
    scene = Scene({WARDEN: (20, 25)}, explore_risk=lambda _: margin)
    assert scene.think(WARDEN).errand == errand
    assert [camp.importance for camp in scene.arena.world.camps] == [4] * 2 + [3] * 4


def test_a_weak_enemy_is_hunted_where_it_is_predicted_to_be():
    scene = Scene({WARDEN: (9, 56), RANGER: (9, 66)})
    scene.set(RANGER, health=60)
    memory = scene.match.teams[0].memory
    for y in (66, 67, 70):  # at 70 it is out of sight
        scene.move({RANGER: (9, y)})
        memory.update(scene.referee.view(0))
    assert scene.think(WARDEN).errand == "hunt"
    assert scene.queue(WARDEN)[0].place == (9, 68)


def test_a_wounded_hero_goes_home_and_heals():
    scene = Scene({WARDEN: (40, 40)})
    scene.set(WARDEN, health=100)
    for _ in range(14):
        scene.think(WARDEN)
        scene.run(1)
    assert scene.lost(WARDEN) < 0.1 * 760


def test_the_build_comes_before_the_net():
    scene = Scene({}, skill_choice=lambda growth: growth.offers[-1])
    for hero in (WARDEN, PALADIN):  # the warden's build opens with its first skill
        scene.set(hero, skill_points=2)
        scene.think(hero)
        scene.think(hero)
    assert scene.units[["rank_1", "rank_5"]][[WARDEN, PALADIN]].tolist() == [(1, 1), (0, 2)]


@pytest.mark.parametrize(
    ("personality", "needed", "joins"),
    [
        (0.5, 0.99, True),
        (0.5, 1, False),
        (0.5, 1.01, False),
        (0.75, 1.73, True),
        (0.75, 1.74, False),
        (0, 0.33, True),
        (0, 0.34, False),
        (1, 2.99, True),
    ],
)
def test_personality_and_risk_decide_whether_to_join(personality, needed, joins):
    """A hero joins if it believes that its side has `needed` times its true strength."""
    places = {WARDEN: (10, 66), RANGER: (14, 66), REAVER: (9, 54)}
    bar = needed * Scene(places).encounter(REAVER).odds.strength
    doctrine = Doctrine(personality=personality)
    scene = Scene(places, doctrine=doctrine, battle_risk=lambda odds: odds.strength - bar)
    centre = scene.think(REAVER)
    assert (centre.fights_joined, centre.errand == "fight") == (joins, joins)
    assert scene.think(WARDEN).errand == "fight"  # it has no choice


@pytest.mark.parametrize(("stalk", "starts"), [(12, True), (10, False)])
def test_a_hero_starts_a_fight_with_an_enemy_in_sight(stalk, starts):
    scene = Scene({WARDEN: (9, 55), RANGER: (9, 66)}, doctrine=Doctrine(stalk_distance=stalk))
    assert not scene.referee.view(0).notices
    assert (scene.think(WARDEN).errand == "fight") == starts


def test_a_tactic_is_chosen_again_when_another_enemy_comes():
    scene = Scene({WARDEN: (10, 66), RANGER: (14, 66)}, tactic_choice=lambda _: Tactic.ATTACK)
    for places, choices in (({}, 1), ({}, 1), ({WITCH: (14, 68)}, 2)):
        scene.move(places)
        assert scene.think(WARDEN).tactics_used["attack"] == choices


def test_the_completion_of_a_blow_reaches_the_next_assessment():
    scene, asked = Scene({STALKER: (10, 66), WITCH: (11.5, 66)}), []

    def attack(fight):
        asked.append(fight.pattern()["last_completion"])
        return Tactic.ATTACK

    centre = scene.match.centres[STALKER]
    centre.judgement = replace(centre.judgement, tactic_choice=attack)
    scene.set(WITCH, damage=0)
    scene.think(STALKER)
    assert scene.queue(STALKER)[0].order == Order.ATTACK
    scene.run(2)
    dealt = scene.lost(WITCH) / 570
    scene.run(1)
    scene.think(STALKER)
    assert dealt > 0.2
    assert asked == [0, pytest.approx(dealt)]
