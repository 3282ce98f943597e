"""The figures and warnings of a finished run: the content of `metrics.json`."""

from __future__ import annotations

from typing import Any

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import listing
from npcbrain.brain.fields import Flags, Indices
from npcbrain.brain.heads import sections
from npcbrain.brain.scoring import score_changes, score_outputs, taken, wrong_rows
from npcbrain.tasks.baselines import baselines, headline
from npcbrain.tasks.dataset import Dataset
from npcbrain.tasks.findings import describe_output, describe_state
from npcbrain.training.data import TrainingData
from npcbrain.training.history import History
from npcbrain.training.repair.run import breaking
from npcbrain.training.reporting.verdict import below_baselines
from npcbrain.training.selection import Selection

_NAMED_ROWS = 10
_LISTED_ROWS = 1000
_OFTEN = 10  # rows


def assess(
    dataset: Dataset,
    data: TrainingData,
    selected: Selection,
    brain: Brain,
    validated: list[Brain],
    recorded: bool,
    designed: bool,
) -> dict[str, Any]:
    """Scores come from the brain itself, as a game would run it, and not from the torch module.
    `validated` has a brain for each of `selected.validated`."""
    head, rows = brain.record.head, selected.spec.rows
    if not len(rows):  # a risk neuron that was set by hand, with no table
        nothing = (
            "verdict",
            "train_accuracy",
            "loss_before",
            "loss_after",
            "train",
            "validation",
            "baselines",
        )
        return dict.fromkeys(nothing) | {"search": [], "curves": {}, "warnings": []}
    everywhere = taken(brain, dataset.states)
    outputs = everywhere[rows]
    train = score_outputs(head, dataset.targets[rows], outputs, dataset.weights[rows])
    meant = data.weights > 0  # [rows]: no `always` rule or expectation overrules it
    if brain.record.expectations:
        said, done = (
            breaking(brain.record, dataset.states, x) for x in (dataset.targets, everywhere)
        )
        meant &= ~(said & ~done).any(axis=1)
    warnings, unfitted, verdict = [], [], None
    if not selected.validated and dataset.roles.kind != "axes":
        wrong = np.flatnonzero(wrong_rows(head, dataset.targets, outputs) & meant)
        unfitted = [dataset.table.short_place(row) for row in wrong[:_LISTED_ROWS]]
        by_chance = selected.spec.least_error is None and selected.history.updates > 0
        if len(wrong) and designed and not by_chance:
            warnings.append(_name_unfitted(dataset, selected, wrong, outputs))
            if not selected.history.fits(selected.spec):
                verdict = f"It gets {len(wrong):,} of the table's {len(dataset):,} rows wrong."

    pairs, answers, validation, held, given = [], [], None, rows, outputs
    for (spec, _), blind in zip(selected.validated, validated, strict=True):
        assert spec.held_out is not None
        pairs.append((spec.rows, spec.held_out))
        answers.append(taken(blind, dataset.states[spec.held_out]))
    if pairs:
        held = np.concatenate([held for _, held in pairs])
        order = np.argsort(held)  # so that rows follow each other from one fold to the next
        held, given = held[order], np.concatenate(answers)[order]
        validation = score_outputs(head, dataset.targets[held], given, dataset.weights[held])

    weighted = {
        n: round(float(b), 2)
        for n, b in zip(brain.output_names, data.boosts, strict=True)
        if b != 1
    }
    # Both weighting and a moved threshold give up plain accuracy for balanced accuracy.
    balanced = bool(weighted) or any(getattr(o, "threshold", 0.5) != 0.5 for o in head.outputs)
    plain = baselines(dataset, data.weights, pairs or [(rows, rows)], balanced)
    changes = {}
    if recorded:
        follows = dataset.follows[held] & (np.diff(held, prepend=-2) == 1)
        changes = score_changes(head, dataset.targets[held], given, follows)
        plain |= {key: changes.pop(key) for key in ["repeat_last"] if key in changes}
    if (judged := meant[held]).any():
        own, rivals = validation or train, plain
        if not judged.all():
            rest = held[judged]
            own = score_outputs(head, dataset.targets[rest], given[judged], dataset.weights[rest])
            parts = [(a, b[meant[b]]) for a, b in pairs or [(rows, rows)] if meant[b].any()]
            rivals = plain | baselines(dataset, data.weights, parts, balanced)
        verdict = verdict or below_baselines(own, rivals, balanced, bool(pairs), designed)
        column = rivals["best_column"]
        matched = headline(own, balanced) <= headline(column, balanced) < 1
        if matched and not verdict and len(set(data.source)) > 1:
            warnings.append(
                f"The brain does not beat the baseline of the column {column['column']!r} alone, "
                "so the other inputs may not matter."
            )
    warnings += _never_taken(dataset, everywhere, meant)
    retrained = bool(pairs) and selected.spec.held_out is None
    shown = selected.validated[0].history if selected.validated else selected.history
    return {
        "verdict": verdict,
        "train_accuracy": train["accuracy"],
        "validation_accuracy": validation and validation["accuracy"],
        "balanced_accuracy": (validation or train)["balanced_accuracy"],
        "loss_before": selected.history.loss_before,
        "loss_after": _kept_loss(selected.history),
        "starts": selected.starts,
        "epochs": selected.history.epoch,
        "kept_epoch": selected.history.kept_epoch,
        "retrained": retrained,
        "validated_nets": len(pairs),
        "train": train,
        "validation": validation,
        "baselines": plain,
        **changes,
        "weighted": weighted,
        "unfitted": unfitted,
        "search": selected.search,
        "curves": shown.curves,
        "saved_curves": selected.history.curves if retrained else None,
        "warnings": warnings,
    }


