"""Starting a game, keeping its last output, and ending it."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from threading import Thread
from typing import Any

from npcbrain.brain.errors import UserError

_WIDTH = 300  # bytes of a line
# Colours, and whatever else would drive the terminal.
_CONTROLS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0a-\x1f\x7f]")


class Process:
    """If it `talks`, its stdin and stdout are the caller's."""

    def __init__(self, command: Sequence[str], talks: bool = False) -> None:
        try:
            # In a session of its own, so that Ctrl-C reaches only us, and all of it can be ended.
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.PIPE if talks else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE if talks else subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            fix = "Give a project's folder, or an executable game that is built for this system."
            if talks:
                fix = "It is started with no shell, so name the program and then its arguments."
            raise UserError(f"{command[0]} cannot be started: {error.strerror}. {fix}") from None
        self.stdin: Any = self._child.stdin
        self.stdout: Any = self._child.stdout
        self._lines: deque[str] = deque(maxlen=20)
        self.script_error: str | None = None  # The first. Godot plays on after one.
        self.lacks_blender = False
        self._reader = Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        with self._child.stderr or self.stdout as output:
            while piece := output.readline(_WIDTH):
                self.note(piece)

    def note(self, piece: bytes) -> None:
        """One line of its log."""
        if line := _CONTROLS.sub("", piece[:_WIDTH].decode(errors="replace")).rstrip():
            self._lines.append(line)
            self.lacks_blender |= "Blender path is invalid" in line
            if self.script_error is None and line.startswith("SCRIPT ERROR"):
                self.script_error = line
            elif len(self._lines) > 1 and self._lines[-2] == self.script_error:
                self.script_error = f"{self.script_error} {line.strip()}"  # its place

    def wait(self, seconds: float) -> int | None:
        """The exit status, if it ends in that time."""
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(seconds)
        return self._child.returncode

    def end(self) -> None:
        """Call it once: the system gives the number out again."""
        self.kill()
        self._child.wait()
        self._reader.join(1)

    def kill(self) -> None:
        """With all that it has started."""
        if sys.platform == "win32":
            subprocess.run(
                ["taskkill", "/F", "/T", "/PID", str(self._child.pid)], capture_output=True
            )
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)

    def last_output(self) -> str:
        """The end of a message."""
        lines = "".join(f"\n    {line}" for line in self._lines.copy())
        return f" Its last output:{lines}" if lines else " It printed nothing."
