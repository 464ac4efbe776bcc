import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexcore.perception.panorama.headings import shift_of
from lexcore.perception.panorama.objects import BY_EFFORT, panorama_of, values_of
from lexcore.perception.panorama.pointing import nearest, read_gesture, seen_by_partner
from tests.perception.panorama.lamps import BEARINGS, SHARES, errors, turn


def assert_found(panorama, wanted=BEARINGS, within=3):
    assert len(panorama.bearings) == len(wanted)
    assert errors(panorama.bearings, wanted).max() < within


@given(
    start=st.floats(0, 360),
    way=st.sampled_from([1, -1]),
    slip=st.floats(0.9, 1.12),
    gain=st.floats(0.5, 2),
    rows=st.sampled_from([110, 250, 5000]),
)
def test_each_source_is_found_once_with_its_own_mix(start, way, slip, gain, rows):
    panorama = panorama_of(turn(1.25 * way, rows, slip, start, gains=(gain, 1)))
    assert_found(panorama, BEARINGS - start)
    assert panorama.circle == pytest.approx(way * math.tau / slip, rel=0.01)
    order = nearest(panorama.bearings, np.radians(BEARINGS - start))
    assert values_of(panorama.levels, "share")[order, 0] == pytest.approx(SHARES, abs=0.06)


@pytest.mark.parametrize("start", np.linspace(-2, 2, 9))
def test_a_source_across_the_start_of_exactly_one_turn_is_one_object(start):
    assert_found(panorama_of(turn(1.0, start=start)), BEARINGS - start)


@pytest.mark.parametrize("seed", range(10))
def test_noise_in_dark_stretches_makes_no_objects(seed):
    two = np.array([100.0, 200.0])
    assert_found(panorama_of(turn(bearings=two, noise=0.1, dark_noise=0.002, seed=seed)), two, 5)
    dark = turn(bearings=two[:0], dark_noise=0.002, seed=seed)
    assert not len(panorama_of(dark).bearings)
    assert math.isnan(
        panorama_of(turn(3, 600, bearings=two[:0], dark_noise=0.01), BY_EFFORT).circle
    )


def test_the_flicker_of_a_coarse_converter_makes_no_objects():
    stream = turn(bearings=BEARINGS[:1], dark_noise=0.001)
    coarse = stream._replace(readings=np.round(stream.readings * 255) / 255)
    assert_found(panorama_of(coarse), BEARINGS[:1])


def test_a_dead_pair_and_missing_readings_leave_the_rest():
    stream = turn(slip=0.92)
    stream.readings[:, 0] = np.random.default_rng(0).normal(0.5, 0.05, (250, 2))
    stream.readings[::7, 1, 0] = np.nan
    assert_found(panorama_of(stream))
    stream.readings[:, 0] = np.nan
    assert_found(panorama_of(stream))


@pytest.mark.parametrize("slip", [0.45, 0.7, 1.0, 1.8])
def test_without_encoders_the_view_measures_the_turn(slip):
    assert_found(panorama_of(turn(3, 700, slip), BY_EFFORT))


def test_an_unfinished_turn_gives_no_panorama():
    assert not len(panorama_of(turn(0.5)).bearings)
    assert math.isnan(panorama_of(turn(3, 600, slip=0.3), BY_EFFORT).circle)


def test_a_second_turn_shows_how_far_askew_it_began():
    first, second = (panorama_of(turn(start=s, seed=s)).profile for s in (0, 17))
    assert math.degrees(shift_of(second, first, math.pi)) == pytest.approx(17, abs=1.1)
    assert shift_of(panorama_of(turn(start=36)).profile, first, 0.1) is None


def test_the_partner_looks_the_other_way_and_allows_for_parallax():
    seen = np.degrees(seen_by_partner(np.radians([0.0, 90.0, 180.0])))
    assert np.abs(seen) == pytest.approx([180, 78.7, 0], abs=0.1)
    assert seen[1] < 0
    assert nearest(np.radians([10.0, 100.0]), np.radians([350.0, 200.0])) == [0, -1]


@pytest.mark.parametrize("degrees", range(0, 360, 20))
def test_a_gesture_is_read_to_within_a_beam(degrees):
    off_beam = (np.linspace(0, degrees, 200) + 45) % 90 - 45
    infrared = 0.05 + np.append(np.zeros(4), 0.5 * 0.5 ** (off_beam / 15) ** 2)
    noise = np.random.default_rng(degrees).normal(1, 0.02, len(infrared))
    assert math.degrees(read_gesture(infrared * noise)) == pytest.approx(degrees, abs=30)
    assert read_gesture(0.05 * noise) is None
