"""Whether a brain that learned from a table fails: the `verdict` of its metrics."""

from __future__ import annotations

from typing import Any

from npcbrain.audit.findings import counted
from npcbrain.tasks.baselines import headline

Scores = dict[str, Any]


def below_baselines(
    own: Scores, baselines: dict[str, Scores], balanced: bool, held_out: bool, designed: bool
) -> str | None:
    """A sentence, unless it beats a constant answer and keeps up with the other baselines."""
    score, constant = headline(own, balanced), headline(baselines["most_frequent"], balanced)
    if score == 1:
        return None
    # A count of errors varies by its root from one draw of rows to the next.
    noise = ((1 - score) / own["rows"]) ** 0.5
    column, repeating = baselines["best_column"], baselines.get("repeat_last")
    if score <= constant + (0 if designed else noise):  # A designer's rows are no draw.
        rival, how = baselines["most_frequent"], "no better than always giving one answer"
    elif score < headline(column, balanced) - noise:
        rival, how = column, f"worse than the column {column['column']!r} alone"
    # Players hold their keys, so even a good clone is a little below this baseline.
    elif repeating and score < (constant + headline(repeating, balanced)) / 2 - noise:
        rival, how = repeating, "far worse than repeating the last decision"
    else:
        return None
    return (
        f"It does {how}: on {'held-out rows' if held_out else 'its own rows'} it has "
        f"{_figures(own, balanced)}, against {_figures(rival, balanced)}. The table may need more "
        "rows, or inputs that explain the choice."
    )


def _figures(scores: Scores, balanced: bool) -> str:
    """Those that `headline` compares."""
    plain = "weighted_accuracy" if "weighted_accuracy" in scores else "accuracy"
    key, parts = "balanced_accuracy" if balanced else plain, []
    if scores.get(key) is not None:
        parts.append(f"{scores[key]:.1%} {key.replace('_', ' ')}")
    if scores.get("r2") is not None:
        parts.append(f"R² {scores['r2']:.3f}")
    return " and ".join(parts) or "no score"


def verdict(metrics: dict[str, Any]) -> str | None:
    """That of `assess`, after what the brain was told to do and does not."""
    sentences = []
    if broken := sum(proof["standing"] == "broken" for proof in metrics["proofs"]):
        sentences.append(f"It breaks {broken} of {counted(len(metrics['proofs']), 'expectation')}.")
    if metrics["verdict"]:
        sentences.append(metrics["verdict"])
    return " ".join(sentences) or None
