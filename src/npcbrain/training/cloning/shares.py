"""A net that is unsure takes the commonest action. So a clone's last layer is shifted until it
takes each about as often as the player. An axis is left alone: widening it makes it overshoot."""

from __future__ import annotations

import math

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.heads import Array, Head, buttons_of, sections
from npcbrain.brain.network import activate
from npcbrain.brain.pooling import Layout
from npcbrain.brain.record import Record
from npcbrain.tasks.dataset import Dataset
from npcbrain.training.models import layers_of, with_layers
from npcbrain.training.thresholds import open_thresholds, with_thresholds

# In logits. A net that is surer than this is right, and what differs are the player's slips.
_FARTHEST = 1.5
_SWEEPS, _MOST_ROWS, _MOST_STYLES = 12, 50_000, 16


def styles(dataset: Dataset, states: Floats) -> dict[str, Flags]:
    """The rows of each value of the first category that never changes within an episode."""
    moments = dataset.moments
    for place, spec in enumerate(dataset.record.given):
        column = moments.inputs[:, place]
        is_steady = not np.diff(column)[~moments.starts[1:]].any() and not moments.starts.all()
        if spec.values and is_steady and 1 < len(used := np.unique(column)) <= _MOST_STYLES:
            return {f"{spec.name} {spec.display(code)}": states[:, place] == code for code in used}
    return {}


def action_shifts(
    head: Head, logits: Doubles, open_: Flags, labels: Array, drawn: bool = False
) -> Doubles:
    """[outputs]: what to add to the logits of actions, for them to be taken as the labels are. They
    are those with the highest logit, or else `drawn`."""
    shifts = np.zeros(logits.shape[1])
    for section in (each for each in sections(head) if each.head.field == "actions"):
        rows = open_[:, section.outputs].sum(axis=1) > 1
        if not rows.any():
            continue
        own = np.where(open_, logits, -1e9)[rows, section.outputs]
        wanted, shift = (
            section.head.marks(section.of(labels[rows])).mean(axis=0),
            shifts[section.outputs],
        )
        for _ in range(_SWEEPS):
            for action, share in enumerate(wanted):
                now = own + shift
                if drawn:
                    got = activate(now, "softmax")[:, action].mean()
                    shift[action] += math.log((share + 1e-4) / (got + 1e-4))
                else:
                    lead = now[:, action] - np.delete(now, action, axis=1).max(axis=1)
                    shift[action] -= np.clip(np.quantile(lead, 1 - share), -0.5, 0.5) / 2
            shift[:] = (shift - (shift.max() + shift.min()) / 2).clip(-_FARTHEST / 2, _FARTHEST / 2)
    return shifts


def shifted(record: Record, shifts: Doubles, gains: Doubles | float = 1) -> Record:
    """[outputs] each: its logits become `gains × logits + shifts`."""
    layers, units = layers_of(record), Layout(record).others
    weights, bias = (each.numpy()[: len(units)] for each in layers[-1])  # views
    gains = np.broadcast_to(gains, shifts.shape)[units]
    weights *= gains[:, None]
    bias[:] = bias * gains + shifts[units]
    return with_layers(record, layers)


def with_players_shares(record: Record, dataset: Dataset) -> Record:
    """A button moves by its threshold, so that its score stays the chance of a press."""
    rows = slice(None, None, -(-len(dataset) // _MOST_ROWS))
    made, labels = Brain(record).decide_many(dataset.states[rows]), dataset.targets[rows]
    head, thresholds = record.head, open_thresholds(dataset, record)
    shifts = action_shifts(head, made.logits, made.open, labels, record.sample)
    pressed = head.taken(labels)
    for button in (button for button in buttons_of(head) if button.name in thresholds):
        unit = head.outputs.index(button)
        if (free := made.open[:, unit]).any():
            cut = np.quantile(made.logits[free, unit], 1 - pressed[free, unit].mean())
            cut = np.clip(cut, button.cut - _FARTHEST, button.cut + _FARTHEST).clip(-9, 9)
            thresholds[button.name] = round(1 / (1 + math.exp(-cut)), 4)
    return with_thresholds(shifted(record, shifts), thresholds)
