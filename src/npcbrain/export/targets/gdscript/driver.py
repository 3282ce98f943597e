"""Running the GDScript export."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from npcbrain.export.build import Build
from npcbrain.export.verify.runtime import RunError, Runtime, call, prints, write_driver

GODOT_NAMES = ("godot4", "godot")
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
    return next(filter(shutil.which, GODOT_NAMES))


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
    is_four = prints(r"4\.", godot_program(), "--version")
    return None if is_four else f"{godot_program()} is not Godot 4. Put Godot 4 on PATH as godot4."


_ADVICE = "Put Godot 4 there under one of these names."
RUNTIMES = (Runtime("Godot 4", "gdscript", run_godot, ("|".join(GODOT_NAMES),), _ADVICE, _unfit),)
