"""`report.html`: one offline page about a training run."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import compress, zip_longest
from pathlib import Path
from typing import NamedTuple

import jinja2

from npcbrain.audit import findings
from npcbrain.audit.outcomes import Case, Outcomes, case_text
from npcbrain.audit.rivals import keep_rivals
from npcbrain.audit.rows import RowFindings
from npcbrain.audit.space import Space
from npcbrain.audit.sweep import Audit
from npcbrain.audit.trace import Trace
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.expressions.tree import Rule, places_in
from npcbrain.brain.files import write_atomically
from npcbrain.brain.storage import METRICS_FILE, REPORT_FILE
from npcbrain.report import charts, play, scores
from npcbrain.report.grid import grid_of
from npcbrain.report.playground import page_data, state_json
from npcbrain.report.policy import Policy
from npcbrain.results import Fitted, Json, Played, Result, read_result

Proofs = Sequence[Json]
_HERE = Path(__file__).parent
# Every run writes a report, so its audit is a short one.
_MOST_STATES = 20_000
_MOST_PRODUCTS = 500_000_000  # states × weights
_WITHOUT_NET = 3000, 2000  # the most states that are gone through, and else the sample
_SHOW = 10
_NAMED_INPUTS = 12  # of a state in a finding
# One module, in this order: each part uses only those before it.
_SCRIPTS = "trees values rules pasting reach map playground timeline stepping replay table"


class Verdict(NamedTuple):
    """Of an expectation."""

    finding: findings.Finding
    word: str | None
    example: str  # a state that breaks it, or else one in which it applies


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
        own_names = tuple(compress(brain.output_names, ~Outcomes(brain).is_item))
        if (outputs := (*names, *score.buttons, *score.axes)) and outputs != own_names:
            raise UserError(
                f"The {METRICS_FILE} beside {brain.path} belongs to another brain. Delete it or "
                "train again."
            )
    return run


def report_on(
    brain: Brain,
    run: Result,
    rivals: Sequence[Brain] = (),
    proofs: Proofs = (),
    rows: RowFindings | None = None,
    trace: Trace | None = None,
) -> Path:
    """Writes it beside the brain's file, and keeps the rivals there for `npcbrain audit`.

    `proofs` may be longer ones. `rows` spares it checking a table's rows again. A `trace` is
    replayed in place of the run's recording.
    """
    assert brain.path
    folder = brain.path.parent
    page = render_page(brain, run, rivals, proofs, rows, trace)
    keep_rivals(folder, rivals)
    write_atomically(folder / REPORT_FILE, page)
    return folder / REPORT_FILE


def render_page(
    brain: Brain,
    run: Result,
    rivals: Sequence[Brain] = (),
    proofs: Proofs = (),
    rows: RowFindings | None = None,
    trace: Trace | None = None,
) -> str:
    fit = run if isinstance(run, Fitted) else Fitted()
    played = run if isinstance(run, Played) else None
    record = brain.record
    products = (record.weight_count + 50 * len(record.inputs)) * (1 + len(rivals))
    states = min(max(_MOST_PRODUCTS // products, 200), _MOST_STATES)
    # With no net, rows and expectations are settled exactly, and a sample only gives shares.
    space = Space(record, states, states) if record.layers else Space(record, *_WITHOUT_NET)
    audit = Audit(brain, space, rivals, _SHOW, rows=rows).run(probing=bool(record.layers))
    if record.expectations and not proofs:
        from npcbrain.audit.proof.routine import routine_proofs  # loads numba

        proofs = routine_proofs(brain)
    audit.proofs = proofs
    policy, grid = Policy(audit), grid_of(audit)
    verdicts, warnings = _verdicts(policy), _stale(fit, audit) + run.warnings
    what = "Audit" if space.exhaustive or not audit.has_net else "Sample"
    badge = f"✓ {what} passed{findings.reservations(audit)}"
    has_doubts = findings.reservations(audit) or any(x.finding.level == "warn" for x in verdicts)
    level = "warn" if has_doubts or warnings else "ok"
    if not audit.passed or run.verdict:
        badge, level = "✕ Falls short" if audit.passed else "✕ Audit failed", "fail"
    elif warnings:
        badge += f" · {findings.counted(len(warnings), 'warning')}"
    if audit.table and not record.rows:  # In place of scores, the audit counts the wrong states.
        fit = fit.model_copy(update={"train": None})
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
        audit=audit,
        scope=findings.scope(audit.space.about(), audit.states, audit.probes),
        badge=badge,
        level=level,
        warnings=warnings,
        repaired=run.is_repaired,
        findings=play.findings_of(run, audit),
        tiles=_tiles(run, fit, audit, verdicts),
        verdicts=verdicts,
        grid=grid,
        policy=policy,
        comparison=scores.comparison(fit),
        # Each card beside that of the other net.
        by_output=[card for cards in zip_longest(*by_net) for card in cards if card],
        charts=charts.run_curves(fit),
        reward_charts=charts.reward_curves(played) if played else [],
        percent=scores.percent,
        told_apart=partial(_told_apart, audit.space),
        raw=lambda state: state_json(brain.raw_state(state)),
        style=(_HERE / "page.css").read_text("utf-8"),
        script="\n".join((_HERE / f"{name}.js").read_text("utf-8") for name in _SCRIPTS.split()),
        data=page_data(policy, [*fit.thresholds], grid is not None, trace),
        traced=trace is not None,
    )


def _verdicts(policy: Policy) -> list[Verdict]:
    audit, found = policy.audit, []
    parts = findings.expectations(audit), audit.standings, audit.brain.record.expectations
    for finding, word, expectation in zip(*parts, strict=True):
        case = finding.lines[0].case if finding.lines else None
        state = (
            audit.brain.raw_state(case["state"]) if case else policy.typical(expectation.when.tree)
        )
        found.append(Verdict(finding, word, "" if state is None else state_json(state)))
    return found


def _stale(fit: Fitted, audit: Audit) -> list[str]:
    """A brain that has learned since, or was copied in, did not earn the scores beside it."""
    train, source = fit.train, audit.source
    # A mixed brain's accuracy leaves the axes out, and a table's rows decide some of the states.
    if (
        not train
        or train.accuracy is None
        or not source
        or audit.table
        or audit.brain.kind == "mixed"
        or (fit.found and fit.found.holds)  # The scores are the net's, which holds overrule.
    ):
        return []
    wrong, own = round((1 - train.accuracy) * train.rows), audit.found["wrong_rows"].count
    if wrong == own or source["rows"] != train.rows or not source["complete"]:
        return []
    return [
        f"The scores and curves are those of another net: {METRICS_FILE} counts "
        f"{findings.counted(wrong, 'wrong training row')}, and this brain has {own:,}."
    ]


def _told_apart(space: Space, cases: Sequence[Case | None], rule: Rule | None = None) -> list[str]:
    """Of many inputs only some are named: the rule's, and those that keep two states apart."""
    given, about = [case["state"] for case in cases if case], space.about()
    read = [space.specs[place] for place in places_in([rule.tree])] if rule else []
    first = [spec.name for spec in read if spec.item is None]
    names = [x.name for x in space.specs if x.name not in about["unread"] and x.item is None]
    telling, kinds = list[str](), 1
    for name in names:
        more = len({tuple(str(state[n]) for n in [*telling, name]) for state in given})
        if more > kinds:
            telling, kinds = [*telling, name], more
    shown = list(dict.fromkeys([*first, *telling, *names]))[:_NAMED_INPUTS]
    order = sorted(names, key=lambda name: name not in shown)
    return [case_text(case, about, order) if case else "" for case in cases]


