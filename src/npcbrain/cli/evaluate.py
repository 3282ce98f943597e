"""`npcbrain evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from npcbrain.brain.errors import UserError
from npcbrain.cli.common import (
    BrainArgument,
    EncodingOption,
    JsonOption,
    SheetOption,
    note,
    print_json,
)

_OF_RECORDINGS = ("at_changes", "repeat_last")


def command(
    brain: BrainArgument,
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="States with the right answers.")],
    as_json: JsonOption = False,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
) -> None:
    """Score a brain against a table."""
    from npcbrain import Brain
    from npcbrain.brain.scoring import score_changes, score_outputs, taken
    from npcbrain.tasks.tables.moments import answered_rows
    from npcbrain.tasks.tables.states import open_table, played_states, targets_of, unfamiliar_rows

    loaded = Brain.load(brain)
    record = loaded.record
    rows = open_table(record, table, encoding, sheet)
    states, starts = played_states(loaded, rows)
    lag, asked = record.table.lag, answered_rows(starts, record.table.lag)
    if not len(asked):
        raise UserError(f"{table}: no episode is longer than the brain's lag of {lag} rows.")
    targets, outputs = targets_of(record, rows)[asked + lag], taken(loaded, states[asked])
    scores = score_outputs(record.head, targets, outputs)
    if record.memory or lag or record.table.episode:
        scores |= score_changes(record.head, targets, outputs, ~starts[asked])
    for warning in rows.warnings + unfamiliar_rows(record, rows, states):
        note(f"warning: {warning}")
    if lag:
        note(f"As in training, each decision is compared with the table's {lag} rows later.")
    if as_json:
        print_json(scores)
        return
    for label, part in (("", scores), *((f"{k} ", scores.get(k)) for k in _OF_RECORDINGS)):
        for key in ("rows", "accuracy", "balanced_accuracy", "r2"):
            if part and part.get(key) is not None:
                print(f"{label}{key}: {_cell(part[key])}")
    for group, part in scores.get("groups", {"": scores}).items():
        if "confusion" in part:
            owner = f" of {group}" * bool(group)
            print(f"confusion{owner} (a row per action in the table, a column per action taken):")
            _print_grid(part["names"], dict(zip(part["names"], part["confusion"], strict=True)))
    for parts in filter(None, map(scores.get, ("buttons", "axes"))):
        columns = list(next(iter(parts.values())))
        _print_grid(columns, {name: list(part.values()) for name, part in parts.items()})


def _print_grid(columns: list[str], body: dict[str, list[Any]]) -> None:
    grid = [["", *columns], *([name, *map(_cell, cells)] for name, cells in body.items())]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    for name, *cells in grid:
        print(" ", name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")


def _cell(value: Any) -> str:
    return "-" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)
