"""The table that ends a sweep."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from hydra.core.utils import JobReturn, JobStatus
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from npcbrain.brain.files import write_atomically
from npcbrain.brain.scoring import Score
from npcbrain.cli.common import print_json, shell_path
from npcbrain.results import Fitted, Played, Result

_JOB_FILE = "job.json"


class SweepTable(Callback):
    """Jobs may run in other processes, so each leaves its result in its folder."""

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        for stale in Path(config.hydra.sweep.dir).glob(f"*/{_JOB_FILE}"):
            stale.unlink()

    def on_job_end(self, config: DictConfig, job_return: JobReturn, **_: Any) -> None:
        if job_return.status == JobStatus.COMPLETED:
            job = {"number": config.hydra.job.num, "overrides": list(job_return.overrides or ())}
            result = job_return.return_value
            write_atomically(Path(result["folder"]) / _JOB_FILE, json.dumps(job | result))

    def on_multirun_end(self, config: DictConfig, **_: Any) -> None:
        files = Path(config.hydra.sweep.dir).glob(f"*/{_JOB_FILE}")
        jobs = sorted((json.loads(file.read_bytes()) for file in files), key=lambda j: j["number"])
        shared = set.intersection(*(set(job["overrides"]) for job in jobs)) if jobs else set()
        for job in jobs:
            job["overrides"] = [item for item in job["overrides"] if item not in shared]
        done = [job for job in jobs if "error" not in job]
        # A score on rows that were trained on says less than any on held-out rows.
        best = max(done, key=lambda j: (j["side"] != "train", j["score"], -_cost(j)), default=None)
        brain = best and Path(best["folder"]) / "brain.json"
        if self.as_json:
            print_json({"runs": jobs, "best": brain and str(brain)})
        else:
            _print_table(jobs)
            print(f"\nBest brain: {shell_path(brain)}" if brain else "\nNo run made a brain.")
            if best and best["verdict"]:
                print(best["verdict"])
        if not brain:
            raise SystemExit(1)


def line_of(result: Result) -> dict[str, Any]:
    """What a job gives for the table."""
    line: dict[str, Any] = {"net": result.net, "verdict": result.verdict}
    if isinstance(result, Played):
        line |= {"side": "reward", "score": result.mean_reward, "figure": result.reward_text}
        return line | {"steps": result.steps}
    assert isinstance(result, Fitted)
    score, balanced = result.score or Score(), bool(result.weighted or result.thresholds)
    line |= {"side": result.side, "score": score.headline(balanced), "figure": score.text(balanced)}
    return line | {"loss": result.loss_after or 0}


def _cost(job: dict[str, Any]) -> float:
    return float(job["loss" if "loss" in job else "steps"])


def _print_table(jobs: list[dict[str, Any]]) -> None:
    played = any("steps" in job for job in jobs)
    rows = [("run", "settings", "net", "steps" if played else "final loss", "score")]
    for job in jobs:
        start = (str(job["number"]), " ".join(job["overrides"]))
        if "error" in job:
            rows.append((*start, "", "", f"failed: {job['error']}"))
        else:
            cost = f"{job['steps']:,}" if played else f"{job['loss']:.4f}"
            rows.append((*start, job["net"], cost, f"{job['side']} {job['figure']}"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
