"""What an export's header says of the brain's expectations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any


def claims(proofs: Sequence[Mapping[str, Any]]) -> dict[str, list[str]]:
    """By verdict, each expectation in full."""
    found: dict[str, list[str]] = {"proved": [], "broken": [], "unknown": []}
    for proof in proofs:
        wishes = [f"{word} {', '.join(proof[word])}" for word in ("then", "never") if proof[word]]
        remarks = [f"left out: {text}" for text in proof["except"]]
        remarks += ["it applies to no state"] * (
            proof["verdict"] == "proved" and not proof["applies"]
        )
        remark = f" ({'; '.join(remarks)})" * bool(remarks)
        found[proof["verdict"]].append(f"When {proof['when']}, {' and '.join(wishes)}{remark}.")
    return found


def unproved(proofs: Sequence[Mapping[str, Any]]) -> list[str]:
    """A warning for each expectation that an export ships without a proof."""
    found = claims(proofs)
    return [
        *(f"Broken: {claim} `npcbrain audit --prove` shows where." for claim in found["broken"]),
        *(f"Not proved: {claim} --seconds N tries for longer." for claim in found["unknown"]),
    ]


def terms(*, integer: bool, learn: bool) -> str:
    """How far the proofs reach."""
    if integer:
        form = (
            "The proofs are of the float brain. They do NOT cover this integer form, which rounds"
        )
        form += " otherwise."
    else:
        form = (
            "The proofs allow for the rounding of IEEE floats, and do not cover the integer form."
        )
    voided = (
        "`learn` voids them, as do other weights."
        if learn
        else "`learn`, in an export that has it, voids them."
    )
    return f"{form} They are of decisions with no mask, margin or temperature. {voided}"
