"""Proofs: each expectation settled over every value in range, and not only in a sample.

`clauses` says how one can be broken, and `attack` looks for a state that does. `search` then cuts
the space into boxes until `terms` rules each out by the rules, or `bounds` by the net.
"""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from npcbrain.audit.outcomes import Outcomes
from npcbrain.audit.proof.clauses import EVERYWHERE
from npcbrain.audit.proof.net import compile_kernel
from npcbrain.audit.proof.problem import Problem
from npcbrain.audit.proof.search import MEMORY, Search
from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Floats
from npcbrain.brain.record import Expectation

SECONDS = 60.0
Progress = Callable[[int, int, float], None]  # how many are settled, of how many, and the seconds


@dataclass(frozen=True)
class Proof:
    """All arrays are [rows, state]."""

    brain: Brain
    expectation: Expectation
    verdict: Literal["proved", "broken", "unknown"]
    share: float | None  # of the states where `when` holds, those proved; None if it is broken
    states: Floats  # that break it, the worst first
    close: Floats  # if it is unknown, where it holds most narrowly
    low: Floats  # and the boxes that are still open; NaN is absent
    high: Floats
    applies: bool  # False if no state was found where `when` holds
    skipped: list[str]  # values that are left out between 0 and the least normal float32
    boxes: int
    seconds: float

    def as_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        cases = Outcomes(self.brain).cases(self.states[:1]) or [{"state": None, "decision": None}]
        return {
            "when": self.expectation.when.text,
            "then": self.expectation.then_texts,
            "never": self.expectation.never_texts,
            "verdict": self.verdict,
            "share": self.share,
            **cases[0],
            "applies": self.applies,
            "except": [f"0 < {name} < 1.2e-38" for name in self.skipped],
            "boxes": self.boxes,
            "seconds": round(self.seconds, 3),
        }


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
    limit = seconds if seconds is not None else math.inf if work is not None else SECONDS
    if wanted:
        compile_kernel()
    start, spent, searches = time.monotonic(), [0.0] * len(wanted), list[Search]()

    def is_late() -> bool:
        return time.monotonic() - start > limit

    def waiting() -> list[int]:
        most = math.inf if work is None else work
        return [n for n, each in enumerate(searches) if not each.is_over and each.bounded < most]

    def report(number: int, since: float) -> None:
        spent[number] += time.monotonic() - since
        if progress:
            progress(len(searches) - len(waiting()), len(wanted), time.monotonic() - start)

    with np.errstate(all="ignore"), ThreadPoolExecutor(jobs or _cores()) as pool:

        def run(step: Callable[[Any], Any], batches: list[Any]) -> Any:
            return pool.map(step, batches) if len(batches) > 1 and jobs != 1 else map(step, batches)

        for number, expectation in enumerate(wanted):
            since, problem = time.monotonic(), Problem(brain, expectation)
            searches.append(Search(problem, *problem.hull(), max(examples, 1), seed, descend))
            if not is_late():
                searches[-1].look(None if known is None else np.asarray(known, np.float32))
            report(number, since)
        while not is_late() and (numbers := waiting()):
            number, since = min(numbers, key=spent.__getitem__), time.monotonic()
            if work is None:
                searches[number].advance(run, is_late, 1 << 60, 2 * MEMORY // (len(numbers) + 1))
            else:
                searches[number].advance(run, is_late, work - searches[number].bounded)
            report(number, since)
        return [_proof(search, took) for search, took in zip(searches, spent, strict=True)]


def add_proofs(
    result: dict[str, Any],
    brain: Brain,
    seconds: float = SECONDS,
    strict: bool = False,
    **options: Any,
) -> None:
    """Adds `proofs` to an audit's result, and `unreachable` for the outputs that it never saw."""
    proofs = prove(brain, seconds=seconds, **options)
    names, left = result["never_chosen"] or [], seconds - sum(proof.seconds for proof in proofs)
    nevers = [Expectation(when=EVERYWHERE, never=(name,)) for name in names]
    # They only add to the picture, so they do not keep the user waiting for long.
    unreachable = prove(brain, nevers, seconds=min(left, max(seconds / 6, 2)), **options)
    result["proofs"], result["strict"] = [proof.as_dict() for proof in proofs], strict
    result["unreachable"] = [{"output": p.expectation.never[0]} | p.as_dict() for p in unreachable]
    for each in result["unreachable"]:
        if each["verdict"] == "broken":
            names.remove(each["output"])
    pairs = zip(result["expectations"], proofs, strict=True)
    broken = sum(bool(check["broken"]) or proof.verdict == "broken" for check, proof in pairs)
    result["broken_expectations"] = broken
    if broken or (strict and any(proof.verdict == "unknown" for proof in proofs)):
        result["passed"] = False


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _proof(search: Search, seconds: float) -> Proof:
    problem, states = search.problem, search.attack.broken.states
    verdict: Any = "unknown" if search.open or search.is_stuck else "proved"
    verdict = "broken" if search.is_broken else verdict
    is_open, none = verdict == "unknown", states[:0]
    return Proof(
        problem.brain,
        problem.expectation,
        verdict,
        search.share() if is_open else None if search.is_broken else 1.0,
        states,
        search.attack.close.states if is_open else none,
        *(search.left() if is_open else (none, none)),
        applies=verdict != "proved" or bool(search.sampled.shape[1]),
        skipped=[problem.terms.seen[c].name for c in sorted(search.skipped)],
        boxes=search.bounded,
        seconds=seconds,
    )
