"""The audit: one pass over a brain's states that gathers every finding in bounded memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from npcbrain.audit.always import deciding_rules, overruled_examples, rule_results
from npcbrain.audit.branches import Unmet, alternatives, holds
from npcbrain.audit.coverage import Coverage, contradictions, examples_of, wrong_rows
from npcbrain.audit.designed import Designed, table_of
from npcbrain.audit.expectations import Check
from npcbrain.audit.influence import ignored_inputs
from npcbrain.audit.outcomes import CLOSE_MARGIN, Outcomes, Shortlist
from npcbrain.audit.rivals import kept_rivals
from npcbrain.audit.rows import RowFindings, check_rows
from npcbrain.audit.space import MAX_STATES, SAMPLES, Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import Decisions
from npcbrain.brain.examples import Examples
from npcbrain.brain.fields import Doubles, Flags, Floats

SHOW = 20  # examples of each finding
Progress = Callable[[int, int], None]  # states so far, and in all
_BROKEN_WORTH = 4.0  # A state that breaks an expectation comes before any that is only in doubt.


def audit(
    brain: Brain,
    *,
    rivals: Sequence[Brain] | None = None,
    limit: int = MAX_STATES,
    samples: int = SAMPLES,
    seed: int = 0,
    show: int = SHOW,
) -> dict[str, Any]:
    """What `npcbrain audit --json` prints. `rivals` defaults to those in the run folder."""
    space = Space(brain.record, limit, samples, seed)
    rivals = kept_rivals(brain) if rivals is None else rivals
    return Sweep(brain, space, examples_of(brain), rivals, show).run()


class _Doubt(NamedTuple):
    overruled: Flags  # [rows, results]
    margins: Doubles  # [rows, results]
    disputed: Flags  # [rows, results]: a rival decides otherwise
    dissent: Doubles  # [rows]: the share of the rivals that do

    @property
    def worth(self) -> Doubles:
        """Of a label. A state in which the rules leave no choice is of the least interest."""
        margins = self.margins.min(axis=1)
        choice = (0.1 + 0.25 * self.overruled.any(axis=1)) * np.isfinite(margins)
        return np.asarray(2 * self.dissent + (1 - margins).clip(0, 1) + choice)


class Sweep:
    """After `run`, `doubts` holds up to `doubts` states that a new row would help most.

    `rows` spares it the checking of a table's rows, where that has been done.
    """

    def __init__(
        self,
        brain: Brain,
        space: Space,
        examples: Examples | None,
        rivals: Sequence[Brain] = (),
        show: int = SHOW,
        doubts: int = 0,
        rows: RowFindings | None = None,
    ) -> None:
        table = table_of(brain, examples)
        if examples and examples.patterns:
            space = space.reading(rule.tree for rule in examples.patterns.conditions)
            examples = None  # They only stand for the rows.
        self.has_net = bool(brain.record.layers)
        self.rows = rows or check_rows((table or brain).record, show + 1)
        self.brain, self.space, self.examples, self.rivals = brain, space, examples, rivals
        self.show = show
        self.outcomes = Outcomes(brain)
        self.coverage = Coverage(space, examples) if examples else None
        self.sparse = bool(self.coverage and self.coverage.sparse)
        self.checks = [Check(each, self.outcomes, show) for each in brain.record.expectations]
        self.by_rule = np.zeros(len(brain.record.always), np.int64)  # the states that each decides
        self.table = Designed(self.outcomes, table, self.rows, show) if table else None
        inputs = len(brain.state_names)
        self.unseen, self.illegal, self.overruled, self.close, self.disputed = (
            Shortlist(show, inputs) for _ in range(5)
        )
        self.doubts = Shortlist(doubts, inputs)
        self.unmet = Unmet(brain.record, space.exhaustive)
        sampled_when = None if space.exhaustive else brain.record.valid_when
        self._branches = alternatives(sampled_when, brain.record)
        self._in_branches = np.zeros(len(self._branches), np.int64)
        self.states = self.probed = 0
        self.chosen = np.zeros(len(brain.output_names), np.int64)  # over the space
        self.ever_chosen = np.zeros(len(brain.output_names), bool)  # over the probes too
        self._by_section: dict[str, Any] = {}  # of a mixed brain: by finding, [sections] of states

    def run(self, progress: Progress | None = None, probing: bool = True) -> dict[str, Any]:
        """A sample is joined by states that are aimed at the rules, if it is `probing`."""
        for states, done in self.space.chunks():
            self._survey(states)
            if progress:
                progress(done, self.space.total)
        if self.table and self.rows.holes and not self.table.uncovered.count:
            self._survey(np.stack([hole.state for hole in self.rows.holes]))
        for states, made in self._probes() if probing else ():
            self.probed += len(states)
            broken = self._enforce(states, made) & ~self.ruled(made)
            self._doubt(states, np.full(len(states), _BROKEN_WORTH), broken)
        if self.sparse and self.examples and self.doubts.room:
            states = self.space.between(self.examples.states, self.space.probe_rows)
            made = self.brain.decide_many(states)
            self._doubt(states, self._weigh(states, made).worth, ~self.ruled(made))
        return self._result(probing)

    @cached_property
    def on_table(self) -> Decisions:
        """The brain's decision for each of the examples."""
        assert self.examples
        return self.brain.decide_many(self.examples.states)

    def ruled(self, made: Decisions) -> Flags:
        """[rows]: `always` rules, or a table's rows, leave nothing of the decision to the net."""
        if self.brain.record.rows:
            return np.asarray(~made.open.any(axis=1))
        return np.asarray(self.outcomes.by_result(made.insisted).all(axis=1))

    def _probes(self) -> Iterator[tuple[Floats, Decisions]]:
        """An even sample misses the table's own states and the edges of rules. These do not."""
        if self.space.exhaustive or (self.brain.kind == "axes" and not self.checks):
            return
        if self.examples:
            valid = self.space.valid(self.examples.states)
            made = Decisions(*(array[valid] for array in vars(self.on_table).values()))
            yield self.examples.states[valid], made
        for states in self.space.probes():
            yield states, self.brain.decide_many(states)

    def _doubt(self, states: Floats, worth: Doubles, among: Flags | None = None) -> None:
        if self.doubts.room:
            new = self.coverage.unlabelled(states) if self.coverage else np.ones(len(states), bool)
            self.doubts.add(states, new if among is None else new & among, worth)

    def _enforce(self, states: Floats, made: Decisions) -> Flags:
        """Check the rules and the expectations; give the states that break an expectation."""
        broken = np.zeros(len(states), bool)
        self.unmet.add(states)
        if self.brain.kind != "axes":
            taken = self.outcomes.possible(made)
            self.ever_chosen |= taken.any(axis=0)
            forbidden = taken & ~made.permitted
            self.illegal.add(states, np.asarray(forbidden.any(axis=1)))
        for check in self.checks:
            broken |= check.add(states, made.outputs)
        return broken

    def _weigh(self, states: Floats, made: Decisions) -> _Doubt:
        outcomes, margins = self.outcomes, self.outcomes.margins(made)
        disputed, dissent = np.zeros(margins.shape, bool), np.zeros(len(states))
        for rival in self.rivals:
            votes = outcomes.differences(rival.decide_many(states).outputs, made.outputs)
            disputed |= votes
            dissent += votes.any(axis=1) / len(self.rivals)
        return _Doubt(outcomes.overruled(made), margins, disputed, dissent)

    def _tally(self, key: str, results: Flags, counts: Any = 1) -> None:
        if self.brain.kind == "mixed":
            found = (self.outcomes.by_section(results).T * counts).sum(axis=1)
            self._by_section[key] = self._by_section.get(key, 0) + found

    def _survey(self, states: Floats) -> None:
        made = self.brain.decide_many(states)
        self.states += len(states)
        for number, (_, conditions) in enumerate(self._branches):
            self._in_branches[number] += np.count_nonzero(holds(conditions, states))
        broken = self._enforce(states, made)
        if self.brain.kind != "axes":
            self.chosen += self.outcomes.possible(made).sum(axis=0)
        self.by_rule += deciding_rules(self.outcomes, states, made).sum(axis=1)
        if self.table:
            self._tally("wrong_states", self.table.add(states, made))
        if not self.has_net:
            return
        doubt = self._weigh(states, made)
        margins, open_ = doubt.margins.min(axis=1), ~self.ruled(made)
        self.overruled.add(states, np.asarray(doubt.overruled.any(axis=1)))
        self.close.add(states, margins < CLOSE_MARGIN, -margins)
        self.disputed.add(states, doubt.dissent > 0, doubt.dissent)
        self._tally("overruled", doubt.overruled)
        self._tally("close_calls", doubt.margins < CLOSE_MARGIN)
        if self.rivals:
            self._tally("disagreements", doubt.disputed)
        worth = _BROKEN_WORTH * broken + doubt.worth
        if self.coverage:
            unseen = self.coverage.survey(states, open_)
            self.unseen.add(states, unseen, worth)
            worth += 0.25 * unseen * (np.isfinite(margins) | (not self.outcomes.discrete.all()))
        self._doubt(states, worth, open_ & broken if self.sparse else open_)

    def _result(self, probing: bool) -> dict[str, Any]:
        brain, space, examples, outcomes = self.brain, self.space, self.examples, self.outcomes
        discrete = brain.kind != "axes"
        torn = contradictions(outcomes, space, examples, self.show) if examples else (None, [])
        wrong = wrong_rows(outcomes, examples, self.on_table, self.show) if examples else (None, [])
        expectations = [check.result() for check in self.checks]
        broken = sum(result["broken"] > 0 for result in expectations)
        names = np.array(brain.output_names, object)
        always = rule_results(
            outcomes, self.by_rule.tolist(), self.rows.idle_rules, space.exhaustive
        )
        if examples:
            overruled = overruled_examples(outcomes, examples, self.on_table, self.show)
            always = [rule | rows for rule, rows in zip(always, overruled, strict=True)]
            mistakes = outcomes.mistakes(self.on_table, examples.targets)
            self._tally("wrong_rows", mistakes, examples.counts * ~examples.held_out)
        counts, cases = self.table.result() if self.table else Designed.unchecked()
        about = _about(examples) if examples else self.table and self.table.about()
        unseen = outcomes.cases(self.unseen.states) if examples else cases["uncovered"]
        if not space.exhaustive and (brain.record.rows or not self.table):
            self.ever_chosen |= np.isin(names, self.rows.taken)  # A sample misses a narrow row.
        chosen = compress(zip(names, self.chosen.tolist(), strict=True), outcomes.discrete)
        return {
            "name": brain.name,
            "kind": brain.kind,
            "passed": not (self.illegal.count or broken),
            **space.about(),
            "states": self.states,
            "probes": self.probed,
            "branches": [
                {"branch": text, "states": int(count)}
                for (text, _), count in zip(self._branches, self._in_branches, strict=True)
            ],
            "has_net": self.has_net,
            "table": about,
            "unseen": self.unseen.count if examples else counts["uncovered"],
            "unseen_is_exact": bool((self.table and not examples) or space.exact.all()),
            "sparse": self.sparse,
            "gaps": self.coverage.gaps() if self.coverage else None,
            "illegal": self.illegal.count,
            "overruled": self.overruled.count,
            "contradictions": torn[0],
            "wrong_rows": wrong[0],
            "chosen": dict(chosen) if discrete else None,
            "never_chosen": names[~self.ever_chosen & outcomes.discrete].tolist()
            if discrete
            else None,
            "ignored_inputs": ignored_inputs(brain.record),
            "close_calls": self.close.count if discrete else None,
            "rivals": len(self.rivals),
            "disagreements": self.disputed.count if self.rivals else None,
            "broken_expectations": broken,
            "expectations": expectations,
            "unmet": self.unmet.result() if probing else [],
            "always": always,
            "unreached": self.rows.unreached,
            **counts,
            "sections": {
                section.name: {key: int(found[n]) for key, found in self._by_section.items()}
                for n, section in enumerate(outcomes.sections)
            }
            if brain.kind == "mixed"
            else None,
            "details": {
                "unseen": unseen,
                **cases,
                "illegal": outcomes.cases(self.illegal.states),
                "overruled": self._overruled_cases(),
                "contradictions": torn[1],
                "wrong_rows": wrong[1],
                "close_calls": self._close_cases(),
                "disagreements": self._disputed_cases(),
            },
        }

    def _overruled_cases(self) -> list[dict[str, Any]]:
        states, outcomes = self.overruled.states, self.outcomes
        wanted = outcomes.unruled(self.brain.decide_many(states))
        pairs = zip(outcomes.cases(states), wanted, strict=True)
        return [case | {"net": outcomes.show(output)} for case, output in pairs]

    def _close_cases(self) -> list[dict[str, Any]]:
        cases = self.outcomes.cases(self.close.states)
        made = self.brain.decide_many(self.close.states)
        names, scores = np.array(self.brain.output_names, object), self.outcomes.open_scores(made)
        close = self.outcomes.margins(made) < CLOSE_MARGIN
        listed = made.open & close[:, self.outcomes.result_of]
        for _, head, own, _ in self.outcomes.sections:
            if self.brain.kind == "mixed" and head.kind == "actions":  # its best two
                listed[:, own] &= (-scores[:, own]).argsort(axis=1).argsort(axis=1) < 2
        for row, case in enumerate(cases):
            case["margin"] = -float(self.close.priorities[row])
            case["scores"] = dict(
                zip(names[listed[row]], scores[row, listed[row]].tolist(), strict=True)
            )
        return cases

    def _disputed_cases(self) -> list[dict[str, Any]]:
        states, outcomes = self.disputed.states, self.outcomes
        votes = [rival.decide_many(states).outputs for rival in self.rivals]
        return [
            case | {"rivals": [outcomes.show(outputs[row]) for outputs in votes]}
            for row, case in enumerate(outcomes.cases(states))
        ]


def _about(examples: Examples) -> dict[str, Any]:
    return {
        "files": list(examples.file_names),
        "rows": int(examples.counts.sum()),
        "training_rows": int(examples.counts[~examples.held_out].sum()),
        "complete": len(examples) >= examples.distinct,
    }
