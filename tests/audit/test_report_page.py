"""The report, opened from its file in Chromium."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from made_brains import KINDS, category, in_run, make_brain, real, whole
from playwright.sync_api import sync_playwright

from npcbrain import Brain
from npcbrain.audit.outcomes import decision_text
from npcbrain.audit.report import write_report
from npcbrain.audit.rivals import kept_rivals

SAMPLE = Path(__file__).parents[1] / "samples" / "v1" / "npc_decision"
TRAP = "</script><img src=x onerror='document.title=1'><!--\"{{7*7}}&amp;"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    if not program:
        required = os.environ.get("NPCBRAIN_REQUIRE_RUNTIMES") == "1"
        (pytest.fail if required else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser):
    """Opens a folder's report. It must make no request and raise no error."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda r: r.url.startswith(("file:", "blob:")) or faults.append(r.url))

    def open_report(folder):
        page.goto(write_report(folder).as_uri())
        page.wait_for_selector("body[data-ready]", timeout=20_000)
        return page

    yield open_report
    page.close()
    assert not faults


def set_inputs(page, state):
    for control, value in zip(page.locator("#inputs :is(input, select)").all(), state, strict=True):
        if control.evaluate("control => control.tagName") == "SELECT":
            control.select_option(index=value)
        else:
            control.fill(str(value))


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
    page.click("#map", position={"x": width / 4, "y": 12})
    x, _, n = page.eval_on_selector_all("#inputs :is(input, select)", "cs => cs.map(c => +c.value)")
    assert (x, n) == (pytest.approx(-1, abs=0.02), 4)


@pytest.mark.parametrize("number", [whole, lambda name, high: real(name, 0, high)])
def test_names_that_hold_html_stay_text(tmp_path, show, number):
    inputs = [number(f"n{TRAP}", 2), category("__proto__", TRAP, "constructor")]
    wish = {"when": f"`n{TRAP}` >= 0", "never": (TRAP, "<b>")}
    brain = make_brain(inputs, names=(TRAP, "<b>"), name=TRAP, expectations=[wish])
    in_run(tmp_path, brain, [[0, 0], [0, 0]], [0, 1])
    score = {"rows": 2, "accuracy": 0.5, "names": [TRAP, "<b>"], "confusion": [[1, 0], [1, 0]]}
    metrics = {"train": score, "warnings": [TRAP], "net": TRAP}
    (tmp_path / "metrics.json").write_text(json.dumps(metrics))
    page = show(tmp_path)
    assert page.locator("img").count() == 0
    assert page.title().startswith(TRAP)
    assert page.inner_text("h1") == page.inner_text(".warning") == TRAP
    assert page.locator("#scores span").all_inner_texts() == [TRAP, "<b>"]
    assert page.inner_text(".verdict") == "✕ Audit failed"
    page.locator("details.fail button").first.click()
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


def test_a_new_run_in_the_same_folder_replaces_the_rivals(tmp_path):
    brains = [make_brain([whole("x", 3)], seed=seed) for seed in range(4)]
    brains[0].save(tmp_path / "brain.json")
    write_report(tmp_path, brains[1:])
    write_report(tmp_path, brains[3:])
    assert [rival.record for rival in kept_rivals(Brain.load(tmp_path))] == [brains[3].record]
