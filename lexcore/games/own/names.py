"""Telling a game of one's own from a built-in one, which then needs to load nothing more."""

import os

from lexcore.games.network_settings import NetworkSettings
from lexcore.games.settings import GameSettings

SHIPPED = {"category": "lexcore.games.own.category:CategoryGame"}
"""The games that come with lexcore and are written as users write theirs."""


def is_own_game(given: object) -> bool:
    """Return whether `given` stands for a game written in Python, and not for a built-in one.

    Such a game is given as an instance of `Game`, a class, a path, or a name like "file.py",
    "module:Class" or one of `SHIPPED`. A built-in one is a name like "naming", or `GameSettings`.
    Nothing is loaded to find out.
    """
    if isinstance(given, str):
        return given.strip() in SHIPPED or ":" in given or given.strip().endswith(".py")
    if isinstance(given, GameSettings):
        return False
    return isinstance(given, NetworkSettings | type | os.PathLike)
