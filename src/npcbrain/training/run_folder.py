"""A run's folder: whether it may be written, what goes into it, and what came before it."""

import json
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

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
    TASK_FILE,
    read_record,
)
from npcbrain.export import MARK, export
from npcbrain.report import report_on
from npcbrain.tasks.dataset import Dataset
from npcbrain.tasks.sources import describe_sources
from npcbrain.tasks.task import folder_name
from npcbrain.tasks.task_writer import task_text
from npcbrain.training.settings import Settings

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
    importing: Callable[[], AbstractContextManager[None]] = nullcontext  # torch loads within it


@dataclass(frozen=True)
class Run:
    folder: Path
    brain: Brain
    metrics: dict[str, Any]


def begin(job: Job, dataset: Dataset) -> dict[str, Any]:
    """Writes what resuming needs, and gives the files that the run learns from."""
    task, file = dataset.task, job.folder / TASK_FILE
    own = [Path(task.origin)] if Path(task.origin).is_file() else []
    files = [*own, *task.paths(), *task.example_paths()]
    sources = describe_sources(files, task.folder, (*task.data, *task.examples))
    text = task_text(dataset).encode()
    is_users = file.exists() and not job.resume and any(map(file.samefile, own))
    if is_users and file.read_bytes() != text:
        raise UserError(
            f"Training in {job.folder} would overwrite {file}. Name another hydra.run.dir."
        )
    config = {"task_name": task.name} | job.settings.model_dump(mode="json")
    settings = yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
    write_atomically(job.folder / CONFIG_FILE, settings)
    write_atomically(file, text)
    if not job.resume:
        clear(job.folder)
    return sources


def save(job: Job, brain: Brain, metrics: dict[str, Any], rivals: Sequence[Brain] = ()) -> Run:
    """The brain, and then all that is made from it: first the exports, which a game waits for."""
    folder, targets = job.folder, job.settings.export
    brain, warnings = Brain(brain.record, folder / BRAIN_FILE), metrics["warnings"]
    warnings += renumbered(folder, brain)
    text = json.dumps(metrics, indent=1, ensure_ascii=False)
    write_atomically(folder / METRICS_FILE, text + "\n")
    brain.save(folder / BRAIN_FILE)
    warnings += mark_latest(folder, brain.name)
    exported = []
    try:
        if targets:
            if job.out:
                export(brain.record, targets, job.out, proofs=metrics["proofs"])
            exported = export(brain.record, targets, folder, proofs=metrics["proofs"])
    finally:  # A target may refuse a brain that is sound.
        report_on(brain, rivals, metrics["proofs"])
    warnings += stale_exports(folder, exported)
    return Run(folder, brain, metrics)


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


def clear(folder: Path) -> None:
    """An earlier run's checkpoint would be resumed, and its curves drawn over this one's."""
    for name in (CHECKPOINT_FILE, EXAMPLES_FILE, EXCERPT_FILE):
        (folder / name).unlink(missing_ok=True)
    shutil.rmtree(folder / TENSORBOARD_FOLDER, ignore_errors=True)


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
    stale = link.exists() and link.resolve() != folder.resolve()
    return [f"{link} could not be replaced, and still holds another run. Delete it."] * stale


def stale_exports(folder: Path, fresh: Collection[Path]) -> list[str]:
    """A warning of the exports that an earlier run left in this folder."""
    ours = {*_WRITTEN, BRAIN_FILE, *(file.name for file in fresh)}
    stale = []
    for file in sorted(folder.iterdir()):
        if file.is_file() and file.name not in ours and not file.name.startswith("."):
            with file.open("rb") as stream:
                stale += [file.name] * (MARK.encode() in stream.read(4096))
    warning = f"In {folder}, {listing(stale)} came from an earlier brain. Export again."
    return [warning] * bool(stale)


def _numbering(brain: Brain) -> dict[str, tuple[str, ...]]:
    categories = {f"values of {s.name}": s.values for s in brain.record.inputs if s.values}
    outputs = "outputs" if brain.kind == "mixed" else brain.kind
    return {"inputs": brain.input_names, outputs: brain.output_names} | categories


def renumbered(folder: Path, brain: Brain) -> list[str]:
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
