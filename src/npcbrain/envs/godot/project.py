"""The command that starts a Godot or Unity game, and a project's first import."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from npcbrain.brain.errors import UserError, listing
from npcbrain.envs.process import Process
from npcbrain.export.targets.gdscript.driver import godot_program

IMPORT_SECONDS = 600
_FIRST_WITH_IMPORT = (4, 2, 2)  # An earlier Godot takes `--import` for the game's, and plays.


def game_command(path: str, watched: bool) -> list[str]:
    """What starts a project, one of its scenes, or a built game. `watched` is for a person."""
    game = Path(path).expanduser().resolve()
    if not game.exists():
        raise UserError(f"There is no game at {path}. Give a project's folder or a built game.")
    if game.suffix == ".app":
        command = [str(min(game.glob("Contents/MacOS/*"), default=game))]
    elif game.is_dir() or game.name == "project.godot":
        command = _open_project([game if game.is_dir() else game.parent], path)
    elif game.suffix in (".tscn", ".scn"):
        command = _open_project(game.parents, path)
        command.append(f"res://{game.relative_to(command[-1]).as_posix()}")
    elif game.suffix == ".pck":
        command = [godot_program(), "--main-pack", str(game)]
    else:
        command = [str(game)]
    if watched and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)):
        return command
    unity_data = game.with_name(f"{game.stem}_Data"), game / "Contents/Resources/Data"
    if any(folder.is_dir() for folder in unity_data):
        command += ["-batchmode", "-nographics", "-logFile", "-"]
    # Each frame counts as 1/60 s, and none waits for the clock. So the game runs as fast as it
    # can, and its timers and physics behave as they do for a player.
    return [*command, "--headless", "--disable-render-loop", "--fixed-fps", "60", "--speedup=1"]


def _open_project(folders: Sequence[Path], path: str) -> list[str]:
    project = next((folder for folder in folders if (folder / "project.godot").is_file()), None)
    if project is None:
        raise UserError(f"{path} has no project.godot. Give a project's folder or a built game.")
    command = [godot_program(), "--path", str(project)]
    # A project that the editor has never opened can load neither its assets nor its classes. An
    # import that stopped at a .blend file has left the classes, and no asset.
    has_classes = any(project.glob("*godot/global_script_class_cache.cfg"))
    if not has_classes or (not any(project.glob("*godot/imported/*")) and _blend_files(project)):
        _import(command, project)
    return command


def _blend_files(project: Path) -> list[Path]:
    files = sorted(project.rglob("*.blend"))
    return [x for x in files if not any((folder / ".gdignore").exists() for folder in x.parents)]


def _import(command: list[str], project: Path) -> None:
    version = _finished([command[0], "--version"], project).last_output()
    found = re.search(r"^ +(\d+\.\d+(\.\d+)?)\.", version, re.MULTILINE)
    if found and tuple(map(int, found[1].split("."))) < _FIRST_WITH_IMPORT:
        raise UserError(
            f"{project} has not been imported, and Godot {found[1]} cannot do that from a "
            "command. Open it in the editor once, or set GODOT to Godot 4.2.2 or later."
        )
    importing = [*command, "--headless", "--import"]
    if not _finished(importing, project).lacks_blender:
        return
    # Many projects only keep their models' sources. A note beside each has Godot pass over it.
    blends = _blend_files(project)
    notes = [file.with_name(f"{file.name}.import") for file in blends]
    if any(note.exists() for note in notes):
        raise UserError(
            f"Godot imported nothing of {project}, since it needs Blender for {blends[0]}. Open "
            "the project in the editor once, and give it Blender's path. If the game uses no "
            ".blend file, put an empty .gdignore into their folder."
        )
    try:
        for note in notes:
            note.write_text('[remap]\nimporter="skip"\n', encoding="utf-8")
        _finished(importing, project)
    finally:
        for note in notes:
            note.unlink(missing_ok=True)
    print(f"warning: With no Blender, {listing(map(str, blends))} was left out.", file=sys.stderr)


def _finished(command: list[str], project: Path) -> Process:
    process = Process(command)
    try:
        status = process.wait(IMPORT_SECONDS)
    finally:
        process.end()
    if status is None:
        raise UserError(
            f"Godot did not import {project} within {IMPORT_SECONDS} s. Open it in the editor "
            f"once.{process.last_output()}"
        )
    return process
