"""Whole episodes, played by a brain, a baseline or the game's own player."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import stdtrit

from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import Arithmetic, Decisions, draw_chances, played
from npcbrain.brain.dice import MAX_SEED
from npcbrain.brain.fields import Doubles, Flags, Floats, Indices
from npcbrain.brain.guards import clamped
from npcbrain.brain.heads import Head, result_sections, sections
from npcbrain.brain.memory import Recall
from npcbrain.brain.record import Record
from npcbrain.envs.game import Game, Step
from npcbrain.envs.wiring import Wiring
from npcbrain.progress import progress_bar
from npcbrain.results import Manner
from npcbrain.tasks.manner import manner_of

# From a step, each copy's episode and whether that is needed: the player's states, its results,
# and those results as the game numbers them.
Player = Callable[[Step, Indices, Flags], tuple[Floats, Doubles, Doubles]]
# From a brain's decisions and each copy's episode: the results to take where those are open.
Choice = Callable[[Decisions, Indices], Doubles]


class Characters:
    """One for each copy of a game. They remember and roll as a `Character` does, but decide
    together."""

    def __init__(self, record: Record, count: int) -> None:
        self.record, self.recall = record, Recall.of(record)
        self.mode = Arithmetic(record, sections(record.head))
        self.parts = result_sections(record.head)
        self.kept = [self.recall.fresh() for _ in range(count)]
        self.remembered: list[int] = []  # the copies whose last moment counts

    def states(
        self, inputs: Floats, fresh: Flags, seeds: Indices, needed: Flags | None = None
    ) -> Floats:
        """[copies, inputs] → [copies, state], a moment further. A `fresh` copy is spawned anew."""
        recall, self.remembered = self.recall, []
        if not recall.size:
            return inputs
        states = np.zeros((len(inputs), inputs.shape[1] + len(recall.memory)), np.float32)
        for copy, row in enumerate(inputs.tolist()):
            if fresh[copy]:
                self.kept[copy] = recall.fresh(seeds[copy] % (MAX_SEED + 1))
            if needed is None or needed[copy]:
                states[copy], counts = recall.read(self.kept[copy], row)
                if counts:
                    self.remembered.append(copy)
        return states

    def peek(self, inputs: Floats, copies: Indices) -> Floats:
        """The states that those copies would have next. Nothing is remembered."""
        rows = (self.recall.read(self.kept[n][:], inputs[n].tolist())[0] for n in copies)
        return np.array(list(rows), np.float32)

    def act(self, states: Floats, made: Decisions, wanted: Doubles | None = None) -> Doubles:
        """[copies, results]: what is `made`, or where the net is free what is `wanted`. The dice
        are rolled, and the results remembered."""
        record, results = self.record, made.outputs.reshape(len(states), -1).astype(np.float64)
        if wanted is not None:
            for result, (_, head, outputs, _) in enumerate(self.parts):
                chosen = wanted[:, result]
                if record.guards and not head.discrete:
                    axis: Any = head.outputs[0]
                    chosen = clamped(record.guards, outputs.start, axis, states, chosen)
                np.copyto(results[:, result], chosen, where=made.open[:, outputs].any(axis=1))
        for copy in self.remembered if self.recall.slots.dice else ():
            own, roll = results[copy].tolist(), partial(self.recall.roll, self.kept[copy])
            if wanted is None:
                own = played(self.mode, made, copy, roll)[0]
            elif record.rows:
                draw_chances(record, made, copy, own, roll)
            results[copy] = own
        return self.remember(results)

    def remember(self, results: Doubles) -> Doubles:
        for copy in self.remembered:
            self.recall.note(self.kept[copy], results[copy].tolist())
        return results


def free_results(head: Head, open_: Flags) -> Flags:
    """[rows, outputs] → [rows, results]: the net has more than one outcome to choose from."""
    parts = result_sections(head)
    free = [open_[:, s.outputs].sum(axis=1) >= (2 if s.head.exclusive else 1) for s in parts]
    return np.column_stack(free)


class OutOfSteps(Exception):
    """The episodes did not end within their allowance."""


@dataclass(frozen=True)
class Episodes:
    lengths: Indices  # [episodes]
    gains: Doubles  # [moments], one episode after the other: the reward of each step
    states: Floats  # [moments, state]
    results: Doubles  # [moments, results]
    cut_at: int | None  # steps, if an episode was cut off before the game ended it
    fault: BaseException | None = None  # what ended play early, in the middle of an episode

    @property
    def rewards(self) -> Doubles:
        """[episodes]"""
        return self.rewards_until(None)

    def rewards_until(self, steps: int | None) -> Doubles:
        """[episodes]: of the first so many steps of each."""
        ages = np.arange(len(self.gains)) - (self.lengths.cumsum() - self.lengths)[self.numbers]
        gains = self.gains * (ages < (steps or math.inf))
        return np.bincount(self.numbers, gains).astype(np.float64)

    @property
    def mean(self) -> float:
        return float(self.rewards.mean())

    @property
    def numbers(self) -> Indices:
        """[moments]: the episode of each."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def manner(self, head: Head) -> Manner:
        return manner_of(head, self.results, np.diff(self.numbers, prepend=-1) != 0)

    def summary(self, head: Head) -> dict[str, Any]:
        """What `npcbrain evaluate --env --json` prints."""
        half = margin(self.rewards)
        return {
            "episodes": len(self.rewards),
            "mean_reward": self.mean,
            "mean_reward_interval": [self.mean - half, self.mean + half] if half < np.inf else None,
            "mean_steps": float(self.lengths.mean()),
            "cut_at": self.cut_at,
            **dict(self.manner(head)),
            "rewards": self.rewards.tolist(),
        }


