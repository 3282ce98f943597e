"""The bridge, against games that speak as Godot RL Agents does, and games that misbehave."""

import json
import shutil
import socket
import struct
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from npcbrain import UserError
from npcbrain.envs import open_game
from npcbrain.envs.baselines import measure_baselines
from npcbrain.envs.godot import link
from npcbrain.envs.godot.project import game_command

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")

SEES = {"obs": {"size": [2], "space": "box"}}
DOES = {"move": {"size": 3, "action_type": "discrete"}}
INFO = {"type": "env_info", "n_agents": 2, "observation_space": SEES, "action_space": DOES}
RESET = {"type": "reset", "obs": [{"obs": [1, 2]}, {"obs": [3, 4]}]}
STEP = {
    "type": "step",
    "obs": [{"obs": [5, 6]}, {"obs": [7, 8]}],
    "reward": [0.5, -1],
    "done": [False, False],
}
STILL = np.zeros((2, 1))


class Game:
    def __init__(self, folder):
        self.file = folder / "my game.x86_64"

    def write(self, *answers, start=""):
        source = Path(__file__).with_name("stand_in_game.py").read_text()
        given = f"nan = float('nan'); START = {start!r}; ANSWERS = {answers!r}"
        self.file.write_text(f"#!{sys.executable} -S\n{given}\n{source}", encoding="utf-8")
        self.file.chmod(0o755)

    def __call__(self, *answers, start="", **options):
        self.write(*answers, start=start)
        return open_game(f"godot:{self.file}", 1, 7, **options)

    def log(self):
        return list(map(json.loads, Path(f"{self.file}.log").read_text().splitlines()))

    def is_gone(self):
        """A process that was killed takes a moment to go, and stays listed until it is reaped."""
        for _ in range(1000):
            try:
                stats = [Path(f"/proc/{n}/stat") for n in self.log()[0]["processes"]]
                if all(not s.exists() or ") Z " in s.read_text() for s in stats):
                    return True
            except (FileNotFoundError, ProcessLookupError):
                pass
            time.sleep(0.01)
        return False


@pytest.fixture
def game(tmp_path):
    return Game(tmp_path)


@pytest.mark.parametrize(
    "each", [{}, {"observation_space": [SEES] * 2, "action_space": [DOES] * 2}]
)
def test_a_game_with_one_space_or_one_per_agent_is_started_stepped_and_closed(game, each):
    with game(INFO | each, RESET, STEP) as env:
        assert (env.count, env.head.names) == (2, ["0", "1", "2"])
        assert env.reset(0).inputs.tolist() == [[1, 2], [3, 4]]
        step = env.step(np.array([[2.0], [0]]))
    assert step.inputs.tolist() == [[5, 6], [7, 8]] and step.rewards.tolist() == [0.5, -1]
    assert not step.ended.any() and step.mask is None
    started, *heard = game.log()
    assert {"--headless", "--fixed-fps", "--env_seed=7"} <= set(started["arguments"])
    assert [m["type"] for m in heard] == ["handshake", "env_info", "reset", "action", "close"]
    assert (heard[0]["major_version"], heard[0]["minor_version"]) == ("0", "7")
    assert heard[3]["action"] == [{"move": 2}, {"move": 0}]
    assert game.is_gone()
    with pytest.raises(UserError, match="is closed"):
        env.step(STILL)


def test_observations_go_by_sorted_key_and_actions_keep_the_games_order(game):
    sees = {
        "rays": {"size": [2, 2], "space": "box"},
        "camera_2d": {"size": [1, 1, 2], "space": "box"},
        "楼层": {"size": 4.0, "space": "discrete"},
    }
    does = {"turn": {"size": 2, "action_type": "continuous"}} | DOES
    seen = [{"rays": [1, True, 3, 40], "camera_2d": "00ff", "楼层": 3.0}]
    info = INFO | {"n_agents": 1, "observation_space": sees, "action_space": does}
    step = {"type": "step", "obs": seen, "reward": [0], "done": [0]}
    with game(info, {"type": "reset", "obs": seen}, step) as env:
        assert env.reset(0).inputs.tolist() == [[0, 255, 1, 1, 3, 40, 3]]
        env.step(np.array([[1, -0.5, 3]]))
    assert list(game.log()[4]["action"][0]) == ["turn", "move"]
    assert game.log()[4]["action"] == [{"turn": [-0.5, 1], "move": 1}]


