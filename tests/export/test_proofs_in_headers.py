"""An export's header says what was proved of this very brain, and how far that reaches."""

import json
import re
from pathlib import Path

import pytest
from export_brains import hostile, trained_npc
from export_runtimes import in_c

from npcbrain import Brain
from npcbrain.audit.expectations import expecting
from npcbrain.audit.proof.routine import routine_proofs
from npcbrain.export import render

EXPECTED = """expectations:
  - {when: health == 2 and gun and ammo > 0, then: shoot}
  - {when: gun and ammo > 0, never: flee}
"""
PROVED = "ranges where health > 0: When health == 2 and gun and ammo > 0, then shoot."


def words(file):
    return " ".join(re.sub(r"(?m)^\s*(\*|//!?|##?|--)", "", Path(file).read_text("utf-8")).split())


@pytest.fixture
def brain(command):
    Path("expect.yaml").write_text(EXPECTED)
    brain = expecting(Brain(trained_npc()), Path("expect.yaml"))
    brain.save("brain.json")
    return brain


def test_every_language_lists_what_is_proved_and_what_is_broken(brain, command):
    done = command("export", "brain.json", "--to", "all", "--out", "game")
    assert "1 of 2 proved" in done.out and "Broken: When gun and ammo > 0, never flee" in done.err
    sources = [f for f in Path("game").iterdir() if f.suffix not in (".onnx", ".mts")]
    assert len(sources) == 7
    for text in map(words, sources):
        assert PROVED in text and "broken in some state: When gun and ammo > 0, never flee." in text
        assert "do not cover the integer form" in text and "`learn`, in an export" in text
    model = pytest.importorskip("onnx").load("game/npc_decision.onnx")
    listed = json.loads({each.key: each.value for each in model.metadata_props}["proofs"])
    assert listed["proved"] == [PROVED.partition(": ")[2]] and len(listed["broken"]) == 1


@pytest.mark.parametrize(
    ("flag", "said"), [("--learn", "`learn` voids them"), ("--integer", "NOT cover this integer")]
)
def test_other_modes_say_what_they_lose(brain, command, flag, said):
    command("export", "brain.json", "--to", "c", flag, "--seconds", 20)
    assert PROVED in words("npc_decision.h") and said in words("npc_decision.h")


def test_a_brain_that_has_learned_loses_the_proof_that_it_broke(brain, command):
    for _ in range(200):
        brain = brain.after_learning([2, 1, 1, 1], "knife_attack", rate=1)
    assert brain.decide([2, 1, 1, 1]).action == "knife_attack"
    brain.save("brain.json")
    assert command("export", "brain.json", "--to", "c", "--json").json["proofs"][0]["state"]
    assert PROVED not in words("npc_decision.h")


def test_a_name_in_an_expectation_cannot_end_the_comment(tmp_path):
    entry = {"when": "not `*/ x /*` and not `血量` and not `two\nlines`", "never": "class"}
    (tmp_path / "expect.yaml").write_text(json.dumps({"expectations": [entry]}))
    brain = expecting(Brain(hostile("odd")), tmp_path / "expect.yaml")
    [source] = render(brain.record, "c", proofs=routine_proofs(brain)).values()
    assert "Proved for every state" in source
    (tmp_path / "odd.h").write_text(source, encoding="utf-8")
    in_c(tmp_path, '#include "odd.h"\nint main(void) { return !odd_self_test(); }\n', "-lm")
