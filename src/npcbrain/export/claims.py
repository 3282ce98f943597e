"""What an export's header says of the brain's expectations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

_RULES = (
    "Each of these is a rule in this file, so it also holds out of range, under a margin or a "
    "temperature, and after `learn`."
)


def claims(proofs: Sequence[Mapping[str, Any]]) -> dict[str, list[str]]:
    """By how it stands, each expectation in full."""
    found: dict[str, list[str]] = {"proved": [], "held": [], "broken": [], "unknown": []}
    for proof in proofs:
        wishes = [f"{word} {', '.join(proof[word])}" for word in ("then", "never") if proof[word]]
        remarks, standing = [f"left out: {text}" for text in proof["except"]], proof["standing"]
        remarks += [f"it overrules {place}" for place in proof["overrules"]]
        if standing == "unused":
            remarks, standing = ["it applies to no state"], "proved"
        remark = f" ({'; '.join(remarks)})" if remarks else ""
        found[standing].append(f"When {proof['when']}, {' and '.join(wishes)}{remark}.")
    return found


def tally(proofs: Sequence[Mapping[str, Any]]) -> str:
    found = claims(proofs)
    held = f", {len(found['held'])} held by a rule" if found["held"] else ""
    return f"{len(found['proved'])} of {len(proofs)} proved{held}"


def unproved(proofs: Sequence[Mapping[str, Any]]) -> list[str]:
    """A warning for each expectation that an export ships with neither a proof nor a rule."""
    found = claims(proofs)
    return [
        *(f"Broken: {claim} `npcbrain audit --prove` shows where." for claim in found["broken"]),
        *(f"Not proved: {claim} --seconds N tries for longer." for claim in found["unknown"]),
    ]


def terms(proofs: Sequence[Mapping[str, Any]], *, integer: bool, learn: bool) -> str:
    """How far the claims reach."""
    standing = [proof for proof in proofs if proof["standing"] not in ("broken", "unknown")]
    if all(proof["guarded"] for proof in standing):
        return _RULES
    form = (
        "The proofs are of the float brain. They do NOT cover this integer form, which rounds "
        "otherwise."
        if integer
        else "The proofs allow for the rounding of IEEE floats, and do not cover the integer form."
    )
    voided = "`learn` voids them." if learn else "`learn`, in an export that has it, voids them."
    text = f"{form} They are of decisions with no mask, margin or temperature. {voided}"
    if any(proof["guarded"] for proof in standing):
        return f"{text} Those that bar or press an output, or bound one axis, are rules as well."
    return text
