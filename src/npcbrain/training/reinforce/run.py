"""A run of play from top to bottom: a task, a game and settings in, a run folder out."""

from __future__ import annotations

import hashlib
import json
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml
from lightning import Callback, Trainer
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.pytorch.callbacks import TQDMProgressBar
from tqdm.auto import tqdm

from npcbrain.audit.changes import _compare, _Older
from npcbrain.audit.coverage import examples_of, state_groups
from npcbrain.audit.expectations import expectation_warnings
from npcbrain.audit.report import write_report
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.examples import Examples
from npcbrain.brain.files import write_atomically
from npcbrain.brain.heads import result_names
from npcbrain.brain.record import Record
from npcbrain.brain.storage import BRAIN_FILE, CHECKPOINT_FILE, CONFIG_FILE, METRICS_FILE, TASK_FILE
from npcbrain.envs import GameFailed
from npcbrain.envs.game import Game
from npcbrain.envs.playing import Episodes, play
from npcbrain.envs.wiring import Wiring
from npcbrain.export import LEARNING_TARGETS, check_targets, export, render
from npcbrain.export import warnings as export_warnings
from npcbrain.tasks.task import Task
from npcbrain.training.checkpoints import VERSION, AtomicCheckpointIO, load
from npcbrain.training.fit import _calm
from npcbrain.training.reinforce.levels import Level, find_levels, longest_delay
from npcbrain.training.reinforce.module import PlayModule
from npcbrain.training.reinforce.ppo import Diverged
from npcbrain.training.reinforce.settings import PlaySettings
from npcbrain.training.reinforce.start import Start, fresh_start, taught_start
from npcbrain.training.reporting.curves import named_logger
from npcbrain.training.run import Run
from npcbrain.training.run_folder import clear, mark_latest, renumbered, stale_exports

_EPISODES = (10, 100)  # that measure the saved brain: at least, and at most
_LEAST_STEPS = 10_000  # of those episodes together
_LEVELS, _LEVEL_STEPS, _LEVEL_EPISODES = "levels", 30_000, (32, 400)
_SHOWN = 10  # changed decisions
_VISITS = 20_000  # distinct states that are kept for the audit


def train(
    task: Task,
    game: Game,
    settings: PlaySettings,
    folder: Path,
    resume: Path | None = None,
    progress: bool = False,
    earlier: Brain | None = None,
) -> Run:
    """`resume` is a checkpoint of the same task and settings; `earlier` a brain to go on from."""
    stored = load(resume) if resume else None
    start, origin = _start(task, game, settings, earlier, stored)
    module = PlayModule(game, start, settings)
    about = {"version": VERSION, "fingerprint": _fingerprint(start, settings), "from": origin}
    if start.earlier:
        rows = None if start.rows is None else torch.tensor(start.rows)
        about |= {"earlier": start.earlier.model_dump_json(), "rows": rows}
    if settings.levels:
        longest_delay(start.record, len(settings.levels))
    if stored:
        _check_resumable(resume, stored, about)
        module.load_state_dict(stored["state_dict"])
    _write_setup(folder, task, game.name, settings, resumed=bool(resume))
    if not resume:
        clear(folder)
    if not module.stopped:
        _fit(module, folder, about, progress)

    course = module.course
    record = Record.model_validate_json(course.kept)
    # Fresh episodes: those that picked the brain flatter it.
    seed = int(module.random(5).integers(1 << 28, 1 << 29))
    episodes = int(np.clip(max(course.steps / 8, _LEAST_STEPS) / course.kept_length, *_EPISODES))
    levels = []
    if settings.levels:
        episodes = int(np.clip(_LEVEL_STEPS / course.kept_length, *_LEVEL_EPISODES))
        levels = find_levels(record, game, len(settings.levels), episodes, module.random(6))
    brain = Brain(levels[-1].brain.record if levels else record, folder / BRAIN_FILE)
    episodes = game.filled(episodes)
    played = play(game, brain, episodes, seed)
    taught = Brain(start.earlier) if start.earlier else None
    metrics: dict[str, Any] = {
        "task": task.name,
        "env": game.name,
        "model": brain.record.model,
        "net": "-".join(map(str, [brain.record.layers[0].inputs, *module.policy.actor.sizes[1:]])),
        "engine": "autograd" if settings.train.engine == "autograd" else "fused",
        "envs": game.count,
        "steps": course.steps,
        "trial_steps": course.trial_steps,
        "updates": module.policy.actor.updates,
        "stopped": module.stopped,
        "threshold": game.threshold,
        "kept_steps": course.kept_steps,
        **_scores(played, brain),
        "from": origin,
        "mean_reward_before": taught and play(game, taught, episodes, seed).mean,
        "reward_curves": course.curves,
    }
    _drop_levels(folder)
    if levels:
        trials = [*(play(game, level.brain, episodes, seed) for level in levels[:-1]), played]
        metrics["levels"] = list(map(partial(_save_level, folder), settings.levels, levels, trials))
    examples = _visits(brain, played)
    examples.save(folder)
    warnings = (
        start.warnings
        + _doubts(metrics)
        + _needs_mask(brain, played)
        + expectation_warnings(brain, examples.states)
    )
    if taught:
        warnings += Wiring(taught.record, game).guesses
        metrics["changes"] = changes_in(brain, taught, examples.states)
    metrics["warnings"] = warnings + renumbered(folder, brain)
    run = Run(folder, brain, metrics)
    _save(run, settings)
    return run


