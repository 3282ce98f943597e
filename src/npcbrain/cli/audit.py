"""`npcbrain audit`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from npcbrain.cli.common import BrainArgument, JsonOption, note, print_json

if TYPE_CHECKING:
    from npcbrain.audit.sweep import Audit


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
    trace: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Compare it with a game's trace, which --report replays."
        ),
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
    from npcbrain.audit import changes, findings
    from npcbrain.audit import suggest as suggesting
    from npcbrain.audit.coverage import examples_of
    from npcbrain.audit.expectations import expecting
    from npcbrain.audit.rivals import kept_rivals
    from npcbrain.audit.space import MAX_STATES, SAMPLES, Space
    from npcbrain.audit.sweep import Audit
    from npcbrain.audit.trace import Trace, differences_text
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
    if report:
        from npcbrain.report import report_on, result_of

        of_run = result_of(loaded)  # A damaged file is refused before the long work.
    traced = Trace(loaded, trace) if trace else None
    differences = traced.differences(show) if traced else None
    space = Space(loaded.record, samples or MAX_STATES, samples or SAMPLES, seed)
    changed = None
    if against:
        with _progress("comparing", "states") as progress:
            changed = changes.compare(loaded, Brain.load(against), space, show, progress)
    others = kept_rivals(loaded) if rivals is None else []
    if rivals:
        if not loaded.record.layers:
            raise UserError(f"The table of {loaded.name} leaves nothing open, so it has no net.")
        if not (examples := examples_of(loaded)):
            raise UserError(f"Rival nets need the examples.npz that training left beside {brain}.")
        note(f"Training {findings.counted(rivals, 'rival net')}…")
        from npcbrain.training.refit import train_rivals  # loads torch

        others = train_rivals(loaded, examples, rivals, seed)

    audit = Audit(loaded, space, others, show, suggesting.pool_size(suggest or 0))
    with _progress("auditing", "states") as progress:
        audit.run(progress)
    if prove or strict or seconds is not None:
        audit.strict = strict
        _prove(audit, seconds, seed)
    result, texts = audit.as_dict(), [*_verdict_of_run(loaded.path), findings.as_text(audit)]
    if changed:
        result["against"] = changed.model_dump()
        texts.append(changes.changes_text(changed))
    if differences:
        result["trace"] = differences
        texts.append(differences_text(differences))
    if suggest and file:
        written = suggesting.write_suggestions(audit, suggest, file)
        result["suggestions"] = vars(written)
        texts.append(written.text())
    if report:
        note(f"Wrote {report_on(loaded, of_run, others, audit.proofs, trace=traced)}.")
    if json:
        print_json(result)
    else:
        print("\n\n".join(texts))
    if not audit.passed:
        raise typer.Exit(1)


def _prove(audit: "Audit", seconds: float | None, seed: int) -> None:
    """Settles the expectations, and whether the outputs that the audit never saw can be taken."""
    import numpy as np

    from npcbrain.audit.proof import SECONDS, prove  # loads numba
    from npcbrain.brain.expressions.tree import Rule, all_of
    from npcbrain.brain.record import Expectation

    limit = SECONDS if seconds is None else seconds
    known = [audit.wrong_examples, *(check.broken.states for check in audit.checks)]
    states = np.concatenate([*known, audit.examples.states] if audit.examples else known)
    names, everywhere = audit.never_chosen, Rule(text="any state", tree=all_of([]))
    nevers = [Expectation(when=everywhere, never=(name,)) for name in names]
    with _progress("proving", "settled") as progress:
        proofs = prove(audit.brain, seconds=limit, known=states, seed=seed, progress=progress)
        # They only add to the picture, so they do not keep the user waiting for long.
        limit = min(limit - sum(proof.seconds for proof in proofs), max(limit / 6, 2))
        tried = prove(
            audit.brain, nevers, seconds=limit, known=states, seed=seed, progress=progress
        )
    audit.proofs = [proof.as_dict() for proof in proofs]
    audit.unreachable = [{"output": n} | p.as_dict() for n, p in zip(names, tried, strict=True)]


def _verdict_of_run(brain: Path | None) -> list[str]:
    """An audit passes a brain that keeps its rules, however badly that plays."""
    from npcbrain.brain.errors import UserError
    from npcbrain.results import read_result

    with suppress(UserError):
        if verdict := read_result(brain).verdict:
            return [f"Its run found that this brain falls short. {verdict}"]
    return []


@contextmanager
def _progress(label: str, unit: str) -> Iterator[Callable[..., None]]:
    """Gives a function that takes how many are done, and of how many."""
    from npcbrain.progress import progress_bar

    with progress_bar(label, unit=f" {unit}", delay=1) as bar:

        def update(done: int, total: int, *_: float) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield update
