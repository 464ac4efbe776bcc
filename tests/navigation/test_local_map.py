import math

import numpy as np
import pytest

from lexcore.motion.directions import angle_from_walls
from lexcore.navigation import views
from lexcore.navigation.calibration import Calibration
from lexcore.navigation.echo_drawing import draw_echoes
from lexcore.navigation.grid import CELL, MAX_CLEARANCE, OCCUPIED, SIDE, Grid
from lexcore.sim.furniture import BOX, CHAIR, Thing
from tests.navigation.drives import mapped, plan_where, robot_at

BODIES = ["lidar", "laser", "short", "sonar5", "sonar16"]
THERE_AND_BACK = [(9.5, 1.5), (9.5, 6.5), (9.5, 1.5), (1.5, 1.5), (7, 1.5)]
AHEAD = np.array([[0.0, 0.0, 1.0, 0.0]])


def cell(x, y):
    return int(x / CELL + SIDE / 2), int(y / CELL + SIDE / 2)


def view_of(own, course=None):
    course = own.walls if course is None else course
    return views.view_at(own.grid.log_odds, own.grid.marks, *own.pose[:2], course)


@pytest.mark.parametrize("body", BODIES)
def test_a_turn_on_the_spot_finds_the_walls(body):
    robot = robot_at((1.5, 1.5, 0.4), body)
    own = mapped(robot, [])
    assert abs(angle_from_walls(own.pose[2] - own.walls, robot.body.pose[2])) < 0.15


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("body", "most_metres"), [("lidar", 0.1), ("sonar5", 0.7)])
def test_a_robot_finds_the_errors_of_its_own_wheels(body, most_metres, seed):
    robot = robot_at((1.5, 1.5, 0.0), body, seed=seed)
    own, wheels = mapped(robot, THERE_AND_BACK), robot.hardware.wheels
    bend, turn_scale = own.odometry.calibration.model[2]
    assert bend == pytest.approx((wheels.right_gain - wheels.left_gain) / wheels.track, abs=0.02)
    gain = (wheels.left_gain + wheels.right_gain) / 2
    assert turn_scale == pytest.approx(gain * wheels.believed_track / wheels.track, abs=0.025)
    assert abs(robot.sense().odometry[2] - robot.body.pose[2]) > 1
    assert abs(angle_from_walls(own.pose[2] - own.walls, robot.body.pose[2])) < 0.08
    assert math.hypot(*own.pose[:2]) == pytest.approx(5.5, abs=most_metres + 0.12)


@pytest.mark.parametrize("seed", range(3))
def test_a_slanting_corridor_does_not_drag_the_heading_of_sonars_round(seed):
    slope = math.tan(math.radians(22))
    plan = plan_where(lambda x, y: abs(y - 1.5 - slope * np.maximum(x - 6, 0)) < 0.9, 24, 10)
    robot = robot_at((1.5, 1.5, 0.0), "sonar5", plan, seed=seed, wheel_mismatch=0, track_error=0)
    known_wheels = Calibration(variances=np.array([0.006, 0.01]) ** 2)
    own = mapped(robot, [(6, 1.5), (22, 1.5 + 16 * slope)], known_wheels)
    assert abs(angle_from_walls(own.pose[2] - own.walls, robot.body.pose[2])) < math.radians(11)


def test_a_lidar_that_is_off_centre_still_tells_where_the_body_is():
    own = mapped(robot_at((1.5, 1.5, 0.0), lidar_offset=0.08), [])
    assert math.dist(own.pose[:2], own.odometry.sensor_pose[:2]) == pytest.approx(0.08, abs=0.015)


@pytest.mark.parametrize("y", [1.2, 1.8])
@pytest.mark.parametrize("body", BODIES)
def test_every_body_sees_a_corridor_alike_from_either_side_of_it(body, y):
    own = mapped(robot_at((2.0, y, 0.0), body, wheel_mismatch=0, track_error=0), [(7.5, y)])
    left, right, ahead, behind = np.split(view_of(own), views.STARTS[1:-1])
    assert [*left[:4], *right[:4]] == pytest.approx([0] * 8, abs=0.3 if "sonar" in body else 0.1)
    assert math.expm1(left[-1]) == pytest.approx(2.0, abs=0.4)
    assert ahead * views.METRES_A_UNIT == pytest.approx(3.0, abs=0.45)
    if body == "lidar":
        assert behind * views.METRES_A_UNIT == pytest.approx(7.0, abs=0.3)


def test_furniture_is_in_the_robots_way_but_not_in_its_view():
    things = [Thing(BOX, 8.0, 1.9, 0.3, 0.5, 0.4), Thing(CHAIR, 6.0, 1.0, 0.0, 0.42, 0.42)]
    bare, furnished = (
        mapped(robot_at((2.0, 1.4, 0.0), things=t), [(7, 1.4)]) for t in ([], things)
    )
    assert view_of(furnished)[: views.STARTS[2]] == pytest.approx(
        view_of(bare)[: views.STARTS[2]], abs=0.15
    )
    beside_box = cell(5.7, 0.3)
    assert (
        furnished.grid.clearance[beside_box] < 16 < 100 < furnished.grid.wall_clearance[beside_box]
    )


def test_a_view_runs_along_a_slanting_corridor():
    plan = plan_where(lambda x, y: np.abs(y - 1.5 - 0.4 * x) < 1, 10, 7)
    own = mapped(robot_at((3.0, 2.7, 0.0), plan=plan, lidar_askew=0), [(5.0, 3.5)])
    facing = views.along_walls(own.grid.wall_clearance, *own.pose[:2], 0.0)
    assert facing == pytest.approx(math.atan(0.4), abs=0.05)


def test_clearance_is_the_euclidean_distance_to_the_nearest_obstacle():
    grid, obstacles = Grid(False), np.random.default_rng(0).integers(-70, 70, (25, 2))
    grid.log_odds[tuple((obstacles + SIDE // 2).T)] = OCCUPIED
    grid.survey(0.0, 0.0)
    places = np.mgrid[-60:60, -60:60].reshape(2, -1).T
    squares = ((places[:, None] - obstacles) ** 2).sum(axis=2).min(axis=1)
    assert (
        grid.clearance[tuple((places + SIDE // 2).T)] == squares.clip(0, MAX_CLEARANCE**2)
    ).all()


def test_a_lidars_beam_with_no_return_draws_nothing():
    grid = Grid(True)
    grid.draw_scan(AHEAD, np.float32([np.inf]))
    assert not grid.log_odds[cell(0, 0)[0] - 5 :, cell(0, 0)[1]].any()


def pinged(readings, walls):
    grid = Grid(False)
    for metres in readings:
        draw_echoes(grid.log_odds, AHEAD, np.float32([metres]), 4.0, 0.26, walls)
    return grid.log_odds[cell(1.01, 0.01)] >= OCCUPIED


def test_one_echo_makes_no_obstacle_and_one_lost_ping_opens_no_wall():
    assert not pinged([np.inf, 1.0], walls=0.0)
    assert pinged([1.0, 1.0, 1.0, np.inf], walls=0.0)


@pytest.mark.parametrize("later", [np.inf, 3.0])
def test_a_sonar_rubs_an_obstacle_out_only_while_it_faces_the_walls(later):
    assert not pinged([1.0] * 4 + [later] * 8, walls=0.0)
    assert pinged([1.0] * 4 + [later] * 8, walls=0.7)
