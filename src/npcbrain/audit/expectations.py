"""Checking what a task says its brain must and must not do."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from npcbrain.audit.outcomes import Outcomes, Outputs, Shortlist
from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import Decisions
from npcbrain.brain.dice import SIDES
from npcbrain.brain.errors import UserError
from npcbrain.brain.expressions.tree import input_at, places_in
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.heads import buttons_of, result_sections
from npcbrain.brain.record import Expectation, Record
from npcbrain.prover.margins import TINY, cut_at_tiny, margin


def expecting(brain: Brain, file: Path) -> Brain:
    """The same brain with the expectations of a task file in place of its own."""
    from npcbrain.tasks.derived import with_expectations  # loads YAML
    from npcbrain.tasks.task import load_task

    task = load_task(file)
    if not task.expectations:
        raise UserError(f"{file} has no `expectations`. Name a task file (.yaml) that does.")
    return Brain(with_expectations(task, brain.record), brain.path)


def breaches(record: Record, states: Floats, outputs: Outputs) -> Flags:
    """[rows, expectations]: those decisions, or a table's targets, break it."""
    outcomes = Outcomes(Brain(record))
    checks = (Check(each, outcomes, 0) for each in record.expectations)
    return np.column_stack([check.breaks(states, outputs) for check in checks])


class Check:
    """One expectation, and the states so far that break it."""

    def __init__(self, expectation: Expectation, outcomes: Outcomes, show: int) -> None:
        self.expectation, self.outcomes, self.brain = expectation, outcomes, outcomes.brain
        record = self.brain.record
        self.then = np.isin(outcomes.names, expectation.then)  # [outputs]
        self.never = np.isin(outcomes.names, expectation.never)
        self._bad = self.never.copy()  # [outputs]: taking it breaks the expectation
        self._named = []  # the results of which it names an action, or the button
        for section in result_sections(record.head):
            then = self.then[section.outputs]
            self._bad[section.outputs] |= then.any() & ~then
            if (self.then | self.never)[section.outputs].any():
                self._named.append(section)
        self._stepped = [
            getattr(spec, "tree", None) or input_at(place)
            for place, spec in enumerate(record.values)
            if cut_at_tiny(spec)
        ]
        self.applied, self.broken = 0, Shortlist(show, len(record.state))

    def wrong(self, states: Floats, outputs: Outputs) -> Flags:
        """[rows, results]: those of the decisions that break it."""
        by_result, taken = self.outcomes.by_result, self.brain.record.head.taken(outputs)
        wrong = by_result(taken & self.never)
        wrong |= by_result(self.then[None]) & ~by_result(taken & self.then)
        for condition in self.expectation.axis_conditions:
            read = np.array(places_in([condition]), int) - states.shape[1]
            results = read[read >= 0] if (read >= 0).any() else [-1]
            wrong[:, results] |= ~condition.evaluate(np.column_stack([states, outputs]))[:, None]
        applies = self.expectation.when.holds(states)
        for values in (tree.evaluate(states) for tree in self._stepped):
            applies = applies & ~((values > 0) & (values < TINY))
        return np.asarray(wrong & applies[:, None])

    def breaks(self, states: Floats, outputs: Outputs) -> Flags:
        """Which of the states break it, given the decisions in them."""
        return np.asarray(self.wrong(states, outputs).any(axis=1))

    def margins(self, states: Floats, made: Decisions) -> Doubles:
        """[rows]: by how much the net keeps to it, in logits or in an axis's own units."""
        both = np.column_stack([states, made.outputs])
        found = [margin(condition, both) for condition in self.expectation.axis_conditions]
        for _, head, own, _ in self._named:
            logits, bad = np.where(made.open[:, own], made.logits[:, own], -np.inf), self._bad[own]
            if head.exclusive:
                best, rival = (logits[:, x].max(axis=1, initial=-np.inf) for x in (~bad, bad))
                found.append(best - rival)
            else:
                lead = made.logits[:, own.start] - buttons_of(head)[0].cut
                lead = -lead if bad[0] else lead
                found.append(np.where(made.open[:, own.start], lead, np.inf))
        return np.asarray(np.fmin.reduce([np.full(len(states), np.inf), *found]))

    def worst(self, made: Decisions) -> Outputs:
        """The decisions, with each draw falling so that it breaks the expectation, if it can."""
        if not made.chances.any():
            return made.outputs
        results = made.outputs.reshape(len(made.chances), -1).copy()
        for _, head, own, place in self._named:
            if head.exclusive:
                bad = (made.chances[:, own] > 0) & self._bad[own]
                results[bad.any(axis=1), place.start] = bad.argmax(axis=1)[bad.any(axis=1)]
            else:
                results[made.chances[:, own.start] % SIDES > 0, place] = self.never[own.start]
        return results.reshape(made.outputs.shape)

    def breaking(self, states: Floats) -> Floats:
        """Those in which the brain can break it."""
        if not len(states):
            return states
        return states[self.breaks(states, self.worst(self.brain.decide_many(states)))]

    def cases(self, states: Floats) -> list[dict[str, Any]]:
        """Each state with the decision that breaks it, and the line of its `row`."""
        if not len(states):
            return []
        table, made = self.brain.record.rows, self.brain.decide_many(states)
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
        outcomes, record = self.outcomes, self.brain.record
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
            sets = np.bincount(outcomes.result_of)[outcomes.result_of] > 1
            free = outcomes.by_result(made.open & ~(sets & self._bad))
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
