"""`npcbrain record`."""

from pathlib import Path
from typing import Annotated

import typer

from npcbrain.brain.errors import UserError
from npcbrain.cli.common import JsonOption, note, print_json
from npcbrain.cli.evaluate import ENV_HELP, EpisodesOption, KwargOption, SeedOption, played


def command(
    env: Annotated[str, typer.Option("--env", metavar="ENV", help=ENV_HELP)],
    out: Annotated[Path, typer.Option(metavar="TABLE", help="The CSV file to write.")],
    brain: Annotated[
        Path | None,
        typer.Option("--brain", metavar="BRAIN", help="Who plays. Default: the game's own player."),
    ] = None,
    episodes: EpisodesOption = 20,
    seed: SeedOption = 0,
    kwargs: KwargOption = None,
    force: Annotated[bool, typer.Option("--force", help="Replace TABLE if it exists.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Play a game, and save each decision as a row of a table."""
    from npcbrain import Brain
    from npcbrain.cli.common import shell_path
    from npcbrain.envs.recording import outline_of, write_recording

    if out.suffix.lower() not in (".csv", ".txt") or out.is_dir():
        raise UserError(f"A recording is a CSV file. Give --out a name such as {out.stem}.csv.")
    if out.exists() and not force:
        raise UserError(f"{out} exists. Name another file, or add --force to replace it.")
    loaded = Brain.load(brain) if brain else None
    game, result = played(env, loaded, episodes, seed, kwargs, salvage=True)
    owner = loaded.record if loaded else outline_of(game)
    task, warnings = write_recording(out, owner, result, game.kind.picks)
    for warning in warnings:
        note(f"warning: {warning}")
    if result.fault:
        note(f"Play ended early. The {len(result.states):,} rows so far are saved in {out}.")
        raise result.fault
    if as_json:
        files = {"table": str(out), "task": str(task), "rows": len(result.states)}
        print_json(files | result.summary(owner.head))
        return
    count = f"{len(result.states):,} rows of {len(result.rewards):,} episodes"
    print(f"Saved {count} to {out}. Their mean reward is {result.mean:.5g}.")
    print(f"Learn them with: npcbrain train {shell_path(task)}")
