"""What a run has to say of its expectations: how each holds, and warnings. It loads no torch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from npcbrain.audit.findings import counted, expectation_title
from npcbrain.audit.outcomes import case_text, decision_text
from npcbrain.audit.proof.routine import routine_proofs
from npcbrain.audit.space import Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.record import Record
from npcbrain.tasks.guards import guard_of, with_guards

Found = dict[str, Any]
_NAMED_ROWS = 10


def guarded_proofs(record: Record, repair: bool) -> tuple[Brain, Found, list[str]]:
    """For a brain whose net, if it has one, is left as it is. `repair` stores its guards."""
    brain = Brain(with_guards(record) if repair else record.unguarded)
    return brain, *report(brain)


def report(
    brain: Brain, before: Sequence[Found] = (), rounds: int = 0, rows: Sequence[Found] = ()
) -> tuple[Found, list[str]]:
    """`proofs` and `repair` of a run's metrics, and its warnings.

    `before` are the proofs ahead of so many `rounds` of training. `rows` has for each expectation
    the `count` and `places` of the examples that contradict it.
    """
    if not brain.record.expectations:
        return {"proofs": [], "repair": None}, []
    proofs, entries, warnings = routine_proofs(brain), [], []
    for number, proof in enumerate(proofs):
        subject = f'The expectation "{expectation_title(proof)}"'
        if problem := _problem(brain.record, number, proof):
            warnings.append(f"{subject} {problem}")
        against: Found = rows[number] if rows else {"count": 0, "places": []}
        if count := against["count"]:
            named = "; ".join(against["places"][:_NAMED_ROWS])
            more = "; …" if count > _NAMED_ROWS else "."
            holds = proof["standing"] in ("proved", "held")
            wins = " The brain follows the expectation there." if holds else ""
            warnings.append(
                f"{subject} is contradicted by {counted(count, 'row')}: {named}{more}{wins}"
            )
        entries.append(
            {"before": (before or proofs)[number]["verdict"], "contradicting_rows": against}
        )
    done = {"enabled": bool(brain.record.guards), "rounds": rounds, "expectations": entries}
    return {"proofs": proofs, "repair": done}, warnings


def _problem(record: Record, number: int, proof: Found) -> str | None:
    if proof["standing"] == "unknown":
        return (
            "is not proved, though no state was found that breaks it. "
            "`npcbrain audit --prove` tries for longer."
        )
    if proof["standing"] == "unused":
        return (
            "applies to no state within the inputs' ranges, so its proof says nothing. "
            "A task can declare a wider `min` and `max`."
        )
    if proof["standing"] != "broken" and not proof["overrules"]:
        return None
    case = f"{case_text(proof, Space(record, 0).about())} → {decision_text(proof['decision'])}"
    if proof["overrules"]:
        return f"overrules {'; '.join(proof['overrules'])}. Without it: {case}."
    if proof["contradicts"]:
        return (
            f"cannot be met, since it contradicts {proof['contradicts']}. One such state is "
            f"{case}. Narrow its `when`."
        )
    text = f"is broken by line {proof['row']}" if proof["row"] else "is broken"
    if record.guards and guard_of(record, record.expectations[number])[1]:
        advice = "No rule can hold it, since it does not keep one axis between two bounds."
        return f"{text}, such as in {case}. {advice}"
    return f"{text}, such as in {case}."
