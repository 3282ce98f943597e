"""Before play, a net learns from a table's examples, or takes the place of a table that leaves
nothing open. It learns by the term of the loss that later anchors it."""

from __future__ import annotations

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import draw_chances
from npcbrain.brain.dice import SIDES
from npcbrain.brain.fields import Floats
from npcbrain.brain.record import Record
from npcbrain.envs.baselines import BlindPlay
from npcbrain.envs.game import Game
from npcbrain.training.reinforce.learner import anchor_batch
from npcbrain.training.reinforce.losses import Losses
from npcbrain.training.reinforce.policy import Policy
from npcbrain.training.reinforce.settings import PlaySettings
from npcbrain.training.reinforce.start import Start

_EPISODES, _STEPS = 1000, 4096  # at most, of each look at the game
_UPDATES = (200, 3000)  # one for each row, but at least and at most so many
_RATE, _BATCH = 0.01, 256  # The rate falls to 0.
_LEFT_ALLOWED = 0.7  # of the outputs, where a game has masks


def teach(start: Start, game: Game, settings: PlaySettings) -> tuple[Record, Floats]:
    """The taught brain, and the states that it was taught in."""
    random, seed = settings.random("teaching"), settings.first_episode("teaching")
    blind = BlindPlay(game, Policy(start.record, start.fixed).rules)
    looked, mask = blind.at_random(_EPISODES, seed, _STEPS).states, None
    if start.table:
        table = Brain(start.table)
        states = np.concatenate([blind.measured(table, _EPISODES, seed, _STEPS).states, looked])
        if game.has_masked:  # The row that is next in turn must be learned too.
            mask = random.random((2 * len(states), len(table.output_names))) < _LEFT_ALLOWED
            mask[: len(states)], states = True, np.concatenate([states, states])
        made = table.decide_many(states, mask)
        results = made.outputs.reshape(len(states), -1).tolist()
        for row, own in enumerate(results):
            draw_chances(start.table, made, row, own, lambda: int(random.integers(SIDES)))
        targets = start.table.head.typed(np.array(results))
    else:
        assert start.examples
        states, targets = start.examples.states, start.examples.targets

    seen = np.concatenate([states, looked])
    policy = Policy(start.fitted_to(seen, settings.model.max_weights), start.fixed)
    policy.actor.randomise(random, 0.01)
    policy.observe(seen)
    open_ = policy.rules.decide_many(states, mask).open
    anchors = states, open_, policy.record.head.unit_targets(targets)
    for rate in np.linspace(_RATE, 0, int(np.clip(len(states), *_UPDATES))):
        Losses().actor_gradient(policy, anchor_batch(policy, anchors, _BATCH, 1, random))
        policy.actor.descend(rate)
    return policy.to_record(sample=bool(start.table and start.table.has_chances)), states
