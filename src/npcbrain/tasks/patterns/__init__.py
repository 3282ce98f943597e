"""A designer's table, whose rows are patterns that each cover many states."""
