"""A repair from top to bottom: prove, feed counter-examples back, and store the guards."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from tqdm.auto import trange

from npcbrain.audit.expectations import Check
from npcbrain.audit.outcomes import Outcomes
from npcbrain.audit.proof import prove
from npcbrain.audit.proof.routine import routine_proofs, routine_work
from npcbrain.audit.space import Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Flags, Floats
from npcbrain.brain.record import Record
from npcbrain.brain.scoring import score, taken
from npcbrain.tasks.guards import with_guards
from npcbrain.training.repair.feedback import BROKEN, NEAR, Feedback

Array = np.ndarray[Any, Any]
_MOST_ROWS = 20_000
_PROOFS, _WORK, _EXAMPLES = (
    4,
    2000,
    32,
)  # during training: how many, and each one's boxes and states
_OTHERS, _MOVED = 4000, 40  # states of a settled net, and how many of them may change


@dataclass(frozen=True)
class Rows:
    """What the net has learned from, and is to keep to."""

    states: Floats
    targets: Array
    slack: float  # by how much its accuracy or R² on them may fall
    settled: bool = False  # its decisions in all other states matter as much, as under from=

    def only(self, rows: Any) -> Rows:
        return replace(self, states=self.states[rows], targets=self.targets[rows])

    @property
    def sample(self) -> Rows:
        return self.only(slice(None, None, len(self.states) // _MOST_ROWS + 1))


class Repair(NamedTuple):
    brain: Brain  # with its guards
    before: list[dict[str, Any]]  # the proofs of the net as it learned
    rounds: int = 0  # of training that the net went through


def breaking(record: Record, states: Floats, outputs: Array) -> Flags:
    """[rows, expectations]: those decisions, or a table's targets, break it."""
    outcomes = Outcomes(Brain(record))
    checks = (Check(each, outcomes, 1) for each in record.expectations)
    return np.column_stack([check.breaks(states, outputs) for check in checks])


def repair(record: Record, rows: Rows, seed: int, progress: bool) -> Repair:
    """Its budgets are of work, so a seed gives one result everywhere."""
    learned = Brain(with_guards(record))
    start = Repair(learned, routine_proofs(learned))
    if not _count(start.before, "verdict", "broken"):
        return start
    with _one_thread():
        feedback = Feedback(record.unguarded, rows.sample.states, rows.settled, seed)
        for number, proof in enumerate(start.before):
            if proof["state"]:
                feedback.add(number, learned.raw_state(proof["state"])[None])
        if feedback.search() < BROKEN:  # Only rows and rules break them.
            return start
        _teach(feedback, progress)
    trained = Brain(with_guards(feedback.record()))
    after = routine_proofs(trained)
    # One that no guard holds depends on the net alone, and so comes before the rows.
    mends = _count(after, "standing", "broken") < _count(start.before, "standing", "broken")
    gained = _count(after, "verdict", "proved") - _count(start.before, "verdict", "proved")
    gains = gained > 0 if rows.settled else gained >= 0
    if mends or (gains and _keeps(trained, learned, rows.sample)):
        return Repair(trained, start.before, feedback.done)
    return start


def _teach(feedback: Feedback, progress: bool) -> None:
    proofs_left = _PROOFS
    for _ in trange(
        feedback.rounds, desc="expectations", disable=not progress, leave=False, delay=2
    ):
        feedback.train()
        if feedback.search() < NEAR and proofs_left:
            brain, proofs_left = Brain(feedback.record()), proofs_left - 1
            work = min(_WORK, routine_work(brain.record))
            for number, proof in enumerate(
                prove(brain, work=work, examples=_EXAMPLES, descend=False)
            ):
                feedback.add(number, np.concatenate([proof.states, proof.close]))
            if feedback.search() < NEAR:
                return


def repeated(made: Repair, other: Record, rows: Rows, seed: int) -> Brain:
    """What was done to one net, done to another: to score it on rows that it has not seen."""
    if made.rounds:
        with _one_thread():
            feedback = Feedback(other.unguarded, rows.sample.states, rows.settled, seed)
            for _ in range(made.rounds):
                feedback.search()
                feedback.train()
        other = feedback.record()
    return Brain(with_guards(other))


@contextmanager
def _one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _count(proofs: list[dict[str, Any]], key: str, word: str) -> int:
    return sum(proof[key] == word for proof in proofs)


def _keeps(trained: Brain, learned: Brain, rows: Rows) -> bool:
    """Whether it does as well on the rows that contradict no expectation, and where they are
    `settled`, decides alike elsewhere."""
    rows = rows.only(~breaking(learned.record, rows.states, rows.targets).any(axis=1))

    def scores(brain: Brain) -> Array:
        found = (
            score(brain, rows.states, rows.targets).brief().as_dict() if len(rows.states) else {}
        )
        return np.array([figure or 0 for figure in found.values()])

    if rows.settled:
        others = Space(learned.record).draw(np.random.default_rng(0), _OTHERS)
        if Outcomes(learned).differ(taken(trained, others), taken(learned, others)).sum() > _MOVED:
            return False
    return bool((scores(trained) >= scores(learned) - rows.slack).all())
