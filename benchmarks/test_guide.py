"""Told routes in the simulator, with a short lesson and the controls."""

import pytest

import lexcore


@pytest.mark.parametrize(
    "world", [{"follower": "lidar"}, {"follower": "sonar5", "changes": 0}], ids=["lidar", "sonar5"]
)
def test_guide(benchmark, world):
    options = {"routes": 10, "lesson_metres": 100, "jobs": 1, **world}
    told = benchmark.pedantic(lexcore.guide, kwargs=options, rounds=2)
    assert told["driven_metres"].mean > 0
