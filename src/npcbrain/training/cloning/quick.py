"""Quick nets of the brain's own kind, which tell what helps on held-out rows: a mirror, or a lag
that drifts. Unlike a probe they read lists, and cost a tenth of a second each."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

import numpy as np
import torch

from npcbrain.brain.fields import Doubles, Floats, shortest
from npcbrain.brain.heads import Array, picks_of
from npcbrain.results import Lag
from npcbrain.tasks.dataset import Dataset
from npcbrain.tasks.manner import manner_of
from npcbrain.tasks.mirror import Mirror, Pairs, columns_by_name
from npcbrain.training import defaults
from npcbrain.training.cloning.committee import Rows, scores_of, sums_of, training_data
from npcbrain.training.cloning.recording import echoes
from npcbrain.training.data import TrainingData
from npcbrain.training.fit import Fit, Fitter
from npcbrain.training.settings import preset
from npcbrain.training.spec import FitSpec
from npcbrain.training.untrained import make_data

_NET = {"hidden": (32, 32), "items": (32, 16), "pool": "max", "encoding": "plain"}
_ROWS, _SHOWN = 8000, 120_000  # at most, of the recording; and to each net
_FOLDS, _STARTS, _BLOCKS = 4, 2, 24
_JUDGED = 2400  # rows on which each guess at a mirror is tried
_MOST_COLUMNS, _MOST_GUESSES = 64, 8
_GAIN = 0.005  # of a net's agreement with the real rows, for one more thing to be mirrored
_DOUBTED = 4  # further things, that get a trial of their own
_MIRROR_ERRORS, _LAG_ERRORS = 1.0, 1.5  # standard errors by which each must help
_SIDES = ("left", "right"), ("west", "east")


class Quick:
    def __init__(self, dataset: Dataset, seed: int) -> None:
        self.dataset = dataset
        self.settings = preset("mlp", {"seed": seed}).changed(**_NET, weight_decay=1e-3, l1=0.0)
        self.data = make_data(dataset, self.settings)
        self.rows = np.arange(0, len(dataset), -(-len(dataset) // _ROWS))
        self.folds = np.array_split(np.arange(len(self.rows)), _FOLDS)  # stretches of those

    def taught(self, mirror: Mirror | None, lag: int = 0, drift: int = 0) -> list[Rows]:
        """Each decision beside the state `lag` rows before it; and the same in the mirror."""
        dataset, every = self.dataset, np.arange(len(self.dataset))
        first = np.maximum.accumulate(every * ~dataset.follows)
        earlier = np.maximum(every - lag, first)[self.rows]
        sides = [(dataset.states, dataset.targets)]
        sides += [mirror.rows(dataset, every)] if mirror else []
        return [
            Rows.of(dataset, *side, drift).at(self.rows)._replace(states=side[0][earlier])
            for side in sides
        ]

    def fit(self, parts: Sequence[Rows]) -> list[list[Fit]]:
        """For each fold, a few nets that have not seen its rows in any part."""
        data, size = training_data(self.data, parts, balance=False), len(self.rows)
        specs = []
        for fold in self.folds:
            own = np.delete(np.arange(size), fold)
            own = np.concatenate([own + size * number for number in range(len(parts))])
            epochs = int(np.clip(_SHOWN / len(own), 4, 100))
            settings = defaults.complete(data, self.settings.changed(epochs=epochs), len(own))
            specs += [FitSpec("quick", settings, n, own, trial=True) for n in range(_STARTS)]
        fits = list(Fitter(data).fit(specs))
        return [fits[start : start + _STARTS] for start in range(0, len(fits), _STARTS)]

    def _answers(
        self, nets: Sequence[Sequence[Fit]], states: Floats, labels: Array, step: int = 1
    ) -> tuple[TrainingData, Floats]:
        """Every so many of the rows, and the sums for each of the nets of its fold."""
        folds = [fold[::step] for fold in self.folds]
        rows, ends = np.concatenate(folds), np.cumsum([0, *map(len, folds)])
        data = training_data(
            self.data, [Rows(states[rows], labels[rows], np.ones(len(rows), "f"))], False
        )
        sums = [sums_of(data, own, slice(*ends[n : n + 2])) for n, own in enumerate(nets)]
        return data, np.concatenate(sums)

    def agreement(self, nets: Sequence[Sequence[Fit]], states: Floats, labels: Array) -> float:
        """The covariance of their scores with the targets. Unlike a loss, it does not suffer from
        their being too sure in states unlike any that they have seen."""
        data, sums = self._answers(nets, states, labels, -(-len(states) // _JUDGED))
        targets = data.targets[data.which]
        return float(((targets - targets.mean(axis=0)) * scores_of(data, sums)).sum(axis=1).mean())

    def held_out(self, parts: Sequence[Rows], nets: list[list[Fit]] | None = None) -> Doubles:
        """[blocks]: the loss of the first part's rows."""
        data, sums = self._answers(nets or self.fit(parts), *parts[0][:2])
        arrays = sums, data.features, data.targets[data.which], data.gains
        losses = np.nan_to_num(data.row_losses(*map(torch.from_numpy, arrays)).double().numpy())
        return np.array([block.mean() for block in np.array_split(losses, _BLOCKS)])


