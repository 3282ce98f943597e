"""The decisions that changed between two brains."""

from __future__ import annotations

from collections import Counter
from itertools import chain, compress
from typing import Any

import numpy as np

from npcbrain.audit.conditions import condition_text
from npcbrain.audit.coverage import examples_of
from npcbrain.audit.episodes import played, random_inputs
from npcbrain.audit.findings import by_section, counted, scope
from npcbrain.audit.memories import durations, same
from npcbrain.audit.outcomes import (
    Case,
    Outcomes,
    Shortlist,
    case_text,
    chances_text,
    decision_text,
    state_text,
)
from npcbrain.audit.space import Space, distinct, state_hashes
from npcbrain.audit.sweep import SHOW, Progress
from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import Decisions
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.expressions.tree import Node, input_at, joined, places_in
from npcbrain.brain.fields import Flags, Floats, Indices, find_name
from npcbrain.brain.heads import Array, result_sections
from npcbrain.brain.inputs import NEVER, UNKNOWN_CATEGORY, Memory
from npcbrain.brain.record import Record
from npcbrain.results import Changes, Json, Move

_MOMENTS = 10_000  # of random play
_MOST_EDITS = 6  # of each brain, that a sample is aimed at
_LEAST_AIMED = 100  # states, at each of them
_OTHER_VALUES = 12  # that an input is given, to see whether it matters
_EXPLAINED = 200  # examples that name only the inputs that matter
_USUAL = {"lasting": 0, "since": NEVER}  # what these memories read when nothing has happened


def changes(new: Brain, old: Brain, space: Space | None = None, show: int = SHOW) -> Json:
    """What `npcbrain audit --json` has under `against`."""
    return compare(new, old, space or Space(new.record), show).model_dump()


def compare(
    new: Brain,
    old: Brain,
    space: Space,
    show: int = SHOW,
    progress: Progress | None = None,
    is_brief: bool = False,
) -> Changes:
    """Over the new brain's states. An axis has changed when it moved by a tenth of its range.

    A sample misses the states that are known to occur, so then `table` has the same for those.
    Where a memory differs, random episodes are played too; in brief, until they show a change.
    """
    pair, in_table = _Pair(old, new, show), None
    edits, read = pair.edits(), compress(pair.places, Space(old.record).read)
    space = space.reading([*edits, *(input_at(place) for place in read if place is not None)])
    aimed = space.low[None][:0]
    if edits and (pair.unlike or not space.exhaustive):
        aimed = space.meeting(joined("or", edits), max(space.probe_rows, _LEAST_AIMED * len(edits)))
    if None not in pair.places:  # Otherwise only play can tell what the old brain would remember.
        for states, done in space.chunks():
            is_last = done == space.total and not space.exhaustive
            pair.add(pair.paired(np.concatenate([states, aimed]) if is_last else states))
            if progress:
                progress(done, space.total)
        if not space.exhaustive and (examples := examples_of(new)):
            known = examples.states[distinct(examples.states[:, space.read])]
            in_table = changes_in(new, old, known, show)
    in_states, changed, spent = pair.states, pair.changed.count, 0
    for inputs in random_inputs(space, old.record, aimed) if pair.unlike else ():
        pairs = pair.lived(inputs, np.random.default_rng(spent))
        pair.add(pairs[space.valid(pairs)])
        spent += inputs.shape[0] * inputs.shape[1]
        if spent >= _MOMENTS or (is_brief and pair.changed.count > changed):
            break
    return pair.result(space, moments=pair.states - in_states, table=in_table)


def changes_in(new: Brain, old: Brain, states: Floats, show: int = SHOW) -> Changes:
    """For these states of the new brain."""
    pair = _Pair(old, new, show)
    pair.add(pair.paired(states))
    return pair.result(Space(new.record))


def _meaning(record: Record, spec: Memory) -> object:
    """Equal for two memories that read the same in any history."""
    clock = None if record.clock is None else (record.inputs[record.clock].name, record.delta)
    args = [condition_text(arg, record.model_copy(update={"derived": ()})) for arg in spec.args]
    return spec.op, args, spec.length, (spec.moves, spec.values) if spec.moves else None, clock


