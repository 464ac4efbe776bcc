"""A replay, from the file to the verdict, against the time that the robots took."""

import pytest

import lexcore
from lexbridge.live.play import play
from lexcore.experiments.robots.settings import LiveSettings

GAMES = 300


@pytest.mark.parametrize("pointing", ["bearing", "gesture"])
def test_replay(race, tmp_path, pointing):
    log = tmp_path / "games.h5"
    summary = play(["sim://", "sim://"], log, LiveSettings(games=GAMES, pointing=pointing))
    race(
        f"replay of a live run, pointing by {pointing}",
        ours=lambda: lexcore.replay(log),
        peers={"the robots' clocks": summary.seconds},
        target=10_000,
        amount=GAMES,
        unit="games",
    )
