"""`report.html`: one offline page about a training run."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from npcbrain.audit import findings
from npcbrain.audit.coverage import examples_of
from npcbrain.audit.outcomes import state_text
from npcbrain.audit.report import charts, policy
from npcbrain.audit.rivals import keep_rivals
from npcbrain.audit.space import Space
from npcbrain.audit.sweep import Sweep
from npcbrain.brain.brain import Brain
from npcbrain.brain.files import write_atomically
from npcbrain.export import render

REPORT_FILE = "report.html"
_HERE = Path(__file__).parent
# Every run writes a report, so its audit is a short one.
_MOST_STATES = 20_000
_MOST_PRODUCTS = 500_000_000  # states × weights
_SHOW = 10
_TELLING_GAP = 0.02  # between plain and balanced accuracy, past which both are shown


def write_report(folder: Path, rivals: Sequence[Brain] = ()) -> Path:
    """For the run in `folder`. The rivals are kept there too, for `npcbrain audit` to use."""
    return report_on(Brain.load(folder), rivals)


def report_on(brain: Brain, rivals: Sequence[Brain] = ()) -> Path:
    """The same for a brain that is loaded, beside its file."""
    assert brain.path
    folder = brain.path.parent
    keep_rivals(folder, rivals)
    metrics = folder / "metrics.json"
    page = render_page(brain, json.loads(metrics.read_bytes()) if metrics.exists() else {}, rivals)
    write_atomically(folder / REPORT_FILE, page)
    return folder / REPORT_FILE


def render_page(brain: Brain, metrics: dict[str, Any], rivals: Sequence[Brain] = ()) -> str:
    record = brain.record
    products = (record.weight_count + 50 * len(record.inputs)) * (1 + len(rivals))
    states = min(max(_MOST_PRODUCTS // products, 200), _MOST_STATES)
    sweep = Sweep(brain, Space(record, states, states), examples_of(brain), rivals, _SHOW)
    result = sweep.run()
    table = policy.table(sweep)
    start = policy.first_state(sweep, table is not None)
    source = next(text for name, text in render(record, "js").items() if name.endswith(".mjs"))
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        # Compiling the page takes longer than all the rest of a small report.
        bytecode_cache=jinja2.FileSystemBytecodeCache(pattern="npcbrain-%s.cache"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        record=record,
        metrics=metrics,
        result=result,
        scope=findings.scope(result),
        findings=findings.findings(result),
        tiles=_tiles(metrics, result),
        table=table,
        charts=charts.curves(metrics.get("curves") or {}),
        scores=charts.scores(metrics),
        colour=policy.colour,
        state_text=state_text,
        raw=lambda state: json.dumps(brain.raw_state(state).tolist()),
        style=_asset("page.css"),
        script=_asset("page.js"),
        data={
            "source": source,
            "inputs": policy.inputs(sweep.space),
            "start": start.tolist(),
            "colours": [policy.colour(index) for index in range(len(brain.output_names))],
            "axes": [[axis.min, axis.max] for axis in getattr(record.head, "axes", ())],
            "map": None if table else policy.map_data(sweep, states),
        },
    )


def _asset(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")


def _tiles(metrics: dict[str, Any], result: dict[str, Any]) -> list[tuple[str, str, str]]:
    """The headline figures: value, caption and level."""
    tiles = []
    for key, rows in (("train", "training"), ("validation", "held-out")):
        score = metrics.get(key) or {}
        if score.get("accuracy") is not None:
            right = "all buttons right" if result["kind"] == "buttons" else "right"
            caption = f"{right} on {findings.counted(score['rows'], f'{rows} row')}"
            balanced = score.get("balanced_accuracy")
            if balanced is not None and abs(balanced - score["accuracy"]) > _TELLING_GAP:
                caption += f"; balanced {charts.percent(balanced)}"
            if "weighted_accuracy" in score:
                caption += f"; by weight {charts.percent(score['weighted_accuracy'])}"
            tiles.append((charts.percent(score["accuracy"]), caption, ""))
        elif score.get("r2") is not None:
            tiles.append((f"{score['r2']:.3f}", f"R² on {score['rows']:,} {rows} rows", ""))
    how = "states, all checked" if result["exhaustive"] else "states sampled"
    tiles.append((f"{result['states']:,}", how, ""))
    for key, caption, level in (
        ("unseen", "unseen in the table", "warn"),
        ("disagreements", "where rival nets disagree", "warn"),
        ("illegal", "impossible actions", "fail"),
    ):
        vacuous = {"unseen": result["sparse"], "illegal": result["kind"] == "axes"}.get(key)
        if result[key] is not None and not vacuous:
            tiles.append((f"{result[key]:,}", caption, level if result[key] else "ok"))
    return tiles
