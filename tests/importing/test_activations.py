"""Swish, ELU and leaky ReLU in a brain, against torch."""

import numpy as np
import pytest
import torch
from policy_graphs import GRAPHS, imported
from pydantic import ValidationError
from random_brains import number, random_record
from torch.nn import functional

from npcbrain import Brain, UserError
from npcbrain.brain.record import Layer, Record
from npcbrain.export import render

KINDS = {
    ("swish", None): functional.silu,
    ("elu", 0.7): lambda x: functional.elu(x, 0.7),
    ("leaky_relu", 0.2): lambda x: functional.leaky_relu(x, 0.2),
}


@pytest.mark.parametrize(("kind", "alpha"), KINDS)
def test_deciding_learning_and_saving(kind, alpha, tmp_path):
    inputs = [number(name, -1, 1) for name in "abc"]
    plain = random_record(inputs, actions=dict.fromkeys("xyz"), hidden=(6, 5))
    hidden = (Layer.from_arrays(*layer.arrays(), kind, alpha) for layer in plain.layers[:-1])
    Brain(Record(**dict(plain) | {"layers": (*hidden, plain.layers[-1])})).save(tmp_path / "b.json")
    brain, state = Brain.load(tmp_path / "b.json"), [0.5, -0.75, 0.25]

    layers = [[torch.tensor(x, requires_grad=True) for x in each.arrays()] for each in plain.layers]
    values = torch.tensor(state)
    for depth, (weights, bias) in enumerate(layers):
        values = weights @ (KINDS[kind, alpha](values) if depth else values) + bias
    assert list(brain.decide(state).logits.values()) == pytest.approx(values.tolist(), abs=1e-5)
    assert brain.decide_many([state]).logits[0] == pytest.approx(values.tolist(), abs=1e-5)

    functional.cross_entropy(values, torch.tensor(1)).backward()
    learned = brain.after_learning(state, "y", 0.5).record.layers
    assert learned[0].alpha == alpha
    for layer, tensors in zip(learned, layers, strict=True):
        for own, tensor in zip(layer.arrays(), tensors, strict=True):
            np.testing.assert_allclose(own, (tensor - 0.5 * tensor.grad).detach(), atol=1e-5)


@pytest.mark.parametrize(("kind", "alpha"), [("elu", None), ("relu", 0.5), ("leaky_relu", -0.1)])
def test_an_alpha_that_is_missing_or_out_of_place_is_refused(kind, alpha):
    with pytest.raises(ValidationError, match="alpha"):
        Layer(weights=((1,),), bias=(0,), activation=kind, alpha=alpha)


def test_the_integer_mode_and_training_refuse_by_name_what_they_lack():
    swish, unbounded = (imported(GRAPHS / f"{n}.onnx").record for n in ("mlagents_sac", "sb3_dqn"))
    with pytest.raises(UserError, match=r"has no swish.*--shrink"):
        render(swish, "c", integer=True)
    with pytest.raises(UserError, match="needs a range for x0, x1"):
        render(unbounded, "c", integer=True)
    with pytest.raises(UserError, match=r"layers of swish.*--shrink"):
        swish.require_trainable()
