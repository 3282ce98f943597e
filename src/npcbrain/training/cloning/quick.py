"""Quick nets of the brain's own kind, which tell what helps on held-out rows: a mirror, or a lag
that drifts. Unlike a probe they read lists, and cost a tenth of a second each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import torch

from npcbrain.brain.fields import Doubles, Floats, Indices, shortest
from npcbrain.brain.heads import Array, picks_of
from npcbrain.results import Lag
from npcbrain.tasks.dataset import Dataset
from npcbrain.tasks.manner import manner_of
from npcbrain.tasks.mirror import Mirror, Pairs, columns_by_name
from npcbrain.training import defaults
from npcbrain.training.cloning.committee import Rows, sums_of, training_data
from npcbrain.training.cloning.recording import echoes
from npcbrain.training.fit import Fit, Fitter
from npcbrain.training.settings import preset
from npcbrain.training.spec import FitSpec
from npcbrain.training.untrained import make_data

_NET = {"hidden": (32, 32), "items": (32, 16), "pool": "max", "encoding": "plain"}
_ROWS, _SHOWN = 8000, 120_000  # at most, of the recording; and to each net
_FOLDS, _STARTS, _BLOCKS = 4, 2, 24
_JUDGED = 1500  # rows on which each guess at a mirror is tried
_MOST_COLUMNS, _MOST_GUESSES = 64, 8
_GAIN = 0.01  # of the loss, for one more input to be mirrored
_MIRROR_ERRORS, _LAG_ERRORS = 1.0, 1.5  # standard errors by which each must help
_SIDES = ("left", "right"), ("west", "east")


class Quick:
    def __init__(self, dataset: Dataset, seed: int) -> None:
        self.dataset = dataset
        self.settings = preset("mlp", {"seed": seed}).changed(**_NET, weight_decay=1e-3, l1=0.0)
        self.data = make_data(dataset, self.settings)
        self.rows = np.arange(0, len(dataset), -(-len(dataset) // _ROWS))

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

    def fit(self, parts: Sequence[Rows], rows: Sequence[Indices]) -> list[list[Fit]]:
        """A few nets for each of the `rows`, which count in every part."""
        data, size = training_data(self.data, parts, balance=False), len(self.rows)
        specs = []
        for own in rows:
            own = np.concatenate([own + size * number for number in range(len(parts))])
            epochs = int(np.clip(_SHOWN / len(own), 4, 100))
            settings = defaults.complete(data, self.settings.changed(epochs=epochs), len(own))
            specs += [FitSpec("quick", settings, n, own, trial=True) for n in range(_STARTS)]
        fits = list(Fitter(data).fit(specs))
        return [fits[start : start + _STARTS] for start in range(0, len(fits), _STARTS)]

    def losses(self, fits: Sequence[Fit], states: Floats, labels: Array) -> Doubles:
        """[rows]: of those nets together."""
        data = training_data(self.data, [Rows(states, labels, np.ones(len(labels), "f"))], False)
        arrays = sums_of(data, fits), data.features, data.targets[data.which], data.gains
        losses: Doubles = data.row_losses(*map(torch.from_numpy, arrays)).double().numpy()
        return np.nan_to_num(losses)

    def held_out(self, parts: Sequence[Rows]) -> Doubles:
        """[blocks]: the loss of the first part's rows, by nets that have not seen their stretch."""
        every, (states, labels, *_) = np.arange(len(self.rows)), parts[0]
        folds = np.array_split(every, _FOLDS)
        nets = self.fit(parts, [np.delete(every, fold) for fold in folds])
        losses = [
            self.losses(own, states[x], labels[x]) for own, x in zip(nets, folds, strict=True)
        ]
        return np.array([x.mean() for x in np.array_split(np.concatenate(losses), _BLOCKS)])


def _lead(losses: Doubles, others: Doubles, errors: float) -> float:
    """By how much they are lower at least."""
    gains = others - losses
    return float(gains.mean() - errors * gains.std(ddof=1) / len(gains) ** 0.5)


def find_mirror(dataset: Dataset, seed: int) -> Pairs:
    """A net finds mirrored rows nearly as likely as real ones, if all that should turn has turned.
    The best such guess is kept only if learning from it helps on held-out rows."""
    turns, guesses = _moves(dataset)
    if not turns or not guesses or len(turns) > _MOST_COLUMNS:
        return {}
    quick = Quick(dataset, seed)
    plain = quick.taught(None)
    (nets,), rows = (
        quick.fit(plain, [np.arange(len(quick.rows))]),
        quick.rows[:: -(-len(quick.rows) // _JUDGED)],
    )

    def loss(pairs: Pairs) -> float:
        return float(quick.losses(nets, *Mirror(dataset.record, pairs).rows(dataset, rows)).mean())

    found = []
    for guess in guesses[:_MOST_GUESSES]:
        pairs, least = dict(guess), loss(guess)
        # Once the inputs turn, further outputs may have to turn with them.
        for name, other in [
            *turns.items(),
            *turns.items(),
            *(x for g in guesses for x in g.items()),
        ]:
            is_free = not {name, other} & {
                *pairs,
                *(x for x in pairs.values() if isinstance(x, str)),
            }
            if is_free and (tried := loss(pairs | {name: other})) < least * (1 - _GAIN):
                pairs, least = pairs | {name: other}, tried
        found += [(least, pairs)] if pairs.keys() & turns.keys() else []
    if not found:
        return {}
    pairs = min(found, key=lambda each: each[0])[1]
    mirrored = quick.held_out(quick.taught(Mirror(dataset.record, pairs)))
    return pairs if _lead(mirrored, quick.held_out(plain), _MIRROR_ERRORS) > 0 else {}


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
        elif spec.type in ("int", "float") and places[0] != record.clock and spec.min < spec.max:
            turns[name] = middle
    turns = {name: other for name, other in turns.items() if name not in turns.values()}
    return turns, [pairs for _, pairs in sorted([*guesses, *_alike(buttons)], key=lambda x: -x[0])]


def _alike(counts: dict[str, int]) -> Iterator[tuple[float, Pairs]]:
    """Pairs that are taken about as often."""
    for (first, count), (second, other) in combinations(counts.items(), 2):
        if (ratio := min(count, other) / max(count, other, 1)) > 0.4:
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
    so does the lag of 0 that it is compared with, since that alone smooths the targets."""
    if not (lags := drifting_lags(dataset)):
        return None
    quick = Quick(dataset, seed)
    losses = {lag: quick.held_out(quick.taught(mirror, lag, lag // 2)) for lag in lags}
    best = min(lags, key=lambda lag: losses[lag].mean())
    now = quick.held_out(quick.taught(mirror, 0, best // 2))
    if _lead(losses[best], now, _LAG_ERRORS) <= 0:
        return None
    errors = [round(float(each.mean()), 3) for each in (now, losses[best])]
    return Lag(rows=best, drift=best // 2, errors=errors)
