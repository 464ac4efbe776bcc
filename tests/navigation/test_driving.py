import math

import numpy as np
import pytest

from lexcore.navigation.calibration import Calibration
from lexcore.navigation.follower import (
    HERE,
    LOST,
    Follower,
    Hearer,
    MetricFollower,
    search_config_for,
)
from lexcore.navigation.lanes import STRIDE_METRES
from lexcore.navigation.lexicon import Lexicon
from lexcore.navigation.sentences import SLIGHT, Instruction, MetricInstruction
from lexcore.navigation.speaker import route_of
from lexcore.navigation.views import AHEAD, METRES_A_UNIT, SIZE, STARTS
from lexcore.sim.furniture import BOX, CHAIR, Thing
from lexcore.sim.plans import parse_plan
from tests.navigation.drives import driven, plan_where, robot_at, route, run

BODIES = ["lidar", "laser", "short", "sonar5", "sonar16"]
GOOD_WHEELS = {"wheel_mismatch": 0, "track_error": 0}


def told_distances(robot, legs, calibration=Calibration()):
    follower = MetricFollower(robot.spec, calibration, [MetricInstruction(*leg) for leg in legs])
    run(robot, follower)
    assert not robot.body.touched
    return follower.says


@pytest.mark.parametrize(("heading", "first_turn"), [(0.0, 0), (0.3, 0), (0.8, 7), (3.0, 4)])
def test_a_drive_round_a_corner_is_two_legs(heading, first_turn):
    corners = [(4, 1.9), (6, 1.2), (8.6, 1.7), (9.6, 3), (9.5, 6.5)]
    *_, first, second = route((1.5, 1.5, heading), corners).distances
    assert (first.turn, second.turn) == (first_turn, 2)
    assert (first.strides, second.strides) == pytest.approx((40, 25), abs=2)


@pytest.mark.parametrize(
    ("heading", "turns"), [(0.07, [0]), (0.3, [-SLIGHT, 0]), (0.5, [SLIGHT, 7])]
)
def test_the_first_turn_is_told_to_a_third_of_an_eighth(heading, turns):
    assert [leg.turn for leg in route((1.5, 1.5, heading), [(7.5, 1.5)]).legs] == turns


def test_a_detour_is_left_out():
    legs = route((5.0, 1.5, 0.0), [(1.5, 1.5), (9.5, 1.5), (9.5, 6.5)]).legs
    assert [leg.turn for leg in legs] == [0, 2]


def test_a_leader_that_never_moved_has_no_route():
    assert route((1.5, 1.5, 0.0), []).legs == []


@pytest.mark.parametrize("heading", [0.37, 0.42, 0.76, 0.81])
def test_a_start_by_hand_is_never_misunderstood(heading):
    legs = route((1.5, 1.5, heading), [(9.5, 1.5), (9.5, 6.5)]).distances
    for error in (-0.35, 0.35):
        robot = robot_at((1.5, 1.9, heading + error), seed=1)
        assert told_distances(robot, legs) == HERE
        assert math.dist(robot.body.pose[:2], (9.5, 6.5)) < 0.7


def test_where_walls_run_two_ways_it_considers_both():
    wedge = plan_where(lambda x, y: (y > 0.5) & (y < 1 + math.tan(math.radians(30)) * x), 12, 8)
    robot = robot_at((5.0, 2.2, math.radians(15)), plan=wedge)
    follower = MetricFollower(robot.spec, Calibration(), [MetricInstruction(0, 3)])
    run(robot, follower)
    found = sorted(15 + math.degrees(walls) for walls, _ in follower.map.wall_guesses)
    assert found == pytest.approx([0, 30], abs=4)


@pytest.mark.parametrize("body", BODIES)
def test_it_steers_through_a_door_that_is_off_its_line(body):
    wall, door = "#......#......#\n", "#.............#\n"
    plan = parse_plan(f"cell = 0.4\n{'#' * 15}\n{wall * 3}{door * 2}{wall * 3}{'#' * 15}")
    known, passed = Calibration(variances=np.full(2, 0.005**2)), 0
    for seed in range(5):
        robot = robot_at((1.0, 2.35, 0.0), body, plan, seed=seed, **GOOD_WHEELS)
        passed += told_distances(robot, [(0, 19)], known) == HERE and robot.body.pose[0] > 4.4
    # Five sonars must feel for the door, and its frame can smear it shut.
    assert passed >= (4 if body == "sonar5" else 5)


@pytest.mark.parametrize("seed", range(3))
def test_it_passes_a_narrow_passage_that_jogs_sideways(seed):
    def is_floor(x, y):
        middle = np.where(x < 4, 1.5, 1.75)
        return (np.abs(y - middle) < 0.275) | (np.abs(x - 4) < 0.15) & (np.abs(y - 1.62) < 0.4)

    plan = plan_where(lambda x, y: is_floor(x, y) | (np.abs(x - 4) > 2), 8, 3)
    robot = robot_at((1.0, 1.2, 0.2), plan=plan, seed=seed)
    assert told_distances(robot, [(0, 30)]) == HERE
    assert robot.body.pose[0] > 6.5


