"""What a decision means. This is the reference that every export follows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from npcbrain.brain.dice import SIDES, outcome
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.expressions.tree import Holds, Rule
from npcbrain.brain.fields import Doubles, Flags, Floats, Indices, float32, shortest
from npcbrain.brain.guards import clamped, masked
from npcbrain.brain.heads import (
    Axis,
    ButtonsHead,
    ChoiceHead,
    Head,
    MixedHead,
    Section,
    output_rules,
    result_outputs,
    sections,
)
from npcbrain.brain.network import Network
from npcbrain.brain.record import Record
from npcbrain.brain.rows import Ruling, apply_rows, fitting_rows

# An action that lies this many temperatures below the best is never drawn. Its share would be
# finer than a 32-bit random number, and languages differ on when it becomes 0.
FARTHEST = 16
# One random number gives the next by (n * 251 + 13849) % 65536, which is exact in float32.
RANDOM_STEPS, RANDOM_FACTOR, RANDOM_SHIFT = 65536, 251, 13849


@dataclass(frozen=True)
class Decisions:
    """The decisions for many states. Where a row draws, they hold its likeliest outcome."""

    # Action indices [rows], button flags [rows, buttons], axis values [rows, axes], or the
    # results of a mixed head [rows, results].
    outputs: np.ndarray[Any, Any]
    logits: Doubles  # [rows, outputs], before the last activation; 0 in a broken state
    # [rows, outputs], after it; 0 in a broken state. Where a brain with a table decides a result
    # without its net, they are the chance of each outcome, and 0 for an axis.
    scores: Doubles
    permitted: Flags  # [rows, outputs]: the output's own rule holds
    in_range: Flags  # [rows]
    fell_back: Flags  # [rows]: all of the decision, or one of its groups
    insisted: Flags  # [rows, outputs]: an `always` rule took it
    open: Flags  # [rows, outputs]: the net was free to take it
    barred: Flags  # [rows, outputs]: it is allowed, but an expectation keeps it from being taken
    rows: Indices  # [rows, results]: the index of the table's row whose turn it was, or -1
    chances: Indices  # [rows, outputs], out of `SIDES`: where that row left nothing open; else 0


def as_flags(allowed: Any, names: Sequence[str]) -> Flags:
    """A caller's mask, [outputs] or [rows, outputs]. A list of indices must not pass for one."""
    try:
        given = np.asarray(allowed)
    except ValueError:  # Its rows differ in length.
        given = np.zeros(())
    is_flag = given.dtype.kind == "b" or (
        given.dtype.kind in "iuf" and np.isin(given, (0, 1)).all()
    )
    if given.shape[-1:] != (len(names),) or not is_flag:
        raise UserError(
            f"`allowed` needs names, or a flag each for {listing(names)}: true, false, 1 or 0."
        )
    return given.astype(bool, copy=False)


def permitted_outputs(record: Record, states: Floats, holds: Holds = Rule.holds) -> Flags:
    """[rows, state] → [rows, outputs]."""
    permitted = np.ones((len(states), len(record.head.outputs)), bool)
    for index, rule in enumerate(output_rules(record.head)):
        if rule:
            permitted[:, index] = holds(rule, states)
    return permitted


def insisted_outputs(
    record: Record, states: Floats, allowed: Flags, holds: Holds = Rule.holds
) -> Flags:
    """[rows, outputs]: of each set of actions the first that an `always` rule takes, and each
    button that one presses. A rule whose output is not `allowed` is passed over."""
    insisted = np.zeros_like(allowed)
    sets = [s.outputs for s in sections(record.head) if isinstance(s.head, ChoiceHead)]
    for always in record.always:
        applies = holds(always.when, states) & allowed[:, always.then]
        for outputs in sets:
            if outputs.start <= always.then < outputs.stop:
                applies &= ~insisted[:, outputs].any(axis=1)
        insisted[:, always.then] |= applies
    return insisted


