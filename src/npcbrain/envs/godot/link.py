"""The line to an engine. A message is in UTF-8, after its length as a little-endian uint32."""

from __future__ import annotations

import os
import socket
import sys
from contextlib import suppress
from time import monotonic
from typing import Any

from npcbrain.brain.errors import UserError
from npcbrain.envs.godot.project import game_command
from npcbrain.envs.link import MAX_MESSAGE_BYTES, SETTING, Link
from npcbrain.envs.process import Process

EDITOR_PORT = 11008  # where a game looks when nothing tells it otherwise
EDITOR_SECONDS = 300.0  # for a person to press Play


class SocketLink(Link):
    def __init__(self, path: str | None, seed: int, watched: bool) -> None:
        super().__init__(f"The game {path}" if path else "The game in the editor")
        self._warned = False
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
        self.fail(f"did not connect within {seconds:g} s. {advice} {SETTING} allows longer.")

    def ask(self, kind: str, answer: str, **fields: Any) -> dict[str, Any]:
        """Sends a message of the type `kind`, and waits for one of the type `answer`."""
        self.send({"type": kind, **fields})
        message = self.receive()
        if not isinstance(message, dict) or message.get("type") != answer:
            self.fail(f"answered {kind!r} with {message!r:.80}, which is no {answer!r} message.")
        if not self._warned and self._process and self._process.script_error:
            self._warned = True
            print(f"warning: {self._name} printed {self._process.script_error}", file=sys.stderr)
        return message

    def _write(self, text: bytes) -> None:
        self._socket.settimeout(self._seconds)
        self._socket.sendall(len(text).to_bytes(4, "little") + text)

    def _read(self) -> bytearray:
        deadline = monotonic() + self._seconds
        size = int.from_bytes(self._take(4, deadline), "little")
        if size > MAX_MESSAGE_BYTES:
            self.fail(
                f"announced a message of {size:,} bytes, and the limit is "
                f"{MAX_MESSAGE_BYTES >> 20} MiB. It may speak another protocol."
            )
        return self._take(size, deadline)

    def _take(self, size: int, deadline: float) -> bytearray:
        data = bytearray()
        while len(data) < size:
            if (left := deadline - monotonic()) <= 0:
                raise TimeoutError
            self._socket.settimeout(left)
            if not (piece := self._socket.recv(min(size - len(data), 1 << 18))):
                raise ConnectionError
            data += piece
        return data

    def _take_leave(self) -> None:
        self._write(b'{"type":"close"}')


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UserError(
            f"Port {port} cannot be opened: {os.strerror(error.errno or 0)}. Stop the other "
            "trainer, or give the game's path, as in godot:my_game, which takes any free port."
        ) from None
