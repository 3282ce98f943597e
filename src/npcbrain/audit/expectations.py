"""Checking what a task says its brain must and must not do."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from npcbrain.audit.outcomes import Outcomes, Shortlist
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Flags, Floats
from npcbrain.brain.record import Expectation
from npcbrain.brain.rule_parser import parse_rule


def expecting(brain: Brain, file: Path) -> Brain:
    """The same brain with the expectations of a task file in place of its own."""
    from npcbrain.tasks.task import load_task  # loads YAML

    entries = load_task(file).expectations
    if not entries:
        raise UserError(f"{file} has no `expectations`. Name a task file (.yaml) that does.")
    if brain.kind == "axes":
        raise UserError(f"Expectations name actions or buttons, and {brain.name} has axes.")
    found = []
    for number, entry in enumerate(entries, 1):
        try:
            then, never = (
                tuple(brain.output_names[brain.output_index(name)] for name in names)
                for names in (entry.then, entry.never)
            )
            when = parse_rule(entry.when, brain.record.inputs)
        except UserError as error:
            raise UserError(f"In {file}, expectation {number}: {error}") from None
        found.append(Expectation(when=when, then=then, never=never))
    return Brain(brain.record.model_copy(update={"expectations": tuple(found)}), brain.path)


class Check:
    """One expectation, and the states so far that break it."""

    def __init__(self, expectation: Expectation, outcomes: Outcomes, show: int) -> None:
        self.expectation, self.outcomes = expectation, outcomes
        self.then = np.isin(outcomes.names, expectation.then)  # [outputs]
        self.never = np.isin(outcomes.names, expectation.never)
        self.applied = 0
        self.broken = Shortlist(show, len(outcomes.brain.input_names))

    def breaks(self, states: Floats, taken: Flags) -> Flags:
        """Which of the states break it. `taken` is [rows, outputs]."""
        wrong = taken[:, self.never].any(axis=1)
        if self.outcomes.brain.kind == "buttons":
            wrong |= ~taken[:, self.then].all(axis=1)
        elif self.expectation.then:
            wrong |= ~taken[:, self.then].any(axis=1)
        return np.asarray(wrong & self.expectation.when.holds(states))

    def add(self, states: Floats, taken: Flags) -> Flags:
        """`breaks`, with the states counted."""
        broken = self.breaks(states, taken)
        self.applied += int(np.count_nonzero(self.expectation.when.holds(states)))
        self.broken.add(states, broken)
        return broken

    def result(self) -> dict[str, Any]:
        return {
            "when": self.expectation.when.text,
            "then": list(self.expectation.then),
            "never": list(self.expectation.never),
            "states": self.applied,
            "broken": self.broken.count,
            "counter_examples": self.outcomes.cases(self.broken.states),
        }
