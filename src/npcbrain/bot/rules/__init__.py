"""What a player may know and do: the law, and the referee who applies it."""
