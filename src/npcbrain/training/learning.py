"""The first step of a run on examples: from a dataset to a net, not yet repaired or scored."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from npcbrain.audit.expectations import breaches
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Indices
from npcbrain.brain.limits import SMALL_TABLE
from npcbrain.brain.record import Record
from npcbrain.export import check_targets
from npcbrain.results import Found
from npcbrain.tasks.dataset import Dataset
from npcbrain.tasks.findings import pair_rows, table_warnings
from npcbrain.tasks.manner import without_holds
from npcbrain.tasks.mirror import mirror_of
from npcbrain.tasks.splits import Split, group_rows, looks_recorded, make_split
from npcbrain.training import fine_tuning, thresholds
from npcbrain.training.cloning.committee import clone
from npcbrain.training.cloning.findings import may_clone, settle
from npcbrain.training.cloning.holding import fitted_holds
from npcbrain.training.cloning.shares import with_players_shares
from npcbrain.training.data import TrainingData
from npcbrain.training.defaults import fitting_jass
from npcbrain.training.engines.hardware import Hardware, check_gpu
from npcbrain.training.fit import Fitter
from npcbrain.training.models import to_brain
from npcbrain.training.pruning import without_idle_units
from npcbrain.training.refit import settings_of
from npcbrain.training.selection import Selection, select, set_by_hand
from npcbrain.training.settings import Settings
from npcbrain.training.trainer import torch_threads
from npcbrain.training.untrained import make_data


@dataclass(frozen=True)
class Learned:
    record: Record
    dataset: Dataset  # with no `auto` left in its task
    settings: Settings  # as they were run: an earlier brain brings its own
    data: TrainingData
    selection: Selection
    groups: Indices  # [rows]: numbers the distinct states
    split: Split
    recorded: bool  # Its rows are moments, one after the other.
    played: bool  # Its rows come from play, and not from a designer.
    earlier: Brain | None  # that it went on from
    found: Found | None
    thresholds: dict[str, float]  # of the buttons whose task sets none
    hardware: Hardware
    updates: int
    warnings: list[str]
    is_clone: bool  # It is to play as the recorded player does, and not just to fit the rows.
    lag_is_open: bool
    holds: int  # the fewest decisions for which it is to keep each action

    @cached_property
    def pairs(self) -> Indices:
        """[rows]: numbers the distinct pairs of a state and its answer."""
        return pair_rows(self.dataset, self.groups)


def learn(
    dataset: Dataset,
    settings: Settings,
    *,
    earlier: Brain | None = None,
    folder: Path | None = None,
    resume: Path | None = None,
    progress: bool = False,
    on_start: Callable[[Dataset, Settings], None] | None = None,
) -> Learned:
    """`on_start` is called once nothing is left to refuse, and before `folder` gets any curves or
    a checkpoint."""
    check_gpu(settings)
    task, holds = dataset.task, 1
    lag_is_open = task.lag == "auto" or "lag" not in task.model_fields_set
    if progress and "auto" in (task.lag, task.memory):
        print("Looking for what the player reacts to...", file=sys.stderr)
    if earlier:
        record, holds = without_holds(earlier.record)
        earlier = Brain(record, earlier.path)
    dataset, found = settle(dataset, settings, earlier)
    afresh = []
    if earlier and (reason := fine_tuning.obstacle(earlier, dataset)):
        afresh.append(f"{earlier.path} {reason}, so this brain was trained afresh.")
        earlier = None
    if earlier:
        earlier = Brain(earlier.record.unguarded.model_copy(update={"rows": None}), earlier.path)
        own = settings_of(earlier.record, settings.seed).changed(repair=settings.train.repair)
        settings = settings.model_copy(update={"model": own.model, "train": own.train})
    model, task = settings.model, dataset.task
    by_hand = model.weights is not None
    if not len(dataset) and not by_hand:
        raise UserError(f"In {task.origin}, `data` is missing. Name the table of examples there.")
    warnings = dataset.table.warnings if model.is_given else table_warnings(dataset)

    data = make_data(dataset, settings, earlier.record if earlier else None)
    if "jass" in check_targets(settings.export) and model.hidden is None and not resume:
        settings = fitting_jass(data, settings)
    groups = group_rows(dataset.states)
    split = make_split(dataset, groups, settings.train.validation, settings.seed)
    long = len(dataset) > SMALL_TABLE or task.is_recording or dataset.record.memory
    recorded = bool(long) and looks_recorded(dataset, int(groups.max()) + 1)
    if settings.train.repair and not (split.folds or by_hand):
        _mute_contradicting_rows(data, dataset)
    is_clone = may_clone(dataset, settings) and bool(split.folds)
    is_mirrored = bool(mirror_of(dataset) and split.folds and settings.model.name == "mlp")
    if (isinstance(task.mirror, dict) or task.drift) and (earlier or not (is_clone or is_mirrored)):
        afresh.append(
            "`mirror` and `drift` were not used. They are for a new mlp with rows held out."
        )
    fitter = Fitter(data, folder, progress)
    fitter.begin(settings, resume)
    if on_start:
        on_start(dataset, settings)

    fitted: dict[str, float] = {}
    if earlier:
        in_full = None if split.folds else groups
        selection, fitter = fine_tuning.fine_tune(data, dataset, settings, earlier, in_full)
        fitted = thresholds.open_thresholds(dataset, earlier.record)
    elif by_hand:
        selection = set_by_hand(data, settings)
    else:
        selection = select(fitter, settings, split.folds, groups, is_clone)
        if is_clone or is_mirrored:
            with torch_threads(1):
                selection = clone(fitter, dataset, selection)
        if not model.is_given:
            fitted = thresholds.fitted_thresholds(dataset, data, selection)
    data.record = thresholds.with_thresholds(data.record, fitted)
    record = to_brain(data, selection.spec.settings, selection.history.layers).record
    if model.items is None:
        record = without_idle_units(record)
    if played := bool(split.folds or recorded):
        record = thresholds.calibrated(record, dataset, data)
    if is_clone and not earlier:
        record = with_players_shares(record, dataset)
    if task.holds != "auto" or (is_clone and not earlier):
        holds = fitted_holds(record, dataset)
    return Learned(
        is_clone=is_clone,
        lag_is_open=lag_is_open,
        holds=holds,
        record=record,
        dataset=dataset,
        settings=settings,
        data=data,
        selection=selection,
        groups=groups,
        split=split,
        recorded=recorded,
        played=played,
        earlier=earlier,
        found=found,
        thresholds=thresholds.open_thresholds(dataset, record) if fitted else {},
        hardware=fitter.hardware,
        updates=fitter.updates,
        warnings=warnings + afresh,
    )


def _mute_contradicting_rows(data: TrainingData, dataset: Dataset) -> None:
    """A short table is fitted in full, which its expectations would only have to undo in those
    rows. A row with several outputs has more to teach, and a risk neuron needs all its rows."""
    if data.record.expectations and data.record.head.kind == "actions":
        against = breaches(data.record, dataset.states, dataset.targets).any(axis=1)
        if data.weights[~against].any():
            data.weights = data.weights * ~against
