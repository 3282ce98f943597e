"""A one-layer net's weights as one table [action, feature], whose last feature is the bias."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Doubles
from npcbrain.brain.inputs import Input

BIAS = "bias"  # the input that is always 1
Terms = dict[tuple[str, str], float]  # by action and input: logits per unit of that input


def as_weights(parts: Sequence[Terms], inputs: Sequence[Input], actions: Sequence[str]) -> Doubles:
    """[action, feature, part]. A net reads its inputs scaled, and a category as many features."""
    features = [spec for spec in inputs for _ in spec.values or [0]]
    columns = {spec.name: (column, spec) for column, spec in enumerate(features)}
    table = np.zeros((len(actions), len(features) + 1, len(parts)))
    for part, terms in enumerate(parts):
        for (action, name), weight in terms.items():
            row = table[actions.index(action), :, part]
            if name != BIAS:
                column, spec = columns[name]
                row[column] += weight / spec.factor
                weight *= spec.offset
            row[-1] += weight
    return table


def weights_of(brain: Brain, task: dict[str, Any]) -> Doubles:
    """A risk neuron has no unit for its first action, which refuses. That row is 0."""
    record, actions = brain.record, tuple(task["actions"])
    features = sum(len(spec.values) or 1 for spec in record.inputs)
    shapes = [(layer.inputs, layer.units) for layer in record.layers]
    plain = shapes in ([(features, len(actions))], [(features, 1)]) and not record.rows
    same = brain.input_names == tuple(task["inputs"]) and brain.output_names == actions
    if not (plain and same) or record.always:
        raise UserError(
            f"Training by outcomes needs a {brain.name} with the shipped one's inputs, actions "
            "and model, one unit per action, and no rows, steps or `always`."
        )
    table = np.zeros((len(actions), features + 1))
    table[-record.layers[0].units :] = np.column_stack(record.layers[0].arrays())
    return table


def with_weights(brain: Brain, weights: Doubles) -> Brain:
    (layer,) = brain.record.layers
    table = weights[-layer.units :].round(4)
    layers = (layer.with_arrays(table[:, :-1], table[:, -1]),)
    return Brain(brain.record.model_copy(update={"layers": layers}))
