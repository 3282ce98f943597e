"""Rivals: nets trained on the same rows from other random starts.

Where they disagree with a brain, its table does not settle the matter, and luck did.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from npcbrain.brain.brain import Brain

FOLDER = "rivals"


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
    return brain.kind, brain.output_names, [(s.name, s.values) for s in brain.record.state]
