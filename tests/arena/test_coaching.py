"""`arena train`: the gradient, the critic and the command."""

import csv
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from staging import series, shipped, write_data

from npcbrain import Brain
from npcbrain.bot.odds import Odds
from npcbrain.bot.policy.learned import QUESTIONS
from npcbrain.games.arena.coaching import critic, policy, run, self_play
from npcbrain.games.arena.coaching.start import fresh_brain, learned_weights, nudges
from npcbrain.games.arena.coaching.weights import weights_of, with_weights
from npcbrain.games.arena.contestant import BRAINS
from npcbrain.games.arena.evolution import EvolutionStrategy
from npcbrain.games.arena.league.styles import HELD_OUT
from npcbrain.games.arena.rulebook import load_rulebook
from npcbrain.games.arena.tables import task_of


def fresh(question):
    brain = fresh_brain(question, shipped().rulebook)
    weights, learned = (
        weights_of(brain, task_of(question)),
        [x for _, x in learned_weights(question)],
    )
    return brain, policy.SoftmaxPolicy(brain, weights, learned), learned


def search_of(brain):
    weights = weights_of(brain, task_of(brain.name))
    return EvolutionStrategy(weights, nudges(brain.name, brain, shipped().rulebook))


def practise(brain, learner, dice, count):
    """Choices in random states, with all actions but a random one open."""
    low, high = np.array([(spec.min, spec.max) for spec in brain.record.inputs]).T
    notes, states = [], dice.uniform(low, high, (count, len(low)))
    for state in states:
        names = np.delete(brain.output_names, dice.integers(len(brain.output_names))).tolist()
        scene = SimpleNamespace(
            options=dict.fromkeys(names).copy,
            pattern=dict(zip(brain.input_names, state, strict=True)).copy,
            view=SimpleNamespace(time=0),
        )
        learner.draw(dice, notes, scene)
    return states, learner.choices(notes)


def test_fresh_nets_take_the_heroes_and_prices_of_other_rules(tmp_path):
    write_data(
        tmp_path, "items", lambda c: c.update(orb={"price": 5000, "effects": {"damage": 90}})
    )
    write_data(tmp_path, "heroes", lambda c: c.update(monk=c["witch"]))
    items, skills = (
        fresh_brain(q, load_rulebook(tmp_path)) for q in ("item_choice", "skill_choice")
    )
    for brain in (items, skills):
        brain.save(tmp_path / "brain.json")
        Brain.load(tmp_path / "brain.json")
    least = [spec.min for spec in items.record.inputs][1:]
    assert [items.decide([budget, *least]).action == "orb" for budget in (4999, 5000)] == [
        False,
        True,
    ]
    state = {spec.name: spec.min for spec in skills.record.inputs} | {"hero": "monk"}
    assert skills.decide(state).action.startswith("monk_")


def test_a_fresh_net_has_the_rules_of_thumb_per_unit_of_each_input():
    brain = fresh("errand_choice")[0]
    state = dict.fromkeys(brain.input_names, 0) | {"top_distance": 10, "health": 0.5}
    logits = brain.decide(state).logits
    assert [logits["push_top"], logits["push_middle"], logits["heal"]] == pytest.approx(
        [-0.15 * 10, 0, 20 - 35 * 0.5], abs=1e-4
    )


@pytest.mark.parametrize("question", ["errand_choice", "tactic_choice"])
def test_a_step_is_the_natural_gradient_of_autograd(question):
    (brain, learner, learned), dice = fresh(question), np.random.default_rng(0)
    choices = practise(brain, learner, dice, 60)[1]
    gains = dice.uniform(-1, 1, 60)
    before, columns = torch.tensor(learner.weights), [*brain.input_names, "bias"]
    basis = torch.zeros(*before.shape, len(learned), dtype=torch.float64)
    for number, places in enumerate(learned):
        for action, name in places:
            basis[brain.output_names.index(action), columns.index(name), number] = 1

    def log_chances(numbers):
        logits = torch.tensor(choices.features) @ (before + basis @ numbers).T
        return logits.masked_fill(torch.tensor(~choices.open), -1e9).log_softmax(1)

    zero = torch.zeros(len(learned), dtype=torch.float64)
    slopes = torch.autograd.functional.jacobian(log_chances, zero, vectorize=True)
    fisher = torch.einsum("na,nai,naj->ij", log_chances(zero).exp(), slopes, slopes)
    slope = torch.tensor((gains - gains.mean()) / gains.std()) @ slopes[range(60), choices.taken]
    step = torch.linalg.solve(fisher + policy.RIDGE * torch.eye(len(learned)), slope)
    learner.learn(choices, gains, rate=2, temperature=0)
    assert learner.weights == pytest.approx((before + 2 * basis @ step).numpy(), abs=1e-6)


def test_the_policy_gradient_finds_through_noise_the_tactic_that_pays_and_where():
    (brain, learner, _), dice = fresh("tactic_choice"), np.random.default_rng(0)
    height, flank = brain.input_names.index("height"), brain.output_names.index("flank")
    for _ in range(25):
        states, choices = practise(brain, learner, dice, 600)
        gains = (choices.taken == flank) * states[:, height] + dice.normal(0, 1, 600)
        learner.learn(choices, gains, rate=4, temperature=0.01)
    flanks = with_weights(brain, learner.weights).decide_many(states).outputs == flank
    assert flanks[states[:, height] > 1].mean() > 0.7 > 0.1 > flanks[states[:, height] < -1].mean()


