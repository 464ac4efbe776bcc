"""Each fault of the simulator has the size and the effect that the manual gives."""

import math

import numpy as np
import pytest

import lexcore
from lexcore.motion.poses import cumulative_motion, relative
from lexcore.sim.bodies import BODIES, FittedSensor
from lexcore.sim.plans import load_plan, parse_plan
from lexcore.sim.rays import Scenery, cast, touches
from lexcore.sim.settings import FaultSettings

HALL = parse_plan("cell = 1\n" + "\n".join(["#" * 42, *["#" + "." * 40 + "#"] * 40, "#" * 42]))
"""Its east wall is at x = 41."""


def readings(body, poses, velocity=(0.0, 0.0), angles=None, seed=0, plan=HALL, **faults):
    """Without noise or lost pings, and with no fault but those named, unless `ideal=False`."""
    kind = BODIES[body]._replace(noise=0.0, lost=0.0)
    if angles is not None:
        kind = kind._replace(angles=np.radians(angles))
    random, poses = np.random.default_rng(seed), np.array(poses, float, ndmin=2)
    sensor = FittedSensor(kind, FaultSettings(**{"ideal": True} | faults), random)
    velocities = np.tile(velocity, (len(poses), 1))
    return sensor.read(Scenery(plan.cells, plan.cell), poses, velocities, random)


def wheel_errors(seed=0, **faults):
    """How the odometry's distance, its turns and its curvature differ from the truth."""
    drive = lexcore.simulate(metres=30, beams=1, drift=0, seed=seed, **faults)
    true, counted = (relative(p[:-1], p[1:]) for p in (drive.true_poses, drive.poses))
    (curvature, turns), *_ = np.linalg.lstsq(counted[:, ::2], true[:, 2], rcond=None)
    scale = cumulative_motion(drive.true_poses, 0)[-1] / cumulative_motion(drive.poses, 0)[-1]
    return scale - 1, turns - 1, curvature


@pytest.mark.parametrize(
    ("faults", "sizes"),
    [
        ({}, (0, 0, 0)),
        ({"scale_error": 0.02}, (0.02, 0.02, 0)),
        ({"wheel_mismatch": 0.014}, (0, 0, 0.1)),
        ({"wheel_mismatch": 0.014, "width": 0.4}, (0, 0, 0.05)),
    ],
)
def test_each_error_of_the_wheels_by_itself(faults, sizes):
    assert np.abs(wheel_errors(ideal=True, **faults)) == pytest.approx(sizes, abs=0.002)


def test_each_robot_has_wheels_of_its_own():
    scales, turns, curvatures = np.transpose([wheel_errors(seed) for seed in range(8)])
    tracks = (1 + scales) / (1 + turns) - 1
    assert np.abs(scales) == pytest.approx(0.015, abs=0.002)
    assert np.abs(tracks) == pytest.approx(0.04, abs=0.012)
    assert np.abs(curvatures) == pytest.approx(0.107, abs=0.008)
    assert all(each.min() < 0 < each.max() for each in (scales, tracks, curvatures))


def test_a_wide_robot_keeps_further_from_the_walls():
    plan, drive = load_plan("office"), lexcore.simulate(metres=100, beams=1, width=0.5)
    assert not any(touches(plan.cells, plan.cell, x, y, 0.25) for x, y, _ in drive.true_poses)


def test_a_sonar_hears_a_wall_only_within_20_to_35_degrees_of_its_normal():
    slants = np.arange(60)
    poses = [[40, 20, slant] for slant in np.radians(slants)]
    ranges = readings("sonar5", poses, angles=np.zeros(50), sonar_angle=27.5)
    heard = np.isfinite(ranges)
    assert ranges[heard] == pytest.approx(1, abs=0.02)
    limits = heard.sum(axis=0)
    assert (heard == (slants[:, np.newaxis] < limits)).all()
    assert (limits.min(), limits.max()) == pytest.approx((20, 35), abs=2.5)
    assert np.isfinite(readings("sonar5", poses, angles=[0])).all()


def test_a_corner_echoes_and_a_post_only_nearby_and_not_always():
    sonar = {"angles": [0], "sonar_angle": 27.5}
    assert readings("sonar5", [40, 40, math.pi / 4], **sonar) == pytest.approx(1.35, abs=0.1)
    rows = ["." * 100] * 50
    yard = parse_plan("\n".join(["cell = 0.1", *rows, "." * 50 + "o" + "." * 49, *rows]))
    near, far = (readings("sonar5", [[x, 5.15, 0]] * 500, plan=yard, **sonar) for x in (4.1, 2.1))
    assert np.isfinite(near).mean() == pytest.approx(0.8, abs=0.05)
    assert np.isinf(far).all()


def test_sound_comes_back_by_way_of_another_wall():
    drive = lexcore.simulate(metres=60, beams=1)
    plan, sonar = load_plan("office"), {"angles": np.arange(0, 360, 30)}
    real = readings("sonar5", drive.true_poses, plan=plan, sonar_angle=27.5, **sonar)
    straight = readings("sonar5", drive.true_poses, plan=plan, **sonar)
    assert 0.01 < np.mean(np.isfinite(real) & (real > 1.5 * straight)) < 0.2


