"""The searches for a player's reaction time, and for the history that explains a recording."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.inputs import Input
from npcbrain.results import Lag
from npcbrain.training.cloning.candidates import Candidate, candidates
from npcbrain.training.cloning.probe import Fitted, Probe, binned
from npcbrain.training.cloning.recording import Past, Recording, encoded

_MOST_LAG = 48  # rows: 400 ms at 120 frames a second
_LAGS = (2, 4, 7, 11, 16, 24, 36)
_MOST_SEEN, _CONTEXTS = 48, 8
_TIE = 5e-4  # of the cost of a net that knows nothing
_SURE = 2.0  # standard errors
Kept = tuple[Candidate, ...]


class Effort(NamedTuple):
    rows: int  # of the recording, at most
    shown_rows: int  # to each net
    sources: int  # values whose history is looked at
    trials: int  # nets per memory that is added
    memories: int
    least_gain: float  # of the cost of a net that knows nothing


THOROUGH = Effort(40_000, 250_000, 12, 4, 8, 0.008)
GLANCE = Effort(8000, 60_000, 4, 1, 1, 0.05)


def _errors(*costs: float) -> list[float]:
    return [round(cost, 3) for cost in costs]


def _most_telling(probe: Probe) -> list[Input]:
    """The values that say most of the decision, by their value or by their recent past."""
    seen, past = probe.recording.seen, probe.recording.past
    specs = [spec for spec in seen if spec not in probe.recording.echoes]
    with np.errstate(all="ignore"):
        views = [
            binned(view)
            for x in (seen[spec] for spec in specs)
            for view in (x, past.change(x), past.smooth(x, 10))
        ]
        gains = probe.promises(probe.blind(), views, ()).reshape(-1, 3).max(axis=1)
    return [specs[index] for index in np.argsort(-gains, kind="stable")[:_MOST_SEEN]]


def find_lag(recording: Recording, seed: int, effort: Effort, memory: Kept = ()) -> Lag:
    """The lag at which the state says most of a decision, beyond what the decision before says.

    Every net is told that one. Copying then helps alike at each lag, so it cannot pick a lag.
    """
    past = recording.past
    ages = past.rows - past.first
    most = int(min(_MOST_LAG, np.median(ages) / 2))
    probe = Probe(recording, seed, effort.shown_rows, ages >= max(most, 1))
    if not most or not probe.can_judge:
        return Lag(rows=0, errors=None)
    specs = _most_telling(probe)
    features = np.hstack([recording.features(specs), *(each.features(past) for each in memory)])
    before = probe.previous

    @cache
    def fitted(lag: int, start: int = 0, moving: bool = False) -> Fitted:
        own = past.prev(features, lag)
        speeds = [encoded(column) for column in past.change(own).T] if moving else []
        return probe.fit(np.hstack([own, *speeds, before]), start)

    # Where inputs jump about, a lag shows only at its very row. Tables can afford to try each.
    copying, columns = probe.fit(before), [binned(recording.seen[s]) for s in specs[:_CONTEXTS]]
    context = [binned(past.prev(recording.results[:, 0]), 8)]
    promises = [
        probe.promises(copying, [past.prev(bins, lag) for bins in columns], context).sum()
        for lag in range(most + 1)
    ]
    lags = {0, int(np.argmax(promises)), *(lag for lag in _LAGS if lag <= most)}

    def cost(lag: int) -> float:
        return fitted(lag).cost

    best, tried = min(lags, key=cost), -1
    while best != tried:
        near = range(max(best - 2, 0), min(best + 2, most) + 1)
        tried, best = best, min(near, key=cost)
    # What counts down tells as much a row earlier, but a clone would then act too soon.
    while best and cost(best - 1) < cost(tried) + _TIE:
        best -= 1
    if not best:
        return Lag(rows=0, errors=_errors(cost(0), cost(0)))
    # From another start, since the best of many owes some of its lead to luck.
    now, then = fitted(0, 1), fitted(best, 1)
    if then.lead(now, _SURE) < effort.least_gain or (
        # In a swinging motion, an earlier place stands in for the present speed. That is no lag.
        fitted(0, 1, True).lead(then, _SURE) > effort.least_gain
        and fitted(best, 1, True).lead(fitted(0, 1, True), _SURE) < effort.least_gain
    ):
        best, then = 0, now
    return Lag(rows=best, errors=_errors(now.cost, then.cost))


def find_memory(recording: Recording, seed: int, effort: Effort) -> tuple[Kept, list[float] | None]:
    """The memories, and a net's error without and with them, unless the rows are too few."""
    probe = Probe(recording, seed, effort.shown_rows, np.ones(len(recording), bool))
    return _MemorySearch(probe, effort).run() if probe.can_judge else ((), None)


