"""Many nets of one shape as one model. One tiny net cannot fill a GPU, but thousands can."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from npcbrain.brain.fields import Indices
from npcbrain.training.data import Metrics, TrainingData
from npcbrain.training.engines.autograd import Autograd
from npcbrain.training.models import EVALUATED_VALUES, Dense, Net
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

    def evaluate(self, rows: Mapping[int, Indices]) -> dict[int, Metrics]:
        """Nets that share their rows are evaluated together."""
        sharing: dict[int, list[int]] = {}
        for net in rows:
            sharing.setdefault(id(rows[net]), []).append(net)
        measures: dict[int, Metrics] = {}
        for nets in sharing.values():
            measures.update(zip(nets, self._evaluate(nets, rows[nets[0]]), strict=True))
        return measures

    def _evaluate(self, nets: list[int], rows: Indices) -> list[Metrics]:
        def sums_of(chunk: Indices) -> Tensor:
            x = torch.from_numpy(self.data.features[chunk]).to(self.matrices()[0].device)
            return self.sums(x.expand(len(self.nets), -1, -1))[nets].cpu()

        step = max(1, 4 * EVALUATED_VALUES // (len(self.nets) * max(self.sizes)))
        return self.data.evaluate(sums_of, rows, step)
