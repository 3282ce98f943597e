"""What a game gives without a brain: random play, and the best constant choice. In a table,
those are the choices of its open cells."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import Decisions
from npcbrain.brain.fields import Doubles, Indices
from npcbrain.brain.heads import Section, output_rules, result_sections, sections
from npcbrain.brain.record import Record
from npcbrain.envs.game import Game
from npcbrain.envs.outline import outline, with_zero_net
from npcbrain.envs.playing import (
    Episodes,
    Player,
    brain_player,
    free_results,
    is_clearly_above,
    margin,
    play,
    play_within,
)
from npcbrain.tasks.task import Task

_LEAST_EPISODES = 4
_COMBINATIONS = 32  # With more than so many constant choices, each control is tried by itself.
_FINALISTS = 3
_SHORTEST_CUT, _LEAST_STEPS = 250, 4000  # for one episode, and for the least episodes together
_LEAST_TRY = 100  # steps of an episode that a constant choice is tried for, whatever the budget


@dataclass(frozen=True)
class Baselines:
    random: Episodes
    constant: Episodes
    choice: str  # the constant one, in words
    rules: Record  # Both kept to these.
    table: Episodes | None = None  # of a table whose place the net has taken

    @property
    def played(self) -> dict[str, Episodes]:
        table = {"table": self.table} if self.table else {}
        return {"random": self.random, "constant": self.constant} | table

    @property
    def means(self) -> dict[str, float]:
        """`baselines` in metrics.json."""
        return {name: episodes.mean for name, episodes in self.played.items()}

    def verdict(self, played: Episodes) -> str | None:
        """A sentence, unless the brain's episodes clearly beat all. A loss is told before a tie.
        Where a baseline's episodes were cut off, as many steps of the brain's count."""
        ruled = self.rules.always or any(output_rules(self.rules.head))
        within = " within its rules" if ruled else ""
        words = {
            "random": ("chance", f"random play{within}"),
            "constant": ("a constant choice", f"always choosing {self.choice}{within}"),
            "table": ("the table that it began as", "the table"),
        }
        if self.rules.rows:
            words["random"] = "its table with random choices", "those"
            words["constant"] = "its table with fixed choices", self.choice or "the table alone"
        found: dict[str, str] = {}
        for key, baseline in self.played.items():
            steps = min(filter(None, (baseline.cut_at, played.cut_at)), default=None)
            own, other = played.rewards_until(steps), baseline.rewards_until(steps)
            if not leads(own, other):
                how = "worse" if leads(other, own) else "no better"
                part = f" in the first {steps:,} steps of an episode" if steps else ""
                found.setdefault(
                    how,
                    f"It plays {how} than {words[key][0]}: its mean reward{part} is "
                    f"{own.mean():.4g}, against {other.mean():.4g} for {words[key][1]}.",
                )
        return found.get("worse") or found.get("no better")


def leads(rewards: Doubles, others: Doubles) -> bool:
    """Clearly. Episodes of one number began alike, so their differences may be less noisy."""
    count = min(len(rewards), len(others))
    gaps = rewards[:count] - others[:count]
    if margin(gaps) < math.hypot(margin(rewards), margin(others)):
        return bool(gaps.mean() > margin(gaps))
    return is_clearly_above(rewards, others)


def measure_baselines(
    game: Game,
    episodes: int,
    seed: int,
    steps: float = 40_000,
    rules: Brain | None = None,
    random: Episodes | None = None,
    played: Episodes | None = None,
) -> Baselines:
    """Each plays up to `episodes`, within the game's mask and any brain's `rules` and rows. All of
    it takes about `steps` at most, unless a few episodes are longer than that. Earlier `random`
    play is used if these steps would give little more. A table gets a fixed choice for each open
    cell that random play has come to, or what the brain has `played`."""
    if not rules:
        rules = Brain(with_zero_net(outline(Task(name="baseline"), game), (), "relu"))
    blind, end = BlindPlay(game, rules), game.steps + steps
    if random is None or steps / 4 > 2 * len(random.gains):
        random = blind.at_random(episodes, seed, steps / 4)
    cells = blind.open_cells([random, played] if played else [random])
    best = blind.best_constant(cells, episodes, seed + (1 << 24), (end - game.steps) * 0.4)
    # It is measured in fresh episodes, since those that picked it flatter it.
    player = blind.constant(cells, best[None], seed)
    constant = blind.measured(player, episodes, seed, end - game.steps)
    words = ", ".join(map(blind.words, cells, best))
    return Baselines(random, constant, words, rules.record)


class OpenCell(NamedTuple):
    """Where the net chooses. A brain with no table has one for each result."""

    row: int  # its index, or -1 where no row speaks
    result: int
    options: list[float]


class BlindPlay:
    """Players that keep to a brain's rules and rows, and otherwise heed no input."""

    def __init__(self, game: Game, rules: Brain) -> None:
        self.game, self.rules, self.parts = game, rules, result_sections(rules.record.head)

    def open_cells(self, played: list[Episodes]) -> list[OpenCell]:
        """Those that come up in these episodes."""
        record, options = self.rules.record, list(map(_options, self.parts))
        if not record.rows:
            return [OpenCell(-1, result, own) for result, own in enumerate(options)]
        # A brain with levels remembers more, after all that the rules read.
        states = np.concatenate([own.states[:, : len(record.state)] for own in played])
        made, cells = self.rules.decide_many(states), []
        for result, free in enumerate(free_results(record.head, made.open).T):
            for row in np.unique(made.rows[free, result]).tolist():
                offered = record.rows.rows[row].then[result].actions if row >= 0 else None
                cells.append(OpenCell(row, result, list(offered or options[result])))
        return sorted(cells)

    def words(self, cell: OpenCell, value: float) -> str:
        (name, head, _, _), table = self.parts[cell.result], self.rules.record.rows
        taken = head.names[int(value)] if head.exclusive else f"{value:g}"
        if head.field == "picks":
            return f"the first item as {name}"
        if not table:
            return f"{name} {taken}"
        place = f"in line {table.rows[cell.row].line}" if cell.row >= 0 else "where no row fits"
        return f"{taken} {place}" if name == "action" else f"{name} {taken} {place}"

    def at_random(self, episodes: int, seed: int, steps: float) -> Episodes:
        """All that is open is equally likely, and so is each value of an axis."""
        random, parts = np.random.default_rng([seed, 2]), sections(self.rules.record.head)

        def choose(made: Decisions, numbers: Indices) -> Doubles:
            even = np.zeros(made.open.shape)
            drawn = [
                s.head.sample(even[:, s.outputs], made.open[:, s.outputs], random) for s in parts
            ]
            return np.column_stack(drawn)

        player = brain_player(self.game, self.rules, seed, choose)
        return self.measured(player, episodes, seed, steps)

    def constant(self, cells: list[OpenCell], choices: Doubles, seed: int) -> Player:
        """The episodes take the `choices` [choices, cells] in turn. In place of an action that is
        ruled out it takes the first that is open."""

        def choose(made: Decisions, numbers: Indices) -> Doubles:
            results = made.outputs.reshape(len(numbers), -1).astype(np.float64)
            for (row, result, _), wanted in zip(cells, choices[numbers % len(choices)].T):  # noqa: B905
                applies, (_, head, own, _) = made.rows[:, result] == row, self.parts[result]
                if head.exclusive:
                    marks = head.marks(wanted)
                    wanted = head.choose(marks, marks, made.open[:, own])
                results[applies, result] = wanted[applies]
            return results

        return brain_player(self.game, self.rules, seed, choose)

    def measured(self, player: Brain | Player, episodes: int, seed: int, steps: float) -> Episodes:
        """Standing still may never end an episode, so one that outlasts the `steps` is cut off."""
        longest = max(steps, _LEAST_STEPS) / self.game.filled(_LEAST_EPISODES)
        with self.game.cut_at(max(int(longest), _SHORTEST_CUT)):
            return play_within(self.game, player, (_LEAST_EPISODES, episodes), seed, steps)

    def best_constant(
        self, cells: list[OpenCell], episodes: int, seed: int, steps: float
    ) -> Doubles:
        """[cells]. All candidates are tried briefly, and the best few for longer."""
        options = [cell.options for cell in cells]
        if math.prod(map(len, options)) <= _COMBINATIONS:
            choices = np.array(list(itertools.product(*options)), float)
        else:
            changes = [(place, value) for place, own in enumerate(options) for value in own[1:]]
            choices = np.array([[own[0] for own in options]] * (1 + len(changes)), float)
            for row, (place, value) in enumerate(changes, 1):
                choices[row, place] = value
        if len(choices) > _FINALISTS:
            steps /= 2
            rewards = self._tried(cells, choices, episodes, seed, steps)
            ranked = choices[np.argsort(-rewards, kind="stable")]
            # Each control as in the best candidate that moves it, if that beats standing still.
            combined = choices[0].copy()
            for choice in ranked[: (rewards > rewards[0]).sum()][::-1]:
                combined = np.where(choice != choices[0], choice, combined)
            choices = np.unique([*ranked[:_FINALISTS], combined], axis=0)
        rewards = self._tried(cells, choices, episodes, seed + (1 << 23), steps)
        return np.asarray(choices[rewards.argmax()])

    def _tried(
        self, cells: list[OpenCell], choices: Doubles, episodes: int, seed: int, steps: float
    ) -> Doubles:
        """[choices]: mean rewards, in episodes that are cut short if `steps` allow no more."""
        game, count = self.game, self.game.filled(len(choices))
        player = self.constant(cells, choices, seed)
        with game.cut_at(max(int(steps / count), _LEAST_TRY)):
            began = game.steps
            trials = [play(game, player, count, seed).rewards]
            more = (min(episodes, int(steps / (game.steps - began))) - 1) * count
            if more > 0:
                trials.append(play(game, player, more, seed + count).rewards)
        taken = np.concatenate([np.arange(len(each)) % len(choices) for each in trials])
        return np.asarray(np.bincount(taken, np.concatenate(trials)) / np.bincount(taken))


def _options(result: Section) -> list[float]:
    """The first is for standing still."""
    if result.head.field == "picks":  # Always the first item that it may take.
        return [0]
    if result.head.discrete:
        return list(range(result.head.units if result.head.exclusive else 2))
    axis: Any = result.head.outputs[0]
    still = 0.0 if axis.min <= 0 <= axis.max else axis.rest
    return list(dict.fromkeys([still, axis.min, axis.rest, axis.max]))
