"""`npcbrain evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from npcbrain.cli.common import (
    BrainArgument,
    EncodingOption,
    JsonOption,
    SheetOption,
    note,
    print_json,
)


def command(
    brain: BrainArgument,
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="States with the right answers.")],
    as_json: JsonOption = False,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
) -> None:
    """Score a brain against a table."""
    from npcbrain import Brain
    from npcbrain.brain.scoring import score
    from npcbrain.tasks.tables.states import open_table, states_of, targets_of, unfamiliar_rows

    loaded = Brain.load(brain)
    rows = open_table(loaded.record, table, encoding, sheet)
    states = states_of(loaded.record, rows)
    scores = score(loaded, states, targets_of(loaded.record, rows))
    for warning in rows.warnings + unfamiliar_rows(loaded.record, rows, states):
        note(f"warning: {warning}")
    if as_json:
        print_json(scores)
        return
    for key in ("rows", "accuracy", "balanced_accuracy", "r2"):
        if scores.get(key) is not None:
            print(f"{key}: {_cell(scores[key])}")
    if "confusion" in scores:
        print("confusion (a row per action in the table, a column per action taken):")
        columns, body = (
            scores["names"],
            dict(zip(scores["names"], scores["confusion"], strict=True)),
        )
    else:
        parts = scores[loaded.kind]
        columns = list(next(iter(parts.values())))
        body = {name: list(part.values()) for name, part in parts.items()}
    grid = [["", *columns], *([name, *map(_cell, cells)] for name, cells in body.items())]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    for name, *cells in grid:
        print(" ", name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")


def _cell(value: Any) -> str:
    return "-" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)
