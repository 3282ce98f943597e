import itertools
from fractions import Fraction

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import npcbrain
from npcbrain.nets.bpn import BPN, half_sum_of_squares
from npcbrain.nets.competitive import CompetitiveNet, winner_loss
from npcbrain.training.reporting import worked_example

# M. Tim Jones, AI Application Programming, 2nd ed.: the first pass, δ5 to δ3, the new weights and
# the second pass.
PUBLISHED = [
    *(0.377541, 0.952574, 0.648793, 0.0616733),
    *(0.080026, -0.00361531, 0.0282096),
    *(1.0, 0.514105, 0.985895, -1.0, 1.99819, 0.998192, 1.51511, -0.961885, 1.04001),
    *(0.384193, 0.952411, 0.669516, 0.0546099),
]
ALL_32 = list(itertools.product([0, 1], repeat=5))


@pytest.mark.parametrize(
    ("override", "engine"),
    [
        ("seed=0", "autograd"),
        ("train.engine=fused", "fused"),
        pytest.param("trainer.accelerator=gpu", "triton", marks=pytest.mark.gpu),
    ],
)
def test_the_worked_example_gives_the_published_figures(tmp_path, override, engine):
    run = npcbrain.train(None, ["task=worked_example", override], tmp_path)
    figures = worked_example.figures(run.brain.record)
    assert list(figures.values()) == pytest.approx(PUBLISHED, rel=1e-5)
    assert (run.metrics["updates"], run.metrics["engine"]) == (1, engine)
    losses = [run.metrics["loss_before"], run.metrics["loss_after"]]
    assert losses == pytest.approx([PUBLISHED[3], PUBLISHED[-1]], rel=1e-5)


@given(st.lists(st.integers(1, 6), min_size=2, max_size=5), st.integers(0, 10**6))
def test_an_sgd_step_is_the_delta_rule(sizes, seed):
    torch.manual_seed(seed)
    net, x, target = BPN(sizes).double(), torch.randn(sizes[0]), torch.rand(sizes[-1])
    layers = [np.column_stack([w.numpy(), b.numpy()]) for w, b in net.dense()]
    values = [np.append(x.numpy(), 1)]
    for layer in layers:
        values.append(np.append(1 / (1 + np.exp(-layer @ values[-1])), 1))
    error, wanted = target.numpy() - values[-1][:-1], []
    for layer, below, above in zip(layers[::-1], values[-2::-1], values[:0:-1], strict=True):
        delta = error * above[:-1] * (1 - above[:-1])
        wanted.insert(0, layer + 0.5 * np.outer(delta, below))
        error = delta @ layer[:, :-1]

    optimiser = torch.optim.SGD(net.parameters(), lr=0.5)
    half_sum_of_squares(net(x.double()), target.double()).backward()
    optimiser.step()
    for (weights, bias), layer in zip(net.dense(), wanted, strict=True):
        assert np.column_stack([weights.numpy(), bias.numpy()]) == pytest.approx(layer, abs=1e-12)


def test_a_wrong_winner_moves_away_and_the_right_unit_closer():
    net, x = CompetitiveNet(2, 3), torch.tensor([1.0, 2.0])
    net.load_dense([(torch.tensor([[0.0, 0], [1, 1], [0, 1]]), torch.zeros(3))])
    winner_loss(net(x), torch.tensor([1.0, 0, 0]), margin=0).backward()
    torch.optim.SGD(net.parameters(), lr=0.5).step()
    assert net.weight.tolist() == [[0.5, 1], [0.5, 0], [0, 1]]
    assert net.bias.tolist() == [0.5, -0.5, 0]


def test_with_several_units_the_nearest_prototype_wins():
    torch.manual_seed(0)
    net, prototypes, x = CompetitiveNet(4, 3, 5), torch.randn(15, 4), torch.randn(200, 4)
    net.load_dense([(prototypes, torch.zeros(15))])
    assert net(x).argmax(dim=1).tolist() == torch.cdist(x, prototypes).argmin(dim=1).tolist()


@pytest.mark.parametrize(
    ("weights", "threshold"),
    [("1 2 3 4 5", "7"), ("0.1 0.2 0.3 0.15 0.25", "0.3"), ("0.7 -0.1 0.6 1.1 0.2", "1.3")],
)
def test_a_risk_is_acceptable_strictly_above_the_threshold(tmp_path, weights, threshold):
    sums = [np.dot(list(map(Fraction, weights.split())), state) for state in ALL_32]
    assert Fraction(threshold) in sums
    wanted = [total > Fraction(threshold) for total in sums]

    inputs = ", ".join(f"enemy{n}: {{type: bool}}" for n in range(5))
    (tmp_path / "risk.yaml").write_text(f"inputs: {{{inputs}}}\nactions: [go, stay]\naccept: go")
    by_hand = [f"model.weights=[{weights.replace(' ', ',')}]", f"model.threshold={threshold}"]
    brain = npcbrain.train(tmp_path / "risk.yaml", ["model=risk", *by_hand], tmp_path / "run").brain
    assert [brain.decide(state).action == "go" for state in ALL_32] == wanted


def test_a_risk_neuron_learns_the_chance_of_winning_from_outcomes(tmp_path):
    random, weights = np.random.default_rng(0), np.array([0.5, 1, 2, 3, 1.5])
    states = random.integers(0, 2, (8000, 5))
    won = random.random(8000) < 1 / (1 + np.exp(4 - states @ weights))
    np.savetxt(tmp_path / "fights.csv", np.column_stack([states, won]), "%d", ",")
    brain = npcbrain.train(tmp_path / "fights.csv", ["model=risk"], tmp_path / "run").brain
    chances = [brain.decide(state).scores["1"] for state in ALL_32]
    assert chances == pytest.approx(1 / (1 + np.exp(4 - np.array(ALL_32) @ weights)), abs=0.06)
