"""The arena's window. It only reads the match, apart from passing on a person's orders."""
