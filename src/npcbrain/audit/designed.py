"""A designer's table in words: what each row says, and why one was passed over."""

from __future__ import annotations

from typing import Any

import numpy as np

from npcbrain.audit.outcomes import Outcomes, chances_text, named, state_text
from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import Decisions
from npcbrain.brain.dice import SIDES
from npcbrain.brain.examples import Examples
from npcbrain.brain.expressions.tree import places_in
from npcbrain.brain.fields import Flags, Floats
from npcbrain.brain.heads import Section, output_rules, result_sections
from npcbrain.brain.lists import value_text
from npcbrain.brain.record import Record
from npcbrain.brain.rows import Cell, Row


def table_of(brain: Brain, examples: Examples | None) -> Brain | None:
    """A brain with the rows that this one has, or that its net was fitted to."""
    if examples and examples.patterns:
        return Brain(brain.record.model_copy(update={"rows": examples.patterns}))
    return brain if brain.record.rows else None


def _cell_text(cell: Cell, result: Section) -> str:
    shares = [chance / SIDES for chance in cell.chances or ()]
    if cell.actions:
        names = [result.head.outputs[action].name for action in cell.actions]
        text = chances_text(shares or [1] * len(names), names)
    elif shares:
        text = {0.0: "no", 1.0: "yes"}.get(shares[0]) or chances_text(shares, [""])
    else:
        text = "?" if cell.value is None else value_text(cell.value)
    return text if result.name == "action" else f"{result.name} {text}"


def then_texts(record: Record) -> list[str]:
    """What each row says, as in `shoot 40%/chase 60%` or `move run, fire yes`."""
    assert record.rows
    results = result_sections(record.head)
    return [", ".join(map(_cell_text, row.then, results)) for row in record.rows.rows]


def row_turns(brain: Brain, state: Floats) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The rows whose turn it was, and the others before them. `failed` counts unmet cells."""
    record, table, made = brain.record, brain.record.rows, brain.decide_many(state[None])
    assert table
    turns, texts = sorted(set(made.rows[0].tolist()) - {-1}), then_texts(record)
    holds = [bool(rule.holds(state[None])[0]) for rule in table.conditions]
    is_left = uncovered(outcomes := Outcomes(brain), made)[0]

    def why(row: Row, failed: list[int]) -> str:
        if failed:
            rule, specs = table.conditions[failed[0]], record.state
            parts = [spec for spec in record.own_derived if spec.tree in rule.tree.walk()]
            places = [] if parts else places_in([rule.tree])
            values = [float(spec.tree.evaluate(state[None])[0]) for spec in parts]
            now = named([*parts, *(specs[n] for n in places)], values + state[places].tolist())
            return f"needs {rule.text}, but has {state_text(now)}"
        reasons, rules = [], output_rules(record.head)
        for cell, (_, _, own, _) in zip(row.then, outcomes.results, strict=True):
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


def uncovered(outcomes: Outcomes, made: Decisions) -> Flags:
    """[rows]: some result is left to no row and no rule."""
    asked = outcomes.by_result(made.permitted) & ~outcomes.by_result(made.insisted)
    return np.asarray((asked & (made.rows < 0)).any(axis=1))
