"""The 20 figures of the worked example, beside those that were published.

M. Tim Jones, AI Application Programming, 2nd ed. The published figures were rounded along the way.
"""

from __future__ import annotations

import torch

from npcbrain.brain.record import Record
from npcbrain.nets.bpn import BPN, half_sum_of_squares

PUBLISHED = {
    "u3, first pass": 0.377541,
    "u4, first pass": 0.952574,
    "u5, first pass": 0.648793,
    "E, first pass": 0.0616733,
    "delta5": 0.080026,
    "delta4": -0.00361531,
    "delta3": 0.0282096,
    "w3,1": 1.0,
    "w3,2": 0.514105,
    "w3,b": 0.985895,
    "w4,1": -1.0,
    "w4,2": 1.99819,
    "w4,b": 0.998192,
    "w5,3": 1.51511,
    "w5,4": -0.961885,
    "w5,b": 1.04001,
    "u3, second pass": 0.384193,
    "u4, second pass": 0.952411,
    "u5, second pass": 0.669516,
    "E, second pass": 0.0546099,
}


def _one_pass(blocks: list[torch.Tensor]) -> tuple[list[float], list[float]]:
    """(u3, u4, u5, E) and (δ5, δ4, δ3), for layers whose rows end in the bias."""
    net = BPN([2, 2, 1])
    net.load_dense([(block[:, :-1], block[:, -1]) for block in blocks])
    x = torch.tensor([0.0, 1.0])
    error = half_sum_of_squares(net(x), torch.ones(1))
    _, hidden_bias, _, output_bias = net.parameters()
    # A unit's δ is minus the slope of the error along its bias.
    slopes = torch.autograd.grad(error, [hidden_bias, output_bias])
    values = [*torch.sigmoid(net.layers[0](x)).tolist(), net(x).item(), error.item()]
    return values, (-torch.cat(slopes)).flip(0).tolist()


def figures(record: Record) -> dict[str, float]:
    """The first pass uses the weights that the run began with, and the rest those it ended with."""
    before = [torch.tensor(layer) for layer in record.settings["model"]["init"]]
    after = [
        torch.column_stack([torch.tensor(layer.weights), torch.tensor(layer.bias)])
        for layer in record.layers
    ]
    weights = torch.cat([block.flatten() for block in after]).tolist()
    weights[2] *= -1  # u3's bias is published as a weight on a constant input of −1.
    values, deltas = _one_pass(before)
    return dict(zip(PUBLISHED, [*values, *deltas, *weights, *_one_pass(after)[0]], strict=True))


def comparison(record: Record) -> str:
    lines = [f"{'figure':<16}{'computed':>13}{'published':>13}{'relative difference':>21}"]
    for name, value in figures(record).items():
        difference = abs(value / PUBLISHED[name] - 1)
        lines.append(f"{name:<16}{value:>13.7g}{PUBLISHED[name]!s:>13}{difference:>21.1e}")
    return "\n".join(lines)
