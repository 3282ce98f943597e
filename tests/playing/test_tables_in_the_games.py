"""The duel and the arena take the brain of a designer's table."""

import shutil
from pathlib import Path

import pygame
import pytest

from npcbrain import Brain, UserError
from npcbrain.games.duel.corrections import Corrections
from npcbrain.games.duel.game import Duel
from npcbrain.games.duel.npc import Npc
from npcbrain.games.duel.players import kiter
from npcbrain.games.duel.screen.window import SIZE, Viewer

DUELIST = Path(__file__).parents[2] / "examples/duel"


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr("npcbrain.training.run_folder.report_on", lambda *_: None)


@pytest.fixture(params=["with dice and no net", "with a net"])
def duelist(request, command):
    if request.param == "with a net":
        task = shutil.copytree(DUELIST, "duel") / Path("duelist.yaml")
        command("train", task, "train.steps=0", "task.sample=true", "hydra.run.dir=run")
    else:
        rows = "1,*,*,knife_attack 50%/flee 50%\n*,1,>0,shoot\n*,*,*,flee"
        Path("duelist.csv").write_text(f"knife,gun,ammo,action\n{rows}")
        command("train", "duelist.csv", "hydra.run.dir=run")
    return Path("run")


def test_a_table_duels_repeatably_and_the_window_shows_it(command, duelist):
    first, again = (command("duel", "simulate", duelist, "--games", 10, "--json") for _ in range(2))
    assert first.json == again.json and first.json["impossible"] == 0
    assert any(len(row["actions"]) > 1 for row in first.json["states"])

    pygame.font.init()
    npc, screen, view = Npc.load(duelist), pygame.Surface(SIZE), Viewer()
    game = Duel(npc, 4, corrections=Corrections(npc, Path("mine")))
    for _ in range(30):
        view.tick(game, kiter(game.match))
    view.draw(screen, game)
    with pytest.raises(UserError, match="designer's table"):
        game.corrections.add(npc, game.decision.state, "flee")


def test_a_table_chooses_the_tactics_in_the_arena(command):
    Path("tactic_choice.csv").write_text("health,action\n<0.5,retreat\n*,attack")
    command("train", "tactic_choice.csv", "hydra.run.dir=brains/tactic_choice")
    assert not Brain.load("brains/tactic_choice").record.layers
    played = command("arena", "match", "--brains", "brains", "--games", 1, "--jobs", 1, "--json")
    assert {name for name, n in played.json["a"]["tactics"].items() if n} == {"attack", "retreat"}
    assert "no rows" in command("arena", "train", "--brains", "brains", fails=True).err
