"""Picking a net's size, its regularisation and its inputs by how well it does on held-out rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from npcbrain.brain.fields import Doubles, Indices
from npcbrain.training import defaults
from npcbrain.training.fit import Fit, Fitter
from npcbrain.training.history import History
from npcbrain.training.models import evaluate_net
from npcbrain.training.settings import Settings
from npcbrain.training.spec import FitSpec

_WEIGHT_DECAYS = (1e-5, 1e-4, 1e-3, 5e-3)
_L1_PENALTIES = (0.0, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 6e-2)
_STRONG_L1 = 3e-3  # A table that wants more than this has inputs that only mislead.
_KEPT_COUNTS = (1, 2, 3, 5, 8, 13, 21)
_CHEAP_ROWS = 2000
_WORTHWHILE = 1e-4  # A smaller gain in cost is no reason to walk on.
# Less is no reason for a larger net, however surely it is measured; more is, however roughly.
_NOISE_RANGE = (0.001, 0.01)
_BLOCKS = 30
_LEAST_UNITS = 4  # Fewer would save a few bytes, and leave no room to learn a correction.


def any_diverged(results: list[Fit]) -> bool:
    return any(history.stopped == "diverged" for _, history in results)


class Search:
    """`pairs` are (training rows, held-out rows). A trial trains one net on each."""

    def __init__(self, fitter: Fitter, pairs: list[tuple[Indices, Indices]], slowdown: int) -> None:
        self.fitter, self.pairs, self.slowdown = fitter, pairs, slowdown
        self.rows = len(pairs[0][0])
        self.tried: dict[tuple[Settings, ...], tuple[float, list[Fit]]] = {}
        self.log: list[dict[str, Any]] = []

    def run(self, given: Settings) -> tuple[Settings, list[Fit]]:
        """The best settings, and the nets that proved them."""
        best, results = self._drop_inputs(given, self._climb(given))
        if (
            given.model.hidden is None
            and given.train.shrink is not None
            and not any_diverged(results)
        ):
            results = self._shrink(results, given.train.shrink)
            best = best.changed(hidden=results[0].spec.settings.model.hidden)
        return best, results

    def _shrink(self, best: list[Fit], errors: float) -> list[Fit]:
        """The smallest net that is worse than the best by at most so many standard errors."""
        asked = next(key for key, (_, results) in self.tried.items() if results is best)
        settings, kept = asked[0], best
        sizes = defaults.allowed_sizes(self.fitter.data, settings)
        costs, shares = self._block_costs(best)
        misses = 0
        smaller = sizes[: sizes.index(settings.model.hidden or ())]
        for hidden in (each for each in reversed(smaller) if each[0] >= _LEAST_UNITS):
            results = self._trial([each.changed(hidden=hidden) for each in asked])[1]
            if not any_diverged(results):
                # Both nets met the same rows, so the noise is that of their difference.
                losses = self._block_costs(results)[0] - costs  # [blocks, 2]
                loss = shares @ losses
                noise = np.linalg.norm(shares[:, None] * (losses - loss), axis=0)
                if (loss <= errors * np.clip(noise, *_NOISE_RANGE)).all():
                    kept, misses = results, 0
                    continue
            misses += 1
            if misses == 2:  # One layer may fail where two narrower ones do not.
                break
        return kept

    def _block_costs(self, results: list[Fit]) -> tuple[Doubles, Doubles]:
        """Per stretch of the held-out rows: its cost and its error, and its share of their weight.

        Neighbouring rows of a recording are alike, so row by row the noise would seem too small.
        """
        data, costs, shares = self.fitter.data, [], []
        for (spec, history), (_, held) in zip(results, self.pairs, strict=True):
            for block in np.array_split(held, min(len(held), -(-_BLOCKS // len(results)))):
                metrics = evaluate_net(data, spec.settings, history.layers, block)
                costs.append((metrics.cost, metrics.error))
                shares.append(data.weights[block].sum(dtype=np.float64))
        return np.array(costs), np.array(shares) / np.sum(shares)

    def _drop_inputs(self, given: Settings, best: Settings) -> tuple[Settings, list[Fit]]:
        cost, results = self._trial([best] * len(self.pairs))
        misled = given.train.l1 is None and (best.train.l1 or 0) > _STRONG_L1
        if not misled or given.train.keep or cost == np.inf:
            return best, results
        # A penalty that silences useless inputs also blunts the useful ones. So try the inputs
        # that stood up to it best, alone and under a light one.
        reliance = [self._reliance(spec, history) for spec, history in results]
        light = best.changed(l1=_STRONG_L1)
        # Dropping an input is drastic, so it must gain more than the error's own noise.
        cost -= 0.5 / sum(len(held) for _, held in self.pairs) ** 0.5
        for count in (count for count in _KEPT_COUNTS if 2 * count <= len(reliance[0])):
            # Each pair keeps its own favourites, so that its held-out rows have no say.
            *each, overall = (
                light.changed(keep=tuple(sorted(np.argsort(-shares)[:count].tolist())))
                for shares in [*reliance, np.sum(reliance, axis=0)]
            )
            if self._trial(each)[0] + _WORTHWHILE < cost:
                best, (cost, results) = overall, self._trial(each)
        return best, results

    def _climb(self, given: Settings) -> Settings:
        """Tries one open setting after the other, each time from the best so far."""
        data = self.fitter.data
        ladders: dict[str, Sequence[Any]] = {
            "l1": _L1_PENALTIES,
            "hidden": list(dict.fromkeys(defaults.hidden_sizes(data, given, self.rows))),
            "weight_decay": _WEIGHT_DECAYS,
        }
        usual = defaults.usual_settings(data, given, self.rows)
        open_ = defaults.open_settings(given)
        best = given.changed(**{name: usual[name] for name in open_})

        def cost_of(candidate: Settings) -> float:
            return self._trial([candidate] * len(self.pairs))[0]

        # The best penalty depends on the net's size, so it is looked at again in the end.
        for turn, name in enumerate([*ladders, "l1"]):
            if name not in open_:
                continue
            candidates = [best.changed(**{name: value}) for value in ladders[name]]
            if turn == 0 and self.rows < _CHEAP_ROWS:  # Noisy labels give the cost several dips.
                best = min(candidates, key=cost_of)
                continue
            start = candidates.index(best)
            for side in (candidates[start + 1 :], candidates[:start][::-1]):
                for candidate in side:
                    if cost_of(best) <= cost_of(candidate) + _WORTHWHILE:
                        break
                    best = candidate
                if best != candidates[start]:
                    break
        return best

    def _reliance(self, spec: FitSpec, history: History) -> Doubles:
        """[inputs]: the variance that each adds to the first layer's sums."""
        data, weights = self.fitter.data, history.layers[0][0].numpy()
        variances = data.features[spec.rows].var(axis=0) * (weights**2).sum(axis=0)
        return np.bincount(data.source, variances, len(data.record.values)).astype(np.float64)

    def _trial(self, per_pair: list[Settings]) -> tuple[float, list[Fit]]:
        key, data = tuple(per_pair), self.fitter.data
        if key in self.tried:
            return self.tried[key]
        hidden, train = per_pair[0].model.hidden or (), per_pair[0].train
        label = (
            f"trial {len(self.tried) + 1} hidden {'-'.join(map(str, hidden))}, "
            f"decay {train.weight_decay:g}, l1 {train.l1:g}"
        ) + (f", {len(train.keep)} inputs" if train.keep else "")
        results: list[Fit] = []
        for start, (candidate, (rows, held)) in enumerate(zip(key, self.pairs, strict=True)):
            settings = defaults.complete(data, candidate, len(rows), self.slowdown)
            results += self.fitter.fit([FitSpec(label, settings, start, rows, held, trial=True)])
        cost = np.inf
        if not any_diverged(results):
            measures = [history.validation for _, history in results if history.validation]
            pooled = data.pool(measures, [held for _, held in self.pairs])
            cost = pooled.cost
            inputs = len(train.keep or set(data.source))
            tried = {"hidden": list(hidden), "weight_decay": train.weight_decay, "l1": train.l1}
            self.log.append(
                tried | {"inputs": inputs, "loss": pooled.loss, "accuracy": pooled.accuracy}
            )
        self.tried[key] = cost, results
        return cost, results
