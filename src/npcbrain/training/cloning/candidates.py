"""The memories that a search may propose, each as a `derived` line and as a column."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.expressions.tree import LOGIC
from npcbrain.brain.fields import Doubles, Flags, Floats, shortest
from npcbrain.brain.inputs import Input
from npcbrain.training.cloning.probe import BINS, binned
from npcbrain.training.cloning.recording import Past, Recording, encoded

# All in moments, and so scaled to the clock if there is one.
_DELAYS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24)
_TREND_LIVES, _HALF_LIVES = (1, 3, 8), (3, 10, 40)
_TIMER_TOPS = (15, 30, 60, 120, 240, 480, 960)
_RAMPS = 7
_MARKING = 6  # conditions that may say when to note another value
_MOST_VALUES = 8  # of a category, which get a condition each


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    text: str
    recall: Callable[[Past], Any]
    about: str  # Candidates that share this are much alike.
    price: int = 0  # 0 for the plainest; others must promise more
    categories: int = 0
    low: float | None = None
    high: float | None = None
    leaky: bool = False  # It gives the last decisions away.

    @property
    def trust(self) -> float:
        """What its gain counts for, in choosing among several."""
        return 0.9**self.price / (4 if self.leaky else 1)

    @property
    def line(self) -> dict[str, Any]:
        """Its entry under `derived`."""
        fields = {"is": self.text, "min": self.low, "max": self.high}
        return {key: value for key, value in fields.items() if value is not None}

    @property
    def top(self) -> float | None:
        """Of a timer."""
        return self.high if self.low is None else None

    def column(self, past: Past) -> Floats:
        with np.errstate(all="ignore"):
            column = np.asarray(self.recall(past), np.float32)
        return column if self.high is None else np.clip(column, self.low, self.high)

    def features(self, past: Past) -> Floats:
        column = self.column(past)
        if not self.top:
            return encoded(column, self.categories)
        # Ramps stand in for the steps that a brain gets, or a second timer would seem to help.
        ramps = np.clip(column[:, None] * (_RAMPS / self.top) - np.arange(_RAMPS), 0, 1)
        return np.asarray(2 * ramps - 1, np.float32)

    def bins(self, past: Past) -> Any:
        column = self.column(past)
        if not self.top:
            return binned(column)
        # A timer's bins are even, so that a top far beyond what matters shows as the blur it is.
        return np.ceil(column / self.top * (BINS - 1)).astype(np.uint8)


class Condition(NamedTuple):
    name: str
    text: str
    holds: Flags
    source: Input
    given: bool = False  # by the game, as a flag or an absence; not a guess at a threshold


def _quoted(name: str) -> str:
    return name if name.isidentifier() and name.lower() not in LOGIC else f"`{name}`"


def _word(text: str) -> str:
    return re.sub(r"\W+", "_", text.replace("-", "minus_") if text[0] == "-" else text)[:40]


def _round(number: float, digits: int = 2) -> float:
    rounded = float(f"{number:.{digits}g}")
    return int(rounded) if rounded.is_integer() and abs(rounded) < 1e9 else rounded


def _turning_points(x: Floats, past: Past, changed: Floats) -> list[float]:
    """Where passing a value, upwards and downwards, goes best with a change of decision."""
    known = np.sort(x[np.isfinite(x)])
    levels = np.unique(known[np.linspace(0, len(known) - 1, 400).astype(int)])
    places, found = levels.searchsorted(x, "right"), []
    before = past.prev(places)
    both = np.isfinite(x) & np.isfinite(past.prev(x))
    for low, high in ((before, places), (places, before)):
        moves = both & (low < high)

        def passes(weights: Any) -> Doubles:
            ends = (np.bincount(end[moves], weights, len(levels) + 1) for end in (low, high))  # noqa: B023
            return np.asarray(np.subtract(*ends).cumsum()[: len(levels)])

        every = passes(None)
        hits = np.array([passes(own[moves]) for own in changed.T])  # [outputs, levels]
        surplus = (hits - every * changed.mean(axis=0)[:, None]).max(axis=0)
        sureness = surplus / np.sqrt(every + 10)
        if (best := int(sureness.argmax())) and sureness[best] > 1:
            # The roundest number that parts the rows in about the same place.
            slack = max(float(levels[best] - levels[best - 1]) / 2, 0)
            near = (_round(levels[best], digits) for digits in range(1, 10))
            exact = shortest(levels[best])
            found.append(next((n for n in near if abs(n - levels[best]) < slack), exact))
    return found


def _conditions(recording: Recording, spec: Input, changed: Floats) -> Iterator[Condition]:
    """What may be worth remembering of one value, as a yes or no."""
    x, name, text = recording.seen[spec], _word(spec.name), _quoted(spec.name)
    present = ~np.isnan(x)
    if not present.all():
        yield Condition(f"{name}_present", f"present({text})", present, spec, True)
        yield Condition(f"{name}_absent", f"absent({text})", ~present, spec, True)
    levels, counts = np.unique(x[present], return_counts=True)
    if len(levels) < 2:
        return
    if spec.type == "bool":
        yield Condition(name, text, x == 1, spec, True)
        yield Condition(f"not_{name}", f"not {text}", x != 1, spec, True)
        return
    if spec.values:
        for turn, code in enumerate(levels[np.argsort(-counts, kind="stable")][:_MOST_VALUES]):
            value = spec.values[int(code)]
            if '"' not in value:
                word, quoted = _word(value), f'"{value}"'
                yield Condition(f"{name}_{word}", f"{text} == {quoted}", x == code, spec, True)
                if not turn:
                    other = f"{name}_not_{word}", f"{text} != {quoted}"
                    yield Condition(*other, x != code, spec, True)
        return
    if counts.max() > len(x) / 5:  # Many logs write 0 or -1 for "nothing there".
        usual = levels[counts.argmax()]
        number = str(_round(shortest(usual), 9))
        yield Condition(
            f"{name}_not_{_word(number)}", f"{text} != {number}", x != usual, spec, True
        )
    tails = np.quantile(x[present], [0.05, 0.95], method="nearest")
    for cut in dict.fromkeys([*_turning_points(x, recording.past, changed), *map(_round, tails)]):
        word, at = _word(str(cut)), np.float32(cut)
        yield Condition(f"{name}_below_{word}", f"{text} < {cut}", x < at, spec)
        yield Condition(f"{name}_from_{word}", f"{text} >= {cut}", x >= at, spec)


def _timers(name: str, text: str, holds: Callable[[Past], Flags], tick: float, price: int) -> Any:
    """Past its top a timer reads the same, so that the net can tell its first moments apart."""
    line = f"since_{name}", f"since({text})", lambda past: past.since(holds(past))
    about = f"since {text.removeprefix('abs(').partition(')')[0]}"  # Rises and falls are alike.
    return [Candidate(*line, about, price, high=_round(top * tick, 3)) for top in _TIMER_TOPS]


def _of_value(recording: Recording, spec: Input) -> Iterator[Candidate]:
    x, name, text = recording.seen[spec], _word(spec.name), _quoted(spec.name)
    tick, count = recording.tick, len(spec.values)
    if np.isnan(x).any():
        yield Candidate(
            f"last_{name}", f"last({text})", lambda p: p.last(x), f"last {text} 0", 0, count
        )
    for delay in _DELAYS:
        line = f"{name}_{delay}_ago", f"prev({text}, {delay})"
        yield Candidate(*line, partial(Past.prev, x=x, moments=delay), f"prev {text}", 2, count)
    if count:
        return
    for life in (_round(life * tick) for life in _HALF_LIVES):
        line = f"{name}_average", f"smooth({text}, {life})"
        yield Candidate(*line, partial(Past.smooth, x=x, half_life=life), f"smooth {text}", 2)
    if spec.type == "bool":
        return

    with np.errstate(all="ignore"):
        steps = np.abs(recording.past.change(x))
    if not len(moves := steps[(steps > 0) & np.isfinite(steps)]):
        return
    # A jump, as at a respawn, would flatten all other changes.
    most = _round(3 * float(np.quantile(moves, 0.9)))
    ends: Any = {"low": -most, "high": most} if moves.max() > most else {}
    change, about, seldom = f"change({text})", f"change {text}", len(moves) < len(x) / 4
    yield Candidate(f"{name}_change", change, lambda p: p.change(x), about, int(seldom), **ends)
    if recording.clock and recording.elapsed[recording.elapsed > 0].std() > tick / 10:
        lasted = np.where(recording.elapsed > 0, recording.elapsed, np.inf)
        rate = f"{name}_rate", f"{change} / change({_quoted(recording.clock)})"
        limits: Any = {key: _round(end / tick) for key, end in ends.items()}
        yield Candidate(*rate, lambda p: p.change(x) / lasted, about, **limits)
    for life in (_round(life * tick) for life in _TREND_LIVES):
        trend = partial(lambda p, life: p.smooth(p.change(x), life), life=life)
        yield Candidate(
            f"{name}_trend", f"smooth({change}, {life})", trend, f"trend {text}", 1, **ends
        )
    if len(moves) < len(x) / 2:  # It mostly stands still, so that a change is an event.
        yield from _timers(f"{name}_fell", f"{change} < 0", lambda p: p.change(x) < 0, tick, 1)
        yield from _timers(f"{name}_rose", f"{change} > 0", lambda p: p.change(x) > 0, tick, 1)
        moved = f"{name}_changed", f"abs({change}) > 0"
        yield from _timers(*moved, lambda p: np.abs(p.change(x)) > 0, tick, 1)


def _is_number(spec: Input) -> bool:
    return spec.type in ("int", "float")


def _is_hidden(recording: Recording, spec: Input, shown: Flags) -> bool:
    """Whether a value is absent, or stands still, in all other rows."""
    with np.errstate(all="ignore"):
        moves = np.abs(recording.past.change(recording.seen[spec])) > 0
    return not (moves & ~shown & ~recording.past.prev(shown)).any()


def _ways(
    recording: Recording, goal: Input, specs: Sequence[Input], when: str, holds: Flags
) -> Iterator[Candidate]:
    """From the character to where something was last seen. The game may tell that place by the
    map, or from where the character stood."""
    there, text = recording.seen[goal], _quoted(goal.name)
    specs = [spec for spec in specs if _is_number(spec) and not _is_hidden(recording, spec, holds)]
    rows = holds & recording.past.prev(holds)
    moves = {
        s: encoded(recording.past.change(recording.seen[s])[rows])[:, 0] for s in (goal, *specs)
    }
    # What is told from the character moves back as that moves on.
    against = [spec for spec in specs if moves[spec] @ moves[goal] < -0.3 * rows.sum()]
    for spec in against or specs:
        here, own = recording.seen[spec], _quoted(spec.name)
        place, written = (there + here, f"{text} + {own}") if against else (there, text)
        way = partial(lambda past, x, y: past.last(x, holds) - y, x=place, y=here)
        line = f"way_to_last_{_word(goal.name)}", f"last({written}, {when}) - {own}"
        yield Candidate(*line, way, f"way {text}")


def candidates(
    recording: Recording, specs: Sequence[Input], steered: Sequence[Input], changed: Floats
) -> Iterator[Candidate]:
    """`steered` are the values that the decisions move. `changed` is [rows, units]: whether that
    unit's output differs from the moment before."""
    found: list[Condition] = []
    for spec in specs:
        yield from (replace(each, leaky=spec in steered) for each in _of_value(recording, spec))
        place = spec in steered and _is_number(spec)  # Its usual value is no code for "nothing".
        for each in _conditions(recording, spec, changed):
            found.append(each._replace(given=each.given and not place))
    # Of those that hold in the same rows, as when an enemy's x and y are absent, one will do.
    found = list({each.holds.tobytes(): each for each in found[::-1]}.values())[::-1]
    found = [each for each in found if each.holds.any() and not each.holds.all()]
    for name, text, holds, source, given in found:
        always = partial(lambda past, holds: holds, holds=holds)
        price = int(holds.mean() > 0.5) if given else 2
        # A category or a flag that the decisions set is just the last decision by another name.
        leaky = given and source in steered
        for timer in _timers(name, text, always, recording.tick, price):
            yield replace(timer, leaky=leaky, about=timer.about if given else f"cut {source.name}")
        for top in _TIMER_TOPS[::2] if given else ():
            held = f"{name}_for", f"held({text})", partial(Past.held, holds=holds)
            yield Candidate(
                *held, f"held {text}", 1, high=_round(top * recording.tick, 3), leaky=leaky
            )

    def marks(condition: Condition) -> float:
        """How well its beginning goes with a change of decision; the game's own come first."""
        begins = condition.holds & ~np.roll(condition.holds, 1)
        surplus = (changed[begins] - changed.mean(axis=0)).sum(axis=0).max()
        return float(surplus / np.sqrt(begins.sum() + 10) + 3 * condition.given)

    marking = sorted(found, key=marks, reverse=True)[:_MARKING]
    marking += [each for each in found if each.given and each.holds.mean() < 0.5][:_MARKING]
    marking = list({each.text: each for each in marking}.values())
    for _, text, holds, source, given in marking:
        for spec in specs:
            own = _quoted(spec.name)
            if spec is not source or not (spec.type == "bool" or text.endswith(")")):
                last = partial(Past.last, x=recording.seen[spec], holds=holds)
                line = f"last_{_word(spec.name)}", f"last({own}, {text})"
                price = 0 if given and _is_hidden(recording, spec, holds) else 2
                yield Candidate(*line, last, f"last {own} {price}", price, len(spec.values))
            if given and _is_number(spec) and _is_hidden(recording, spec, holds):
                yield from _ways(recording, spec, steered or specs, text, holds)
    for on, off in combinations(marking, 2):  # A switch, which one turns on and the other off.
        either = on.holds | off.holds
        if not either.all():
            line = f"{on.name}_until_{off.name}", f"last({on.text}, {on.text} or {off.text})"
            last = partial(Past.last, x=on.holds.astype(np.float32), holds=either)
            yield Candidate(*line, last, "switch", 1)
