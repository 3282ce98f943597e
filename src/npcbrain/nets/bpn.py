"""The back-propagation network: a multilayer perceptron."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from npcbrain.brain.record import Activation


def activate(sums: Tensor, activation: Activation) -> Tensor:
    if activation == "sigmoid":
        return torch.sigmoid(sums)
    if activation == "relu":
        return torch.relu(sums)
    return torch.softmax(sums, dim=-1) if activation == "softmax" else sums


class Layered(nn.Module):
    """A net whose parameters are each layer's weights and then its bias."""

    def dense(self) -> list[tuple[Tensor, Tensor]]:
        """Weights [units, inputs] and bias [units] of each layer, as a brain holds them."""
        parameters = [parameter.detach() for parameter in self.parameters()]
        return list(zip(parameters[::2], parameters[1::2], strict=True))

    def load_dense(self, layers: Sequence[tuple[Tensor, Tensor]]) -> None:
        for own, given in zip(self.dense(), layers, strict=True):
            own[0].copy_(given[0])
            own[1].copy_(given[1])


class BPN(Layered):
    """`sizes` runs from the inputs, through any hidden layers, to the outputs."""

    def __init__(
        self, sizes: Sequence[int], hidden: Activation = "sigmoid", output: Activation = "sigmoid"
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        self.hidden = hidden
        self.output = output

    def forward(self, x: Tensor, logits: bool = False) -> Tensor:
        """[rows, inputs] → [rows, outputs]; with `logits`, before the last activation."""
        for index, layer in enumerate(self.layers):
            x = layer(activate(x, self.hidden) if index else x)
        return x if logits else activate(x, self.output)


def half_sum_of_squares(outputs: Tensor, targets: Tensor, gains: Tensor | float = 1.0) -> Tensor:
    """[..., units] → [...]. Unlike `MSELoss`, it has the ½ and sums over the outputs."""
    return 0.5 * (gains * (targets - outputs) ** 2).sum(dim=-1)


def cross_entropy(logits: Tensor, targets: Tensor, gains: Tensor) -> Tensor:
    """[..., units] → [...], over one softmax. Its targets carry any weight, so it has no gains."""
    return -(targets * torch.log_softmax(logits, dim=-1)).sum(dim=-1)


def binary_cross_entropy(logits: Tensor, targets: Tensor, gains: Tensor) -> Tensor:
    """[..., units] → [...], over a sigmoid per unit."""
    return (gains * (nn.functional.softplus(logits) - targets * logits)).sum(dim=-1)


# The negative log-likelihood of each kind of output, from the last layer's sums.
LOSSES: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "categorical": cross_entropy,
    "bernoulli": binary_cross_entropy,
    "normal": half_sum_of_squares,
}
