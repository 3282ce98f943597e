"""A run of play from top to bottom: a task, a game and settings in, a run folder out."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import yaml

from npcbrain.audit.coverage import examples_of
from npcbrain.audit.proof.routine import routine_proofs
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.examples import Examples
from npcbrain.brain.record import Record
from npcbrain.brain.storage import BRAIN_FILE, CHECKPOINT_FILE, METRICS_FILE, REPORT_FILE
from npcbrain.envs import brains_by_side
from npcbrain.envs.errors import GameFailed, Interrupted, OldGym
from npcbrain.envs.game import Game
from npcbrain.envs.playing import counting, play
from npcbrain.export import check_targets, export
from npcbrain.progress import progress_bar
from npcbrain.results import Played, Sources
from npcbrain.tasks.dataset import is_designed
from npcbrain.tasks.task import Task
from npcbrain.training.checkpoints import VERSION, load
from npcbrain.training.reinforce.assess import EPISODES, assess, final_score, scoring_steps
from npcbrain.training.reinforce.findings import reward_warnings, visits
from npcbrain.training.reinforce.learner import Diverged
from npcbrain.training.reinforce.levels import (
    Level,
    drop_levels,
    find_levels,
    longest_delay,
    save_levels,
)
from npcbrain.training.reinforce.module import PlayModule
from npcbrain.training.reinforce.monitor import Monitor, log_brain
from npcbrain.training.reinforce.repair import meet_in_play
from npcbrain.training.reinforce.settings import PlaySettings
from npcbrain.training.reinforce.start import Start, find_start
from npcbrain.training.reinforce.teaching import teach
from npcbrain.training.reinforce.trials import LEAST_LIMIT
from npcbrain.training.run_folder import Run, begin, clear_sides, mark_latest, save, side_folder
from npcbrain.training.trainer import run_trainer


class _Side(NamedTuple):
    """One of the brains that a run learns."""

    module: PlayModule
    about: dict[str, Any]  # what a checkpoint holds of the run: such as the earlier brain
    folder: Path
    sources: Sources


def train(
    task: Task,
    game: Game,
    settings: PlaySettings,
    folder: Path,
    resume: Path | None = None,
    progress: bool = False,
    earlier: Brain | None = None,
) -> Run:
    """`resume` is a checkpoint of the same task and settings; `earlier` a brain to go on from. The
    task is that of the game's first side, and any others get folders within this one."""
    taught = brains_by_side(earlier) if earlier else {}
    if earlier and game.side not in taught:
        taught = {game.side: earlier}
    if not resume:
        clear_sides(folder)
    sides = []
    for own in (game, *game.others):
        place, stored, given = folder, resume, task
        if own is not game:
            place = side_folder(folder, own.side)
            stored = next(place.glob(CHECKPOINT_FILE), None) if resume else None
            given = Task(name=task.name, memory=task.memory, sample=task.sample)
        name = f"{task.name}_{own.side}" if game.others and own.side else task.name
        named = given.model_copy(update={"name": name})
        module, about = _prepare(named, own, settings, stored, taught.get(own.side))
        place.mkdir(parents=True, exist_ok=True)
        sources = begin(place, given, _task_text(given, game.name), settings, bool(stored))
        sides.append(_Side(module, about, place, sources))
    for side in sides:
        side.module.sides = {each.module.game.side: each.module for each in sides}

    resumed = [side.module.history.steps + side.module.history.trial_steps for side in sides]
    with ExitStack() as stack:
        for side in sides:
            stack.enter_context(_saving_if_stopped(side.module, side.folder, task.name))
        _learn(sides, progress)
        judged = [_judge(side.module, progress) for side in sides]

    for side, (_, result, _, _), steps in zip(sides, judged, resumed, strict=True):
        result.earlier, result.sources = side.about["from"], side.sources
        result.evaluation_steps = steps + side.module.game.steps - result.steps
        result.side = side.module.game.side if game.others else None
    for side, found in zip(sides[1:], judged[1:], strict=True):
        _save(side.folder, settings, *found)
        judged[0][1].sides = judged[0][1].sides | {side.module.game.side: found[1]}
    run = _save(folder, settings, *judged[0])
    if game.others:  # No brain of it has the task's name.
        run.result.warnings += mark_latest(folder, task.name)
    return run


