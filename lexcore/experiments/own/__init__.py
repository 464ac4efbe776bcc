"""Runs of games that are written against `lexcore.Game`: users' own, and the category game."""
