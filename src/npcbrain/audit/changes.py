"""The decisions that changed between two brains."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from npcbrain.audit.coverage import examples_of, state_groups
from npcbrain.audit.findings import counted, scope
from npcbrain.audit.outcomes import Outcomes, Outputs, Shortlist, decision_text, state_text
from npcbrain.audit.space import Space
from npcbrain.audit.sweep import SHOW, Progress
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import Floats, find_name


class _Older:
    """The old brain in the new one's terms. Inputs, categories and outputs match by name."""

    def __init__(self, old: Brain, new: Brain) -> None:
        self.old = old
        fault = f"{old.path or old.name} cannot be compared with {new.path or new.name}"
        if old.kind != new.kind:
            raise UserError(f"{fault}: one has {old.kind} and the other {new.kind}.")
        self.places: list[int] = []
        self.codes: dict[int, Floats] = {}  # by old input: its value for each new category index
        for column, spec in enumerate(old.record.inputs):
            place = find_name(spec.name, new.input_names)
            if place is None:
                swap = all(find_name(n, old.input_names) is not None for n in new.input_names)
                fix = "Swap them." if swap else "Name a brain of the same task."
                raise UserError(f"{fault}: only the old one has the input {spec.name!r}. {fix}")
            self.places.append(place)
            values = new.record.inputs[place].values
            if bool(values) != bool(spec.values):
                raise UserError(f"{fault}: {spec.name!r} is a category in only one of them.")
            if values:
                self.codes[column] = np.array([spec.raw(value) for value in values], np.float32)
        found = [find_name(name, new.output_names) for name in old.output_names]
        self.outputs = np.array([-1 if index is None else index for index in found])
        if old.kind != "actions" and sorted(self.outputs) != list(range(len(new.output_names))):
            raise UserError(
                f"{fault}: their {old.kind} differ "
                f"({listing(old.output_names)} and {listing(new.output_names)})."
            )

    def decide(self, states: Floats) -> Outputs:
        """In its own numbering, for states in the new brain's."""
        own = states[:, self.places]
        for column, codes in self.codes.items():
            own[:, column] = codes[own[:, column].astype(np.int64)]
        return self.old.decide_many(own).outputs

    def renumbered(self, outputs: Outputs) -> Outputs:
        return self.outputs[outputs] if outputs.ndim == 1 else outputs[:, self.outputs.argsort()]


def changes(
    new: Brain,
    old: Brain,
    space: Space | None = None,
    show: int = SHOW,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Over the new brain's states. An axis has changed when it moved by a tenth of its range.

    A sample misses the states that are known to occur, so then `table` has the same for those.
    """
    space, older = space or Space(new.record), _Older(old, new)
    in_table = None
    if not space.exhaustive and (examples := examples_of(new)):
        firsts = np.sort(np.unique(state_groups(examples.states), return_index=True)[1])
        in_table = _compare(new, older, [examples.states[firsts]], show)

    def chunks() -> Iterator[Floats]:
        for states, done in space.chunks():
            yield states
            if progress:
                progress(done, space.total)

    found = _compare(new, older, chunks(), show)
    return {"old": str(old.path or old.name), **space.about(), **found, "table": in_table}


def _compare(new: Brain, older: _Older, chunks: Iterable[Floats], show: int) -> dict[str, Any]:
    old, outcomes = older.old, Outcomes(new)
    changed, total = Shortlist(show, len(new.input_names)), 0
    moves: Counter[tuple[str, str]] = Counter()
    for states in chunks:
        before, now = older.decide(states), new.decide_many(states).outputs
        differs = outcomes.differ(older.renumbered(before), now)
        changed.add(states, differs)
        total += len(states)
        if new.kind == "actions":
            width = len(new.output_names)
            pairs = np.bincount(before[differs] * width + now[differs])
            for pair in np.flatnonzero(pairs).tolist():
                move = old.output_names[pair // width], new.output_names[pair % width]
                moves[move] += int(pairs[pair])
    cases = zip(outcomes.cases(changed.states), older.decide(changed.states), strict=True)
    return {
        "states": total,
        "changed": changed.count,
        "moves": [{"old": a, "new": b, "states": n} for (a, b), n in moves.most_common()],
        "changes": [
            {"state": case["state"], "old": Outcomes(old).show(output), "new": case["decision"]}
            for case, output in cases
        ],
    }


def changes_text(result: dict[str, Any]) -> str:
    parts = [f"Against {result['old']}", scope(result), *changed_lines(result, "")]
    if result["table"]:
        parts += changed_lines(result["table"], " that the table holds")
    return "\n".join(parts)


def changed_lines(found: dict[str, Any], which: str) -> list[str]:
    states = counted(found["states"], "state")
    lines = [f"The decision changed in {found['changed']:,} of {states}{which}."]
    for move in found["moves"][:SHOW]:
        lines.append(f"  {move['old']} → {move['new']}: {counted(move['states'], 'state')}")
    for case in found["changes"]:
        old, new = decision_text(case["old"]), decision_text(case["new"])
        lines.append(f"        {state_text(case['state'])}: was {old}, now {new}")
    if more := found["changed"] - len(found["changes"]):
        lines.append(f"        and {more:,} more; --show N lists them")
    return lines
