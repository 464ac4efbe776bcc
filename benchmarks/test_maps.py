"""A whole map, with its loops, checks and walls, against a library that only follows the scans."""

from dataclasses import replace

import numpy as np
import pytest
import small_gicp

import lexcore
from benchmarks.racing import Quality, peer
from lexcore.mapping.track import KEY_STEP_METRES, spaced
from lexcore.motion.poses import apart, relative

HEIGHTS = (-0.1, 0.0, 0.1)
"""The library is for three dimensions, so each wall is given some height."""


def follow_with_gicp(recording, rows):
    """Scan to model, as the library's own odometry example has it, from the odometry's guess.

    Returns (x, y) for each of `rows`.
    """
    angles, pose = recording.scans.layouts[0, :, 2], np.eye(4)
    path = []
    model = small_gicp.GaussianVoxelMap(0.5)
    model.set_lru(horizon=100, clear_cycle=10)
    steps = relative(recording.poses[np.append(rows[0], rows[:-1])], recording.poses[rows])
    for row, (x, y, turn) in zip(rows, steps, strict=True):
        ranges = recording.scans.ranges[row]
        ends = ranges[ranges < 30] * np.exp(1j * angles[ranges < 30])
        points = np.vstack([np.c_[ends.real, ends.imag, np.full(len(ends), z)] for z in HEIGHTS])
        cloud, _ = small_gicp.preprocess_points(points, 0.1, num_threads=1)
        cos, sin = np.cos(turn), np.sin(turn)
        pose = pose @ [[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, 0], [0, 0, 0, 1]]
        if model.size():
            pose = small_gicp.align(model, cloud, pose, num_threads=1).T_target_source
        model.insert(cloud, pose)
        path.append(pose[:2, 3])
    return np.array(path)


@pytest.mark.parametrize(
    "fed", [pytest.param("our keyframes", marks=pytest.mark.published), "every scan"]
)
def test_intel(race, data, fed):
    """Both paths are judged by the published poses, at the keyframes that have one."""
    log = lexcore.read(data / "intel-raw.clf.bz2")
    corrected = lexcore.read(data / "flirt-intel-lab-robotlaser1.log")
    rows = (
        np.arange(len(log)) if fed == "every scan" else spaced(log.poses, KEY_STEP_METRES, log.gaps)
    )
    known = {s.tobytes(): row for row, s in enumerate(corrected.scans.ranges.round(2))}
    matches = np.array([known.get(s.tobytes(), -1) for s in log.scans.ranges[rows].round(2)])

    def error(path):
        return apart(path[matches >= 0], corrected.poses[matches[matches >= 0]])

    ours, _ = race(
        f"mapping the Intel log; the peer matches {fed}, and closes no loops",
        # A copy, since a recording is mapped only once.
        lambda: lexcore.map(replace(log)).corrected_poses[rows],
        peer("small_gicp", lambda: follow_with_gicp(log, rows), target=2),
        quality=Quality("error of the path in metres", error),
        rounds=2,
    )
    assert ours < 0.2


@pytest.mark.parametrize("metres", [400, 4000])
@pytest.mark.parametrize("body", ["laser", "sonar5"])
def test_a_simulated_drive(benchmark, body, metres):
    drive = lexcore.simulate(body=body, metres=metres)
    found = benchmark.pedantic(lambda: lexcore.map(replace(drive)), rounds=2)
    assert found["error_metres"].mean < found["moved_metres"].mean
