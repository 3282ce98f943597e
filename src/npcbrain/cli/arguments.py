"""The arguments of `npcbrain train`: the task's are taken here, and the rest go to Hydra.

Hydra's grammar trips on spaces, commas and Chinese, all common in paths and column names.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import yaml

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError, suggestion
from npcbrain.brain.storage import (
    CHECKPOINT_FILE,
    CONFIG_FILE,
    TASK_FILE,
    find_brain,
    find_run_file,
)
from npcbrain.envs import GODOT, KINDS, RECORDED, ZOO, game_name
from npcbrain.tasks.task import TASK_SUFFIXES, Task, folder_name, load_task, parse_yaml
from npcbrain.training.reinforce.settings import PLAY_KEYS, PPO_KEYS, PlayTrain, make_play_settings
from npcbrain.training.settings import TrainSettings, make_settings, migrated

BUILT_IN_TASKS = Path(str(resources.files("npcbrain.conf"))) / "task"
DEFAULT_TASK = "npc_decision"
_OVERRIDE = re.compile(r"[+~]{0,2}[A-Za-z_][\w/@-]*(\.[^=]+)?=.*", re.DOTALL)
_FLAGS_WITH_VALUE = ("--cfg", "-c", "--package", "-p", "--info", "-i")
_NAMED = "task", "resume", "from", "env", "judge"
_FOLDER_KEYS = ("hydra.run.dir", "hydra.sweep.dir")
_OPEN_HYDRA = re.compile(r"hydra[./](callbacks|launcher|sweeper|job\.env_set|\w+_logging)\b")
_SETTING = re.compile(r"seed|export|levels|model|(model|train|trainer)\.\w+")
# Each setting is one of these, or lies under one.
_ROOTS = (
    "seed",
    "export",
    "levels",
    "env_kwargs",
    "model",
    "train",
    "trainer",
    "task_name",
    "hydra",
)
_ONLY_IN_PLAY = (
    "levels",
    "env_kwargs",
    *(f"train.{key}" for key in PlayTrain.model_fields if key not in TrainSettings.model_fields),
)


@dataclass(frozen=True)
class Request:
    task: Task
    overrides: list[str]  # for Hydra: the task's own settings, and then the user's
    flags: list[str]  # Hydra's own, such as --multirun
    checkpoint: Path | None = None
    built_in: str | None = None
    earlier: Brain | None = None  # of `from=`
    env: str | None = None  # the game to learn in, in place of the task's tables
    env_kwargs: Mapping[str, Any] | None = None  # those of the run that is resumed
    judge: str | None = None  # the game in which a clone's candidates play

    @property
    def names_model(self) -> bool:
        return any(_root(_key(override)) == "model" for override in self.overrides)


def _key(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def _root(key: str) -> str:
    return re.split(r"[./@]", key)[0]


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def quoted(text: str) -> str:
    """As one string in Hydra's grammar, in which a backslash matters only before a quote."""
    return "'" + re.sub(r"(\\*)('|$)", lambda m: m[1] * 2 + (m[2] and "\\'"), text) + "'"


def task_changes(arguments: Sequence[str]) -> dict[str, Any]:
    """From `task.target=action` and `task.ignore=[time,id]`."""
    changes = {}
    for argument in arguments:
        value = argument.partition("=")[2]
        listed = value.startswith(("[", "{")) or value in ('"null"', "'null'")
        changes[_key(argument).removeprefix("task.")] = (
            parse_yaml(value, argument) if listed else _unquoted(value)
        )
    return changes


def _value_text(value: Any, origin: str, depth: int = 0) -> str:
    if isinstance(value, list) and depth < 3 and len(value) <= 2048 >> 3 * depth:
        return "[" + ",".join(_value_text(item, origin, depth + 1) for item in value) + "]"
    if not isinstance(value, str) or not re.fullmatch(r"[\w.+-]*", value, re.ASCII):
        raise UserError(f"In {origin}, a setting must be a number, a word or a list of them.")
    return value or "null"


