"""Inputs that a log wrote after the decision: its reward, the next state, and the episode's end."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from npcbrain.brain.fields import Floats

if TYPE_CHECKING:
    from npcbrain.tasks.dataset import Dataset

_OUTCOME = re.compile(
    r"(is |episode |ep |step |total |cumulative |final )?"
    r"(rewards?|rew|returns?|dones?|terminals?|terminated|terminations?|truncated|truncations?"
    r"|timeouts|outcome|game over|奖励)( [0-9]+)?"
)
_LATER = re.compile(r"\b(next|new|after|post|prime|tp1)\b")
_STATE = re.compile(r"(states?|obs|observations?)( .*)?")
_ROWS = 500  # compared with the rows after them


def _words(name: str) -> str:
    """`nextState`, `next_state` and `next.state` alike."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("'", " prime ")
    return " ".join(re.split(r"[\W_]+", spaced.lower())).strip()


def is_named_later(name: str, names: Sequence[str]) -> bool:
    """`next_waypoint` is a fair input, unless there is a `waypoint` among the `names` too."""
    words = _words(name)
    bare = " ".join(_LATER.sub("", words).split())
    successor = bare != words and (bare in map(_words, names) or _STATE.fullmatch(bare))
    return bool(_OUTCOME.fullmatch(words) or successor)


def later_inputs(dataset: Dataset) -> list[str]:
    """Told by their names, or by standing after the target and foretelling the next row."""
    table, inputs = dataset.table, [spec.name for spec in dataset.inputs]
    target = max(table.names.index(table.own_name(name)) for name in dataset.roles.targets)
    states = dataset.states[:_ROWS, : len(inputs)]
    found = []
    for name, column in zip(inputs, states.T, strict=True):
        after = table.names.index(table.own_name(name)) > target
        if is_named_later(name, table.names) or (after and _foretells(column, states)):
            found.append(name)
    return found


def _foretells(column: Floats, states: Floats) -> bool:
    """Whether an input takes this one's value a row later, in most rows where it differed."""
    pending = states[:-1] != column[:-1, None]  # [rows - 1, inputs]
    taken = (pending & (states[1:] == column[:-1, None])).sum(axis=0)
    enough = pending.sum(axis=0) >= 10
    return len(np.unique(column)) > 3 and bool((enough & (taken >= 0.7 * pending.sum(0))).any())
