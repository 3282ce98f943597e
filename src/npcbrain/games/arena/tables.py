"""The tables and task files of the bot's six questions, laid out as the built-in tasks are."""

import csv
import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from npcbrain import conf
from npcbrain.bot.policy.judgement import Scene
from npcbrain.brain.errors import UserError
from npcbrain.brain.files import write_atomically
from npcbrain.games.arena.rulebook import Rulebook, read_yaml

TASKS = Path(conf.__file__).parent / "task"
Row = Mapping[str, Any]


def task_of(question: str, rulebook: Rulebook | None = None) -> dict[str, Any]:
    """The built-in task, with the heroes, skills and items of a rulebook."""
    task: dict[str, Any] = read_yaml(TASKS / f"{question}.yaml")
    if rulebook and question == "item_choice":
        # The cheapest have no rule, since a brain needs a fallback.
        least = min(item.price for item in rulebook.items.values())
        task["actions"] = {
            name: {"requires": f"budget >= {item.price:g}"} if item.price > least else {}
            for name, item in rulebook.items.items()
        }
    elif rulebook and question == "skill_choice":
        task["inputs"]["hero"]["values"] = list(rulebook.heroes)
        task["actions"] = {
            f"{hero}_{skill}": {"requires": f"hero == {hero}"}
            for hero, kind in rulebook.heroes.items()
            for skill in kind.skills
        } | {"no_skill": {}}
    return task


def choice_row(scene: Scene, choice: object) -> dict[str, Any]:
    """`choice` is one of the scene's options."""
    action = next(name for name, option in scene.options().items() if option == choice)
    return {**scene.pattern(), "weight": 1, "choice": action}


def require_new(folder: Path, names: Iterable[str], force: bool) -> None:
    """Makes the folder, and refuses one that has a file of any of these tasks."""
    for name in names:
        for path in folder.glob(f"{name}.*"):
            if not force:
                raise UserError(
                    f"{path} exists, and may hold your edits. Use --force or another --out."
                )
    folder.mkdir(parents=True, exist_ok=True)


def write_task(folder: Path, question: str, rows: Iterable[Row], rulebook: Rulebook) -> None:
    """NAME.csv, and NAME.yaml under the built-in task's opening comment."""
    about = (TASKS / f"{question}.yaml").read_text("utf-8").partition("name:")[0]
    task, columns = task_of(question, rulebook), _columns(question)
    text = yaml.safe_dump(task, sort_keys=False, default_flow_style=None, width=100)
    write_atomically(folder / f"{question}.csv", _lines(columns, rows, header=True))
    write_atomically(folder / f"{question}.yaml", about + text)


def _columns(question: str) -> list[str]:
    task = task_of(question)
    return [*task["inputs"], *task["ignore"], "weight", task["target"]]


def _lines(columns: list[str], rows: Iterable[Row], header: bool) -> str:
    def cell(value: Any) -> str:  # Adding 0 turns -0 into 0.
        return value if isinstance(value, str) else f"{round(value, 0 if value > 99 else 2) + 0:g}"

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if header:
        writer.writerow(columns)
    writer.writerows([cell(row.get(name, "")) for name in columns] for row in rows)
    return text.getvalue()


class Notebook:
    """A person's choices, added to one table per task as they are made."""

    TASKS = ("skill_choice", "item_choice", "tactic_choice")

    def __init__(self, folder: Path) -> None:
        self.paths = {question: folder / f"{question}.csv" for question in self.TASKS}
        self.added = dict.fromkeys(self.TASKS, 0)
        folder.mkdir(parents=True, exist_ok=True)
        for question in self.TASKS:
            self._old_text(question)  # Refuse it now, not after an hour of play.

    def add(self, question: str, scene: Scene, choice: object) -> None:
        old = self._old_text(question)
        new = _lines(_columns(question), [choice_row(scene, choice)], header=not old)
        gap = b"\n" if old and not old.endswith(b"\n") else b""
        write_atomically(self.paths[question], old + gap + new.encode())
        self.added[question] += 1

    def _old_text(self, question: str) -> bytes:
        path, columns = self.paths[question], _columns(question)
        old = path.read_bytes() if path.exists() else b""
        if next(csv.reader(old.decode("utf-8-sig", "replace").splitlines()), columns) != columns:
            raise UserError(
                f"{path} does not have the columns that the arena records, separated by commas. "
                "Move it away, or give --rows another folder."
            )
        return old
