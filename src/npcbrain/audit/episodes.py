"""Random play, for comparing two brains whose memories read differently."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from npcbrain.audit.space import Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.clock import Timing
from npcbrain.brain.decision import draw_chances
from npcbrain.brain.dice import SIDES
from npcbrain.brain.fields import Floats
from npcbrain.brain.heads import Array
from npcbrain.brain.inputs import NEVER
from npcbrain.brain.record import Record

_CHARACTERS = 16  # that play side by side
_MOMENTS = (20, 2000)  # of an episode: at least, and at most
_STEADY = 0.4  # the share of the inputs that keep their first value
_DRAWN = 100  # states that an episode takes its inputs from, beside those aimed at


def random_inputs(space: Space, other: Record, aimed: Floats) -> Iterator[Floats]:
    """Endless episodes [characters, moments, inputs], each long enough for one of the durations of
    either brain. Inputs stay as they are for a while, and begin as in an `aimed` state."""
    record, random = space.record, np.random.default_rng(space.seed)
    pool = np.concatenate([space.draw(random, _DRAWN), aimed])[:, : len(record.inputs)]
    new, old = (set(Timing(each).durations) - {NEVER} for each in (record, other))
    clock = None if record.clock is None else record.inputs[record.clock]
    for duration in cycle([*sorted(new ^ old) * 2, *sorted(new & old)] or [1.0]):
        tick = duration / random.uniform(3, 8) if clock else 1.0
        tick = min(tick, clock.max) if clock and clock.declared and record.delta else tick
        count = int(np.clip(3 * duration / (tick or 1), *_MOMENTS))
        shape = _CHARACTERS, count, len(record.inputs)
        # About so often in an episode, the whole scene changes; single inputs do in between.
        jumps = random.random((_CHARACTERS, count, 1)) < random.uniform(3, 10) / count
        jumps = jumps | (random.random(shape) < 2 / count)
        jumps &= random.random((_CHARACTERS, 1, shape[2])) > _STEADY
        picks = random.integers(len(pool), size=shape[:2])
        picks[:, 0] = random.integers(_DRAWN if len(aimed) else 0, len(pool), _CHARACTERS)
        since = np.maximum.accumulate(jumps * np.arange(count)[:, None], axis=1)
        inputs = np.take_along_axis(pool[picks], since, axis=1)
        if clock:
            ticks = tick * random.uniform(0.5, 1, shape[:2])
            ticks = ticks if clock.type == "float" else np.ceil(ticks)
            inputs[..., record.clock] = ticks if record.delta else ticks.cumsum(axis=1)
        yield inputs


def played(brain: Brain, inputs: Floats) -> tuple[Floats, Array]:
    """The states [characters × moments, state] and the decisions of characters with no past."""
    recall, random = brain.recall, np.random.default_rng(len(inputs[0]))
    memories, states, results = [recall.fresh() for _ in inputs], [], []
    for moment in inputs.swapaxes(0, 1).tolist():
        states.append([recall.read(*each)[0] for each in zip(memories, moment, strict=True)])
        made = brain.decide_many(states[-1])
        results.append(made.outputs.reshape(len(inputs), -1).tolist())
        for row in np.flatnonzero((made.chances % SIDES).any(axis=1)).tolist():
            draw_chances(
                brain.record, made, row, results[-1][row], lambda: int(random.integers(SIDES))
            )
        for memory, own in zip(memories, results[-1], strict=True):
            recall.note(memory, own)
    seen, decided = np.array(states, np.float32), np.array(results, float)
    decisions = brain.record.head.typed(np.concatenate(decided.swapaxes(0, 1)))
    return np.concatenate(seen.swapaxes(0, 1)), decisions
