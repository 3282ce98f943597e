"""One reader per file format. Each gives a `Table`, whose columns `reading` then names."""
