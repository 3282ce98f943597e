"""The report, opened from its file in Chromium, and once in Firefox."""

import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from designed_brains import guard, made, soldier, some_states, with_patterns, with_rows
from firefox_driver import firefox, program
from made_brains import KINDS, category, in_run, make_brain, real, whole, write_report
from playwright.sync_api import sync_playwright
from random_brains import number
from table_records import BOSS, BOSS_ROWS, TANK, TANK_ROWS, designed

from npcbrain import Brain
from npcbrain.audit import expectations
from npcbrain.audit.outcomes import Outcomes, decision_text
from npcbrain.audit.rivals import kept_rivals
from npcbrain.brain.examples import Excerpt
from npcbrain.report.colours import colour

SAMPLE = Path(__file__).parents[1] / "samples" / "v1" / "npc_decision"
TRAP = "</script><img src=x onerror='document.title=1'><!--\"{{7*7}}&amp;"


CONTROLS = "#inputs :is([type=text], select)"
LONG = "cast_the_very_long_spell_of_the_ancient_wizards_number_"
SPOTS = (0.1, 0.2), (0.38, 0.8), (0.8, 0.8)  # shares of the map, from its top left corner


def check(name, argument=None):
    """A JavaScript expression that calls one of `page_checks.js`."""
    source = Path(__file__).with_name("page_checks.js").read_text("utf-8")
    return f"(() => {{ {source} return {name}({json.dumps(argument)}); }})()"


@pytest.fixture(scope="module")
def tab():
    """One page for all tests, since a new one costs more than most of them."""
    chromium, flags = program("chromium"), ["--disable-background-networking", "--disable-gpu"]
    with sync_playwright() as playwright:
        page, faults = (
            playwright.chromium.launch(executable_path=chromium, args=flags).new_page(),
            [],
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda r: r.url.startswith(("file:", "blob:")) or faults.append(r.url))
        yield page, faults


@pytest.fixture
def show(tab):
    """Opens a folder's report. It must make no request and raise no error."""
    page, faults = tab
    faults.clear()
    page.set_viewport_size({"width": 1280, "height": 720})
    page.emulate_media(color_scheme="light")

    def open_report(folder):
        page.goto(write_report(folder).as_uri())
        page.wait_for_selector("body[data-ready]", timeout=20_000)
        return page

    yield open_report
    assert not faults


def set_inputs(page, state):
    page.eval_on_selector_all(
        CONTROLS,
        """(controls, state) => controls.forEach((control, place) => {
            control.value = state[place];
            for (const kind of ["input", "change"]) control.dispatchEvent(new Event(kind));
        })""",
        list(map(str, state)),
    )


def inputs_shown(page):
    return page.eval_on_selector_all(CONTROLS, "controls => controls.map(each => each.value)")


def test_the_npcs_table_agrees_with_python_and_with_the_exported_code(tmp_path, show):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    brain, page = Brain.load(folder), show(folder)
    cells = page.eval_on_selector_all(
        ".cell",
        """cells => cells.map(cell => {
            cell.click();
            return [JSON.parse(cell.dataset.state), cell.firstChild.textContent,
                    document.getElementById("decision").textContent, cell.matches(".unseen")];
        })""",
    )
    assert len(cells) == 24
    assert all(label == live == brain.decide(state).action for state, label, live, _ in cells)
    unseen = [state for state, *_, marked in cells if marked]
    assert len(unseen) == 8
    assert [2, 1, 1, 0] in unseen
    set_inputs(page, [2, 0, 1, 0])
    assert page.inner_text("#decision") == "reload"
    assert page.locator("#scores .forbidden span").all_inner_texts() == ["shoot", "knife_attack"]
    assert page.locator(".confusion td.ok").all_inner_texts() == ["6", "4", "3", "3"]
    assert page.locator(".chart polyline").count() >= 2


def test_items_are_added_and_removed_and_the_pick_follows(tmp_path, show):
    folder = shutil.copytree(SAMPLE.parents[1] / "v3/fighter", tmp_path / "run")
    brain, page = Brain.load(folder), show(folder)
    enemies = [{"distance": d, "hp": hp, "class": "orc"} for d, hp in [(2, 70), (25, 9), (9, 30)]]

    def agrees():
        picks = brain.decide(hp=80, enemies=enemies).picks.items()
        shown = [f"{name}.{'none' if index is None else index}" for name, index in picks]
        assert page.locator("#inputs section:visible").count() == len(enemies)
        assert page.inner_text("#decision").split(", ")[1:] == shown

    page.fill("#paste", json.dumps({"hp": 80, "enemies": enemies}))
    for _ in range(3):
        agrees()
        page.get_by_label("remove enemies.0").click()
        del enemies[0]
    agrees()
    page.get_by_label("add an item to enemies").click()
    enemies.append({"distance": 15, "hp": 50, "class": "elf"})
    agrees()