def _lead(losses: Doubles, others: Doubles, errors: float) -> float:
    """By how much they are lower at least."""
    gains = others - losses
    return float(gains.mean() - errors * gains.std(ddof=1) / len(gains) ** 0.5)


def find_mirror(dataset: Dataset, seed: int) -> Pairs:
    """A net foresees mirrored rows best if all that should turn has turned. That gives a guess,
    which is kept only if learning from it helps on held-out rows."""
    turns, guesses = _moves(dataset)
    if not turns or not guesses or len(turns) > _MOST_COLUMNS:
        return {}
    quick = Quick(dataset, seed)
    nets = quick.fit(plain := quick.taught(None))

    def fit(pairs: Pairs) -> float:
        return quick.agreement(nets, *Mirror(dataset.record, pairs).rows(dataset, quick.rows))

    # Once the inputs turn, further outputs may have to turn with them.
    moves = [*({name: other} for name, other in turns.items()), *guesses]
    least = _GAIN * fit({})
    found = [_climbed(guess, moves, fit, least) for guess in guesses[:_MOST_GUESSES]]
    if not (found := [pairs for pairs in found if pairs.keys() & turns.keys()]):
        return {}
    pairs = max(found, key=fit)
    # In a true mirror, turning the inputs wins back all that turning the outputs alone loses.
    outputs_alone = {name: other for name, other in pairs.items() if name not in turns}
    if fit(pairs) < (fit(outputs_alone) + fit({})) / 2:
        return {}

    def held_out(pairs: Pairs) -> Doubles:
        return quick.held_out(quick.taught(Mirror(dataset.record, pairs)))

    losses = held_out(pairs)
    if _lead(losses, quick.held_out(plain, nets), _MIRROR_ERRORS) <= 0:
        return {}
    # Wrong labels help a net that is too sure of itself, so a mirror must do better than those.
    if _lead(losses, held_out(outputs_alone), _MIRROR_ERRORS) <= 0:
        return {}
    # The first nets may have made little of an input that mirrored rows make useful.
    for move in sorted(_free(pairs, moves), key=lambda x: -fit({**pairs, **x}))[:_DOUBTED]:
        if (
            move in _free(pairs, moves)
            and _lead(tried := held_out({**pairs, **move}), losses, 0.5) > 0
        ):
            pairs, losses = {**pairs, **move}, tried
    return pairs


def _free(pairs: Pairs, moves: Sequence[Pairs]) -> list[Pairs]:
    """Those that name nothing which the pairs do."""
    named = {*pairs, *(other for other in pairs.values() if isinstance(other, str))}
    return [move for move in moves if not named & {*move, *move.values()}]


