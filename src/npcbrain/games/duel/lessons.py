"""What the user teaches in the duel: corrections, and recorded play. Both end up in a table."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import yaml

from npcbrain import conf
from npcbrain.audit.changes import changes
from npcbrain.audit.coverage import examples_of, state_groups
from npcbrain.audit.findings import counted
from npcbrain.audit.rivals import keep_rivals
from npcbrain.audit.space import Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.examples import Examples
from npcbrain.brain.fields import Floats, Indices
from npcbrain.brain.files import write_atomically
from npcbrain.brain.heads import output_rules
from npcbrain.brain.storage import BRAIN_FILE, METRICS_FILE, TASK_FILE
from npcbrain.games.duel.npc import BUILT_IN, Npc
from npcbrain.games.duel.rules import State
from npcbrain.tasks.tables import values
from npcbrain.tasks.tables.reading import is_delimited
from npcbrain.tasks.tables.states import open_table, read_labelled, states_of, targets_of
from npcbrain.tasks.tables.table import Table
from npcbrain.tasks.tables.writing import Layout, append_rows, layout_of, task_beside, write_table
from npcbrain.tasks.task import TASK_SUFFIXES, Task, folder_name, load_task

CONF = Path(conf.__file__).resolve().parent
BUILT_IN_TASK = CONF / "task" / "npc_decision.yaml"
MY_NPC = Path("my_npc")
TABLE_FILE = "table.csv"
_MOST_COMPARED = 100_000  # states, to tell what else a correction changed


def usual_folder(brain: Brain) -> Path:
    """Where a brain's corrected form is kept, unless the user names a place."""
    return MY_NPC if brain.name == BUILT_IN_TASK.stem else Path(f"my_{folder_name(brain.name)}")


def _is_built_in(table: Path) -> bool:
    """Also in another installation, where the brain may have been trained."""
    return table.resolve().parts[-3:] == BUILT_IN_TASK.with_suffix(".csv").parts[-3:]


def _is_text(table: Path) -> bool:
    return is_delimited(table) and table.suffix.lower() not in TASK_SUFFIXES


def _require_writable(table: Path) -> None:
    if _is_built_in(table):
        raise UserError(f"{table} is the built-in table, which is never changed. Name a new file.")
    if not _is_text(table) or table.is_dir():
        raise UserError(f"Rows cannot be added to {table}. Name a .csv file.")


def _task_of(brain: Brain) -> Task | None:
    return load_task(BUILT_IN_TASK) if brain.path == BUILT_IN else task_beside(brain)


def _write_task(file: Path, brain: Brain, task: Task | None, table: Path) -> None:
    """So that `npcbrain train FILE` learns the table with the brain's rules."""
    rules = zip(brain.output_names, output_rules(brain.record.head), strict=True)
    fields: dict[str, Any] = {
        "name": brain.name,
        "inputs": list(brain.input_names),
        "actions": {name: {"requires": rule.text} if rule else {} for name, rule in rules},
    }
    if task:
        fields = task.model_dump(
            mode="json", by_alias=True, exclude_defaults=True, exclude={"sheet", "split"}
        )
    beside = table.resolve().parent == file.resolve().parent
    fields["data"] = table.name if beside else os.fspath(table.resolve())
    write_atomically(file, yaml.safe_dump(fields, sort_keys=False, allow_unicode=True))


def save_npc(folder: Path, brain: Brain, task: Task | None, table: Table) -> Brain:
    """Make `folder` a BRAIN that the other commands take, with a task that trains it again."""
    states, targets = states_of(brain.record, table), targets_of(brain.record, table)
    pairs = state_groups(states) * len(brain.output_names) + targets
    _, firsts, counts = np.unique(pairs, return_index=True, return_counts=True)
    counts, firsts = counts[firsts.argsort()], np.sort(firsts)
    Examples(
        states=states[firsts],
        targets=targets[firsts],
        counts=counts,
        weights=counts.astype(np.float32),
        files=table.files[firsts],
        lines=table.lines[firsts],
        held_out=np.zeros(len(firsts), bool),
        file_names=(table.paths[0].name,),
        columns=tuple(table.names),
        label_column=Layout.of(table, brain.record).label,
        distinct=len(firsts),
    ).save(folder)
    file = folder / TASK_FILE
    if not file.exists() or _own_table(load_task(file)) != table.paths[0].resolve():
        _write_task(file, brain, task, table.paths[0])
    keep_rivals(folder, ())  # They learned the table as it was.
    brain.save(folder / BRAIN_FILE)
    return Brain(brain.record, folder / BRAIN_FILE)


def _own_table(task: Task | None) -> Path | None:
    """The task's one table, if rows may be added to it."""
    try:
        paths = task.paths() if task else []
    except UserError:
        return None
    if len(paths) == 1 and _is_text(paths[0]) and not _is_built_in(paths[0]):
        return paths[0].resolve()
    return None


