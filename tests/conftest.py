import contextlib
import io
import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import npcbrain
from npcbrain.cli.main import main

# Seeded, and with no clock: a test passes or fails the same on every machine.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def npc_table():
    return Path(__file__).parents[1] / "conf/task/npc_decision.csv"


@pytest.fixture(scope="session")
def npc_run(tmp_path_factory):
    """The built-in NPC, trained once. Tests must not change its folder."""
    return npcbrain.train(None, ["task=npc_decision"], tmp_path_factory.mktemp("npc"))


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs `npcbrain ARGUMENTS` in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        out, err, status = io.StringIO(), io.StringIO(), 0
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            try:
                main([str(argument) for argument in arguments])
            except SystemExit as stop:
                status = stop.code
        assert bool(status) == fails, err.getvalue()
        data = json.loads(out.getvalue()) if "--json" in arguments and not fails else None
        return SimpleNamespace(out=out.getvalue(), err=err.getvalue(), json=data)

    return run
