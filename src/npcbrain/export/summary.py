"""What `npcbrain export` reports."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from npcbrain.brain.examples import Examples
from npcbrain.brain.record import Record
from npcbrain.export.agreement import agreements
from npcbrain.export.build import Build
from npcbrain.export.claims import tally
from npcbrain.export.targets.jass import OPERATION_LIMIT, operations
from npcbrain.export.verify import verify


def summarise(
    record: Record,
    brain_file: Path,
    targets: list[str],
    files: list[Path],
    *,
    verified: bool,
    integer: bool,
    learn: bool,
    scales: Mapping[str, int],
) -> dict[str, Any]:
    """As `--json` prints it."""
    summary: dict[str, Any] = {"files": {str(file): file.stat().st_size for file in files}}
    summary["warnings"] = []
    if not (verified or integer or "jass" in targets):
        return summary
    build = Build(record, integer=integer, learn=learn, scales=scales)
    examples = Examples.beside(brain_file, record) if verified or integer else None
    rows = examples.states if examples else None
    if "jass" in targets:
        summary["jass_operations"] = operations(build)
    if build.whole:
        summary["scales"] = {c.name: c.value for c in build.scale_constants}
        summary["axis_scales"] = {c.name: c.value for c in build.axis_scale_constants}
        found = agreements(build.whole, rows)
        summary["agreement"] = {name: asdict(counts) for name, counts in found.items()}
    if verified:
        verdicts = verify(
            record, targets, integer=integer, learn=learn, scales=scales, examples=rows
        )
        summary["verify"] = [asdict(verdict) for verdict in verdicts]
    return summary


def describe(summary: dict[str, Any]) -> Iterator[str]:
    """The same as lines for a person."""
    for file, size in summary["files"].items():
        yield f"{file}  ({size / 1000:,.1f} kB)"
    if proofs := summary.get("proofs"):
        yield f"expectations: {tally(proofs)}"
    if count := summary.get("jass_operations"):
        yield f"jass: at most {count:,} operations a decision; a thread has {OPERATION_LIMIT:,}"
    for key, what in (("scales", "pass"), ("axis_scales", "you get")):
        if scales := summary.get(key):
            yield f"integer: {what} " + ", ".join(f"{name} × {n}" for name, n in scales.items())
    for name, counts in summary.get("agreement", {}).items():
        same, states = counts["same"], counts["states"]
        yield f"integer: agrees with the float brain on {same:,} of {states:,} {name}"
    for verdict in summary.get("verify", []):
        place = f" in {verdict['runtime']}" if verdict["runtime"] else ""
        yield f"{verdict['target']}: {verdict['status']}{place}: {verdict['detail']}"
