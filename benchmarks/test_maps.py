"""A whole map, with its loops, checks and walls, against a library that only follows the scans."""

from dataclasses import replace

import numpy as np
import pytest
import small_gicp

import lexcore
from lexcore.mapping.track import KEY_STEP, spaced
from lexcore.motion.poses import relative

HEIGHTS = (-0.1, 0.0, 0.1)
"""The library is for three dimensions, so each wall is given some height."""


def follow_with_gicp(recording, rows):
    """Scan to model, as the library's own odometry example has it, from the odometry's guess."""
    angles, pose = recording.scans.layouts[0, :, 2], np.eye(4)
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
    return pose


@pytest.mark.parametrize(("fed", "target"), [("the same scans", 2), ("only our keyframes", None)])
def test_intel(race, data, fed, target):
    log = lexcore.read(data / "intel-raw.clf.bz2")
    rows = np.arange(len(log)) if target else spaced(log.poses, KEY_STEP, log.gaps)
    race(
        "map, Intel log",
        ours=lambda: lexcore.map(replace(log)),  # A copy, since a recording is mapped only once.
        peers={f"small_gicp on {fed}": lambda: follow_with_gicp(log, rows)},
        target=target,
        amount=len(log),
        unit="scans",
        rounds=2,
    )


@pytest.mark.parametrize("body", ["laser", "sonar5"])
def test_ten_times_the_length(race, body):
    short, long = (lexcore.simulate(body=body, metres=metres) for metres in (400, 4000))
    race(
        f"map, 4 km with a {body}",
        ours=lambda: lexcore.map(replace(long)),
        peers={"a tenth of it": (lambda: lexcore.map(replace(short)), len(short))},
        target=None,
        amount=len(long),
        unit="scans",
        rounds=1,
    )
