"""The line to a program: a message a line, on its stdin and stdout."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from threading import Event, Thread
from time import monotonic
from typing import NoReturn

from npcbrain.envs.link import MAX_MESSAGE_BYTES, SETTING, Link
from npcbrain.envs.process import Process

_MESSAGE = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*["}]')  # Any other line is its log.


class _Watchdog:
    """A pipe has no timeout on every system, so this ends a game that is past its `deadline`."""

    def __init__(self, process: Process) -> None:
        self.deadline, self.struck, self._over = math.inf, False, Event()
        self._thread = Thread(target=self._watch, args=[process], daemon=True)
        self._thread.start()

    def _watch(self, process: Process) -> None:
        while not (self.struck or self._over.wait(0.25)):
            if monotonic() > self.deadline:
                self.struck = True
                process.kill()

    def stop(self) -> None:
        self._over.set()
        self._thread.join()


def _close_pipes(process: Process) -> None:
    for pipe in (process.stdin, process.stdout):
        with suppress(OSError):
            pipe.close()


class LineLink(Link):
    _process: Process

    def __init__(self, name: str, command: Sequence[str]) -> None:
        super().__init__(f"The game {name}")
        self._process = Process(command, talks=True)
        self._watchdog = _Watchdog(self._process)
        self._owned.callback(_close_pipes, self._process)
        self._owned.callback(self._process.end)
        self._owned.callback(self._watchdog.stop)

    def _write(self, text: bytes) -> None:
        self._watchdog.deadline = monotonic() + self._seconds
        self._process.stdin.write(text + b"\n")
        self._process.stdin.flush()
        self._watchdog.deadline = math.inf

    def _read(self) -> bytes:
        self._watchdog.deadline = monotonic() + self._seconds
        while line := self._process.stdout.readline(MAX_MESSAGE_BYTES):
            if len(line) == MAX_MESSAGE_BYTES:
                self.fail(f"wrote a line past the limit of {MAX_MESSAGE_BYTES >> 20} MiB.")
            if _MESSAGE.match(line):
                self._watchdog.deadline = math.inf
                return bytes(line)
            self._process.note(line)
        raise ConnectionError

    def _lost(self, error: OSError) -> NoReturn:
        if self._watchdog.struck:
            self.fail(
                f"hangs: it wrote no line of JSON within {self._seconds:g} s. It must flush its "
                f"output after each. {SETTING} allows longer."
            )
        super()._lost(error)

    def _take_leave(self) -> None:
        self._process.stdin.close()
