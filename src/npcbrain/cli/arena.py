"""`npcbrain arena`."""

import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from npcbrain.brain.errors import UserError, require_extra
from npcbrain.cli.common import JsonOption, note, print_json

if TYPE_CHECKING:
    from npcbrain.games.arena.pilot import Pilot
    from npcbrain.games.arena.replay import LiveMatch, Playback
    from npcbrain.games.arena.series import Series
    from npcbrain.games.arena.workers import Job, Map

app = typer.Typer(
    help="A five-against-five game in which the DotA-style bot plays, learns and is measured.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Bot = Annotated[
    str,
    typer.Option(
        metavar="BOT", help="learned, scripted, random, a style of the league, or module:name."
    ),
]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same games.")]
Games = Annotated[int, typer.Option(min=1, max=100_000)]
Jobs = Annotated[int, typer.Option(min=0, max=256, help="Processes; 0 means one per core.")]
Brains = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="Your own brains for the bot `learned`. The rest stay as shipped."
    ),
]
Data = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Data files that take the place of the shipped ones."),
]
Save = Annotated[Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Keep a replay.")]
Force = Annotated[bool, typer.Option("--force", help="Replace files in DIR.")]
Out = Annotated[Path, typer.Option(metavar="DIR")]
Window = Annotated[bool, typer.Option(help="Without it, only play to the end.")]


@app.command()
def match(
    a: Bot = "learned",
    b: Bot = "scripted",
    games: Games = 100,
    seed: Seed = 0,
    brains: Brains = None,
    without: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NET", help="Let the script answer for this net of bot a. Repeatable."
        ),
    ] = None,
    personality: Annotated[
        float | None, typer.Option(help="Of bot a: 0 is timid, 1 is reckless.")
    ] = None,
    data: Data = None,
    jobs: Jobs = 0,
    json: JsonOption = False,
) -> None:
    """Paired games with sides swapped: who wins, with a 95% interval."""
    from npcbrain.games.arena.series import as_text, summarise

    series = _series(
        a, b, seed, data, brains, scripted=tuple(without or ()), personality=personality
    )
    if games % 2:
        note("With an odd number of games, the last has no return game.")
    summary = summarise(series, _outcomes(series.play, games, jobs))
    print_json(summary) if json else print(as_text(summary))


@app.command()
def league(
    teams: Annotated[
        list[str] | None,
        typer.Argument(metavar="[BOT]...", help="More teams, such as module:name."),
    ] = None,
    a: Annotated[
        str | None, typer.Option(metavar="BOT", help="Play only this one's games.")
    ] = None,
    games: Annotated[int, typer.Option(min=1, max=100_000, help="Per pairing.")] = 20,
    seed: Seed = 0,
    picture: Annotated[
        Path, typer.Option(metavar="FILE", dir_okay=False, help="The PNG to draw.")
    ] = Path("league.png"),
    brains: Brains = None,
    data: Data = None,
    jobs: Jobs = 0,
    json: JsonOption = False,
) -> None:
    """Everyone against everyone: ratings with intervals, each one's worst case, and a picture."""
    from npcbrain.games.arena.league.picture import draw
    from npcbrain.games.arena.league.styles import STYLES
    from npcbrain.games.arena.league.tournament import Tournament, as_text

    if picture.suffix.lower() != ".png":
        raise UserError(f"The picture is a PNG, so {picture} should end in .png.")
    base = _series("learned", "scripted", seed, data, brains)
    names = dict.fromkeys([*filter(None, [a]), *(teams or ()), "learned", "scripted", *STYLES])
    field = [base.a if name == "learned" else replace(base.b, kind=name) for name in names]
    tournament = Tournament(base.board, field, games, seed, first_only=bool(a))
    summary = tournament.summarise(_outcomes(tournament.play, len(tournament), jobs))
    print_json(summary) if json else print(as_text(summary))
    draw(summary, picture)
    note(f"Drew {picture}.")


@app.command()
def watch(
    a: Bot = "learned",
    b: Bot = "scripted",
    seed: Seed = 0,
    game: Annotated[
        int, typer.Option(min=0, help="Which game of `arena match` with this seed.")
    ] = 0,
    brains: Brains = None,
    data: Data = None,
    save: Save = None,
    window: Window = True,
) -> None:
    """Watch one match: the map, either side's fog, and what any hero has in mind."""
    from npcbrain.games.arena.replay import LiveMatch

    live = _series(a, b, seed, data, brains).match(game)
    _run(LiveMatch(live, (b, a) if game % 2 else (a, b)), save, window)


@app.command()
def play(
    hero: Annotated[str | None, typer.Option(metavar="NAME", help="The hero to play.")] = None,
    a: Annotated[str, typer.Option("--allies", metavar="BOT")] = "learned",
    b: Annotated[str, typer.Option("--enemies", metavar="BOT")] = "scripted",
    seed: Seed = 0,
    rows: Annotated[
        Path, typer.Option(metavar="DIR", help="Where your choices are added as training rows.")
    ] = Path("my_play"),
    brains: Brains = None,
    data: Data = None,
    save: Save = None,
) -> None:
    """Take one hero yourself. Your skill, item and tactic choices become training rows."""
    from npcbrain.games.arena.pilot import Pilot
    from npcbrain.games.arena.replay import LiveMatch
    from npcbrain.games.arena.tables import TASKS, Notebook

    live = _series(a, b, seed, data, brains).with_human(hero)
    notebook = Notebook(rows)
    _run(LiveMatch(live, (f"you and {a}", b)), save, True, Pilot(live, notebook))
    for question, count in notebook.added.items():
        if count:
            tables = [str(TASKS / f"{question}.csv"), str(notebook.paths[question])]
            print(f"Added {count:,} to the rows of {tables[1]}. To train on these and the shipped:")
            print(f"  npcbrain train task={question} {shlex.join(tables)}")


