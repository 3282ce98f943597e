"""A run that learns from examples, top to bottom: learn, meet the expectations, assess, save."""

from __future__ import annotations

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.examples import Examples, Excerpt
from npcbrain.results import Fitted
from npcbrain.tasks import findings
from npcbrain.tasks.dataset import SMALL_TABLE, Dataset
from npcbrain.tasks.task_writer import task_text
from npcbrain.training.assess import assess
from npcbrain.training.cloning import findings as cloning
from npcbrain.training.learning import learn
from npcbrain.training.refit import train_rivals
from npcbrain.training.repair.tables import repair_brain
from npcbrain.training.reporting.summary import write_summary
from npcbrain.training.run_folder import Job, begin, save
from npcbrain.training.run_folder import Run as Run
from npcbrain.training.selection import Selection
from npcbrain.training.settings import Settings
from npcbrain.training.thresholds import tapped_buttons

_RIVALS, _RIVAL_WEIGHTS = 3, 5000
_REPLAYED_ROWS = 3000


def train(dataset: Dataset, job: Job, of_rows: Fitted | None = None) -> Run:
    """`of_rows` is what is known of a designer's table, if the examples teach its open cells."""
    known = of_rows or Fitted()

    def start(dataset: Dataset, settings: Settings) -> None:
        text = task_text(dataset)
        known.sources = begin(job.folder, dataset.task, text, settings, bool(job.resume))

    learned = learn(
        dataset,
        job.settings,
        earlier=job.earlier,
        folder=job.folder,
        resume=job.resume,
        progress=job.progress,
        on_start=start,
    )
    dataset, settings, record = learned.dataset, learned.settings, learned.record
    data, selected, groups = learned.data, learned.selection, learned.groups
    earlier, played, recorded = learned.earlier, learned.played, learned.recorded
    brain, validated, proofs, unmet = repair_brain(
        record, dataset, data, selected, settings, bool(earlier), job.progress
    )

    pairs = findings.pair_rows(dataset, groups)
    contradictions, torn = findings.contradictions(dataset, groups, pairs)
    # A designer writes each state about once, and means every row.
    designed = not played and (len(dataset) <= SMALL_TABLE or len(dataset) < 2 * groups.max())
    result = Fitted(
        rows=known.rows or len(dataset),
        table=known.table,
        examples=known.examples,
        engine=learned.hardware.engine,
        hardware=learned.hardware.describe(),
        updates=learned.updates,
        split=learned.split.describe(len(selected.validated)) if selected.validated else None,
        thresholds=learned.thresholds,
        tapped=tapped_buttons(brain, dataset) if played else [],
        found=learned.found,
        sources=known.sources,
        earlier=str(earlier.path) if earlier else None,
        contradictions=contradictions,
        warnings=known.warnings + learned.warnings,
        **proofs,
    )
    if not played and settings.model.name != "risk":  # People vary, and a risk is a chance.
        result.warnings += torn
    assess(result, dataset, data, selected, brain, validated, recorded, designed)
    result.warnings += cloning.copying(dataset, result)
    solved = result.at_changes and (result.at_changes.accuracy or 0) > 0.97
    if recorded and not settings.model.is_given and not (earlier or solved or record.rows):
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
    rivals = _rivals(brain, examples, selected, learned.hardware.engine)
    return save(job.folder, brain, result, settings.export, out=job.out, rivals=rivals)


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
