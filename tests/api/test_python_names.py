"""Each public Python name, called as the first release's docs called it."""

import ast
import re
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import get_args

import numpy as np
import pytest
from api_page import SAMPLES, listed

from npcbrain import Brain, Character, Decision, UserError, train
from npcbrain.audit.changes import changes
from npcbrain.audit.proof import prove
from npcbrain.audit.sweep import audit
from npcbrain.bot import (
    Build,
    Building,
    Command,
    CommandCentre,
    CommandQueue,
    Doctrine,
    Errand,
    Game,
    Hero,
    Judgement,
    Law,
    Memory,
    Nets,
    Offer,
    Order,
    Outlook,
    Player,
    QueueFullError,
    Referee,
    Region,
    Script,
    Strength,
    Tactic,
    Team,
    Veto,
    View,
    Violation,
    Wave,
    World,
    random_judgement,
)
from npcbrain.bot.encounter import Encounter
from npcbrain.bot.growth import Growth
from npcbrain.bot.law import Fact
from npcbrain.bot.odds import Odds
from npcbrain.brain.integer import IntegerBrain
from npcbrain.export import export
from npcbrain.training.refit import ensemble, refit

gymnasium = pytest.importorskip("gymnasium")
pytest.importorskip("pettingzoo")
from npcbrain.games.arena.env import parallel_env  # noqa: E402
from npcbrain.games.dagger import dagger  # noqa: E402

STATES = [[2, 0, 1, 1], [2, 1, 0, 0], [1, 0, 1, 0], [1, 0, 0, 0]]  # one for each action, in order


@pytest.fixture(scope="module")
def brain():
    return Brain.load(SAMPLES / "run")


def test_a_brain_decides(brain):
    decision = brain.decide(health=2, knife=0, gun=1, ammo=1)
    assert isinstance(decision, Decision)
    assert (decision.action, decision.index) == ("shoot", 0)
    assert decision.scores["shoot"] > 0.5 and decision.forbidden == ["knife_attack", "reload"]
    assert decision.in_range and not decision.fell_back
    state = {"health": 2, "knife": 0, "gun": 1, "ammo": 1}
    assert brain.decide(state, allowed=["flee", "reload"]).action == "flee"
    assert brain.decide(STATES[0], current="flee", margin=1.0).action == "flee"
    sampled = {brain.decide(state, temperature=5.0, random=r).action for r in (0.01, 0.99)}
    assert sampled == {"shoot", "flee"}
    with pytest.raises(UserError):
        brain.decide(health=2)


def test_a_brain_presses_buttons_or_moves_axes():
    presser, driver = Brain.load(SAMPLES / "buttons"), Brain.load(SAMPLES / "axes/brain.json")
    assert set(map(type, presser.decide([0, 0]).buttons.values())) == {bool}
    assert set(map(type, driver.decide([0, 0]).axes.values())) == {float}


def test_a_character_remembers():
    brain, moments = Brain.load(SAMPLES.parent / "v2/clone"), [[0, 0], [1, 1]]
    character = brain.spawn()
    first = character.decide(moments[0])
    second = brain.spawn(memory=list(character.memory)).decide(moments[1])
    assert isinstance(character, Character) and second.groups == {"move": "right", "weapon": "bow"}
    assert len(second.results) == 4 and second.insisted == []
    assert (brain.replay(inputs=moments, starts=[True, False]) == [first.state, second.state]).all()
    character.reset()
    assert not any(character.memory)
    whole, memory = IntegerBrain(brain.record), [0] * len(character.memory)
    for inputs in ([0, 0], [10_000, 1]):
        results = whole.decide_many([whole.read(memory, inputs)]).outputs[0]
        whole.note(memory, results)
    assert results[0] == second.results[0]


def test_a_designers_character_names_its_row_and_repeats_its_dice(tmp_path):
    (tmp_path / "imp.csv").write_text("hp,action\n<3,flee\n*,bite 50%/spit 50%\n")
    brain = train(tmp_path / "imp.csv", [], tmp_path / "run").brain
    character = brain.spawn(seed=7)
    rolls = [character.decide(hp=9).index for _ in range(20)]
    character.reset(seed=7)
    assert [character.decide(hp=9).index for _ in range(20)] == rolls and len(set(rolls)) == 2
    assert character.decide(hp=1).row == 2
    whole = IntegerBrain(brain.record)
    memory, inputs = whole.fresh(seed=7), whole.whole_states([[9]])[0]
    assert [whole.step(memory, inputs)[0] for _ in range(20)] == rolls


def test_a_brain_decides_for_many_learns_and_is_saved(brain, tmp_path):
    many = brain.decide_many(STATES)
    assert many.outputs.tolist() == [0, 1, 2, 3]
    assert many.scores.shape == (4, 4) and many.in_range.all()
    state, action = STATES[0], "flee"
    brain.after_learning(state, action, rate=0.5).save(tmp_path / "brain.json")
    assert Brain.load(tmp_path).decide(state).scores[action] > brain.decide(state).scores[action]


