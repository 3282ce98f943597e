"""The delta rule for a whole stack of BPNs at once, in plain torch. Autograd is its reference.

An update of 4,096 small nets is microseconds of work for a GPU, but a millisecond of Python through
Lightning and autograd. So a block of updates is written out in place, on buffers that never move,
and CUDA replays it as one graph.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from npcbrain.brain.fields import Floats
from npcbrain.brain.record import Activation
from npcbrain.nets.bpn import activate

if TYPE_CHECKING:
    from npcbrain.training.trainee import Trainee

_BLOCK = 32  # updates


def _slope(delta: Tensor, value: Tensor, activation: Activation) -> Tensor:
    """`delta` times the activation's slope, in one kernel."""
    if activation == "sigmoid":
        delta = torch.ops.aten.sigmoid_backward(delta, value)
    elif activation == "relu":
        delta = torch.ops.aten.threshold_backward(delta, value, 0)
    return delta


class StackedRule:
    """Made once the trainee is on its device. It updates the stack's own parameters."""

    def __init__(self, trainee: Trainee) -> None:
        self.table, lesson = trainee, trainee.lesson
        parameters = [parameter.detach() for parameter in trainee.net.parameters()]
        self.weights = parameters[::2]  # each [nets, units, inputs]
        self.biases = [bias[:, None] for bias in parameters[1::2]]  # each [nets, 1, units]
        hidden = [trainee.job.settings.model.activation] * (len(self.weights) - 1)
        self.activations: list[Activation] = [*hidden, lesson.output]
        self.output_slope: Activation = lesson.output if lesson.rule == "squared" else "linear"
        # A rate of 0 changes nothing, which serves the warm-up and fills the last block.
        self.rows = torch.zeros(_BLOCK, len(trainee.jobs), dtype=torch.int32, device=trainee.device)
        self.rates = torch.zeros(_BLOCK, device=trainee.device)
        self.learn: Callable[[], None] = self._block
        if trainee.device.type == "cuda":
            warm_up, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
            warm_up.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(warm_up):
                self._block()
            torch.cuda.current_stream().wait_stream(warm_up)
            with torch.cuda.graph(graph):
                self._block()
            self.learn = graph.replay

    def run(self, order: np.ndarray[Any, Any], rates: Floats) -> None:
        """Learn the rows `order` [nets, epochs, rows], at one rate per epoch."""
        device, spare = self.rows.device, -order[0].size % _BLOCK
        rows = torch.from_numpy(order).to(device).flatten(1)
        steps = torch.from_numpy(rates.repeat(order.shape[2])).to(device)
        rows, steps = (torch.nn.functional.pad(each, (0, spare)) for each in (rows, steps))
        for start in range(0, len(steps), _BLOCK):
            self.rows.copy_(rows[:, start : start + _BLOCK].T)
            self.rates.copy_(steps[start : start + _BLOCK])
            self.learn()

    def _block(self) -> None:
        table, rows = self.table, self.rows[..., None]
        features, targets = table.features[rows], table.targets[table.which[rows]]
        gains = table.gains[0] + targets * (table.gains[1] - table.gains[0])
        scales = gains * (table.weights[rows] * self.rates[:, None, None])[..., None]
        for x, target, scale in zip(features, targets, scales, strict=True):  # [nets, 1, …]
            values = [x]
            for weights, bias, kind in zip(
                self.weights, self.biases, self.activations, strict=True
            ):
                values.append(activate(torch.baddbmm(bias, values[-1], weights.mT), kind))
            delta = _slope((target - values[-1]) * scale, values[-1], self.output_slope)
            for depth in reversed(range(len(self.weights))):
                own = delta
                if depth:  # through the weights as they were before this update
                    passed = own @ self.weights[depth]
                    delta = _slope(passed, values[depth], self.activations[depth - 1])
                self.weights[depth].addcmul_(own.mT, values[depth])
                self.biases[depth].add_(own)
