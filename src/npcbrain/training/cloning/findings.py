"""What a run makes of the searches: a plain task in place of `auto`, or else advice."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count
from typing import Any

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import fold
from npcbrain.results import Fitted, Found, Lag, Memories, read_result
from npcbrain.tasks.dataset import Dataset, load_dataset
from npcbrain.tasks.mirror import can_mirror, mirror_of
from npcbrain.tasks.task import TaskDerived, TaskInput, entry_for
from npcbrain.training.cloning.candidates import Candidate
from npcbrain.training.cloning.quick import find_drift, find_mirror
from npcbrain.training.cloning.recording import Recording, echoes
from npcbrain.training.cloning.search import GLANCE, THOROUGH, Kept, find_lag, find_memory
from npcbrain.training.settings import Settings
from npcbrain.training.trainer import torch_threads

_LEAST_ROWS = 200


def may_clone(dataset: Dataset, settings: Settings) -> bool:
    """A designer's table says how to play, and the classic nets learn as they always have."""
    model, is_long = settings.model, len(dataset) > _LEAST_ROWS
    is_free = model.name == "mlp" and model.loss == "cross_entropy" and not model.is_given
    return dataset.task.is_recording and is_long and is_free and not dataset.record.rows


def settle(
    dataset: Dataset, settings: Settings, earlier: Brain | None
) -> tuple[Dataset, Found | None]:
    """The dataset of a task that says no `auto`, and what was found in its place."""
    task, seed, found = dataset.task, settings.seed, Found()
    wanted = {key for key in ("lag", "memory") if getattr(task, key) == "auto" and len(dataset)}
    if earlier and wanted:  # It can be fine-tuned only on the values that it has.
        with suppress(UserError, ValueError):
            noted = getattr(read_result(earlier.path), "found", None)
            if all(getattr(noted, key, None) for key in wanted):
                found = Found(**{key: getattr(noted, key) for key in wanted})
                return _plain(dataset, found), found

    is_new = may_clone(dataset, settings) and not earlier
    with torch_threads(1):
        if is_new and task.mirror == "auto" and can_mirror(dataset):
            pairs = dict(find_mirror(dataset, seed))
            dataset = replace(dataset, task=task.model_copy(update={"mirror": pairs or "none"}))
            found = Found(mirror=pairs) if pairs else found
        if wanted:
            _look_back(dataset, found, wanted, seed, is_new)
    return _plain(dataset, found) if wanted else dataset, found if wanted or found.mirror else None


def _look_back(dataset: Dataset, found: Found, wanted: set[str], seed: int, drifts: bool) -> None:
    """The lag comes first, or memory would mimic it, and make the clone as slow as the player."""
    recording = Recording(dataset, THOROUGH.rows)

    def lag_beside(kept: Kept) -> Lag:
        lag = find_lag(recording, seed, THOROUGH, kept)
        if lag.rows or not drifts:
            return lag
        memory = Memories(derived=_named(dataset, kept))
        own = _plain(dataset, Found(lag=lag, memory=memory)) if kept else dataset
        return find_drift(own, mirror_of(own), seed) or lag

    if "lag" in wanted:
        found.lag = lag_beside(())
    if "memory" in wanted:
        rows = found.lag.rows if found.lag else 0
        kept, errors = find_memory(recording.delayed(rows), seed, THOROUGH)
        if found.lag and kept:  # A wrong lag may have made up for what was missing.
            found.lag = lag_beside(kept)
            if found.lag.rows != rows:
                kept, errors = find_memory(recording.delayed(found.lag.rows), seed, THOROUGH)
        found.memory = Memories(derived=_named(dataset, kept), errors=errors)


def _named(dataset: Dataset, memories: Iterable[Candidate]) -> dict[str, dict[str, Any]]:
    """A table's column of the same name would be taken for that memory's readings."""
    taken = set(map(fold, [*dataset.table.names, *(spec.name for spec in dataset.record.values)]))
    lines = {}
    for each in memories:
        names = chain([each.name], (f"{each.name}_{number}" for number in count(2)))
        name = next(name for name in names if fold(name) not in taken)
        lines[name] = each.line
        taken.add(fold(name))
    return lines


def _plain(dataset: Dataset, found: Found) -> Dataset:
    task = dataset.task
    if found.lag:
        task = task.model_copy(
            update={"lag": found.lag.rows, "drift": found.lag.drift or task.drift}
        )
    if found.memory:
        lines = found.memory.derived.items()
        own = {name: TaskDerived.model_validate(x) for name, x in lines if name not in task.derived}
        task = task.model_copy(update={"memory": "none", "derived": task.derived | own})
    if not task.is_recording:  # Its empty cells must go on meaning that an input is absent.
        entries = ((s, entry_for(task.inputs, s.name) or TaskInput()) for s in dataset.inputs)
        inputs = {s.name: e.model_copy(update={"optional": s.optional or None}) for s, e in entries}
        task = task.model_copy(update={"inputs": inputs})
    return load_dataset(task)


def advice(dataset: Dataset, seed: int) -> list[str]:
    """Warnings, from a quick look at a recording. A task that names a setting gets none of it."""
    said, warnings = dataset.task.model_fields_set, []
    if {"lag", "memory"} <= said:
        return []
    recording = Recording(dataset, GLANCE.rows)
    if "lag" not in said and (lag := find_lag(recording, seed, GLANCE).rows):
        recording = recording.delayed(lag)
        warnings.append(
            "The player seems to react late: a decision fits an earlier row better than its own, "
            "and a clone that pairs them wrongly plays badly. task.lag=auto finds the delay."
        )
    if "memory" not in said and (kept := find_memory(recording, seed, GLANCE)[0]):
        warnings.append(
            f"The player seems to use the past: {kept[0].text} explains much that one row cannot. "
            "task.memory=auto finds what to remember. The game then keeps a memory per character."
        )
    return warnings


def copying(dataset: Dataset, result: Fitted) -> list[str]:
    """A warning where the net is shown its previous decision, and does little but repeat it."""
    own, changes = result.score, result.at_changes
    repeated = (result.baselines or {}).get("repeat_last")
    if not (own and changes and repeated):
        return []
    misses = changes.accuracy is not None and changes.accuracy < 0.5 < (own.accuracy or 0)
    # An axis changes in every row, so there the sign is a score close to that of repeating.
    best, plain = own.r2 or 0, repeated.r2 or 0
    if not (misses or (plain > 0.8 and 1 - plain > (1 - best) / 2 and 1 - best > (1 - plain) / 2)):
        return []
    names = listing(spec.name for spec in echoes(dataset))
    warning = (
        f"The score comes from copying: the net is shown its previous decision ({names}), and "
        "seldom foresees a change. In the game it would repeat itself. Hide that from it with "
        "`net: false`, and try task.memory=auto task.lag=auto."
    )
    return [warning] if names else []
