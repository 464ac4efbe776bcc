import numpy as np
import pytest

from lexbridge.driving.keyboard import Keyboard
from lexbridge.driving.wheels import SpeedController
from lexbridge.link import Link
from lexbridge.protocol_sim import Serial
from lexbridge.recorder.session import Session
from lexbridge.recorder.settings import SessionSettings
from lexbridge.virtual.board import FULL, KITS
from lexbridge.virtual.robot import alone
from lexbridge.virtual.settings import VirtualSettings
from lexcore import LexcoreError
from lexcore.sim.body import RADIUS
from lexcore.sim.plans import BUILT_IN
from lexcore.sim.rays import touches
from lexfirmware import wire


def carrying(*stems):
    return FULL._replace(channels=[c for c in FULL.channels if c.name.startswith(stems)])


SETS = KITS | {
    "sides": carrying("encoder", "range_side"),
    "no encoders": carrying("range"),
    "encoders only": carrying("encoder"),
}


def driven(robot, seconds, **settings):
    """The true places, and the motors' efforts, at each poll."""
    track = []
    with Link(Serial(robot=robot)) as link:
        Session(
            link,
            SessionSettings(seconds=seconds, drive="corridor", **settings),
            lambda samples: track.extend(
                [*robot.body.pose[:2], *s] for s in samples.values[-1:, -2:]
            ),
        ).run()
    return np.hsplit(np.array(track), 2)


def scored(robot, seconds, **settings):
    """Metres driven, square metres visited, and the share of the time spent at a wall."""
    places, _ = driven(robot, seconds, **settings)
    plan = robot.scene.world.plan
    at_wall = np.mean([touches(plan.cells, plan.cell, x, y, RADIUS + 0.015) for x, y in places])
    return np.hypot(*np.diff(places, axis=0).T).sum(), len(np.unique(places // 1, axis=0)), at_wall


@pytest.mark.parametrize("sensors", SETS)
def test_every_set_of_sensors_gets_about(sensors):
    metres, area, at_wall = scored(alone(VirtualSettings(), SETS[sensors]), 200, rate=20)
    assert metres > 25
    assert area > 15
    assert at_wall < (0.2 if sensors.startswith(("3pi", "encoders")) else 0.03)


@pytest.mark.slow
@pytest.mark.parametrize("sensors", ["full", "xrp", "3pi"])
def test_twenty_minutes_on_every_plan(sensors):
    robots = [alone(VirtualSettings(plan=p, seed=n), SETS[sensors]) for n, p in enumerate(BUILT_IN)]
    metres, area, at_wall = np.array([scored(robot, 1200, rate=20) for robot in robots]).T
    print(f"{sensors}: {metres.mean():.0f} m, {area.mean():.0f} m2, {at_wall.mean():.1%} at a wall")
    assert metres.min() > 150
    assert area.min() > 40


@pytest.mark.parametrize("sensors", ["xrp", "3pi", "encoders only"])
def test_wheels_that_spin_against_a_wall_do_not_hold_it_there(sensors):
    _, area, _ = scored(alone(VirtualSettings(slippery=True), SETS[sensors]), 200, rate=20)
    assert area > 10


@pytest.mark.parametrize("sensors", ["full", "3pi"])
def test_a_jammed_robot_gives_up(sensors, caplog):
    _, efforts = driven(alone(VirtualSettings(robot=sensors, jam=5)), 150, rate=20)
    assert efforts[:200].any()
    assert not efforts[-200:].any()
    assert "stuck" in caplog.text


def test_a_robot_that_gave_up_stays_still_after_a_lost_cable(caplog):
    _, efforts = driven(alone(VirtualSettings(jam=5, unplug=190)), 200, rate=20)
    assert "disconnected" in caplog.text
    assert not efforts[-200:].any()


def test_a_dead_rangefinder_never_lets_it_drive_on(caplog):
    robot = alone(VirtualSettings(robot="xrp"))
    read = robot.board.read

    def without_range(values):
        read(values)
        values[4] = wire.MISSING

    robot.board.read = without_range
    places, efforts = driven(robot, 150, rate=20)
    assert np.ptp(places, axis=0).max() < 0.2
    assert not efforts[-200:].any()
    assert "blind" in caplog.text


def test_a_robot_that_cannot_feel_a_wall_is_refused():
    with pytest.raises(LexcoreError, match="could not tell that it had met a wall"):
        driven(alone(VirtualSettings(), carrying("light", "range_side")), 1)


@pytest.mark.parametrize(
    ("keys", "signs"),
    [("w", [1, 1]), ("S", [-1, -1]), ("a", [-1, 1]), ("d", [1, -1]), ("w ", [0, 0])],
)
def test_a_key_moves_the_robot_briefly(keys, signs):
    typed = iter([keys])
    with Link("sim://") as link:
        driver = Keyboard(link.description, 0.25, lambda: next(typed, ""))
        link.start()
        efforts = [driver.steer(link.poll()) for _ in range(15)]
    assert list(np.sign(efforts[5])) == signs
    assert efforts[-1] == (0, 0)


def test_dead_encoders_do_not_race_a_fast_robot():
    kit = KITS["3pi"]._replace(wheels=KITS["3pi-hyper"].wheels)
    with Link(Serial(robot=alone(VirtualSettings(), kit))) as link:
        wheels, stuck = SpeedController(link.description), [0.0] * len(link.description.channels)
    for step in range(500):
        wheels.follow(step / 50, stuck)
        efforts = wheels.efforts(0.2, 0)
    assert 0.2 < max(efforts) * KITS["3pi-hyper"].wheels.top_speed < 0.75
