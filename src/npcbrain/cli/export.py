"""`npcbrain export`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from npcbrain.cli.common import BrainArgument, JsonOption, note, print_json
from npcbrain.export import TARGETS

if TYPE_CHECKING:
    from npcbrain.brain.record import Record

_TO = f"Any of {', '.join(TARGETS)}, with commas between; or all. sentis is ONNX for Unity."
_NAME = "What the files and identifiers are named after. The default is the task's name."
_INTEGER = "Use whole numbers only, so that every machine and language agrees to the bit."
_SCALE = "With --integer: a float input or axis is this many times its value. May be repeated."
_LEARN = "Add `learn`, on weights that the game owns."
_SECONDS = "Take this long to prove the expectations for the header, and not just a moment."
_VERIFY = "Run each export in its own runtime, and compare it with Python."


def command(
    brain: BrainArgument,
    to: Annotated[list[str], typer.Option(metavar="TARGETS", help=_TO)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")] = Path(),
    name: Annotated[str | None, typer.Option(metavar="NAME", help=_NAME)] = None,
    integer: Annotated[bool, typer.Option("--integer", help=_INTEGER)] = False,
    scale: Annotated[list[str] | None, typer.Option(metavar="NAME=N", help=_SCALE)] = None,
    learn: Annotated[bool, typer.Option("--learn", help=_LEARN)] = False,
    verify: Annotated[bool, typer.Option("--verify", help=_VERIFY)] = False,
    seconds: Annotated[float | None, typer.Option(min=0, metavar="N", help=_SECONDS)] = None,
    as_json: JsonOption = False,
) -> None:
    """Write a brain as one source file with no dependencies."""
    from npcbrain.brain.errors import UserError
    from npcbrain.brain.limits import MAX_NAME_LENGTH
    from npcbrain.brain.storage import find_brain, read_record
    from npcbrain.export import check_targets, export
    from npcbrain.export.claims import unproved
    from npcbrain.export.origin import is_generic, origin_of, with_origin
    from npcbrain.export.summary import describe, summarise
    from npcbrain.tasks.sources import staleness

    targets = check_targets(to, integer=integer, learn=learn)
    if not targets:
        raise UserError(f"--to needs a target. {_TO}")
    mode: dict[str, Any] = {"integer": integer, "learn": learn, "scales": _scales(scale or [])}
    file = find_brain(brain)
    record = read_record(file)
    if name is not None:
        if not 0 < len(name) <= MAX_NAME_LENGTH:
            raise UserError(f"--name needs from 1 to {MAX_NAME_LENGTH} characters.")
        record = with_origin(record.model_copy(update={"name": name}), None)
    elif is_generic(record.name) and not origin_of(record):
        record = with_origin(record, _origin_of_tables(file))
    distilling: list[str] = []
    if learn and not record.layers:
        record, distilling = _distilled(record)
    proofs = _proofs(record, seconds) if record.expectations else []
    files = export(record, targets, out, proofs=proofs, **mode)
    if verify:
        note("Running the exports beside Python...")
    summary = summarise(record, file, targets, files, verified=verify, **mode)
    summary["proofs"] = proofs
    summary["warnings"] += distilling + staleness(file) + unproved(proofs)
    for warning in summary["warnings"]:
        note(f"warning: {warning}")
    if as_json:
        print_json(summary)
    else:
        print("\n".join(describe(summary)))
    if failed := [v["target"] for v in summary.get("verify", []) if v["status"] == "failed"]:
        note(f"error: Do not ship the {', '.join(failed)} export: it failed its verification.")
        raise typer.Exit(1)


def _distilled(record: "Record") -> tuple["Record", list[str]]:
    from npcbrain.cli.collector import lasting_imports

    with lasting_imports():
        from npcbrain.training.imitation import distilled

    net, agreement = distilled(record)
    return net, [
        f"The table leaves nothing open, so --learn exports a net in its place, which agrees with "
        f"it in {agreement:.1%} of fresh states. To keep the rows exact, write ? where it may "
        "learn."
    ]


def _origin_of_tables(brain_file: Path) -> str | None:
    """The folder of the files that a run learned from."""
    from npcbrain.brain.errors import UserError
    from npcbrain.export.origin import digest
    from npcbrain.results import read_result

    with suppress(UserError):
        if files := read_result(brain_file).sources.sha256:
            return digest(str(Path(min(map(str, files))).parent))
    return None


def _proofs(record: "Record", seconds: float | None) -> list[dict[str, Any]]:
    from npcbrain.audit.proof import prove  # loads numba
    from npcbrain.audit.proof.routine import routine_proofs
    from npcbrain.brain.brain import Brain

    brain = Brain(record)
    if seconds is None or seconds != seconds:
        return routine_proofs(brain)
    return [proof.as_dict() for proof in prove(brain, seconds=seconds)]


def _scales(pairs: list[str]) -> dict[str, int]:
    from npcbrain.brain.errors import UserError

    scales = {}
    for pair in pairs:
        name, _, number = pair.rpartition("=")
        if not (name and number.strip().isdecimal()):
            raise UserError(
                f"--scale takes a name and a whole number, like speed=100, not {pair!r}."
            )
        scales[name] = int(number)
    return scales
