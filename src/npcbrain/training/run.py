"""A run that learns from examples, top to bottom: learn, meet the expectations, assess, save."""

from __future__ import annotations

import hashlib
import sys
from typing import Any

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.examples import Examples, Excerpt
from npcbrain.export import check_targets
from npcbrain.results import Fitted
from npcbrain.tasks import findings
from npcbrain.tasks.dataset import SMALL_TABLE, Dataset
from npcbrain.tasks.splits import group_rows, looks_recorded, make_split
from npcbrain.tasks.task_writer import task_text
from npcbrain.training import thresholds
from npcbrain.training.assess import assess
from npcbrain.training.cloning import findings as cloning
from npcbrain.training.data import TrainingData
from npcbrain.training.defaults import fitting_jass
from npcbrain.training.engines.hardware import check_gpu
from npcbrain.training.fine_tuning import fine_tune, obstacle
from npcbrain.training.fit import Fitter
from npcbrain.training.models import to_brain
from npcbrain.training.refit import as_trained, settings_of, train_rivals
from npcbrain.training.repair.tables import mute_contradicting_rows, repair_brain
from npcbrain.training.reporting.summary import write_summary
from npcbrain.training.run_folder import Job, begin, save
from npcbrain.training.run_folder import Run as Run
from npcbrain.training.selection import Selection, select, set_by_hand
from npcbrain.training.settings import Settings
from npcbrain.training.untrained import make_data

_RIVALS, _RIVAL_WEIGHTS = 3, 5000
_REPLAYED_ROWS = 3000


def train(dataset: Dataset, job: Job, of_rows: Fitted | None = None) -> Run:
    """`of_rows` is what is known of a designer's table, if the examples teach its open cells."""
    check_gpu(job.settings)
    if job.progress and "auto" in (dataset.task.lag, dataset.task.memory):
        print("Looking for what the player reacts to...", file=sys.stderr)
    dataset, found = cloning.settle(dataset, job.settings.seed, job.earlier)
    earlier, settings, afresh = _start(job, dataset)
    model, task = settings.model, dataset.task
    by_hand = model.weights is not None
    if not len(dataset) and not by_hand:
        raise UserError(f"In {task.origin}, `data` is missing. Name the table of examples there.")
    from_scratch = model.init is None and not by_hand
    warnings = findings.table_warnings(dataset) if from_scratch else list(dataset.table.warnings)

    data = make_data(dataset, settings, earlier.record if earlier else None)
    if "jass" in check_targets(settings.export) and model.hidden is None and not job.resume:
        settings = fitting_jass(data, settings)
    groups = group_rows(dataset.states)
    split = make_split(dataset, groups, settings.train.validation, settings.seed)
    long = len(dataset) > SMALL_TABLE or task.is_recording or dataset.record.memory
    recorded = bool(long) and looks_recorded(dataset, int(groups.max()) + 1)
    if not (split.folds or by_hand):
        mute_contradicting_rows(data, dataset, settings)
    fitter = Fitter(data, job.folder, _fingerprint(data, settings), job.resume, job.progress)
    sources = begin(job.folder, task, task_text(dataset), settings, bool(job.resume))

    if earlier:
        selected = fine_tune(fitter, dataset, settings, earlier, None if split.folds else groups)
        fitted = thresholds.kept_thresholds(dataset, earlier.record)
    else:
        selected = (
            set_by_hand(data, settings)
            if by_hand
            else select(fitter, settings, split.folds, groups)
        )
        fitted = thresholds.fitted_thresholds(dataset, data, selected) if from_scratch else {}
    data.record = thresholds.with_thresholds(data.record, fitted)
    record = to_brain(data, selected.spec.settings, selected.history.layers).record
    if played := bool(split.folds or recorded):  # and not written by a designer
        record = thresholds.calibrated(record, dataset, data)
    brain, validated, proofs, unmet = repair_brain(
        record, dataset, data, selected, settings, bool(earlier), job.progress
    )

    pairs = findings.pair_rows(dataset, groups)
    contradictions, torn = findings.contradictions(dataset, groups, pairs)
    # A designer writes each state about once, and means every row.
    designed = not played and (len(dataset) <= SMALL_TABLE or len(dataset) < 2 * groups.max())
    buttons = getattr(record.head, "buttons", ())
    known = of_rows or Fitted(rows=len(dataset))
    result = Fitted(
        rows=known.rows,
        table=known.table,
        examples=known.examples,
        engine=fitter.hardware.engine,
        hardware=fitter.hardware.describe(),
        updates=fitter.updates,
        split=split.describe(len(selected.validated)) if selected.validated else None,
        thresholds={b.name: b.threshold for b in buttons if b.name in fitted},
        tapped=thresholds.tapped_buttons(brain, dataset) if played else [],
        found=found,
        sources=sources,
        earlier=str(earlier.path) if earlier else None,
        contradictions=contradictions,
        warnings=known.warnings + warnings + afresh,
        **proofs,
    )
    if not played and model.name != "risk":  # People vary, and a risk is a chance.
        result.warnings += torn
    assess(result, dataset, data, selected, brain, validated, recorded, designed)
    result.warnings += cloning.copying(dataset, result)
    solved = result.at_changes and (result.at_changes.accuracy or 0) > 0.97
    if recorded and from_scratch and not (earlier or solved or record.rows):
        result.warnings += cloning.advice(dataset, settings.seed)
    result.warnings += unmet

    held_out = np.ones(len(dataset), bool)
    held_out[selected.spec.rows] = False
    examples = findings.distinct_examples(dataset, pairs, held_out)
    examples.save(job.folder)
    if recorded:
        _ending(dataset.moments).save(job.folder)
    if len(data):
        write_summary(job.folder, brain.record, data, selected, result)
    rivals = _rivals(brain, examples, selected, fitter.hardware.engine)
    return save(job.folder, brain, result, settings.export, out=job.out, rivals=rivals)


