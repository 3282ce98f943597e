"""Proofs: each expectation settled over every value in range, and not only in a sample.

`clauses` says how one can be broken, and `rules` settles by logic the ways that need no net. For
the rest, `attack` looks for a state that breaks it, and `search` cuts the space into boxes until
`terms` rules each out by the rules, or the `kernel` by the net. Only that loads numba.
"""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from npcbrain.audit.expectations import Check, in_words
from npcbrain.audit.outcomes import Outcomes
from npcbrain.audit.proof.clauses import Clause, Decider
from npcbrain.audit.proof.laws import laws
from npcbrain.audit.proof.problem import Problem
from npcbrain.audit.proof.rules import Logic
from npcbrain.audit.proof.search import MEMORY, Search
from npcbrain.audit.space import Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Floats
from npcbrain.brain.record import Expectation
from npcbrain.tasks.guards import guard_of

SECONDS = 60.0
Progress = Callable[[int, int, float], None]  # how many are settled, of how many, and the seconds
_GAP_BOXES = 2000  # to settle whether a guard holds, where logic cannot


@dataclass(frozen=True)
class Proof:
    """Where a guard holds the expectation, the verdict is of the rows and the net alone, and
    otherwise of the whole brain. All arrays are [rows, state]."""

    check: Check  # with the brain that the verdict is of
    verdict: Literal["proved", "broken", "unknown"]
    share: float | None  # of the states where `when` holds, those proved; None if it is broken
    states: Floats  # that break it, the worst first
    close: Floats  # if it is unknown, where it holds most narrowly
    low: Floats  # and the boxes that are still open; NaN is absent
    high: Floats
    applies: bool = True  # False if no state was found where `when` holds
    held: bool = False  # Its guard is proved to hold it.
    contradicts: str | None = None  # what keeps its guard from that
    skipped: Sequence[str] = ()  # values that are left out between 0 and the least normal float32
    boxes: int = 0
    seconds: float = 0.0

    @property
    def brain(self) -> Brain:
        return self.check.outcomes.brain

    @property
    def expectation(self) -> Expectation:
        return self.check.expectation

    @property
    def standing(self) -> str:
        """What it comes to for the whole brain."""
        if self.verdict == "proved":
            return "proved" if self.applies else "unused"
        return "held" if self.held else self.verdict

    def as_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        cases = self.check.cases(self.states[:1]) or [{"state": None, "decision": None}]
        found = {
            "when": self.expectation.when.text,
            "then": self.expectation.then_texts,
            "never": self.expectation.never_texts,
            "verdict": self.verdict,
            "standing": self.standing,
            "guarded": self.held,
            "share": self.share,
            "row": None,
            **cases[0],
            "overrules": self.check.overruled(self.states) if self.held else [],
            "contradicts": self.contradicts,
            "applies": self.applies,
            "except": [f"0 < {name} < 1.2e-38" for name in self.skipped],
            "boxes": self.boxes,
            "seconds": round(self.seconds, 3),
        }
        return found | {"summary": in_words(found, self.brain.record)}


class _Prover:
    """What the proofs of one brain share."""

    def __init__(self, brain: Brain, wanted: Sequence[Expectation], seed: int) -> None:
        self.brain, self.seed, record = brain, seed, brain.record
        space = Space(record.model_copy(update={"expectations": tuple(wanted)}))
        self.space = space.varying(range(len(record.state)))
        self.laws, self.whole = list(laws(self.space)), Outcomes(brain)
        self.decider = Decider(record)
        self.gaps = [self._gaps(each) for each in wanted]
        bare = Decider(record.unguarded) if record.guards else self.decider
        # Its guard's gaps, and the clauses of the brain without guards; or those of the whole.
        self.clauses = [
            (self.decider if gaps is None else bare).clauses(each)
            for each, gaps in zip(wanted, self.gaps, strict=True)
        ]
        clauses = [clause for own in self.clauses for clause in own]
        clauses += [clause for gaps in self.gaps for _, clause in gaps or ()]
        self.logic = Logic(
            self.space, self.laws, clauses + [Clause((x.when.tree,)) for x in wanted]
        )

    def _gaps(self, expectation: Expectation) -> list[tuple[str, Clause]] | None:
        """None unless one of the brain's guards stands for all of it."""
        guards = self.brain.record.guards
        if not guards:
            return None
        guard, unguarded = guard_of(self.brain.record, expectation)
        if unguarded or guard not in guards:
            return None
        gaps = self.decider.gaps(expectation, guards.index(guard))
        return [(cause, Clause((expectation.when.tree, tree))) for cause, tree in gaps]

    @cached_property
    def alone(self) -> Outcomes:
        return Outcomes(Brain(self.brain.record.unguarded))

    def begin(self, number: int, expectation: Expectation) -> tuple[Proof, list[Clause]]:
        """What logic can tell, and the clauses that are left."""
        check, logic = Check(expectation, self.whole, 0), self.logic
        clauses, gaps = self.clauses[number], self.gaps[number]
        if gaps is not None:
            states, left = logic.settle(check, [clause for _, clause in gaps])
            if left and not len(states):
                search = self.search(check, left)
                search.look(None)
                search.finish(_GAP_BOXES)
                states, left = search.attack.broken.states, [] if search.is_proved else left
            if len(states):
                causes = (x for x, gap in gaps if gap.conditions[1].evaluate(states[:1])[0])
                return replace(_settled(check, states), contradicts=next(causes, None)), []
            if left:
                return replace(_settled(check, states), verdict="unknown", share=0.0), []
            check = Check(expectation, self.alone, 0)
        states, left = logic.settle(check, clauses)
        applies = bool(len(states)) or not logic.is_empty(Clause((expectation.when.tree,)))
        proof = replace(_settled(check, states), held=gaps is not None, applies=applies)
        return proof, [] if len(states) else left

    def search(
        self, check: Check, clauses: Sequence[Clause], examples: int = 1, descend: bool = True
    ) -> Search:
        problem = Problem(check, clauses, self.space, self.laws)
        return Search(problem, *problem.hull(), max(examples, 1), self.seed, descend)


