"""The files that a run learned from, and whether they have changed since."""

from __future__ import annotations

import glob
import hashlib
from pathlib import Path

from npcbrain.brain.errors import UserError, listing
from npcbrain.results import Sources, read_result


def _digest(file: Path) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def describe_sources(files: list[Path], folder: Path, data: tuple[str, ...]) -> Sources:
    """`data` are the task's paths and patterns, from `folder`."""
    patterns = [
        str(Path(glob.escape(str(folder.resolve()))) / Path(entry).expanduser())
        for entry in data
        if not (folder / Path(entry).expanduser()).exists()
    ]
    return Sources(sha256={file.resolve(): _digest(file) for file in files}, patterns=patterns)


def staleness(brain_file: Path) -> list[str]:
    """A warning if the tables or the task have changed since the brain beside them was trained."""
    try:
        sources = read_result(brain_file).sources
    except UserError as error:
        return [f"Whether the table has changed since training is unknown. {error}"]
    known = sources.sha256
    matches = [Path(n).resolve() for p in sources.patterns for n in glob.glob(p)]  # noqa: PTH207
    present = [path for path in known if path.is_file()]
    changes = [f"{path} has changed" for path in present if _digest(path) != known[path]]
    changes += [f"{path} is new" for path in sorted(matches) if path not in known]
    if present:  # If none is, the run was moved to another place, which says nothing.
        changes += [f"{path} is gone" for path in known if path not in present]
    warning = f"Since this brain was trained, {listing(changes)}. Train again to take that in."
    return [warning] if changes else []
