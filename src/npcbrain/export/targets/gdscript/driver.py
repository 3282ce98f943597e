"""Running the GDScript export."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from npcbrain.brain.errors import UserError
from npcbrain.export.build import Build
from npcbrain.export.verify.runtime import RunError, Runtime, call, prints, write_driver

_ADVICE = "Put Godot 4.2.2 or later on PATH as godot4, or set GODOT to its path."
# Each of these warnings becomes an error.
_GODOT_WARNINGS = (
    *("untyped_declaration", "unused_variable", "unused_local_constant", "unused_parameter"),
    *("unused_private_class_variable", "shadowed_variable", "shadowed_variable_base_class"),
    *("shadowed_global_identifier", "integer_division", "narrowing_conversion", "unreachable_code"),
    *("incompatible_ternary", "confusable_local_declaration", "static_called_on_instance"),
)
GODOT_PROJECT = "config_version=5\n[debug]\n" + "".join(
    f"gdscript/warnings/{warning}=2\n" for warning in _GODOT_WARNINGS
)


def godot_program() -> str:
    """The one that the environment variable GODOT names, or else the one on PATH."""
    names = [os.environ["GODOT"]] if os.environ.get("GODOT") else ["godot4", "godot"]
    if found := next(filter(None, map(shutil.which, names)), None):
        return str(Path(found).absolute())  # It is run in another folder.
    raise UserError(f"{' or '.join(names)} was not found. {_ADVICE}")


def call_godot(arguments: Sequence[str], folder: Path) -> str:
    """Godot exits with 0 after an error in a script, so the script must end by printing `done`."""
    printed = call([godot_program(), "--headless", "--path", str(folder), *arguments], folder)
    if "SCRIPT ERROR" in printed or "done" not in printed.splitlines():
        raise RunError(f"Godot 4 did not finish:\n{printed[:3000]}")
    return printed


def run_godot(folder: Path, builds: Sequence[Build]) -> None:
    (folder / "project.godot").write_text(GODOT_PROJECT)
    call_godot(
        ["--quit-after", "1", "--script", write_driver("gdscript/driver.gd", folder, builds)],
        folder,
    )


def _unfit() -> str | None:
    try:
        program = godot_program()
    except UserError as error:
        return str(error)
    # The driver's typed loop variables came with 4.2.
    is_recent = prints(r"4\.([2-9]|\d\d)", program, "--version")
    return None if is_recent else f"{Path(program).name} is not Godot 4.2 or later. {_ADVICE}"


RUNTIMES = (Runtime("Godot 4", "gdscript", run_godot, unfit=_unfit),)