def _as_overrides(settings: Mapping[str, Any], origin: str) -> Iterator[str]:
    """A file's settings are data: they cannot reach Hydra's own, or its interpolations."""
    for group, entry in settings.items():
        nested = {f"{group}.{k}": v for k, v in entry.items()} if isinstance(entry, dict) else None
        for key, value in (nested or {group: entry}).items():
            if not _SETTING.fullmatch(key):
                raise UserError(
                    f"In {origin}, {key!r} is no setting. Use seed, export, model, model.*, "
                    "train.* or trainer.*."
                )
            yield f"{'model' if key == 'model.name' else key}={_value_text(value, origin)}"


def _saved_overrides(config: Path, playing: bool) -> tuple[list[str], Any]:
    """A run's settings, and its game's arguments, which may be any text and so are kept from
    Hydra."""
    saved = parse_yaml(config.read_bytes(), str(config))
    if isinstance(saved, dict) and ("levels" in saved) != playing:
        fix = "Leave out env=." if playing else "Name its game again, as env=…"
        raise UserError(
            f"The run in {config.parent} learned {'from a table' if playing else 'by play'}. {fix}"
        )
    try:
        stored = yaml.safe_load(config.read_bytes())
        stored = stored if playing else migrated(stored)
        (make_play_settings if playing else make_settings)(stored)
    except (UserError, AttributeError, TypeError, yaml.YAMLError) as error:
        cause = f" {error}" if isinstance(error, UserError) else ""
        raise UserError(f"{config} is damaged.{cause} Restore it, or train again.") from None
    if not playing:  # A file's settings are read as text.
        saved = parse_yaml(yaml.safe_dump(stored, sort_keys=False), str(config))
    settings = {k: v for k, v in saved.items() if k not in ("task_name", "env_kwargs")}
    return list(_as_overrides(settings, str(config))), stored.get("env_kwargs")


def _built_in(name: str) -> Path:
    names = sorted(path.stem for path in BUILT_IN_TASKS.glob("*.yaml"))
    if name not in names:
        raise UserError(
            f"There is no built-in task {name!r}. {suggestion(name, names)} A run or sweep has one "
            "task. For your own, give its file: npcbrain train my_task.yaml"
        )
    return BUILT_IN_TASKS / f"{name}.yaml"


def _task_of_recording(table: Path) -> list[Path]:
    """`npcbrain record` writes it beside the table, which alone does not show what is what."""
    file = table.parent / f"{table.stem}.yaml"
    return [file] if file.is_file() and file.read_bytes().startswith(RECORDED.encode()) else []