@pytest.mark.parametrize(
    ("said", "cut", "last"),
    [
        ({}, False, [7, 8]),
        ({"truncated": [False, True]}, True, [7, 8]),
        (
            {"info": [{}, {"TimeLimit.truncated": True, "terminal_observation": {"obs": [9, 9]}}]},
            True,
            [9, 9],
        ),
    ],
)
def test_an_episode_is_truncated_only_where_the_game_says_so(game, said, cut, last):
    end = STEP | {"obs": RESET["obs"], "done": [False, True]} | said
    with game(INFO, RESET, STEP, end) as env:
        env.reset(0)
        env.step(STILL)
        step = env.step(STILL)
    assert (step.ended.tolist(), step.truncated.tolist()) == ([False, True], [False, cut])
    assert step.last[1].tolist() == last and step.inputs[1].tolist() == [3, 4]


def test_the_end_that_a_reset_itself_causes_is_no_episode(game):
    end = STEP | {"done": [True, True]}
    with game(INFO, RESET, end, end) as env:
        env.reset(0)
        echo, real = env.step(STILL), env.step(STILL)
    assert not echo.rewards.any() and not echo.ended.any()
    assert real.rewards.tolist() == [0.5, -1] and real.ended.all()


def test_a_mask_of_another_size_ends_the_game(game):
    with game(INFO, RESET | {"info": [{"action_mask": {"move": [1]}}, {}]}) as env:
        with pytest.raises(UserError, match="has 1 flags where 3 are needed"):
            env.reset(0)
        assert game.is_gone()


def framed(text):
    return struct.pack("<I", len(text)) + text


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("os._exit(3)", "ended with status 3"),
        ("os.kill(os.getpid(), 9)", "crashed with signal 9"),
        (b"HTTP/1.1 200 OK", "1,347,703,880 bytes, and the limit is 64 MiB"),
        (framed(b'{"type": "step", "reward": [nan]}'), r"not JSON, near .*\[nan\]"),
        (framed(b"\xff\xfe\xfd"), "not JSON"),
        pytest.param(framed(b"[" * 100_000), "not JSON", id="deep"),
        (framed(b"[1]"), "which is no 'step' message"),
        (RESET, "which is no 'step' message"),
        ({"type": "step"}, "sent None as their 'obs'"),
        (STEP | {"reward": [1]}, r"has 2 agents, but sent \[1\] as their 'reward'"),
        (STEP | {"reward": [0, float("nan")]}, "nan as the 'reward' of agent 1"),
        (STEP | {"reward": [None, 0]}, "nan as the 'reward' of agent 0"),
        (STEP | {"reward": [10**400, 0]}, "one number per agent for 'reward'"),
        (STEP | {"done": ["no", {}]}, "one number per agent for 'done'"),
        (STEP | {"obs": [{"obs": [1, 2]}, {"obs": [3]}]}, "2 numbers per agent for .* 'obs'"),
        (STEP | {"obs": [{"obs": [1, 2, 3]}] * 2}, "2 numbers per agent"),
        (STEP | {"obs": [[1, 2], [3, 4]]}, "an observation that has no 'obs'"),
        (STEP | {"obs": [{"obs": [1, None]}] * 2}, r"nan for the input obs\[1\] of agent 0"),
        (STEP | {"obs": [{"obs": [1e99, 0]}] * 2}, r"inf for the input obs\[0\]"),
    ],
)
def test_a_game_that_crashes_or_sends_nonsense_is_named_and_ended(game, answer, message):
    with game(INFO, RESET, answer) as env:
        env.reset(0)
        with pytest.raises(UserError, match=f"my game.x86_64 .*{message}.*\n    The last words$"):
            env.step(STILL)
        assert game.is_gone()