def _tiles(
    run: Result, fit: Fitted, audit: Audit, verdicts: list[Verdict]
) -> list[tuple[str, str, str]]:
    """The headline figures: value, caption and level."""
    tiles = [(*each, "") for each in (*scores.score_tiles(fit), *play.reward_tiles(run))]

    def count(key: str, caption: str, level: str = "warn") -> None:
        if found := audit.found.get(key):
            tiles.append((f"{found.count:,}", caption, level if found.count else "ok"))

    if levels := [each.finding.level for each in verdicts]:
        worst = min(levels, key=findings.LEVELS.index)
        proved, held = (audit.standings.count(each) for each in ("proved", "held"))
        caption = f"expectations proved; {held} held by a rule" if held else "expectations proved"
        tiles.append((f"{proved} of {len(levels)}", caption, worst))
    if audit.table:
        tiles.append((f"{len(audit.by_row):,}", "rows", ""))
        count("shadowed", "rows that never decide")
    if audit.covered:
        tiles.append(("all", "states have a row or a rule", "ok"))
    if audit.has_net:
        how = "states, all checked" if audit.space.exhaustive else "states sampled"
        tiles.append((f"{audit.states:,}", how, ""))
    if not audit.covered:
        count("uncovered", "states that no row covers", "" if audit.examples else "warn")
    if not audit.sparse:
        count(
            "unseen",
            "that play never visited" if isinstance(run, Played) else "unseen in the table",
        )
    if audit.table and audit.found["wrong_states"].count:
        count("wrong_states", "decided against their row")
    count("disagreements", "where rival nets disagree")
    if audit.has_net and audit.outcomes.head.discrete:
        count("illegal", "impossible actions", "fail")
    return tiles
