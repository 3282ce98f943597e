"""Feeding counter-examples back.

Round by round, a search finds the states in which the net is furthest from its expectations, and a
hinge loss pushes it back there. Meanwhile the net is held to what it did before, in the table's
rows and in other states, the anchors (distillation).
"""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn import functional

from npcbrain.audit.space import Space, distinct
from npcbrain.brain.decision import decide_states
from npcbrain.brain.expressions.tree import Rule
from npcbrain.brain.fields import Doubles, Flags, Floats, float32
from npcbrain.brain.heads import ActionsHead, AxesHead, ChoiceHead, RiskHead
from npcbrain.brain.network import Network
from npcbrain.brain.record import Record
from npcbrain.nets.bpn import activate
from npcbrain.tasks.dataset import SMALL_TABLE
from npcbrain.training.repair.limits import Limits, axis_span, limits

BROKEN, NEAR = 1.0, 0.75  # shortfalls: past the second, a proof would be long
_ROUNDS, _SETTLED_ROUNDS = 24, 6  # --watch waits for the second
_LOOSE_HOLD = 0.25  # the anchors' weight: away from its rows, a new net's decisions are chance
_STEPS, _BATCH = 20, 128  # of a round
# The rate, and the lead in logits that is aimed at. A wide lead makes a proof short, and a
# designer's few rows leave room for it.
_GENTLE, _BOLD, _ONE_LAYER = (0.01, 1.0), (0.03, 8.0), (0.05, 1.0)
_PUSH = 0.3  # the weight of the hinge
_ANCHORS, _SEEDS = 2000, 200  # states in all, and to begin each expectation's search with
_PARENTS, _CHILDREN, _KEPT = 24, 200, 200  # of a generation of the search, for each expectation
_AXIS_LEAD = 0.02  # of its range
_USUAL_LEAD = 4  # what a competitive net's median lead counts as, since it has no scale
_AXIS_UNIT = 0.1  # of its range: an error of this size costs about what a wrong action does
_CLOSED = 1e4  # how far an action that may not be taken is set back


