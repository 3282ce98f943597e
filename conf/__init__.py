"""Hydra configuration and the built-in tasks."""
