"""What is worth knowing about a table before any net is trained."""

from __future__ import annotations

import unicodedata
from typing import Any

import numpy as np

from npcbrain.brain.decision import overruled_rows
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.examples import Examples
from npcbrain.brain.fields import Flags, Indices, fold, shortest
from npcbrain.brain.heads import ChoiceHead, result_names, sections
from npcbrain.brain.limits import MAX_EXAMPLES
from npcbrain.tasks.dataset import SMALL_TABLE, Dataset, offer_of_target
from npcbrain.tasks.hindsight import later_inputs
from npcbrain.tasks.splits import group_rows

_SHOWN = 5
_IGNORE = "with `ignore:` in the task, or task.ignore=[NAME]."
_TELLING_ROWS = 20  # With fewer, two columns may well be equal by chance.


def describe_state(dataset: Dataset, row: int) -> str:
    pairs = zip(dataset.record.state, dataset.states[row], strict=True)
    return listing((f"{spec.name}={spec.display(value)}" for spec, value in pairs), 8)


def describe_output(dataset: Dataset, output: Any) -> str:
    words = []
    for section in sections(dataset.head):
        names, own = [each.name for each in section.head.outputs], section.of(np.array([output]))[0]
        if isinstance(section.head, ChoiceHead):
            words.append(names[own])
        elif section.head.kind == "axes":
            words.append(listing(f"{n}={shortest(x):g}" for n, x in zip(names, own, strict=True)))
        else:
            words.append("+".join(np.array(names)[own]) or "no button")
    return ", ".join(words)


def table_warnings(dataset: Dataset) -> list[str]:
    """All that the reader, the targets and the inputs give cause for."""
    if not len(dataset) or dataset.record.rows:
        return list(dataset.table.warnings)
    found = dataset.table.warnings + check_targets(dataset) + check_inputs(dataset)
    if len(rows := np.flatnonzero(overruled_rows(dataset.record, dataset.states, dataset.targets))):
        found.append(
            f"An `always` rule overrules {len(rows):,} row{'s' * (len(rows) != 1)}, which the net "
            f"does not learn: {'; '.join(map(dataset.table.short_place, rows[:_SHOWN]))}."
        )
    return found


def check_targets(dataset: Dataset) -> list[str]:
    """Refuses a table with nothing to learn, and warns of outputs that never change."""
    targets, names = dataset.targets, [output.name for output in dataset.head.outputs]
    constant = (targets == targets[0]).all(axis=0)
    if constant.all() and (len(names) == 1 or not dataset.task.actions):
        offer = offer_of_target(dataset.task, dataset.roles, dataset.inputs, names)
        raise UserError(
            f"{dataset.table.paths[0]}: the target {listing(dataset.roles.targets)} is constant: "
            f"it never changes from {describe_output(dataset, targets[0])}, so there is nothing to "
            "learn. Record some variety, or name the right column with task.target=COLUMN (several "
            "with task.buttons=[A,B] or task.axes=[A,B])." + f" Here, {offer}." * bool(offer)
        )
    unused, fixed, insisted = [], [], {always.then for always in dataset.record.always}
    for section in sections(dataset.head):
        own = section.of(targets)
        for index, output in enumerate(range(len(names))[section.outputs]):
            if own.ndim == 1 and output not in insisted and not (own == index).any():
                unused.append(names[output])
            elif own.ndim == 2 and (own[:, index] == own[0, index]).all():
                fixed.append(names[output])
    found = [f"No row takes {listing(unused)}, so the brain cannot learn when to."] * bool(unused)
    return found + [f"These targets are constant in the table: {listing(fixed)}."] * bool(fixed)


def check_inputs(dataset: Dataset) -> list[str]:
    """Warns of inputs that never change, give the answer away, or only tell rows apart."""
    later = later_inputs(dataset)
    hindsight = (
        f"These inputs seem to follow the decision: {listing(later)}. A game does not know them "
        "when it decides, so the scores flatter the brain. Leave them out with `ignore:` in the "
        f"task, or task.ignore=[{','.join(later)}]."
    )
    found = _constant_inputs(dataset) + _telltale_inputs(dataset) + _lookalikes(dataset)
    return found + [hindsight] * bool(later)


def _lookalikes(dataset: Dataset) -> list[str]:
    """`flee.` or full-width letters beside `flee`, unless the task declares both."""
    columns = {spec.name: spec.values for spec in dataset.inputs if not spec.declared}
    if dataset.roles.labelled and not dataset.task.actions:
        columns[dataset.roles.targets[0]] = tuple(
            a.name for a in sections(dataset.head)[0].head.outputs
        )
    pairs = []
    for column, labels in columns.items():
        firsts: dict[str, str] = {}
        for label in labels:
            core = fold(unicodedata.normalize("NFKC", label)).strip(".,;。'\"\u200b")
            if core and firsts.setdefault(core, label) != label:
                pairs.append(f"{firsts[core]!r} and {label!r} in {column}")
    warning = (
        f"These count as different values: {listing(pairs)}. If they are one, spell them alike."
    )
    return [warning] * bool(pairs)


