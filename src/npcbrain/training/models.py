"""Building a net with its starting weights, and turning a trained one into a brain."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Doubles, Floats, Indices
from npcbrain.brain.limits import MAX_WEIGHTS
from npcbrain.brain.record import Activation, Layer, Record
from npcbrain.nets.bpn import BPN
from npcbrain.nets.competitive import CompetitiveNet
from npcbrain.nets.risk import RiskNeuron
from npcbrain.training.data import Metrics, TrainingData, calibrated_buttons
from npcbrain.training.settings import Settings

Net = BPN | CompetitiveNet | RiskNeuron
Dense = list[tuple[Tensor, Tensor]]
_SAMPLE_ROWS = 2000  # per action, to place its prototypes
_DUST = 1e-15  # Decay leaves such weights, whose products are denormal and slow in a game.
EVALUATED_VALUES = 1 << 20  # nets × rows × units at one time


def layer_sizes(data: TrainingData, settings: Settings) -> list[int]:
    """Here and below, `data` is the run's own, without the steps that the settings add."""
    features = len(data.source) + len(settings.model.cuts or ())
    return [features, *(settings.model.hidden or ()), data.record.head.units]


def count_weights(sizes: Sequence[int]) -> int:
    return sum((inputs + 1) * units for inputs, units in pairwise(sizes))


def check_size(sizes: Sequence[int], most: int | None = None) -> None:
    """`most` is the setting `model.max_weights`."""
    size = f"A net of {'-'.join(map(str, sizes))} has {count_weights(sizes):,} weights"
    fix = "Lower model.hidden or model.units_per_action"
    if count_weights(sizes) > MAX_WEIGHTS:
        raise UserError(f"{size}; the limit is {MAX_WEIGHTS:,}. {fix}.")
    if most and count_weights(sizes) > most:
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
    net.load_dense(layers)
    return net


def starting_weights(
    data: TrainingData, settings: Settings, rows: Indices, random: np.random.Generator
) -> Dense:
    """Drawn by NumPy, so that they are the same on every device and torch version."""
    model, sizes = settings.model, layer_sizes(data, settings)
    shapes = [(units, inputs + 1) for inputs, units in pairwise(sizes)]  # with the bias last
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
        blocks[0][:, :-1] *= np.ptp(data.features, axis=0) > 0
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
    arrays = (layer.arrays() for layer in record.layers)
    return [(torch.tensor(weights), torch.tensor(bias)) for weights, bias in arrays]


def with_layers(record: Record, layers: Dense, activations: Sequence[Activation] = ()) -> Record:
    """Each layer keeps the record's activation, unless others are given."""
    kinds = activations or [layer.activation for layer in record.layers]
    stored = tuple(
        Layer.from_arrays(weights.where(weights.abs() > _DUST, 0).numpy(), bias.numpy(), kind)
        for (weights, bias), kind in zip(layers, kinds, strict=True)
    )
    return Record.model_validate(dict(record) | {"layers": stored})


def to_brain(data: TrainingData, settings: Settings, layers: Dense) -> Brain:
    noted = settings.model_dump(mode="json", include={"seed", "model", "train"})
    del noted["train"]["engine"]  # The engines give the same brain, but for rounding.
    del noted["train"]["repair"]  # A fit does not depend on it.
    del noted["model"]["encoding"]  # The values hold their steps, and a refit keeps to those.
    noted["task"] = {"balance": "auto" if data.balance else "none"}  # for training it afresh
    if calibrated := calibrated_buttons(data.record):
        noted["calibrated"] = calibrated
    record = data.record_with(settings.model.cuts).model_copy(update={"settings": noted})
    activations = [settings.model.activation] * (len(layers) - 1) + [data.output]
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

    widest = max(len(bias) for _, bias in net.dense())
    return table.evaluate(sums_of, rows, max(1, EVALUATED_VALUES // widest))[0]
