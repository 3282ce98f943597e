"""Picking a net's size, penalties, inputs and encoding by how it does on held-out rows.

The search goes in rounds, and a round's trials are fitted side by side. Where a long table is too
much for a smaller net, overfitting is not what decides, so short trials can rank the settings.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from npcbrain.brain.fields import Doubles, Indices
from npcbrain.training import defaults, steps
from npcbrain.training.data import Metrics, TrainingData
from npcbrain.training.fit import Fit, Fitter
from npcbrain.training.models import build_net, evaluate_module
from npcbrain.training.settings import Cut, Settings
from npcbrain.training.spec import FitSpec

_WEIGHT_DECAYS = (1e-5, 1e-4, 1e-3, 5e-3)
_ITEMS = ((16,), (32, 16), (64, 32))
_L1_PENALTIES = (0.0, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 6e-2)
_STRONG_L1 = 3e-3  # A table that wants more than this has inputs that only mislead.
_KEPT_COUNTS = (1, 2, 3, 5, 8, 13, 21)
_FEW_ROWS, _MANY_ROWS = 2000, 8000
_SHORT = 4  # times fewer epochs, for a short trial
_WORTHWHILE = 1e-4  # A smaller gain in cost is no reason to go on.
# Less is no reason for a larger net, however surely it is measured; more is, however roughly.
_LEAST_NOISE, _MOST_NOISE = 0.001, 0.01
_HEAD_START = 0.015  # of the cost: what a net may gain in a short trial by only learning faster
_BLOCKS = 30
_STEP_ERRORS = 1.5  # standard errors by which a net with steps must beat the plain one
_FAR = 3  # times fewer errors, with which steps spare the search for a better plain net
_LEAST_UNITS = 4  # Fewer would save a few bytes, and leave no room to learn a correction.
_CLONE_SIZES = (32, 32), (64, 64), (128, 128)
_CLONE_DECAYS, _CLONE_ERRORS = _WEIGHT_DECAYS[:3], 2.0

Fold = tuple[Indices, Indices]  # training rows, and held-out rows


@dataclass(eq=False)
class Trial:
    """Some settings, and their net on each fold."""

    settings: Settings
    fits: list[Fit]
    data: TrainingData
    held_out: list[Indices]

    @property
    def diverged(self) -> bool:
        return any(history.stopped == "diverged" for _, history in self.fits)

    @cached_property
    def metrics(self) -> Metrics:
        measures = [history.validation for _, history in self.fits if history.validation]
        return self.data.pool(measures, self.held_out)

    @property
    def cost(self) -> float:
        return np.inf if self.diverged else self.metrics.cost

    @cached_property
    def blocks(self) -> Doubles:
        """[stretches of the held-out rows, 3]: each one's cost, error and weight. Neighbouring rows
        of a recording are alike, so row by row the noise would seem too small."""
        data, found = self.data, []
        for (spec, history), held in zip(self.fits, self.held_out, strict=True):
            net = build_net(data, spec.settings, history.layers)
            table = data.stepped(spec.settings.model.cuts)
            for block in np.array_split(held, -(-_BLOCKS // len(self.fits))):
                if weight := data.weights[block].sum(dtype=np.float64):  # Rules may decide it all.
                    metrics = evaluate_module(net, table, block)
                    found.append((metrics.cost, metrics.error, weight))
        return np.reshape(found, (-1, 3))

    def excess(self, other: Trial) -> tuple[Doubles, Doubles]:
        """[2] each: how much more it costs and errs than the other, and the standard errors.

        Both met the same rows, so the noise is that of their difference.
        """
        if self.diverged or other.diverged:
            return np.full(2, np.inf), np.zeros(2)
        more, shares = (self.blocks - other.blocks)[:, :2], self.blocks[:, 2]
        shares = shares / shares.sum()
        mean = shares @ more
        return mean, np.linalg.norm(shares[:, None] * (more - mean), axis=0)

    def beats(self, other: Trial, errors: float) -> bool:
        """Whether it costs less, by so many standard errors, and is wrong less often."""
        (cost, error), (noise, _) = self.excess(other)
        return bool(error < 0 and -cost > errors * max(noise, _LEAST_NOISE))

    def describe(self) -> dict[str, Any]:
        model, train = self.fits[0].spec.settings.model, self.fits[0].spec.settings.train
        lists = {"items": list(model.items or ()), "pool": model.pool}
        return (lists if self.data.record.seen_lists else {}) | {
            "hidden": list(model.hidden or ()),
            "weight_decay": train.weight_decay,
            "l1": train.l1,
            "steps": len(model.cuts or ()),
            "inputs": len(train.keep or set(self.data.source)),
            "epochs": train.epochs,
            "loss": self.metrics.loss,
            "accuracy": self.metrics.accuracy,
        }


class Search:
    """A few minutes of play hardly tell a good clone from one that never moves. So for a `clone`
    only a clear gain counts, and it drops no input and shrinks no net."""

    def __init__(
        self, fitter: Fitter, given: Settings, folds: list[Fold], slowdown: int, clone: bool = False
    ) -> None:
        self.clone = clone
        self.fitter, self.data, self.given = fitter, fitter.data, given
        self.folds, self.slowdown = folds, slowdown
        self.rows, self.open = len(folds[0][0]), defaults.open_settings(self.data, given)
        self.short = False  # whether its trials are
        # Per fold, from its training rows alone: the steps, and the inputs from the most used on.
        self.cuts: list[tuple[Cut, ...]] = []
        self.ranked: list[Indices] = []
        self.tried: dict[tuple[Settings, bool], Trial] = {}

    def run(self) -> Trial:
        given = self.given
        usual = defaults.usual_settings(self.data, given, self.rows)
        if self.clone:
            usual |= {"hidden": self._sizes()[0], "weight_decay": _CLONE_DECAYS[-1]}
            usual |= {"items": _ITEMS[1]}
        plain = given.changed(encoding="plain", **{name: usual[name] for name in self.open})
        if self.rows >= _MANY_ROWS and "hidden" in self.open and not self.clone:
            self.short = True
            here, *smaller = self.trials([plain, *self._smaller(plain)[:2]])
            self.short = min((each.cost for each in smaller), default=0) > here.cost + _HEAD_START
        stepped = self._small_with_steps()
        if stepped and self._wins_by_far(stepped, plain):
            best = self._climb(stepped, ["l1"])
        else:
            if "l1" in self.open and self.rows < _FEW_ROWS and not self.clone:
                # Noisy labels give it several dips.
                plain = self._cheapest(plain.changed(l1=l1) for l1 in _L1_PENALTIES).settings
            best = self._drop_inputs(self._climb(plain, self.open))
            if stepped and not best.diverged:
                best = self._add_steps(stepped, best)
        may_shrink = "hidden" in self.open and not (self.clone or best.diverged)
        if may_shrink and given.train.shrink is not None:
            best = self._shrink(best, given.train.shrink)
        return best

    def _sizes(self) -> list[defaults.Hidden]:
        if not self.clone:
            return list(dict.fromkeys(defaults.hidden_sizes(self.data, self.given, self.rows)))
        allowed = defaults.allowed_sizes(self.data, self.given)
        usual = _CLONE_SIZES[0 if self.data.record.seen_lists else 1 :][:2]
        return [hidden for hidden in usual if hidden in allowed] or allowed[-1:]

    def _climb(self, start: Settings, names: Sequence[str]) -> Trial:
        """Hill climbing: a round tries the next lower and higher value of each open setting. One
        that gains nothing is settled, but for the L1 penalty, which depends most on the others."""
        ladders: dict[str, Sequence[Any]] = {
            "l1": _L1_PENALTIES,
            "hidden": self._sizes(),
            "weight_decay": _WEIGHT_DECAYS,
            "items": _ITEMS,
            "pool": ("max", "both"),
        }
        if self.clone:  # The L1 penalty would silence inputs, but a net with steps needs it.
            ladders |= {"weight_decay": _CLONE_DECAYS, "items": _ITEMS[1:]}
            names = [name for name in names if name != "l1" or start.model.encoding == "steps"]
        names = [name for name in names if name in self.open]
        while True:
            values, near = dict(start.model) | dict(start.train), []
            for name in names:
                place = ladders[name].index(values[name])
                near += [(name, value) for value in ladders[name][max(place - 1, 0) : place + 2]]
            here, *trials = self.trials([start, *(start.changed(**{k: v}) for k, v in near)])
            gains = [
                (name, trial)
                for (name, _), trial in zip(near, trials, strict=True)
                if self._improves(trial, here)
            ]
            if not gains:
                return here
            start = min((trial for _, trial in gains), key=lambda trial: trial.cost).settings
            names = [name for name in names if name == "l1" or name in dict(gains)]

    def _improves(self, trial: Trial, other: Trial) -> bool:
        """A short trial says less of the final fit, so it must win by more than its noise."""
        if trial.cost + _WORTHWHILE >= other.cost:
            return False
        if self.clone:
            return other.diverged or trial.beats(other, _CLONE_ERRORS)
        return not self.short or other.diverged or trial.beats(other, 1)

    def _drop_inputs(self, best: Trial) -> Trial:
        """A penalty that silences useless inputs also blunts the useful ones. So this tries the
        inputs that stood up to it best, alone and under a light one."""
        misled = "l1" in self.open and (best.settings.train.l1 or 0) > _STRONG_L1
        if (
            not misled
            or self.clone
            or self.given.train.keep
            or best.diverged
            or self.data.record.lists
        ):
            return best
        reliance = [self._reliance(fit) for fit in best.fits]
        self.ranked = [np.argsort(-shares) for shares in reliance]
        overall = np.argsort(-np.sum(reliance, axis=0))
        fewer = self.trials(
            best.settings.changed(l1=_STRONG_L1, keep=tuple(sorted(overall[:count].tolist())))
            for count in _KEPT_COUNTS
            if 2 * count <= len(overall)
        )
        # Dropping an input is drastic, so it must gain more than the error's own noise.
        bar = best.cost - 0.5 / sum(len(held) for _, held in self.folds) ** 0.5
        for trial in fewer:
            if trial.cost + _WORTHWHILE < bar:
                best, bar = trial, trial.cost
        return best

    def _reliance(self, fit: Fit) -> Doubles:
        """[inputs]: the variance that each adds to the first layer's sums."""
        weights = fit.history.layers[0][0].numpy()
        variances = self.data.features[fit.spec.rows].var(axis=0) * (weights**2).sum(axis=0)
        return np.bincount(self.data.source, variances).astype(np.float64)

    def _small_with_steps(self) -> Settings | None:
        """Finds the cuts, and gives the settings that usually suit them."""
        data, given = self.data, self.given
        if not steps.may_step(data.record, given):
            return None
        proposed = [(rows, steps.tree_cuts(data, rows)) for rows, _ in self.folds]
        self.cuts = steps.proven_cuts(self.fitter, given, proposed)
        if not any(self.cuts):
            return None
        allowed = defaults.allowed_sizes(data, given.changed(cuts=max(self.cuts, key=len)))
        small = steps.small_net(self.rows)
        if small["hidden"] not in allowed:
            small["hidden"] = allowed[-1]
        return given.changed(encoding="steps", **{name: small[name] for name in self.open})

    def _wins_by_far(self, stepped: Settings, usual: Settings) -> bool:
        """Over the usual plain net, and over its own without steps, lest the penalty be why. The
        round tries both nets both ways, so that `_add_steps` often needs none of its own."""
        both_ways = [
            stepped,
            usual.changed(encoding="steps"),
            usual,
            stepped.changed(encoding="plain"),
        ]
        trial, _, *others = self.trials(both_ways)
        return all(
            _FAR * trial.metrics.error <= other.metrics.error and trial.beats(other, _STEP_ERRORS)
            for other in others
        )

    def _add_steps(self, small: Settings, plain: Trial) -> Trial:
        """Tries steps on the best plain net and on a small one. The plain net wins a tie."""
        insisted = self.given.model.encoding == "steps"
        large = plain.settings.changed(encoding="steps", keep=self.given.train.keep)
        best = self._cheapest([small, large])
        head_start = min(_HEAD_START, plain.cost / 4) if self.short else 0
        if not insisted and best.cost + head_start >= plain.cost:
            return plain
        best = self._climb(best.settings, ["l1"])
        return best if insisted or best.beats(plain, _STEP_ERRORS) else plain

    def _smaller(self, settings: Settings) -> list[Settings]:
        """With each smaller net, from the largest on."""
        sizes = defaults.allowed_sizes(self.data, settings)
        sizes = sizes[: sizes.index(settings.model.hidden or ())]
        return [settings.changed(hidden=each) for each in sizes[::-1] if each[0] >= _LEAST_UNITS]

    def _shrink(self, best: Trial, errors: float) -> Trial:
        """The smallest net that is worse than the best by at most so many standard errors. A round
        tries two sizes, since one layer may fail where two narrower ones do not."""
        smaller, kept = self._smaller(best.settings), best
        for first in range(0, len(smaller), 2):
            before = kept
            for trial in self.trials(smaller[first : first + 2]):
                excess, noise = trial.excess(best)
                if (excess <= errors * np.clip(noise, _LEAST_NOISE, _MOST_NOISE)).all():
                    kept = trial
            if kept is before:
                break
        return kept

    def _cheapest(self, candidates: Iterable[Settings]) -> Trial:
        return min(self.trials(candidates), key=lambda trial: trial.cost)

    def trials(self, candidates: Iterable[Settings]) -> list[Trial]:
        """One round. What was tried before is not fitted again."""
        keys = [(settings, self.short) for settings in candidates]
        new = [key for key in dict.fromkeys(keys) if key not in self.tried]
        specs = [
            self._spec(number, settings, fold)
            for number, (settings, _) in enumerate(new, start=len(self.tried) + 1)
            for fold in range(len(self.folds))
        ]
        fits, held_out = self.fitter.fit(specs), [held for _, held in self.folds]
        for key in new:
            self.tried[key] = Trial(key[0], [next(fits) for _ in self.folds], self.data, held_out)
        return [self.tried[key] for key in keys]

    def _spec(self, number: int, candidate: Settings, fold: int) -> FitSpec:
        rows, held = self.folds[fold]
        settings = defaults.complete(self.data, candidate, len(rows), self.slowdown)
        model, train = settings.model, settings.train
        hidden = "-".join(map(str, model.hidden or ()))
        label = f"trial {number} hidden {hidden}, decay {train.weight_decay:g}, l1 {train.l1:g}"
        if self.data.record.seen_lists:
            label += f", items {'-'.join(map(str, model.items or ()))} by {model.pool}"
        if self.short:
            settings = settings.changed(epochs=-(-(train.epochs or 1) // _SHORT))
        if train.keep and self.ranked:  # Each fold keeps its own, so its held-out rows have no say.
            kept = self.ranked[fold][: len(train.keep)]
            settings = settings.changed(keep=tuple(sorted(kept.tolist())))
            label += f", {len(kept)} inputs"
        if model.encoding == "steps":
            settings = steps.with_cuts(self.data, settings, self.cuts[fold])
            label += ", steps"
        return FitSpec(label, settings, fold, rows, held, trial=True)
