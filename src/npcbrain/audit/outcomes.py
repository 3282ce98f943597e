"""One way to compare and name decisions, whether they are actions, buttons, axes or several."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from npcbrain.audit.space import Space, distinct
from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import Decisions
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.heads import Array, picks_of, result_sections, sections
from npcbrain.brain.inputs import Input
from npcbrain.brain.lists import described, shown, value_text
from npcbrain.brain.network import activate

Outputs = Array  # action indices [rows], or [rows, results]
# An action, the buttons that are down, or by name each group's action, button and axis.
Shown = str | list[str] | dict[str, Any]
# An example, ready for JSON: a `state`, the `decision` in it, and what a finding adds.
Case = dict[str, Any]

CLOSE_MARGIN = 0.1
AXIS_TOLERANCE = 0.1  # two values of an axis differ when more than this share of its range apart


class Outcomes:
    def __init__(self, brain: Brain) -> None:
        self.brain, self.head, self.names = brain, brain.record.head, brain.output_names
        self._activation = brain.record.layers[-1].activation if brain.record.layers else None
        self.sections, self.results = sections(self.head), result_sections(self.head)
        owners = [(n, each) for n, each in enumerate(self.results) for _ in each.head.outputs]
        self.result_of = np.array([n for n, _ in owners])  # [outputs]: its place in a decision
        self.discrete = np.array([each.head.discrete for _, each in owners])  # [outputs]
        self.is_item = np.array([each.head.field == "picks" for _, each in owners])  # or none
        # [outputs]: an axis's range, and 0 for the others
        self.spans = np.array(
            [getattr(x, "max", 0) - getattr(x, "min", 0) for x in self.head.outputs]
        )

    def differences(self, first: Outputs, second: Outputs) -> Flags:
        """[rows, results]."""
        return self.head.differences(first, second, AXIS_TOLERANCE)

    def differ(self, first: Outputs, second: Outputs) -> Flags:
        """[rows]."""
        return np.asarray(self.differences(first, second).any(axis=1))

    def by_section(self, results: Flags) -> Flags:
        """[rows, results] → [rows, sections]: any of its own."""
        return np.column_stack([results[:, each.results].any(axis=1) for each in self.sections])

    def by_result(self, outputs: Flags) -> Flags:
        """[rows, outputs] → [rows, results]: any of its own."""
        if not outputs.any():
            return np.zeros((len(outputs), len(self.results)), bool)
        starts = [each.outputs.start for each in self.results]
        return np.asarray(np.logical_or.reduceat(outputs, starts, axis=1))

    def taken(self, outputs: Outputs) -> Flags:
        return self.head.taken(outputs)

    def shares(self, made: Decisions) -> Array:
        """[rows, outputs]: the chance of each action and button, and each axis's value."""
        marks = self.head.marks(made.outputs)
        if not self.brain.record.rows:
            return marks
        by_row = self.by_result(made.chances > 0)[:, self.result_of]
        return np.where(by_row, made.scores, marks)

    def changes(self, first: Array, second: Array) -> Flags:
        """[rows, results], from `shares`: another is taken, or it is drawn with other chances."""
        return self.by_result(np.abs(1.0 * first - second) > AXIS_TOLERANCE * self.spans)

    def mistakes(self, made: Decisions, targets: Outputs) -> Flags:
        """[rows, results]. What a table's row decides is not the examples' to say."""
        differences = self.differences(made.outputs, targets)
        for _, section in picks_of(self.head):  # An empty one says nothing.
            differences[:, section.results] &= targets[:, section.results] >= 0
        return differences & self.by_result(made.open) if self.brain.record.rows else differences

    def by_net(self, made: Decisions) -> Flags:
        """[rows]: `always` rules, or a table's rows, leave some of the decision to the net."""
        if self.brain.record.rows:
            return np.asarray(made.open.any(axis=1))
        return np.asarray(~self.by_result(made.insisted).all(axis=1))

    def deciding_rules(self, states: Floats, made: Decisions) -> Flags:
        """[rules, rows]: that `always` rule was the first to take its output."""
        left, rules = made.insisted.copy(), self.brain.record.always
        found = np.zeros((len(rules), len(states)), bool)
        for number, rule in enumerate(rules):
            found[number] = left[:, rule.then] & rule.when.holds(states)
            left[found[number], rule.then] = False
        return found

    def overruled(self, made: Decisions) -> Flags:
        """[rows, results]: the net wanted what a rule forbids. A row that narrows its choice, or
        makes it, stops nothing."""
        wanted = self.taken(self.head.choose(made.logits, made.scores)) & ~self.is_item
        stopped = self.by_result(wanted & (~made.permitted | made.barred))
        if self.brain.record.rows:
            return stopped & self.by_result(made.open)
        return stopped & ~self.by_result(made.insisted)

    def margins(self, made: Decisions) -> Doubles:
        """[rows, results]: how clearly each won. Infinite where the net had no alternative."""
        return self._leads(made) / self._usual_lead

    def open_scores(self, made: Decisions) -> Doubles:
        """[rows, outputs], -inf where the net is not free to take it.

        A softmax is shared out among the others, which a forbidden favourite would leave all at 0.
        """
        scores = made.scores.copy()
        for _, head, own, _ in self.sections if self._activation in ("softmax", "mixed") else ():
            if head.exclusive and not (open_ := made.open[:, own]).all():
                scores[:, own] = activate(np.where(open_, made.logits[:, own], -1e300), "softmax")
        return np.where(made.open, scores, -np.inf)

    def _leads(self, made: Decisions) -> Doubles:
        return self.head.margins(self.open_scores(made), made.outputs, of_scores=True)

    @cached_property
    def _usual_lead(self) -> float:
        """A competitive net's scores have no scale, so its leads are measured by their median."""
        if self._activation != "linear" or not self.head.discrete:
            return 1.0
        states, _ = next(Space(self.brain.record, limit=0, samples=2000).chunks())
        leads = self._leads(self.brain.decide_many(states))
        leads = leads[np.isfinite(leads) & (leads > 0)]
        return float(np.median(leads)) if len(leads) else 1.0

    def show(self, output: Any) -> Any:
        return self.head.shown(output)

    def shown(self, made: Decisions) -> list[Shown]:
        """Each decision. A result that a row draws stands as its chances."""
        found, shares = [*map(self.show, made.outputs)], self.shares(made)
        drawn = self.by_result((shares > 0) & (shares < 1) & self.discrete)
        for row in np.flatnonzero(drawn.any(axis=1)).tolist():
            parts = self.head.named(made.outputs[row])
            for name, head, own, _ in compress(self.results, drawn[row]):
                parts[name] = chances_text(shares[row, own], head.names if head.exclusive else [""])
            found[row] = parts["action"] if self.head.exclusive else parts
        return found

    def lines(self, made: Decisions) -> list[int | None]:
        """As `Decision.row` has them."""
        table = self.brain.record.rows
        firsts = (min((n for n in own if n >= 0), default=None) for own in made.rows.tolist())
        return [table.rows[n].line if table and n is not None else None for n in firsts]

    def state(self, state: Floats) -> dict[str, Any]:
        return described(self.brain.record, state)

    def cases(self, states: Floats) -> list[Case]:
        """Each state, its `derived` values where the brain has any, and its decision."""
        if not len(states):
            return []
        pairs = zip(states, self.shown(self.brain.decide_many(states)), strict=True)
        cases: list[Case] = [{"state": self.state(state), "decision": x} for state, x in pairs]
        specs = self.brain.record.own_derived
        for case, *row in zip(
            cases, *(s.tree.evaluate(states).tolist() for s in specs), strict=True
        ):
            case |= {"derived": named(specs, row)} if specs else {}
        return cases


