"""Why this decision: the rule or the rows behind it, and what would have to change."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from npcbrain.audit.coverage import examples_of, row_case
from npcbrain.audit.designed import row_turns, table_of
from npcbrain.audit.memories import same
from npcbrain.audit.outcomes import Case, Outcomes, case_text, decision_text, named, state_text
from npcbrain.audit.proof.steady import steady_box
from npcbrain.audit.space import Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import listing
from npcbrain.brain.fields import Floats
from npcbrain.brain.heads import picks_of
from npcbrain.brain.items import Items
from npcbrain.brain.lists import value_text

NEAREST = 3
_PASSED_OVER = 12
_STEPS = 2048, 256, 256, 256  # values that are tried of an input, and then to narrow a change down


@dataclass
class Explanation:
    case: Case
    always: list[dict[str, str]]  # the rules that decided
    barred: list[dict[str, Any]]  # the expectations that kept an output from being taken
    rows: list[dict[str, Any]]  # those of a designer's table whose turn it was
    passed_over: list[dict[str, Any]]  # the rows before them, each with why
    covered: bool | None  # by a row; None with no table
    nearest: list[Case] | None  # None where no examples had a part in it
    # For each input or memory that can change the decision alone, its nearest valid value in range
    # that does. The smallest change comes first.
    changes: list[dict[str, Any]]
    box: dict[str, list[Any]] | None  # that of `steady_box`
    memory: list[str]
    unread: list[str]

    def as_dict(self) -> dict[str, Any]:
        found = dict(vars(self))
        firsts = {"row": self.rows, "smallest_change": self.changes}
        return {**found.pop("case"), **found, **{k: x[0] if x else None for k, x in firsts.items()}}


def explain(brain: Brain, state: Floats) -> Explanation:
    state, record = np.asarray(state, np.float32), brain.record
    outcomes, space, examples = Outcomes(brain), Space(record), examples_of(brain)
    table, made = table_of(brain, examples), brain.decide_many(state[None])
    wide = space.varying(range(len(state)))  # An input may tell only through a memory.
    places = {*np.flatnonzero(record.there(state[None])).tolist()} - {
        x.items.length for x in record.lists
    }
    found = [_change(outcomes, wide, state, place) for place in sorted(places)]
    found += [x for each in record.lists for x in _removals(outcomes, state, each.items)]
    rules = compress(record.always, outcomes.deciding_rules(state[None], made)[:, 0])
    rows, passed_over = row_turns(table, state) if table else ([], [])
    nearest = None
    if examples and not examples.patterns and (made.open.any() or not record.rows):
        taught = np.flatnonzero(~examples.held_out)
        distances = space.distances(
            space.ordered(examples.states[taught]), space.ordered(state[None])
        )
        nearest = [
            {"state": outcomes.state(examples.states[taught[n]]), "distance": float(distances[n])}
            | row_case(outcomes, examples, taught[n])
            for n in np.argsort(distances, kind="stable")[:NEAREST]
        ]
    barred = [
        {"when": guard.when.text, "never": names}
        for guard in record.guards
        if guard.when.holds(state[None])[0]
        and (names := [brain.output_names[n] for n in guard.barred if made.barred[0, n]])
    ]
    return Explanation(
        outcomes.cases(state[None])[0],
        [{"when": rule.when.text, "then": brain.output_names[rule.then]} for rule in rules],
        barred,
        rows,
        passed_over,
        covered=bool(rows) if table else None,
        nearest=nearest,
        changes=sorted(filter(None, found), key=lambda change: change["size"]),
        box=steady_box(brain, state),
        memory=space.about()["memory"],
        unread=space.about()["unread"],
    )


def describe(explanation: Explanation) -> str:
    parts = [
        f"Decided by the rule: always {r['then']} when {r['when']}" for r in explanation.always
    ]
    if derived := explanation.case.get("derived"):
        parts.append(f"Derived values: {state_text(derived, len(derived))}")
    for guard in explanation.barred:
        parts.append(f"Barred by the expectation when {guard['when']}: {listing(guard['never'])}")
    for row in explanation.rows:
        parts.append(f"The row that covers it:\n  {row['when']} → {row['table']} ({row['place']})")
    if explanation.covered is False and not explanation.always:
        parts.append("No row of the table covers it.")
    if passed := explanation.passed_over:
        # Of a long table, those that came nearest to deciding.
        shown = sorted(range(len(passed)), key=lambda n: passed[n]["failed"])[:_PASSED_OVER]
        parts.append("Earlier rows that were passed over:")
        parts += [f"  {passed[n]['place']}: {passed[n]['why']}" for n in sorted(shown)]
        parts += [f"  and {len(passed) - len(shown):,} more"] if passed[_PASSED_OVER:] else []
    if explanation.nearest is None and explanation.covered is None:
        parts.append("Nearest training rows: unknown, as none (examples.npz) lie beside the brain.")
    elif explanation.nearest is not None:
        parts.append("Nearest training rows:")
        for row in explanation.nearest:
            remark = row["place"] + ("; this very state" if row["distance"] == 0 else "")
            parts.append(
                f"  {case_text(row, vars(explanation))} → {decision_text(row['table'])} ({remark})"
            )
    if box := explanation.box:
        decided = explanation.case["decision"]
        has_axes = isinstance(decided, dict) and float in map(type, decided.values())
        near = ", with each axis within a tenth of its range," if has_axes else ""
        parts.append(f"Proved to stay the same{near} while all of these hold:")
        fixed = [name for name in explanation.memory if len(set(box.get(name, ()))) == 1]
        for name, values in box.items():
            word = " or " if isinstance(values[0], str) else " to "
            if name not in (*fixed, *explanation.unread):
                parts.append(f"  {name} {word.join(map(value_text, dict.fromkeys(values)))}")
        parts += ["  the rest of its memory as it is"] if fixed else []
    if not explanation.changes:
        return "\n".join([*parts, "No change of one input alone changes the decision."])
    parts.append("Smallest changes of one input that change the decision:")
    for change in explanation.changes[:5]:
        move = f"{change['input']} from {change['from']} to {change['to']}"
        move = f"without {change['input']}" if change["to"] is None else move
        move += f" (so {state_text(change['also'], 4)})" if change.get("also") else ""
        parts.append(f"  {move} → {decision_text(change['decision'])}")
    return "\n".join(parts)


def _removals(outcomes: Outcomes, state: Floats, items: Items) -> Iterator[dict[str, Any]]:
    """Each item without which the decision is another. A pick keeps to the same item."""
    brain, name = outcomes.brain, outcomes.brain.record.inputs[items.length].name
    decided = brain.decide_many(state[None]).outputs
    for number, item in enumerate(outcomes.state(state)[name]):
        fewer = state.copy()
        rest = np.delete(items.of(state[None])[0], number, axis=0)
        fewer[items.room] = np.append(rest, np.zeros(items.size))
        fewer[items.length] = items.present(state[None]).sum() - 1
        outputs = brain.decide_many(fewer[None]).outputs
        for pick, section in picks_of(outcomes.head):
            outputs[:, section.results] += (outputs[:, section.results] >= number) & (
                pick.of == items
            )
        if outcomes.differ(outputs, decided)[0]:
            change = {"input": f"{name}.{number}", "from": item, "to": None}
            yield change | {"decision": outcomes.show(outputs[0]), "size": 1.0}


def _change(outcomes: Outcomes, space: Space, state: Floats, place: int) -> dict[str, Any] | None:
    brain, spec, whole = outcomes.brain, space.specs[place], space.whole[place]
    decided = outcomes.shares(brain.decide_many(state[None]))
    # Memory follows where it must, unless the state is one that cannot occur to begin with.
    tied = space.possible(state[None])[1][0]

    def varied(values: Any) -> Floats:
        states = np.tile(state, (len(values), 1))
        states[:, place] = values
        return space.memories.settled(states) if tied else states

    def flips(values: Any) -> Any:
        """The indices of those that change the decision."""
        states = varied(values)
        differs = outcomes.changes(outcomes.shares(brain.decide_many(states)), decided).any(axis=1)
        return np.flatnonzero(differs & space.valid(states) & same(states[:, place], values))

    low, high = float(space.low[place]), float(space.high[place])
    now, best = float(np.clip(np.nan_to_num(state[place], nan=low), low, high)), []
    # On each side, close in between the first value that flips and its neighbour that does not.
    for far in (np.floor(high) if whole else high, low):
        near, first = now, []
        for steps in _STEPS:
            values = np.linspace(
                near, far, min(steps, int(abs(far - near)) + 2) if whole else steps
            )
            values = (values.round() if whole else values).astype(np.float32)
            if not len(hits := flips(values)):
                break
            near, far = values[[max(hits[0] - 1, 0), hits[0]]].tolist()
            first = [far]
        best += first
    if not best and space.has_special[place] and len(flips(space.special[[place]])):
        best.append(space.special[place])
    if not best:
        return None
    changed = varied([min(best, key=lambda value: abs(value - now))])
    was, case = outcomes.cases(np.stack([state, changed[0]]))
    before, after = (
        named(brain.record.state, own.tolist()) | each.get("derived", {})
        for own, each in ((state, was), (changed[0], case))
    )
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
