"""The category game, against its plain-Python oracle."""

import numpy as np
import pytest

import lexcore
from lexcore.games.own.chance import Random
from lexcore.parallel.grid import trial_seed
from tests.oracles import category as oracle


@pytest.mark.parametrize(("agents", "resolution"), [(2, 0.3), (8, 0.02), (20, 0.1)])
def test_it_plays_the_very_games_of_the_oracle(agents, resolution):
    result = lexcore.play("category", agents=agents, resolution=resolution, games=6000, seed=4)
    random = Random(trial_seed(4, 0).generate_state(5, np.uint64)[3])
    with np.errstate(over="ignore"):
        population, expected = oracle.play(agents, resolution, 6000, random.random)
    assert {name: result[name].mean for name in expected} == pytest.approx(expected)
    all_cuts = result.conditions[0].arrays["agents/cuts"].values
    assert [cuts[cuts < 1].tolist() for cuts in all_cuts] == [each.cuts for each in population]


def test_a_category_without_room_stops_the_run(lexcore_cli):
    error = lexcore_cli("play", "category", "--room", 3, "--games", 5000).error
    assert "of category.py" in error
    assert error.endswith("no room for another word; raise room")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("resolution", "linguistic", "perceptual", "success"),
    [(0.01, (15, 20), (93, 94.5), (0.89, 0.91)), (0.02, (12, 15), (57, 58), (0.88, 0.90))],
)
def test_few_linguistic_categories_arise(resolution, linguistic, perceptual, success):
    result = lexcore.play("category", resolution=resolution, trials=10)
    assert linguistic[0] < result["linguistic_categories"].mean < linguistic[1]
    assert perceptual[0] < result["perceptual_categories"].mean < perceptual[1]
    assert success[0] < result["communicative_success"].mean < success[1]
