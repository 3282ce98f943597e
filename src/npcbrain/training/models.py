"""Building a net with its starting weights, and turning a trained one into a brain."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Doubles, Floats, Indices
from npcbrain.brain.limits import MAX_WEIGHTS
from npcbrain.brain.pooling import Pooling
from npcbrain.brain.record import Activation, Layer, Record
from npcbrain.nets.bpn import BPN
from npcbrain.nets.competitive import CompetitiveNet
from npcbrain.nets.pooled import PooledNet
from npcbrain.nets.risk import RiskNeuron
from npcbrain.training.data import Metrics, TrainingData, calibrated_buttons
from npcbrain.training.settings import Settings

Net = BPN | PooledNet | CompetitiveNet | RiskNeuron
Dense = list[tuple[Tensor, Tensor]]
_SAMPLE_ROWS = 2000  # per action, to place its prototypes
_DUST = 1e-15  # Decay leaves such weights, whose products are denormal and slow in a game.
EVALUATED_VALUES = 1 << 20  # nets × rows × units at one time


def pooling_of(data: TrainingData, settings: Settings) -> Pooling | None:
    """Here and below, `data` is the run's own, without the steps that the settings add."""
    return settings.model.pooling(data.layout) if data.layout else None


def layer_sizes(data: TrainingData, settings: Settings) -> list[int]:
    """Of the brain's own layers."""
    ends = len(data.source) + len(settings.model.cuts or ()), data.record.head.units
    first, last = pooling.ends if (pooling := pooling_of(data, settings)) else ends
    return [first, *(settings.model.hidden or ()), last]


def first_layers(data: TrainingData, settings: Settings) -> range:
    """Those that read inputs, and so bear the L1 penalty: of each list, and of the brain itself."""
    pooling = pooling_of(data, settings)
    depth = len(pooling.hidden) if pooling else 0
    return range(0, depth * len(data.record.seen_lists) + 1, depth or 1)


def layer_shapes(sizes: Sequence[int], pooling: Pooling | None = None) -> list[tuple[int, int]]:
    """The inputs and the units of each of `Record.all_layers`."""
    nets = [*(pooling.item_sizes if pooling else ()), sizes]
    return [pair for net in nets for pair in pairwise(net)]


def count_weights(sizes: Sequence[int], pooling: Pooling | None = None) -> int:
    return sum((inputs + 1) * units for inputs, units in layer_shapes(sizes, pooling))


def check_size(
    sizes: Sequence[int], most: int | None = None, pooling: Pooling | None = None
) -> None:
    """`most` is the setting `model.max_weights`."""
    count = count_weights(sizes, pooling)
    size = f"A net of {'-'.join(map(str, sizes))} has {count:,} weights"
    fix = "Lower model.hidden or model.units_per_action"
    if count > MAX_WEIGHTS:
        raise UserError(f"{size}; the limit is {MAX_WEIGHTS:,}. {fix}.")
    if most and count > most:
        raise UserError(
            f"{size}, which is past model.max_weights={most}. {fix}, use fewer inputs, or raise it."
        )


def build_net(data: TrainingData, settings: Settings, layers: Dense) -> Net:
    model, sizes = settings.model, layer_sizes(data, settings)
    net: Net
    if model.name == "risk":
        net = RiskNeuron(sizes[0])
    elif model.name == "competitive":
        net = CompetitiveNet(sizes[0], len(data.targets), model.units_per_action)
    else:
        with torch.random.fork_rng(devices=[]):  # nn.Linear draws from the caller's generator.
            net = BPN(sizes, model.activation, data.output)
            if pooling := pooling_of(data, settings):
                net = PooledNet(pooling, net)
    net.load_dense(layers)
    return net


def starting_weights(
    data: TrainingData, settings: Settings, rows: Indices, random: np.random.Generator
) -> Dense:
    """Drawn by NumPy, so that they are the same on every device and torch version."""
    model, sizes = settings.model, layer_sizes(data, settings)
    pooling = pooling_of(data, settings)
    shapes = [(units, inputs + 1) for inputs, units in layer_shapes(sizes, pooling)]  # bias last
    given = model.init if model.weights is None else [[(*model.weights, -(model.threshold or 0))]]
    if given is not None:
        if [[len(row) for row in layer] for layer in given] != [[c] * r for r, c in shapes]:
            wanted = f"model.weights needs {sizes[0]} numbers, one per input (and category value)"
            if model.weights is None:
                wanted = f"model.init needs these (rows, numbers) per layer, bias last: {shapes}"
            raise UserError(f"{wanted}.")
        blocks = [np.array(layer) for layer in given]
    elif data.rule == "glvq":
        prototypes = _prototypes(data, rows, model.units_per_action, random)
        blocks = [np.column_stack([prototypes, -0.5 * (prototypes**2).sum(axis=1)])]
    else:
        blocks = [random.uniform(-0.5, 0.5, shape) for shape in shapes]
        if model.name in ("competitive", "risk"):
            blocks[0] *= 0.02
        elif model.activation == "relu":  # A variance of 1 / inputs keeps the sums' size steady.
            blocks = [block * (12 / block.shape[1]) ** 0.5 for block in blocks]
        # An input that never varies teaches nothing, so it must not sway a decision by chance.
        varies = np.ptp(data.features, axis=0) > 0
        shared = varies[: len(data.source)]
        blocks[-len(sizes) + 1][:, : len(shared)] *= shared
        if pooling:
            blocks[-1][len(pooling.layout.others) :, :-1] = (
                0  # At first, a query is always the same.
            )
            for number, (at, _, width) in enumerate(pooling.layout.lists):
                seen = np.append(varies[at + 1 : at + 1 + width], shared)
                blocks[number * len(pooling.hidden)][:, :-1] *= seen
    tensors = [torch.tensor(block, dtype=torch.float32) for block in blocks]
    return [(block[:, :-1], block[:, -1]) for block in tensors]


