"""Steels' games through `play` or the command, with their measures, beside plain Python.

A run's first trial also makes the curves of every measure. Brief trials are raced by the batch.
"""

import itertools
import json
import random

import numpy as np
import pandas as pd
import pytest

from benchmarks.racing import Quality, baseline
from lexcore import Population, play
from lexcore.games.log import Outcome
from lexcore.games.rules import GAMES
from tests.oracles import category as plain_category
from tests.oracles.continuous import Gaussians
from tests.oracles.steels import Steels

published = pytest.mark.published
TRIALS = 100
SUCCESS = Quality("success in the last tenth", float)


def late_success(oracle, games):
    """Like `play`, it measures the last tenth."""
    for _ in range(games * 9 // 10):
        oracle.play()
    return np.mean([oracle.play(True)[0] == Outcome.SUCCESS for _ in range(games // 10)])


@pytest.mark.parametrize(
    ("game", "games", "target"),
    [
        pytest.param("discrimination", 50_000, 100, marks=published),
        ("language", 20_000, 50),
        pytest.param("guessing", 20_000, 50, marks=published),
    ],
)
def test_steels(race, game, games, target):
    measure = "communicative_success" if GAMES[game].talking else "discriminative_success"
    ours, plain = race(
        f"{game} game, 10 agents, {TRIALS} trials of {games:,} games",
        lambda: play(game, games=games, trials=TRIALS, jobs=1)[measure].mean,
        baseline(
            "plain Python",
            lambda: late_success(Steels(Population(game)), games),
            target,
            1 / TRIALS,
        ),
        quality=SUCCESS,
        rounds=2,
        warm=False,
    )
    assert ours == pytest.approx(plain, abs=0.1)


def test_gaussian(race):
    """The plain version is too slow for more than the start of a run, so the trials are brief."""
    world, games = np.random.default_rng(0).random((1000, 11)), 2000
    options = {"concepts": "gaussian", "world": world, "context": 10}

    def ours():
        result = play("guessing", games=games, trials=TRIALS, jobs=1, **options)
        return result["communicative_success"].mean

    def plain():
        oracle = Gaussians(Population(**options))
        outcomes = [oracle.play() for _ in range(games)]
        return np.mean(np.equal(outcomes[games * 9 // 10 :], Outcome.SUCCESS))

    our_success, plain_success = race(
        f"guessing game with Gaussian concepts, {TRIALS} trials of {games:,} games",
        ours,
        baseline("plain NumPy", plain, target=50, share=1 / TRIALS),
        quality=SUCCESS,
        rounds=2,
        warm=False,
    )
    assert our_success == pytest.approx(plain_success, abs=0.15)


@published
def test_text_attributes(race):
    """The whole run, with its tests and its measures of compositionality."""
    names = ["colour", "shape", "size", "material"]
    world = pd.DataFrame(itertools.product("abcde", repeat=len(names)), columns=names)
    games = int(play("guessing", world=world, holdout=0.1)["learning_time"].mean)
    (success,) = race(
        "guessing game to 99% on unseen objects, 4 attributes of 5 values",
        lambda: play("guessing", world=world, holdout=0.1, games=games),
        quality=Quality("success", lambda result: result["communicative_success"].mean),
    )
    assert success > 0.98


@published
def test_several_words(race):
    """Prototypes on 4 attributes of 5 values. Each value is a point on 3 channels of its own."""
    values = np.random.default_rng(0).uniform(0.1, 0.9, (4, 5, 3))
    world = np.array([np.concatenate(each) for each in itertools.product(*values)])
    options = {"concepts": "prototypes", "context": 10, "noise": 0.05, "holdout": 0.1}

    def guess(max_words):
        return play("guessing", world=world, games=200_000, max_words=max_words, **options)

    several, one = race(
        "guessing game with prototypes and up to 6 words, 200,000 games",
        lambda: guess(6),
        baseline("one word", lambda: guess(1), target=0.2),
        quality=Quality("success among all objects", lambda run: run["success_among_all"].mean),
        rounds=3,
    )
    assert several > one


@published
def test_category_game(race):
    """It is written through the interface for games of one's own. The baseline takes no curves."""
    agents, resolution, games = 100, 0.01, 1_000_000

    def ours():
        result = play("category", agents=agents, resolution=resolution, games=games)
        return result["communicative_success"].mean

    def plain():
        _, measures = plain_category.play(agents, resolution, games, random.Random(1).random)
        return measures["communicative_success"]

    our_success, plain_success = race(
        f"category game, as a game of one's own, {agents} agents, {games:,} games",
        ours,
        baseline("plain Python", plain, target=20),
        quality=SUCCESS,
        rounds=3,
    )
    assert our_success == pytest.approx(plain_success, abs=0.03)


@pytest.mark.parametrize("agents", [60, 100])
def test_crowd(benchmark, agents):
    result = benchmark.pedantic(play, ["guessing"], {"agents": agents}, rounds=2)
    assert result["communicative_success"].mean > 0.9


def test_prototypes(benchmark, data):
    options = {"world": data / "winequality-red.csv", "concepts": "prototypes", "context": 10}
    result = benchmark.pedantic(play, ["guessing"], options, rounds=3)
    assert result["communicative_success"].mean > 0.9


@pytest.mark.parametrize(("objects", "channels"), [(50_000, 24), (5000, 240)])
@pytest.mark.parametrize(
    ("game", "concepts"),
    [(game, kind) for game, rules in GAMES.items() if rules.sensing for kind in rules.concepts],
)
def test_large_table(benchmark, python, game, concepts, objects, channels):
    """The whole command, on related columns, half of them skewed."""
    random, table = np.random.default_rng(0), python.folder / "table.csv"
    values = random.normal(size=(objects, 6)) @ random.normal(0, 0.4, (6, channels))
    values += random.normal(0, 0.5, values.shape)
    values[:, ::2] = np.exp(values[:, ::2])
    pd.DataFrame(values).add_prefix("c").to_csv(table, index=False, float_format="%.4g")
    command = ["-m", "lexcore", "play", game, "--world", table, "--concepts", concepts, "--json"]
    printed, peak = benchmark.pedantic(python.with_peak, command)
    benchmark.extra_info["megabytes"] = peak / 1e6
    assert json.loads(printed)[0]["settings"]["objects"] == objects
