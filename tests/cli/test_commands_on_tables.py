"""What a table needs in order to be read follows it through every command."""

from pathlib import Path

import numpy as np
import pytest

from npcbrain import Brain
from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.tables.states import read_labelled
from npcbrain.tasks.tables.writing import append_rows
from npcbrain.tasks.task import load_task

QUICK = ["train.epochs=5", "train.restarts=1", "hydra.run.dir=run"]
DRESSED = "pos,hp,dist,foe,action\n(1.5, 2),90%,5 m,Kröte,geh\n(4, -1),20%,8.5 m,orc,flieh\n"
NESTED = '{"action": [1, 0], "at": {"x": 0.5}}\n{"action": [0, 1], "at": {"x": 4}}\n'


@pytest.mark.parametrize(
    ("name", "content", "fields"),
    [
        ("null.csv", DRESSED.encode("cp1252"), ["task.encoding=cp1252"]),
        ("log.jsonl", NESTED.encode(), []),
        ("pairs.data", b"2 2 2\n0.5 1\n1 0\n4 2\n0 1\n", []),
    ],
    ids=["dressed", "json", "fann"],
)
def test_from_init_to_suggestions(command, name, content, fields):
    Path(name).write_bytes(content)
    command("init", name, *fields, "--out", "task.yaml")
    command("train", "task.yaml", *QUICK)
    command("train", "resume=run", "train.epochs=6")
    assert command("evaluate", "run", name, "--json").json["rows"] == 2
    decided = command("decide", "run", "--table", name)
    assert (len(decided.out.split()), decided.err) == (2, "")
    rows = command("audit", "run", "--suggest", 3, "--samples", 500, "--json").json["suggestions"]
    brain = Brain.load("run")
    states = np.array([brain.raw_state(row["state"]) for row in rows["rows"]])
    both = load_dataset(
        load_task(Path("run/task.yaml"), {"data": [f"../{name}", "../suggestions.csv"]})
    )
    assert np.array_equal(both.states[2:], states)


@pytest.fixture
def guard(command):
    Path("guard.csv").write_bytes(DRESSED.encode("cp1252"))
    command("train", "guard.csv", "task.encoding=cp1252", *QUICK)
    return Brain.load("run")


def test_added_rows_are_written_as_the_table_writes_them(guard):
    states = np.float32([[2.5, 0, 0.07, 6, 0]])
    append_rows(Path("guard.csv"), guard.record, states, np.array([0]))
    assert Path("guard.csv").read_text("cp1252") == DRESSED + '"(2.5, 0)",7%,6 m,Kröte,flieh\n'
    assert np.array_equal(read_labelled(guard.record, Path("guard.csv"))[0][2:], states)


def test_rows_that_the_brain_does_not_know_are_counted(command, guard):
    Path("new.csv").write_text(DRESSED.replace("orc", "Ork").replace("90%", "0.95"), "utf-8")
    for arguments in (("evaluate", "run"), ("decide", "run", "--table")):
        told = command(*arguments, "new.csv", "--encoding", "utf-8").err
        assert "In 2 of 2 rows" in told
        assert "hp: 1 row has a value out of its range, 0.2 to 0.9: 0.95 (new.csv, line 2)" in told
        assert "foe: 1 row has an unknown category: 'Ork'" in told
    Path("far.csv").write_text(DRESSED.replace(" m", " km"), "cp1252")
    assert "learned it in 'm'" in command("evaluate", "run", "far.csv", fails=True).err
    state = ["pos.x=2", "pos.y=0", "hp=50%", "dist=6 m", "foe=orc"]
    assert command("decide", "run", *state, "--json").json["in_range"]


def test_init_says_what_train_would(command):
    Path("a.csv").write_text("px,map,combo,l,r\n1,3,jab,0,0\n1,3,jab,0,1\n2,3,hook,1,1\n")
    told = command("init", "a.csv").err
    for part in ("task.buttons=[l,r]", "task.target=combo", "map=3", "contradict each other"):
        assert part in told
    Path("b.csv").write_text("x,gust\n1,0.3\n2,0.3\n")
    assert "gust is constant" in command("init", "b.csv", fails=True).err
    assert not Path("b.yaml").exists()
    rows = "".join(f"{n % 30 + 0.5},{n % 30 < 9}\n" for n in range(90))
    Path("c.csv").write_text(f"ray,do\n{rows}3e38,False\n")
    assert "warning" not in command("init", "c.csv").err  # A far-out value needs no care.
