"""Many nets of one shape as one model. One tiny net cannot fill a GPU, but thousands can."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from npcbrain.training.data import TrainingData
from npcbrain.training.engines.autograd import Autograd
from npcbrain.training.models import Dense, Net
from npcbrain.training.spec import FitSpec


class Stack(nn.Module):
    """Each parameter gains a first dimension: the net that it belongs to."""

    def __init__(self, nets: Sequence[Net]) -> None:
        super().__init__()
        stacked, _ = torch.func.stack_module_state(list(nets))
        self.names = list(stacked)
        self.stacked = nn.ParameterList(nn.Parameter(value.detach()) for value in stacked.values())
        # A plain list, so their own parameters are neither moved nor trained.
        self.nets = list(nets)

    def _one(self, values: list[Tensor], x: Tensor, logits: bool) -> Tensor:
        parameters = dict(zip(self.names, values, strict=True))
        result: Tensor = torch.func.functional_call(self.nets[0], parameters, (x, logits))
        return result

    def forward(self, x: Tensor, logits: bool = False) -> Tensor:
        """[nets, rows, inputs] → [nets, rows, units]: each net sees its own rows."""
        result: Tensor = torch.vmap(self._one, in_dims=(0, 0, None))(list(self.stacked), x, logits)
        return result


class Stacked(Autograd):
    """Autograd on a stack."""

    def __init__(self, data: TrainingData, specs: Sequence[FitSpec]) -> None:
        super().__init__(data, specs)
        self.model = Stack(self.nets)

    def matrices(self) -> list[nn.Parameter]:
        return [parameter for parameter in self.model.parameters() if parameter.ndim == 3]

    def sums(self, x: Tensor) -> Tensor:
        sums: Tensor = self.model(x, logits=True)
        return sums

    def dense(self, nets: Sequence[int]) -> list[Dense]:
        values = [value.detach().cpu() for value in self.model.parameters()]
        for net in nets:
            for parameter, value in zip(self.nets[net].parameters(), values, strict=True):
                parameter.detach().copy_(value[net])
        return super().dense(nets)
