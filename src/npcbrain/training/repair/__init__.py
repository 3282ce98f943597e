"""Training a net until its expectations are proved. `run.py` goes through it from top to bottom."""
