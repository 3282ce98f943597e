"""The compiled bounds on a net. `bound.py` is the entry, and only `layout.py` loads no numba."""
