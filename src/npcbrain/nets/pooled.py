"""The net of a brain with lists. `brain/pooling.py` says what it does."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn

from npcbrain.brain.pooling import BARRED, Pooling
from npcbrain.nets.bpn import BPN, Layered

Net = Callable[[Tensor], Tensor]


class PooledNet(Layered):
    """`items` has a net for each list, and `trunk` reads what is pooled of their keys."""

    def __init__(self, pooling: Pooling, trunk: BPN) -> None:
        super().__init__()
        self.items = nn.ModuleList(BPN(sizes, "relu", "relu") for sizes in pooling.item_sizes)
        self.pooling, self.trunk = pooling, trunk

    def forward(self, x: Tensor, logits: bool = True) -> Tensor:
        """[rows, features] → the logits [rows, outputs]."""
        return _logits(self.pooling, [*self.items], partial(self.trunk, logits=True), x)


def logits_by(
    layers: Sequence[tuple[Tensor, Tensor]],
    hidden: Sequence[Net],
    x: Tensor,
    pooling: Pooling | None,
) -> Tensor:
    """With weights that no module holds. The brain's own layers have the `hidden` activations."""

    def through(
        own: Sequence[tuple[Tensor, Tensor]], activations: Sequence[Net], x: Tensor
    ) -> Tensor:
        for layer, activate in zip(own, activations, strict=True):
            x = activate(nn.functional.linear(x, *layer))
        return x

    first = len(layers) - len(hidden) - 1
    trunk = partial(through, layers[first:], [*hidden, lambda sums: sums])
    if not pooling:
        return trunk(x)
    depth = len(pooling.hidden)
    own = (layers[at : at + depth] for at in range(0, first, depth or 1))
    return _logits(
        pooling, [partial(through, each, [torch.relu] * depth) for each in own], trunk, x
    )


def _logits(pooling: Pooling, nets: Sequence[Net], trunk: Net, x: Tensor) -> Tensor:
    layout, maxima, keys = pooling.layout, pooling.key - pooling.summed, []
    pooled = [shared := x[:, : layout.shared]]
    for (at, most, width), net in zip(layout.lists, nets, strict=True):
        rows, places = (torch.arange(most, device=x.device) < x[:, [at]]).nonzero(as_tuple=True)
        items = x[:, at + 1 : at + 1 + most * width].unflatten(1, (most, width))[rows, places]
        found = net(torch.cat([items, shared[rows]], dim=1))  # [all items, key]
        keys.append((rows, places, found))
        none = found.new_zeros(len(x), pooling.key)
        largest = none.scatter_reduce(0, rows[:, None].expand_as(found), found, "amax")
        pooled += [largest[:, :maxima], none.index_add(0, rows, found)[:, maxima:]]
    sums = trunk(torch.cat(pooled, dim=1))

    logits, query = sums.new_zeros(len(x), layout.outputs), len(layout.others)
    logits[:, layout.others] = sums[:, :query]
    for number, at, first, stop in layout.picks:
        if number >= 0:
            rows, places, found = keys[number]
            logits[rows, first + places] = (sums[rows, query : query + pooling.key] * found).sum(1)
            query += pooling.key
        logits[:, first:stop] = logits[:, first:stop].where(
            x[:, at : at + stop - first] > 0, BARRED
        )
    return logits
