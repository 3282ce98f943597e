"""What the report's text says of a run: which net, which rows, and which inputs."""

import html
import itertools
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from designed_brains import soldier, some_states
from made_brains import category, in_run, make_brain, real, run, whole, write_report

from npcbrain import Brain
from npcbrain.audit.outcomes import decision_text, state_text
from npcbrain.audit.sweep import audit
from npcbrain.brain import scoring
from npcbrain.brain.errors import UserError
from npcbrain.brain.examples import Excerpt
from npcbrain.report import render_page
from npcbrain.report.colours import colour
from npcbrain.results import Fitted

SAMPLE = Path(__file__).parents[1] / "samples" / "v1" / "npc_decision"
CURVES = {"epoch": [0, 1], "train_loss": [1.0, 0.5]}


def page_of(brain, metrics):
    return render_page(brain, Fitted(**metrics))


def cards(page):
    """The words of each card, its heading first."""
    sections = re.findall(r"<section.*?</section>", page, re.DOTALL)
    return [html.unescape(" ".join(re.sub(r"<.*?>", " ", s).split())) for s in sections]


def card(page, heading):
    (found,) = [text for text in cards(page) if text.startswith(heading)]
    return found


def pressing(rows, recall):
    return {"rows": rows, "accuracy": 0.9, "buttons": {"jump": {"pressed": 20, "recall": recall}}}


@pytest.fixture(scope="module")
def never_jumps():
    return make_brain([real("x")], "buttons", ("jump",), weights=[[0]], bias=[-1])


def test_a_recall_and_never_chosen_are_each_given_to_their_own_net(never_jumps):
    metrics = {"train": pressing(250, 0.0), "validation": pressing(50, 0.35), "curves": CURVES}
    page = page_of(never_jumps, metrics | {"retrained": True, "saved_curves": CURVES})
    assert "Never chosen jump" in card(page, "Audit saved brain")
    assert card(page, "Each button saved brain On the 250 rows that it learned").endswith(" 0.0%")
    assert card(page, "Each button validation net On 50 rows that it never saw").endswith("35.0%")
    assert card(page, "Loss saved brain")
    assert card(page, "Loss validation net")


def test_a_validated_net_that_was_saved_is_the_only_net(never_jumps):
    metrics = {"train": pressing(200, 0.0), "validation": pressing(50, 0.0), "curves": CURVES}
    page = page_of(never_jumps, metrics | {"retrained": False, "validated_nets": 1})
    assert card(page, "Each button saved brain On 50 rows that it never saw")
    assert card(page, "Loss saved brain")
    assert not [text for text in cards(page) if "validation net" in text]


def test_rows_that_were_held_out_in_turns_are_not_counted_twice(never_jumps):
    metrics = {"train": pressing(250, 0.0), "validation": pressing(250, 0.3), "curves": CURVES}
    page = page_of(never_jumps, metrics | {"validated_nets": 5, "rows": 250, "retrained": True})
    assert "5 validation nets on the same 250 rows, held out a part" in card(page, "Scores")
    assert "learned about 200 rows, and was scored on the rest" in card(page, "Scores")
    assert card(page, "Loss first validation net")


def test_a_final_fit_that_was_thrown_away_leaves_one_of_the_validation_nets(never_jumps):
    metrics = {"train": pressing(200, 0.0), "validation": pressing(250, 0.3), "curves": CURVES}
    page = page_of(never_jumps, metrics | {"retrained": False, "validated_nets": 5})
    assert "The saved brain is one of the validation nets" in card(page, "Scores")
    assert card(page, "Each button 5 validation nets On 250 rows")
    assert card(page, "Loss saved brain")


def test_an_accuracy_curve_is_not_taken_for_that_of_the_fitted_thresholds(never_jumps):
    metrics = {"train": pressing(200, 0.0), "validation": pressing(50, 0.0)}
    metrics |= {"curves": CURVES | {"train_accuracy": [0.5, 0.9]}, "thresholds": {"jump": 0.2}}
    page = page_of(never_jumps, metrics)
    assert "before thresholds were fitted" in card(page, "Accuracy")
    assert "thresholds were fitted on the held-out rows" in card(page, "Scores")


