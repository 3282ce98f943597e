"""The six tasks: their columns, their task files, and rows that a person adds by playing."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from npcbrain.bot import Tactic
from npcbrain.bot.encounter import TACTIC_INPUTS
from npcbrain.bot.odds import RISK_INPUTS
from npcbrain.bot.outlook import ERRAND_INPUTS, NEEDS, Errand
from npcbrain.brain.errors import UserError
from npcbrain.brain.files import write_atomically
from npcbrain.games.arena.rulebook import Rulebook

#: What the skill and item nets read of a hero, with the lowest and highest value that matter.
BUILD_INPUTS: dict[str, tuple[float, float]] = {
    "level": (1, 16),
    "plain_health": (400, 2400),
    "health_bonus": (0, 1.2),
    "armour": (0, 30),
    "regen": (0, 60),
    "lifesteal": (0, 1),
    "speed": (2.5, 4.5),
    "plain_damage": (30, 200),
    "damage_bonus": (0, 1.2),
    "haste": (0, 1.2),
    "reach": (2, 8),
    "pierce": (0, 1),
    "splash": (0, 1.5),
    "chill": (0, 0.5),
    "enemy_armour": (0, 30),
    "enemy_pierce": (0, 1),
}
INPUTS: dict[str, tuple[str, ...]] = {
    "explore_risk": RISK_INPUTS,
    "battle_risk": RISK_INPUTS,
    "skill_choice": ("hero", *BUILD_INPUTS),
    "item_choice": ("budget", "rate", *BUILD_INPUTS),
    "tactic_choice": tuple(TACTIC_INPUTS),
    "errand_choice": tuple(ERRAND_INPUTS),
}
GAINS = tuple(f"gain_{tactic.value}" for tactic in Tactic)
_NOTES = {"skill_choice": ("gain",), "item_choice": ("gain",), "tactic_choice": GAINS}
_OUTCOMES = {"explore_risk": ("caught", "safe"), "battle_risk": ("lost", "won")}
_ABOUT = {
    "explore_risk": "Is a trip safe? beats_N is 1 if the hero is stronger than the Nth weakest of\n"
    "the unseen enemies that could be there, or if there are fewer. A row's weight counts the\n"
    "trips that ended so, and being caught and killed counts ten times.",
    "battle_risk": "Will a fight be won? beats_N is 1 if our strength per enemy is above that of\n"
    "the Nth weakest enemy there, or if there are fewer. A row's weight counts the fights.",
    "skill_choice": "Which of its five skills should a hero raise? From `arena train`, the choice\n"
    "is that of a net which the outcomes of games have shaped. From `arena label`, it is the best\n"
    "in staged fights, once similar states are pooled, and `gain` is its lead over the average\n"
    "skill in this state's own fights, in percent of a health bar.",
    "item_choice": "Which item should a hero buy? `budget` is the price of the dearest that it\n"
    "can pay for. The choice and `gain` come about as in skill_choice.yaml.",
    "tactic_choice": "Which tactic fits a fight? From `arena train`, the choice is that of a net\n"
    "which the outcomes of games have shaped. From `arena label`, each gain_ column is what that\n"
    "tactic's own roll-out won, in gold, and the choice is the best once similar encounters are\n"
    "pooled, with a small head start for the tactic that was played.",
    "errand_choice": "Where should a hero go? The choice is that of the net which the outcomes of\n"
    "whole games have shaped. bot/outlook.py says what each input means.",
}


def target(question: str) -> str:
    return "outcome" if question in _OUTCOMES else "choice"


def columns(question: str) -> list[str]:
    return [*INPUTS[question], *_NOTES.get(question, ()), "weight", target(question)]


def table_text(question: str, rows: Iterable[Mapping[str, Any]], header: bool = True) -> str:
    def cell(value: Any) -> str:
        return value if isinstance(value, str) else f"{round(value, 0 if value > 99 else 2) + 0:g}"

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([columns(question)] * header)
    writer.writerows([cell(row.get(name, "")) for name in columns(question)] for row in rows)
    return text.getvalue()


def task_text(question: str, rulebook: Rulebook) -> str:
    risk = question in _OUTCOMES
    inputs: dict[str, Any] = {
        name: {"type": "bool" if risk else "float"} for name in INPUTS[question]
    }
    if "hero" in inputs:
        inputs["hero"] = {"type": "category", "values": list(rulebook.heroes)}
    for name in {"lone", "own_tower", "enemy_tower", "tower_fire"} & set(inputs):
        inputs[name] = {"type": "bool"}
    task = {
        "name": question,
        "data": f"{question}.csv",
        "inputs": inputs,
        "target": target(question),
        "weight": "weight",
        "ignore": list(_NOTES.get(question, ())),
        "actions": actions(question, rulebook),
        "balance": "none",
        "split": "none" if risk else "rows",
        "settings": {"model": "risk" if risk else "competitive"},
    }
    if risk:
        task |= {"accept": _OUTCOMES[question][1], "scale": "none"}
    about = f"{_ABOUT[question]}\nThe table is simulator-labelled."
    comment = "".join(f"# {line}\n" for line in about.splitlines())
    return comment + yaml.safe_dump(task, sort_keys=False, default_flow_style=None, width=100)


def actions(question: str, rulebook: Rulebook) -> dict[str, dict[str, str]]:
    """Each action with its rule. One is left without a rule, since a brain needs a fallback."""
    if question in _OUTCOMES:
        return {name: {} for name in _OUTCOMES[question]}
    if question == "tactic_choice":
        needs = {"ambush": "lone", "support": "allies > 0", "cover": "allies > 0"}
        rules = {tactic.value: needs.get(tactic.value) for tactic in Tactic}
    elif question == "errand_choice":
        rules = {e.value: f"{NEEDS[e]} > 0" if e in NEEDS else None for e in Errand}
    elif question == "item_choice":
        least = min(item.price for item in rulebook.items.values())
        rules = {
            name: f"budget >= {item.price:g}" if item.price > least else None
            for name, item in rulebook.items.items()
        }
    else:
        heroes = rulebook.heroes.items()
        rules = {f"{hero}_{skill}": f"hero == {hero}" for hero, k in heroes for skill in k.skills}
        rules["no_skill"] = None
    return {name: {"requires": rule} if rule else {} for name, rule in rules.items()}


class Notebook:
    """A person's choices, added to one table per task as they are made."""

    TASKS = ("skill_choice", "item_choice", "tactic_choice")

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.added = dict.fromkeys(self.TASKS, 0)
        folder.mkdir(parents=True, exist_ok=True)
        for question in self.TASKS:
            self._old_text(question)  # refuse now, not after an hour of play

    def path(self, question: str) -> Path:
        return self.folder / f"{question}.csv"

    def add(self, question: str, pattern: Mapping[str, Any], choice: str) -> None:
        old = self._old_text(question)
        row = {**pattern, "weight": 1, "choice": choice}
        new = table_text(question, [row], header=not old).encode()
        gap = b"\n" if old and not old.endswith(b"\n") else b""
        write_atomically(self.path(question), old + gap + new)
        self.added[question] += 1

    def _old_text(self, question: str) -> bytes:
        path = self.path(question)
        old = path.read_bytes() if path.exists() else b""
        lines = old.decode("utf-8-sig", "replace").splitlines()
        header: Sequence[str] = next(csv.reader(lines), columns(question))
        if header != columns(question):
            raise UserError(
                f"{path} does not have the columns that the arena records, separated by commas. "
                "Move it away, or give --rows another folder."
            )
        return old
