"""Small games whose best play is known. They are named as `toy_games:Id-v0`."""

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation

from npcbrain import UserError
from npcbrain.training.reinforce.rollout import Explorer


def game(**options):
    return lambda kind: gymnasium.register(f"{kind.__name__}-v0", kind, **options) or kind


class Toy(gymnasium.Env):
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.look()

    def step(self, action):
        assert self.action_space.contains(action)
        reward, over = self.act(action)
        self.time += 1
        observation, info = self.look()
        return observation, float(reward), over, False, info


@game(max_episode_steps=8)
class Cockpit(Toy):
    """Every kind of control, each with an answer in the observation, which is far from 0 ± 1."""

    observation_space = spaces.Dict(
        gauge=spaces.Box(-np.inf, np.inf), lamp=spaces.Tuple([spaces.Discrete(3, start=5)])
    )
    action_space = spaces.Dict(
        gears=spaces.MultiDiscrete([3, 2], start=[1, 0]),
        horn=spaces.MultiBinary(1),
        wheel=spaces.Box(10, 20),
    )

    def look(self):
        self.level, self.lamp = self.np_random.uniform(-1, 1), int(self.np_random.integers(3))
        return {"gauge": np.float32([5000 + 900 * self.level]), "lamp": (self.lamp + 5,)}, {}

    def act(self, action):
        right = [
            *(action["gears"] == (self.lamp + 1, self.level > 0)),
            action["horn"][0] == (self.lamp == 1),
        ]
        return (sum(right) + 1 - abs(action["wheel"][0] - 15 - 4 * self.level) / 4) / 32, False


@game(max_episode_steps=5)
class Doors(Toy):
    """Door n pays n. One is locked, and it is a fault to try it. The observation is the time."""

    observation_space, action_space = spaces.Box(0, 5), spaces.Discrete(4)
    opened = set()  # noqa: RUF012 (pairs of a time and a door, in all copies)

    def look(self):
        self.mask = (np.arange(4) != self.np_random.integers(2, 4)).astype(np.int8)
        return np.float32([self.time]), {"action_mask": self.mask}

    def act(self, door):
        assert self.mask[door]
        self.opened.add((self.time, door))
        return door, False

    def own_action(self):
        return self.time % 2


@game(max_episode_steps=3)
class Echo(Toy):
    """It pays for repeating the bit that was shown a step earlier."""

    observation_space, action_space = spaces.MultiBinary(1), spaces.Discrete(2)

    def look(self):
        self.bits = [*(self.bits if self.time else []), int(self.np_random.integers(2))]
        return np.int8(self.bits[-1:]), {}

    def act(self, bit):
        return self.time > 0 and bit == self.bits[-2], False


@game(max_episode_steps=2)
class Rent(Toy):
    """Staying pays 1 for ever, and selling 3 once. The time limit makes selling look better."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def look(self):
        return 0, {}

    def act(self, sell):
        return (3, True) if sell else (1, False)


@game(max_episode_steps=2)
class Fork(Toy):
    """Road 0 leads to a place where move 0 pays 3. Road 1 leads to one where any move pays 2."""

    observation_space, action_space = spaces.Box(0, 2), spaces.Discrete(2)

    def look(self):
        self.place = self.place if self.time else 0
        return np.float32([self.place]), {}

    def act(self, move):
        paid, self.place = [0, 3 * (move == 0), 2][self.place], 1 + move
        return paid, self.time > 0


@game()
class Fragile(Rent):
    life = np.inf

    def act(self, sell):
        Fragile.life -= 1
        if Fragile.life < 0:
            raise UserError("The game crashed.")
        return super().act(sell)


@game(max_episode_steps=40)
class Chase(Toy):
    """It pays for pointing at a target that drifts, so each step of delay costs a little."""

    observation_space, action_space = spaces.Box(-1, 1), spaces.Box(-1, 1)

    def look(self):
        self.phase = self.phase + 0.15 if self.time else self.np_random.uniform(0, 7)
        return np.float32([np.sin(self.phase)]), {}

    def act(self, aim):
        return 1 - abs(aim[0] - np.sin(self.phase)), False


@game(max_episode_steps=5)
class Market(Toy):
    """Up to six offers, of which one is bought. It pays its worth less its price."""

    metadata = {"render_modes": [], "picks": {"buy": "offers"}}  # noqa: RUF012
    offer = spaces.Dict(price=spaces.Box(0, 1), worth=spaces.Box(0, 1))
    observation_space = spaces.Dict(offers=spaces.Sequence(offer))
    action_space = spaces.Dict(buy=spaces.Discrete(7, start=-1))

    def look(self):
        self.offers = self.np_random.random((self.np_random.integers(7), 2, 1), "f")
        return {"offers": tuple({"price": a, "worth": b} for a, b in self.offers)}, {}

    def act(self, action):
        assert (action["buy"] < 0) == (len(self.offers) == 0)
        return np.diff(self.offers[action["buy"], :, 0])[0] if len(self.offers) else 0, False


@game(max_episode_steps=5)
class Errand(Toy):
    """A part of what it shows is text."""

    observation_space = spaces.Dict(lamp=spaces.Discrete(2), mission=spaces.Text(9))
    action_space = spaces.Discrete(2)

    def look(self):
        self.lamp = int(self.np_random.integers(2))
        return {"lamp": self.lamp, "mission": "copy it"}, {}

    def act(self, action):
        return action == self.lamp, False


def _blind_pole():
    places = spaces.Box(-5, 5, (2,))
    return TransformObservation(gymnasium.make("CartPole-v1").unwrapped, lambda x: x[::2], places)


gymnasium.register("BlindPole-v0", _blind_pole, max_episode_steps=500, reward_threshold=475)


def collected(game, policy, random, steps):
    explorer = Explorer(game, policy, random)
    return explorer.collect(explorer.noise(steps))
