import math

import numpy as np
import pytest
from PIL import Image, ImageSequence

import lexcore
from lexcore import LexcoreError
from lexcore.experiments.guiding.outcomes import Attempt
from lexcore.report.plots.route_animation import save_animation
from lexcore.report.plots.told_routes import shown_routes

BRIEF = {"lesson_metres": 250, "plan": "laboratory", "shortest": 10, "longest": 20}


@pytest.fixture(scope="module")
def told():
    return lexcore.guide(routes=12, **BRIEF)


def test_words_bring_a_cheap_robot_to_the_goal_and_the_controls_do_not(told):
    assert told["arrived"].mean >= 0.8
    assert told["distance_arrived"].mean >= 0.7
    assert max(told["shuffled_arrived"].mean, told["constant_arrived"].mean) <= 0.1
    assert told["collided"].mean == 0
    assert told.conditions[0].measures["route_metres"] == pytest.approx(15, abs=5)


def test_only_a_clean_stop_near_the_goal_is_an_arrival():
    track = np.zeros((1, 3))
    assert Attempt(track, "here", False, 0.9).arrived
    assert not Attempt(track, "here", True, 0.9).arrived
    assert not Attempt(track, "I am lost", False, 0.9).arrived
    assert not Attempt(track, "here", False, 1.1).arrived


def test_the_routes_on_show_are_those_that_were_scored(told):
    condition = told.conditions[0]
    for number in shown_routes(condition):
        ends = [
            condition.arrays[f"told/{number}/{n}"].values[-1, :2] for n in ("leader", "follower")
        ]
        assert np.hypot(*np.subtract(*ends)) == pytest.approx(
            condition.measures["miss_metres"][number]
        )
        words = condition.arrays[f"told/{number}/words"].values
        assert len(words) == condition.measures["message_words"][number]


def test_an_animation_shows_the_leader_and_only_then_the_follower(told, tmp_path):
    save_animation(told.conditions[0], path := tmp_path / "route.gif")
    assert path.stat().st_size < 600_000
    with Image.open(path) as animation:
        frames = [
            np.asarray(each.convert("RGB"), int) for each in ImageSequence.Iterator(animation)
        ]
    orange = [np.count_nonzero(frame[..., 0] - frame[..., 2] > 150) for frame in frames]
    assert not any(orange[: len(frames) // 2])
    assert 0 < orange[-20] < orange[-2]


def test_a_report_shows_failures_too(tmp_path):
    mute = lexcore.guide(routes=2, symbols=1, **BRIEF | {"lesson_metres": 30})
    assert mute["arrived"].mean == 0
    lexcore.save_result(mute, tmp_path / "run.h5")
    lexcore.report_page(tmp_path / "run.h5").save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert all(text in page for text in ("Route 1,", "Route 2,", "Arrived, words shuffled"))


def test_the_command_and_a_sweep_give_the_same_numbers(lexcore_cli, tmp_path):
    settings = BRIEF | {"lesson_metres": 30}
    options = [
        word for name, value in settings.items() for word in (f"--{name.replace('_', '-')}", value)
    ]
    (row,) = lexcore_cli("guide", "--routes", 2, "--json", "-o", tmp_path / "a.h5", *options).json
    swept = lexcore.sweep({"experiment": "guide", "trials": 2, "settings": settings}, jobs=1)
    assert row["measures"] == swept.rows()[0]["measures"]
    assert (tmp_path / "a.png").stat().st_size > 10_000


def test_mistakes_are_named(tmp_path):
    (tmp_path / "cell.txt").write_text("cell = 1\n#####\n#...#\n#...#\n#####")
    for options, message in [
        (
            {"plan": str(tmp_path / "cell.txt")},
            "cell.txt has too few routes of 15 to 40 m: its longest is about",
        ),
        ({"follower": "sonar"}, "did you mean 'sonar5'"),
        ({"shortest": 50}, "longest .* must be"),
        ({"routes": 0}, "routes must be"),
        ({"routes": 3, "trials": 4}, "not both"),
    ]:
        with pytest.raises(LexcoreError, match=message):
            lexcore.guide(**options)


def test_every_route_has_exactly_one_outcome(told):
    measures = told.conditions[0].measures
    assert (sum(measures[n] for n in ("arrived", "collided", "gave_up", "wrong_place")) == 1).all()
    assert measures["message_words"].max() <= 20


def test_a_small_flat_gets_routes_that_fit_it(tmp_path):
    rows = ["." * 7 + "#" + "." * 9] * 5 + ["." * 17] * 2 + ["." * 7 + "#" + "." * 9] * 3
    (tmp_path / "flat.txt").write_text("\n".join(["cell = 0.5", *rows]))
    told = lexcore.guide(plan=str(tmp_path / "flat.txt"), routes=2, lesson_metres=40)
    assert 3 <= told.conditions[0].settings["shortest"] <= told["route_metres"].mean + 0.5 < 12


def test_words_survive_a_start_further_on():
    told = lexcore.guide(routes=4, start_ahead=2, **BRIEF | {"lesson_metres": 200})
    assert told["arrived"].mean > 0.6
    tracks = told.conditions[0].arrays
    starts = [tracks[f"told/0/{role}"].values[0, :2] for role in ("leader", "follower")]
    assert math.dist(*starts) == pytest.approx(2, abs=0.7)


def test_one_seed_decides_everything_whatever_the_jobs():
    options = BRIEF | {"routes": 2, "lesson_metres": 30, "follower": "sonar5"}
    assert lexcore.guide(jobs=1, **options).rows() == lexcore.guide(jobs=2, **options).rows()


SONARS = {"follower": "sonar5", "changes": 0}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "least", "most_wrong"),
    [
        ({}, 0.9, 0.05),
        ({"width": 0.34, "follower_scale": 1.2, "lesson_plan": "office"}, 0.85, 0.05),
        (SONARS, 0.75, 0.15),
        (SONARS | {"leader": "sonar5"}, 0.45, 0.15),
    ],
)
def test_the_documented_arrivals(options, least, most_wrong):
    told = lexcore.guide(plan="laboratory", routes=40, lesson_metres=600, seed=11, **options)
    assert told["arrived"].mean >= least
    assert told["wrong_place"].mean <= most_wrong
    assert told["collided"].mean <= 0.025
    assert max(told["shuffled_arrived"].mean, told["constant_arrived"].mean) <= 0.05
    assert told.conditions[0].measures["message_words"].max() <= 20


