"""An imported brain in its game. That it copies the graph does not show that it is fed as the
policy was, and only play does."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from npcbrain.brain.brain import Brain
from npcbrain.envs.baselines import measure_baselines
from npcbrain.envs.game import Game
from npcbrain.envs.playing import Episodes, choose_sampling, counting, is_clearly_above, play_within

_EPISODES = (10, 100)  # at least and at most
_STEPS = 20_000  # of one brain, unless the least episodes take more
_CHOOSING = 1 << 30  # Episodes that choose have other seeds than those that are reported.


def _play(game: Game, brain: Brain, episodes: int | None, seed: int) -> Episodes:
    return play_within(game, brain, (episodes, episodes) if episodes else _EPISODES, seed, _STEPS)


def best_wired(game: Game, brains: Sequence[Brain], seed: int) -> int:
    """The first, unless a later one clearly plays better."""
    if len(brains) == 1:
        return 0
    with counting(game, f"trying {len(brains)} ways to wire it"):
        rewards = [_play(game, brain, None, seed + _CHOOSING).rewards for brain in brains]
    best = max(range(len(brains)), key=lambda place: rewards[place].mean())
    return best if is_clearly_above(rewards[best], rewards[0]) else 0


def best_sampled(game: Game, brain: Brain, seed: int) -> Brain:
    with counting(game, "trying draws"):
        return choose_sampling(game, brain, game.filled(_EPISODES[0]), seed + _CHOOSING)


def score(game: Game, brain: Brain, episodes: int | None, seed: int) -> dict[str, Any]:
    """For `metrics.json`."""
    with counting(game, "playing beside baselines"):
        played = _play(game, brain, episodes, seed)
        rules = brain if brain.record.rules else None
        baselines = measure_baselines(game, len(played.rewards), seed, rules=rules)
    summary = played.summary(brain.record.head)
    return {
        "env": game.name,
        **{key: summary[key] for key in ("episodes", "mean_reward", "mean_reward_interval")},
        "baselines": baselines.means,
        "evaluation_steps": game.steps,
        "verdict": baselines.verdict(played),
    }
