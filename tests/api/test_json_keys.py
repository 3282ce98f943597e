"""Every key that the first release printed is still printed.

released_keys.json holds what `keys` gave for these commands in that release. Only add to it.
"""

import json
import shutil
from pathlib import Path

import pytest
from api_page import SAMPLES, listed

RELEASED = json.loads(Path(__file__).with_name("released_keys.json").read_bytes())
BRIEF = "train.epochs=2 train.restarts=1"
CASES = {
    "train": {
        "small table": f"task=npc_decision {BRIEF}",
        "search": f"searched/moves.yaml model.hidden=[4] train.l1=0 {BRIEF}",
        "buttons": f"buttons/task.yaml {BRIEF}",
        "axes": f"axes/task.yaml {BRIEF}",
    },
    "train -m": {"sweep": f"task=npc_decision seed=0,1 {BRIEF}"},
    "decide": {
        "explained": "run health=2 knife=1 gun=1 ammo=0 --explain",
        "table": "run --table run/npc.csv",
        "buttons": "buttons --table buttons/play.csv",
        "axes": "axes --table axes/drive.csv",
    },
    "evaluate": {
        "actions": "run run/npc.csv",
        "buttons": "buttons buttons/play.csv",
        "axes": "axes axes/drive.csv",
    },
    "audit": {
        "rivals": "run --against duel/my_npc --suggest 2 --out more.csv --show 3",
        "expectations": "sweep/0 --expect expected.yaml",
        "wrong rows": "searched",
        "sample": "guard --samples 300 --seed 1 --against guard",
    },
    "export": {"integer": "npc_decision --to jass --out game --integer --verify"},
    "duel simulate": {"one game": "--games 1 --player sentry --seed 0"},
    "duel teach": {"no trial": "--seed 0 --trials 0 --out taught"},
    "arena match": {"short": "--a learned --b scripted --games 1 --jobs 1 --data short"},
    "arena label": {"short": "strength tactic_choice --games 1 --jobs 1 --data short --out tasks"},
}


def keys(value, path=""):
    """The path of every key, such as `train.rows`. A list passes its items' keys on."""
    if isinstance(value, list):
        return {found for item in value for found in keys(item, path)}
    if not isinstance(value, dict):
        return set()
    items = {path + key.replace(" ", "_"): item for key, item in value.items()}
    return {found for key, item in items.items() for found in (key, *keys(item, f"{key}."))}


@pytest.mark.parametrize(("name", "case"), [(name, case) for name in CASES for case in CASES[name]])
def test_a_command_prints_every_released_key(command, name, case):
    shutil.copytree(SAMPLES, ".", dirs_exist_ok=True)
    Path("expected.yaml").write_text("expectations: [{when: not gun, never: shoot}]")
    Path("short").mkdir()
    combat = Path("arena_data/combat.yaml").read_text()
    Path("short/combat.yaml").write_text(combat.replace("time_limit: 1500", "time_limit: 150"))
    printed = command(*name.split(), *CASES[name][case].split(), "--json").json
    assert set(RELEASED[name][case].split()) - keys(printed) == set()


def test_the_page_lists_these_keys():
    outermost = {
        name: {key for paths in cases.values() for key in paths.split() if "." not in key}
        for name, cases in RELEASED.items()
    }
    assert {name: set(row) for name, row in listed("JSON").items()} == outermost
    assert {name: set(cases) for name, cases in RELEASED.items()} == {
        name: set(cases) for name, cases in CASES.items()
    }