def _parts(record: Record) -> dict[object, list[Node]]:
    """The conditions of each row, rule and memory, by all that it says."""
    trees = [arg for spec in record.memory for arg in spec.args if arg.is_condition]
    trees += [rule.tree for rule in record.model_copy(update={"rows": None}).rules]
    found: dict[object, list[Node]] = {condition_text(tree, record): [tree] for tree in trees}
    if table := record.rows:
        # A constant may change behind a cell's text, and so may how long its actions last.
        texts = [condition_text(rule.tree, record) for rule in table.conditions]
        lasts, results = durations(record), result_sections(record.head)
        lengths = {
            rule.then: lasts[rule.when.text] for rule in record.always if rule.when.text in lasts
        }
        for row in (row for row in table.rows if row.when):
            cells = zip(results, row.then, strict=True)
            own = (
                lengths.get(x.outputs.start + n) for x, cell in cells for n in cell.actions or [0]
            )
            key = row.then, *own, *(texts[index] for index in row.when)
            found[key] = [table.conditions[index].tree for index in row.when]
    return found


def _output_names(outcomes: Outcomes) -> list[list[str]]:
    """For each result, its name and then its outputs'. With the kind, no button is an axis."""
    return [
        [f"{head.field} {name}", *(f"{head.field} {name} {own}" for own in head.names)]
        for name, head, _, _ in outcomes.results
    ]