def _scores(played: Episodes, brain: Brain) -> dict[str, Any]:
    return {k: v for k, v in played.summary(brain.record.head).items() if k != "rewards"}


def _save_level(folder: Path, name: str, level: Level, played: Episodes) -> dict[str, Any]:
    files = {"brain": f"{_LEVELS}/{name}.json", "weights": f"{_LEVELS}/{name}.weights"}
    level.brain.save(folder / files["brain"])
    made = render(level.brain.record, "c", learn=True)
    write_atomically(
        folder / files["weights"], next(made[n] for n in made if n.endswith(".weights"))
    )
    about = {"name": name, "delay": level.delay, "aim": level.aim}
    return about | files | _scores(played, level.brain)


def _drop_levels(folder: Path) -> None:
    """Those of an earlier run in this folder would not fit the new brain."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        for level in json.loads((folder / METRICS_FILE).read_bytes())["levels"]:
            for key in ("brain", "weights"):
                (folder / _LEVELS / Path(level[key]).name).unlink(missing_ok=True)
        (folder / _LEVELS).rmdir()


def changes_in(new: Brain, old: Brain, states: Any) -> dict[str, Any]:
    return _compare(new, _Older(old, new), [states], _SHOWN)


def _start(
    task: Task, game: Game, settings: PlaySettings, earlier: Brain | None, stored: Any
) -> tuple[Start, str | None]:
    """And the file of the earlier brain, which a checkpoint holds in case that has gone."""
    about = stored.get("npcbrain", {}) if isinstance(stored, dict) else {}
    if about.get("earlier"):
        rows = None if about["rows"] is None else about["rows"].numpy()
        record = Record.model_validate_json(about["earlier"])
        return taught_start(task, game, record, rows), about["from"]
    if not earlier:
        return fresh_start(task, game, settings.model), None
    examples = examples_of(earlier)
    rows = examples.states if examples else None
    return taught_start(task, game, earlier.record, rows), str(earlier.path)


def _fingerprint(start: Start, settings: PlaySettings) -> str:
    free: Any = {"export": True, "levels": True, "trainer": True, "train": {"steps"}}
    text = settings.model_dump_json(exclude=free) + start.record.model_dump_json()
    return hashlib.sha256(text.encode()).hexdigest()


def _check_resumable(file: Path | None, stored: Any, about: dict[str, Any]) -> None:
    was = stored.get("npcbrain", {}) if isinstance(stored, dict) else {}
    if was.get("version", 0) > VERSION:
        raise UserError(f"{file} was written by a newer npcbrain. Upgrade npcbrain.")
    if was.get("fingerprint") != about["fingerprint"]:
        raise UserError(
            f"{file} cannot be resumed, because the game, the task or a setting has changed since. "
            "Only train.steps, levels and export may differ. To go on in another game, use from=."
        )


def _write_setup(folder: Path, task: Task, env: str, settings: PlaySettings, resumed: bool) -> None:
    """Written first, since resuming needs them. A file never names a module or a path to run."""
    fields = task.model_dump(
        mode="json", exclude_defaults=True, by_alias=True, exclude={"data", "env"}
    )
    fields = {"version": 2} | fields | ({} if ":" in env else {"env": env}) | {"version": 2}
    text, file = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True), folder / TASK_FILE
    own = file.exists() and Path(task.origin).is_file() and file.samefile(task.origin)
    if own and not resumed and file.read_bytes() != text.encode():
        raise UserError(f"Training in {folder} would overwrite {file}. Name another hydra.run.dir.")
    config = {"task_name": task.name} | settings.model_dump(mode="json")
    write_atomically(
        folder / CONFIG_FILE, yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
    )
    write_atomically(file, text)


class _Rounds(Callback):
    """Saves between rounds, which is where a resumed run goes on exactly as it would have."""

    def __init__(self, file: Path, about: dict[str, Any]) -> None:
        self.file, self.about = file, about

    def on_train_epoch_start(self, trainer: Trainer, module: Any) -> None:
        trainer.save_checkpoint(self.file)

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        trainer.save_checkpoint(self.file)

    def on_save_checkpoint(self, trainer: Trainer, _: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint["npcbrain"] = self.about


class _StepBar(TQDMProgressBar):
    """Lightning's bar, made to count the game's steps of the whole run."""

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        live = sys.stderr.isatty()
        pause = 0.1 if live else 2.0  # A log file gets fewer updates, and none for a short run.
        self.train_progress_bar = tqdm(
            desc=module.game.name,
            total=module.settings.train.steps,
            initial=module.course.steps,
            unit=" steps",
            unit_scale=True,
            leave=not live,
            mininterval=pause,
            delay=0 if live else pause,
        )

    def on_train_epoch_start(self, trainer: Trainer, module: Any) -> None:
        if rewards := [x for x in module.course.curves["greedy"] if x is not None]:
            self.train_progress_bar.set_postfix_str(f"reward {rewards[-1]:.4g}", refresh=False)

    def on_train_batch_end(self, trainer: Trainer, module: Any, *_: Any) -> None:
        self.train_progress_bar.update(module.course.steps - self.train_progress_bar.n)

    def on_train_epoch_end(self, *_: Any) -> None:
        """Lightning's would draw the bar after every round."""

    def on_exception(self, *_: Any) -> None:
        if self._train_progress_bar is not None:
            self.train_progress_bar.close()


