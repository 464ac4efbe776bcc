import math

import numpy as np
import pytest

from lexcore.navigation import phrases, views
from lexcore.navigation.follower import HERE, LOST, Follower, MetricFollower
from lexcore.navigation.lesson import LessonFollower
from lexcore.navigation.local_map import FREE, LocalMap, OccupancyGrid, cell_at
from lexcore.navigation.sentences import SLIGHT, Instruction, MetricInstruction
from lexcore.navigation.speaker import Leg, distances
from lexcore.sim.plans import parse_plan
from tests.navigation.drives import driven, piloted, rig, route, rover

BODIES = ["laser", "short", "sonar5", "sonar16"]


def sensed(body, start, corners, drift=0.01):
    robot, own = rover(start, body, drift=drift), LocalMap(rig(body, drift))
    for sample in driven(robot, corners):
        own.sense(*sample)
    return robot, own


@pytest.mark.parametrize("body", BODIES)
def test_a_turn_on_the_spot_finds_the_walls(body):
    _, own = sensed(body, (1.5, 1.5, 0.4), [])
    assert own.compass.walls == pytest.approx(-0.4, abs=0.06)


@pytest.mark.parametrize("body", ["laser", "sonar5"])
def test_the_compass_holds_a_heading_that_the_wheels_lose(body):
    corners = [(9.5, 1.5), (9.5, 6.5), (9.5, 1.5), (1.5, 1.5), (7, 1.5)]
    robot, own = sensed(body, (1.5, 1.5, 0.0), corners, drift=0.1)
    truth = robot.track[-1][2]
    assert abs(robot.sample()[0][2] - truth) > 0.2
    assert abs(own.pose[2] - own.compass.walls - truth) < 0.1


@pytest.mark.parametrize("body", BODIES)
def test_every_body_sees_a_corridor_alike(body):
    _, own = sensed(body, (2.0, 1.2, 0.0), [(7.5, 1.2)])
    view = np.expm1(views.view_at(own.grid.cells, *own.pose[:2], own.compass.walls))
    assert view[:4] == pytest.approx(1.3, abs=0.2)
    assert view[views.STRIPS_A_SIDE : views.STRIPS_A_SIDE + 4] == pytest.approx(0.7, abs=0.2)
    assert view[views.NEAR - 1] == pytest.approx(3.0, abs=0.3)


@pytest.mark.parametrize("x", [3.5, 6.5])
def test_a_laser_tells_places_in_a_plain_corridor_apart_by_its_far_end(x):
    plain = parse_plan("cell = 0.5\n" + f"{'#' * 29}\n" + f"#{'.' * 27}#\n" * 4 + "#" * 29)
    robot, own = rover((x - 2.5, 1.5, 0.0), plan=plain), LocalMap(rig())
    for sample in driven(robot, [(x, 1.5)]):
        own.sense(*sample)
    vista = views.view_at(own.grid.cells, *own.pose[:2], own.compass.walls)[views.NEAR :]
    assert vista == pytest.approx((14 - x - views.VISTA).clip(0, 1), abs=0.35)


def test_one_lost_ping_opens_no_wall():
    grid, silence = OccupancyGrid(rig("sonar5")), np.full(5, np.inf, np.float32)
    for ranges in (np.ones(5, np.float32), silence, silence):
        grid.draw((0.0, 0.0, 0.0), ranges)
    assert grid.cells[cell_at(2.0, 0.0)] != FREE
    grid.draw((0.0, 0.0, 0.0), silence)
    assert grid.cells[cell_at(2.0, 0.0)] == FREE


@pytest.mark.parametrize(("heading", "first_turn"), [(0.0, 0), (0.3, 0), (0.8, 7), (3.0, 4)])
def test_a_drive_round_a_corner_is_two_legs(heading, first_turn):
    corners = [(4, 1.9), (6, 1.2), (8.6, 1.7), (9.6, 3), (9.5, 6.5)]
    *_, first, second = distances(route((1.5, 1.5, heading), corners))
    assert (first.turn, second.turn) == (first_turn, 2)
    assert (first.steps, second.steps) == pytest.approx((80, 50), abs=5)


@pytest.mark.parametrize(
    ("heading", "turns"), [(0.1, [0]), (0.3, [-SLIGHT, 0]), (0.5, [SLIGHT, 7])]
)
def test_the_first_turn_is_told_to_a_third_of_an_eighth(heading, turns):
    assert [leg.turn for leg in route((1.5, 1.5, heading), [(7.5, 1.5)])] == turns


@pytest.mark.parametrize("body", ["sonar5", "sonar16"])
@pytest.mark.parametrize("heading", [0.3, 0.55, 2.0])
def test_a_robot_that_hears_no_wall_sets_out_as_it_was_told(body, heading):
    hall = parse_plan("cell = 1\n" + "................\n" * 16)
    legs = distances(route((8.0, 8.0, heading), [(12.0, 8.0)], plan=hall))
    robot = piloted(rover((8.0, 8.0, heading), body, hall), MetricFollower(rig(body), legs))
    assert math.dist(robot.track[-1][:2], (12.0, 8.0)) < 0.6


