"""The forms in which games give an `action_mask`."""

import numpy as np
import pytest
from gymnasium import spaces

from npcbrain import UserError
from npcbrain.envs.spaces import Controls

MOVE, FIRE, AIM = spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(1), spaces.Box(-1, 1)
PER_GROUP = (np.int8([1, 0]), np.int8([0, 1, 1]))


@pytest.mark.parametrize(
    ("space", "given", "flags"),
    [
        (spaces.Discrete(3), (1, 0, 1), [1, 0, 1]),
        (MOVE, [1, 0, 0, 1, 1], [1, 0, 0, 1, 1]),
        (MOVE, PER_GROUP, [1, 0, 0, 1, 1]),
        (spaces.Dict(aim=AIM, fire=FIRE, move=MOVE), {"move": PER_GROUP}, [1, 0, 0, 1, 1, 1, 1]),
        (spaces.Dict(aim=AIM, fire=FIRE), {"fire": [1, 0]}, [0, 1]),
        (spaces.Tuple([AIM, spaces.Discrete(2)]), (None, np.int8([0, 1])), [0, 1, 1]),
    ],
)
def test_a_mask_becomes_a_flag_for_each_output_in_the_heads_order(space, given, flags):
    assert Controls(space).masks([given])[0].tolist() == list(map(bool, flags))


def test_a_mask_of_another_size_is_refused():
    with pytest.raises(UserError, match="has 2 flags where 3 are needed"):
        Controls(spaces.Discrete(3)).masks([[1, 1]])
