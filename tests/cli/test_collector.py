"""An extension made with nanobind reports whatever is still frozen at exit as a leak."""

import subprocess
import sys

import pytest

PROGRAM = """
import atexit, gc, sys
from npcbrain.cli import collector, main

@atexit.register  # It runs last.
def end():
    print("frozen" if gc.get_freeze_count() else "collected", file=sys.stderr)

meta = type("nb_meta", (type,), {{"__module__": "{module}"}})
{start}
"""
COMMAND = "main.main()"
SWEEP_WORKER = "with collector.lasting_imports(): pass"


@pytest.mark.parametrize("start", [COMMAND, SWEEP_WORKER])
@pytest.mark.parametrize(("module", "said"), [("nanobind", "collected"), ("other", "frozen")])
def test_the_last_collection_is_skipped_unless_nanobind_is_loaded(start, module, said):
    code = PROGRAM.format(module=module, start=start)
    done = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (0, said)