@pytest.mark.parametrize(
    ("said", "message"),
    [
        ({"n_agents": 0}, "n_agents"),
        ({"n_agents": 10**9}, "n_agents"),
        ({"action_space": {"move": {"size": 3, "action_type": "fuzzy"}}}, "move.action_type"),
        ({"observation_space": {"obs": {"size": [10**6] * 3, "space": "box"}}}, "16,777,216"),
        ({"action_space": [DOES, {"jump": DOES["move"]}]}, "agents that differ"),
        ({"action_space": {"move": DOES["move"] | {"names": ["a", "b"]}}}, "3 different names"),
    ],
)
def test_a_game_that_describes_itself_wrongly_is_refused(game, said, message):
    with pytest.raises(UserError, match=message):
        game(INFO | said)
    assert game.is_gone()


@pytest.mark.parametrize(
    "answer",
    [
        "time.sleep(60)",
        b"\x09\x00\x00\x00{",
        "line.send(b'\\xff\\xff\\0\\0')\nwhile line.send(b' '): time.sleep(0.01)",
    ],
)
def test_a_game_that_hangs_or_trickles_is_ended(game, answer):
    with game(INFO, answer) as env:
        env._scene.link._seconds = 0.2  # From the start, it would have to connect in that time too.
        with pytest.raises(UserError, match=r"hangs: it gave no answer within 0\.2 s"):
            env.reset(0)
        assert game.is_gone()


def test_a_game_that_never_connects_is_ended(game, monkeypatch):
    with pytest.raises(UserError, match=r"status 0 before it connected.*NpcAgent.*\n.*last words"):
        game(start="sys.exit()")
    monkeypatch.setenv("NPCBRAIN_GAME_SECONDS", "0.2")
    with pytest.raises(UserError, match=r"did not connect within 0\.2 s"):
        game(start="time.sleep(60)")
    monkeypatch.setenv("NPCBRAIN_GAME_SECONDS", "soon")
    with pytest.raises(UserError, match="must be a number of seconds"):
        game()


def test_a_game_that_prints_a_lot_is_not_held_up_and_its_first_script_error_is_told(game, capsys):
    start = "print('SCRIPT ERROR: Oh.\\n  at: fox.gd:3\\n' + 'SCRIPT ERROR\\n' * 30000, flush=1)"
    with game(INFO, RESET, start=start) as env:
        env.reset(0)
    assert capsys.readouterr().err.endswith("x86_64 printed SCRIPT ERROR: Oh. at: fox.gd:3\n")


def test_a_crash_during_training_leaves_a_checkpoint_that_resumes(game, command):
    steps = [STEP, STEP | {"done": [True, True]}] * 150
    game.write(INFO, RESET, *steps, "os._exit(3)")
    env = f"env=godot:{game.file}"
    failed = command("train", env, "train.rollout=64", "train.steps=1000", fails=True)
    assert "ended with status 3" in failed.err and "The last words" in failed.err
    [checkpoint] = {file.resolve() for file in Path("outputs").rglob("*.ckpt")}
    assert game.is_gone()

    answer = f"""reply = {{"reset": {RESET}, "action": steps.pop()}}[message["type"]]
text = json.dumps(reply).encode(); line.sendall(struct.pack("<I", len(text)) + text)"""
    game.write(INFO, *[answer] * 2000, start=f"steps = {steps[:2]} * 1000")
    assert command("train", f"resume={checkpoint.parent}", env, "--json").json["steps"] >= 1000


# Like BallChase, it ignores a reset, and pays 100 in each agent's first episode. Move 0 stands
# still until the time is up, at 1 a step. Move 1 or 2 ends the episode, and costs as much.
CHASE = f"""
ages, first = [0, 0], [100, 100]
def answer_to(message):
    if message["type"] == "reset":
        return {RESET}
    moves = [order["move"] for order in message["action"]]
    ages[:] = [age + 1 for age in ages]
    done = [move > 0 or age == limit for move, age, limit in zip(moves, ages, (30, 50))]
    rewards = [bonus - max(move, 1) for move, bonus in zip(moves, first)]
    ages[:], first[:] = [0 if over else age for age, over in zip(ages, done)], [0, 0]
    return {STEP} | dict(reward=rewards, done=done)
def reply():
    text = json.dumps(answer_to(message)).encode()
    line.sendall(struct.pack("<I", len(text)) + text)
"""


