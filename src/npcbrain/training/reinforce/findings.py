"""What a run of play has to tell of its brain: where it goes, and warnings."""

from __future__ import annotations

import numpy as np

from npcbrain.audit.coverage import state_groups
from npcbrain.brain.brain import Brain
from npcbrain.brain.dice import SIDES
from npcbrain.brain.errors import listing
from npcbrain.brain.examples import Examples
from npcbrain.brain.fields import Floats
from npcbrain.brain.heads import output_rules, result_names
from npcbrain.brain.record import Record
from npcbrain.envs.playing import Episodes
from npcbrain.results import Played

_VISITS = 20_000  # distinct states that are kept for the audit
_PASS_THE_MASK = (
    "Pass the mask as `allowed` in the game, or state it as `requires` in a task and train again."
)


def visits(brain: Brain, states: Floats) -> Examples:
    """The states that play visits stand in for a table's rows, with the brain's own decisions."""
    groups = state_groups(states)
    firsts = np.sort(np.unique(groups, return_index=True)[1])
    rows = firsts[np.linspace(0, len(firsts) - 1, min(len(firsts), _VISITS)).round().astype(int)]
    inputs, decided = brain.record.inputs, brain.decide_many(states[rows])
    codes = states[rows][:, [n for n, spec in enumerate(inputs) if spec.values]]
    rows, targets = (part[~(codes < 0).any(axis=1)] for part in (rows, decided.outputs))
    counts = np.bincount(groups)[groups[rows]]
    label = brain.record.table.target
    return Examples(
        states=states[rows],
        targets=targets if targets.dtype.kind != "f" else targets.astype(np.float32),
        counts=counts,
        weights=counts.astype(np.float32),
        files=np.zeros(len(rows), np.int64),
        lines=rows + 1,
        held_out=np.zeros(len(rows), bool),
        file_names=("play",),
        columns=(*brain.input_names, *([label] if label else result_names(brain.record.head))),
        label_column=label,
        distinct=len(firsts),
    )


def lost_rules(record: Record, earlier: Record | None) -> list[str]:
    kept = {rule.text for rule in record.rules}
    rules = earlier.model_copy(update={"rows": None, "guards": ()}).rules if earlier else []
    lost = dict.fromkeys(rule.text for rule in rules if rule.text not in kept)
    return [f"The task lacks these rules of the earlier brain: {listing(lost)}."] if lost else []


def mask_warnings(brain: Brain, played: Episodes, masked: bool) -> list[str]:
    record = brain.record
    if not masked:
        return []
    # What is drawn differs from the likeliest decision with no mask too.
    if record.sample or (record.has_chances and not any(output_rules(record.head))):
        return [f"It was trained within the game's action_mask. {_PASS_THE_MASK}"]
    alone = brain.decide_many(played.states)
    differs = ~np.isclose(alone.outputs.reshape(played.results.shape), played.results)
    share = (differs.any(axis=1) & ~(alone.chances % SIDES).any(axis=1)).mean()
    warning = f"Without the game's action_mask, {share:.1%} of its decisions would be forbidden."
    return [f"{warning} {_PASS_THE_MASK}"] if share else []


def reward_warnings(result: Played) -> list[str]:
    found, reward, threshold = [], result.mean_reward, result.threshold
    assert reward is not None
    ends = result.mean_reward_interval or [reward]
    if threshold is not None and ends[-1] < threshold:
        found.append(
            f"The mean reward of {reward:.4g} is below the game's threshold of {threshold:g}. "
            "Resume with more train.steps, or try another seed."
        )
    if result.net_share == 0:
        found.append(
            "The rows decided every step, so the net had nothing to learn. Leave a choice open "
            "with a cell such as shoot/chase or ?."
        )
    elif result.mean_reward_before is not None and result.steps and not result.kept_steps:
        found.append(
            "Play found nothing better, so the brain decides as it did. Lower train.anchor."
        )
    if levels := result.levels:
        gaps = np.diff([level.mean_reward or 0 for level in levels])
        if gaps.min() <= 0.5 * gaps.mean():
            rewards = listing(f"{level.name} {level.mean_reward:.4g}" for level in levels)
            found.append(
                f"The levels are not evenly spaced ({rewards}). In this game a delay changes the "
                "reward too little, or too suddenly."
            )
    curve = [x for x in result.reward_curves["exploring"] if x is not None]
    if result.verdict and result.axes and curve:
        floor = max(result.baselines.values())
        if reward < floor and max(curve) - floor > abs(floor):
            found.append(
                f"With the noise of exploring its reward reached {max(curve):.4g}, so without any "
                "it probably gets stuck. Add noise to its axes in the game, or end an episode and "
                "start afresh when it makes no headway."
            )
    if len(curve) > 1 and len({*curve, reward}) == 1:
        found.append(
            f"Every episode had the reward {reward:g}, so there was nothing to learn from. Reward "
            "the steps towards the goal, or start from a taught brain with from=."
        )
    return found
