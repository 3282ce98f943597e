"""The brain of a run of play in fresh episodes, beside baselines and what it began as."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from npcbrain.audit.changes import changes_in
from npcbrain.brain.brain import Brain
from npcbrain.brain.examples import Examples
from npcbrain.envs.baselines import measure_baselines
from npcbrain.envs.playing import Episodes, is_clearly_above, play_within, with_sampling
from npcbrain.envs.wiring import Wiring
from npcbrain.results import Played
from npcbrain.training.imitation import agreement
from npcbrain.training.reinforce.findings import lost_rules, mask_warnings, visits
from npcbrain.training.reinforce.hidden_state import memory_warnings
from npcbrain.training.reinforce.history import LEAST_BASELINE_STEPS
from npcbrain.training.reinforce.module import PlayModule

EPISODES = (10, 100)  # that measure the saved brain: at least, and at most
_TABLE_EPISODES = (10, 2000)  # A table leaves less to gain, which takes more episodes to see.
_LEAST_STEPS = 10_000  # of those episodes together
_BASELINE_STEPS = 40_000  # at most, of what the trials have left
_SHOWN = 10  # changed decisions


def scoring_steps(module: PlayModule) -> float:
    return max(module.history.steps / 8, _LEAST_STEPS)


def _episodes(module: PlayModule) -> tuple[int, int]:
    return _TABLE_EPISODES if module.start.table or module.start.record.rows else EPISODES


def final_score(module: PlayModule, brain: Brain) -> tuple[Brain, Episodes]:
    """The episodes that picked the brain flatter it, so these are others. One that has had no
    trial, and played clearly better while it explored, is also scored with drawn choices."""
    how = _episodes(module), module.settings.first_episode("score"), scoring_steps(module)
    played = play_within(module.game, brain, *how)
    promising = is_clearly_above(np.array(module.history.kept_exploring), played.rewards)
    if promising and module.may_choose_sampling and not brain.record.sample:
        drawing = with_sampling(brain, True)
        drawn = play_within(module.game, drawing, *how)
        if is_clearly_above(drawn.rewards, played.rewards):
            return drawing, drawn
    return brain, played


def assess(module: PlayModule, brain: Brain, played: Episodes) -> tuple[Played, Examples]:
    """The result, and the states that the brain has visited in what it has `played`."""
    game, history, start, settings = module.game, module.history, module.start, module.settings
    record, seed, examples = (
        brain.record,
        settings.first_episode("score"),
        visits(brain, played.states),
    )
    result = Played(
        env=game.name,
        engine="autograd" if settings.train.engine == "autograd" else "fused",
        learner=module.learner.name,
        against=game.against,
        envs=game.count,
        steps=history.steps,
        trial_steps=history.trial_steps,
        updates=module.learner.policy.actor.updates,
        stopped=module.stopped,
        threshold=game.threshold,
        kept_steps=history.kept_steps,
        **played.summary(record.head),
        sample=record.sample,
        mean_reward_before=None,
        reward_curves=history.curves,
        warnings=lost_rules(record, start.earlier) + mask_warnings(brain, played, game.has_masked),
    )
    if game.threshold is None or played.mean < game.threshold:
        result.warnings += memory_warnings(record, played)
    if record.rows and history.steps:
        result.net_share = history.choices / history.steps

    # A table's net is worth having only if it beats the fixed choices, and that takes as many
    # episodes of those. Otherwise what the trials have left must do, with room to overshoot.
    spare = min(0.9 * history.unspent_steps, _BASELINE_STEPS)
    if start.table or record.rows:
        spare = 2 * scoring_steps(module)
    end, before = game.steps + spare, played
    if first := start.table or start.earlier:
        taught, count = Brain(first), len(played.lengths)
        parts = ("sample", "head", "always", "rows", "memory", "out_of_range")
        is_alike = all(getattr(first, part) == getattr(record, part) for part in parts)
        if history.kept_steps or record.guards or not is_alike:
            before = play_within(game, taught, (min(EPISODES[0], count), count), seed, spare / 2)
        result.mean_reward_before = before.mean
        result.changes = changes_in(brain, taught, examples.states, _SHOWN)
        result.warnings += Wiring(first, game).guesses
        if start.table and start.earlier:
            result.agreement = agreement(taught, Brain(start.earlier), before.states)
    steps = max(end - game.steps, LEAST_BASELINE_STEPS)
    rules, most = module.learner.policy.rules, _episodes(module)[1]
    baselines = measure_baselines(game, most, seed, steps, rules, module.random_play, played)
    baselines = replace(baselines, table=before if start.table else None)
    result.verdict, result.baselines = baselines.verdict(played), baselines.means
    result.baselines_cut_at = {name: own.cut_at for name, own in baselines.played.items()}
    result.constant_choice = baselines.choice
    return result, examples
