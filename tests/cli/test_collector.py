"""An extension made with nanobind reports whatever is still frozen at exit as a leak."""

import subprocess
import sys

import pytest

PROGRAM = """
import atexit, gc, os, sys
from npcbrain.cli import collector, main

@atexit.register  # It runs last.
def end():
    os.write(2, b"leaked ")
    print("frozen" * bool(gc.get_freeze_count()), file=sys.stderr)

meta = type("nb_meta", (type,), {{"__module__": "{module}"}})
{start}
"""
COMMAND = "main.main()"
SWEEP_WORKER = "with collector.lasting_imports(): pass"


@pytest.mark.parametrize("start", [COMMAND, SWEEP_WORKER])
@pytest.mark.parametrize(("module", "said"), [("nanobind", "frozen"), ("other", "leaked frozen")])
def test_only_nanobinds_last_words_are_dropped(start, module, said):
    code = PROGRAM.format(module=module, start=start)
    done = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (0, said)
