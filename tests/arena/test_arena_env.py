import re
from functools import partial
from pathlib import Path

import pytest
from staging import write_data

from npcbrain import UserError

checks = pytest.importorskip("pettingzoo.test")
from npcbrain.games.arena.env import parallel_env  # noqa: E402


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("opponent", [None, "random"])
def test_it_passes_pettingzoos_api_and_seed_tests(tmp_path, opponent):
    data = write_data(tmp_path, "combat", lambda c: c["numbers"].update(time_limit=12))
    checks.parallel_api_test(parallel_env(opponent, data), 1000)
    checks.parallel_seed_test(partial(parallel_env, opponent, data))


def test_actions_do_what_their_names_say_and_the_fog_stays():
    env = parallel_env()
    first = env.reset(seed=1)[0]
    wanted = {"east_1": "move_s", "east_2": "buy_dagger", "west_0": "attack_enemy_0"}
    after, *_, infos = env.step({k: env.action_names.index(name) for k, name in wanted.items()})
    old, new = (
        dict(zip(env.observation_names, seen["east_1"]["observation"], strict=True))
        for seen in (first, after)
    )
    assert old["me.y"] - new["me.y"] == pytest.approx(new["me.speed"], abs=0.05)
    assert (old["ally_1.dagger"], new["ally_1.dagger"], new["ally_1.id"]) == (0, 1, 7)
    assert new["enemy_0.health"] > 0 == new["enemy_0.x"] == new["enemy_0.gold"]
    assert infos["west_0"] == {"veto": "that enemy is out of sight"} and not infos["east_1"]
    allowed = dict(zip(env.action_names, first["west_0"]["action_mask"], strict=True))
    assert [allowed[n] for n in ("attack_enemy_0", "buy_sun_crown", "buy_tunic")] == [0, 0, 1]
    assert env.observation_space("east_1").contains(after["east_1"])
    with pytest.raises(UserError, match="there are 59 actions"):
        env.step({"west_0": -1})


def test_in_the_manuals_example_idle_agents_lose_to_the_script(tmp_path):
    data = write_data(tmp_path, "combat", lambda c: c["numbers"].update(crumbling=15))
    page = (Path(__file__).parents[2] / "docs/arena.md").read_text("utf-8")
    code = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[1]
    code = code.replace('"scripted"', '"scripted", data=data').replace(".sample(mask)", ".start")
    names = {"data": data}
    exec(code, names)
    assert names["rewards"] == {f"west_{n}": -1 for n in range(5)}
    assert all(names["terminations"].values()) and not any(names["truncations"].values())
    with pytest.raises(UserError, match="Call reset"):
        names["env"].step({})
