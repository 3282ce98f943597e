"""A run of play from top to bottom: a task, a game and settings in, a run folder out."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml

from npcbrain import results
from npcbrain.audit.coverage import examples_of
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.files import write_atomically
from npcbrain.brain.record import Record
from npcbrain.brain.storage import BRAIN_FILE, METRICS_FILE, REPORT_FILE
from npcbrain.envs import Interrupted
from npcbrain.envs.baselines import measure_baselines
from npcbrain.envs.game import Game
from npcbrain.envs.playing import (
    Episodes,
    counting,
    is_clearly_above,
    play,
    play_within,
    with_sampling,
)
from npcbrain.envs.table import is_designed
from npcbrain.envs.wiring import Wiring
from npcbrain.export import check_targets, export, render
from npcbrain.results import Played, read_result
from npcbrain.tasks.task import Task
from npcbrain.training.checkpoints import VERSION, load
from npcbrain.training.reinforce.course import EVALUATION_SHARE
from npcbrain.training.reinforce.findings import changes_in, mask_warnings, reward_warnings, visits
from npcbrain.training.reinforce.fit import fit
from npcbrain.training.reinforce.levels import Level, find_levels, longest_delay
from npcbrain.training.reinforce.module import LEAST_LIMIT, PlayModule
from npcbrain.training.reinforce.ppo import Diverged
from npcbrain.training.reinforce.repair import PlayRepair
from npcbrain.training.reinforce.settings import PlaySettings
from npcbrain.training.reinforce.start import Start, find_start
from npcbrain.training.reinforce.teaching import agreement, teach
from npcbrain.training.reinforce.tensorboard import log_brain
from npcbrain.training.run_folder import Run, begin, mark_latest, save

_EPISODES = (10, 100)  # that measure the saved brain: at least, and at most
_TABLE_EPISODES = (10, 2000)  # A table leaves less to gain, which takes more episodes to see.
_LEAST_STEPS = 10_000  # of those episodes together
_BASELINE_STEPS = (600, 40_000)  # at least and at most, of what the trials have left
_LEVELS = "levels"  # their folder
_LEVEL_STEPS, _LEVEL_EPISODES = 30_000, (32, 400)  # of each measurement of a level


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
    was = stored.get("npcbrain", {}) if isinstance(stored, dict) else {}
    about = _about_earlier(earlier) | was  # A checkpoint holds that brain, in case it has gone.
    record = Record.model_validate_json(about["earlier"]) if about.get("earlier") else None
    rows, origin = about.get("rows"), about["from"]
    start = find_start(task, game, settings, record, None if rows is None else rows.numpy())
    # A fingerprint holds the brain's format version, as it was when the run began.
    versions = [n for n in (1, 2) if _fingerprint(start, settings, n) == was.get("fingerprint")]
    version = max(versions, default=3)
    about |= {"version": VERSION, "fingerprint": _fingerprint(start, settings, version)}
    if settings.levels:
        longest_delay(start.record, len(settings.levels))
    if stored:
        _check_resumable(resume, was, about)
    if start.is_untaught:
        if not stored:
            taught, states = teach(start, game, settings)
            about |= {"taught": taught.model_dump_json(), "taught_in": torch.tensor(states)}
        taught = Record.model_validate_json(about["taught"])
        taught = taught.model_copy(update={"guards": start.record.guards})
        start = replace(start, record=taught, earlier=taught, rows=about["taught_in"].numpy())
    module = PlayModule(game, start, settings)
    if stored:
        module.load_state_dict(stored["state_dict"])
    sources = begin(folder, task, _task_text(task, game.name), settings, bool(resume))
    course = module.course
    earlier_steps = course.steps + course.trial_steps  # before the run was resumed
    saved = course.kept if (folder / BRAIN_FILE).exists() else ""
    try:
        if not module.stopped:
            fit(module, folder, about, progress)
        # An episode of a game that has never ended one lasts as long as a copy has learned.
        endless = game.limit and not (game.has_ended or course.endings)
        longest = max(course.steps // game.count, LEAST_LIMIT)
        with counting(game, "evaluating", progress), game.cut_at(longest if endless else None):
            brain, result = _finish(module, folder, origin, earlier_steps, progress)
    except Diverged:
        raise
    except (KeyboardInterrupt, UserError) as stop:
        in_a_round = course.steps > max(filter(None, course.curves["steps"]), default=0)
        if module.explorer and (in_a_round or not course.kept):
            module.keep_untried()
        if not course.steps or course.kept == saved:
            raise
        _save_unfinished(module, folder)
        if isinstance(stop, KeyboardInterrupt):
            raise Interrupted from None
        raise
    result.sources = sources
    log_brain(folder, brain.record, settings, result)
    return save(folder, brain, result, settings.export, learn=bool(settings.levels))


def _episodes(start: Start) -> tuple[int, int]:
    return _TABLE_EPISODES if start.table or start.record.rows else _EPISODES


def _final_score(module: PlayModule, brain: Brain, seed: int) -> tuple[Brain, Episodes]:
    """In fresh episodes, since those that picked the brain flatter it. One that has had no trial,
    and played clearly better while it explored, is also scored with drawn choices."""
    game, course = module.game, module.course
    steps, episodes = max(course.steps / 8, _LEAST_STEPS), _episodes(module.start)
    played = play_within(game, brain, episodes, seed, steps)
    promising = is_clearly_above(np.array(course.kept_exploring), played.rewards)
    if promising and module.may_choose_sampling and not brain.record.sample:
        drawing = with_sampling(brain, True)
        drawn = play_within(game, drawing, episodes, seed, steps)
        if is_clearly_above(drawn.rewards, played.rewards):
            return drawing, drawn
    return brain, played


def _finish(
    module: PlayModule, folder: Path, origin: str | None, earlier_steps: int, progress: bool
) -> tuple[Brain, Played]:
    """Repairs the kept brain, finds its levels, and scores it beside the baselines."""
    game, course, start, settings = module.game, module.course, module.start, module.settings
    seed = int(module.random(5).integers(1 << 28, 1 << 29))
    episodes = int(np.clip(max(course.steps / 8, _LEAST_STEPS) / course.kept_length, *_EPISODES))
    learned, levels = Brain(Record.model_validate_json(course.kept)), []
    repair = PlayRepair(module, learned, episodes, progress)
    brain = repair.mend()
    if settings.levels:
        episodes = int(np.clip(_LEVEL_STEPS / course.kept_length, *_LEVEL_EPISODES))
        count, random = len(settings.levels), module.random(6)
        levels = find_levels(brain.record, game, count, episodes, random)
        brain = levels[-1].brain
        played = play(game, brain, game.filled(episodes), seed)
    else:
        brain, played = _final_score(module, brain, seed)
    brain, episodes = Brain(brain.record, folder / BRAIN_FILE), len(played.lengths)
    spare = 0.9 * (EVALUATION_SHARE * course.steps - course.trial_steps)  # It may overshoot.
    first, before, began = start.table or start.earlier, None, game.steps
    taught = Brain(first) if first else None
    if taught:
        rules = [(own.record.sample, own.record.rules) for own in (taught, brain)]
        changed = start.table or course.kept_steps or levels or repair.enabled
        unchanged = rules[0] == rules[1] and not changed
        some = min(_EPISODES[0], episodes), episodes
        before = played if unchanged else play_within(game, taught, some, seed, spare / 2)
    steps = float(np.clip(spare - (game.steps - began), *_BASELINE_STEPS))
    blank = Brain(module.policy.blank)
    most = _episodes(start)[1]
    baselines = measure_baselines(game, most, seed, steps, blank, module.random_play, played)
    baselines = replace(baselines, table=before if start.table else None)
    proofs, unmet = repair.findings(levels, played, partial(play, game, learned, episodes, seed))
    result = Played(
        verdict=baselines.verdict(played),
        env=game.name,
        engine="autograd" if settings.train.engine == "autograd" else "fused",
        envs=game.count,
        steps=course.steps,
        trial_steps=course.trial_steps,
        updates=module.policy.actor.updates,
        stopped=module.stopped,
        threshold=game.threshold,
        kept_steps=course.kept_steps,
        **played.summary(brain.record.head),
        sample=brain.record.sample,
        baselines=baselines.means,
        baselines_cut_at={name: own.cut_at for name, own in baselines.played.items()},
        constant_choice=baselines.choice,
        earlier=origin,
        mean_reward_before=before.mean if before else None,
        reward_curves=course.curves,
        **proofs,
    )
    if brain.record.rows and course.steps:
        result.net_share = course.choices / course.steps
    if start.table and start.earlier and before:
        result.agreement = agreement(Brain(start.table), Brain(start.earlier), before.states)
    trials = [*(play(game, level.brain, episodes, seed) for level in levels[:-1]), played]
    result.evaluation_steps = earlier_steps + game.steps - course.steps
    _drop_levels(folder)
    if levels:
        result.levels = list(map(partial(_save_level, folder), settings.levels, levels, trials))
    examples = visits(brain, played.states)
    examples.save(folder)
    result.warnings = start.warnings + reward_warnings(result)
    result.warnings += mask_warnings(brain, played, game.has_masked) + unmet
    if taught:
        result.warnings += Wiring(taught.record, game).guesses
        result.changes = changes_in(brain, taught, examples.states)
    return brain, result


def _save_unfinished(module: PlayModule, folder: Path) -> None:
    """The game is not played again, so there are no scores, and those of an earlier brain go."""
    brain, settings = Brain(Record.model_validate_json(module.course.kept)), module.settings
    _drop_levels(folder)
    for name in (METRICS_FILE, REPORT_FILE):
        (folder / name).unlink(missing_ok=True)
    visits(brain, module.looked).save(folder)
    brain.save(folder / BRAIN_FILE)
    mark_latest(folder, module.start.task.name)
    if settings.export:
        export(brain.record, check_targets(settings.export), folder)


def _save_level(folder: Path, name: str, level: Level, played: Episodes) -> results.Level:
    files = {"brain": f"{_LEVELS}/{name}.json", "weights": f"{_LEVELS}/{name}.weights"}
    level.brain.save(folder / files["brain"])
    made = render(level.brain.record, "c", learn=True)
    write_atomically(
        folder / files["weights"], next(made[n] for n in made if n.endswith(".weights"))
    )
    scores = played.summary(level.brain.record.head)
    return results.Level(name=name, delay=level.delay, aim=level.aim, **files | scores)


def _drop_levels(folder: Path) -> None:
    """Those of an earlier run in this folder would not fit the new brain."""
    with suppress(OSError, UserError):
        earlier = read_result(folder / BRAIN_FILE)
        for level in earlier.levels if isinstance(earlier, Played) else ():
            for file in (level.brain, level.weights):
                (folder / _LEVELS / Path(file).name).unlink(missing_ok=True)
        (folder / _LEVELS).rmdir()


def _about_earlier(earlier: Brain | None) -> dict[str, Any]:
    if not earlier:
        return {"from": None}
    examples = examples_of(earlier)
    rows = torch.tensor(examples.states) if examples else None
    return {"from": str(earlier.path), "earlier": earlier.record.model_dump_json(), "rows": rows}


def _fingerprint(start: Start, settings: PlaySettings, version: int) -> str:
    free: Any = {"export": True, "levels": True, "trainer": True, "train": {"steps", "repair"}}
    if not settings.env_kwargs:  # as in a checkpoint from before there were any
        free["env_kwargs"] = True
    record = start.record.unguarded.model_copy(update={"version": version})
    text = settings.model_dump_json(exclude=free) + record.model_dump_json(exclude={"stamped"})
    if start.table and start.table.rows:
        text += start.table.rows.model_dump_json()
    return hashlib.sha256(text.encode()).hexdigest()


def _check_resumable(file: Path | None, was: dict[str, Any], about: dict[str, Any]) -> None:
    if was.get("version", 0) > VERSION:
        raise UserError(f"{file} was written by a newer npcbrain. Upgrade npcbrain.")
    if was.get("fingerprint") != about["fingerprint"]:
        raise UserError(
            f"{file} cannot be resumed, because the game, the task, its table or a setting has "
            "changed since. Only train.steps, levels and export may differ. To go on after a "
            "change, use from=."
        )


def _task_text(task: Task, env: str) -> str:
    """A file never names a module or a path to run."""
    fields = task.model_dump(
        mode="json", exclude_defaults=True, by_alias=True, exclude={"data", "examples", "env"}
    )
    if task.delta:
        fields["clock"] = {"delta": task.clock}
    if task.data and is_designed(task):
        for key, paths in (
            ("data", task.paths()),
            ("examples", task.model_copy(update={"data": task.examples}).paths()),
        ):
            fields |= {key: [str(path.resolve()) for path in paths]} if paths else {}
    fields = {"version": 2} | fields | ({} if ":" in env else {"env": env}) | {"version": 2}
    return yaml.safe_dump(fields, sort_keys=False, allow_unicode=True)
