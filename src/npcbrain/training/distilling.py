"""Training a small ReLU net to decide as a brain does."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from npcbrain.brain.brain import Brain
from npcbrain.brain.encoding import Encoder
from npcbrain.brain.fields import Floats
from npcbrain.brain.heads import AxesHead, ButtonsHead, Head, sections
from npcbrain.brain.network import MIXED
from npcbrain.brain.record import Layer, Learning, Record
from npcbrain.training.models import count_weights

_BATCH, _RATE = 256, 0.02
_STARTS, _SMALL = 4, 1000  # A net of so few weights depends on its start, so several are stacked.
_POLISHED_ROWS, _POLISHING_STEPS = 20_000, 150
_LEAD = 6.0  # The brain's logits are scaled until the best usually leads by this much.
_AXIS_UNIT = 0.05  # of half its range: an error of this size costs about what a wrong action does
_CLOSED = -1e4  # the logit of an action that may not be taken
_LEARNING_RATE = 0.005  # for learning in the game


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

    def loss(self, sums: Tensor, rows: Tensor, allowed: Tensor | bool = True) -> Tensor:
        """[starts, rows, outputs] → [starts]"""
        wanted, open_, total = self.wanted[rows], self.open[rows], torch.zeros(())
        for _, head, own, _ in self.sections:
            given, goal = sums[..., own], wanted[:, own]
            if isinstance(head, AxesHead):  # Past the end at which an axis stands is no error.
                past = (goal.abs() > 1 - 1e-6) & (given * goal > 1)
                errors = ((given - goal) / _AXIS_UNIT).masked_fill(past, 0)
                costs = (1 + errors**2).sqrt() - 1
            elif isinstance(head, ButtonsHead):
                costs = (functional.softplus(given) - goal.sigmoid() * given) * open_[:, own]
            else:
                closed = ~(open_ & allowed)[:, own]
                shares = goal.masked_fill(closed, _CLOSED).softmax(dim=-1)
                costs = -shares * given.masked_fill(closed, _CLOSED).log_softmax(dim=-1)
            total = total + costs.sum(dim=-1).mean(dim=-1)
        return total


def _forward(parameters: Sequence[Tensor], features: Tensor) -> Tensor:
    """Weights [starts, inputs, units] and biases [starts, 1, units] take turns."""
    values = features.expand(len(parameters[0]), -1, -1)
    for depth, (weights, bias) in enumerate(zip(parameters[::2], parameters[1::2], strict=True)):
        values = torch.baddbmm(bias, values.relu() if depth else values, weights)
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
        for array in (random.normal(0, inputs**-0.5, (starts, inputs, units)), np.full((starts, 1, units), 0.1))
    ]
    parameters = [torch.tensor(array, dtype=torch.float32, requires_grad=True) for array in drawn]

    def allowed(rows: Tensor) -> Tensor | bool:
        shape = len(rows), head.units
        return masked and torch.tensor(random.random(shape) > random.random((len(rows), 1)) - 0.2)

    steps = int(np.clip(100 * count**0.5, 300, 10_000))
    adam = torch.optim.Adam(parameters, _RATE / max(1, max(sizes[1:]) / 32) ** 0.5, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, steps)
    for rows in torch.tensor(random.integers(len(states), size=(steps, _BATCH))):
        adam.zero_grad()
        targets.loss(_forward(parameters, features[rows]), rows, allowed(rows)).sum().backward()
        adam.step()
        schedule.step()

    # L-BFGS takes a small net the last of the way. A large one would only fit those rows.
    rows = torch.tensor(random.permutation(len(states))[:_POLISHED_ROWS])
    given, mask = features[rows], allowed(rows)
    with torch.no_grad():
        best = int(targets.loss(_forward(parameters, given), rows, mask).argmin())
    parameters = [each.detach()[best, None].clone().requires_grad_() for each in parameters]
    if count <= _SMALL:
        polish = torch.optim.LBFGS(
            parameters, max_iter=_POLISHING_STEPS, history_size=20, line_search_fn="strong_wolfe"
        )

        def closure() -> Tensor:
            polish.zero_grad()
            loss = targets.loss(_forward(parameters, given), rows, mask).sum()
            loss.backward()
            return loss

        polish.step(closure)

    *arrays, weights, bias = (each.detach()[0].numpy() for each in parameters)
    layers = [Layer.from_arrays(w.T, b[0], "relu") for w, b in zip(arrays[::2], arrays[1::2], strict=True)]
    last = (weights * targets.scale).T, bias[0] * targets.scale + targets.shift
    layers.append(Layer.from_arrays(*last, MIXED.get(head.kind, "mixed")))
    rule = "squared" if head.kind == "axes" else "cross_entropy"
    learning = Learning.model_validate({"rule": rule, "rate": _LEARNING_RATE})
    fields = {"model": "mlp", "settings": {}, "learning": learning, "layers": tuple(layers)}
    return Brain(Record.model_validate(dict(outline) | fields))
