"""Comparing an imported brain's net with the graph, as onnxruntime runs it."""

from __future__ import annotations

from typing import Any

import numpy as np

from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.heads import AxesHead, sections
from npcbrain.brain.network import Network
from npcbrain.brain.record import Record
from npcbrain.brain.unbounded import usual_range
from npcbrain.importing.graph import Graph, runtime
from npcbrain.importing.inputs import Inputs
from npcbrain.importing.outputs import Outputs

STATES = 2000
TOLERANCE = 1e-3  # of the size of a state's sums. The graph runs in float32, and the brain in 64.
_SPREADS = (0.03, 0.1, 0.3, 1, 3)  # of the states, as shares of half of each range


def check(graph: Graph, record: Record, inputs: Inputs, outputs: Outputs) -> dict[str, Any]:
    """The figures of the comparison. A brain that differs is refused. Rules play no part."""
    random, network = np.random.default_rng(0), Network(record)
    states = _states(record, random)
    allowed = np.ones((STATES, record.head.units), bool)
    masks = _masks(graph, outputs, allowed, random)
    theirs = graph.run(inputs.columns(network.encoder.values(states)), masks)
    logits = network.logits(states)
    ours = record.head.choose(logits, network.scores(logits), allowed).reshape(STATES, -1)
    room = TOLERANCE * (1 + np.abs(logits).max(axis=1)) + _last_bit(record, network, states, logits)
    axes = [a for s in sections(record.head) if isinstance(s.head, AxesHead) for a in s.head.axes]

    wrong, ties, worst, start = np.zeros(STATES, bool), np.zeros(STATES, bool), 0.0, 0
    for result, reading in zip(ours.T, outputs.readings, strict=True):
        own, start = slice(start, start + len(reading.sums)), start + len(reading.sums)
        given, sums, open_ = theirs[:, reading.columns], logits[:, own], allowed[:, own]
        if reading.kind == "axes":
            axis = axes.pop(0)
            wanted = (reading.stretch[0] + reading.stretch[1] * given[:, 0]).clip(
                axis.min, axis.max
            )
            wrong |= ~(np.abs(result - wanted) <= room * abs(axis.factor) + 1e-6 * np.abs(wanted))
            worst = max(worst, float(np.abs(result - wanted).max()))
            continue
        if reading.kind == "buttons" or reading.form == "above":
            gap = np.where((sums[:, -1] > 0) == (given[:, 0] > reading.cut), 0, np.abs(sums[:, -1]))
        else:
            rows, taken = np.arange(STATES), result.astype(np.int64)
            scores = np.where(open_, given, -np.inf)
            best = given[:, 0] if reading.form == "decided" else scores.argmax(axis=1)
            action = best.astype(np.int64).clip(0, sums.shape[1] - 1)
            gap = np.abs(sums[rows, taken] - sums[rows, action])
            if reading.form != "decided":  # Scores that have saturated are a tie.
                gap *= scores[rows, taken] < scores[rows, action] - 1e-6
            if reading.form == "plain":
                wrong |= ~(open_ * np.abs(given - sums) <= room[:, None]).all(axis=1)
        wrong |= gap > room
        ties |= gap > 0
    if wrong.any():
        row = int(wrong.argmax())
        raise graph.refusal(
            f"the brain that was read from it differs from onnxruntime in {wrong.sum():,} of "
            f"{STATES:,} states, such as {_short(states[row])}, where the graph gives "
            f"{_short(theirs[row])} and the brain {_short(ours[row])}",
            "Nothing was written.",
        )
    return {
        "runtime": f"onnxruntime {runtime.__version__}",
        "states": STATES,
        "masked": masks is not None,
        "near_ties": int(ties.sum()),
        "axis_error": worst if outputs.readings[-1].kind == "axes" else None,
    }


def _last_bit(record: Record, network: Network, states: Floats, logits: Doubles) -> Doubles:
    """[STATES]: a clip becomes a range in float32, whose rounding a tiny deviation magnifies."""
    encoder = network.encoder
    values = encoder.values(states)
    inward = np.nextafter(values.clip(encoder.low, encoder.high), (encoder.low + encoder.high) / 2)
    floats = [spec.type == "float" for spec in record.values]
    moved = network.forward(encoder.encode(np.where(floats, inward, values)))
    return np.asarray(4 * np.abs(moved - logits).max(axis=1))


def _short(row: Any) -> str:
    return np.array2string(row, precision=4, threshold=12, max_line_width=1000, separator=", ")


def _states(record: Record, random: np.random.Generator) -> Floats:
    """[STATES, state]: some near the middle of the ranges, and some far past their ends."""
    specs = record.state
    low, high = np.transpose([usual_range(spec) for spec in specs])
    shares = random.normal(size=(STATES, len(specs))) * random.choice(_SPREADS, (STATES, 1))
    numbers = (low + high) / 2 + shares * (high - low) / 2
    wholes = np.floor(random.uniform(low, high + 1, shares.shape))
    return np.asarray(np.where([s.type == "float" for s in specs], numbers, wholes), np.float32)


def _masks(
    graph: Graph, outputs: Outputs, allowed: Flags, random: np.random.Generator
) -> Flags | None:
    """Takes some actions out of `allowed`, and gives the same as the graph's mask."""
    sizes = [len(each.sums) for each in outputs.readings if each.kind == "actions"]
    if not sizes or sum(feed.width for feed in graph.of_role("mask")) != sum(sizes):
        return None
    drawn = [random.random((STATES, size)) for size in sizes]
    kept = np.hstack([(each > 0.4) | (each == each.max(axis=1, keepdims=True)) for each in drawn])
    allowed[::2, : sum(sizes)] = kept[::2]
    return allowed[:, : sum(sizes)]
