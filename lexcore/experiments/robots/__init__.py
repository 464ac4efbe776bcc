"""Games between robots, live and replayed."""