def test_every_cell_stands_under_its_own_headings(tmp_path, show):
    inputs = [whole("w", 2), whole("x", 3), whole("y", 2), whole("z", 3)]
    make_brain(inputs, valid_when="x != 1 and z != 2 and w + y != 3").save(tmp_path / "brain.json")
    pairs = show(tmp_path).eval_on_selector_all(
        ".cell",
        """cells => cells.map(cell => {
            const box = cell.getBoundingClientRect();
            const over = (selector, low, high) => [...document.querySelectorAll(selector)]
                .filter(th => { const b = th.getBoundingClientRect();
                                return b[low] <= box[low] + 2 && b[high] >= box[high] - 2; })
                .map(th => Number(th.textContent));
            return [JSON.parse(cell.dataset.state), [...over(".policy tbody th", "top", "bottom"),
                    ...over(".policy thead th:not(.name)", "left", "right")]];
        })""",
    )
    assert len(pairs) == 3 * 3 * 7
    assert all(state == headings for state, headings in pairs)


@pytest.mark.parametrize("kind", KINDS)
def test_the_playground_and_the_map_of_every_kind_of_brain(tmp_path, show, kind):
    brain = make_brain([real("x", -2, 2), category("tool", "axe", "bow"), whole("n", 4)], kind)
    states = np.float32([[-1, 0, 0], [1, 1, 4], [0, 1, 2]])
    in_run(tmp_path, brain, states, brain.decide_many(states).outputs)
    page = show(tmp_path)
    for state in ([-1.5, 1, 3], [2, 0, 0]):
        set_inputs(page, state)
        decision = brain.decide(state)
        shown = list(map(float, page.locator("#scores b").all_inner_texts()))
        assert shown == pytest.approx(list((decision.axes or decision.scores).values()), abs=0.006)
        if kind != "axes":
            down = [name for name, is_down in decision.buttons.items() if is_down]
            taken = down if kind == "buttons" else decision.action
            assert page.inner_text("#decision") == decision_text(taken)
    page.select_option("#across", label="x")
    page.select_option("#up", label="n")
    width = page.locator("#map").bounding_box()["width"]
    page.click("#map", position={"x": 10 + (width - 20) / 4, "y": 22})
    x, _, n = map(float, inputs_shown(page))
    assert (x, n) == (pytest.approx(-1, abs=0.02), 4)
    for key in ("ArrowRight", "ArrowDown"):
        page.keyboard.press(key)
    assert list(map(float, inputs_shown(page))) == pytest.approx([x + 0.1, 0, 3])
    page.focus("#up")
    page.keyboard.press("Tab")
    if kind in ("buttons", "axes"):
        page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.id") == "map"


@pytest.mark.parametrize("numeric", [whole, lambda name, high: real(name, 0, high)])
def test_names_that_hold_html_stay_text(tmp_path, show, numeric):
    inputs = [numeric(f"n{TRAP}", 2), category("__proto__", TRAP, "constructor")]
    wish = {"when": f"`n{TRAP}` >= 0", "never": (TRAP, "<b>")}
    brain = make_brain(inputs, names=(TRAP, "<b>"), name=TRAP, expectations=[wish])
    in_run(tmp_path, brain, [[0, 0], [0, 0]], [0, 1])
    score = {"rows": 2, "accuracy": 0.5, "names": [TRAP, "<b>"], "confusion": [[1, 0], [1, 0]]}
    metrics = {"train": score, "warnings": [TRAP], "net": TRAP, "validation": score, "split": TRAP}
    metrics["baselines"] = {"best_column": {"column": TRAP, "accuracy": 0.5}}
    (tmp_path / "metrics.json").write_text(json.dumps(metrics))
    page = show(tmp_path)
    page.fill("#paste", json.dumps({f"n{TRAP}": 1, "__proto__": f"<img>{TRAP}"}))
    assert f"<img>{TRAP}" in page.inner_text("#pasted")
    assert page.locator("img").count() == 0
    assert page.title().startswith(TRAP)
    assert page.inner_text("h1") == page.inner_text(".warning") == TRAP
    assert page.locator("#scores span").all_inner_texts() == [TRAP, "<b>"]
    assert page.inner_text(".verdict") == "✕ Audit failed"
    page.locator("#expectations p button").first.click()
    assert page.inner_text("#decision") in (TRAP, "<b>")


@pytest.mark.parametrize(
    ("inputs", "valid_when"),
    [
        ([real("x")], None),
        ([whole("x", 3)], None),
        ([real("x", 1, 1)], None),
        ([real("x")], "x > 2"),
    ],
)
def test_a_brain_of_one_input_with_nothing_beside_it(tmp_path, show, inputs, valid_when):
    make_brain(inputs, valid_when=valid_when).save(tmp_path / "brain.json")
    assert show(tmp_path).inner_text("#decision") in ("a", "b", "c")


@pytest.mark.parametrize("policy", ["clamp", "fallback"])
def test_typed_values_are_decided_as_in_python_and_keep_their_digits(tmp_path, show, policy):
    inputs = [real("x", -2, 2), whole("gold", 2_000_000_000)]
    plain = make_brain(inputs, weights=[[1, 0], [-1, 0], [0, 0]], valid_when="x + 0.1 != 0.4")
    brain = Brain(plain.record.model_copy(update={"out_of_range": policy}))
    brain.save(tmp_path / "brain.json")
    page = show(tmp_path)
    for x, gold in ((1.2345678, 16777215), (0.3, 0), (90, 5), (-1e39, 5), ("nan", 1), (2, -1)):
        set_inputs(page, [x, gold])
        decision = brain.decide([x, gold])
        assert inputs_shown(page)[1] == str(gold)
        assert page.inner_text("#decision") == decision.action
        assert page.locator("#status b").all_inner_texts() == [
            f"in_range: {decision.in_range}".lower(),
            f"fell_back: {decision.fell_back}".lower(),
            f"valid_when: {x != 0.3}".lower(),
        ]
    set_inputs(page, [1.2345678, 123456789])
    assert inputs_shown(page) == ["1.2345678", "123456789"]
    assert page.locator("#inputs small").all_inner_texts() == ["", "123456792 as a 32-bit float"]
    page.fill("#input-0", "1..2")
    assert page.inner_text("#input-0-remark") == "needs a number; still 1.2345678"


