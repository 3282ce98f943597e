"""What the page's scripts get: the exported code, and all that they must know beside it."""

from __future__ import annotations

import base64
import json
import math
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from npcbrain.audit.designed import then_texts
from npcbrain.audit.findings import expectation_title
from npcbrain.audit.memories import durations, special_value, ties
from npcbrain.audit.space import first_value, value_count
from npcbrain.audit.sweep import Audit
from npcbrain.audit.trace import Trace
from npcbrain.brain.brain import Brain
from npcbrain.brain.examples import Excerpt
from npcbrain.brain.expressions.tree import Node, Rule, places_in
from npcbrain.brain.heads import Axis, Pick, output_rules
from npcbrain.brain.inputs import Input, Memory
from npcbrain.brain.record import Expectation, Record
from npcbrain.export import render
from npcbrain.report.colours import colour
from npcbrain.report.policy import Policy, cost
from npcbrain.results import Json

_LANES = 12  # inputs and memories in a timeline
_REPLAYED_VALUES = 60_000
_REPLAYED_PRODUCTS = 200_000_000  # rows × weights, which the page works out as it opens
_FALLBACKS = {"buttons": "no button", "axes": "every axis at rest"}


def page_data(policy: Policy, fitted: Sequence[str], has_grid: bool, trace: Trace | None) -> Json:
    """`fitted` are the buttons whose thresholds were."""
    audit, space, record = policy.audit, policy.space, policy.record
    outcomes, replay, lasts = audit.outcomes, _replay(audit.brain, trace), durations(record)
    lanes = [n for n in np.lexsort((~space.read, -policy.worth)).tolist() if n != record.clock]
    lanes = [n for n in lanes if record.state[n].item is None]
    unseen = audit.found["unseen"].cases if has_grid and audit.coverage else []
    start = audit.brain.raw_state(unseen[0]["state"]) if unseen else policy.typical()
    outputs = zip(
        record.head.outputs, outcomes.result_of.tolist(), output_rules(record.head), strict=True
    )
    return {
        "source": _source(record),
        "inputs": [_input(audit, place) for place in range(len(space.specs))],
        "inputCount": len(record.inputs),
        "lists": [each.items.model_dump() for each in record.lists],
        "ties": [  # Not those of the first moment, which would freeze every timer's slider.
            {"place": tie.place, "when": _tree(tie.when), "value": tie.value and _tree(tie.value)}
            for tie in ties(record, space.allowed.tolist(), of_first_moment=False)
        ],
        "derived": [
            _value(spec) | {"of": _tree(spec.tree), "sources": places_in([spec.tree])}
            for spec in policy.derived
        ],
        "columns": audit.examples.columns if audit.examples else [],
        "results": [
            {
                "name": name,
                "place": n,
                "first": own.start,
                "names": head.names if head.exclusive else None,
                "of": head.of.length if isinstance(head, Pick) else None,
            }
            for n, (name, head, own, _) in enumerate(outcomes.results)
        ],
        "outputs": [
            {
                "colour": colour(n),
                "result": result,
                "requires": rule.text if rule else _asks(outcomes.results[result].head),
                "threshold": getattr(output, "threshold", None),
                "isFitted": output.name in fitted,
                "range": [output.min, output.max] if isinstance(output, Axis) else None,
            }
            for n, (output, result, rule) in enumerate(outputs)
        ],
        "fallback": ", ".join(
            _FALLBACKS.get(head.field) or head.text(*head.fallback_results)
            for _, head, _, _ in outcomes.sections
        ),
        "clamps": record.out_of_range == "clamp",
        "validWhen": record.valid_when and _rule(record.valid_when),
        "always": [
            _rule(each.when) | {"then": each.then, "lasts": each.when.text in lasts}
            for each in record.always
        ],
        "expectations": [_expectation(policy, each) for each in record.expectations],
        "table": _table(audit),
        "start": state_json(space.low if start is None else start),
        "map": None if has_grid else policy.map_data(),
        "lanes": sorted(lanes[:_LANES]),
        "replay": replay,
        "clock": record.clock,
        "delta": record.delta,
        "tick": (replay and replay["tick"]) or _fitting_tick(audit.brain),
    }


def _asks(head: Any) -> str | None:
    """What a pick requires of an item."""
    parts = [getattr(head, name, None) for name in ("requires", "least")]
    return " and ".join(part.text for part in parts if part) or None


def state_json(state: Any) -> str:
    """As text, since JSON has no NaN or infinity."""
    return json.dumps(state.tolist())


def _source(record: Record) -> str:
    """The exported module. Its rows count from 1 here, since two files may have the same line."""
    if table := record.rows:
        rows = [row.model_copy(update={"line": n}) for n, row in enumerate(table.rows, 1)]
        record = record.model_copy(update={"rows": table.model_copy(update={"rows": tuple(rows)})})
    return next(str(text) for file, text in render(record, "js").items() if file.endswith(".mjs"))


