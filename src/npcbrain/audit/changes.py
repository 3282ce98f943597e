"""The decisions that changed between two brains."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import compress
from typing import Any

import numpy as np

from npcbrain.audit.coverage import examples_of, state_groups
from npcbrain.audit.findings import counted, scope
from npcbrain.audit.outcomes import Outcomes, Outputs, Shortlist, case_text, decision_text
from npcbrain.audit.space import Space
from npcbrain.audit.sweep import SHOW, Progress
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import Floats, find_name
from npcbrain.brain.heads import ChoiceHead, result_names, sections
from npcbrain.brain.inputs import UNKNOWN_CATEGORY, Memory


class _Older:
    """The old brain in the new one's terms. Inputs, memory and outputs match by name."""

    def __init__(self, old: Brain, new: Brain) -> None:
        self.old = old
        fault = f"{old.path or old.name} cannot be compared with {new.path or new.name}"
        if old.kind != new.kind:
            raise UserError(f"{fault}: one has {old.kind} and the other {new.kind}.")
        self.places: list[int] = []
        self.codes: dict[int, Floats] = {}  # by old input: its value for each new category index
        for column, spec in enumerate(old.record.state):
            place = find_name(spec.name, new.state_names)
            if place is None:
                swap = all(find_name(n, old.state_names) is not None for n in new.state_names)
                fix = "Swap them." if swap else "Name a brain of the same task."
                what = "memory" if isinstance(spec, Memory) else "input"
                raise UserError(f"{fault}: only the old one has the {what} {spec.name!r}. {fix}")
            self.places.append(place)
            values = new.record.state[place].values
            if bool(values) != bool(spec.values):
                raise UserError(f"{fault}: {spec.name!r} is a category in only one of them.")
            if values:
                codes = [*map(spec.raw, values), UNKNOWN_CATEGORY]  # the last for an index of -1
                self.codes[column] = np.array(codes, np.float32)
        found = [find_name(name, _result_names(new)) for name in _result_names(old)]
        self.results = np.array([-1 if index is None else index for index in found])
        if sorted(self.results) != list(range(len(_result_names(new)))):
            was, now = (listing(result_names(each.record.head)) for each in (old, new))
            what = old.kind.replace("mixed", "outputs")
            raise UserError(f"{fault}: their {what} differ ({was} and {now}).")
        # By old set of actions: the new set, and there the number of each old action, or -1.
        self.sets = []
        theirs = {each.results.start: each for each in sections(new.record.head)}
        for own in sections(old.record.head):
            if isinstance(own.head, ChoiceHead):
                other = theirs[self.results[own.results.start]]
                names = [output.name for output in other.head.outputs]
                found = [find_name(action.name, names) for action in own.head.actions]
                self.sets.append((own, other, np.array([-1 if n is None else n for n in found])))

    def decide(self, states: Floats) -> Outputs:
        """In its own numbering, for states in the new brain's."""
        own = states[:, self.places]
        for column, codes in self.codes.items():
            present = ~np.isnan(own[:, column])
            own[present, column] = codes[own[present, column].astype(np.int64)]
        return self.old.decide_many(own).outputs

    def renumbered(self, outputs: Outputs) -> Outputs:
        results = outputs.reshape(len(outputs), len(self.results)).copy()
        for own, _, numbers in self.sets:
            results[:, own.results.start] = numbers[own.of(outputs)]
        return results[:, self.results.argsort()].reshape(outputs.shape)


def _result_names(brain: Brain) -> list[str]:
    """With their kinds, so that no button passes for an axis of its name."""
    head = brain.record.head
    kinds = [
        "actions" if isinstance(each.head, ChoiceHead) else each.head.kind
        for each in sections(head)
        for _ in range(each.results.start, each.results.stop)
    ]
    return [f"{kind} {name}" for kind, name in zip(kinds, result_names(head), strict=True)]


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
    space = space.varying(compress(older.places, Space(old.record).read))
    in_table = None
    if not space.exhaustive and (examples := examples_of(new)):
        groups = state_groups(space.as_read(examples.states))
        firsts = np.sort(np.unique(groups, return_index=True)[1])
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
    changed, total = Shortlist(show, len(new.state_names)), 0
    by_section = np.zeros(len(outcomes.sections), np.int64)
    moves: Counter[tuple[str, str]] = Counter()
    for states in chunks:
        before, now = older.decide(states), new.decide_many(states).outputs
        differences = outcomes.differences(older.renumbered(before), now)
        changed.add(states, np.asarray(differences.any(axis=1)))
        by_section += outcomes.by_section(differences).sum(axis=0)
        total += len(states)
        for own, other, _ in older.sets:
            was, names = old.output_names[own.outputs], new.output_names[other.outputs]
            differs = differences[:, other.results.start]
            pairs = np.bincount(own.of(before)[differs] * len(names) + other.of(now)[differs])
            for pair in np.flatnonzero(pairs).tolist():
                moves[was[pair // len(names)], names[pair % len(names)]] += int(pairs[pair])
    parts = zip((each.name for each in outcomes.sections), by_section.tolist(), strict=True)
    shown = Outcomes(old).show
    cases = zip(outcomes.cases(changed.states), older.decide(changed.states), strict=True)
    return {
        "states": total,
        "changed": changed.count,
        "sections": dict(parts) if new.kind == "mixed" else None,
        "moves": [{"old": a, "new": b, "states": n} for (a, b), n in moves.most_common()],
        "changes": [
            {key: case[key] for key in ("state", "derived") if key in case}
            | {"old": shown(output), "new": case["decision"]}
            for case, output in cases
        ],
    }


def changes_text(result: dict[str, Any]) -> str:
    parts = [f"Against {result['old']}", scope(result), *changed_lines(result, "")]
    if result["table"]:
        parts += changed_lines(result | result["table"], " that the table holds")
    return "\n".join(parts)


def changed_lines(found: dict[str, Any], which: str) -> list[str]:
    states = counted(found["states"], "state")
    parts = [f"{name} {count:,}" for name, count in (found.get("sections") or {}).items() if count]
    split = f" ({', '.join(parts)})" if parts else ""
    lines = [f"The decision changed in {found['changed']:,} of {states}{which}{split}."]
    for move in found["moves"][:SHOW]:
        lines.append(f"  {move['old']} → {move['new']}: {counted(move['states'], 'state')}")
    for case in found["changes"]:
        old, new = decision_text(case["old"]), decision_text(case["new"])
        lines.append(f"        {case_text(case, found)}: was {old}, now {new}")
    if more := found["changed"] - len(found["changes"]):
        lines.append(f"        and {more:,} more; --show N lists them")
    return lines
