"""lexbridge and simulated robots through real rclpy. Each test has a network of its own."""

import json
import os
import sys
import time

import numpy as np
import pytest

import lexcore
from lexbridge.ros.base import WATCHDOG
from lexcore.motion.poses import compose, relative
from lexcore.sim.plans import load_plan
from lexcore.sim.rays import cast
from tests.bridge.ros.guiding import guided
from tests.bridge.ros.network import ROS, PrivateNetwork, RobotProcess

pytestmark = pytest.mark.slow


@pytest.fixture
def network(tmp_path):
    if sys.platform != "linux" or not (ROS / "installed").exists():
        reason = "needs Linux and rclpy, which .ci/ros installs"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    with PrivateNetwork(tmp_path) as network:
        yield network


def robot_on(network, **options):
    module = "tests.bridge.ros.simulated_robot"
    return RobotProcess(network.python("-m", module, json.dumps(options)))


def test_a_driven_recording_shows_the_walls_where_they_are(network, tmp_path):
    robot = robot_on(network, namespace="lab/one", is_stamped=False, pace=4)
    arguments = ("--drive", "corridor", "--seconds", 16, "--rate", 20, "-o", tmp_path / "run.h5")
    status, _, err = network.lexbridge("record", "ros://lab/one?width=0.2", *arguments)
    assert status == 0, err
    assert "cannot see stairs" in err
    state, recording = robot.state(), lexcore.read(tmp_path / "run.h5")
    assert (state["velocity"], state["touched"]) == ([0, 0], False)
    assert recording.travel[-1] > 1
    assert recording.metadata["lost_frames"] == 0

    # Over the last seconds, the odometry has hardly drifted from the truth.
    poses = compose(np.array(state["pose"]), relative(recording.poses[-1], recording.poses[-100:]))
    true_ranges = cast(load_plan("office"), poses, recording.scans.layouts[0], 8.0)
    near = true_ranges < 4
    errors = np.abs(recording.scans.ranges[-100:][near] - true_ranges[near])
    print("metres:", np.nanquantile(errors, [0.5, 0.9]), "no reading:", np.isnan(errors).mean())
    assert np.isnan(errors).mean() < 0.02
    assert np.nanmedian(errors) < 0.03


def test_a_told_route_arrives_and_replays(network, tmp_path):
    words, log = tmp_path / "words.h5", tmp_path / "told.h5"
    lexcore.save_result(lexcore.guide(routes=1), words)
    robot = robot_on(network, pace=3)  # Any faster, a busy host falls behind and loses frames.
    starts = iter([robot.state()["pose"]] * 3)
    ports = ("ros://?width=0.2&speed=0.25", "ros:///?width=0.2&speed=0.25")
    options = ("--words", words, "--shortest", 5, "--longest", 7, "-o", log)
    ((metres, says_here),) = guided(network, robot, starts, *ports, *options)
    assert says_here
    assert metres < 1
    assert not robot.state()["touched"]
    assert lexcore.replay(log)["gave_up"].mean == 0


def test_monitor_sends_no_command(network):
    robot = robot_on(network, timeout=1e9, pace=4)
    status, out, err = network.lexbridge("monitor", "ros://", "--seconds", 2)
    assert status == 0, err
    assert "lidar_ahead=" in out
    assert robot.state()["commands"] == 0


def test_a_robot_that_drives_on_is_stopped_and_refused_until_the_watchdog_runs(network, tmp_path):
    robot = robot_on(network, timeout=1e9)
    start = robot.state()["pose"]
    record = ("record", "ros://", "--drive", "corridor", "-o", tmp_path / "run.h5")
    status, _, err = network.lexbridge(*record)
    assert status == 1
    assert "goes on moving" in err
    assert str(WATCHDOG) in err
    assert robot.state()["velocity"] == [0, 0]
    assert robot.state()["pose"][:2] == start[:2]

    assert "watching" in network.python(WATCHDOG).stdout.readline()
    recorder = network.python("-m", "lexbridge", *record)
    while not robot.state()["velocity"][0]:
        assert recorder.poll() is None
        time.sleep(0.02)
    recorder.kill()
    while any(robot.state()["velocity"]):  # Without the watchdog, this would never end.
        time.sleep(0.02)
    assert not robot.state()["touched"]


def test_another_programs_zeros_cannot_pass_the_proof(network):
    robot_on(network, timeout=1e9, is_stamped=False)
    teleop = """
import rclpy, time
from geometry_msgs.msg import Twist
rclpy.init()
publisher = rclpy.create_node("teleop").create_publisher(Twist, "cmd_vel", 1)
print(flush=True)
while True:
    publisher.publish(Twist())
    time.sleep(0.1)
"""
    network.python("-c", teleop).stdout.readline()
    status, _, err = network.lexbridge("monitor", "ros://", "--drive", "corridor", "--seconds", 1)
    assert status == 1
    assert "another program is sending on /cmd_vel" in err


def test_what_is_missing_is_named(network):
    robot_on(network, namespace="one", has_tf=False)
    script = """
from lexbridge.ros import discovery, node, settings
node = node.Node()
robot = settings.RosSettings(namespace="one")
scan, discovery.PATIENCE = discovery.first_scan(node, robot), 0.2
for find in (
    lambda: discovery.follow_odometry(node, settings.RosSettings()),
    lambda: discovery.lidar_mount(node, robot, scan, "base_link"),
):
    try:
        find()
    except ValueError as error:
        print(error)
"""
    no_namespace, no_tf = network.python("-c", script).communicate()[0].splitlines()
    assert "ros://NAMESPACE" in no_namespace
    assert "/one/scan" in no_namespace
    assert "no tf tells where the lidar (base_scan) is" in no_tf
