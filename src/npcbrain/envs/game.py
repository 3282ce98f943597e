"""Many copies of a game that step together, and speak in rows of numbers."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from importlib import import_module
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.envs import GODOT, LONGEST_EPISODE, OldGym
from npcbrain.envs.spaces import Controls, Observations

# What Python says where Gymnasium calls a game that was written for its predecessor.
_OLD_GYM = re.compile(r"reset\(\) got an unexpected keyword|\(expected 5, got 4\)")


class Step(NamedTuple):
    """A row for each copy."""

    inputs: Floats  # what the next decision sees
    mask: Flags | None  # [copies, outputs]: what the game allows in it
    fresh: Flags  # that is the first moment of an episode
    idle: Flags  # the copy spends its next step on a reset, and ignores the decision
    rewards: Doubles
    ended: Flags
    truncated: Flags  # it ended for lack of time, so its future was worth something
    last: Floats  # where it ended, its last inputs
    played: Doubles | None  # [copies, results]: what the game's own player did
    void: Flags  # what ended had begun before its player took over, so it is no episode to count


class Game:
    """`inputs` and `head` describe it as a brain's do. Its metadata may give `input_names`,
    `optional_inputs` and `action_names`."""

    restarts = True  # A reset begins an episode in each copy.

    def __init__(
        self, name: str, count: int, spaces: tuple[Any, Any], spec: Any, metadata: Mapping[str, Any]
    ) -> None:
        self.name, self.count = name, count
        self.steps = 0  # made so far, by all copies together
        self.has_ended = False  # whether the game itself has ever ended an episode
        self.has_masked = False  # whether it has ever given a mask
        self.on_steps: Callable[[int], object] = lambda steps: None  # told of those of `play`
        self.threshold: float | None = spec and spec.reward_threshold
        self.time_limit: int | None = spec and spec.max_episode_steps  # the game's own
        self.limit = None if self.time_limit else LONGEST_EPISODE  # where we cut an episode off
        self.seen = Observations(spaces[0])
        self.controls = Controls(spaces[1], metadata.get("action_names"))
        self.head = self.controls.head
        names = metadata.get("input_names") or [""] * len(self.seen.inputs)
        names = [name or f"x{number}" for number, name in enumerate(names)]
        if not len(names) == len(set(names)) == len(self.seen.inputs):
            raise UserError(f"{name} needs {len(self.seen.inputs)} different `input_names`.")
        optional = metadata.get("optional_inputs", ())
        self.inputs = tuple(
            spec.model_copy(update={"name": name, "optional": name in optional})
            for spec, name in zip(self.seen.inputs, names, strict=True)
        )
        self._masks_itself = any(keys[:1] == ("action_mask",) for keys, _ in self.seen.parts)
        self._ages = np.zeros(count, np.int64)
        self._none = np.zeros(count, bool)

    def filled(self, episodes: int) -> int:
        """As many as can be played in the time of these."""
        return episodes

    @contextmanager
    def cut_at(self, steps: int | None) -> Iterator[None]:
        """Meanwhile, no episode is longer."""
        limit = self.limit
        self.limit = min(filter(None, (limit, steps)), default=None)
        try:
            yield
        finally:
            self.limit = limit

    def reset(self, seed: int) -> Step:
        raise NotImplementedError

    def step(self, results: Doubles | None, needed: Flags | None = None) -> Step:
        """None leaves the decisions to the game's own player. A copy that is not `needed` may
        stand still."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def _rows(self, observations: Any, count: int, batched: bool) -> Floats:
        try:
            return self.seen.rows(observations, count, batched)
        except (ValueError, TypeError, LookupError) as error:
            raise UserError(
                f"An observation of {self.name} does not fit its observation_space: {error}."
            ) from None

    def _checked(self, rewards: Any) -> Doubles:
        rewards = np.asarray(rewards, np.float64).reshape(self.count)
        if not np.isfinite(rewards).all():
            raise UserError(f"{self.name} gave a reward that is not finite. Mend the game.")
        return np.asarray(rewards)

    def _first(self, inputs: Floats, mask: Flags | None) -> Step:
        self._ages[:], none = 0, self._none
        return Step(inputs, mask, ~none, none, np.zeros(self.count), none, none, inputs, None, none)


