"""Arguments and output that commands share."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

BrainArgument = Annotated[
    Path,
    typer.Argument(metavar="BRAIN", help="A brain.json, its run folder, or outputs/<task>/latest."),
]
EncodingOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The table's encoding. Default: that of the brain's table."),
]
SheetOption = Annotated[str | None, typer.Option(metavar="NAME", help="The workbook's sheet.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=2, ensure_ascii=False, allow_nan=False))


def note(text: str) -> None:
    """Progress and warnings go to stderr, so that stdout holds only the result."""
    print(text, file=sys.stderr)


def describe_error(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)


def shell_word(text: str) -> str:
    return subprocess.list2cmdline([text]) if os.name == "nt" else shlex.quote(text)


def shell_path(path: Path) -> str:
    """Short, and ready to paste."""
    here = Path.cwd()
    return shell_word(str(path.relative_to(here) if path.is_relative_to(here) else path))
