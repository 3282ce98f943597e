"""What the bound would gain from each cut."""

from __future__ import annotations

from npcbrain.audit.proof.kernel.lanes import (
    part,
    width,
)
from npcbrain.audit.proof.kernel.layout import (
    ABOVE,
    BELOW,
    HIGH,
    KIND,
    KINKS,
    LAST,
    LEAKY,
    LOW,
    MEAN_SUM,
    ON_VALUE,
    SCORE,
    SLOPE,
    START,
    UNIT,
    UNIT_AT,
    UNIT_SCORE,
    UNITS,
    Box,
)
from npcbrain.audit.proof.kernel.relaxation import activated


@part
def score(box: Box) -> None:
    """The unit whose line costs the bound most, and each coordinate's part in all such costs."""
    shape, alphas, work, sways = box.shape, box.alphas, box.work, box.sways
    places, found = box.places, box.found
    for layer in range(1, shape[0, LAST]):
        kind = shape[layer, KIND]
        for unit in range(shape[layer, START], shape[layer, START] + shape[layer, UNITS]):
            low, high, factor = work[LOW, unit], work[HIGH, unit], work[ON_VALUE, unit]
            if not (kind > LEAKY or low < 0 < high):
                continue
            # How far the line is from the activation: at the lowest point, and at most.
            z = min(max(work[MEAN_SUM, unit], low), high)
            widest = work[ABOVE, unit] - work[BELOW, unit]
            line = work[SLOPE, unit] * z + (work[ABOVE, unit] if factor < 0 else work[BELOW, unit])
            there = abs(line - activated(kind, alphas[layer], z)[0])
            if factor > 0 and kind <= LEAKY:  # The ascent has fitted its line.
                there, widest = 0.0, widest / 2
            # Where rows cancel on a unit, its line is in the way although it seems to cost nothing.
            gain = abs(factor) * (there + 1e-3 * widest) + 1e-9 * widest
            found[KINKS] += 1 if kind <= LEAKY else 1e9
            if gain > found[UNIT_SCORE]:
                found[UNIT], found[UNIT_SCORE] = unit, gain
                found[UNIT_AT] = 0.0 if kind <= LEAKY else (low + high) / 2
            sway = 1e-300
            for c in range(width(places)):
                sway += sways[unit, c]
            for c in range(width(places)):
                places[SCORE, c] += abs(factor) * (there + widest) / 2 * (sways[unit, c] / sway)
