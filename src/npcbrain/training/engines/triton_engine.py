"""The GPU's engine: a stack of nets of one shape, each learning in its own block of one launch."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from npcbrain.training.data import Array, TrainingData
from npcbrain.training.engines.engine import Engine, shuffled
from npcbrain.training.engines.flat_net import Packing
from npcbrain.training.engines.kernels import WIDE_INPUTS
from npcbrain.training.engines.stacked import Stacked
from npcbrain.training.models import count_weights
from npcbrain.training.settings import Settings
from npcbrain.training.spec import FitSpec

# Past these, one block is slower than autograd on the whole GPU, or runs out of registers.
MOST_WEIGHTS, MOST_STEP_WORK, MOST_OUTPUTS = 250_000, 20_000_000, 128
_LAUNCH_VALUES = 1 << 26  # caps a launch's order of rows, and its weights, at 256 MB each
_HELD_WEIGHTS, _WARP_WEIGHTS = 12_288, 1536  # in the registers of a block, and of one warp
_LAUNCH_NS = 5e8  # A display's driver ends a launch of two seconds, and Ctrl-C waits for it too.
# With more stages, a loop's loads would be moved ahead of the barriers before them.
OPTIONS = {"num_stages": 1, "enable_fp_fusion": True}
_SHARED = ("keep", "optimizer", "batch_size", "schedule", "epochs", "early_stop", "patience")
_HOST_LINES = 128  # Fewer orders are shuffled sooner by the CPU than by a GPU's thread each.


def _kernels() -> Any:
    """Triton is optional, and slow to import."""
    return import_module("npcbrain.training.engines.triton_kernels")


def is_interpreted() -> bool:
    return os.getenv("TRITON_INTERPRET") == "1"


def obstacle(settings: Settings, sizes: Sequence[int]) -> str | None:
    """Why the kernel cannot train this net."""
    weights = count_weights(sizes)
    if settings.model.name not in ("bpn", "mlp"):
        return "trains only bpn and mlp"
    work = weights * settings.train.batch_size
    if weights > MOST_WEIGHTS or work > MOST_STEP_WORK or sizes[-1] > MOST_OUTPUTS:
        return "cannot hold a net or a batch this large"
    return _trouble()


@cache
def _trouble() -> str | None:
    """Triton builds its launcher with the machine's C compiler, so only a launch can tell."""
    if not find_spec("triton"):
        return "needs Triton, which is not installed"
    device = "cpu" if is_interpreted() else "cuda"
    if device == "cuda" and (torch.version.hip or torch.cuda.get_device_capability() < (8, 0)):
        return "needs an NVIDIA GPU of compute capability 8.0 or more"
    try:
        wide, narrow = (torch.ones(2, dtype=t, device=device) for t in (torch.int64, torch.int32))
        arrays = (narrow.clone(), wide, narrow, wide, narrow)
        _kernels().shuffle[(1,)](*arrays, 1, 1, 1, 0, num_warps=1, **OPTIONS)
    except Exception as error:  # from a compiler, a driver or a cache folder
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        return f"could not be started ({reason})"
    return None


def sharing_a_launch(sizes: Sequence[int], specs: Sequence[FitSpec]) -> list[FitSpec]:
    """The first, and those after it that differ only in what each net has for itself."""

    def shared(spec: FitSpec) -> object:
        model, train = spec.settings.model, spec.settings.train
        return model, train.is_plain, spec.trial, [getattr(train, name) for name in _SHARED]

    build, first = Build.of(sizes, specs[0].settings.train.is_plain), shared(specs[0])
    room = _LAUNCH_VALUES // max(len(specs[0].rows), build.packing(sizes).length)
    return [spec for spec in specs if shared(spec) == first][: max(room, 1)]


def _power_of_two(size: int, least: int) -> int:
    return max(1 << (size - 1).bit_length(), least)


