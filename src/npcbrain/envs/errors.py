"""The ways in which play ends early."""

from npcbrain.brain.errors import UserError


class GameFailed(UserError):
    """In a run, whose checkpoint holds all that was learned until then."""


class OldGym(UserError):
    """The game cannot be played at all, so there is nothing to resume."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C in a run, which has saved its best brain so far."""
