"""Checking what a task says its brain must and must not do."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import Any

import numpy as np

from npcbrain.audit.branches import Unmet
from npcbrain.audit.findings import counted, expectation_title
from npcbrain.audit.outcomes import Outcomes, Outputs, Shortlist, case_text, decision_text
from npcbrain.audit.space import Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.fields import Flags, Floats
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Expectation

_QUICK_STATES = 2_000_000  # the most that a training run goes through one by one
TINY = np.finfo(np.float32).tiny


def cut_at_tiny(spec: Input) -> bool:
    """The step for `x > 0` lies at `TINY`, since a processor may take the numbers below for 0.

    No net could follow the rule in between, so no expectation is asked to hold there.
    """
    return spec.net and TINY in np.array(spec.steps, np.float32)


def standing(proof: dict[str, Any]) -> str:
    """Its `verdict`, or "unused" for one that holds only because it applies to no state."""
    return "unused" if proof["verdict"] == "proved" and not proof["applies"] else proof["verdict"]


def expectation_warnings(brain: Brain, known: Floats | None = None) -> list[str]:
    """A sentence for each expectation that is broken, or that could not be checked in full.

    It reads no file. It asks in the same states as the audit, given the table's as `known`
    [rows, state], except that it samples where there are millions.
    """
    if not brain.record.expectations:
        return []
    space, outcomes = Space(brain.record, _QUICK_STATES), Outcomes(brain)
    checks = [Check(each, outcomes, 1) for each in brain.record.expectations]
    unmet = Unmet(brain.record, space.exhaustive)
    table = [] if known is None or space.exhaustive else [known[space.valid(known)]]
    for states in itertools.chain((s for s, _ in space.chunks()), table, space.probes()):
        states = states[np.any([check.expectation.when.holds(states) for check in checks], axis=0)]
        outputs = brain.decide_many(states).outputs
        unmet.add(states)
        for check in checks:
            check.add(states, outputs)
    noun = "state" if space.exhaustive else "sampled state"
    warnings, missed = [], [each for each in unmet.result() if each["kind"] == "expectation"]
    for result in (check.result() for check in checks):
        subject = f'The expectation "{expectation_title(result)}"'
        parts = [each["branch"] for each in missed if each["rule"] == result["when"]]
        if result["broken"]:
            (case,) = result["counter_examples"]
            asked = counted(result["states"], "state")
            if not space.exhaustive:
                asked += ", sampled or aimed at its edges"
            warnings.append(
                f"{subject} is broken in {result['broken']:,} of {asked}, "
                f"such as {case_text(case, space.about())} → {decision_text(case['decision'])}."
            )
        elif not result["states"]:
            warnings.append(f"{subject} applies to no {noun}, so nothing was checked.")
        elif parts:
            warnings.append(f"{subject} met no state where {' or '.join(parts)}.")
    return warnings


def expecting(brain: Brain, file: Path) -> Brain:
    """The same brain with the expectations of a task file in place of its own."""
    from npcbrain.tasks.derived import with_expectations  # loads YAML
    from npcbrain.tasks.task import load_task

    task = load_task(file)
    if not task.expectations:
        raise UserError(f"{file} has no `expectations`. Name a task file (.yaml) that does.")
    return Brain(with_expectations(task, brain.record), brain.path)


class Check:
    """One expectation, and the states so far that break it."""

    def __init__(self, expectation: Expectation, outcomes: Outcomes, show: int) -> None:
        self.expectation, self.outcomes = expectation, outcomes
        self.then = np.isin(outcomes.names, expectation.then)  # [outputs]
        self.never = np.isin(outcomes.names, expectation.never)
        self._stepped = [
            getattr(spec, "tree", None) or Node(op="input", index=place)
            for place, spec in enumerate(outcomes.brain.record.values)
            if cut_at_tiny(spec)
        ]
        self.applied = 0
        self.broken = Shortlist(show, len(outcomes.brain.state_names))

    def breaks(self, states: Floats, outputs: Outputs) -> Flags:
        """Which of the states break it, given the decisions in them."""
        expected, taken = self.expectation, self.outcomes.taken(outputs)
        wrong = taken[:, self.never].any(axis=1)
        for result in np.unique(self.outcomes.result_of[self.then]):  # a group, or a button
            wrong |= ~taken[:, self.then & (self.outcomes.result_of == result)].any(axis=1)
        if expected.on_axes:
            both = np.column_stack([states, outputs]).astype(np.float32)
            wrong |= np.any([~rule.holds(both) for rule in expected.then_axes], axis=0)
            wrong |= np.any([rule.holds(both) for rule in expected.never_axes], axis=0)
        for tree in self._stepped:
            wrong &= ~((tree.evaluate(states) > 0) & (tree.evaluate(states) < TINY))
        return np.asarray(wrong & expected.when.holds(states))

    def add(self, states: Floats, outputs: Outputs) -> Flags:
        """`breaks`, with the states counted."""
        broken = self.breaks(states, outputs)
        self.applied += int(np.count_nonzero(self.expectation.when.holds(states)))
        self.broken.add(states, broken)
        return broken

    def result(self) -> dict[str, Any]:
        return {
            "when": self.expectation.when.text,
            "then": self.expectation.then_texts,
            "never": self.expectation.never_texts,
            "states": self.applied,
            "broken": self.broken.count,
            "counter_examples": self.outcomes.cases(self.broken.states),
        }