def _fit(module: PlayModule, folder: Path, about: dict[str, Any], progress: bool) -> None:
    file = folder / CHECKPOINT_FILE
    with _calm(one_thread=True):
        trainer = Trainer(
            accelerator="cpu",
            devices=1,
            plugins=[AtomicCheckpointIO(), LightningEnvironment()],
            callbacks=[_Rounds(file, about), *[_StepBar()] * progress],
            logger=named_logger(folder, "play"),
            default_root_dir=folder,
            max_epochs=-1,
            enable_checkpointing=False,
            enable_progress_bar=progress,
            enable_model_summary=False,
        )
        try:
            trainer.fit(module)
        except Diverged:
            raise
        except UserError as error:  # A game fails between two updates, so the nets are whole.
            trainer.save_checkpoint(file)
            raise GameFailed(str(error)) from None


def _visits(brain: Brain, played: Episodes) -> Examples:
    """The states that play visits stand in for a table's rows, with the brain's own decisions."""
    groups = state_groups(played.states)
    firsts = np.sort(np.unique(groups, return_index=True)[1])
    rows = firsts[np.linspace(0, len(firsts) - 1, min(len(firsts), _VISITS)).round().astype(int)]
    inputs, decided = brain.record.inputs, brain.decide_many(played.states[rows])
    codes = played.states[rows][:, [n for n, spec in enumerate(inputs) if spec.values]]
    rows, targets = (part[~(codes < 0).any(axis=1)] for part in (rows, decided.outputs))
    counts = np.bincount(groups)[groups[rows]]
    label = brain.record.table.target
    return Examples(
        states=played.states[rows],
        targets=targets if targets.dtype.kind != "f" else targets.astype(np.float32),
        counts=counts,
        weights=counts.astype(np.float32),
        files=np.zeros(len(rows), np.int64),
        lines=rows + 1,
        held_out=np.zeros(len(rows), bool),
        file_names=("play",),
        columns=(*brain.input_names, *([label] if label else result_names(brain.record.head))),
        label_column=label,
        distinct=len(firsts),
    )


