"""One way to compare and name decisions, whether they are actions, buttons, axes or several."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from npcbrain.audit.space import Space, distinct
from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import Decisions
from npcbrain.brain.fields import Doubles, Flags, Floats, shortest
from npcbrain.brain.heads import (
    AxesHead,
    ButtonsHead,
    ChoiceHead,
    result_names,
    result_outputs,
    sections,
)
from npcbrain.brain.inputs import Input
from npcbrain.brain.network import activate

Outputs = np.ndarray[Any, Any]  # action indices [rows], or [rows, results]
# An action, the buttons that are down, or by name each group's action, button and axis.
Shown = str | list[str] | dict[str, Any]

CLOSE_MARGIN = 0.1
AXIS_TOLERANCE = 0.1  # two values of an axis differ when more than this share of its range apart


class Outcomes:
    def __init__(self, brain: Brain) -> None:
        self.brain = brain
        self.head = brain.record.head
        self.names = brain.output_names
        self._activation = brain.record.layers[-1].activation if brain.record.layers else None
        self.sections = sections(self.head)
        self._tolerances = np.zeros(self.sections[-1].results.stop)  # [results]
        for _, head, _, place in self.sections:
            if isinstance(head, AxesHead):
                self._tolerances[place] = [AXIS_TOLERANCE * (a.max - a.min) for a in head.axes]
        self.discrete = np.zeros(len(self.names), bool)  # [outputs]: an action or a button
        self.result_of = np.zeros(len(self.names), np.int64)  # [outputs]: its place in a decision
        for _, head, own, place in self.sections:
            self.discrete[own] = not isinstance(head, AxesHead)
            self.result_of[own] = np.arange(place.start, place.stop)

    def differences(self, first: Outputs, second: Outputs) -> Flags:
        """[rows, results]."""
        if self.discrete.all():
            return np.asarray(first != second).reshape(len(first), len(self._tolerances))
        return np.asarray(np.abs(first - second) > self._tolerances)

    def differ(self, first: Outputs, second: Outputs) -> Flags:
        """[rows]."""
        return np.asarray(self.differences(first, second).any(axis=1))

    def by_section(self, results: Flags) -> Flags:
        """[rows, results] → [rows, sections]: any of its own."""
        return np.column_stack([results[:, each.results].any(axis=1) for each in self.sections])

    def by_result(self, outputs: Flags) -> Flags:
        """[rows, outputs] → [rows, results]: any of its own."""
        starts = np.flatnonzero(np.diff(self.result_of, prepend=-1))
        if not outputs.any():
            return np.zeros((len(outputs), len(starts)), bool)
        return np.asarray(np.logical_or.reduceat(outputs, starts, axis=1))

    def taken(self, outputs: Outputs) -> Flags:
        """[rows, outputs]: the actions that are chosen, and the buttons that are down."""
        results = outputs.reshape(len(outputs), len(self._tolerances))
        taken = np.zeros((len(outputs), len(self.names)), bool)
        for _, head, own, place in self.sections:
            if isinstance(head, ChoiceHead):
                taken[:, own] = results[:, place] == np.arange(len(head.actions))
            elif isinstance(head, ButtonsHead):
                taken[:, own] = results[:, place]
        return taken

    def odds(self, made: Decisions) -> Doubles:
        """[rows, outputs]: the chance of each outcome that a row draws, and else 0."""
        return np.asarray(made.scores * ((made.chances > 0) & (made.scores < 1) & self.discrete))

    def possible(self, made: Decisions) -> Flags:
        """[rows, outputs]: what is taken, with a chance as any of its outcomes."""
        return self.taken(made.outputs) | (self.odds(made) > 0)

    def mistakes(self, made: Decisions, targets: Outputs) -> Flags:
        """[rows, results]. What a table's row decides is not the examples' to say."""
        differences = self.differences(made.outputs, targets)
        return differences & self.by_result(made.open) if self.brain.record.rows else differences

    def unruled(self, made: Decisions) -> Outputs:
        """What the net would do if there were no rules."""
        if not self.discrete.any():
            return made.outputs
        return self.head.choose(made.logits, made.scores, True)

    def overruled(self, made: Decisions) -> Flags:
        """[rows, results]: the net was stopped, and not by an `always` rule."""
        wanted = self.unruled(made)
        stopped = self.differences(wanted, made.outputs) & ~self.by_result(made.insisted)
        if self.brain.record.rows:  # A row that narrows the choice, or makes it, stops nothing.
            stopped &= self.by_result(self.taken(wanted) & (~made.permitted | made.barred))
            stopped &= self.by_result(made.open)
        return stopped

    def margins(self, made: Decisions) -> Doubles:
        """[rows, results]: how clearly each won. Infinite where the net had no alternative."""
        return self._leads(made) / self._usual_lead

    def open_scores(self, made: Decisions) -> Doubles:
        """[rows, outputs], -inf where the net is not free to take it.

        A softmax is shared out among the others, which a forbidden favourite would leave all at 0.
        """
        scores = np.where(made.open, made.scores, -np.inf)
        if self._activation in ("softmax", "mixed"):
            for _, head, own, _ in self.sections:
                if isinstance(head, ChoiceHead) and not (open_ := made.open[:, own]).all():
                    shares = activate(np.where(open_, made.logits[:, own], -1e300), "softmax")
                    scores[:, own] = np.where(open_, shares, -np.inf)
        return scores

    def _leads(self, made: Decisions) -> Doubles:
        rows, scores = np.arange(len(made.outputs)), self.open_scores(made)
        leads = np.full((len(rows), len(self._tolerances)), np.inf)
        for section in self.sections:
            head, own = section.head, scores[:, section.outputs]
            if isinstance(head, ChoiceHead):
                winners = rows, section.of(made.outputs)
                won, own[winners] = own[winners], -np.inf
                leads[:, section.results.start] = np.nan_to_num(won) - own.max(axis=1)
            elif isinstance(head, ButtonsHead):
                leads[:, section.results] = 2 * np.abs(own - [b.threshold for b in head.buttons])
        return leads

    @cached_property
    def _usual_lead(self) -> float:
        """A competitive net's scores have no scale, so its leads are measured by their median."""
        if self._activation != "linear" or not self.discrete.any():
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
        values: list[Any] = []
        for _, head, _, place in self.sections:
            if isinstance(head, ChoiceHead):
                values.append(head.actions[int(output[place.start])].name)
            else:
                values += map(bool if isinstance(head, ButtonsHead) else shortest, output[place])
        return dict(zip(result_names(self.head), values, strict=True))

    def drawn_text(self, odds: Doubles, names: Sequence[str]) -> str:
        """As a cell has it: `shoot 40%/chase 60%`."""
        pairs = zip(names, odds.tolist(), strict=True)
        return "/".join(f"{name} {100 * share:.4g}%".lstrip() for name, share in pairs if share)

    def shown(self, made: Decisions) -> list[Shown]:
        """Each decision. A result that a row draws stands as its chances."""
        found, odds = [self.show(output) for output in made.outputs], self.odds(made)
        parts = list(zip(result_names(self.head), result_outputs(self.head), strict=True))
        for row in np.flatnonzero(odds.any(axis=1)).tolist():
            texts, likeliest = {}, found[row]
            for name, (head, own) in parts:
                names = [a.name for a in head.actions] if isinstance(head, ChoiceHead) else [""]
                if text := self.drawn_text(odds[row, own], names):
                    texts[name] = text
            if isinstance(likeliest, list):
                down = (name for name in self.names if name in texts or name in likeliest)
                found[row] = [f"{name} {texts[name]}" if name in texts else name for name in down]
            else:
                found[row] = likeliest | texts if isinstance(likeliest, dict) else texts["action"]
        return found

    def lines(self, made: Decisions) -> list[int | None]:
        """As `Decision.row` has them."""
        table = self.brain.record.rows
        firsts = (min((n for n in own if n >= 0), default=None) for own in made.rows.tolist())
        return [table.rows[n].line if table and n is not None else None for n in firsts]

    def state(self, state: Floats) -> dict[str, Any]:
        return named(self.brain.record.state, state.tolist())

    def derived(self, states: Floats) -> list[dict[str, Any]]:
        """For each state, the key `derived` where the brain has such values."""
        specs = self.brain.record.own_derived
        rows = zip(*(spec.tree.evaluate(states).tolist() for spec in specs), strict=True)
        return [{"derived": named(specs, row)} for row in rows] or [{}] * len(states)

    def cases(self, states: Floats) -> list[dict[str, Any]]:
        """Each state with the brain's decision in it."""
        if not len(states):
            return []
        parts = zip(
            states, self.derived(states), self.shown(self.brain.decide_many(states)), strict=True
        )
        return [
            {"state": self.state(state), **derived, "decision": shown}
            for state, derived, shown in parts
        ]


