"""`npcbrain evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from npcbrain.brain.errors import UserError, listing, require_extra
from npcbrain.cli.common import (
    BrainArgument,
    EncodingOption,
    JsonOption,
    SheetOption,
    note,
    print_json,
)

if TYPE_CHECKING:
    from npcbrain import Brain
    from npcbrain.envs.game import Game
    from npcbrain.envs.playing import Episodes

_COPIES = 32  # of a game, that play side by side

ENV_HELP = "A game: a Gymnasium id, module:id, godot:PATH, cmd:COMMAND or pettingzoo:MODULE."
EpisodesOption = Annotated[int, typer.Option(min=1, max=100_000, help="How many to play.")]
SeedOption = Annotated[
    int, typer.Option(min=0, max=1 << 31, help="The same seed gives the same episodes.")
]
KwargOption = Annotated[
    list[str] | None,
    typer.Option(
        "--env-kwarg",
        metavar="NAME=VALUE",
        help="An argument of the game. Default: those that the brain learned with.",
    ),
]


def command(
    brain: BrainArgument,
    table: Annotated[
        Path | None, typer.Argument(metavar="[TABLE]", help="States with the right answers.")
    ] = None,
    as_json: JsonOption = False,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
    env: Annotated[str | None, typer.Option("--env", metavar="ENV", help=ENV_HELP)] = None,
    episodes: EpisodesOption = 100,
    seed: SeedOption = 0,
    kwargs: KwargOption = None,
) -> None:
    """Score a brain against a table, or by its rewards in a game."""
    from npcbrain import Brain

    if table and not (env or kwargs):
        _on_table(Brain.load(brain), table, as_json, encoding, sheet)
    elif env and not table:
        _in_game(Brain.load(brain), env, episodes, seed, kwargs, as_json)
    else:
        raise UserError("Give a TABLE to score the brain against, or else a game with --env ENV.")


def played(
    env: str,
    brain: "Brain | None",
    episodes: int,
    seed: int,
    given: list[str] | None,
    salvage: bool = False,
) -> "tuple[Game, Episodes]":
    """With no brain, the game's own player plays."""
    require_extra("gymnasium", "games")
    from npcbrain.envs import kept_kwargs, open_for
    from npcbrain.envs.playing import counting, play
    from npcbrain.envs.wiring import Wiring

    kwargs = (kept_kwargs(brain.record, env) if brain else {}) | dict(map(parse_kwarg, given or ()))
    if kwargs:
        note(f"The game is made with {listing(f'{k}={v!r}' for k, v in kwargs.items())}.")
    with open_for(brain, env, min(episodes, _COPIES), seed, kwargs) as game:
        if brain:
            for guess in Wiring(brain.record, game).guesses:
                note(guess)
        with counting(game, game.name):
            result = play(game, brain, episodes, seed, salvage)
    if result.cut_at:
        cut = int((result.lengths >= result.cut_at).sum())
        note(f"warning: {cut:,} episodes did not end, and were cut off after {game.limit:,} steps.")
    return game, result


def parse_kwarg(text: str) -> tuple[str, Any]:
    """The value is read as `train` reads that of `env_kwargs.NAME=`."""
    from npcbrain.cli.config import override_value

    name, equals, _ = text.partition("=")
    if not (equals and name.isidentifier()):
        raise UserError(f"--env-kwarg takes NAME=VALUE, not {text!r}.")
    return name, override_value(text)


def _in_game(
    brain: "Brain", env: str, episodes: int, seed: int, kwargs: list[str] | None, as_json: bool
) -> None:
    from npcbrain.cli.summary import shares_text
    from npcbrain.results import Rewards

    scores = played(env, brain, episodes, seed, kwargs)[1].summary(brain.record.head)
    if as_json:
        print_json(scores | {"sample": brain.record.sample})
        return
    rewards = Rewards(**scores)
    print(f"episodes: {rewards.episodes}")
    print(f"mean_reward: {rewards.reward_text}")
    print(f"mean_steps: {rewards.mean_steps:.1f}")
    print(f"decisions: {shares_text(rewards, brain.record.sample)}")


def _on_table(
    loaded: "Brain", table: Path, as_json: bool, encoding: str | None, sheet: str | None
) -> None:
    from npcbrain.brain.scoring import score_changes, score_outputs, taken
    from npcbrain.tasks.tables.states import (
        answered_rows,
        open_table,
        played_states,
        targets_of,
        unfamiliar_rows,
    )

    record = loaded.record
    rows = open_table(record, table, encoding, sheet)
    states, starts = played_states(loaded, rows)
    lag, asked = record.table.lag, answered_rows(starts, record.table.lag)
    if not len(asked):
        raise UserError(f"{table}: no episode is longer than the brain's lag of {lag} rows.")
    targets, outputs = targets_of(record, rows)[asked + lag], taken(loaded, states[asked])
    score, others = score_outputs(record.head, targets, outputs), {}
    if record.memory or lag or record.table.episode:
        repeating, at_changes = score_changes(record.head, targets, outputs, ~starts[asked])
        both = {"at_changes": at_changes, "repeat_last": repeating}
        others = {name: part.as_dict() for name, part in both.items() if part}
    for warning in rows.warnings + unfamiliar_rows(record, rows, states):
        note(f"warning: {warning}")
    if lag:
        note(f"As in training, each decision is compared with the table's at a lag of {lag}.")
    if as_json:
        print_json(score.as_dict() | others)
        return
    for name, part in ({"": score.as_dict()} | others).items():
        for key in ("rows", "accuracy", "balanced_accuracy", "r2"):
            if part.get(key) is not None:
                print(f"{name} {key}: {_cell(part[key])}".lstrip())
    for name, own in score.picks.items():
        print(f"{name}: {own.text(False)} of {own.rows:,} picks")
    for group, own in score.choices.items():
        owner = f" of {group}" if group else ""
        print(f"confusion{owner} (a row per action in the table, a column per action taken):")
        _print_grid(own.names, dict(zip(own.names, own.confusion, strict=True)))
    for parts in filter(None, (score.buttons, score.axes)):
        columns = list(next(iter(parts.values())))
        _print_grid(columns, {name: list(part.values()) for name, part in parts.items()})


def _print_grid(columns: list[str], body: dict[str, list[Any]]) -> None:
    grid = [["", *columns], *([name, *map(_cell, cells)] for name, cells in body.items())]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    for name, *cells in grid:
        print(" ", name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")


def _cell(value: Any) -> str:
    return "-" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)
