"""An audit's result in words, for the terminal and for the report alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from npcbrain.audit.outcomes import case_text, decision_text, state_text, value_text
from npcbrain.audit.space import PARTS
from npcbrain.brain.errors import listing

Level = Literal["ok", "note", "warn", "fail", "skip"]
Result = dict[str, Any]


class Line(NamedTuple):
    text: str
    case: dict[str, Any] | None = None  # with the `state` that it is about


@dataclass
class Finding:
    level: Level
    title: str
    summary: str
    lines: list[Line] = field(default_factory=list)
    more: int = 0  # cases that are counted but not listed


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def scope(result: Result) -> str:
    """Which states were looked at."""
    where = f" where {result['valid_when']}" if result["valid_when"] else ""
    states = counted(result["states"], "state")
    memory = [name for name in result.get("memory", ()) if name not in result["unread"]]
    recalled = f" What it remembers counts as further inputs: {listing(memory)}." * bool(memory)
    if result["exhaustive"]:
        return f"Went through all {states}{where}.{recalled}"
    why = "an input is a float" if result["continuous"] else "there are too many to go through"
    probes = result.get("probes", 0)
    also = f" Also checked the rules in {probes:,} more, from the table or the rules."
    return f"Sampled {states}{where}, because {why}." + (also if probes else "") + recalled


def findings(result: Result) -> list[Finding]:
    """The gravest first."""
    checks = result["expectations"]
    proofs = result.get("proofs") or [None] * len(checks)
    found = [_expectation(*pair, result) for pair in zip(checks, proofs, strict=True)]
    if not result["states"]:
        found.append(Finding("warn", "No states", "valid_when held in none, so check that rule"))
    # A whole expectation or `valid_when` that never held has its own finding, above.
    unmet = [u for u in _unmet(result) if u["branch"] or u["kind"] == "requires"]
    if unmet:
        summary = f"{counted(len(unmet), 'condition')} held in no sampled state, and went unchecked"
        found.append(Finding("warn", "Never met", summary, [Line(unmet_text(u)) for u in unmet]))
    if branches := result.get("branches"):
        lines = [Line(f"{b['branch']}: {counted(b['states'], 'state')}") for b in branches]
        met = f"{sum(b['states'] > 0 for b in branches)} of {len(branches)} were sampled"
        found.append(Finding("note", "Branches of valid_when", met, lines))
    if ignored := result.get("ignored_inputs"):
        found.append(Finding("note", "Ignored inputs", listing(ignored, 30)))
    found += [_always(rule, result) for rule in result.get("always", ())]
    if phases := result.get("unreached"):
        found.append(Finding("warn", "Never reached", listing(phases)))
    found += _row_findings(result) if result["uncovered"] is not None else []
    found += _table_findings(result) if result["wrong_rows"] is not None else []
    found += [] if result["table"] else [_NO_TABLE]
    if result["kind"] != "axes":
        found += _choice_findings(result)
    if result["rivals"]:
        summary = f"on which any of {counted(result['rivals'], 'rival net')} decides otherwise"
        found.append(_states(result, "disagreements", "Disagreements", "warn", summary, _votes))
    elif result["has_net"]:
        has_examples = result["wrong_rows"] is not None
        how = "; `npcbrain audit BRAIN --rivals 5` trains some" if has_examples else ""
        found.append(Finding("skip", "Disagreements", f"no rival nets to compare with{how}"))
    return sorted(found, key=lambda one: ("fail", "warn", "note", "ok", "skip").index(one.level))


def as_text(result: Result) -> str:
    parts = [f"Audit of {result['name']}", scope(result), ""]
    for finding in findings(result):
        mark = "FAIL" if finding.level == "fail" else finding.level
        parts.append(f"{mark:<5} {finding.title}: {finding.summary}")
        for text, case in finding.lines:
            parts.append(" " * 8 + (f"{case_text(case, result)} → {text}" if case else text))
        if finding.more and finding.lines:
            parts.append(f"        and {finding.more:,} more")
    return "\n".join([*parts, "", f"{verdict(result)}."])


def verdict(result: Result, passed: str = "Passed", failed: str = "Failed") -> str:
    """A pass says what it does not cover."""
    if not result["passed"]:
        return failed
    unmet = len(_unmet(result))
    unknown = sum(proof["verdict"] == "unknown" for proof in result.get("proofs") or ())
    buts = [f"left {counted(unknown, 'expectation')} unproved"] * bool(unknown)
    buts += [f"never met {counted(unmet, 'condition')}"] * bool(unmet)
    return f"{passed}, but {' and '.join(buts)}" if buts else passed


def _unmet(result: Result) -> list[Result]:
    """What the sample never met, unless a proof has covered it."""
    open_ = {
        p["when"]
        for p in result.get("proofs") or ()
        if p["verdict"] == "unknown" or not p["applies"]
    }
    settled = {proof["when"] for proof in result.get("proofs") or ()} - open_
    unmet = result.get("unmet", ())
    return [u for u in unmet if u["kind"] != "expectation" or u["rule"] not in settled]


def unmet_text(unmet: Result) -> str:
    where = {"expectation": "the expectation when"}.get(unmet["kind"], unmet["kind"])
    return (f"{unmet['branch']}, in " if unmet["branch"] else "") + f"{where} {unmet['rule']}"


def expectation_title(check: Result) -> str:
    wishes = [f"{word} {listing(check[word])}" for word in ("then", "never") if check[word]]
    return f"When {check['when']}, {', '.join(wishes)}"


_NO_TABLE = Finding(
    "skip", "The table", "not checked: no training rows (examples.npz) lie beside the brain"
)


def _states(
    result: Result,
    key: str,
    title: str,
    level: Level,
    summary: str,
    remark: Callable[[Result], str] = lambda case: "",
) -> Finding:
    count, cases = result[key], result["details"][key]
    lines = [Line(decision_text(c["decision"]) + remark(c), c) for c in cases]
    summary = f"{count:,} of {counted(result['states'], 'state')} {summary}{_split(result, key)}"
    return Finding(level if count else "ok", title, summary, lines, count - len(cases))


def _split(result: Result, key: str) -> str:
    """Which groups, buttons or axes of a mixed brain a count comes from."""
    parts = [f"{n} {s[key]:,}" for n, s in (result.get("sections") or {}).items() if s.get(key)]
    return f" ({', '.join(parts)})" if parts else ""


def _always(rule: Result, result: Result) -> Finding:
    title = f"Always {rule['then']} when {rule['when']}"
    if not rule["decides"]:
        why = rule["why"] or "in no state is it the first that applies and is allowed"
        return Finding("warn", title, f"never decides: {why}")
    summary = f"decides {rule['states']:,} of {counted(result['states'], 'state')}"
    summary += ", so it may be too narrow for the sample" if not rule["states"] else ""
    if not rule["overruled_rows"]:
        return Finding("ok", title, summary)
    lines = [
        Line(f"{decision_text(c['decision'])}, but the table has {_table_row(c)}", c)
        for c in rule["overruled"]
    ]
    summary += f", and overrules {counted(rule['overruled_rows'], 'row')} of the table"
    return Finding("warn", title, summary, lines, rule["overruled_rows"] - len(lines))


def proof_text(proof: Result) -> str:
    """A verdict in a designer's words."""
    if proof["verdict"] == "broken":
        return "broken, in a state that the sample missed"
    if proof["verdict"] == "unknown":
        share = f"{proof['share'] * 1000 // 1 / 10:g}%"
        return f"unknown: proved for {share} of its states, and not seen to break in the rest"
    if not proof["applies"]:
        return "no state was found to which it applies, so it says nothing"
    return "proved for every value in range" + "".join(f", except {x}" for x in proof["except"])


