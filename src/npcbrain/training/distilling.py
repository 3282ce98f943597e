"""Training a small ReLU net to decide as a brain does."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from npcbrain.brain.brain import Brain
from npcbrain.brain.encoding import Encoder
from npcbrain.brain.fields import Floats
from npcbrain.brain.heads import AxesHead, ButtonsHead, ChoiceHead, Head, sections
from npcbrain.brain.learning import with_steady_rate
from npcbrain.brain.network import MIXED
from npcbrain.brain.record import Layer, Learning, Record
from npcbrain.training.models import count_weights

_BATCH, _RATE = 256, 0.02
_STARTS, _SMALL = 4, 1000  # A net of so few weights depends on its start, so several are stacked.
_POLISHED_ROWS, _POLISHING_STEPS = 60, 200  # the rows are per weight
_LEAD = 6.0  # The brain's logits are scaled until the best usually leads by this much.
_AXIS_UNIT = 0.05  # of half its range: an error of this size costs about what a wrong action does
_CLOSED = -1e4  # the logit of an action that may not be taken
_LEARNING_RATE = 0.005  # for learning in the game, at most


class _Targets:
    """What the last layer should give, [rows, outputs], and how far a net is from it."""

    def __init__(self, teacher: Brain, head: Head, states: Floats) -> None:
        made = teacher.decide_many(states)
        self.sections, wanted = sections(head), made.logits.copy()
        self.scale, self.shift = np.ones(head.units), np.zeros(head.units)  # back to the brain's
        for each in self.sections:
            own = each.outputs
            if isinstance(each.head, AxesHead):
                offset, factor = np.transpose([(a.offset, a.factor or 1) for a in each.head.axes])
                wanted[:, own] = (each.of(made.outputs) - offset) / factor
                continue
            if isinstance(each.head, ButtonsHead):
                self.shift[own] = [button.cut for button in each.head.buttons]
                leads = np.abs(wanted[:, own] - self.shift[own])
            else:
                leads = np.ptp(np.sort(wanted[:, own])[:, -2:], axis=1)
            self.scale[own] = np.median(leads) / _LEAD or 1.0
        self.wanted = torch.tensor((wanted - self.shift) / self.scale, dtype=torch.float32)
        self.open = torch.tensor(made.open)

    def loss(self, rows: Tensor, allowed: Tensor | bool) -> Callable[[Tensor], Tensor]:
        """On those rows, as a function of sums [starts, outputs, rows] that gives [starts]."""
        wanted, open_ = self.wanted[rows].T.contiguous(), (self.open[rows] & allowed).T.contiguous()
        closed = _CLOSED * ~open_
        for each in self.sections:
            if isinstance(each.head, ChoiceHead):
                wanted[each.outputs] = (wanted + closed)[each.outputs].softmax(dim=0) * open_[
                    each.outputs
                ]

        def cost(head: Head, given: Tensor, own: slice) -> Tensor:
            goal = wanted[own]
            if isinstance(head, AxesHead):  # Past the end at which an axis stands is no error.
                past = (goal.abs() > 1 - 1e-6) & (given * goal > 1)
                return (1 + ((given - goal) * ~past / _AXIS_UNIT) ** 2).sqrt() - 1
            if isinstance(head, ButtonsHead):
                return (functional.softplus(given) - goal.sigmoid() * given) * open_[own]
            return -goal * (given + closed[own]).log_softmax(dim=1)

        def total(sums: Tensor) -> Tensor:
            costs = [cost(head, sums[:, own], own) for _, head, own, _ in self.sections]
            return torch.cat(costs, dim=1).sum(dim=(1, 2)) / len(rows)

        return total


def _forward(parameters: Sequence[Tensor], features: Tensor) -> Tensor:
    """Weights [starts, units, inputs] and biases [starts, units, 1] take turns. The rows come
    last, since torch is slow along a short last dimension."""
    values = features.T.expand(len(parameters[0]), -1, -1)
    for depth, (weights, bias) in enumerate(zip(parameters[::2], parameters[1::2], strict=True)):
        values = torch.baddbmm(bias, weights, values.relu() if depth else values)
    return values


def distil(
    teacher: Brain,
    outline: Record,
    hidden: Sequence[int],
    states: Floats,
    seed: int,
    masked: bool = False,
) -> Brain:
    """A brain of the `outline`, whose axes run from the net's −1 to its 1, fitted on the states.

    With `masked`, the game rules actions out, so the brain's second choices are learned too.
    """
    random, head = np.random.default_rng(seed), outline.head
    features = torch.tensor(Encoder(outline).features(states), dtype=torch.float32)
    targets, sizes = _Targets(teacher, head, states), [features.shape[1], *hidden, head.units]
    count = count_weights(sizes)
    starts = _STARTS if hidden and count <= _SMALL else 1
    drawn = [
        array
        for inputs, units in pairwise(sizes)
        for array in (
            random.normal(0, inputs**-0.5, (starts, units, inputs)),
            np.full((starts, units, 1), 0.1),
        )
    ]
    parameters = [torch.tensor(array, dtype=torch.float32, requires_grad=True) for array in drawn]

    def allowed(rows: Tensor) -> Tensor | bool:
        shape = len(rows), head.units
        return not masked or torch.tensor(
            random.random(shape) > random.random((len(rows), 1)) - 0.2
        )

    steps = int(np.clip(100 * count**0.5, 300, 10_000))
    adam = torch.optim.Adam(parameters, _RATE / max(1, max(sizes[1:]) / 32) ** 0.5, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, steps)
    for rows in torch.tensor(random.integers(len(states), size=(steps, _BATCH))):
        adam.zero_grad()
        targets.loss(rows, allowed(rows))(_forward(parameters, features[rows])).sum().backward()
        adam.step()
        schedule.step()

    # L-BFGS takes a small net the last of the way. A large one would only fit those rows.
    rows = torch.tensor(random.permutation(len(states))[: _POLISHED_ROWS * min(count, 300)])
    given, loss_of = features[rows], targets.loss(rows, allowed(rows))
    with torch.no_grad():
        best = int(loss_of(_forward(parameters, given)).argmin())
    parameters = [each.detach()[best, None].clone().requires_grad_() for each in parameters]
    if count <= _SMALL:
        polish = torch.optim.LBFGS(
            parameters, max_iter=_POLISHING_STEPS, history_size=20, line_search_fn="strong_wolfe"
        )

        def closure() -> Tensor:
            polish.zero_grad()
            loss = loss_of(_forward(parameters, given)).sum()
            loss.backward()
            return loss

        polish.step(closure)

    *arrays, weights, bias = (each.detach()[0].numpy() for each in parameters)
    layers = [
        Layer.from_arrays(w, b[:, 0], "relu")
        for w, b in zip(arrays[::2], arrays[1::2], strict=True)
    ]
    last = weights * targets.scale[:, None], bias[:, 0] * targets.scale + targets.shift
    layers.append(Layer.from_arrays(*last, MIXED.get(head.kind, "mixed")))
    rule = "squared" if head.kind == "axes" else "cross_entropy"
    learning = Learning.model_validate({"rule": rule, "rate": _LEARNING_RATE})
    fields = {"model": "mlp", "settings": {}, "learning": learning, "layers": tuple(layers)}
    return Brain(with_steady_rate(Record.model_validate(dict(outline) | fields)))
