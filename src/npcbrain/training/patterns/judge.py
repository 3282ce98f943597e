"""What a table of patterns wants in each case, and the search for cases where a net differs."""

from __future__ import annotations

import numpy as np

from npcbrain.brain.fields import Doubles, Flags, Indices
from npcbrain.brain.heads import ButtonsHead, ChoiceHead, output_rules, sections
from npcbrain.brain.network import Network
from npcbrain.tasks.dataset import Dataset

# Leads of a logit: one that is aimed at, and one that an export's rounding cannot turn.
_LEAD, _SAFE = 1.5, 0.1
_CHECKED_CASES = 200_000_000  # times rows and features: up to this, every case is gone through
_CHUNK = 1 << 14
_DRAWN, _DESCENTS, _TRIED = 8000, 500, 8


class Judge:
    network: Network

    def __init__(self, dataset: Dataset, random: np.random.Generator) -> None:
        assert dataset.cases
        self.cases, self.head, self.random = dataset.cases, dataset.head, random
        self.results = np.array([pattern.results for pattern in dataset.patterns], np.float32)
        size = len(self.results) + sum(spec.width for spec in dataset.record.values)
        self.exhaustive = self.cases.count * size <= _CHECKED_CASES
        # [rows, outputs]: 1 for what a row takes, and -1 for a button that it leaves up.
        self.signs = np.zeros((len(self.results), len(self.head.outputs)))
        for section in sections(self.head):
            own, signs = section.of(self.results), self.signs[:, section.outputs]
            if isinstance(section.head, ChoiceHead):
                signs[np.arange(len(own)), own] = 1
            elif isinstance(section.head, ButtonsHead):
                signs += 2 * own - 1
        self.lifts = np.zeros(len(self.results))  # what each row adds to its logits, by `signs`

    def turns(self, covering: Flags) -> Indices:
        """[cases, rows] → [cases, turns]: the first row, or -1. For plain actions there follows the
        next with another action, for as long as a rule may forbid the one before."""
        ruled = np.array([bool(rule) for rule in output_rules(self.head)])
        actions, turns = self.signs.argmax(axis=1), []
        while True:
            turns.append(np.where(covering.any(axis=1), covering.argmax(axis=1), -1))
            go_on = (turns[-1] >= 0) & ruled[actions[turns[-1]]]
            if not (isinstance(self.head, ChoiceHead) and go_on.any()):
                return np.column_stack(turns)
            covering = covering & go_on[:, None] & (actions != actions[turns[-1], None])

    def leads(self, cases: Indices) -> tuple[Indices, Doubles]:
        """[cases, turns] each: the row, and by how much the net prefers what that row says."""
        network, covering = self.network, self.cases.rows(cases)
        logits = network.forward(network.encoder.encode(self.cases.values(cases)))
        if self.lifts.any():
            logits += covering @ (self.lifts[:, None] * self.signs)
        turns = self.turns(covering)
        leads = np.full(turns.shape, np.inf)
        for rows, least in zip(turns.T, leads.T, strict=True):
            for section in network.sections:
                own, signs = logits[:, section.outputs], self.signs[rows, section.outputs]
                if isinstance(section.head, ButtonsHead):
                    above = own - [button.cut for button in section.head.buttons]
                    np.minimum(least, (above * signs).min(axis=1), out=least)
                elif isinstance(section.head, ChoiceHead):
                    wanted, own[signs > 0] = own[signs > 0], -1e30
                    np.minimum(least, wanted - own.max(axis=1), out=least)
        return turns, np.where(turns >= 0, leads, np.inf)

    def _least(self, cases: Indices) -> Doubles:
        return np.asarray(self.leads(cases)[1].min(axis=1))

    def is_safe(self, cases: Indices) -> bool:
        return bool((self._least(cases) > _SAFE).all())

    def draw(self, count: int) -> Indices:
        """Each row gets its share, however narrow, and so do the cases just beside it."""
        random = self.random
        cases = self.cases.draw(np.arange(count) % (len(self.results) + 1) - 1, random)
        sizes = np.array([len(points) for points in self.cases.points])
        moved = np.flatnonzero(random.random(count) < 0.5)
        places = random.choice(np.flatnonzero(sizes >= min(sizes.max(), 2)), len(moved))
        cases[moved, places] = random.integers(sizes[places])
        return cases

    def weak_cases(self) -> Indices:
        """Those with a small lead or none, the worst first. If none is unsafe and the table is
        `exhaustive`, there is no such case."""
        weak = self._descend()
        if self.exhaustive and self.is_safe(weak):
            starts = range(0, self.cases.count, _CHUNK)
            numbers = (np.arange(at, min(at + _CHUNK, self.cases.count)) for at in starts)
            chunks = map(self.cases.numbered, numbers)
            weak = np.concatenate([cases[self._least(cases) < _LEAD] for cases in chunks])
        return weak[self._least(weak).argsort()[:_CHUNK]]

    def _descend(self) -> Indices:
        """Each row's worst of a sample, each made worse one value at a time."""
        cases = self.draw(_DRAWN)
        turns, leads = self.leads(cases)
        leads = leads.min(axis=1)
        order = np.lexsort((leads, turns[:, 0]))
        rank = np.arange(len(order)) - turns[order, 0].searchsorted(turns[order, 0])
        weak, worst = cases[leads < _LEAD], order[rank.argsort(kind="stable")[:_DESCENTS]]
        cases, leads = cases[worst], leads[worst]
        varied = [(place, len(own)) for place, own in enumerate(self.cases.points) if len(own) > 1]
        for place, size in varied * 2:
            others = self.random.permutation(size)[:_TRIED]
            tried = np.tile(cases, (len(others), 1))
            tried[:, place] = np.repeat(others, len(cases))
            found = self._least(tried).reshape(len(others), -1)
            worse = found.min(axis=0) < leads
            cases[worse, place] = others[found.argmin(axis=0)[worse]]
            leads = np.minimum(leads, found.min(axis=0))
        return np.unique(np.concatenate([weak, cases[leads < _LEAD]]), axis=0)

    def repair(self, weak: Indices) -> None:
        """Raises `lifts` until no case is found unsafe. A row's lift can spoil only cases that an
        earlier row wins, so this ends."""
        while not self.is_safe(weak):
            while not self.is_safe(weak):
                turns, leads = self.leads(weak)
                step, unsafe = np.zeros(len(self.lifts)), leads <= _SAFE
                np.maximum.at(step, turns[unsafe], _LEAD - leads[unsafe])
                self.lifts += step
            weak = self.weak_cases()