def _expectation(check: Result, proof: Result | None, result: Result) -> Finding:
    title = expectation_title(check)
    if proof and not check["broken"]:
        if proof["verdict"] == "broken":
            return Finding(
                "fail", title, proof_text(proof), [Line(decision_text(proof["decision"]), proof)]
            )
        level: Level = "ok" if proof["verdict"] == "proved" and proof["applies"] else "warn"
        fails = proof["verdict"] == "unknown" and result.get("strict")
        return Finding("fail" if fails else level, title, proof_text(proof))
    states, cases = counted(check["states"], "state"), check["counter_examples"]
    if not check["states"]:
        return Finding("warn", title, "applies to no state, so nothing was checked")
    if not check["broken"]:
        return Finding("ok", title, f"holds in {states}")
    lines = [Line(decision_text(case["decision"]), case) for case in cases]
    summary = f"broken in {check['broken']:,} of {states}"
    if not result["exhaustive"]:  # Many lie at its edges, so this is no share of all states.
        summary += ", sampled or aimed at its edges"
    return Finding("fail", title, summary, lines, check["broken"] - len(cases))


def _gaps(result: Result, remark: str) -> Finding:
    gaps = [Line(f"{gap['input']}: {_gap(gap)}") for gap in result["gaps"]]
    summary = f"{counted(len(gaps), 'input')} with values that no row has{remark}"
    return Finding("warn" if gaps else "ok", "Gaps in ranges", summary, gaps)