class Copies(Game):
    """Single environments, stepped in turn. Episode n of a seed is reset with `seed + n`, where
    copy i plays the episodes i, i + count and so on."""

    def __init__(self, name: str, envs: list[gymnasium.Env[Any, Any]]) -> None:
        self.envs, env = envs, envs[0]
        spaces = env.observation_space, env.action_space
        super().__init__(name, len(envs), spaces, env.spec, env.metadata)
        self._has_mask_method = env.has_wrapper_attr("action_masks")

    def reset(self, seed: int) -> Step:
        self._seeds = [seed + copy for copy in range(self.count)]
        try:
            self._now = [env.reset(seed=seed + copy) for copy, env in enumerate(self.envs)]
        except TypeError as error:
            raise self._old_gym() if _OLD_GYM.search(str(error)) else error from None
        first = self._now[0]
        if not (isinstance(first, tuple) and len(first) == 2 and isinstance(first[1], Mapping)):
            raise self._old_gym()
        return self._first(*self._observe())

    def step(self, results: Doubles | None, needed: Flags | None = None) -> Step:
        played, now, count = None, self._now, self.count
        if results is None:
            actions = [env.get_wrapper_attr("own_action")() for env in self.envs]
            played = self.controls.results(actions, count, batched=False)
        else:
            actions = self.controls.actions(results, batched=False)
        rewards: list[Any] = [0.0] * count
        ended, truncated = np.zeros(count, bool), np.zeros(count, bool)
        self._ages += 1
        over = (self._ages >= (self.limit or np.inf)).tolist()
        finals = {}
        for copy in range(count) if needed is None else np.flatnonzero(needed).tolist():
            env = self.envs[copy]
            self.steps += 1
            try:
                seen, rewards[copy], terminal, cut, info = env.step(actions[copy])
            except ValueError as error:
                raise self._old_gym() if _OLD_GYM.search(str(error)) else error from None
            if terminal or cut or over[copy]:
                self.has_ended |= bool(terminal or cut)
                ended[copy], truncated[copy], self._ages[copy] = True, not terminal, 0
                finals[copy] = self._rows([seen], 1, batched=False)
                self._seeds[copy] += count
                seen, info = env.reset(seed=self._seeds[copy])
            now[copy] = seen, info
        inputs, mask = self._observe()
        last = inputs.copy() if finals else inputs
        for copy, row in finals.items():
            last[copy] = row
        gains, none = self._checked(rewards), self._none
        return Step(inputs, mask, ended, none, gains, ended, truncated, last, played, none)

    def _old_gym(self) -> OldGym:
        return OldGym(
            f"{self.name} has the old Gym's interface. In Gymnasium's, reset(seed=, options=) "
            "returns (observation, info), and step returns (observation, reward, terminated, "
            "truncated, info)."
        )

    def _observe(self) -> tuple[Floats, Flags | None]:
        observations, infos = zip(*self._now, strict=True)
        given = [
            each.get("action_mask") for each in (observations if self._masks_itself else infos)
        ]
        if self._has_mask_method:
            given = list(map(self._asked_mask, self.envs))
        mask = None
        for copy, flags in enumerate(given):
            if flags is not None:
                mask = np.ones((self.count, self.head.units), bool) if mask is None else mask
                mask[copy], self.has_masked = self.controls.mask(flags, 1), True
        return self._rows(observations, self.count, batched=False), mask

    def _asked_mask(self, env: gymnasium.Env[Any, Any]) -> Any:
        """As sb3-contrib has it: one row, in which a button has a flag for up and one for down."""
        flags = env.get_wrapper_attr("action_masks")()
        paired = self.head.kind == "buttons" and np.size(flags) == 2 * self.head.units
        return np.ravel(flags)[1::2] if paired else flags

    def close(self) -> None:
        for env in self.envs:
            env.close()


