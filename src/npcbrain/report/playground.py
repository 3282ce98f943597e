"""What the page's scripts get: the exported code, and all that they must know beside it."""

from __future__ import annotations

import base64
import json
import math
import zlib
from typing import Any

import numpy as np

from npcbrain.audit.branches import places_in
from npcbrain.audit.designed import Designed, then_texts
from npcbrain.audit.memories import special_value
from npcbrain.audit.space import Space, first_value, value_count
from npcbrain.audit.sweep import Sweep
from npcbrain.brain.brain import Brain
from npcbrain.brain.examples import Excerpt
from npcbrain.brain.expressions.tree import Node, Rule
from npcbrain.brain.fields import Doubles
from npcbrain.brain.heads import Axis, Button, ChoiceHead, output_rules
from npcbrain.brain.inputs import Input, Memory
from npcbrain.export import render
from npcbrain.report import policy
from npcbrain.report.colours import colour
from npcbrain.report.expectations import Verdict
from npcbrain.results import Fitted

_LANES = 12  # inputs and memories in a timeline
_REPLAYED_VALUES = 60_000
_REPLAYED_PRODUCTS = 200_000_000  # rows × weights, which the page works out as it opens


def page_data(
    sweep: Sweep, fit: Fitted, heeded: Doubles, tabled: bool, verdicts: list[Verdict]
) -> dict[str, Any]:
    brain, outcomes, space = sweep.brain, sweep.outcomes, sweep.space
    record, replay = brain.record, _replay(brain)
    fallbacks = {"buttons": "no button", "axes": "every axis at rest"}
    lanes = [
        place for place in np.lexsort((~space.read, -heeded)).tolist() if place != record.clock
    ]
    return {
        "source": next(
            text for file, text in render(record, "js").items() if file.endswith(".mjs")
        ),
        "inputs": [_input(brain, space, place) for place in range(len(space.specs))],
        "inputCount": len(record.inputs),
        "clock": record.clock,
        "derived": [
            _value(spec) | {"tree": _tree(spec.tree), "sources": places_in([spec.tree])}
            for spec in policy.derived(record)
        ],
        "columns": sweep.examples.columns if sweep.examples else [],
        "sections": [
            {
                "name": name,
                "kind": "actions" if isinstance(head, ChoiceHead) else head.kind,
                "first": own.start,
                "names": [output.name for output in head.outputs],
                "result": place.start,
            }
            for name, head, own, place in outcomes.sections
        ],
        "outputs": [
            {
                "colour": colour(index),
                "result": int(outcomes.result_of[index]),
                "requires": rule and rule.text,
                "threshold": output.threshold if isinstance(output, Button) else None,
                "range": [output.min, output.max] if isinstance(output, Axis) else None,
            }
            for index, (output, rule) in enumerate(
                zip(record.head.outputs, output_rules(record.head), strict=True)
            )
        ],
        "fitted": list(fit.thresholds),
        "fallback": ", ".join(
            head.actions[head.fallback].name
            if isinstance(head, ChoiceHead)
            else fallbacks[head.kind]
            for _, head, _, _ in outcomes.sections
        ),
        "clamps": record.out_of_range == "clamp",
        "validWhen": record.valid_when and _rule(record.valid_when),
        "always": [_rule(each.when) | {"then": each.then} for each in record.always],
        "expectations": [_expectation(brain, each) for each in verdicts],
        "table": sweep.table and _table(sweep.table),
        "states": sweep.states,
        "delta": record.delta,
        # As text, since JSON has no NaN or infinity.
        "start": json.dumps(policy.first_state(sweep, tabled).tolist()),
        "map": None if tabled else policy.map_data(sweep, heeded),
        "lanes": sorted(lanes[:_LANES]),
        "replay": replay,
        "tick": (replay and replay["tick"]) or _fitting_tick(brain),
    }


def _tree(node: Node) -> list[Any]:
    """The operator, and then its index, its value or its arguments."""
    leaf = node.value if node.index is None else node.index
    return [node.op, *(map(_tree, node.args) if node.args else [leaf])]


def _rule(rule: Rule) -> dict[str, Any]:
    return {"text": rule.text, "tree": _tree(rule.tree)}