def named(specs: Sequence[Input], values: Sequence[float]) -> dict[str, Any]:
    """Ready for JSON, which has no NaN or infinity: those become text."""
    shown = (spec.display(value) for spec, value in zip(specs, values, strict=True))
    return {
        spec.name: str(value) if isinstance(value, float) and not math.isfinite(value) else value
        for spec, value in zip(specs, shown, strict=True)
    }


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


def case_text(case: Mapping[str, Any], about: Mapping[str, Any], names: Sequence[str] = ()) -> str:
    """A state without what nothing reads, and then what is derived from it.

    `about` is `Space.about`. Of many inputs only some are named, and first those in `names`.
    """
    state, unread, memory = case["state"], about.get("unread", ()), about.get("memory", ())
    read = [name for name in dict.fromkeys([*names, *state]) if name not in unread] or list(state)
    parts = ({n: state[n] for n in read if (n in memory) == kept} for kept in (False, True))
    text = ", ".join(state_text(part) for part in parts if part)
    derived = {
        name: amount_text(value) if isinstance(value, float) else value
        for name, value in case.get("derived", {}).items()
    }
    return f"{text} ({state_text(derived, 6)})" if derived else text


def decision_text(shown: Shown) -> str:
    if isinstance(shown, dict):
        parts = [
            f"{name} {amount_text(value)}"
            if isinstance(value, float)
            else name
            if value is True
            else value
            if name == "action"
            else f"{name} {value}"
            for name, value in shown.items()
            if value is not False
        ]
        return ", ".join(parts) or "no button"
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
