"""The choice of where to go."""

from math import log

import pytest
from staging import RANGER, REAVER, STALKER, WARDEN, WITCH, Scene

from npcbrain.bot import Doctrine, Errand, Order
from npcbrain.games.arena.tables import task_of


def choosing(places, *wishes, **answers):
    """A scene whose heroes take the first of `wishes` that they can, and the patterns they read."""
    patterns = []

    def choose(outlook):
        patterns.append(outlook.pattern())
        return next(errand for errand in wishes if errand in outlook.possible())

    return Scene(places, errand_choice=choose, **answers), patterns


def test_a_hero_in_a_fight_can_give_it_up_and_push_another_lane():
    scene, patterns = choosing({WARDEN: (40, 40), RANGER: (43, 43)}, Errand.BOTTOM)
    assert scene.think(WARDEN).errand == "push"
    assert scene.queue(WARDEN)[0][:3] == (Order.MOVE, None, (50, 9))  # no creeps: the outer tower
    assert set(patterns[0]) == set(task_of("errand_choice")["inputs"])
    wanted = {"in_fight": 1, "top_own": 1, "bottom_own": 0, "top_height": 1, "threat": 0}
    assert {name: patterns[0][name] for name in wanted} == wanted


def test_a_fight_that_the_battle_neuron_refuses_gives_way_to_the_next_errand():
    places = {WARDEN: (10, 66), RANGER: (14, 66), REAVER: (9, 54)}
    scene, patterns = choosing(places, Errand.FIGHT, Errand.TOP, battle_risk=lambda _: -1)
    centre = scene.think(REAVER)
    assert (centre.errand, centre.fights_declined) == ("push", 1)
    assert [pattern["fight"] for pattern in patterns] == [1, 0]


def test_the_more_important_of_two_raided_towers_is_defended():
    scene, patterns = choosing({WARDEN: (20, 30), RANGER: (9, 59), WITCH: (37, 37)}, Errand.DEFEND)
    scene.think(WARDEN)
    assert (patterns[0]["threat_importance"], scene.queue(WARDEN)[0].place) == (6, (31, 31))


@pytest.mark.parametrize(("pursuer", "caught"), [((10.5, 62), True), ((9, 71), False)])
def test_a_flight_that_falls_short_reaches_the_next_choice(pursuer, caught):
    scene, patterns = choosing({WARDEN: (9, 61), RANGER: pursuer}, Errand.EVADE)
    for _ in range(2):
        scene.think(WARDEN)
        scene.run(2)
    assert [pattern["caught"] for pattern in patterns] == [False, caught]


def test_an_enemy_whom_a_blow_never_reached_is_known_to_have_escaped():
    scene, patterns = choosing({WARDEN: (9, 60), STALKER + 5: (9, 68)}, Errand.FIGHT)
    scene.set(WARDEN, speed=0.1)
    for seconds in (3, 0):
        scene.think(WARDEN)
        scene.run(seconds)
    assert [pattern["escaped"] for pattern in patterns] == [False, True]


def test_a_bold_hero_overrates_its_side_against_an_enemy_near():
    advantages = []
    for doctrine in (Doctrine(personality=0.5), Doctrine(personality=1)):
        scene, patterns = choosing(
            {WARDEN: (40, 40), RANGER: (43, 43)}, Errand.TOP, doctrine=doctrine
        )
        scene.think(WARDEN)
        advantages.append(patterns[0]["advantage"])
    assert advantages[1] - advantages[0] == pytest.approx(log(3))
