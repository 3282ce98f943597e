"""A designer's table in the audit: what each row decides, and why another was passed over."""

from __future__ import annotations

from typing import Any

import numpy as np

from npcbrain.audit.branches import places_in
from npcbrain.audit.outcomes import Outcomes, Shortlist, named, state_text, value_text
from npcbrain.audit.rows import RowFindings
from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import Decisions
from npcbrain.brain.dice import SIDES
from npcbrain.brain.examples import Examples
from npcbrain.brain.fields import Flags, Floats
from npcbrain.brain.heads import ChoiceHead, SingleHead, output_rules, result_names, result_outputs
from npcbrain.brain.record import Record
from npcbrain.brain.rows import Cell, Row

Report = tuple[dict[str, Any], dict[str, Any]]  # by key: the counts, and their examples


def table_of(brain: Brain, examples: Examples | None) -> Brain | None:
    """A brain with the rows that this one has, or that its net was fitted to."""
    if examples and examples.patterns:
        return Brain(brain.record.model_copy(update={"rows": examples.patterns}))
    return brain if brain.record.rows else None


def _cell_text(cell: Cell, head: SingleHead) -> str:
    chances = [f"{100 * chance / SIDES:g}%" for chance in cell.chances or ()]
    if isinstance(head, ChoiceHead) and cell.actions:
        names = [head.actions[action].name for action in cell.actions]
        return "/".join(map(" ".join, zip(names, chances, strict=True)) if chances else names)
    if chances:
        return {"0%": "no", "100%": "yes"}.get(chances[0], chances[0])
    return "?" if cell.value is None else value_text(cell.value)


def then_texts(record: Record) -> list[str]:
    """What each row says, as in `shoot 40%/chase 60%` or `move run, fire yes`."""
    assert record.rows
    heads = [head for head, _ in result_outputs(record.head)]
    names = ["" if name == "action" else f"{name} " for name in result_names(record.head)]
    return [
        ", ".join(map(str.__add__, names, map(_cell_text, row.then, heads)))
        for row in record.rows.rows
    ]