def test_the_baselines_stand_beside_the_brain(tmp_path):
    page = write_report(shutil.copytree(SAMPLE, tmp_path / "run")).read_text("utf-8")
    assert card(page, "Scores").endswith(
        "saved brain on the 16 rows that it learned 100% 100% "
        "baseline: the most frequent choice on the same rows 37.5% 25.0% "
        "baseline: gun alone on the same rows 62.5% 50.0%"
    )
    assert "another net" not in page


@pytest.mark.parametrize("verdict", [None, "It plays no better than <chance>."])
def test_an_imports_reward_stands_beside_its_baselines_and_under_its_verdict(tmp_path, verdict):
    make_brain([real("x")]).save(tmp_path / "brain.json")
    metrics = {"verdict": verdict, "mean_reward": 3, "baselines": {"random": -1.5, "constant": 4}}
    metrics["imported"] = {"file": "policy.onnx"}
    (tmp_path / "metrics.json").write_text(json.dumps(metrics))
    top = write_report(tmp_path).read_text("utf-8").split("</head>")[1].split("<main>")[0]
    words = html.unescape(" ".join(re.sub(r"<.*?>", " ", top).split()))
    assert f"{'Falls short ' + verdict if verdict else 'passed'} 3 mean reward" in words
    assert "-1.5 baseline: random play 4 baseline: the best constant choice" in words


def test_a_sliver_is_not_counted_by_the_states_that_were_aimed_at_it():
    weights, wish = [[1], [-1], [0]], {"when": "x >= 0.499", "then": ("a",)}
    brain = make_brain([real("x")], weights=weights, bias=[-0.5, 0.5, -9], expectations=[wish])
    said = r"Broken in (\d+) of ([\d,]+) evenly .* in (\d+) more that were aimed"
    found = re.search(said, card(page_of(brain, {}), "What you expect"))
    broken, states, aimed = (int(text.replace(",", "")) for text in found.groups())
    assert broken / states == pytest.approx(0.001 / 0.501, abs=0.0015) and aimed


def test_a_curves_dot_is_at_the_epoch_that_was_kept(never_jumps):
    curves = {"epoch": [0, 1, 2], "train_loss": [1.0, 0.25, 0.5]}
    page = page_of(never_jumps, {"curves": curves, "kept_epoch": 1})
    assert "training 0.25" in card(page, "Loss") and '<circle cx="192.0" cy="172.0"' in page


