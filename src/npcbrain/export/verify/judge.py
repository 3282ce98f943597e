"""Comparing an export's answers with Python's.

In integer mode all must be equal. Otherwise a decision may differ only in a near tie: where the
two scores, and the two logits as well, lie within a relative `TOLERANCE`; or in a moment that
`rounding.py` finds doubtful.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import FARTHEST, Decisions, next_random, vary, vary_results
from npcbrain.brain.fields import Doubles, Flags
from npcbrain.brain.heads import AxesHead, ButtonsHead, sections
from npcbrain.brain.integer import IntegerDecisions
from npcbrain.brain.learning import learn
from npcbrain.brain.network import Network, activate
from npcbrain.brain.record import Record
from npcbrain.export.table import Table, with_layers
from npcbrain.export.verify.remembering import noted, remembered, sound
from npcbrain.export.verify.rounding import doubtful, nudged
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
    states = answers.state if build.memory_count else trial.states
    plain = _decide(trial, build.record, states, None)
    made = _decide(trial, record, states, trial.allowed)
    copies = [] if build.integer else nudged(record, has_doubles=answers.has_doubles)
    with np.errstate(all="ignore"):
        doubts = doubtful(record, copies, states.astype(np.float32), trial.allowed)
    ties = np.zeros(len(states), bool)

    def check(
        what: str, got: Doubles, wanted: NDArray[Any], right: Flags, excused: Any = False
    ) -> None:
        right = right.reshape(len(right), -1)
        ties[:] |= (~right & excused).any(axis=1)
        wrong = np.flatnonzero(~(right | excused).all(axis=1))
        if len(wrong):
            row = wrong[0]
            faults.append(
                f"{what} differ in {len(wrong):,} of {len(right):,} cases: for the inputs "
                f"{trial.states[row].tolist()} it gave {got[row].tolist()}, and Python "
                f"{np.asarray(wanted[row], np.float64).tolist()}."
            )

    def check_within(what: str, got: Doubles, wanted: Doubles, low: Doubles, high: Doubles) -> None:
        same = (got == wanted) | (np.isnan(got) & np.isnan(wanted))
        check(what, got, wanted, same | ((got >= low) & (got <= high)))

    if build.memory_count:
        readings, memories = np.split(remembered(trial, answers, copies), [states.shape[1]], axis=2)
        check_within("States", states, *readings)
        for what, kept, results in (
            ("Memories", answers.plain_memory, answers.plain),
            ("Crowd memories", answers.crowd_memory, answers.crowd),
            ("Memories with options", answers.memory, answers.varied),
        ):
            if kept is not None and results is not None:
                check_within(what, kept, *noted(trial, memories, results))
    decisions = [("Decisions", answers.plain, plain), ("Crowd decisions", answers.crowd, plain)]
    for what, got, reference in [*decisions, ("Decisions with options", answers.varied, made)]:
        if got is not None:
            wanted, right, near = _compare(trial, reference, got, varied=reference is made)
            check(what, got, wanted, right, near | doubts[:, None])
    close = np.abs(answers.scores - made.scores) <= _score_room(trial, made)
    check("Scores", answers.scores, made.scores, close, doubts[:, None])
    in_range = made.in_range & sound(trial, answers) if build.memory_count else made.in_range
    for what, flags, expected in (
        ("Rules", answers.forbidden, ~made.permitted),
        ("The in_range flags", answers.in_range, in_range),
        ("The fell_back flags", answers.fell_back, made.fell_back),
        *[("The `always` rules", answers.insisted, made.insisted)] * build.insists,
    ):
        check(what, flags, expected * 1.0, flags == expected, doubts[:, None])
    return faults, int(ties[: trial.distinct].sum())


def _decide(trial: Trial, record: Record, states: Doubles, allowed: Flags | None) -> _Made:
    if trial.build.whole:
        mask = True if allowed is None else allowed
        return trial.build.whole.decide_many(np.nan_to_num(states).astype(np.int64), mask)
    return Brain(record).decide_many(states, allowed if trial.build.masks else None)


def _score_room(trial: Trial, made: _Made) -> Doubles:
    """[cases, 1]: how far a score may be off. A linear one has no bound to be measured by."""
    linear = trial.build.parts[-1].scoring.activation == "linear"
    size = 1 + np.abs(made.scores).max(axis=1, keepdims=True) * linear
    return np.asarray(size * (0.0 if trial.build.integer else TOLERANCE))


def _compare(
    trial: Trial, made: _Made, got: Doubles, *, varied: bool
) -> tuple[Doubles, Flags, Flags]:
    """Each [cases, results]: Python's outputs, where `got` meets them, and where it may differ."""
    build, network = trial.build, Network(trial.build.record)
    wanted = made.outputs.reshape(got.shape).astype(np.float64)
    options = trial.options * varied
    for row in np.flatnonzero(options[:, -3:-1].any(axis=1)).tolist():
        currents, rest = options[row, :-3].astype(int).tolist(), options[row, -3:].tolist()
        if isinstance(made, Decisions):
            wanted[row] = vary_results(network, made, row, currents, *rest)
        elif build.whole:
            wanted[row] = build.whole.vary_results(made, row, currents, *map(int, rest))
    right, excused = got == wanted, np.zeros(got.shape, bool)
    if not isinstance(made, Decisions):
        return wanted, right, excused

    margins, temperatures, randoms = options[:, -3:].T
    for _, head, own, place in sections(build.head):
        logits, open_ = made.logits[:, own], made.open[:, own]
        if isinstance(head, AxesHead):
            factors = np.abs([axis.factor for axis in head.axes])
            room = _score_room(trial, made) * (factors + 0.01 * np.abs(wanted[:, place]))
            right[:, place] = np.abs(got - wanted)[:, place] <= room
        elif isinstance(head, ButtonsHead):
            for k, button in enumerate(head.buttons):
                near = _near_draws(logits[:, k], temperatures, randoms)
                near = np.where(temperatures > 0, near, abs(logits[:, k] - button.cut) <= TOLERANCE)
                excused[:, place.start + k] = open_[:, k] & near
                randoms = np.array([*map(next_random, randoms.tolist())])
        else:
            at, best = place.start, made.outputs.reshape(got.shape)[:, place.start].astype(int)
            for row in np.flatnonzero(~right[:, at] & open_.any(axis=1)).tolist():
                own_options = options[row, at], margins[row], temperatures[row], randoms[row]
                given = logits[row], made.scores[row, own], best[row], open_[row], own_options
                excused[row, at] = got[row, at] in _near_choices(*given)
            randoms = np.array([*map(next_random, randoms.tolist())]) if build.mixed else randoms
    return wanted, right, excused


def _near_draws(logits: Doubles, temperatures: Doubles, randoms: Doubles) -> Flags:
    """Where rounding could press a button or leave it."""
    ends = []
    for nudge in (-TOLERANCE, TOLERANCE):
        lead = (logits + nudge * (1 + np.abs(logits))) / np.maximum(temperatures, 1e-30)
        drawn = randoms - nudge * ((randoms > 0) & (randoms < 1)) < activate(lead, "sigmoid")
        ends.append(np.where(np.abs(lead) >= FARTHEST, lead > 0, drawn))
    return np.asarray(ends[0] != ends[1])


def _near_choices(
    logits: Doubles, scores: Doubles, best: int, open_: Flags, options: tuple[float, ...]
) -> Iterator[int]:
    """The actions that rounding could lead to."""
    near = np.isclose(scores, scores[best], rtol=TOLERANCE, atol=1e-6)
    near &= np.isclose(logits, logits[best], rtol=TOLERANCE, atol=TOLERANCE)
    current, margin, temperature, random = options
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
    count = len(record.state)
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
