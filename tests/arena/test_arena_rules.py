"""The game's own rules. Expected values are worked out here from the numbers in the data files."""

import numpy as np
import pytest
from staging import (
    BRUTE,
    GUNNER,
    PYROMANCER,
    RANGER,
    REAVER,
    WARDEN,
    WITCH,
    Scene,
    changed_rules,
    series,
    shipped,
    write_data,
)

from npcbrain import UserError
from npcbrain.bot import Command, Order
from npcbrain.games.arena.arena import Arena
from npcbrain.games.arena.rulebook import DATA, load_rulebook
from npcbrain.games.arena.state import CREEP, DRAW, PLAYING


def first_blow(scene, hero, target):
    scene.set(target, damage=0)
    scene.arena.start(hero, Command(Order.ATTACK, target))
    scene.arena.advance(1)
    return scene.lost(target)


def test_the_arena_is_as_large_as_promised():
    rules = load_rulebook()
    assert len(rules.heroes) >= 10
    assert {len(hero.skills) for hero in rules.heroes.values()} == {5}
    assert (len(rules.items), len(rules.map.lanes)) == (24, 3)
    assert rules.referee.item_limits


def test_a_skill_raises_health_or_attack_and_never_both():
    arena = Arena(shipped(), 0, range(10))
    for hero in range(10):
        for offer in arena.offers(hero, Order.LEARN):
            assert min(offer.health, offer.attack) == 0 < max(offer.health, offer.attack)


def test_the_map_is_the_same_for_both_sides():
    board = shipped()
    ground = board.ground[:-1, :-1]
    np.testing.assert_array_equal(ground, ground[::-1, ::-1].transpose(1, 0, 2))
    np.testing.assert_array_equal(board.paths[0], 80 - board.paths[1][..., ::-1])


def test_armour_blunts_a_blow_and_pierce_ignores_a_share_of_it():
    places = {GUNNER: (14, 67), WARDEN: (10, 67)}
    assert first_blow(Scene(places), GUNNER, WARDEN) == pytest.approx(66 * 1.3 / (1 + 0.06 * 4))
    scene = Scene(places)
    scene.set(GUNNER, pierce=0.5)
    assert first_blow(scene, GUNNER, WARDEN) == pytest.approx(66 * 1.3 / (1 + 0.06 * 2))


@pytest.mark.parametrize(("high", "factor"), [(GUNNER, 1.25), (BRUTE, 0.75)])
def test_high_ground_hits_harder(high, factor):
    low = GUNNER + BRUTE - high
    scene = Scene({high: (21, 50), low: (19, 52)})
    assert first_blow(scene, GUNNER, BRUTE) == pytest.approx(66 * 1.3 * factor)


@pytest.mark.parametrize(
    ("place", "fighting", "health", "factor"),
    [
        ((12, 69), False, 1, 1),
        ((12, 65), False, 1, 1.3),
        ((12, 65), True, 1, 1.3),
        ((12, 69), True, 0.5, 1.75),
        ((12, 69), False, 0.5, 1),
    ],
)
def test_a_blow_gains_from_behind_and_at_one_who_is_after_a_wounded_ally(
    place, fighting, health, factor
):
    scene = Scene({BRUTE: (12, 67), WITCH: (12, 68), GUNNER: place})
    scene.set(BRUTE, ready_at=1e9, facing_x=0, facing_y=1, reach=2.2 if fighting else 0.1)
    scene.set(WITCH, ready_at=1e9, health=570 * health)
    scene.set(GUNNER, ready_at=1e9)
    scene.arena.start(BRUTE, Command(Order.ATTACK, WITCH) if fighting else Command(Order.HIDE))
    scene.arena.advance(1)
    scene.set(GUNNER, ready_at=0)
    assert first_blow(scene, GUNNER, BRUTE) == pytest.approx(66 * 1.3 * factor)


@pytest.mark.parametrize(
    ("ally", "rest", "factor"),
    [((12, 64), 2, 2.6), ((14, 68), 2, 1), ((12, 58), 2, 1), ((12, 64), 4, 1)],
    ids=["another side", "the same side", "the ally is too far", "long after the move"],
)
def test_a_flank_is_a_blow_soon_after_a_move_from_another_side_than_an_ally(ally, rest, factor):
    scene = Scene({BRUTE: (12, 67), WITCH: ally, GUNNER: (16, 67)})
    scene.set(BRUTE, facing_x=1, facing_y=0)
    scene.set(WITCH, ready_at=1e9)
    scene.set(GUNNER, moved_at=scene.arena.clock() - rest)
    assert first_blow(scene, GUNNER, BRUTE) == pytest.approx(66 * 1.3 * factor)


