"""Cloning a player: the search for a lag and for memory, and the warnings that go with it."""