def chances_text(shares: Any, names: Sequence[str]) -> str:
    """As a cell has it: `shoot 40%/chase 60%`, or `shoot` where that is certain."""
    pairs = [(name, share) for name, share in zip(names, shares, strict=True) if share]
    return "/".join(n if share == 1 else f"{n} {100 * share:.4g}%".lstrip() for n, share in pairs)


def named(specs: Sequence[Input], values: Sequence[float]) -> dict[str, Any]:
    return {spec.name: shown(spec, value) for spec, value in zip(specs, values, strict=True)}


def amount_text(value: float) -> str:
    """An axis's value: three digits, and never fewer than three decimals."""
    return value_text(round(float(value), 3)) if 1 <= abs(value) < 1e38 else f"{value:.3g}"


def state_text(state: Mapping[str, Any], most: int = 12) -> str:
    """`health 2, knife 1`, cut short after `most` inputs."""
    pairs = [f"{name} {value_text(value)}" for name, value in state.items()]
    return ", ".join([*pairs[:most], "…"] if pairs[most:] else pairs)


def case_text(case: Case, about: Mapping[str, Any], names: Sequence[str] = ()) -> str:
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
    if not isinstance(shown, dict):
        return shown if isinstance(shown, str) else " + ".join(shown) or "no button"
    parts = []
    for name, value in shown.items():
        if value is None or type(value) is int:  # a pick
            parts.append(f"{name} {'none' if value is None else value}")
        elif isinstance(value, str):
            parts.append(value if name == "action" else f"{name} {value}")
        elif value is not False:
            parts.append(name if value is True else f"{name} {amount_text(value)}")
    return ", ".join(parts) or "no button"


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
