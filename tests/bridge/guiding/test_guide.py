import json
import logging
import math
import re
import shutil
import signal
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

import lexcore
from lexbridge import terminal
from lexbridge.cli.app import main
from lexbridge.decoder import Samples
from lexbridge.flash.pinmap import configuration
from lexbridge.guiding.pair import RATE, LinkedPair
from lexbridge.guiding.run import guide
from lexbridge.guiding.settings import GuidingSettings
from lexbridge.link import Link
from lexbridge.protocol_sim import Serial
from lexbridge.recorder import run
from lexbridge.recorder.recovery import recover
from lexbridge.robot import LinkedRobot
from lexbridge.virtual.robot import Scene, alone
from lexbridge.virtual.settings import VirtualSettings
from lexcore import LexcoreError
from lexcore.driving.loop import Driver
from lexcore.driving.sensor_checks import SensorCheck
from lexcore.experiments.guiding.protocol import check_fit
from lexcore.io.robot import spec_of
from lexcore.navigation.calibration import Calibration
from lexcore.navigation.leading import Explorer, Steered
from lexcore.sim.building import Building
from lexcore.sim.plans import load_plan
from lexcore.sim.rays import touches
from lexcore.sim.route_planner import RoutePlanner
from lexfirmware import wire

ROBOTS = ("sim://", "sim://sonar5")
STORED = Path(__file__).parents[2] / "stored"
BRIEF = {"shortest": 5, "longest": 9, "speed": 0.4, "changes": 0}
ONE = GuidingSettings(**BRIEF)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("guide") / "log.h5"
    guide(*ROBOTS, path, GuidingSettings(routes=3, lesson_metres=70, **BRIEF))
    return path


@pytest.fixture
def path(tmp_path):
    return tmp_path / "told.h5"


def test_a_robot_arrives_and_the_log_replays(log):
    stored, again = lexcore.load_result(log), lexcore.replay(log)
    assert stored["arrived"].mean > 0
    assert stored["collided"].mean == 0
    assert again.rows() == stored.rows()
    assert "came out as it was" in again.verdict[0]
    assert lexcore.read(log).scans.ranges.shape[1] == 5


def other_word(file):
    told = json.loads(file["guide/routes"][0])
    told["sentence"][-1][1][0] ^= 1
    file["guide/routes"][0] = json.dumps(told)


def other_ranges(file):
    file["guide/follower/channels/sonar_3"][:] = 0.2


def other_result(file):
    file["run/measures/miss_metres"][0] = 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (other_word, "route 1 .* now says"),
        (other_ranges, "route 1 .* follower"),
        (other_result, "miss"),
    ],
)
def test_replay_notices_a_changed_log(log, path, change, message):
    with h5py.File(shutil.copy(log, path), "r+") as file:
        change(file)
    with pytest.raises(LexcoreError, match=message):
        lexcore.replay(path)


def test_words_serve_again_but_only_for_the_same_robots(command, log, path):
    options = ["-o", path, "--words", log, "--shortest", 5, "--longest", 9, "--changes", 0]
    assert "256 words already" in command(main, "guide", *ROBOTS, *options, "--symbols", 8).error
    assert "other range sensors" in command(main, "guide", *ROBOTS[::-1], *options).error
    done = command(main, "guide", *ROBOTS, *options, "--json")
    assert done.json[0]["measures"]["message_words"]["mean"] >= 1
    assert "lesson" not in done.err
    assert path.with_suffix(".png").exists()


@pytest.mark.parametrize(
    ("ports", "message"),
    [
        (("sim://", "sim://xrp"), "sim://xrp (virtual xrp) has too few range sensors: 1"),
        (("sim://3pi", "sim://"), "(virtual 3pi) has too few range sensors: none"),
        (("sim://", "sim://?encoders=false"), "needs motors, and encoders"),
        (("sim://?plan=wings", "sim://?plan=laboratory"), "in one building"),
        (("sim://", "loop://"), "a virtual robot and a real one"),
    ],
)
def test_unfit_robots_are_refused_before_anything_moves(command, path, ports, message):
    assert message in command(main, "guide", *ports, "-o", path).error
    assert not list(path.parent.iterdir())


def test_the_pin_map_in_the_manual_has_the_sensors_that_guiding_needs():
    sensors = configuration("generic", Path(__file__).parents[3] / "docs/pins/sonars.toml")[
        "sensors"
    ]
    robot = alone(VirtualSettings())
    with Link(Serial(robot=robot)) as link:
        described = link.description.model_dump()
    ranges = [{"reach": None} | each for each in sensors if each["kind"] == "range"]
    spec = spec_of(described | {"channels": [*described["channels"][:2], *ranges]})
    check_fit(spec, "it")
    assert len(spec.sensor.beams) == 5


def test_a_robots_width_follows_from_its_wheels():
    with Link("sim://") as link:
        described = link.description.model_dump()
    assert spec_of(described).width == 0.2
    described["wheels"]["track"] = 0.287
    assert spec_of(described).width == pytest.approx(0.36, abs=0.01)


