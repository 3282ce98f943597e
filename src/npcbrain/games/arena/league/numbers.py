"""The styles' numbers, as league.yaml holds them."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from npcbrain.brain.errors import UserError, explain_invalid, require_known
from npcbrain.games.arena.rulebook import DATA, LEAGUE, read_yaml

League = dict[str, dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]]]  # by style


def load_league(folder: Path | None = None) -> League:
    """The shipped numbers, with those of the folder's league.yaml in their place."""
    league: League = read_yaml(DATA / f"{LEAGUE}.yaml")
    if folder and (path := folder / f"{LEAGUE}.yaml").exists():
        try:
            for style, own in TypeAdapter(League).validate_python(read_yaml(path)).items():
                require_known(style, league, "style")
                for name in own:
                    require_known(name, league[style], f"number of {style} called")
                league[style] |= own
        except ValidationError as error:
            raise UserError(f"{path}: {explain_invalid(error)}") from error
        except UserError as error:
            raise UserError(f"{path}: {error}") from error
    return league