def test_the_critic_moves_a_reward_to_the_second_that_foretold_it():
    dice, games = np.random.default_rng(0), []
    for lucky in dice.choice([-1, 1], 200):
        features, rewards = np.zeros((6, 6)), np.zeros(6)
        features[range(3, 6), range(3, 6)], rewards[5] = lucky, 100 * lucky
        games.append((features, rewards))
    errors = critic.Critic().td_errors(games)[-1] * lucky
    assert errors == pytest.approx([0, 0, 100 * critic.DISCOUNT**3, 0, 0, 0], abs=1)


def test_training_meets_whoever_wins_most_and_never_the_held_out():
    coached = self_play.SelfPlay(series("learned"))
    coached.wins[:] = 1
    coached.wins[2] = 0.1
    assert np.bincount(coached.opponents()).argmax() == 2
    assert set(coached.opponents()) == set(range(len(self_play.OPPONENTS)))
    assert len(HELD_OUT) == 2 and not set(HELD_OUT) & set(self_play.OPPONENTS)


def test_training_changes_the_nets_and_writes_the_rows_that_they_choose(
    command, tmp_path, monkeypatch
):
    monkeypatch.setattr(self_play, "GAMES", 7)  # one for each opponent
    monkeypatch.setattr(run, "TABLE_GAMES", 1)
    data = write_data(tmp_path / "data", "combat", lambda c: c["numbers"].update(time_limit=120))
    arguments = "arena", "train", "--steps", 1, "--data", data, "--jobs", 1
    assert "Step 1 of 1" in command(*arguments).err
    folder = Path("arena_brains")
    for name in QUESTIONS:
        new, old = (Brain.load(place / f"{name}.json").record for place in (folder, BRAINS))
        assert new.layers != old.layers, name
    tactics = Brain.load(folder / "tactic_choice.json")
    with (folder / "tactic_choice.csv").open() as file:
        agreed = []
        for row in csv.DictReader(file):  # no input tells whether there was an opening to flank
            allowed = [name for name in tactics.output_names if name != "flank"] + [row["choice"]]
            state = [float(row[name]) for name in tactics.input_names]
            agreed.append(tactics.decide(state, allowed=allowed).action == row["choice"])
    assert np.mean(agreed) > 0.95
    for name in ("errand_choice", "skill_choice", "item_choice"):
        table = folder / f"{name}.json", folder / f"{name}.csv"
        assert command("evaluate", *table, "--json").json["accuracy"] > 0.95  # cells are rounded
    assert "Use --force" in command(*arguments, fails=True).err


def test_a_fresh_net_values_an_item_by_its_effects_and_more_of_the_same_less():
    rules = shipped().rulebook
    brain = fresh_brain("item_choice", rules)
    state = {spec.name: spec.min for spec in brain.record.inputs}
    assert list(rules.items["buckler"].effects) == ["armour"]
    for armour in (0, 20):
        worth = brain.decide(state | {"armour": armour}).logits["buckler"]
        assert worth == pytest.approx(
            rules.items["buckler"].effects["armour"] * (5.2 - 0.13 * armour), abs=1e-3
        )


@pytest.mark.parametrize("way", [1, -1])
def test_the_evolution_strategy_finds_through_noise_the_effect_that_pays(way):
    rules, dice = shipped().rulebook, np.random.default_rng(0)
    brain = fresh_brain("item_choice", rules)
    search, state = search_of(brain), np.zeros(len(brain.input_names))

    def worth(weights):
        return with_weights(brain, weights).decide(state).logits["buckler"]

    before = worth(search.numbers)
    for _ in range(6):
        signs = np.array([search.draw(dice) for _ in range(40)])
        merits = way * np.array([worth(search.nudged(own)) for own in signs]) / before
        search.learn(signs, merits + dice.normal(0, 0.3, 40), 0.6)
    assert way * (worth(search.numbers) / before - 1) > 0.2


@pytest.mark.parametrize("way", [1, -1])
def test_training_moves_the_risk_neurons_towards_the_nudges_of_good_games(way, monkeypatch):
    monkeypatch.setattr(self_play, "GRADIENT", {})
    coached, dice = self_play.SelfPlay(series("learned")), np.random.default_rng(0)

    def games(play, numbers):
        for sign in np.resize([1.0, -1.0], len(numbers)):
            signs = {name: sign * abs(own.draw(dice)) for name, own in coached.searches.items()}
            yield self_play.Episode({}, np.ones((1, 1)), np.zeros(1), signs, way * sign, True)

    *_, nets = coached.run(1, games)
    new, old, odds = nets.judgement(), coached.series.a.nets.judgement(), Odds(1, ())
    assert way * (new.explore_risk(odds) - old.explore_risk(odds)) > 0.5
    assert way * (new.battle_risk(odds) - old.battle_risk(odds)) > 0.5


@pytest.mark.parametrize("question", ["explore_risk", "battle_risk"])
def test_no_nudge_changes_a_neurons_fear_of_five_stronger_enemies(question):
    brain = Brain.load(BRAINS / f"{question}.json")
    bold = with_weights(brain, search_of(brain).nudged(np.full(5, 9.0)))
    for bits, same in (([0] * 5, True), ([1] * 5, False)):
        old, new = (max(own.decide(bits).logits.values(), key=abs) for own in (brain, bold))
        assert (new == pytest.approx(old, abs=1e-3)) == same


def test_a_net_of_another_shape_is_refused_before_any_game(command):
    command("train", "task=tactic_choice", "model.units_per_action=2", "train.epochs=1")
    refusal = command("arena", "train", "--brains", "outputs", fails=True).err
    assert "one unit per action" in refusal
    assert not Path("arena_brains").exists()
