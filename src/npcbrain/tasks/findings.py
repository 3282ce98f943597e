"""What is worth knowing about a table before any net is trained."""

from __future__ import annotations

import unicodedata

import numpy as np

from npcbrain.brain.decision import overruled_rows
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.examples import Examples
from npcbrain.brain.fields import Flags, Floats, Indices, fold
from npcbrain.brain.heads import result_sections
from npcbrain.brain.limits import MAX_EXAMPLES, SMALL_TABLE
from npcbrain.brain.lists import described, value_text
from npcbrain.tasks.dataset import Dataset
from npcbrain.tasks.outputs import group_entry, offer_of_target
from npcbrain.tasks.roles import is_named_later
from npcbrain.tasks.splits import group_rows

_SHOWN = 5
_TELLING_ROWS = 20  # With fewer, two columns may well be equal by chance.
_IGNORE = "with `ignore:` in the task, or task.ignore=[NAME]."


def describe_state(dataset: Dataset, row: int) -> str:
    pairs = described(dataset.record, dataset.states[row]).items()
    return listing((f"{name}={value_text(value)}" for name, value in pairs), 8)


def table_warnings(dataset: Dataset) -> list[str]:
    """All that the reader, the targets and the inputs give cause for."""
    found = {
        "These count as different values: {}. If they are one, spell them alike.": _lookalikes(
            dataset
        )
    }
    if len(dataset) and not dataset.record.rows:
        found = _of_targets(dataset) | _of_inputs(dataset) | found
    return dataset.table.warnings + [
        text.format(listing(names)) for text, names in found.items() if names
    ]


def _lookalikes(dataset: Dataset) -> list[str]:
    """`flee.` or full-width letters beside `flee`, unless the task declares both."""
    columns = {
        spec.name: spec.values for spec in dataset.inputs if not (spec.declared or spec.item)
    }
    for name, head, _, _ in result_sections(dataset.head):
        if not group_entry(dataset.task, name).actions:
            columns[name] = tuple(head.names)
    pairs = []
    for column, labels in columns.items():
        firsts: dict[str, str] = {}
        for label in labels:
            core = fold(unicodedata.normalize("NFKC", label)).strip(".,;。'\"\u200b")
            if core and firsts.setdefault(core, label) != label:
                pairs.append(f"{firsts[core]!r} and {label!r} in {column}")
    return pairs


def _of_targets(dataset: Dataset) -> dict[str, list[str]]:
    """By warning, what it is about. Refuses a table with nothing to learn."""
    head, targets = dataset.head, dataset.targets
    if (targets == targets[0]).all() and (len(head.names) == 1 or not dataset.task.actions):
        offer = offer_of_target(dataset.task, dataset.roles, dataset.inputs, head)
        raise UserError(
            f"{dataset.table.paths[0]}: the target {listing(dataset.roles.targets)} is constant: "
            f"it never changes from {head.text(targets[0])}, so there is nothing to learn. Record "
            "some variety, or name the right column with task.target=COLUMN (several with "
            "task.buttons=[A,B] or task.axes=[A,B])." + (f" Here, {offer}." if offer else "")
        )
    unused, fixed = [], []
    taken = {
        *np.flatnonzero(head.taken(targets).any(axis=0)),
        *(rule.then for rule in dataset.record.always),
    }
    for section in result_sections(head):
        if section.head.field == "actions":
            unused += [
                name
                for n, name in enumerate(head.names[section.outputs], section.outputs.start)
                if n not in taken
            ]
        elif section.name in dataset.roles.targets and len(np.unique(section.of(targets))) == 1:
            fixed.append(section.name)
    overruled = np.flatnonzero(overruled_rows(dataset.record, dataset.states, targets))
    return {
        "No row takes {}, so the brain cannot learn when to.": unused,
        "These targets are constant in the table: {}.": fixed,
        f"An `always` rule overrules {len(overruled):,} row{'' if len(overruled) == 1 else 's'}, "
        "which the net does not learn: {}.": list(
            map(dataset.table.short_place, overruled[:_SHOWN])
        ),
    }


def _of_inputs(dataset: Dataset) -> dict[str, list[str]]:
    """By warning, the inputs that never change, give the answer away, or only tell rows apart."""
    table, roles, known = dataset.table, dataset.roles, dataset.values()
    ends = zip(dataset.record.values, known.min(axis=0), known.max(axis=0), strict=True)
    fixed = [f"{s.name}={s.display(low)}" for s, low, high in ends if low == high and s.width]
    if dataset.head.exclusive and not roles.label:
        targets = dict(zip(dataset.head.names, dataset.head.marks(dataset.targets).T, strict=True))
    else:
        targets = {
            roles.groups.get(s.name, [s.name])[0]: s.of(dataset.targets).ravel()
            for s in result_sections(dataset.head)
        }
    given = dataset.record.given
    inputs, last = dataset.states[:, : len(given)], max(map(table.index, roles.targets))
    copies, ids, later = [], [], []
    for spec, column in zip(given, inputs.T, strict=True):
        is_after = table.has(spec.name) and table.index(spec.name) > last
        if is_named_later(spec.name, table.names) or (
            is_after and _foretells(column[:500], inputs[:500])
        ):
            later.append(spec.name)
        if spec.net and len(dataset) >= _TELLING_ROWS and np.ptp(column):
            for name, target in targets.items():
                if np.array_equal(column[:256], target[:256]) and np.array_equal(column, target):
                    copies.append(f"{spec.name} copies {name}")
            if len(spec.values) > len(dataset) / 2 or (np.diff(column) == 1).all():
                ids.append(spec.name)
    return {
        "These inputs are constant in the table, so the brain cannot learn what they mean: {}. Add "
        f"rows where they differ, or leave them out {_IGNORE}": fixed if len(dataset) > 1 else [],
        "An input copies a target: {}. Unless the game knows it before it decides, the scores "
        f"flatter the brain; leave it out {_IGNORE}": copies,
        f"{{}} looks like an id or a note, not an input. Leave it out {_IGNORE}": ids,
        "These inputs seem to follow the decision: {}. A game does not know them when it decides, "
        f"so the scores flatter the brain. Leave them out {_IGNORE}": later,
    }


def _foretells(column: Floats, states: Floats) -> bool:
    """Whether an input takes this one's value a row later, in most rows where it differed."""
    pending = states[:-1] != column[:-1, None]  # [rows - 1, inputs]
    taken, asked = (pending & (states[1:] == column[:-1, None])).sum(axis=0), pending.sum(axis=0)
    return len(np.unique(column)) > 3 and bool(((asked >= 10) & (taken >= 0.7 * asked)).any())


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
            f"{dataset.head.text(dataset.targets[row])} ({dataset.table.short_place(row)})"
            for row in rows
        ]
        lines.append(f"\n  {describe_state(dataset, rows[0])}: {' but '.join(answers[:4])}")
    warning = (
        f"Rows contradict each other in {len(torn):,} state{'' if len(torn) == 1 else 's'} "
        f"({np.isin(groups, torn).sum():,} rows), where a brain can follow only one side:"
    )
    return len(torn), [warning + "".join(lines)] if lines else []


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
        label_column=table.own_name(dataset.roles.label) if dataset.roles.label else None,
        distinct=len(firsts),
    )