def _climbed(
    pairs: Pairs, moves: Sequence[Pairs], fit: Callable[[Pairs], float], least: float
) -> Pairs:
    """Each sweep tries the moves from the most promising on, and keeps those that gain."""
    best = fit(pairs)
    for _ in range(2):
        for move in sorted(_free(pairs, moves), key=lambda x: -fit({**pairs, **x})):
            if move in _free(pairs, moves) and (tried := fit({**pairs, **move})) > best + least:
                pairs, best = {**pairs, **move}, tried
    return pairs


def _moves(dataset: Dataset) -> tuple[dict[str, float | str], list[Pairs]]:
    """What each input would do in a mirror; and each thing that an output might do, the likeliest
    first. Counterparts among the inputs are known by their names."""
    record, columns = dataset.record, columns_by_name(dataset.record)
    given = np.hstack([dataset.moments.inputs, dataset.moments.results])
    turns: dict[str, float | str] = {}
    guesses: list[tuple[float, Pairs]] = []
    buttons = {}
    for name, (places, spec) in columns.items():
        middle = (
            0.0 if spec.min < 0 < spec.max else shortest(float(f"{(spec.min + spec.max) / 2:.3g}"))
        )
        if places[0] >= len(record.inputs):
            counts = np.bincount(
                given[:, places[0]].astype(int).clip(0), minlength=len(spec.values)
            )
            if spec.values:
                guesses += _alike(
                    {f"{name}.{x}": n for x, n in zip(spec.values, counts, strict=True)}
                )
            elif spec.type == "bool":
                buttons[name] = counts[1:].sum()
            else:
                guesses.append((1, {name: middle}))
        elif others := [name.replace(a, b) for a, b in _SIDES if a in name]:
            if others[0] in columns and columns[others[0]][1].values == spec.values:
                turns[name] = others[0]
        elif spec.type in ("int", "float") and places[0] != record.clock:
            # What only ever falls, as a height or a timer may, would rise in the mirror.
            changes = np.diff(given[:, places[0]])[~dataset.moments.starts[1:]]
            if min((changes > 0).sum(), (changes < 0).sum()) > (abs(changes) > 0).sum() / 4:
                turns[name] = middle
    turns = {name: other for name, other in turns.items() if name not in turns.values()}
    return turns, [pairs for _, pairs in sorted([*guesses, *_alike(buttons)], key=lambda x: -x[0])]


def _alike(counts: dict[str, int]) -> Iterator[tuple[float, Pairs]]:
    """Pairs that are taken about as often."""
    for (first, count), (second, other) in combinations(counts.items(), 2):
        if (ratio := min(count, other) / max(count, other, 1)) > 1 / 3:
            yield ratio, {first: second}


def drifting_lags(dataset: Dataset) -> list[int]:
    """Those worth trying. Where keys change faster than that, an earlier row only stands in for a
    speed. A pick's index means nothing a moment later."""
    if picks_of(dataset.head) or echoes(dataset):
        return []
    hold = 1 / max(manner_of(dataset.head, dataset.targets, ~dataset.follows).switches, 1e-3)
    return [lag for lag in (3, 6, 9, 14) if lag <= hold]


def find_drift(dataset: Dataset, mirror: Mirror | None, seed: int) -> Lag | None:
    """A lag that varies shows at no single row. Each that is tried drifts by half of itself, and
    so does the lag of 0 that it is compared with, since that alone smooths the targets.

    It is not sought for axes alone. A hand that steers allows for its own delay, and a clone that
    is rid of the delay turns too soon in every row.
    """
    if not dataset.head.discrete or not (lags := drifting_lags(dataset)):
        return None
    quick = Quick(dataset, seed)
    losses = {lag: quick.held_out(quick.taught(mirror, lag, lag // 2)) for lag in lags}
    best = min(lags, key=lambda lag: losses[lag].mean())
    now = quick.held_out(quick.taught(mirror, 0, best // 2))
    if _lead(losses[best], now, _LAG_ERRORS) <= 0:
        return None
    errors = [round(float(each.mean()), 3) for each in (now, losses[best])]
    return Lag(rows=best, drift=best // 2, errors=errors)
