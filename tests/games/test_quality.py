"""The figures that the docs give."""

import subprocess
import sys

import pytest

from lexcore import GameSettings, ReadSettings, Trials, play, read

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("game", "games", "floor"), [("language", 50_000, 0.97), ("guessing", 150_000, 0.9)]
)
def test_every_trial_ends_in_success(game, games, floor):
    measures = play(GameSettings(game=game, games=games), Trials(trials=10)).conditions[0].measures
    assert measures["discriminative_success"].min() >= 0.99
    assert measures["communicative_success"].min() >= floor
    assert (measures["communicative_success"] - measures["chance_success"]).min() > 0.3


@pytest.mark.parametrize(
    "changes",
    [{"channels": 64}, {"context": 100}, {"context": 50, "objects": 1000}, {"agents": 60}],
)
def test_guessing_succeeds_at_the_default_length_for_its_size(changes):
    assert play(GameSettings(game="guessing", **changes))["communicative_success"].mean > 0.9


@pytest.mark.parametrize(
    ("agents", "trials", "time", "peak"), [(100, 1000, 2482, 401), (1000, 300, 49_500, 10_709)]
)
def test_the_naming_game_matches_other_implementations(agents, trials, time, peak):
    result = play(GameSettings(game="naming", agents=agents), Trials(trials=trials))
    assert result["converged"].mean == 1
    assert result["convergence_time"].mean == pytest.approx(time, rel=0.05)
    assert result["peak_words"].mean == pytest.approx(peak, rel=0.05)


@pytest.mark.parametrize(
    ("changes", "floors"),
    [
        ({}, {"communicative_success": 0.99, "coherence": 0.92}),
        ({"games": 130_000}, {"communicative_success": 0.99}),
        ({"noise": 0.01}, {"communicative_success": 0.99}),
        ({"noise": 0.03}, {"communicative_success": 0.93}),
        ({"miscalibration": 0.1}, {"communicative_success": 0.99}),
        ({"blind": 1}, {"communicative_success": 0.97}),
        ({"blind": 5}, {"communicative_success": 0.85}),
        ({"agents": 100}, {"communicative_success": 0.99}),
        ({"concepts": "gaussian", "games": 400_000}, {"communicative_success": 0.99}),
    ],
)
def test_continuous_concepts_on_wines_held_out(data, changes, floors):
    wine = read(data / "winequality-red.csv", ReadSettings(ignore="quality"))
    options = {"concepts": "prototypes", "context": 10, "holdout": 0.25} | changes
    result = play("guessing", world=wine, **options)
    assert result["chance_success"].mean < 0.11
    for measure, floor in floors.items():
        assert result[measure].mean >= floor


@pytest.mark.parametrize("game", ["discrimination", "language", "guessing", "naming"])
def test_memory_is_level(game):
    code = f"""
import psutil, lexcore
population = lexcore.Population({game!r})
for games in (500_000, 4_000_000):
    population.play(games)
    print(psutil.Process().memory_info().rss)
"""
    early, late = map(int, subprocess.check_output([sys.executable, "-c", code]).split())
    assert late < 1.05 * early
