"""A map of a recording, as an experiment like any other."""
