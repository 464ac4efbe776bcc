"""Telling a game of one's own from a built-in one, which then needs to load nothing more."""

import os

from lexcore.games.settings import GameSettings, NetworkSettings

SHIPPED = {"category": "lexcore.games.own.category:CategoryGame"}
"""The games that come with lexcore and are written as users write theirs."""


def is_own_game(given: object) -> bool:
    """Whether this is a `Game`, a class, or the name of one. Nothing is loaded to find out."""
    if isinstance(given, str):
        return given.strip() in SHIPPED or ":" in given or given.strip().endswith(".py")
    if isinstance(given, GameSettings):
        return False
    return isinstance(given, NetworkSettings | type | os.PathLike)
