"""A repair from top to bottom: prove, feed counter-examples back, and give what is left a unit."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from tqdm.auto import tqdm

from npcbrain.audit.expectations import Check
from npcbrain.audit.outcomes import Outcomes
from npcbrain.audit.proof import Proof, prove
from npcbrain.audit.proof.routine import routine_work
from npcbrain.audit.space import Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Flags, Floats
from npcbrain.brain.limits import MAX_WEIGHTS
from npcbrain.brain.record import Record
from npcbrain.brain.scoring import brief, score, taken
from npcbrain.training.repair.demands import Demand, demands_of, limits
from npcbrain.training.repair.feedback import Feedback
from npcbrain.training.repair.regions import with_steps
from npcbrain.training.repair.units import with_units

Array = np.ndarray[Any, Any]
_MOST_ROWS = 20_000
_PROOFS = 4  # that training may try at once; further ones are spread over its rounds
_WORK = 2000  # boxes for each expectation. With a unit, one that takes more takes only a few.
_EXAMPLES = 32
_OTHERS, _MOVED = 4000, 40  # states of a settled net, and how many of them may change needlessly


@dataclass(frozen=True)
class Rows:
    """What the net has learned from, and is to keep to."""

    states: Floats
    targets: Array
    slack: float  # by how much its accuracy or R² on them may fall
    settled: bool = False  # its decisions in all other states matter as much, as under from=

    def only(self, rows: Any) -> Rows:
        return replace(self, states=self.states[rows], targets=self.targets[rows])


@dataclass(frozen=True)
class Repair:
    brain: Brain
    proofs: list[Proof]
    before: list[Proof]
    stepped: Sequence[int] = ()  # the expectations whose constants got steps, to be trained
    rounds: int = 0  # of training that the net went through
    patient: bool = False  # in that training, since the net cannot take a unit
    units: Sequence[int] = ()  # the expectations that have units of their own

    @property
    def proved(self) -> int:
        return sum(proof.verdict == "proved" for proof in self.proofs)

    @property
    def open(self) -> list[int]:
        return [number for number, proof in enumerate(self.proofs) if proof.verdict != "proved"]


def breaking(record: Record, states: Floats, outputs: Array) -> Flags:
    """[rows, expectations]: those decisions, or a table's targets, break it."""
    outcomes = Outcomes(Brain(record))
    checks = (Check(each, outcomes, 1) for each in record.expectations)
    return np.column_stack([check.breaks(states, outputs) for check in checks])


