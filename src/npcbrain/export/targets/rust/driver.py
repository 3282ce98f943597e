"""Running the Rust export, as a `no_std` library that a driver calls."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from npcbrain.export.build import Build
from npcbrain.export.verify.runtime import Runtime, call, write_driver

RUSTC = ("--edition", "2021", "-D", "warnings")


def run_rust(compiler: str, folder: Path, builds: Sequence[Build]) -> None:
    """Unoptimised, so that an integer that overflows stops it."""
    modules = (f'#[path = "{b.symbol}.rs"]\npub mod brain{n};\n' for n, b in enumerate(builds))
    (folder / "verify-library.rs").write_text("#![no_std]\n" + "".join(modules))
    library = ["--crate-type", "rlib", "--crate-name", "brains", "verify-library.rs"]
    call([compiler, *RUSTC, *library], folder)
    source = write_driver("rust/driver.rs", folder, builds)
    call(
        [compiler, *RUSTC[:2], "--extern", "brains=libbrains.rlib", source, "-o", "run.exe"], folder
    )
    call([str(folder / "run.exe")], folder)


RUNTIMES = (Runtime("rustc", "rust", partial(run_rust, "rustc"), ("rustc",), "Install Rust."),)
