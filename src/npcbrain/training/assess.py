"""How well a brain has learned its table: its scores beside the baselines, and warnings."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from npcbrain.audit.expectations import breaches
from npcbrain.audit.findings import counted
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import listing
from npcbrain.brain.fields import Flags, Indices
from npcbrain.brain.heads import sections
from npcbrain.brain.limits import SMALL_TABLE
from npcbrain.brain.scoring import Array, Score, score_changes, score_outputs, taken, wrong_rows
from npcbrain.results import Fitted
from npcbrain.tasks.baselines import baselines
from npcbrain.tasks.dataset import Dataset
from npcbrain.tasks.findings import contradictions, describe_state
from npcbrain.training.cloning import findings as cloning
from npcbrain.training.history import History
from npcbrain.training.learning import Learned
from npcbrain.training.selection import Selection
from npcbrain.training.thresholds import tapped_buttons

_NAMED_ROWS = 10
_LISTED_ROWS = 1000
_OFTEN = 10  # rows


class _Answers(NamedTuple):
    """What the nets decide in some rows of the table."""

    folds: list[tuple[Indices, Indices]]  # for each net, the rows that it learned and was asked
    rows: Indices  # all that were asked, rising
    outputs: Array

    def score(self, dataset: Dataset) -> Score:
        targets, weights = dataset.targets[self.rows], dataset.weights[self.rows]
        return score_outputs(dataset.head, targets, self.outputs, weights)

    def only(self, kept: Flags) -> _Answers:
        folds = [(learned, asked[kept[asked]]) for learned, asked in self.folds]
        within = kept[self.rows]
        return _Answers([f for f in folds if len(f[1])], self.rows[within], self.outputs[within])


def assess(result: Fitted, learned: Learned, brain: Brain, validated: list[Brain]) -> None:
    """Fills in the `result`. `validated` has a brain for each of the validated fits."""
    dataset, model = learned.dataset, learned.settings.model
    result.rows = result.rows or len(dataset)
    result.warnings += learned.warnings
    result.contradictions, torn = contradictions(dataset, learned.groups, learned.pairs)
    if learned.played:
        result.tapped = tapped_buttons(brain, dataset)
    elif model.name != "risk":  # People vary, and a risk is a chance.
        result.warnings += torn
    _note_the_fit(result, learned)
    _score(result, learned, brain, validated)
    result.warnings += cloning.copying(dataset, result)
    is_solved = result.at_changes and (result.at_changes.accuracy or 0) > 0.97
    is_settled = model.is_given or learned.earlier or is_solved or brain.record.rows
    if learned.recorded and not is_settled:
        result.warnings += cloning.advice(dataset, learned.settings.seed)


def _score(result: Fitted, learned: Learned, brain: Brain, validated: list[Brain]) -> None:
    """Scores come from the brain itself, as a game would run it, and not from the torch module."""
    dataset, data, selected = learned.dataset, learned.data, learned.selection
    head, rows, history = brain.record.head, selected.spec.rows, selected.history
    # A designer writes each state about once, and means every row.
    is_short = len(dataset) <= SMALL_TABLE or len(dataset) < 2 * learned.groups.max()
    designed = is_short and not learned.played
    if not len(rows):  # a risk neuron that was set by hand, with no table
        return
    outputs = taken(brain, dataset.states)
    meant = data.weights > 0  # [rows]: no `always` rule or expectation overrules it
    if brain.record.expectations:
        said, done = (breaches(brain.record, dataset.states, x) for x in (dataset.targets, outputs))
        meant &= ~(said & ~done).any(axis=1)

    answers = _Answers([(rows, rows)], rows, outputs[rows])
    result.train = score = answers.score(dataset)
    result.train_accuracy = score.accuracy
    if validated:
        answers = _held_out(dataset, selected, validated)
        result.validation = score = answers.score(dataset)
        result.validation_accuracy = score.accuracy
    elif len(wrong := np.flatnonzero(wrong_rows(head, dataset.targets, outputs) & meant)):
        result.unfitted = [dataset.table.short_place(row) for row in wrong[:_LISTED_ROWS]]
        by_chance = selected.spec.least_error is None and history.updates > 0
        if designed and not by_chance:
            result.warnings += [_name_unfitted(dataset, selected, wrong, outputs)]
            if not history.fits(selected.spec):
                count = f"{len(wrong):,} of the table's {len(dataset):,}"
                result.verdict = f"It gets {count} rows wrong."
    result.balanced_accuracy = score.balanced_accuracy

    boosts = zip(brain.output_names, data.boosts.tolist(), strict=True)
    result.weighted = {name: round(boost, 2) for name, boost in boosts if boost != 1}
    # Both weighting and a moved threshold give up plain accuracy for balanced accuracy.
    moved = any(getattr(output, "threshold", 0.5) != 0.5 for output in head.outputs)
    balanced = bool(result.weighted) or moved or learned.is_clone
    result.baselines = rivals = baselines(dataset, data.weights, answers.folds, balanced)
    if learned.recorded:
        follows = dataset.follows[answers.rows] & (np.diff(answers.rows, prepend=-2) == 1)
        targets = dataset.targets[answers.rows]
        repeating, result.at_changes = score_changes(head, targets, answers.outputs, follows)
        if repeating:
            rivals["repeat_last"] = repeating

    judged = answers.only(meant)
    if len(judged.rows) and not result.verdict:
        if len(judged.rows) < len(answers.rows):
            score = judged.score(dataset)
            rivals = rivals | baselines(dataset, data.weights, judged.folds, balanced)
        if learned.is_clone:  # Clones that play well are often below the other baselines.
            rivals = dict.fromkeys(("most_frequent", "best_column"), rivals["most_frequent"])
        result.verdict = below_baselines(score, rivals, balanced, bool(validated), designed)
        column = rivals["best_column"]
        is_matched = score.headline(balanced) <= column.headline(balanced) < 1
        if is_matched and not result.verdict and len(set(data.source)) > 1:
            result.warnings += [
                f"The brain does not beat the baseline of the column {column.column!r} alone, "
                "so the other inputs may not matter."
            ]
    result.warnings += _never_taken(dataset, outputs, meant)


def _held_out(dataset: Dataset, selected: Selection, validated: list[Brain]) -> _Answers:
    folds, outputs = [], []
    for (spec, _), brain in zip(selected.validated, validated, strict=True):
        assert spec.held_out is not None
        folds.append((spec.rows, spec.held_out))
        outputs.append(taken(brain, dataset.states[spec.held_out]))
    rows = np.concatenate([asked for _, asked in folds])
    order = np.argsort(rows)  # so that rows follow each other from one fold to the next
    return _Answers(folds, rows[order], np.concatenate(outputs)[order])


def below_baselines(
    own: Score, rivals: dict[str, Score], balanced: bool, held_out: bool, designed: bool
) -> str | None:
    """A sentence, unless it beats a constant answer and keeps up with the other baselines."""
    score, constant = own.headline(balanced), rivals["most_frequent"].headline(balanced)
    if score == 1:
        return None
    # A count of errors varies by its root from one draw of rows to the next.
    noise = ((1 - score) / own.rows) ** 0.5
    column, repeating = rivals["best_column"], rivals.get("repeat_last")
    if score <= constant + (0 if designed else noise):  # A designer's rows are no draw.
        rival, how = rivals["most_frequent"], "no better than always giving one answer"
    elif score < column.headline(balanced) - noise:
        rival, how = column, f"worse than the column {column.column!r} alone"
    # Players hold their keys, so even a good clone is a little below this baseline.
    elif repeating and score < (constant + repeating.headline(balanced)) / 2 - noise:
        rival, how = repeating, "far worse than repeating the last decision"
    else:
        return None
    return (
        f"It does {how}: on {'held-out rows' if held_out else 'its own rows'} it has "
        f"{own.text(balanced)}, against {rival.text(balanced)}. The table may need more rows, or "
        "inputs that explain the choice."
    )


def _note_the_fit(result: Fitted, learned: Learned) -> None:
    selected = learned.selection
    history, validated = selected.history, selected.validated
    result.engine, result.hardware = learned.hardware.engine, learned.hardware.describe()
    result.updates, result.thresholds = learned.updates, learned.thresholds
    result.found = learned.found
    result.earlier = str(learned.earlier.path) if learned.earlier else None
    if not len(selected.spec.rows):
        return
    result.split = learned.split.describe(len(validated)) if validated else None
    result.starts, result.search = selected.starts, selected.search
    result.epochs, result.kept_epoch = history.epoch, history.kept_epoch
    result.loss_before, result.loss_after = history.loss_before, _kept_loss(history)
    result.validated_nets = len(validated)
    result.retrained = bool(validated) and selected.spec.held_out is None
    result.curves = validated[0].history.curves if validated else history.curves
    result.saved_curves = history.curves if result.retrained else None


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
        if each.head.field != "picks"
        for warning in _unused(dataset, names[each.outputs], each.of(targets), each.of(outputs))
    ]


def _unused(dataset: Dataset, names: list[str], targets: Any, outputs: Any) -> list[str]:
    kind = "actions" if targets.ndim == 1 else "buttons" if targets.dtype == bool else "axes"
    if kind == "axes":
        still = (np.ptp(outputs, axis=0) == 0) & (np.ptp(targets, axis=0) > 0)
        fixed = [names[index] for index in np.flatnonzero(still)]
        return [f"The brain gives one value for {listing(fixed)} on every row."] if fixed else []
    wanted, given = (
        np.bincount(each, minlength=len(names)) if kind == "actions" else each.sum(axis=0)
        for each in (targets, outputs)
    )
    missing = np.flatnonzero((given == 0) & (wanted >= _OFTEN))
    if not len(missing):
        return []
    shares = listing(f"{names[i]} ({wanted[i] / len(dataset):.1%} of the rows)" for i in missing)
    advice = "The inputs may not tell when to."
    if kind == "actions" and sorted(names) == ["0", "1"]:
        advice += f" As a button it gets a fitted threshold: task.buttons={dataset.roles.label}"
    verb = "takes" if kind == "actions" else "presses"
    return [f"On the table's rows, the brain never {verb} {shares}. {advice}"]


def _name_unfitted(dataset: Dataset, selected: Selection, wrong: Indices, outputs: Any) -> str:
    lines = [
        f"\n  {dataset.table.short_place(row)}: {describe_state(dataset, row)}: the table says "
        f"{dataset.head.text(dataset.targets[row])}, the brain "
        f"{dataset.head.text(outputs[row])}"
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
        f"{counted(selected.starts, 'start')}. {advice}{''.join(lines)}"
    )
