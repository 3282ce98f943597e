"""Why this decision: the table's nearest rows, and what would have to change."""

from __future__ import annotations

from typing import Any

import numpy as np

from npcbrain.audit.coverage import examples_of
from npcbrain.audit.outcomes import Outcomes, decision_text, state_text
from npcbrain.audit.space import Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Flags, Floats

NEAREST = 3
_STEPS = 2048  # values tried per input, before a change is narrowed down


def explain(brain: Brain, state: Floats) -> dict[str, Any]:
    """Ready for JSON. `nearest` is None for a brain with no examples beside it.

    `changes` has, for each input that can change the decision alone, its nearest value that does,
    the smallest change first. Only valid states within the inputs' ranges are tried.
    """
    state = np.asarray(state, np.float32)
    outcomes, space = Outcomes(brain), Space(brain.record)
    found = (_change(outcomes, space, state, place) for place in range(len(state)))
    changes = sorted(filter(None, found), key=lambda change: change["size"])
    return outcomes.cases(state[None])[0] | {
        "nearest": _nearest(outcomes, space, state),
        "smallest_change": changes[0] if changes else None,
        "changes": changes,
    }


def describe(explanation: dict[str, Any]) -> str:
    if explanation["nearest"] is None:
        parts = ["Nearest training rows: unknown, as none (examples.npz) lie beside the brain."]
    else:
        parts = ["Nearest training rows:"]
        for row in explanation["nearest"]:
            remark = row["place"] + ("; this very state" if row["distance"] == 0 else "")
            parts.append(f"  {state_text(row['state'])} → {decision_text(row['table'])} ({remark})")
    if not explanation["changes"]:
        return "\n".join([*parts, "No change of one input alone changes the decision."])
    parts.append("Smallest changes of one input that change the decision:")
    for change in explanation["changes"][:5]:
        move = f"{change['input']} from {change['from']} to {change['to']}"
        parts.append(f"  {move} → {decision_text(change['decision'])}")
    return "\n".join(parts)


def _nearest(outcomes: Outcomes, space: Space, state: Floats) -> list[dict[str, Any]] | None:
    examples = examples_of(outcomes.brain)
    if examples is None:
        return None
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
    brain, spec, now = outcomes.brain, space.record.inputs[place], float(state[place])
    decided = brain.decide_many(state[None]).outputs

    def varied(values: Floats) -> Floats:
        states = np.tile(state, (len(values), 1))
        states[:, place] = values
        return states

    def flips(values: Floats) -> Flags:
        states = varied(values)
        return outcomes.differ(brain.decide_many(states).outputs, decided) & space.valid(states)

    def spread(low: float, high: float, steps: int) -> Floats:
        values = np.linspace(low, high, steps)
        return np.unique(np.round(values) if space.whole[place] else values).astype(np.float32)

    count = space.counts[place]
    low, high = float(space.low[place]), float(space.high[place])
    values = spread(low, low + count - 1 if count else high, min(count or _STEPS, _STEPS))
    if not np.isfinite(now):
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
    if not best:
        return None
    changed = varied(np.array([min(best, key=lambda value: abs(value - now))], np.float32))
    case = outcomes.cases(changed)[0]
    return {
        "input": spec.name,
        "from": outcomes.state(state)[spec.name],
        "to": case["state"][spec.name],
        "decision": case["decision"],
        "size": float(space.distances(changed, state)[0] - np.isnan(changed).sum()),
    }
