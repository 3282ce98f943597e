"""What a decision means. This is the reference that every export follows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, compress
from typing import Any

import numpy as np

from npcbrain.brain.dice import SIDES, outcome
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.expressions.tree import Holds, Node, Rule
from npcbrain.brain.fields import Doubles, Flags, Floats, Indices, float32, shortest
from npcbrain.brain.guards import clamped, masked
from npcbrain.brain.heads import (
    Axis,
    Head,
    Pick,
    Section,
    action_sets,
    output_rules,
    picks_of,
    result_outputs,
    sections,
)
from npcbrain.brain.items import Items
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


def permitted_outputs(record: Record, states: Floats, mode: Arithmetic | None = None) -> Flags:
    """[rows, state] → [rows, outputs]."""
    permitted = np.ones((len(states), len(record.head.outputs)), bool)
    holds, each = (mode.holds, mode.for_each) if mode else (Rule.holds, Node.evaluate)
    for pick, section in picks_of(record.head):
        permitted[:, section.outputs] = pick.permitted(states, each)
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
    sets = action_sets(record.head)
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
    for own in action_sets(record.head) if record.always else ():
        free[insisted[:, own].any(axis=1), own] = False
    return free


def overruled_rows(record: Record, states: Floats, targets: np.ndarray[Any, Any]) -> Flags:
    """[rows]: an `always` rule takes an action or presses a button that the target does not."""
    if not record.always:
        return np.zeros(len(states), bool)
    insisted = insisted_outputs(record, states, permitted_outputs(record, states))
    return np.asarray((insisted & ~record.head.taken(targets)).any(axis=1))


class Arithmetic:
    """What the integer mode works out in its own way. The rest of a decision is alike in both."""

    one: Any = 1.0  # as a temperature

    def __init__(self, record: Record, parts: list[Section]) -> None:
        self.record, self.sections = record, parts

    def holds(self, rule: Rule, states: Any) -> Flags:
        return rule.holds(states)

    def for_each(self, tree: Node, states: Any, items: Items) -> Any:
        return tree.evaluate(states, items)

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
        """One of `RANDOM_STEPS`, which float32 holds exactly, so that all languages go on alike."""
        return (roll * RANDOM_STEPS // SIDES + 0.5) / RANDOM_STEPS

    def next_random(self, random: Any) -> Any:
        """For the next group or button, so that the caller's one number serves a decision."""
        whole = min(max(int(random * RANDOM_STEPS), 0), RANDOM_STEPS - 1)
        return ((whole * RANDOM_FACTOR + RANDOM_SHIFT) % RANDOM_STEPS + 0.5) / RANDOM_STEPS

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
    permitted = permitted_outputs(record, states, mode)
    possible = permitted & ~broken[:, None]
    if mask is not None:
        for _, head, own, _ in mode.sections:
            if head.discrete and not isinstance(head, Pick):
                possible[:, own] &= mask[..., own]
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
        if isinstance(head, Pick):
            made = head.choose(logits[:, own], scores[:, own], free[:, own])
            made[gave_up], falls = head.fallback, gave_up
            if not record.layers:
                scores[:, own] = mode.score(permitted[:, own], 1)
        elif head.exclusive:
            shares = np.where(insisted[:, own], SIDES, chances[:, own])
            ruled, by_net = shares.any(axis=1), open_[:, own].any(axis=1)
            falls = np.asarray(~ruled & ~by_net)
            made[ruled] = shares[ruled].argmax(axis=1)
            [fallback], spare = head.fallback_results, allowed[falls, own].argmax(axis=1)
            made[falls] = np.where(barred[falls, own.start + fallback], spare, fallback)
            if record.rows:
                shares[falls, made[falls]] = SIDES
                shares = shares[~by_net]
                scores[~by_net, own] = mode.score(shares, shares.sum(axis=1, keepdims=True))
        elif head.discrete:
            shares = np.where(insisted[:, own] | pressed[:, own], SIDES, chances[:, own])
            made |= shares > SIDES / 2
            if record.rows:
                scores[:, own] = np.where(open_[:, own], scores[:, own], mode.score(shares, SIDES))
        else:
            axes: Sequence[Any] = head.outputs
            for at, axis in enumerate(axes):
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
    outputs = record.head.joined(parts)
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
            results[result] = outcome(chances, roll()) if head.exclusive else roll() < chances[0]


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

    With a margin above 0, an open `current` action stays unless the best one's score beats its
    score by more than the margin. Otherwise a temperature above 0 draws one. Each set of actions,
    and then each button, takes a random number in turn, needed or not.
    """
    results: list[float] = np.atleast_1d(made.outputs[row]).tolist()
    for _, head, own, place in mode.sections:
        if isinstance(head, Pick):
            continue
        logits, scores, open_ = (
            x[row, own].tolist() for x in (made.logits, made.scores, made.open)
        )
        if head.exclusive:
            best, held = int(results[place.start]), current[place.start]
            if (
                held is not None
                and margin > 0
                and open_[held]
                and scores[best] - scores[held] <= margin
            ):
                results[place.start] = held
            elif temperature > 0 and any(open_):
                results[place.start] = mode.draw(best, logits, open_, temperature, random)
            random = mode.next_random(random)
        elif head.discrete and temperature > 0:
            for result, (logit, free) in enumerate(zip(logits, open_, strict=True), place.start):
                if free:
                    results[result] = mode.presses(logit, temperature, random)
                random = mode.next_random(random)
    return results


def played(
    mode: Arithmetic,
    made: Decisions,
    row: int,
    roll: Callable[[], int] | None,
    options: Sequence[Any] = (),
) -> tuple[list[float], Sequence[Any]]:
    """A row's results with a character's dice, and the options of `vary_results` that gave them.

    With no dice, `random` draws a table's chances.
    """
    current, margin, temperature, random = options or ([None] * len(mode.sections), 0, 0, 0)
    number: Any = random

    def stated_roll() -> int:
        nonlocal number
        rolled, number = min(int(number * SIDES), SIDES - 1), mode.next_random(number)
        return rolled

    if roll and mode.record.sample:
        drawn = mode.random(roll())
        temperature, random = (temperature, random) if temperature > 0 else (mode.one, drawn)
    results = vary_results(mode, made, row, current, margin, temperature, random)
    if mode.record.rows:
        draw_chances(mode.record, made, row, results, roll or stated_roll)
    return results, (current, margin, temperature, random)


class Decision:
    """One decision. Scores and forbidden outputs are worked out when they are asked for."""

    __slots__ = ("_logits", "_made", "_network", "_output", "in_range", "row", "state")

    def __init__(
        self,
        network: Network,
        state: Floats,
        output: int | list[float],
        in_range: bool,
        logits: Doubles | None,
        row: int | None,
        made: Decisions | None = None,
    ) -> None:
        """The shortcut has not `made` all of it. It has `logits` only where it asked the net."""
        self._network = network
        self.state = state  # the raw inputs, and then what each memory read
        self._output = output
        self.in_range = in_range
        self._logits = logits
        self.row = row  # the line of the table's row that decided; of several, the first
        self._made = made

    @property
    def results(self) -> list[float]:
        """Each set's action as its index, then each button and each axis."""
        return [self._output] if isinstance(self._output, int) else self._output

    @property
    def index(self) -> int:
        """The action's number, from 0."""
        if isinstance(self._output, int):
            return self._output
        if not self._has_action:
            kind = "groups" if self.groups else self._network.sections[0].head.field
            raise AttributeError(f"This brain has {kind} and no one action: read .{kind}")
        return int(self._output[0])

    @property
    def _has_action(self) -> bool:
        groups = list(self.groups)
        return len(groups) == 1 or groups[:1] == ["action"]

    @property
    def action(self) -> str:
        index = self.index
        return self._network.sections[0].head.outputs[index].name

    @property
    def groups(self) -> dict[str, str]:
        """The action of each group. A task's plain actions are the group `action`."""
        return self._choices("actions")

    @property
    def picks(self) -> dict[str, int | None]:
        """The index of each pick's item in its list, or None where no item is allowed."""
        return self._choices("picks")

    def _choices(self, field: str) -> dict[str, Any]:
        parts = (each for each in self._network.sections if each.head.field == field)
        return {name: head.shown(self.results[place.start]) for name, head, _, place in parts}

    @property
    def buttons(self) -> dict[str, bool]:
        """Whether each is down. Empty for a brain that has no buttons."""
        return {name: bool(value) for name, value in self._results_of("buttons").items()}

    @property
    def axes(self) -> dict[str, float]:
        """Empty for a brain that has no axes."""
        return self._results_of("axes")

    def _results_of(self, field: str) -> dict[str, float]:
        for _, head, _, place in self._network.sections:
            if head.field == field:
                return dict(zip(head.names, self.results[place], strict=True))
        return {}

    def _logit_array(self) -> Doubles:
        return self._network.logits(self.state[None])[0] if self._logits is None else self._logits

    @property
    def logits(self) -> dict[str, float]:
        return self._named(self._logit_array())

    @property
    def scores(self) -> dict[str, float]:
        """Each output after the last activation. For a risk neuron these are chances."""
        if self._made:
            return self._named(self._made.scores[0])
        if self._network.record.rows:
            return self._named(np.eye(len(self._network.names))[self.index])
        return self._named(self._network.scores(self._logit_array()))

    @property
    def fell_back(self) -> bool:
        return bool(self._made and self._made.fell_back[0])

    @property
    def forbidden(self) -> list[str]:
        """The outputs whose own rule does not hold in this state."""
        permitted = permitted_outputs(self._network.record, self.state[None])
        return [name for name, holds in self._named(permitted[0]).items() if not holds]

    @property
    def insisted(self) -> list[str]:
        """The outputs that an `always` rule took."""
        if self._made:
            return list(compress(self._network.names, self._made.insisted[0]))
        return [self.action] if self._logits is None and not self.row else []

    def _named(self, values: Any) -> dict[str, float]:
        """Of a pick's outputs, only those of the items that are there."""
        named = dict(zip(self._network.names, values.tolist(), strict=True))
        for pick, _ in picks_of(self._network.head):
            for name in pick.names[pick.of.present(self.state[None]).sum() :]:
                del named[name]
        return named

    def as_dict(self) -> dict[str, Any]:
        """What `npcbrain decide --json` prints."""
        record = self._network.record
        keys = {
            "action": self._has_action,
            "index": self._has_action,
            "groups": self.groups.keys() - {"action"},
            "picks": self.picks,
            "buttons": self.buttons,
            "axes": self.axes,
            **dict.fromkeys(("scores", "in_range", "forbidden", "fell_back"), True),
            "row": record.rows,
            "insisted": record.always,
        }
        shown = {key: getattr(self, key) for key, applies in keys.items() if applies}
        if self.axes:
            shown["axes"] = {name: shortest(value) for name, value in self.axes.items()}
        return shown

    def __repr__(self) -> str:
        return f"Decision({', '.join(f'{k}={v!r}' for k, v in self.as_dict().items())})"
