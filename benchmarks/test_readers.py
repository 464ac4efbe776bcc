"""From users' files to arrays. Each reader's values are checked by their mean."""

import bz2

import numpy as np
import pandas as pd
import pytest
from rosbags.highlevel import AnyReader

import lexcore
from benchmarks.racing import Quality, baseline, peer
from tests.io.logs.bags import BagWriter
from tests.oracles.carmen import read_lines

published = pytest.mark.published
NO_RETURN = 30  # Metres. A log writes a larger number for a beam that saw nothing.
MEAN_RANGE = Quality(
    "mean range in metres", lambda ranges: ranges[ranges < NO_RETURN].mean(dtype=float)
)


def split_and_float(path):
    with path.open() as lines:
        return read_lines(lines)[0]


def read_csv(path):
    """On one thread, as every race is run. Newer versions of pandas would take all cores."""
    if not hasattr(pd.options.mode, "max_threads"):
        return pd.read_csv(path)
    with pd.option_context("mode.max_threads", 1):
        return pd.read_csv(path)


@pytest.mark.parametrize("copies", [pytest.param(1, marks=published), 10])
def test_carmen(race, data, tmp_path, copies):
    path = tmp_path / "intel.log"
    path.write_bytes(bz2.decompress((data / "intel-raw.clf.bz2").read_bytes()) * copies)
    ours, plain = race(
        f"reading a CARMEN log of {13_631 * copies:,} scans",
        lambda: lexcore.read(path).scans.ranges,
        baseline("plain Python", lambda: split_and_float(path), target=3),
        quality=MEAN_RANGE,
        rounds=5 if copies == 1 else 2,
    )
    assert ours == pytest.approx(plain)


@pytest.mark.parametrize("copies", [1, 20])
def test_table(race, data, tmp_path, copies):
    """lexcore also finds the layout, judges each column and takes the file's checksum."""
    header, rows = (data / "scitos-g5-sensor_readings_24.data").read_text().split("\n", 1)
    path = tmp_path / "sonars.csv"
    path.write_text(f"{header}\n{rows * copies}")
    ours, theirs = race(
        f"reading a table of {5456 * copies:,} rows",
        lambda: lexcore.read(path),
        peer("pandas", lambda: read_csv(path)),
        quality=Quality("rows", len),
    )
    assert ours == theirs


@published
def test_bag(race, data, tmp_path):
    """The peer only decodes the messages. lexcore also joins scans, poses and mounts."""
    log = lexcore.read(data / "flirt-intel-lab-robotlaser1.log")
    with BagWriter(tmp_path, "mcap") as bag:
        bag.tf(0, "base_link", "laser", (0, 0, 0), topic="/tf_static")
        for time, pose, ranges in zip(log.times, log.poses, log.scans.ranges, strict=True):
            bag.odometry(time, pose)
            bag.scan(time, ranges)

    def decode():
        with AnyReader([bag.path]) as reader:
            decoded = [reader.deserialize(raw, each.msgtype) for each, _, raw in reader.messages()]
        return np.array([each.ranges for each in decoded if hasattr(each, "ranges")])

    ours, theirs = race(
        f"reading a ROS bag of {len(log):,} scans",
        lambda: lexcore.read(bag.path).scans.ranges,
        peer("rosbags", decode),
        quality=MEAN_RANGE,
    )
    assert ours == pytest.approx(theirs)
