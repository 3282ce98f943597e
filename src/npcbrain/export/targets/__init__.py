"""A folder per language: a printer of the program, a shell with the language's API, and a driver.

Its `__init__.py` has `files(build)`, and its `driver.py` has `RUNTIMES`, for `--verify`.
"""
