"""Learning from a game's rewards, by PPO. Read `run.py`, `module.py` and then `ppo.py`."""
