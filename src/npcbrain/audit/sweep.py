"""The audit: one pass over a brain's states that gathers every finding in bounded memory."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from npcbrain.audit.conditions import alternatives, condition_text, negation
from npcbrain.audit.coverage import Coverage, contradictions, examples_of, row_case
from npcbrain.audit.designed import table_of, uncovered
from npcbrain.audit.expectations import Check
from npcbrain.audit.influence import ignored_inputs
from npcbrain.audit.outcomes import CLOSE_MARGIN, Case, Outcomes, Shortlist
from npcbrain.audit.rivals import kept_rivals
from npcbrain.audit.rows import RowFindings, check_rows
from npcbrain.audit.space import MAX_STATES, SAMPLES, Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import Decisions
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.heads import output_rules
from npcbrain.results import Json

SHOW = 20  # examples of each finding
Progress = Callable[[int, int], None]  # states so far, and in all
_BROKEN_WORTH = 4.0  # A state that breaks an expectation comes before any that is only in doubt.
# The JSON keys that count states or rows, and have their examples under `details`.
_KEYS = "unseen", "overruled", "close_calls", "disagreements", "contradictions", "wrong_rows"
_KEYS_OF_TABLES = "uncovered", "shadowed", "wrong_states", "forbidden_states"


def audit(
    brain: Brain,
    *,
    rivals: Sequence[Brain] | None = None,
    limit: int = MAX_STATES,
    samples: int = SAMPLES,
    seed: int = 0,
    show: int = SHOW,
) -> Json:
    """What `npcbrain audit --json` prints. `rivals` defaults to those in the run folder."""
    space = Space(brain.record, limit, samples, seed)
    return (
        Audit(brain, space, kept_rivals(brain) if rivals is None else rivals, show).run().as_dict()
    )


class Found(NamedTuple):
    count: int  # type: ignore[assignment]
    cases: list[Case]


class Look(NamedTuple):
    """At some states."""

    made: Decisions
    by_table: Decisions | None  # as the rows alone decide
    flags: dict[str, Flags]  # by finding: [rows], or [rows, results] where it has its results
    priorities: dict[str, Doubles]  # by finding, [rows]; under `unseen`, what a label is worth


@dataclass
class Condition:
    """A rule, or a `branch` of an `or` in it, that the audit should meet."""

    kind: str
    rule: str
    branch: str | None
    tree: Node
    states: int = 0  # It goes on counting only for the branches of `valid_when`.


@dataclass
class AlwaysFound:
    when: str
    then: str
    states: int  # that it decides
    applies: bool
    decides: bool
    why: str | None  # it certainly never does
    shadowed_by: list[int]  # earlier rules, numbered from 1
    overruled_rows: int = 0
    overruled: list[Case] = field(default_factory=list)


class Audit:
    """`run` fills it in. It then keeps up to `doubts` states that a new row would help most.

    `rows` spares it the checking of a table's rows, where that has been done.
    """

    def __init__(
        self,
        brain: Brain,
        space: Space,
        rivals: Sequence[Brain] = (),
        show: int = SHOW,
        doubts: int = 0,
        rows: RowFindings | None = None,
    ) -> None:
        record, examples, width = brain.record, examples_of(brain), len(brain.state_names)
        table = table_of(brain, examples)
        if examples and examples.patterns:
            space = space.reading(rule.tree for rule in examples.patterns.conditions)
            examples = None  # They only stand for the rows.
        self.brain, self.space, self.examples, self.rivals = brain, space, examples, rivals
        self.show, self.outcomes, self.has_net = show, Outcomes(brain), bool(record.layers)
        self.rows = rows or check_rows((table or brain).record, show + 1)
        # The rows by themselves. The brain may decide otherwise: by a guard, or because its net was
        # only fitted to them.
        self.table = Outcomes(Brain(table.record.unguarded)) if table else None
        self.table_rows = table.record.rows if table else None
        self.coverage = examples and Coverage(space, examples)
        self.sparse = bool(self.coverage and self.coverage.sparse)
        self.checks = [Check(each, self.outcomes, show) for each in record.expectations]
        self.doubts = Shortlist(doubts, width)
        self._lists = defaultdict[str, Shortlist](lambda: Shortlist(show, width))
        self.conditions = list(self._conditions())
        self.states = self.probes = 0
        # The states of the space, without the probes, in which each does its part.
        self.chosen = np.zeros(len(brain.output_names), np.int64)
        self.by_row = np.zeros(len(self.table_rows.rows) if self.table_rows else 0, np.int64)
        self._by_rule = np.zeros(len(record.always), np.int64)
        self.evenly: list[tuple[int, int]] = []  # for each check: it applies, and is broken
        self._taken = np.zeros(len(brain.output_names), bool)  # in the probes too

        self.found: dict[str, Found] = {}  # by JSON key; none for what was not checked
        self.sections: dict[str, Any] = {}  # of a mixed brain: by JSON key, a count for each
        self.always: list[AlwaysFound] = []
        self.wrong_examples = np.empty((0, width), np.float32)
        # The caller may add the prover's verdicts: on the expectations, and on `never_chosen`.
        self.proofs: Sequence[Json] = ()
        self.unreachable: Sequence[Json] | None = None
        self.strict = False

    def _conditions(self) -> Iterator[Condition]:
        """Where every state is gone through, what never holds cannot happen. Then it matters only
        if it leaves nothing to check: the whole of `valid_when`, or of an expectation."""
        record, is_sample = self.brain.record, not self.space.exhaustive
        rules = [("valid_when", record.valid_when)]
        rules += [("expectation", each.when) for each in record.expectations]
        rules += [("requires", rule) for rule in output_rules(record.head) if is_sample]
        for kind, rule in dict.fromkeys(rules):
            if rule:
                yield Condition(kind, rule.text, None, rule.tree)
                for side, where in alternatives(rule.tree) if is_sample else ():
                    yield Condition(kind, rule.text, condition_text(side, record), where)

    def run(self, progress: Progress | None = None, probing: bool = True) -> Audit:
        """A sample is joined by states that are aimed at the rules, if it is `probing`."""
        space, examples = self.space, self.examples
        for states, done in space.chunks():
            self._survey(states)
            if progress:
                progress(done, space.total)
        if self.table and self.rows.holes and not self._lists["uncovered"].count:
            self._survey(np.stack([hole.state for hole in self.rows.holes]))
        self.evenly = [(check.applied, check.broken.count) for check in self.checks]
        if not probing:
            self.conditions = []
        for states in self._probes() if probing else ():
            self.probes += len(states)
            made = self.brain.decide_many(states)
            broken = self._enforce(states, made, is_probe=True) & self.outcomes.by_net(made)
            self._doubt(states, broken, np.full(len(states), _BROKEN_WORTH))
        if self.sparse and examples and self.doubts.room:
            look = self.look(states := space.between(examples.states, space.probe_rows))
            self._doubt(states, self.outcomes.by_net(look.made), look.priorities["unseen"])
        self._conclude()
        return self

    def _probes(self) -> Iterator[Floats]:
        """An even sample misses the examples' own states and the edges of rules. These do not."""
        space, record = self.space, self.brain.record
        if space.exhaustive or not (record.head.discrete or self.checks):
            return
        if self.examples:
            yield self.examples.states[space.valid(self.examples.states)]
        for expectation in record.expectations:
            yield space.meeting(expectation.when.tree, space.probe_rows)
        trees = [
            each.tree for each in self.conditions if each.kind == "requires" and not each.branch
        ]
        for tree in [*trees, *map(negation, trees)]:
            yield space.meeting(tree, space.probe_rows // (4 * len(trees)))

    def look(self, states: Floats, is_counted: bool = False) -> Look:
        outcomes, made = self.outcomes, self.brain.decide_many(states)
        own, flags, priorities = None, {}, {}
        if table := self.table:
            own = made if table.brain is self.brain else table.brain.decide_many(states)
            by_row = (own.rows >= 0) & ~table.by_result(own.open)
            flags["uncovered"] = uncovered(table, own)
            flags["wrong_states"] = by_row & table.changes(table.shares(own), outcomes.shares(made))
        if self.has_net:
            margins, dissent = outcomes.margins(made), np.zeros(len(states))
            flags["overruled"] = outcomes.overruled(made)
            flags["close_calls"] = margins < CLOSE_MARGIN
            for rival in self.rivals:
                votes = outcomes.differences(rival.decide_many(states).outputs, made.outputs)
                flags["disagreements"] = votes | flags.get("disagreements", False)
                dissent += votes.any(axis=1) / len(self.rivals)
            # A state in which the rules leave no choice is of the least interest.
            least = margins.min(axis=1)
            choice = (0.1 + 0.25 * flags["overruled"].any(axis=1)) * np.isfinite(least)
            worth = 2 * dissent + (1 - least).clip(0, 1) + choice
            if self.coverage:
                flags["unseen"] = self.coverage.unseen(states, outcomes.by_net(made), is_counted)
                worth += 0.25 * flags["unseen"] * (np.isfinite(least) | outcomes.spans.any())
            priorities = {"close_calls": -least, "disagreements": dissent, "unseen": worth}
        return Look(made, own, flags, priorities)

    def _survey(self, states: Floats) -> None:
        made, own, flags, priorities = self.look(states, is_counted=True)
        self.states += len(states)
        broken = self._enforce(states, made)
        self._by_rule += self.outcomes.deciding_rules(states, made).sum(axis=1)
        if own:
            turns = np.sort(own.rows, axis=1)  # A row counts once for a state.
            firsts = turns[np.diff(turns, axis=1, prepend=-1) > 0]
            self.by_row += np.bincount(firsts, minlength=len(self.by_row))
        if self.has_net:
            priorities["unseen"] += _BROKEN_WORTH * broken
            by_net = self.outcomes.by_net(made)
            self._doubt(states, by_net & broken if self.sparse else by_net, priorities["unseen"])
        for key, found in flags.items():
            self._lists[key].add(states, self._counted(key, found), priorities.get(key))

    def _counted(self, key: str, flags: Flags, counts: Any = 1) -> Flags:
        """[rows] of a finding's flags, with a mixed brain's sections counted."""
        if flags.ndim == 1:
            return flags
        if self.brain.kind == "mixed":
            found = (self.outcomes.by_section(flags).T * counts).sum(axis=1)
            self.sections[key] = self.sections.get(key, 0) + found
        return np.asarray(flags.any(axis=1))

    def _enforce(self, states: Floats, made: Decisions, is_probe: bool = False) -> Flags:
        """Checks the rules, and gives the states that break an expectation."""
        for each in self.conditions:
            if not each.states or (each.kind == "valid_when" and each.branch and not is_probe):
                each.states += int(np.count_nonzero(each.tree.evaluate(states)))
        taken = (self.outcomes.shares(made) > 0) & self.outcomes.discrete
        counts = taken.sum(axis=0)
        self._taken |= counts > 0
        self.chosen += 0 if is_probe else counts
        self._lists["illegal"].add(states, np.asarray((taken & ~made.permitted).any(axis=1)))
        broken = np.zeros(len(states), bool)
        for check in self.checks:
            broken |= check.add(states, check.worst(made))
        return broken

    def _doubt(self, states: Floats, among: Flags, worth: Doubles) -> None:
        if self.doubts.room:
            is_new = self.coverage.unlabelled(states) if self.coverage else True
            self.doubts.add(states, among & is_new, worth)

    def _conclude(self) -> None:
        record, outcomes, found = self.brain.record, self.outcomes, self.found
        found |= {
            key: Found(own.count, self._cases(key, own.states)) for key, own in self._lists.items()
        }
        if self.table:
            shadowed = self.rows.shadowed
            found["shadowed"] = Found(len(shadowed), [*map(vars, shadowed[: self.show])])
        if not self.space.exhaustive and (record.rows or not self.table):
            self._taken |= np.isin(outcomes.names, self.rows.taken)  # A sample misses a narrow row.
        idle = {rule.number: rule for rule in self.rows.idle_rules}
        for number, (rule, count) in enumerate(
            zip(record.always, self._by_rule.tolist(), strict=True), 1
        ):
            own = idle.get(number)
            self.always.append(
                AlwaysFound(
                    rule.when.text,
                    outcomes.names[rule.then],
                    count,
                    applies=not own or own.applies,
                    decides=bool(count or not (own or self.space.exhaustive)),
                    why=own.why if own else None,
                    shadowed_by=own.rules if own else [],
                )
            )
        if not (examples := self.examples):
            return

        def row_cases(flags: Flags) -> list[Case]:
            """Those that are repeated most."""
            rows = np.flatnonzero(flags)
            rows = rows[np.argsort(-examples.counts[rows], kind="stable")][: self.show]
            return [
                case
                | row_case(outcomes, examples, row)
                | {"forbidden": bool(forbidden[row]), "insisted": bool(insisted[row])}
                for case, row in zip(
                    outcomes.cases(examples.states[rows]), rows.tolist(), strict=True
                )
            ]

        made, taught = self.brain.decide_many(examples.states), ~examples.held_out
        mistakes = outcomes.mistakes(made, examples.targets)
        forbidden = np.any(outcomes.taken(examples.targets) & ~made.permitted, axis=1)
        insisted = np.any(mistakes & outcomes.by_result(made.insisted), axis=1)
        wrong = self._counted("wrong_rows", mistakes, examples.counts * taught)
        self.wrong_examples = examples.states[wrong]
        found["wrong_rows"] = Found(
            int(examples.counts[wrong & taught].sum()), row_cases(wrong & taught)
        )
        found["contradictions"] = Found(*contradictions(outcomes, self.space, examples, self.show))
        deciding = outcomes.deciding_rules(examples.states, made) & taught
        for rule, result, decides in zip(record.always, self.always, deciding, strict=True):
            overruled = decides & mistakes[:, outcomes.result_of[rule.then]]
            result.overruled_rows, result.overruled = int(overruled.sum()), row_cases(overruled)

    def _cases(self, key: str, states: Floats) -> list[Case]:
        """A finding's examples, each with what shows it."""
        if not len(states):
            return []
        outcomes, (made, own, flags, priorities) = self.outcomes, self.look(states)
        cases, scores = outcomes.cases(states), outcomes.open_scores(made)
        more: dict[str, Any] = {}  # by key, a value for each case
        if key == "overruled":
            more["net"] = map(outcomes.show, outcomes.head.choose(made.logits, made.scores))
        elif key == "disagreements":
            votes = (map(outcomes.show, rival.decide_many(states).outputs) for rival in self.rivals)
            more["rivals"] = map(list, zip(*votes, strict=True))
        elif key == "close_calls":
            listed = made.open & flags[key][:, outcomes.result_of]
            for _, head, place, _ in outcomes.sections if self.brain.kind == "mixed" else ():
                if head.exclusive:  # its best two
                    listed[:, place] &= (-scores[:, place]).argsort().argsort() < 2
            pairs = (zip(outcomes.names, row, strict=True) for row in scores.tolist())
            more["scores"] = map(dict, map(compress, pairs, listed))
            more["margin"] = (-priorities[key]).tolist()
        elif key == "wrong_states" and own and self.table and (table := self.table_rows):
            rows = own.rows[np.arange(len(states)), flags[key].argmax(axis=1)]
            more["table"] = self.table.shown(own)
            more["place"] = [table.place(table.rows[row]) for row in rows]
        for name, values in more.items():
            for case, value in zip(cases, values, strict=True):
                case[name] = value
        return cases

    @property
    def covered(self) -> bool | None:
        """Whether a row or a rule decides every state. None where that is not known."""
        return False if self.table and self.found["uncovered"].count else self.rows.covered

    @property
    def never_chosen(self) -> list[str]:
        rare = [proof["output"] for proof in self.unreachable or () if proof["verdict"] == "broken"]
        names = compress(
            self.outcomes.names, ~self._taken & self.outcomes.discrete & ~self.outcomes.is_item
        )
        return [name for name in names if name not in rare]

    @property
    def unmet(self) -> list[Condition]:
        """Those that held in no state. Of a rule that never held, no branch is listed."""
        never = [each for each in self.conditions if not each.states]
        whole = {(each.kind, each.rule) for each in never if not each.branch}
        return [each for each in never if not each.branch or (each.kind, each.rule) not in whole]

    @property
    def branches(self) -> list[Condition]:
        return [each for each in self.conditions if each.kind == "valid_when" and each.branch]

    @property
    def standings(self) -> list[str | None]:
        """Of each expectation, as a proof has it. With no proof, None unless it was broken."""
        proved = [proof["standing"] for proof in self.proofs] or [None] * len(self.checks)
        pairs = zip(self.checks, proved, strict=True)
        return ["broken" if check.broken.count else standing for check, standing in pairs]

    @property
    def passed(self) -> bool:
        failures = {"broken", "unknown"} if self.strict else {"broken"}
        return not self.found["illegal"].count and failures.isdisjoint(self.standings)

    @property
    def source(self) -> Json | None:
        """The examples, or else a designer's rows."""
        if examples := self.examples:
            return {
                "files": list(examples.file_names),
                "rows": int(examples.counts.sum()),
                "training_rows": int(examples.counts[~examples.held_out].sum()),
                "complete": len(examples) >= examples.distinct,
            }
        if not self.table_rows:
            return None
        files, rows = list(self.table_rows.files), len(self.by_row)
        return {"files": files, "rows": rows, "training_rows": rows, "complete": True}

    def as_dict(self) -> Json:
        outcomes, has_choices, none = self.outcomes, self.outcomes.head.discrete, Found(0, [])
        found = {"overruled": none, "close_calls": none} | self.found
        if self.table:  # A row that names what is forbidden is passed over, so it counts nowhere.
            found = {"unseen": found["uncovered"], "forbidden_states": none} | found
        if not has_choices:
            del found["close_calls"]
        keys = "illegal", *_KEYS, *_KEYS_OF_TABLES
        chosen = compress(
            zip(outcomes.names, self.chosen.tolist(), strict=True),
            outcomes.discrete & ~outcomes.is_item,
        )
        sections = {
            section.name: {key: int(counts[n]) for key, counts in self.sections.items()}
            for n, section in enumerate(outcomes.sections)
        }
        proofs = {"proofs": self.proofs, "unreachable": self.unreachable, "strict": self.strict}
        return {
            "name": self.brain.name,
            "kind": self.brain.kind,
            "passed": self.passed,
            **self.space.about(),
            "states": self.states,
            "probes": self.probes,
            "branches": [{"branch": each.branch, "states": each.states} for each in self.branches],
            "has_net": self.has_net,
            "table": self.source,
            "table_rows": len(self.by_row) or None,
            "covered": self.covered,
            **{key: found[key].count if key in found else None for key in keys},
            "unseen_is_exact": bool(
                self.coverage.bins.exact.all()
                if self.coverage
                else self.table or self.space.exhaustive
            ),
            "sparse": self.sparse,
            "gaps": self.coverage.gaps() if self.coverage else None,
            "chosen": dict(chosen) if has_choices else None,
            "never_chosen": self.never_chosen if has_choices else None,
            "ignored_inputs": ignored_inputs(self.brain.record),
            "rivals": len(self.rivals),
            "broken_expectations": self.standings.count("broken"),
            "expectations": [check.result() for check in self.checks],
            "unmet": [{"kind": x.kind, "rule": x.rule, "branch": x.branch} for x in self.unmet],
            "always": [*map(vars, self.always)],
            "unreached": self.rows.unreached,
            "sections": sections if self.sections else None,
            "details": {
                **{key: found.get(key, none).cases for key in keys},
                "holes": [hole.cells for hole in self.rows.holes[: self.show]],
                "undecided": self.rows.undecided,
            },
            **({} if self.unreachable is None else proofs),
        }
