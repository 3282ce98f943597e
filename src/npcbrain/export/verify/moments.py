"""The sequences on which an export's memory is tried."""

from __future__ import annotations

import numpy as np

from npcbrain.brain.fields import Doubles
from npcbrain.brain.memory import NEVER, NOTHING
from npcbrain.brain.quantized.rules import ABSENT, INT_MAX
from npcbrain.export.build import Build

EPISODE = 8  # moments
_MOST_NUMBERS = 2_000_000  # of all cases' memories together
_TICKS = (0, 0.02, 0.25, 1, 1, 3, 40, -2)  # of the clock from one moment to the next


@np.errstate(over="ignore")
def moments(build: Build, states: Doubles, random: np.random.Generator) -> tuple[Doubles, Doubles]:
    """The inputs of each case, and its flag and memory, as the export takes them.

    Each of the states is a moment of its own, with a memory that should read as the state says.
    Then come episodes, half of them from a reset, in which inputs often stay as they were.
    """
    record, size = build.record, len(build.input_names)
    kept = np.sort(random.permutation(len(states))[: _MOST_NUMBERS // (2 * build.memory_count)])
    states = states[kept]
    played = states[random.integers(len(states), size=(len(states) // 2 // EPISODE + 4, EPISODE))]
    for moment in range(1, EPISODE):
        stays = random.random(played[:, 0].shape) < 0.4
        played[:, moment] = np.where(stays, played[:, moment - 1], played[:, moment])
    if record.clock is not None:
        ticks = random.choice(_TICKS, played.shape[:2]).cumsum(axis=1)
        # Every third episode runs into the clock's limit, or wraps around.
        limit = min(build.recall.timing.limit, 2**24)
        if build.form:
            limit = INT_MAX / build.form.inputs[record.clock].scale
        played[::3, 0, record.clock] = limit - 3
        played[:, :, record.clock] = (played[:, :1, record.clock] + ticks).astype(np.float32)
    starts = np.append(np.ones(len(states)), np.tile(np.arange(EPISODE) == 0, len(played)))
    has_past = np.append(np.ones(len(states)), np.repeat(np.arange(len(played)) % 2, EPISODE))
    rows = np.vstack([states, *played])
    if build.whole:
        rows = build.whole.whole_states(rows).astype(np.float64)
    memories = _memories(build, rows, random) * (starts * has_past)[:, None] + 0.0
    return rows[:, :size], np.column_stack([starts, memories])


def _memories(build: Build, states: Doubles, random: np.random.Generator) -> Doubles:
    record, count = build.record, len(states)
    never, nothing = (INT_MAX, ABSENT) if build.integer else (NEVER, NOTHING)
    held = np.nan_to_num(states, nan=0, posinf=1e9, neginf=-1e9)
    columns, elapsed = [np.ones(count)], 1
    if record.clock is not None:
        columns.append(held[:, record.clock])
        elapsed = 0
    for place, spec in enumerate(record.memory, len(record.inputs)):
        reading = held[:, place]
        if spec.is_timer:
            idle = never if spec.op == "since" else -1
            reading = np.where(reading < elapsed, idle, reading - elapsed)
        elif spec.optional:
            reading = np.where(np.isnan(states[:, place]), nothing, reading)
        columns += [*(random.permutation(reading) for _ in range(spec.slots - 1)), reading]
    memories = np.column_stack(columns)
    for row in np.flatnonzero(random.random(count) < 0.8):  # The rest are as of version 2.
        build.recall.slots.begin(memories[row])
    memories[random.random(count) < 0.02, 0] = build.recall.slots.stamp + 1  # another brain's
    return memories if build.integer else memories.astype(np.float32).astype(np.float64)
