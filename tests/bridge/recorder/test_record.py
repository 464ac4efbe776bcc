import os
import signal
import time

import numpy as np
import pytest

from lexbridge.cli.app import main
from lexbridge.link import Link
from lexbridge.protocol_sim import MIN_READ_SECONDS, Serial
from lexbridge.recorder.recovery import recover
from lexbridge.recorder.run import journalled, record
from lexbridge.recorder.settings import SessionSettings
from lexbridge.virtual.board import FULL, KITS
from lexbridge.virtual.robot import Scene, alone
from lexbridge.virtual.settings import VirtualSettings
from lexcore import LexcoreError
from lexcore.io.hdf5.recordings import load_recording
from lexcore.motion.poses import compose, relative
from lexcore.sim.body import LAG
from lexcore.sim.building import Building
from lexcore.sim.plans import load_plan
from lexcore.sim.rays import cast

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "drive.h5"


@pytest.fixture
def recorded(path):
    def run(port, **settings):
        record(port, path, SessionSettings(**settings), force=True)
        return load_recording(path)

    return run


def table(recording):
    return np.column_stack([values for values, _ in recording.channels.values()])


@pytest.mark.parametrize(("robot", "beams"), [("full", 5), ("xrp", 1), ("3pi", None)])
def test_each_robot_is_recorded_with_its_own_sensors(command, path, robot, beams):
    options = ("--drive", "corridor", "--seconds", 20, "-o", path)
    assert "0 lost, 0 gaps" in command(main, "record", f"sim://{robot}", *options).err
    recording = load_recording(path)
    assert np.diff(recording.times) == pytest.approx(0.02)
    assert recording.times[-1] == pytest.approx(20, abs=0.2)
    assert recording.travel[-1] > 1.5
    assert recording.summary().get("beams") == beams
    assert list(recording.channels)[:-2] == [channel.name for channel in KITS[robot].channels]
    assert list(path.parent.iterdir()) == [path]


def test_poses_and_scans_match_the_simulators_truth(recorded):
    robot = alone(VirtualSettings(noise=0, drift=0, ideal=True))
    start = np.array(robot.body.pose)
    recording = recorded(Serial(robot=robot), seconds=60, drive="corridor")
    assert recording.poses[-1] == pytest.approx(
        relative(start, np.array(robot.body.pose)), abs=0.03
    )
    poses = compose(start, recording.poses)
    expected = cast(robot.scene.world.plan, poses, recording.scans.layouts[0], 4.0)
    assert np.isclose(recording.scans.ranges, expected, atol=0.02).mean() > 0.97


def test_nothing_moves_unasked(recorded):
    recording = recorded("sim://", seconds=5)
    assert not recording.poses.any()
    assert not recording.channels["motor_left"].values.any()


@pytest.mark.parametrize("seed", range(3))
def test_a_noisy_line_stores_no_wrong_value_and_counts_each_loss(recorded, seed):
    clean = recorded(f"sim://?seed={seed}", seconds=22, rate=100)
    noisy = recorded(f"sim://?seed={seed}&damage=0.0003", seconds=20, rate=100)
    skipped = np.flatnonzero((table(clean) == table(noisy)[0]).all(axis=1))[0]
    rows = np.round(noisy.times * 100).astype(int) + skipped
    assert np.array_equal(table(noisy), table(clean)[rows])
    assert np.array_equal(noisy.gaps, np.flatnonzero(np.diff(rows) > 1) + 1)
    assert noisy.metadata["lost_frames"] == pytest.approx(rows[-1] + 1 - len(rows), abs=1)
    assert noisy.metadata["lost_frames"] / len(rows) == pytest.approx(72 * 0.0003, rel=0.5)


def test_time_runs_on_when_the_ticks_wrap(recorded):
    assert np.diff(recorded("sim://3pi", seconds=1100, rate=2).times) == pytest.approx(0.5)


def test_an_unplugged_cable_is_one_gap_and_the_drive_goes_on(recorded):
    recording = recorded("sim://?unplug=5&away=3", seconds=15, drive="corridor")
    (gap,) = recording.gaps
    away = recording.times[gap] - recording.times[gap - 1]
    assert 3 < away < 3.6
    assert recording.metadata["lost_frames"] == round(away * 50) - 1
    unseen = np.hypot(*(recording.poses[gap] - recording.poses[gap - 1])[:2])
    assert unseen < 0.25 * (0.5 + MIN_READ_SECONDS + LAG)  # It drove on for under half a second.
    assert recording.travel[-1] > recording.travel[gap] + 0.3
    assert [event["frame"] >= gap for event in recording.metadata["events"]] == [True, True]


@pytest.mark.parametrize("faults", ["reset=8", "unplug=8&reset=9"])
def test_a_reset_is_a_gap_and_the_pose_does_not_jump(recorded, faults):
    recording = recorded(f"sim://?{faults}", seconds=20, drive="corridor")
    (gap,) = recording.gaps
    assert recording.metadata["resets"] == 1
    assert recording.channels["encoder_left"].values[gap - 1] > 1000
    assert recording.poses[gap] == pytest.approx(recording.poses[gap - 1])
    assert recording.travel[-1] > recording.travel[gap] + 0.3


