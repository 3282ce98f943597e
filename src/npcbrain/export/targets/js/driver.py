"""Running the JavaScript export."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from npcbrain.export.build import Build
from npcbrain.export.verify.runtime import Runtime, call, write_driver


def run_node(folder: Path, builds: Sequence[Build]) -> None:
    call(["node", write_driver("js/driver.mjs", folder, builds)], folder)


RUNTIMES = (Runtime("Node.js", "js", run_node, ("node",), "Install Node.js."),)