def _judge(module: PlayModule, progress: bool) -> tuple[Brain, Played, Examples, list[Level]]:
    game, history, settings = module.game, module.history, module.settings
    learned = Brain(Record.model_validate_json(history.kept))
    game.join(None, partners=module.partners())
    with counting(game, "evaluating", progress), game.cut_at(_endless_limit(module)):
        # Meet the expectations.
        episodes = int(np.clip(scoring_steps(module) / history.kept_length, *EPISODES))
        met = meet_in_play(learned, game, settings, episodes, progress)

        # Assess.
        levels = find_levels(met.brain.record, game, settings, history.kept_length)
        if levels:
            brain, played = levels[-1].brain, levels[-1].played
            met = met._replace(brain=brain, proofs=routine_proofs(brain))
        else:
            brain, played = final_score(module, met.brain)
        if met.repair and met.rounds:
            seed = settings.first_episode("score")
            met.repair.mean_reward_before = play(game, learned, len(played.lengths), seed).mean
        result, examples = assess(module, brain, played)
    result.proofs, result.repair = met.proofs, met.repair
    result.warnings += met.warnings
    return brain, result, examples, levels


def _save(
    folder: Path,
    settings: PlaySettings,
    brain: Brain,
    result: Played,
    examples: Examples,
    levels: list[Level],
) -> Run:
    drop_levels(folder)
    if levels:
        result.levels = save_levels(folder, settings.levels, levels)
    result.warnings = reward_warnings(result) + result.warnings
    examples.save(folder)
    log_brain(folder, brain.record, settings, result)
    return save(folder, brain, result, settings.export, learn=bool(levels))


def _prepare(
    task: Task, game: Game, settings: PlaySettings, resume: Path | None, earlier: Brain | None
) -> tuple[PlayModule, dict[str, Any]]:
    stored = load(resume) if resume else None
    about: dict[str, Any] = stored["npcbrain"] if stored else {"from": None}
    if earlier:
        about |= {"from": str(earlier.path), "earlier": earlier.record.model_dump_json()}
        if examples := examples_of(earlier):
            about["rows"] = torch.tensor(examples.states)
    record = Record.model_validate_json(about["earlier"]) if "earlier" in about else None
    rows = None if about.get("rows") is None else about["rows"].numpy()
    start = find_start(task, game, settings, record, rows)
    if settings.levels:
        start.record.require_no_lists("have levels, which swap its weights in the game")
        longest_delay(start.record, len(settings.levels))  # Too many are refused before learning.
    fingerprint = _fingerprint(start, settings)
    if stored and not _can_resume(stored, start, fingerprint):
        raise UserError(
            f"{resume} cannot be resumed, because the game, the task, its table or a setting has "
            "changed since. Only train.steps, levels and export may differ. To go on after a "
            "change, use from=."
        )
    about |= {"version": VERSION, "fingerprint": fingerprint}
    if not start.earlier and (start.table or start.examples):
        if not stored:
            taught, states = teach(start, game, settings)
            about |= {"taught": taught.model_dump_json(), "taught_in": torch.tensor(states)}
        guards = {"guards": start.record.guards}  # `train.repair` may have changed.
        taught = Record.model_validate_json(about["taught"]).model_copy(update=guards)
        start = replace(start, record=taught, earlier=taught, rows=about["taught_in"].numpy())
    module = PlayModule(game, start, settings)
    if stored:
        module.load_state_dict(stored["state_dict"])
    return module, about


