"""The decisions that changed between two brains."""

from __future__ import annotations

from collections import Counter
from itertools import chain, compress
from typing import Any

import numpy as np

from npcbrain.audit.branches import condition_text, joined, places_in
from npcbrain.audit.coverage import examples_of, state_groups
from npcbrain.audit.episodes import played, random_inputs
from npcbrain.audit.findings import counted, scope
from npcbrain.audit.memories import same
from npcbrain.audit.outcomes import (
    Outcomes,
    Outputs,
    Shortlist,
    case_text,
    decision_text,
    state_text,
)
from npcbrain.audit.regions import Regions, bits, both
from npcbrain.audit.space import Space, state_hashes
from npcbrain.audit.sweep import SHOW, Progress
from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import Decisions
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.expressions.tree import COMPARISONS, Node
from npcbrain.brain.fields import Doubles, Flags, Floats, Indices, find_name
from npcbrain.brain.heads import ChoiceHead, output_rules, result_names, result_outputs, sections
from npcbrain.brain.inputs import UNKNOWN_CATEGORY, Memory
from npcbrain.brain.record import Record

_MOST_MOMENTS = 10_000  # of random play
_MOST_EDITS = 6  # that a sample is aimed at
_LEAST_AIMED = 100  # states, at each of them
_OTHER_VALUES = 12  # that an input is given, to see whether it matters
_EXPLAINED = 200  # examples that name only the inputs that matter


def _meaning(record: Record, spec: Memory) -> object:
    """Equal for two memories that read the same in any history."""
    clock = None if record.clock is None else (record.inputs[record.clock].name, record.delta)
    args = [condition_text(arg, record.model_copy(update={"derived": ()})) for arg in spec.args]
    return spec.op, args, spec.length, spec.op == "phase" and (spec.moves, spec.values), clock


def _conditions(record: Record) -> dict[object, list[Node]]:
    """Each row, rule and memory, by all that it says: the conditions that it has."""
    found: dict[object, list[Node]] = {}
    for spec in record.memory:
        for tree in (arg for arg in spec.args if arg.is_condition):
            found[spec.name, condition_text(tree, record)] = [tree]
    rules = [*output_rules(record.head), *(each.when for each in record.always)]
    for rule in filter(None, rules + [each.when for each in record.guards]):
        found[condition_text(rule.tree, record)] = [rule.tree]
    if table := record.rows:
        # A constant may change behind a cell's text.
        texts = [condition_text(rule.tree, record) for rule in table.conditions]
        lengths = {  # of each output that lasts
            rule.then: spec.length
            for rule in record.always
            for spec in record.memory
            if spec.op == "lasting" and spec.text == rule.when.text
        }
        starts = [own.start for _, own in result_outputs(record.head)]
        for row in table.rows:
            cells = zip(starts, row.then, strict=True)
            lasts = (lengths.get(start + n) for start, cell in cells for n in cell.actions or [0])
            key = row.then, *lasts, *(texts[index] for index in row.when)
            found[key] = [table.conditions[index].tree for index in row.when]
    return found


