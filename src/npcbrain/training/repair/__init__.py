"""Teaching a net its expectations, and storing them as guards. `run.py` goes through it."""
