"""DAgger for any Gymnasium environment: the brain plays, and a teacher labels where it got to.

Rows from the teacher's own play never show how to recover from a mistake, since the teacher makes
none. Rows from the pupil's play do (Ross, Gordon and Bagnell, 2011).
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from npcbrain.audit.outcomes import Outcomes, Outputs
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Floats, shortest
from npcbrain.brain.heads import Action, ActionsHead, AxesHead, Button, ButtonsHead, Head
from npcbrain.brain.limits import MAX_CATEGORIES
from npcbrain.brain.record import Record
from npcbrain.envs.outline import with_zero_net
from npcbrain.envs.spaces import Observations, axis_between


@dataclass(frozen=True)
class Taught:
    """What `dagger` made. Call it with an observation to get the environment's action."""

    brain: Brain
    states: Floats  # [labels, inputs]: the rows that it was trained on
    targets: Outputs
    visited: Floats  # [states, inputs]: every distinct state that the teacher was asked about
    answers: Outputs  # the teacher's, for `visited`
    agreement: float  # the share of `visited` in which the brain decides as the teacher does
    converged: bool  # it made no mistake for `patience` episodes, and makes none on `visited`
    history: list[dict[str, float]]  # per episode: reward, steps, mistakes, and labels so far
    _translator: _Translator

    def __call__(self, observation: Any) -> Any:
        return self._translator.act(self.brain, observation)


def dagger(
    env: gymnasium.Env[Any, Any],
    teacher: Callable[[Any], Any],
    *,
    brain: Brain | None = None,
    start: Iterable[Any] = (),
    episodes: int = 30,
    patience: int = 5,
    only_mistakes: bool = False,
    hidden: Sequence[int] = (32,),
    max_steps: int = 1000,
    seed: int = 0,
) -> Taught:
    """Teach a brain to act in `env` as `teacher(observation)` does.

    brain          gives the names, rules and net to use, with inputs and outputs in the
                   environment's order; by default an MLP of `hidden` units is made for the spaces
    start          observations to label first; with none, the teacher plays the first episode
    episodes       the most to play; it stops after `patience` in a row with no mistake
    only_mistakes  keep a row only where the brain went wrong, as a person who corrects it would
    max_steps      cuts off an episode that does not end
    """
    from npcbrain.training.refit import refit  # loads torch

    if min(episodes, patience, max_steps) < 1:
        raise UserError("`episodes`, `patience` and `max_steps` must each be at least 1.")
    translator = _Translator(env)
    if brain:
        translator.check(brain)
    numbers: dict[bytes, int] = {}  # of the distinct states, in order of their first visit
    visited: list[Floats] = []
    answers: list[Any] = []

    def ask(observation: Any) -> int:
        state = translator.state(observation)
        number = numbers.setdefault(state.tobytes(), len(numbers))
        if number == len(visited):
            visited.append(state)
            answers.append(translator.target(teacher(observation)))
        return number

    def fit() -> Brain:
        states, targets = np.array(visited)[rows], np.array(answers)[rows]
        return refit(brain or translator.blank_brain(states, hidden), states, targets, seed=seed)

    def mistakes(judged: Brain) -> set[int]:
        decided = judged.decide_many(np.array(visited)).outputs
        return set(np.flatnonzero(Outcomes(judged).differ(decided, np.array(answers))).tolist())

    rows = sorted(set(map(ask, start)))
    pupil = fit() if rows else None
    history: list[dict[str, float]] = []
    clean = 0
    while len(history) < episodes and clean < patience:
        observation, _ = env.reset(seed=None if history else seed)
        path, total = [], 0.0
        for _ in range(max_steps):
            path.append(ask(observation))
            chosen = translator.act(pupil, observation) if pupil else teacher(observation)
            observation, reward, terminated, truncated, _ = env.step(chosen)
            total += float(reward)
            if terminated or truncated:
                break
        wrong = mistakes(pupil) if pupil else set(path)
        clean = 0 if wrong else clean + 1
        if wrong:
            rows = sorted({*rows, *(wrong if only_mistakes else range(len(visited)))})
            pupil = fit()
        slips = len(wrong.intersection(path))
        history.append(
            {"reward": total, "steps": len(path), "mistakes": slips, "labels": len(rows)}
        )
    assert pupil is not None
    seen, said = np.array(visited), np.array(answers)
    agreement, converged = 1 - len(mistakes(pupil)) / len(seen), clean >= patience
    return Taught(
        pupil, seen[rows], said[rows], seen, said, agreement, converged, history, translator
    )


