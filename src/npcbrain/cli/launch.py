"""The Hydra app behind `npcbrain train`: one run, or a sweep of them."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.storage import CHECKPOINT_FILE
from npcbrain.cli.arguments import Request, parse_request
from npcbrain.cli.collector import lasting_imports
from npcbrain.cli.common import note, print_json
from npcbrain.cli.config import hydra_errors, settings_from, train_by_play, train_on_tables
from npcbrain.cli.play_summary import play_summary
from npcbrain.cli.summary import shell_path, shell_word, summary
from npcbrain.envs import GameFailed, Interrupted
from npcbrain.tasks.dataset import load_dataset
from npcbrain.training.run_folder import claimed

SWEEP_CALLBACK = "+hydra.callbacks.table._target_=npcbrain.cli.sweep.SweepTable"


def launch(arguments: list[str], as_json: bool) -> None:
    request = parse_request(arguments)
    overrides = request.overrides
    if {"-m", "--multirun"} & set(request.flags):
        overrides = [*overrides, SWEEP_CALLBACK, f"+hydra.callbacks.table.as_json={as_json}"]

    failures: list[UserError | OSError] = []

    @hydra.main(config_path="pkg://npcbrain.conf", config_name="config", version_base="1.3")
    def job(config: DictConfig) -> dict[str, str] | None:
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


def _run_job(request: Request, config: DictConfig, as_json: bool) -> dict[str, str] | None:
    """In a sweep, this may run in another process, and one run's failure does not end the rest."""
    runtime = HydraConfig.get()
    folder = Path(runtime.runtime.output_dir)
    sweeping = runtime.mode == RunMode.MULTIRUN
    try:
        output = "quiet" if sweeping else "json" if as_json else "summary"
        with claimed(folder):
            (_play if request.env else _train)(request, config, folder, output)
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
    return {"folder": str(folder)} if sweeping else None


def _how_to_resume(request: Request, folder: Path) -> str:
    """A run's files never name a module or a path to run."""
    env = f" {shell_word(f'env={request.env}')}" * (":" in (request.env or ""))
    return f"Go on with: npcbrain train resume={shell_path(folder)}{env}"


def _play(request: Request, config: DictConfig, folder: Path, output: str) -> None:
    run = train_by_play(request, config, folder, output != "quiet", lasting_imports)
    if output == "quiet":
        note(f"Finished {shell_path(folder)}")
        return
    for warning in run.metrics["warnings"]:
        note(f"warning: {warning}")
    if output == "json":
        print_json({"folder": str(folder)} | run.metrics)
    else:
        print(play_summary(run))


def _train(request: Request, config: DictConfig, folder: Path, output: str) -> None:
    settings = settings_from(config)
    dataset = load_dataset(request.task)  # before torch loads, so that a bad table fails at once
    earlier = Brain.load(request.earlier) if request.earlier else None
    if dataset.inferred and output != "quiet":
        note("\n  ".join([f"Read {dataset.rows:,} rows, and inferred:", *dataset.inferred]))
    how = {"progress": output != "quiet", "importing": lasting_imports}
    run = train_on_tables(request, dataset, settings, folder, **how)
    if output == "quiet":
        note(f"Finished {shell_path(folder)}")
        return
    worked = request.built_in == "worked_example" and run.metrics["net"] == "2-2-1"
    for warning in [] if worked else run.metrics["warnings"]:
        note(f"warning: {warning}")
    if output == "json":
        print_json({"folder": str(folder)} | run.metrics)
    elif worked and settings.model.init:
        from npcbrain.training.reporting import worked_example

        print(worked_example.comparison(run.brain.record))
    else:
        print(summary(run, dataset, earlier))
