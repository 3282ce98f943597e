"""`npcbrain addon`."""

import hashlib
import json
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from npcbrain.brain.errors import UserError, listing
from npcbrain.cli.common import note, shell_path

_INSTALLED = (
    ".npcbrain.json"  # the checksum of each file as it was installed. Both editors hide it.
)


class Engine(str, Enum):
    godot = "godot"
    unity = "unity"


# What marks a project, and where the add-on goes in it.
_PLACES = {
    Engine.godot: ("project.godot", "addons/npcbrain"),
    Engine.unity: ("Assets", "Packages/com.npcbrain.agent"),
}


def command(
    engine: Annotated[Engine, typer.Argument(metavar="godot|unity")],
    out: Annotated[Path, typer.Option(metavar="PROJECT", help="The project's folder.")] = Path(),
) -> None:
    """Install or update the add-on. A file that you have changed stays as it is."""
    from npcbrain.brain.files import write_atomically

    mark, place = _PLACES[engine]
    if not (out / mark).exists():
        raise UserError(f"{out} has no {mark}. Give your project's folder with --out.")
    folder, files = out / place, _shipped(engine)
    before, written, kept = _installed(folder), [], []
    for name, text in files.items():
        file, fresh = folder / name, _checksum(text.encode())
        own = _checksum(file.read_bytes()) if file.exists() else None
        if own in (None, before.get(name)) and own != fresh:
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, text)
            written.append(name)
        elif fresh not in (own, before.get(name)):
            write_atomically(file.with_name(f"{file.name}.new"), text)
            kept.append(name)
    for name in before.keys() - files.keys():  # It would clash with what has taken its place.
        file = folder / name
        is_ours = file.resolve().is_relative_to(folder.resolve()) and file.is_file()
        if is_ours and _checksum(file.read_bytes()) == before[name]:
            file.unlink()
    checksums = {name: _checksum(text.encode()) for name, text in files.items()}
    write_atomically(folder / _INSTALLED, json.dumps(checksums, indent=1) + "\n")
    print(f"Wrote {len(written)} of {len(files)} files to {shell_path(folder)}.")
    if kept:
        note(
            f"warning: {listing(kept, 20)} differ from what was installed, and were kept. Today's "
            "lie beside them, ending in .new. Merge them, or delete yours and run this again."
        )


def _shipped(engine: Engine) -> dict[str, str]:
    package = Path(__file__).parents[1]
    root = package / f"{engine.value}_addon"
    if not root.is_dir():  # An editable install runs from the source tree.
        root = (
            package.parents[1]
            / "examples"
            / engine.value
            / _PLACES[engine][1].removeprefix("Packages/")
        )
    files = (x for x in sorted(root.rglob("*")) if x.is_file() and x.suffix != ".uid")
    return {file.relative_to(root).as_posix(): file.read_text("utf-8") for file in files}


def _checksum(content: bytes) -> str:
    """Git may change the ends of lines, which is no edit."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _installed(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / _INSTALLED).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}
