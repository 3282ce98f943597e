"""The run folder of an import."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.examples import EXAMPLES_FILE, EXCERPT_FILE
from npcbrain.brain.files import write_atomically
from npcbrain.brain.storage import (
    BRAIN_FILE,
    CONFIG_FILE,
    LATEST,
    METRICS_FILE,
    REPORT_FILE,
    TASK_FILE,
    find_brain,
    read_record,
)
from npcbrain.export.origin import digest, is_generic, origin_of
from npcbrain.results import Imported, read_result
from npcbrain.tasks.task import folder_name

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
    if found and not _import_at(folder / BRAIN_FILE):
        raise UserError(
            f"Importing into {folder} would overwrite {listing(found)}, which no import wrote. "
            "Name a new or empty folder with --out."
        )


def _import_at(brain_file: Path) -> Imported | None:
    with suppress(UserError):
        if isinstance(result := read_result(brain_file), Imported):
            return result
    return None


def origin_for(source: Path, name: str, sizes: object, out: Path | None) -> str:
    """A retrained policy keeps its origin. It replaces the import in `out`, or follows one of the
    same file; or it has the same `sizes`, and the same path or a name that says something."""
    with suppress(UserError, OSError, ValueError, KeyError, TypeError):
        earlier = find_brain(out or Path("outputs", folder_name(name), LATEST))
        imported = _import_at(earlier)
        is_successor = imported and (out or source.samefile(imported.imported["file"]))
        if is_successor and (origin := origin_of(read_record(earlier))):
            return origin
    return digest(str(source.resolve()) if is_generic(name) else "", sizes)


def carry(folder: Path, files: Mapping[str, bytes]) -> None:
    for name in CARRIED:
        if name in files:
            write_atomically(folder / name, files[name])
        elif name != TASK_FILE:
            (folder / name).unlink(missing_ok=True)
