"""A training run from top to bottom: a dataset and settings in, a run folder out."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from npcbrain.audit.expectations import expectation_warnings
from npcbrain.audit.report import write_report
from npcbrain.audit.rivals import train_rivals
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.files import write_atomically
from npcbrain.brain.storage import BRAIN_FILE
from npcbrain.export import check_targets, export
from npcbrain.export import warnings as export_warnings
from npcbrain.tasks import findings
from npcbrain.tasks.dataset import Dataset
from npcbrain.tasks.scaling import narrowed_inputs
from npcbrain.tasks.sources import describe_sources
from npcbrain.tasks.splits import SMALL_TABLE, group_rows, make_split
from npcbrain.tasks.task_writer import task_text
from npcbrain.training.assessment import assess
from npcbrain.training.board_result import write_result
from npcbrain.training.coach import Coach
from npcbrain.training.draft import make_lesson
from npcbrain.training.hardware import check_gpu
from npcbrain.training.lesson import Lesson
from npcbrain.training.models import layer_sizes, to_brain
from npcbrain.training.plan import run_plan, set_by_hand
from npcbrain.training.recipes import fitting_jass
from npcbrain.training.run_folder import (
    BOARD_FOLDER,
    CHECKPOINT_FILE,
    CONFIG_FILE,
    METRICS_FILE,
    TASK_FILE,
    mark_latest,
    renumbered,
    stale_exports,
)
from npcbrain.training.settings import Settings
from npcbrain.training.thresholds import fitted_thresholds, set_thresholds

_RIVALS, _RIVAL_WEIGHTS = 3, 5000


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
) -> Run:
    """`resume` is a checkpoint of the same dataset and settings."""
    check_gpu(settings)
    model, task = settings.model, dataset.task
    if not len(dataset) and model.weights is None:
        raise UserError(f"In {task.origin}, `data` is missing. Name the table of examples there.")
    warnings = list(dataset.table.warnings)
    if model.init is None and model.weights is None:
        warnings = findings.table_warnings(dataset) + narrowed_inputs(dataset)[1]
    task_file = [Path(task.origin)] * Path(task.origin).is_file()
    sources = describe_sources([*task_file, *task.paths()], task.folder, task.data)
    lesson = make_lesson(dataset, settings)
    if "jass" in check_targets(settings.export) and model.hidden is None and not resume:
        settings = fitting_jass(lesson, settings)
    groups = group_rows(dataset.states)
    split = make_split(dataset, groups, settings.train.validation, settings.seed)

    coach = Coach(lesson, folder, _fingerprint(lesson, settings), resume, progress)
    _write_setup(folder, dataset, settings, [] if resume else task_file)
    if not resume:
        (folder / CHECKPOINT_FILE).unlink(missing_ok=True)
        for events in (folder / BOARD_FOLDER).glob("*/events.out.tfevents.*"):
            events.unlink()  # An earlier run's curves would be drawn over this one's.
    if model.weights is None:
        outcome = run_plan(coach, settings, split.folds, groups)
    else:
        outcome = set_by_hand(lesson, settings)
    thresholds = fitted_thresholds(dataset, lesson, outcome) if model.init is None else {}
    set_thresholds(lesson, thresholds)
    chosen, layers = outcome.job.settings, outcome.attempt.layers
    brain = Brain(to_brain(lesson, chosen, layers).record, folder / BRAIN_FILE)

    metrics: dict[str, Any] = {
        "task": task.name,
        "model": model.name,
        "net": "-".join(map(str, layer_sizes(lesson, chosen))),
        "rows": len(dataset),
        "engine": coach.hardware.engine,
        "hardware": coach.hardware.describe(),
        "updates": coach.updates,
        "split": split.describe(len(outcome.validated)) if outcome.validated else None,
        "thresholds": thresholds,
        "sources": sources,
    }
    pairs = findings.pair_rows(dataset, groups)
    metrics["contradictions"], torn = findings.contradictions(dataset, groups, pairs)
    metrics |= assess(dataset, lesson, outcome, brain)
    warnings += torn + metrics["warnings"] + expectation_warnings(brain, dataset.states)
    metrics["warnings"] = warnings + renumbered(folder, brain)

    held_out = np.ones(len(dataset), bool)
    held_out[outcome.job.rows] = False
    examples = findings.distinct_examples(dataset, pairs, held_out)
    examples.save(folder)
    write_atomically(
        folder / METRICS_FILE, json.dumps(metrics, indent=1, ensure_ascii=False) + "\n"
    )
    brain.save(folder / BRAIN_FILE)
    metrics["warnings"] += mark_latest(folder, task.name)
    if len(dataset):
        write_result(folder, lesson, outcome, metrics)
    # Where the fused kernel fitted a designer's table, rivals for the audit cost next to nothing.
    cheap = coach.hardware.engine == "fused" and brain.record.weight_count <= _RIVAL_WEIGHTS
    fitted = len(examples) <= SMALL_TABLE and outcome.attempt.fits(outcome.job)
    wanted = cheap and fitted and model.init is None
    write_report(folder, train_rivals(brain, examples, _RIVALS, settings.seed) if wanted else ())
    exported = []
    if settings.export:
        exported = export(brain.record, settings.export, folder)
        metrics["warnings"] += export_warnings(brain.record, settings.export)
    metrics["warnings"] += stale_exports(folder, exported)
    return Run(folder, brain, metrics)


def _fingerprint(lesson: Lesson, settings: Settings) -> str:
    """Of all that must stay the same for a checkpoint to be resumed."""
    free: Any = {"export": True, "trainer": True, "train": {"epochs"}}
    # The only defaults are those of added settings, which an older checkpoint does not know.
    text = settings.model_dump_json(exclude=free, exclude_defaults=True)
    digest = hashlib.sha256(text.encode())
    for array in (lesson.features, lesson.targets, lesson.which, lesson.weights):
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
