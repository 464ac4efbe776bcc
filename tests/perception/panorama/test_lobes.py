import numpy as np
import pytest
from scipy.optimize import least_squares

from lexcore.perception.panorama import lobes
from lexcore.perception.panorama.objects import panorama_of, values_of
from lexcore.perception.panorama.pointing import nearest, uncrowded
from tests.perception.panorama.lamps import BEARINGS, SHARES, bell, errors, readings, turn

CROWDED = np.array([20.0, 130.0, 225.0, 150.0, 8.0])
"""Two pairs of lamps, 12° and 20° apart, and a lone one."""


def assert_resolved(stream, wanted):
    panorama = panorama_of(stream, resolve=True)
    assert len(panorama.bearings) == len(wanted)
    assert errors(panorama.bearings, wanted).max() < 3
    order = nearest(panorama.bearings, np.radians(wanted))
    assert values_of(panorama.levels, "share")[order, 0] == pytest.approx(SHARES, abs=0.08)


@pytest.mark.parametrize("start", [0, 14, 100, 222])
@pytest.mark.parametrize("way", [1, -1])
def test_sources_that_merge_are_found_with_their_own_mixes(start, way):
    stream = turn(1.25 * way, start=start, bearings=CROWDED, gains=(1.3, 1), seed=start)
    assert len(panorama_of(stream).bearings) == 3
    assert_resolved(stream, CROWDED - start)


@pytest.mark.parametrize(
    "lobe",
    [lambda off, pair: bell(off + 4 * pair, pair), lambda off, pair: bell(off / 1.2**pair, pair)],
    ids=["aimed differently", "wider"],
)
def test_a_pair_that_differs_makes_no_further_sources(lobe):
    assert_resolved(turn(lobe=lobe), BEARINGS)


@pytest.mark.parametrize(
    "lobe",
    [lambda off, _: (1 - np.abs(off) / 30).clip(0), lambda off, _: 0.5 ** (off / 15) ** 4],
    ids=["triangle", "flat top"],
)
def test_with_lobes_of_another_shape_the_crossings_stand(lobe):
    stream = turn(bearings=CROWDED, lobe=lobe)
    assert panorama_of(stream, resolve=True).bearings == pytest.approx(panorama_of(stream).bearings)


def test_a_level_is_the_reading_straight_ahead_as_at_a_crossing():
    stream = turn(bearings=CROWDED)
    resolved, plain = (
        each.levels[nearest(each.bearings, np.radians([225.0]))]
        for each in (panorama_of(stream, resolve=True), panorama_of(stream))
    )
    assert resolved == pytest.approx(plain, rel=0.05)


def test_the_fit_ends_where_a_general_solver_does():
    degrees = np.arange(0.0, 360, 5)
    seen, headings = readings(degrees).reshape(-1, 4), np.radians(degrees)

    def residuals(guess):
        (width, aim, dark), sources = guess[:12].reshape(4, 3).T, guess[12:].reshape(-1, 3)
        looks = headings[:, np.newaxis] + aim * [1, -1, 1, -1]
        off = np.angle(np.exp(1j * np.subtract.outer(looks, sources[:, 0])))
        bells = np.exp(-0.5 * (off / width[:, np.newaxis]) ** 2) * sources[:, [1, 1, 2, 2]].T
        model = dark + bells.sum(axis=2) * lobes.USUAL_WIDTH / width
        return ((seen - model) / (seen + lobes.CONFIG.floor_share * seen.max())).ravel()

    sources = np.column_stack([np.radians(BEARINGS + 3), np.full((5, 2), 0.1)])
    first = np.append([lobes.USUAL_WIDTH, lobes.USUAL_AIM, 0] * 4, sources)
    fit = lobes._Fit(headings, seen, first, alike=False)
    assert fit.residual == pytest.approx(np.sqrt(np.mean(residuals(fit.guess) ** 2)), rel=0.01)
    best = np.sqrt(np.mean(least_squares(residuals, first).fun ** 2))
    assert fit.residual == pytest.approx(best, rel=0.03)


@pytest.mark.parametrize(
    ("degrees", "gap", "wanted"),
    [
        ([5, 100, 355], 15, [1]),
        ([5, 100, 355], 0, [0, 1, 2]),
        ([10, 14, 100, 110], 15, [2, 3]),
        ([40], 180, [0]),
        ([], 15, []),
    ],
)
def test_topics_are_the_objects_with_room_or_else_those_with_most(degrees, gap, wanted):
    assert uncrowded(np.radians(degrees), np.radians(gap)) == wanted