def _constant_inputs(dataset: Dataset) -> list[str]:
    if len(dataset) < 2:
        return []
    columns = zip(
        dataset.record.values, (known := dataset.values()).min(0), known.max(0), strict=True
    )
    fixed = [
        f"{spec.name}={spec.display(low)}"
        for spec, low, high in columns
        if low == high and spec.net
    ]
    warning = (
        f"These inputs are constant in the table, so the brain cannot learn what they mean: "
        f"{listing(fixed)}. Add rows where they differ, or leave them out {_IGNORE}"
    )
    return [warning] * bool(fixed)


def _telltale_inputs(dataset: Dataset) -> list[str]:
    if len(dataset) < _TELLING_ROWS:
        return []
    names = [output.name for output in dataset.head.outputs]
    targets, copies, ids = dataset.targets, [], []
    if targets.ndim == 1:
        columns = {dataset.roles.targets[0]: targets}
        if not dataset.roles.labelled:
            columns = {name: targets == index for index, name in enumerate(names)}
    else:
        columns = dict(zip(result_names(dataset.head), targets.T, strict=True))
    varying = {name: column for name, column in columns.items() if (column != column[0]).any()}
    for spec, values in zip(dataset.inputs, dataset.states.T, strict=False):
        if not spec.net:
            continue
        for name, column in varying.items():
            if np.array_equal(values[:256], column[:256]) and np.array_equal(values, column):
                copies.append(f"{spec.name} copies {name}")
        if len(spec.values) > len(dataset) / 2 or (np.diff(values) == 1).all():
            ids.append(spec.name)
    leak = (
        f"An input copies a target: {listing(copies)}. Unless the game knows it before it decides, "
        f"the scores flatter the brain; leave it out {_IGNORE}"
    )
    numbering = f"{listing(ids)} looks like an id or a note, not an input. Leave it out {_IGNORE}"
    return [leak] * bool(copies) + [numbering] * bool(ids)


def pair_rows(dataset: Dataset, groups: Indices) -> Indices:
    """Like `groups`, but rows must agree in their target too."""
    return group_rows(np.column_stack([groups, dataset.targets]))


def contradictions(dataset: Dataset, groups: Indices, pairs: Indices) -> tuple[int, list[str]]:
    """How many states have more than one answer. A designer is warned, with the first few."""
    if dataset.roles.axes:  # A hand never holds a stick the same way twice.
        return 0, []
    firsts = np.unique(pairs, return_index=True)[1]
    torn = np.flatnonzero(np.bincount(groups[firsts]) > 1)
    # A player does not do the same every time, so only a designer can contradict themselves.
    if dataset.task.is_recording or dataset.record.memory or len(dataset) > SMALL_TABLE:
        return len(torn), []
    lines = []
    for group in torn[:_SHOWN]:
        rows = firsts[groups[firsts] == group]
        answers = [
            f"{describe_output(dataset, dataset.targets[row])} ({dataset.table.short_place(row)})"
            for row in rows
        ]
        lines.append(f"\n  {describe_state(dataset, rows[0])}: {' but '.join(answers[:4])}")
    warning = (
        f"Rows contradict each other in {len(torn):,} state{'s' * (len(torn) != 1)} "
        f"({np.isin(groups, torn).sum():,} rows), where a brain can follow only one side:"
    )
    return len(torn), [warning + "".join(lines)] * bool(len(torn))


def distinct_examples(dataset: Dataset, pairs: Indices, held_out: Flags) -> Examples:
    """All distinct rows, or an even sample of them past the cap."""
    firsts = np.unique(pairs, return_index=True)[1]
    kept = np.unique(np.linspace(0, len(firsts) - 1, min(len(firsts), MAX_EXAMPLES)).round())
    rows, table = firsts[kept.astype(np.int64)], dataset.table
    return Examples(
        states=dataset.states[rows],
        targets=dataset.targets[rows],
        counts=np.bincount(pairs)[pairs[rows]],
        weights=np.bincount(pairs, dataset.weights)[pairs[rows]].astype(np.float32),
        files=table.files[rows],
        lines=table.lines[rows],
        held_out=np.bincount(pairs, ~held_out)[pairs[rows]] == 0,
        file_names=tuple(path.name for path in table.paths),
        columns=tuple(table.names),
        label_column=dataset.layout.target and table.own_name(dataset.layout.target),
        distinct=len(firsts),
    )
