"""The risk neuron: a risk is acceptable when a weighted sum is strictly above a threshold."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


def rounding_tolerance(terms: Sequence[float], threshold: float) -> float:
    """More than float32's rounding adds to a sum of such terms, and less than anyone would mean."""
    return 2.0**-20 * (sum(map(abs, terms)) + abs(threshold))


class RiskNeuron(nn.Module):
    def __init__(self, inputs: int = 5) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(1, inputs))
        self.threshold = nn.Parameter(torch.zeros(1))

    def forward(self, x: Tensor, logits: bool = False) -> Tensor:
        """[rows, inputs] → [rows, 1]: the chance of winning, or with `logits`, sum − threshold."""
        excess = x @ self.weight.T - self.threshold
        return excess if logits else torch.sigmoid(excess)

    def dense(self) -> list[tuple[Tensor, Tensor]]:
        return [(self.weight.detach(), -self.threshold.detach())]

    def load_dense(self, layers: Sequence[tuple[Tensor, Tensor]]) -> None:
        ((weight, bias),) = layers
        self.weight.detach().copy_(weight)
        self.threshold.detach().copy_(-bias)
