"""Finding, reading and writing `brain.json`."""

import json
import os
import re
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from npcbrain.brain.errors import UserError, explain_invalid
from npcbrain.brain.files import write_atomically
from npcbrain.brain.limits import MAX_BRAIN_BYTES
from npcbrain.brain.record import FORMAT, VERSION, Record

BRAIN_FILE = "brain.json"
LATEST = "latest"
SIDES = "sides"  # in a run's folder: a folder for each further brain that it learned
# What a run keeps beside it.
METRICS_FILE, REPORT_FILE = "metrics.json", "report.html"
TASK_FILE, CONFIG_FILE, CHECKPOINT_FILE = "task.yaml", "config.yaml", "last.ckpt"


def find_run_file(path: str | os.PathLike[str], name: str, what: str) -> Path:
    """The file that a path means: itself, a run folder's `name`, or that of the latest run."""
    given = Path(path)
    file = given / name if given.is_dir() or given.name == LATEST else given
    if not file.exists() and file.parent.name == LATEST:
        # Windows gives most users no symbolic links, so `latest` need not exist.
        runs = file.parent.parent.glob(f"*/{file.name}")
        file = max(runs, key=lambda run: run.stat().st_mtime_ns, default=file)
    if not file.is_file():
        raise UserError(
            f"There is no {what} at {given}. Give a {name}, or a run folder such as "
            f"outputs/<task>/{LATEST}; `npcbrain train` makes one."
        )
    return file


def find_brain(path: str | os.PathLike[str]) -> Path:
    return find_run_file(path, BRAIN_FILE, "brain")


def read_record(file: Path) -> Record:
    if file.stat().st_size > MAX_BRAIN_BYTES:
        raise UserError(f"{file} is larger than a brain can be ({MAX_BRAIN_BYTES >> 20} MiB).")
    damaged = f"{file} is damaged, or is not a brain"
    fix = "Restore the file or train again."
    try:
        content = json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise UserError(f"{damaged}: it is not valid JSON ({error}). {fix}") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise UserError(f'{damaged}: it lacks "format": "{FORMAT}". {fix}')
    version = content.get("version")
    if type(version) is not int:
        raise UserError(f"{damaged}: it has no version number. {fix}")
    if version > VERSION:
        raise UserError(
            f"{file} is a newer brain (format version {version}) than this npcbrain reads "
            f"(up to {VERSION}). Upgrade npcbrain."
        )
    if version < 3 and content.get("memory"):
        content["stamped"] = False
    try:
        return Record.model_validate(content).model_copy(update={"version": VERSION})
    except ValidationError as error:
        raise UserError(f"{damaged}: {explain_invalid(error)}. {fix}") from None


def write_record(record: Record, file: Path) -> None:
    content: dict[str, Any] = record.model_dump(exclude_none=True) | {"version": VERSION}
    content["inputs"] = [spec for spec in content["inputs"] if not spec.get("item")]
    text = json.dumps(content, indent=1, ensure_ascii=False)
    # A row of numbers takes one line. Strings hold no raw line break, so they never match.
    rows = re.compile(r"\[\n[-+0-9.e,\s]+\]")
    write_atomically(file, rows.sub(lambda row: "".join(row[0].split()), text) + "\n")
