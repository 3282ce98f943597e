"""Which device and which engine train a net."""

from __future__ import annotations

from dataclasses import dataclass

import torch

from npcbrain.brain.errors import UserError
from npcbrain.training.settings import Settings

# A step through Lightning takes about a millisecond whatever its size. In that time the fused
# kernel learns about this many rows × weights, so a GPU only pays for larger steps.
# The stacked rule is taken to need a tenth of that time. Neither was measured on a GPU.
GPU_STEP_WORK, GPU_RULE_WORK = 20_000_000, 2_000_000


@dataclass(frozen=True)
class Hardware:
    accelerator: str  # cpu or cuda
    devices: int
    engine: str  # fused, autograd or stacked
    remark: str = ""

    def describe(self) -> str:
        device = "CPU" if self.accelerator == "cpu" else "GPU"
        where = f"the {device}" if self.devices == 1 else f"{self.devices} {device} processes (DDP)"
        return f"the {self.engine} engine on {where}{self.remark}"


def check_gpu(settings: Settings) -> None:
    trainer = settings.trainer
    found = torch.cuda.device_count() if trainer.accelerator in ("gpu", "cuda") else None
    if found is not None and found < trainer.devices:
        reason = f"only {found} CUDA GPUs were found" if found else "no CUDA GPU was found"
        if not torch.backends.cuda.is_built():
            reason += " (this torch is a CPU-only build)"
        raise UserError(
            f"trainer.accelerator=gpu asks for {trainer.devices} GPU{'s' * (trainer.devices > 1)}, "
            f"but {reason}. Use trainer.accelerator=cpu, or install CUDA and its torch."
        )


def choose_hardware(settings: Settings, weights: int, nets: int, trial: bool = False) -> Hardware:
    """For `nets` starts of a net with that many weights."""
    check_gpu(settings)
    engine, trainer, train = settings.train.engine, settings.trainer, settings.train
    devices = 1 if trial else trainer.devices  # Starting processes would outlast a trial.
    gpu, remark = trainer.accelerator in ("gpu", "cuda"), ""
    if trainer.accelerator == "auto" and torch.cuda.device_count() >= devices:
        enough = GPU_RULE_WORK if nets > 1 and settings.suits_stacked_rule else GPU_STEP_WORK
        gpu = engine != "fused" and weights * train.batch_size * nets >= enough
        remark = (
            ""
            if gpu or engine == "fused"
            else ", since the net is small (trainer.accelerator=gpu takes the GPU)"
        )
    obstacle = None
    if gpu:
        obstacle = "runs on the CPU only"
    elif devices > 1:
        obstacle = "makes no gradients for several devices to share"
    elif settings.model.name == "competitive" and not train.is_plain:
        obstacle = "trains a competitive net only with batch_size=1, no momentum and no penalties"
    if engine == "fused" and obstacle:
        raise UserError(f"train.engine=fused {obstacle}. Use train.engine=auto.")
    if engine == "auto":
        engine = "stacked" if gpu and nets > 1 else "autograd" if obstacle else "fused"
    return Hardware("cuda" if gpu else "cpu", devices, engine, remark)
