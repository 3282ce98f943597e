"""PPO's loss, compiled. `ppo.reference_loss` and autograd are its reference."""

from typing import Any

import numpy as np

from npcbrain.training.engines.simd import kernel

ACTIONS, BUTTONS, AXES = range(3)


@kernel
def judge(
    logits: Any, log_std: Any, sections: Any, batch: Any, terms: Any, out: Any, chances: Any
) -> None:
    """The log chance of each row's decision, less a constant, and the slopes of the loss.

    sections  [sections, 4]: a kind, its first output, its end, and its first result
    batch     open [rows, outputs], taken [rows, results], earlier log chances, and advantages.
              A row whose earlier chance is NaN is simply imitated, with its advantage as weight
    terms     PPO's clip, and the weight of the choices' entropy
    out       the slopes of the logits [rows, padded outputs], and of `log_std`
    """
    open_, taken, earlier, advantages = batch
    clip, bonus = terms
    deltas, spread_slopes = out
    count = len(taken)
    unsure = np.zeros(open_.shape[1], np.float32)  # the entropy's slopes
    precision = np.exp(-log_std)
    spread_slopes[:] = 0
    for row in range(count):
        z, delta, chance = logits[row], deltas[row], 0.0
        for section in range(len(sections)):
            kind, first, end = sections[section, 0], sections[section, 1], sections[section, 2]
            shift = sections[section, 3] - first
            top, summed, entropy = np.float32(-np.inf), np.float32(0.0), np.float32(0.0)
            for j in range(first, end):
                delta[j] = unsure[j] = 0
                if not open_[row, j]:
                    continue
                if kind == ACTIONS:
                    top = max(top, z[j])
                elif kind == BUTTONS:
                    soft = max(z[j], 0.0) + np.log1p(np.exp(-abs(z[j])))
                    down, p = taken[row, j + shift], np.exp(z[j] - soft)
                    chance += down * z[j] - soft
                    delta[j], unsure[j] = down - p, -z[j] * p * (1 - p)
                else:
                    off = (taken[row, j + shift] - z[j]) * precision[j]
                    chance -= 0.5 * off * off + log_std[j]
                    delta[j] = off * precision[j]
            if top > -np.inf:
                for j in range(first, end):
                    if open_[row, j]:
                        delta[j] = np.exp(max(z[j] - top, np.float32(-50.0)))
                        summed += delta[j]
                top += np.log(summed)
                for j in range(first, end):
                    delta[j] /= summed
                    entropy -= delta[j] * (z[j] - top)
                for j in range(first, end):
                    delta[j], unsure[j] = -delta[j], -delta[j] * (z[j] - top + entropy)
                action = first + int(taken[row, first + shift])
                delta[action] += 1
                chance += z[action] - top
        chances[row] = chance

        gain, played = advantages[row], earlier[row] == earlier[row]
        if played:
            ratio = np.exp(min(chance - earlier[row], 20.0))
            gain = 0.0 if (ratio > 1 + clip if gain > 0 else ratio < 1 - clip) else gain * ratio
            if sections[-1, 0] == AXES:
                for j in range(sections[-1, 1], sections[-1, 2]):
                    spread_slopes[j] -= open_[row, j] * gain * ((delta[j] / precision[j]) ** 2 - 1)
        for j in range(len(unsure)):
            delta[j] = -(gain * delta[j] + played * bonus * unsure[j]) / count
    for j in range(len(spread_slopes)):
        spread_slopes[j] /= count