class Build(NamedTuple):
    """All that is compiled in."""

    kernel: str
    constants: dict[str, int]
    warps: int

    @classmethod
    def of(cls, sizes: Sequence[int], plain: bool) -> Build:
        if plain and len(sizes) == 3:
            inputs, hidden, outputs = map(_power_of_two, sizes, (4, 32, 4))
            if (held := (inputs + outputs) * hidden) <= _HELD_WEIGHTS:
                constants = {"INPUTS": inputs, "HIDDEN": hidden, "OUTPUTS": outputs}
                return cls("by_example", constants, _power_of_two(-(-held // _WARP_WEIGHTS), 1))
        tile = 64 if max(sizes) > 64 else 32
        return cls("by_batch", {"TILE": tile, "OUTPUTS": _power_of_two(sizes[-1], 32)}, tile // 8)

    def packing(self, sizes: Sequence[int]) -> Packing:
        if tile := self.constants.get("TILE"):
            return Packing(sizes, [-(-size // tile) * tile for size in sizes])
        return Packing(sizes, list(self.constants.values()))


class Triton(Stacked):
    """Its nets may differ in their start, rows, rate, momentum, penalties and clipping."""

    def __init__(self, data: TrainingData, specs: Sequence[FitSpec]) -> None:
        super().__init__(data, specs)
        self.batch = self.settings.train.batch_size
        self.build = build = Build.of(self.sizes, self.settings.train.is_plain)
        self.packing = build.packing(self.sizes)
        if batches := build.kernel == "by_batch":
            update_ns, at_once = (10_000 + 2 * self.packing.length) * -(-self.batch // 32), 100
        else:
            update_ns, at_once = 3000, 1600 // build.warps
        self.moments = list(torch.zeros(2, len(specs), self.packing.length if batches else 1))
        # Guesses on the slow side, for a GPU with room for `at_once` nets.
        updates = max(1, int(_LAUNCH_NS / update_ns / -(-len(specs) // at_once)))
        self.counts = np.array([len(spec.rows) for spec in specs], np.int32)
        self.most_rows = int(self.counts.max())
        self.launch_rows = min(updates * self.batch, self.most_rows)
        self.parts = -(-self.most_rows // self.launch_rows)  # launches per epoch
        room = _LAUNCH_VALUES // (self.most_rows * len(specs))
        self.launch_epochs = max(1, min(updates // -(-self.most_rows // self.batch), room))

    def round_epochs(self) -> int:
        return self.spec.round_epochs(self.spec.epochs)  # An evaluation outlasts many launches.

    def steps(self, epochs: int) -> int:
        return -(-epochs // self.launch_epochs) * self.parts

    def begin_round(self, first_epoch: int, epochs: int, learning: Sequence[bool]) -> None:
        Engine.begin_round(self, first_epoch, epochs, learning)

    def adjust_gradients(self) -> None:
        """The kernel leaves none."""

    def _on_device(self, array: Array) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.features.device)

    def setup(self, device: torch.device, rank: int, processes: int) -> None:
        super().setup(device, rank, processes)
        nets, layout = len(self.specs), self.packing.layout
        width, outputs = int(layout[0, WIDE_INPUTS]), self.build.constants["OUTPUTS"]
        features, targets = (
            torch.nn.functional.pad(table, (0, size - table.shape[1])).contiguous()
            for table, size in ((self.features, width), (self.targets, outputs))
        )
        head = self._head(outputs)
        self.table = (features, targets, self.which, self.weights, self._on_device(head))
        self.packed = torch.zeros(nets, self.packing.length, device=device)
        self.moments = [each.to(device, copy=True) for each in self.moments]
        relu = int(self.settings.model.activation == "relu")
        self.rest: tuple[Any, ...] = (self.packing.length, max(int(head[2].max()) + 1, 0), relu)
        if self.build.kernel == "by_example":
            self.rest += (self.sizes[1],)
        else:
            sgd = [
                (t.momentum, t.weight_decay, t.l1, np.inf if t.is_plain else t.clip or np.inf)
                for t in (spec.settings.train for spec in self.specs)
            ]
            units, batch = width + self.packing.units, min(self.batch, self.most_rows)
            self.rest += (self._on_device(layout.astype(np.int32)), len(layout), units, batch)
            self.rest += (*self.moments, torch.zeros_like(self.packed))
            scratch = torch.zeros(nets, 2, _kernels().ROWS.value, units, device=device)
            self.rest += (scratch, self._on_device(np.array(sgd, np.float32)))
            self.rest += (int(self.settings.train.optimizer == "adam"),)

        distinct = {id(spec.rows): spec.rows for spec in self.specs}
        ends = dict(
            zip(distinct, np.cumsum([len(rows) for rows in distinct.values()]), strict=True)
        )
        starts = np.array([ends[id(spec.rows)] for spec in self.specs], np.int64) - self.counts
        keys = np.array([spec.order_key for spec in self.specs], np.int64)
        rows = np.concatenate([*distinct.values()]).astype(np.int32)
        arrays: list[Array] = [keys, rows, starts, self.counts]
        self.shuffling = list(map(self._on_device, arrays))

    def _head(self, outputs: int) -> Array:
        data, kernels = self.data, _kernels()
        head = np.zeros((4, outputs), np.float32)
        head[:2, : self.sizes[-1]], head[2] = data.gains, kernels.LINEAR.value
        for section in data.sections:
            kind = section.head.activation if data.output == "mixed" else data.output
            if kind in ("sigmoid", "softmax"):
                group = max(head[2].max() + 1, 0)
                head[2, section.outputs] = group if kind == "softmax" else kernels.SIGMOID.value
        head[3] = data.rule == "squared" and data.output == "sigmoid"
        return head

    def _order(self, first_epoch: int, epochs: int) -> Tensor:
        """[nets, epochs, most rows]."""
        shape, lines = (len(self.specs), epochs, self.most_rows), len(self.specs) * epochs
        if lines < _HOST_LINES:
            orders = np.zeros(shape, np.int32)
            for own, spec in zip(orders, self.specs, strict=True):
                own[:, : len(spec.rows)] = shuffled(spec, first_epoch, epochs)
            return self._on_device(orders)
        order, kernels = self.features.new_empty(shape, dtype=torch.int32), _kernels()
        kernels.shuffle[(-(-lines // kernels.LINES.value),)](
            order, *self.shuffling, lines, *shape[1:], first_epoch, num_warps=1, **OPTIONS
        )
        return order

    @torch.no_grad()
    def step(self, index: int) -> None:
        turn, part = divmod(index, self.parts)
        first_epoch = self.first_epoch + turn * self.launch_epochs
        epochs = min(self.launch_epochs, self.first_epoch + self.epochs - first_epoch)
        if not part:
            self.order = self._order(first_epoch, epochs)
        lrs = [spec.settings.train.lr or 0 for spec in self.specs]
        rates = np.outer(lrs, self.spec.shares(first_epoch, epochs)).astype(np.float32)
        counts = np.where(self.learning, self.counts, np.int32(0))
        views = chain.from_iterable(self.packing.views(self.packed))
        pairs = list(zip(views, self.model.parameters(), strict=True))
        for view, parameter in pairs:
            view.copy_(parameter)
        getattr(_kernels(), self.build.kernel)[(len(self.specs),)](
            self.packed,
            *self.table,
            self.order,
            *map(self._on_device, (counts, rates)),
            epochs,
            self.most_rows,
            part * self.launch_rows,
            min((part + 1) * self.launch_rows, self.most_rows),
            *self.rest,
            *([first_epoch] if self.build.kernel == "by_batch" else []),
            **self.build.constants,
            num_warps=self.build.warps,
            **OPTIONS,
        )
        for view, parameter in pairs:
            parameter.copy_(view)
        if self.packed.is_cuda:  # or else a round's launches would all queue ahead of Ctrl-C
            torch.cuda.synchronize(self.packed.device)
