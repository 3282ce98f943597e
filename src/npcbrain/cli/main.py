"""The `npcbrain` command."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Annotated

import typer

from npcbrain.brain.errors import UserError
from npcbrain.cli.collector import spare_the_collector
from npcbrain.cli.common import describe_error, note

# Each is a module's `command`.
COMMANDS = ("train", "init", "decide", "evaluate", "record", "audit", "export", "import", "addon")
GROUPS = ("duel", "arena")  # each a module's `app`


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"npcbrain {import_module('importlib.metadata').version('npcbrain')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Teach a game character by example, inspect it, and ship it as one source file.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # Rich's help page would double the start-up time.
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    for name in COMMANDS + GROUPS:
        module = import_module(f"npcbrain.cli.{'importing' if name == 'import' else name}")
        if name in GROUPS:
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(module.command)
    return app


@contextmanager
def friendly_errors() -> Iterator[None]:
    """A user's mistake ends in one message and exit status 1, never in a traceback."""
    try:
        yield
    except (UserError, OSError) as error:
        note(f"error: {describe_error(error)}")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        arguments = sys.argv[1:]
        spare_the_collector()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")  # A Windows pipe's default cannot hold all names.
    with friendly_errors():
        if arguments[:1] == ["train"]:  # Hydra parses these arguments itself.
            import_module("npcbrain.cli.train").run(arguments[1:])
        else:
            build_app()(arguments, prog_name="npcbrain")
