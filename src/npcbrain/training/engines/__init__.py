"""The ways to update weights. They share `Engine`, and give the same net but for rounding."""

from collections.abc import Sequence

from npcbrain.training.data import TrainingData
from npcbrain.training.engines.autograd import Autograd
from npcbrain.training.engines.delta_rule import StackedDeltaRule
from npcbrain.training.engines.engine import Engine
from npcbrain.training.engines.fused import Fused
from npcbrain.training.engines.stacked import Stacked
from npcbrain.training.spec import FitSpec


def make_engine(name: str, data: TrainingData, specs: Sequence[FitSpec]) -> Engine:
    """Only `stacked` takes several specs, which then differ in nothing but their start."""
    if name == "stacked":
        plain = specs[0].settings.suits_stacked_rule and data.output != "mixed"
        return (StackedDeltaRule if plain else Stacked)(data, specs)
    return (Fused if name == "fused" else Autograd)(data, specs)