class _MemorySearch:
    """Adds the memory that helps most for as long as one clearly does, and then drops each that
    others have made needless."""

    def __init__(self, probe: Probe, effort: Effort) -> None:
        self.probe, self.effort, self.past = probe, effort, probe.recording.past
        self.least: float = effort.least_gain / probe.outputs**0.5
        recording, specs = probe.recording, _most_telling(probe)
        self.plain = recording.features(specs + recording.echoes)
        self.beside = [binned(recording.seen[spec], 6) for spec in specs[:_CONTEXTS]]
        sources = [spec for spec in specs if _has_history(recording, spec)][: effort.sources]
        sources.sort(key=[*recording.seen].index)
        steered = [spec for spec in sources if _is_steered(probe, spec)]
        # An axis changes a little in most rows.
        changed = (probe.changed > probe.changed.mean(axis=0)).astype(np.float32)
        distinct: dict[bytes, Candidate] = {}
        offered = candidates(recording, sources, steered, changed)
        for each in sorted(offered, key=lambda each: (each.leaky, each.price)):
            distinct.setdefault(each.bins(self.past).tobytes(), each)
        self.bins = {each: np.frombuffer(bins, np.uint8) for bins, each in distinct.items()}
        self.fitted = lru_cache(32)(self._fit)

    def _fit(self, kept: Kept, start: int, forgotten: Candidate | None = None) -> Fitted:
        amnesia = Past(np.ones_like(self.past.starts), self.past.times)
        own = [each.features(amnesia if each is forgotten else self.past) for each in kept]
        return self.probe.fit(np.hstack([self.plain, *own]), start)

    def run(self) -> tuple[Kept, list[float]]:
        kept: Kept = ()
        before = self.fitted(kept, 0).cost
        while len(kept) < self.effort.memories and (best := self._next(kept)):
            kept += (self._tuned(kept, best),)
        for each in sorted(kept[:-1], key=lambda each: each.trust):
            fewer = tuple(other for other in kept if other is not each)
            gains = [self.fitted(fewer, n).cost - self.fitted(kept, n).cost for n in (0, 1)]
            kept = fewer if np.mean(gains) < self.least else kept
        return kept, _errors(before, self.fitted(kept, 1).cost if kept else before)

    def _next(self, kept: Kept) -> Candidate | None:
        now = self.fitted(kept, 0)
        hopefuls = self._shortlist(kept) if now.cost > self.least else []
        gains = {each: now.cost - self.fitted((*kept, each), 0).cost for each in hopefuls}
        hopefuls = [each for each in hopefuls if gains[each] > self.least]
        hopefuls.sort(key=lambda each: self.least / 2 * each.price - gains[each] * each.trust)
        return next((each for each in hopefuls[:3] if self._holds_up(kept, each)), None)

    def _tuned(self, kept: Kept, added: Candidate) -> Candidate:
        """A timer gets a lower top where that is clearly better. Tables tell it only roughly."""
        lower = [c for c in self.bins if c.text == added.text and (c.top or 0) < (added.top or 0)]
        costs = {c: self.fitted((*kept, c), 0).cost + self.least for c in lower}
        costs[added] = self.fitted((*kept, added), 0).cost
        return min(costs, key=costs.__getitem__)

    def _holds_up(self, kept: Kept, added: Candidate) -> bool:
        """From another start, since the best of many owes some of its lead to luck."""
        now, more = self.fitted(kept, 0), self.fitted((*kept, added), 1)
        if added.leaky and now.at_changes - more.at_changes < self.least / 2:
            return False
        # A memory also holds some of the present, such as a sharp threshold. That is no history.
        return bool(
            more.lead(now, _SURE) > self.least / 2
            and more.lead(self.fitted((*kept, added), 1, added), _SURE) > self.least / 2
        )

    def _shortlist(self, kept: Kept) -> list[Candidate]:
        """The most promising, and only one of those that are much alike."""
        now, texts = self.fitted(kept, 0), {each.text for each in kept}
        guess = binned((self.probe.targets - now.misses).argmax(axis=1).astype(np.float32))
        beside = [guess, *self.beside, *(binned(each.column(self.past), 6) for each in kept)]
        left = [each for each in self.bins if each.text not in texts]
        promises = self.probe.promises(now, [self.bins[each] for each in left], beside)
        best: dict[str, tuple[float, Candidate]] = {}
        for each, promise in zip(left, promises.tolist(), strict=True):
            # A table misses what counts only beside several other values, such as a place to go
            # to. So the plainest memories need promise nothing, and get trials of their own.
            bar = best.get(each.about, (self.least / 8 if each.price else -np.inf,))[0]
            # Of a timer's tops, which come in rising order, a higher one must be clearly better.
            if promise * each.trust > max(bar, 1.03 * bar):
                best[each.about] = promise * each.trust, each
        chosen: list[Candidate] = []
        for _, each in sorted(best.values(), key=lambda pair: -pair[0]):
            room = self.effort.trials * (1 if each.price else 2) - len(chosen)
            if room > 0 and not any(_alike(self.bins[each], self.bins[c]) for c in chosen):
                chosen.append(each)
        return chosen


def _alike(bins: Any, others: Any) -> bool:
    return bool(np.ptp(bins) and np.ptp(others) and abs(np.corrcoef(bins, others)[0, 1]) > 0.99)


def _is_steered(probe: Probe, spec: Input) -> bool:
    """Whether its changes mostly follow from the decision before, as a position may."""
    recording, past = probe.recording, probe.recording.past
    x = encoded(recording.seen[spec], len(spec.values))[:, : len(spec.values) or 1]
    rows = past.rows - past.first > recording.lag
    steps, before = past.change(x)[rows], np.column_stack([past.prev(x), np.ones(len(x))])[rows]
    decided = past.prev(probe.previous, max(recording.lag, 0))[rows]
    # A respawn or a reload is no part of the steering.
    usual = np.abs(steps).sum(axis=1) <= 3 * np.quantile(np.abs(steps).sum(axis=1), 0.98)
    alone, aided = (
        np.var(steps[usual] - known[usual] @ np.linalg.lstsq(known[usual], steps[usual])[0])
        for known in (before, np.hstack([before, decided]))
    )
    return bool(aided < 0.7 * alone)


def _has_history(recording: Recording, spec: Input) -> bool:
    """A timer is history already, FLT_MAX would overflow, and no rule can hold a backtick."""
    endless = (np.abs(recording.seen[spec]) > 1e30).any()
    return not (spec.is_timer or endless or "`" in spec.name)
