"""What each `always` rule decides, which never do, and which rows of the table they overrule."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from npcbrain.audit.branches import joined
from npcbrain.audit.outcomes import Outcomes
from npcbrain.audit.rows import Idle
from npcbrain.audit.space import Space
from npcbrain.brain.decision import Decisions
from npcbrain.brain.examples import Examples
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


def _trees(record: Record) -> list[Node]:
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
        self.overruled: list[tuple[int, list[dict[str, Any]]]] = [(0, []) for _ in self.rules]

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
        trees, idle = _trees(self.space.record), np.flatnonzero(~self.taken.diagonal()).tolist()
        for number in idle:
            earlier = [n for n in range(number) if self.results[n] == self.results[number]]
            alone = [trees[number], *(joined("not", [trees[n]]) for n in earlier)]
            for tree in (self.rules[number].when.tree, joined("and", alone)):
                yield self.space.meeting(tree, self.space.probe_rows // (4 * len(idle)))

    def meet_examples(self, examples: Examples, made: Decisions) -> None:
        """`made` has the decisions in their states."""
        if not self.rules:
            return
        outcomes, states = self.outcomes, examples.states
        wrong = outcomes.mistakes(made, examples.targets) & ~examples.held_out[:, None]
        deciding = np.where(wrong, deciding_rules(outcomes, states, made), -1)
        for number, result in enumerate(self.results):
            rows = np.flatnonzero(deciding[:, result] == number)
            cases = outcomes.cases(states[rows[: self.show]])
            for case, row in zip(cases, rows.tolist(), strict=False):
                case |= {
                    "table": outcomes.show(examples.targets[row]),
                    "place": examples.place(row),
                }
            self.overruled[number] = len(rows), cases

    def result(self, idle: list[Idle], is_thorough: bool) -> list[dict[str, Any]]:
        """`shadowed_by` numbers the rules from 1. `why` is given where one certainly is `idle`.
        Unless the states were thorough, the others get the benefit of the doubt."""
        reasons = {rule.number - 1: rule.why for rule in idle}
        for number in () if is_thorough else set(range(len(self.rules))) - set(reasons):
            self.applies[number] = self.taken[number, number] = True
        return [
            {
                "when": rule.when.text,
                "then": self.outcomes.names[rule.then],
                "states": int(self.states[number]),
                "applies": bool(self.applies[number]),
                "decides": bool(taken[number]),
                "shadowed_by": [] if taken[number] else (np.flatnonzero(taken) + 1).tolist(),
                "overruled_rows": rows[0],
                "overruled": rows[1],
                "why": reasons.get(number),
            }
            for number, (rule, taken, rows) in enumerate(
                zip(self.rules, self.taken, self.overruled, strict=True)
            )
        ]
