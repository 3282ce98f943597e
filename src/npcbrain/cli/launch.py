"""The Hydra app behind `npcbrain train`: one run, or a sweep of them."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from npcbrain.brain.errors import UserError
from npcbrain.brain.storage import CHECKPOINT_FILE
from npcbrain.cli.arguments import Request, parse_request
from npcbrain.cli.collector import lasting_imports
from npcbrain.cli.common import note, print_json, shell_path, shell_word
from npcbrain.cli.config import hydra_errors, run_request
from npcbrain.cli.summary import summary
from npcbrain.cli.sweep import line_of
from npcbrain.envs.errors import GameFailed, Interrupted
from npcbrain.training.run_folder import Run

SWEEP_CALLBACK = "+hydra.callbacks.table._target_=npcbrain.cli.sweep.SweepTable"


def launch(arguments: list[str], as_json: bool) -> None:
    request = parse_request(arguments)
    overrides = request.overrides
    if {"-m", "--multirun"} & set(request.flags):
        overrides = [*overrides, SWEEP_CALLBACK, f"+hydra.callbacks.table.as_json={as_json}"]

    failures: list[UserError | OSError] = []

    @hydra.main(config_path="pkg://npcbrain.conf", config_name="config", version_base="1.3")
    def job(config: DictConfig) -> dict[str, Any] | None:
        try:
            return _run_job(request, config, as_json)
        except (UserError, OSError) as error:  # Hydra would add a message of its own.
            failures.append(error)
            return None

    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then leaves errors to us.
    original, sys.argv = sys.argv, [sys.argv[0], *request.flags, *overrides]
    try:
        with hydra_errors():
            job()
    finally:
        sys.argv = original
    if failures:
        raise failures[0]


def _run_job(request: Request, config: DictConfig, as_json: bool) -> dict[str, Any] | None:
    """In a sweep, this may run in another process, and one run's failure does not end the rest."""
    runtime = HydraConfig.get()
    folder = Path(runtime.runtime.output_dir)
    sweeping = runtime.mode == RunMode.MULTIRUN
    try:
        run = run_request(request, config, folder, not sweeping, lasting_imports)
    except (UserError, OSError) as error:
        if not sweeping:
            if isinstance(error, GameFailed):
                saved = f"The checkpoint holds what was learned. {_how_to_resume(request, folder)}"
                raise UserError(f"{error}\n{saved}") from None
            with suppress(OSError):  # Hydra made the folder. If it is empty, it goes again.
                folder.rmdir()
                if folder.parent.name == config.task_name:
                    folder.parent.rmdir()
            raise
        return {"folder": str(folder), "error": str(error)}
    except KeyboardInterrupt as stop:
        said = ["\nStopped."]
        if isinstance(stop, Interrupted):
            said.append(f"The best brain so far is saved in {shell_path(folder)}, with no score.")
        if (folder / CHECKPOINT_FILE).exists():
            said.append(_how_to_resume(request, folder))
        note(" ".join(said))
        raise
    if sweeping:
        note(f"Finished {shell_path(folder)}")
        return {"folder": str(folder)} | line_of(run.result)
    _tell(request, run, as_json)
    return None


def _how_to_resume(request: Request, folder: Path) -> str:
    """A run's files never name a module or a path to run."""
    env = f" {shell_word(f'env={request.env}')}" if ":" in (request.env or "") else ""
    return f"Go on with: npcbrain train resume={shell_path(folder)}{env}"


def _tell(request: Request, run: Run, as_json: bool) -> None:
    is_worked = request.built_in == "worked_example" and run.result.net == "2-2-1"
    for warning in [] if is_worked else run.result.warnings:
        note(f"warning: {warning}")
    if as_json:
        print_json({"folder": str(run.folder)} | run.metrics)
    elif is_worked and run.brain.record.settings["model"]["init"]:
        from npcbrain.training.reporting import worked_example

        print(worked_example.comparison(run.brain.record))
    else:
        print(summary(run, request.earlier))