def parse_request(arguments: Sequence[str]) -> Request:
    files, flags, given, for_task = [], [], [], []
    named: dict[str, str] = {}
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        key, value = _key(argument), _unquoted(argument.partition("=")[2])
        if argument.startswith("-") or previous in _FLAGS_WITH_VALUE:
            flags.append(argument)
        elif not _OVERRIDE.fullmatch(argument) or (
            len(argument) < 255 and Path(argument).is_file()
        ):
            files.append(Path(argument))
        elif key in _NAMED:
            named[key] = value
        elif key.startswith("task."):
            for_task.append(argument)
        elif _root(key) not in _ROOTS:
            known = [*_ROOTS, *_NAMED]
            raise UserError(f"There is no setting {key}. {suggestion(key, known)}")
        elif _root(key) == "env_kwargs":  # Hydra adds a key only with the plus signs.
            given.append(f"++{argument.lstrip('+')}")
        elif key in _FOLDER_KEYS:
            given.append(f"{key}={quoted(value)}")
        elif _root(key) == "hydra" and not _OPEN_HYDRA.match(key):
            given.append(argument.lstrip("+"))  # So Hydra refuses a key that it does not know.
        else:
            given.append(argument)

    changes, checkpoint, built_in, kwargs = task_changes(for_task), None, None, None
    tables = [file for file in files if file.suffix.lower() not in TASK_SUFFIXES]
    sources = [file for file in files if file not in tables]
    if len(sources) > 1:
        raise UserError(f"Give one task file, not both {sources[0]} and {sources[1]}.")
    if "task" in named and (sources or "resume" in named):
        raise UserError(f"A run has one task. Leave out task={named['task']}.")
    if "resume" in named:
        checkpoint = find_run_file(named["resume"], CHECKPOINT_FILE, "checkpoint").resolve()
        sources = sources or [checkpoint.with_name(TASK_FILE)]
    elif not sources and ("task" in named or not (tables or "env" in named or "env" in changes)):
        built_in = named.get("task", DEFAULT_TASK)
        sources = [_built_in(built_in)]
    elif not sources and len(tables) == 1:
        sources = _task_of_recording(tables[0])
    if tables and (sources or len(tables) > 1):
        changes["data"] = [str(table.absolute()) for table in tables]
    elif "data" in changes:  # On the command line, a path is relative to where the user stands.
        listed = [changes["data"]] if isinstance(changes["data"], str) else changes["data"]
        changes["data"] = [str(Path(str(entry)).absolute()) for entry in listed]
    if sources or tables:
        task = load_task((sources or tables)[0], changes)
    else:
        task = load_task(
            None, {"name": game_name(named.get("env") or str(changes.get("env")))} | changes
        )
    env, judge = named.get("env", task.env), named.get("judge")
    if judge is not None and (env or not judge):
        raise UserError(f"judge= needs a recording, no env=, and a game: {KINDS}.")
    only_in_play = {*_ONLY_IN_PLAY} - ({"env_kwargs"} if judge else set())

    own = list(_as_overrides(task.settings, task.origin))
    if env is not None:
        if task.data:  # Its other settings are meant for those tables.
            own = [
                override for override in own if _key(override) in ("seed", "export", *_ONLY_IN_PLAY)
            ]
        _check_play(env, tables, [*own, *given])
    elif not checkpoint and (
        stray := [key for key in map(_key, given) if {key, _root(key)} & only_in_play]
    ):
        raise UserError(f"{stray[0]} is a setting of learning by play. Name a game with env=.")
    if checkpoint:
        own, kwargs = _saved_overrides(checkpoint.with_name(CONFIG_FILE), bool(env))
        own.append(f"hydra.run.dir={quoted(str(checkpoint.parent))}")
    chosen = [override for override in given if _key(override) == "model"]
    if chosen and chosen[0] not in own:  # The task's settings were meant for its own model.
        own = [override for override in own if not override.startswith(("model", "train."))]
    keys = set(map(_key, given))
    own = [override for override in own if _key(override) not in keys]
    if env and (keys := {*keys, *map(_key, own)}) & PPO_KEYS and "train.learner" not in keys:
        own.append("train.learner=ppo")
    overrides = [
        f"task_name={quoted(folder_name(task.name))}",
        *([f"+play={'zoo' if env.startswith(ZOO) else 'ppo'}"] if env else []),
        *own,
        *given,
    ]
    earlier = _earlier(named, set(map(_key, given)), bool(env))
    return Request(task, overrides, flags, checkpoint, built_in, earlier, env, kwargs, judge)


def _check_play(env: str, tables: list[Path], given: list[str]) -> None:
    if not env:
        raise UserError(f"env= needs a game: {KINDS}.")
    if tables:
        raise UserError(f"Train on {tables[0]} first, and then go on in play: env=… from=BRAIN")
    for key in map(_key, given):
        if key == "train.envs" and env.startswith(GODOT):
            raise UserError(
                "train.envs cannot be set for a Godot game, whose copies are its agents. Put more "
                "of them into its scene."
            )
        if key in ("train.processes", "train.ray") and env == GODOT:
            raise UserError(f"{key} is for a game that npcbrain starts. Give it as godot:PATH.")
        if key not in PLAY_KEYS and _root(key) not in ("env_kwargs", "task_name", "hydra"):
            raise UserError(f"Learning by play has no setting {key}. {suggestion(key, PLAY_KEYS)}")


def _earlier(named: Mapping[str, str], keys: set[str], playing: bool) -> Brain | None:
    if "from" not in named:
        return None
    fixed = r"resume|model\b" if playing else r"resume|(model|train)\b"
    clashing = [key for key in sorted({*keys, *named}) if re.match(fixed, key)]
    if clashing:
        raise UserError(
            f"from= takes the net and its settings from that brain. Leave out {clashing[0]}."
        )
    return Brain.load(find_brain(named["from"]).resolve())