def _table(table: Designed) -> dict[str, Any]:
    """A cell is the actions that it offers, and whether it leaves the choice to the net."""
    record, rows = table.brain.record, table.rows
    idle = {each.place: each.why for each in table.findings.shadowed}
    return {
        "isProgram": bool(table.audited.brain.record.rows),
        "files": rows.files,
        "conditions": [_rule(rule) for rule in rows.conditions],
        "rows": [
            {
                "file": row.file,
                "line": row.line,
                "when": row.when,
                "then": then,
                "cells": [[cell.actions, cell.is_open] for cell in row.then],
                "states": states,
                "idle": idle.get(rows.place(row)),
            }
            for row, then, states in zip(
                rows.rows, then_texts(record), table.decided.tolist(), strict=True
            )
        ],
    }


def _expectation(brain: Brain, verdict: Verdict) -> dict[str, Any]:
    own, size = verdict.expectation, len(brain.state_names)
    axes = own.then_axes + own.never_axes  # They read the state, and after it the results.
    return _rule(own.when) | {
        "title": verdict.title,
        "state": verdict.state,
        "reads": policy.values_read(brain.record, own.when.tree),
        "then": [brain.output_index(name) for name in own.then],
        "never": [brain.output_index(name) for name in own.never],
        "axes": [place - size for place in places_in(r.tree for r in axes) if place >= size],
        "thenAxes": [_tree(rule.tree) for rule in own.then_axes],
        "neverAxes": [_tree(rule.tree) for rule in own.never_axes],
    }


def _value(spec: Input) -> dict[str, Any]:
    low, count = float(np.float32(first_value(spec))), value_count(spec)
    return {
        "name": spec.name,
        "type": spec.type,
        "min": low,
        "max": low + count - 1 if count else spec.max,
        "values": spec.values,
        "special": "absent" if spec.optional else None,
    }


def _input(brain: Brain, space: Space, place: int) -> dict[str, Any]:
    spec, special = space.specs[place], special_value(space.specs, place)
    found = _value(spec) | {
        "limits": [brain.record.state[place].min, brain.record.state[place].max],
        "net": spec.net,
        "bounded": spec.bounded,
        "read": bool(space.read[place]),
    }
    if special is not None and not spec.optional:
        found["special"] = "none" if special < 0 else "never"
    if isinstance(spec, Memory):
        slot = brain.recall.places[place - len(brain.record.inputs)]
        found |= {"bounded": False, "op": spec.op, "slot": slot, "slots": spec.slots}
        if spec.args:
            found["tree"] = _tree(spec.args[0])
        if spec.op == "phase":
            ways = zip(spec.moves, spec.args, strict=True)
            found["moves"] = [[*move, _tree(holds)] for move, holds in ways]
        if spec.is_timer:
            found["flags"] = [p for p in places_in(spec.args) if space.specs[p].type == "bool"]
    return found


def _replay(brain: Brain) -> dict[str, Any] | None:
    """Its numbers are deflated float32 [columns, rows]: whether it starts, inputs, and results."""
    excerpt = Excerpt.beside(brain.path, brain.record) if brain.path else None
    if not excerpt:
        return None
    table = np.column_stack([excerpt.starts, excerpt.inputs, excerpt.results]).astype("<f4")
    table = table[
        : min(_REPLAYED_VALUES // table.shape[1], _REPLAYED_PRODUCTS // policy.cost(brain.record))
    ]
    numbers = base64.b64encode(zlib.compress(table.T.tobytes())).decode()
    return {"rows": len(table), "numbers": numbers, "tick": _usual_tick(brain, excerpt)}


def _fitting_tick(brain: Brain) -> float:
    """A round step of the clock, of which the shortest duration has a few."""
    record, shortest = brain.record, min(brain.recall.timing.durations, default=10.0)
    tick = min(10.0 ** math.floor(math.log10(shortest / 3)), 1e6)
    clock = None if record.clock is None else record.inputs[record.clock]
    if clock and clock.type != "float":
        return max(tick, 1)
    return min(tick, clock.max) if clock and clock.declared and record.delta else tick


def _usual_tick(brain: Brain, excerpt: Excerpt) -> float | None:
    """How far the clock runs from one row to the next."""
    if brain.record.clock is None:
        return None
    with np.errstate(invalid="ignore"):
        ticks = excerpt.inputs[:, brain.record.clock].astype(np.float64)
        ticks = ticks if brain.record.delta else np.diff(ticks)
    ticks = ticks[np.isfinite(ticks) & (ticks > 0)]
    return float(f"{np.median(ticks):.3g}") if len(ticks) else None
