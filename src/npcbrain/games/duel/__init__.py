"""The duel: a player against one NPC. Only `play` and `screen` need a display."""
