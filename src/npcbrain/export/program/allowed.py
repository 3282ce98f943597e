"""What may be taken, and what must be: `requires`, the caller's mask, guards and `always`."""

from __future__ import annotations

from npcbrain.export.build import GUARDS_AT_ONCE, Part
from npcbrain.export.program.terms import Index, allows, authored, b, dialect, inlined, routine, s

_IMPOSSIBLE = 2**GUARDS_AT_ONCE


@inlined
def outputs_from(first: int, stop: int) -> range:
    return range(first, stop) if b.mixed else range(s.OUTPUT_COUNT)


@inlined
def outputs_of(part: Part) -> range:
    return outputs_from(part.first, part.stop)


@routine
def check_rules() -> None:
    if dialect.on_stack and b.has_rules:
        for k in range(s.OUTPUT_COUNT):
            s.barred[k] = False
    for index in authored.requirements:
        authored.enforce(index)


@inlined
def is_barred(k: Index) -> bool:
    return s.barred[k] if b.has_rules else False


@inlined
def is_possible(k: Index) -> bool:
    return not is_barred(k) and allows(s.allowed, k)


@inlined
def is_open(k: Index) -> bool:
    if not authored.batches:
        return is_possible(k)
    if s.is_lazy:
        return s.open[k] if s.narrowed else is_possible(k) and authored.breach(0, k) == 0
    return s.open[k]


@routine
def narrow() -> None:
    """Of the possible actions, those that break the least stay open."""
    for part in b.masked_parts:
        for batch in authored.batches:
            s.least = _IMPOSSIBLE if part.kind == "actions" else 0
            for k in outputs_of(part):
                is_left = s.open[k] if batch else is_possible(k)
                s.breaches[k] = authored.breach(batch, k) if is_left else _IMPOSSIBLE
                if s.breaches[k] < s.least:
                    s.least = s.breaches[k]
            for k in outputs_of(part):
                s.open[k] = s.breaches[k] == s.least and s.least < _IMPOSSIBLE


@routine
def stand_in(first: int, stop: int, fallback: Index) -> Index:
    """The fallback, or the first open action where an expectation bars it."""
    if not s.has_nan and is_possible(fallback) and not s.open[fallback]:
        for k in outputs_from(first, stop):
            if s.open[k]:
                return k
    return fallback


@inlined
def last_resort(first: int, stop: int, fallback: Index) -> Index:
    return stand_in(first, stop, fallback) if b.bars_fallback else fallback


@inlined
def is_insisted(k: Index) -> bool:
    return s.insists[k] if s.marks_insisted else False


@inlined
def is_forced(k: Index) -> bool:
    return is_insisted(k) or (b.presses and s.pressed[k])


@routine
def insist_on(wanted: Index, first: int, stop: int) -> None:
    """If it is open, and no earlier rule has taken one of its rivals."""
    for k in range(first, stop) if b.mixed or b.buttons else range(s.OUTPUT_COUNT):
        if s.insists[k]:
            return
    s.insists[wanted] = is_open(wanted)


@routine
def insist() -> None:
    """The rules that take an action or press a button, whatever else is said."""
    if s.marks_insisted or b.presses:
        for k in range(s.OUTPUT_COUNT):
            if s.marks_insisted:
                s.insists[k] = False
            if b.presses:
                s.pressed[k] = False
        if s.has_nan:
            return
        authored.insist()
