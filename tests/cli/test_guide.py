"""The guide, followed word for word, ends in a Godot scene whose boss behaves as designed."""

import re
import shlex
import shutil
import sys
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from npcbrain import Brain
from npcbrain.export.targets.gdscript.driver import GODOT_PROJECT, call_godot

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs/guide.md").read_text(encoding="utf-8")
sys.path += [str(ROOT / "tests/export"), str(ROOT / "tests/audit")]


def assert_shown(excerpt, text):
    assert re.search(
        ".*".join(re.escape(part.strip()) for part in excerpt.split("…")), text, re.DOTALL
    )


@pytest.fixture
def followed(command):
    shutil.copytree(ROOT / "examples/boss", "examples/boss")
    for line, shown in re.findall(r"```console\n\$ npcbrain (.*?)\n(.*?)```", GUIDE, re.DOTALL):
        done = command(*shlex.split(line))
        assert_shown(shown, done.err + done.out)
        assert "warning" not in done.err


@pytest.fixture
def guard_built(command):
    shutil.copytree(ROOT / "examples/guard", "examples/guard")
    readme = (ROOT / "examples/README.md").read_text(encoding="utf-8")
    for line in re.findall(r"`npcbrain ([^`]*guard[^`]*)`", readme):
        assert "warning" not in command(*shlex.split(line)).err


def autoplay(folder, frames):
    from export_runtimes import runtime

    runtime("Godot 4")
    Path(folder, "override.cfg").write_text(GODOT_PROJECT)
    arguments = ["--fixed-fps", "60", "--quit-after", str(frames), "--", "--autoplay"]
    return call_godot(arguments, Path(folder).resolve())


def test_the_boss_keeps_its_phases_durations_and_cooldowns_in_godot(followed):
    printed = re.findall(r"(?m)^([\d.]+) (\w+) hp (\d+)", autoplay("examples/boss", 9000))
    changes = [(float(time), action, int(hp)) for time, action, hp in printed]
    assert len({action for _, action, _ in changes} | {"wait"}) == 9 and changes[-1][1] == "die"
    ended = {}
    for (began, action, hp), (end, following, _) in pairwise(changes):
        assert hp <= {"charge": 66, "whirl": 33}.get(action, 100)
        if action in ("charge", "whirl") and following != "die":
            assert end - began == pytest.approx({"charge": 0.8, "whirl": 2}[action], abs=0.03)
        cooldown = {"shoot": 1, "slam": 6, "charge": 4, "whirl": 5}.get(action, 0)
        assert began - ended.get(action, -np.inf) > cooldown - 0.03
        ended[action] = end


def test_the_guide_shows_the_examples_files():
    for language, name in {"csv": "boss.csv", "yaml": "boss.yaml", "gdscript": "main.gd"}.items():
        [excerpt] = re.findall(f"```{language}\n(.*?)```", GUIDE, re.DOTALL)
        assert_shown(excerpt, (ROOT / "examples/boss" / name).read_text(encoding="utf-8"))


@contextmanager
def in_chromium(url):
    """Gives `click(xpath)` and `evaluate(expression)` for the page, in a window of 1366 by 650."""
    from firefox_driver import program

    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-gpu"]
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1366, "height": 650})
        page.goto(url)
        yield page.click, page.evaluate


@contextmanager
def in_firefox(url):
    from firefox_driver import firefox, program

    with firefox(program("firefox-esr"), Path("profile").resolve()) as send:

        def click(xpath):
            (element,) = send("FindElement", using="xpath", value=xpath).values()
            send("ElementClick", id=element)

        def evaluate(expression):
            return send("ExecuteScript", script=f"return {expression}")

        bars = evaluate("outerHeight - innerHeight")
        send("SetWindowRect", width=1366, height=650 + bars)
        send("Navigate", url=url)
        yield click, evaluate


@pytest.mark.parametrize("browser", [in_chromium, in_firefox])
def test_in_the_report_the_guard_searches_for_ten_seconds(guard_built, browser):
    report, toggle, name, step = "outputs/guard/latest/report.html", "absent", "player_x", "Step"
    checks = (ROOT / "tests/audit/page_checks.js").read_text("utf-8")
    with browser(Path(report).resolve().as_uri()) as (click, evaluate):
        click(f"//body[@data-ready]//div[label='{name}']/button[.='{toggle}']")
        seen = []
        for _ in range(12):
            click(f"//button[.='{step}']")
            seen.append(
                evaluate("['decision', 'input-10'].map(id => document.getElementById(id).value)")
            )
        assert seen == [["search" if n < 10 else "patrol", str(n)] for n in range(1, 13)]
        parts = "#inputs [type=text], #decision, #scores b"
        assert evaluate(f"(() => {{ {checks} return isInView('{parts}'); }})()")


def test_the_guard_does_as_designed_in_python_and_in_godot(guard_built):
    guard, random = Brain.load("outputs/guard/latest").spawn(), np.random.default_rng(0)
    seen_at = shot_at = -np.inf
    alarm, seen, taken = 0.0, False, []
    for time in np.arange(4000) / 4:
        health, ammo, allies, armed = random.integers([101, 3, 2, 2])
        seen ^= random.random() < 0.03
        noise, distance = 0.9 * (time % 40 > 36), random.integers(30) / 2 if seen else np.inf
        seen_at, alarm = time if seen else seen_at, alarm + (noise - alarm) * (1 - 0.5**0.25)
        if health < 25 or (health < 50 and distance < 8 and armed and not allies):
            wanted = "flee"
        elif distance <= 1.5:
            wanted = "stab"
        elif distance < 10 and ammo and time - shot_at > 1:
            wanted, shot_at = "shoot", time + 0.25  # when the brain first recalls it
        else:
            wanted = (
                "chase" if seen else "search" if time - seen_at < 10 or alarm > 0.5 else "patrol"
            )
        player = [2 + distance, 5] if seen else [None, None]
        taken.append(guard.decide([time, health, ammo, allies, noise, 2, 5, *player, armed]).action)
        assert taken[-1] == wanted
    assert len(set(taken)) == 6

    printed = autoplay("examples/guard", 3000)
    changes = re.findall(r"(?m)^([\d.]+) (\w+) health (\d+)", printed)
    actions = [action for _, action, _ in changes]
    assert "does not decide as" not in printed and len(set(actions)) == 6
    ended = actions.index("patrol", 1)
    assert actions[ended - 1] == "search"
    assert float(changes[ended][0]) - float(changes[ended - 1][0]) == pytest.approx(10, abs=0.05)
    assert actions[-1] == "flee" and int(changes[-1][2]) < 50
