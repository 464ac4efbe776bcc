import numpy as np
import pytest

import lexcore
from lexcore import LexcoreError
from lexcore.experiments.guiding.outcomes import Attempt
from lexcore.report.plots.told_routes import shown_routes

BRIEF = {"lesson_metres": 250, "plan": "laboratory", "shortest": 10, "longest": 20}


@pytest.fixture(scope="module")
def told():
    return lexcore.guide(routes=20, follower="sonar5", **BRIEF)


def test_words_bring_a_sonar_robot_to_the_goal_and_the_controls_do_not(told):
    assert told["arrived"].mean >= 0.7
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
        ({"plan": str(tmp_path / "cell.txt")}, "cell.txt has too few routes of 15 to 40 m"),
        ({"follower": "sonar"}, "did you mean 'sonar5'"),
        ({"shortest": 50}, "longest .* must be"),
        ({"routes": 0}, "routes must be"),
        ({"routes": 3, "trials": 4}, "not both"),
    ]:
        with pytest.raises(LexcoreError, match=message):
            lexcore.guide(**options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "lessons", "least", "most_words"),
    [
        ({}, 1, 0.95, 15),
        ({"lesson_plan": "office"}, 3, 0.93, 15),
        ({"follower": "sonar5"}, 3, 0.9, 20),
    ],
)
def test_the_documented_arrivals(options, lessons, least, most_words):
    # How often a constant word arrives depends on which word a lesson makes the commonest.
    runs = [lexcore.guide(plan="laboratory", routes=80, seed=n, **options) for n in range(lessons)]

    def mean(measure):
        return np.mean([told[measure].mean for told in runs])

    assert mean("arrived") >= least
    assert mean("message_words") <= most_words
    assert mean("collided") == 0
    assert max(mean("shuffled_arrived"), mean("constant_arrived")) <= 0.05
