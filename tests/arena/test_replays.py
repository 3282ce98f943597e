import gzip
import json
from pathlib import Path

import pytest
from staging import series, write_data

from npcbrain.games.arena.replay import LiveMatch, Playback, Replay

SAMPLE = Path(__file__).parents[1] / "samples/v1/arena.replay"


def test_a_replay_shows_every_tick_as_it_was_played(tmp_path):
    live, states = LiveMatch(series("learned").match(0), ("learned", "scripted")), []
    for _ in range(800):
        live.tick()
        states.append((live.arena.units[["x", "y", "health"]].tolist(), list(live.minds)))
    live.replay().save(tmp_path / "game.replay")
    playback = Playback(Replay.load(tmp_path / "game.replay"))
    for places, minds in states:
        assert not playback.over
        playback.tick()
        assert playback.arena.units[["x", "y"]].tolist() == [place[:2] for place in places]
        assert playback.minds == minds
    assert playback.over
    assert playback.arena.fingerprint() == live.arena.fingerprint()


def test_a_whole_match_under_other_rules_is_reproduced_from_the_file_alone(command, tmp_path):
    data = write_data(tmp_path / "data", "combat", lambda c: c["numbers"].update(crumbling=80))
    watched = command("arena", "watch", "--no-window", "--data", data, "--save", "game.replay")
    assert " wins after " in watched.out
    assert command("arena", "replay", "game.replay", "--no-window").out == watched.out


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_every_replay_format_still_plays(command, version):
    sample = SAMPLE.parents[1] / version / SAMPLE.name
    assert command("arena", "replay", sample, "--no-window").out == "Stopped after 3:20.\n"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.update(version=3), "newer replay"),
        (lambda c: c.update(format="other"), "is not a replay"),
        (lambda c: c.update(seed="another"), "does not reproduce its match"),
        (lambda c: c.update(lineup=[99] * 10), "no such hero"),
        (lambda c: c["orders"].append([5, 0, 2, 9999, None, 1]), "wrong target"),
        (lambda c: c["orders"].append([5, 0, 1, None, [1e9, 0], 1]), "off the map"),
        (lambda c: c["orders"].append([5, 10, 0, None, None, 1]), "orders."),
    ],
)
def test_a_changed_replay_is_refused(command, tmp_path, change, message):
    content = json.loads(gzip.decompress(SAMPLE.read_bytes()))
    change(content)
    (tmp_path / "bad.replay").write_bytes(gzip.compress(json.dumps(content).encode(), 1))
    assert message in command("arena", "replay", "bad.replay", "--no-window", fails=True).err


@pytest.mark.parametrize("length", [0, 1, 500])
def test_a_cut_off_replay_is_refused(command, tmp_path, length):
    (tmp_path / "cut.replay").write_bytes(SAMPLE.read_bytes()[:length])
    assert "cut.replay is damaged" in command("arena", "replay", "cut.replay", fails=True).err