@pytest.mark.parametrize(
    ("order", "pursued", "rest", "factor"),
    [
        (Order.STAND, True, 1, 2.5),
        (Order.ATTACK, True, 1, 1),
        (Order.STAND, False, 1, 1),
        (Order.STAND, True, 4, 1),
    ],
)
def test_a_lure_is_a_stand_soon_after_a_move_against_a_pursuer(order, pursued, rest, factor):
    scene = Scene({BRUTE: (12, 67), GUNNER: (16, 67)})
    scene.set(BRUTE, facing_x=1, facing_y=0, foe=GUNNER if pursued else -1)
    scene.set(GUNNER, moved_at=scene.arena.clock() - rest)
    scene.arena.start(GUNNER, Command(order, BRUTE))
    scene.arena.advance(1)
    assert scene.lost(BRUTE) == pytest.approx(66 * 1.3 * factor)


def test_a_crowd_at_a_building_gets_in_its_own_way():
    losses = []
    for crowd in ([], [WARDEN, REAVER]):
        scene = Scene(dict.fromkeys((BRUTE, *crowd), (48, 49)))
        tower = scene.building_at((49, 49))
        for hero in (BRUTE, *crowd):
            scene.set(hero, ready_at=1e9 * (hero != BRUTE), foe=tower)
            scene.arena.start(hero, Command(Order.ATTACK, tower))
        scene.arena.advance(1)
        losses.append(scene.lost(tower))
    assert losses[0] / losses[1] == pytest.approx(1 + 2 * 0.3)


def test_each_rank_of_a_skill_adds_more_than_the_last_and_as_much_as_was_offered():
    arena, healths = Arena(shipped(), 0, range(10)), []
    for _ in range(3):
        offered, before = arena.offers(WARDEN, Order.LEARN)[0], arena.units[WARDEN]["skill_health"]
        arena.start(WARDEN, Command(Order.LEARN, 0))
        assert arena.units[WARDEN]["skill_health"] - before == pytest.approx(offered.health)
        healths.append(arena.units[WARDEN]["max_health"] - 760)
    assert healths == pytest.approx([44, 44 * 2.5, 44 * 4.5])


def test_splash_wounds_only_enemies_near_the_victim():
    scene = Scene({PYROMANCER: (14, 66), BRUTE: (10, 66), REAVER: (8, 66), WARDEN: (6, 66)})
    scene.set(PYROMANCER, splash=0.5)
    blow = first_blow(scene, PYROMANCER, BRUTE)
    assert (scene.lost(REAVER), scene.lost(WARDEN)) == pytest.approx((blow / 2 / 1.12, 0))


def test_the_best_item_depends_on_the_hero():
    def gains(hero):
        offers = Arena(shipped(), 0, range(10)).offers(hero, Order.BUY)
        return {offer.name: offer.health + offer.attack for offer in offers}

    assert gains(BRUTE)["buckler"] > gains(BRUTE)["tunic"]  # armour multiplies a large health
    assert gains(RANGER)["buckler"] < gains(RANGER)["tunic"]


def test_a_seventh_item_trades_in_the_cheapest():
    scene = Scene({})
    items = scene.arena.world.items
    scene.set(WARDEN, gold=5 * 900 + 300 + 1800)
    for name in ["broadsword"] * 5 + ["tunic", "storm_bow"]:
        assert scene.players[WARDEN].order(Command(Order.BUY, items.index(name))) is None
    held = {items[n]: count for n, count in enumerate(scene.arena.bags[WARDEN]) if count}
    assert held == {"broadsword": 5, "storm_bow": 1}
    assert scene.units[WARDEN]["gold"] == 0.8 * 300


def test_a_kill_pays_gold_and_levels_and_the_dead_respawn_at_home():
    scene = Scene({REAVER: (10, 66), WITCH: (11, 66)})
    scene.set(WITCH, health=1)
    first_blow(scene, REAVER, WITCH)
    scene.run(8)
    reaver, witch = scene.units[REAVER], scene.units[WITCH]
    assert (reaver["gold"], reaver["kills"], witch["alive"]) == (180 + 25, 1, 0)
    assert (reaver["level"], reaver["skill_points"]) == (2, 1)  # level 3 takes 210
    assert reaver["max_health"] == pytest.approx(690 * 1.07)
    scene.run(2)  # 6 + 3 seconds in all
    assert (witch["alive"], witch["health"]) == (1, 570)
    assert scene.place(WITCH) == pytest.approx((76, 76), abs=1.5)


def test_two_heroes_can_kill_each_other_in_one_tick():
    scene = Scene({REAVER: (10, 66), WITCH: (11, 66)})
    scene.set(REAVER, health=1)
    scene.set(WITCH, health=1)
    scene.run(1)
    assert scene.units["alive"][[REAVER, WITCH]].tolist() == [0, 0]


def test_a_blow_interrupts_a_recall():
    for enemy, arrives in (((70, 70), True), ((14, 66), False)):
        scene = Scene({WARDEN: (10, 66), RANGER: enemy})
        scene.players[WARDEN].order(Command(Order.RECALL, timer=8))
        scene.run(5)
        assert (scene.place(WARDEN)[1] < 10) == arrives


def test_waves_of_both_sides_meet_in_all_three_lanes():
    arena = Arena(shipped(), 0)
    arena.advance(4 * 23)
    creeps = arena.units[(arena.units["role"] == CREEP) & (arena.units["max_health"] > 0)]
    assert len(creeps) == 2 * 3 * 4
    for wave in arena.waves:
        assert wave["x"] + wave["y"] == pytest.approx(80, abs=12)  # on the river


