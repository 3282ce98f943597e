"""What a brain's rows and rules leave to none of them, and which of them never decide.

Nothing here is sampled: what is called covered or idle certainly is. Expectations do not count.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import reduce
from typing import Any, NamedTuple

from npcbrain.audit.conditions import condition_text, equals
from npcbrain.audit.memories import memories_of, steps_from
from npcbrain.audit.outcomes import named, state_text
from npcbrain.audit.regions import Box, Regions, Subject, Undecided, bits, both
from npcbrain.brain.errors import listing
from npcbrain.brain.expressions.tree import Node, joined, places_in
from npcbrain.brain.fields import Floats
from npcbrain.brain.heads import output_rules, result_sections
from npcbrain.brain.inputs import NEVER, Input
from npcbrain.brain.lists import value_text
from npcbrain.brain.record import Record

TOLD = 3  # of each kind, in a warning
_MOST_MISSES = 20  # gaps between the rows in which no state is found
_MOST_NAMED = 12  # Up to so many that take a row's states, those that are not needed are left out.


@dataclass(frozen=True)
class Hole:
    """States that are left to no row. Both mappings name only the values that matter."""

    cells: dict[str, str]  # those of a row that would cover them
    example: dict[str, Any]
    output: str | None  # the group, button or axis that is left, unless all of them are
    state: Floats = field(repr=False, compare=False)  # the example in full

    @property
    def text(self) -> str:
        cells = state_text(self.cells, len(self.cells)) or "any state"
        return f"{cells} (for {self.output})" if self.output else cells


@dataclass(frozen=True)
class Idle:
    """A row or an `always` rule that never decides."""

    place: str  # a row's file and line, or a rule's words
    number: int  # a row's line, or a rule's place among the rules, from 1
    by: list[str]  # the places of the rows and rules that take its states first
    rules: list[int]  # the numbers of the rules among those
    applies: bool  # Some state meets its conditions.
    why: str


@dataclass
class RowFindings:
    # Whether every state within the declared ranges gets a row or an `always` rule, for every
    # result. None where that could not be told, and for a brain with no rows.
    covered: bool | None = None
    holes: list[Hole] = field(default_factory=list)  # the first few
    shadowed: list[Idle] = field(default_factory=list)
    idle_rules: list[Idle] = field(default_factory=list)
    unreached: list[str] = field(default_factory=list)  # each as `phase angry`
    untaken: list[str] = field(default_factory=list)  # actions and buttons
    taken: list[str] = field(default_factory=list)  # those that a rule or a closed cell takes
    undecided: list[str] = field(default_factory=list)  # what could not be told

    @property
    def hole_warning(self) -> str | None:
        if not self.holes:
            return None
        holes = "; nor ".join(hole.text for hole in self.holes[:TOLD])
        more = ", and there are more such states" if self.holes[TOLD:] else ""
        return f"No row covers {holes}{more}."

    def warnings(self, holes: bool = True) -> list[str]:
        """Sentences. Leave out the `holes` where they are meant for a net."""
        found = [self.hole_warning] if holes and self.hole_warning else []
        found += [f"{row.place} is shadowed: {row.why}." for row in self.shadowed[:TOLD]]
        if more := self.shadowed[TOLD:]:
            found.append(f"More rows never decide: line {listing(str(r.number) for r in more)}.")
        found += [
            f"The rule {rule.place} can never decide: {rule.why}." for rule in self.idle_rules
        ]
        found += [f"No step ever leads to {phase}." for phase in self.unreached]
        if self.untaken:
            found.append(f"No row or rule ever takes {listing(self.untaken)}.")
        if self.undecided:
            found.append(f"It could not be told whether {'; or '.join(self.undecided[:TOLD])}.")
        return found

    def as_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        found = asdict(self)
        for hole in found["holes"]:
            del hole["state"]
        return found


class _Turn(NamedTuple):
    """A rule's or a row's claim on one result."""

    owner: int  # among the `always` rules, and then the rows
    outputs: tuple[int, ...]  # that it offers
    box: Box  # where it fits, and one of them is allowed
    bit: int
    takes: bool  # It is no open cell, nor one that leaves a button up.


def check_rows(record: Record, holes: int = TOLD + 1) -> RowFindings:
    """`record` need have no layers yet. With no rows, its rules and phases are checked."""
    return _Check(record).run(holes)


def _ends(subject: Subject, pieces: int) -> list[tuple[str, float]]:
    """The comparisons that bound a run of its pieces."""
    first, last = next(bits(pieces)), pieces.bit_length() - 1
    values, found = subject.values, []
    if first:
        is_closed = subject.whole or values[first] in subject.cuts
        found.append((">=", values[first]) if is_closed else (">", values[first - 1]))
    if last + 1 < len(values):
        is_closed = subject.whole or values[last] in subject.cuts
        found.append(("<=", subject.span(last)[1]) if is_closed else ("<", values[last + 1]))
    return found


class _Check:
    def __init__(self, record: Record) -> None:
        self.record, self.found = record, RowFindings()
        self.rows = record.rows.rows if record.rows else ()
        self.requires = [rule.tree if rule else None for rule in output_rules(record.head)]
        trees = [rule.when.tree for rule in record.always]
        cells = [rule.tree for rule in record.rows.conditions] if record.rows else []
        self.results, self.memories = result_sections(record.head), memories_of(record)
        self.phases = {place: spec for place, spec in self.memories.items() if spec.op == "phase"}
        stages = [equals(place, 0) for place in self.phases]
        self.regions = Regions(record, [*trees, *cells, *filter(None, self.requires), *stages])
        boxes = [self.regions.box(tree) for tree in cells]
        self.fits = [self.regions.box(tree) for tree in trees]  # by owner
        self.fits += [reduce(both, (boxes[n] for n in row.when), Box()) for row in self.rows]
        self._allowed: dict[tuple[int, ...], Box] = {}

    def run(self, most_holes: int) -> RowFindings:
        self._phases()
        results = [self._turns(result) for result in range(len(self.results))]
        claims: list[list[tuple[_Turn, int]]] = [[] for _ in self.fits]  # with the earlier boxes
        for turns in results:
            earlier = 0
            for turn in turns:
                claims[turn.owner].append((turn, earlier))
                earlier |= turn.bit
        self.owners = {turn.bit.bit_length() - 1: turn.owner for each in results for turn in each}
        if self.rows:
            self._holes(results, most_holes)
        self._outputs([turn for own in claims if self._decides(own) for turn, _ in own])
        return self.found

    def allowed(self, outputs: tuple[int, ...]) -> Box:
        """Where any of them is."""
        if outputs not in self._allowed:
            rules = [rule for output in outputs if (rule := self.requires[output])]
            is_free = not outputs or len(rules) < len(outputs)
            self._allowed[outputs] = {} if is_free else self.regions.box(joined("or", rules))
        return self._allowed[outputs]

    def _turns(self, result: int) -> list[_Turn]:
        own = self.results[result].outputs
        outputs, always = tuple(range(own.start, own.stop)), self.record.always
        offers: list[tuple[int, tuple[int, ...], bool]] = [
            (owner, (rule.then,), True) for owner, rule in enumerate(always) if rule.then in outputs
        ]
        for owner, cell in enumerate((row.then[result] for row in self.rows), len(always)):
            offered = tuple(outputs[n] for n in cell.actions) if cell.actions else outputs
            offers.append((owner, offered, not cell.is_open and cell.chances != (0,)))
        turns = []
        for owner, offered, takes in offers:
            box = both(self.fits[owner], self.allowed(offered))
            turns.append(_Turn(owner, offered, box, self.regions.add(box), takes))
        return turns

    def _is_empty(self, box: Box, avoided: int = 0, within: Box | None = None) -> bool:
        """Only if that is certain."""
        with suppress(Undecided):
            within = self.regions.in_range if within is None else within
            return isinstance(self.regions.search(box, avoided, within), int)
        return False

    def _place(self, owner: int) -> str:
        always, table = self.record.always, self.record.rows
        if table and owner >= len(always):
            return table.place(table.rows[owner - len(always)])
        action = self.record.head.outputs[always[owner].then].name
        return f'"always {action} when {always[owner].when.text}"'

    def _decides(self, claims: Sequence[tuple[_Turn, int]]) -> bool:
        """Whether a rule or a row may. One that does not is noted."""
        owner, always, takers = claims[0][0].owner, self.record.always, set[int]()
        for turn, earlier in claims:
            try:
                found = self.regions.search(turn.box, earlier, self.regions.in_range)
            except Undecided:
                self.found.undecided.append(f"{self._place(owner)} ever decides")
                return True
            if not isinstance(found, int):
                return True
            needed = found & earlier
            for index in reversed([*bits(needed)]) if needed.bit_count() <= _MOST_NAMED else ():
                if self._is_empty(turn.box, needed ^ 1 << index):
                    needed ^= 1 << index
            takers.update(self.owners[index] for index in bits(needed))
        anywhere = all(self._is_empty(turn.box, earlier, {}) for turn, earlier in claims)
        if not anywhere and not self.fits[owner]:  # A last row of * is there for just such states.
            return True
        by = [self._place(other) for other in sorted(takers)]
        applies = bool(by) or not self._is_empty(self.fits[owner])
        rules = [other + 1 for other in sorted(takers) if other < len(always)]
        if by:
            names = by[:6] + (["others"] if len(by) > 6 else [])
            why = f"its states go first to {' and to '.join(names)}"
        elif not applies:
            why = "no state meets its conditions"
        else:
            why = self._forbidden(owner, claims[0][0].outputs)
        why = why if anywhere else f"within the declared ranges, {why}"
        if owner < len(always):
            self.found.idle_rules.append(
                Idle(self._place(owner), owner + 1, by, rules, applies, why)
            )
        else:
            line = self.rows[owner - len(always)].line
            self.found.shadowed.append(Idle(self._place(owner), line, by, rules, applies, why))
        return False

    def _forbidden(self, owner: int, outputs: tuple[int, ...]) -> str:
        record, rules = self.record, output_rules(self.record.head)
        needs = {record.head.outputs[n].name: rule for n in outputs if (rule := rules[n])}
        why = "wherever it applies, what it takes is forbidden"
        why += "".join(f"; {name} requires that {rule.text}" for name, rule in needs.items())
        read = places_in(rule.tree for rule in needs.values())
        timers = [s for place, s in self.memories.items() if place in read and s.op == "since"]
        sources = places_in(spec.args[0] for spec in timers)
        if any(place in sources and s.op == "decided" for place, s in self.memories.items()):
            why += ". To finish an action and then rest it, give it `lasts` and `cooldown`"
        return why

    def _phases(self) -> None:
        for place, spec in self.phases.items():
            reached = [0]
            for start in reached:
                for to, holds in steps_from(self.record, spec, start):
                    if to not in reached and not self._is_empty(self.regions.box(holds)):
                        reached.append(to)
            for value, name in enumerate(spec.values):
                if value not in reached:
                    self.found.unreached.append(f"{spec.name} {name}")
                    self.regions.rule_out(self.regions.box(equals(place, value)))

    def _holes(self, results: list[list[_Turn]], most: int) -> None:
        found, self.found.covered = self.found, True
        alike: dict[str, tuple[Box, list[_Turn], list[str]]] = {}
        for turns, (name, _, own, _) in zip(results, self.results, strict=True):
            asked = self.allowed(tuple(range(own.start, own.stop)))
            key = repr([asked, *(turn.box for turn in turns)]) if len(results) > 1 else ""
            alike.setdefault(key, (asked, turns, []))[2].append(name)
        for asked, turns, names in alike.values():
            output = listing(names) if len(alike) > 1 else None
            try:
                for hole in self._gaps(asked, sum(turn.bit for turn in turns), output):
                    found.holes.append(hole)
                    if len(found.holes) >= most:
                        break
            except Undecided:
                found.covered = None
        if found.holes:
            found.covered, found.holes = False, found.holes[:most]
        elif found.covered is None:
            found.undecided.append("the rows cover every state")

    def _gaps(self, asked: Box, taken: int, output: str | None) -> Iterator[Hole]:
        regions, told, misses = self.regions, 0, 0
        while not isinstance(point := regions.search(asked, taken | told, regions.usual), int):
            if (state := regions.state(point)) is None:
                told |= regions.add({number: 1 << piece for number, piece in point.items()})
                if (misses := misses + 1) == _MOST_MISSES:
                    break
                continue
            box = regions.around(point, taken, regions.usual)
            told |= regions.add(box)
            trees = {n: tree for n in box if (tree := regions.subjects[n].tree)}
            trees = dict(sorted(trees.items(), key=lambda pair: places_in([pair[1]])))
            specs, places = self.record.state, places_in(trees.values())
            example = named([specs[place] for place in places], state[places].tolist())
            cells = dict(self._cell(n, tree, box[n], point[n]) for n, tree in trees.items())
            yield Hole(cells, example, output, state)
        if misses:
            raise Undecided

    def _cell(self, number: int, tree: Node, pieces: int, piece: int) -> tuple[str, str]:
        """A column's name, and a run of its pieces. A range may share its ends with a row, which
        does no harm in a later one."""
        subject, name = self.regions.subjects[number], condition_text(tree, self.record)
        plain = Input(name="number", type="float", min=0, max=0, optional=True)
        spec = next((spec for spec in self.record.values if spec.name == name), plain)

        def text(value: float) -> str:
            return value_text(spec.display(value))

        if pieces == subject.absent or spec.type == "bool":
            return name, text(subject.value(piece))
        if spec.values:
            return name, "/".join(text(subject.value(each)) for each in bits(pieces))
        ends = _ends(subject, pieces)
        inner = _ends(subject, self.regions.in_range[number] & ~subject.absent)
        if len(ends) == 2 and ends[0][1] == ends[1][1]:
            return name, text(ends[0][1])
        ends = [end for end in ends if end not in inner] or ends
        if ends and ends[-1][0] in ("<", "<=") and ends[-1][1] > NEVER / 2:
            return name, ends[0][0] + text(ends[0][1]) if ends[1:] else ">=0"  # any time at all
        if len(ends) == 2:
            (above, low), (below, high) = ends
            if (above, below) == (">=", "<="):
                return name, f"{text(low)}..{text(high)}"
            opening, closing = "(" if above == ">" else "[", ")" if below == "<" else "]"
            return name, f"{opening}{text(low)}..{text(high)}{closing}"
        return name, ends[0][0] + text(ends[0][1]) if ends else "present"

    def _outputs(self, deciding: list[_Turn]) -> None:
        """The fallback is there for a broken state, and the net may take anything in a hole."""
        record, offered = self.record, {output for turn in deciding for output in turn.outputs}
        taken = {output for turn in deciding if turn.takes for output in turn.outputs}
        self.found.taken = [record.head.outputs[output].name for output in sorted(taken)]
        wanted = {name for each in record.expectations for name in each.then}
        names = record.head.names
        for _, head, own, _ in (each for each in self.results if each.head.discrete):
            spare = own.start + head.fallback_results[0] if head.exclusive else None
            for output, name in enumerate(names[own], own.start):
                unused = self.found.covered and output not in offered and name not in wanted
                if output != spare and (unused or self._is_empty(self.allowed((output,)))):
                    self.found.untaken.append(name)
