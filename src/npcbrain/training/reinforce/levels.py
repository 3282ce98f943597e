"""Difficulty levels: one net that reacts sooner or later, at evenly spaced rewards.

All levels remember their inputs of a few moments ago. They differ only in which of those their
first layer reads, so a game can swap their weights. Rules always see the present.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from npcbrain import results
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.expressions.tree import input_at
from npcbrain.brain.files import write_atomically
from npcbrain.brain.inputs import Input, Memory
from npcbrain.brain.limits import MAX_COLUMNS, MAX_MEMORY, MAX_NAME_LENGTH, MAX_WEIGHTS
from npcbrain.brain.record import Record
from npcbrain.brain.storage import BRAIN_FILE
from npcbrain.envs.baselines import BlindPlay
from npcbrain.envs.game import Game
from npcbrain.envs.playing import Episodes, play
from npcbrain.export import render
from npcbrain.training.reinforce.settings import PlaySettings
from npcbrain.training.reinforce.warm_start import moved_up, weights_by_value

_FOLDER = "levels"
_STEPS, _EPISODES = 30_000, (32, 400)  # of each measurement
_LONGEST = 64  # steps of delay
_TRIES = 5  # per level, once its delay is bracketed
_NEAR = 0.08  # of the spacing: a level that is so near to its aim is not searched further


class Level(NamedTuple):
    brain: Brain
    delay: float  # in steps; a fraction blends two moments
    aim: float
    played: Episodes  # fresh ones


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
    values, known, blocks = record.values, len(record.state), weights_by_value(record)
    late, memory, earlier = _perceived(record), [], []
    for steps in sorted({end(each) for each in delays for end in (math.floor, math.ceil)} - {0}):
        for place in late:
            spec = values[place]
            tree = getattr(spec, "tree", None) or input_at(place)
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
    first = record.layers[0].with_arrays(columns, record.layers[0].bias)
    fields = {"memory": (*record.memory, *memory), "layers": (first, *record.layers[1:])}
    expected = {"expectations": moved_up(record.expectations, known, len(memory))}
    return Brain(Record.model_validate(dict(record) | fields | expected))


def find_levels(record: Record, game: Game, settings: PlaySettings, length: float) -> list[Level]:
    """Weakest first. The scale runs up to the brain's reward from that of random play, or of the
    longest delay if that is higher. The weakest level lies one space above its foot. `length` is
    that of the brain's episodes."""
    if not (count := len(settings.levels)):
        return []
    episodes = game.filled(int(np.clip(_STEPS / length, *_EPISODES)))
    seed, longest = settings.first_episode("levels"), longest_delay(record, count)
    rewards: dict[float, float] = {}

    def reward(delay: float) -> float:
        if delay not in rewards:
            rewards[delay] = play(game, delayed(record, delay, [delay]), episodes, seed).mean
        return rewards[delay]

    foot = (
        BlindPlay(game, Brain(record)).at_random(episodes, seed, episodes * max(length, 100)).mean
    )
    top, delay = reward(0), 1
    while reward(delay) > foot + (top - foot) / count and delay < longest:
        delay = min(2 * delay, longest)
    if reward(delay) > foot + (top - foot) / count:
        foot = min(rewards.values())
    aims = np.linspace(min(foot, top), top, count + 1)[1:].tolist()
    near = _NEAR * (aims[1] - aims[0])
    delays = [*(_delay_for(aim, near, reward, rewards) for aim in aims[:-1]), 0.0]
    levels = []
    for late, aim in zip(sorted(delays, reverse=True), aims, strict=True):
        brain = delayed(record, late, delays)
        played = play(game, brain, episodes, settings.first_episode("score"))
        levels.append(Level(brain, late, aim, played))
    return levels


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


def save_levels(folder: Path, names: Sequence[str], levels: list[Level]) -> list[results.Level]:
    saved = []
    for name, (brain, delay, aim, played) in zip(names, levels, strict=True):
        files = {"brain": f"{_FOLDER}/{name}.json", "weights": f"{_FOLDER}/{name}.weights"}
        brain.save(folder / files["brain"])
        made = render(brain.record, "c", learn=True)
        write_atomically(
            folder / files["weights"], next(made[n] for n in made if n.endswith(".weights"))
        )
        scores = played.summary(brain.record.head)
        saved.append(results.Level(name=name, delay=delay, aim=aim, **files | scores))
    return saved


def drop_levels(folder: Path) -> None:
    """Those of an earlier run in this folder would not fit the new brain."""
    with suppress(OSError, UserError):
        for level in getattr(results.read_result(folder / BRAIN_FILE), "levels", ()):
            for file in (level.brain, level.weights):
                (folder / _FOLDER / Path(file).name).unlink(missing_ok=True)
        (folder / _FOLDER).rmdir()
