import numpy as np
import pytest

from lexcore.perception.panorama import crossings, headings
from tests.oracles import panorama as oracle
from tests.perception.panorama.lamps import BEARINGS, readings

SEEDS = range(20)


def sweep(seed, circles, rows):
    """Among some lamps, with unequal gains; every third has a coarse converter."""
    random = np.random.default_rng(seed)
    degrees = random.uniform(0, 360) + np.linspace(0, 360 * circles, rows, endpoint=False)
    lamps, gains = BEARINGS[: seed % 6], random.uniform(0.5, 2, 2)
    values = readings(degrees, lamps, dark_noise=0.001 * (seed % 2), gains=gains, seed=seed)
    return values if seed % 3 else values.round(2)


@pytest.mark.parametrize("seed", SEEDS)
def test_noise_and_crossings_are_the_oracles(seed):
    profile = sweep(seed, 1, 360)
    noise = crossings.noise_of(profile)
    assert noise == pytest.approx(oracle.noise_of(profile), rel=1e-12)
    found = crossings.find_crossings(profile, noise)
    for ours, plain in zip(found, oracle.find_crossings(profile, noise), strict=True):
        np.testing.assert_allclose(ours, plain, atol=1e-10)


@pytest.mark.parametrize("rows", [1, 12, 3000])
def test_resampling_is_the_oracles(rows):
    places, values = np.random.default_rng(0).uniform(20, 400, rows), sweep(1, 1, rows)
    even = headings.resample(places, values, 450)
    np.testing.assert_allclose(even, oracle.resample(places, values, 450), atol=1e-12)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("circles", "steps", "lags"), [(1.25, 450, (306, 421)), (3, 1080, (180, 936))]
)
def test_the_repeat_is_the_oracles(seed, circles, steps, lags):
    profile = sweep(seed, circles, steps)
    assert headings.repeat_of(profile, *lags) == oracle.repeat_of(profile, *lags)
