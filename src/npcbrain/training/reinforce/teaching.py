"""Before play, a net learns from a table's examples, or takes the place of a table that leaves
nothing open. It learns by the term of the loss that later anchors it."""

from __future__ import annotations

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import draw_chances
from npcbrain.brain.dice import SIDES
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.heads import Axis, ChoiceHead, result_outputs
from npcbrain.brain.record import Record
from npcbrain.envs.baselines import BlindPlay
from npcbrain.envs.game import Game
from npcbrain.training.reinforce.policy import Policy
from npcbrain.training.reinforce.ppo import Ppo
from npcbrain.training.reinforce.settings import PlaySettings
from npcbrain.training.reinforce.start import Start

_EPISODES, _STEPS = 1000, 4096  # at most, of each look at the game
_UPDATES = (200, 3000)  # one for each row, but at least and at most so many
_LEFT_ALLOWED = 0.7  # of the outputs, where a game has masks
_NEAR = 0.05  # of its range: an axis that is so near to the table's agrees with it


def teach(start: Start, game: Game, settings: PlaySettings) -> tuple[Record, Floats]:
    """The taught brain, and the states that it was taught in."""
    random = np.random.default_rng([settings.seed, 8])
    seed = int(random.integers(1 << 24, 1 << 25))
    blind = BlindPlay(game, Brain(Policy(start.record, start.fixed, 0).blank))
    looked, mask = blind.at_random(_EPISODES, seed, _STEPS).states, None
    if start.table:
        table = Brain(start.table)
        played = blind.measured(table, _EPISODES, seed, _STEPS)
        states = np.concatenate([played.states, looked])
        if game.has_masked:  # The row that is next in turn must be learned too.
            mask = random.random((2 * len(states), len(table.output_names))) < _LEFT_ALLOWED
            mask[: len(states)], states = True, np.concatenate([states, states])
        results = _answers(table, states, mask, random)
    else:
        assert start.examples
        states, results = start.examples

    seen = np.concatenate([states, looked])
    record = start.fitted_to(seen, settings.model.max_weights)
    policy = Policy(record, start.fixed, settings.train.batch_size)
    start.initialise(policy, random)
    policy.observe(seen)
    ppo = Ppo(policy, settings.train, random)
    ppo.anchors = states, *policy.taking(states, mask, results)
    ppo.imitate(int(np.clip(len(states), *_UPDATES)), random)
    draws = bool(start.table and start.table.has_chances)
    return policy.to_brain().record.model_copy(update={"sample": draws}), states


def _answers(
    table: Brain, states: Floats, mask: Flags | None, random: np.random.Generator
) -> Doubles:
    """[rows, results], with each chance drawn."""
    made = table.decide_many(states, mask)
    results = made.outputs.reshape(len(states), -1).tolist()
    for row, own in enumerate(results):
        draw_chances(table.record, made, row, own, lambda: int(random.integers(SIDES)))
    return np.array(results, np.float64)


def agreement(table: Brain, net: Brain, states: Floats) -> float:
    """The share of the states in which the net does what the table does, or may draw."""
    wanted, made = table.decide_many(states), net.decide_many(states)
    said, taken = (each.outputs.reshape(len(states), -1).T for each in (wanted, made))
    agrees, head = np.ones(len(states), bool), table.record.head
    for result, (part, own) in enumerate(result_outputs(head)):
        same, chances = said[result] == taken[result], wanted.chances[:, own]
        if isinstance(axis := head.outputs[own.start], Axis):
            agrees &= abs(said[result] - taken[result]) <= _NEAR * (axis.max - axis.min)
        elif isinstance(part, ChoiceHead):
            agrees &= same | (chances[np.arange(len(states)), taken[result].astype(int)] > 0)
        else:
            agrees &= same | (chances[:, 0] % SIDES > 0)
    return float(agrees.mean())