def test_a_state_is_pasted_as_logs_write_it(tmp_path, show):
    inputs = [real("pos.x", 0, 9), real("pos.y", 0, 9), category("my tool", "axe", "long bow")]
    in_run(tmp_path, make_brain([*inputs, whole("hp", 9)]), [[0, 0, 0, 0]], [0])
    page = show(tmp_path)

    def paste(text):
        script = """([text, controls]) => {
            const box = document.getElementById("paste");
            for (box.value of ["0,0,axe,0", text]) box.dispatchEvent(new Event("input"));
            return [[...document.querySelectorAll(controls)].map(each => each.value),
                    document.getElementById("pasted").textContent];
        }"""
        return tuple(page.evaluate(script, [text, CONTROLS]))

    for text in (
        "1.5,-20,long bow,7",
        '1.5 , -20 , "Long Bow" , 7\n',
        "1,500;-20;long bow;7",
        "150%\t-2e1\tlong bow\t7\t0\t1\t0",  # a whole row of the table
        '1.5 -20 "long bow" 7',
        '"(1.5, -20)",long bow,7,0,1,0',
        "hp,time,my tool,pos.y,pos.x\n7,12:30,long bow,-20 m,1.5",
        '[1.5, -20, "long bow", 7]',
        '{"t": 3, "pos": {"x": 1.5, "y": -20}, "my tool": "long bow", "hp": 7},',
        '{"pos": [1.5, -20], "my tool": "long bow", "hp": 7}',
        "{'pos.x': 1.5, 'pos.y': -20, 'my tool': 'long bow', 'hp': 7}",
        "[12:30:01] max_hp=9 HP=7 pos=Vector2(1.5, -20) my tool=long bow",
        "pos.x: 1,5\npos.y: -20f\nmy tool: long bow\nhp: 7",
        "pos.x 1.5, pos.y -20, my tool long bow, hp 7 → a",
    ):
        assert paste(text) == (["1.5", "-20", "1", "7"], "Read 4 of 4 inputs."), text
    values, message = paste("hp=3 my tool=wand")
    assert values == ["0", "0", "-1", "3"]
    assert "Unchanged: pos.x, pos.y. my tool has no value “wand”" in message
    assert "in_range: false my tool" in page.inner_text("#status")
    for text in ("1,2,axe", "1,,axe,3", "hp=lots pos.x=1", "hp=1,200", "{"):
        values, message = paste(text)
        assert (values, message[:9]) == (["0"] * 4, "Not read."), text


def test_a_table_of_864_states_is_one_stop_for_the_keyboard(tmp_path, show):
    inputs = [whole(name, high) for name, high in zip("vwxyz", (5, 5, 3, 2, 1), strict=True)]
    make_brain(inputs, valid_when="not (w == 1 and z == 1)").save(tmp_path / "brain.json")
    page = show(tmp_path)
    page.locator(".cell").first.click()
    for key in ("ArrowUp", "ArrowRight", "ArrowDown"):  # The last steps over a hole.
        page.keyboard.press(key)
    assert inputs_shown(page) == ["0", "2", "0", "0", "1"]
    page.focus(".verdict")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.ariaCurrent") == "true"
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.closest('section').id") == "playground"


def test_a_button_has_its_own_colour_in_the_table(tmp_path, show):
    brain = make_brain([whole("x", 2)], "buttons", weights=[[0], [2], [2]], bias=[-1, -3, -1])
    brain.save(tmp_path / "brain.json")
    page = show(tmp_path)
    paints = page.eval_on_selector_all(".cell", "cells => cells.map(cell => cell.style.cssText)")
    assert [[n for n in range(3) if colour(n) in paint] for paint in paints] == [[], [2], [1, 2]]
    for part in (".legend i", "#scores div"):
        fills = page.eval_on_selector_all(part, "all => all.map(each => each.style.cssText)")
        assert all(colour(n) in fills[n] for n in range(3))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_hatching_leaves_an_axis_its_shade(tmp_path, show, scheme):
    brain = make_brain([real("x"), real("y")], "axes", ("a",), weights=[[0, 0]], bias=[1])
    states = list(itertools.product(np.linspace(0, 0.4, 30), np.linspace(0, 1, 40)))
    page = show(in_run(tmp_path, brain, states, np.zeros((len(states), 1))).path.parent)
    page.emulate_media(color_scheme=scheme)
    page.select_option("#across", label="x")
    seen, unseen = (np.array(page.evaluate(check("meanColour", [x, 0.2, 42]))) for x in (0.1, 0.9))
    assert seen[:, 1].max() == 0 and unseen[:, 1].max() > 50  # Only the second is hatched.
    assert np.abs(seen[:, 0] - unseen[:, 0]).max() < 0.5


