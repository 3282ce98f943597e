"""A box as one path through the features for each coordinate.

Along it a linear function of the features has an exact least value, with steps, categories, clamps
and absent values.
"""

from __future__ import annotations

import math
from typing import Any

from npcbrain.audit.proof.kernel.lanes import (
    part,
    width,
)
from npcbrain.audit.proof.kernel.layout import (
    ABSENT,
    BASE,
    BEST_STOP,
    CATEGORIES,
    CENTRE,
    CHANGE,
    CUTS,
    FACTOR,
    FEATURE,
    FEATURES,
    FIRST,
    FIRST_CUT,
    FLAG,
    FROM,
    HIGH,
    IS_CUT,
    LIVE,
    LOW,
    MAX,
    MIN,
    OFFSET,
    ON_PLACE,
    ON_VALUE,
    OTHER_CHANGE,
    OTHER_FEATURE,
    RADIUS,
    SIZE,
    START,
    STOPS,
    SWAY,
    TO,
    UNITS,
    VALUE,
    Box,
    X,
)


@part
def _stop(box: Box, stop: int, x: float, feature: float, change: float) -> int:
    path = box.path
    path[X, stop], path[FEATURE, stop], path[CHANGE, stop] = x, feature, change
    path[OTHER_FEATURE, stop] = path[OTHER_CHANGE, stop] = 0
    return stop + 1


@part
def _lay_path(box: Box, c: int, low: float, high: float, stop: int) -> Any:
    """One coordinate's features at `low`, into `work`, and its stops from there up to `high`.

    Between two stops the features change evenly, or there is no value. Gives the next free stop.
    """
    coding, cuts, work, path = box.coding, box.cuts, box.work, box.path
    first = int(coding[c, FIRST])
    for feature in range(first, first + int(coding[c, FEATURES])):
        work[BASE, feature] = 0
    if not coding[c, FEATURES]:
        return _stop(box, stop, high, 0.0, 0.0)
    if coding[c, FLAG]:
        work[BASE, int(coding[c, FLAG])] = 1
    if coding[c, CATEGORIES]:
        if low >= 0:
            work[BASE, first + int(low)] = 1
        for value in range(int(low) + 1, int(high) + 1):
            stop = _stop(box, stop, float(value), float(first + value), 1.0)
            if value > 0:
                path[OTHER_FEATURE, stop - 1], path[OTHER_CHANGE, stop - 1] = first + value - 1, -1
        return stop
    factor, least, most = coding[c, FACTOR], coding[c, MIN], coding[c, MAX]
    held, end = min(max(low, least), most), min(max(high, least), most)
    work[BASE, first] = (held - coding[c, OFFSET]) * factor
    if low < least < high:
        stop = _stop(box, stop, least, 0.0, 0.0)
    for step in range(int(coding[c, CUTS])):
        feature = first + int(coding[c, FEATURES] - coding[c, CUTS]) + step
        before, cut = (
            cuts[int(coding[c, FIRST_CUT]) + step, 0],
            cuts[int(coding[c, FIRST_CUT]) + step, 1],
        )
        work[BASE, feature] = 1 if held >= cut else -1
        if held < cut <= end:
            before = max(before, held)
            stop = _stop(box, stop, before, float(first), (before - held) * factor)
            stop = _stop(box, stop, cut, float(first), (cut - before) * factor)
            path[OTHER_FEATURE, stop - 1], path[OTHER_CHANGE, stop - 1] = feature, 2
            held = cut
            low = cut
    if low < most < high:
        stop, held = _stop(box, stop, most, float(first), (end - held) * factor), end
    return _stop(box, stop, high, float(first), (end - held) * factor)


@part
def note_range(box: Box, layer: int, unit: int, low: float, high: float) -> None:
    """The range of a unit's value. One that is always 0, and has not been cut, is passed over."""
    shape, work, live = box.shape, box.work, box.live
    work[CENTRE, unit], work[RADIUS, unit] = (low + high) / 2, (high - low) / 2
    work[SIZE, unit] = max(-low, high)
    if low or high or work[IS_CUT, unit]:
        live[shape[layer, START] + shape[layer, LIVE]] = unit
        shape[layer, LIVE] += 1


