"""The delta rule for a whole stack of BPNs at once, in plain torch. Autograd is its reference.

An update of 4,096 small nets is microseconds of work for a GPU, but a millisecond of Python through
Lightning and autograd. So a block of updates is written out in place, on buffers that never move,
and CUDA replays it as one graph.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from npcbrain.brain.record import Activation
from npcbrain.nets.bpn import activate
from npcbrain.training.engines.engine import Engine
from npcbrain.training.engines.stacked import Stacked

_BLOCK = 32  # updates


def _slope(delta: Tensor, value: Tensor, activation: Activation) -> Tensor:
    """`delta` times the activation's slope, in one kernel."""
    if activation == "sigmoid":
        delta = torch.ops.aten.sigmoid_backward(delta, value)
    elif activation == "relu":
        delta = torch.ops.aten.threshold_backward(delta, value, 0)
    return delta


class StackedDeltaRule(Stacked):
    def round_epochs(self) -> int:
        return self.spec.round_epochs(self.spec.epochs)  # Each step shuffles its own epochs.

    def steps(self, epochs: int) -> int:
        return -(-epochs // self.shuffled_epochs)

    def begin_round(self, first_epoch: int, epochs: int, learning: Sequence[bool] = ()) -> None:
        Engine.begin_round(self, first_epoch, epochs, learning)
        self.rates = self.spec.rates(first_epoch, epochs)

    def setup(self, device: torch.device, rank: int, processes: int) -> None:
        super().setup(device, rank, processes)
        parameters = [parameter.detach() for parameter in self.model.parameters()]
        self.layers = parameters[::2]  # each [nets, units, inputs]
        self.biases = [bias[:, None] for bias in parameters[1::2]]  # each [nets, 1, units]
        hidden = [self.settings.model.activation] * (len(self.layers) - 1)
        self.activations: list[Activation] = [*hidden, self.data.output]
        self.output_slope: Activation = (
            self.data.output if self.data.rule == "squared" else "linear"
        )
        # A rate of 0 changes nothing, which serves the warm-up and fills the last block.
        self.block_rows = torch.zeros(_BLOCK, len(self.nets), dtype=torch.int32, device=device)
        self.block_rates = torch.zeros(_BLOCK, device=device)
        self.learn: Callable[[], None] = self._block
        if device.type == "cuda":
            warm_up, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
            warm_up.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(warm_up):
                self._block()
            torch.cuda.current_stream().wait_stream(warm_up)
            with torch.cuda.graph(graph):
                self._block()
            self.learn = graph.replay

    def step(self, index: int) -> None:
        done = index * self.shuffled_epochs
        rates = self.rates[done : done + self.shuffled_epochs]
        order = self.shuffled(self.first_epoch + done, len(rates))  # [nets, epochs, rows]
        device, spare = self.features.device, -order[0].size % _BLOCK
        rows = torch.from_numpy(order).to(device).flatten(1)
        steps = torch.from_numpy(rates.repeat(order.shape[2])).to(device)
        rows, steps = (torch.nn.functional.pad(each, (0, spare)) for each in (rows, steps))
        for start in range(0, len(steps), _BLOCK):
            self.block_rows.copy_(rows[:, start : start + _BLOCK].T)
            self.block_rates.copy_(steps[start : start + _BLOCK])
            self.learn()

    def _block(self) -> None:
        rows = self.block_rows[..., None]
        features, targets = self.features[rows], self.targets[self.which[rows]]
        gains = self.gains[0] + targets * (self.gains[1] - self.gains[0])
        scales = gains * (self.weights[rows] * self.block_rates[:, None, None])[..., None]
        for x, target, scale in zip(features, targets, scales, strict=True):  # [nets, 1, …]
            values = [x]
            for weights, bias, kind in zip(self.layers, self.biases, self.activations, strict=True):
                values.append(activate(torch.baddbmm(bias, values[-1], weights.mT), kind))
            delta = _slope((target - values[-1]) * scale, values[-1], self.output_slope)
            for depth in reversed(range(len(self.layers))):
                own = delta
                if depth:  # through the weights as they were before this update
                    passed = own @ self.layers[depth]
                    delta = _slope(passed, values[depth], self.activations[depth - 1])
                self.layers[depth].addcmul_(own.mT, values[depth])
                self.biases[depth].add_(own)
