"""The ways to update weights. They share `Engine`, and give the same net but for rounding."""

from collections.abc import Sequence

from npcbrain.training.data import TrainingData
from npcbrain.training.engines.autograd import Autograd
from npcbrain.training.engines.engine import Engine
from npcbrain.training.engines.fused import Fused
from npcbrain.training.engines.stacked import Stacked
from npcbrain.training.engines.triton_engine import Triton
from npcbrain.training.spec import FitSpec


def make_engine(name: str, data: TrainingData, specs: Sequence[FitSpec]) -> Engine:
    engine = {"fused": Fused, "triton": Triton, "stacked": Stacked, "autograd": Autograd}[name]
    return engine(data, specs)  # type: ignore[abstract, unused-ignore]
