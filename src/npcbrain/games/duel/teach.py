"""DAgger in the duel, measured beside labelling states at random."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from statistics import mean
from typing import Any

import numpy as np

from npcbrain.audit.outcomes import state_text
from npcbrain.games.dagger import Taught, dagger
from npcbrain.games.duel.env import DuelEnv
from npcbrain.games.duel.npc import Npc
from npcbrain.games.duel.rules import ACTIONS, FULL_AMMO, NPC_HEALTH, State

# The built-in table's first row of each action.
START = (State(2, 0, 1, 0), State(2, 0, 1, 1), State(2, 1, 0, 0), State(2, 0, 0, 0))
LIVING = [State(*state) for state in product((1, NPC_HEALTH), (0, 1), (0, 1), range(FULL_AMMO + 1))]
# The rarest state comes up in about one match of forty.
PATIENCE, MATCHES = 150, 1500


def teacher(observation: Sequence[int]) -> int:
    """It agrees with the built-in table, and has an answer for the eight states beyond it."""
    health, knife, gun, ammo = observation
    if gun and ammo:
        action = "flee" if health == 1 and knife and ammo == 1 else "shoot"
    elif gun and not (knife and health == NPC_HEALTH):
        action = "reload"
    else:
        action = "knife_attack" if knife else "flee"
    return ACTIONS.index(action)


def teach(seed: int = 0, trials: int = 5) -> tuple[Taught, dict[str, Any]]:
    """The taught brain, and what `npcbrain duel teach --json` prints."""
    taught = dagger(
        DuelEnv(),
        teacher,
        brain=Npc.load().brain,  # for its rules and its shape: the weights start afresh
        start=np.array(START),
        episodes=MATCHES,
        patience=PATIENCE,
        only_mistakes=True,
        seed=seed,
    )
    at_random = [labels_at_random(taught, seed, trial) for trial in range(trials)]
    return taught, {
        "seed": seed,
        "starting_rows": len(START),
        "labels": len(taught.states) - len(START),
        "matches": len(taught.history),
        "states_visited": len(taught.visited),
        "agreement": taught.agreement,
        "converged": taught.converged,
        "corrections": [
            {"state": State(*map(int, state))._asdict(), "action": ACTIONS[target]}
            for state, target in zip(taught.states, taught.targets, strict=True)
        ][len(START) :],
        "random_labels": mean(at_random) if at_random else None,
        "random_trials": at_random,
    }


def labels_at_random(taught: Taught, seed: int, trial: int) -> int:
    """How many living states, in random order, it takes to agree on the states that DAgger met.

    It starts from the same rows, trains the same way after each label, and stops as soon as it can.
    """
    from npcbrain.training.refit import refit  # loads torch

    rest = np.array([state for state in LIVING if state not in START])
    states = np.concatenate([START, np.random.default_rng([seed, trial]).permutation(rest)])
    targets = np.array([teacher(state) for state in states])
    for count in range(len(START), len(states)):
        brain = refit(taught.brain, states[:count].astype(np.float32), targets[:count], seed=seed)
        if (brain.decide_many(taught.visited).outputs == taught.answers).all():
            return count - len(START)
    return len(rest)


def as_text(result: dict[str, Any]) -> str:
    parts = [f"From {result['starting_rows']} starting rows, the teacher had to correct:"]
    parts += [f"  {state_text(row['state'])} → {row['action']}" for row in result["corrections"]]
    parts.append(
        f"After {result['matches']} matches the NPC agrees with the teacher in "
        f"{result['agreement']:.0%} of the {result['states_visited']} states visited."
    )
    parts.append(f"Labels added by DAgger:  {result['labels']} (the teacher watched every state)")
    if trials := result["random_trials"]:
        parts.append(
            f"Labels needed at random: {result['random_labels']:.1f} "
            f"(mean of {len(trials)} trials, from {min(trials)} to {max(trials)})"
        )
    return "\n".join(parts)
