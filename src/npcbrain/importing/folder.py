"""The run folder of an import."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.examples import EXAMPLES_FILE, EXCERPT_FILE
from npcbrain.brain.files import write_atomically
from npcbrain.brain.record import Record
from npcbrain.brain.storage import (
    BRAIN_FILE,
    CONFIG_FILE,
    LATEST,
    METRICS_FILE,
    REPORT_FILE,
    TASK_FILE,
    find_brain,
    read_record,
    write_record,
)
from npcbrain.export.origin import digest, is_generic, origin_of
from npcbrain.report import write_report
from npcbrain.tasks.task import folder_name
from npcbrain.training.run_folder import mark_latest, stale_exports

CARRIED = (TASK_FILE, EXAMPLES_FILE, EXCERPT_FILE)  # from the run of a brain that is made over


def check_folder(folder: Path, source: Path | None, task: Path | None) -> None:
    """Only an earlier import is replaced, and never the brain that this one starts from."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. --out names a folder.")
    if source and source.resolve() == (folder / BRAIN_FILE).resolve():
        raise UserError(f"That would overwrite {source}. Name another folder with --out.")
    files = (
        folder / name for name in (BRAIN_FILE, METRICS_FILE, REPORT_FILE, CONFIG_FILE, *CARRIED)
    )
    found = [file.name for file in files if file.exists() and not (task and file.samefile(task))]
    metrics = folder / METRICS_FILE
    ours = metrics.is_file() and metrics.read_bytes().startswith(b'{\n "imported":')
    if found and not ours:
        raise UserError(
            f"Importing into {folder} would overwrite {listing(found)}, which no import wrote. "
            "Name a new or empty folder with --out."
        )


def origin_for(source: Path, name: str, sizes: object, out: Path | None) -> str:
    """A retrained policy keeps its origin. It replaces the import in `out`, or follows one of the
    same file; or it has the same `sizes`, and the same path or a name that says something."""
    with suppress(UserError, OSError, ValueError, KeyError, TypeError):
        earlier = find_brain(out or Path("outputs", folder_name(name), LATEST))
        file = json.loads(earlier.with_name(METRICS_FILE).read_bytes())["imported"]["file"]
        if (out or source.samefile(file)) and (origin := origin_of(read_record(earlier))):
            return origin
    return digest(str(source.resolve()) if is_generic(name) else "", sizes)


def write_folder(
    folder: Path, record: Record, metrics: dict[str, Any], files: Mapping[str, bytes]
) -> list[str]:
    """Gives warnings. `metrics` begins with the key `imported`, which marks the folder."""
    write_atomically(
        folder / METRICS_FILE, json.dumps(metrics, indent=1, ensure_ascii=False) + "\n"
    )
    for name in CARRIED:
        if name in files:
            write_atomically(folder / name, files[name])
        elif name != TASK_FILE:
            (folder / name).unlink(missing_ok=True)
    write_record(record, folder / BRAIN_FILE)
    write_report(folder)
    return mark_latest(folder, record.name) + stale_exports(folder, [])