class _Pair:
    """Two brains, and a count of where they differ. Inputs, memory and outputs match by name.

    Its states are *pairs*: that of the new brain, and beside it the old one's.
    """

    def __init__(self, old: Brain, new: Brain, show: int) -> None:
        self.old, self.new, self.size = old, new, len(new.state_names)
        self.was, self.now = Outcomes(old), Outcomes(new)
        fault = f"{old.path or old.name} cannot be compared with {new.path or new.name}"
        if old.kind != new.kind:
            raise UserError(f"{fault}: one has {old.kind} and the other {new.kind}.")
        self.places = [find_name(name, new.state_names) for name in old.state_names]
        self.codes: dict[int, Floats] = {}  # by old input: its value for each new category index
        self.unlike: list[int] = []  # the old memories that the new brain keeps otherwise, or lacks
        for column, (spec, place) in enumerate(zip(old.record.state, self.places, strict=True)):
            match = None if place is None else new.record.state[place]
            if isinstance(spec, Memory) and (match is None or isinstance(match, Memory)):
                if match is None or _meaning(old.record, spec) != _meaning(new.record, match):
                    self.unlike.append(column)
            elif not match:
                swap = all(find_name(n, old.state_names) is not None for n in new.input_names)
                fix = "Swap them." if swap else "Name a brain of the same task."
                raise UserError(f"{fault}: only the old one has the input {spec.name!r}. {fix}")
            if match and bool(match.values) != bool(spec.values):
                raise UserError(f"{fault}: {spec.name!r} is a category in only one of them.")
            if match and match.values:  # The last is for an index of -1.
                self.codes[column] = np.array([*map(spec.raw, match.values), UNKNOWN_CATEGORY], "f")
        was, now = _output_names(self.was), _output_names(self.now)
        self.results: list[Any] = [find_name(x[0], [own[0] for own in now]) for x in was]
        if None in self.results or len(was) != len(now):
            names = [listing(x.name for x in each.results) for each in (self.was, self.now)]
            what = old.kind.replace("mixed", "outputs")
            raise UserError(f"{fault}: their {what} differ ({' and '.join(names)}).")
        outputs = [name for own in now for name in own[1:]]
        found = [find_name(name, outputs) for own in was for name in own[1:]]
        # [2, outputs that both have]: the old brain's numbers, and the new one's
        self.shared = (
            np.array([x for x in enumerate(found) if x[1] is not None], int).reshape(-1, 2).T
        )

        self.states, self.changed = 0, Shortlist(show, self.size + len(old.state_names))
        self.by_section = np.zeros(len(self.now.sections), np.int64)
        self.moves, self._kinds = Counter[tuple[str, str]](), Counter[int]()
        self.has_rows = bool(old.record.rows or new.record.rows)

    def paired(self, states: Floats) -> Floats:
        """From states of the new brain. What the old one alone has is 0."""
        own = states[:, [place or 0 for place in self.places]]
        own[:, [place is None for place in self.places]] = 0
        for column, codes in self.codes.items():
            present = ~np.isnan(own[:, column])
            own[present, column] = codes[own[present, column].astype(np.int64)]
        return np.hstack([states, own])

    def decide(self, pairs: Floats) -> tuple[Decisions, Decisions]:
        """The old brain's decisions, and the new one's."""
        new, old = np.hsplit(pairs, [self.size])
        return self.old.decide_many(old), self.new.decide_many(new)

    def differences(self, before: Decisions, now: Decisions) -> Flags:
        """[rows, results of the new brain]."""
        shares = np.zeros(now.scores.shape)
        shares[:, self.shared[1]] = self.was.shares(before)[:, self.shared[0]]
        return self.now.changes(shares, self.now.shares(now))

    def edits(self) -> list[Node]:
        """Where each row, rule or memory applies that only one of the brains has."""
        was, now = _parts(self.old.record), _parts(self.new.record)

        def moved(node: Node) -> Node:
            index = None if node.index is None else self.places[node.index]
            return node.model_copy(update={"args": tuple(map(moved, node.args)), "index": index})

        added = [joined("and", own) for key, own in now.items() if key not in was][:_MOST_EDITS]
        gone = [joined("and", own) for key, own in was.items() if key not in now][:_MOST_EDITS]
        return added + [
            moved(x) for x in gone if None not in [self.places[n] for n in places_in([x])]
        ]

    def lived(self, inputs: Floats, random: np.random.Generator) -> Floats:
        """The pairs of episodes [characters, moments, inputs] that the new brain plays. Each ends
        where a memory has first made a difference, since the brains have two pasts from then on."""
        states, decisions = played(self.new, inputs)
        pairs, marks = self.paired(states), np.zeros((len(states), len(self.was.names)))
        marks[:, self.shared[0]] = self.now.head.marks(decisions)[:, self.shared[1]]
        results = np.column_stack(
            [
                marks[:, x].argmax(1) if head.exclusive else marks[:, x]
                for _, head, x, _ in self.was.results
            ]
        )
        starts, own = np.arange(len(pairs)) % inputs.shape[1] == 0, pairs[:, self.size :]
        recalled = self.old.recall.recorded(own[:, : len(self.old.record.inputs)], starts, results)
        is_unlike = ~same(own, recalled).all(axis=1)
        own[:] = recalled
        parted = self.differences(*self.decide(pairs)).any(axis=1) & is_unlike
        kept = parted.reshape(inputs.shape[:2]).cumsum(axis=1).ravel() == parted
        # Where the memories differ, other values of what none of them reads might have shown it.
        again = pairs[kept & is_unlike]
        again = random.choice(again, _LEAST_AIMED) if len(again) else again
        read = places_in(arg for spec in self.new.record.memory for arg in spec.args)
        read += [self.places[n] or 0 for s in self.old.record.memory for n in places_in(s.args)]
        free = set(range(len(self.new.record.inputs))) - {*read, self.new.record.clock}
        columns = [place in free for place in [*range(self.size), *self.places]]
        return np.vstack([pairs[kept], np.where(columns, random.choice(pairs, len(again)), again)])

    def add(self, pairs: Floats) -> None:
        before, now = self.decide(pairs)
        differences = self.differences(before, now)
        changed, turns = np.asarray(differences.any(axis=1)), np.zeros(len(pairs))
        if self.has_rows:  # The examples take turns among the rows, or one would have them all.
            kinds = _kinds(before, now)
            for row in np.flatnonzero(changed)[:_MOMENTS].tolist():
                self._kinds[kinds[row]] += 1
                turns[row] = 1 / self._kinds[kinds[row]]
        self.changed.add(pairs, changed, turns)
        self.by_section += self.now.by_section(differences).sum(axis=0)
        self.states += len(pairs)
        shares = self.was.shares(before), self.now.shares(now)
        for (_, head, own, _), result in zip(self.was.results, self.results, strict=True):
            if head.exclusive:
                rows, other = differences[:, result], self.now.results[result].outputs
                self._count_moves(shares[0][rows, own], own, shares[1][rows, other], other)

    def _count_moves(self, before: Array, own: slice, now: Array, other: slice) -> None:
        keys = state_hashes(np.hstack([before, now]))
        _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
        for first, count in sorted(zip(firsts.tolist(), counts.tolist(), strict=True)):
            was = chances_text(before[first], self.was.names[own])
            self.moves[was, chances_text(now[first], self.now.names[other])] += count

    def result(self, space: Space, **more: Any) -> Changes:
        names = (each.name for each in self.now.sections)
        parts = dict(zip(names, self.by_section.tolist(), strict=True))
        return Changes(
            old=str(self.old.path or self.old.name),
            states=self.states,
            changed=self.changed.count,
            sections=parts if self.new.kind == "mixed" else None,
            moves=[Move(old=old, new=new, states=n) for (old, new), n in self.moves.most_common()],
            changes=self._cases(space) if len(self.changed.states) else [],
            remembers_otherwise=[self.old.state_names[column] for column in self.unlike],
            **space.about(),
            **more,
        )

    def _cases(self, space: Space) -> list[Case]:
        pairs, record = self.changed.states, self.new.record
        (before, now), cases = self.decide(pairs), self.now.cases(pairs[:, : self.size])
        for case, was in zip(cases, self.was.shown(before), strict=True):
            case |= {"old": was, "new": case.pop("decision")}
        for side, outcomes, made in (("old", self.was, before), ("new", self.now, now)):
            for case, line, insisted in zip(
                cases, outcomes.lines(made), made.insisted, strict=True
            ):
                if self.has_rows:
                    case |= {f"{side}_row": line, f"{side}_by_rule": bool(insisted.any())}
        if self.has_rows or self.unlike:
            for case, pair, matters in zip(cases, pairs, self._matters(space), strict=False):
                was = self.was.state(pair[self.size :])
                unlike = (self.old.state_names[column] for column in self.unlike)
                case["old_memory"] = {n: was[n] for n in unlike if was[n] != case["state"].get(n)}
                causes = chain(*(s.args for s in record.memory if s.name in case["old_memory"]))
                matters[[place for place in places_in(causes) if place < len(record.inputs)]] = True
                case["matters"] = list(compress(self.new.state_names, matters))
        return cases

    def _matters(self, space: Space) -> Flags:
        """[examples, state]: with another value there, a brain decides otherwise or by another row.
        The usual case is never named: that an action does not go on, or a timer at never."""
        pairs, memory = self.changed.states[:_EXPLAINED], self.new.record.memory
        others = self.paired(space.draw(np.random.default_rng(0), _OTHER_VALUES))
        # [state, pair]: the columns that hold each value
        columns = np.arange(self.size)[:, None] == [*range(self.size), *self.places]
        tried = np.where(
            columns[:, None], others, pairs[:, None, None]
        )  # [examples, state, others, pair]
        kinds = _kinds(*self.decide(np.vstack([pairs, tried.reshape(-1, pairs.shape[1])])))
        matters = kinds[len(pairs) :].reshape(tried.shape[:3]) != kinds[: len(pairs), None, None]
        usual = [np.inf] * len(self.new.record.inputs) + [_USUAL.get(s.op, np.inf) for s in memory]
        return np.asarray(matters.any(axis=2) & (pairs[:, : self.size] != usual))


