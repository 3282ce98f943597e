"""Why this decision: the rule or the rows behind it, and what would have to change."""

from __future__ import annotations

from itertools import compress
from typing import Any

import numpy as np

from npcbrain.audit.always import deciding_rules
from npcbrain.audit.coverage import examples_of
from npcbrain.audit.designed import row_turns, table_of
from npcbrain.audit.memories import same
from npcbrain.audit.outcomes import Outcomes, case_text, decision_text, state_text, value_text
from npcbrain.audit.proof.steady import steady_box
from npcbrain.audit.space import Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import listing
from npcbrain.brain.examples import Examples
from npcbrain.brain.fields import Flags, Floats

NEAREST = 3
_PASSED_OVER = 12
_STEPS = 2048  # values tried per input, before a change is narrowed down


def explain(brain: Brain, state: Floats) -> dict[str, Any]:
    """Ready for JSON. `nearest` is None for a brain with no examples beside it.

    `changes` has, for each input or memory that can change the decision alone, its nearest value
    that does, the smallest change first. Only valid states within the ranges are tried. `always`
    has the rules that decided, and `row` the row of a designer's table whose turn it was.
    `passed_over` has the rows before that, each with why.
    `box` is that of `steady_box`.
    """
    state, record = np.asarray(state, np.float32), brain.record
    outcomes, space, examples = Outcomes(brain), Space(record), examples_of(brain)
    table = table_of(brain, examples)
    wide = space.varying(range(len(state)))  # An input may tell only through a memory.
    found = (_change(outcomes, wide, state, place) for place in range(len(state)))
    changes = sorted(filter(None, found), key=lambda change: change["size"])
    made = brain.decide_many(state[None])
    deciding = deciding_rules(outcomes, state[None], made)[:, 0]
    rules = list(compress(record.always, deciding))
    rows, passed_over = row_turns(table, state) if table else ([], [])
    if examples and (examples.patterns or (record.rows and not made.open.any())):
        examples = None  # They had no part in it.
    barred = np.flatnonzero(made.barred[0]).tolist()
    guards = [each for each in record.guards if each.when.holds(state[None])[0]]
    return outcomes.cases(state[None])[0] | {
        "always": [{"when": r.when.text, "then": brain.output_names[r.then]} for r in rules],
        "barred": [
            {"when": guard.when.text, "never": [brain.output_names[n] for n in own]}
            for guard in guards
            if (own := [n for n in guard.barred if n in barred])
        ],
        "row": rows[0] if rows else None,
        "rows": rows,
        "passed_over": passed_over,
        "covered": bool(rows) if table else None,
        "nearest": _nearest(outcomes, space, examples, state) if examples else None,
        "smallest_change": changes[0] if changes else None,
        "changes": changes,
        "box": steady_box(brain, state),
        **{key: space.about()[key] for key in ("memory", "unread")},
    }


def describe(explanation: dict[str, Any]) -> str:
    parts = [
        f"Decided by the rule: always {r['then']} when {r['when']}" for r in explanation["always"]
    ]
    if derived := explanation.get("derived"):
        parts.append(f"Derived values: {state_text(derived, len(derived))}")
    for guard in explanation["barred"]:
        parts.append(f"Barred by the expectation when {guard['when']}: {listing(guard['never'])}")
    for row in explanation["rows"]:
        parts.append(f"The row that covers it:\n  {row['when']} → {row['table']} ({row['place']})")
    if explanation["covered"] is False and not explanation["always"]:
        parts.append("No row of the table covers it.")
    if passed := explanation["passed_over"]:
        # Of a long table, those that came nearest to deciding.
        shown = sorted(range(len(passed)), key=lambda n: passed[n]["failed"])[:_PASSED_OVER]
        parts.append("Earlier rows that were passed over:")
        parts += [f"  {passed[n]['place']}: {passed[n]['why']}" for n in sorted(shown)]
        parts += [f"  and {len(passed) - len(shown):,} more"] if passed[_PASSED_OVER:] else []
    if explanation["nearest"] is None and explanation["covered"] is None:
        parts.append("Nearest training rows: unknown, as none (examples.npz) lie beside the brain.")
    elif explanation["nearest"] is not None:
        parts.append("Nearest training rows:")
        for row in explanation["nearest"]:
            remark = row["place"] + ("; this very state" if row["distance"] == 0 else "")
            parts.append(
                f"  {case_text(row, explanation)} → {decision_text(row['table'])} ({remark})"
            )
    if box := explanation["box"]:
        decided = explanation["decision"]
        has_axes = isinstance(decided, dict) and float in map(type, decided.values())
        near = ", with each axis within a tenth of its range," * has_axes
        parts.append(f"Proved to stay the same{near} while all of these hold:")
        for name, values in box.items():
            word = " or " if isinstance(values[0], str) else " to "
            parts.append(f"  {name} {word.join(map(value_text, dict.fromkeys(values)))}")
    if not explanation["changes"]:
        return "\n".join([*parts, "No change of one input alone changes the decision."])
    parts.append("Smallest changes of one input that change the decision:")
    for change in explanation["changes"][:5]:
        move = f"{change['input']} from {change['from']} to {change['to']}"
        move += f" (so {state_text(change['also'], 4)})" if change.get("also") else ""
        parts.append(f"  {move} → {decision_text(change['decision'])}")
    return "\n".join(parts)


