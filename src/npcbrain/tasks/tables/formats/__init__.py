"""One reader per file format. Each gives a `Grid` of columns, which `table` names and joins."""
