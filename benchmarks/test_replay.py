"""A replay, from the file to the verdict."""

import pytest

import lexcore
from lexbridge.live.play import play
from lexcore.experiments.robots.settings import LiveSettings

GAMES = 300


@pytest.mark.parametrize("pointing", ["bearing", "gesture"])
def test_replay(benchmark, tmp_path, pointing):
    log = tmp_path / "games.h5"
    summary = play(["sim://", "sim://"], log, LiveSettings(games=GAMES, pointing=pointing))
    replayed = benchmark.pedantic(lexcore.replay, [log], rounds=5)
    benchmark.extra_info["seconds that the robots took"] = summary.seconds
    assert replayed.rows()[0]["measures"] == lexcore.load_result(log).rows()[0]["measures"]
