"""A designer's table is the program, and a net learns only what it leaves open."""

import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import npcbrain
from benchmarks.patterns import first_row_wins, random_states, random_table
from npcbrain import Brain


@pytest.mark.parametrize("catch_all", [True, False])
def test_rows_hold_to_their_ends_and_past_the_ranges(tmp_path, catch_all):
    rules = {"a": "x0 + x1 > 90", "b": "x2 * x3 < 2000"}
    task, ranges, table = random_table(tmp_path, 1, 40, catch_all=catch_all, requires=rules)
    brain = npcbrain.train(task, [], tmp_path / "run").brain
    x = random_states(ranges, 50_000)
    wanted = first_row_wins(table, x, {"a": x[:, 0] + x[:, 1] > 90, "b": x[:, 2] * x[:, 3] < 2000})
    made = brain.decide_many(x)
    assert (made.outputs == wanted)[wanted >= 0].all()
    assert ((made.rows[:, 0] < 0) == (wanted < 0)).all()


def test_a_table_that_leaves_nothing_open_loads_no_torch(tmp_path):
    task = Path(__file__).parents[2] / "benchmarks/warden/warden.yaml"
    script = f"""
import sys
from npcbrain.cli.main import main
main(["train", {str(task)!r}, "export=[lua]"])
assert not {{"torch", "lightning", "numba"}} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"loss" not in done.stdout and b"slam: lines 7, 8, 9" in done.stdout
    assert Brain.load(tmp_path / "outputs/warden/latest").record.layers == ()


def write_fights(count=3000):
    """The recorded player shoots with over 4 rounds, and flees more often than the table."""
    random = np.random.default_rng(0)
    distance, ammo = random.uniform(0, 20, count).round(2), random.integers(0, 10, count)
    actions = np.select([distance < 3, ammo > 4], ["flee", "shoot"], "chase")
    rows = "".join(
        f"{d},{a},{taken}\n" for d, a, taken in zip(distance, ammo, actions, strict=True)
    )
    Path("fights.csv").write_text(f"distance,ammo,action\n{rows}")
    Path("foe.csv").write_text("distance,action\n<2,stab\n<10,shoot/chase\n*,chase\n")
    Path("foe.yaml").write_text("""data: foe.csv
inputs: {distance: {type: float, min: 0, max: 20}, ammo: {type: int, min: 0, max: 9}}
actions: [chase, shoot, stab, flee]
""")


def test_examples_teach_an_open_cell_and_an_edit_keeps_that(command):
    write_fights()
    assert "Nothing teaches the net what to choose in line 3" in command("train", "foe.yaml").err
    done = command("train", "foe.yaml", "task.examples=fights.csv", "model.hidden=[8]")
    assert "of 3,000 recorded rows show such a choice" in done.out
    brain = Brain.load("outputs/foe/latest")
    asked = [(1, 9), (2.5, 9), (5, 9), (5, 1), (15, 9), (-40, 0)]
    assert [brain.decide(state).action for state in asked] == [
        *("stab", "shoot", "shoot", "chase", "chase", "stab")
    ]
    Path("foe.csv").write_text("distance,action\n<1,stab\n<8,shoot/chase\n*,flee\n")
    command("train", "foe.yaml", "from=outputs/foe/latest")
    edited = Brain.load("outputs/foe/latest")
    assert edited.record.layers == brain.record.layers
    assert [edited.decide(state).row for state in [(0.5, 9), (5, 9), (9, 9)]] == [2, 3, 4]
    assert [edited.decide((5, ammo)).action for ammo in (1, 9)] == ["chase", "shoot"]


@pytest.mark.parametrize("model", ["mlp", "bpn"])
def test_a_named_model_takes_the_place_of_the_rows_and_says_how_far_it_agrees(tmp_path, model):
    task, ranges, table = random_table(tmp_path, seed=0)
    run = npcbrain.train(task, [f"model={model}"], tmp_path / "run")
    assert run.brain.record.rows is None and run.brain.record.model == model
    x = random_states(ranges, 20_000)
    x = x[((x >= 0) & (x <= 100)).all(axis=1)]
    agreement = (run.brain.decide_many(x).outputs == first_row_wins(table, x)).mean()
    assert agreement > (0.98 if model == "mlp" else 0.8)
    assert run.metrics["agreement"] == pytest.approx(agreement, abs=0.08)


def test_learning_in_the_game_gets_a_net_in_place_of_a_closed_table(command):
    Path("t.csv").write_text("dx,action\n<-1,left\n>1,right\n*,shoot\n")
    command("train", "t.csv")
    with pytest.raises(npcbrain.UserError, match="no net to learn"):
        Brain.load("outputs/t/latest").after_learning([0], "left")
    done = command("export", "outputs/t/latest", "--to", "c", "--learn", "--verify")
    assert "agrees with it in 100.0%" in done.err and "t_learn" in Path("t.h").read_text()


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
    assert "5 rows, and one for every state" in command("train", "guard.yaml").out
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