class _Translator:
    """Between an environment's observations and actions, and a brain's inputs and outputs."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        self.seen, self.moves = Observations(env.observation_space), env.action_space
        if self.seen.lists:
            raise UserError("DAgger takes no Sequence. Record the teacher, and train on its rows.")
        self.inputs, self.head = self.seen.inputs, _head(self.moves)

    def check(self, brain: Brain) -> None:
        fits = len(self.inputs), len(self.head.outputs), self.head.kind
        if (len(brain.input_names), len(brain.output_names), brain.kind) != fits:
            raise UserError("This environment needs a brain of {} inputs and {} {}.".format(*fits))

    def state(self, observation: Any) -> Floats:
        return np.asarray(self.seen.rows([observation])[0])

    def target(self, action: Any) -> Any:
        moves = self.moves
        if isinstance(moves, spaces.Box):
            shaped = np.asarray(action, np.float32).reshape(moves.shape)
            return shaped.clip(moves.low, moves.high).ravel()
        if not moves.contains(np.asarray(action, moves.dtype)):
            raise UserError(f"The teacher chose {action!r}, which is not in {moves}.")
        if isinstance(moves, spaces.Discrete):
            return int(action - moves.start)
        if isinstance(moves, spaces.MultiDiscrete):
            return np.ravel_multi_index(tuple(np.ravel(action - moves.start)), moves.nvec.ravel())
        return np.ravel(action).astype(bool)

    def act(self, brain: Brain, observation: Any) -> Any:
        moves, output = self.moves, brain.decide_many([self.state(observation)]).outputs[0]
        if isinstance(moves, spaces.Discrete):
            return int(output + moves.start)
        if isinstance(moves, spaces.MultiDiscrete):
            output = np.array(np.unravel_index(output, moves.nvec.ravel())) + moves.start.ravel()
        if np.issubdtype(moves.dtype, np.integer):
            output = np.round(output.astype(np.float64))
        return output.astype(moves.dtype).reshape(moves.shape)

    def blank_brain(self, states: Floats, hidden: Sequence[int]) -> Brain:
        """Of the right shape, and scaled to the rows so far. `refit` gives it its weights."""
        inputs = []
        for spec, column in zip(self.inputs, states.T.astype(np.float64), strict=True):
            fitted: dict[str, Any] = {}
            if not spec.values:
                fitted = {"offset": column.mean(), "factor": 1 / max(column.std() or 1, 1e-30)}
            if not spec.declared:
                fitted |= {"min": column.min(), "max": column.max()}
            inputs.append(spec.model_copy(update={k: shortest(v) for k, v in fitted.items()}))
        record = Record.model_construct(name="pupil", inputs=tuple(inputs), head=self.head)  # type: ignore[call-arg]
        return Brain(Record.model_validate(dict(with_zero_net(record, hidden, "relu"))))


def _head(space: gymnasium.Space[Any]) -> Head:
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).tolist()
        if math.prod(counts) <= MAX_CATEGORIES:
            choices = np.array(list(np.ndindex(*counts))) + np.ravel(space.start)
            names = ("_".join(["action", *map(str, choice)]) for choice in choices)
            return ActionsHead(actions=tuple(Action(name=name) for name in names), fallback=0)
    elif isinstance(space, spaces.MultiBinary) and math.prod(space.shape) <= MAX_CATEGORIES:
        buttons = (Button(name=f"button_{n}") for n in range(math.prod(space.shape)))
        return ButtonsHead(buttons=tuple(buttons))
    elif isinstance(space, spaces.Box) and space.is_bounded() and space.low.size <= MAX_CATEGORIES:
        called = (f"axis_{n}" for n in range(space.low.size))
        return AxesHead(axes=tuple(map(axis_between, called, space.low.flat, space.high.flat)))
    raise UserError(
        f"A brain cannot act in {space}. It takes Discrete, MultiDiscrete, MultiBinary or a "
        f"bounded Box, with at most {MAX_CATEGORIES} actions, buttons or axes."
    )