def test_walls_that_bend_away_do_not_drag_the_compass_with_them():
    x, y = np.meshgrid(np.arange(0, 22, 0.1), np.arange(9, 0, -0.1))
    floor = np.abs(y - 1.5 - 0.3 * np.maximum(x - 6, 0)) < 1
    plan = parse_plan("cell = 0.1\n" + "\n".join(map("".join, np.where(floor, ".", "#"))))
    robot, own = rover((1.5, 1.5, 0.0), plan=plan), LocalMap(rig())
    for sample in driven(robot, [(6, 1.5), (20, 5.7)]):
        own.sense(*sample)
    assert own.pose[2] == pytest.approx(robot.track[-1][2], abs=0.1)


@pytest.mark.parametrize(("turn", "degrees"), [(-SLIGHT, 0), (SLIGHT, 25)])
def test_where_walls_run_two_ways_a_laser_takes_those_that_it_is_told(turn, degrees):
    x, y = np.meshgrid(np.arange(0, 12, 0.05), np.arange(8, 0, -0.05))
    floor = (y > 0.5) & (y < 1 + math.tan(math.radians(25)) * x)
    wedge = parse_plan("cell = 0.05\n" + "\n".join(map("".join, np.where(floor, ".", "#"))))
    follower = MetricFollower(rig(), [MetricInstruction(turn, 0), MetricInstruction(0, 0)])
    piloted(rover((5.0, 1.9, math.radians(10)), plan=wedge), follower)
    assert 10 + math.degrees(follower.map.compass.walls) == pytest.approx(degrees, abs=4)


def test_a_detour_is_left_out():
    legs = distances(route((5.0, 1.5, 0.0), [(1.5, 1.5), (9.5, 1.5), (9.5, 6.5)]))
    assert [leg.turn for leg in legs] == [0, 2]


def test_a_leader_that_never_moved_has_no_route():
    assert route((1.5, 1.5, 0.0), []) == []


@pytest.mark.parametrize("heading", [0.37, 0.42, 0.76, 0.81])
def test_a_start_askew_to_the_walls_is_never_misunderstood(heading):
    legs = distances(route((1.5, 1.5, heading), [(9.5, 1.5), (9.5, 6.5)]))
    for error in (-0.15, 0.15):
        robot = piloted(rover((1.5, 1.6, heading + error)), MetricFollower(rig(), legs))
        assert math.dist(robot.track[-1][:2], (9.5, 6.5)) < 0.6


@pytest.mark.parametrize("body", BODIES)
def test_it_steers_through_a_door_that_is_off_its_line(body):
    wall, door = "#......#......#\n", "#.............#\n"
    plan = parse_plan(f"cell = 0.4\n{'#' * 15}\n{wall * 3}{door * 2}{wall * 3}{'#' * 15}")
    follower = MetricFollower(rig(body), [MetricInstruction(0, 38)])
    robot = piloted(rover((1.0, 2.45, 0.0), body, plan), follower)
    assert (follower.says, robot.touched) == (HERE, False)
    assert robot.track[-1][0] > 4.5


@pytest.mark.parametrize("body", BODIES)
def test_told_to_drive_through_a_wall_it_stops_short_and_says_so(body):
    follower = MetricFollower(rig(body), [MetricInstruction(2, 60)])
    robot = piloted(rover((3.0, 1.5, 0.0), body), follower)
    assert (follower.says, robot.touched) == (LOST, False)


def test_a_lesson_goes_on_when_a_leg_is_shut_before_its_first_view():
    leg, paired = Leg(4, 10, np.zeros((3, 13, views.SIZE), np.float32), np.arange(13)), set()
    for seed in range(12, 18):  # As it turns to the wall, poor wheels say that it slid back.
        follower = LessonFollower(rig(drift=0.2), [leg])
        piloted(rover((0.75, 1.5, 0.0), drift=0.2, seed=seed), follower)
        paired.add(len(follower.pairs))
    assert paired == {0, 1}


@pytest.mark.parametrize(("misfit", "says"), [(1.0, HERE), (5.0, LOST)])
def test_a_route_driven_by_guesses_alone_does_not_end_in_here(misfit, says, monkeypatch):
    monkeypatch.setattr(phrases, "misfits", lambda *_: misfit)
    follower = Follower(rig(), None, [Instruction(0, (0,))])
    piloted(rover((7.0, 1.5, 0.0)), follower)
    assert follower.says == says


def test_told_nothing_it_does_not_claim_to_have_arrived():
    follower = Follower(rig(), None, [])
    piloted(rover((3.0, 1.5, 0.0)), follower)
    assert follower.says == LOST
