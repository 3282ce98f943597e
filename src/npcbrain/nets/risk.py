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
        self.tolerance = 0.0

    @classmethod
    def by_hand(cls, weights: Sequence[float], threshold: float) -> "RiskNeuron":
        neuron = cls(len(weights))
        neuron.load_dense([(torch.tensor([weights]), torch.tensor([-threshold]))])
        neuron.tolerance = rounding_tolerance(weights, threshold)
        return neuron

    def forward(self, x: Tensor, logits: bool = False) -> Tensor:
        """[rows, inputs] → [rows, 1]: the chance of winning, or with `logits`, sum − threshold."""
        excess = x @ self.weight.T - self.threshold
        return excess if logits else torch.sigmoid(excess)

    def acceptable(self, x: Tensor) -> Tensor:
        """[rows, inputs] → flags [rows]."""
        return self.forward(x, logits=True)[..., 0] > self.tolerance

    def dense(self) -> list[tuple[Tensor, Tensor]]:
        return [(self.weight.detach(), -self.threshold.detach())]

    def load_dense(self, layers: Sequence[tuple[Tensor, Tensor]]) -> None:
        ((weight, bias),) = layers
        self.weight.detach().copy_(weight)
        self.threshold.detach().copy_(-bias)
