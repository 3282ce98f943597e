"""The ways to update weights. They share `Engine`, and give the same net but for rounding."""

from collections.abc import Sequence

from npcbrain.training.data import TrainingData
from npcbrain.training.engines.autograd import Autograd
from npcbrain.training.engines.delta_rule import StackedDeltaRule
from npcbrain.training.engines.engine import Engine
from npcbrain.training.engines.fused import Fused
from npcbrain.training.engines.stacked import Stacked
from npcbrain.training.engines.triton_engine import Triton
from npcbrain.training.engines.workers import Workers
from npcbrain.training.spec import FitSpec


def make_engine(
    name: str, data: TrainingData, specs: Sequence[FitSpec], workers: Workers | None = None
) -> Engine:
    """`hardware.fitted_together` tells which specs each can take at once."""
    if name == "fused":
        return Fused(data, specs, workers)
    if name == "triton":
        return Triton(data, specs)
    if name == "stacked":
        plain = specs[0].settings.suits_stacked_rule and data.output != "mixed"
        return (StackedDeltaRule if plain else Stacked)(data, specs)
    return Autograd(data, specs)