class _Older:
    """The old brain in the new one's terms. Inputs, memory and outputs match by name."""

    def __init__(self, old: Brain, new: Brain) -> None:
        self.old, self.new = old, new
        self.was, self.now = Outcomes(old), Outcomes(new)
        fault = f"{old.path or old.name} cannot be compared with {new.path or new.name}"
        if old.kind != new.kind:
            raise UserError(f"{fault}: one has {old.kind} and the other {new.kind}.")
        self.places: list[int | None] = []  # of each old value in the new state
        self.codes: dict[int, Floats] = {}  # by old input: its value for each new category index
        self.unlike: list[int] = []  # the old memories that the new brain keeps otherwise, or lacks
        for column, spec in enumerate(old.record.state):
            self.places.append(place := find_name(spec.name, new.state_names))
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
            if match and match.values:
                codes = [
                    *map(spec.raw, match.values),
                    UNKNOWN_CATEGORY,
                ]  # the last for an index of -1
                self.codes[column] = np.array(codes, np.float32)
        found = [find_name(name, _result_names(new)) for name in _result_names(old)]
        self.results = np.array([-1 if index is None else index for index in found])
        if sorted(self.results) != list(range(len(_result_names(new)))):
            was, now = (listing(result_names(each.record.head)) for each in (old, new))
            what = old.kind.replace("mixed", "outputs")
            raise UserError(f"{fault}: their {what} differ ({was} and {now}).")
        self.outputs = [find_name(name, new.output_names) for name in old.output_names]
        # By old set of actions: the new set, and there the number of each old action, or -1.
        self.sets = []
        theirs = {each.results.start: each for each in sections(new.record.head)}
        for own in sections(old.record.head):
            if isinstance(own.head, ChoiceHead):
                other = theirs[self.results[own.results.start]]
                names = [output.name for output in other.head.outputs]
                found = [find_name(action.name, names) for action in own.head.actions]
                self.sets.append((own, other, np.array([-1 if n is None else n for n in found])))

    def paired(self, states: Floats) -> Floats:
        """[rows, new state] → the same, and beside it the old brain's. What that alone has is 0."""
        own = states[:, [place or 0 for place in self.places]]
        own[:, [place is None for place in self.places]] = 0
        for column, codes in self.codes.items():
            present = ~np.isnan(own[:, column])
            own[present, column] = codes[own[present, column].astype(np.int64)]
        return np.hstack([states, own])

    def decide(self, pairs: Floats) -> tuple[Decisions, Decisions]:
        """The old brain's decisions, and the new one's."""
        size = len(self.new.state_names)
        return self.old.decide_many(pairs[:, size:]), self.new.decide_many(pairs[:, :size])

    def differences(self, before: Decisions, now: Decisions) -> Flags:
        """[rows, results]: another is taken, or they are drawn with other chances."""
        differs = self.now.differences(self.renumbered(before.outputs), now.outputs)
        if self.old.record.has_chances or self.new.record.has_chances:
            odds = np.zeros(now.scores.shape)
            for column, place in zip(self.was.odds(before).T, self.outputs, strict=True):
                if place is not None:
                    odds[:, place] = column
            differs |= self.now.by_result(~np.isclose(odds, self.now.odds(now)))
        return differs

    def edits(self) -> list[Node]:
        """Where each row, rule or memory applies that only one of the brains has."""
        was, now = _conditions(self.old.record), _conditions(self.new.record)

        def moved(node: Node) -> Node:
            index = None if node.index is None else self.places[node.index]
            return node.model_copy(update={"args": tuple(map(moved, node.args)), "index": index})

        added = [own for key, own in now.items() if key not in was and own][:_MOST_EDITS]
        gone = [own for key, own in was.items() if key not in now and own][:_MOST_EDITS]
        gone = [own for own in gone if all(self.places[n] is not None for n in places_in(own))]
        return [joined("and", own) for own in added + [[*map(moved, own)] for own in gone]]

    def lived(self, inputs: Floats, random: np.random.Generator) -> Floats:
        """The paired states of episodes [characters, moments, inputs]. Each ends where a memory
        has first made a difference, since the brains have two pasts from then on."""
        states, results = played(self.new, inputs)
        pairs, results, size = self.paired(states), results[:, self.results], states.shape[1]
        for own, _, numbers in self.sets:
            matches = results[:, own.results] == numbers
            results[:, own.results.start] = np.where(
                matches.any(axis=1), matches.argmax(axis=1), -1
            )
        starts = np.arange(len(pairs)) % inputs.shape[1] == 0
        own_inputs = pairs[:, size : size + len(self.old.input_names)]
        recalled = self.old.recall.recorded(own_inputs, starts, results)
        is_unlike = ~same(pairs[:, size:], recalled).all(axis=1)
        pairs[:, size:] = recalled
        parted = self.differences(*self.decide(pairs)).any(axis=1) & is_unlike
        kept = parted.reshape(inputs.shape[:2]).cumsum(axis=1).ravel() == parted
        # Where the memories differ, other values of what none of them reads might have shown it.
        again = pairs[kept & is_unlike]
        again = random.choice(again, _LEAST_AIMED) if len(again) else again
        read = places_in(arg for spec in self.new.record.memory for arg in spec.args)
        read += [self.places[n] or 0 for s in self.old.record.memory for n in places_in(s.args)]
        free = set(range(len(self.new.input_names))) - {*read, self.new.record.clock}
        columns = [place in free for place in [*range(size), *self.places]]
        return np.vstack([pairs[kept], np.where(columns, random.choice(pairs, len(again)), again)])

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
    enough: int | None = None,
) -> dict[str, Any]:
    """Over the new brain's states. An axis has changed when it moved by a tenth of its range.

    A sample misses the states that are known to occur, so then `table` has the same for those.
    Where a memory differs, random episodes are played too, until they show `enough` changes.
    """
    older, space = _Older(old, new), space or Space(new.record)
    edits, read = older.edits(), compress(older.places, Space(old.record).read)
    space = space.reading([*edits, *(Node(op="input", index=n) for n in read if n is not None)])
    lines_up, tally, in_table = None not in older.places, _Tally(older, show), None
    if lines_up and not space.exhaustive and (examples := examples_of(new)):
        groups = state_groups(space.as_read(examples.states))
        firsts = np.sort(np.unique(groups, return_index=True)[1])
        in_table = changes_in(new, old, examples.states[firsts], show)
    aimed = _aimed_at(space, edits) if edits and (older.unlike or not space.exhaustive) else []
    for states, done in space.chunks() if lines_up else ():
        is_last = done == space.total and not space.exhaustive
        tally.add(older.paired(np.concatenate([states, *aimed]) if is_last else states))
        if progress:
            progress(done, space.total)
    in_states, changed, spent = tally.states, tally.changed.count, 0
    for inputs in random_inputs(space, old.record, aimed) if older.unlike else ():
        pairs = older.lived(inputs, np.random.default_rng(spent))
        tally.add(pairs[space.valid(pairs)])
        spent += inputs.shape[0] * inputs.shape[1]
        if spent >= _MOST_MOMENTS or (enough and tally.changed.count - changed >= enough):
            break
    memory = {
        "remembers_otherwise": [old.state_names[column] for column in older.unlike],
        "moments": tally.states - in_states,
    }
    found = tally.result(space) | memory | {"table": in_table}
    return {"old": str(old.path or old.name), **space.about(), **found}


