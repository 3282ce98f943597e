"""What a brain has to beat: always doing the same, and looking at one column only."""

from __future__ import annotations

import numpy as np

from npcbrain.brain.fields import FLOAT32_MAX, Floats, Indices
from npcbrain.brain.heads import Array, Head, sections
from npcbrain.brain.scoring import Score, score_outputs
from npcbrain.tasks.dataset import Dataset

_BINS = 32
_MOST_ROWS = 50_000


def _look_up(head: Head, targets: Array, weights: Floats, bins: Array, asked: Array) -> Array:
    """The usual answer of the training rows in each bin; in an empty bin, that of all of them."""
    size, answers = int(max(bins.max(), asked.max())) + 1, []
    totals = np.bincount(bins, weights, size)[:, None]
    for section in sections(head):
        own, kinds = section.of(targets), len(section.head.names)
        if section.head.exclusive:
            sums = np.bincount(bins * kinds + own, weights, size * kinds).reshape(size, kinds)
        else:
            sums = np.array([np.bincount(bins, weights * column, size) for column in own.T]).T
        means = np.where(
            totals > 0, sums / np.maximum(totals, 1e-30), sums.sum(axis=0) / totals.sum()
        )
        if section.head.discrete:
            means = means.argmax(axis=1) if section.head.exclusive else means > 0.5
        answers.append(means[asked])
    return head.typed(head.joined(answers))


def _bins(column: Floats, train: Indices, asked: Indices, discrete: bool) -> tuple[Array, Array]:
    """A bin per value where they are few, or else bins of about equally many rows."""
    values = np.unique(column[train])
    count = int(np.clip(len(train) ** 0.5, 2, _BINS))
    if discrete or len(values) <= max(count, 8):
        edges = (values[1:].astype(np.float64) + values[:-1]) / 2
    else:
        edges = np.quantile(column[train].astype(np.float64), np.arange(1, count) / count)
    return np.searchsorted(edges, column[train]), np.searchsorted(edges, column[asked])


def baselines(
    dataset: Dataset, weights: Floats, pairs: list[tuple[Indices, Indices]], balanced: bool
) -> dict[str, Score]:
    """Fitted and scored on the same (training, scored) rows as the brain.

    `weights` are those that the net trained with, so that a rare action counts here as well.
    """
    pairs = [(train[:: -(-len(train) // _MOST_ROWS)], asked) for train, asked in pairs]
    rows = np.concatenate([asked for _, asked in pairs])
    wanted, counts = dataset.targets[rows], dataset.weights[rows]

    def scored(values: Floats, discrete: bool, weights: Floats, **about: str) -> Score:
        answers = [
            _look_up(
                dataset.head,
                dataset.targets[train],
                weights[train],
                *_bins(values, train, asked, discrete),
            )
            for train, asked in pairs
        ]
        return score_outputs(dataset.head, wanted, np.concatenate(answers), counts).brief(**about)

    by_column = [
        scored(
            np.nan_to_num(column, nan=-FLOAT32_MAX), bool(spec.values), weights, column=spec.name
        )
        for spec, column in zip(dataset.record.values, dataset.values().T, strict=True)
        if spec.net and not spec.item
    ]
    return {
        "most_frequent": scored(np.zeros(len(dataset), np.float32), True, dataset.weights),
        "best_column": max(by_column, key=lambda score: score.headline(balanced)),
    }
