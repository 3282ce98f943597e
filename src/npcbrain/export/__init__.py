"""A brain as one source file with no dependencies, in each game language."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from npcbrain.brain.errors import UserError, listing, require_extra, suggestion
from npcbrain.brain.files import write_atomically
from npcbrain.export.origin import MARK, is_of_another, origin_of, stamped

if TYPE_CHECKING:
    from npcbrain.brain.record import Record
    from npcbrain.export.build import Build

__all__ = [
    "INTEGER_TARGETS",
    "LEARNING_TARGETS",
    "TARGETS",
    "check_targets",
    "export",
    "fits_jass",
    "render",
]

# Each target is a folder in `targets/`. These are the modes that it has beside the plain one.
_MODES = {
    "c": ("integer", "learn"),
    "csharp": ("integer", "learn"),
    "gdscript": ("integer", "learn"),
    "lua": ("integer", "learn"),
    "js": ("integer", "learn"),
    "jass": ("integer",),
    "onnx": (),
    "rust": ("integer", "learn"),
}
TARGETS = tuple(_MODES)
LEARNING_TARGETS = tuple(target for target, modes in _MODES.items() if "learn" in modes)
INTEGER_TARGETS = tuple(target for target, modes in _MODES.items() if "integer" in modes)
_FORMS = {"sentis": "onnx"}  # other forms of a target, which "all" leaves out
_ALIASES = {
    "c++": "c",
    "cpp": "c",
    "c#": "csharp",
    "cs": "csharp",
    "gd": "gdscript",
    "javascript": "js",
}


def check_targets(
    names: str | Iterable[str], *, integer: bool = False, learn: bool = False
) -> list[str]:
    """The targets that the names mean, each once, or a `UserError`.

    A name may be a list such as "c,lua". "all" is every target that has the wanted mode.
    """
    if integer and learn:
        raise UserError("An integer export cannot learn. Choose --integer or --learn.")
    able = INTEGER_TARGETS if integer else LEARNING_TARGETS if learn else TARGETS
    text = names if isinstance(names, str) else ",".join(map(str, names))
    targets: list[str] = []
    for name in text.lower().replace(",", " ").split():
        targets += able if name == "all" else [_ALIASES.get(name, name)]
    for target in targets:
        if target not in (known := (*TARGETS, *_FORMS)):
            raise UserError(f"There is no export target {target!r}. {suggestion(target, known)}")
        if (integer or learn) and target not in able:
            mode = "--integer" if integer else "--learn"
            raise UserError(f"The {target} export has no {mode}. These have: {listing(able)}.")
    if {"onnx", "sentis"} & set(targets):
        require_extra("onnx", "onnx")
    return list(dict.fromkeys(targets))


def render(
    record: Record,
    target: str | Iterable[str],
    *,
    integer: bool = False,
    learn: bool = False,
    scales: Mapping[str, int] | None = None,
    proofs: Sequence[Mapping[str, Any]] = (),
) -> dict[str, str | bytes]:
    """The content of each file, by its name. The same brain always gives the same bytes.

    `scales` declares the integer mode's scale of float inputs and axes, by name. `proofs` are this
    brain's, as `audit --prove --json` gives them, for the header to list.
    """
    from npcbrain.export.build import Build

    targets = check_targets(target, integer=integer, learn=learn)
    build = Build(record, integer=integer, learn=learn, scales=scales, proofs=proofs)
    files: dict[str, str | bytes] = {}
    for name in targets:
        files |= target_files(name, build)
    if origin := origin_of(record):
        files = {name: stamped(content, MARK, origin) for name, content in files.items()}
    if learn and targets:
        files[f"{build.symbol}.weights"] = build.table.to_bytes()
    return files


def target_files(target: str, build: Build) -> dict[str, str | bytes]:
    module = import_module(f"npcbrain.export.targets.{_FORMS.get(target, target)}")
    return dict(module.files(build, target) if target in _FORMS else module.files(build))


def export(
    record: Record,
    targets: str | Iterable[str],
    out: str | os.PathLike[str],
    *,
    integer: bool = False,
    learn: bool = False,
    scales: Mapping[str, int] | None = None,
    proofs: Sequence[Mapping[str, Any]] = (),
) -> list[Path]:
    """Write the files into the folder `out`. If any target is refused, nothing is written."""
    folder = Path(out)
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Name a folder for the exported files.")
    files = render(record, targets, integer=integer, learn=learn, scales=scales, proofs=proofs)
    for name, content in files.items():
        _require_ours(folder / name, content, origin_of(record))
    for name, content in files.items():
        write_atomically(folder / name, content)
    return [folder / name for name in files]


def fits_jass(record: Record) -> bool:
    """Whether a decision of the float export stays within the operations of a JASS thread."""
    from npcbrain.export.targets import jass

    return jass.fits(record)


def _require_ours(file: Path, content: str | bytes, origin: str | None) -> None:
    """A brain called `enemy` must not replace the game's enemy.lua, nor what a player taught."""
    from npcbrain.export.weights_file import is_as_exported

    if not file.is_file():
        return
    with file.open("rb") as stream:
        head = stream.read(4096)
    if file.suffix == ".weights":
        is_ours = not head or file.read_bytes() == content or is_as_exported(file)
        fault = "is not as an export left it, and may hold what a character has learned"
    elif is_of_another(head, origin):
        is_ours, fault = False, "is the export of another brain with the same name"
    else:
        is_ours, fault = not head.strip() or MARK.encode() in head, "was not made by npcbrain"
    if not is_ours:
        raise UserError(
            f"{file} {fault}, so nothing was written. Give the export another name with --name, or "
            "another folder with --out, or delete that file."
        )
