"""The line to a game in another process, whose messages are JSON."""

from __future__ import annotations

import json
import os
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NoReturn

from npcbrain.brain.errors import UserError
from npcbrain.envs.process import Process

SECONDS = 30.0  # for a game to connect, and for each answer
MAX_MESSAGE_BYTES = 64 << 20
SETTING = "NPCBRAIN_GAME_SECONDS"


class Link:
    """Whatever goes wrong, it ends the game and raises a UserError."""

    def __init__(self, name: str) -> None:
        self._name, self._seconds = name, _patience()
        self._process: Process | None = None
        self._owned = ExitStack()
        self._release = weakref.finalize(self, self._owned.close)  # also when Python exits

    def send(self, message: dict[str, Any]) -> None:
        if not self._release.alive:
            raise UserError(f"{self._name} is closed.")
        try:
            self._write(json.dumps(message, separators=(",", ":"), ensure_ascii=False).encode())
        except OSError as error:
            self._lost(error)

    def receive(self) -> Any:
        try:
            text = self._read()
        except OSError as error:
            self._lost(error)
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            at = max(getattr(error, "pos", 0) - 20, 0)
            near = text[at : at + 60].decode(errors="replace")
            self.fail(f"sent a message that is not JSON, near {near!r}.")

    def _write(self, text: bytes) -> None:
        raise NotImplementedError

    def _read(self) -> bytes | bytearray:
        raise NotImplementedError

    def _take_leave(self) -> None:
        raise NotImplementedError

    def _lost(self, error: OSError) -> NoReturn:
        if isinstance(error, TimeoutError):
            self.fail(
                f"hangs: it gave no answer within {self._seconds:g} s. {SETTING} allows longer."
            )
        status = self._process.wait(2) if self._process else None
        if status is None:
            self.fail("closed the connection.")
        self.fail(
            f"crashed with signal {-status}." if status < 0 else f"ended with status {status}."
        )

    @contextmanager
    def checking(self) -> Iterator[None]:
        """A ValueError says what the game did wrong, in words that go on from its name."""
        try:
            yield
        except UserError:
            self.close()
            raise
        except ValueError as error:
            self.fail(str(error))

    def fail(self, fault: str) -> NoReturn:
        self._release()
        output = self._process.last_output() if self._process else ""
        raise UserError(f"{self._name} {fault}{output}") from None

    def close(self) -> None:
        """The game gets 5 s to quit by itself."""
        try:
            if self._release.alive:
                with suppress(OSError):
                    self._take_leave()
                if self._process:
                    self._process.wait(5)
        finally:
            self._release()


def _patience() -> float:
    with suppress(ValueError):
        if 0 < (seconds := float(os.environ.get(SETTING, SECONDS))) <= 1e6:
            return seconds
    raise UserError(f"{SETTING} must be a number of seconds above 0, and at most 1000000.")