def test_towers_fall_from_the_outside_in_and_the_base_ends_the_match():
    scene = Scene({})
    for place in ((49, 49), (59, 59), (70, 70)):
        building = scene.building_at(place)
        assert (scene.units[building]["exposed"], scene.arena.winner) == (1, PLAYING)
        assert scene.units[scene.building_at((70, 70))]["exposed"] == (place == (70, 70))
        scene.set(building, health=1)
        scene.move({BRUTE: (place[0] - 1, place[1])})
        scene.arena.start(BRUTE, Command(Order.ATTACK, building))
        scene.arena.advance(8)
    assert scene.arena.winner == 0


def test_time_running_out_is_a_draw():
    arena = Arena(changed_rules(time_limit=30), 0)
    arena.advance(1000)
    assert (arena.winner, arena.clock()) == (DRAW, 30)


def test_luck_is_even_and_stays_within_its_bounds():
    scene = Scene({GUNNER: (14, 66), BRUTE: (10, 66)}, changed_rules(natural_regen=0))
    luck = []
    for seed in range(400):
        scene.arena.reseed(seed)
        scene.set(BRUTE, health=830, facing_x=1, facing_y=0, ready_at=1e9)
        scene.set(GUNNER, ready_at=0)
        trial = scene.arena.copy()
        trial.start(GUNNER, Command(Order.ATTACK, BRUTE))
        trial.advance(1)
        luck.append((830 - trial.units[BRUTE]["health"]) / (66 * 1.3) - 1)
    assert np.histogram(luck, 4, (-0.15, 0.15))[0].tolist() == pytest.approx([100] * 4, abs=30)
    assert max(map(abs, luck)) <= 0.15


@pytest.mark.parametrize("seed", range(3))
def test_random_play_keeps_every_invariant(seed):
    match = series("random", "random", seed).match(0)
    arena, rules = match.arena, load_rulebook()
    while not match.over and arena.clock() < 500:
        match.beat()
        units, heroes = arena.units[arena.units["alive"] > 0], arena.units[:10]
        assert ((units["health"] > 0) & (units["health"] <= units["max_health"] + 1e-9)).all()
        assert (
            (units["x"] >= 0) & (units["x"] <= 80) & (units["y"] >= 0) & (units["y"] <= 80)
        ).all()
        ranks = sum(heroes[f"rank_{n}"] for n in range(1, 6))
        assert (ranks + heroes["skill_points"] == heroes["level"]).all()
        assert heroes["gold"].min() >= 0
        assert arena.bags.sum(axis=1).max() <= 6
    for name, limit in rules.referee.item_limits.items():
        held = arena.bags[:, arena.world.items.index(name)]
        assert max(held[:5].sum(), held[5:].sum()) <= limit
    assert match.referee.warnings == []


def test_a_seed_fixes_the_match_whether_run_by_beats_or_by_ticks():
    by_beats, by_ticks, other = series().match(0), series().match(0), series(seed=2).match(0)
    for _ in range(200):
        by_beats.beat()
        other.beat()
        for _ in range(4):
            by_ticks.tick()
    assert by_beats.arena.units.tobytes() == by_ticks.arena.units.tobytes()
    assert by_beats.arena.fingerprint() != other.arena.fingerprint()


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("items", lambda c: c["tunic"].update(price=-1), r"items\.yaml: items\.tunic\.price"),
        ("items", lambda c: c["fang"].update(effects={"mana": 1}), r"fang\.effects\.mana"),
        ("items", lambda c: c.pop("sun_crown"), r"item_limits: there is no 'sun_crown'"),
        ("heroes", lambda c: c["witch"]["skills"].pop("hex"), r"witch\.skills"),
        ("builds", lambda c: c.update(wich={}), r"builds\.yaml.*Did you mean 'witch'"),
        ("map", lambda c: c.update(size=50), r"map\.yaml.*inside a map of 50"),
        ("combat", lambda c: c["numbers"].update(sight=float("nan")), r"numbers\.sight"),
        ("strength", lambda c: c.update(base_health=0), r"strength\.base_health"),
        ("bots", lambda c: c["doctrine"].update(lanes=[]), r"doctrine\.lanes"),
        ("referee", lambda c: c.update(forbidden={"raid": [{"orders": ["fly"]}]}), "use one of"),
    ],
)
def test_a_wrong_data_file_names_the_file_and_field(tmp_path, name, change, message):
    with pytest.raises(UserError, match=message):
        load_rulebook(write_data(tmp_path, name, change))


def test_a_data_file_as_notepad_saves_it_is_read_the_same(tmp_path):
    text = (DATA / "items.yaml").read_text("utf-8").replace("\n", "\r\n")
    (tmp_path / "items.yaml").write_bytes(text.encode("utf-8-sig"))
    assert load_rulebook(tmp_path) == load_rulebook()