@part
def lay_features(box: Box) -> None:
    """The box's paths, and the range of each feature."""
    shape, coding, work, path = box.shape, box.coding, box.work, box.path
    places = box.places
    stop = 0
    for c in range(width(places)):
        start, first = stop, int(coding[c, FIRST])
        stop = _lay_path(box, c, places[FROM, c], places[TO, c], stop)
        places[STOPS, c], places[ON_PLACE, c] = stop, 0
        for feature in range(first, first + int(coding[c, FEATURES])):
            work[VALUE, feature] = work[LOW, feature] = work[HIGH, feature] = work[BASE, feature]
        for k in range(start, stop):
            for row in (FEATURE, OTHER_FEATURE):
                if path[row + 1, k]:
                    feature = int(path[row, k])
                    work[VALUE, feature] += path[row + 1, k]
                    work[LOW, feature] = min(work[LOW, feature], work[VALUE, feature])
                    work[HIGH, feature] = max(work[HIGH, feature], work[VALUE, feature])
        if places[ABSENT, c]:
            for feature in range(first, first + int(coding[c, FEATURES])):
                value = -1.0 if feature == coding[c, FLAG] else 0.0
                work[LOW, feature], work[HIGH, feature] = (
                    min(work[LOW, feature], value),
                    max(work[HIGH, feature], value),
                )
    shape[0, LIVE] = 0
    for feature in range(shape[0, UNITS]):
        note_range(box, 0, feature, work[LOW, feature], work[HIGH, feature])


@part
def lowest_fall(box: Box) -> float:
    """How far the factors on features and coordinates can fall from the box's low corner.

    It leaves each coordinate's best stop (-1 is its low end, -2 absent) and how much it sways.
    """
    coding, work, path, places = box.coding, box.work, box.path, box.places
    direct = box.direct
    fall, stop = 0.0, 0
    for c in range(width(places)):
        direct, low, end = places[ON_PLACE, c], places[FROM, c], int(places[STOPS, c])
        run = lowest = highest = 0.0
        best = -1
        for k in range(stop, end):
            run += work[ON_VALUE, int(path[FEATURE, k])] * path[CHANGE, k]
            run += work[ON_VALUE, int(path[OTHER_FEATURE, k])] * path[OTHER_CHANGE, k]
            value = run + direct * (path[X, k] - low)
            highest = max(highest, value)
            if value < lowest:
                lowest, best = value, k
        stop = end
        if places[ABSENT, c]:
            first, value = int(coding[c, FIRST]), min(direct * (places[TO, c] - low), 0.0)
            for feature in range(first, first + int(coding[c, FEATURES])):
                value -= work[ON_VALUE, feature] * work[BASE, feature]
            value -= work[ON_VALUE, int(coding[c, FLAG])]
            highest = max(highest, value) if places[ABSENT, c] == 1 else value
            if value < lowest or places[ABSENT, c] == 2:
                lowest, best = value, -2
        places[BEST_STOP, c], places[SWAY, c] = best, highest - lowest
        fall += lowest + direct * low
    return fall


@part
def trim(box: Box, room: float) -> None:
    """Drops the ends of each range at which the blend lies more than `room` above its lowest."""
    work, path, places = box.work, box.path, box.places
    stop = 0
    for c in range(width(places)):
        start, stop = stop, int(places[STOPS, c])
        if places[ABSENT, c] or places[SWAY, c] <= room:
            continue
        low, limit = places[FROM, c], room
        first, last = math.inf, -math.inf
        for turn in range(2):  # The first finds the lowest.
            run, before, previous, lowest = 0.0, 0.0, low, 0.0
            for k in range(start, stop):
                run += work[ON_VALUE, int(path[FEATURE, k])] * path[CHANGE, k]
                run += work[ON_VALUE, int(path[OTHER_FEATURE, k])] * path[OTHER_CHANGE, k]
                x = path[X, k]
                value = run + places[ON_PLACE, c] * (x - low)
                if turn and min(before, value) <= limit:
                    crossing = previous + (x - previous) * (limit - before) / (value - before)
                    first = min(first, previous if before <= limit else crossing)
                    last = max(last, x if value <= limit else crossing)
                before, previous, lowest = value, x, min(lowest, value)
            limit = lowest + room
        if first <= last:
            pad = 1e-12 * (places[TO, c] - low)
            places[FROM, c], places[TO, c] = max(low, first - pad), min(places[TO, c], last + pad)
