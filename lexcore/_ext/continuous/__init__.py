"""The compiled continuous concepts."""
