"""What the tests of live games play, and how they read the log."""

import numpy as np

from lexcore.experiments.robots.settings import LiveSettings
from lexcore.io.hdf5.file import opened
from lexcore.io.hdf5.live_games import read_live

TWO = ["sim://", "sim://"]
GAMES = 30
RULES = LiveSettings(games=GAMES, invention=0.5)


def stored(path):
    with opened(path) as file:
        return read_live(file)


def pointed_right(path):
    games = stored(path).games
    return np.mean(games["pointed"] == games["referent"])