def _kinds(*sides: Decisions) -> Indices:
    """[rows]: equal where each brain decides alike, and for the same reason."""
    parts = [(made.outputs, made.rows, made.insisted, made.chances) for made in sides]
    return state_hashes(np.column_stack([*chain(*parts)]))


def changes_in_brief(new: Brain, old: Brain, show: int) -> list[str]:
    """A quick look; `npcbrain audit --against` takes a thorough one."""
    # A table's edits are aimed at, but a net may have changed anywhere.
    limit, samples = (100_000, 20_000) if new.record.layers or old.record.layers else (4000, 1500)
    try:
        found = compare(new, old, Space(new.record, limit, samples), show, is_brief=True)
    except UserError:
        return ["The inputs or outputs have changed, so the decisions cannot be compared."]
    del found.moves[show:]
    is_all = found.exhaustive and not found.moments
    return changed_lines(found, "" if is_all else " in a sample", offers_more=False)


def changes_text(found: Changes) -> str:
    lines = [f"Against {found.old}"]
    if states := found.states - found.moments:
        lines.append(scope(dict(found), states))
    lines += changed_lines(found, "")
    lines += changed_lines(found.table, " that the table holds") if found.table else []
    return "\n".join(lines)


def changed_lines(found: Changes, which: str, offers_more: bool = True) -> list[str]:
    states = counted(found.states, "state") + which + by_section((found.sections or {}).items())
    lines = [f"The decision changed in {found.changed:,} of {states}."]
    if found.moments:
        lines[0] += (
            f" {found.moments:,} are moments of random play, since its memory has changed: "
            f"{listing(found.remembers_otherwise)}."
        )
    lines += [f"  {x.old} → {x.new}: {counted(x.states, 'state')}" for x in found.moves[:SHOW]]
    lines += dict.fromkeys(f"        {_example_text(case, dict(found))}" for case in found.changes)
    if offers_more and (more := found.changed - len(found.changes)):
        lines.append(f"        and {more:,} more; --show N lists them")
    return lines


def _example_text(case: Case, about: Json) -> str:
    def said(side: str) -> str:
        line = case.get(f"{side}_row")
        why = f" (line {line})" if line else " (by a rule)" if case.get(f"{side}_by_rule") else ""
        return decision_text(case[side]) + why

    where = case_text(case, about)
    if "matters" in case:
        where = state_text({name: case["state"][name] for name in case["matters"]}) or "any state"
        where += f" (before: {state_text(case['old_memory'])})" if case["old_memory"] else ""
    return f"{where}: was {said('old')}, now {said('new')}"