def standard_error(rewards: Doubles) -> float:
    return float(rewards.std(ddof=1) / math.sqrt(len(rewards))) if len(rewards) > 1 else math.inf


def margin(rewards: Doubles) -> float:
    """Half of the mean's 95% interval, by Student's t."""
    return float(stdtrit(max(len(rewards) - 1, 1), 0.975)) * standard_error(rewards)


def is_clearly_above(rewards: Doubles, others: Doubles) -> bool:
    """By the 95% intervals of both means."""
    if min(len(rewards), len(others)) < 2:
        return False
    return bool(rewards.mean() - others.mean() > math.hypot(margin(rewards), margin(others)))


def brain_player(game: Game, brain: Brain, seed: int, choose: Choice | None = None) -> Player:
    """It plays as its record says, or takes what it is told to `choose` within its rules. The
    character of episode n has the seed `seed + n`."""
    record = brain.record
    wiring, characters = Wiring(record, game), Characters(record, game.count)

    def decide(step: Step, numbers: Indices, needed: Flags) -> tuple[Floats, Doubles, Doubles]:
        states = characters.states(wiring.inputs(step.inputs), step.ended, seed + numbers, needed)
        made = brain.decide_many(states, wiring.allowed(step.mask, states))
        results = characters.act(states, made, choose(made, numbers) if choose else None)
        return states, results, wiring.results(results)

    return decide


def may_sample(record: Record) -> bool:
    """An axis or a pick is never drawn, and expectations are proved of the best choice alone."""
    return record.head.discrete and not (record.expectations or record.learns_picks)


def with_sampling(brain: Brain, sample: bool) -> Brain:
    return Brain(Record.model_validate(dict(brain.record) | {"sample": sample}), brain.path)


def choose_sampling(game: Game, brain: Brain, episodes: int, seed: int) -> Brain:
    """The brain that draws its choices where that plays clearly better, or else the greedy one."""
    greedy, drawing = with_sampling(brain, False), with_sampling(brain, True)
    if not may_sample(brain.record):
        return greedy
    rewards = [play(game, each, episodes, seed).rewards for each in (drawing, greedy)]
    return drawing if is_clearly_above(*rewards) else greedy