def _tree(root: Node) -> Json:
    """The page makes a function of it: an operator, then its index, its value or its arguments."""

    def listed(node: Node) -> list[Any]:
        leaf = node.value if node.index is None else node.index
        items = [node.items.model_dump()] if node.items else []
        return [node.op, *items, *(map(listed, node.args) if node.args else [leaf])]

    return {"tree": listed(root)}


def _rule(rule: Rule) -> Json:
    return {"text": rule.text, "holds": _tree(rule.tree)}


def _table(audit: Audit) -> Json | None:
    """A cell is the actions that it offers, and whether it leaves the choice to the net."""
    if not (audit.table and (table := audit.table_rows)):
        return None
    record, idle = audit.table.brain.record, {each.place: each.why for each in audit.rows.shadowed}
    shares = (audit.by_row / max(audit.states, 1)).round(4).tolist()
    return {
        # For a net that was only fitted to the rows, they have a module of their own.
        "source": None if audit.brain.record.rows else _source(record),
        "rows": [
            {
                "place": table.place(row),
                "line": table.place(row) if table.files[1:] else row.line,
                "when": table.text(row),
                "then": then,
                "cells": [[cell.actions, cell.is_open] for cell in row.then],
                "share": share,
                "idle": idle.get(table.place(row)),
            }
            for row, then, share in zip(table.rows, then_texts(record), shares, strict=True)
        ],
    }


def _expectation(policy: Policy, own: Expectation) -> Json:
    brain, size = policy.audit.brain, len(policy.space.low)
    axes = places_in(
        rule.tree for rule in own.on_axes
    )  # They read the state, and then the results.
    words = {"when": own.when.text, "then": own.then_texts, "never": own.never_texts}
    return {
        "title": expectation_title(words),
        "applies": _tree(own.when.tree),
        "reads": policy.values_read(own.when.tree),
        "then": [brain.output_index(name) for name in own.then],
        "never": [brain.output_index(name) for name in own.never],
        "axes": [place - size for place in axes if place >= size],
        "wanted": [_tree(rule.tree) for rule in own.then_axes],
        "unwanted": [_tree(rule.tree) for rule in own.never_axes],
    }


def _value(spec: Input) -> Json:
    low, count = float(np.float32(first_value(spec))), value_count(spec)
    return {
        "name": spec.name,
        "type": spec.type,
        "min": low,
        "max": low + count - 1 if count else spec.max,
        "values": spec.values,
        "special": "absent" if spec.optional else None,
    }


def _input(audit: Audit, place: int) -> Json:
    brain, specs = audit.brain, audit.space.specs
    spec, special = specs[place], special_value(specs, place)
    found = _value(spec) | {
        "limits": [brain.record.state[place].min, brain.record.state[place].max],
        "net": spec.net,
        "bounded": spec.bounded,
        "read": bool(audit.space.read[place]),
    }
    if special is not None and not spec.optional:
        found["special"] = "none" if special < 0 else "never"
    if isinstance(spec, Memory):
        slot = brain.recall.places[place - len(brain.record.inputs)]
        found |= {"bounded": False, "op": spec.op, "slot": slot, "slots": spec.slots}
        if spec.op == "change":
            found["of"] = _tree(spec.args[0])
        if spec.is_timer:
            found["flags"] = [n for n in places_in(spec.args) if specs[n].type == "bool"]
    return found


def _replay(brain: Brain, trace: Trace | None) -> Json | None:
    """Its numbers are deflated float32 [columns, rows]: whether it starts, inputs, results, and of
    a trace the game's mask."""
    record = brain.record
    excerpt = trace.excerpt() if trace else brain.path and Excerpt.beside(brain.path, record)
    if not excerpt:
        return None
    masks = [trace.allowed] if trace else []
    table = np.column_stack([excerpt.starts, excerpt.inputs, excerpt.results, *masks]).astype("<f4")
    table = table[: min(_REPLAYED_VALUES // table.shape[1], _REPLAYED_PRODUCTS // cost(record))]
    if tick := excerpt.tick(record):
        tick = float(f"{tick:.3g}")
    numbers = base64.b64encode(zlib.compress(table.T.tobytes())).decode()
    who = "game" if trace else "person"
    return {"rows": len(table), "numbers": numbers, "tick": tick, "who": who}


def _fitting_tick(brain: Brain) -> float:
    """A round step of the clock, which passes over no duration."""
    record, shortest = brain.record, min(brain.recall.timing.durations, default=1.0)
    tick = min(10.0 ** math.floor(math.log10(shortest)), 1e6)
    clock = None if record.clock is None else record.inputs[record.clock]
    if clock and clock.type != "float":
        return max(tick, 1)
    return min(tick, clock.max) if clock and clock.declared and record.delta else tick
