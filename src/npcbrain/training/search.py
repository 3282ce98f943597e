"""Picking a net's size, regularisation, inputs and encoding by how it does on held-out rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np

from npcbrain.brain.fields import Doubles, Indices
from npcbrain.training import defaults, steps
from npcbrain.training.fit import Fit, Fitter
from npcbrain.training.history import History
from npcbrain.training.models import evaluate_parts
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
_HUNGRY_ROWS = 8000  # From here on, a larger net usually wins.


@dataclass(eq=False)
class Trial:
    asked: tuple[Settings, ...]  # per pair
    specs: list[FitSpec]
    cost: float = np.inf  # It stays so if a net diverges.
    fits: list[Fit] = field(default_factory=list)  # none while its cost is only a guess
    blocks: tuple[Doubles, Doubles] | None = None  # from `_block_costs`

    @property
    def diverged(self) -> bool:
        return any(history.stopped == "diverged" for _, history in self.fits)

    @property
    def error(self) -> float:
        return sum(history.validation.error for _, history in self.fits if history.validation)


class Search:
    """`pairs` are (training rows, held-out rows). A trial trains one net on each."""

    def __init__(self, fitter: Fitter, pairs: list[tuple[Indices, Indices]], slowdown: int) -> None:
        self.fitter, self.pairs, self.slowdown = fitter, pairs, slowdown
        self.cuts: list[tuple[Cut, ...]] = []  # per pair, from its training rows alone
        self.rows = len(pairs[0][0])
        self.tried: dict[tuple[Settings, ...], Trial] = {}
        self.specs: dict[tuple[Settings, ...], list[FitSpec]] = {}
        self.log: list[dict[str, Any]] = []
        self.look_ahead: Callable[[], None] = lambda: None

    def run(
        self, given: Settings, then: Callable[[Settings, FitSpec], list[FitSpec]]
    ) -> tuple[Settings, Trial]:
        """The best settings, and the trial that proved them. From those and that trial's first
        net, `then` tells what will be fitted after the search, so that idle cores can begin it."""
        small: Settings | None = None
        usual = self._usual(given.changed(encoding="plain"))
        sizes = defaults.hidden_sizes(self.fitter.data, given, self.rows)
        largest = usual.changed(hidden=sizes[-1]) if given.model.hidden is None else usual
        self.fitter.widen(self._specs((largest,) * len(self.pairs))[0])

        def look_ahead() -> None:
            if self.fitter.has_idle_cores:
                forecast = _Forecast(self)
                best, proof = forecast._choose(given, small)
                self.fitter.expect([*forecast.coming, *then(best, proof.specs[0])])

        self.look_ahead = look_ahead
        look_ahead()
        small = self._small_with_steps(given)
        return self._choose(given, small)

    def _choose(self, given: Settings, small: Settings | None) -> tuple[Settings, Trial]:
        if small and self._wins_by_far(small, self._usual(given.changed(encoding="plain"))):
            best = self._walk(small, "l1", _L1_PENALTIES) if given.train.l1 is None else small
            proof = self._trial(best)
        else:
            best, proof = self._drop_inputs(given, self._climb(given.changed(encoding="plain")))
            if small and not proof.diverged:
                best, proof = self._add_steps(given, small, best, proof)
        if given.model.hidden is None and given.train.shrink is not None and not proof.diverged:
            proof = self._shrink(proof, given.train.shrink)
            best = best.changed(hidden=proof.asked[0].model.hidden)
        return best, proof

    def _shrink(self, best: Trial, errors: float) -> Trial:
        """The smallest net that is worse than the best by at most so many standard errors."""
        settings, kept = best.asked[0], best
        sizes = defaults.allowed_sizes(self.fitter.data, settings)
        misses = 0
        smaller = sizes[: sizes.index(settings.model.hidden or ())]
        for hidden in (each for each in reversed(smaller) if each[0] >= _LEAST_UNITS):
            (trial,) = self._trials([tuple(each.changed(hidden=hidden) for each in best.asked)])
            loss, noise = self._difference(trial, best)
            if (loss <= errors * np.clip(noise, *_NOISE_RANGE)).all():
                kept, misses = trial, 0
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
        trial = self._trial(stepped)
        for plain in (usual, stepped.changed(encoding="plain")):
            other = self._trial(plain)
            if _FAR * trial.error > other.error or not self._beats(trial, other, _STEP_ERRORS):
                return False
        return True

    def _add_steps(
        self, given: Settings, small: Settings, plain: Settings, proof: Trial
    ) -> tuple[Settings, Trial]:
        """Tries steps on the best plain net and on a small one. The plain net wins a tie."""
        open_, insisted = defaults.open_settings(given), given.model.encoding == "steps"
        best = self._cheapest([small, plain.changed(encoding="steps", keep=given.train.keep)])
        if "l1" in open_ and (insisted or self._difference(self._trial(best), proof)[0][0] < 0):
            best = self._walk(best, "l1", _L1_PENALTIES)
        trial = self._trial(best)
        taken = insisted or self._beats(trial, proof, _STEP_ERRORS)
        return (best, trial) if taken else (plain, proof)

    def steps_help(self, plain: Settings, stepped: Settings, errors: float) -> bool:
        """For a designer's table, whose settings are not searched."""
        data = self.fitter.data
        self.cuts = [tuple(steps.tree_cuts(data, rows, exact=True)) for rows, _ in self.pairs]
        return self._beats(self._trial(stepped), self._trial(plain), errors)

    def _beats(self, trial: Trial, other: Trial, errors: float) -> bool:
        """Whether it costs less, by so many standard errors, and is wrong less often."""
        (cost, error), (noise, _) = self._difference(trial, other)
        return bool(error < 0 and -cost > errors * max(noise, _NOISE_RANGE[0]))

    def _difference(self, trial: Trial, other: Trial) -> tuple[Doubles, Doubles]:
        """[2] each: how much more it costs and errs than the other, and the standard errors.

        Both nets met the same rows, so the noise is that of their difference.
        """
        if any(each.diverged or not each.fits for each in (trial, other)):
            return np.full(2, np.inf), np.zeros(2)
        (own, shares), (theirs, _) = self._block_costs(trial), self._block_costs(other)
        excess = shares @ (own - theirs)
        return excess, np.linalg.norm(shares[:, None] * (own - theirs - excess), axis=0)

    def _block_costs(self, trial: Trial) -> tuple[Doubles, Doubles]:
        """Per stretch of the held-out rows: its cost and its error, and its share of their weight.

        Neighbouring rows of a recording are alike, so row by row the noise would seem too small.
        """
        if trial.blocks is None:
            data, costs, shares = self.fitter.data, [], []
            for (spec, history), (_, held) in zip(trial.fits, self.pairs, strict=True):
                blocks = np.array_split(held, min(len(held), -(-_BLOCKS // len(self.pairs))))
                blocks = [b for b in blocks if data.weights[b].any()]  # Rules may decide it all.
                measures = evaluate_parts(data, spec.settings, history.layers, blocks)
                costs += [(metrics.cost, metrics.error) for metrics in measures]
                shares += [data.weights[block].sum(dtype=np.float64) for block in blocks]
            trial.blocks = np.reshape(costs, (-1, 2)), np.array(shares) / np.sum(shares)
        return trial.blocks

    def _drop_inputs(self, given: Settings, best: Settings) -> tuple[Settings, Trial]:
        proof = self._trial(best)
        misled = given.train.l1 is None and (best.train.l1 or 0) > _STRONG_L1
        if not misled or given.train.keep or proof.diverged or not proof.fits:
            return best, proof
        # A penalty that silences useless inputs also blunts the useful ones. So try the inputs
        # that stood up to it best, alone and under a light one.
        reliance = [self._reliance(spec, history) for spec, history in proof.fits]
        light = best.changed(l1=_STRONG_L1)
        # Dropping an input is drastic, so it must gain more than the error's own noise.
        cost = proof.cost - 0.5 / sum(len(held) for _, held in self.pairs) ** 0.5
        for count in (count for count in _KEPT_COUNTS if 2 * count <= len(reliance[0])):
            # Each pair keeps its own favourites, so that its held-out rows have no say.
            *each, overall = (
                light.changed(keep=tuple(sorted(np.argsort(-shares)[:count].tolist())))
                for shares in [*reliance, np.sum(reliance, axis=0)]
            )
            (trial,) = self._trials([tuple(each)])
            if trial.cost + _WORTHWHILE < cost:
                best, proof, cost = overall, trial, trial.cost
        return best, proof

    def _usual(self, given: Settings) -> Settings:
        usual = defaults.usual_settings(self.fitter.data, given, self.rows)
        return given.changed(**{name: usual[name] for name in defaults.open_settings(given)})

    def _climb(self, given: Settings) -> Settings:
        """Tries one open setting after the other, each time from the best so far. A wide search
        tries all their combinations."""
        data = self.fitter.data
        ladders: dict[str, Sequence[Any]] = {
            "l1": _L1_PENALTIES,
            "hidden": list(dict.fromkeys(defaults.hidden_sizes(data, given, self.rows))),
            "weight_decay": _WEIGHT_DECAYS,
        }
        open_, best = defaults.open_settings(given), self._usual(given)
        if self.fitter.wide:
            names = [name for name in ("hidden", "l1", "weight_decay") if name in open_]
            grid = product(*(ladders[name] for name in names))
            return self._cheapest([best.changed(**dict(zip(names, v, strict=True))) for v in grid])
        # The best penalty depends on the net's size, so it is looked at again in the end.
        for turn, name in enumerate([*ladders, "l1"]):
            if name not in open_:
                continue
            if turn == 0 and self.rows < _CHEAP_ROWS:  # Noisy labels give the cost several dips.
                best = self._cheapest([best.changed(l1=l1) for l1 in _L1_PENALTIES])
            else:
                best = self._walk(best, name, ladders[name])
        return best

    def _walk(self, best: Settings, name: str, ladder: Sequence[Any]) -> Settings:
        """Up the ladder of one setting, or else down, for as long as the cost falls."""
        candidates = [best.changed(**{name: value}) for value in ladder]
        if self.fitter.wide:
            return self._cheapest(candidates)
        start = candidates.index(best)
        for side in (candidates[start + 1 :], candidates[:start][::-1]):
            for candidate in side:
                if self._trial(best).cost <= self._trial(candidate).cost + _WORTHWHILE:
                    break
                best = candidate
            if best != candidates[start]:
                break
        return best

    def _cheapest(self, candidates: list[Settings]) -> Settings:
        if self.fitter.wide:
            self._trials([(candidate,) * len(self.pairs) for candidate in candidates])
        return min(candidates, key=lambda candidate: self._trial(candidate).cost)

    def _reliance(self, spec: FitSpec, history: History) -> Doubles:
        """[inputs]: the variance that each adds to the first layer's sums."""
        data, weights = self.fitter.data, history.layers[0][0].numpy()
        variances = data.features[spec.rows].var(axis=0) * (weights**2).sum(axis=0)
        return np.bincount(data.source, variances).astype(np.float64)

    def _trial(self, candidate: Settings) -> Trial:
        return self._trials([(candidate,) * len(self.pairs)])[0]

    def _trials(self, wanted: list[tuple[Settings, ...]]) -> list[Trial]:
        """Each is given by its settings per pair, and is fitted only once."""
        new = [asked for asked in dict.fromkeys(wanted) if asked not in self.tried]
        if new:
            self._fit([Trial(asked, self._specs(asked)) for asked in new])
        return [self.tried[asked] for asked in wanted]

    def _specs(self, asked: tuple[Settings, ...]) -> list[FitSpec]:
        if asked not in self.specs:
            data, self.specs[asked] = self.fitter.data, []
            for start, (candidate, (rows, held)) in enumerate(zip(asked, self.pairs, strict=True)):
                settings = defaults.complete(data, candidate, len(rows), self.slowdown)
                if candidate.model.encoding == "steps":
                    settings = steps.with_cuts(data, settings, self.cuts[start])
                self.specs[asked].append(FitSpec("", settings, start, rows, held, trial=True))
        return self.specs[asked]

    def _fit(self, trials: list[Trial]) -> None:
        self.look_ahead()
        nets = [
            (trial, replace(spec, label=_label(number, trial.asked[0])))
            for number, trial in enumerate(trials, start=len(self.tried) + 1)
            for spec in trial.specs
        ]
        # Nets of one shape stand together, to share a launch.
        nets.sort(key=lambda net: (net[1].settings.model.hidden or (), net[1].start))
        for (trial, _), fit in zip(nets, self.fitter.fit([spec for _, spec in nets]), strict=True):
            trial.fits.append(fit)
        for trial in trials:
            self.tried[trial.asked] = trial
            if not trial.diverged:
                self._score(trial)

    def _score(self, trial: Trial) -> None:
        data, settings = self.fitter.data, trial.asked[0]
        measures = [history.validation for _, history in trial.fits if history.validation]
        pooled = data.pool(measures, [held for _, held in self.pairs])
        trial.cost = pooled.cost
        self.log.append(
            {
                "hidden": list(settings.model.hidden or ()),
                "weight_decay": settings.train.weight_decay,
                "l1": settings.train.l1,
                "steps": len(trial.specs[0].settings.model.cuts or ()),
                "inputs": len(settings.train.keep or set(data.source)),
                "loss": pooled.loss,
                "accuracy": pooled.accuracy,
            }
        )


class _Forecast(Search):
    """The rest of a search as it would go if no new trial beat the best so far, but for a larger
    net on a large table. It fits nothing, and so has no say in the result."""

    def __init__(self, search: Search) -> None:
        super().__init__(search.fitter, search.pairs, search.slowdown)
        self.cuts, self.specs, self.tried = search.cuts, search.specs, dict(search.tried)
        self.coming: list[FitSpec] = []

    def _fit(self, trials: list[Trial]) -> None:
        def weights(trial: Trial) -> int:
            settings = trial.asked[0]
            return defaults.weights_with(self.fitter.data, settings, settings.model.hidden or ())

        for trial in trials:
            others = self.tried.values()
            if self.rows >= _HUNGRY_ROWS and others and weights(trial) > max(map(weights, others)):
                trial.cost = -len(others)
            self.tried[trial.asked] = trial
            self.coming += trial.specs


def _label(number: int, settings: Settings) -> str:
    hidden, train = "-".join(map(str, settings.model.hidden or ())), settings.train
    label = f"trial {number} hidden {hidden}, decay {train.weight_decay:g}, l1 {train.l1:g}"
    inputs = f", {len(train.keep)} inputs" if train.keep else ""
    return label + inputs + ", steps" * (settings.model.encoding == "steps")
