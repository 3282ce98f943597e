"""Proofs: each expectation settled over every value in range, and not only in a sample.

`rules` settles by logic the ways to break it that need no net. For the rest, `attack` looks for a
state that breaks it, while `npcbrain.prover` rules out one box of states after another.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from npcbrain.audit.expectations import Check
from npcbrain.audit.memories import laws
from npcbrain.audit.outcomes import Outcomes
from npcbrain.audit.proof.attack import Attack
from npcbrain.audit.proof.lists import without_lists
from npcbrain.audit.proof.rules import Logic
from npcbrain.audit.space import Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.expressions.tree import joined
from npcbrain.brain.fields import Floats
from npcbrain.brain.record import Expectation, Record
from npcbrain.prover.clauses import Clause, Decider
from npcbrain.prover.problem import Problem
from npcbrain.prover.search import MEMORY, Search
from npcbrain.tasks.guards import guard_of

SECONDS = 60.0
Progress = Callable[[int, int, float], None]  # how many are settled, of how many, and the seconds
_GAP_BOXES = 2000  # to settle whether a guard holds, where logic cannot


@dataclass(frozen=True)
class Proof:
    """Where a guard holds the expectation, the verdict is of the rows and the net alone, and
    otherwise of the whole brain."""

    check: Check  # with the brain that the verdict is of
    states: Floats  # that break it, the worst first
    search: Search | None = field(default=None, repr=False)  # if it is unfinished
    close: Floats | None = None  # and then the states in which it holds most narrowly
    applies: bool = True  # False if no state was found where `when` holds
    held: bool = False  # Its guard is proved to hold it.
    contradicts: str | None = None  # what keeps its guard from that
    skipped: Sequence[str] = ()  # values that are left out between 0 and the least normal float32
    is_open: bool = False  # Its lists leave it unknown, however long the search.
    boxes: int = 0
    seconds: float = 0.0

    @property
    def brain(self) -> Brain:
        return self.check.brain

    @property
    def verdict(self) -> Literal["proved", "broken", "unknown"]:
        return (
            "broken" if len(self.states) else "unknown" if self.search or self.is_open else "proved"
        )

    @property
    def share(self) -> float | None:
        """Of the states where `when` holds, those that are proved. None if it is broken."""
        return (
            None
            if len(self.states)
            else self.search.share()
            if self.search
            else float(not self.is_open)
        )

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
        return found | {"summary": _in_words(found, self.brain.record)}


def _in_words(proof: Mapping[str, Any], record: Record) -> str:
    """How an expectation holds, or does not, for a designer."""
    if proof["overrules"]:
        return f"held by its rule, which overrules {'; '.join(proof['overrules'])}"
    if proof["standing"] == "held":
        alone = "the net alone" if record.layers else "the table alone"
        if proof["verdict"] == "broken":
            return f"held by its rule, where {alone} would break it"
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


class _Attempt:
    """A search for a proof, and an attack that follows where that finds the least room."""

    def __init__(
        self, begun: Proof, clauses: Sequence[Clause], prover: _Prover, descend: bool
    ) -> None:
        self.begun, self.descend, check = begun, descend, begun.check
        problem = Problem(check.brain.record, check.expectation.when.tree, clauses, prover.laws)
        hull, lawful = problem.hull(), joined("and", [check.expectation.when.tree, *problem.laws])
        self.attack = attack = Attack(
            check, prover.space, lawful, prover.examples, prover.seed, (*hull, *problem.usual.T)
        )
        sample = attack.sample()
        self.search = Search(problem, *hull, sample)
        attack.note(np.concatenate([prover.known, sample, attack.far(sample)]))
        self._next_descent, self.seconds = 0, 0.0
        self._descend_if_due(most=1)

    @property
    def is_over(self) -> bool:
        return bool(len(self.attack.broken.states)) or not self.search.open

    def advance(self, most: float, jobs: int = 1, memory: int = MEMORY) -> None:
        """One round, which stops at `most` boxes in all."""
        self.attack.note(self.search.advance(most - self.search.bounded, jobs, memory))
        self._descend_if_due(most)

    def _descend_if_due(self, most: float) -> None:
        """Ever less often, so that most of the time goes to the boxes."""
        search = self.search
        is_due = search.bounded >= min(self._next_descent, most) or self.is_over
        if self.descend and is_due and not search.is_proved:
            self.attack.descend()
            self._next_descent = search.bounded + min(3 * search.bounded + 256, 64 * search.batch)

    def result(self) -> Proof:
        search, seen = self.search, self.search.problem.terms.seen
        is_unknown = not (search.is_proved or len(self.attack.broken.states))
        return replace(
            self.begun,
            states=self.attack.broken.states,
            search=search if is_unknown else None,
            close=self.attack.close.states if is_unknown else None,
            applies=not search.is_proved or bool(search.sampled.shape[1]),
            skipped=[seen[coordinate].name for coordinate in sorted(search.skipped)],
            boxes=search.bounded,
            seconds=self.seconds,
        )


class _Prover:
    """What the proofs of one brain share."""

    def __init__(
        self,
        brain: Brain,
        wanted: Sequence[Expectation],
        known: Floats | None,
        examples: int,
        seed: int,
    ) -> None:
        self.brain, self.examples, self.seed, record = brain, max(examples, 1), seed, brain.record
        self.known = np.array([] if known is None else known, np.float32).reshape(
            -1, len(record.state)
        )
        space = Space(record.model_copy(update={"expectations": tuple(wanted)}))
        self.space = space.varying(range(len(record.state)))
        self.laws, self.whole = laws(space.record), Outcomes(brain)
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
            proof = Proof(check, states)
            if left and not len(states):
                attempt = _Attempt(proof, left, self, descend=True)
                while not attempt.is_over and attempt.search.bounded < _GAP_BOXES:
                    attempt.advance(_GAP_BOXES)
                proof = attempt.result()
            if proof.verdict != "proved":
                causes = (
                    x for x, gap in gaps if gap.conditions[1].evaluate(proof.states[:1]).any()
                )
                return replace(proof, contradicts=next(causes, None)), []
            check = Check(expectation, self.alone, 0)
        states, left = logic.settle(check, clauses)
        applies = bool(len(states)) or not logic.is_empty(Clause((expectation.when.tree,)))
        proof = Proof(check, states, held=gaps is not None, applies=applies)
        return proof, [] if len(states) else left


def _with_lists(
    proof: Proof, wanted: Expectation, brain: Brain, known: Floats | None, most: int, seed: int
) -> Proof:
    """From that of `without_lists`. Only a state of the brain itself counts against it."""
    record, when = brain.record.model_copy(update={"expectations": (wanted,)}), wanted.when.tree
    check = Check(wanted, Outcomes(Brain(brain.record.unguarded) if proof.held else brain), 0)
    space = Space(record, seed=seed)
    attack = Attack(check, space, joined("and", [when, *laws(record)]), most, seed)
    sample = attack.sample()
    attack.note(
        np.concatenate([sample, attack.far(sample), sample[:0] if known is None else known])
    )
    if proof.verdict != "proved":
        attack.descend()
    is_broken = bool(len(attack.broken.states))
    return replace(
        proof,
        check=check,
        states=attack.broken.states,
        search=None,
        is_open=proof.verdict != "proved" and not is_broken,
        close=None if is_broken or proof.verdict == "proved" else attack.close.states,
        applies=proof.applies and (bool(len(sample)) or proof.verdict != "proved"),
        contradicts=proof.contradicts if is_broken else None,
    )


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
    if brain.record.lists:
        plain = Brain(without_lists(brain.record, wanted))
        proofs = prove(plain, seconds=seconds, work=work, jobs=jobs, seed=seed, progress=progress)
        pairs = zip(proofs, wanted, strict=True)
        return [_with_lists(*pair, brain, known, max(examples, 1), seed) for pair in pairs]
    limit = seconds if seconds is not None else math.inf if work is not None else SECONDS
    most, attempts = math.inf if work is None else work, dict[int, _Attempt]()
    with np.errstate(all="ignore"):
        prover = _Prover(brain, wanted, known, examples, seed)
        begun = [prover.begin(number, each) for number, each in enumerate(wanted)]
        if any(clause.rows for _, left in begun for clause in left):
            from npcbrain.prover.kernel.bound import compile_kernel  # loads numba

            compile_kernel()
        start = time.monotonic()
        for number, (proof, left) in enumerate(begun):
            if left:
                since = time.monotonic()
                attempts[number] = _Attempt(proof, left, prover, descend and since < start + limit)
                attempts[number].seconds = time.monotonic() - since
        while (since := time.monotonic()) < start + limit:
            waiting = [x for x in attempts.values() if not x.is_over and x.search.bounded < most]
            if progress:
                progress(len(wanted) - len(waiting), len(wanted), since - start)
            if not waiting:
                break
            attempt = min(waiting, key=lambda each: each.seconds)
            # The order of the boxes depends on the memory, so a limit of work must not share it.
            memory = 2 * MEMORY // (len(waiting) + 1) if work is None else MEMORY
            attempt.advance(most, jobs or 0, memory)
            attempt.seconds += time.monotonic() - since
    return [attempts[n].result() if left else proof for n, (proof, left) in enumerate(begun)]
