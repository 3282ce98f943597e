"""What each `always` rule decides, which never do, and which rows of the table they overrule."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from npcbrain.audit.boxes import Boxes
from npcbrain.audit.branches import joined
from npcbrain.audit.outcomes import Outcomes, Outputs
from npcbrain.audit.space import Space
from npcbrain.brain.decision import Decisions
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.fields import Flags, Floats, Indices
from npcbrain.brain.heads import output_rules
from npcbrain.brain.record import Record


def deciding_rules(outcomes: Outcomes, states: Floats, made: Decisions) -> Indices:
    """[rows, results]: the rule that decided each, or -1."""
    rules, found = (
        outcomes.brain.record.always,
        np.full(outcomes.by_result(made.insisted).shape, -1),
    )
    for number, rule in reversed(list(enumerate(rules))):
        decides = made.insisted[:, rule.then] & rule.when.holds(states)
        found[decides, outcomes.result_of[rule.then]] = number
    return found


def always_trees(record: Record) -> list[Node]:
    """For each rule: where it holds, and its output is allowed."""
    requires = output_rules(record.head)
    pairs = ((rule.when, requires[rule.then]) for rule in record.always)
    return [joined("and", [each.tree for each in pair if each]) for pair in pairs]


class AlwaysRules:
    def __init__(self, outcomes: Outcomes, space: Space, show: int) -> None:
        self.outcomes, self.space, self.show = outcomes, space, show
        self.rules = space.record.always
        self.results = [outcomes.result_of[rule.then] for rule in self.rules]
        self.states = np.zeros(len(self.rules), np.int64)  # decided, without the probes
        self.applies: Flags = np.zeros(len(self.rules), bool)
        # [rules, rules]: the second decided a state in which the first could have.
        self.taken: Flags = np.zeros((len(self.rules),) * 2, bool)
        self.overruled: list[dict[int, dict[str, Any] | None]] = [{} for _ in self.rules]  # by row

    def add(self, states: Floats, made: Decisions, counted: bool = True) -> None:
        if not self.rules:
            return
        deciding = deciding_rules(self.outcomes, states, made)
        for number, rule in enumerate(self.rules):
            applies, own = rule.when.holds(states), deciding[:, self.results[number]]
            self.applies[number] |= applies.any()
            self.taken[number, own[applies & made.permitted[:, rule.then] & (own >= 0)]] = True
            self.states[number] += counted * np.count_nonzero(own == number)

    def probes(self) -> Iterator[Floats]:
        """For each rule that has decided nothing in a sample, states in which it may."""
        trees = always_trees(self.space.record)
        idle = np.flatnonzero(~self.taken.diagonal()).tolist()
        if not idle:
            return
        boxes, rows = Boxes(self.space, trees), self.space.probe_rows // (4 * len(idle))
        for number in idle:
            earlier = [n for n in range(number) if self.results[n] == self.results[number]]
            answer = boxes.free(number, earlier)
            yield answer.states
            if not len(answer.states):
                yield self.space.meeting(self.rules[number].when.tree, rows)
                if answer.by is None:
                    alone = [trees[number], *(joined("not", [trees[n]]) for n in earlier)]
                    yield self.space.meeting(joined("and", alone), rows)

    def meet_rows(
        self,
        states: Floats,
        made: Decisions,
        rows: Indices,
        targets: Outputs,
        place: Callable[[int], str],
    ) -> None:
        """`rows` has for each state its row of `targets`, or -1."""
        if not self.rules:
            return
        outcomes = self.outcomes
        wrong = outcomes.differences(made.outputs, targets[rows]) & (rows >= 0)[:, None]
        deciding = np.where(wrong, deciding_rules(outcomes, states, made), -1)
        for number, found in enumerate(self.overruled):
            hits = np.flatnonzero(deciding[:, self.results[number]] == number)
            for hit in hits[np.unique(rows[hits], return_index=True)[1]]:
                if (row := int(rows[hit])) in found or len(found) >= self.show:
                    found.setdefault(row, None)
                else:
                    about = {"table": outcomes.show(targets[row]), "place": place(row)}
                    found[row] = outcomes.cases(states[hit][None])[0] | about

    def result(self) -> list[dict[str, Any]]:
        """`shadowed_by` numbers the rules from 1."""
        return [
            {
                "when": rule.when.text,
                "then": self.outcomes.names[rule.then],
                "states": int(self.states[number]),
                "applies": bool(self.applies[number]),
                "decides": bool(taken[number]),
                "shadowed_by": [] if taken[number] else (np.flatnonzero(taken) + 1).tolist(),
                "overruled_rows": len(rows),
                "overruled": [case for _, case in sorted(rows.items()) if case],
            }
            for number, (rule, taken, rows) in enumerate(
                zip(self.rules, self.taken, self.overruled, strict=True)
            )
        ]
