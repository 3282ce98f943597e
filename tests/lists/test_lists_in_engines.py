"""The game of `test_agent_node.py`, with a list: in frame t it has t foes, of which 4 count."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from export_runtimes import runtime
from list_records import listed
from test_agent_node import BRAINS, godot_game, unity_game

from npcbrain import Brain
from npcbrain.brain.lists import described
from npcbrain.envs import open_game
from npcbrain.export.targets.csharp.driver import GERMAN
from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.task import load_task

# It has more room than the game, and another order.
TASK = """
inputs:
  foes:
    max: 7
    of: {hp: {type: float, min: 0, max: 9, optional: true}, x: {type: int, min: 0, max: 9}}
  t: {type: int, min: 0, max: 8}
actions: [left, right]
groups: {weapon: [bow, sword]}
buttons: [fire]
axes: {steer: {min: -1, max: 1}}
picks: {target: {of: foes, requires: x != 1}}
"""
IN_GODOT = {
    '"gap": gap}': '"gap": gap, "foes": range(t).map(foe)}',
    "func forbidden": """func foe(n: int) -> Dictionary:
\t\treturn {"x": n, "hp": (t - n) / 2.0 if n else NAN}
\tfunc forbidden""",
    '"fire": true,': '"fire": true, "target": t - 1,',
    '["gap"]': '["gap", "foes.hp"]; agent.lists = {"foes": ["x", "hp"]}; agent.max_items = 4',
    "agent.groups =": 'agent.picks = {"target": "foes"}; agent.groups =',
    "+ c.steer": "+ c.steer + 1000 * c.target",
}
IN_UNITY = {
    "values) =>": """values) {
        for (int n = 0; n < t; n++) agent.AddItem("foes", n, n > 0 ? (t - n) / 2f : float.NaN);""",
    "CopyTo(values, 0);": "CopyTo(values, 0); }",
    "return true;": 'controls.SetItem("target", t - 1); return true;',
    '{ "gap" };': """{ "gap", "foes.hp" };
        agent.maxItems = 4;
        agent.lists = new[] { new ItemList { name = "foes", fields = new[] { "x", "hp" } } };
        if (mixed) agent.picks = new[] { new Pick { name = "target", of = "foes" } };""",
    ".Concat(agent.buttons.Select": """
        .Concat(agent.picks.Select(_ => "'target':" + c.Item("target")))
        .Concat(agent.buttons.Select""",
    '+ c.Axis("steer"))': '+ c.Axis("steer") + 1000 * c.Item("target"))',
}


def foes(t):
    return [{"x": n, "hp": (t - n) / 2 if n else "absent"} for n in range(min(t, 4))]


@pytest.fixture(scope="module")
def record():
    return listed("of_mixed", TASK, "t,action\n*,?\n", keeps_rows=False)


@pytest.fixture(scope="module", params=["Godot 4", "Mono"])
def game(request, tmp_path_factory, record):
    runtime(request.param)
    folder, brains = tmp_path_factory.mktemp("probe"), BRAINS | {"mixed": record}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (GERMAN | {"XDG_DATA_HOME": str(folder / ".data")}).items():
            patch.setenv(name, value)
        for name in ("DISPLAY", "WAYLAND_DISPLAY"):
            patch.delenv(name, raising=False)
        make, edits = (unity_game, IN_UNITY) if request.param == "Mono" else (godot_game, IN_GODOT)
        path, run = make(folder, brains=brains, edits=edits)
        yield SimpleNamespace(folder=folder, path=str(path), run=run)


def test_it_picks_as_python_does(game, record, monkeypatch):
    monkeypatch.setenv("PROBE", "play")
    rows = [json.loads(x[4:]) for x in game.run().splitlines() if x.startswith('row ["mixed"')]
    for _, t, controls in rows:
        decision = Brain(record).decide(t=t, foes=foes(t))
        assert controls["target"] == (-1 if t == 0 else decision.picks["target"])
        assert controls["steer"] == pytest.approx(np.clip(decision.axes["steer"], -1, 1), abs=1e-5)
    assert len(rows) == 12 and max(controls["target"] for _, _, controls in rows) > 0


def test_its_recording_reads_back_with_the_items_and_the_players_picks(game, monkeypatch):
    monkeypatch.setenv("PROBE", "record")
    game.run()
    dataset = load_dataset(load_task(game.folder / "taught/task.yaml"))
    record = dataset.record
    times = [described(record, state) for state in dataset.states[:3]]
    assert [(x["t"], x["foes"]) for x in times] == [(t, foes(t)) for t in (0, 2, 6)]
    assert [
        row.split(",")[-3] for row in (game.folder / "taught/0001.csv").read_text().splitlines()[:4]
    ] == ["target", "", "1", ""]


def test_it_serves_training(game):
    with open_game(f"godot:{game.path}", 1, 0) as env:
        assert env.kind.picks == {"target": "foes"} and [x.name for x in env.inputs][-1] == "foes"
        [items] = env.fields
        env.reset(0)
        # The game's action for the pick counts from -1.
        steps = [env.step(np.array([[0, 0, n, 0, 0]] * 2, float)) for n in (0, 2, 3)]
    assert [step.rewards[0] for step in steps] == [-2000, 2000, 4000]
    for t, step in zip((2, 4, 6), steps, strict=True):
        seen = items.of(step.inputs)[0][items.present(step.inputs)[0]]
        np.testing.assert_equal(seen, [[n, (t - n) / 2 if n else np.nan] for n in range(min(t, 4))])
