"""What each `always` rule decides, and which of the examples it overrules."""

from __future__ import annotations

from typing import Any

import numpy as np

from npcbrain.audit.outcomes import Outcomes
from npcbrain.audit.rows import Idle
from npcbrain.brain.decision import Decisions
from npcbrain.brain.examples import Examples
from npcbrain.brain.fields import Flags, Floats


def deciding_rules(outcomes: Outcomes, states: Floats, made: Decisions) -> Flags:
    """[rules, rows]: it was the first to take its output."""
    left, rules = made.insisted.copy(), outcomes.brain.record.always
    found = np.zeros((len(rules), len(states)), bool)
    for number, rule in enumerate(rules):
        found[number] = left[:, rule.then] & rule.when.holds(states)
        left[found[number], rule.then] = False
    return found


def overruled_examples(
    outcomes: Outcomes, examples: Examples, made: Decisions, show: int
) -> list[dict[str, Any]]:
    """For each rule. `made` has the decisions in the examples' states."""
    wrong, found = outcomes.mistakes(made, examples.targets), []
    deciding = deciding_rules(outcomes, examples.states, made) & ~examples.held_out
    for rule, decides in zip(outcomes.brain.record.always, deciding, strict=True):
        rows = np.flatnonzero(decides & wrong[:, outcomes.result_of[rule.then]]).tolist()
        cases = [
            case | {"table": outcomes.show(examples.targets[row]), "place": examples.place(row)}
            for case, row in zip(outcomes.cases(examples.states[rows[:show]]), rows, strict=False)
        ]
        found.append({"overruled_rows": len(rows), "overruled": cases})
    return found


def rule_results(
    outcomes: Outcomes, states: list[int], idle: list[Idle], exhaustive: bool
) -> list[dict[str, Any]]:
    """`states` counts those that each rule decided. `shadowed_by` numbers the rules from 1."""
    reasons, found = {each.number: each for each in idle}, []
    for number, (rule, count) in enumerate(
        zip(outcomes.brain.record.always, states, strict=True), 1
    ):
        own = reasons.get(number)
        found.append(
            {
                "when": rule.when.text,
                "then": outcomes.names[rule.then],
                "states": count,
                "applies": not own or own.applies,
                "decides": bool(count or not (own or exhaustive)),
                "why": own.why if own else None,
                "shadowed_by": own.rules if own else [],
                "overruled_rows": 0,
                "overruled": [],
            }
        )
    return found
