"""The player beside the clone on the recorded states; and the holds that keep it from trembling."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.memory import Recall
from npcbrain.brain.record import Record
from npcbrain.results import Likeness, Manner
from npcbrain.tasks.dataset import Dataset
from npcbrain.tasks.manner import manner_of, may_hold, with_holds
from npcbrain.training.cloning.shares import styles

_ROWS = 8000
# Of the player's switches. On recorded states a clone makes fewer than in the game, where it is its
# own cause. And holds cost the game a memory for each character, so they must spare it many.
_CALM, _WORTH = 0.75, 0.2
_CHANGES = 50  # of the player's, at least, to tell


def holding(record: Record, dataset: Dataset, decisions: int) -> Record:
    return with_holds(record, decisions, dataset.moments.tick(record) or 1)


def likeness(record: Record, dataset: Dataset) -> Likeness:
    """The clone is shown what the player saw, and remembers its own decisions."""
    moments, head = dataset.moments, record.head
    rows = np.arange(len(moments.starts))
    every = styles(dataset, moments.inputs)
    if len(rows) > _ROWS:  # The start of each style, or else of all.
        parts = [np.flatnonzero(own) for own in every.values()] or [rows]
        rows = np.sort(np.concatenate([own[: _ROWS // len(parts)] for own in parts]))
    inputs, starts = moments.inputs[rows], moments.starts[rows] | (np.diff(rows, prepend=-2) > 1)
    brain = Brain(record)
    if brain.recall.size:
        made = np.array([x.results for x in brain.spawn(seed=0).play(inputs, starts, None)])
    else:
        made = brain.decide_many(inputs).outputs.reshape(len(rows), -1)

    def both(own: np.ndarray) -> tuple[Manner, Manner]:
        return tuple(manner_of(head, x[own], starts[own]) for x in (moments.results[rows], made))  # type: ignore[return-value]

    player, clone = both(np.ones(len(rows), bool))
    by_style = {name: both(own[rows]) for name, own in every.items()}
    return Likeness(player=player, clone=clone, styles=by_style, tick=moments.tick(record))


def longest_hold(player: Manner) -> float:
    """That a clone may be held to: three in four of the player's holds of any key are as long."""
    return min((low for low, _, _ in player.holds.values()), default=1)


def fitted_holds(record: Record, dataset: Dataset) -> int:
    """The task's, or else the fewest decisions that keep it as calm as the player."""
    task = dataset.task
    if task.holds != "auto":
        if task.holds > 1 and not may_hold(record):
            raise UserError(
                f"In {task.origin}, `holds` needs actions or buttons, and no expectations. Give "
                "single actions `lasts`."
            )
        return task.holds
    if not may_hold(record):
        return 1
    found = likeness(record, dataset)
    usual, most = found.player.switches, int(longest_hold(found.player))
    if usual * len(dataset) < _CHANGES or most < 2 or found.clone.switches < _CALM * usual:
        return 1
    for decisions in np.unique(np.geomspace(2, most, 4).round()).astype(int).tolist():
        held = likeness(holding(record, dataset, decisions), dataset).clone.switches
        if held < _CALM * usual:
            break
    return int(decisions) if found.clone.switches - held > _WORTH * usual else 1


def remembering(dataset: Dataset, record: Record) -> Dataset:
    """With the states of a record that has more memory than the task."""
    if len(record.memory) == len(dataset.record.memory):
        return dataset
    moments, known = dataset.moments, dataset.states.shape[1]
    recall = Recall(record.inputs, record.memory, record.clock, record.delta)
    added = recall.recorded(moments.inputs, moments.starts, moments.results)[dataset.kept, known:]
    return replace(dataset, record=record, states=np.hstack([dataset.states, added]))
