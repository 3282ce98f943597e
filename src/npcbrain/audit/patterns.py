"""A designer's table, whose rows cover many states: where it is idle, and where the net differs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from npcbrain.audit.always import always_trees
from npcbrain.audit.boxes import Boxes
from npcbrain.audit.holes import holes
from npcbrain.audit.outcomes import Outcomes, Outputs, Shortlist
from npcbrain.audit.space import Space, distinct
from npcbrain.brain.decision import Decisions
from npcbrain.brain.examples import Pattern, first_patterns
from npcbrain.brain.fields import Flags, Floats, Indices
from npcbrain.brain.heads import ChoiceHead

Report = tuple[dict[str, Any], dict[str, Any]]  # by key: the counts, and their examples
_KEYS = ("shadowed", "wrong_states", "forbidden_states")
_MOST_HOLES = 20  # between the rows, each of which adds a state to a sample


def pattern_targets(outcomes: Outcomes, rows: Sequence[Pattern]) -> Outputs:
    """As the brain gives its decisions."""
    results = np.array([row.results for row in rows])
    if isinstance(outcomes.head, ChoiceHead):
        return results[:, 0].astype(np.int64)
    return results.astype(bool) if outcomes.head.kind == "buttons" else results


class Patterns:
    def __init__(
        self, outcomes: Outcomes, space: Space, rows: Sequence[Pattern], show: int
    ) -> None:
        self.outcomes, self.space, self.rows, self.show = outcomes, space, rows, show
        self.targets = pattern_targets(outcomes, rows)
        # The rows that have not been first so far, each with those that were in its place.
        self.idle: dict[int, set[int]] = {number: set() for number in range(len(rows))}
        self.wrong, self.forbidden = (Shortlist(show, len(space.low)) for _ in range(2))

    def place(self, row: int) -> str:
        return self.rows[row].place

    def compare(self, states: Floats, made: Decisions) -> tuple[Indices, Flags, Flags]:
        """The row of each state or -1; and [rows, results] where the net differs from that row,
        first by its own fault and then because `requires` forbids what the row says."""
        outcomes, first = self.outcomes, first_patterns(self.rows, states)
        targets = self.targets[first]
        differs = outcomes.differences(made.outputs, targets) & (first >= 0)[:, None]
        differs &= ~outcomes.by_result(made.insisted)
        forbidden = differs & outcomes.by_result(outcomes.taken(targets) & ~made.permitted)
        return first, differs & ~forbidden, forbidden

    def add(self, states: Floats, made: Decisions) -> tuple[Indices, Flags]:
        """The first two of `compare`, with the states counted."""
        first, wrong, forbidden = self.compare(states, made)
        for number in np.unique(first).tolist():
            self.idle.pop(number, None)
        for number, by in self.idle.items():
            by.update(np.unique(first[self.rows[number].when.holds(states)]).tolist())
        for found, results in ((self.forbidden, forbidden), (self.wrong, wrong)):
            flags = np.asarray(results.any(axis=1))
            # The examples take turns among the rows, or the widest row would have them all.
            hits, turns = np.flatnonzero(flags), np.zeros(len(states))
            hits = hits[first[hits].argsort(kind="stable")]
            turns[hits] = np.searchsorted(first[hits], first[hits]) - np.arange(len(hits))
            found.add(states, flags, turns)
        return first, wrong

    @cached_property
    def boxes(self) -> Boxes:
        """Of the rows, and then of the `always` rules where one is all of a decision."""
        record, trees = self.space.record, [row.when.tree for row in self.rows]
        if isinstance(record.head, ChoiceHead):
            trees += always_trees(record)
        return Boxes(self.space, trees)

    @cached_property
    def _between_rows(self) -> Floats:
        """Uncovered states, however few of their kind there are."""
        states = self.boxes.free(None, range(len(self.boxes.rules)), _MOST_HOLES).states
        insisted = self.outcomes.brain.decide_many(states).insisted
        return np.asarray(states[~self.outcomes.by_result(insisted).all(axis=1)])

    def holes(self, uncovered: Floats) -> Iterator[tuple[Floats, dict[str, str]]]:
        """Those that these states lie in, and then any others."""
        states = np.concatenate([uncovered, self._between_rows])
        return holes(self.boxes, len(self.rows), states)

    def narrow_states(self, known: Floats) -> Floats:
        """What a sample has missed: a state of each row that can be first, and some of no row.

        After it, a row stays idle only if that is certain. `known` has a state for most rows.
        """
        boxes, found = self.boxes, [known[self.space.valid(known)], self._between_rows]
        winners = set(first_patterns(self.rows, found[0]).tolist())
        for number in sorted(self.idle.keys() - winners):
            answer = boxes.free(number, range(number))
            found.append(answer.states)
            if answer.by is None:
                del self.idle[number]
            else:
                self.idle[number].update(answer.by)
        states = np.concatenate(found)
        return states[distinct(states)]

    @staticmethod
    def unchecked() -> Report:
        return dict.fromkeys(_KEYS), {key: [] for key in (*_KEYS, "holes")}

    def result(self, uncovered: Floats) -> Report:
        found = islice(self.holes(uncovered), self.show) if len(uncovered) else ()
        shadowed = [
            {"place": self.place(number), "by": [self.place(other) for other in sorted(by)]}
            for number, by in list(self.idle.items())[: self.show]
        ]
        counts = len(self.idle), self.wrong.count, self.forbidden.count
        cases = shadowed, self._cases(self.wrong.states), self._cases(self.forbidden.states)
        return dict(zip(_KEYS, counts, strict=True)), dict(zip(_KEYS, cases, strict=True)) | {
            "holes": [cells for _, cells in found]
        }

    def _cases(self, states: Floats) -> list[dict[str, Any]]:
        pairs = zip(self.outcomes.cases(states), first_patterns(self.rows, states), strict=True)
        return [
            case | {"table": self.outcomes.show(self.targets[row]), "place": self.place(row)}
            for case, row in pairs
        ]
