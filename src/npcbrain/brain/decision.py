"""What a decision means. This is the reference that every export follows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import Doubles, Flags, Floats, Indices, float32, shortest
from npcbrain.brain.heads import AxesHead, ButtonsHead, ChoiceHead, Head, RiskHead, output_rules
from npcbrain.brain.network import Network
from npcbrain.brain.record import Record

# An action that lies this many temperatures below the best is never drawn. Its share would be
# finer than a 32-bit random number, and languages differ on when it becomes 0.
FARTHEST = 16


@dataclass(frozen=True)
class Decisions:
    """The decisions for many states."""

    # Action indices [rows], button flags [rows, buttons] or axis values [rows, axes].
    outputs: np.ndarray[Any, Any]
    logits: Doubles  # [rows, outputs], before the last activation; 0 where an input is NaN
    scores: Doubles  # [rows, outputs], after it; 0 where an input is NaN
    permitted: Flags  # [rows, outputs]: the output's own rule holds
    in_range: Flags  # [rows]
    fell_back: Flags  # [rows]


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


def permitted_outputs(record: Record, states: Floats) -> Flags:
    """[rows, inputs] → [rows, outputs]."""
    permitted = np.ones((len(states), len(record.head.outputs)), bool)
    for index, rule in enumerate(output_rules(record.head)):
        if rule:
            permitted[:, index] = rule.holds(states)
    return permitted


def best_actions(head: ChoiceHead, logits: Doubles, allowed: Flags | bool = True) -> Indices:
    """[rows, actions] → [rows]: the first allowed action with the highest logit."""
    open_logits = np.where(allowed, logits, -np.inf)
    if isinstance(head, RiskHead):
        accepted = open_logits[:, head.accept] > open_logits[:, 1 - head.accept]
        return np.where(accepted, head.accept, 1 - head.accept)
    return np.asarray(open_logits.argmax(axis=1))


def choose(
    head: Head, logits: Doubles, scores: Doubles, allowed: Flags | bool
) -> np.ndarray[Any, Any]:
    """The outputs, before any fallback."""
    if isinstance(head, AxesHead):
        fields = [(axis.min, axis.max, axis.offset, axis.factor) for axis in head.axes]
        low, high, offset, factor = np.array(fields, np.float32).T
        return np.asarray(np.clip(offset + scores * factor, low, high))
    if isinstance(head, ButtonsHead):
        return (logits > [button.cut for button in head.buttons]) & allowed
    return best_actions(head, logits, allowed)


def decide_states(
    record: Record, network: Network, states: Floats, mask: Flags | None
) -> Decisions:
    """`states` is [rows, inputs]; the caller's `mask` is [outputs] or [rows, outputs]."""
    head = record.head
    broken = np.asarray(np.isnan(states).any(axis=1))
    in_range = network.encoder.in_range(states)
    logits = network.logits(np.where(broken[:, None], network.encoder.low, states))
    scores = network.scores(logits)
    logits[broken] = scores[broken] = 0.0
    permitted = permitted_outputs(record, states)
    allowed = permitted if mask is None else permitted & mask
    fell_back = ~in_range if record.out_of_range == "fallback" else broken

    outputs = choose(head, logits, scores, allowed)
    if isinstance(head, ChoiceHead):
        fell_back = fell_back | ~allowed.any(axis=1)
        outputs[fell_back] = head.fallback
    else:
        rest = [float32(axis.rest) for axis in head.axes] if isinstance(head, AxesHead) else False
        outputs[fell_back] = rest
    return Decisions(outputs, logits, scores, permitted, in_range, np.asarray(fell_back))


def vary(
    best: int,
    logits: Sequence[float],
    scores: Sequence[float],
    allowed: Sequence[bool],
    current: int | None,
    margin: float,
    temperature: float,
    random: float,
) -> int:
    """Steady or less predictable play. It applies only where the fallback was not taken.

    With a margin above 0, an allowed `current` action stays unless the best one's score beats its
    score by more than the margin. Otherwise, with a temperature above 0, each allowed action gets
    a share `exp(logit / temperature)` of [0, 1), in order, and `random` falls into one. One that is
    `FARTHEST` behind gets none, and a `random` of 1 falls into the last.
    """
    holding = current is not None and margin > 0 and allowed[current]
    if current is not None and holding and scores[best] - scores[current] <= margin:
        return current
    drawn = best
    if temperature > 0:
        gaps = ((logits[best] - logit) / temperature for logit in logits)
        pairs = zip(gaps, allowed, strict=True)
        shares = [math.exp(-gap) if open_ and gap < FARTHEST else 0.0 for gap, open_ in pairs]
        *starts, total = accumulate(shares, initial=0.0)
        for index, (start, share) in enumerate(zip(starts, shares, strict=True)):
            if share > 0 and start <= max(random, 0.0) * total:
                drawn = index
    return drawn


class Decision:
    """One decision. Scores and forbidden outputs are worked out when they are asked for."""

    __slots__ = ("_logits", "_maker", "_output", "_state", "fell_back", "in_range")

    def __init__(
        self,
        maker: tuple[Record, Network, tuple[str, ...]],
        state: Floats,
        logits: Doubles,
        output: Any,
        in_range: bool = True,
        fell_back: bool = False,
    ) -> None:
        self._maker = maker
        self._state = state
        self._logits = logits
        self._output = output
        self.in_range = in_range
        self.fell_back = fell_back

    @property
    def index(self) -> int:
        """The action's number, from 0."""
        if not isinstance(self._output, int):
            kind = self._maker[0].head.kind
            raise AttributeError(f"This brain has {kind} and no one action: read .{kind}")
        return self._output

    @property
    def action(self) -> str:
        return self._maker[2][self.index]

    @property
    def buttons(self) -> dict[str, bool]:
        """Whether each is down. Empty for a brain that has no buttons."""
        return self._named(self._output) if self._maker[0].head.kind == "buttons" else {}

    @property
    def axes(self) -> dict[str, float]:
        """Empty for a brain that has no axes."""
        return self._named(self._output) if self._maker[0].head.kind == "axes" else {}

    @property
    def logits(self) -> dict[str, float]:
        return self._named(self._logits)

    @property
    def scores(self) -> dict[str, float]:
        """Each output after the last activation. For a risk neuron these are chances."""
        if self.fell_back and np.isnan(self._state).any():
            return self.logits
        return self._named(self._maker[1].scores(self._logits))

    @property
    def forbidden(self) -> list[str]:
        """The outputs whose own rule does not hold in this state."""
        permitted = self._named(permitted_outputs(self._maker[0], self._state[None])[0])
        return [name for name, holds in permitted.items() if not holds]

    def _named(self, values: np.ndarray[Any, Any]) -> dict[str, Any]:
        return dict(zip(self._maker[2], values.tolist(), strict=True))

    def as_dict(self) -> dict[str, Any]:
        """What `npcbrain decide --json` prints."""
        taken: dict[str, Any] = {"buttons": self.buttons}
        if isinstance(self._output, int):
            taken = {"action": self.action, "index": self.index}
        elif self.axes:
            taken = {"axes": {name: shortest(value) for name, value in self.axes.items()}}
        return taken | {
            "scores": self.scores,
            "in_range": self.in_range,
            "forbidden": self.forbidden,
            "fell_back": self.fell_back,
        }

    def __repr__(self) -> str:
        return f"Decision({', '.join(f'{k}={v!r}' for k, v in self.as_dict().items())})"
