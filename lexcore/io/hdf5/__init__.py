"""lexcore's own files."""
