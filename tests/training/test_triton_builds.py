"""What can be known of the GPU's kernels without a GPU."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.gpu_builds import BUILDS, CAPABILITIES, compile_for, signature

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Triton is made for Linux")


def test_the_engine_in_tritons_interpreter():
    cases = Path(__file__).with_name("test_triton_engine.py")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "not gpu", cases],
        env=os.environ | {"TRITON_INTERPRET": "1"},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize("capability", CAPABILITIES)
@pytest.mark.parametrize("name", ["shuffling", "bpn, 24-32-4", "batches, wider layers"])
def test_a_kernel_compiles_and_fits_its_block(name, capability):
    built = compile_for(BUILDS[name], capability)
    assert built.spilled <= 64  # bytes; none with Triton 3.9, but the version is torch's to choose
    assert built.shared <= 48 * 1024
    # Such loads would not see what the block itself has stored.
    assert not re.search(r"ld\.global\S*\.nc|cp\.async", built.code["ptx"])
    # The interpreter's products are exact whatever is asked for.
    products = [line for line in built.code["ttir"].splitlines() if "tt.dot" in line]
    assert all("tf32x3" in line for line in products)
    assert bool(products) == name.startswith("batches")


@pytest.mark.parametrize("name", ["shuffle", "by_example", "by_batch"])
def test_no_integer_makes_a_launch_compile_again(name):
    from npcbrain.training.engines import triton_kernels

    kernel = getattr(triton_kernels, name)
    integers = {argument for argument, kind in signature(kernel).items() if kind == "i32"}
    assert integers == {each.name for each in kernel.params if each.do_not_specialize}
