"""The competitive net: one layer, in which the unit with the largest weighted sum wins."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from npcbrain.brain.learning import GLVQ_EPSILON


class CompetitiveNet(nn.Module):
    """Each action owns `units_per_action` adjacent units.

    One unit per action has a free bias. Several are prototypes, each with the bias −½‖w‖², which
    makes the largest sum that of the nearest prototype.
    """

    def __init__(self, inputs: int, actions: int, units_per_action: int = 1) -> None:
        super().__init__()
        self.units_per_action = units_per_action
        self.weight = nn.Parameter(torch.zeros(actions * units_per_action, inputs))
        self.bias = nn.Parameter(torch.zeros(actions)) if units_per_action == 1 else None

    def _bias(self) -> Tensor:
        return -0.5 * (self.weight**2).sum(dim=1) if self.bias is None else self.bias

    def forward(self, x: Tensor, logits: bool = False) -> Tensor:
        """[rows, inputs] → [rows, units]. The sums are the scores, so `logits` changes nothing."""
        return x @ self.weight.T + self._bias()

    def dense(self) -> list[tuple[Tensor, Tensor]]:
        return [(self.weight.detach(), self._bias().detach())]

    def load_dense(self, layers: Sequence[tuple[Tensor, Tensor]]) -> None:
        ((weight, bias),) = layers
        self.weight.detach().copy_(weight)
        if self.bias is not None:
            self.bias.detach().copy_(bias)


def _rivals(sums: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The best sum among the right units and among the wrong ones. A tie goes to the first."""
    right = targets > 0
    return (
        sums.masked_fill(~right, -torch.inf).max(dim=-1).values,
        sums.masked_fill(right, -torch.inf).max(dim=-1).values,
    )


def winner_loss(sums: Tensor, targets: Tensor, margin: float) -> Tensor:
    """[..., units] → [...]. Its gradient step is the winner-take-all rule."""
    right, wrong = _rivals(sums, targets)
    shortfall = margin + wrong - right
    return torch.where(shortfall >= 0, shortfall, 0.0)  # Unlike relu, it has a slope at a tie.


def glvq_loss(sums: Tensor, x: Tensor, targets: Tensor, steepness: float) -> Tensor:
    """[..., units] → [...]: a smooth count of the rows whose nearest prototype is a wrong one."""
    length = (x**2).sum(dim=-1)
    near, far = (length - 2 * best for best in _rivals(sums, targets))  # squared distances
    total = near + far + GLVQ_EPSILON
    cost = torch.sigmoid(steepness * (near - far) / total)
    # The same value, with a gradient that does not depend on the scale of the data.
    return cost.detach() + (cost - cost.detach()) * total.detach() / steepness