class Vector(Game):
    """An environment that steps all of its copies itself.

    Where it does not restart, it is reset only once. After that `reset` hands the running game to
    another player, and each copy's episode in progress is void.
    """

    def __init__(self, name: str, env: VectorEnv[Any, Any, Any], spec: Any = None) -> None:
        self.env, self.restarts = env, env.metadata.get("restarts", True)
        self._now: tuple[Floats, Flags | None] | None = None
        spaces = env.single_observation_space, env.single_action_space
        super().__init__(name, env.num_envs, spaces, spec, _godot_names(env) | env.metadata)
        self._resets_late = env.metadata.get("autoreset_mode") != AutoresetMode.SAME_STEP
        self._just_ended = self._none

    def filled(self, episodes: int) -> int:
        return -(-episodes // self.count) * self.count

    def reset(self, seed: int) -> Step:
        self._idle = self._none
        if self.restarts or self._now is None:
            self._now = self._observe(*self.env.reset(seed=seed))
        self._midway = self._none if self.restarts else ~self._just_ended
        return self._first(*self._now)

    def step(self, results: Doubles | None, needed: Flags | None = None) -> Step:
        given = np.zeros((self.count, self.controls.ends[-1])) if results is None else results
        seen, rewards, terminal, cut, info = self.env.step(self.controls.actions(given, True))
        self.steps += self.count
        inputs, mask = self._now = self._observe(seen, info)
        played = None
        if results is None:
            played = self.controls.results(info["action"], self.count, batched=True)
        terminal = np.asarray(terminal, bool)
        ended = fresh = self._just_ended = terminal | np.asarray(cut, bool)
        self.has_ended |= bool(ended.any())
        void, self._midway = ended & self._midway, self._midway & ~ended
        last = inputs
        if self._resets_late:
            fresh, self._idle = self._idle, ended
        elif "final_obs" in info:
            last = inputs.copy()
            last[ended] = self._rows(list(info["final_obs"][ended]), int(ended.sum()), False)
        if self.limit:  # The copy plays on, and what follows counts only if it is cut off too.
            self._ages = np.where(ended | fresh, 0, (self._ages + 1) % self.limit)
            over = (self._ages == 0) & ~(ended | fresh)
            ended, fresh, self._midway = ended | over, fresh | over, self._midway | over
        gains, truncated = self._checked(rewards), ended & ~terminal
        return Step(inputs, mask, fresh, self._idle, gains, ended, truncated, last, played, void)

    def _observe(self, seen: Any, info: Mapping[str, Any]) -> tuple[Floats, Flags | None]:
        given = (seen if self._masks_itself else info).get("action_mask")
        mask = None if given is None else self.controls.mask(given, self.count)
        self.has_masked |= mask is not None
        if mask is not None and "_action_mask" in info:  # It marks the copies that gave one.
            mask |= ~info["_action_mask"][:, None]
        return self._rows(seen, self.count, batched=True), mask

    def close(self) -> None:
        self.env.close()


def _godot_names(env: Any) -> dict[str, Any]:
    if not type(env).__module__.startswith("npcbrain.envs.godot"):
        return {}
    sensors, sizes = env.layout.sensors, env.layout.observation_spaces
    return {
        "input_names": [
            name
            for key, sensor in sensors.items()
            for name in sensor.names or [""] * int(np.prod(sizes[key].shape))
        ],
        "optional_inputs": [name for sensor in sensors.values() for name in sensor.optional],
        "action_names": {key: control.names for key, control in env.layout.controls.items()},
    }


@contextmanager
def open_game(
    name: str,
    count: int,
    seed: int,
    *,
    own_player: bool = False,
    vector: bool = False,
    kwargs: Mapping[str, Any] | None = None,
) -> Iterator[Game]:
    """`name` is a Gymnasium id, `module:id` or `godot:PATH`. A Godot game decides the `count`
    itself. With `vector`, an environment's own vector form is taken if it has one. `kwargs` go
    to `gymnasium.make`."""
    if name.startswith(GODOT):
        if kwargs:
            raise UserError(f"A Godot game takes no env_kwargs. Leave out {listing(kwargs)}.")
        godot = import_module("npcbrain.envs.godot")
        with closing(godot.GodotEnv(name.removeprefix(GODOT) or None, seed, own_player)) as env:
            yield Vector(name, env)
        return
    with closing(_make(name, count, vector, kwargs or {})) as game:
        if own_player and not (
            isinstance(game, Copies) and game.envs[0].has_wrapper_attr("own_action")
        ):
            raise UserError(f"{name} has no player of its own. Name one with --brain BRAIN.")
        yield game


def _make(name: str, count: int, vector: bool, kwargs: Mapping[str, Any]) -> Game:
    module = "npcbrain.games.duel.env:" * name.startswith("npcbrain/")  # It registers itself.
    arguments: dict[str, Any] = {"disable_env_checker": True, **kwargs}
    try:
        first = gymnasium.make(module + name, **arguments)
    except (gymnasium.error.Error, ImportError, ValueError, TypeError) as error:
        ends = r"(?<=\.) Environment registration| was raised from the environment creator"
        reason = re.split(ends, str(error))[0].rstrip(".")
        fix = ""
        if isinstance(error, gymnasium.error.UnregisteredEnv) and "Did you mean" not in reason:
            fix = " Give a Gymnasium id, module:id or godot:PATH."
        raise UserError(
            f"The game {name} cannot be opened: {reason}{'.' * (reason[-1:] != '?')}{fix}"
        ) from None
    spec = first.unwrapped.spec and gymnasium.spec(first.unwrapped.spec.id)
    vector = vector and not (kwargs or first.has_wrapper_attr("action_masks"))
    if vector and spec and spec.vector_entry_point and not spec.additional_wrappers:
        env = gymnasium.make_vec(spec, count, gymnasium.VectorizeMode.VECTOR_ENTRY_POINT)
        if env.metadata.get("autoreset_mode") != AutoresetMode.DISABLED:
            first.close()
            return Vector(name, env, spec)
        env.close()
    rest = [gymnasium.make(spec or name, **arguments) for _ in range(count - 1)]
    return Copies(name, [first, *rest])