def row_turns(brain: Brain, state: Floats) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The rows whose turn it was, and the others before them. `failed` counts unmet cells."""
    record, table, made = brain.record, brain.record.rows, brain.decide_many(state[None])
    assert table
    turns, texts = sorted(set(made.rows[0].tolist()) - {-1}), then_texts(record)
    holds = [bool(rule.holds(state[None])[0]) for rule in table.conditions]
    is_left = _left_to_no_row(Outcomes(brain), made).any()

    def why(row: Row, failed: list[int]) -> str:
        if failed:
            rule, specs = table.conditions[failed[0]], record.state
            parts = [spec for spec in record.own_derived if spec.tree in rule.tree.walk()]
            places = [] if parts else places_in([rule.tree])
            values = [float(spec.tree.evaluate(state[None])[0]) for spec in parts]
            now = named([*parts, *(specs[n] for n in places)], values + state[places].tolist())
            return f"needs {rule.text}, but has {state_text(now)}"
        reasons, rules = [], output_rules(record.head)
        for cell, (_, own) in zip(row.then, result_outputs(record.head), strict=True):
            for output in (own.start + action for action in cell.actions or ()):
                if (needs := rules[output]) and not made.permitted[0, output]:
                    reasons.append(f"{brain.output_names[output]} requires that {needs.text}")
                elif made.barred[0, output]:
                    reasons.append(f"an expectation bars {brain.output_names[output]}")
        return "it fits, but " + ("; ".join(reasons) or "an earlier row has decided")

    rows, passed_over = [], []
    for index, row in enumerate(
        table.rows if is_left else table.rows[: max(turns, default=-1) + 1]
    ):
        about = {"place": table.place(row), "line": row.line}
        if index in turns:
            rows.append(about | {"when": table.text(row), "table": texts[index]})
        else:
            failed = [condition for condition in row.when if not holds[condition]]
            passed_over.append(about | {"why": why(row, failed), "failed": len(failed)})
    return rows, passed_over


def _left_to_no_row(outcomes: Outcomes, made: Decisions) -> Flags:
    """[rows, results]."""
    asked = outcomes.by_result(made.permitted) & ~outcomes.by_result(made.insisted)
    return np.asarray(asked & (made.rows < 0))


class Designed:
    """`brain` has the rows, and no guards. The audited one may decide otherwise: by a guard, or
    because its net was only fitted to them."""

    def __init__(self, audited: Outcomes, table: Brain, findings: RowFindings, show: int) -> None:
        self.brain = Brain(table.record.unguarded) if table.record.guards else table
        assert self.brain.record.rows
        self.rows, self.findings, self.show = self.brain.record.rows, findings, show
        self.audited, self.outcomes = audited, Outcomes(self.brain)
        self.uncovered, self.wrong = (Shortlist(show, len(table.state_names)) for _ in range(2))
        self.decided = np.zeros(len(self.rows.rows), np.int64)  # the states of each row

    def compare(self, states: Floats, made: Decisions) -> tuple[Decisions, Flags, Flags]:
        """The table's own decisions; the states [rows] that it leaves out; and [rows, results]
        where it has decided, and the audited brain does otherwise."""
        outcomes = self.outcomes
        own = made if self.brain is self.audited.brain else self.brain.decide_many(states)
        wrong = outcomes.differences(own.outputs, made.outputs)
        if self.audited.brain.record.rows:
            wrong |= outcomes.by_result(outcomes.odds(own) != outcomes.odds(made))
        wrong &= (own.rows >= 0) & ~outcomes.by_result(own.open)
        return own, np.asarray(_left_to_no_row(outcomes, own).any(axis=1)), wrong

    def add(self, states: Floats, made: Decisions) -> Flags:
        """The last of `compare`, with the states counted."""
        own, uncovered, wrong = self.compare(states, made)
        self.uncovered.add(states, uncovered)
        self.wrong.add(states, np.asarray(wrong.any(axis=1)))
        turns = np.sort(own.rows, axis=1)  # A row counts once for a state.
        firsts = turns[np.diff(turns, axis=1, prepend=-1) > 0]
        self.decided += np.bincount(firsts, minlength=len(self.decided))
        return wrong

    def about(self) -> dict[str, Any]:
        rows = len(self.rows.rows)
        return {"files": [*self.rows.files], "rows": rows, "training_rows": rows, "complete": True}

    @staticmethod
    def unchecked() -> Report:
        keys = "uncovered", "shadowed", "wrong_states", "forbidden_states"
        return dict.fromkeys((*keys, "covered", "table_rows")), {
            key: [] for key in (*keys, "holes", "undecided")
        }

    def result(self) -> Report:
        findings, (counts, cases) = self.findings, self.unchecked()
        counts |= {
            "covered": False if self.uncovered.count else findings.covered,
            "table_rows": len(self.rows.rows),
            "uncovered": self.uncovered.count,
            "shadowed": len(findings.shadowed),
            "wrong_states": self.wrong.count,
            "forbidden_states": 0,  # Such a row is passed over.
        }
        cases |= {
            "uncovered": self.audited.cases(self.uncovered.states),
            "holes": [hole.cells for hole in findings.holes[: self.show]],
            "shadowed": [vars(row) for row in findings.shadowed[: self.show]],
            "undecided": findings.undecided,
            "wrong_states": self._wrong_cases(),
        }
        return counts, cases

    def _wrong_cases(self) -> list[dict[str, Any]]:
        states, by_guard = self.wrong.states, bool(self.audited.brain.record.rows)
        cases = self.audited.cases(states)
        if cases:
            own, _, wrong = self.compare(states, self.audited.brain.decide_many(states))
            rows = own.rows[np.arange(len(states)), wrong.argmax(axis=1)].tolist()
            for case, shown, row in zip(cases, self.outcomes.shown(own), rows, strict=True):
                place = self.rows.place(self.rows.rows[row])
                case |= {"table": shown, "place": place, "by_expectation": by_guard}
        return cases
