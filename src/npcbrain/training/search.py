"""Picking a net's size, regularisation, inputs and encoding by how it does on held-out rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from npcbrain.brain.fields import Doubles, Indices
from npcbrain.training import defaults, steps
from npcbrain.training.fit import Fit, Fitter
from npcbrain.training.history import History
from npcbrain.training.models import evaluate_net
from npcbrain.training.settings import Cut, Settings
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
_STEP_ERRORS = 1.5  # standard errors by which a net with steps must beat the plain one
_FAR = 3  # times fewer errors, with which steps spare the search for a better plain net
_LEAST_UNITS = 4  # Fewer would save a few bytes, and leave no room to learn a correction.


def any_diverged(results: list[Fit]) -> bool:
    return any(history.stopped == "diverged" for _, history in results)


def _error(results: list[Fit]) -> float:
    return sum(history.validation.error for _, history in results if history.validation)


class Search:
    """`pairs` are (training rows, held-out rows). A trial trains one net on each."""

    def __init__(self, fitter: Fitter, pairs: list[tuple[Indices, Indices]], slowdown: int) -> None:
        self.fitter, self.pairs, self.slowdown = fitter, pairs, slowdown
        self.cuts: list[tuple[Cut, ...]] = []  # per pair, from its training rows alone
        self.rows = len(pairs[0][0])
        self.tried: dict[tuple[Settings, ...], tuple[float, list[Fit]]] = {}
        self.log: list[dict[str, Any]] = []

    def run(self, given: Settings) -> tuple[Settings, list[Fit]]:
        """The best settings, and the nets that proved them."""
        small = self._small_with_steps(given)
        if small and self._wins_by_far(small, self._usual(given.changed(encoding="plain"))):
            best = self._walk(small, "l1", _L1_PENALTIES) if given.train.l1 is None else small
            results = self._nets(best)
        else:
            best, results = self._drop_inputs(given, self._climb(given.changed(encoding="plain")))
            if small and not any_diverged(results):
                best, results = self._add_steps(given, small, best, results)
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
        misses = 0
        smaller = sizes[: sizes.index(settings.model.hidden or ())]
        for hidden in (each for each in reversed(smaller) if each[0] >= _LEAST_UNITS):
            results = self._trial([each.changed(hidden=hidden) for each in asked])[1]
            loss, noise = self._difference(results, best)
            if (loss <= errors * np.clip(noise, *_NOISE_RANGE)).all():
                kept, misses = results, 0
                continue
            misses += 1
            if misses == 2:  # One layer may fail where two narrower ones do not.
                break
        return kept

    def _small_with_steps(self, given: Settings) -> Settings | None:
        """Finds the cuts, and gives the settings that usually suit them."""
        data = self.fitter.data
        if not steps.may_step(data.record, given):
            return None
        self.cuts = [
            steps.proven_cuts(self.fitter, given, rows, steps.tree_cuts(data, rows), start)
            for start, (rows, _) in enumerate(self.pairs)
        ]
        if not any(self.cuts):
            return None
        allowed = defaults.allowed_sizes(data, given.changed(cuts=max(self.cuts, key=len)))
        hidden = steps.PROBE_HIDDEN if steps.PROBE_HIDDEN in allowed else allowed[-1]
        small = {"hidden": hidden, "l1": steps.usual_l1(self.rows), "weight_decay": 1e-4}
        own = {name: small[name] for name in defaults.open_settings(given)}
        return given.changed(encoding="steps", **own)

    def _wins_by_far(self, stepped: Settings, usual: Settings) -> bool:
        """Over the usual plain net, and over its own without steps, lest the penalty be why."""
        results = self._nets(stepped)
        for plain in (usual, stepped.changed(encoding="plain")):
            others = self._nets(plain)
            if not self._beats(results, others, _STEP_ERRORS) or _FAR * _error(results) > _error(
                others
            ):
                return False
        return True

    def _add_steps(
        self, given: Settings, small: Settings, plain: Settings, proof: list[Fit]
    ) -> tuple[Settings, list[Fit]]:
        """Tries steps on the best plain net and on a small one. The plain net wins a tie."""
        open_, insisted = defaults.open_settings(given), given.model.encoding == "steps"
        best = min(small, plain.changed(encoding="steps", keep=given.train.keep), key=self._cost)
        if "l1" in open_ and (insisted or self._difference(self._nets(best), proof)[0][0] < 0):
            best = self._walk(best, "l1", _L1_PENALTIES)
        results = self._nets(best)
        taken = insisted or self._beats(results, proof, _STEP_ERRORS)
        return (best, results) if taken else (plain, proof)

    def steps_help(self, plain: Settings, stepped: Settings, errors: float) -> bool:
        """For a designer's table, whose settings are not searched."""
        data = self.fitter.data
        self.cuts = [tuple(steps.tree_cuts(data, rows, exact=True)) for rows, _ in self.pairs]
        return self._beats(self._nets(stepped), self._nets(plain), errors)

    def _beats(self, results: list[Fit], others: list[Fit], errors: float) -> bool:
        """Whether they cost less, by so many standard errors, and are wrong less often."""
        (cost, error), (noise, _) = self._difference(results, others)
        return bool(error < 0 and -cost > errors * max(noise, _NOISE_RANGE[0]))

    def _difference(self, results: list[Fit], others: list[Fit]) -> tuple[Doubles, Doubles]:
        """[2] each: how much more they cost and err than the others, and the standard errors.

        Both nets met the same rows, so the noise is that of their difference.
        """
        if any_diverged(results + others):
            return np.full(2, np.inf), np.zeros(2)
        (own, shares), (theirs, _) = self._block_costs(results), self._block_costs(others)
        excess = shares @ (own - theirs)
        return excess, np.linalg.norm(shares[:, None] * (own - theirs - excess), axis=0)

    def _block_costs(self, results: list[Fit]) -> tuple[Doubles, Doubles]:
        """Per stretch of the held-out rows: its cost and its error, and its share of their weight.

        Neighbouring rows of a recording are alike, so row by row the noise would seem too small.
        """
        data, costs, shares = self.fitter.data, [], []
        for (spec, history), (_, held) in zip(results, self.pairs, strict=True):
            for block in np.array_split(held, min(len(held), -(-_BLOCKS // len(results)))):
                if share := data.weights[block].sum(dtype=np.float64):  # Rules may decide it all.
                    metrics = evaluate_net(data, spec.settings, history.layers, block)
                    costs.append((metrics.cost, metrics.error))
                    shares.append(share)
        return np.reshape(costs, (-1, 2)), np.array(shares) / np.sum(shares)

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

    def _usual(self, given: Settings) -> Settings:
        usual = defaults.usual_settings(self.fitter.data, given, self.rows)
        return given.changed(**{name: usual[name] for name in defaults.open_settings(given)})

    def _climb(self, given: Settings) -> Settings:
        """Tries one open setting after the other, each time from the best so far."""
        data = self.fitter.data
        ladders: dict[str, Sequence[Any]] = {
            "l1": _L1_PENALTIES,
            "hidden": list(dict.fromkeys(defaults.hidden_sizes(data, given, self.rows))),
            "weight_decay": _WEIGHT_DECAYS,
        }
        open_, best = defaults.open_settings(given), self._usual(given)
        # The best penalty depends on the net's size, so it is looked at again in the end.
        for turn, name in enumerate([*ladders, "l1"]):
            if name not in open_:
                continue
            if turn == 0 and self.rows < _CHEAP_ROWS:  # Noisy labels give the cost several dips.
                best = min((best.changed(l1=l1) for l1 in _L1_PENALTIES), key=self._cost)
            else:
                best = self._walk(best, name, ladders[name])
        return best

    def _walk(self, best: Settings, name: str, ladder: Sequence[Any]) -> Settings:
        """Up the ladder of one setting, or else down, for as long as the cost falls."""
        candidates = [best.changed(**{name: value}) for value in ladder]
        start = candidates.index(best)
        for side in (candidates[start + 1 :], candidates[:start][::-1]):
            for candidate in side:
                if self._cost(best) <= self._cost(candidate) + _WORTHWHILE:
                    break
                best = candidate
            if best != candidates[start]:
                break
        return best

    def _cost(self, candidate: Settings) -> float:
        return self._trial([candidate] * len(self.pairs))[0]

    def _nets(self, candidate: Settings) -> list[Fit]:
        return self._trial([candidate] * len(self.pairs))[1]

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
        stepped = per_pair[0].model.encoding == "steps"
        label += ", steps" * stepped
        results: list[Fit] = []
        for start, (candidate, (rows, held)) in enumerate(zip(key, self.pairs, strict=True)):
            settings = defaults.complete(data, candidate, len(rows), self.slowdown)
            settings = steps.with_cuts(data, settings, self.cuts[start]) if stepped else settings
            results += self.fitter.fit([FitSpec(label, settings, start, rows, held, trial=True)])
        cost = np.inf
        if not any_diverged(results):
            measures = [history.validation for _, history in results if history.validation]
            pooled = data.pool(measures, [held for _, held in self.pairs])
            cost = pooled.cost
            inputs = len(train.keep or set(data.source))
            tried: dict[str, Any] = {
                "hidden": list(hidden),
                "weight_decay": train.weight_decay,
                "l1": train.l1,
            }
            tried["steps"] = len(results[0].spec.settings.model.cuts or ())
            self.log.append(
                tried | {"inputs": inputs, "loss": pooled.loss, "accuracy": pooled.accuracy}
            )
        self.tried[key] = cost, results
        return cost, results
