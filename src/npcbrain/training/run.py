"""A training run from top to bottom: a dataset and settings in, a run folder out."""

from __future__ import annotations

import hashlib
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from npcbrain.audit.proof.routine import routine_proofs
from npcbrain.audit.report import write_report
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.examples import Examples, Excerpt
from npcbrain.brain.files import write_atomically
from npcbrain.brain.storage import BRAIN_FILE, CONFIG_FILE, METRICS_FILE, TASK_FILE
from npcbrain.export import check_targets, export
from npcbrain.export import warnings as export_warnings
from npcbrain.tasks import findings
from npcbrain.tasks.dataset import SMALL_TABLE, Dataset
from npcbrain.tasks.sources import describe_sources
from npcbrain.tasks.splits import group_rows, looks_recorded, make_split
from npcbrain.tasks.task_writer import task_text
from npcbrain.training import thresholds
from npcbrain.training.cloning import findings as cloning
from npcbrain.training.data import TrainingData
from npcbrain.training.defaults import fitting_jass
from npcbrain.training.engines.hardware import check_gpu
from npcbrain.training.fine_tuning import fine_tune, obstacle
from npcbrain.training.fit import Fitter
from npcbrain.training.models import to_brain
from npcbrain.training.patterns.fitting import fit_patterns
from npcbrain.training.refit import as_trained, settings_of, train_rivals
from npcbrain.training.repair.tables import mute_contradicting_rows, repair_brain
from npcbrain.training.reporting.metrics import assess
from npcbrain.training.reporting.summary import write_summary
from npcbrain.training.reporting.verdict import verdict
from npcbrain.training.run_folder import clear, mark_latest, renumbered, stale_exports
from npcbrain.training.selection import Selection, select, set_by_hand
from npcbrain.training.settings import Settings
from npcbrain.training.untrained import make_data

_RIVALS, _RIVAL_WEIGHTS = 3, 5000
_REPLAYED_ROWS = 3000


@dataclass(frozen=True)
class Run:
    folder: Path
    brain: Brain
    metrics: dict[str, Any]


def train(
    dataset: Dataset,
    settings: Settings,
    folder: Path,
    resume: Path | None = None,
    progress: bool = False,
    earlier: Brain | None = None,
) -> Run:
    """`resume` is a checkpoint of the same dataset and settings; `earlier` a brain to fine-tune."""
    check_gpu(settings)
    if progress and "auto" in (dataset.task.lag, dataset.task.memory):
        print("Looking for what the player reacts to...", file=sys.stderr)
    dataset, found = cloning.settle(dataset, settings.seed, earlier)
    afresh, given = [], earlier
    earlier = earlier and Brain(as_trained(earlier.record), earlier.path)
    if earlier and (reason := obstacle(earlier, dataset)):
        afresh, earlier = [f"{earlier.path} {reason}, so this brain was trained afresh."], None
    if earlier and not dataset.patterns:
        own = settings_of(earlier.record, settings.seed).changed(repair=settings.train.repair)
        settings = settings.model_copy(update={"model": own.model, "train": own.train})
    model, task = settings.model, dataset.task
    by_hand = model.weights is not None
    if not len(dataset) and not by_hand:
        raise UserError(f"In {task.origin}, `data` is missing. Name the table of examples there.")
    from_scratch = model.init is None and not by_hand
    warnings = findings.table_warnings(dataset) if from_scratch else list(dataset.table.warnings)
    task_file = [Path(task.origin)] * Path(task.origin).is_file()
    sources = describe_sources([*task_file, *task.paths()], task.folder, task.data)

    data = make_data(
        dataset, settings, earlier.record if earlier and not dataset.patterns else None
    )
    if "jass" in check_targets(settings.export) and model.hidden is None and not resume:
        settings = fitting_jass(data, settings)
    groups = group_rows(dataset.states)
    split = make_split(dataset, groups, settings.train.validation, settings.seed)
    long = len(dataset) > SMALL_TABLE or task.is_recording or dataset.record.memory
    recorded = (
        bool(long) and not dataset.patterns and looks_recorded(dataset, int(groups.max()) + 1)
    )
    if not (split.folds or dataset.patterns or by_hand):
        mute_contradicting_rows(data, dataset, settings)
    fitter = Fitter(data, folder, _fingerprint(data, settings), resume, progress)
    _write_setup(folder, dataset, settings, [] if resume else task_file)
    if not resume:
        clear(folder)

    agreement, fitted = None, {}
    if dataset.patterns and not by_hand:
        selected, agreement = fit_patterns(fitter, dataset, settings, earlier)
    elif earlier:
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
    if played := bool(split.folds or recorded) and not dataset.patterns:  # and not designed
        record = thresholds.calibrated(record, dataset, data)
    brain = Brain(record, folder / BRAIN_FILE)
    brain, validated, proofs, unmet = repair_brain(
        brain, dataset, data, selected, settings, earlier and given, agreement, progress
    )

    pairs = findings.pair_rows(dataset, groups)
    contradictions, torn = findings.contradictions(dataset, groups, pairs)
    # A designer writes each state about once, and means every row.
    designed = not played and (len(dataset) <= SMALL_TABLE or len(dataset) < 2 * groups.max())
    buttons = getattr(record.head, "buttons", ())
    metrics: dict[str, Any] = {
        "task": task.name,
        "model": model.name,
        "net": brain.record.net,
        "rows": dataset.rows,
        "patterns": agreement,
        "engine": fitter.hardware.engine,
        "hardware": fitter.hardware.describe(),
        "updates": fitter.updates,
        "split": split.describe(len(selected.validated)) if selected.validated else None,
        "thresholds": {b.name: b.threshold for b in buttons if b.name in fitted},
        "tapped": thresholds.tapped_buttons(brain, dataset) if played else [],
        "found": found,
        "sources": sources,
        "from": str(earlier.path) if earlier else None,
        "contradictions": contradictions,
        **proofs,
    } | assess(dataset, data, selected, brain, validated, recorded, designed)
    metrics["verdict"] = verdict(metrics)
    if agreement and agreement["unfitted"]:
        warnings.append(
            f"In some states, the net does not follow {'; '.join(agreement['unfitted'][:10])}. "
            "Try more hidden units (model.hidden=[128,128]), or make such rows `always` rules."
        )
    warnings += cloning.copying(dataset, metrics)
    solved = ((metrics.get("at_changes") or {}).get("accuracy") or 0) > 0.97
    if recorded and from_scratch and not (earlier or solved):
        warnings += cloning.advice(dataset, settings.seed)
    if played or model.name == "risk":  # People vary, and a risk is a chance.
        torn = []
    warnings += afresh + torn + metrics["warnings"] + unmet
    metrics["warnings"] = warnings + renumbered(folder, brain)

    held_out = np.ones(len(dataset), bool)
    held_out[selected.spec.rows] = False
    run = Run(folder, brain, metrics)
    if recorded:
        _ending(dataset.moments).save(folder)
    _save(run, findings.distinct_examples(dataset, pairs, held_out), data, selected)
    return run


