"""Teaching a net its expectations, by counter-examples.

Round by round, a search finds the states in which the net is furthest from meeting them, and a
hinge loss pushes it back there. Meanwhile distillation holds it to what it did in the anchors.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from npcbrain.audit.proof import prove
from npcbrain.audit.proof.attack import children
from npcbrain.audit.space import Space, distinct
from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import decide_states
from npcbrain.brain.fields import Floats
from npcbrain.brain.guards import masked
from npcbrain.brain.heads import axes_of, buttons_of, result_sections, sections
from npcbrain.brain.limits import SMALL_TABLE
from npcbrain.brain.network import Network
from npcbrain.brain.pooling import Pooling
from npcbrain.brain.record import Record
from npcbrain.nets.bpn import activate
from npcbrain.nets.pooled import logits_by
from npcbrain.progress import progress_bar
from npcbrain.prover.margins import TINY, margin
from npcbrain.tasks.guards import with_guards
from npcbrain.training.repair.anchors import Anchors
from npcbrain.training.trainer import torch_threads

_ROUNDS, _SETTLED_ROUNDS = 24, 6  # --watch waits for the second
_STEPS, _BATCH = 20, 128  # of a round
_BROKEN, _NEAR = 1.0, 0.75  # shortfalls: past the second, a proof would be long
_PROOFS, _BOXES, _EXAMPLES = 4, 2000, 32  # during teaching: how many, and the size of each
_MOST_ROWS = 20_000
_DRAWN, _LOOSE = 2000, 0.25  # anchors beside the rows, and their weight unless the net is settled
_KEPT = 200  # states of a generation of the search, for each expectation
# The rate, and the lead in logits that is aimed at. A wide lead makes a proof short, and a
# designer's few rows leave room for it.
_GENTLE, _BOLD, _ONE_LAYER = (0.01, 1.0), (0.03, 8.0), (0.05, 1.0)
_PUSH = 0.3  # the weight of the hinge
_USUAL_LEAD = 4  # what a competitive net's median lead counts as, since it has no scale
_AXIS_UNIT = 0.1  # of its range: an error of this size costs about what a wrong action does
_AXIS_LEAD = 0.2  # in those units
_FAR = 1e4  # how far an action that may not be taken is set back


class Aims(NamedTuple):
    """What the expectations ask of a net's levels in some states. All are [rows, outputs]."""

    allowed: Tensor  # 0 for an action that the net may take, and else far below
    barred: Tensor  # the same for one that it is free to take, but must not
    low: Tensor  # the bounds of a button or an axis, with the lead
    high: Tensor


@torch_threads(1)
def teach(
    record: Record, anchors: Anchors, seed: int, progress: bool = False, rounds: int | None = None
) -> tuple[Record, int]:
    """And the rounds that it took, which are 0 if only rows and rules break an expectation.

    Given `rounds`, it goes through so many and proves nothing. A seed gives one result.
    """
    teacher, proofs_left = _Teacher(record.unguarded, anchors, seed), 0 if rounds else _PROOFS
    most = _SETTLED_ROUNDS if anchors.settled else _ROUNDS

    def keeps(taught: Record) -> bool:
        return anchors.costly or anchors.keeps(
            Brain(with_guards(taught)), Brain(with_guards(record))
        )

    if teacher.search() < _BROKEN and teacher.search_by_proof() < _BROKEN:
        return record, 0
    for done in progress_bar("expectations", range(rounds or most), progress):
        teacher.train(min(1, 2 * (1 - done / most)))
        # Meeting them at the cost of the rows is no end: further rounds may win those back.
        if teacher.search() < _NEAR and proofs_left and keeps(teacher.taught()):
            proofs_left -= 1
            if teacher.search_by_proof() < _NEAR:
                break
    return teacher.taught(), done + 1


