"""A training run from top to bottom: a dataset and settings in, a run folder out."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from npcbrain.audit.report import write_report
from npcbrain.audit.rivals import train_rivals
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.files import write_atomically
from npcbrain.brain.storage import BRAIN_FILE
from npcbrain.export import export
from npcbrain.tasks import findings
from npcbrain.tasks.dataset import Dataset
from npcbrain.tasks.splits import SMALL_TABLE, group_rows, make_split
from npcbrain.tasks.task_writer import task_text
from npcbrain.training.assessment import assess
from npcbrain.training.board import BOARD_FOLDER, write_result
from npcbrain.training.coach import Coach
from npcbrain.training.draft import make_lesson
from npcbrain.training.hardware import check_gpu
from npcbrain.training.history import mark_latest, renumbered
from npcbrain.training.lesson import Lesson
from npcbrain.training.models import build_net, layer_sizes, to_brain
from npcbrain.training.plan import run_plan, set_by_hand
from npcbrain.training.settings import Settings

METRICS_FILE, CONFIG_FILE, TASK_FILE = "metrics.json", "config.yaml", "task.yaml"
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
        warnings += findings.check_targets(dataset) + findings.check_inputs(dataset)
    lesson = make_lesson(dataset, settings)
    groups = group_rows(dataset.states)
    split = make_split(dataset, groups, settings.train.validation, settings.seed)

    coach = Coach(lesson, folder, _fingerprint(lesson, settings), resume, progress)
    if not resume:
        for events in (folder / BOARD_FOLDER).glob("*/events.out.tfevents.*"):
            events.unlink()  # An earlier run's curves would be drawn over this one's.
    _write_setup(folder, dataset, settings)
    if model.weights is None:
        outcome = run_plan(coach, settings, split.folds, groups)
    else:
        outcome = set_by_hand(lesson, settings)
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
    }
    pairs = findings.pair_rows(dataset, groups)
    metrics["contradictions"], torn = findings.contradictions(dataset, groups, pairs)
    metrics |= assess(dataset, lesson, outcome, brain)
    metrics["warnings"] = warnings + torn + metrics["warnings"] + renumbered(folder, brain)

    held_out = np.ones(len(dataset), bool)
    held_out[outcome.job.rows] = False
    examples = findings.distinct_examples(dataset, pairs, held_out)
    examples.save(folder)
    write_atomically(
        folder / METRICS_FILE, json.dumps(metrics, indent=1, ensure_ascii=False) + "\n"
    )
    brain.save(folder / BRAIN_FILE)
    mark_latest(folder, task.name)
    if len(dataset):
        write_result(folder, build_net(lesson, chosen, layers), chosen, metrics)
    # Where the fused kernel fitted a designer's table, rivals for the audit cost next to nothing.
    cheap = coach.hardware.engine == "fused" and brain.record.weight_count <= _RIVAL_WEIGHTS
    fitted = len(examples) <= SMALL_TABLE and outcome.attempt.fits(outcome.job)
    wanted = cheap and fitted and model.init is None
    write_report(folder, train_rivals(brain, examples, _RIVALS, settings.seed) if wanted else ())
    if settings.export:
        export(brain.record, settings.export, folder)
    return Run(folder, brain, metrics)


def _fingerprint(lesson: Lesson, settings: Settings) -> str:
    """Of all that must stay the same for a checkpoint to be resumed."""
    free: Any = {"export": True, "trainer": True, "train": {"epochs"}}
    digest = hashlib.sha256(settings.model_dump_json(exclude=free).encode())
    for array in (lesson.features, lesson.targets, lesson.which, lesson.weights):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _write_setup(folder: Path, dataset: Dataset, settings: Settings) -> None:
    """Written first, since resuming needs them."""
    config = {"task_name": dataset.task.name} | settings.model_dump(mode="json")
    text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
    write_atomically(folder / CONFIG_FILE, text)
    data = [str(path.resolve()) for path in dataset.task.paths()]
    write_atomically(folder / TASK_FILE, task_text(dataset, data, fix_ranges=False))