def test_scores_beside_a_brain_that_has_changed_are_not_taken_for_its_own(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    brain = Brain.load(folder)
    for _ in range(100):
        brain = brain.after_learning([2, 0, 1, 1], "flee", 2.0)
    brain.save(folder / "brain.json")
    assert "those of another net" in card(write_report(folder).read_text("utf-8"), "Audit")


def test_ignored_inputs_are_told_from_those_that_only_seem_so(tmp_path):
    numbers = [real(name) for name in ("used", "faint", "stuck", "ruled")]
    inputs = [*numbers, real("fixed", 1, 1), category("tool", "axe", "bow")]
    weights = [[4, 1e-7, 1, 0, 1, 0, 0], [0] * 7, [0] * 7]
    brain = make_brain(inputs, weights=weights, bias=[-3, 0, -1], requires="ruled > 0.5")
    states = [[a, b, 0, c, 1, b] for a, b, c in itertools.product((0, 1), repeat=3)]
    brain = in_run(tmp_path, brain, states, [0] * 8)
    assert audit(brain, samples=100)["ignored_inputs"] == ["fixed", "tool"]
    assert re.search(
        r"used 2\d\.\d% .*faint ignored in these tries 0% stuck constant in the table 0% "
        r"fixed ignored 0% tool ignored 0%$",
        text := card(page_of(brain, {}), "What it looks at"),
    )
    assert "ruled only rules read it 2" in text


def test_states_that_differ_only_in_a_late_input_do_not_look_alike(tmp_path):
    brain = make_brain([whole(f"x{n}", 9) for n in range(20)], weights=np.zeros((3, 20)))
    wrong = (brain.decide([0] * 20).index + 1) % 3
    brain = in_run(tmp_path, brain, [[0] * 19 + [n] for n in (7, 8)], [wrong] * 2)
    text = card(page_of(brain, {}), "Audit")
    assert all(f"x10 0, x19 {n}, …" in text for n in (7, 8))


def test_large_numbers_keep_their_digits():
    assert state_text({"x": 1234567.5, "y": 0.1}) == "x 1234567.5, y 0.1"
    assert decision_text({"rpm": 12345.678, "steer": 0.123456}) == "rpm 12345.678, steer 0.123"


def test_no_two_outputs_look_alike():
    colours = np.array([list(bytes.fromhex(colour(n)[1:])) for n in range(256)])
    assert len(np.unique(colours, axis=0)) == 256
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(colours[:16], 2)) > 60


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("metrics.json", b""),
        ("metrics.json", b'{"train": {"rows": 1'),
        ("metrics.json", b"\xff\xfe\0"),
        ("metrics.json", b"null"),
        ("metrics.json", b"[" * 100_000),
        ("metrics.json", b'{"train": {"accuracy": 2}}'),
        ("metrics.json", b'{"train": {"rows": 1, "names": ["a"], "confusion": [[1, 2]]}}'),
        ("metrics.json", b'{"train": {"rows": 1, "names": ["other"], "confusion": [[1]]}}'),
        ("metrics.json", b'{"curves": {"epoch": [0], "train_loss": [1, 2]}}'),
        ("metrics.json", b'{"warnings": [1]}'),
        ("rivals/rival-1.json", b""),
        ("rivals/rival-1.json", b'{"format": "npcbrain", "version": 1}'),
        ("task.yaml", b"data: ["),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_damaged_file_of_a_run_is_named(tmp_path, capsys, file, content):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    (folder / "rivals").mkdir(exist_ok=True)
    (folder / file).write_bytes(content)
    out = tmp_path / "new.csv"
    status, _, error = run(capsys, "audit", folder, "--report", "--suggest", 1, "--out", out)
    assert (status, Path(file).name in error, out.exists()) == (1, True, False)


def test_curves_that_ran_away_are_still_drawn(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    curves = {"epoch": [0, 1, 2, 3, 4], "train_loss": [1, None, float("nan"), 1e308, 2]}
    (folder / "metrics.json").write_text(json.dumps({"curves": curves}))
    assert '<polyline points="52,118 332,10"/>' in write_report(folder).read_text("utf-8")


def test_a_mixed_brains_recording_has_a_card_for_each_part_and_the_score_of_copying(tmp_path):
    brain = soldier()
    brain.save(tmp_path / "brain.json")
    states = some_states(brain)
    score = scoring.score(brain, states, soldier(seed=1).decide_many(states).outputs).as_dict()
    metrics = {"train": score, "at_changes": {"rows": 7, "accuracy": 0.25}}
    metrics["baselines"] = {"repeat_last": {"accuracy": 0.97}, "most_frequent": {"accuracy": 0.5}}
    (tmp_path / "metrics.json").write_text(json.dumps(metrics))
    page = write_report(tmp_path).read_text("utf-8")
    (a, b), (c, d) = score["groups"]["weapon"]["confusion"]
    assert card(page, "Confusion of weapon").endswith(f"knife {a} {b} gun {c} {d}")
    assert "jump" in card(page, "Each button") and "aim" in card(page, "Each axis")
    assert "repeating the last decision on the same rows 97.0%" in card(page, "Scores")
    assert "on the 7 rows where the decision changes 25.0%" in card(page, "Scores")
    soldier(axes=("tilt",)).save(tmp_path / "brain.json")
    with pytest.raises(UserError, match="belongs to another brain"):
        write_report(tmp_path)


@pytest.mark.parametrize("fault", ["none", "cut", "inputs", "action"])
def test_an_excerpt_that_does_not_fit_is_left_out(tmp_path, fault):
    make_brain([real("x")]).save(tmp_path / "brain.json")
    inputs = np.zeros((4, 1 + (fault == "inputs")), np.float32)
    Excerpt(inputs, np.full(4, 2 + (fault == "action")), np.arange(4) == 0).save(tmp_path)
    file = tmp_path / "excerpt.npz"
    file.write_bytes(file.read_bytes()[: 100 if fault == "cut" else None])
    assert ('id="replay"' in write_report(tmp_path).read_text("utf-8")) == (fault == "none")
