"""A brain follows a designer's table of patterns, in which the first row wins."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest

import npcbrain
from benchmarks.patterns import first_row_wins, random_states, random_table
from npcbrain import Brain
from npcbrain.training.patterns import fitting


def test_ten_rows_over_twelve_inputs_hold_in_every_state_of_a_discrete_space(tmp_path):
    task, ranges, table = random_table(tmp_path, seed=0, floats=0, catch_all=False)
    run = npcbrain.train(task, [], tmp_path / "run")
    assert run.metrics["patterns"]["exhaustive"] and not run.metrics["warnings"]
    # The inputs that no row speaks of are not shown to the net.
    used = [any(row[n] != "*" for row in table) for n in range(12)]
    assert [spec.net for spec in run.brain.record.inputs] == used
    axes = [range(top + 1 if on else 1) for (_, top), on in zip(ranges, used, strict=True)]
    states = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 12).astype(np.float32)
    wanted = first_row_wins(table, states)
    assert (run.brain.decide_many(states).outputs == wanted)[wanted >= 0].all()


@pytest.mark.parametrize("learns", [True, False])
def test_floats_hold_to_their_ends_and_a_forbidden_row_passes_its_turn(
    tmp_path, monkeypatch, learns
):
    if not learns:  # Then each row needs a unit of its own.
        monkeypatch.setattr(fitting, "_ROUNDS", 1)
    rules = {"a": "x0 + x1 > 90", "b": "x2 * x3 < 2000"}
    task, ranges, table = random_table(tmp_path, seed=1, requires=rules)
    run = npcbrain.train(
        task, [] if learns else ["train.epochs=1", "train.lr=0.001"], tmp_path / "run"
    )
    x = random_states(ranges, 50_000)
    wanted = first_row_wins(table, x, {"a": x[:, 0] + x[:, 1] > 90, "b": x[:, 2] * x[:, 3] < 2000})
    assert (run.brain.decide_many(x).outputs == wanted)[wanted >= 0].all()
    assert (run.brain.record.layers[0].units == 32) == learns


def test_cells_about_derived_values_memory_and_absence_with_several_outputs(command):
    Path("guard.csv").write_text(
        "health,distance,lost_for,move,fire\n<25%,*,*,flee,no\n*,<=3,*,stand,yes\n"
        "*,>3,*,chase,no\n*,,<10,search,no\n*,*,*,patrol,no\n"
    )
    Path("guard.yaml").write_text("""data: guard.csv
inputs:
  health: {type: float, min: 0, max: 1}
  dx: {type: float, min: -20, max: 20, optional: true}
  dy: {type: float, min: -20, max: 20, optional: true}
clock: time
derived:
  distance: hypot(dx, dy)
  lost_for: since(present(dx))
target: [move, fire]
""")
    assert "5 of 5 rows fitted, checked in every state" in command("train", "guard.yaml").out
    guard = Brain.load("outputs/guard/latest").spawn()
    for time, health, dx, move in [
        (0, 1, None, "patrol"),
        (1, 1, 3.001, "chase"),
        (2, 0.25, 3, "stand"),
        (11.99, 1, None, "search"),
        (12, 1, None, "patrol"),
        (13, 0.249, 1, "flee"),
    ]:
        decision = guard.decide(health=health, dx=dx, dy=dx and 0, time=time)
        assert (decision.groups["move"], decision.buttons["fire"]) == (move, move == "stand")
    assert (
        "covers many states"
        in command("evaluate", "outputs/guard/latest", "guard.csv", fails=True).err
    )


def test_an_edit_leaves_the_states_alone_that_no_row_covers(command):
    rows = "a,b,c,action\n<3,*,>6,x\n>6,<3,*,y\n*,>6,<3,z\n4..5,4..5,4..5,{}\n"
    ranges = [f"task.inputs.{name}={{type: int, min: 0, max: 9}}" for name in "abc"]
    states, made = np.array(list(product(range(10), repeat=3))), []
    for action, more in (("x", []), ("y", ["from=outputs/rows/latest", "seed=1"])):
        Path("rows.csv").write_text(rows.format(action))
        command("train", "rows.csv", *ranges, *more)
        made.append(Brain.load("outputs/rows/latest").decide_many(states).outputs)
    edited = np.isin(states, (4, 5)).all(axis=1)
    assert (made[0] != made[1])[edited].all()
    assert (made[0] != made[1])[~edited].mean() < 0.01


def test_a_row_for_never_does_not_take_in_a_long_time(command, tmp_path):
    (tmp_path / "t.csv").write_text("lost_for,action\nnever,idle\n<10,search\n*,patrol\n")
    task = "data: t.csv\ninputs: {seen: {type: bool}}\nderived: {lost_for: since(seen)}\n"
    (tmp_path / "t.yaml").write_text(task)
    command("train", "t.yaml", "hydra.run.dir=run")
    asked = [f"lost_for={time}" for time in (3, 11, 50, 1e6, "never")]
    taken = [command("decide", "run", "seen=0", x, "--json").json["action"] for x in asked]
    assert taken == ["search", "patrol", "patrol", "patrol", "idle"]
    assert command("audit", "run", "--json").json["exhaustive"]
    made = command("export", "run", "--to", "c", "--integer", "--verify", "--out", "game", "--json")
    assert all(each["same"] == each["states"] for each in made.json["agreement"].values())