def test_neither_a_first_episode_nor_the_tail_of_another_players_is_counted(game, command):
    game.write(INFO, *["reply()"] * 20_000, start=CHASE)
    env = f"godot:{game.file}"
    with open_game(env, 1, 0) as opened:
        baselines = measure_baselines(opened, 20, 0, 1000)
    assert baselines.random.rewards.max() <= -1
    assert baselines.constant.rewards.tolist() == [-1] * 20 and baselines.choice == "action 1"
    assert [message.get("type") for message in game.log()].count("reset") == 1

    Path("still.yaml").write_text("always: [{when: x0 > 0, then: '0'}]")
    metrics = command("train", "still.yaml", f"env={env}", "train.steps=1024", "--json").json
    assert metrics["mean_reward"] == -40 and -50 <= metrics["reward_curves"]["exploring"][0] <= -30
    made = 2 * [message.get("type") for message in game.log()].count("action")
    assert made == metrics["steps"] + metrics["evaluation_steps"]
    scores = command("evaluate", "outputs/still/latest", "--env", env, "--episodes", 4, "--json")
    assert scores.json["rewards"] == [-30, -50, -30, -50]


def test_a_blend_file_is_passed_over_unless_it_was_imported_before(tmp_path, monkeypatch):
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / ".home"))
    if shutil.which("blender") or not shutil.which("godot4"):
        pytest.skip("It needs a Godot that finds no Blender.")
    (tmp_path / "project.godot").write_text("config_version=5")
    (tmp_path / "table.blend").write_bytes(b"BLENDER")
    (tmp_path / ".godot").mkdir()  # as an earlier try leaves it
    (tmp_path / ".godot/global_script_class_cache.cfg").write_text("list=[]")
    (tmp_path / "icon.svg").write_text('<svg width="2" height="2"/>')
    (note := tmp_path / "table.blend.import").write_text('[remap]\nimporter="scene"')
    with pytest.raises(UserError, match=r"imported nothing .* needs Blender for .*table\.blend"):
        game_command(str(tmp_path), False)
    note.unlink()
    game_command(str(tmp_path), False)
    assert any(tmp_path.glob(".godot/imported/icon.svg*")) and not note.exists()


def test_a_godot_that_cannot_import_is_not_left_to_play(game, tmp_path, monkeypatch):
    game.write(start="print('4.2.1.stable.official.b09f793f5'); sys.exit()")
    (tmp_path / "project.godot").touch()
    monkeypatch.setenv("GODOT", str(game.file))
    with pytest.raises(UserError, match=r"Godot 4\.2\.1 cannot .* 4\.2\.2 or later"):
        open_game(f"godot:{tmp_path}", 1, 0)


def test_a_unity_build_is_started_with_no_window(game):
    game.file.with_name("my game_Data").mkdir()
    with game(INFO):
        assert {"-batchmode", "-nographics"} <= set(game.log()[0]["arguments"])


def test_only_our_add_on_can_report_its_player(game):
    with pytest.raises(UserError, match="takes npcbrain's add-on"):
        game(INFO, own_player=True)


def test_a_path_that_is_no_game_is_refused(tmp_path, monkeypatch):
    (tmp_path / "notes.txt").touch()
    for name, message in [("no", "no game at"), ("", "no project.godot"), ("notes.txt", "started")]:
        with pytest.raises(UserError, match=message):
            open_game(f"godot:{tmp_path / name}", 1, 0)
    (tmp_path / "project.godot").touch()
    monkeypatch.setenv("GODOT", str(tmp_path / "godot5"))
    with pytest.raises(UserError, match="godot5 was not found"):
        open_game(f"godot:{tmp_path}", 1, 0)


def test_the_editor_is_awaited_on_loopback_only_and_a_taken_port_is_explained(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr(link, "EDITOR_PORT", port)
        with pytest.raises(UserError, match=f"Port {port} cannot be opened"):
            open_game("godot:", 1, 0)
    monkeypatch.setattr(link, "EDITOR_SECONDS", 0)
    with ThreadPoolExecutor() as pool:
        waiting, listening = pool.submit(open_game, "godot:", 1, 0), []
        while not (listening or waiting.done()):
            rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
            listening = [r[1] for r in rows if r[1].endswith(f":{port:04X}") and r[3] == "0A"]
        assert listening == [f"0100007F:{port:04X}"]
        with socket.create_connection(("127.0.0.1", port)) as editor:
            editor.sendall(framed(json.dumps(INFO).encode()))
            with waiting.result() as env:
                assert env.count == 2