def _prototypes(
    data: TrainingData, rows: Indices, count: int, random: np.random.Generator
) -> Doubles:
    """[actions × count, features]: k-means within each action."""
    from scipy.cluster.vq import kmeans

    found = []
    for action in range(len(data.targets)):
        own = random.permutation(rows[data.labels[rows] == action])[:_SAMPLE_ROWS]
        points = np.unique(data.features[own], axis=0).astype(np.float64)
        if not len(points):  # No row takes this action: put it beyond them all.
            points = 3.0 * np.abs(data.features).max(axis=0, keepdims=True) + 3
        if len(points) > count:
            points, _ = kmeans(points, random.permutation(points)[:count])
        centres = np.resize(points, (count, points.shape[1]))
        found.append(centres + random.normal(0, 1e-3, centres.shape))  # Copies must not tie.
    return np.concatenate(found)


def layers_of(record: Record) -> Dense:
    arrays = (layer.arrays() for layer in record.all_layers)
    return [(torch.tensor(weights), torch.tensor(bias)) for weights, bias in arrays]


def with_layers(record: Record, layers: Dense, activations: Sequence[Activation] = ()) -> Record:
    """Each layer keeps the record's activation, unless those of its own layers are given."""
    own = activations or [layer.activation for layer in record.layers]
    kinds: list[Any] = ["relu"] * (len(layers) - len(own)) + [*own]
    stored = tuple(
        Layer.from_arrays(weights.where(weights.abs() > _DUST, 0).numpy(), bias.numpy(), kind)
        for (weights, bias), kind in zip(layers, kinds, strict=True)
    )
    depth = (len(layers) - len(own)) // (len(record.seen_lists) or 1)
    return Record.model_validate(dict(record.with_layers(stored, depth)))


def to_brain(data: TrainingData, settings: Settings, layers: Dense) -> Brain:
    noted = settings.model_dump(mode="json", include={"seed", "model", "train"})
    del noted["train"]["engine"]  # The engines give the same brain, but for rounding.
    del noted["train"]["repair"]  # A fit does not depend on it.
    del noted["model"]["encoding"]  # The values hold their steps, and a refit keeps to those.
    noted["task"] = {"balance": "auto" if data.balance else "none"}  # for training it afresh
    if calibrated := calibrated_buttons(data.record):
        noted["calibrated"] = calibrated
    record = data.record_with(settings.model.cuts).model_copy(update={"settings": noted})
    depth = len(layers)
    if pooling := pooling_of(data, settings):
        record = record.model_copy(update={"summed": pooling.summed})
        depth -= len(pooling.hidden) * len(pooling.layout.lists)
    activations = [settings.model.activation] * (depth - 1) + [data.output]
    return Brain(with_layers(record, layers, activations))


@torch.no_grad()
def net_sums(data: TrainingData, settings: Settings, layers: Dense) -> Floats:
    """[rows, units]: the last layer's, for a net that adds no steps."""
    sums: Tensor = build_net(data, settings, layers)(torch.from_numpy(data.features), logits=True)
    return sums.numpy()


def evaluate_net(data: TrainingData, settings: Settings, layers: Dense, rows: Indices) -> Metrics:
    net = build_net(data, settings, layers)
    return evaluate_module(net, data.stepped(settings.model.cuts), rows)


def evaluate_module(net: Net, table: TrainingData, rows: Indices) -> Metrics:
    """`table` has the net's steps."""
    device = next(net.parameters()).device

    def sums_of(chunk: Indices) -> Tensor:
        sums: Tensor = net(torch.from_numpy(table.features[chunk]).to(device), logits=True)
        return sums[None].cpu()

    widest = max(table.features.shape[1] if table.layout else 0, *(len(b) for _, b in net.dense()))
    return table.evaluate(sums_of, rows, max(1, EVALUATED_VALUES // widest))[0]