def test_training_gives_the_folder_the_brain_and_the_metrics(tmp_path):
    run = train(file=SAMPLES / "run/npc.csv", overrides=["model=competitive"], out=tmp_path)
    assert run.folder == tmp_path and run.metrics["train_accuracy"] == 1
    assert run.brain.decide(STATES[0]).action == "shoot"


def test_a_net_is_refitted_alone_or_as_an_ensemble(brain):
    states, targets, weights = STATES, [0, 1, 2, 3], [1, 1, 1, 2]
    alone = refit(brain, states, targets, seed=1, weights=weights)
    nets = ensemble(brain, states, targets, count=2, seed=1, weights=weights, accelerator="cpu")
    assert [net.decide_many(states).outputs.tolist() for net in (alone, *nets)] == [targets] * 3


def test_a_brain_is_audited_and_compared(brain):
    assert audit(brain)["unseen"] == 8
    assert changes(brain, brain)["changed"] == 0
    assert changes(new=brain, old=Brain.load(SAMPLES / "duel/my_npc"))["changed"] == 1


def test_an_expectation_is_proved():
    brain = Brain.load(SAMPLES.with_name("v2") / "guard")
    (proof,) = prove(brain, seconds=60, work=1000, jobs=1, examples=1)
    assert (proof.verdict, proof.share, len(proof.states)) == ("proved", 1, 0)
    assert proof.standing == "proved" and proof.as_dict()["state"] is None


def test_a_brain_is_exported_and_runs_on_whole_numbers(brain, tmp_path):
    export(brain.record, "c,lua", tmp_path)
    assert {file.name for file in tmp_path.iterdir()} == {"npc_decision.h", "npc_decision.lua"}
    files = export(
        brain.record, targets=["c"], out=tmp_path, integer=False, learn=True, scales={}, proofs=[]
    )
    assert tmp_path / "npc_decision.weights" in files
    whole = IntegerBrain(brain.record, scales={})
    assert whole.decide_many(whole.whole_states(STATES)).outputs.tolist() == [0, 1, 2, 3]


def test_dagger_teaches_in_the_duels_environment(brain):
    env = gymnasium.make("npcbrain.games.duel.env:npcbrain/Duel-v0", player="kiter")
    observation, info = env.reset(seed=0)
    assert len(observation) == len(info["action_mask"]) == 4 and info["winner"] is None
    pupil = dagger(
        env,
        teacher=lambda seen: brain.decide(seen).index,
        brain=brain,
        start=STATES,
        episodes=1,
        patience=5,
        only_mistakes=True,
        hidden=(32,),
        max_steps=3,
        seed=0,
    )
    assert pupil(STATES[2]) == pupil.brain.decide(STATES[2]).index == 2
    assert len(pupil.states) == len(pupil.targets) >= 4
    assert (pupil.agreement, pupil.converged, len(pupil.history)) == (1, False, 1)


class Standoff(Game):
    """Two heroes who stand in reach of each other, with gold for a sword."""

    world = World(
        size=(60, 20),
        homes=((2, 10), (58, 10)),
        kinds=("knight",),
        items=("sword",),
        regions=(Region("meadow", "lane", (30, 10), 30, height=0, importance=5),),
        columns={"heroes": Hero._fields, "buildings": Building._fields, "waves": Wave._fields},
    )

    def __init__(self):
        same = dict.fromkeys(Hero._fields, 0) | {"alive": 1, "in_sight": 1, "gold": 60, "y": 10}
        body = {"health": 100, "max_health": 100, "base_health": 100, "base_attack": 9}
        hero = Hero(**same | body)._replace(reach=3, speed=3)
        self.heroes = [hero._replace(id=n, side=n, x=29 + 2 * n) for n in (0, 1)]
        self.started = []

    def clock(self):
        return 0

    def read(self, table):
        waves = [Wave(side, 0, 30, 10, 1) for side in (0, 1)]
        rows = {"heroes": self.heroes, "waves": waves}.get(table)
        return np.array(rows, float) if rows else np.empty((0, len(Building._fields)))

    def offers(self, hero, order):
        return [Offer(0, "sword", health=0, attack=2, price=50)] * (order == Order.BUY)

    def start(self, hero, command):
        self.started.append(command.order)
        if command.order == Order.BUY:
            self.heroes[hero] = self.heroes[hero]._replace(gold=10, item_attack=2)

    def progress(self):
        return [(40, True)] * 2


def referee_of(game):
    raid = [{"orders": ["attack"], "when": ["undefended"], "reason": "wait for a defender"}]
    signals = {"purse": {"source": "gold", "enemy": "never"}}
    law = Law(
        fight_distance=9,
        defence_distance=15,
        item_limits={},
        signals=signals,
        forbidden={"raid": raid},
    )
    return Referee(game, law)


def test_the_referee_withholds_and_vetoes():
    game = Standoff()
    referee = referee_of(game)
    view = referee.view(0)
    purses = view.signals[:, view.names.index("purse")]
    assert isinstance(view, View) and purses[0] == 60 and np.isnan(purses[1])
    veto = Player(0, game, referee).order(Command(Order.GRANT_GOLD), 1)
    assert isinstance(veto, Veto) and Violation.GOLD in veto and referee.warnings == [veto]
    assert "undefended" in get_args(Fact)


