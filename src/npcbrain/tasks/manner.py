"""How somebody plays: the share of each action, and how long keys are held."""

from __future__ import annotations

import numpy as np

from npcbrain.brain.expressions.scope import Scope
from npcbrain.brain.expressions.tree import Node, Rule, all_of, constant
from npcbrain.brain.fields import Flags, Indices, shortest
from npcbrain.brain.heads import Always, Array, Head, result_sections, sections
from npcbrain.brain.limits import MAX_ALWAYS, MAX_RULE_LENGTH
from npcbrain.brain.record import Record
from npcbrain.results import Manner

_MOVED = 0.1  # of an axis's range, which counts as a switch
_HOLDS = "holds"  # in a brain's settings: how many memories and rules are its own


def hold_lengths(down: Flags, starts: Flags) -> Indices:
    """[rows] → the rows of each unbroken run in which it is down."""
    begins = down & (starts | ~np.roll(down, 1))
    begins[:1] = down[:1]
    return np.bincount(begins.cumsum()[down])[1:]


def manner_of(head: Head, results: Array, starts: Flags) -> Manner:
    """Of consecutive decisions. `starts` marks the first of each episode."""
    results, found = head.typed(results), Manner(shares={}, holds={}, axes={}, spreads={})
    marks = head.marks(results)
    for _, part, own, _ in sections(head):
        for name, column in zip(head.names[own], marks[:, own].T, strict=True):
            if not part.discrete:
                found.axes[name], found.spreads[name] = float(column.mean()), float(column.std())
            elif part.field != "picks":
                found.shares[name] = float(column.mean())
                if len(lengths := hold_lengths(column > 0, starts)):
                    found.holds[name] = np.quantile(lengths, [0.25, 0.5, 0.75]).tolist()
    moved = head.differences(results[1:], results[:-1], _MOVED)[~starts[1:]]
    found.switches = float(moved.any(axis=1).mean()) if len(moved) else 0.0
    return found


def may_hold(record: Record) -> bool:
    """What is proved of a net would say nothing of the moments in which it is not asked."""
    has_room = len(record.always) + record.head.units <= MAX_ALWAYS
    return record.head.discrete and has_room and not record.expectations


def with_holds(record: Record, decisions: int, tick: float) -> Record:
    """Each action that is taken, and each button that goes down, stays for at least so many
    decisions, of which each lasts a `tick` of the clock. The task's own rules come first."""
    if decisions <= 1:
        return record
    scope, always = Scope.of(record), []
    scope.closed = False
    parts, length = result_sections(record.head), shortest((decisions - 1.5) * tick)
    for spec in (spec for spec in scope.results if spec.type != "float"):
        previous, own = scope.keep(spec), parts[spec.result].outputs
        for output, value in enumerate(range(len(spec.values)) or [1], own.start):
            was_taken = Node(op="==", args=(previous, constant(value)))
            text = f"{spec.text} == {spec.values[value]}" if spec.values else spec.text
            held = scope.remember(f"held({text})", "held", (was_taken,))
            tree = all_of([was_taken, Node(op="<", args=(held, constant(length)))])
            said = f"{text} for fewer than {decisions} decisions"[:MAX_RULE_LENGTH]
            always.append(Always(when=Rule(text=said, tree=tree), then=output))
    top = {"max": shortest(decisions * tick)}
    added = [
        x.model_copy(update=top if x.is_timer else {}) for x in scope.memory[len(record.memory) :]
    ]
    changes = {
        "memory": (*record.memory, *added),
        "always": (*record.always, *always),
        "settings": record.settings | {_HOLDS: [decisions, len(record.memory), len(record.always)]},
    }
    return Record.model_validate(dict(record) | changes)


def without_holds(record: Record) -> tuple[Record, int]:
    """The reverse, and its decisions."""
    settings = dict(record.settings)
    decisions, memories, rules = settings.pop(_HOLDS, (1, None, None))
    changes = {"memory": record.memory[:memories], "always": record.always[:rules]}
    return record.model_copy(update=changes | {"settings": settings}), decisions