def _kept_loss(history: History) -> float:
    """From the curve, so that it is of the same rows or cases as `loss_before`."""
    points = zip(history.curves.get("epoch", ()), history.curves.get("train_loss", ()), strict=True)
    return dict(points).get(history.kept_epoch, history.train.loss)


def _never_taken(dataset: Dataset, outputs: Any, meant: Flags) -> list[str]:
    """A warning of the outputs that the table shows often enough, and the brain never gives."""
    names, targets = [output.name for output in dataset.head.outputs], dataset.targets[meant]
    if not len(targets):
        return []
    return [
        warning
        for each in sections(dataset.head)
        for warning in _unused(dataset, names[each.outputs], each.of(targets), each.of(outputs))
    ]


def _unused(dataset: Dataset, names: list[str], targets: Any, outputs: Any) -> list[str]:
    kind = "actions" if targets.ndim == 1 else "buttons" if targets.dtype == bool else "axes"
    if kind == "axes":
        still = (np.ptp(outputs, axis=0) == 0) & (np.ptp(targets, axis=0) > 0)
        fixed = [names[index] for index in np.flatnonzero(still)]
        return [f"The brain gives one value for {listing(fixed)} on every row."] * bool(fixed)
    wanted, given = (
        np.bincount(each, minlength=len(names)) if kind == "actions" else each.sum(axis=0)
        for each in (targets, outputs)
    )
    missing = np.flatnonzero((given == 0) & (wanted >= _OFTEN))
    shares = listing(f"{names[i]} ({wanted[i] / len(dataset):.1%} of the rows)" for i in missing)
    advice = "The inputs may not tell when to."
    if kind == "actions" and sorted(names) == ["0", "1"]:
        advice += f" As a button it gets a fitted threshold: task.buttons={dataset.layout.target}"
    verb = "takes" if kind == "actions" else "presses"
    return [f"On the table's rows, the brain never {verb} {shares}. {advice}"] * bool(len(missing))


def _name_unfitted(dataset: Dataset, selected: Selection, wrong: Indices, outputs: Any) -> str:
    lines = [
        f"\n  {dataset.table.short_place(row)}: {describe_state(dataset, row)}: the table says "
        f"{describe_output(dataset, dataset.targets[row])}, the brain "
        f"{describe_output(dataset, outputs[row])}"
        for row in wrong[:_NAMED_ROWS]
    ]
    if len(wrong) > _NAMED_ROWS:
        lines.append(
            f"\n  also lines {listing(dataset.table.lines[wrong[_NAMED_ROWS:]][:500], 20)}"
        )
    advice = "Try more hidden units (model.hidden=[32]) or more epochs (train.epochs=)."
    if selected.history.fits(selected.spec):
        advice = "Other rows contradict them: mend the table."
    elif selected.spec.settings.model.weights is not None:
        advice = "Change the weights or the threshold, or leave them out to have them learned."
    elif selected.spec.settings.model.name in ("competitive", "risk"):
        advice = "One layer draws only straight borders: try model=mlp."
    return (
        f"The table could not be fitted: {len(wrong):,} of {len(dataset):,} rows are wrong after "
        f"{selected.starts} start{'s' * (selected.starts != 1)}. {advice}{''.join(lines)}"
    )
