"""The report's card on expectations: each verdict in a designer's words, and where to look."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from npcbrain.audit.expectations import Check
from npcbrain.audit.findings import Level, counted, expectation_title
from npcbrain.audit.outcomes import decision_text
from npcbrain.audit.sweep import Sweep
from npcbrain.brain.fields import Floats
from npcbrain.brain.record import Expectation
from npcbrain.report import policy

_DRAWN = 400  # states in which an expectation applies, to find a typical one


class Verdict(NamedTuple):
    expectation: Expectation
    title: str
    word: str
    level: Level
    summary: str
    case: dict[str, Any] | None  # the counter-example
    state: str | None  # as JSON: that, or else a typical state in which it applies

    @property
    def decided(self) -> str:
        return decision_text(self.case["decision"]) if self.case else ""


def verdicts(
    sweep: Sweep, checks: Sequence[dict[str, Any]], proofs: Sequence[dict[str, Any]]
) -> list[Verdict]:
    """`checks` are the short audit's results. All are in the order of the expectations."""
    found = []
    for each, check, proof in zip(sweep.brain.record.expectations, checks, proofs, strict=True):
        # The sample's states are the rounder ones, and a proof that ran out may have missed them.
        case = next(iter(check["counter_examples"]), proof if proof["state"] else None)
        state = sweep.brain.raw_state(case["state"]) if case else _typical(sweep, each)
        text = None if state is None else json.dumps(state.tolist())
        said = _in_words(sweep, each, check, proof)
        found.append(Verdict(each, expectation_title(proof), *said, case, text))
    return found


def _in_words(
    sweep: Sweep, expectation: Expectation, check: dict[str, Any], proof: dict[str, Any]
) -> tuple[str, Level, str]:
    if check["broken"]:
        return "broken", "fail", f"{_how_often(sweep, expectation, check)} One of them:"
    standing, summary = proof["standing"], proof["summary"][0].upper() + proof["summary"][1:]
    if standing == "broken":
        return "broken", "fail", f"{summary}:"
    if standing == "unknown":
        return (
            "unknown",
            "warn",
            f"{summary}. `npcbrain audit BRAIN --prove --report` looks longer.",
        )
    if standing == "held":
        level: Level = "warn" if proof["overrules"] else "ok"
        return "held", level, f"{summary}. Without the rule:" if proof["state"] else f"{summary}."
    return standing, "ok" if standing == "proved" else "warn", f"{summary}."


def _how_often(sweep: Sweep, expectation: Expectation, check: dict[str, Any]) -> str:
    """The audit looks hardest where a fault is likeliest, so its count is no share of the whole."""
    found = f"False in {check['broken']:,} of {counted(check['states'], 'state')}"
    if sweep.space.exhaustive:
        return f"{found} where it applies."
    even = Check(expectation, sweep.outcomes, 0)
    for states, _ in sweep.space.chunks():
        even.add(states, sweep.brain.decide_many(states).outputs)
    if not even.applied:
        return f"{found} that were aimed at it. An even sample never meets it."
    return (
        f"False in {even.broken.count:,} of {counted(even.applied, 'evenly sampled state')} where "
        f"it applies, and in {check['broken'] - even.broken.count:,} more that were aimed at its "
        "edges or come from the table."
    )


def _typical(sweep: Sweep, expectation: Expectation) -> Floats | None:
    """A row of the table if one will do, so that the map's other inputs are like the game's."""
    space, states = sweep.space, policy.known_states(sweep)[:5000]
    states = states[space.valid(states) & expectation.when.holds(states)]
    if not len(states):
        states = space.meeting(expectation.when.tree, _DRAWN)
    return policy.middle_state(space, states) if len(states) else None
