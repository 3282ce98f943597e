"""`npcbrain init`."""

from pathlib import Path
from typing import Annotated

import typer

from npcbrain.brain.errors import UserError
from npcbrain.cli.common import note


def command(
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="TABLE... [task.FIELD=VALUE]...",
            help="Tables, and what cannot be inferred, such as task.target=action.",
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to write. Default: beside the table.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing file.")] = False,
) -> None:
    """Write a task file for a table, for you to add rules and ranges to."""
    from npcbrain.brain.files import write_atomically
    from npcbrain.cli.arguments import parse_request
    from npcbrain.cli.common import shell_path
    from npcbrain.tasks import findings
    from npcbrain.tasks.dataset import load_dataset
    from npcbrain.tasks.splits import group_rows
    from npcbrain.tasks.task import TASK_SUFFIXES, folder_name
    from npcbrain.tasks.task_writer import task_text

    request = parse_request(arguments)
    task = request.task
    if request.built_in and not out:
        raise UserError("Name the table to write a task for: npcbrain init moves.csv")
    dataset = load_dataset(task)
    if dataset.inferred:
        note("\n  ".join([f"Read {dataset.rows:,} rows, and inferred:", *dataset.inferred]))
    groups = group_rows(dataset.states)
    warnings = findings.table_warnings(dataset)
    warnings += findings.contradictions(dataset, groups, findings.pair_rows(dataset, groups))[1]
    out = out or task.paths()[0].with_name(f"{folder_name(task.name)}.yaml")
    if out.suffix.lower() not in TASK_SUFFIXES:
        raise UserError(f"A task file's name ends in .yaml, and {out} does not.")
    if out.exists() and not force:
        raise UserError(f"{out} exists already. Replace it with --force, or choose --out FILE.")
    write_atomically(out, task_text(dataset, out.resolve().parent))
    for warning in warnings:
        note(f"warning: {warning}")
    print(
        f"Wrote {out}. Check its ranges and add rules, then run: npcbrain train {shell_path(out)}"
    )