def test_a_dot_at_the_end_of_both_ranges_is_whole(tmp_path, show):
    brain = make_brain([real("x"), real("y")], weights=np.zeros((3, 2)), bias=[1, 0, 0])
    in_run(tmp_path, brain, [[0.5, 0.5], [0.4, 0.4], [0, 1], [1, 0], [0.6, 0.6]], [0, 0, 1, 1, 0])
    page = show(tmp_path)
    beyond = page.evaluate(  # the pixel outside the plot that touches its top left corner
        "[...document.getElementById('map').getContext('2d').getImageData(9, 9, 1, 1).data]"
    )
    assert "#" + bytes(beyond[:3]).hex() == colour(1)


def crowded_run(folder):
    """Long and Chinese names, wide numbers, 14 actions, and a finding of every level."""
    names = (*(f"{LONG}{n}" for n in range(13)), "攻击敌人")
    terrain = category("地形", *(f"{LONG}terrain_{n}" for n in range(18)))
    inputs = [real(f"{LONG}x", 1e8, 2e8), real(f"{LONG}y", 0, 1e-4), terrain, real("k", 1, 1)]
    wish = {"when": f"{LONG}y >= 0", "never": names}
    brain = make_brain(inputs, names=names, expectations=[wish], requires=f"{LONG}y > 1")
    in_run(folder, brain, [[1e8, 0, 0, 1], [2e8, 1e-4, 3, 1]], [0, 1])
    confusion = (np.eye(14, dtype=int)[[0, 2, 1, *range(3, 14)]] * 12_000).tolist()
    score = {"rows": 168_000, "accuracy": 0.5, "names": names, "confusion": confusion}
    curves = {"epoch": [0, 20_000], "train_loss": [1, 0.5], "validation_loss": [1, 0.7]}
    metrics = {"train": score, "validation": score, "retrained": True, "curves": curves}
    (folder / "metrics.json").write_text(json.dumps(metrics | {"warnings": ["A warning."]}))
    return folder


def test_long_names_are_whole_and_nothing_collides(tmp_path, show):
    page = show(crowded_run(tmp_path))
    for width in (1280, 380):
        page.set_viewport_size({"width": width, "height": 800})
        for across, up in ((f"{LONG}x", "地形"), ("地形", f"{LONG}y")):
            page.select_option("#across", label=across)
            page.select_option("#up", label=up)
            assert page.evaluate(check("layoutFaults")) == []


def test_all_text_has_a_contrast_of_4_5_in_both_schemes(tmp_path, show):
    page = show(crowded_run(tmp_path))
    page.fill("#input-0", "-1")
    page.fill("#input-1", "what")
    assert {"BROKEN", "WARN", "NOTE", "OK", "SKIP"} == set(page.locator(".level").all_inner_texts())
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        ratio, element = page.evaluate(check("worstContrast"))
        assert ratio >= 4.5, element


def test_the_playground_and_the_map_in_firefox(tmp_path):
    report = write_report(crowded_run(tmp_path))
    with firefox(program("firefox-esr"), tmp_path / "profile") as send:
        send("Navigate", url=report.as_uri())
        (box,) = send("FindElement", using="css selector", value="[data-ready] #paste").values()
        send("ElementSendKeys", id=box, text="123456792, 5, what, 1")
        script = "return ['decision', 'status'].map(id => document.getElementById(id).textContent)"
        action, status = send("ExecuteScript", script=script)
        assert action == Brain.load(tmp_path).decide([123456792, 5, -1, 1]).action
        assert status.startswith("expectation: broken")
        assert f"in_range: false {LONG}y, 地形" in status
        assert send("ExecuteScript", script="return " + check("layoutFaults")) == []


def test_a_new_run_in_the_same_folder_replaces_the_rivals(tmp_path):
    brains = [make_brain([whole("x", 3)], seed=seed) for seed in range(4)]
    brains[0].save(tmp_path / "brain.json")
    write_report(tmp_path, brains[1:])
    write_report(tmp_path, brains[3:])
    assert [rival.record for rival in kept_rivals(Brain.load(tmp_path))] == [brains[3].record]


def values_shown(page, selector):
    return [text.replace("\xa0", " ") for text in page.locator(selector).all_text_contents()]


def paste_state(page, brain, state):
    page.fill("#paste", json.dumps(Outcomes(brain).state(np.float32(state))))


