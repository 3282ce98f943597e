"""From a state to the net's features, for every export. `brain/encoding.py` is the reference."""

from typing import Any

from npcbrain.export.program.arithmetic import clamp, is_absent
from npcbrain.export.program.lists import begin_pool, length_of, pool_item
from npcbrain.export.program.terms import (
    Index,
    authored,
    b,
    dialect,
    inlined,
    inputs,
    is_nan,
    number,
    routine,
    s,
    separately,
    unrolled,
    w,
    whole,
)


@routine
def take_state() -> None:
    s.sound = True
    if b.extends:
        for i in range(s.STATE_COUNT):
            s.known[i] = inputs[i]
        for stage in authored.stages:
            authored.derive(stage)


@routine
def find_stretches() -> None:
    """The row of each number that has steps, by how many of them it has passed."""
    count: Any = len(b.net.stepped)
    for j in range(count):
        i = s.STEPPED[j] if s.skips_inputs else j
        x = s.known[i]
        passed: int = 0
        if s.counts_steps:
            for k in s.each_step:
                passed += 1 if x >= w[s.AT_STEPS + j + k * count] else 0
        else:
            for stride in s.strides:
                passed += (
                    stride if x >= w[s.AT_STEPS + j + passed * count + (stride - 1) * count] else 0
                )
        if s.repeats_steps:
            passed = passed if passed < s.STEP_COUNTS[i] else s.STEP_COUNTS[i]
        s.found[j] = 0 if s.OPTIONAL[i] > 0 and is_absent(x) else s.FIRST_ROWS[j] + passed


@inlined
def encode_value(i: Index, shift: int) -> None:
    """One of `b.specs`, which lies so much further on among all that is known."""
    x = s.known[i + shift]
    low = w[s.AT_INPUT_MIN + i]
    high = w[s.AT_INPUT_MAX + i]
    absent = s.OPTIONAL[i] > 0 and is_absent(x)
    if dialect.vectorises:
        held = clamp(x, low, high)
        s.inside &= held == x or absent or s.BOUNDED[i] == 0
        s.has_nan |= is_nan(x) and not absent
    else:
        held = x
        if not (x >= low and x <= high) if dialect.has_nan else x < low or x > high:
            held = clamp(x, low, high)
            s.inside &= absent or s.BOUNDED[i] == 0
            s.has_nan |= is_nan(x) and not absent
    first = s.FIRST_FEATURES[i] if s.spreads else i
    if s.VALUE_COUNTS[i] > 0:
        if b.net.looks_up or not (b.integer and dialect.vectorises):
            hot = whole(held)
        if not b.integer:
            s.inside &= held == number(hot) or s.BOUNDED[i] == 0
        if s.SEEN[i] > 0:
            if b.net.looks_up:
                slot = s.LOOKUPS[i]
                s.found[slot] = s.FIRST_ROWS[slot] + hot if x == number(hot) and not absent else 0
            elif dialect.vectorises:
                for value in range(s.VALUE_COUNTS[i]):
                    s.values[first + value] = 1.0 if x == number(value) and not absent else 0.0
            else:
                for value in range(s.VALUE_COUNTS[i]):
                    s.values[first + value] = 0.0
                s.values[first + hot] = 1.0 if x == number(hot) and not absent else 0.0
    elif s.SEEN[i] > 0:
        if b.integer:
            s.values[first] = (
                0.0 if absent else (held - low) / w[s.AT_INPUT_STEP + i] - w[s.AT_INPUT_CENTRE + i]
            )
        else:
            s.values[first] = (
                0.0 if absent else (held - w[s.AT_INPUT_OFFSET + i]) * w[s.AT_INPUT_FACTOR + i]
            )
    if s.OPTIONAL[i] > 0 and s.SEEN[i] > 0:
        s.values[s.FIRST_FLAGS[i]] = -1.0 if absent else 1.0
    if not b.net.looks_up and s.STEP_COUNTS[i] > 0:
        flags = s.FIRST_FLAGS[i] + s.OPTIONAL[i]
        above = 0.0 if absent else 1.0
        for k in unrolled(s.STEP_COUNTS[i]):
            cut = w[s.AT_STEPS + s.FIRST_STEPS[i] + k]
            s.values[flags + k] = above if held >= cut else -above


@inlined
def read_items(each: Any) -> None:
    count: int = length_of(each.items)
    if each.layers:
        begin_pool(each)
    for item in range(count):
        for i in unrolled(each.specs.start, each.specs.stop):
            encode_value(i, item * each.items.size + (each.items.first - each.specs.start))
        if each.layers:
            pool_item(each, item)


@routine
def encode() -> None:
    """Raw inputs to the net's features."""
    s.inside = True
    s.has_nan = False
    for i in unrolled(len(b.record.given) if b.lists else s.KNOWN_COUNT):
        encode_value(i, 0)
    if b.lists and b.extends:
        for i in unrolled(b.lists[-1].specs.stop, len(b.specs)):
            encode_value(i, len(b.record.values) - len(b.specs))
    if b.net.looks_up and b.net.stepped:
        find_stretches()
    for each in b.lists:
        separately(read_items, each)
    s.gave_up = s.has_nan or (b.record.out_of_range == "fallback" and not s.inside)
