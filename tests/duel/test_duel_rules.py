"""The duel without a screen."""

import itertools
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from npcbrain import Brain, UserError
from npcbrain.brain.record import Layer
from npcbrain.games.duel import field, rules
from npcbrain.games.duel.corrections import BUILT_IN_TASK
from npcbrain.games.duel.env import ENV_ID, DuelEnv
from npcbrain.games.duel.npc import Npc
from npcbrain.games.duel.players import PLAYERS
from npcbrain.games.duel.rules import ACTIONS, Controls, Match, State
from npcbrain.games.duel.simulate import simulate
from npcbrain.games.duel.teach import LIVING, teacher
from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.task import load_task


def facing_match(knife=0, gun=0, ammo=0, gap=200):
    match = Match(np.random.default_rng(0))
    match.knife, match.gun, match.ammo = knife, gun, ammo
    match.player.place, match.npc.place = field.CENTRE - gap / 2, field.CENTRE + gap / 2
    return match


def events_of(match, action, ticks, fire=False):
    kinds = []
    for _ in range(ticks):
        match.tick(Controls(fire=fire), action)
        kinds += [event.kind for event in match.events]
    return kinds


def test_a_shot_spends_a_round_bursts_and_costs_the_player_one_health():
    match = facing_match(gun=1, ammo=1)
    assert events_of(match, "shoot", 200) == ["shot", "hurt", "burst"]
    assert (match.ammo, match.player.health, match.npc.health) == (0, 2, 2)


def test_two_hits_end_the_npc():
    match = facing_match()
    events_of(match, "shoot", 150, fire=True)  # It has no gun, so it stands still.
    assert (match.npc.health, match.player.health, match.winner) == (0, 3, "player")


def test_a_pillar_stops_bullets():
    match = facing_match()
    match.player.place, match.npc.place = field.PILLARS[0] - 100, field.PILLARS[0] + 100
    assert set(events_of(match, "shoot", 200, fire=True)) == {"shot", "burst"}


def test_the_knife_hits_only_on_contact():
    match = facing_match(knife=1, gap=300)
    while match.player.health == 3:
        match.tick(Controls(), "knife_attack")
    assert match.ticks > 30
    assert abs(match.npc.place - match.player.place) <= rules.KNIFE_REACH


@pytest.mark.parametrize("start", [60 + 540j, 200 + 180j, 560 + 520j, 480 + 170j, 850 + 550j])
def test_reloading_walks_round_the_pillars_to_the_supply_point(start):
    match = facing_match(gun=1)
    match.npc.place, match.player.place = start, 30 + 30j
    assert events_of(match, "reload", 300) == ["refill"]
    assert match.ammo == 2
    assert abs(match.npc.place - field.SUPPLY) <= field.SUPPLY_REACH


def test_fleeing_gains_distance_and_time_runs_out():
    match = facing_match(gap=60)
    events_of(match, "flee", rules.MATCH_TICKS)
    assert abs(match.npc.place - match.player.place) > 300
    assert match.winner == "draw"


@pytest.mark.parametrize("seed", range(9))
def test_random_play_keeps_everyone_on_the_field(seed):
    random, player = np.random.default_rng(seed), list(PLAYERS.values())[seed % 3]
    match = Match(random)
    while not match.winner:
        if match.decision_due:
            action = random.choice(ACTIONS)
        match.tick(player(match), action)
        for fighter in (match.player, match.npc):
            assert abs(field.standing_room(fighter.place) - fighter.place) < 1e-6
            assert fighter.health >= 0
        assert 0 <= match.ammo <= 2


def test_the_environment_passes_gymnasiums_checker():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(ENV_ID).unwrapped)


def test_rewards_add_up_to_the_health_lost_and_a_timeout_is_no_termination():
    env, endings = DuelEnv(), set()
    for seed in range(20):
        observation, _ = env.reset(seed=seed)
        total, terminated, truncated = 0, False, False
        while not (terminated or truncated):
            observation, reward, terminated, truncated, info = env.step(teacher(observation))
            total += reward
        assert total == (3 - env.match.player.health) - (2 - env.match.npc.health)
        endings.add((info["winner"], terminated, truncated))
    assert endings == {("npc", True, False), ("player", True, False), ("draw", False, True)}


def test_the_built_in_npc_and_the_teacher_follow_the_built_in_task():
    dataset, brain = load_dataset(load_task(BUILT_IN_TASK)), Npc.load().brain
    assert (brain.record.head, brain.record.valid_when) == (dataset.head, dataset.record.valid_when)
    assert brain.decide_many(dataset.states).outputs.tolist() == dataset.targets.tolist()
    assert [teacher(state) for state in dataset.states] == dataset.targets.tolist()
    permitted = [[state.allows(action) for action in ACTIONS] for state in LIVING]
    assert brain.decide_many(LIVING).permitted.tolist() == permitted


def test_a_brain_with_its_names_in_another_order_plays_alike():
    npc = Npc.load()
    record, (first, last) = npc.brain.record, (k.arrays() for k in npc.brain.record.layers)
    actions = tuple(a.model_copy(update={"name": a.name.upper()}) for a in record.head.actions)
    head = record.head.model_copy(update={"actions": actions[::-1], "fallback": 0})
    layers = (
        Layer.from_arrays(*first, record.layers[0].activation),
        Layer.from_arrays(last[0][::-1], last[1][::-1], record.layers[1].activation),
    )
    other = Npc(Brain(record.model_copy(update={"head": head, "layers": layers})))
    assert all(other.action(s._asdict()) == npc.action(s._asdict()) for s in LIVING)


def test_a_brain_of_another_task_is_refused():
    record = Npc.load().brain.record
    inputs = (record.inputs[0].model_copy(update={"name": "mana"}), *record.inputs[1:])
    with pytest.raises(UserError, match=r"'mana'.*health, knife"):
        Npc(Brain(record.model_copy(update={"inputs": inputs})))


def test_simulation_repeats_and_decisions_matter():
    policy = Npc.load().action
    result = simulate(policy, games=15)
    assert simulate(policy, 3, seed=1) == simulate(policy, 3, seed=1) != simulate(policy, 3, seed=2)
    assert result["npc_wins"] + result["player_wins"] + result["draws"] == result["games"] == 45
    assert result["impossible"] == 0
    assert {State(**row["state"]) for row in result["states"]} <= set(LIVING)
    blind = itertools.cycle(ACTIONS)
    aimless = simulate(lambda signals: next(blind), games=15)
    assert aimless["impossible"] > 0
    assert result["win_rate_interval"][0] > aimless["win_rate_interval"][1]
