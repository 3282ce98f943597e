"""One way to compare and name decisions, whether they are actions, buttons or axes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from npcbrain.audit.space import Space, distinct
from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import Decisions, best_actions
from npcbrain.brain.fields import Doubles, Flags, Floats, shortest
from npcbrain.brain.heads import AxesHead, ButtonsHead, ChoiceHead
from npcbrain.brain.network import activate

Outputs = np.ndarray[Any, Any]  # action indices [rows], or [rows, buttons or axes]
Shown = str | list[str] | dict[str, float]  # an action, the buttons that are down, or the axes

CLOSE_MARGIN = 0.1
AXIS_TOLERANCE = 0.1  # two values of an axis differ when more than this share of its range apart


class Outcomes:
    def __init__(self, brain: Brain) -> None:
        self.brain = brain
        self.head = brain.record.head
        self.names = brain.output_names

    def differ(self, first: Outputs, second: Outputs) -> Flags:
        """[rows]."""
        if isinstance(self.head, AxesHead):
            ranges = np.array([axis.max - axis.min for axis in self.head.axes])
            return np.asarray((np.abs(first - second) > AXIS_TOLERANCE * ranges).any(axis=1))
        unequal = first != second
        return np.asarray(unequal if unequal.ndim == 1 else unequal.any(axis=1))

    def taken(self, outputs: Outputs) -> Flags:
        """[rows, outputs]: the action that is chosen, or the buttons that are down."""
        if isinstance(self.head, ChoiceHead):
            return np.asarray(outputs[:, None] == np.arange(len(self.names)))
        return outputs.astype(bool)

    def unruled(self, made: Decisions) -> Outputs:
        """What the net would do if there were no rules."""
        if isinstance(self.head, ChoiceHead):
            return best_actions(self.head, made.logits)
        if isinstance(self.head, ButtonsHead):
            return made.logits > [button.cut for button in self.head.buttons]
        return made.outputs

    def margins(self, made: Decisions) -> Doubles:
        """[rows]: how clearly each decision won. Infinite where there was no alternative."""
        if isinstance(self.head, ChoiceHead):
            return self._leads(made) / self._usual_lead
        if isinstance(self.head, ButtonsHead):
            return np.asarray(self.button_margins(made).min(axis=1))
        return np.full(len(made.outputs), np.inf)

    def open_scores(self, made: Decisions) -> Doubles:
        """[rows, outputs], -inf where a rule forbids it.

        A softmax is shared out among the others, which a forbidden favourite would leave all at 0.
        """
        scores = made.scores
        if self.brain.record.layers[-1].activation == "softmax" and not made.permitted.all():
            scores = activate(np.where(made.permitted, made.logits, -np.inf), "softmax")
        return np.where(made.permitted, scores, -np.inf)

    def button_margins(self, made: Decisions) -> Doubles:
        """[rows, buttons]."""
        assert isinstance(self.head, ButtonsHead)
        thresholds = [button.threshold for button in self.head.buttons]
        return np.asarray(2 * np.abs(self.open_scores(made) - thresholds))

    def _leads(self, made: Decisions) -> Doubles:
        rows, scores = np.arange(len(made.outputs)), self.open_scores(made)
        won = scores[rows, made.outputs]
        scores[rows, made.outputs] = -np.inf
        return np.asarray(won - scores.max(axis=1))

    @cached_property
    def _usual_lead(self) -> float:
        """A competitive net's scores have no scale, so its leads are measured by their median."""
        if self.brain.record.layers[-1].activation != "linear":
            return 1.0
        states, _ = next(Space(self.brain.record, limit=0, samples=2000).chunks())
        leads = self._leads(self.brain.decide_many(states))
        leads = leads[np.isfinite(leads) & (leads > 0)]
        return float(np.median(leads)) if len(leads) else 1.0

    def show(self, output: Any) -> Shown:
        if isinstance(self.head, ChoiceHead):
            return self.names[int(output)]
        if isinstance(self.head, ButtonsHead):
            return [name for name, down in zip(self.names, output, strict=True) if down]
        return dict(zip(self.names, map(shortest, output), strict=True))

    def state(self, state: Floats) -> dict[str, Any]:
        """By name and ready for JSON, which has no NaN or infinity: those become text."""
        return {
            spec.name: spec.display(value) if math.isfinite(value) else str(value)
            for spec, value in zip(self.brain.record.inputs, state.tolist(), strict=True)
        }

    def cases(self, states: Floats) -> list[dict[str, Any]]:
        """Each state with the brain's decision in it."""
        outputs = self.brain.decide_many(states).outputs
        return [
            {"state": self.state(state), "decision": self.show(output)}
            for state, output in zip(states, outputs, strict=True)
        ]


def value_text(value: Any) -> str:
    """With every digit that its float32 has."""
    return str(shortest(value)).removesuffix(".0") if isinstance(value, float) else str(value)


def amount_text(value: float) -> str:
    """An axis's value: three digits, and never fewer than three decimals."""
    return value_text(round(float(value), 3)) if 1 <= abs(value) < 1e38 else f"{value:.3g}"


def state_text(state: Mapping[str, Any], most: int = 12) -> str:
    """`health 2, knife 1`, cut short after `most` inputs."""
    pairs = [f"{name} {value_text(value)}" for name, value in state.items()]
    return ", ".join(pairs[:most] + ["…"] * (len(pairs) > most))


def decision_text(shown: Shown) -> str:
    if isinstance(shown, dict):
        return ", ".join(f"{name} {amount_text(value)}" for name, value in shown.items())
    return shown if isinstance(shown, str) else " + ".join(shown) or "no button"


class Shortlist:
    """Counts states as they stream by, and keeps only the few with the highest priority."""

    def __init__(self, room: int, inputs: int) -> None:
        self.room = room
        self.count = 0
        self.states: Floats = np.empty((0, inputs), np.float32)
        self.priorities: Doubles = np.empty(0)

    def add(self, states: Floats, chosen: Flags, priorities: Doubles | None = None) -> None:
        """Among equals, the first to come stay. A state that is drawn twice is kept once."""
        self.count += int(np.count_nonzero(chosen))
        priorities = np.zeros(len(states)) if priorities is None else priorities
        if len(self.states) == self.room:
            chosen = chosen & (priorities > self.priorities.min(initial=np.inf))
        merged = np.concatenate([self.priorities, priorities[chosen]])
        states = np.concatenate([self.states, states[chosen]])
        firsts = distinct(states)
        order = firsts[np.argsort(-merged[firsts], kind="stable")[: self.room]]
        self.states, self.priorities = states[order], merged[order]