@pytest.mark.parametrize("width", [0.2, 0.34])
@pytest.mark.parametrize("shape", [BOX, CHAIR])
def test_it_drives_round_what_stands_on_its_route(shape, width):
    things = [Thing(shape, x, 1.5, 0.4, 0.45, 0.45) for x in (3.5, 6.0)]
    robot = robot_at((1.5, 1.5, 0.0), things=things, width=width)
    assert told_distances(robot, [(0, 35)]) == HERE
    assert math.dist(robot.body.pose[:2], (8.5, 1.5)) < 0.6


def test_a_wide_robot_does_not_try_a_gap_that_only_a_narrow_one_fits():
    plan = plan_where(lambda x, y: (np.abs(x - 3) > 0.1) | (np.abs(y - 1.5) < 0.19), 6, 3)
    endings = [
        told_distances(robot_at((1.0, 1.5, 0.0), plan=plan, width=w), [(0, 20)])
        for w in (0.2, 0.34)
    ]
    assert endings == [HERE, LOST]


@pytest.mark.parametrize("body", BODIES)
def test_told_to_drive_through_a_wall_it_stops_short_and_says_so(body):
    assert told_distances(robot_at((3.0, 1.5, 0.0), body, **GOOD_WHEELS), [(2, 30)]) == LOST


def lexicon_of(metres_ahead):
    """Word n means that the way ends so many metres ahead."""
    centres = np.full((len(metres_ahead), SIZE), np.nan, np.float32)
    centres[:, -4:-2] = np.array(metres_ahead)[:, None] / 4
    count = len(centres)
    shares = np.full(count, 1 / count)
    return Lexicon(np.full(count, 2), centres, np.full_like(centres, 0.05), shares)


@pytest.mark.parametrize(("word", "says"), [(2, HERE), (11, LOST)])
def test_it_says_here_only_where_the_words_fit(word, says):
    robot = robot_at((5.0, 1.5, 0.0))
    follower = Follower(robot.spec, Calibration(), lexicon_of(range(12)), [Instruction(0, (word,))])
    run(robot, follower)
    assert follower.says == says
    assert says == LOST or robot.body.pose[0] == pytest.approx(8.5, abs=0.5)


def test_told_nothing_it_does_not_claim_to_have_arrived():
    robot = robot_at((3.0, 1.5, 0.0))
    run(robot, follower := Follower(robot.spec, Calibration(), lexicon_of([1]), []))
    assert follower.says == LOST


def test_it_waits_for_a_person_who_stands_in_a_narrow_passage():
    plan = plan_where(lambda x, y: (np.abs(y - 1.5) < 0.28) | (np.abs(x - 4) > 2), 8, 3)
    robot = robot_at((1.0, 1.5, 0.0), plan=plan, things=[Thing(BOX, 3.5, 1.5, 0.0, 0.3, 0.56)])
    sense, stood = robot.sense, []

    def sense_until_the_person_leaves():
        stood.append(robot.body.wanted == (0, 0) and robot.body.pose[0] > 2)
        if sum(stood) == 3:
            robot.building.scenery.arrange([])
        return sense()

    robot.sense = sense_until_the_person_leaves
    assert told_distances(robot, [(0, 30)]) == HERE


class FourMetresAhead(Hearer):
    def _landmark_cost(self, track):
        return abs(len(self.views[track]) - 21) - 3.0


@pytest.mark.parametrize(
    ("things", "says"), [([], HERE), ([Thing(BOX, 5, 1.5, 0, 0.6, 0.6)], LOST)]
)
def test_a_follower_that_furniture_keeps_far_from_the_goal_does_not_say_here(things, says):
    robot = robot_at((1.0, 1.5, 0.0), things=things)
    config = search_config_for(robot.spec, robot.spec)
    run(robot, follower := FourMetresAhead(robot.spec, Calibration(), [0], [True], config))
    assert math.dist(robot.body.pose[:2], (5, 1.5)) < 0.75
    assert follower.says == says


def test_a_bare_turn_at_the_end_means_that_the_goal_could_not_be_told():
    robot, sentence = robot_at((5.0, 1.5, 0.0)), [Instruction(0, (2,)), Instruction(0)]
    run(robot, follower := Follower(robot.spec, Calibration(), lexicon_of(range(12)), sentence))
    assert follower.says == LOST


def test_it_reads_from_its_map_the_guesses_that_run_where_it_has_been():
    robot = robot_at((5.0, 1.5, 0.0))
    follower = Follower(robot.spec, Calibration(), lexicon_of(range(12)), [Instruction(0, (11,))])
    run(robot, follower)
    lengths = [len(track.places) * STRIDE_METRES for track in follower.views]
    assert len(lengths) == 3  # From its own start, and from one to either side.
    assert min(lengths) > 5
    assert follower.map.travel < 1.3 * max(lengths)


def test_a_scanner_expects_sonars_to_see_no_further_ahead_than_they_reach():
    robot = robot_at((1.5, 1.5, 0.0))
    observations = driven(robot, [(9.5, 1.5)])
    metres_ahead = {}
    for body in ("lidar", "sonar5"):
        hearer = robot_at((1.5, 1.5, 0.0), body).spec
        (leg,) = route_of(observations, robot.spec, Calibration(), hearer).legs
        metres_ahead[body] = METRES_A_UNIT * leg.views[0, [0, leg.strides], STARTS[AHEAD]]
    assert metres_ahead["lidar"] == pytest.approx([9, 1], abs=0.4)
    assert metres_ahead["sonar5"][0] < 4.6
    assert metres_ahead["sonar5"][1] == pytest.approx(1, abs=0.4)