def _aimed_at(space: Space, edits: list[Node]) -> list[Floats]:
    """For each, valid states on its constants and between them, which a sample would miss."""
    regions, random, found = Regions(space.record, edits), np.random.default_rng(space.seed), []
    rows = max(space.probe_rows // len(edits), _LEAST_AIMED)
    for tree, states in zip(
        edits, np.split(space.draw(random, rows * len(edits)), len(edits)), strict=True
    ):
        box, read = both(regions.in_range, regions.box(tree)), places_in([tree])
        for number, pieces in box.items():
            subject = regions.subjects[number]
            if subject.tree and subject.tree.index in read and pieces:
                values = [subject.value(piece) for piece in bits(pieces)]
                ends = [values[0], values[-1]] * len(values)  # An edit most often moves one.
                states[:, subject.tree.index] = random.choice(values + ends, rows)
        states = space.memories.settled(states)
        is_derived = any(
            arg.args for node in tree.walk() if node.op in COMPARISONS for arg in node.args
        )
        found.append(space.meeting(tree, rows) if is_derived else states[space.valid(states)])
    return [states for states in found if len(states)]


def changes_in(new: Brain, old: Brain, states: Floats, show: int = SHOW) -> dict[str, Any]:
    """The counts and examples of `changes`, for these states of the new brain."""
    tally = _Tally(older := _Older(old, new), show)
    tally.add(older.paired(states))
    return tally.result(Space(new.record))


class _Tally:
    def __init__(self, older: _Older, show: int) -> None:
        self.older, self.size, self.states = older, len(older.new.state_names), 0
        self.changed = Shortlist(show, self.size + len(older.old.state_names))
        self.by_section = np.zeros(len(older.now.sections), np.int64)
        self.moves: Counter[tuple[str, str]] = Counter()
        self.has_rows = bool(older.old.record.rows or older.new.record.rows)
        self._kinds: Counter[int] = Counter()

    def add(self, pairs: Floats) -> None:
        older, (before, now) = self.older, self.older.decide(pairs)
        differences = older.differences(before, now)
        changed, turns = np.asarray(differences.any(axis=1)), np.zeros(len(pairs))
        if self.has_rows:  # The examples take turns among the rows, or one would have them all.
            kinds = _kinds(before, now)
            for row in np.flatnonzero(changed)[:_MOST_MOMENTS].tolist():
                self._kinds[kinds[row]] += 1
                turns[row] = 1 / self._kinds[kinds[row]]
        self.changed.add(pairs, changed, turns)
        self.by_section += older.now.by_section(differences).sum(axis=0)
        self.states += len(pairs)
        odds = older.was.odds(before), older.now.odds(now)
        for own, other, _ in older.sets:
            rows = np.flatnonzero(differences[:, other.results.start])
            sides = [  # the action and the chances, [rows, 1 + actions]
                np.column_stack([each.of(made.outputs)[rows], shares[rows, each.outputs]])
                for each, made, shares in zip((own, other), (before, now), odds, strict=True)
            ]
            keys = state_hashes(np.hstack(sides).astype(np.float32))
            _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
            for first, count in sorted(zip(firsts.tolist(), counts.tolist(), strict=True)):
                was = _taken(older.was, own.outputs, sides[0][first])
                self.moves[was, _taken(older.now, other.outputs, sides[1][first])] += count

    def result(self, space: Space) -> dict[str, Any]:
        names = (each.name for each in self.older.now.sections)
        parts = dict(zip(names, self.by_section.tolist(), strict=True))
        return {
            "states": self.states,
            "changed": self.changed.count,
            "sections": parts if self.older.new.kind == "mixed" else None,
            "moves": [{"old": a, "new": b, "states": n} for (a, b), n in self.moves.most_common()],
            "changes": self._cases(space) if len(self.changed.states) else [],
        }

    def _cases(self, space: Space) -> list[dict[str, Any]]:
        older, pairs = self.older, self.changed.states
        (before, now), states = older.decide(pairs), pairs[:, : self.size]
        sides = older.now.derived(states), older.was.shown(before), older.now.shown(now)
        cases = [
            {"state": older.now.state(state), **derived, "old": was, "new": is_now}
            for state, derived, was, is_now in zip(states, *sides, strict=True)
        ]
        if self.has_rows:
            for side, outcomes, made in (("old", older.was, before), ("new", older.now, now)):
                for case, line, insisted in zip(
                    cases, outcomes.lines(made), made.insisted, strict=True
                ):
                    case |= {f"{side}_row": line, f"{side}_by_rule": bool(insisted.any())}
        if self.has_rows or older.unlike:
            for case, pair, matters in zip(cases, pairs, self._matters(space), strict=False):
                was = older.was.state(pair[self.size :])
                unlike = (older.old.state_names[column] for column in older.unlike)
                case["old_memory"] = {n: was[n] for n in unlike if was[n] != case["state"].get(n)}
                causes = (s.args for s in older.new.record.memory if s.name in case["old_memory"])
                matters[
                    [n for n in places_in(chain(*causes)) if n < len(older.new.input_names)]
                ] = True
                case["matters"] = list(compress(older.new.state_names, matters))
        return cases

    def _matters(self, space: Space) -> Flags:
        """[examples, state]: with another value there, a brain decides otherwise or by another row.
        An action that does not go on is the usual case, and never named."""
        older, pairs = self.older, self.changed.states[:_EXPLAINED]
        others = older.paired(space.draw(np.random.default_rng(0), _OTHER_VALUES))
        # [state, pair]: the columns that hold each value
        columns = np.arange(self.size)[:, None] == [*range(self.size), *older.places]
        tried = np.where(
            columns[:, None], others, pairs[:, None, None]
        )  # [examples, state, others, pair]
        before, now = older.decide(np.vstack([pairs, tried.reshape(-1, pairs.shape[1])]))
        kinds = _kinds(before, now)
        matters = kinds[len(pairs) :].reshape(tried.shape[:3]) != kinds[: len(pairs), None, None]
        lasting = [getattr(spec, "op", None) == "lasting" for spec in older.new.record.state]
        is_usual = same(pairs[:, : self.size], 0) & lasting
        return np.asarray(matters.any(axis=2) & ~is_usual)


def _kinds(*sides: Decisions) -> Indices:
    """[rows]: equal where each brain decides alike, and for the same reason."""
    parts = [(made.outputs, made.rows, made.insisted, made.chances) for made in sides]
    return state_hashes(np.column_stack([*chain(*parts)]).astype(np.float32))


def _taken(outcomes: Outcomes, outputs: slice, side: Doubles) -> str:
    names = outcomes.names[outputs]
    return outcomes.drawn_text(side[1:], names) or names[int(side[0])]


def changes_in_brief(new: Brain, old: Brain, show: int) -> list[str]:
    """A quick look; `npcbrain audit --against` takes a thorough one."""
    # A table's edits are aimed at, but a net may have changed anywhere.
    limit, samples = (100_000, 20_000) if new.record.layers or old.record.layers else (4000, 1500)
    try:
        found = changes(new, old, Space(new.record, limit, samples), show, enough=1)
    except UserError:
        return ["The inputs or outputs have changed, so the decisions cannot be compared."]
    del found["moves"][show:]
    is_all = found["exhaustive"] and not found["moments"]
    return changed_lines(found, "" if is_all else " in a sample", offers_more=False)


def changes_text(result: dict[str, Any]) -> str:
    states = result["states"] - result["moments"]
    parts = [f"Against {result['old']}", *([scope(result | {"states": states})] if states else [])]
    parts += changed_lines(result, "")
    if result["table"]:
        parts += changed_lines(result | result["table"] | {"moments": 0}, " that the table holds")
    return "\n".join(parts)


def changed_lines(found: dict[str, Any], which: str, offers_more: bool = True) -> list[str]:
    states = counted(found["states"], "state")
    parts = [f"{name} {count:,}" for name, count in (found.get("sections") or {}).items() if count]
    split = f" ({', '.join(parts)})" if parts else ""
    lines = [f"The decision changed in {found['changed']:,} of {states}{which}{split}."]
    if found.get("moments"):
        lines[0] += (
            f" {found['moments']:,} are moments of random play, since its memory has changed: "
            f"{listing(found['remembers_otherwise'])}."
        )
    for move in found["moves"][:SHOW]:
        lines.append(f"  {move['old']} → {move['new']}: {counted(move['states'], 'state')}")
    lines += dict.fromkeys(f"        {_example_text(case, found)}" for case in found["changes"])
    if offers_more and (more := found["changed"] - len(found["changes"])):
        lines.append(f"        and {more:,} more; --show N lists them")
    return lines


def _example_text(case: dict[str, Any], found: dict[str, Any]) -> str:
    def said(side: str) -> str:
        line = case.get(f"{side}_row")
        why = f" (line {line})" if line else " (by a rule)" if case.get(f"{side}_by_rule") else ""
        return decision_text(case[side]) + why

    if "matters" not in case:
        return f"{case_text(case, found)}: was {said('old')}, now {said('new')}"
    state = {name: case["state"][name] for name in case["matters"]}
    where = state_text(state) or "any state"
    where += f" (before: {state_text(case['old_memory'])})" if case["old_memory"] else ""
    return f"{where}: was {said('old')}, now {said('new')}"
