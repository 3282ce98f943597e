"""Training a small ReLU net to decide as a brain does, with that brain's scores as its targets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.heads import SingleHead, sections
from npcbrain.brain.learning import with_steady_rate
from npcbrain.brain.network import activate
from npcbrain.brain.record import Learning, Record
from npcbrain.training.data import TrainingData
from npcbrain.training.fit import Fitter
from npcbrain.training.models import count_weights, layer_sizes, to_brain
from npcbrain.training.settings import preset
from npcbrain.training.spec import FitSpec
from npcbrain.training.untrained import rule_and_output

_SHOWN_ROWS, _MOST_EPOCHS = 2_500_000, 10_000
_RATE, _BATCH = 0.02, 64
_STARTS, _SMALL = 4, 1000  # A net of so few weights depends on its start, so it gets several.
_LEAD = 6.0  # The brain's logits are scaled until the best usually leads by this much.
_AXIS_GAIN = 20.0  # An axis that is a tenth of its range off then costs half a wrong action.
_CHOICES, _LATER = 8, 0.7  # So many choices in turn are learned, each with this share of the last.
_LEARNING_RATE = 0.005  # for learning in the game, at most


def _soft(head: SingleHead, logits: Doubles, mask: Flags) -> tuple[Doubles, float]:
    """The scores at the temperature at which the best choice usually leads by `_LEAD`, and that
    temperature. A button's logit counts from its threshold."""
    logits = np.where(mask, logits, -1e9)
    leads = np.ptp(np.sort(logits)[:, -2:], axis=1) if head.exclusive else np.abs(logits)
    leads = leads[leads < 1e8]  # Elsewhere there was no choice.
    temperature = (float(np.median(leads)) if len(leads) else 0) / _LEAD or 1
    return activate(logits / temperature, head.activation), temperature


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
    head, made = outline.head, teacher.decide_many(states)
    targets = head.unit_targets(made.outputs)
    # [units]: the brain's logits are `scale × the net's + cuts`.
    scale, cuts = np.ones(head.units), np.array([getattr(each, "cut", 0) for each in head.outputs])
    for section in sections(head):
        part, own, logits = section.head, section.outputs, made.logits[:, section.outputs]
        if not part.discrete:
            continue
        masks = [np.ones(logits.shape, bool)]
        if part.exclusive:  # Its scores under several masks, mixed, keep the order of its choices.
            ranks = np.argsort(np.argsort(-logits))
            later = range(1, min(part.units - 1, _CHOICES) if masked else 0)
            masks += [made.open[:, own], *(ranks >= rank for rank in later)]
        softened = (_soft(part, logits - cuts[own], mask) for mask in masks)
        scores, scales = zip(*softened, strict=True)
        targets[:, own] = np.average(scores, 0, _LATER ** np.arange(len(masks)))
        scale[own] = scales[0]

    epochs = int(np.clip(_SHOWN_ROWS / len(states), 1, _MOST_EPOCHS))
    rate = _RATE / max(1, max([*hidden, head.units]) / 32) ** 0.5
    train = {"optimizer": "adam", "lr": rate, "batch_size": _BATCH, "epochs": epochs}
    train |= {"weight_decay": 0, "l1": 0, "early_stop": False}
    chosen = {"model": {"hidden": hidden}, "train": train, "trainer": {"accelerator": "cpu"}}
    settings = preset("mlp", chosen, {"seed": seed})
    rule, output = rule_and_output(head, settings.model)
    learning = Learning(rule=rule, rate=_LEARNING_RATE)
    record = outline.model_copy(update={"model": "mlp", "learning": learning})
    evenly = np.ones(len(states), np.float32)
    data = TrainingData(record, output, states, made.outputs, evenly, targets=targets)
    if data.has_axes:
        data.gains[:, data.sections[-1].outputs], data.clamped = _AXIS_GAIN, True
    spec = FitSpec("distilled", settings, 0, np.arange(len(data)), trial=True)

    starts = _STARTS if hidden and count_weights(layer_sizes(data, settings)) <= _SMALL else 1
    fits = Fitter(data).fit([replace(spec, start=start) for start in range(starts)])
    layers = min(fits, key=lambda fit: fit.history.train.loss).check().history.layers

    weights, bias = (each.numpy() for each in layers[-1])  # views
    weights *= scale[:, None]
    bias[:] = bias * scale + cuts
    return Brain(with_steady_rate(to_brain(data, settings, layers).record))
