"""Training a small ReLU net to decide as a brain does, with that brain's scores as its targets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Floats
from npcbrain.brain.heads import sections
from npcbrain.brain.learning import with_steady_rate
from npcbrain.brain.network import activate
from npcbrain.brain.record import Learning, Record
from npcbrain.training.data import TrainingData
from npcbrain.training.fit import Fitter
from npcbrain.training.models import count_weights, layer_sizes, net_sums, to_brain
from npcbrain.training.settings import preset
from npcbrain.training.spec import FitSpec
from npcbrain.training.untrained import rule_and_output

_SHOWN_ROWS, _MOST_EPOCHS = 1_000_000, 4000  # per fit
_RATE, _BATCH = 0.02, 64
_STARTS, _SMALL = 4, 1000  # A net of so few weights depends on its start, so it gets several.
_REFITS = 2
_LEAD = 6.0  # The brain's logits are scaled until the best usually leads by this much.
_AXIS_GAIN = 20.0  # An axis that is a tenth of its range off then costs half a wrong action.
_MASKS = 8
_LEARNING_RATE = 0.005  # for learning in the game, at most


def distil(
    teacher: Brain,
    outline: Record,
    hidden: Sequence[int],
    states: Floats,
    seed: int,
    masked: bool = False,
) -> Brain:
    """A brain of the `outline`, whose axes run from the net's −1 to its 1, fitted on the states.

    With `masked`, the game rules actions out, so the brain's second choices are learned too.
    """
    head, made, random = outline.head, teacher.decide_many(states), np.random.default_rng(seed)
    targets = head.unit_targets(made.outputs)
    # [units]: the brain's logits are `scale × the net's + cuts`.
    scale, cuts = np.ones(head.units), np.array([getattr(each, "cut", 0) for each in head.outputs])
    is_axis = np.ones(head.units, bool)
    for section in sections(head):
        part, own = section.head, section.outputs
        if not part.discrete:
            continue
        logits = made.logits[:, own]
        leads = part.margins(logits, part.choose(logits, logits))
        scale[own], is_axis[own] = np.median(leads.clip(max=1e9)) / _LEAD or 1, False
        logits = (logits - cuts[own]) / scale[own]
        # The mean of its scores under several masks keeps the order of its choices.
        masks = [made.open[:, own]] if part.exclusive else []
        if masked and part.exclusive:
            masks += list(random.random((_MASKS, *logits.shape)) < 0.6)
        closed = [0, *(-1e4 * ~mask for mask in masks)]
        targets[:, own] = np.mean([activate(logits + x, part.activation) for x in closed], axis=0)

    epochs = int(np.clip(_SHOWN_ROWS / len(states), 1, _MOST_EPOCHS))
    rate = _RATE / max(1, max([*hidden, head.units]) / 32) ** 0.5
    train = {"optimizer": "adam", "lr": rate, "batch_size": _BATCH, "epochs": epochs}
    train |= {"weight_decay": 0, "l1": 0, "early_stop": False}
    settings = preset("mlp", {"seed": seed, "model": {"hidden": hidden}, "train": train})
    rule, output = rule_and_output(head, settings.model)
    learning = Learning(rule=rule, rate=_LEARNING_RATE)
    record = outline.model_copy(update={"model": "mlp", "learning": learning})
    data = TrainingData(record, output, states, made.outputs, np.ones(len(states)), targets=targets)
    data.gains[:, is_axis] = _AXIS_GAIN
    spec = FitSpec("distilled", settings, 0, np.arange(len(data)), trial=True)

    starts = _STARTS if hidden and count_weights(layer_sizes(data, settings)) <= _SMALL else 1
    fits = Fitter(data).fit([replace(spec, start=start) for start in range(starts)])
    layers = min(fits, key=lambda fit: fit.history.train.loss).history.layers
    ends = np.where(is_axis & (np.abs(targets) > 1 - 1e-6), targets, 0)
    for start in range(1, _REFITS + 1):
        # Past the end at which an axis stands is no error, so there the net's own output will do.
        sums = net_sums(data, settings, layers)
        data.targets = np.where(sums * ends > 1, sums, targets)
        layers = Fitter(data).fit_one(replace(spec, start=start, initial=layers)).layers

    weights, bias = (each.numpy() for each in layers[-1])  # views
    weights *= scale[:, None]
    bias[:] = bias * scale + cuts
    return Brain(with_steady_rate(to_brain(data, settings, layers).record))
