"""The states that a designer's table leaves out, as the rows that would cover them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from npcbrain.audit.boxes import Boxes
from npcbrain.audit.memories import same
from npcbrain.audit.outcomes import value_text
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.fields import Flags, Floats
from npcbrain.brain.inputs import NEVER, Input


def holes(boxes: Boxes, rows: int, states: Floats) -> Iterator[tuple[Floats, dict[str, str]]]:
    """The first of the uncovered states in each hole, with the hole's cells that are not `*`.

    The first `rows` rules of the boxes are the table's. A range may share its ends with one of
    them, which does no harm in a later row.
    """
    specs: dict[Node, Input] = {spec.tree: spec for spec in reversed(boxes.space.record.derived)}
    specs |= {Node(op="input", index=place): spec for place, spec in enumerate(boxes.space.specs)}
    pieces = np.column_stack([_pieces_of(boxes, number, states) for number in boxes.spans])
    left, taken = np.arange(len(states)), boxes.boxes[boxes.owners < rows]
    while len(left):
        own = pieces[left[0]]
        box = _grown(boxes, taken, own)
        cells = {
            specs[number].name: _cell(boxes, number, specs[number], box[span], piece - span.start)
            for (number, span), piece in zip(boxes.spans.items(), own, strict=True)
            if number in specs and not box[span].all()
        }
        yield states[left[0]], cells
        left = left[~box[pieces[left]].all(axis=1)]


def _pieces_of(boxes: Boxes, number: Node, states: Floats) -> Any:
    """[rows]: the piece of a value that each state lies in, counted among those of all values."""
    values, pieces = number.evaluate(states)[:, None], boxes.pieces[number]
    cuts = np.array(boxes.cuts[number], np.float32)

    def between(numbers: Floats) -> Any:  # equal for two that no rule tells apart
        order = cuts.searchsorted(numbers, "left") + cuts.searchsorted(numbers, "right")
        return np.where(np.isnan(numbers), -1, order)

    fits = 2 * same(values, pieces) + (between(values) == between(pieces))
    return fits.argmax(axis=1) + boxes.spans[number].start


def _grown(boxes: Boxes, taken: Flags, pieces: Any) -> Flags:
    """A box around these pieces, with as many values left open as keeps it out of the `taken`."""
    box, spans = np.isin(np.arange(len(boxes.whole)), pieces), list(boxes.spans.values())
    narrowing = boxes.filled(~taken).sum(axis=0)  # [values]: by how many rows
    for only_whole in (True, False):
        for value in np.argsort(narrowing, kind="stable"):
            span, piece, wide = spans[value], pieces[value], box.copy()
            wide[span] = True
            free = ~taken[boxes.filled(taken & wide).all(axis=1), span].any(axis=0)
            if free.all():
                box = wide
            elif not only_whole:  # the run of free pieces around its own
                runs = np.cumsum(~free)
                box[span] = free & (runs == runs[piece - span.start])
                box[piece] = True
    return box


def _cell(boxes: Boxes, number: Node, spec: Input, inside: Flags, own: int) -> str:
    pieces, cuts = boxes.pieces[number], np.array(boxes.cuts[number], np.float32)

    def text(value: Any) -> str:
        return value_text(spec.display(float(value)))

    pieces, inside, value = pieces[pieces == pieces], inside[pieces == pieces], pieces[own]
    first, last = np.flatnonzero(inside)[[0, -1]] if inside.any() else (0, 0)
    if np.isnan(value) or spec.type in ("bool", "category") or pieces[first] == NEVER:
        return text(value)
    # Each end as its sign and its number. A piece of floats between two cuts has them as its ends.
    low, high = (">=", pieces[first]), ("<=", pieces[last])
    if spec.type != "float":
        high = ("<=", pieces[last + 1] - 1) if (pieces[last + 1 :] < NEVER).any() else high
    else:
        low = low if pieces[first] in cuts or not first else (">", pieces[first - 1])
        high = high if pieces[last] in cuts or last + 1 == len(pieces) else ("<", pieces[last + 1])
    if low[1] == high[1]:
        return text(low[1])
    if not (pieces[last + 1 :] < NEVER).any():
        return low[0] + text(low[1])
    return f"{text(low[1])}..{text(high[1])}" if first else high[0] + text(high[1])
