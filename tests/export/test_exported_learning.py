from dataclasses import replace

import numpy as np
import pytest
from export_brains import (
    NPC_STATES,
    SAMPLES,
    brain,
    every_kind,
    npc,
    plain,
    renamed,
    trained_npc,
    with_weights,
)
from export_runtimes import BY_NAME, SOURCES, runtime, trial

from npcbrain import Brain
from npcbrain.brain.heads import Button, ButtonsHead
from npcbrain.brain.inputs import Input
from npcbrain.export import render
from npcbrain.export.table import with_layers

# After M. Tim Jones, AI Application Programming, 2nd ed. A row is a unit's weights, then its bias.
# The first bias is published as a weight on a constant input of -1.
BEFORE = [[1, 0.5, -1], [-1, 2, 1]], [[1.5, -1, 1]]
PUBLISHED = [[1, 0.514105, -0.985895], [-1, 1.99819, 0.998192]], [[1.51511, -0.961885, 1.04001]]
STUBBORN = (2, 0, 0, 0)  # no gun


def worked_example():
    inputs = tuple(Input(name=name, type="float", min=0, max=1) for name in ("u1", "u2"))
    record = brain("worked", inputs, ButtonsHead(buttons=[Button(name="u5")]), [(2, "sigmoid")])
    return with_weights(record, *BEFORE)


def table(record):
    return np.frombuffer(render(record, "c", learn=True)[f"{record.name}.weights"], "<f4")


@pytest.fixture(scope="module", params=SOURCES)
def learned(request):
    """By name, each trial and its answers. One build serves all."""

    def steps(record, rows=(), states=None, loaded=None):
        made = trial(record, BY_NAME[request.param].target, 40, learn=True)
        made = replace(made, steps=np.array(rows, float))
        if states is not None:
            count = len(states)
            allowed, options = made.allowed[:count] | True, made.options[:count] * 0
            made = replace(made, states=np.array(states, float), allowed=allowed, options=options)
        return made if loaded is None else replace(made, loaded=np.array(loaded, float))

    def loading(name, numbers):
        return steps(npc(name), states=NPC_STATES, loaded=numbers)

    coward = [(*state, 3, 0.5) for state in NPC_STATES] * 20
    _, deep, *_ = every_kind()
    wild = [(1, 1, 1, 50, 1, 7, k % 5, 1e30) for k in range(20)]
    trials = [
        steps(worked_example(), [(0, 1, 1, 0.5)], [(0, 1)]),
        steps(renamed(trained_npc(), "coward"), coward, NPC_STATES),
        steps(npc("stubborn"), [(*STUBBORN, 0, 5)] * 500, [STUBBORN]),
        steps(renamed(deep, "diverged"), wild),
        steps(npc("nan"), [(2, np.nan, 1, 1, 0, 0.5), (2, 0, 1, 1, 0, np.nan)]),
        loading("retrained", table(trained_npc())),
        loading("saved", np.fromfile(SAMPLES / "npc_decision.weights", "<f4")),
        loading("other", table(plain("other", 4, [(8, "sigmoid")], 4))),
        loading("damaged", [np.inf, *table(npc())[1:]]),
    ]
    answers = runtime(request.param).run(trials)
    return {t.build.record.name: (t, a) for t, a in zip(trials, answers, strict=True)}


def test_the_worked_example_gives_the_published_weights(learned):
    _, answers = learned["worked"]
    layers = with_layers(worked_example(), answers.table).layers
    for layer, published in zip(layers, PUBLISHED, strict=True):
        np.testing.assert_allclose(np.column_stack(layer.arrays()), published, rtol=1e-5)
    assert answers.scores.item() == pytest.approx(0.669516, rel=1e-5)


def test_one_character_learns_and_the_others_stay_as_trained(learned):
    _, answers = learned["coward"]
    assert (answers.varied == 3).all()
    assert (answers.plain[:, 0] == Brain(trained_npc()).decide_many(NPC_STATES).outputs).all()


def test_no_amount_of_learning_makes_it_shoot_without_a_gun(learned):
    _, answers = learned["stubborn"]
    assert answers.scores[0, 0] > 0.95
    assert answers.varied.item() == 3


def test_rules_hold_even_when_learning_diverges(learned):
    made, answers = learned["diverged"]
    assert not np.abs(answers.table).max() < 1e20
    permitted = Brain(made.build.record).decide_many(made.states).permitted
    assert np.take_along_axis(permitted, answers.varied.astype(int), axis=1).all()


def test_a_nan_teaches_nothing(learned):
    made, answers = learned["nan"]
    np.testing.assert_allclose(answers.table, made.loaded, rtol=1e-7)


def test_a_retrained_brain_is_loaded_without_recompiling(learned):
    _, answers = learned["retrained"]
    wanted = Brain(trained_npc()).decide_many(NPC_STATES).outputs
    assert answers.fitted
    assert (answers.varied[:, 0] == wanted).all()
    assert (answers.plain[:, 0] != wanted).any()


def test_weights_saved_by_version_1_still_load(learned, npc_table):
    _, answers = learned["saved"]
    rows = np.loadtxt(npc_table, int, delimiter=",", skiprows=1).tolist()
    assert answers.fitted
    taken = dict(zip(NPC_STATES, answers.varied[:, 0], strict=True))
    assert [taken[tuple(row[:4])] for row in rows] == [row[4:].index(1) for row in rows]


@pytest.mark.parametrize("name", ["other", "damaged"])
def test_weights_that_do_not_fit_are_refused(learned, name):
    _, answers = learned[name]
    assert not answers.fitted
    assert (answers.varied == answers.plain).all()