def _ending(moments: Excerpt) -> Excerpt:
    """As much of the last episodes as a report replays, from the start of one."""
    starts = np.flatnonzero(moments.starts)
    first = starts[:-1].searchsorted(len(moments.starts) - _REPLAYED_ROWS)
    rows = slice(starts[first], starts[first] + _REPLAYED_ROWS)
    return Excerpt(moments.inputs[rows], moments.results[rows].astype("f"), moments.starts[rows])


def _save(run: Run, examples: Examples, data: TrainingData, selected: Selection) -> None:
    """The brain, and then all that is made from it."""
    folder, brain, metrics, settings = run.folder, run.brain, run.metrics, selected.spec.settings
    examples.save(folder)
    text = json.dumps(metrics, indent=1, ensure_ascii=False)
    write_atomically(folder / METRICS_FILE, text + "\n")
    brain.save(folder / BRAIN_FILE)
    metrics["warnings"] += mark_latest(folder, brain.name)
    if len(data):
        write_summary(folder, brain.record, data, selected, metrics)
    # Where the fused kernel fitted a designer's table, rivals for the audit cost next to nothing.
    cheap = metrics["engine"] == "fused" and brain.record.weight_count <= _RIVAL_WEIGHTS
    fitted = len(examples) <= SMALL_TABLE and selected.history.fits(selected.spec)
    wanted = cheap and fitted and settings.model.init is None
    write_report(folder, train_rivals(brain, examples, _RIVALS, settings.seed) if wanted else ())
    exported = []
    if settings.export:
        exported = export(brain.record, settings.export, folder, proofs=routine_proofs(brain))
        metrics["warnings"] += export_warnings(brain.record, settings.export)
    metrics["warnings"] += stale_exports(folder, exported)


def _fingerprint(data: TrainingData, settings: Settings) -> str:
    """Of all that must stay the same for a checkpoint to be resumed."""
    free: Any = {"export": True, "trainer": True, "train": {"epochs", "repair"}}
    # The only defaults are those of added settings, which an older checkpoint does not know.
    text = settings.model_dump_json(exclude=free, exclude_defaults=True)
    digest = hashlib.sha256(text.encode())
    for array in (data.features, data.targets, data.which, data.weights):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _write_setup(folder: Path, dataset: Dataset, settings: Settings, keep: list[Path]) -> None:
    """Written first, since resuming needs them. The files in `keep` are the user's."""
    data = [str(path.resolve()) for path in dataset.task.paths()]
    task, file = task_text(dataset, data, fix_ranges=False).encode(), folder / TASK_FILE
    if file.exists() and any(map(file.samefile, keep)) and file.read_bytes() != task:
        raise UserError(f"Training in {folder} would overwrite {file}. Name another hydra.run.dir.")
    config = {"task_name": dataset.task.name} | settings.model_dump(mode="json")
    text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
    write_atomically(folder / CONFIG_FILE, text)
    write_atomically(file, task)
