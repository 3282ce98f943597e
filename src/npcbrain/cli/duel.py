"""`npcbrain duel`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from npcbrain.cli.common import JsonOption, note, print_json

app = typer.Typer(
    help="Fight an NPC, correct it, and measure it.", no_args_is_help=True, rich_markup_mode=None
)

NpcArgument = Annotated[
    Path | None,
    typer.Argument(metavar="[BRAIN]", help="The NPC's brain. A trained one is built in."),
]
PlayerOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="One scripted player: sentry, rusher or kiter.")
]
SeedOption = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]


@app.command()
def play(
    brain: NpcArgument = None,
    table: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The table for corrections, if not the brain's own."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For the corrected NPC.  [default: my_npc, or my_<name>]"),
    ] = None,
    record: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Control the NPC yourself, and save the play as a table."
        ),
    ] = None,
    player: PlayerOption = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Repeats the NPC's kits.")] = None,
) -> None:
    """Play in a window. Pause, and press 1 to 4 to correct the NPC."""
    from npcbrain.brain.errors import UserError, require_extra
    from npcbrain.brain.storage import BRAIN_FILE
    from npcbrain.games.duel.corrections import MY_NPC, Corrections, Recording, usual_folder
    from npcbrain.games.duel.game import Duel
    from npcbrain.games.duel.npc import Npc
    from npcbrain.games.duel.players import scripted_players

    require_extra("pygame", "games")
    from npcbrain.games.duel.screen import window

    if (table and record) or (player and not record):
        raise UserError("--player goes with --record, and --table without it.")
    if brain is None and ((out or MY_NPC) / BRAIN_FILE).exists():
        brain = out = out or MY_NPC
        note(f"Going on with your corrected NPC in {out}. Another --out starts afresh.")
    npc = Npc.load(brain)
    if record:
        recording = Recording(record)
        window.play(
            Duel(npc, seed, recording=recording, players=scripted_players(player), tell=note)
        )
        if not recording.rows:
            print("Nothing was recorded, since no action was chosen.")
        else:
            print(f"Saved {recording.rows:,} rows to {record}.")
            print(f"Learn them with: npcbrain train {recording.task_file}")
        return
    out = out or usual_folder(npc.brain)
    corrections = Corrections(npc, out, table)
    game = Duel(npc, seed, corrections, tell=note)
    if not npc.brain.record.rows:
        note(f"Corrections will go to {corrections.table}.")
    # torch would import Triton, whose LLVM crashes beside the one that Mesa loads for a window.
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
    window.play(game)
    print(f"You {game.score['player']}, NPC {game.score['npc']}, draws {game.score['draw']}.")
    if game.npc is not npc:
        print(f"The corrected NPC is in {out}.")
        print(f"Play on with:        npcbrain duel play {out}")
        print(f"See what it learned: npcbrain audit {out} --report")


@app.command()
def simulate(
    brain: NpcArgument = None,
    games: Annotated[int, typer.Option(min=1, max=100_000, help="Matches per player.")] = 100,
    player: PlayerOption = None,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Seeded matches against scripted players: win rates, and the states visited."""
    from npcbrain.games.duel import simulate as simulation
    from npcbrain.games.duel.npc import Npc

    npc = Npc.load(brain)
    result = simulation.simulate(npc.action, games, seed, player, npc.reset)
    print_json(result) if json else print(simulation.as_text(result))


@app.command()
def teach(
    seed: SeedOption = 0,
    trials: Annotated[
        int, typer.Option(min=0, max=1000, help="Runs of labelling at random to compare with.")
    ] = 5,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder for the brain and its table.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """DAgger: the NPC starts from four rows, and a scripted teacher corrects it as it plays."""
    from npcbrain.brain.errors import UserError, require_extra

    require_extra("gymnasium", "games")
    from npcbrain.games.duel import teach as teaching
    from npcbrain.games.duel.corrections import save_taught

    if out and out.exists() and (out.is_file() or any(out.iterdir())):
        raise UserError(f"{out} is not empty. Give --out a new folder.")
    note("Teaching…")
    taught, result = teaching.teach(seed, trials)
    if out:
        save_taught(out, taught.brain, taught.states, taught.targets)
        note(f"Saved the brain and its simulator-labelled table in {out}.")
    print_json(result) if json else print(teaching.as_text(result))
