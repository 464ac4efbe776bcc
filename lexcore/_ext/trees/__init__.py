"""Steels' kind of concept, compiled from ext/."""
