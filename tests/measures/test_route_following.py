import tracemalloc

import numpy as np
import pytest

from lexcore.measures.revisits import revisit_pairs, view_rows
from lexcore.measures.route_following import find_routes
from lexcore.motion.poses import wrap


def laps(count, seed=0):
    """Round a ring of 40 m, wavering."""
    travel = np.arange(0.03, 40 * count, 0.1)
    angle, rng = travel * 2 * np.pi / 40, np.random.default_rng(seed)
    radius = 40 / (2 * np.pi) + rng.normal(0, 0.1, len(travel))
    heading = angle + rng.normal(0, 0.1, len(travel))
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), heading]), travel


def test_a_view_is_the_first_row_at_or_past_each_tenth_of_a_metre():
    assert view_rows(np.array([0, 0, 0.04, 0.11, 0.12, 0.55, 0.55, 0.61])).tolist() == [0, 3, 5, 7]


@pytest.mark.parametrize("crowded", [False, True])
def test_pairs_agree_with_brute_force(crowded):
    poses, travel = circling(1500) if crowded else laps(2.5)
    poses += np.random.default_rng(0).normal(0, 1e-3, poses.shape)
    expected = []
    for view, pose in enumerate(poses):
        distance = np.hypot(*(poses - pose)[:, :2].T)
        distance[np.abs(wrap(poses[:, 2] - pose[2])) > np.radians(15)] = np.inf
        distance[np.abs(travel - travel[view]) <= 10] = np.inf
        if distance.min() <= 0.3:
            expected.append((view, distance.argmin()))
    assert list(zip(*revisit_pairs(poses, travel), strict=True)) == expected
    assert 0 < len(expected) < len(poses)


def routes_round_two_laps(stretch=0):
    poses, travel = laps(2)
    return find_routes(poses, travel, np.zeros(800, int) + stretch, revisit_pairs(poses, travel))


@pytest.mark.parametrize("plain", [False, True])
def test_words_of_places_lead_there_and_other_words_do_not(plain):
    routes, rng = routes_round_two_laps(), np.random.default_rng(1)
    of_places = np.tile(np.repeat(rng.integers(20, size=80), 5), 2)
    noise, one_word = rng.integers(20, size=800), np.zeros(800, int)

    def success(words):
        return routes.arrived(routes.follow(words, words, plain)).mean()

    assert success(of_places) > 0.97
    assert routes.chance() == pytest.approx(2 / 60, rel=0.15)
    assert success(noise) < 0.08
    assert success(one_word) < 0.08


def test_the_hearer_never_picks_the_same_visit():
    routes = routes_round_two_laps()
    words = np.random.default_rng(1).integers(20, size=800)
    picks = routes.follow(words, words)
    assert np.abs(routes.travel[picks] - routes.travel[routes.ends]).min() > 10


def test_a_route_has_ten_steps_within_one_stretch():
    routes = routes_round_two_laps(stretch=np.arange(800) >= 300)
    steps = routes.steps[routes.ends]
    assert np.diff(routes.travel[steps]) == pytest.approx(-0.5, abs=0.101)
    assert ((steps[:, 0] < 300) | (steps[:, -1] >= 300)).all()


def circling(views):
    """Round one spot, every view within 0.3 m of every other, and once facing another way."""
    travel = np.arange(views) * 0.1
    angle = travel / 0.14
    poses = np.column_stack([0.14 * np.cos(angle), 0.14 * np.sin(angle), angle % 1])
    poses[7, 2] = 3
    return poses, travel


def test_a_robot_that_circles_one_spot_needs_memory_only_in_proportion():
    poses, travel = circling(8000)
    words = np.random.default_rng(0).integers(20, size=len(travel))
    revisit_pairs(*circling(200))
    tracemalloc.start()
    pairs = revisit_pairs(poses, travel)
    routes = find_routes(poses, travel, np.zeros(len(travel), int), pairs)
    assert routes.arrived(routes.follow(words, words)).mean() == routes.chance() == 1
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6
    assert np.setdiff1d(np.arange(8000), pairs.first).tolist() == [7]


def test_chance_holds_far_from_the_origin_of_the_map():
    routes = routes_round_two_laps()
    assert routes._replace(places=routes.places + 6e6).chance() == pytest.approx(routes.chance())


def test_a_shuttle_on_the_very_same_poses_pairs_each_with_its_like():
    phase = np.arange(4000) % 4
    poses = np.column_stack([np.array([0, 0.1, 0.2, 0.1])[phase], 0 * phase, np.pi * (phase > 1)])
    first, second = revisit_pairs(poses, np.arange(4000) * 0.1)
    assert np.array_equal(poses[second], poses)
    assert np.abs(first - second).min() >= 100
