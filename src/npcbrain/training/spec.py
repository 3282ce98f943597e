"""What one fit is to do: which net, from which start, on which rows."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from npcbrain.brain.fields import Doubles, Floats, Indices
from npcbrain.training.models import Dense
from npcbrain.training.settings import Settings

_ROUNDS, _TRIAL_ROUNDS = 40, 4  # per fit, where the engine allows


@dataclass(frozen=True, eq=False)
class FitSpec:
    label: str
    settings: Settings  # with nothing left to pick
    start: int  # with the seed, it fixes the starting weights and the order of the rows
    rows: Indices
    held_out: Indices | None = None
    least_error: float | None = None  # set where the aim is to fit every row that can be
    trial: bool = False  # one of many in a search: checked and logged less often
    initial: Dense | None = None  # weights to go on from, in place of random ones

    @property
    def epochs(self) -> int:
        return self.settings.train.epochs or 0

    @property
    def columns(self) -> Hashable:
        """What its table's features depend on."""
        return self.settings.model.cuts, self.settings.train.keep

    def digest(self, weights: Floats) -> str:
        """Of all that the fit depends on but its epochs, given a table and its rows' weights."""
        settings = self.settings.fixed_json(), self.settings.model.cuts
        aim = self.start, self.least_error, self.trial, len(self.rows)
        digest = hashlib.sha256(repr((settings, aim)).encode())
        for rows in (self.rows, self.held_out):
            if rows is not None:
                digest.update(rows.tobytes() + weights[rows].tobytes())
        for layer in self.initial or ():
            digest.update(b"".join(each.numpy().tobytes() for each in layer))
        return digest.hexdigest()

    @cached_property
    def order_key(self) -> int:
        """With an epoch's number, it fixes the order of that epoch's rows."""
        return int(self.random(1).integers(1 << 63))

    def round_epochs(self, most: int) -> int:
        """How many lie between two evaluations."""
        train = self.settings.train
        caps = [-(-self.epochs // (_TRIAL_ROUNDS if self.trial else _ROUNDS)), most]
        if train.early_stop and not self.trial:
            caps.append((train.patience or 1) // 4)
        return max(1, min(caps))

    def next_round(self, epoch: int, length: int, plotted: bool) -> int:
        """The epochs of the round that begins there. Most of a curve's fall is within the first
        round, so for a plot that one is cut at epochs 1, 2, 4 and so on."""
        epochs = min(length - epoch % length, self.epochs - epoch)
        if plotted and epoch < length:
            return min(epochs, (1 << epoch.bit_length()) - epoch)
        return epochs

    def random(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, self.start, purpose])

    def shares(self, first: int, count: int) -> Doubles:
        """Of the learning rate, for `count` epochs from `first` on."""
        if self.settings.train.schedule == "constant":
            return np.ones(count)
        return 0.5 + 0.5 * np.cos(np.pi * np.arange(first, first + count) / self.epochs)

    def rates(self, first: int, count: int) -> Floats:
        return ((self.settings.train.lr or 0) * self.shares(first, count)).astype(np.float32)
