"""When a run stops, and which brain it keeps."""

import numpy as np
import pytest

from npcbrain.envs.playing import margin
from npcbrain.training.reinforce.history import PlayHistory


def stop(reward_after, threshold=None, noise=5):
    """The steps after which a run with this curve ends, and those of the brain that it keeps."""
    history, random = PlayHistory(choices=1), np.random.default_rng(0)
    luck = random.normal(0, noise, 16)
    while not history.stopped(None, threshold):
        history.steps += history.round_steps
        history.add_round(reward_after(history.steps) + random.normal(0, noise, 50))
        if history.add_trial(reward_after(history.steps) + luck):
            history.kept, history.kept_steps = "a brain", history.steps
    return history.steps, history.kept_steps


def test_a_run_goes_on_while_it_gains_and_keeps_the_brain_from_before_a_collapse():
    steps, kept = stop(lambda steps: steps / 1000 if steps < 300_000 else 0)
    assert 250_000 < kept < 300_000 and 1.5 * kept <= steps < 2 * kept


def test_a_run_waits_longer_where_it_has_found_nothing_or_more_is_known_to_be_possible():
    def early(steps):
        return min(steps / 300, 100)

    assert stop(early)[0] < 120_000
    assert 500_000 < stop(early, threshold=200)[0] < 700_000
    assert 500_000 < stop(lambda steps: 0)[0] < 700_000


def test_a_threshold_just_above_the_best_play_is_not_waited_for():
    def taxi(steps):
        return min(steps / 400 - 200, 7.93)

    assert stop(taxi, threshold=8, noise=0.1)[0] < 200_000 < stop(taxi, 20, noise=0.1)[0] / 2


def test_a_rise_that_hides_in_the_noise_of_single_rounds_is_no_plateau():
    def slow(steps):
        return min(steps / 200, 100) + min(steps, 600_000) / 4000

    assert stop(slow, noise=100)[0] > 500_000


def test_a_run_waits_for_a_trial_and_longer_for_a_brain_that_needs_its_noise():
    def steps_until_it_stops(greedy):
        history, luck = PlayHistory(choices=1), np.random.default_rng(0).normal(0, 5, 16)
        while not history.stopped(None, None):
            history.steps += history.round_steps
            history.add_round(min(history.steps / 300, 100) + luck)
            history.kept = "a brain"
            if history.steps > 200_000:
                history.add_trial(greedy + luck)
        return history.steps

    assert 200_000 < steps_until_it_stops(100) < 300_000 and steps_until_it_stops(-200) > 500_000


def test_the_interval_is_students():
    """With 3 degrees of freedom, a table of t has 3.182."""
    assert margin(np.array([-1.0, -1, 1, 1])) == pytest.approx(3.182 / 3**0.5, 1e-3)
