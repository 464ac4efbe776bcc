"""The search on paper: each leg runs along x or y, and the landmark costs are given by place."""

from dataclasses import replace

import numpy as np

from lexcore import RangeSensor, RobotSpec
from lexcore.navigation.follower import search_config_for
from lexcore.navigation.search import RouteSearch, SearchConfig, Start

POOR = 8.0
STRIDE_METRES = 0.2


def searched(legs, config=SearchConfig(), length=60):
    """Where it says "here" or None, and the endings that it tried. A leg maps places to costs."""
    search, robot, tried = RouteSearch(len(legs), [Start((0.0, 0.0))], config), (0.0, 0.0), []
    while choice := search.cheapest(robot):
        track, ending = choice
        if ending is not None:
            search.end(track, ending)
            robot = track.places[ending]
            tried.append(in_strides(robot))
            if track.leg == len(legs) - 1:
                return tried[-1] if search.stands_out(track, ending) else None, tried
        elif len(track.places) > length:
            search.pause(track, shut=True)
        else:
            x, y = robot = track.places[-1]
            search.judge(track, legs[track.leg].get(in_strides(robot), POOR))
            search.extend(
                track,
                (x, y + STRIDE_METRES) if track.leg % 2 else (x + STRIDE_METRES, y),
                STRIDE_METRES,
                0.0,
            )
    return None, tried


def in_strides(place):
    return round(place[0] / STRIDE_METRES), round(place[1] / STRIDE_METRES)


def test_it_turns_at_the_first_good_fit_and_not_at_a_later_better_one():
    assert searched([{(10, 0): -1, (30, 0): -4}]) == ((10, 0), [(10, 0)])


def test_it_takes_the_best_of_neighbouring_places():
    assert searched([{(9, 0): -1, (10, 0): -2, (11, 0): -3, (12, 0): -1}])[0] == (11, 0)


def test_a_doubtful_fit_is_taken_only_if_nothing_better_comes_soon():
    assert searched([{(10, 0): 0.5, (16, 0): -2}])[0] == (16, 0)
    assert searched([{(10, 0): 0.5}])[0] == (10, 0)


TWO_DOORS = [{(10, 0): -3, (30, 0): -3}, {(30, 12): -3}]


def test_it_goes_back_when_the_leg_after_a_turn_fits_nowhere():
    assert searched(TWO_DOORS, length=40) == ((30, 12), [(10, 0), (30, 0), (30, 12)])


def test_without_backtracking_it_would_be_lost_there():
    assert searched(TWO_DOORS, replace(SearchConfig(), max_endings=0), length=40)[0] is None


def test_it_goes_back_over_more_than_one_turn():
    legs = [{(10, 0): -2, (30, 0): -2}, {(10, 8): -2, (30, 12): -2}, {(38, 12): -2}]
    arrived, tried = searched(legs, length=35)
    assert arrived == (38, 12)
    assert tried[:2] == [(10, 0), (10, 8)]


def test_a_long_leg_is_not_given_up_for_a_poor_earlier_fit():
    legs = [{(5, 0): 3.5, (10, 0): -2}, {(10, 140): -2}]
    assert searched(legs, length=150) == ((10, 140), [(10, 0), (10, 140)])


def test_a_poor_fit_may_be_a_turn_but_never_the_goal():
    assert searched([{(10, 0): 4.0}, {(10, 10): -3}])[0] == (10, 10)
    assert searched([{(10, 0): -3}, {(10, 10): 4.0}])[0] is None


def test_good_turns_vouch_for_a_doubtful_goal():
    assert searched([{(10, 0): -4}, {(10, 10): 1.3}])[0] == (10, 10)
    assert searched([{(10, 0): 0.0}, {(10, 10): 1.3}])[0] is None


def test_after_a_doubtful_turn_it_looks_further_before_it_takes_a_weak_goal():
    legs = [{(10, 0): 1.0, (26, 0): -3}, {(10, 5): 0.0, (26, 5): -3}]
    arrived, tried = searched(legs, length=30)
    assert tried[0] == (10, 0)
    assert arrived == (26, 5)


def test_only_between_scanners_is_a_goal_doubted_that_fits_little_better_than_another_place():
    few, many = (RobotSpec(sensor=RangeSensor(np.linspace(-1, 1, n), 4.0)) for n in (5, 90))
    weak, good = ([{(10, 0): 1.0, (30, 0): cost}] for cost in (0.0, -1.0))
    assert searched(weak, search_config_for(many, many))[0] is None
    assert searched(good, search_config_for(many, many))[0] == (30, 0)
    assert searched(weak, search_config_for(many, few))[0] == (30, 0)


def test_a_leader_with_few_beams_gets_one_wrong_turn_taken_back_and_a_scanner_more():
    three_doors = [{(10, 0): -3, (20, 0): -3, (30, 0): -3}, {(30, 12): -3}]
    few, many = (RobotSpec(sensor=RangeSensor(np.linspace(-1, 1, n), 4.0)) for n in (5, 90))
    assert searched(TWO_DOORS, search_config_for(few, few), length=40)[0] == (30, 12)
    assert searched(three_doors, search_config_for(few, few), length=40)[0] is None
    assert searched(three_doors, search_config_for(many, many), length=40)[0] == (30, 12)
