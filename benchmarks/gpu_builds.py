"""Compiles the GPU's kernels with no GPU, and reads what they would need on one."""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from npcbrain.training.engines.triton_engine import OPTIONS, Build

CAPABILITIES = (80, 90)  # A100 and H100
BUILDS = {
    "shuffling": Build("shuffle", {}, 1),
    "bpn, 24-32-4": Build.of([24, 32, 4], plain=True),
    "bpn, 64-128-16": Build.of([64, 128, 16], plain=True),
    "batches, layers up to 64": Build.of([24, 32, 4], plain=False),
    "batches, wider layers": Build.of([16, 256, 128, 26], plain=False),
    "batches, 128 outputs": Build.of([16, 256, 128], plain=False),
}
_POINTERS = {
    "*fp32": "weights features targets row_weights head rates velocities mean_squares gradients "
    "scratch sgd",
    "*i32": "which order counts layout rows",
    "*i64": "keys starts",
}


class Compiled(NamedTuple):
    registers: int  # per thread
    spilled: int  # bytes per thread
    shared: int  # bytes per block
    seconds: float  # of CPU time, to compile
    code: dict[str, Any]  # by stage, such as "ptx"


def signature(kernel: Any) -> dict[str, str]:
    kinds = {name: kind for kind, names in _POINTERS.items() for name in names.split()}
    return {n: "constexpr" if n.isupper() else kinds.get(n, "i32") for n in kernel.arg_names}


def compile_for(build: Build, capability: int) -> Compiled:
    """As a launch would, whose tensors begin at multiples of 16 bytes."""
    import triton
    from triton.backends.compiler import GPUTarget

    from npcbrain.training.engines import triton_kernels

    kernel = getattr(triton_kernels, build.kernel)
    kinds = signature(kernel)
    pointers = [index for index, kind in enumerate(kinds.values()) if kind.startswith("*")]
    aligned = {(index,): [["tt.divisibility", 16]] for index in pointers}
    with tempfile.TemporaryDirectory() as folder, triton.knobs.cache.scope():
        triton.knobs.cache.dir, began = folder, sum(os.times()[:4])
        built = triton.compile(
            triton.compiler.ASTSource(kernel, kinds, build.constants, aligned),
            GPUTarget("cuda", capability, 32),
            {"num_warps": build.warps, **OPTIONS},
        )
        seconds = sum(os.times()[:4]) - began
        (file := Path(folder) / "kernel.cubin").write_bytes(built.asm["cubin"])
        tool = triton.knobs.nvidia.cuobjdump.path
        usage = subprocess.check_output([tool, "--dump-resource-usage", file], text=True)
    registers, stack = (int(re.findall(rf"{name}:(\d+)", usage)[0]) for name in ("REG", "STACK"))
    return Compiled(registers, stack, built.metadata.shared, seconds, dict(built.asm))


def main(argv: list[str]) -> None:
    argparse.ArgumentParser(prog="scripts/bench builds", description=__doc__).parse_args(argv)
    print(f"Each cell is for {' / '.join(f'sm_{each}' for each in CAPABILITIES)}.\n")
    print("| kernel | threads | registers | spilled, bytes | shared, bytes | compiling, CPU s |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, build in BUILDS.items():
        columns = zip(*(compile_for(build, each)[:4] for each in CAPABILITIES), strict=True)
        cells = [" / ".join(f"{round(value, 1):,}" for value in column) for column in columns]
        print(f"| {name} | {32 * build.warps} | {' | '.join(cells)} |", flush=True)
