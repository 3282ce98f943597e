"""The sequences on which an export's memory is tried."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from npcbrain.brain.brain import Brain
from npcbrain.brain.dice import MAX_SEED, MODULI
from npcbrain.brain.fields import Doubles
from npcbrain.brain.inputs import NEVER
from npcbrain.brain.integer import IntegerBrain
from npcbrain.brain.memory import NOTHING
from npcbrain.brain.quantized.rules import ABSENT, INT_MAX
from npcbrain.brain.record import Record
from npcbrain.export.build import Build

_EPISODE, _LONG_EPISODE = 8, 32  # moments; phases and durations take the long one
_MOST_NUMBERS = 2_000_000  # of all cases' memories together
_MOST_PLAYED = 8000  # moments of all episodes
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
    played = _episodes(build, states, random)
    length = played.shape[1]
    starts = np.append(np.ones(len(states)), np.tile(np.arange(length) == 0, len(played)))
    has_past = np.append(np.ones(len(states)), np.repeat(np.arange(len(played)) % 2, length))
    rows = np.vstack([states, *played])
    if build.whole:
        rows = build.whole.whole_states(rows).astype(np.float64)
    memories = _memories(record, build.whole, rows, random)
    slots = build.recall.slots
    stamped = (random.random(len(rows)) < 0.8) | slots.is_later  # The rest are as of version 2.
    memories[stamped] = memories[stamped][:, np.argsort(slots.targets)]
    memories[stamped, 0] = slots.stamp
    # Some episodes begin with another brain's.
    memories[len(states) + length :: 8 * length, 0] = slots.stamp + 1
    memories = memories * (starts * has_past)[:, None] + 0.0
    if slots.dice:
        resets = np.flatnonzero(starts > has_past)
        memories[resets, 1] = [0, MAX_SEED, *random.integers(MAX_SEED, size=len(resets) - 2)]
    return rows[:, :size], np.column_stack([starts, memories])


def _episodes(build: Build, states: Doubles, random: np.random.Generator) -> Doubles:
    """[episodes, moments, state]."""
    record, clock = build.record, build.record.clock
    is_staged = any(spec.op in ("phase", "lasting") for spec in record.memory) or record.rows
    length = _LONG_EPISODE if is_staged else _EPISODE
    count = min(len(states) // 2, _MOST_PLAYED) // length + 4
    played = states[random.integers(len(states), size=(count, length))]
    for moment in range(1, length):
        stays = random.random(played[:, 0].shape) < 1 - 4.8 / length
        played[:, moment] = np.where(stays, played[:, moment - 1], played[:, moment])
    if clock is None:
        return played
    # A timer that is far older than the clock has coarser digits.
    played[1::4, 0, [spec.is_timer for spec in record.state]] = 2.0**24
    durations = [time for time in build.recall.timing.durations if time < NEVER and is_staged]
    steps = [*_TICKS, *(time / parts for time in durations[:8] for parts in (2, 5, 10))]
    played[:, :, clock], first = random.choice(steps, (count, length)), played[:, 0, clock].copy()
    if not record.delta:
        # Every third episode runs into the clock's limit, or wraps around.
        limit = min(build.recall.timing.limit, 2**24)
        first[::3] = (INT_MAX / build.form.inputs[clock].scale if build.form else limit) - 3
        times = first[:, None] + played[:, :, clock].cumsum(axis=1)
        played[:, :, clock] = times.astype(np.float32)
    return played


@np.errstate(all="ignore")
def as_remembered(brain: Brain, states: Doubles) -> Doubles:
    """What their moments will really read: a phase may move on, and a timer start afresh."""
    if not brain.record.memory:
        return states
    slots = brain.recall.slots
    unsorted = _memories(brain.record, None, states, np.random.default_rng(0))
    memories = [
        [slots.stamp, *rest] for _, *rest in unsorted[:, np.argsort(slots.targets)].tolist()
    ]
    inputs = states[:, : len(brain.record.inputs)].astype(np.float32).tolist()
    readings = [brain.recall.read(*moment)[0] for moment in zip(memories, inputs, strict=True)]
    return np.reshape(readings, states.shape)


@np.errstate(all="ignore")
def _memories(
    record: Record, whole: IntegerBrain | None, states: Doubles, random: np.random.Generator
) -> Doubles:
    """Unstamped, and so in the order of the task's lines."""
    count = len(states)
    never, nothing = (INT_MAX, ABSENT) if whole else (NEVER, NOTHING)
    held = np.nan_to_num(states, nan=0, posinf=1e9, neginf=-1e9)
    elapsed = np.ones(count)
    phases = {
        x.text: at for at, x in enumerate(record.memory, len(record.inputs)) if x.op == "phase"
    }
    columns: list[ArrayLike] = [np.ones(count)]
    if record.clock is not None:
        columns.append(held[:, record.clock])
        elapsed = held[:, record.clock].clip(0, 1e9) if record.delta else np.zeros(count)
    for place, spec in enumerate(
        whole.layout.memory if whole else record.memory, len(record.inputs)
    ):
        reading = held[:, place]
        if spec.is_timer:
            idle = never if spec.op == "since" else -1
            reading = np.where(reading < elapsed, idle, reading - elapsed)
            reading = np.where(held[:, place] >= never, never, reading)
        elif spec.op == "lasting":  # It has just begun, or is about to end, or has just ended.
            end = min(spec.length, 1e9)
            last = end - 1 if whole or record.clock is None else np.nextafter(np.float32(end), 0)
            covered = np.where(reading > 0, random.choice([0, last], count), end)
            reading = np.maximum(covered - elapsed, 0)
        elif spec.op in ("phase", "earlier"):  # Between two moments, both hold the phase.
            reading = held[:, phases[spec.text]].round().clip(0, spec.max)
        elif spec.op == "change" and spec.args[0].index is not None:
            reading = (held[:, spec.args[0].index] - reading).clip(-1e9, 1e9)
        if spec.optional:
            reading = np.where(np.isnan(states[:, place]), nothing, reading)
        columns += [*(random.permutation(reading) for _ in range(spec.slots - 1)), reading]
    if record.has_dice:
        columns += [random.integers(modulus, size=count) for modulus in MODULI]
    memories = np.column_stack(columns)
    return memories if whole else memories.astype(np.float32).astype(np.float64)
