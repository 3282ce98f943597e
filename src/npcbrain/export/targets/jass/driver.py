"""JASS's driver. No interpreter of the game's is to be had, so this uses the simulator."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from npcbrain.brain.fields import Doubles
from npcbrain.export import names
from npcbrain.export.build import Build
from npcbrain.export.targets.jass import operations
from npcbrain.export.targets.jass.machine import Machine
from npcbrain.export.targets.jass.parser import JassError
from npcbrain.export.verify.runtime import RunError, Runtime
from npcbrain.export.verify.trial import read_cases


def run(folder: Path, builds: Sequence[Build]) -> None:
    answers = []
    for build, cases in zip(
        builds, read_cases(builds, np.fromfile(folder / "in.bin")), strict=True
    ):
        source = (folder / f"{build.symbol}.j").read_text(encoding="utf-8")
        try:
            answers.append(_answer(build, Machine(source, len(cases[0])), *cases[:3]))
        except JassError as error:
            raise RunError(f"{build.symbol}.j: {error}") from None
    np.concatenate(answers).tofile(folder / "out.bin")


def _answer(
    build: Build, machine: Machine, states: Doubles, allowed: Doubles, options: Doubles
) -> Doubles:
    prefix, count = names.pascal(build.symbol) + "_", len(build.output_names)

    def decide(function: str, *arguments: Doubles) -> Doubles:
        action = machine.call(prefix + function, *arguments)
        if (most := machine.operations.max()) > operations(build):
            raise JassError(f"A decision took {most:,} operations, which is above the estimate.")
        return action if build.chooses else machine.read(prefix + build.kind, count)

    passed = machine.call(prefix + "SelfTest").all()
    machine.write(prefix + "inputs", states)
    plain = decide("Decide")
    if build.masks:
        machine.write(prefix + "blocked", allowed == 0)
    varied = decide("DecideWith", *options.T) if build.chooses else decide("Decide")
    forbidden = 0 * allowed if build.kind == "axes" else machine.read(prefix + "forbidden", count)
    flags = [
        machine.everyone & machine.variables[prefix + flag] for flag in ("inRange", "fellBack")
    ]
    rows = np.column_stack(
        [plain, varied, machine.read(prefix + "scores", count), forbidden, *flags]
    )
    return np.concatenate([[passed], rows.ravel()], dtype=np.float64)


RUNTIMES = (Runtime("the JASS simulator", "jass", run),)