def open_to_net(record: Record, states: Floats) -> Flags:
    """[rows, outputs]: what its rules and its table would leave a net free to take."""
    permitted = permitted_outputs(record, states)
    free = _free(record, permitted, insisted_outputs(record, states, permitted))
    return _ruling(record, states, free, None).open


def _free(record: Record, allowed: Flags, insisted: Flags) -> Flags:
    free = allowed & ~insisted
    for _, head, own, _ in sections(record.head) if record.always else ():
        if isinstance(head, ChoiceHead):
            free[insisted[:, own].any(axis=1), own] = False
    return free


def overruled_rows(record: Record, states: Floats, targets: np.ndarray[Any, Any]) -> Flags:
    """[rows]: an `always` rule takes an action or presses a button that the target does not."""
    if not record.always:
        return np.zeros(len(states), bool)
    insisted = insisted_outputs(record, states, permitted_outputs(record, states))
    for each in sections(record.head):
        own = each.of(targets)
        if own.ndim == 1:
            own = own[:, None] == np.arange(len(each.head.outputs))
        insisted[:, each.outputs] &= own == 0
    return np.asarray(insisted.any(axis=1))


class Arithmetic:
    """What the integer mode works out in its own way. The rest of a decision is alike in both."""

    one: Any = 1.0  # as a temperature

    def __init__(self, record: Record, parts: list[Section]) -> None:
        self.record, self.sections = record, parts

    def holds(self, rule: Rule, states: Any) -> Flags:
        return rule.holds(states)

    def choose(self, head: Head, logits: Any, scores: Any, allowed: Flags) -> Any:
        return head.choose(logits, scores, allowed)

    def score(self, shares: Any, total: Any) -> Any:
        return shares / total

    def axis(self, output: int, values: Doubles) -> Any:
        """What a row or the fallback gives an axis."""
        return values

    def clamped(self, output: int, spec: Axis, states: Any, values: Any) -> Any:
        return clamped(self.record.guards, output, spec, states, values)

    def random(self, roll: int) -> Any:
        return (roll + 0.5) / SIDES

    def next_random(self, random: Any) -> Any:
        return next_random(random)

    def draw(self, best: int, logits: Any, allowed: Any, temperature: Any, random: Any) -> int:
        """Each allowed action gets a share `exp(logit / temperature)` of [0, 1), in order, and
        `random` falls into one. One that is `FARTHEST` behind gets none; 1 falls into the last."""
        gaps = [(logits[best] - logit) / temperature for logit in logits]
        pairs = zip(gaps, allowed, strict=True)
        shares = [math.exp(-gap) if open_ and gap < FARTHEST else 0.0 for gap, open_ in pairs]
        *starts, total = accumulate(shares, initial=0.0)
        for index, (start, share) in enumerate(zip(starts, shares, strict=True)):
            if share > 0 and start <= max(random, 0.0) * total:
                best = index
        return best

    def presses(self, logit: Any, temperature: Any, random: Any) -> bool:
        """Whether `random` lies below `sigmoid(logit / temperature)`. From `FARTHEST` on, a button
        is always down or always up."""
        lead = logit / temperature
        return bool(lead > 0 if abs(lead) >= FARTHEST else random < 1 / (1 + math.exp(-lead)))


def decide_states(
    record: Record,
    network: Network,
    states: Floats,
    mask: Flags | None,
    fitting: Iterator[tuple[int, Flags]] | None = None,
) -> Decisions:
    """`states` is [rows, state]; the caller's `mask` is [outputs] or [rows, outputs].

    `fitting` stands for `fitting_rows`.
    """
    encoder = network.encoder
    values = encoder.values(states)
    broken = encoder.broken(values)
    in_range = encoder.in_range(states) & ~broken
    logits = network.forward(encoder.encode(np.where(broken[:, None], encoder.low, values)))
    mode, scores = Arithmetic(record, network.sections), network.scores(logits)
    return settle(mode, states, broken, in_range, logits, scores, mask, fitting)


