"""Difficulty levels: one net that reacts sooner or later, at evenly spaced rewards.

All levels remember their inputs of a few moments ago. They differ only in which of those their
first layer reads, so a game can swap their weights. Rules always see the present.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.inputs import Input, Memory
from npcbrain.brain.limits import MAX_COLUMNS, MAX_MEMORY, MAX_NAME_LENGTH, MAX_WEIGHTS
from npcbrain.brain.record import Layer, Record
from npcbrain.envs.game import Game
from npcbrain.envs.playing import play
from npcbrain.training.reinforce.policy import Policy
from npcbrain.training.reinforce.rollout import Explorer
from npcbrain.training.reinforce.start import moved_up

_LONGEST = 64  # steps of delay
_TRIES = 5  # per level, once its delay is bracketed
_NEAR = 0.08  # of the spacing: a level that is so near to its aim is not searched further


class Level(NamedTuple):
    brain: Brain
    delay: float  # in steps; a fraction blends two moments
    aim: float


def _perceived(record: Record) -> list[int]:
    """The values that come late. Even a slow player knows what their own hands have just done."""
    values = enumerate(record.values)
    return [n for n, spec in values if spec.net and getattr(spec, "op", "") != "decided"]


def longest_delay(record: Record, levels: int) -> int:
    """Each level but the hardest may need two more copies of what the net sees."""
    copies = 2 * (levels - 1)
    added, first = copies * len(_perceived(record)), record.layers[0]
    longest = (MAX_MEMORY - sum(spec.slots for spec in record.memory)) // max(added, 1)
    weights = record.weight_count + copies * first.inputs * first.units
    if longest < 1 or added + len(record.memory) > MAX_COLUMNS or weights > MAX_WEIGHTS:
        raise UserError(
            f"{levels} levels of a brain with {len(record.values)} inputs are past the limits of a "
            "brain's memory. Ask for fewer levels, or hide inputs with `net: false`."
        )
    return min(longest, _LONGEST)


def delayed(record: Record, delay: float, delays: Sequence[float]) -> Brain:
    """It sees the game `delay` steps late, and has the shape that all `delays` share."""
    values, known = record.values, len(record.state)
    weights, bias = record.layers[0].arrays()
    blocks = np.split(weights, np.cumsum([spec.width for spec in values])[:-1], axis=1)
    late, memory, earlier = _perceived(record), [], []
    for steps in sorted({end(each) for each in delays for end in (math.floor, math.ceil)} - {0}):
        for place in late:
            spec = values[place]
            tree = getattr(spec, "tree", None) or Node(op="input", index=place)
            about: dict[str, Any] = {key: getattr(spec, key) for key in Input.model_fields}
            text = f"prev({spec.name}, {steps})"
            name = f"{spec.name[: MAX_NAME_LENGTH - 20]} {steps} late"
            while any(name == other.name for other in values):  # It has had levels before.
                name += "r"
            about |= {"name": name, "text": text, "declared": False}
            memory.append(Memory(op="prev", args=(tree,), length=steps, **about))
            earlier.append(blocks[place] * max(1 - abs(delay - steps), 0))
    now = [block * (max(1 - delay, 0) if n in late else 1) for n, block in enumerate(blocks)]
    columns = np.hstack([*now[:known], *earlier, *now[known:]]) + 0.0  # which turns -0 into 0
    first = Layer.from_arrays(columns, bias, record.layers[0].activation)
    fields = {"memory": (*record.memory, *memory), "layers": (first, *record.layers[1:])}
    expected = moved_up(record.model_dump(include={"expectations"}), known, len(memory))
    return Brain(Record.model_validate(dict(record) | fields | expected))


def find_levels(
    record: Record,
    game: Game,
    count: int,
    episodes: int,
    random: np.random.Generator,
) -> list[Level]:
    """Weakest first. The scale runs up to the brain's reward from that of random play, or of the
    longest delay if that is higher. The weakest level lies one space above its foot."""
    seed, longest = int(random.integers(1 << 27, 1 << 28)), longest_delay(record, count)
    rewards: dict[float, float] = {}

    def reward(delay: float) -> float:
        if delay not in rewards:
            rewards[delay] = play(game, delayed(record, delay, [delay]), episodes, seed).mean
        return rewards[delay]

    foot, top, delay = _random_reward(record, game, episodes, random), reward(0), 1
    while reward(delay) > foot + (top - foot) / count and delay < longest:
        delay = min(2 * delay, longest)
    if reward(delay) > foot + (top - foot) / count:
        foot = min(rewards.values())
    aims = np.linspace(min(foot, top), top, count + 1)[1:].tolist()
    near = _NEAR * (aims[1] - aims[0])
    delays = [*(_delay_for(aim, near, reward, rewards) for aim in aims[:-1]), 0.0]
    pairs = zip(sorted(delays, reverse=True), aims, strict=True)
    return [Level(delayed(record, delay, delays), delay, aim) for delay, aim in pairs]


def _delay_for(
    aim: float, near: float, reward: Callable[[float], float], known: dict[float, float]
) -> float:
    """Bisects where the reward first falls through the aim."""
    for _ in range(_TRIES):
        over = min((delay for delay in known if known[delay] <= aim), default=0)
        if not over or any(abs(each - aim) <= near for each in known.values()):
            break
        reward(round((max(delay for delay in known if delay < over) + over) / 2, 3))
    return min(known, key=lambda delay: abs(known[delay] - aim))


def _random_reward(record: Record, game: Game, episodes: int, random: np.random.Generator) -> float:
    """A net whose weights are all 0 tries whatever its rules allow."""
    explorer = Explorer(game, Policy(record, np.ones(len(record.values), bool), 0), random)
    while len(explorer.rewards) < max(episodes, 2 * game.count):
        explorer.collect(64)
    return float(np.mean(explorer.rewards))
