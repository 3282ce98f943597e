"""Old module paths, with the table's own entries and with made-up ones."""

import subprocess
import sys
from importlib import import_module

import pytest

import npcbrain
from npcbrain import aliases

MADE_UP = {"npcbrain.brain.mistakes": "npcbrain.brain.errors", "npcbrain.mind": "npcbrain.brain"}


@pytest.mark.parametrize(
    "use",
    [
        "import npcbrain.brain.mistakes as old; found = old.UserError",
        "from npcbrain.brain.mistakes import UserError as found",
        "from npcbrain.brain import mistakes; found = mistakes.UserError",
        "found = npcbrain.brain.mistakes.UserError",
        "from npcbrain.mind.errors import UserError as found",
        "found = npcbrain.mind.errors.UserError",
    ],
)
def test_an_old_path_gives_the_very_same_objects_in_a_new_process(use):
    program = f"""import npcbrain
npcbrain.aliases.MOVED.update({MADE_UP})
{use}
import npcbrain.brain.errors as new
assert found is new.UserError and new.__spec__.name == "npcbrain.brain.errors"
assert not hasattr(npcbrain.brain, "nothing")"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_each_entry_leads_to_its_module():
    for old, new in aliases.MOVED.items():
        assert import_module(old) is import_module(new)


def test_a_name_that_never_was_is_an_ordinary_error():
    with pytest.raises(AttributeError, match="no attribute 'nothing'"):
        _ = npcbrain.nothing
    with pytest.raises(ModuleNotFoundError):
        import_module("npcbrain.brain.nothing")