def settle(
    mode: Arithmetic,
    states: Any,
    broken: Flags,
    in_range: Flags,
    logits: Any,
    scores: Any,
    mask: Flags | None,
    fitting: Iterator[tuple[int, Flags]] | None = None,
) -> Decisions:
    """A broken state falls back. Otherwise the guards narrow what is allowed. Then `always` comes
    first, then `out_of_range`, the table's rows and the net."""
    record = mode.record
    permitted = permitted_outputs(record, states, mode.holds)
    possible = permitted & ~broken[:, None]
    if mask is not None:
        possible &= mask | [isinstance(output, Axis) for output in record.head.outputs]
    allowed, pressed = possible, np.zeros_like(possible)
    if record.guards:
        allowed, pressed = masked(record.guards, record.head, states, possible, mode.holds)
    insisted = insisted_outputs(record, states, allowed, mode.holds)
    gave_up = ~in_range if record.out_of_range == "fallback" else broken
    free = _free(record, allowed, insisted) & ~(gave_up[:, None] | pressed)
    ruling = _ruling(record, states, free, fitting, mode.holds)
    open_ = ruling.open if record.layers else np.zeros_like(free)
    barred, chances = possible & ~allowed, ruling.chances

    parts, fell_back = [], np.zeros(len(states), bool)
    for _, head, own, _ in mode.sections:
        made = mode.choose(head, logits[:, own], scores[:, own], open_[:, own])
        # With no net, a result for which no row speaks falls back.
        falls = gave_up | (ruling.open[:, own] & ~open_[:, own]).any(axis=1)
        if isinstance(head, ChoiceHead):
            shares = np.where(insisted[:, own], SIDES, chances[:, own])
            ruled, by_net = shares.any(axis=1), open_[:, own].any(axis=1)
            falls = np.asarray(~ruled & ~by_net)
            made[ruled] = shares[ruled].argmax(axis=1)
            spare = allowed[falls, own].argmax(axis=1)
            made[falls] = np.where(barred[falls, own.start + head.fallback], spare, head.fallback)
            if record.rows:
                shares[falls, made[falls]] = SIDES
                shares = shares[~by_net]
                scores[~by_net, own] = mode.score(shares, shares.sum(axis=1, keepdims=True))
        elif isinstance(head, ButtonsHead):
            shares = np.where(insisted[:, own] | pressed[:, own], SIDES, chances[:, own])
            made |= shares > SIDES / 2
            if record.rows:
                scores[:, own] = np.where(open_[:, own], scores[:, own], mode.score(shares, SIDES))
        else:
            for at, axis in enumerate(head.axes):
                output, given = own.start + at, ruling.values[:, own.start + at]
                given = mode.axis(output, np.where(np.isnan(given), float32(axis.rest), given))
                made[:, at] = np.where(open_[:, output], made[:, at], given)
                if record.guards:
                    held = mode.clamped(output, axis, states, made[:, at])
                    made[:, at] = np.where(broken, made[:, at], held)
            if record.rows:
                scores[:, own] *= open_[:, own]
        parts.append(made)
        fell_back |= falls
    logits[broken] = scores[broken] = 0.0
    outputs = np.column_stack(parts) * 1.0 if isinstance(record.head, MixedHead) else parts[0]
    flags = permitted, in_range, fell_back, insisted, open_, barred
    return Decisions(outputs, logits, scores, *flags, ruling.rows, chances)


def _ruling(
    record: Record,
    states: Floats,
    free: Flags,
    fitting: Iterator[tuple[int, Flags]] | None,
    holds: Holds = Rule.holds,
) -> Ruling:
    if record.rows:
        fitting = fitting or fitting_rows(record.rows, states, holds)
        return apply_rows(record.rows, record.head, fitting, free)
    no_rows = np.full((len(states), sections(record.head)[-1].results.stop), -1)
    return Ruling(no_rows, free, np.zeros(free.shape, np.int64), np.full(free.shape, np.nan))


