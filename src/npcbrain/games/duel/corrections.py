"""What the user teaches in the duel: corrections, and recorded play. Both end up in a table."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from npcbrain import conf
from npcbrain.audit.changes import changes
from npcbrain.audit.coverage import examples_of
from npcbrain.audit.findings import counted
from npcbrain.audit.rivals import keep_rivals
from npcbrain.audit.space import Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Flags, Floats, Indices
from npcbrain.brain.files import write_atomically
from npcbrain.brain.heads import output_rules
from npcbrain.brain.limits import SMALL_TABLE
from npcbrain.brain.storage import BRAIN_FILE, METRICS_FILE, TASK_FILE
from npcbrain.games.duel.npc import BUILT_IN, Npc
from npcbrain.games.duel.rules import State
from npcbrain.tasks.dataset import Dataset, load_dataset
from npcbrain.tasks.findings import distinct_examples, pair_rows
from npcbrain.tasks.splits import group_rows
from npcbrain.tasks.tables.reading import is_delimited
from npcbrain.tasks.tables.states import read_labelled
from npcbrain.tasks.tables.writing import Layout, append_rows, layout_of, task_beside, write_table
from npcbrain.tasks.task import TASK_SUFFIXES, Task, folder_name, load_task, make_task
from npcbrain.tasks.task_writer import task_lines

BUILT_IN_TASK = Path(conf.__file__).resolve().parent / "task" / "npc_decision.yaml"
BUILT_IN_TABLE = BUILT_IN_TASK.with_suffix(".csv")
MY_NPC = Path("my_npc")
TABLE_FILE = "table.csv"
_MOST_COMPARED = 100_000  # states, to tell what else a correction changed


def usual_folder(brain: Brain) -> Path:
    """Where a brain's corrected form is kept, unless the user names a place."""
    return MY_NPC if brain.name == BUILT_IN_TASK.stem else Path(f"my_{folder_name(brain.name)}")


class Corrections:
    """They go into `table`, and the retrained brain into `folder`.

    By default the table is the brain's own. Where that is built in, gone, a workbook or several
    files, the first correction starts a copy of it in `folder`.
    """

    def __init__(self, npc: Npc, folder: Path, table: Path | None = None) -> None:
        self.folder, self._first = folder, (brain := npc.brain)
        self._task = load_task(BUILT_IN_TASK) if brain.path == BUILT_IN else task_beside(brain)
        self.table = table or _own_table(self._task) or folder / TABLE_FILE
        _require_writable(self.table)
        if (folder / METRICS_FILE).exists():
            raise UserError(f"{folder} holds a training run, which would be lost. Change --out.")
        rows = read_labelled(brain.record, table) if table and table.exists() else self._rows()
        self._states = rows[0] if rows else None

    def covers(self, state: Floats) -> bool | None:
        """Whether the table has a row for it. None if the table is unknown."""
        return None if self._states is None else bool((self._states == state).all(axis=1).any())

    def add(self, npc: Npc, state: Floats, action: str) -> tuple[Npc, str]:
        """Append one row and retrain. Gives the new NPC, and a note for the user."""
        brain, record = npc.brain, npc.brain.record
        if record.rows:
            raise UserError("This NPC follows a designer's table. Edit that, and train again.")
        if action not in npc.actions:
            raise UserError(f"This brain has no action {action}.")
        target = npc.actions.index(action)
        if not brain.decide_many([state]).permitted[0, target]:
            raise UserError(f"The brain's rule for {action} forbids it in this state.")
        # Training refuses a row outside a declared range.
        ranges = [(s.min, s.max) if s.declared else (-np.inf, np.inf) for s in record.state]
        state = state.clip(*np.array(ranges, np.float32).T)
        task = self._task or _task_of(brain)
        self._prepare_table()
        append_rows(self.table, record, state[None], np.array([target]), task.weight)
        dataset = _read(task, self.table)
        self._states, lines = dataset.states, dataset.table.lines

        # In the corrected state, only the new row's side is taught. Wherever else rows contradict
        # each other, it is the side that the NPC follows now, so that earlier corrections last.
        # A long table is never fitted in full, so there the rows that it misses stay missed.
        groups = group_rows(dataset.states)
        here = groups == groups[-1]
        kept = dataset.targets == np.where(here, target, brain.decide_many(dataset.states).outputs)
        if len(dataset) <= SMALL_TABLE:
            kept |= ~np.isin(groups, groups[kept])
        taught = _train(dataset, kept, brain, self.folder)

        note = f"Added line {lines[-1]} to {self.table.name}"
        if taught.decide_many([state]).outputs[0] != target:
            return Npc(taught), f"{note}, but the net could not learn it. Try a larger one."
        note += f". It now chooses {action} here{_side_effects(taught, brain, state)}."
        if len(against := lines[here & ~kept]):
            note += f" Line {against[0]} says otherwise: delete it before `npcbrain train`."
        return Npc(taught), note

    def _rows(self) -> tuple[Floats, Indices] | None:
        """Those that taught the first brain."""
        if self._first.path == BUILT_IN:
            return read_labelled(self._first.record, BUILT_IN_TABLE)
        if not (examples := examples_of(self._first)):
            return None
        rows = np.repeat(np.arange(len(examples)), examples.counts)
        return examples.states[rows], examples.targets[rows]

    def _prepare_table(self) -> None:
        brain, kept = self._first, self.folder / BRAIN_FILE
        if kept.exists() and (other := Brain.load(kept).name) != brain.name:
            raise UserError(
                f"{self.folder} holds another NPC, {other}. Start again with --out DIR."
            )
        if not self.table.exists():
            if (rows := self._rows()) is None:
                raise UserError("This brain's table is unknown. Start again with --table FILE.")
            write_table(self.table, brain.record, layout_of(brain, examples_of(brain)), *rows)


