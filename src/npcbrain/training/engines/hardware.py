"""Which device and which engine train a net."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice

import torch

from npcbrain.brain.errors import UserError
from npcbrain.training.data import TrainingData
from npcbrain.training.engines import fused, triton_engine
from npcbrain.training.engines.autograd import Autograd
from npcbrain.training.engines.engine import Engine
from npcbrain.training.engines.stacked import Stacked
from npcbrain.training.models import count_weights, layer_sizes
from npcbrain.training.settings import Settings
from npcbrain.training.spec import FitSpec

ENGINES: dict[str, type[Engine]] = {
    "fused": fused.Fused,
    "triton": triton_engine.Triton,
    "stacked": Stacked,
    "autograd": Autograd,
}
# None of these three was measured on a GPU; `scripts/bench gpu` measures the first two.
# A block is no faster than a core, so the kernel pays only for many nets, and for enough work
# (nets × rows × epochs × weights; about ten seconds of a core) to make up for starting CUDA.
GPU_NETS, GPU_WORK = 32, 100_000_000_000
# A step through Lightning takes about a millisecond whatever its size. In that time the fused
# kernel learns about this many rows × weights, so without Triton a GPU only pays for larger steps.
GPU_STEP_WORK = 20_000_000
_FUSED_NETS = 40  # in one Lightning fit
_COPIED_CELLS = 1 << 22  # Steps and dropped inputs copy the table, so a larger one goes alone.


@dataclass(frozen=True)
class Hardware:
    accelerator: str  # cpu or cuda
    devices: int
    engine: str  # fused, triton, autograd or stacked
    remark: str = ""

    def describe(self) -> str:
        device = "CPU" if self.accelerator == "cpu" else "GPU"
        where = f"the {device}" if self.devices == 1 else f"{self.devices} {device} processes (DDP)"
        return f"the {self.engine} engine on {where}{self.remark}"


@cache
def _gpu_fault() -> str | None:
    """torch also counts a GPU whose driver is too old, or that it has no kernels for."""
    try:
        torch.ones(1, device="cuda").add(1).item()
    except Exception as error:  # Its errors have no narrower common class.
        return f"torch cannot start the GPU ({str(error).strip().splitlines()[0]})"
    return None


def check_gpu(settings: Settings) -> None:
    trainer = settings.trainer
    if trainer.accelerator not in ("gpu", "cuda"):
        return
    reason: str | None
    if (found := torch.cuda.device_count()) < trainer.devices:
        reason = f"only {found} CUDA GPUs were found" if found else "no CUDA GPU was found"
        if not torch.backends.cuda.is_built():
            reason += " (this torch is a CPU-only build)"
    else:
        reason = _gpu_fault()
    if reason:
        raise UserError(
            f"trainer.accelerator=gpu with trainer.devices={trainer.devices} cannot run, since "
            f"{reason}. Use trainer.accelerator=cpu, or install CUDA and its torch."
        )


def _stackable(specs: Sequence[FitSpec]) -> list[FitSpec]:
    """The first, and those after it that differ only in their start."""
    rows, settings = specs[0].rows, specs[0].settings
    return [spec for spec in specs if spec.rows is rows and spec.settings == settings]


def _gpu_pays(sizes: Sequence[int], specs: Sequence[FitSpec]) -> bool:
    settings, weights = specs[0].settings, count_weights(sizes)
    if settings.train.engine in ("auto", "triton") and len(specs) >= GPU_NETS:
        launch = triton_engine.sharing_a_launch(sizes, specs)
        work = weights * sum(len(spec.rows) * spec.epochs for spec in launch)
        pays = len(launch) >= GPU_NETS and work >= GPU_WORK
        # Only a GPU that starts can be asked whether it runs Triton.
        if pays and (_gpu_fault() or not triton_engine.obstacle(settings, sizes)):
            return True
    return weights * settings.train.batch_size * len(_stackable(specs)) >= GPU_STEP_WORK


def choose_hardware(
    sizes: Sequence[int], specs: Sequence[FitSpec], pools: bool = False
) -> Hardware:
    """For the first spec, whose net has these sizes, and those that could be fitted with it."""
    settings = specs[0].settings
    check_gpu(settings)
    engine, trainer, train = settings.train.engine, settings.trainer, settings.train
    devices = 1 if specs[0].trial else trainer.devices  # Starting processes would outlast a trial.
    if pools and engine in ("triton", "stacked"):
        raise UserError(f"train.engine={engine} takes no lists or picks. Use train.engine=auto.")
    gpu, remark = trainer.accelerator in ("gpu", "cuda"), ""
    if trainer.accelerator == "auto" and engine != "fused" and torch.cuda.device_count() >= devices:
        gpu = engine == "triton" or (not pools and _gpu_pays(sizes, specs))
        remark = "" if gpu else ", since the net is small (trainer.accelerator=gpu takes the GPU)"
        if gpu and (fault := _gpu_fault()):
            gpu, remark = False, f", since {fault}"

    def obstacle(name: str) -> str | None:
        if devices > 1:
            return "makes no gradients for several devices to share"
        if name == "triton" and pools:
            return "takes no lists or picks"
        if name == "triton":
            runs = gpu or triton_engine.is_interpreted()
            return triton_engine.obstacle(settings, sizes) if runs else "needs a CUDA GPU"
        if settings.model.name == "competitive" and not train.is_plain:
            return "trains a competitive net only with batch_size=1, no momentum and no penalties"
        return "runs on the CPU only" if gpu else None

    if engine in ("fused", "triton") and (reason := obstacle(engine)):
        raise UserError(f"train.engine={engine} {reason}. Use train.engine=auto.")
    if engine == "auto":
        engine = "triton" if gpu else "fused"
        if reason := obstacle(engine):
            engine = "stacked" if gpu and _stackable(specs)[1:] and not pools else "autograd"
            remark = f", since the faster triton engine {reason}" if gpu else remark
    return Hardware("cuda" if gpu else "cpu", devices, engine, remark)


def fitted_together(engine: str, data: TrainingData, specs: Sequence[FitSpec]) -> Sequence[FitSpec]:
    """The first spec, and those after it that share its Lightning fit."""
    first = specs[0]
    if engine == "triton":
        return triton_engine.sharing_a_launch(layer_sizes(data, first.settings), specs)
    if engine == "stacked":
        return _stackable(specs)

    # A restart may not be needed, since the one before it may fit every row.
    if engine == "autograd" or first.least_error is not None:
        return [first]

    def shared(spec: FitSpec) -> object:
        length = fused.round_epochs(layer_sizes(data, spec.settings), spec)
        return spec.epochs, length, spec.columns if data.features.size > _COPIED_CELLS else None

    wanted = shared(first)
    return list(islice((spec for spec in specs if shared(spec) == wanted), _FUSED_NETS))
