"""Virtual robots with all their faults drive corridors, and their recordings are mapped."""

import numpy as np
import pytest

import lexcore
from lexbridge.protocol_sim import Serial
from lexbridge.recorder import SessionSettings, record
from lexbridge.virtual.robot import alone
from lexbridge.virtual.settings import VirtualSettings
from lexcore.motion.poses import apart
from lexcore.sim.plans import BUILT_IN


def corridor_drive(path, seconds, rate=20, **settings):
    """The recording, the true pose at each of its rows, and whether the robot touched a wall."""
    robot, true_poses = alone(VirtualSettings(**settings)), []
    read = robot.board.read

    def read_and_note_the_pose(values):
        true_poses.append(robot.body.pose)
        read(values)

    robot.board.read = read_and_note_the_pose
    session = SessionSettings(seconds=seconds, drive="corridor", rate=rate)
    record(Serial(robot=robot), path, session, force=True)
    recording = lexcore.read(path)
    assert 0 <= len(true_poses) - len(recording) <= 2
    return recording, np.array(true_poses[: len(recording)]), robot.body.touched


def assert_mapped(recording, true_poses):
    assert apart(recording.poses, true_poses) > 1
    assert apart(lexcore.map(recording).corrected_poses, true_poses) < 0.15


@pytest.mark.parametrize(("robot", "seconds"), [("lidar", 200), ("sonar5", 600)])
def test_a_drive_touches_no_wall_and_is_mapped(tmp_path, robot, seconds):
    recording, true_poses, touched = corridor_drive(tmp_path / "a.h5", seconds, robot=robot)
    assert not touched
    assert_mapped(recording, true_poses)


@pytest.mark.slow
@pytest.mark.parametrize("plan", BUILT_IN)
@pytest.mark.parametrize(("robot", "seconds"), [("lidar", 600), ("sonar5", 1200)])
def test_so_does_a_long_one_on_every_plan(tmp_path, plan, robot, seconds):
    settings = {"robot": robot, "plan": plan, "seed": 100}
    recording, true_poses, touched = corridor_drive(tmp_path / "a.h5", seconds, **settings)
    assert not touched
    assert_mapped(recording, true_poses)


@pytest.mark.parametrize(("body", "spacing"), [("lidar", 0.2), ("sonar5", 0.05)])
def test_a_simulated_log_is_mapped(body, spacing):
    drive = lexcore.simulate(plan="laboratory", body=body, spacing=spacing, seed=100)
    assert_mapped(drive, drive.true_poses)
