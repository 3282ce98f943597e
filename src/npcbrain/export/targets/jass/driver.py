"""JASS's driver. No interpreter of the game's is to be had, so this uses the simulator."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from npcbrain.brain.fields import Doubles, Indices
from npcbrain.brain.memory import NOTHING
from npcbrain.export import names
from npcbrain.export.build import Build
from npcbrain.export.targets.jass import characters, operations
from npcbrain.export.targets.jass.machine import Machine
from npcbrain.export.targets.jass.parser import JassError
from npcbrain.export.verify.runtime import RunError, Runtime
from npcbrain.export.verify.trial import in_waves, read_cases


def run(folder: Path, builds: Sequence[Build]) -> None:
    answers = []
    for build, cases in zip(
        builds, read_cases(builds, np.fromfile(folder / "in.bin")), strict=True
    ):
        source = (folder / f"{build.symbol}.j").read_text(encoding="utf-8")
        try:
            answers.append(_answer(build, source, *cases))
        except JassError as error:
            raise RunError(f"{build.symbol}.j: {error}") from None
    np.concatenate(answers).tofile(folder / "out.bin")


def _answer(
    build: Build, source: str, states: Doubles, allowed: Doubles, options: Doubles, starts: Doubles
) -> Doubles:
    prefix, count, size = (
        names.pascal(build.symbol) + "_",
        len(build.output_names),
        build.memory_count,
    )
    lanes = int(starts[:, 0].sum()) if size else len(states)
    machine, most = Machine(source, lanes), operations(build)

    def read(name: str, length: int) -> Doubles:
        return machine.read(prefix + name, length) if length else np.zeros((lanes, 0))

    def decide(function: str, *arguments: ArrayLike) -> Doubles:
        action = machine.call(prefix + function, *arguments)
        if (taken := machine.operations.max()) > most:
            raise JassError(f"A decision took {taken:,} operations, which is above the estimate.")
        return action if build.chooses else read(build.kind, build.result_count)

    def wave(given: Indices, memories: Doubles) -> Doubles:
        """The copy is character 0, and the one with options 1 if there is room."""
        rows, memories = np.resize(given, lanes), np.resize(memories, (lanes, size))
        machine.write(prefix + "inputs", np.where(np.isnan(states), NOTHING, states)[rows])
        own, made, kept = min(characters(build) - 1, 1), [], []
        for character, is_plain in ((0, True), (own, False)):
            if size:
                machine.write(prefix + "memory", np.tile(memories, 2))
            if build.masks:
                machine.write(prefix + "blocked", (allowed[rows] == 0) & (not is_plain))
            if build.mixed and build.groups:
                machine.write(prefix + "currents", options[rows, :-3])
            play = options[rows, -2 - bool(build.groups) - build.chooses :].T
            is_plain |= not build.masks
            made.append(
                decide("Step", character) if is_plain else decide("StepWith", character, *play)
            )
            kept.append(read("memory", 2 * size)[:, character * size :][:, :size])
        forbidden = read("forbidden", count) if build.forbids else 0 * allowed[rows]
        flags = [machine.everyone & machine.variables[prefix + x] for x in ("inRange", "fellBack")]
        flags += [machine.everyone * machine.variables[prefix + "row"]] if build.record.rows else []
        state = read("state", len(build.state_names) * bool(size))
        if not build.integer:
            optional = [spec.optional and bool(size) for spec in build.record.state][
                : state.shape[1]
            ]
            state = np.where((state == NOTHING) & np.array(optional, bool), np.nan, state)
        report = read("scores", count), forbidden, *flags, read("insisted", count * build.insists)
        return np.column_stack([*made, *report, state, *kept])[: len(given)].astype(np.float64)

    passed = machine.call(prefix + "SelfTest").all()
    if size:  # All lanes run in step, so the resets come first.
        loaded = starts[:, 0] > 0
        memories = starts[loaded, 1:]
        machine.write(prefix + "memory", np.ones_like(memories))
        seeds = [memories[:, 1] * (memories[:, 0] == 0)] if build.record.has_dice else []
        machine.call(prefix + "Reset", 0, *seeds)
        starts[loaded, 1:] = np.where(memories[:, :1] == 0, read("memory", size), memories)
    return np.concatenate([[passed], in_waves(starts, wave).ravel()])


RUNTIMES = (Runtime("the JASS simulator", "jass", run, has_doubles=False),)
