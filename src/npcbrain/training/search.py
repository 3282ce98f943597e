"""Picking a net's size, its regularisation and its inputs by how well it does on held-out rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from npcbrain.brain.fields import Doubles, Indices
from npcbrain.training import recipes
from npcbrain.training.attempt import Attempt, Job
from npcbrain.training.coach import Coach
from npcbrain.training.models import measure_net
from npcbrain.training.settings import Settings

Result = tuple[Job, Attempt]

_WEIGHT_DECAYS = (1e-5, 1e-4, 1e-3, 5e-3)
_L1_PENALTIES = (0.0, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 6e-2)
_STRONG_L1 = 3e-3  # A table that wants more than this has inputs that only mislead.
_KEPT_COUNTS = (1, 2, 3, 5, 8, 13, 21)
_CHEAP_ROWS = 2000
_WORTHWHILE = 1e-4  # A smaller gain in cost is no reason to walk on.
_NEGLIGIBLE = 1e-3  # A smaller loss is no reason for a larger net, however surely it is measured.
_BLOCKS = 30
_LEAST_UNITS = 4  # Fewer would save a few bytes, and leave no room to learn a correction.


def _failed(results: list[Result]) -> bool:
    return any(attempt.stopped == "diverged" for _, attempt in results)


class Search:
    """`pairs` are (training rows, held-out rows). A trial trains one net on each."""

    def __init__(self, coach: Coach, pairs: list[tuple[Indices, Indices]], slowdown: int) -> None:
        self.coach, self.pairs, self.slowdown = coach, pairs, slowdown
        self.rows = len(pairs[0][0])
        self.tried: dict[tuple[Settings, ...], tuple[float, list[Result]]] = {}
        self.log: list[dict[str, Any]] = []

    def run(self, given: Settings) -> tuple[Settings, list[Result]]:
        """The best settings, and the nets that proved them."""
        best, results = self._drop_inputs(given, self._climb(given))
        if given.model.hidden is None and given.train.shrink is not None and not _failed(results):
            results = self._shrink(results, given.train.shrink)
            best = best.changed(hidden=results[0][0].settings.model.hidden)
        return best, results

    def _shrink(self, best: list[Result], errors: float) -> list[Result]:
        """The smallest net that is worse than the best by at most so many standard errors."""
        asked = next(key for key, (_, results) in self.tried.items() if results is best)
        settings, kept = asked[0], best
        sizes = recipes.allowed_sizes(self.coach.lesson, settings)
        costs, shares = self._block_costs(best)
        misses = 0
        smaller = sizes[: sizes.index(settings.model.hidden or ())]
        for hidden in (each for each in reversed(smaller) if each[0] >= _LEAST_UNITS):
            results = self._trial([each.changed(hidden=hidden) for each in asked])[1]
            if not _failed(results):
                # Both nets met the same rows, so the noise is that of their difference.
                losses = self._block_costs(results)[0] - costs
                loss = shares @ losses
                noise = np.linalg.norm(shares * (losses - loss))
                if loss <= max(errors * noise, _NEGLIGIBLE * bool(errors)):
                    kept, misses = results, 0
                    continue
            misses += 1
            if misses == 2:  # One layer may fail where two narrower ones do not.
                break
        return kept

    def _block_costs(self, results: list[Result]) -> tuple[Doubles, Doubles]:
        """[blocks] each: the cost of a stretch of held-out rows, and its share of their weight.

        Neighbouring rows of a recording are alike, so row by row the noise would seem too small.
        """
        lesson, costs, shares = self.coach.lesson, [], []
        for (job, attempt), (_, held) in zip(results, self.pairs, strict=True):
            for block in np.array_split(held, min(len(held), -(-_BLOCKS // len(results)))):
                costs.append(measure_net(lesson, job.settings, attempt.layers, block).cost)
                shares.append(lesson.weights[block].sum(dtype=np.float64))
        return np.array(costs), np.array(shares) / np.sum(shares)

    def _drop_inputs(self, given: Settings, best: Settings) -> tuple[Settings, list[Result]]:
        cost, results = self._trial([best] * len(self.pairs))
        misled = given.train.l1 is None and (best.train.l1 or 0) > _STRONG_L1
        if not misled or given.train.keep or cost == np.inf:
            return best, results
        # A penalty that silences useless inputs also blunts the useful ones. So try the inputs
        # that stood up to it best, alone and under a light one.
        reliance = [self._reliance(job, attempt) for job, attempt in results]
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
        lesson = self.coach.lesson
        ladders: dict[str, Sequence[Any]] = {
            "l1": _L1_PENALTIES,
            "hidden": list(dict.fromkeys(recipes.hidden_sizes(lesson, given, self.rows))),
            "weight_decay": _WEIGHT_DECAYS,
        }
        usual = recipes.usual_settings(lesson, given, self.rows)
        open_ = recipes.open_settings(given)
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

    def _reliance(self, job: Job, attempt: Attempt) -> Doubles:
        """[inputs]: the variance that each adds to the first layer's sums."""
        lesson, weights = self.coach.lesson, attempt.layers[0][0].numpy()
        variances = lesson.features[job.rows].var(axis=0) * (weights**2).sum(axis=0)
        return np.bincount(lesson.source, variances).astype(np.float64)

    def _trial(self, per_pair: list[Settings]) -> tuple[float, list[Result]]:
        key, lesson = tuple(per_pair), self.coach.lesson
        if key in self.tried:
            return self.tried[key]
        hidden, train = per_pair[0].model.hidden or (), per_pair[0].train
        label = (
            f"trial {len(self.tried) + 1} hidden {'-'.join(map(str, hidden))}, "
            f"decay {train.weight_decay:g}, l1 {train.l1:g}"
        ) + (f", {len(train.keep)} inputs" if train.keep else "")
        results: list[Result] = []
        for start, (candidate, (rows, held)) in enumerate(zip(key, self.pairs, strict=True)):
            settings = recipes.complete(lesson, candidate, len(rows), self.slowdown)
            results += self.coach.each([Job(label, settings, start, rows, held, trial=True)])
        cost = np.inf
        if not _failed(results):
            measures = [attempt.validation for _, attempt in results if attempt.validation]
            pooled = lesson.pool(measures, [held for _, held in self.pairs])
            cost = pooled.cost
            inputs = len(train.keep or lesson.draft.inputs)
            tried = {"hidden": list(hidden), "weight_decay": train.weight_decay, "l1": train.l1}
            self.log.append(
                tried | {"inputs": inputs, "loss": pooled.loss, "accuracy": pooled.accuracy}
            )
        self.tried[key] = cost, results
        return cost, results
