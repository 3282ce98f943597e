"""The run of a designer's table. Its rows are the program, so only what they leave open is learned.

Nothing here loads torch until a net is to be trained.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from npcbrain.audit.rows import check_rows
from npcbrain.brain.decision import open_to_net
from npcbrain.brain.errors import listing
from npcbrain.brain.fields import Flags
from npcbrain.brain.heads import Pick, axes_of, result_outputs
from npcbrain.brain.record import Learning, Record
from npcbrain.results import Fitted
from npcbrain.tasks.dataset import Dataset
from npcbrain.tasks.task_writer import task_text
from npcbrain.training.repair import meet_expectations
from npcbrain.training.run_folder import Job, Run, begin, save


def train(dataset: Dataset, job: Job) -> Run:
    record = dataset.record
    assert record.rows
    findings = check_rows(record)
    result = Fitted(rows=len(record.rows.rows), table=findings.as_dict())
    result.warnings = findings.warnings(holes=not len(dataset))
    is_open = findings.covered is False or any(cell.is_open for cell in record.rows.cells)
    is_open |= record.learns_picks

    teaching = _teaching(dataset) if is_open else np.zeros(len(dataset), bool)
    if teaching.any():
        with job.importing():
            from npcbrain.training import run
        result.examples = {"rows": len(dataset), "teaching": int(teaching.sum())}
        dataset.keep(teaching)
        return run.train(dataset, job, result)
    if len(dataset):
        result.warnings.append("None of the `examples` shows a choice that the table leaves open.")

    folder, settings = job.folder, job.settings
    result.sources = begin(folder, dataset.task, task_text(dataset), settings, bool(job.resume))
    if is_open:
        record = _with_untaught_net(dataset, job, result)
    elif job.names_model:
        with job.importing():
            from npcbrain.training.imitation import distilled
        record, result.agreement = distilled(record, settings, dataset.task, folder)
    else:
        record = without_net(record)
    brain, result.proofs, result.repair = met = meet_expectations(record, settings.train.repair)
    result.warnings = dataset.table.warnings + result.warnings + met.warnings
    rows = findings if brain.record.rows else None
    return save(folder, brain, result, settings.export, out=job.out, rows=rows)


def _with_untaught_net(dataset: Dataset, job: Job, result: Fitted) -> Record:
    """No example teaches it. It is the net of the earlier brain, or else one that guesses."""
    record = dataset.record
    assert record.rows
    if job.earlier and (kept := with_net_of(record, job.earlier.record)):
        result.earlier = str(job.earlier.path)
        return kept
    if (lines := record.rows.open_lines) or record.learns_picks:
        what = f"choose in line {listing(lines)}" if lines else "pick"
        result.warnings.append(
            f"Nothing teaches the net what to {what}, so it guesses. Name "
            "recordings under `examples`, or let it play with env=GAME."
        )
    with job.importing():
        from npcbrain.training.imitation import imitating
    record = imitating(record, job.settings, dataset.task, job.folder)
    record.settings["guesses"] = True  # so that play begins afresh
    return record


def without_net(record: Record) -> Record:
    """No net sees its values, so a range that was only guessed bounds nothing."""
    hidden = record.with_values([spec.model_copy(update={"net": False}) for spec in record.values])
    fields = {"model": "table", "learning": Learning(rule="cross_entropy", rate=0.01), "layers": ()}
    return Record.model_validate(dict(hidden) | fields)


def with_net_of(record: Record, earlier: Record) -> Record | None:
    """An edited table around a net that has learned already. None if that sees or does other
    things. The net's view of each value stays as it was."""
    then = {spec.name: spec for spec in earlier.values if spec.net}
    now = [spec for spec in record.values if spec.net]
    seen = [[(s.name, s.values, s.optional) for s in specs] for specs in (then.values(), now)]
    outputs = [[output.name for output in each.head.outputs] for each in (earlier, record)]
    if not earlier.layers or seen[0] != seen[1] or outputs[0] != outputs[1]:
        return None

    def as_seen(spec: Any) -> Any:
        view = ("offset", "factor", "steps", *(() if spec.declared else ("min", "max")))
        own = {field: getattr(then[spec.name], field) for field in view} if spec.net else {}
        return spec.model_copy(update=own)

    head = record.head
    if axes := axes_of(earlier.head):  # The net's outputs are scaled as they were.
        head = head.model_copy(update={"axes": axes})
    kept = "model", "learning", "settings", "summed"
    net = {field: getattr(earlier, field) for field in kept}
    record = record.with_layers(earlier.all_layers, earlier.item_depth)
    values = record.with_values([as_seen(spec) for spec in record.values])
    return Record.model_validate(dict(values) | net | {"head": head})


def _teaching(dataset: Dataset) -> Flags:
    """[rows]: the examples in which the net has a say, and what was done is among its choices."""
    open_, targets = open_to_net(dataset.record, dataset.states), dataset.targets
    teaches, fits = np.zeros(len(dataset), bool), np.ones(len(dataset), bool)
    results = targets[:, None] if targets.ndim == 1 else targets
    for taken, (head, own) in zip(results.T, result_outputs(dataset.head), strict=True):
        has_say = open_[:, own].any(axis=1)
        if isinstance(head, Pick):
            has_say &= (taken >= 0) & (not head.least)
        teaches |= has_say
        if head.exclusive:
            fits &= ~has_say | open_[np.arange(len(taken)), own.start + taken.astype(int)]
    return teaches & fits
