"""The line to a game. A message is JSON in UTF-8, after its length as a little-endian uint32."""

from __future__ import annotations

import json
import os
import socket
import sys
import weakref
from contextlib import ExitStack, suppress
from time import monotonic
from typing import Any, NoReturn

from npcbrain.brain.errors import UserError
from npcbrain.envs.godot.process import Process, game_command

EDITOR_PORT = 11008  # where a game looks when nothing tells it otherwise
EDITOR_SECONDS = 300.0  # for a person to press Play
SECONDS = 30.0  # for a game to connect, and for each answer
MAX_MESSAGE_BYTES = 64 << 20
_SETTING = "NPCBRAIN_GAME_SECONDS"


class Link:
    """Whatever goes wrong, it ends the game and raises a UserError."""

    def __init__(self, path: str | None, seed: int, watched: bool) -> None:
        self._name = f"The game {path}" if path else "The game in the editor"
        self._seconds = _patience()
        self._process: Process | None = None
        self._warned = False
        self._owned = ExitStack()
        self._release = weakref.finalize(self, self._owned.close)  # also when Python exits
        command = game_command(path, watched) if path else None
        try:
            with _listen(0 if command else EDITOR_PORT) as server:
                port = server.getsockname()[1]
                if command:
                    self._process = Process([*command, f"--port={port}", f"--env_seed={seed}"])
                    self._owned.callback(self._process.end)
                else:
                    print(f"Press Play in the editor. Waiting on port {port}.", file=sys.stderr)
                self._socket = self._owned.enter_context(self._accept(server))
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        except BaseException:
            self._release()
            raise

    def _accept(self, server: socket.socket) -> socket.socket:
        seconds = self._seconds if self._process else max(self._seconds, EDITOR_SECONDS)
        deadline = monotonic() + seconds
        advice = "Its scene needs an NpcAgent, or the Sync node of Godot RL Agents, set to train."
        server.settimeout(0.05)
        while monotonic() < deadline:
            with suppress(TimeoutError):
                return server.accept()[0]
            if self._process and (status := self._process.wait(0)) is not None:
                self.fail(f"ended with status {status} before it connected. {advice}")
        self.fail(f"did not connect within {seconds:g} s. {advice} {_SETTING} allows longer.")

    def tell(self, kind: str, **fields: Any) -> None:
        if not self._release.alive:
            raise UserError(f"{self._name} is closed.")
        try:
            self._send({"type": kind, **fields})
        except OSError as error:
            self._lost(error)

    def ask(self, kind: str, answer: str, **fields: Any) -> dict[str, Any]:
        """Sends a message of the type `kind`, and waits for one of the type `answer`."""
        self.tell(kind, **fields)
        deadline = monotonic() + self._seconds
        size = int.from_bytes(self._receive(4, deadline), "little")
        if size > MAX_MESSAGE_BYTES:
            self.fail(
                f"announced a message of {size:,} bytes, and the limit is "
                f"{MAX_MESSAGE_BYTES >> 20} MiB. It may speak another protocol."
            )
        text = self._receive(size, deadline)
        try:
            message = json.loads(text)
        except (ValueError, RecursionError) as error:
            at = max(getattr(error, "pos", 0) - 20, 0)
            near = text[at : at + 60].decode(errors="replace")
            self.fail(f"sent a message that is not JSON, near {near!r}.")
        if not isinstance(message, dict) or message.get("type") != answer:
            self.fail(f"answered {kind!r} with {message!r:.80}, which is no {answer!r} message.")
        if not self._warned and self._process and self._process.script_error:
            self._warned = True
            print(f"warning: {self._name} printed {self._process.script_error}", file=sys.stderr)
        return message

    def _send(self, message: dict[str, Any]) -> None:
        text = json.dumps(message, separators=(",", ":")).encode()
        self._socket.settimeout(self._seconds)
        self._socket.sendall(len(text).to_bytes(4, "little") + text)

    def _receive(self, size: int, deadline: float) -> bytearray:
        data = bytearray()
        try:
            while len(data) < size:
                if (left := deadline - monotonic()) <= 0:
                    raise TimeoutError
                self._socket.settimeout(left)
                if not (piece := self._socket.recv(min(size - len(data), 1 << 18))):
                    raise ConnectionError
                data += piece
        except OSError as error:
            self._lost(error)
        return data

    def _lost(self, error: OSError) -> NoReturn:
        if isinstance(error, TimeoutError):
            self.fail(
                f"hangs: it gave no answer within {self._seconds:g} s. {_SETTING} allows longer."
            )
        status = self._process.wait(2) if self._process else None
        if status is None:
            self.fail("closed the connection.")
        self.fail(
            f"crashed with signal {-status}." if status < 0 else f"ended with status {status}."
        )

    def fail(self, fault: str) -> NoReturn:
        self._release()
        output = self._process.last_output() if self._process else ""
        raise UserError(f"{self._name} {fault}{output}") from None

    def close(self) -> None:
        """The game gets 5 s to quit by itself."""
        try:
            if self._release.alive:
                with suppress(OSError):
                    self._send({"type": "close"})
                if self._process:
                    self._process.wait(5)
        finally:
            self._release()


def _patience() -> float:
    with suppress(ValueError):
        if 0 < (seconds := float(os.environ.get(_SETTING, SECONDS))) <= 1e6:
            return seconds
    raise UserError(f"{_SETTING} must be a number of seconds above 0, and at most 1000000.")


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UserError(
            f"Port {port} cannot be opened: {os.strerror(error.errno or 0)}. Stop the other "
            "trainer, or give the game's path, as in godot:my_game, which takes any free port."
        ) from None