def _nearest(
    outcomes: Outcomes, space: Space, examples: Examples, state: Floats
) -> list[dict[str, Any]]:
    rows = np.flatnonzero(~examples.held_out)
    distances = space.distances(examples.states[rows], state)
    return [
        {
            "state": outcomes.state(examples.states[rows[near]]),
            "table": outcomes.show(examples.targets[rows[near]]),
            "place": examples.place(rows[near]),
            "distance": float(distances[near]),
        }
        for near in np.argsort(distances, kind="stable")[:NEAREST]
    ]


def _change(outcomes: Outcomes, space: Space, state: Floats, place: int) -> dict[str, Any] | None:
    brain, spec, now = outcomes.brain, space.specs[place], float(state[place])
    decided = brain.decide_many(state[None])
    # Memory follows where it must, unless the state is one that cannot occur to begin with.
    tied = bool(brain.record.memory) and space.possible(state[None])[1][0]

    def varied(values: Floats) -> Floats:
        states = np.tile(state, (len(values), 1))
        states[:, place] = values
        return space.memories.settled(states) if tied else states

    def flips(values: Floats) -> Flags:
        states = varied(values)
        possible = space.valid(states) & same(states[:, place], values)
        made = brain.decide_many(states)
        redrawn = (outcomes.odds(made) != outcomes.odds(decided)).any(axis=1)
        return np.asarray((outcomes.differ(made.outputs, decided.outputs) | redrawn) & possible)

    def spread(low: float, high: float, steps: int) -> Floats:
        values = np.linspace(low, high, steps)
        return np.unique(np.round(values) if space.whole[place] else values).astype(np.float32)

    count = space.counts[place]
    low, high = float(space.low[place]), float(space.high[place])
    values = spread(low, low + count - 1 if count else high, min(count or _STEPS, _STEPS))
    if np.isnan(now) and spec.optional:
        now = low
    elif not np.isfinite(now):
        now = low if now < 0 else high
    elif low <= now <= high:
        values = np.union1d(values, state[place : place + 1])
    flipped = flips(values)
    best: list[float] = []
    # On each side, close in between the first value that flips and its neighbour that does not.
    for side in (np.flatnonzero(values >= now), np.flatnonzero(values <= now)[::-1]):
        hits = np.flatnonzero(flipped[side])
        if not len(hits):
            continue
        far, near = float(values[side[hits[0]]]), float(values[side[max(hits[0] - 1, 0)]])
        for _ in range(0 if spec.values else 4):
            finer = spread(min(near, far), max(near, far), 256)[:: 1 if far > near else -1]
            if (finer_flips := flips(finer)).any():
                first = int(finer_flips.argmax())
                far, near = float(finer[first]), float(finer[max(first - 1, 0)])
        best.append(far)
    if not best and space.has_special[place] and flips(space.special[place : place + 1])[0]:
        best.append(space.special[place])
    if not best:
        return None
    changed = varied(np.array([min(best, key=lambda value: abs(value - now))], np.float32))
    was, case = outcomes.cases(np.stack([state, changed[0]]))
    before, after = (each["state"] | each.get("derived", {}) for each in (was, case))
    also = {
        name: value for name, value in after.items() if value != before[name] and name != spec.name
    }
    ends = np.where(np.arange(len(state)) == place, [state, changed[0]], np.float32(0))
    return {
        "input": spec.name,
        "from": before[spec.name],
        "to": after[spec.name],
        **({"also": also} if also else {}),
        "decision": case["decision"],
        "size": float(space.distances(ends[1:], ends[0])[0]),
    }
