"""What the report says of a brain that learned by play, or was tried in a game."""

from __future__ import annotations

from typing import Any

from npcbrain.audit.findings import Finding, Line, counted, findings
from npcbrain.audit.outcomes import decision_text
from npcbrain.report.scores import Metrics

# Its rows are its own decisions, so these could find nothing.
_OF_TABLES = ("Contradictions", "Wrong rows")


def _cut(steps: int | None) -> str:
    return f", cut off after {steps:,} steps" if steps else ""


def reward_tiles(metrics: Metrics) -> list[tuple[str, str]]:
    tiles = []
    if "mean_reward" in metrics:
        ends = metrics.get("mean_reward_interval")
        interval = f"; 95% interval {ends[0]:.4g} to {ends[1]:.4g}" if ends else ""
        caption = f"mean reward in fresh episodes{_cut(metrics.get('cut_at'))}{interval}"
        tiles.append((f"{metrics['mean_reward']:.4g}", caption))
        choice = metrics.get("constant_choice")
        constant = f"always {choice}" if choice else "the best constant choice"
        for key, caption in (("random", "random play"), ("constant", constant)):
            if isinstance(reward := metrics.get("baselines", {}).get(key), float):
                cut = _cut(metrics.get("baselines_cut_at", {}).get(key))
                tiles.append((f"{reward:.4g}", f"baseline: {caption}{cut}"))
    if "mean_reward_before" in metrics:
        tiles.append((f"{metrics['mean_reward_before']:.4g}", "that of the brain it started from"))
    return tiles


def findings_of(metrics: Metrics, result: dict[str, Any]) -> list[Finding]:
    """The audit's, and after the failures those decisions that play has changed."""
    found = findings(result)
    if "reward_curves" in metrics:
        found = [each for each in found if each.level != "ok" or each.title not in _OF_TABLES]
    if changes := metrics.get("changes"):
        moves = (
            f"{m['old']} → {m['new']}: {counted(m['states'], 'state')}" for m in changes["moves"]
        )
        cases = [
            Line(f"was {decision_text(case['old'])}, now {decision_text(case['new'])}", case)
            for case in changes["changes"]
        ]
        summary = f"{changes['changed']:,} of {counted(changes['states'], 'state')} that it visits"
        lines, more = [*map(Line, moves), *cases], changes["changed"] - len(cases)
        place = sum(each.level == "fail" for each in found)
        found.insert(place, Finding("note", "Decisions that play changed", summary, lines, more))
    return found