def test_crosstalk_gives_a_silent_sonar_its_neighbours_echo():
    poses, sonars = [[40, 20, 0]] * 4000, {"angles": [0, 180], "sonar_angle": 27.5}
    assert np.isinf(readings("sonar5", poses, **sonars)[:, 1]).all()
    behind = readings("sonar5", poses, crosstalk=0.03, **sonars)[:, 1]
    stray = behind[np.isfinite(behind)]
    assert len(stray) / len(poses) == pytest.approx(0.03, abs=0.008)
    assert (stray.min(), stray.max()) == pytest.approx((0.5, 1.5), abs=0.05)


def test_a_sonars_reading_is_50_to_100_ms_old():
    faults = {"sonar_angle": 27.5, "sonar_delay": 0.075}
    ranges = readings("sonar5", [[40, 20, 0]] * 500, (1.0, 0.0), [0], **faults)
    assert (ranges.min(), ranges.max()) == pytest.approx((1.05, 1.1), abs=0.002)


def silent_and_through(ranges):
    """For a ring of 24 sonars that reach 5 m: the share without an echo, and the share of those
    at 45° from a near wall that read over 1.3 times what a straight ray would."""
    ranges = np.where(ranges < 4.99, ranges, np.inf)
    near = ranges[ranges.min(axis=1) < 1.2]
    slanting = np.take_along_axis(near, (near.argmin(axis=1)[:, np.newaxis] + [-3, 3]) % 24, 1)
    straight = near.min(axis=1, keepdims=True) * math.sqrt(2)
    return np.isinf(ranges).mean(), np.mean(slanting > 1.3 * straight)


def test_the_sonars_are_harsher_than_those_of_a_real_robot(data):
    path = data / "scitos-g5-sensor_readings_24.data"
    log = np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(24))
    assert silent_and_through(log) == pytest.approx((0.14, 0.49), abs=0.01)

    plan, poses = load_plan("office"), lexcore.simulate(metres=100, beams=1).true_poses
    ring = BODIES["sonar16"]._replace(angles=np.radians(np.arange(0, 360, 15)), reach=5.0)

    def simulated(ideal):
        random = np.random.default_rng(0)
        sensor = FittedSensor(ring, FaultSettings(ideal=ideal), random)
        still = np.zeros((len(poses), 2))
        return silent_and_through(sensor.read(Scenery(plan.cells, plan.cell), poses, still, random))

    assert simulated(ideal=False) == pytest.approx((0.30, 0.72), abs=0.05)
    assert np.less(simulated(ideal=True), silent_and_through(log)).all()


AHEAD = np.abs(BODIES["lidar"].angles) < 1
ANGLES = BODIES["lidar"].angles[AHEAD]


def wall_seen(**faults):
    """The distance and the direction of the east wall, by a lidar 2 m from it."""
    (ranges,) = readings("lidar", [39, 20, 0], **faults)[:, AHEAD]
    normal, *_ = np.linalg.lstsq(np.c_[np.cos(ANGLES), np.sin(ANGLES)], 1 / ranges, rcond=None)
    return 1 / np.hypot(*normal), np.degrees(np.arctan2(normal[1], normal[0]))


def test_a_lidar_sits_askew_and_off_centre():
    assert wall_seen() == pytest.approx((2, 0), abs=1e-4)
    assert np.abs(wall_seen(lidar_askew=1.5)) == pytest.approx((2, 1.5), abs=1e-3)
    shifts = [wall_seen(lidar_offset=0.05, seed=seed)[0] - 2 for seed in range(30)]
    assert (min(shifts), max(shifts)) == pytest.approx((-0.05, 0.05), abs=0.005)


def test_a_lidars_beams_are_taken_one_after_another():
    """The beam ahead is half a turn old, and the head turns clockwise."""
    (ranges,) = readings("lidar", [39, 20, 0], (1.0, 0.0), lidar_sweep=0.1)[:, AHEAD]
    ages = ranges * np.cos(ANGLES) - 2
    assert ages == pytest.approx(0.05 + 0.1 * ANGLES / math.tau, abs=5e-4)


def test_a_recording_has_that_sweep_undone():
    drive = lexcore.simulate(body="lidar", metres=30, noise=0, ideal=True, lidar_sweep=0.1)
    turning = np.abs(relative(drive.true_poses[:-1], drive.true_poses[1:])[:, 2]) > 0.05
    exact = cast(load_plan("office"), drive.true_poses[1:][turning], drive.scans.layouts[0], 12)
    ranges = drive.scans.ranges[1:][turning]
    assert ranges.shape[1] == 360
    assert np.isclose(ranges, exact, atol=0.01).mean() > 0.9


def test_a_lidar_loses_beams_at_random_at_a_slant_and_on_dark_walls():
    poses = [[39, 20, 0]] * 100
    lost = np.isinf(readings("lidar", poses, lidar_dropout=0.02)[:, AHEAD])
    assert lost.mean() == pytest.approx(0.02, abs=0.004)

    # 2 m from a wall, its reach ends where 2 / cos(slant) = 12 × √cos(slant).
    (ranges,) = readings("lidar", poses[0], lidar_slant=0.5)
    assert ranges[np.isfinite(ranges)].max() == pytest.approx(2 * 6 ** (2 / 3), abs=0.4)

    def lost_ahead(metres):
        along = [[41 - metres, y, 0] for y in np.arange(1.5, 41)]
        return np.isinf(readings("lidar", along, dark_walls=0.5)[:, 225]).mean()

    assert lost_ahead(2.9) == 0
    assert lost_ahead(3.1) == pytest.approx(0.5, abs=0.2)
