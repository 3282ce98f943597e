"""Training on a designer's table, whose rows each cover many states."""