@app.command()
def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    window: Window = True,
) -> None:
    """Check that a replay reproduces its match, and show it."""
    from npcbrain.games.arena.replay import Playback, Replay, check_replay

    saved = Replay.load(file)
    print(check_replay(saved, file).verdict())
    if window:
        _show(Playback(saved), None)


@app.command()
def label(
    tasks: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TASK]...", help="All but errand_choice unless named."),
    ] = None,
    out: Out = Path("arena_tasks"),
    teacher: Annotated[
        str, typer.Option(metavar="BOT", help="Whose choices are labelled.")
    ] = "learned",
    opponent: Bot = "scripted",
    games: Games = 20,
    tries: Annotated[int, typer.Option(min=1, max=1000, help="Roll-outs of each tactic.")] = 1,
    seed: Seed = 0,
    force: Force = False,
    brains: Brains = None,
    data: Data = None,
    jobs: Jobs = 0,
    json: JsonOption = False,
) -> None:
    """Make the nets' tables and task files by simulation. The task `strength` fits F instead."""
    from npcbrain.games.arena.labelling.run import label_games

    series = _series(teacher, opponent, seed, data, brains)
    report = label_games(series, tasks or [], games, tries, out, force, _workers(jobs))
    if json:
        return print_json(report)
    for name, facts in report.items():
        print(f"{facts['file']}: from {facts['samples']:,} samples of {name}.")
        for tactic, best in facts.get("best", {}).items():
            own, pooled = best["by_roll_outs"], best["pooled"]
            print(f"  {tactic:8} best in {own:5.1%} by their own roll-outs, {pooled:5.1%} pooled")
    return None


@app.command()
def train(
    out: Out = Path("arena_brains"),
    steps: Annotated[int, typer.Option(min=0, max=100_000, help="Of 64 games each.")] = 50,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Start the four choosing nets from rules of thumb.")
    ] = False,
    seed: Seed = 0,
    force: Force = False,
    brains: Brains = None,
    data: Data = None,
    jobs: Jobs = 0,
    ray: Annotated[
        bool, typer.Option("--ray", help="Play on Ray: at RAY_ADDRESS, or else on this machine.")
    ] = False,
) -> None:
    """Improve the nets by the outcomes of games against the league and their own past selves."""
    from npcbrain.games.arena.coaching.run import coach

    series = _series("learned", "scripted", seed, data, brains)
    for step, wins in enumerate(coach(series, steps, fresh, out, force, _workers(jobs, ray)), 1):
        if step % 10 == 0 or step == steps:
            shares = ", ".join(f"{name} {share:.0%}" for name, share in wins.items())
            note(f"Step {step:,} of {steps:,}. While exploring, it wins against {shares}.")
    print(f"Saved the brains, and tables of their choices, in {out}. Measure them:")
    print(f"  npcbrain arena league --a learned --brains {shlex.quote(str(out))}")


@app.command()
def tune(
    out: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", dir_okay=False, help="A bots.yaml, or with --style a league.yaml."
        ),
    ],
    rounds: Annotated[int, typer.Option(min=1, max=10_000, help="Of 80 games each.")] = 30,
    seed: Seed = 0,
    data: Data = None,
    jobs: Jobs = 0,
    style: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Tune this opponent of the league, or all. Repeatable."),
    ] = None,
) -> None:
    """Tune the scripted bot by self-play, or the league. Do so whenever the rules change."""
    from npcbrain.games.arena.tuning import tune_script, tune_styles

    if out.name == ("bots.yaml" if style else "league.yaml"):
        raise UserError("The league's numbers go into league.yaml with --style, and no others do.")
    series = _series("learned", "scripted", seed, data, None)
    if style:
        tune_styles(series, style, rounds, _workers(jobs), out)
    else:
        tune_script(series, rounds, _workers(jobs), out)
    print(f"Saved the settings in {out}.")


def _series(
    a: str, b: str, seed: int, data: Path | None, brains: Path | None, **changes: Any
) -> "Series":
    from npcbrain.games.arena.series import Series

    return Series.load(a, b, seed, data, brains=brains, **changes)


def _workers(jobs: int, on_ray: bool = False) -> "Map":
    from npcbrain.games.arena.workers import play_games

    return partial(play_games, jobs=jobs, on_ray=on_ray)


def _outcomes(play: "Job", games: int, jobs: int) -> list[Any]:
    from npcbrain.progress import progress_bar

    return list(progress_bar("Games", _workers(jobs)(play, range(games)), total=games))


def _show(show: "LiveMatch | Playback", pilot: "Pilot | None") -> None:
    require_extra("pygame", "games")
    from npcbrain.games.arena.screen.window import open_window

    open_window(show, pilot)


def _run(live: "LiveMatch", save: Path | None, window: bool, pilot: "Pilot | None" = None) -> None:
    try:
        if window:
            _show(live, pilot)
        while not window and not live.over:
            live.tick()
    finally:
        if save and live.arena.tick:
            live.replay().save(save)
            note(f"Saved the replay in {save}.")
    print(live.arena.verdict())
