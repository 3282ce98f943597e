"""A run that learns from examples, top to bottom: learn, meet the expectations, assess, save."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.examples import Examples, Excerpt
from npcbrain.brain.limits import SMALL_TABLE
from npcbrain.results import Fitted, Found, Lag
from npcbrain.tasks import findings
from npcbrain.tasks.dataset import Dataset
from npcbrain.tasks.task_writer import task_text
from npcbrain.training.assess import assess
from npcbrain.training.cloning.holding import holding, likeness, remembering
from npcbrain.training.learning import Learned, learn
from npcbrain.training.refit import train_rivals
from npcbrain.training.repair.tables import meet_after_learning
from npcbrain.training.reporting.summary import write_summary
from npcbrain.training.run_folder import Job, Run, begin, save
from npcbrain.training.selection import Selection
from npcbrain.training.settings import Settings

if TYPE_CHECKING:
    from npcbrain.envs.game import Game
    from npcbrain.training.cloning.judge import Judge

_RIVALS, _RIVAL_WEIGHTS = 3, 5000
_REPLAYED_ROWS = 3000


def train(dataset: Dataset, job: Job, of_rows: Fitted | None = None) -> Run:
    """`of_rows` is what is known of a designer's table, if the examples teach its open cells."""
    result = of_rows or Fitted()

    def start(dataset: Dataset, settings: Settings) -> None:
        text = task_text(dataset)
        result.sources = begin(job.folder, dataset.task, text, settings, bool(job.resume))

    how: Any = {"earlier": job.earlier, "progress": job.progress}
    written: Any = {"folder": job.folder, "resume": job.resume, "on_start": start}
    judge = _judge_in(job.game, dataset, job) if job.game else None
    learned = learn(dataset, job.settings, **how, **written)
    if judge:
        best, found = judge.choose(learned, job.settings), learned.found or Found()
        if best.dataset is not learned.dataset:  # The same fits again, for the run's own files.
            task = best.dataset.task
            learned = learn(best.dataset, job.settings, **how, **written | {"resume": None})
            found.lag = Lag(rows=task.lag, drift=task.drift, by_judge=True)
        learned = replace(learned, record=best.record, holds=best.holds, found=found)
    met, validated = meet_after_learning(learned, job.progress)
    brain, result.proofs, result.repair = met
    assess(result, learned, brain, validated)
    result.warnings += met.warnings
    if learned.holds > 1:
        brain = Brain(holding(brain.record, learned.dataset, learned.holds))
        result.found = result.found or Found()
        result.found.holds = learned.holds
    if learned.recorded and learned.dataset.task.is_recording:
        result.likeness = likeness(brain.record, learned.dataset)
    if judge:
        judge.assess(result, brain)
    rivals = _save_for_inspection(job.folder, learned, brain, result)
    return save(job.folder, brain, result, job.settings.export, out=job.out, rivals=rivals)


def _judge_in(game: Game, dataset: Dataset, job: Job) -> Judge:
    from npcbrain.training.cloning.judge import Judge  # loads Gymnasium

    return Judge(game, dataset, job.settings.seed, job.progress)


def _save_for_inspection(
    folder: Path, learned: Learned, brain: Brain, result: Fitted
) -> list[Brain]:
    """Writes what the audit and TensorBoard show beside the brain, and gives its rivals."""
    dataset, selected = learned.dataset, learned.selection
    held_out = np.ones(len(dataset), bool)
    held_out[selected.spec.rows] = False
    examples = findings.distinct_examples(
        remembering(dataset, brain.record), learned.pairs, held_out
    )
    examples.save(folder)
    if learned.recorded:
        _ending(dataset.moments).save(folder)
    if len(learned.data):
        write_summary(folder, brain.record, learned.data, selected, result)
    return _rivals(brain, examples, selected, learned.hardware.engine)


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
