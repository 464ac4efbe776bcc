import bz2

import pandas as pd
import pytest
from rosbags.highlevel import AnyReader

import lexcore
from tests.io.logs.bags import BagWriter
from tests.oracles.carmen import read_lines


def split_and_float(path):
    with path.open() as lines:
        return read_lines(lines)


def read_csv(path):
    """On one thread, as every race is run. Newer versions of pandas would take all cores."""
    if not hasattr(pd.options.mode, "max_threads"):
        return pd.read_csv(path)
    with pd.option_context("mode.max_threads", 1):
        return pd.read_csv(path)


@pytest.mark.parametrize("copies", [1, 10])
def test_carmen(race, data, tmp_path, copies):
    path = tmp_path / "intel.log"
    path.write_bytes(bz2.decompress((data / "intel-raw.clf.bz2").read_bytes()) * copies)
    race(
        "CARMEN text to arrays" + ", ten times the log" * (copies > 1),
        ours=lambda: lexcore.read(path),
        peers={"split and float": lambda: split_and_float(path)},
        target=3,
        amount=13631 * copies,
        unit="scans",
        rounds=5 if copies == 1 else 2,
    )


@pytest.mark.parametrize("copies", [1, 20])
def test_table(race, data, tmp_path, copies):
    header, rows = (data / "scitos-g5-sensor_readings_24.data").read_text().split("\n", 1)
    path = tmp_path / "sonars.csv"
    path.write_text(f"{header}\n{rows * copies}")
    race(
        "table to arrays" + ", twenty times the table" * (copies > 1),
        ours=lambda: lexcore.read(path),
        peers={"pandas.read_csv, told the layout": lambda: read_csv(path)},
        target=0.7 if copies > 1 else None,
        amount=5456 * copies,
        unit="rows",
    )


def test_bag(race, data, tmp_path):
    log = lexcore.read(data / "flirt-intel-lab-robotlaser1.log")
    with BagWriter(tmp_path, "mcap") as bag:
        bag.tf(0, "base_link", "laser", (0, 0, 0), topic="/tf_static")
        for time, pose, ranges in zip(log.times, log.poses, log.scans.ranges, strict=True):
            bag.odometry(time, pose)
            bag.scan(time, ranges)

    def decode():
        with AnyReader([bag.path]) as reader:
            return [reader.deserialize(raw, each.msgtype) for each, _, raw in reader.messages()]

    race(
        "ROS bag to arrays",
        ours=lambda: lexcore.read(bag.path),
        peers={"rosbags, decoding alone": decode},
        target=None,
        amount=len(log),
        unit="scans",
    )