def draw_chances(
    record: Record, made: Decisions, row: int, results: list[float], roll: Callable[[], int]
) -> None:
    """Changes a state's `results`: each whose turn fell to a cell with chances takes one roll."""
    assert record.rows
    for result, (head, own) in enumerate(result_outputs(record.head)):
        index = made.rows[row, result]
        if index >= 0 and record.rows.rows[index].then[result].is_drawn:
            chances = made.chances[row, own].tolist()
            chooses = isinstance(head, ChoiceHead)
            results[result] = outcome(chances, roll()) if chooses else roll() < chances[0]


def stated_rolls(random: float) -> Callable[[], int]:
    """In place of dice, from a caller's number in [0, 1]."""

    def roll() -> int:
        nonlocal random
        number, random = min(int(random * SIDES), SIDES - 1), next_random(random)
        return number

    return roll


def next_random(random: float) -> float:
    """For the next group or button, so that one number from the caller serves a whole decision."""
    whole = min(max(int(random * RANDOM_STEPS), 0), RANDOM_STEPS - 1)
    return ((whole * RANDOM_FACTOR + RANDOM_SHIFT) % RANDOM_STEPS + 0.5) / RANDOM_STEPS


def vary_results(
    mode: Arithmetic,
    made: Decisions,
    row: int,
    current: Sequence[int | None],
    margin: float,
    temperature: float,
    random: float,
) -> list[float]:
    """A row's results under the options. `current` has an action, or None, for each set of them.

    Each set of actions, and then each button, takes a random number in turn, needed or not.
    """
    results: list[float] = np.atleast_1d(made.outputs[row]).tolist()
    for _, head, own, place in mode.sections:
        logits, scores, open_ = (
            x[row, own].tolist() for x in (made.logits, made.scores, made.open)
        )
        if isinstance(head, ChoiceHead):
            best = int(results[place.start])
            options = current[place.start], margin, temperature, random
            results[place.start] = vary(mode, best, logits, scores, open_, *options)
            random = mode.next_random(random)
        elif isinstance(head, ButtonsHead) and temperature > 0:
            for result, (logit, free) in enumerate(zip(logits, open_, strict=True), place.start):
                if free:
                    results[result] = mode.presses(logit, temperature, random)
                random = mode.next_random(random)
    return results


def vary(
    mode: Arithmetic,
    best: int,
    logits: Sequence[float],
    scores: Sequence[float],
    allowed: Sequence[bool],
    current: int | None,
    margin: float,
    temperature: float,
    random: float,
) -> int:
    """Steady or less predictable play. Where no action is `allowed`, `best` stays.

    With a margin above 0, an allowed `current` action stays unless the best one's score beats its
    score by more than the margin. Otherwise a temperature above 0 draws one.
    """
    holding = current is not None and margin > 0 and allowed[current]
    if current is not None and holding and scores[best] - scores[current] <= margin:
        return current
    if temperature > 0 and any(allowed):
        return mode.draw(best, logits, allowed, temperature, random)
    return best


def played(
    mode: Arithmetic,
    made: Decisions,
    row: int,
    roll: Callable[[], int],
    options: Sequence[Any] = (),
) -> tuple[list[float], Sequence[Any]]:
    """A row's results with a character's dice, and the options of `vary_results` that gave them."""
    current, margin, temperature, random = options or ([None] * len(mode.sections), 0, 0, 0)
    if mode.record.sample:
        drawn = mode.random(roll())
        temperature, random = (temperature, random) if temperature > 0 else (mode.one, drawn)
    results = vary_results(mode, made, row, current, margin, temperature, random)
    if mode.record.rows:
        draw_chances(mode.record, made, row, results, roll)
    return results, (current, margin, temperature, random)