class _Teacher:
    """A net's *levels* are its logits in like units: a button's is 0 at its threshold, and an
    axis's is its value before any clamp."""

    def __init__(self, record: Record, anchors: Anchors, seed: int) -> None:
        self.record, self.network, rows = (
            record,
            Network(record),
            anchors.states[:: len(anchors.states) // _MOST_ROWS + 1],
        )
        self.pooling = Pooling.of(record)
        self.guards, self.random = with_guards(record).guards, np.random.default_rng([seed, 7])
        self.space = space = Space(record, 0, _DRAWN, seed)
        arrays = (array for layer in record.all_layers for array in layer.arrays())
        self.parameters = [_tensor(array).requires_grad_() for array in arrays]
        self.adam = torch.optim.Adam(self.parameters, fused=True)

        self.axes = [each for each in result_sections(record.head) if not each.head.discrete]
        rate, lead = _BOLD if len(rows) <= SMALL_TABLE and not self.axes else _GENTLE
        if len(record.layers) == 1:
            rate, lead = _ONE_LAYER
        self.rate = rate / max(1, *(layer.units / 32 for layer in record.layers)) ** 0.5
        self.lead, self.unit = np.full(len(record.head.outputs), lead), 1.0
        for axis in self.axes:
            self.lead[axis.outputs] = _AXIS_LEAD
        if record.learning.rule in ("winner", "glvq"):
            best = np.sort(self.network.logits(rows))[:, -2:]
            self.unit = float(np.median(np.ptp(best, axis=1))) / _USUAL_LEAD or 1.0

        drawn = [states for states, _ in space.chunks()]
        states = np.concatenate([rows, *drawn, space.between(rows, _DRAWN)])
        features, aims = self._lesson(states)
        wanted = self._levels(features).detach().clamp(aims.low, aims.high)
        self.anchors = features, wanted, aims.allowed, torch.maximum(aims.allowed, aims.barred)
        hold = 1 if anchors.settled else _LOOSE
        self.chances = np.full(len(states), hold / max(len(states) - len(rows), 1))
        self.chances[: len(rows)] = 1 / len(rows)

        valid = self.random.permutation(states[space.valid(states)])
        self.found = [
            np.vstack([space.meeting(when.tree, _KEPT), valid[when.holds(valid)][:_KEPT]])
            for when in (each.when for each in record.expectations)
        ]

    def taught(self) -> Record:
        own = [*chain(*self.network.item_layers), *self.network.layers]
        pairs = zip(self.record.all_layers, own, strict=True)
        return self.record.with_layers([layer.with_arrays(*arrays) for layer, arrays in pairs])

    def search_by_proof(self) -> float:
        """The prover finds what the search has missed."""
        proofs = prove(Brain(self.taught()), work=_BOXES, examples=_EXAMPLES, descend=False)
        for number, proof in enumerate(proofs):
            found = proof.states if proof.close is None else proof.close
            self.found[number] = np.vstack([found, self.found[number]])
        return self.search()

    def search(self) -> float:
        """One generation, and its worst shortfall. What a row or a rule decides has none."""
        pools = [self._with_children(number) for number in range(len(self.found))]
        features, aims = self._lesson(np.concatenate(pools))
        short = self._shortfall(self._levels(features), aims).detach().amax(dim=1).numpy()
        kept, start = [], 0
        for number, pool in enumerate(pools):
            order = np.argsort(-short[start : start + len(pool)], kind="stable")
            self.random.shuffle(order[_KEPT // 2 :])  # so that it stays varied
            self.found[number] = pool[order[:_KEPT]]
            kept.append(order[:_KEPT] + start)
            start += len(pool)
        self.hard = [each[np.concatenate(kept)] for each in (features, *aims)]
        return float(short.max(initial=0))

    def _with_children(self, number: int) -> Floats:
        if not len(found := self.found[number]):
            return found
        space = self.space
        born = children(found, (space.low, space.high), space.high - space.low, space, self.random)
        states = np.concatenate([found, born])
        states[abs(states) < TINY] = 0  # as a step takes them
        states = states[self.record.expectations[number].when.holds(states) & space.valid(states)]
        return states[distinct(states)]

    def train(self, pace: float) -> None:
        """One round, on what the last search has found."""
        self.adam.param_groups[0]["lr"] = self.rate * pace
        size = _STEPS, _BATCH
        held = self.random.choice(len(self.chances), size, p=self.chances / self.chances.sum())
        hard = self.random.integers(len(self.hard[0]), size=size)
        batches = [each[held] for each in self.anchors] + [each[hard] for each in self.hard]
        for anchors, wanted, allowed, free, found, *aims in zip(*batches, strict=True):
            kept, pushed = self._levels(torch.cat([anchors, found])).split(_BATCH)
            hinge = _huber(self._shortfall(pushed, aims).relu())
            self.adam.zero_grad()
            (self._drift(kept + free, wanted + allowed) + _PUSH * hinge).backward()
            self.adam.step()
        found = iter([[x.detach().double().numpy() for x in layer] for layer in self._dense()])
        for layers in (*self.network.item_layers, self.network.layers):
            layers[:] = [(weights, bias) for weights, bias in islice(found, len(layers))]

    def _dense(self) -> list[tuple[Tensor, Tensor]]:
        layers = list(zip(self.parameters[::2], self.parameters[1::2], strict=True))
        if self.record.learning.rule == "glvq":  # Its units stay prototypes.
            return [(layers[0][0], -0.5 * (layers[0][0] ** 2).sum(dim=1))]
        return layers

    def _levels(self, values: Tensor) -> Tensor:
        """[rows, features] → [rows, outputs]."""
        layers, parts = self.record.layers, []
        hidden = [partial(activate, activation=layer.activation) for layer in layers[:-1]]
        values = logits_by(self._dense(), hidden, values, self.pooling)
        if signs := getattr(self.record.head, "signs", None):  # a risk neuron
            return values * _tensor(signs)
        values = values.unflatten(1, (len(self.lead), -1)).amax(dim=2)
        for _, head, own, _ in self.network.sections:
            if head.exclusive:
                parts.append(values[:, own] / self.unit)
            elif head.discrete:
                parts.append(values[:, own] - _tensor([button.cut for button in buttons_of(head)]))
            else:
                scaling = [(axis.min, axis.max, axis.offset, axis.factor) for axis in axes_of(head)]
                low, high, offset, factor = _tensor(scaling).T
                scores = activate(values[:, own], layers[-1].activation)
                parts.append((offset - low + factor * scores) / (_AXIS_UNIT * (high - low) + 1e-30))
        return torch.cat(parts, dim=1)

    def _lesson(self, states: Floats) -> tuple[Tensor, Aims]:
        """Their features, and what is asked in them."""
        record, made = self.record, decide_states(self.record, self.network, states, None)
        left, pressed = masked(self.guards, record.head, states, made.permitted)
        low, high = np.where(pressed, 0, -_FAR), np.where(left, _FAR, 0)
        allowed, free = np.ones((2, *left.shape), bool)
        for _, head, own, _ in self.network.sections:
            if head.exclusive:  # Where the net has no allowed action, none is better.
                free[:, own], high[:, own] = made.open[:, own], _FAR
                good = free[:, own] & left[:, own]
                allowed[:, own] = good | free[:, own] & ~good.any(axis=1, keepdims=True)
        for _, head, own, place in self.axes:
            (axis,), given = axes_of(head), np.column_stack([states, made.outputs])
            unit = _AXIS_UNIT * (axis.max - axis.min) or 1.0
            moved = given.copy()
            moved[:, len(record.state) + place.start] += unit / 100
            now = (made.outputs[:, place.start] - axis.min) / unit
            for expectation in record.expectations:
                applies = expectation.when.holds(states)
                for condition in expectation.axis_conditions:
                    # A step of Newton's method gives the value at which the condition turns.
                    gap = margin(condition, given)
                    with np.errstate(all="ignore"):
                        slope = 100 * (margin(condition, moved) - gap)
                        turn = np.where(applies & np.isfinite(gap), now - gap / slope, np.nan)
                    lowest = np.where((slope > 0) & (turn > 0), turn, -_FAR)
                    highest = np.where((slope < 0) & (turn < 1 / _AXIS_UNIT), turn, _FAR)
                    low[:, own.start] = np.maximum(
                        low[:, own.start], lowest.clip(max=1 / _AXIS_UNIT)
                    )
                    high[:, own.start] = np.minimum(high[:, own.start], highest.clip(min=0))
        room, asked = np.minimum(self.lead, (high - low) / 2), made.open & (low <= high)
        low, high = np.where(asked, low + room, -_FAR), np.where(asked, high - room, _FAR)
        aims = -_FAR * ~allowed, -_FAR * (allowed | ~free), low, high
        return _tensor(np.nan_to_num(self.network.encoder.features(states))), Aims(
            *map(_tensor, aims)
        )

    def _shortfall(self, levels: Tensor, aims: Sequence[Tensor]) -> Tensor:
        """[rows, results], in leads: 0 at the aim, and 1 where an expectation breaks."""
        parts = []
        for _, head, own, _ in self.network.sections:
            given, allowed, barred, low, high = (each[:, own] for each in (levels, *aims))
            lead = self.lead[own.start]
            if head.exclusive:
                best, rival = ((given + x).amax(dim=1, keepdim=True) for x in (allowed, barred))
                some = barred.amax(dim=1, keepdim=True) == 0
                parts.append(torch.where(some, (rival - best) / lead + 1, -_FAR))
            else:
                parts.append(torch.maximum(low - given, given - high) / lead)
        return torch.cat(parts, dim=1)

    def _drift(self, levels: Tensor, wanted: Tensor) -> Tensor:
        """How far the net has moved from what it is held to."""
        costs = []
        for _, head, own, _ in sections(self.record.head):
            given, goal = levels[:, own], wanted[:, own]
            if head.exclusive:
                costs.append(functional.cross_entropy(given, goal.softmax(dim=1), reduction="sum"))
            elif head.discrete:
                costs.append((functional.softplus(given) - goal.sigmoid() * given).sum())
            else:
                costs.append(_huber(given - goal))
        return torch.stack(costs).sum()


def _huber(errors: Tensor) -> Tensor:
    return functional.smooth_l1_loss(errors, torch.zeros_like(errors), reduction="sum")


def _tensor(array: Any) -> Tensor:
    return torch.tensor(np.asarray(array), dtype=torch.float32)