def test_absent_values_memory_and_rules_in_the_playground(tmp_path, show):
    rows = ("sees_player", 2), ("lost_for < 8", 1)
    brain = with_patterns(tmp_path, guard(), *rows)
    page = show(tmp_path)
    page.fill(
        "#paste",
        "health 20, sees_player 0, enemy_x 3, enemy_y 4, since(action == throw) never, lost_for 9",
    )
    assert values_shown(page, "#derived dd") == ["5"]
    assert values_shown(page, "#status li")[0] == "always: flee when health < 25"
    page.fill("#input-1", "80")
    assert values_shown(page, "#status b")[0] == "row: none"
    page.click("[aria-label='enemy_x is absent']")
    assert values_shown(page, "#derived dd") == ["absent"]
    assert "in_range: true" in page.inner_text("#status")
    page.fill("#input-2", "yes")  # Seeing the player and `lost_for` go together, either way.
    assert (page.input_value("#input-6"), values_shown(page, "#status b")[0]) == (
        "0",
        "row: t.csv, line 2",
    )
    page.click("[aria-label='lost_for is never']")
    assert (page.input_value("#input-6"), page.input_value("#input-2")) == ("never", "no")
    page.fill("#paste", "sees_player=1 lost_for=3")
    assert "cannot occur" in page.inner_text("#input-6-remark")
    for state in some_states(brain, 8):
        paste_state(page, brain, state)
        shown = list(map(float, values_shown(page, "#scores b")))
        assert shown == pytest.approx(list(brain.decide(state).scores.values()), abs=0.001)
        assert page.inner_text("#decision") == brain.decide(state).action


def test_the_page_derives_each_function_as_python_does(tmp_path, show):
    texts = ["x / y", "abs(x) - sqrt(y)", "min(x, y) * max(x, 1)", "hypot(x, y)", "sin(x) + cos(y)"]
    texts += ["atan2(0 * x, y)", "x < y or not y", "absent(y) and x != y"]
    inputs = number("x"), number("y", optional=True)
    derived = {f"d{n}": text for n, text in enumerate(texts)}
    brain = made(*inputs, derived=derived, actions={"a": None, "b": None})
    brain.save(tmp_path / "brain.json")
    page = show(tmp_path)
    for state in np.float32([[-2, 0], [-3, -4], [1.5, 7], [2, np.nan]]):
        paste_state(page, brain, state)
        words = {"absent": "nan", "yes": 1, "no": 0}
        shown = [float(words.get(text, text)) for text in values_shown(page, "#derived dd")]
        wanted = [spec.tree.evaluate(state[None])[0] for spec in brain.record.derived]
        assert shown == pytest.approx(wanted, rel=0.005, nan_ok=True)


def test_steps_go_as_a_character_does_in_python(tmp_path, show):
    brain = guard(always=[("sees_player and health > 90", "throw")])
    brain.save(tmp_path / "brain.json")
    page, character = show(tmp_path), brain.spawn()
    page.click("#step-reset")
    page.fill("#tick", "1.5")
    page.fill("#paste", "time=2 enemy_x=1 enemy_y=2 alert=wary")
    for moment, (health, sees) in enumerate([(50, 0), (95, 1), (95, 1), (50, 0), (50, 0), (95, 1)]):
        page.fill("#paste", f"health={health} sees_player={sees}")
        page.dispatch_event("#step", "click")
        decision = character.decide([2 + 1.5 * moment, health, sees, 1, 2, 1])
        memory = [
            str(spec.display(x)) for spec, x in zip(brain.record.state, decision.state, strict=True)
        ]
        lanes = values_shown(page, "#stepping .lanes b")
        assert [lanes[0], *lanes[-2:]] == [decision.action, memory[6], memory[8]]
        assert [page.input_value(f"#input-{n}") for n in (0, 6)] == [memory[0], memory[6]]
    page.click("#step-reset")
    page.fill("#input-2", "no")
    page.click("#step-play")
    page.wait_for_selector("#step-number:has-text('Moment')")
    assert values_shown(page, "#stepping .lanes b")[-2:] == ["never", "never"]


@pytest.mark.parametrize("clock", [0, None])
def test_steps_go_on_from_the_memory_that_the_playground_shows(tmp_path, show, clock):
    memories = {"lost": "since(x > 5)", "low": "held(x < 5)", "old": "prev(x)", "move": "change(x)"}
    memories |= {"mean": "smooth(x, 2)", "mark": "last(y)", "idle": "since(action == a)"}
    inputs = number("time", 0, 600, net=False), number("x"), number("y", optional=True)
    brain = made(*inputs, clock=clock, derived=memories, actions={"b": None, "a": "idle > 3"})
    brain.save(tmp_path / "brain.json")
    page, character = show(tmp_path), brain.spawn()
    history = [[0, 7, 4], [1, 2, np.nan], [2, 1, np.nan], [3, 3, np.nan]]
    decisions = [character.decide(moment) for moment in history]
    places = [brain.state_names.index(name) for name in memories if name != "mean"]

    def step():
        page.dispatch_event("#step", "click")
        shown = [text.replace("never", "1e38") for text in inputs_shown(page)]
        return np.float32([shown[place] for place in places]).tolist()

    def readings(decision):
        return np.float32(decision.state)[places].tolist()

    paste_state(page, brain, decisions[-1].state)
    assert step() == readings(decisions[-1])
    for time in range(4, 10):
        page.fill("#input-1", str(-time))
        assert step() == readings(character.decide([time, -time, np.nan]))
    page.fill("#paste", "lost=40")  # One memory is changed on the way, and the others go on.
    assert [step()[:2], step()[:2]] == [[40, 9], [41, 10]]


