import numpy as np
import pytest

from lexcore.mapping.hough import search
from lexcore.mapping.matching import match
from lexcore.mapping.surfaces import thinned, trace
from lexcore.motion.poses import beam_rays, relative
from lexcore.sim.bodies import fan
from lexcore.sim.plans import load_plan, parse_plan
from lexcore.sim.rays import cast

BEAMS = np.column_stack([np.zeros((360, 2)), fan(360, 360)])
CORRIDOR = parse_plan("cell = 1\n" + ("." * 100 + "\n") * 2)


def cloud_at(plan, pose):
    ranges = cast(plan, np.array([pose], float), BEAMS, 12)[0]
    ranges += np.random.default_rng(0).normal(0, 0.01, 360).astype(np.float32)
    return trace(beam_rays(BEAMS), ranges, 0.003, False, 0.0)[0]


def test_points_lie_on_the_walls_and_face_the_sensor():
    x, y, _, facing = cloud_at(CORRIDOR, [50, 0.5, 0]).T
    assert y == pytest.approx(np.where(y > 0, 1.5, -0.5), abs=0.04)
    assert facing == pytest.approx(-np.sign(y), abs=0.03)
    assert np.abs(x).max() > 6


def test_a_cone_echoes_from_its_edge():
    """A sonar that looks 40° left, along a wall 1 m away, hears it at 47.5°."""
    poses = np.column_stack([np.arange(0, 3, 0.05), np.zeros(60), np.full(60, np.radians(40))])
    ranges = np.full(60, 1 / np.sin(np.radians(47.5)), np.float32)
    assert trace(beam_rays(poses), ranges, 0.01, True, np.radians(7.5))[0][:, 1] == pytest.approx(1)


def test_the_two_faces_of_a_thin_wall_stay_apart():
    cloud = np.array([[0.01, 0.01, 0, 1], [0.03, 0.01, 0, 1], [0.02, 0.02, 0, -1]])
    assert thinned(cloud, 0.1) == pytest.approx(np.array([[0.02, 0.01, 0, 1], cloud[2]]))


def test_a_match_needs_a_near_guess_and_a_search_none():
    office, here, there = load_plan("office"), np.array([2, 2, 0.3]), np.array([3.1, 1.6, 2.5])
    cloud, reference, true = cloud_at(office, there), cloud_at(office, here), relative(here, there)
    near = match(cloud, reference, true + np.array([0.2, -0.1, 0.05]), np.ones(3))
    assert near.firm
    assert near.pose == pytest.approx(true, abs=0.02)
    assert match(cloud, reference, np.zeros(3), np.ones(3)).fit < near.fit / 2
    assert search(cloud, reference, np.zeros(3), 2, np.pi)[0].pose == pytest.approx(true, abs=0.02)


def test_a_plain_corridor_says_nothing_of_the_way_along_it():
    cloud, reference = cloud_at(CORRIDOR, [50.5, 0.7, 0]), cloud_at(CORRIDOR, [50, 0.5, 0])
    found = match(cloud, reference, np.array([0.3, 0, 0]), np.ones(3))
    assert not found.firm
    assert found.pose == pytest.approx([0.3, 0.2, 0], abs=0.01)
    assert found.information[0, 0] < 1e-3 * found.information[1, 1]


def test_no_match_claims_a_negative_variance():
    rng = np.random.default_rng(0)
    for _ in range(300):
        spots, facing = rng.uniform(-3, 3, (6, 2)), rng.uniform(-np.pi, np.pi, 6)
        cloud, reference = (
            beam_rays(np.c_[spots, facing + rng.normal(0, 0.3, 6)]) for _ in range(2)
        )
        found = match(cloud, reference, np.zeros(3), np.ones(3))
        assert np.linalg.eigvalsh(found.information).min() > -0.01


def test_an_empty_cloud_fits_nowhere():
    nothing, cloud = np.empty((0, 4)), cloud_at(CORRIDOR, [50, 1, 0])
    assert search(nothing, cloud, np.zeros(3), 1, 1)[0].fit == 0
    assert search(cloud, nothing, np.zeros(3), 1, 1)[0].fit == 0
