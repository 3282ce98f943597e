"""An audit in words, for the terminal and for the report alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from npcbrain.audit.coverage import PARTS
from npcbrain.audit.influence import ignored_inputs
from npcbrain.audit.memories import durations
from npcbrain.audit.outcomes import Case, case_text, decision_text
from npcbrain.audit.sweep import AlwaysFound, Audit, Condition
from npcbrain.brain.errors import listing
from npcbrain.brain.lists import value_text
from npcbrain.results import Json

Level = Literal["fail", "warn", "note", "ok", "skip"]
LEVELS: tuple[Level, ...] = ("fail", "warn", "note", "ok", "skip")  # the gravest first


class Line(NamedTuple):
    text: str
    case: Case | None = None  # that it is about


class Finding(NamedTuple):
    level: Level
    title: str
    summary: str
    lines: Sequence[Line] = ()
    more: int = 0  # cases that are counted but not listed


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def by_section(counts: Iterable[tuple[str, int]]) -> str:
    """Which groups, buttons or axes of a mixed brain a count comes from."""
    parts = [f"{name} {count:,}" for name, count in counts if count]
    return f" ({', '.join(parts)})" if parts else ""


def scope(about: Json, states: int, probes: int = 0) -> str:
    """Which states were looked at. `about` is `Space.about`."""
    which = counted(states, "state") + (
        f" where {about['valid_when']}" if about["valid_when"] else ""
    )
    why = "an input is a float" if about["continuous"] else "there are too many to go through"
    text = (
        f"Went through all {which}." if about["exhaustive"] else f"Sampled {which}, because {why}."
    )
    if probes:
        text += f" Also checked the rules in {probes:,} more, from the table or the rules."
    if memory := [name for name in about["memory"] if name not in about["unread"]]:
        text += f" What it remembers counts as further inputs: {listing(memory)}."
    return text


def as_text(audit: Audit) -> str:
    about = audit.space.about()
    parts = [f"Audit of {audit.brain.name}", scope(about, audit.states, audit.probes), ""]
    for level, title, summary, lines, more in by_level([*expectations(audit), *findings(audit)]):
        parts.append(f"{'FAIL' if level == 'fail' else level:<5} {title}: {summary}")
        texts = [f"{case_text(case, about)} → {text}" if case else text for text, case in lines]
        texts += [f"and {more:,} more"] if more and lines else []
        parts += [f"        {text}" for text in texts]
    return "\n".join([*parts, "", f"Passed{reservations(audit)}." if audit.passed else "Failed."])


def by_level(found: Iterable[Finding]) -> list[Finding]:
    return sorted(found, key=lambda finding: LEVELS.index(finding.level))


def reservations(audit: Audit) -> str:
    """What a pass does not cover."""
    unknown, unmet = audit.standings.count("unknown"), len(_unmet(audit))
    buts = [f"left {counted(unknown, 'expectation')} unproved"] if unknown else []
    buts += [f"never met {counted(unmet, 'condition')}"] if unmet else []
    return f", but {' and '.join(buts)}" if buts else ""


def _unmet(audit: Audit) -> list[Condition]:
    """What the sample never met, unless a proof has covered it."""
    settled = {p["when"] for p in audit.proofs if p["verdict"] != "unknown" and p["applies"]}
    return [each for each in audit.unmet if each.kind != "expectation" or each.rule not in settled]


def expectation_title(check: Json) -> str:
    wishes = [f"{word} {listing(check[word])}" for word in ("then", "never") if check[word]]
    return f"When {check['when']}, {', '.join(wishes)}"


def _decided(cases: Iterable[Case], remark: Callable[[Case], str] = lambda _: "") -> list[Line]:
    return [Line(decision_text(case["decision"]) + remark(case), case) for case in cases]


def expectations(audit: Audit) -> Iterator[Finding]:
    """One for each, in their order."""
    for number, check in enumerate(audit.checks):
        result, (applied, broken) = check.result(), audit.evenly[number]
        title, cases = expectation_title(result), result["counter_examples"]
        if check.broken.count:
            noun = "state" if audit.space.exhaustive else "evenly sampled state"
            summary = f"broken in {broken:,} of {counted(applied, noun)}"
            if (
                aimed := check.broken.count - broken
            ):  # These say nothing of its share of all states.
                summary += f", and in {aimed:,} more that were aimed at it or come from the table"
            yield Finding("fail", title, summary, _decided(cases), check.broken.count - len(cases))
        elif audit.proofs:
            proof, level = audit.proofs[number], "warn"
            if proof["standing"] == "broken" or (proof["standing"] == "unknown" and audit.strict):
                level = "fail"
            elif proof["standing"] in ("proved", "held") and not proof["overrules"]:
                level = "ok"
            remark = ", without the rule" if proof["standing"] == "held" else ""
            lines = (
                [Line(decision_text(proof["decision"]) + remark, proof)] if proof["state"] else []
            )
            yield Finding(level, title, proof["summary"], lines)  # type: ignore[arg-type]
        elif check.applied:
            yield Finding("ok", title, f"holds in {counted(check.applied, 'state')}")
        else:
            yield Finding("warn", title, "applies to no state, so nothing was checked")


def findings(audit: Audit) -> Iterator[Finding]:
    """All but the expectations."""
    if not audit.states:
        yield Finding("warn", "No states", "valid_when held in none, so check that rule")
    # A whole expectation or `valid_when` that never held has a finding of its own.
    if unmet := [each for each in _unmet(audit) if each.branch or each.kind == "requires"]:
        summary = f"{counted(len(unmet), 'condition')} held in no sampled state, and went unchecked"
        yield Finding("warn", "Never met", summary, [Line(_unmet_text(each)) for each in unmet])
    if branches := audit.branches:
        lines = [Line(f"{each.branch}: {counted(each.states, 'state')}") for each in branches]
        met = f"{sum(each.states > 0 for each in branches)} of {len(branches)} were sampled"
        yield Finding("note", "Branches of valid_when", met, lines)
    if ignored := ignored_inputs(audit.brain.record):
        yield Finding("note", "Ignored inputs", listing(ignored, 30))
    yield from (_always(audit, rule) for rule in audit.always)
    if audit.rows.unreached:
        yield Finding("warn", "Never reached", listing(audit.rows.unreached))
    if audit.table:
        yield from _of_rows(audit)
    yield from _of_examples(audit)
    if audit.outcomes.head.discrete:
        yield from _of_choices(audit)
    if audit.rivals:
        summary = f"on which any of {counted(len(audit.rivals), 'rival net')} decides otherwise"
        yield _states(audit, "disagreements", "warn", "Disagreements", summary, _votes)
    elif audit.has_net:
        how = "; `npcbrain audit BRAIN --rivals 5` trains some" if audit.examples else ""
        yield Finding("skip", "Disagreements", f"no rival nets to compare with{how}")


def _unmet_text(unmet: Condition) -> str:
    where = f"{'the expectation when' if unmet.kind == 'expectation' else unmet.kind} {unmet.rule}"
    return f"{unmet.branch}, in {where}" if unmet.branch else where


def _states(
    audit: Audit,
    key: str,
    level: Level,
    title: str,
    summary: str,
    remark: Callable[[Case], str] = lambda _: "",
    whole: str = "",
) -> Finding:
    """Of a count of states, or of rows among the `whole`."""
    count, cases = audit.found[key]
    names = (section.name for section in audit.outcomes.sections)
    summary = f"{count:,} of {whole or counted(audit.states, 'state')} {summary}".rstrip()
    summary += by_section(zip(names, audit.sections.get(key, ()), strict=False))
    more = count - sum(case.get("count", 1) for case in cases)
    return Finding(level if count else "ok", title, summary, _decided(cases, remark), more)


def _always(audit: Audit, rule: AlwaysFound) -> Finding:
    title = f"Always {rule.then} when {rule.when}"
    if rule.when in durations(audit.brain.record):
        title = f"Once begun, {rule.when}"
    if not rule.decides:
        why = rule.why or "in no state is it the first that applies and is allowed"
        return Finding("warn", title, f"never decides: {why}")
    summary = f"decides {rule.states:,} of {counted(audit.states, 'state')}"
    if not rule.states:
        summary += ", so it may be too narrow for the sample"
    if not rule.overruled_rows:
        return Finding("ok", title, summary)
    summary += f", and overrules {counted(rule.overruled_rows, 'row')} of the table"
    lines = _decided(rule.overruled, _against_row)
    return Finding("warn", title, summary, lines, rule.overruled_rows - len(lines))


def _of_rows(audit: Audit) -> Iterator[Finding]:
    left = f"that no row covers, so the {'net chooses' if audit.has_net else 'fallback is taken'}"
    holes = _states(
        audit, "uncovered", "note" if audit.examples else "warn", "Uncovered states", left
    )
    if audit.rows.holes:  # They say more than single states do.
        lines = [Line(f"no row for {hole.text}") for hole in audit.rows.holes[: audit.show]]
        holes = holes._replace(lines=lines, more=0)
    elif audit.covered:
        holes = holes._replace(summary="none: a row or a rule decides every state")
    yield holes
    idle, rows = audit.found["shadowed"]
    lines = [Line(f"{row['place']}: {row['why']}") for row in rows]
    summary = f"{counted(idle, 'row')} never the first to cover a state" if idle else "none"
    yield Finding("warn" if idle else "ok", "Shadowed rows", summary, lines, idle - len(lines))
    if audit.found["wrong_states"].count:
        cause = "by an expectation against" if audit.brain.record.rows else "otherwise than by"
        summary = f"decided {cause} their row"
        yield _states(audit, "wrong_states", "warn", "Wrong states", summary, _against_row)
    if undecided := audit.rows.undecided:
        lines = [Line(f"whether {question}") for question in undecided[:10]]
        yield Finding(
            "warn", "Not settled", "the search could not tell", lines, len(undecided[10:])
        )


def _of_examples(audit: Audit) -> Iterator[Finding]:
    source, coverage = audit.source, audit.coverage
    if not source:
        why = "not checked: no training rows (examples.npz) lie beside the brain"
        yield Finding("skip", "The table", why)
    if not (source and coverage):
        return
    partly = "" if source["complete"] else ", judged by the sample of the table that was kept"
    summary = "that no example has" if audit.table else "that the table never covers"
    if not coverage.bins.exact.all():
        summary = f"with no row nearby (in the same 1/{PARTS} of every wide range)"
    unseen = _states(audit, "unseen", "warn", "Unseen states", summary + partly)
    if audit.sparse:
        summary = f"{unseen.summary}. No table fills so wide a space: see the gaps in ranges"
        unseen = Finding("note", unseen.title, summary)
    yield unseen
    gaps = [Line(f"{gap['input']}: {_gap(gap)}") for gap in coverage.gaps()]
    summary = f"{counted(len(gaps), 'input')} with values that no row has{partly}"
    yield Finding("warn" if gaps else "ok", "Gaps in ranges", summary, gaps)
    torn, cases = audit.found["contradictions"]
    lines = [Line("; ".join(map(_table_row, case["rows"])), case) for case in cases]
    summary = f"{counted(torn, 'state')} whose rows disagree{partly}"
    yield Finding("warn" if torn else "ok", "Contradictions", summary, lines, torn - len(lines))
    rows = counted(source["training_rows"], "training row") + partly
    yield _states(audit, "wrong_rows", "warn", "Wrong rows", "", _wrong_row, rows)


def _of_choices(audit: Audit) -> Iterator[Finding]:
    never, tried = audit.never_chosen, audit.unreachable or ()
    yield _states(audit, "illegal", "fail", "Impossible actions", "with an illegal choice")
    if rare := _decided(proof for proof in tried if proof["verdict"] == "broken"):
        yield Finding("note", "Rarely chosen", "only in states that the sample missed", rare)
    if audit.has_net:
        stopped = "in which a rule stopped the net"
        yield _states(audit, "overruled", "note", "Overruled", stopped, _wanted)
        yield _states(audit, "close_calls", "warn", "Close calls", "won only narrowly", _scores)
    proofs = [Line(f"{p['output']}: {p['summary']}") for p in tried if p["verdict"] != "broken"]
    yield Finding("warn" if never else "ok", "Never chosen", listing(never) or "none", proofs)


def _wanted(case: Case) -> str:
    return f" (the net wanted {decision_text(case['net'])})"


def _gap(gap: Json) -> str:
    ranges = (" to ".join(map(value_text, dict.fromkeys(ends))) for ends in gap.get("ranges", ()))
    return ", ".join([*ranges, *([listing(gap["values"])] if "values" in gap else [])])


def _table_row(row: Case) -> str:
    repeats = f" ×{row['count']:,}" if row.get("count", 1) > 1 else ""
    return f"{decision_text(row['table'])}{repeats} ({row['place']})"


def _against_row(case: Case) -> str:
    return f", but the table has {_table_row(case)}"


def _wrong_row(case: Case) -> str:
    if case["forbidden"]:
        return f"{_against_row(case)}, which a rule forbids"
    return _against_row(case) + (", which an always rule overrules" if case["insisted"] else "")


def _scores(case: Case) -> str:
    best = sorted(case["scores"].items(), key=lambda item: -item[1])
    shown = best[:2] if isinstance(case["decision"], str) else best
    return f" ({listing((f'{name} {score:.2f}' for name, score in shown), 6)})"


def _votes(case: Case) -> str:
    votes = Counter(map(decision_text, case["rivals"])).most_common(3)
    return f" (rivals: {'; '.join(f'{text} ×{n}' if n > 1 else text for text, n in votes)})"