class Recording:
    """The user's choices for the NPC, in the built-in table's layout. An existing file grows."""

    def __init__(self, file: Path) -> None:
        _require_writable(file)
        self.file, self.task_file = file, file.with_suffix(".yaml")
        self.rows = 0
        self._brain = Brain.load(BUILT_IN)
        self._unsaved: list[tuple[State, int]] = []
        if file.exists():
            read_labelled(self._brain.record, file)  # Refuse it now, not after the play.
        file.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=file.parent).close()  # The same for a folder that takes no file.

    def add(self, state: State, action: str) -> None:
        self._unsaved.append((state, self._brain.output_index(action)))
        self.rows += 1

    def save(self) -> None:
        if not self._unsaved:
            return
        record = self._brain.record
        states, targets = zip(*self._unsaved, strict=True)
        rows = np.array(states, np.float32), np.array(targets)
        if self.file.exists():
            append_rows(self.file, record, *rows)
        else:
            write_table(self.file, record, Layout.plain(record), *rows)
        self._unsaved.clear()
        if not self.task_file.exists():
            # Under a name of its own, so that its runs stay apart from the built-in task's.
            task = load_task(BUILT_IN_TASK, {"name": self.file.stem})
            _write_task(self.task_file, task, self.file)


def save_taught(folder: Path, brain: Brain, states: Floats, targets: Indices) -> None:
    """A brain of the built-in task with its rows, in a folder that holds no table yet."""
    write_table(folder / TABLE_FILE, brain.record, Layout.plain(brain.record), states, targets)
    dataset = _read(load_task(BUILT_IN_TASK), folder / TABLE_FILE)
    _train(dataset, np.ones(len(dataset), bool), brain, folder)


def _read(task: Task, table: Path) -> Dataset:
    """The task on another table, with no row held out."""
    changed = {"data": (str(table.resolve()),), "sheet": None, "split": "none"}
    return load_dataset(task.model_copy(update=changed))


def _train(dataset: Dataset, taught: Flags, earlier: Brain, folder: Path) -> Brain:
    """Learn some of the rows as `train from=` does, and meet the expectations. Then make `folder`
    a BRAIN that the other commands take, with a task that trains it again."""
    from npcbrain.training.learning import learn  # loads torch
    from npcbrain.training.refit import settings_of
    from npcbrain.training.repair.tables import meet_after_learning

    pairs = pair_rows(dataset, group_rows(dataset.states))
    examples = distinct_examples(dataset, pairs, np.zeros(len(dataset), bool))
    dataset.keep(taught)
    learned = learn(dataset, settings_of(earlier.record, 0), earlier=earlier)
    brain = meet_after_learning(learned, progress=False)[0].brain

    examples.save(folder)
    file, table = folder / TASK_FILE, dataset.table.paths[0]
    if not file.exists() or _own_table(load_task(file)) != table:
        _write_task(file, dataset.task, table)
    keep_rivals(folder, ())  # They learned the table as it was.
    brain.save(folder / BRAIN_FILE)
    return Brain(brain.record, folder / BRAIN_FILE)


def _side_effects(new: Brain, old: Brain, corrected: Floats) -> str:
    """The net's guesses in states that have no row may change too."""
    space = Space(new.record, _MOST_COMPARED)
    if not space.exhaustive:
        return ""
    here = new.decide(corrected).index != old.decide(corrected).index
    others = changes(new, old, space, show=0)["changed"] - here
    return f", and changed in {counted(others, 'other state')}" if others > 0 else ""


def _task_of(brain: Brain) -> Task:
    """For a brain.json that has no task beside it."""
    record = brain.record
    if record.derived or record.always or record.expectations:
        raise UserError(f"The rules of {brain.name} need its {TASK_FILE}. Play its run folder.")
    rules = zip(brain.output_names, output_rules(record.head), strict=True)
    actions = {name: {"requires": rule.text} if rule else {} for name, rule in rules}
    return make_task({"name": brain.name, "inputs": list(brain.input_names), "actions": actions})


def _write_task(file: Path, task: Task, table: Path) -> None:
    """So that `npcbrain train FILE` learns the table with the task's rules."""
    table, left_out = table.resolve(), {"version", "sheet", "split"}
    fields = task.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude=left_out)
    fields["data"] = table.name if table.parent == file.resolve().parent else str(table)
    write_atomically(file, task_lines(fields))


def _own_table(task: Task | None) -> Path | None:
    """The task's one table, if rows may be added to it."""
    try:
        (table,) = task.paths() if task else []
        _require_writable(table)
    except ValueError:  # There is none or several, or it is gone or refused.
        return None
    return table.resolve()


def _require_writable(table: Path) -> None:
    # The brain may have been trained in another installation, so only the path's end is compared.
    if table.resolve().parts[-3:] == BUILT_IN_TABLE.parts[-3:]:
        raise UserError(f"{table} is the built-in table, which is never changed. Name a new file.")
    if not is_delimited(table) or table.suffix.lower() in TASK_SUFFIXES or table.is_dir():
        raise UserError(f"Rows cannot be added to {table}. Name a .csv file.")