class Decision:
    """One decision. Scores and forbidden outputs are worked out when they are asked for."""

    __slots__ = (
        *("_insisted", "_logits", "_maker", "_output", "_scores"),
        *("fell_back", "in_range", "row", "state"),
    )

    def __init__(
        self,
        maker: tuple[Record, Network, tuple[str, ...]],
        state: Floats,
        logits: Doubles | None,
        output: int | list[float],
        in_range: bool = True,
        fell_back: bool = False,
        insisted: Sequence[int] = (),
        row: int | None = None,
        scores: Doubles | None = None,
    ) -> None:
        """With no `logits`, a row has taken its one action, and the net was not asked."""
        self._maker = maker
        self.state = state  # the raw inputs, and then what each memory read
        self._logits = logits
        self._output = output
        self.in_range = in_range
        self.fell_back = fell_back
        self._insisted = insisted
        self.row = row  # the line of the table's row that decided; of several, the first
        self._scores = scores

    @property
    def results(self) -> list[float]:
        """Each set's action as its index, then each button and each axis."""
        return [self._output] if isinstance(self._output, int) else self._output

    @property
    def index(self) -> int:
        """The action's number, from 0."""
        if isinstance(self._output, int):
            return self._output
        if len(groups := self.groups) != 1 and next(iter(groups), "") != "action":
            kind = "groups" if groups else self._maker[1].sections[0].name
            raise AttributeError(f"This brain has {kind} and no one action: read .{kind}")
        return int(self._output[0])

    @property
    def action(self) -> str:
        index = self.index
        return self._maker[1].sections[0].head.outputs[index].name

    @property
    def groups(self) -> dict[str, str]:
        """The action of each group. A task's plain actions are the group `action`."""
        return {
            name: head.actions[int(self.results[place.start])].name
            for name, head, _, place in self._maker[1].sections
            if isinstance(head, ChoiceHead)
        }

    @property
    def buttons(self) -> dict[str, bool]:
        """Whether each is down. Empty for a brain that has no buttons."""
        return {name: bool(value) for name, value in self._results_of("buttons").items()}

    @property
    def axes(self) -> dict[str, float]:
        """Empty for a brain that has no axes."""
        return self._results_of("axes")

    def _results_of(self, kind: str) -> dict[str, float]:
        for _, head, own, place in self._maker[1].sections:
            if head.kind == kind:
                return dict(zip(self._maker[2][own], self.results[place], strict=True))
        return {}

    @property
    def logits(self) -> dict[str, float]:
        if self._logits is None:
            self._logits = self._maker[1].logits(self.state[None])[0]
        return self._named(self._logits)

    @property
    def scores(self) -> dict[str, float]:
        """Each output after the last activation. For a risk neuron these are chances."""
        if self._scores is not None:
            return self._named(self._scores)
        if self._logits is None or self.row:
            return self._named(np.eye(len(self._maker[2]))[self.index])
        return self._named(self._maker[1].scores(self._logits))

    @property
    def forbidden(self) -> list[str]:
        """The outputs whose own rule does not hold in this state."""
        permitted = self._named(permitted_outputs(self._maker[0], self.state[None])[0])
        return [name for name, holds in permitted.items() if not holds]

    @property
    def insisted(self) -> list[str]:
        """The outputs that an `always` rule took."""
        return [self._maker[2][index] for index in self._insisted]

    def _named(self, values: np.ndarray[Any, Any]) -> dict[str, Any]:
        return dict(zip(self._maker[2], values.tolist(), strict=True))

    def as_dict(self) -> dict[str, Any]:
        """What `npcbrain decide --json` prints."""
        record, groups = self._maker[0], self.groups
        taken: dict[str, Any] = {}
        if len(groups) == 1 or next(iter(groups), "") == "action":
            taken = {"action": self.action, "index": self.index}
        parts = {
            "groups": groups if set(groups) - {"action"} else {},
            "buttons": self.buttons,
            "axes": {name: shortest(value) for name, value in self.axes.items()},
        }
        taken |= {key: part for key, part in parts.items() if part}
        taken |= {
            "scores": self.scores,
            "in_range": self.in_range,
            "forbidden": self.forbidden,
            "fell_back": self.fell_back,
        }
        taken |= {"row": self.row} if record.rows else {}
        return taken | ({"insisted": self.insisted} if record.always else {})

    def __repr__(self) -> str:
        return f"Decision({', '.join(f'{k}={v!r}' for k, v in self.as_dict().items())})"
