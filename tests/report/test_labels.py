"""The labels on the picture of a told route."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Annotation

from lexcore._utils.arrays import Quantity
from lexcore.navigation import views
from lexcore.report.plots import route_animation
from lexcore.report.plots.landmarks import draw_landmark
from lexcore.report.plots.told_routes import guide_figure
from lexcore.result import Condition

GOAL = "within 1 m of the goal"


def route_with_words_at(places):
    """A drive of 20 m along the x axis, with three words for each of the `places`, in metres."""
    track = np.column_stack([np.linspace(0, 20, 50), np.zeros((50, 2))])
    words = [f"{start}{number:02}" for number in range(len(places)) for start in ("ba", "di", "ko")]
    arrays = {
        "floor/free": np.ones((30, 10), bool),
        "floor/cell": 1.0,
        "floor/corner": [-5.0, -5.0],
        "words/pictures": np.full((2, 1, 17), np.nan),
        "told/0/leader": track,
        "told/0/follower": track,
        "told/0/ending": ["here"],
        "told/0/words": words,
        "told/0/landmarks": np.zeros(len(words), int),
        "told/0/places": np.repeat([(x, 0.0) for x in places], 3, axis=0),
    }
    measures = {name: np.ones(1) for name in ("arrived", "route_metres", "miss_metres")}
    return Condition({}, measures, {n: Quantity(np.array(v), "1") for n, v in arrays.items()})


def labels_of(axes):
    return {each.get_text(): each for each in axes.texts if isinstance(each, Annotation)}


@pytest.mark.parametrize("dpi", [72, 200])
@pytest.mark.parametrize("places", [[5, 5.5, 6, 19, 19.5, 20], np.linspace(17, 20, 10)])
def test_labels_of_close_places_lie_apart_and_within_the_floor(places, dpi):
    figure = guide_figure(route_with_words_at(places))
    figure.set_dpi(dpi)
    figure.draw_without_rendering()
    floor = figure.axes[0]
    boxes = [each.get_bbox_patch().get_window_extent() for each in labels_of(floor).values()]
    assert len(boxes) == len(places) + 1
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(floor.bbox.count_contains(box.corners()) == 4 for box in boxes)


def test_the_circle_round_the_goal_is_labelled():
    figure = guide_figure(route_with_words_at([20]))
    figure.draw_without_rendering()
    labels = labels_of(figure.axes[0])
    assert np.hypot(*np.subtract(labels[GOAL].xy, (20, 0))) == pytest.approx(1)
    assert labels["ba00 di00 ko00"].xy == (20, 0)


def test_the_circle_is_labelled_in_an_animation_too(monkeypatch, tmp_path):
    figure, floor, sentence = route_animation._empty_figure(lines=1)
    monkeypatch.setattr(route_animation, "_empty_figure", lambda lines: (figure, floor, sentence))
    monkeypatch.setattr(route_animation, "FRAMES_A_DRIVE", 2)
    route_animation.save_animation(route_with_words_at([20]), tmp_path / "route.gif")
    assert list(labels_of(floor)) == [GOAL]


@pytest.mark.parametrize("furnished", [True, False])
def test_the_legend_names_furniture_if_there_is_any(furnished):
    route = route_with_words_at([20])
    if furnished:
        box = Quantity(np.array([[[1, 1], [2, 1], [2, 2], [1, 2]]], float), "m")
        route = replace(route, arrays={**route.arrays, "told/0/things": box})
    legend = [each.get_text() for each in guide_figure(route).axes[0].get_legend().get_texts()]
    assert ("furniture and shut doors" in legend) == furnished


@pytest.mark.parametrize(("side", "where"), [(views.AHEAD, "ahead"), (views.BEHIND, "behind")])
def test_a_card_says_that_its_metres_are_to_a_wall(side, where):
    centres = np.full((1, views.STARTS[-1]), 10 / views.METRES_A_UNIT)
    arrays = {
        "words/leader/sides": Quantity(np.array([side]), "1"),
        "words/leader/centres": Quantity(centres, "1"),
    }
    axes = Figure().subplots()
    draw_landmark(axes, arrays, 0, 0, np.zeros(2), "black")
    assert [each.get_text() for each in axes.texts] == [f"wall 10 m\n{where}"]