def _row_findings(result: Result) -> list[Finding]:
    details, is_taught = result["details"], result["wrong_rows"] is not None
    left = (
        f"that no row covers, so the {'net chooses' if result['has_net'] else 'fallback is taken'}"
    )
    holes = _states(result, "uncovered", "Uncovered states", "note" if is_taught else "warn", left)
    if details["holes"]:  # They say more than single states do.
        texts = (state_text(cells, len(cells)) or "any state" for cells in details["holes"])
        holes.lines, holes.more = [Line(f"no row for {text}") for text in texts], 0
    elif result["covered"]:
        holes.summary = "none: a row or a rule decides every state"
    lines = [Line(f"{row['place']}: {row['why']}") for row in details["shadowed"]]
    idle = result["shadowed"]
    summary = f"{counted(idle, 'row')} never the first to cover a state" if idle else "none"
    found = [
        holes,
        Finding("warn" if idle else "ok", "Shadowed rows", summary, lines, idle - len(lines)),
    ]
    if result["wrong_states"]:
        against = "decided otherwise than by their row"
        found.append(_states(result, "wrong_states", "Wrong states", "warn", against, _own_row))
    if undecided := details["undecided"]:
        lines = [Line(f"whether {question}") for question in undecided[:10]]
        found.append(
            Finding("warn", "Not settled", "the search could not tell", lines, len(undecided[10:]))
        )
    return found


def _own_row(case: Result) -> str:
    cause = " by an expectation" if case["by_expectation"] else ""
    return f"{cause}, but the table has {_table_row(case)}"


def _table_findings(result: Result) -> list[Finding]:
    table, details = result["table"], result["details"]
    unseen = f"that {'the table never covers' if result['uncovered'] is None else 'no example has'}"
    if not result["unseen_is_exact"]:
        unseen = f"with no row nearby (in the same 1/{PARTS} of every wide range)"
    partly = "" if table["complete"] else ", judged by the sample of the table that was kept"
    never_met = _states(result, "unseen", "Unseen states", "warn", unseen + partly)
    if result["sparse"]:
        summary = f"{never_met.summary}. No table fills so wide a space: see the gaps in ranges"
        never_met = Finding("note", never_met.title, summary)
    training_rows = counted(table["training_rows"], "training row")
    torn = [
        Line("; ".join(map(_table_row, case["rows"])), case) for case in details["contradictions"]
    ]
    wrong = [
        Line(
            f"{decision_text(case['decision'])}, but the table has {_table_row(case)}"
            + ", which a rule forbids" * case["forbidden"]
            + ", which an always rule overrules" * (case["insisted"] > case["forbidden"]),
            case,
        )
        for case in details["wrong_rows"]
    ]
    return [
        never_met,
        _gaps(result, partly),
        Finding(
            "warn" if result["contradictions"] else "ok",
            "Contradictions",
            f"{counted(result['contradictions'], 'state')} whose rows disagree{partly}",
            torn,
            result["contradictions"] - len(torn),
        ),
        Finding(
            "warn" if result["wrong_rows"] else "ok",
            "Wrong rows",
            f"{result['wrong_rows']:,} of {training_rows}{partly}{_split(result, 'wrong_rows')}",
            wrong,
            result["wrong_rows"] - sum(case["count"] for case in details["wrong_rows"]),
        ),
    ]


def _choice_findings(result: Result) -> list[Finding]:
    never, tried = result["never_chosen"], result.get("unreachable", ())
    rare = [Line(decision_text(p["decision"]), p) for p in tried if p["verdict"] == "broken"]
    proofs = [Line(f"{p['output']}: {proof_text(p)}") for p in tried if p["verdict"] != "broken"]
    found = [_states(result, "illegal", "Impossible actions", "fail", "with an illegal choice")]
    if rare:
        found.append(
            Finding("note", "Rarely chosen", "only in states that the sample missed", rare)
        )
    if result["has_net"]:
        stopped = "in which a rule stopped the net"
        found.append(_states(result, "overruled", "Overruled", "note", stopped, _wanted))
        found.append(
            _states(result, "close_calls", "Close calls", "warn", "won only narrowly", _scores)
        )
    found.append(
        Finding("warn" if never else "ok", "Never chosen", listing(never) or "none", proofs)
    )
    return found


def _wanted(case: Result) -> str:
    return f" (the net wanted {decision_text(case['net'])})"


def _gap(gap: Result) -> str:
    ranges = (" to ".join(map(value_text, dict.fromkeys(ends))) for ends in gap.get("ranges", ()))
    return ", ".join([*ranges, *([listing(gap["values"])] if "values" in gap else [])])


def _table_row(row: Result) -> str:
    repeats = f" ×{row['count']:,}" if row.get("count", 1) > 1 else ""
    return f"{decision_text(row['table'])}{repeats} ({row['place']})"


def _scores(case: Result) -> str:
    best = sorted(case["scores"].items(), key=lambda item: -item[1])
    shown = best[:2] if isinstance(case["decision"], str) else best
    return f" ({listing((f'{name} {score:.2f}' for name, score in shown), 6)})"


def _votes(case: Result) -> str:
    votes = Counter(map(decision_text, case["rivals"])).most_common(3)
    return f" (rivals: {'; '.join(f'{text} ×{n}' if n > 1 else text for text, n in votes)})"
