"""From a file's bytes to a table of cells, or to JSON records."""
