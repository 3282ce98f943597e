"""What may be taken, and what must be: `requires`, the caller's mask, guards and `always`."""

from __future__ import annotations

from typing import Any

from npcbrain.export.build import Part
from npcbrain.export.program.terms import Index, allows, authored, b, dialect, inlined, routine, s


@inlined
def outputs_from(first: int, stop: int) -> range:
    return range(first, stop) if b.mixed else range(s.OUTPUT_COUNT)


@inlined
def outputs_of(part: Part) -> range:
    return outputs_from(part.first, part.stop)


@routine
def check_rules() -> None:
    if not s.asks_rules_late:
        if dialect.on_stack and b.has_rules:
            for k in range(s.OUTPUT_COUNT):
                s.barred[k] = False
        authored.enforce()


@inlined
def is_barred(k: Index) -> bool:
    return b.has_rules and (authored.forbids(k) if s.asks_rules_late else s.barred[k])


@inlined
def is_possible(k: Index) -> bool:
    return not is_barred(k) and allows(s.allowed, k)


@inlined
def is_open(k: Index) -> bool:
    if not authored.batches:
        return is_possible(k)
    return s.open[k] if s.marks_open else authored.breach(0, k) == s.least


@inlined
def narrow() -> None:
    for part in b.masked_parts:
        for batch in authored.batches:
            if part.kind == "actions":
                # Of the possible actions, those that break the least stay open.
                s.least = authored.impossible - 1
                for k in outputs_of(part):
                    if authored.breach(batch, k) < s.least:
                        s.least = authored.breach(batch, k)
            else:
                s.least = 0
            if s.marks_open:
                for k in outputs_of(part):
                    s.open[k] = authored.breach(batch, k) == s.least


@inlined
def fall_back(first: int, stop: int, fallback: Index) -> None:
    s.taken = fallback
    if b.bars_fallback:
        is_usable: Any = authored.breach(0, fallback) < authored.impossible
        # Where only an expectation bars the fallback, the first open action stands in.
        for k in outputs_from(first, stop):
            if not s.has_nan and is_usable and not is_open(s.taken):
                s.taken = k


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
