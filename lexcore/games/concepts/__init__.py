"""The kinds of concept that agents can have. To add one, start in `registry`."""
