"""The duel's window. It only reads the game, apart from passing on the keys."""
