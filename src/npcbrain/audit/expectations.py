"""Checking what a task says its brain must and must not do."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from npcbrain.audit.outcomes import Outcomes, Outputs, Shortlist
from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import Decisions
from npcbrain.brain.dice import SIDES
from npcbrain.brain.errors import UserError
from npcbrain.brain.expressions.tree import Node, places_in
from npcbrain.brain.fields import Flags, Floats
from npcbrain.brain.heads import ChoiceHead, result_outputs
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Expectation, Record

TINY = np.finfo(np.float32).tiny


def cut_at_tiny(spec: Input) -> bool:
    """The step for `x > 0` lies at `TINY`, since a processor may take the numbers below for 0.

    No net could follow the rule in between, so no expectation is asked to hold there.
    """
    return spec.net and TINY in np.array(spec.steps, np.float32)


def in_words(proof: Mapping[str, Any], record: Record) -> str:
    """How an expectation holds, or does not, for a designer."""
    alone = "the net alone" if not record.rows else "the table alone"
    if proof["overrules"]:
        return f"held by its rule, which overrules {'; '.join(proof['overrules'])}"
    if proof["standing"] == "held" and proof["verdict"] == "broken":
        return (
            f"held by its rule, where {'the net alone' if record.layers else alone} would break it"
        )
    if proof["standing"] == "held":
        return f"held by its rule; whether {alone} meets it is not known"
    if proof["contradicts"]:
        return f"broken, since it contradicts {proof['contradicts']}"
    if proof["standing"] == "broken":
        return f"broken by line {proof['row']}" if proof["row"] else "broken in some state"
    if proof["standing"] == "unknown":
        share = f"{proof['share'] * 1000 // 1 / 10:g}%"  # never rounded up to all
        return f"unknown: proved for {share} of its states, and not seen to break in the rest"
    if proof["standing"] == "unused":
        return "no state was found to which it applies, so it says nothing"
    return "proved for every value in range" + "".join(f", except {x}" for x in proof["except"])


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

    def wrong(self, states: Floats, outputs: Outputs) -> Flags:
        """[rows, results]: those of the decisions that break it."""
        expected, outcomes = self.expectation, self.outcomes
        taken = outcomes.taken(outputs)
        wrong = outcomes.by_result(taken & self.never)
        wrong |= outcomes.by_result(self.then[None]) & ~outcomes.by_result(taken & self.then)
        for rules, wanted in ((expected.then_axes, True), (expected.never_axes, False)):
            for rule in rules:
                both = np.column_stack([states, outputs]).astype(np.float32)
                read = np.array(places_in([rule.tree]), int) - states.shape[1]
                results = read[read >= 0] if (read >= 0).any() else [-1]
                wrong[:, results] |= (rule.holds(both) != wanted)[:, None]
        applies = expected.when.holds(states)
        for tree in self._stepped:
            applies = applies & ~((tree.evaluate(states) > 0) & (tree.evaluate(states) < TINY))
        return np.asarray(wrong & applies[:, None])

    def breaks(self, states: Floats, outputs: Outputs) -> Flags:
        """Which of the states break it, given the decisions in them."""
        return np.asarray(self.wrong(states, outputs).any(axis=1))

    def worst(self, made: Decisions) -> Outputs:
        """The decisions, with each draw falling so that it breaks the expectation, if it can."""
        if not made.chances.any():
            return made.outputs
        results = made.outputs.reshape(len(made.chances), -1).copy()
        for result, (head, own) in enumerate(result_outputs(self.outcomes.head)):
            chances, then, never = made.chances[:, own], self.then[own], self.never[own]
            if isinstance(head, ChoiceHead):
                bad = (chances > 0) & (never | (then.any() & ~then))
                results[:, result] = np.where(
                    bad.any(axis=1), bad.argmax(axis=1), results[:, result]
                )
            elif then[0] or never[0]:
                results[chances[:, 0] % SIDES > 0, result] = never[0]
        return results.reshape(made.outputs.shape)

    def breaking(self, states: Floats) -> Floats:
        """Those in which the brain can break it."""
        if not len(states):
            return states
        return states[self.breaks(states, self.worst(self.outcomes.brain.decide_many(states)))]

    def cases(self, states: Floats) -> list[dict[str, Any]]:
        """Each state with the decision that breaks it, and the line of its `row`."""
        if not len(states):
            return []
        table, made = self.outcomes.brain.record.rows, self.outcomes.brain.decide_many(states)
        outputs, cases = self.worst(made), self.outcomes.cases(states)
        rows = np.where(self.wrong(states, outputs), made.rows, -1).max(axis=1)
        for case, output, row in zip(cases, outputs, rows, strict=True) if table else ():
            line = table.rows[row].line if table and row >= 0 else None
            case.update(decision=self.outcomes.show(output), row=line)
        return cases

    def overruled(self, states: Floats) -> list[str]:
        """The rows, `always` rules and `lasts` that break it in these states, with no choice left
        to the net that would not."""
        if not len(states):
            return []
        outcomes, record = self.outcomes, self.outcomes.brain.record
        made, found = outcomes.brain.decide_many(states), list[str]()
        wrong = self.wrong(states, self.worst(made))
        lasting = {spec.text for spec in record.memory if spec.op == "lasting"}
        unnamed = made.insisted & wrong[:, outcomes.result_of]
        for rule in record.always:
            name, decides = outcomes.names[rule.then], rule.when.holds(states)
            if unnamed[decides, rule.then].any():
                always = f'the rule "always {name} when {rule.when.text}"'
                found.append(f"the `lasts` of {name}" if rule.when.text in lasting else always)
            unnamed[decides, rule.then] = False
        if table := record.rows:
            wanted = outcomes.by_result(self.then[None])[0, outcomes.result_of]
            sets = np.bincount(outcomes.result_of)[outcomes.result_of] > 1
            free = outcomes.by_result(made.open & (~sets | ~self.never & (self.then | ~wanted)))
            rows = np.unique(made.rows[wrong & ~free])
            found += [table.place(table.rows[row]) for row in rows[rows >= 0]]
        return found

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
            "counter_examples": self.cases(self.broken.states),
        }
