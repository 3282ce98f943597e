"""Running exports in their real runtimes, against Python."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from npcbrain.brain.record import Record
from npcbrain.export import TARGETS, check_targets
from npcbrain.export.build import Build
from npcbrain.export.verify.judge import judge
from npcbrain.export.verify.runtime import RunError, Runtime
from npcbrain.export.verify.states import probe_states
from npcbrain.export.verify.trial import make_trial

__all__ = ["Verdict", "runtimes", "verify"]


@dataclass(frozen=True)
class Verdict:
    target: str
    status: Literal["passed", "failed", "not run"]
    detail: str  # what was compared, what differed, or why nothing could be run
    runtime: str | None = None
    states: int = 0
    near_ties: int = 0  # decisions that differ where rounding can explain it


def runtimes() -> list[Runtime]:
    """Of every target, the preferred one first."""
    drivers = (import_module(f"npcbrain.export.targets.{target}.driver") for target in TARGETS)
    return [runtime for driver in drivers for runtime in driver.RUNTIMES]


def verify(
    record: Record,
    targets: str | Iterable[str],
    *,
    integer: bool = False,
    learn: bool = False,
    scales: Mapping[str, int] | None = None,
    examples: ArrayLike | None = None,
) -> list[Verdict]:
    """Run each target in the first of its runtimes that is installed.

    `examples` are further states to try, [rows, state], such as the training rows.
    """
    names = check_targets(targets, integer=integer, learn=learn)
    build = Build(record, integer=integer, learn=learn, scales=scales)
    states = probe_states(record, scales=build.whole.scales if build.whole else ())
    if examples is not None:
        states = np.vstack([states, np.asarray(examples)[:10_000]])
    verdicts = []
    for target in names:
        candidates = [runtime for runtime in runtimes() if runtime.target == target]
        runtime = next((runtime for runtime in candidates if not runtime.missing()), None)
        if runtime:
            verdicts.append(_verdict(runtime, build, states))
        else:
            verdicts.append(Verdict(target, "not run", candidates[0].missing() or ""))
    return verdicts


def _verdict(runtime: Runtime, build: Build, states: ArrayLike) -> Verdict:
    trial = make_trial(build, runtime.target, states, least=2000)
    try:
        [answers] = runtime.run([trial])
    except RunError as error:
        return Verdict(runtime.target, "failed", str(error), runtime.name)
    faults, ties = judge(trial, answers)
    count = trial.distinct
    if faults:
        return Verdict(runtime.target, "failed", " ".join(faults), runtime.name, count, ties)
    cases = "moments" if build.memory_count else "states"
    detail = f"{count:,} {cases} {'bit for bit ' if build.integer else ''}as in Python"
    if ties:
        detail += f", but for {ties:,} near ties"
    if build.learn:
        detail += f", and {len(trial.steps)} steps of learning"
    return Verdict(runtime.target, "passed", detail, runtime.name, count, ties)
