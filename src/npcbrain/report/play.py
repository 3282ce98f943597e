"""What the report says of a brain that learned by play, or was tried in a game."""

from __future__ import annotations

from npcbrain.audit.findings import Finding, Line, by_level, counted, findings
from npcbrain.audit.outcomes import decision_text
from npcbrain.audit.sweep import Audit
from npcbrain.results import Played, Result, Tried

# Its rows are its own decisions, so these could find nothing.
_OF_TABLES = ("Contradictions", "Wrong rows")


def _cut(steps: int | None) -> str:
    return f", cut off after {steps:,} steps" if steps else ""


def reward_tiles(run: Result) -> list[tuple[str, str]]:
    run = getattr(run, "judge", None) or run
    if not isinstance(run, Tried) or run.mean_reward is None:
        return []
    ends = run.mean_reward_interval
    interval = f"; 95% interval {ends[0]:.4g} to {ends[1]:.4g}" if ends else ""
    tiles = [(run.mean_reward, f"mean reward in fresh episodes{_cut(run.cut_at)}{interval}")]
    choice = run.constant_choice
    constant = f"always {choice}" if choice else "the best constant choice"
    for key, caption in (("random", "random play"), ("constant", constant)):
        if key in run.baselines:
            cut = _cut(run.baselines_cut_at.get(key))
            tiles.append((run.baselines[key], f"baseline: {caption}{cut}"))
    if isinstance(run, Played) and run.mean_reward_before is not None:
        tiles.append((run.mean_reward_before, "that of the brain it started from"))
    return [(f"{reward:.4g}", caption) for reward, caption in tiles]


def findings_of(run: Result, audit: Audit) -> list[Finding]:
    """The audit's, and after the failures those decisions that play has changed."""
    found = by_level(findings(audit))
    if not isinstance(run, Played):
        return found
    found = [each for each in found if each.level != "ok" or each.title not in _OF_TABLES]
    if changes := run.changes:
        moves = (f"{m.old} → {m.new}: {counted(m.states, 'state')}" for m in changes.moves)
        cases = [
            Line(f"was {decision_text(case['old'])}, now {decision_text(case['new'])}", case)
            for case in changes.changes
        ]
        summary = f"{changes.changed:,} of {counted(changes.states, 'state')} that it visits"
        lines, more = [*map(Line, moves), *cases], changes.changed - len(cases)
        place = sum(each.level == "fail" for each in found)
        found.insert(place, Finding("note", "Decisions that play changed", summary, lines, more))
    return found
