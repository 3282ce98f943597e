"""Rivals: nets trained on the same rows from other random starts.

Where they disagree with a brain, its table does not settle the matter, and luck did.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from npcbrain.brain.brain import Brain
from npcbrain.brain.examples import Examples

FOLDER = "rivals"
_FITTED_ROWS = 100  # Training fits a table of up to so many rows in full, with restarts.


def train_rivals(brain: Brain, examples: Examples, count: int, seed: int = 0) -> list[Brain]:
    from npcbrain.training.refit import ensemble, refit  # loads torch

    rows = ~examples.held_out
    states, targets, weights = examples.states[rows], examples.targets[rows], examples.weights[rows]
    # Far from the small seeds that people train with, so that no rival is the brain itself.
    first = 1_000_003 + seed * count
    if len(states) > _FITTED_ROWS:
        return ensemble(brain, states, targets, count, seed=first, weights=weights)
    return [refit(brain, states, targets, seed=first + n, weights=weights) for n in range(count)]


def keep_rivals(folder: Path, rivals: Sequence[Brain]) -> None:
    """Store them in a run folder, in place of those of an earlier run."""
    for file in (folder / FOLDER).glob("rival-*.json"):
        file.unlink()
    for number, rival in enumerate(rivals, 1):
        rival.save(folder / FOLDER / f"rival-{number}.json")


def kept_rivals(brain: Brain) -> list[Brain]:
    found = (brain.path.parent / FOLDER).glob("rival-*.json") if brain.path else ()
    files = sorted(found, key=lambda file: (len(file.name), file.name))  # 9 before 10
    return [rival for rival in map(Brain.load, files) if _names(rival) == _names(brain)]


def _names(brain: Brain) -> object:
    return brain.kind, brain.output_names, [(s.name, s.values) for s in brain.record.inputs]