class Repairer:
    """For the nets of one run. Its budgets are of work, so a seed gives one result everywhere."""

    def __init__(self, seed: int, most_weights: int | None, progress: bool) -> None:
        self.seed, self.most_weights, self.progress = seed, most_weights, progress
        self.bar: Any = tqdm(disable=True)

    @contextmanager
    def _working(self) -> Iterator[None]:
        threads, form = torch.get_num_threads(), "expectations: {desc} [{elapsed}]"
        live = sys.stderr.isatty()
        pause = 0.2 if live else 2.0  # A log gets fewer updates, and its line is ended.
        torch.set_num_threads(1)
        try:
            with tqdm(
                disable=not self.progress,
                leave=not live,
                delay=pause,
                mininterval=pause,
                miniters=0,
                bar_format=form,
            ) as self.bar:
                yield
        finally:
            torch.set_num_threads(threads)

    def _say(self, text: str) -> None:
        self.bar.set_description_str(text, refresh=False)
        self.bar.update(0)

    def _prove(self, brain: Brain, thorough: bool = False) -> list[Proof]:
        def show(settled: int, total: int, _: float) -> None:
            self._say(f"proving, {settled} of {total} settled")

        work = min(_WORK, routine_work(brain.record))  # so that the report's proofs end too
        return prove(brain, work=work, examples=_EXAMPLES, descend=thorough, progress=show)

    def check(self, brain: Brain) -> Repair:
        """With the net left as it is."""
        with self._working():
            proofs = self._prove(brain)
        return Repair(brain, proofs, proofs)

    def repair(self, start: Repair, rows: Rows | None, known: Sequence[int] = ()) -> Repair:
        """With no `rows` the net is not trained, and neither where all that is open is `known` to
        need units."""
        if not start.open:
            return start
        with self._working():
            record = start.brain.record
            demands = demands_of(record)
            roomy = not any(demands[number].varying for number in _trainable(start, demands))
            roomy = roomy and with_units(record, start.open, self.most_weights) is not None
            made = start
            if rows and not (roomy and set(start.open) <= set(known)):
                made = self._train(start, rows, roomy)
            return self._add_units(made)

    def _train(self, start: Repair, rows: Rows, roomy: bool) -> Repair:
        """The trained net, if more is proved of it. Where units could serve, it must keep to its
        rows too."""
        demands = demands_of(start.brain.record)
        broken = _trainable(start, demands)
        if not broken:
            return start
        plan = replace(start, stepped=broken, patient=not roomy)
        feedback = self._feedback(plan, start.brain.record, rows)
        keeps = _keeping(start.brain, rows)
        best, proofs, tries, due = start, start.proofs, _PROOFS, 1
        while True:
            self._say(f"training, round {feedback.done} of {feedback.rounds} at most")
            for number, proof in enumerate(proofs):
                feedback.add(number, np.concatenate([proof.states, proof.close]))
            near, last, proofs = feedback.search(), feedback.done == feedback.rounds, []
            if last or (feedback.done >= due and not near):
                kept = keeps(brain := feedback.brain())
                if kept or not roomy:
                    proofs, tries = self._prove(brain, thorough=not roomy), tries - 1
                    now = replace(plan, brain=brain, proofs=proofs, rounds=feedback.done)
                    best = now if _rank(now) > _rank(start) and _rank(now) >= _rank(best) else best
                    last = last or (kept and not _trainable(now, demands))
                    due = feedback.done + (1 if tries > 0 else feedback.rounds // _PROOFS)
            if last:
                return best
            feedback.train()

    def _feedback(self, plan: Repair, record: Record, rows: Rows) -> Feedback:
        stepped = with_steps(record, [record.expectations[n].when.tree for n in plan.stepped])
        if stepped.weight_count > (self.most_weights or MAX_WEIGHTS):
            stepped = record
        return Feedback(stepped, _sample(rows).states, rows.settled, self.seed, plan.patient)

    def _add_units(self, bare: Repair) -> Repair:
        """A unit that bars one action may let another through, so more may need one in turn."""
        record, made, wanted = bare.brain.record, bare, list[int]()
        while more := [number for number in made.open if number not in wanted]:
            grown = None
            for some in (more, *([number] for number in more)):  # or as many as there is room for
                wider = sorted({*wanted, *some})
                if wider != wanted and (tried := with_units(record, wider, self.most_weights)):
                    grown, wanted = tried, wider
            if not grown:
                break
            made = replace(bare, brain=Brain(grown), proofs=self._prove(Brain(grown)), units=wanted)
        return made

    def repeat(self, made: Repair, other: Brain, rows: Rows) -> Brain:
        """What was done to one net, done to another: to score it on rows that it has not seen."""
        record = other.record
        if made.rounds:
            with self._working():
                feedback = self._feedback(made, record, rows)
                while feedback.done < made.rounds:
                    self._say(f"training a validated net, round {feedback.done} of {made.rounds}")
                    feedback.search()
                    feedback.train()
            record = feedback.brain().record
        return Brain((made.units and with_units(record, made.units)) or record)


def _rank(made: Repair) -> tuple[int, int]:
    return made.proved, -sum(proof.verdict == "broken" for proof in made.proofs)


def _trainable(made: Repair, demands: Sequence[Demand]) -> list[int]:
    """Those that are broken where neither a rule nor an earlier one stands in their way."""
    return [
        number
        for number, states in enumerate(proof.states for proof in made.proofs)
        if not limits(demands, states, made.brain.decide_many(states))[1][:, number].all()
    ]


def _sample(rows: Rows) -> Rows:
    return rows.only(slice(None, None, max(-(-len(rows.states) // _MOST_ROWS), 1)))


def _keeping(brain: Brain, rows: Rows) -> Callable[[Brain], bool]:
    """Whether another brain does as well on the rows that contradict no expectation, and
    where they are `settled`, decides alike elsewhere."""
    rows = _sample(rows)
    rows = rows.only(~breaking(brain.record, rows.states, rows.targets).any(axis=1))

    def scores(each: Brain) -> Array:
        found = brief(score(each, rows.states, rows.targets)) if len(rows.states) else {}
        return np.array([figure or 0 for figure in found.values()])

    others = Space(brain.record).draw(np.random.default_rng(0), _OTHERS * rows.settled)
    before, decided = scores(brain), taken(brain, others)
    fine = ~breaking(brain.record, others, decided).any(axis=1)

    def keeps(other: Brain) -> bool:
        moved = Outcomes(brain).differ(taken(other, others), decided) & fine
        return bool((scores(other) >= before - rows.slack).all() and moved.sum() <= _MOVED)

    return keeps
