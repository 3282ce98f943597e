"""The kernel's tables. Each is an array [boxes, fields, items] of 8-byte cells."""

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

LANES = 32  # doubles that are worked on as one value
ROUNDING = 2.0**-24  # relative, of one operation in float32
SIGMOID_ERROR = 2e-6  # The least exact export, that for Mono, is within 1e-6.
KINDS = ("relu", "leaky_relu", "sigmoid", "elu", "swish")
RELU, LEAKY, SIGMOID, ELU, SWISH = range(5)
LOW, HIGH, ALPHA, BETA = range(4)  # the first fields of a unit, which a box keeps between rounds
MULTIPLIERS = 32  # With so many, the simplex method leaves them to the ascent.


class Plain:
    """A matrix, read as `table[row, column].value`."""

    value: float


class Layer:
    """The features count as layer 0. All units stand in one table."""

    start: int
    end: int  # of its units
    stop: int  # the next multiple of LANES
    weights: int  # where its [units, inputs] begin, with each row padded
    transposed: int  # and its [inputs, units]
    live: int  # how many of its units are not always 0 in the box


class Unit:
    low: float  # the bounds of its sum
    high: float
    kept_alpha: float  # the best multipliers so far
    kept_beta: float  # NaN unless it has been cut
    kind: int  # one of KINDS
    leak: float  # the parameter of that activation
    bias: float
    least_error: float
    error: float  # of its sum, by rounding
    live: int  # From a layer's start on, this lists its live units.
    base: float  # a feature's value at the box's low corner
    centre: float  # the range of its value
    radius: float
    slope: float  # Its value is at most slope * sum + above,
    above: float
    alpha: float  # and at least alpha * sum + below.
    below: float
    least_alpha: float
    most_alpha: float
    beta: float  # the multiplier of its cut
    is_cut: float
    scale: float  # of its steps in the ascent
    for_alpha: float  # their directions
    for_beta: float
    on_value: float  # the factor on its value, of what is being carried back
    sum: float  # along the lines, from the lowest point
    value: float  # what it passes on; on the way back, that is the factor on its sum
    mean_sum: float


class Coding:
    """How the net sees a coordinate. A hidden one has no features."""

    first: int  # of its features
    end: int
    categories: int
    flag: int  # the feature that tells whether it is present, or 0
    first_step: int
    steps: int
    min: float
    max: float
    offset: float
    factor: float


class Step:
    before: float  # the last value below it
    at: float


class Stop:
    """On a coordinate's path. It has the value x there, and two features have changed."""

    x: float
    feature: int
    change: float
    other: int
    other_change: float
    height: float  # of what has been carried back, above that at the path's start


class Place:
    """A coordinate in one box."""

    low: float
    high: float
    absent: int  # 0 for no, 1 for perhaps and 2 for certainly
    start: int  # of its stops
    end: int
    factor: float  # of what has been carried back
    fall: float  # the least height of its stops
    sway: float  # and their range
    best: int  # the lowest stop; -1 is its low end, and -2 absent
    point: float  # its value there
    mean: float  # the running means of the lowest points
    mean_absent: float
    score: float  # what a cut through it would gain


class Blended:
    """One of the rows that are blended: first the clause's, and then two for each tie."""

    kept: float  # its best share so far
    constant: float  # -inf where it does not count
    share: float
    gradient: float
    scale: float


class Multiplier:
    """In the simplex method."""

    number: int  # of a row, or of a unit that has been cut
    side: int  # 0 for a row, and else 1 for the unit's low bound or -1 for its high one
    weight: float
    price: float
    column: float
    rate: float
    level: float


class Found:
    bound: float
    allowance: float  # the part of it that allows for rounding
    unit: int  # that is most worth cutting
    unit_score: float
    unit_at: float
    kinks: float  # how many units have one in the box


class Box(NamedTuple):
    """All that bounding one box reads and writes, each with the layout that TABLES gives it."""

    layers: Any
    weights: Any
    coding: Any
    steps: Any
    units: Any
    path: Any
    sways: Any  # [units, coordinates]: how much of a sum's range is due to each
    multipliers: Any
    inverse: Any  # of the simplex method's basis
    kept: Any
    sums: Any  # [the clause's rows, the last layer's units]
    direct: Any  # [rows, coordinates]: what each row adds of them; no columns if none does
    places: Any
    blend: Any
    found: Any
    last: int  # the last layer
    rows: int  # of the clause


TABLES = (
    *(Layer, Plain, Coding, Step, Unit, Stop, Plain, Multiplier, Plain),
    *(Unit, Plain, Plain, Place, Blended, Found),
)


def table(layout: type, items: int, boxes: int = 1) -> SimpleNamespace:
    """Zeros: the whole `array`, and a view [boxes, items] for each field."""
    fields = layout.__annotations__
    array = np.zeros((boxes, len(fields), items))
    views = {name: array[:, row].view(kind) for row, (name, kind) in enumerate(fields.items())}
    return SimpleNamespace(array=array, **views)
