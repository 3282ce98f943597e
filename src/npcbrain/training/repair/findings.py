"""What a run has to say of its expectations: what was done, what contradicts them, and warnings."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from npcbrain.audit.branches import branches
from npcbrain.audit.findings import counted, expectation_title
from npcbrain.audit.outcomes import Outcomes, case_text, decision_text
from npcbrain.audit.proof.routine import routine_proofs
from npcbrain.audit.space import Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.examples import first_patterns
from npcbrain.brain.fields import Floats
from npcbrain.brain.heads import output_rules
from npcbrain.brain.record import Expectation, Record
from npcbrain.tasks.dataset import Dataset
from npcbrain.training.repair.demands import demands_of, limits
from npcbrain.training.repair.run import Repair, breaking

_NAMED_ROWS, _LISTED_ROWS = 10, 1000
_STATES = 2000  # that are asked, where an expectation applies


def contradicting_rows(dataset: Dataset, brain: Brain) -> list[dict[str, Any]]:
    """For each expectation, the `count` of rows that say otherwise, and the first `places`."""
    if patterns := dataset.patterns:
        states = _where_patterns_meet_them(dataset, brain.record)
        rows = first_patterns(patterns, states)
        said = breaking(brain.record, states, np.array([each.results for each in patterns])[rows])
        ruled = brain.decide_many(states).insisted.any(axis=1)  # An `always` rule comes first.
        found = [np.unique(rows[own & (rows >= 0) & ~ruled]) for own in said.T]
    else:
        found = [*map(np.flatnonzero, breaking(brain.record, dataset.states, dataset.targets).T)]

    def place(row: int) -> str:
        return patterns[row].place if patterns else dataset.table.short_place(row)

    return [{"count": len(own), "places": [*map(place, own[:_LISTED_ROWS])]} for own in found]


def _where_patterns_meet_them(dataset: Dataset, record: Record) -> Floats:
    """A sample of the states in which each expectation applies. Since that would miss a narrow
    row, the state that stands for each row is moved there too."""
    space = Space(record, 0, further=[each.when.tree for each in dataset.patterns])
    random, own, found = np.random.default_rng(0), np.repeat(dataset.states, 8, axis=0), []
    for when in (each.when.tree for each in record.expectations):
        found.append(space.meeting(when, _STATES))
        found += [space.solved(way, own, random) for way in branches(space.specs, when)]
    states = np.concatenate(found)
    return states[space.valid(states)]


def obstacle(brain: Brain, number: int, states: Floats) -> tuple[str, Floats] | None:
    """The rules or other expectations that leave no decision to meet this one, and such a state."""
    record, made = brain.record, brain.decide_many(states)
    demands = demands_of(record)
    own, others = demands[number], [n for n in range(len(demands)) if n != number]
    stuck = limits([*(demands[n] for n in others), own], states, made)[1][:, -1]
    if not stuck.any():
        return None
    state = states[[stuck.argmax()]]
    made = brain.decide_many(state)

    def is_stuck(beside: list[int], decided: Any = made) -> bool:
        return bool(limits([*(demands[n] for n in beside), own], state, decided)[1][0, -1])

    for other in others[::-1]:
        if is_stuck(fewer := [n for n in others if n != other]):
            others = fewer
    reasons = [f'the expectation "{title(record.expectations[n])}"' for n in others]
    free = replace(made, open=np.ones_like(made.open), insisted=np.zeros_like(made.open))
    if not is_stuck(others, free):
        names = brain.output_names
        insisting = [
            f'the rule "always {names[rule.then]} when {rule.when.text}"'
            for rule in record.always
            if made.insisted[0, rule.then]
            and rule.when.holds(state)[0]
            and (own.barred[rule.then] or own.high[rule.then] < np.inf or others)
        ]
        wanted = np.isin(names, record.expectations[number].then)
        reasons += insisting or [
            f'the rule "{names[n]} requires {rule.text}"'
            for n, rule in enumerate(output_rules(record.head))
            if rule
            and not made.permitted[0, n]
            and (wanted[n] or not (wanted.any() or own.barred[n]))
        ]
    return " together with ".join(reasons) or "the range of an axis, or itself", state


def title(expectation: Expectation) -> str:
    words = {key: getattr(expectation, f"{key}_texts") for key in ("then", "never")}
    return expectation_title({"when": expectation.when.text} | words)


def report(
    made: Repair, enabled: bool, rows: list[dict[str, Any]] | None = None
) -> tuple[dict[str, Any], list[str]]:
    """`proofs` and `repair` of a run's metrics, and its warnings."""
    brain, entries, warnings = made.brain, [], []
    space = Space(brain.record, 0)
    about, final = space.about(), routine_proofs(brain)
    for number, (proof, entry) in enumerate(zip(made.proofs, final, strict=True)):
        verdict, subject = entry["verdict"], f'The expectation "{title(proof.expectation)}"'
        found = None
        if verdict == "broken":
            sample = space.meeting(proof.expectation.when.tree, _STATES)
            found = obstacle(
                brain, number, np.vstack([brain.raw_state(entry["state"]), proof.states, sample])
            )
        against: Any = rows[number] if rows else {"count": 0, "places": []}
        if found:
            (case,) = Outcomes(brain).cases(found[1])
            warnings.append(
                f"{subject} cannot be met, since it contradicts {found[0]}. One such state is "
                f"{case_text(case, about)} → {decision_text(case['decision'])}. Narrow its `when`."
            )
        elif verdict == "broken":
            warnings.append(
                f"{subject} is broken, such as in {case_text(entry, about)} → "
                f"{decision_text(entry['decision'])}.{_advice(brain) * enabled}"
            )
        elif verdict == "unknown":
            warnings.append(
                f"{subject} is not proved, though no state was found that breaks it. "
                "`npcbrain audit --prove` tries for longer."
            )
        elif not entry["applies"]:
            warnings.append(
                f"{subject} applies to no state within the inputs' ranges, so its proof says "
                "nothing. A task can declare a wider `min` and `max`."
            )
        if against["count"]:
            wins = " The brain follows the expectation there." * (verdict == "proved")
            named = against["places"][:_NAMED_ROWS] + ["…"] * (against["count"] > _NAMED_ROWS)
            warnings.append(
                f"{subject} is contradicted by {counted(against['count'], 'row')}: "
                f"{'; '.join(named)}.{wins}"
            )
        entries.append(
            {
                "before": made.before[number].verdict,
                "unit": number in made.units,
                "contradicts": found and found[0],
                "contradicting_rows": against,
            }
        )
    done = {"enabled": enabled, "rounds": made.rounds, "expectations": entries}
    return {"proofs": final, "repair": done}, warnings


def _advice(brain: Brain) -> str:
    if len(brain.record.layers) == 1:
        return " One layer draws only straight borders: try model=mlp."
    return " Training could not mend it. Allow more weights, or state it more simply."