def play(
    game: Game,
    player: Brain | Player | None,
    episodes: int,
    seed: int,
    salvage: bool = False,
    allowance: float = math.inf,
) -> Episodes:
    """Each copy has its own share of the episodes. Taking the first to end would favour the short.

    With None, the game's own player plays, and the states and results are in the game's terms. With
    `salvage`, Ctrl-C or a game that fails ends play, and what was played until then is given.
    It raises `OutOfSteps` rather than make more steps than its `allowance`.
    """
    game.join(player if isinstance(player, Brain) else None)
    if isinstance(player, Brain):
        player = brain_player(game, player, seed)
    moments, fault = [], None
    try:
        for moment in _moments(game, player, episodes, seed, game.steps + allowance):
            moments.append(moment)
    except (Exception, KeyboardInterrupt) as error:
        if not (salvage and any(len(moment[0]) for moment in moments)):
            raise
        fault = error
    numbers, void, gains, states, results = map(np.concatenate, zip(*moments, strict=True))
    # An episode begins after the last void one of its number. What is salvaged may be such a one.
    starts = np.zeros(episodes, np.int64)
    starts[numbers[void]] = 0 if fault else np.flatnonzero(void) + 1
    order = numbers.argsort(kind="stable")
    order = order[order >= starts[numbers[order]]]
    lengths = np.unique(numbers[order], return_counts=True)[1]
    cut_at = game.limit if lengths.max() >= (game.limit or math.inf) else None
    return Episodes(lengths, gains[order], states[order], results[order], cut_at, fault)


def play_within(
    game: Game,
    player: Brain | Player,
    episodes: tuple[int, int],
    seed: int,
    steps: float,
    allowance: float = math.inf,
) -> Episodes:
    """The least of `episodes`, and then as many more, up to the most, as fit into `steps`."""
    least, began = game.filled(episodes[0]), game.steps
    first = play(game, player, least, seed, allowance=allowance)
    cost = game.steps - began
    more = min(episodes[1] - least, int((steps - cost) / cost * least))
    if game.filled(1) > 1:  # All copies step, needed or not.
        more = min(game.filled(more), int((steps - cost) / cost) * least)
    if more < least:
        return first
    try:
        second = play(game, player, more, seed + least, allowance=allowance - cost)
    except OutOfSteps:
        return first
    both = ((own.lengths, own.gains, own.states, own.results) for own in (first, second))
    lengths, gains, states, results = map(np.concatenate, zip(*both, strict=True))
    return Episodes(lengths, gains, states, results, first.cut_at or second.cut_at)


def _moments(
    game: Game, player: Player | None, episodes: int, seed: int, last_step: float
) -> Iterator[tuple[Any, ...]]:
    """For each step, of the copies that played it: the episode's number, whether that has turned
    out void, and the reward, state and results."""
    step, numbers = game.reset(seed), np.arange(game.count)
    while (needed := numbers < episodes).any():
        before = game.steps
        if before + game.filled(int(needed.sum())) > last_step:
            raise OutOfSteps
        if player:
            states, results, given = player(step, numbers, needed)
            step = game.step(given, needed)
        else:
            states, step = step.inputs, game.step(None, needed)
            assert step.played is not None
            results = step.played
        game.on_steps(game.steps - before)
        yield tuple(x[needed] for x in (numbers, step.void, step.rewards, states, results))
        numbers = numbers + game.count * (step.ended & ~step.void)


@contextmanager
def counting(game: Game, label: str, shown: bool = True) -> Iterator[None]:
    """Shows the progress of `play` meanwhile."""
    with progress_bar(label, shown=shown, unit=" steps", unit_scale=True) as bar:
        earlier, game.on_steps = game.on_steps, bar.update
        try:
            yield
        finally:
            game.on_steps = earlier
