"""Cloning a player: what `memory: auto` and `lag: auto` find, and what a run advises without them."""
