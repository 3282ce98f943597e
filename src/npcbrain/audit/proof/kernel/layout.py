"""Where everything stands in the kernel's few arrays."""

from typing import Any, NamedTuple

LANES = 32  # doubles that are worked on as one value


class Box(NamedTuple):
    """All that bounding one box reads and writes."""

    alphas: Any  # of each layer's activation; for the last, a further relative error of its sums
    weights: Any  # each layer's [units, inputs] and [inputs, units], with rows padded to LANES
    coding: Any
    cuts: Any  # [steps, 2]: the last value below each, and where it lies
    sums: Any  # [rows, the last layer's units]: the clause's rows
    shape: Any  # This and the next five are room for one thread.
    work: Any
    live: Any
    path: Any
    sways: Any  # [units, coordinates]: how much of a sum's range is due to each
    game: Any
    direct: Any  # [rows, coordinates]: what each row adds of them; no columns if none does
    places: Any
    blend: Any
    found: Any


KINDS = ("relu", "leaky_relu", "sigmoid", "elu", "swish")
RELU, LEAKY, SIGMOID, ELU, SWISH, PASSED_ON = range(6)

# The columns of `shape`, which has a row for the features and one for each layer. All units stand
# in one vector, each layer from START to STOP, which leaves room up to a multiple of LANES. `live`
# lists from START on those of them that are not always 0 in the box.
START, STOP, UNITS, WEIGHTS, TRANSPOSED, KIND, LIVE, SHAPE_COLUMNS = range(8)
LAST, ROWS = WEIGHTS, TRANSPOSED  # in the first row: the last layer, and how many rows read it

# The rows of `work`, each such a vector.
LOW, HIGH, KEPT_ALPHA, KEPT_BETA = range(4)  # kept by a box; beta is NaN unless the unit is cut
BIAS, LEAST_ERROR, WANTED = range(4, 7)  # fixed; the last layer is bounded closely only if wanted
BASE, CENTRE, RADIUS, SIZE = range(7, 11)  # features at the box's low corner; ranges of values
ERROR, SLOPE, BELOW, ABOVE = range(11, 15)  # a sum's rounding error; the unit's lines
ALPHA, LEAST_ALPHA, MOST_ALPHA, BETA, IS_CUT, SCALE, FOR_ALPHA, FOR_BETA = range(15, 23)
ON_SUM, ON_VALUE = range(23, 25)  # the factors of what is being carried back
SUM, VALUE, MEAN_SUM, WORK_ROWS = range(25, 29)  # along the lines, from the lowest point

# The columns of `coding`, which has a row for each coordinate. A hidden one has no features.
FIRST, FEATURES, CATEGORIES, FLAG, FIRST_CUT, CUTS, MIN, MAX, OFFSET, FACTOR = range(10)
# The rows of `path`. At each stop, a coordinate has the value X, and two features have changed.
X, FEATURE, CHANGE, OTHER_FEATURE, OTHER_CHANGE, PATH_ROWS = range(6)

# The rows of `places`, each by coordinate. ABSENT is 0 for no, 1 for perhaps and 2 for certainly.
FROM, TO, ABSENT, STOPS = range(4)
ON_PLACE, SWAY, BEST_STOP = range(4, 7)  # of what has been carried back
POINT, MEAN, MEAN_ABSENT, SCORE, PLACE_ROWS = range(7, 12)  # the lowest point, and its running mean
# The rows of `blend`, each by row: first the clause's, and then two for each tie.
KEPT, CONSTANT, SHARE, MEAN_ROW, FOR_SHARE, ROW_SCALE, BLEND_ROWS = range(7)
# The rows of `game`, each by multiplier; the last are the inverse of the simplex method's basis.
WHICH, SIDE, WEIGHT, PRICE, COLUMN, RATE, LEVEL, INVERSE = range(8)
PLAYERS = 32  # With so many multipliers, it is left to the ascent.
# The columns of `found`. The unit is the one most worth cutting, of so many that have a kink.
BOUND, ALLOWANCE, UNIT, UNIT_SCORE, UNIT_AT, KINKS, FOUND_COLUMNS = range(7)