def test_a_mixed_brain_is_shown_one_output_at_a_time(tmp_path, show):
    brain = with_rows(tmp_path, soldier())
    page = show(tmp_path)
    for state in ([1, 0, 0], [3, 2, np.nan]):
        paste_state(page, brain, state)
        case = Outcomes(brain).cases(np.float32([state]))[0]
        assert values_shown(page, "#decision") == [decision_text(case["decision"])]
    for name, legend in (("weapon", "knife"), ("jump", "jump pressed"), ("aim", "aim: -1")):
        page.select_option("#shown", label=name)
        assert page.inner_text("#map-legend").startswith(legend)
    brain = with_rows(tmp_path, soldier(axes=()))
    page = show(tmp_path)
    page.select_option("#painted", label="weapon")
    cells = page.eval_on_selector_all(
        ".cell", "all => all.map(c => [c.dataset.state, c.style.cssText])"
    )
    assert len(cells) == 140
    for state, paint in cells:
        weapon = brain.decide(json.loads(state.replace("nan", "NaN"))).groups["weapon"]
        assert [n for n in range(7) if colour(n) in paint] == [3 + (weapon == "gun")]


def test_a_recording_is_replayed_with_each_difference_marked(tmp_path, show):
    brain = soldier(name=TRAP, derived={f"since {TRAP}": "since(ammo == 0)", "before": "move"})
    brain.save(tmp_path / "brain.json")
    inputs, starts = some_states(brain)[:, :3], np.arange(300) % 50 == 0
    states = brain.replay(inputs, starts)
    results = brain.decide_many(states).outputs.astype(np.float32)
    results[[40, 41, 260], 1] = 1 - results[[40, 41, 260], 1]
    results[[7, 120], 4] += 0.19, 0.21  # Only the second is over a tenth of the axis.
    Excerpt(inputs, results, starts).save(tmp_path)
    page = show(tmp_path)
    assert page.inner_text("#replay-differences") == "They differ in 4 of 300 moments."
    for row in (40, 120, 260, 40):
        page.click("#next-difference")
        assert page.inner_text("#replay-number") == f"Moment {row + 1} of 300."
        *named, _ = Outcomes(brain).state(states[row]).values()
        assert inputs_shown(page) == [*map(str, named), str(int(states[row, -1]))]
    marked, _, _, person, own = values_shown(page, "#replay .lanes b")[:5]
    assert (marked, {person, own}) == ("yes", {"knife", "gun"})
    assert own == brain.decide(states[40]).groups["weapon"]
    assert page.locator("img").count() == 0
    for width in (1280, 380):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(check("layoutFaults")) == []
    assert page.evaluate(check("worstContrast"))[0] >= 4.5


def test_a_trace_is_replayed_under_the_games_mask(tmp_path, tab, command):
    folder, (page, _) = shutil.copytree(SAMPLE, tmp_path / "run"), tab
    rows = ["0,2,0,1,1,shoot,", "1,2,0,1,1,flee,shoot", "2,2,0,1,1,flee,"]
    head = "trace_time,health,knife,gun,ammo,action,trace_forbidden"
    (tmp_path / "trace.csv").write_text("\n".join([head, *rows]))
    command("audit", folder, "--trace", tmp_path / "trace.csv", "--report")
    page.goto((folder / "report.html").as_uri())
    page.wait_for_selector("body[data-ready]", timeout=20_000)
    assert page.inner_text("#replay-differences") == "They differ in 1 of 3 moments."


def test_the_map_hatches_just_what_no_pattern_covers(tmp_path, show):
    brain = made(number("x"), number("y"), actions={"a": None, "b": "x > 99"})
    page = show(with_patterns(tmp_path, brain, ("x < 0", 0)).path.parent)
    page.select_option("#across", label="x")
    page.select_option("#up", label="y")
    covered, left = (np.array(page.evaluate(check("meanColour", [x, 0.2, 42]))) for x in (0.1, 0.9))
    assert covered[:, 1].max() == 0 < left[:, 1].max()


def expecting(folder, brain, *entries):
    """The brain with these expectations, saved in the folder."""
    (folder / "expect.yaml").write_text(json.dumps({"expectations": entries}))
    brain = expectations.expecting(brain, folder / "expect.yaml")
    brain.save(folder / "brain.json")
    return brain


def test_each_expectation_shows_its_verdict_its_region_and_a_counter_example(tmp_path, show):
    # a wins where x > 0.5.
    weights, bias = [[1, 0], [-1, 0], [0, 0]], [-0.5, 0.5, -9]
    brain = make_brain([real("x"), real("y")], "competitive", weights=weights, bias=bias)
    brain = expecting(
        tmp_path,
        brain,
        {"when": "x < 0.4", "then": "b"},
        {"when": "x > 0.25 and y < 0.5", "then": "a"},
        {"when": "x > 2", "never": "a"},
    )
    page = show(tmp_path)
    words = page.locator("#expectations .level").all_text_contents()
    assert words == ["proved", "broken", "unused"]
    assert "1 of 3 expectations proved" in " ".join(page.inner_text(".tiles").split())
    assert "failed" in page.inner_text(".verdict") and "When x" not in page.inner_text("#audit")
    plain = [page.evaluate(check("meanColour", [x, y, 20])) for x, y in SPOTS]

    page.click("#expectations p button")
    x, y = map(float, inputs_shown(page))
    assert 0.25 < x <= 0.5 and y < 0.5
    assert page.inner_text("#decision") == brain.decide([x, y]).action == "b"
    assert "expectation: broken" in page.inner_text("#status")
    assert "where it is broken" in page.inner_text("#map-legend")
    outside, broken, met = (page.evaluate(check("meanColour", [x, y, 20])) for x, y in SPOTS)
    assert met == plain[2]
    assert sum(mean for mean, _ in outside) > sum(mean for mean, _ in plain[0]) + 100  # faded
    assert max(spread for _, spread in broken) > 100 > max(spread for _, spread in plain[1])
    assert not page.evaluate(check("layoutFaults"))

    page.click("#expectations .toggle")
    assert float(inputs_shown(page)[0]) < 0.4 and "broken" not in page.inner_text("#policy")
    page.click("#pointed-out button")
    assert page.evaluate(check("meanColour", [*SPOTS[0], 20])) == plain[0]


