"""`npcbrain train --watch`: train again whenever the task or one of its tables is saved."""

from __future__ import annotations

from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from time import sleep, strftime

from npcbrain.brain.errors import UserError
from npcbrain.cli.arguments import parse_request
from npcbrain.cli.collector import lasting_imports
from npcbrain.cli.common import describe_error, note
from npcbrain.cli.config import run_silently
from npcbrain.cli.summary import in_brief
from npcbrain.tasks.task import Task

_POLL = 0.01  # seconds


def watch(arguments: Sequence[str]) -> None:
    """Runs until Ctrl-C. With `from=`, each run goes on from the one before."""
    parser = ArgumentParser(prog="npcbrain train --watch", allow_abbrev=False, add_help=False)
    parser.add_argument("--out", type=Path)
    own, arguments = parser.parse_known_args(arguments)
    request = parse_request(arguments)
    if own.out and not any(override.startswith("export=") for override in request.overrides):
        raise UserError("--out is the folder for the exports. Name them too: export=[gdscript]")
    if request.env:
        raise UserError("--watch follows a table, and cannot be used with a game.")
    if request.flags or request.checkpoint:
        raise UserError(f"--watch cannot be used with {[*request.flags, 'resume='][0]}.")

    task = request.task
    again: list[str] = []
    last = request.earlier
    while True:
        seen = _stamps(task)  # before the run, so that a save during it is not missed
        try:
            newer = parse_request([*arguments, *again])
            task, seen = newer.task, _stamps(newer.task) | seen
            run = run_silently(newer, out=own.out, importing=lasting_imports)
        except (UserError, OSError) as error:  # A slip in the table must not end the session.
            note(f"error: {describe_error(error)}")
        else:
            for warning in run.result.warnings:
                note(f"warning: {warning}")
            print(f"{strftime('%X')} {in_brief(run, last)}\n", flush=True)
            last, again = run.brain, [f"from={run.folder}"] if request.earlier else []
        note("Watching for changes. Ctrl-C stops.")
        _wait(task, seen)


def _stamps(task: Task) -> dict[Path, tuple[int, int]]:
    """When each file was last written, and its size. A pattern's new matches count too."""
    files, stamps = [Path(task.origin)], {}
    with suppress(UserError):  # Many programs save by removing the file first.
        files += task.paths() + task.example_paths()
    for file in files:
        with suppress(OSError):
            stamps[file] = file.stat().st_mtime_ns, file.stat().st_size
    return stamps


def _wait(task: Task, seen: dict[Path, tuple[int, int]]) -> None:
    """Until the files differ from `seen`, and are no longer being written."""
    before = seen
    while True:
        sleep(_POLL)
        now = _stamps(task)
        if now == before and any(seen.get(file) != now.get(file) for file in now):
            return
        before = now
