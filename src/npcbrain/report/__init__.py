"""`report.html`: one offline page about a training run."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import jinja2

from npcbrain.audit import findings
from npcbrain.audit.branches import places_in
from npcbrain.audit.coverage import examples_of
from npcbrain.audit.outcomes import case_text
from npcbrain.audit.rivals import keep_rivals
from npcbrain.audit.rows import RowFindings
from npcbrain.audit.space import Space
from npcbrain.audit.sweep import Sweep
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.files import write_atomically
from npcbrain.brain.storage import METRICS_FILE, REPORT_FILE
from npcbrain.report import charts, expectations, play, policy, scores
from npcbrain.report.playground import page_data
from npcbrain.results import Fitted, Played, Result, read_result

Proofs = Sequence[dict[str, Any]]
_HERE = Path(__file__).parent
# Every run writes a report, so its audit is a short one.
_MOST_STATES = 20_000
_MOST_PRODUCTS = 500_000_000  # states × weights
_WITHOUT_NET = 3000, 2000  # the most states that are gone through, and else the sample
_SHOW = 10
_NAMED_INPUTS = 12  # of a state in a finding
# One module, in this order: each part uses only those before it.
_SCRIPTS = (
    "values",
    "rules",
    "expectations",
    "pasting",
    "reach",
    "map",
    "playground",
    "timeline",
    "stepping",
    "replay",
    "rows",
    "table",
)


def result_of(brain: Brain) -> Result:
    """That of the run around it."""
    run = read_result(brain.path)
    if isinstance(run, Fitted) and (score := run.score):
        groups = score.choices
        names = [
            f"{group}.{name}" if len(groups) > 1 else name
            for group, own in groups.items()
            for name in own.names
        ]
        if (outputs := (*names, *score.buttons, *score.axes)) and outputs != brain.output_names:
            raise UserError(
                f"The {METRICS_FILE} beside {brain.path} belongs to another brain. Delete it or "
                "train again."
            )
    return run


def write_report(folder: Path, rivals: Sequence[Brain] = ()) -> Path:
    """For the run in `folder`. The rivals are kept there too, for `npcbrain audit` to use."""
    brain = Brain.load(folder)
    return report_on(brain, result_of(brain), rivals)


def report_on(
    brain: Brain,
    run: Result,
    rivals: Sequence[Brain] = (),
    proofs: Proofs = (),
    rows: RowFindings | None = None,
) -> Path:
    """The same for a brain that is loaded, beside its file. `proofs` may be longer ones.

    `rows` spares it the checking of a table's rows, where that has been done.
    """
    assert brain.path
    folder = brain.path.parent
    page = render_page(brain, run, rivals, proofs, rows)
    keep_rivals(folder, rivals)
    write_atomically(folder / REPORT_FILE, page)
    return folder / REPORT_FILE


def render_page(
    brain: Brain,
    run: Result,
    rivals: Sequence[Brain] = (),
    proofs: Proofs = (),
    rows: RowFindings | None = None,
) -> str:
    fit = run if isinstance(run, Fitted) else Fitted()
    played = run if isinstance(run, Played) else None
    record = brain.record
    products = (record.weight_count + 50 * len(record.inputs)) * (1 + len(rivals))
    states = min(max(_MOST_PRODUCTS // products, 200), _MOST_STATES)
    # With no net, rows and expectations are settled exactly, and a sample only gives shares.
    space = Space(record, states, states) if record.layers else Space(record, *_WITHOUT_NET)
    sweep = Sweep(brain, space, examples_of(brain), rivals, _SHOW, rows=rows)
    result = sweep.run(probing=sweep.has_net)
    if record.expectations and not proofs:
        from npcbrain.audit.proof.routine import routine_proofs  # loads numba

        proofs = routine_proofs(brain)
    verdicts = expectations.verdicts(sweep, result["expectations"], proofs)
    result["passed"] &= not any(each.case for each in verdicts)
    warnings = _stale(fit, result) + run.warnings
    badge = findings.verdict(
        result | {"proofs": proofs},
        f"✓ {'Audit' if result['exhaustive'] or not sweep.has_net else 'Sample'} passed",
        "✕ Audit failed",
    )
    result["expectations"] = []  # They have a card of their own.
    result["unmet"] = [each for each in result["unmet"] if each["kind"] != "expectation"]
    level = "warn" if result["unmet"] or any(each.level == "warn" for each in verdicts) else "ok"
    if not result["passed"]:
        level = "fail"
    elif run.verdict:
        badge, level = "✕ Falls short", "fail"
    elif warnings:
        badge, level = f"{badge} · {findings.counted(len(warnings), 'warning')}", "warn"
    if (
        sweep.table and not record.rows
    ):  # In place of scores, the audit counts the states that are wrong.
        fit = fit.model_copy(update={"train": None})
    table = policy.table(sweep)
    heeded, shuffled_rows = policy.shuffled(sweep, space.samples)
    by_net = [scores.by_output(*each) for each in scores.scored(fit)]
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
        run=run,
        fit=fit,
        played=played,
        result=result,
        scope=findings.scope(result),
        badge=badge,
        level=level,
        warnings=warnings,
        repaired=run.is_repaired,
        findings=play.findings_of(run, result),
        tiles=_tiles(run, fit, result, verdicts),
        verdicts=verdicts,
        table=table,
        uses=policy.input_uses(sweep, heeded),
        shuffled_rows=shuffled_rows,
        comparison=scores.comparison(fit),
        # Each card beside that of the other net.
        by_output=[card for cards in zip_longest(*by_net) for card in cards if card],
        charts=charts.run_curves(fit),
        reward_charts=charts.reward_curves(played) if played else [],
        percent=scores.percent,
        told_apart=lambda cases, first=(): _told_apart(cases, result, first),
        read_by=lambda rule: [brain.state_names[place] for place in places_in([rule.tree])],
        raw=lambda state: json.dumps(brain.raw_state(state).tolist()),
        style=_asset("page.css"),
        script="\n".join(_asset(f"{name}.js") for name in _SCRIPTS),
        data=page_data(sweep, fit, heeded, table is not None, verdicts),
    )


def _stale(fit: Fitted, result: dict[str, Any]) -> list[str]:
    """A brain that has learned since, or was copied in, did not earn the scores beside it."""
    train, table = fit.train, result["table"]
    if not train or train.accuracy is None or not table or table["rows"] != train.rows:
        return []
    # A mixed brain's accuracy leaves the axes out, and that of patterns is of sampled states.
    if result["kind"] == "mixed" or result["uncovered"] is not None:
        return []
    wrong = round((1 - train.accuracy) * train.rows)
    if wrong == result["wrong_rows"] or not table["complete"]:
        return []
    return [
        f"The scores and curves are those of another net: {METRICS_FILE} counts "
        f"{findings.counted(wrong, 'wrong training row')}, and this brain has "
        f"{result['wrong_rows']:,}."
    ]


def _told_apart(
    cases: Sequence[Mapping[str, Any] | None], about: dict[str, Any], first: Sequence[str]
) -> list[str]:
    """Of many inputs only some are named: `first`, and those that keep two states apart."""
    given = [case["state"] for case in cases if case]
    names = [name for name in given[0] if name not in about["unread"]] if given else []
    telling: list[str] = []
    kinds = 1
    for name in names:
        more = len({tuple(state[n] for n in [*telling, name]) for state in given})
        if more > kinds:
            telling, kinds = [*telling, name], more
    shown = set(list(dict.fromkeys([*first, *telling, *names]))[:_NAMED_INPUTS])
    order = sorted(names, key=lambda name: name not in shown)
    return [case_text(case, about, order) if case else "" for case in cases]


def _asset(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")


def _tiles(
    run: Result, fit: Fitted, result: dict[str, Any], verdicts: list[expectations.Verdict]
) -> list[tuple[str, str, str]]:
    """The headline figures: value, caption and level."""
    headline = [*scores.score_tiles(fit), *play.reward_tiles(run)]
    tiles = [(value, caption, "") for value, caption in headline]
    if levels := [each.level for each in verdicts]:
        worst = min(levels, key=["fail", "warn", "ok"].index)
        tiles.append((f"{levels.count('ok')} of {len(levels)}", "expectations proved", worst))
    if result["uncovered"] is not None:
        covered, idle = result["covered"], result["shadowed"]
        tiles.append((f"{result['table_rows']:,}", "rows", ""))
        tiles.append((f"{idle:,}", "rows that never decide", "warn" if idle else "ok"))
        if covered:
            tiles.append(("all", "states have a row or a rule", "ok"))
    if not result["has_net"]:
        return tiles
    unseen = "that play never visited" if isinstance(run, Played) else "unseen in the table"
    how = "states, all checked" if result["exhaustive"] else "states sampled"
    tiles.append((f"{result['states']:,}", how, ""))
    is_taught = result["wrong_rows"] is not None
    shown = {
        "uncovered": not result["covered"],
        "unseen": is_taught and not result["sparse"],
        "wrong_states": result["wrong_states"],
        "illegal": result["kind"] != "axes",
    }
    for key, caption, level in (
        ("uncovered", "that no row covers", "" if is_taught else "warn"),
        ("unseen", unseen, "warn"),
        ("wrong_states", "decided against their row", "warn"),
        ("disagreements", "where rival nets disagree", "warn"),
        ("illegal", "impossible actions", "fail"),
    ):
        if result[key] is not None and shown.get(key, True):
            tiles.append((f"{result[key]:,}", caption, level if result[key] else "ok"))
    return tiles
