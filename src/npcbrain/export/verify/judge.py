"""Comparing an export's answers with Python's.

In integer mode all must be equal. Otherwise a decision may differ only in a near tie: where the
two scores, and the two logits as well, lie within a relative `TOLERANCE`.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import Decisions, vary
from npcbrain.brain.fields import Doubles, Flags
from npcbrain.brain.heads import AxesHead, ButtonsHead
from npcbrain.brain.learning import learn
from npcbrain.brain.quantized.decision import IntegerDecisions
from npcbrain.brain.record import Record
from npcbrain.export.table import Table, with_layers
from npcbrain.export.verify.trial import Answers, Trial

TOLERANCE = 1e-4
_Made = Decisions | IntegerDecisions


def judge(trial: Trial, answers: Answers) -> tuple[list[str], int]:
    """A sentence for each kind of fault, and the number of states that differ in a near tie."""
    build, record = trial.build, trial.build.record
    faults = [] if answers.self_test else ["Its self-test failed."]
    if build.learn:
        if not np.isfinite(answers.table).all():
            return [*faults, "Learning made weights that are not finite."], 0
        faults += _learning_faults(trial, answers)
        record = with_layers(record, answers.table)
    plain, made = _decide(trial, build.record, None), _decide(trial, record, trial.allowed)
    ties = np.zeros(len(trial.states), bool)

    def check(what: str, got: Doubles, wanted: NDArray[Any], right: Flags) -> None:
        wrong = np.flatnonzero(~right.reshape(len(right), -1).all(axis=1))
        if len(wrong):
            row = wrong[0]
            faults.append(
                f"{what} differ in {len(wrong):,} of {len(right):,} cases: for the inputs "
                f"{trial.states[row].tolist()} it gave {got[row].tolist()}, and Python "
                f"{np.asarray(wanted[row], np.float64).tolist()}."
            )

    decisions = [("Decisions", answers.plain, plain), ("Crowd decisions", answers.crowd, plain)]
    for what, got, reference in [*decisions, ("Decisions with options", answers.varied, made)]:
        if got is not None:
            wanted, right, excused = _compare(trial, reference, got, varied=reference is made)
            check(what, got, wanted, right | excused)
            ties |= (excused & ~right).any(axis=1)
    close = np.abs(answers.scores - made.scores) <= _score_room(trial, made)
    check("Scores", answers.scores, made.scores, close)
    for what, flags, expected in (
        ("Rules", answers.forbidden, ~made.permitted),
        ("The in_range flags", answers.in_range, made.in_range),
        ("The fell_back flags", answers.fell_back, made.fell_back),
    ):
        check(what, flags, expected * 1.0, flags == expected)
    return faults, int(ties[: trial.distinct].sum())


def _decide(trial: Trial, record: Record, allowed: Flags | None) -> _Made:
    if trial.build.whole:
        mask = True if allowed is None else allowed
        return trial.build.whole.decide_many(trial.states.astype(np.int64), mask)
    return Brain(record).decide_many(trial.states, None if trial.build.kind == "axes" else allowed)


def _score_room(trial: Trial, made: _Made) -> Doubles:
    """[cases, 1]: how far a score may be off. A linear one has no bound to be measured by."""
    linear = trial.build.last.activation == "linear"
    size = 1 + np.abs(made.scores).max(axis=1, keepdims=True) * linear
    return np.asarray(size * (0.0 if trial.build.integer else TOLERANCE))


def _compare(
    trial: Trial, made: _Made, got: Doubles, *, varied: bool
) -> tuple[Doubles, Flags, Flags]:
    """Each [cases, results]: Python's outputs, where `got` meets them, and where it may differ."""
    build, head = trial.build, trial.build.head
    wanted = made.outputs.reshape(got.shape).astype(np.float64)
    open_ = made.permitted & (trial.allowed if varied else True) & ~made.fell_back[:, None]
    excused = np.zeros(got.shape, bool)
    if isinstance(head, AxesHead):
        factors = np.abs([axis.factor for axis in head.axes])
        room = _score_room(trial, made) * (factors + 0.01 * np.abs(wanted))
        return wanted, np.abs(got - wanted) <= room, excused
    if isinstance(head, ButtonsHead):
        gaps = np.abs(made.logits - [button.cut for button in head.buttons])
        return wanted, got == wanted, open_ & (gaps <= TOLERANCE) & (not build.integer)

    options = trial.options * varied
    choose = build.whole.vary if build.whole else vary
    for row in np.flatnonzero(options[:, 1:3].any(axis=1) & ~made.fell_back).tolist():
        lists = made.logits[row].tolist(), made.scores[row].tolist(), open_[row].tolist()
        current, *rest = (int(x) if build.integer else x for x in options[row].tolist())
        wanted[row] = choose(int(wanted[row, 0]), *lists, int(current), *rest)
    if isinstance(made, Decisions):
        for row in np.flatnonzero((got != wanted)[:, 0] & ~made.fell_back).tolist():
            excused[row] = got[row, 0] in _near_choices(made, row, open_[row], options[row])
    return wanted, got == wanted, excused


def _near_choices(made: Decisions, row: int, open_: Flags, options: Doubles) -> Iterator[int]:
    """The actions that rounding could lead to."""
    logits, scores, best = made.logits[row], made.scores[row], made.outputs[row]
    near = np.isclose(scores, scores[best], rtol=TOLERANCE, atol=1e-6)
    near &= np.isclose(logits, logits[best], rtol=TOLERANCE, atol=TOLERANCE)
    current, margin, temperature, random = options.tolist()
    leaders = np.flatnonzero(near & open_).tolist()
    for leader, cut in product(leaders, range(len(logits))):
        ends = []
        for nudge in (-TOLERANCE, TOLERANCE):
            # At a low temperature, the shares magnify an error in the logits before the cut.
            moved = logits - nudge * (1 + np.abs(logits)) * (np.arange(len(logits)) < cut)
            wider = margin + nudge * (1 + abs(scores[best])) if margin else 0.0
            drawn = random + nudge * (0 < random < 1)  # The ends of the range are exact.
            lists = moved.tolist(), scores.tolist(), open_.tolist()
            ends.append(vary(leader, *lists, int(current), wider, temperature, drawn))
        yield from ends
        if 0 < random < 1 and temperature and not margin:  # Small shares may lie between the two.
            yield from (k for k in range(min(ends), max(ends)) if open_[k])


def _learning_faults(trial: Trial, answers: Answers) -> list[str]:
    build, record = trial.build, trial.build.record
    count = len(record.inputs)
    for step in trial.steps:
        target = step[count] if build.chooses else step[count:-1]
        record = learn(record, step[:count].astype(np.float32), target, step[-1])
    wanted = Table(record, None, stamped=True).numbers()
    faults = [] if answers.fitted else ["It refused its own weights."]
    # Each step's rounding is carried into the next.
    if not np.allclose(answers.table, wanted, rtol=10 * TOLERANCE, atol=TOLERANCE):
        worst = np.abs(answers.table - wanted).max()
        faults.append(f"After {len(trial.steps)} steps of learning a weight is off by {worst:.2g}.")
    return faults