def prove(
    brain: Brain,
    expectations: Sequence[Expectation] | None = None,
    *,
    seconds: float | None = None,
    work: int | None = None,
    jobs: int | None = None,
    examples: int = 1,
    known: Floats | None = None,
    seed: int = 0,
    descend: bool = True,
    progress: Progress | None = None,
) -> list[Proof]:
    """One for each of the expectations, by default the brain's own.

    They share `seconds` in turns. `work` limits the boxes of each instead, and then the result
    depends on neither the machine nor its `jobs`. With neither limit, there are 60 seconds. `known`
    states are tried first, and up to `examples` counter-examples are kept. Without `descend`, only
    the sample and the boxes are searched for them, which is quicker where few boxes are needed.
    """
    wanted = brain.record.expectations if expectations is None else expectations
    if not wanted:
        return []
    limit = seconds if seconds is not None else math.inf if work is not None else SECONDS
    with np.errstate(all="ignore"):
        prover = _Prover(brain, wanted, seed)
        begun = [prover.begin(number, each) for number, each in enumerate(wanted)]
    if any(clause.by_net for _, left in begun for clause in left):
        from npcbrain.audit.proof.kernel.bound import compile_kernel

        compile_kernel()
    start, spent, searches = time.monotonic(), [0.0] * len(wanted), dict[int, Search]()

    def is_late() -> bool:
        return time.monotonic() - start > limit

    def waiting() -> list[int]:
        most = math.inf if work is None else work
        return [n for n, each in searches.items() if not each.is_over and each.bounded < most]

    def report(number: int, since: float) -> None:
        spent[number] += time.monotonic() - since
        if progress:
            unbegun = sum(bool(left) for _, left in begun) - len(searches)
            progress(len(wanted) - unbegun - len(waiting()), len(wanted), time.monotonic() - start)

    with np.errstate(all="ignore"), ThreadPoolExecutor(jobs or _cores()) as pool:

        def run(step: Callable[[Any], Any], batches: list[Any]) -> Any:
            return pool.map(step, batches) if len(batches) > 1 and jobs != 1 else map(step, batches)

        for number, (proof, left) in enumerate(begun):
            if left:
                since = time.monotonic()
                searches[number] = prover.search(proof.check, left, examples, descend)
                if not is_late():
                    searches[number].look(None if known is None else np.asarray(known, np.float32))
                report(number, since)
        while not is_late() and (numbers := waiting()):
            number, since = min(numbers, key=spent.__getitem__), time.monotonic()
            if work is None:
                searches[number].advance(run, is_late, 1 << 60, 2 * MEMORY // (len(numbers) + 1))
            else:
                searches[number].advance(run, is_late, work - searches[number].bounded)
            report(number, since)
        return [
            _searched(proof, searches[number], spent[number]) if left else proof
            for number, (proof, left) in enumerate(begun)
        ]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _settled(check: Check, states: Floats) -> Proof:
    none = states[:0]
    if len(states):
        return Proof(check, "broken", None, states, none, none, none)
    return Proof(check, "proved", 1.0, none, none, none, none)


def _searched(begun: Proof, search: Search, seconds: float) -> Proof:
    proof = _settled(begun.check, search.attack.broken.states)
    if not (search.is_proved or search.is_broken):
        low, high = search.left()
        close = search.attack.close.states
        proof = Proof(begun.check, "unknown", search.share(), proof.states, close, low, high)
    return replace(
        proof,
        applies=not search.is_proved or bool(search.sampled.shape[1]),
        held=begun.held,
        skipped=[search.problem.terms.seen[c].name for c in sorted(search.skipped)],
        boxes=search.bounded,
        seconds=seconds,
    )
