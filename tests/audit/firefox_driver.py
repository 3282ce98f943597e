"""Drives a stock Firefox over Marionette, since Playwright needs a build of its own."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import time

import pytest

PREFERENCES = {
    "marionette.port": 0,  # any free one
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.newtabpage.enabled": False,
}


def program(name):
    if not (path := shutil.which(name)):
        required = os.environ.get("NPCBRAIN_REQUIRE_RUNTIMES") == "1"
        (pytest.fail if required else pytest.skip)(f"{name} is not on PATH")
    return path


@contextlib.contextmanager
def firefox(program, profile):
    """Gives `send(command, **parameters)` to a headless Firefox with no network."""
    profile.mkdir()
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    process = subprocess.Popen(
        [program, "--headless", "--marionette", "--no-remote", "--profile", profile],
        env=os.environ | {"HOME": str(profile), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        port, deadline = profile / "MarionetteActivePort", time.monotonic() + 90
        while not (port.exists() and port.read_text()):
            assert process.poll() is None and time.monotonic() < deadline, "Firefox did not start"
            time.sleep(0.05)
        with socket.create_connection(("127.0.0.1", int(port.read_text())), 90) as link:
            stream = link.makefile("rb")

            def receive():  # A message is `length:JSON`.
                length = b"".join(iter(lambda: stream.read(1) or b":", b":"))
                return json.loads(stream.read(int(length)))

            def send(command, **parameters):
                message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
                link.sendall(b"%d:%s" % (len(message), message))
                *_, error, result = receive()
                assert not error, error
                return result and result.get("value")

            receive()
            send("NewSession", timeouts={"implicit": 20_000})
            yield send
    finally:
        process.kill()
        process.wait()
