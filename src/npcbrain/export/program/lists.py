"""Lists and picks, for every export. `brain/pooling.py` and `heads.Pick` are the reference.

All loops end at a list's length, but for those of the report.
"""

from __future__ import annotations

from typing import Any

from npcbrain.brain.limits import MAX_ITEMS
from npcbrain.export.program.arithmetic import clamp, decay
from npcbrain.export.program.terms import (
    authored,
    b,
    dense,
    dialect,
    inlined,
    is_nan,
    number,
    results,
    routine,
    s,
    whole,
)


@routine
def items_to_read(length: float, most: int) -> int:
    count: int = whole(clamp(length, 0, MAX_ITEMS))
    return count if count < most else most


@inlined
def length_of(items: Any) -> int:
    return items_to_read(s.known[s.PLACES[items.length]], items.max)


@inlined
def begin_pool(each: Any) -> None:
    for layer in each.opening:
        dense(layer)
    for u in range(b.record.key):
        s.values[each.pooled + u] = 0.0


@inlined
def pool_item(each: Any, item: int) -> None:
    """From one item's features to its key, which goes into the pool."""
    for layer in each.layers:
        dense(layer)
    key: Any = each.layers[-1].target
    maxima: Any = b.record.key - b.record.summed
    for u in range(maxima):
        own = s.values[key + u]
        most = s.values[each.pooled + u]
        s.values[each.pooled + u] = own if own > most else most
    if b.record.summed:
        for u in range(maxima, b.record.key):
            s.values[each.pooled + u] += s.values[key + u]
    if each.keys >= 0:
        for u in range(b.record.key):
            s.keys[item * b.record.key + u + each.keys] = s.values[key + u]


@inlined
def pick(part: Any) -> None:
    count: int = length_of(part.items)
    # The count stands for no item.
    best: int = count
    top = 0.0
    if part.step > 1:
        for u in range(b.record.key):
            s.sums[part.query + u] = s.sums[part.query + u] / part.step
    for item in range(count):
        if part.query >= 0:
            s.admitted[item + part.first] = authored.admits(part)
            logit = 0.0
            for u in range(b.record.key):
                logit += s.sums[part.query + u] * s.keys[item * b.record.key + u + part.keys]
            s.logits[item + part.first] = logit
            leads = s.admitted[item + part.first] and (best == count or logit > top)
        else:
            logit = authored.key_of(part)
            is_sound: Any = not (dialect.has_nan and is_nan(logit))
            is_fit = authored.admits(part) and is_sound
            leads = is_fit and (best == count or logit < top)
        if leads:
            best = item
            top = logit
    s.picked[part.number] = best if best < count else part.items.max
    results[part.result] = -1.0 if s.gave_up or best == count else number(best)


@inlined
def report_pick(part: Any) -> None:
    best: int = s.picked[part.number]
    for item in range(part.items.max + 1):
        s.forbidden[item + part.first] = item != best
        s.scores[item + part.first] = s.ONE if item == best and not s.has_nan else 0.0
        if b.insists:
            s.insisted[item + part.first] = False
    if part.query >= 0 and best < part.items.max:
        count: int = length_of(part.items)
        total = 0.0
        for item in range(count):
            s.forbidden[item + part.first] = not s.admitted[item + part.first]
            if s.admitted[item + part.first] and not s.has_nan:
                gap = s.logits[best + part.first] - s.logits[item + part.first]
                s.scores[item + part.first] = decay(gap / part.divisor)
                total += s.scores[item + part.first]
        if total > 0:
            for item in range(count):
                s.scores[item + part.first] = s.scores[item + part.first] * s.ONE / total