def _learn(sides: Sequence[_Side], progress: bool) -> None:
    """Several sides take turns, a round each."""
    modules = [side.module for side in sides]
    most, made = modules[0].settings.train.steps, sum(x.history.steps for x in modules)
    steps: dict[str, Any] = {"total": most and most * len(sides), "initial": made}
    name = modules[0].game.name
    with progress_bar(name, shown=progress, unit=" steps", unit_scale=True, **steps) as bar:
        monitors = [Monitor(side.folder, side.about, bar) for side in sides]
        while waiting := [n for n, module in enumerate(modules) if not module.stopped]:
            turn = min(waiting, key=lambda n: modules[n].history.rounds)
            module, monitor, folder = modules[turn], monitors[turn], sides[turn].folder
            module.game.on_steps = monitor.count_evaluation
            try:
                run_trainer(module, callbacks=[monitor], loggers=[monitor.logger], folder=folder)
            except (Diverged, OldGym):
                raise
            except UserError as error:  # A game fails between two updates, so the nets are whole.
                module.trainer.save_checkpoint(monitor.file)
                raise GameFailed(str(error)) from None


def _endless_limit(module: PlayModule) -> int | None:
    """An episode of a game that has never ended one lasts as long as a copy has learned."""
    game, history = module.game, module.history
    if game.time_limit or game.has_ended or history.endings:
        return None
    return max(history.steps // game.count, LEAST_LIMIT)


@contextmanager
def _saving_if_stopped(module: PlayModule, folder: Path, task_name: str) -> Iterator[None]:
    """After Ctrl-C or a game that fails, the best brain so far is saved. The game is not played
    again, so there are no scores, and those of an earlier brain go."""
    history = module.history
    saved = history.kept if (folder / BRAIN_FILE).exists() else ""
    try:
        yield
    except Diverged:
        raise
    except (KeyboardInterrupt, UserError) as stop:
        in_a_round = history.steps > max(filter(None, history.curves["steps"]), default=0)
        if module.learner.explorer and (in_a_round or not history.kept):
            module.keep_untried()
        if not history.steps or history.kept == saved:
            raise
        brain = Brain(Record.model_validate_json(history.kept))
        drop_levels(folder)
        for name in (METRICS_FILE, REPORT_FILE):
            (folder / name).unlink(missing_ok=True)
        visits(brain, module.looked).save(folder)
        brain.save(folder / BRAIN_FILE)
        mark_latest(folder, task_name)
        if module.settings.export:
            export(brain.record, check_targets(module.settings.export), folder)
        if isinstance(stop, KeyboardInterrupt):
            raise Interrupted from None
        raise


def _fingerprint(start: Start, settings: PlaySettings) -> str:
    free: Any = {
        "export": True,
        "levels": True,
        "trainer": True,
        "train": {"steps", "repair", "learner", "updates", "processes", "ray"},
    }
    records = filter(None, (start.record, start.table))
    texts = [record.model_dump_json(exclude={"guards", "layers"}) for record in records]
    return hashlib.sha256(
        "".join([settings.model_dump_json(exclude=free), *texts]).encode()
    ).hexdigest()


def _can_resume(stored: dict[str, Any], start: Start, fingerprint: str) -> bool:
    """An earlier release wrote its records otherwise, so of its runs only the names must agree."""
    if stored["npcbrain"]["version"] == VERSION:
        return bool(stored["npcbrain"]["fingerprint"] == fingerprint)
    began = Record.model_validate_json(stored["state_dict"]["_extra_state"]["record"])
    names = [
        [s.name for s in (*r.state, *r.own_derived, *r.head.outputs)] for r in (began, start.record)
    ]
    return names[0] == names[1]


def _task_text(task: Task, env: str) -> str:
    """A file never names a module or a path to run."""
    fields = task.model_dump(
        mode="json", exclude_defaults=True, by_alias=True, exclude={"data", "examples", "env"}
    )
    if task.delta:
        fields["clock"] = {"delta": task.clock}
    if is_designed(task):
        fields["data"] = [str(path.resolve()) for path in task.paths()]
        fields["examples"] = [str(path.resolve()) for path in task.example_paths()]
    if ":" not in env:
        fields["env"] = env
    fields.pop("version", None)
    return yaml.safe_dump({"version": 3} | fields, sort_keys=False, allow_unicode=True)
