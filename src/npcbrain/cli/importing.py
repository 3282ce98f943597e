"""`npcbrain import`."""

from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from npcbrain.brain.errors import UserError, listing
from npcbrain.cli.common import JsonOption, note, print_json
from npcbrain.cli.evaluate import KwargOption, parse_kwarg

if TYPE_CHECKING:
    from npcbrain.results import Imported

_FILE = "An ONNX policy; a .weights file that a game saved; or, for --shrink, a brain."
_OUT = "The run folder to write.  [default: a new one under outputs/]"
_TASK = "Names, ranges, rules and expectations for a policy. It needs no table."
_OUTPUT = "The graph's output that decides, or columns of it as 'NAME[0:2]'. May be repeated."
_AS = "What the output's numbers are, where the graph does not tell."
_BRAIN = "The brain that was exported to the game which saved the .weights."
_ENV = "The policy's game. The brain is wired to it, and plays it beside two baselines."
_SHRINK = "Distil it into the smallest net that keeps its decisions, or its reward in --env."
_STATES = "For --shrink: states from play.  [default: its table's, or else its ranges]"
_KEEP = "For --shrink.  [default: 0.99 of the decisions, or 0.97 of the reward]"
_EPISODES = "With --env: how many judge a brain.  [default: up to 100]"
_SEED = "For --env and --shrink."


class Kind(str, Enum):
    actions = "actions"
    axes = "axes"
    buttons = "buttons"


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help=_FILE)],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help=_OUT)] = None,
    task: Annotated[Path | None, typer.Option(metavar="FILE", help=_TASK)] = None,
    output: Annotated[list[str] | None, typer.Option(metavar="NAME", help=_OUTPUT)] = None,
    kind: Annotated[Kind | None, typer.Option("--as", help=_AS)] = None,
    brain: Annotated[Path | None, typer.Option("--brain", metavar="BRAIN", help=_BRAIN)] = None,
    env: Annotated[str | None, typer.Option("--env", metavar="ENV", help=_ENV)] = None,
    kwargs: KwargOption = None,
    shrink: Annotated[bool, typer.Option("--shrink", help=_SHRINK)] = False,
    states: Annotated[Path | None, typer.Option(metavar="TABLE", help=_STATES)] = None,
    keep: Annotated[float | None, typer.Option(metavar="SHARE", help=_KEEP)] = None,
    episodes: Annotated[
        int | None, typer.Option(min=2, max=100_000, metavar="N", help=_EPISODES)
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=10**9, metavar="N", help=_SEED)] = 0,
    as_json: JsonOption = False,
) -> None:
    """Make a brain of another tool's policy, or of the weights that a character has learned."""
    from npcbrain.importing.run import Request, run_import

    if keep is not None and not 0 < keep <= 1:
        raise UserError("--keep is a share above 0 and up to 1, such as 0.95.")
    of_policy = task, output or (), kind.value if kind else None
    of_game = env, dict(map(parse_kwarg, kwargs or ()))
    run = run_import(
        Request(file, out, *of_policy, brain, *of_game, shrink, states, keep, episodes, seed), note
    )
    if run.result.verdict and not as_json:
        print(f"{run.result.verdict}\n", flush=True)
    for warning in run.result.warnings:
        note(f"warning: {warning}")
    if as_json:
        print_json({"folder": str(run.folder)} | run.metrics)
    else:
        print(*_lines(cast("Imported", run.result)), f"  folder   {run.folder}", sep="\n")


def _lines(result: "Imported") -> Iterator[str]:
    about, shrunk = result.imported, result.shrunk or {}
    net, weights = shrunk.get("from_net", result.net), shrunk.get("from_weights", result.weights)
    yield f"Imported {about['file']}: {net}, {weights:,} weights"
    if "check" in about:
        yield from _policy_lines(about, plays_well=bool(result.env) and not result.verdict)
    if result.sample:
        yield "  draws    its choices by their scores, and does not always take the best"
    if "brain" in about:
        yield f"  from     {about['brain']}"
        yield f"  changed  its decision in {about['changed']:,} of {about['states']:,} states"
    if shrunk and not shrunk["smaller"]:
        yield "  shrunk   not at all: no smaller net kept enough. A lower --keep may find one"
    elif shrunk:
        yield f"  shrunk   to {result.net}, {result.weights:,} weights"
        yield from _kept_lines(shrunk)
    if result.env:
        random, constant = result.baselines["random"], result.baselines["constant"]
        yield (
            f"  played   {result.episodes} episodes of {result.env}: mean reward "
            f"{result.reward_text}"
        )
        yield f"  against  random play {random:.5g}, best constant choice {constant:.5g}"
    elif "check" in about:
        yield "  played   not yet: add --env ENV, since only play shows that it is wired rightly"


def _policy_lines(about: dict[str, Any], plays_well: bool) -> Iterator[str]:
    pairing, check = about["pairing"], about["check"]
    for place, (name, given) in enumerate(pairing["inputs"].items()):
        yield f"  {'' if place else 'inputs':<9}{name} takes {given}"
    yield f"  outputs  {about['head']}, from {listing(about['outputs'])}"
    yield from (f"{'':<11}{name}: {columns}" for name, columns in pairing["outputs"].items())
    parts = [f"it decides as {check['runtime']} does in {check['states']:,} states"]
    if check["masked"]:
        parts.append("half of them with masks")
    if check["near_ties"]:
        parts.append(f"but for {check['near_ties']} near ties")
    if check["axis_error"] is not None:
        parts.append(f"with axes within {check['axis_error']:.1g}")
    yield f"  {'checked' if plays_well else 'copied':<9}{', '.join(parts)}"


def _kept_lines(shrunk: dict[str, Any]) -> Iterator[str]:
    if "episodes" in shrunk:
        now, before = shrunk["mean_reward"], shrunk["from_mean_reward"]
        yield (
            f"  reward   {now:.4g} where it was {before:.4g} ({now - before:+.3g} "
            f"± {shrunk['reward_margin']:.2g}), in {shrunk['episodes']} fresh episodes"
        )
    states = f"{shrunk['states']:,} {shrunk['where']}"
    yield f"  kept     {shrunk['decisions']:.1%} of the decisions in {states}"
    if (error := shrunk["axis_error"]) is not None:
        yield f"  axes     off by {error:.1%} of their range on average; up to 10% counts as kept"
