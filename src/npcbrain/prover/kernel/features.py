"""A box as one path through the features for each coordinate.

Along it a linear function of the features has an exact least value, with steps, categories, clamps
and absent values.
"""

from __future__ import annotations

import math
from typing import Any

from npcbrain.prover.kernel.layout import Box
from npcbrain.prover.kernel.views import part


@part
def _add_stop(path: Any, place: Any, x: float, feature: int, change: float) -> Any:
    stop = path[place.end]
    stop.x, stop.feature, stop.change = x, feature, change
    stop.other = stop.other_change = 0
    place.end += 1
    return stop


@part
def _lay_path(box: Box, place: Any, coding: Any) -> None:
    """Its features at its low end, and its stops from there up to its high end.

    Between two stops the features change evenly, or there is no value.
    """
    units, path, first, low, high = box.units, box.path, coding.first, place.low, place.high
    for feature in range(first, coding.end):
        units[feature].base = 0
    if coding.flag:
        units[coding.flag].base = 1
    if first == coding.end:
        _add_stop(path, place, high, first, 0.0)
    elif coding.categories:
        if low >= 0:
            units[first + int(low)].base = 1
        for value in range(int(low) + 1, int(high) + 1):
            stop = _add_stop(path, place, float(value), first + value, 1.0)
            if value > 0:
                stop.other, stop.other_change = first + value - 1, -1
    else:
        factor, least, most = coding.factor, coding.min, coding.max
        held, end = min(max(low, least), most), min(max(high, least), most)
        units[first].base = (held - coding.offset) * factor
        if low < least < high:
            _add_stop(path, place, least, first, 0.0)
        for number in range(coding.steps):
            step, feature = (
                box.steps[coding.first_step + number],
                coding.end - coding.steps + number,
            )
            units[feature].base = 1 if held >= step.at else -1
            if held < step.at <= end:
                before = max(step.before, held)
                _add_stop(path, place, before, first, (before - held) * factor)
                stop = _add_stop(path, place, step.at, first, (step.at - before) * factor)
                stop.other, stop.other_change = feature, 2
                held = low = step.at
        if low < most < high:
            _add_stop(path, place, most, first, (end - held) * factor)
            held = end
        _add_stop(path, place, high, first, (end - held) * factor)


@part
def note_range(units: Any, layer: Any, number: int, low: float, high: float) -> None:
    """The range of a unit's value. One that is always 0, and has not been cut, is passed over."""
    unit = units[number]
    unit.centre, unit.radius = (low + high) / 2, (high - low) / 2
    if low or high or unit.is_cut:
        units[layer.start + layer.live].live = number
        layer.live += 1


@part
def _reach(feature: Any, value: float) -> None:
    feature.value = value
    feature.low, feature.high = min(feature.low, value), max(feature.high, value)


@part
def lay_features(box: Box) -> None:
    """The box's paths, and the range of each feature."""
    units, layer, stops = box.units, box.layers[0], 0
    for c in range(box.places.count):
        place, coding = box.places[c], box.coding[c]
        place.start = place.end = stops
        _lay_path(box, place, coding)
        stops, place.factor = place.end, 0
        for number in range(coding.first, coding.end):
            feature = units[number]
            feature.low = feature.high = feature.base
            if place.absent:
                _reach(feature, -1.0 if number == coding.flag else 0.0)
            feature.value = feature.base
        for k in range(place.start, stops):
            stop = box.path[k]
            if stop.change:
                _reach(units[stop.feature], units[stop.feature].value + stop.change)
            if stop.other_change:
                _reach(units[stop.other], units[stop.other].value + stop.other_change)
    layer.live = 0
    for number in range(layer.end):
        note_range(units, layer, number, units[number].low, units[number].high)


@part
def lowest_fall(box: Box) -> float:
    """How far the factors on features and coordinates can fall from the box's low corner."""
    units, fall = box.units, 0.0
    for c in range(box.places.count):
        place, coding = box.places[c], box.coding[c]
        factor, low, best = place.factor, place.low, -1
        run = lowest = highest = 0.0
        for k in range(place.start, place.end):
            stop = box.path[k]
            run += units[stop.feature].on_value * stop.change
            run += units[stop.other].on_value * stop.other_change
            stop.height = height = run + factor * (stop.x - low)
            highest = max(highest, height)
            if height < lowest:
                lowest, best = height, k
        if place.absent:
            height = min(factor * (place.high - low), 0.0) - units[coding.flag].on_value
            for feature in range(coding.first, coding.end):
                height -= units[feature].on_value * units[feature].base
            highest = max(highest, height) if place.absent == 1 else height
            if height < lowest or place.absent == 2:
                lowest, best = height, -2
        place.best, place.fall, place.sway = best, lowest, highest - lowest
        fall += lowest + factor * low
    return fall


@part
def trim(box: Box, room: float) -> None:
    """Drops the ends of each range at which the blend lies more than `room` above its lowest."""
    for c in range(box.places.count):
        place = box.places[c]
        if place.absent or place.sway <= room:
            continue
        limit, first, last = place.fall + room, math.inf, -math.inf
        before, previous = 0.0, place.low
        for k in range(place.start, place.end):
            x, height = box.path[k].x, box.path[k].height
            if min(before, height) <= limit:
                crossing = previous + (x - previous) * (limit - before) / (height - before)
                first = min(first, previous if before <= limit else crossing)
                last = max(last, x if height <= limit else crossing)
            before, previous = height, x
        if first <= last:
            pad = 1e-12 * (place.high - place.low)
            place.low, place.high = max(place.low, first - pad), min(place.high, last + pad)