def test_lidars_need_no_lesson_with_the_simulators_words(path):
    words = path.with_name("words.h5")
    lexcore.save_result(lexcore.guide(routes=1, lesson_metres=200), words)
    with pytest.raises(LexcoreError, match="other range sensors"):
        guide(*ROBOTS, path, ONE, words=words)
    guide("sim://lidar", "sim://lidar", path, replace(ONE, changes=None, routes=2), words=words)
    again = lexcore.replay(path)
    assert "came out as it was" in again.verdict[0]
    assert again["arrived"].mean > 0


def test_the_lesson_of_format_2_gives_words_again(path):
    with h5py.File(STORED / "2/guided.h5") as file:
        setup = json.loads(file["guide/setup"][0])
    ports = [f"sim://{robot['board'].split()[1]}" for robot in setup["robots"]]
    settings = replace(ONE, routes=0, lesson_metres=20)
    guide(*ports, path, settings, words=STORED / "2/guided.h5")
    with h5py.File(path) as file:
        assert file["guide/earlier/metres"][0] > 0
        assert "leader" in file["guide/words"]


@pytest.mark.slow
@pytest.mark.parametrize("port", ["sim://lidar", "sim://sonar5"])
def test_no_kernel_is_first_run_while_a_robot_moves(port, path):
    program = f"""
import gc, numba
from lexbridge.guiding.run import guide, GuidingSettings, LinkedPair
kind = numba.core.registry.CPUDispatcher
loaded = lambda: sum(len(o.overloads) for o in gc.get_objects() if type(o) is kind)
drive = LinkedPair.drive
def watched(*arguments):
    before, done = loaded(), drive(*arguments)
    assert loaded() == before
    return done
LinkedPair.drive = watched
guide({port!r}, {port!r}, {str(path)!r}, GuidingSettings(lesson_metres=20, shortest=5, longest=9))
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_robots_that_are_carried_and_driven_by_hand(log, path, monkeypatch, caplog):
    scene = Scene(Building(load_plan("office")))
    robots = [scene.add(VirtualSettings(robot=name)) for name in ("full", "sonar5")]

    def owner():
        """Does what was last asked."""
        if "press Enter" in caplog.messages[-1]:
            robots["follower" in caplog.messages[-1]].body.pose = (6.0, 2.0, 0.0)
            return "\n"
        x, _, heading = robots[0].body.pose
        if abs(askew := math.remainder(heading, math.tau)) > 0.12:
            return "d" if askew > 0 else "a"
        return "w" if x < 12 else "q"

    def ports():
        return [Serial(robot=robot, timeout=0.1) for robot in robots]

    settings = GuidingSettings(drive="keyboard", speed=0.4)
    with pytest.raises(LexcoreError, match="needs a terminal"):
        guide(*ports(), path, settings, words=log)
    caplog.set_level("INFO")
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr(terminal, "terminal_keys", lambda: nullcontext(owner))
    caplog.records.append(logging.makeLogRecord({}))
    guide(*ports(), path, settings, words=log)
    told = lexcore.replay(path)
    assert 5.5 < told["route_metres"].mean < 7.5
    assert np.isnan(told["arrived"].mean)
    assert "only you could see" in told.verdict[1]
    assert robots[1].body.pose[0] > 7


def test_virtual_robots_keep_to_real_time_only_from_the_first_drive_by_hand(path, monkeypatch):
    slowed_at = []

    def slow_down(port):
        slowed_at.append(port.clock())
        raise KeyboardInterrupt

    monkeypatch.setattr(terminal, "terminal_keys", lambda: nullcontext(str))
    monkeypatch.setattr(Serial, "prefer_real_time", slow_down)
    guide(*ROBOTS, path, GuidingSettings(drive="keyboard", lesson_metres=20, **BRIEF))
    assert slowed_at[0] > 20 / BRIEF["speed"]


def test_ctrl_c_and_a_crash_keep_the_finished_routes(log, path, monkeypatch):
    route = LinkedPair.route

    def interrupted(*arguments):
        route(*arguments)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(LinkedPair, "route", interrupted)
    monkeypatch.setattr(run, "finish", lambda *_: None)
    guide(*ROBOTS, path, GuidingSettings(routes=5, **BRIEF), words=log)
    assert recover(path).routes == 1
    assert lexcore.replay(path).conditions[0].trials == 1


def test_a_lesson_that_is_cut_short_twice_keeps_every_drive(path, monkeypatch, caplog):
    follow, settings = LinkedPair.follow, GuidingSettings(routes=0, lesson_metres=25, **BRIEF)
    first, second = path.with_name("first.h5"), path.with_name("second.h5")

    def interrupted(*arguments):
        driven = follow(*arguments)
        signal.raise_signal(signal.SIGINT)
        return driven

    caplog.set_level("INFO")
    with monkeypatch.context() as patch:
        patch.setattr(LinkedPair, "follow", interrupted)
        guide(*ROBOTS, first, settings)
        guide(*ROBOTS, second, settings, words=first)
    guide(*ROBOTS, path, settings, words=second)
    metres = [int(each) for each in re.findall(r"lesson: (\d+) of 25 m", caplog.text)]
    assert metres[1] == metres[2] > 4  # Where the first log ended, the second began,
    assert metres[3] == metres[4] > metres[2] + 4  # and so on.
    with h5py.File(second) as before, h5py.File(path) as after:
        assert len(before["guide/lessons"]) == 1
        assert not len(before["guide/words"])
        assert len(after["guide/words"])


def piloted(link, make_pilot, each_step=lambda velocity: None, speed=0.25):
    """Drives a robot until its pilot has done."""
    spec = replace(spec_of(link.description.model_dump(), np.radians(15)), max_speed=speed)
    driver, pilot = Driver(LinkedRobot(link, spec, every_sample=True), "it"), make_pilot(spec)
    link.start(RATE)
    check = SensorCheck(spec.sensor, "it")
    while not driver.finished:
        driver.step(pilot, check)
        assert not driver.stalled
        each_step(driver.motion.commanded)


@pytest.mark.parametrize("seed", [2, 18, 20, 26])
def test_a_leader_explores_by_itself_and_touches_nothing(seed):
    robot = alone(VirtualSettings(robot="sonar5", plan="wings", seed=seed))
    random, moves = np.random.default_rng(seed), []
    start = RoutePlanner(robot.scene.world.plan).place(random)
    robot.body.pose = (*start.tolist(), random.uniform(-3, 3))
    with Link(Serial(robot=robot)) as link:
        piloted(link, lambda spec: Explorer(spec, Calibration(), 15, 40, random), moves.append)
    assert sum(forward for forward, _ in moves) / RATE > 14
    assert not robot.body.touched


@pytest.mark.parametrize(
    ("follower", "message"),
    [("sim://?jam=1", "stalled before it had turned"), ("sim://?lost=1&slippery", "no echo")],
)
def test_a_follower_that_fails_ends_the_run_at_once(path, follower, message):
    with pytest.raises(LexcoreError, match=message):
        guide("sim://", follower, path, ONE)
    with h5py.File(path) as file:
        driven = (file["guide/follower/channels/motor_left"][()] != 0).sum() / RATE
    assert driven < 20


@pytest.mark.parametrize(
    ("fault", "message"),
    [("unplug=9", "disconnected"), ("jam=9", "got nowhere"), ("reset=9", "reset")],
)
def test_a_leader_that_fails_ends_the_run_with_its_samples_kept(path, fault, message):
    with pytest.raises(LexcoreError, match=f"{message}.*wrote"):
        guide(f"sim://?{fault}", "sim://", path, ONE)
    assert len(lexcore.read(path)) > 8 * RATE


@pytest.mark.parametrize("kit", ["full", "sonar5"])
def test_a_held_key_cannot_drive_the_leader_into_a_wall(kit):
    robot, gaps = alone(VirtualSettings(robot=kit)), []
    robot.body.pose, plan = (2.2, 2.0, np.pi), robot.scene.world.plan
    with Link(Serial(robot=robot)) as link:

        def keys():
            return "w" if link.clock() < 16 else "q"

        def measure(_):
            gaps.append(touches(plan.cells, plan.cell, *robot.body.pose[:2], 0.11))

        piloted(link, lambda spec: Steered(spec, Calibration(), keys), measure, speed=0.4)
    assert not any(gaps)
    assert touches(plan.cells, plan.cell, *robot.body.pose[:2], 0.3)


def test_a_host_that_hangs_in_mid_drive_stops_its_robot():
    robot = alone(VirtualSettings())
    robot.body.pose = (6.0, 2.0, 0.0)

    def hang(_):
        if link.clock() > 10:
            before = robot.body.pose
            robot.scene.run_until(link.clock() + 5)
            assert 0.02 < np.hypot(*np.subtract(robot.body.pose, before)[:2]) < 0.2
            raise TimeoutError

    with Link(Serial(robot=robot)) as link, pytest.raises(TimeoutError):
        piloted(link, lambda spec: Steered(spec, Calibration(), lambda: "w"), hang)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("dead sensor", "that looks ahead of it gives no readings"),
        ("no samples", "stopped sending"),
    ],
)
def test_a_robot_does_not_drive_on_blind(fault, message, monkeypatch):
    robot = alone(VirtualSettings())
    robot.body.pose, read, places = (6.0, 2.0, 0.0), robot.board.read, []

    def read_without_front(values):
        read(values)
        values[2] = wire.MISSING

    def break_down(_):
        if link.clock() > 10 and not places:
            places.append(robot.body.pose)
            if fault == "dead sensor":
                monkeypatch.setattr(robot.board, "read", read_without_front)
            else:
                monkeypatch.setattr(
                    link, "take", lambda: Samples.none(len(link.description.channels))
                )

    with Link(Serial(robot=robot)) as link, pytest.raises(LexcoreError, match=message):
        piloted(link, lambda spec: Steered(spec, Calibration(), lambda: "w"), break_down)
    assert 0.05 < np.hypot(*np.subtract(robot.body.pose, places[0])[:2]) < 0.35