@pytest.mark.parametrize(
    ("faults", "told"),
    [("crash=3", ["Traceback", "crashed: OSError"]), ("unplug=3&away=99", ["did not come back"])],
)
def test_a_failed_robot_is_reported_and_its_frames_are_kept(command, path, faults, told):
    outcome = command(main, "record", f"sim://?{faults}", "--seconds", 9, "-o", path)
    assert outcome.status == 1
    assert all(words in outcome.err for words in [*told, f"wrote {path}"])
    recording = load_recording(path)
    assert 140 < len(recording) <= 150
    assert told[-1] in recording.metadata["events"][-1]["event"]


def test_another_robot_on_the_cable_does_not_spoil_the_first_ones_recording(path):
    class Swapped(Serial):
        def open(self):
            if self.clock() > 1:
                self.robot = self.robot.scene.add(VirtualSettings(robot="xrp"))
            super().open()

    with pytest.raises(LexcoreError, match=r"another one.*wrote"):
        record(Swapped(robot=alone(VirtualSettings(unplug=3))), path, SessionSettings(seconds=9))
    assert 140 < len(load_recording(path)) <= 150


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sim://xpr"], "did you mean 'xrp'"),
        (["sim://?sede=1"], "did you mean 'seed'"),
        (["sim://?noise=loud"], "noise must be a number"),
        (["sim://?plan=nowhere"], "no floor plan"),
        (["sim://?damage=1"], "does not answer"),
        (["sim://", "--rate", 0], "rate must be between"),
        (["sim://", "--rate", 2, "--drive", "corridor"], "driving needs a rate"),
        (["sim://", "--drive", "keyboard"], "needs a terminal"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_file(command, path, arguments, cause):
    assert cause in command(main, "record", *arguments, "-o", path).error
    assert not list(path.parent.iterdir())


def test_monitor_prints_a_line_a_second_into_a_pipe(command):
    lines = command(main, "monitor", "sim://xrp", "--seconds", 3, "--drive", "corridor").out
    assert len(lines.splitlines()) == 3
    assert all(part in lines for part in ("50.0 a second", "0 lost", " m: ", "range_front="))


def test_real_time_keeps_to_the_clock():
    robot = alone(VirtualSettings.from_url("sim://?realtime"))
    began = time.monotonic()
    with Serial(robot=robot, timeout=0.3) as port:
        port.read(10**6)
        assert time.monotonic() - began > 0.25
        assert port.clock() >= 0.3 - 1e-6


def test_two_robots_share_a_scene_and_its_time():
    scene = Scene(Building(load_plan("office")))
    links = [Link(Serial(robot=scene.add(VirtualSettings(), FULL))) for _ in range(2)]
    for link in links:
        link.start(50)
    links[0].drive(-0.4, 0.4)
    began, poses = scene.seconds, [robot.body.pose for robot in scene.robots]
    for _ in range(40):
        for link in links:
            link.poll()
    assert scene.seconds - began == pytest.approx(2, abs=0.1)
    assert [link.decoder.frames for link in links] == pytest.approx([105, 105], abs=6)
    assert scene.robots[0].body.pose[2] > poses[0][2] + 4
    assert scene.robots[1].body.pose == poses[1]


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_stops_the_robot_and_finishes_the_file(recorded, name):
    class Interrupted(Serial):
        sent = False

        def read(self, size=1):
            data = super().read(size)
            if self.clock() > 4 and not self.sent:
                self.sent = True
                signal.raise_signal(getattr(signal, name))
            return data

    robot = alone(VirtualSettings())
    recording = recorded(Interrupted(robot=robot), seconds=60, drive="corridor")
    assert recording.times[-1] == pytest.approx(4, abs=0.2)
    assert recording.metadata["lost_frames"] == 0
    rolled = robot.body.rolled
    robot.scene.run_until(10)
    assert robot.body.rolled == pytest.approx(rolled, abs=0.025)


def test_a_fault_of_the_host_finishes_the_file(path):
    def run(journal, links):
        with Link("sim://", journal.received) as link:
            links.append(link)
            link.start()
            raise OSError("the screen is on fire")

    with pytest.raises(LexcoreError, match="on fire; wrote"):
        journalled(run, path, force=False)
    assert list(path.parent.iterdir()) == [path]


def test_a_name_that_is_taken_during_the_recording_costs_neither_file(path):
    class Rival(Serial):
        def close(self):
            path.write_text("precious")
            super().close()

    with pytest.raises(LexcoreError, match=r"exists.*lexbridge recover"):
        record(Rival(robot=alone(VirtualSettings())), path, SessionSettings(seconds=1))
    assert recover(path, path.with_name("other.h5")).frames > 50
    assert path.read_text() == "precious"