@pytest.mark.parametrize("conversation", [True, False])
def test_without_conversation_the_follower_has_a_copy_of_the_words(conversation):
    options = BRIEF | {"lesson_metres": 30, "conversation": conversation}
    arrays = lexcore.guide(routes=1, **options).conditions[0].arrays
    both = (arrays[f"words/{role}/centres"].values for role in ("leader", "follower"))
    assert np.array_equal(*both, equal_nan=True) != conversation


@pytest.mark.slow
def test_routes_arrive_through_passages_of_55_centimetres(tmp_path):
    x, y = np.meshgrid(np.arange(0.025, 14, 0.05), np.arange(11.975, 0, -0.05))
    rooms = [(1, 1, 4, 4), (9.5, 0.5, 13.5, 5), (0.5, 8.5, 3.5, 11.5), (6, 4, 7.5, 7.5)]
    passages = [(4, 2.5, 9.5, 3.05), (2, 4, 2.55, 6.2), (2.2, 5.8, 2.75, 8.5), (6.5, 3, 7.05, 4)]
    floor = sum((x > a) & (y > b) & (x < c) & (y < d) for a, b, c, d in rooms + passages)
    rows = map("".join, np.where(floor, ".", "#"))
    (tmp_path / "narrow.txt").write_text("\n".join(["cell = 0.05", *rows]))
    told = lexcore.guide(
        plan=str(tmp_path / "narrow.txt"), routes=40, shortest=10, lesson_metres=400
    )
    assert told["arrived"].mean >= 0.95
    assert told["collided"].mean == 0


def test_sonars_that_hear_nothing_in_a_wide_hall_do_not_end_the_run(tmp_path):
    hall = tmp_path / "hall.txt"
    hall.write_text("\n".join(["cell = 0.5", "#" * 62, *["#" + "." * 60 + "#"] * 60, "#" * 62]))
    lesson = {"lesson_plan": "laboratory", "lesson_metres": 100, "symbols": 32}
    bodies = {"leader": "sonar5", "follower": "sonar5"}
    told = lexcore.guide(plan=hall, routes=2, longest=16, changes=0, **bodies, **lesson)
    assert told["collided"].mean == 0
