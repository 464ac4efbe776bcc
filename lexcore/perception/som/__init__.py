"""Kohonen's self-organizing map."""
