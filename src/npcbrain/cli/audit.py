"""`npcbrain audit`."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from npcbrain.cli.common import BrainArgument, JsonOption, note, print_json


def command(
    brain: BrainArgument,
    suggest: Annotated[
        int | None,
        typer.Option(min=1, max=1000, metavar="N", help="Write the N states most worth labelling."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A new file for --suggest.  [default: suggestions.csv]"),
    ] = None,
    against: Annotated[
        Path | None,
        typer.Option(metavar="OLD", help="List the decisions changed since this brain."),
    ] = None,
    expect: Annotated[
        Path | None,
        typer.Option(metavar="TASK", help="Check this file's expectations, with no retraining."),
    ] = None,
    prove: Annotated[
        bool, typer.Option("--prove", help="Settle each expectation for every value in range.")
    ] = False,
    seconds: Annotated[
        float | None,
        typer.Option(min=0, metavar="N", help="For all proofs together.  [default: 60]"),
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail where a proof stays unknown.")
    ] = False,
    rivals: Annotated[
        int | None,
        typer.Option(
            min=0, max=100, metavar="N", help="Train N rival nets, in place of the run's own."
        ),
    ] = None,
    report: Annotated[
        bool, typer.Option("--report", help="Write report.html again, and keep the rival nets.")
    ] = False,
    show: Annotated[
        int, typer.Option(min=0, max=100_000, metavar="N", help="Examples of each finding.")
    ] = 20,
    samples: Annotated[
        int | None,
        typer.Option(min=1, max=20_000_000, metavar="N", help="Sample N states if there are more."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="For the sample and the rival nets.")] = 0,
    json: JsonOption = False,
) -> None:
    """Find what a brain never saw, gets wrong or only guesses.

    It goes through every state, up to 20 million, and samples 200,000 beyond that or where an input
    is a float. The exit status is 1 if an expectation is broken or an action is impossible.
    """
    import numpy as np

    from npcbrain.audit import changes, findings
    from npcbrain.audit import suggest as suggesting
    from npcbrain.audit.coverage import examples_of
    from npcbrain.audit.expectations import expecting
    from npcbrain.audit.rivals import kept_rivals
    from npcbrain.audit.space import MAX_STATES, SAMPLES, Space
    from npcbrain.audit.sweep import Sweep
    from npcbrain.brain.brain import Brain
    from npcbrain.brain.errors import UserError

    if seconds != seconds:
        raise UserError("--seconds needs a number.")
    if out and not suggest:
        raise UserError("--out names the file for --suggest N, so give that too.")
    file = suggesting.new_file(out) if suggest else None
    loaded = Brain.load(brain)
    if expect:
        loaded = expecting(loaded, expect)
    examples = examples_of(loaded)
    if report:
        from npcbrain.report import report_on, result_of

        of_run = result_of(loaded)  # A damaged file is refused before the long work.
    space = Space(loaded.record, samples or MAX_STATES, samples or SAMPLES, seed)
    changed = None
    if against:
        changed = changes.changes(loaded, Brain.load(against), space, show, _progress)
    others = kept_rivals(loaded) if rivals is None else []
    if rivals:
        if not loaded.record.layers:
            raise UserError(f"The table of {loaded.name} leaves nothing open, so it has no net.")
        if not examples:
            raise UserError(f"Rival nets need the examples.npz that training left beside {brain}.")
        note(f"Training {findings.counted(rivals, 'rival net')}…")
        from npcbrain.training.refit import train_rivals  # loads torch

        others = train_rivals(loaded, examples, rivals, seed)

    sweep = Sweep(loaded, space, examples, others, show, suggesting.pool_size(suggest or 0))
    result = sweep.run(_progress)
    if prove or strict or seconds is not None:
        from npcbrain.audit import proof  # loads numba

        limit = proof.SECONDS if seconds is None else seconds
        known = [check.broken.states for check in sweep.checks]
        known += [examples.states] if examples else []
        states = np.concatenate(known) if known else None
        proof.add_proofs(
            result, loaded, limit, strict, known=states, seed=seed, progress=_proving()
        )
        _show("")
    texts = [*_verdict_of_run(loaded.path), findings.as_text(result)]
    if changed:
        result["against"] = changed
        texts.append(changes.changes_text(changed))
    if suggest and file:
        result["suggestions"] = suggesting.write_suggestions(sweep, suggest, file)
        texts.append(suggesting.suggestions_text(result["suggestions"]))
    if report:
        note(f"Wrote {report_on(loaded, of_run, others, result.get('proofs', ()))}.")
    print_json(result) if json else print("\n\n".join(texts))
    if not result["passed"]:
        raise typer.Exit(1)


def _verdict_of_run(brain: Path | None) -> list[str]:
    """An audit passes a brain that keeps its rules, however badly that plays."""
    from npcbrain.brain.errors import UserError
    from npcbrain.results import read_result

    with suppress(UserError):
        if verdict := read_result(brain).verdict:
            return [f"Its run found that this brain falls short. {verdict}"]
    return []


def _progress(done: int, total: int) -> None:
    _show(f"{done:,} of {total:,} states" if done < total else "")


def _show(line: str) -> None:
    if sys.stderr.isatty():
        print(f"\r{line:<60}\r", end="", file=sys.stderr, flush=True)


def _proving() -> Callable[[int, int, float], None]:
    """A log, which cannot be written over, gets a line every five seconds."""
    logged = 0.0

    def progress(settled: int, total: int, seconds: float) -> None:
        nonlocal logged
        _show(line := f"Proving: {settled} of {total} settled after {seconds:.0f} s")
        if abs(seconds - logged) >= 5 and seconds >= 5 and not sys.stderr.isatty():
            note(line)
            logged = seconds

    return progress
