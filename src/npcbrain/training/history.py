"""A task's runs under `outputs/`: which is the latest, and what changed since the one before."""

import os
from contextlib import suppress
from pathlib import Path

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.storage import BRAIN_FILE, LATEST
from npcbrain.tasks.task import folder_name


def mark_latest(folder: Path, task_name: str) -> None:
    """Links `outputs/<task>/latest` to this run, if it lies there."""
    if folder.parent.name != folder_name(task_name) or folder.name == LATEST:
        return
    draft = folder.with_name(f".{LATEST}.{os.getpid()}")
    with suppress(OSError):  # Where links are not allowed, `find_brain` looks for the newest run.
        draft.symlink_to(folder.name, target_is_directory=True)
        draft.replace(folder.with_name(LATEST))
    draft.unlink(missing_ok=True)


def _numbering(brain: Brain) -> dict[str, tuple[str, ...]]:
    categories = {f"values of {s.name}": s.values for s in brain.record.inputs if s.values}
    return {"inputs": brain.input_names, brain.kind: brain.output_names} | categories


def renumbered(folder: Path, brain: Brain) -> list[str]:
    """Game code that passes or reads numbers would go wrong in silence, so a change is told."""
    earlier = folder if (folder / BRAIN_FILE).exists() else folder.parent / LATEST
    try:
        previous = Brain.load(earlier)
    except UserError:
        return []
    before, now = _numbering(previous), _numbering(brain)
    return [
        f"The {what} differ from the previous run: they were {listing(before[what], 30)} and are "
        f"now {listing(names, 30)}. Code that uses their numbers must change; a task file "
        "(`npcbrain init`) fixes their order."
        for what, names in now.items()
        if previous.name == brain.name and before.get(what, names) != names
    ]