def test_a_players_queue_runs_its_commands_and_reports_them():
    game = Standoff()
    player = Player(0, game, referee_of(game), slots=2)
    queue = player.queue
    walk = Command(Order.MOVE, target=None, place=(9, 9), timer=3, description="", annotation="a")
    player.plan([walk, Command(Order.RECALL)])
    with pytest.raises(QueueFullError):
        queue.append(walk)
    player.dispatch()
    player.follow(1, *game.progress()[0])
    queue.replace(walk)
    queue.put(2, walk)
    queue.clear()
    assert isinstance(queue, CommandQueue) and game.started == [Order.MOVE]
    assert [command.completion for command in queue.reports()] == [40, 0, 0, 0]


def test_a_team_puts_its_questions_to_a_mixed_judgement():
    game, asked = Standoff(), {}
    referee, script = referee_of(game), Script().judgement()

    def buy(growth):
        asked[Growth] = Growth.pattern(growth)
        return script.item_choice(growth)

    def fight(encounter):
        asked[Encounter] = Encounter.pattern(encounter)
        return Tactic.ATTACK

    weights = {"base_health": 0.5, "skill_health": 0.5, "item_health": 0.5}
    formula = Strength(gold=0, base_attack=5, skill_attack=5, item_attack=5, **weights)
    judgement = replace(script, item_choice=buy, tactic_choice=fight)
    doctrine = Doctrine(personality=0.5, daring=0.25, rethink_after_loss=0.2)
    player, memory = Player(0, game, referee), Memory(game.world, formula)
    team = Team([player], memory, judgement, doctrine, {"knight": Build()})
    referee.patrol()
    team.think(referee.view(0))
    player.dispatch()
    assert game.started == [Order.BUY, Order.ATTACK]
    assert asked[Growth]["budget"] == 50 and asked[Encounter]["height"] == 0
    CommandCentre(player, memory, random_judgement(Random(0)), doctrine, {}).think(referee.view(0))


def test_a_judgement_may_choose_the_errand():
    game, asked = Standoff(), []

    def heal(outlook):
        asked.append((Outlook.pattern(outlook)["health"], outlook.possible()))
        return Errand.HEAL

    formula = Strength(**dict.fromkeys(Strength.model_fields, 1))
    referee, judgement = referee_of(game), replace(Script().judgement(), errand_choice=heal)
    player = Player(0, game, referee)
    Team([player], Memory(game.world, formula), judgement).think(referee.view(0))
    assert asked[0][0] == 1 and Errand.FIGHT in asked[0][1]
    assert player.queue.current().annotation == "heal"


def test_nets_answer_the_five_questions():
    shipped = Path(__file__).parents[2] / "src/npcbrain/games/arena/brains"
    judgement = Nets.load(shipped).judgement()
    weak, strong = Odds(1, (2,) * 5), Odds(3, (2,) * 5)
    assert isinstance(judgement, Judgement) and callable(judgement.skill_choice)
    assert judgement.explore_risk(weak) < 0 < judgement.battle_risk(strong)
    assert weak.pattern() == {f"beats_{n}": 0 for n in range(1, 6)}


def test_the_arena_is_a_parallel_environment():
    env = parallel_env(opponent="scripted", data=SAMPLES / "arena_data")
    seen = env.reset(seed=0)[0]["west_0"]
    assert len(seen["observation"]) == len(env.observation_names)
    assert len(seen["action_mask"]) == len(env.action_names)


def test_the_page_lists_what_is_imported_here_and_nothing_that_goes_unused():
    nodes = list(ast.walk(ast.parse(Path(__file__).read_text("utf-8"))))
    imported = {
        node.module: {alias.name for alias in node.names}
        for node in nodes
        if isinstance(node, ast.ImportFrom) and node.module.startswith("npcbrain")
    }
    modules, members = listed("Python"), listed("Members")
    spans = [span for row in (*modules.values(), *members.values()) for span in row]
    texts = " ".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    environment = modules.pop("npcbrain.games.duel.env")[0].strip('"')
    assert f"npcbrain.games.duel.env:{environment}" in texts
    assert {key: {span.split("(")[0] for span in row} for key, row in modules.items()} == imported
    used = {getattr(node, field, None) for node in nodes for field in ("id", "attr", "arg")}
    used |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    for span in spans:
        words = {span.strip('"')} if span[0] == '"' else set(re.findall(r"\w+", span)) - used
        assert all(span[0] == '"' and word in texts for word in words), span


def test_a_list_is_passed_and_a_pick_is_read():
    brain = Brain.load(SAMPLES.with_name("v3") / "fighter")
    enemies = [{"distance": 4, "hp": hp, "class": "orc"} for hp in (30, 5)]
    assert brain.decide(hp=80, enemies=enemies).picks["weakest"] == 1