def _start(job: Job, dataset: Dataset) -> tuple[Brain | None, Settings, list[str]]:
    """The net to go on from, the settings for that, and a warning if it does not suit."""
    settings, given = job.settings, job.earlier
    if given is None:
        return None, settings, []
    if reason := obstacle(given, dataset):
        return None, settings, [f"{given.path} {reason}, so this brain was trained afresh."]
    record = as_trained(given.record).model_copy(update={"rows": None})
    own = settings_of(record, settings.seed).changed(repair=settings.train.repair)
    settings = settings.model_copy(update={"model": own.model, "train": own.train})
    return Brain(record, given.path), settings, []


def _ending(moments: Excerpt) -> Excerpt:
    """As much of the last episodes as a report replays, from the start of one."""
    starts = np.flatnonzero(moments.starts)
    first = starts[:-1].searchsorted(len(moments.starts) - _REPLAYED_ROWS)
    rows = slice(starts[first], starts[first] + _REPLAYED_ROWS)
    return Excerpt(moments.inputs[rows], moments.results[rows].astype("f"), moments.starts[rows])


def _rivals(brain: Brain, examples: Examples, selected: Selection, engine: str) -> list[Brain]:
    """Where the fused kernel fitted a small table, rivals for the audit cost next to nothing."""
    settings = selected.spec.settings
    cheap = engine == "fused" and brain.record.weight_count <= _RIVAL_WEIGHTS
    fitted = len(examples) <= SMALL_TABLE and selected.history.fits(selected.spec)
    wanted = cheap and fitted and settings.model.init is None
    return train_rivals(brain, examples, _RIVALS, settings.seed) if wanted else []


def _fingerprint(data: TrainingData, settings: Settings) -> str:
    """Of all that must stay the same for a checkpoint to be resumed."""
    free: Any = {"export": True, "trainer": True, "train": {"epochs", "repair"}}
    # The only defaults are those of added settings, which an older checkpoint does not know.
    text = settings.model_dump_json(exclude=free, exclude_defaults=True)
    digest = hashlib.sha256(text.encode())
    for array in (data.features, data.targets, data.which, data.weights):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