def _needs_mask(brain: Brain, played: Episodes) -> list[str]:
    alone = brain.decide_many(played.states).outputs.reshape(played.results.shape)
    share = (~np.isclose(alone, played.results)).any(axis=1).mean()
    warning = (
        f"Without the game's action_mask, {share:.1%} of its decisions would be forbidden. Pass "
        "the mask as `allowed` in the game, or state it as `requires` in a task and train again."
    )
    return [warning] * bool(share)


def _doubts(metrics: dict[str, Any]) -> list[str]:
    found, reward, threshold = [], metrics["mean_reward"], metrics["threshold"]
    if threshold is not None and reward < threshold:
        found.append(
            f"The mean reward of {reward:.4g} is below the game's threshold of {threshold:g}. "
            "Resume with more train.steps, or try another seed."
        )
    if metrics["from"] and not metrics["kept_steps"] and metrics["steps"]:
        found.append(
            "Play found nothing better, so the brain decides as it did. Lower train.anchor."
        )
    if levels := metrics.get("levels"):
        gaps = np.diff([level["mean_reward"] for level in levels])
        if gaps.min() <= 0.5 * gaps.mean():
            rewards = listing(f"{level['name']} {level['mean_reward']:.4g}" for level in levels)
            found.append(
                f"The levels are not evenly spaced ({rewards}). In this game a delay changes the "
                "reward too little, or too suddenly."
            )
    curve = [x for x in metrics["reward_curves"]["exploring"] if x is not None]
    if len(curve) > 1 and len({*curve, reward}) == 1:
        found.append(
            f"Every episode had the reward {reward:g}, so there was nothing to learn from. Reward "
            "the steps towards the goal, or start from a taught brain with from=."
        )
    return found


def _save(run: Run, settings: PlaySettings) -> None:
    folder, brain, metrics = run.folder, run.brain, run.metrics
    write_atomically(
        folder / METRICS_FILE, json.dumps(metrics, indent=1, ensure_ascii=False) + "\n"
    )
    brain.save(folder / BRAIN_FILE)
    metrics["warnings"] += mark_latest(folder, brain.name)
    write_report(folder)
    exported: list[Path] = []
    if settings.export:
        targets = check_targets(settings.export)
        swapping = [t for t in targets if settings.levels and t in LEARNING_TARGETS]
        for learn, own in ((True, swapping), (False, [t for t in targets if t not in swapping])):
            exported += export(brain.record, own, folder, learn=learn) if own else []
        metrics["warnings"] += export_warnings(brain.record, settings.export)
    metrics["warnings"] += stale_exports(folder, exported)