@pytest.mark.parametrize(
    ("kind", "wishes"),
    [
        ("actions", {"then": ["a", "c"]}),
        ("buttons", {"then": ["a", "b"], "never": "c"}),
        ("axes", {"then": "a < 0.5", "never": "b > c + x"}),
    ],
)
def test_the_page_and_python_agree_on_where_an_expectation_is_broken(tmp_path, show, kind, wishes):
    weights = np.random.default_rng(1).normal(size=(3, 2)) * 4
    brain = make_brain(
        [real("x", -1), real("y", -1)], kind, weights=weights, bias=[2, 1, -1], name=TRAP
    )
    brain = expecting(tmp_path, brain, {"when": "y > -0.5"} | wishes)
    page, states = show(tmp_path), np.random.default_rng(0).uniform(-1, 1, (20, 2)).round(2)
    python = expectations.Check(brain.record.expectations[0], Outcomes(brain), 0)
    broken = python.breaks(np.float32(states), brain.decide_many(states).outputs)
    assert 0 < broken.sum() < len(states)
    for state, wanted in zip(states, broken, strict=True):
        set_inputs(page, state)
        assert ("expectation: broken" in page.inner_text("#status")) == wanted


def test_a_table_fades_the_states_where_an_expectation_does_not_apply(tmp_path, show):
    expecting(tmp_path, Brain.load(SAMPLE), {"when": "not gun", "never": "shoot"})
    page = show(tmp_path)
    page.click("#expectations .toggle")
    left = page.eval_on_selector_all(".cell:not(.elsewhere)", "c => c.map(c => c.dataset.state)")
    assert len(left) == 12 and not any(json.loads(state)[2] for state in left)
    assert "expectation: met" in page.inner_text("#status")


def click_map(page, across, up):
    """At these shares of the plot, from its bottom left corner."""
    box = page.locator("#map").bounding_box()
    x, y = 10 + across * (box["width"] - 20), 10 + (1 - up) * (box["height"] - 20)
    page.click("#map", position={"x": x, "y": y})


@pytest.mark.parametrize(
    ("across", "up"),
    [("far", "turn"), ("far", "x"), ("spare", "far"), ("rich", "turn")],
)
def test_a_derived_value_is_an_axis_of_real_states(tmp_path, show, across, up):
    derived = {"far": "hypot(x, y)", "turn": "atan2(y, x)", "spare": "gold - price"}
    derived["rich"] = "gold > 8 and price < 3"
    inputs = number("x"), number("y"), number("gold", 0, 9, "int"), number("price", 0, 9, "int")
    brain = made(
        *inputs,
        derived=derived,
        actions={"a": None, "b": None},
        always=[("far < 6", "a"), ("far >= 6", "b")],
    )
    page = show(with_rows(tmp_path, brain).path.parent)
    page.select_option("#across", label=across)
    page.select_option("#up", label=up)
    for spot in ((0.8, 0.6), (0.7, 0.55)):
        click_map(page, *spot)
        state = np.float32([[{"yes": 1, "no": 0}.get(text, text) for text in inputs_shown(page)]])
        assert (state[0, 2:] % 1 == 0).all() and brain.decide(state[0]).in_range
        known = dict(zip(brain.state_names, state[0], strict=True))
        known |= {spec.name: spec.tree.evaluate(state)[0] for spec in brain.record.derived}
        for name, share in zip((across, up), spot, strict=True):
            (spec,) = (spec for spec in brain.record.values if spec.name == name)
            span = spec.max - spec.min
            slack = span / 100 if spec.type == "float" else 0.6
            assert known[name] == pytest.approx(spec.min + share * span, abs=slack)


def test_the_map_of_a_derived_value_has_its_border_where_the_rule_has(tmp_path, show):
    rules = [("far < 6", "a"), ("far >= 6", "b")]
    inputs, actions = (number("x"), number("y"), number("z")), {"a": None, "b": None}
    brain = made(*inputs, derived={"far": "hypot(x, y)"}, actions=actions, always=rules)
    brain.save(tmp_path / "brain.json")
    page, (far,) = show(tmp_path), brain.record.derived
    set_inputs(page, [0, 0, 9])  # No slope leads away from here.
    page.select_option("#across", label="far")
    page.select_option("#up", label="z")
    border = (6 - far.min) / (far.max - far.min)
    for share, action in ((0.54, 0), (border - 0.03, 0), (border + 0.03, 1), (0.95, 1)):
        means = [round(mean) for mean, _ in page.evaluate(check("meanColour", [share, 0.5, 1]))]
        assert "#" + bytes(means).hex() == colour(action)


