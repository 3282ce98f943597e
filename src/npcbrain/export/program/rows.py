"""A designer's table, for every export. `brain/rows.py` is the reference.

`authored.py` writes an `if` for each row, which hands its cells to these routines. A brain with
one set of actions stops at the first row that is taken; any other once each result has had a row.
"""

from __future__ import annotations

from typing import Any

from npcbrain.brain.dice import SIDES
from npcbrain.export.program.allowed import (
    check_rules,
    fall_back,
    insist,
    is_forced,
    is_open,
    narrow,
    outputs_from,
    outputs_of,
)
from npcbrain.export.program.arithmetic import as_result
from npcbrain.export.program.dice import roll
from npcbrain.export.program.terms import (
    Index,
    authored,
    b,
    dialect,
    inlined,
    number,
    results,
    routine,
    s,
)


@inlined
def result_of(k: Index) -> Any:
    return s.RESULT_OF[k] if b.mixed else k


@inlined
def is_free(k: Index) -> bool:
    """Whether the net may take it."""
    return s.chances[k] == s.BY_NET if b.record.rows else is_open(k)


@routine
def takes(line: int, k: Index) -> bool:
    if s.offers and not dialect.on_stack:
        return offer(line, k, SIDES) > 0
    if not is_open(k):
        return False
    s.row_line = line
    s.taken = k
    s.falls_back = False
    return True


@inlined
def accepts(k: Index) -> bool:
    if b.chooses:
        return is_open(k)
    axes: Any = b.axes
    return s.waits[result_of(k)] and (not b.masks or (axes and k >= axes.first) or is_open(k))


@routine
def offer(line: int, k: Index, chance: int) -> int:
    """A row gives an output a chance, out of 10000. It gets 0 back if that is not accepted."""
    if not accepts(k):
        return 0
    s.chances[k] = chance
    s.asks |= chance == s.BY_NET
    if b.chooses:
        s.row_line = line
        s.taken = k
        s.total += chance
        s.falls_back = False
    else:
        s.row_line = s.row_line if s.row_line > 0 else line
        s.served[result_of(k)] = True
    return chance


@routine
def leave_to_net(line: int, first: int, stop: int) -> int:
    total: int = 0
    for k in range(s.OUTPUT_COUNT) if b.chooses else range(first, stop):
        total += offer(line, k, s.BY_NET)
    return total


@routine
def is_settled() -> bool:
    """After a row: whether each result has had one."""
    settled = True
    for r in range(s.RESULT_COUNT):
        s.waits[r] = not s.served[r]
        settled &= s.served[r]
    return settled


@inlined
def follow_lazily() -> None:
    s.least = 0
    authored.follow_table()
    # Only where the expectations bar all that the rows offer must they be weighed.
    if s.falls_back:
        narrow()
        authored.follow_table()


@inlined
def consult_table() -> None:
    s.has_nan = authored.is_broken()
    s.inside = authored.is_inside()
    s.gave_up = s.has_nan or (b.record.out_of_range == "fallback" and not s.inside)
    authored.enforce() if dialect.names_values else check_rules()
    if not s.is_lazy:
        narrow()
    s.row_line = 0
    s.asks = False
    if b.chooses:
        s.total = 0
        s.falls_back = True
        if s.offers:
            for k in range(s.OUTPUT_COUNT):
                s.chances[k] = 0
    else:
        insist()
        for r in range(s.RESULT_COUNT):
            s.served[r] = s.gave_up
        for k in range(s.OUTPUT_COUNT):
            s.chances[k] = SIDES if is_forced(k) else 0
            s.served[result_of(k)] |= is_forced(k)
        for each in b.picks:
            s.served[each.result] = True
        s.asks |= b.record.learns_picks
    if s.is_lazy:
        follow_lazily()
    else:
        authored.follow_table()
    if b.layers and (s.falls_back and not s.gave_up if b.chooses else not is_settled()):
        leave_to_net(0, 0, s.OUTPUT_COUNT)


@routine
def tally(first: int, stop: int) -> None:
    s.total = 0
    for k in range(first, stop):
        s.total += s.chances[k]


@routine
def likeliest_of(first: int, stop: int) -> Index:
    best: Index = first if b.mixed else 0
    for k in outputs_from(first, stop):
        if s.chances[k] > s.chances[best]:
            best = k
    return best


@inlined
def chance_of(k: Index) -> float:
    """As the score of an action that the net has no say in."""
    certain: Any = s.ONE if k == s.taken else 0.0
    return number(s.chances[k]) * s.ONE / number(s.total) if s.total > 0 else certain


@inlined
def rule_action(first: int, stop: int, fallback: Index) -> None:
    """Of a set of actions in which the net has no say."""
    if b.mixed:
        s.taken = likeliest_of(first, stop)
        s.falls_back |= s.total == 0
    if s.total == 0 if b.mixed else s.falls_back:
        fall_back(first, stop, fallback)
    if b.has_chances and s.total > 0 and s.chances[s.taken] < SIDES:
        if s.rolls:
            # The chances that were accepted share the sides of the dice, in order.
            spot = roll() * s.total
            reached: int = 0
            for k in outputs_from(first, stop):
                if reached <= spot:
                    s.taken = k
                reached += s.chances[k] * SIDES
        else:
            s.taken = likeliest_of(first, stop)
    if s.reporting and (b.layers or b.mixed):
        for k in outputs_from(first, stop):
            s.outputs[k] = chance_of(k)


@routine
def rule_buttons() -> None:
    part: Any = b.buttons
    for k in outputs_of(part):
        chance = s.chances[k]
        if not b.layers or chance != s.BY_NET:
            if b.has_chances:
                down = chance * 2 > SIDES
                if s.rolls and chance > 0 and chance < SIDES:
                    down = roll() < chance
            results[result_of(k)] = as_result(down if b.has_chances else chance > 0)
            s.outputs[k] = number(chance) * s.ONE / SIDES
        s.falls_back |= not b.layers and not s.served[result_of(k)] and is_open(k)


@routine
def rule_axes() -> None:
    part: Any = b.axes
    for k in outputs_of(part):
        if not b.layers or s.chances[k] != s.BY_NET:
            results[result_of(k)] = s.given[k]
            s.outputs[k] = 0.0
        s.falls_back |= not s.served[result_of(k)]