def _side_effects(new: Brain, old: Brain, corrected: Floats) -> str:
    """The net starts afresh, so its guesses in states that have no row may change too."""
    space = Space(new.record, _MOST_COMPARED)
    if not space.exhaustive:
        return ""
    here = new.decide(corrected).index != old.decide(corrected).index
    others = changes(new, old, space, show=0)["changed"] - here
    return f", and changed in {counted(others, 'other state')}" if others > 0 else ""


class Lessons:
    """Corrections go into `table`, and the retrained brain into `folder`.

    By default the table is the brain's own. Where that is built in, gone, a workbook or several
    files, the first correction starts a copy of it in `folder`.
    """

    def __init__(self, npc: Npc, folder: Path, table: Path | None = None) -> None:
        self.folder, self._first = folder, npc.brain
        self._task = _task_of(npc.brain)
        self.table = table or _own_table(self._task) or folder / TABLE_FILE
        _require_writable(self.table)
        if (folder / METRICS_FILE).exists():
            raise UserError(f"{folder} holds a training run, which would be lost. Change --out.")
        rows = read_labelled(npc.brain.record, table) if table and table.exists() else self._rows()
        self._known = {state.tobytes() for state in rows[0]} if rows else None

    def covers(self, state: Floats) -> bool | None:
        """Whether the table has a row for it. None if the table is unknown."""
        return None if self._known is None else state.tobytes() in self._known

    def _rows(self) -> tuple[Floats, Indices] | None:
        """Those that taught the first brain."""
        if self._first.path == BUILT_IN:
            return read_labelled(self._first.record, BUILT_IN_TASK.with_suffix(".csv"))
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

    def teach(self, npc: Npc, signals: Mapping[str, float], action: str) -> tuple[Npc, str]:
        """Append one row and retrain. Gives the new NPC, and a note for the user."""
        brain, record = npc.brain, npc.brain.record
        if record.rows:
            raise UserError("This NPC follows a designer's table. Edit that, and train again.")
        if action not in npc.actions:
            raise UserError(f"This brain has no action {action}.")
        target, state = npc.actions.index(action), npc.sees(signals)
        if not brain.decide_many([state]).permitted[0, target]:
            raise UserError(f"The brain's rule for {action} forbids it in this state.")
        ranges = [(s.min, s.max) if s.declared else (-np.inf, np.inf) for s in record.inputs]
        state = state.clip(*np.array(ranges, np.float32).T)  # as training demands of a row
        self._prepare_table()
        weight = self._task.weight if self._task else None
        table = append_rows(self.table, record, state[None], np.array([target]), weight)
        states, targets = states_of(record, table), targets_of(record, table)
        self._known = {row.tobytes() for row in states}

        # Where rows contradict each other, keep the side that the NPC follows now, so that earlier
        # corrections last. In the corrected state, keep the new row's side.
        groups = state_groups(states)
        wanted = np.where(groups == groups[-1], target, brain.decide_many(states).outputs)
        kept = (targets == wanted) | ~np.isin(groups, groups[targets == wanted])
        weights = np.ones(len(table), np.float32)
        if weight and table.has(weight):
            weights[:] = values.numbers(table, weight)
        weights[-1] = max(weights.mean(), weights.sum() / 50)  # to be heard in a long recording

        from npcbrain.training.refit import refit  # loads torch

        taught = refit(brain, states[kept], targets[kept], weights=weights[kept])
        npc = Npc(save_npc(self.folder, taught, self._task, table))
        note = f"Added line {table.lines[-1]} to {self.table.name}"
        if npc.action(signals) != action:
            return npc, f"{note}, but the net could not learn it. Try a larger one."
        note += f". It now chooses {action} here{_side_effects(taught, brain, state)}."
        if (against := table.lines[(groups == groups[-1]) & ~kept]).size:
            note += f" Line {against[0]} says otherwise: delete it before `npcbrain train`."
        return npc, note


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
        states = np.array([state for state, _ in self._unsaved], np.float32)
        targets = np.array([target for _, target in self._unsaved])
        if self.file.exists():
            append_rows(self.file, record, states, targets)
        else:
            write_table(self.file, record, Layout.plain(record), states, targets)
        self._unsaved.clear()
        if not self.task_file.exists():
            # Under a name of its own, so that its runs stay apart from the built-in task's.
            task = load_task(BUILT_IN_TASK, {"name": self.file.stem})
            _write_task(self.task_file, self._brain, task, self.file)


def save_taught(folder: Path, brain: Brain, states: Floats, targets: Indices) -> None:
    """A brain of the built-in task with its table, in a folder that holds no table yet."""
    write_table(folder / TABLE_FILE, brain.record, Layout.plain(brain.record), states, targets)
    save_npc(folder, brain, load_task(BUILT_IN_TASK), open_table(brain.record, folder / TABLE_FILE))
