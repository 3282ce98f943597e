"""Measurements beside peers. `scripts/bench` runs them."""
