"""Hydra at the edge: from overrides to settings, and from settings to a run."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

from hydra import compose, initialize_config_module
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.utils import setup_globals
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from npcbrain.brain.errors import UserError
from npcbrain.cli.arguments import Request, parse_request, quoted
from npcbrain.cli.common import note
from npcbrain.envs import kept_kwargs, open_game
from npcbrain.export import check_targets
from npcbrain.tasks.dataset import load_dataset
from npcbrain.training import designed
from npcbrain.training.reinforce.settings import make_play_settings
from npcbrain.training.run_folder import Importing, Job, Run, claimed
from npcbrain.training.settings import MODELS, make_settings

_COPIES = 16  # of the game that judges


@contextmanager
def hydra_errors() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        reason = str(error).strip().splitlines()[0].rstrip(".")
        fix = "`npcbrain train --help` lists the settings."
        if isinstance(error, MissingConfigException) and "model/" in reason:
            fix = f"The models are {', '.join(MODELS)}."
        elif reason.startswith("Ambiguous value"):
            fix = "Write a list in [brackets], or add --multirun to try each value."
        raise UserError(f"An override is wrong: {reason}. {fix}") from None


def override_value(override: str) -> Any:
    with hydra_errors():
        parsed = OverridesParser.create().parse_override(override)
    if parsed.is_sweep_override():
        raise UserError(f"{override} has several values. Write a list in [brackets].")
    return parsed.value()


def run_request(
    request: Request,
    config: DictConfig,
    folder: Path,
    progress: bool = False,
    importing: Importing = nullcontext,
    out: Path | None = None,
) -> Run:
    """Tables are read and games opened before torch loads, so that a mistake is told at once."""
    given = cast("dict[str, Any]", OmegaConf.to_container(config, resolve=True))
    if request.env:
        return _play(request, request.env, given, folder, progress, importing)
    kwargs = given.pop("env_kwargs", {})
    settings = make_settings(given)
    check_targets(settings.export)
    dataset = load_dataset(request.task)
    if dataset.inferred and progress:
        note("\n  ".join([f"Read {dataset.rows:,} rows, and inferred:", *dataset.inferred]))
    start = request.checkpoint, request.earlier, request.names_model
    if request.judge and dataset.record.rows:
        raise UserError(
            "judge= chooses among clones. Teach a table's open cells by play, with env=."
        )
    with claimed(folder), ExitStack() as stack:
        game = None
        if request.judge:
            game = stack.enter_context(
                open_game(request.judge, _COPIES, settings.seed, kwargs=kwargs)
            )
        job = Job(settings, folder, *start, progress, out, importing, game)
        if dataset.record.rows:
            return designed.train(dataset, job)
        with importing():
            from npcbrain.training import run
        return run.train(dataset, job)


def _play(
    request: Request,
    env: str,
    given: dict[str, Any],
    folder: Path,
    progress: bool,
    importing: Importing,
) -> Run:
    earlier = request.earlier
    kept = request.env_kwargs or (kept_kwargs(earlier.record, env) if earlier else {})
    settings = make_play_settings(given)
    settings = make_play_settings(given | {"env_kwargs": {**kept, **settings.env_kwargs}})
    check_targets(settings.export)
    train = settings.train
    how: Any = {"kwargs": settings.env_kwargs, "processes": train.processes, "ray": train.ray}
    with claimed(folder), open_game(env, train.envs, settings.seed, **how) as game:
        with importing():
            from npcbrain.training.reinforce import run
        resume = request.checkpoint
        return run.train(request.task, game, settings, folder, resume, progress, earlier)


@lru_cache(maxsize=1)
def _composed(overrides: tuple[str, ...]) -> tuple[DictConfig, DictConfig]:
    """All of it, and the settings alone. It takes longer than a designer's table, so `--watch`
    does it once."""
    setup_globals()
    with initialize_config_module("npcbrain.conf", version_base="1.3"):
        config = compose("config", list(overrides), return_hydra_config=True)
    return config, OmegaConf.masked_copy(config, [str(k) for k in config if k != "hydra"])


def run_silently(
    request: Request, importing: Importing = nullcontext, out: Path | None = None
) -> Run:
    with hydra_errors():
        whole, config = _composed(tuple(request.overrides))
        OmegaConf.clear_cache(whole)  # or `now` would stay what it was
        return run_request(request, config, Path(whole.hydra.run.dir), False, importing, out)


def train(
    file: str | os.PathLike[str] | None = None,
    overrides: Sequence[str] = (),
    out: str | os.PathLike[str] | None = None,
) -> Run:
    """`npcbrain train FILE OVERRIDES` as a silent function. `out` is the run folder."""
    arguments = [] if file is None else [os.fspath(file)]
    arguments += [] if out is None else [f"hydra.run.dir={quoted(os.fspath(out))}"]
    return run_silently(parse_request([*arguments, *overrides]))
