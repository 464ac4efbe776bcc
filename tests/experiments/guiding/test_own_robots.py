import math

import numpy as np
import pytest

import lexcore
from lexcore import LexcoreError, Observation, RangeSensor, RobotSpec
from lexcore.sim.plans import load_plan
from tests.navigation.drives import robot_at

BRIEF = {"routes": 2, "shortest": 5, "longest": 9, "lesson_metres": 50}
OFFICE = load_plan("office")


class Carrier(lexcore.Environment):
    """It does not say where the robots are."""

    def __init__(self, robots):
        self.bodies = {role: r.body for role, r in zip(("leader", "follower"), robots, strict=True)}

    def place(self, role, random):
        if role == "leader":
            self.start = (random.uniform(4, 20), 2.0, random.uniform(-3, 3))
        self.bodies[role].pose = self.start


class Watcher(Carrier):
    def true_pose(self, role):
        return self.bodies[role].pose


@pytest.fixture
def robots():
    return tuple(robot_at((0, 0, 0), plan=OFFICE, seed=seed) for seed in (1, 2))


def test_own_robots_are_scored_beside_the_controls_and_reported(robots, tmp_path):
    told = lexcore.guide(robots=robots, environment=Watcher(robots), **BRIEF)
    assert told["distance_arrived"].mean == 1
    assert told["shuffled_arrived"].mean == 0
    lexcore.save_result(told, tmp_path / "told.h5")
    assert "Route 1," in lexcore.report_page(tmp_path / "told.h5").html


def test_nobody_arrives_or_fails_to_where_nobody_knows_the_truth(robots):
    told = lexcore.guide(robots=robots, environment=Carrier(robots), **BRIEF)
    assert math.isnan(told["arrived"].mean)
    assert "shuffled_arrived" not in told.conditions[0].measures
    assert "only you could see" in told.verdict[0]


def test_mistakes_are_named(robots):
    flat, blind = Carrier(robots), robot_at((0, 0, 0))
    blind.spec = RobotSpec(name="cart")
    for options, message in [
        ({"robots": robots}, "need an environment"),
        ({"environment": flat}, r"robots=\(leader, follower\)"),
        ({"robots": (robots[0], object()), "environment": flat}, "the follower needs a spec"),
        (
            {"robots": (blind, robots[1]), "environment": flat},
            r"\(cart\) has too few range sensors",
        ),
        ({"robots": robots, "environment": flat, "plan": "wings"}, "plan is a setting of the sim"),
    ]:
        with pytest.raises(LexcoreError, match=message):
            lexcore.guide(**options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda seen: None, "the leader has stopped sending samples"),
        (
            lambda seen: seen._replace(ranges=seen.ranges[:5]),
            r"shape \(5,\), but its sensor has 450",
        ),
        (lambda seen: seen._replace(ranges=seen.ranges * np.nan), "lidar of the leader gives no"),
        (lambda seen: seen._replace(ranges=seen.ranges + np.inf), "has had no echo"),
        (lambda seen: seen._replace(ranges=np.where(seen.time < 9, seen.ranges, 0)), "no echo"),
        (lambda seen: seen._replace(odometry=(0, math.nan, 0)), "not a number"),
        (lambda seen: Observation(0.0, seen.odometry, seen.ranges), "time of the leader does not"),
    ],
)
def test_a_robot_whose_senses_fail_is_stopped_and_the_cause_named(robots, change, message):
    leader, sense = robots[0], robots[0].sense
    leader.sense = lambda: change(sense())
    with pytest.raises(LexcoreError, match=message):
        lexcore.guide(robots=robots, environment=Carrier(robots), **BRIEF)
    assert leader.body.wanted == (0, 0)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: RangeSensor([0, np.nan], 4.0), "as numbers"),
        (lambda: RangeSensor([0.0], 4.0, cone=15), "in radians"),
        (lambda: RangeSensor([0.0], 0), "reach must be"),
        (lambda: RangeSensor([[150.0, 0, 0]], 4.0), "in metres"),
        (lambda: RobotSpec(width=340), "in metres"),
        (lambda: RobotSpec(width=0), "width must be above 0"),
    ],
)
def test_a_spec_that_cannot_be_is_refused(make, message):
    with pytest.raises(LexcoreError, match=message):
        make()


def test_a_robot_whose_wheels_spin_in_the_air_does_not_turn_for_ever(robots):
    leader, sense, carrier = robots[0], robots[0].sense, Carrier(robots)

    def on_a_stand():
        leader.body.pose = carrier.start
        seen = sense()
        return seen._replace(ages=None, ranges=first.setdefault("scan", seen.ranges))

    first, leader.sense = {}, on_a_stand
    with pytest.raises(LexcoreError, match="view has not come round"):
        lexcore.guide(robots=robots, environment=carrier, **BRIEF)


def test_a_robot_may_give_lists_and_reuse_its_arrays(robots):
    def careless(sense, ranges):
        def sensed():
            seen = sense()
            ranges[:] = seen.ranges
            return Observation(seen.time, list(seen.odometry), ranges, seen.ages.tolist())

        return sensed

    for robot in robots:
        robot.sense = careless(robot.sense, np.empty(450))
    told = lexcore.guide(robots=robots, environment=Watcher(robots), **BRIEF)
    assert told["distance_arrived"].mean == 1


def test_a_follower_that_stalls_on_a_route_has_collided_and_finished_routes_are_kept(robots):
    class Jamming(Carrier):
        placed = 0

        def place(self, role, random):
            super().place(role, random)
            self.bodies[role].jammed, self.began = False, None
            self.placed += role == "follower"

        def watch(self, role, observation):
            self.began = self.began or observation.time
            self.bodies[role].jammed = (
                role == "follower"
                and self.placed > lesson_drives[0]
                and (observation.time > self.began + 9 or self.placed > lesson_drives[0] + 1)
            )

    counter, lesson_drives = Jamming(robots), [math.inf]
    lexcore.guide(robots=robots, environment=counter, **BRIEF | {"routes": 1})
    lesson_drives[0] = counter.placed - 1
    again = tuple(robot_at((0, 0, 0), plan=OFFICE, seed=seed) for seed in (1, 2))
    told = lexcore.guide(robots=again, environment=Jamming(again), **BRIEF)
    assert told.conditions[0].trials == 1  # On the second, it could not even turn round.
    assert (told["collided"].mean, told["gave_up"].mean) == (1, 0)