@pytest.mark.parametrize(
    "when", ["absent(enemy_x)", "absent(distance)", "lost_for > 1e9", "health == 33.3"]
)
def test_show_where_finds_absence_never_and_a_single_value(tmp_path, show, when):
    expecting(tmp_path, guard(always=[]), {"when": when, "never": "flee"})
    page = show(tmp_path)
    page.click("#expectations .toggle")
    assert "where it applies" in page.inner_text("#map-legend")
    assert page.inner_text("#across-name").split()[0] in when
    if when.startswith("absent"):
        place = 3 if "enemy_x" in when else slice(3, 5)
        page.press("#map", "ArrowLeft")
        assert "absent" not in inputs_shown(page)[place]
        click_map(page, 0.97, 0.5)
        assert "absent" in inputs_shown(page)[place]


@pytest.mark.parametrize("name", ["v", LONG])
def test_on_a_phone_the_keyboard_keeps_a_tables_row_names(tmp_path, show, name):
    highs = {f"{name}1": 5, f"{name}2": 5, "x": 3, "y": 3, "z": 1}
    make_brain([whole(*each) for each in highs.items()]).save(tmp_path / "brain.json")
    page = show(tmp_path)
    page.set_viewport_size({"width": 360, "height": 640})
    page.locator(".cell").first.click()
    name_shows, cell_shows = (check("isInView", s) for s in (".policy tbody th", ".cell:focus"))
    for key in ("End", *["ArrowLeft"] * 20):
        page.keyboard.press(key)
        assert page.evaluate(cell_shows)
        assert page.evaluate(name_shows) or name == LONG  # Those would leave no room.
    page.keyboard.press("Home")
    assert page.evaluate(name_shows)


def test_a_boss_shows_its_row_and_its_chances_and_steps_as_in_python(tmp_path, show):
    brain = Brain(designed(BOSS, BOSS_ROWS))
    brain.save(tmp_path / "brain.json")
    page, character = show(tmp_path), brain.spawn(seed=7)
    assert {page.inner_text(f"#{side}-name").strip("↑→\xa0") for side in ("across", "up")} == {
        "distance",
        "phase",
    }
    page.fill("#seed", "7")
    page.fill("#tick", "0.25")
    page.fill("#paste", "hp=90 distance=2 staggered=no")
    page.click("#step-reset")
    assert values_shown(page, "#decision") == ["chase 60% / shoot 40%"]
    assert values_shown(page, "#status b")[0] == "row: boss.csv, line 3"
    assert values_shown(page, "#rows [aria-current=true] th") == ["3"]
    taken, said = [], set()
    for moment, hp in enumerate([90] * 10 + [60] * 10 + [20] * 4):
        page.fill("#paste", f"hp={hp}")
        page.dispatch_event("#step", "click")
        decision = character.decide([0.25 * bool(moment), hp, 2, 0])
        row = f"line {decision.row}" if decision.row else "none"
        assert values_shown(page, "#stepping .lanes b")[:2] == [decision.action, row]
        taken.append(decision.action)
        said.add(values_shown(page, "#status li")[0])
    assert {"chase", "shoot"} <= set(taken) and taken.count("slam") == 6
    assert "goes on: slam until it is finished" in said
    assert "desperate" in values_shown(page, "#stepping .lanes b")


def test_the_map_tells_a_rows_states_from_the_nets(tmp_path, show):
    task = "name: t\ninputs: {x: {type: float}, y: {type: float}}\nactions: [a, b, c]"
    rows = [(["x < 0.25"], "c"), (["x < 0.5", "y >= 0"], ["a", "b"]), (["x > 0.75"], "a")]
    record = designed(task, rows, hidden=[])
    layer = record.layers[0].with_arrays(np.zeros((3, 2)), [0, 1, 2])
    Brain(record.model_copy(update={"layers": (layer,)})).save(tmp_path / "brain.json")
    page = show(tmp_path)
    spreads = [
        np.array(page.evaluate(check("meanColour", [x, 0.2, 28])))[:, 1].max()
        for x in (0.1, 0.37, 0.63, 0.9)
    ]
    assert [spread > 0 for spread in spreads] == [False, True, True, False]
    assert "the net chooses" in page.inner_text("#map-legend")
    for x, action, said in (
        (0.1, "c", "row: t.csv, line 2 says c"),
        (0.4, "b", "row: t.csv, line 3 says a/b, so the net chooses"),
        (0.6, "c", "row: none so the net chooses"),
    ):
        set_inputs(page, [x, 0.5])
        assert (page.inner_text("#decision"), values_shown(page, "#status li")[0]) == (action, said)


def test_a_mixed_table_is_decided_as_in_python(tmp_path, show):
    brain = Brain(designed(TANK, TANK_ROWS, hidden=[4]))
    brain.save(tmp_path / "brain.json")
    page, states = show(tmp_path), some_states(brain, 25)
    texts = [decision_text(case["decision"]) for case in Outcomes(brain).cases(states)]
    assert any("%" in text for text in texts)
    for state, text in zip(states, texts, strict=True):
        paste_state(page, brain, state)
        assert values_shown(page, "#decision")[0].replace(" / ", "/") == text
