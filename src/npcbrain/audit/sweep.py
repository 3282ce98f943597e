"""The audit: one pass over a brain's states that gathers every finding in bounded memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from npcbrain.audit.branches import Unmet, alternatives, holds
from npcbrain.audit.coverage import Coverage, contradictions, examples_of, wrong_rows
from npcbrain.audit.expectations import Check
from npcbrain.audit.influence import ignored_inputs
from npcbrain.audit.outcomes import CLOSE_MARGIN, Outcomes, Outputs, Shortlist
from npcbrain.audit.rivals import kept_rivals
from npcbrain.audit.space import MAX_STATES, SAMPLES, Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import Decisions, permitted_outputs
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
    """Each is [rows]."""

    overruled: Flags
    margins: Doubles
    dissent: Doubles  # the share of the rivals that decide otherwise

    @property
    def worth(self) -> Doubles:
        """Of a label. A state in which the rules leave no choice is of the least interest."""
        choice = (0.1 + 0.25 * self.overruled) * np.isfinite(self.margins)
        return np.asarray(2 * self.dissent + (1 - self.margins).clip(0, 1) + choice)


class Sweep:
    """After `run`, `doubts` holds up to `doubts` states that a new row would help most."""

    def __init__(
        self,
        brain: Brain,
        space: Space,
        examples: Examples | None,
        rivals: Sequence[Brain] = (),
        show: int = SHOW,
        doubts: int = 0,
    ) -> None:
        self.brain, self.space, self.examples, self.rivals = brain, space, examples, rivals
        self.show = show
        self.outcomes = Outcomes(brain)
        self.coverage = Coverage(space, examples) if examples else None
        self.sparse = bool(self.coverage and self.coverage.sparse)
        self.checks = [Check(each, self.outcomes, show) for each in brain.record.expectations]
        inputs = len(brain.input_names)
        self.unseen, self.illegal, self.overruled, self.close, self.disputed = (
            Shortlist(show, inputs) for _ in range(5)
        )
        self.doubts = Shortlist(doubts, inputs)
        self.unmet = Unmet(brain.record, space.exhaustive)
        sampled_when = None if space.exhaustive else brain.record.valid_when
        self._branches = alternatives(sampled_when, brain.record.inputs)
        self._in_branches = np.zeros(len(self._branches), np.int64)
        self.states = self.probed = 0
        self.chosen = np.zeros(len(brain.output_names), np.int64)  # over the space
        self.ever_chosen = np.zeros(len(brain.output_names), bool)  # over the probes too

    def run(self, progress: Progress | None = None) -> dict[str, Any]:
        for states, done in self.space.chunks():
            self._survey(states)
            if progress:
                progress(done, self.space.total)
        for states, outputs in self._probes():
            self.probed += len(states)
            broken = self._enforce(states, outputs)
            self._doubt(states, np.full(len(states), _BROKEN_WORTH), broken)
        if self.sparse and self.examples and self.doubts.room:
            states = self.space.between(self.examples.states, self.space.probe_rows)
            self._doubt(states, self._weigh(states, self.brain.decide_many(states)).worth)
        return self._result()

    @cached_property
    def on_table(self) -> Outputs:
        """The brain's decision for each of the examples."""
        assert self.examples
        return self.brain.decide_many(self.examples.states).outputs

    def _probes(self) -> Iterator[tuple[Floats, Outputs]]:
        """An even sample misses the table's own states and the edges of rules. These do not."""
        if self.space.exhaustive or self.brain.kind == "axes":  # Axes have no rules.
            return
        if self.examples:
            valid = self.space.valid(self.examples.states)
            yield self.examples.states[valid], self.on_table[valid]
        for states in self.space.probes():
            yield states, self.brain.decide_many(states).outputs

    def _doubt(self, states: Floats, worth: Doubles, among: Flags | None = None) -> None:
        if self.doubts.room:
            new = self.coverage.unlabelled(states) if self.coverage else np.ones(len(states), bool)
            self.doubts.add(states, new if among is None else new & among, worth)

    def _enforce(self, states: Floats, outputs: Outputs) -> Flags:
        """Check the rules and the expectations; give the states that break an expectation."""
        broken = np.zeros(len(states), bool)
        self.unmet.add(states)
        if self.brain.kind != "axes":
            taken = self.outcomes.taken(outputs)
            self.ever_chosen |= taken.any(axis=0)
            forbidden = taken & ~permitted_outputs(self.brain.record, states)
            self.illegal.add(states, np.asarray(forbidden.any(axis=1)))
            for check in self.checks:
                broken |= check.add(states, taken)
        return broken

    def _weigh(self, states: Floats, made: Decisions) -> _Doubt:
        outcomes = self.outcomes
        dissent = np.zeros(len(states))
        for rival in self.rivals:
            votes = outcomes.differ(rival.decide_many(states).outputs, made.outputs)
            dissent += votes / len(self.rivals)
        overruled = outcomes.differ(outcomes.unruled(made), made.outputs)
        return _Doubt(overruled, outcomes.margins(made), dissent)

    def _survey(self, states: Floats) -> None:
        made = self.brain.decide_many(states)
        self.states += len(states)
        for number, (_, conditions) in enumerate(self._branches):
            self._in_branches[number] += np.count_nonzero(holds(conditions, states))
        broken = self._enforce(states, made.outputs)
        if self.brain.kind != "axes":
            self.chosen += self.outcomes.taken(made.outputs).sum(axis=0)
        doubt = self._weigh(states, made)
        self.overruled.add(states, doubt.overruled)
        self.close.add(states, doubt.margins < CLOSE_MARGIN, -doubt.margins)
        self.disputed.add(states, doubt.dissent > 0, doubt.dissent)
        worth = _BROKEN_WORTH * broken + doubt.worth
        if self.coverage:
            self.coverage.ask(states)
            unseen = self.coverage.unseen(states)
            self.unseen.add(states, unseen, worth)
            worth += 0.25 * unseen * (np.isfinite(doubt.margins) | (self.brain.kind == "axes"))
        self._doubt(states, worth, broken if self.sparse else None)

    def _result(self) -> dict[str, Any]:
        brain, space, examples, outcomes = self.brain, self.space, self.examples, self.outcomes
        discrete = brain.kind != "axes"
        torn = contradictions(outcomes, examples, self.show) if examples else (None, [])
        wrong = wrong_rows(outcomes, examples, self.on_table, self.show) if examples else (None, [])
        expectations = [check.result() for check in self.checks]
        broken = sum(result["broken"] > 0 for result in expectations)
        names = np.array(brain.output_names, object)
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
            "table": _about(examples) if examples else None,
            "unseen": self.unseen.count if examples else None,
            "unseen_is_exact": bool(space.exact.all()),
            "sparse": self.sparse,
            "gaps": self.coverage.gaps() if self.coverage else None,
            "illegal": self.illegal.count,
            "overruled": self.overruled.count,
            "contradictions": torn[0],
            "wrong_rows": wrong[0],
            "chosen": dict(zip(names, self.chosen.tolist(), strict=True)) if discrete else None,
            "never_chosen": names[~self.ever_chosen].tolist() if discrete else None,
            "ignored_inputs": ignored_inputs(brain.record),
            "close_calls": self.close.count if discrete else None,
            "rivals": len(self.rivals),
            "disagreements": self.disputed.count if self.rivals else None,
            "broken_expectations": broken,
            "expectations": expectations,
            "unmet": self.unmet.result(),
            "details": {
                "unseen": outcomes.cases(self.unseen.states),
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
        listed = made.permitted
        if self.brain.kind == "buttons":
            listed = self.outcomes.button_margins(made) < CLOSE_MARGIN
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
