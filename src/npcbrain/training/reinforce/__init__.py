"""Learning from a game's rewards. Read `run.py`, `module.py`, and then `ppo.py` or `replay.py`."""
