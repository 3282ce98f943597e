"""What one fit is to do: which net, from which start, on which rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from npcbrain.brain.fields import Floats, Indices
from npcbrain.training.settings import Settings


@dataclass(frozen=True)
class FitSpec:
    label: str
    settings: Settings  # with nothing left to pick
    start: int  # with the seed, it fixes the starting weights and the order of the rows
    rows: Indices
    held_out: Indices | None = None
    least_error: float | None = None  # set where the aim is to fit every row that can be
    trial: bool = False  # one of many in a search: checked and logged less often
    ensemble: bool = False  # wanted for itself, even if an earlier start fits

    @property
    def epochs(self) -> int:
        return self.settings.train.epochs or 0

    def random(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, self.start, purpose])

    def rates(self, first: int, count: int) -> Floats:
        """The learning rate of `count` epochs from `first` on."""
        train = self.settings.train
        shares = np.ones(count)
        if train.schedule == "cosine":
            shares = 0.5 + 0.5 * np.cos(np.pi * np.arange(first, first + count) / self.epochs)
        return ((train.lr or 0) * shares).astype(np.float32)
