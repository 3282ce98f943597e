"""A run's folder: whether it may be written, what goes into it, and what came before it."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from filelock import FileLock, Timeout
from pydantic import BaseModel

from npcbrain.audit.findings import counted
from npcbrain.audit.rows import RowFindings
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.examples import EXAMPLES_FILE, EXCERPT_FILE
from npcbrain.brain.files import write_atomically
from npcbrain.brain.storage import (
    BRAIN_FILE,
    CHECKPOINT_FILE,
    CONFIG_FILE,
    LATEST,
    METRICS_FILE,
    REPORT_FILE,
    SIDES,
    TASK_FILE,
    read_record,
)
from npcbrain.export import LEARNING_TARGETS, check_targets, export
from npcbrain.export.origin import MARK
from npcbrain.report import report_on
from npcbrain.results import Result, Sources
from npcbrain.tasks.sources import describe_sources
from npcbrain.tasks.task import Task, folder_name
from npcbrain.training.settings import Settings

if TYPE_CHECKING:
    from npcbrain.envs.game import Game

Importing = Callable[[], AbstractContextManager[None]]  # torch loads within it
TENSORBOARD_FOLDER = "tensorboard"
_WRITTEN = (
    TASK_FILE,
    CONFIG_FILE,
    METRICS_FILE,
    REPORT_FILE,
    CHECKPOINT_FILE,
    EXAMPLES_FILE,
    EXCERPT_FILE,
)


@dataclass(frozen=True)
class Job:
    """What a run on tables is asked for."""

    settings: Settings
    folder: Path
    resume: Path | None = None  # a checkpoint of the same tables and settings
    earlier: Brain | None = None  # to go on from
    names_model: bool = False  # A net was asked for, even if a table needs none.
    progress: bool = False
    out: Path | None = None  # where the exports go besides
    importing: Importing = nullcontext
    game: Game | None = None  # to judge the candidates in


@dataclass(frozen=True)
class Run:
    folder: Path
    brain: Brain
    result: Result

    @property
    def metrics(self) -> dict[str, Any]:
        return self.result.as_dict()


def begin(folder: Path, task: Task, text: str, settings: BaseModel, resumed: bool) -> Sources:
    """Writes what resuming needs: the `text` of the task, and the settings."""
    file = folder / TASK_FILE
    own = [Path(task.origin)] if Path(task.origin).is_file() else []
    files = [*own, *task.paths(), *task.example_paths()]
    sources = describe_sources(files, task.folder, (*task.data, *task.examples))
    is_users = file.exists() and not resumed and any(map(file.samefile, own))
    if is_users and file.read_bytes() != text.encode():
        raise UserError(f"Training in {folder} would overwrite {file}. Name another hydra.run.dir.")
    config = {"task_name": task.name} | settings.model_dump(mode="json")
    write_atomically(
        folder / CONFIG_FILE, yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
    )
    write_atomically(file, text)
    if not resumed:  # or an earlier run's checkpoint would be resumed, and its curves drawn
        for name in (CHECKPOINT_FILE, EXAMPLES_FILE, EXCERPT_FILE):
            (folder / name).unlink(missing_ok=True)
        shutil.rmtree(folder / TENSORBOARD_FOLDER, ignore_errors=True)
    return sources


def side_folder(folder: Path, side: str) -> Path:
    return folder / SIDES / folder_name(side or "default")


def clear_sides(folder: Path) -> None:
    """An earlier run's further brains would be taken for this run's."""
    for side in folder.glob(f"{SIDES}/*/{CONFIG_FILE}"):
        for name in (BRAIN_FILE, *_WRITTEN):
            side.with_name(name).unlink(missing_ok=True)


def save(
    folder: Path,
    brain: Brain,
    result: Result,
    targets: Sequence[str] = (),
    *,
    out: Path | None = None,
    learn: bool = False,
    rivals: Sequence[Brain] = (),
    rows: RowFindings | None = None,
) -> Run:
    """The last step of every run. The exports come before the report, since a game waits for them.

    They also go to `out`. With `learn`, those that can do so take other weights. `rivals` and
    `rows` are for the report.
    """
    record = brain.record
    brain = Brain(record, folder / BRAIN_FILE)
    result.task, result.model, result.net = record.name, record.model, record.net
    result.verdict = _verdict(result)
    result.warnings += _renumbered(folder, brain)
    text = json.dumps(result.as_dict(), indent=1, ensure_ascii=False)
    write_atomically(folder / METRICS_FILE, text + "\n")
    brain.save(folder / BRAIN_FILE)
    result.warnings += mark_latest(folder, brain.name)
    files: list[Path] = []
    try:
        for place in [out, folder] if out else [folder]:
            for target in check_targets(targets):
                learns = learn and target in LEARNING_TARGETS
                files += export(record, target, place, learn=learns, proofs=result.proofs)
    finally:  # A target may refuse a brain that is sound.
        report_on(brain, result, rivals, result.proofs, rows)
    result.warnings += _stale_exports(folder, [file.name for file in files])
    return Run(folder, brain, result)


def _verdict(result: Result) -> str | None:
    """What the brain was told to do and does not, and then what its scores say."""
    broken = sum(proof["standing"] == "broken" for proof in result.proofs)
    if not broken:
        return result.verdict
    told = f"It breaks {broken} of {counted(len(result.proofs), 'expectation')}."
    return f"{told} {result.verdict or ''}".strip()


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Refuses a folder whose files are not a run's, or in which another run is under way."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock", timeout=0)  # The system frees it if the run is killed.
    try:
        lock.acquire()
    except Timeout:
        raise UserError(
            f"Another training is writing to {folder}. Wait for it, or name another hydra.run.dir."
        ) from None
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(folder)) from None
    try:
        if foreign := _foreign_files(folder):
            raise UserError(
                f"{folder} is no run folder, and training there would overwrite "
                f"{listing(foreign)}. Name a new or empty folder with hydra.run.dir."
            )
        yield
    except OSError as error:  # TensorBoard's writer names no file when the disk is full.
        error.filename = error.filename or str(folder)
        raise
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


def _foreign_files(folder: Path) -> list[str]:
    config = folder / CONFIG_FILE  # It is the first that a run writes.
    if config.is_file() and all(k in config.read_bytes() for k in (b"task_name:", b"\ntrainer:")):
        return []
    found = [name for name in (*_WRITTEN, TENSORBOARD_FOLDER) if (folder / name).exists()]
    try:
        if (folder / BRAIN_FILE).exists():
            read_record(folder / BRAIN_FILE)
    except UserError:
        found.append(BRAIN_FILE)
    return found


def mark_latest(folder: Path, task_name: str) -> list[str]:
    """Links `outputs/<task>/latest` to this run, if it lies there. Warns if that stays stale."""
    if folder.parts[-3:-1] != ("outputs", folder_name(task_name)) or folder.name == LATEST:
        return []
    link = folder.with_name(LATEST)
    # Windows cannot rename onto a link to a folder, and lets few users make one. While there is
    # none, `find_brain` looks for the newest run.
    with suppress(OSError):
        if link.is_symlink():
            link.unlink()
        link.symlink_to(folder.name, target_is_directory=True)
    if link.exists() and link.resolve() != folder.resolve():
        return [f"{link} could not be replaced, and still holds another run. Delete it."]
    return []


def _stale_exports(folder: Path, fresh: Collection[str]) -> list[str]:
    """A warning of the exports that an earlier run left in this folder."""
    ours, stale = {*_WRITTEN, BRAIN_FILE, *fresh}, []
    for file in sorted(folder.iterdir()):
        if file.is_file() and file.name not in ours and not file.name.startswith("."):
            with file.open("rb") as stream:
                if MARK.encode() in stream.read(4096):
                    stale.append(file.name)
    warning = f"In {folder}, {listing(stale)} came from an earlier brain. Export again."
    return [warning] if stale else []


def _numbering(brain: Brain) -> dict[str, tuple[str, ...]]:
    categories = {f"values of {s.name}": s.values for s in brain.record.inputs if s.values}
    outputs = "outputs" if brain.kind == "mixed" else brain.kind
    return {"inputs": brain.input_names, outputs: brain.output_names} | categories


def _renumbered(folder: Path, brain: Brain) -> list[str]:
    """Game code that passes or reads numbers would go wrong in silence, so a change is told."""
    earlier = folder if (folder / BRAIN_FILE).exists() else folder.parent / LATEST
    try:
        previous = Brain.load(earlier)
    except UserError:
        return []
    before, now = _numbering(previous), _numbering(brain)
    return [
        f"The {what} differ from the previous run: they were {listing(before[what], 30)} and are "
        f"now {listing(names, 30)}. Code that uses their numbers must change; a task file "
        "(`npcbrain init`) fixes their order."
        for what, names in now.items()
        if previous.name == brain.name and before.get(what, names) != names
    ]