class Feedback:
    def __init__(self, record: Record, rows: Floats, settled: bool, seed: int) -> None:
        """The record has no guards. `rows` are the table's states, and if the net is `settled`,
        the anchors count as much."""
        self.start, self.whens = record, [each.when for each in record.expectations]
        self.rounds = _SETTLED_ROUNDS if settled else _ROUNDS
        self.done, hold = 0, 1 if settled else _LOOSE_HOLD
        self.random, self.network = np.random.default_rng([seed, 7]), Network(record)
        self.space = space = Space(record, 0, _ANCHORS, seed)
        anchors = [states for states, _ in space.chunks()]
        anchors += [space.between(rows, _ANCHORS)] if len(rows) > 1 else []
        states = np.concatenate([rows, *anchors])
        made = decide_states(record, self.network, states, None)

        # [outputs]: the size of a logit that matters, and the lead that is aimed at.
        self.unit = np.ones(len(record.head.outputs))
        if record.learning.rule in ("winner", "glvq"):
            self.unit *= np.median(np.ptp(np.sort(made.logits)[:, -2:], axis=1)) / _USUAL_LEAD or 1
        few = len(rows) <= SMALL_TABLE and not hasattr(record.head, "axes")
        rate, lead = _ONE_LAYER if len(record.layers) == 1 else _BOLD if few else _GENTLE
        self.rate = rate / max(1, *(layer.units / 32 for layer in record.layers[:-1]), 1) ** 0.5
        self.lead = lead * self.unit
        for output, axis in enumerate(axes := getattr(record.head, "axes", ()), -len(axes)):
            span = axis_span(record, axis)
            self.unit[output], self.lead[output] = _AXIS_UNIT * span, _AXIS_LEAD * span

        wanted = self._projected(made.logits, limits(record, states, made), made.open)
        self.kept = self._features(states), _tensor(wanted), _tensor(-_CLOSED * ~made.open)
        self.chances = np.full(len(states), hold / max(len(states) - len(rows), 1))
        self.chances[: len(rows)] = 1 / max(len(rows), 1)
        self.chances /= self.chances.sum()

        valid = self.random.permutation(states[space.valid(states)])
        self.found = [
            np.vstack([space.meeting(when.tree, _SEEDS), valid[when.holds(valid)][:_SEEDS]])
            for when in self.whens
        ]
        arrays = (array for layer in record.layers for array in layer.arrays())
        self.parameters = [_tensor(array).requires_grad_() for array in arrays]
        self.adam = torch.optim.Adam(self.parameters, fused=True)

    def record(self) -> Record:
        pairs = zip(self.start.layers, self.network.layers, strict=True)
        layers = tuple(layer.with_arrays(*arrays) for layer, arrays in pairs)
        return self.start.model_copy(update={"layers": layers})

    def add(self, number: int, states: Floats) -> None:
        """Counter-examples to one expectation that the search has missed."""
        self.found[number] = np.concatenate([states, self.found[number]])

    def search(self) -> float:
        """One generation, and its worst shortfall. What a row or a rule decides has none."""
        pools = list(map(self._with_children, self.whens, self.found))
        states = np.concatenate(pools)
        made = decide_states(self.start, self.network, states, None)
        asked = self._aims(limits(self.start, states, made), made.open)
        short = self._shortfall(_tensor(made.logits), *asked).amax(dim=1).numpy()
        kept, start = [], 0
        for number, pool in enumerate(pools):
            order = np.argsort(-short[start : start + len(pool)], kind="stable")
            others = self.random.permutation(order[_KEPT // 2 :])  # so that it stays varied
            order = np.append(order[: _KEPT // 2], others[: _KEPT // 2])
            self.found[number] = pool[order]
            kept.append(order + start)
            start += len(pool)
        rows = np.concatenate(kept)
        self.hard = [self._features(states[rows]), *(each[rows] for each in asked)]
        return float(short.max(initial=0))

    def _with_children(self, when: Rule, found: Floats) -> Floats:
        """A child is a state, often one of the worst, with values nudged or taken from others."""
        if not len(found):
            return found
        random, space, shape = self.random, self.space, (_CHILDREN, found.shape[1])
        among = np.minimum(random.choice([_PARENTS, _KEPT], _CHILDREN), len(found))
        children = found[random.integers(among)]
        others = found[random.integers(len(found), size=shape), np.arange(shape[1])]
        nudges = random.normal(size=shape) * space.span * 10 ** random.uniform(-2, 0.5, shape)
        nudged = np.where(space.whole, np.round(children + nudges), children + nudges)
        changed = np.where(random.random(shape) < 0.5, others, nudged.clip(space.low, space.high))
        changes = random.random(shape) < random.uniform(0.05, 0.6, (_CHILDREN, 1))
        children = space.memories.settled(np.where(changes, changed, children).astype(np.float32))
        states = np.concatenate([found, children])
        states[np.abs(states) < np.finfo(np.float32).tiny] = 0  # as a step takes them
        states = states[when.holds(states) & space.valid(states)]
        return states[distinct(states)]

    def train(self) -> None:
        """One round, on what the last search has found."""
        progress = self.done / self.rounds
        self.adam.param_groups[0]["lr"] = self.rate * min(1, 2 * (1 - progress))
        self.done += 1
        if not len(self.hard[0]):
            return
        kept = self.random.choice(len(self.chances), (_STEPS, _BATCH), p=self.chances)
        hard = self.random.integers(len(self.hard[0]), size=(_STEPS, _BATCH))
        batches = [each[kept] for each in self.kept] + [each[hard] for each in self.hard]
        for anchored, wanted, closed, found, *asked in zip(*batches, strict=True):
            held, pushed = self._logits(torch.cat([anchored, found])).split(_BATCH)
            short = self._shortfall(pushed, *asked).relu()
            hinge = functional.smooth_l1_loss(short, torch.zeros_like(short), reduction="sum")
            self.adam.zero_grad()
            (self._drift(held, wanted, closed) + _PUSH * hinge).backward()
            self.adam.step()
        self.network.layers = [
            (weights.detach().double().numpy(), bias.detach().double().numpy())
            for weights, bias in self._dense()
        ]

    def _features(self, states: Floats) -> Tensor:
        return _tensor(np.nan_to_num(self.network.encoder.features(states)))

    def _dense(self) -> list[tuple[Tensor, Tensor]]:
        layers = list(zip(self.parameters[::2], self.parameters[1::2], strict=True))
        if self.start.learning.rule == "glvq":  # Its units stay prototypes.
            return [(layers[0][0], -0.5 * (layers[0][0] ** 2).sum(dim=1))]
        return layers

    def _logits(self, values: Tensor) -> Tensor:
        head = self.start.head
        for depth, (weights, bias) in enumerate(self._dense()):
            values = activate(values, self.start.layers[depth - 1].activation) if depth else values
            values = functional.linear(values, weights, bias)
        if isinstance(head, RiskHead):
            return (values - float32(head.tolerance)) * _tensor([-1, 1] if head.accept else [1, -1])
        if isinstance(head, ActionsHead) and head.units_per_action > 1:
            return values.reshape(len(values), -1, head.units_per_action).amax(dim=2)
        return values

    def _aims(self, asked: Limits, free: Flags) -> list[Tensor]:
        """[rows, outputs] each: what sets back all but the allowed actions, and all but the barred;
        and the bounds with the lead taken off, as far as they leave room."""
        low, high = (np.clip(end, -1e30, 1e30) for end in (asked.low, asked.high))
        room, back = np.minimum(self.lead, (high - low) / 2), -_CLOSED * self.unit
        aims = back * ~asked.allowed, back * (asked.allowed | ~free), low + room, high - room
        return list(map(_tensor, aims))

    def _shortfall(self, logits: Tensor, *aims: Tensor) -> Tensor:
        """[rows, results], in leads: 0 at the aim, and 1 where an expectation breaks."""
        parts, lead = [], _tensor(self.lead)
        for _, head, own, _ in self.network.sections:
            given, allowed, barred, low, high = (each[:, own] for each in (logits, *aims))
            if isinstance(head, ChoiceHead):
                best, rival = ((given + x).amax(dim=1, keepdim=True) for x in (allowed, barred))
                some = barred.amax(dim=1, keepdim=True) == 0
                parts.append(torch.where(some, (rival - best) / lead[own.start] + 1, -_CLOSED))
            else:
                parts.append(torch.maximum(low - given, given - high) / lead[own])
        return torch.cat(parts, dim=1)

    def _projected(self, logits: Doubles, asked: Limits, free: Flags) -> Doubles:
        """The nearest logits that meet the expectations."""
        _, _, low, high = (each.numpy() for each in self._aims(asked, free))
        wanted = logits.clip(low, high)
        for _, head, own, _ in self.network.sections:
            if isinstance(head, ChoiceHead):
                given, open_, allowed = (each[:, own] for each in (wanted, free, asked.allowed))
                top, best = (
                    given.max(axis=1, keepdims=True, where=some, initial=given.min())
                    for some in (open_, allowed)
                )
                ceiling = np.where(
                    open_ & ~allowed, best - (self.lead + _USUAL_LEAD * self.unit)[own], np.inf
                )
                wanted[:, own] = np.minimum(given, ceiling) + top - best
        return np.asarray(wanted)

    def _drift(self, logits: Tensor, wanted: Tensor, closed: Tensor) -> Tensor:
        """How far the net has moved from what it is held to."""
        costs, unit = [], _tensor(self.unit)
        for _, head, own, _ in self.network.sections:
            given, goal = logits[:, own] / unit[own], wanted[:, own] / unit[own]
            if isinstance(head, AxesHead):
                costs.append(functional.smooth_l1_loss(given, goal, reduction="sum"))
            elif isinstance(head, ChoiceHead) and self.start.layers[-1].activation != "sigmoid":
                given, goal = given + closed[:, own], (goal + closed[:, own]).softmax(dim=1)
                costs.append(functional.cross_entropy(given, goal, reduction="sum"))
            else:
                cuts = _tensor([getattr(output, "cut", 0) for output in head.outputs])
                given, goal = given - cuts, (goal - cuts).sigmoid()
                costs.append((functional.softplus(given) - goal * given).sum())
        return torch.stack(costs).sum()


def _tensor(array: ArrayLike) -> Tensor:
    return torch.tensor(np.asarray(array), dtype=torch.float32)
