import sqlite3
import sys
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rosbags import rosbag1, rosbag2

from lexcore import LexcoreError, ReadSettings, read
from lexcore.perception.views.occupancy import occupancy_grids
from tests.io.logs.bags import KINDS, BagWriter
from tests.io.logs.carmen import drive, lines


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("log") / "drive.log"
    path.write_text("".join(lines(*drive(), mount=(0.12, 0, 0))))
    return read(path)


def rewritten(log, folder, kind, *, turn=90, no_return=np.inf, habit="odometry"):
    """The log as a bag, whose laser is turned by `turn` degrees."""
    beams = log.scans.layouts[0]
    angles = np.unwrap(beams[:, 2]) - np.radians(turn)
    angles = -angles if habit == "upside down" else angles
    order = slice(None, None, -1 if habit == "backwards" else 1)
    start, step = angles[order][0] % (2 * np.pi), np.diff(angles[order]).mean()
    mount = (*beams[0, :2], np.radians(turn)), np.pi * (habit == "upside down")
    with BagWriter(folder, kind) as bag:
        if habit != "tf":
            bag.tf(0, "base_link", "laser", *mount, topic="/tf_static")
        for row, (time, pose) in enumerate(zip(log.times, log.poses, strict=True)):
            if habit == "tf":
                bag.tf(time, "/odom", "/base_link", pose)
                bag.tf(time + 0.1, "/base_link", "/laser", *mount)
            else:
                bag.odometry(time, pose)
            top = 60 + row % 3
            spelt = top + 1 if no_return == "above" else no_return
            ranges = np.where(np.isinf(log.scans.ranges[row]), spelt, log.scans.ranges[row])
            bag.scan(time, ranges[order], start, step, (0.05, top))
            bag.now += 0.1
    return read(bag.path)


def assert_same_grids(bag, log):
    assert_array_equal(np.sort(bag.scans.ranges), np.sort(log.scans.ranges))
    assert_array_equal(occupancy_grids(bag), occupancy_grids(log))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("turn", "no_return"), [(0, np.inf), (90, np.inf), (180, 0), (-90, "above")]
)
def test_a_log_as_a_bag_gives_the_same_grids(log, tmp_path, kind, turn, no_return):
    assert_same_grids(rewritten(log, tmp_path, kind, turn=turn, no_return=no_return), log)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("habit", ["tf", "backwards", "upside down"])
def test_habits_of_recording_give_the_same_grids(log, tmp_path, kind, habit):
    assert_same_grids(rewritten(log, tmp_path, kind, habit=habit), log)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "kind", "habit"),
    [
        ("intel-raw.clf.bz2", "bag", "tf"),
        ("fr079-raw.clf.bz2", "mcap", "upside down"),
        ("orebro-corrected.log.gz", "db3", "backwards"),
    ],
)
def test_public_logs_as_bags_give_the_same_grids(data, tmp_path, name, kind, habit):
    log = read(data / name)
    assert_same_grids(rewritten(log, tmp_path, kind, no_return=0, habit=habit), log)


def steady(folder, kind="bag", stamp=lambda time: time, heard=lambda time: True, packed=None):
    """1 m/s along x while turning through ±π, with odometry at 10 Hz and scans in between."""
    with BagWriter(folder, kind, packed) as bag:
        for tick in range(41):
            bag.now = time = 50 + tick / 10
            if heard(time):
                bag.odometry(stamp(time), (time - 50, 0, time - 49))
            if tick % 2:
                bag.now += 0.025
                bag.scan(time + 0.025, [1, 2, 3])
    return bag.path


@pytest.mark.parametrize(
    "stamp", [lambda t: t, lambda t: 0, lambda t: t + 5000, lambda t: 50 + (t - 50) % 2.05 + 0.001]
)
def test_poses_are_interpolated_even_if_their_stamps_are_useless(tmp_path, stamp):
    poses = read(steady(tmp_path, stamp=stamp)).poses
    expected = 0.125 + 0.2 * np.arange(20)
    assert_allclose(poses[:, 0], expected, atol=0.002)
    assert_allclose(np.unwrap(poses[:, 2]), expected + 1, atol=0.002)


def test_scans_without_odometry_near_them_are_left_out(tmp_path, caplog):
    recording = read(steady(tmp_path, heard=lambda time: 50.45 < time < 51.05 or time > 52.95))
    assert_allclose(recording.poses[:, 0] - 0.025, [0.5, 0.7, 0.9, 2.9, 3.1, 3.3, 3.5, 3.7, 3.9])
    assert recording.gaps.tolist() == [3]
    assert "left out 11 of 20 scans" in caplog.text


def test_beam_counts_vary_and_echoes_from_too_near_are_no_reading(tmp_path):
    with BagWriter(tmp_path, "mcap") as bag:
        bag.scan(1, [1, -np.inf, 0.04, 30])
        bag.scan(2, [2, 3])
    expected = [[1, np.nan, np.nan, np.inf], [2, 3, np.nan, np.nan]]
    assert_array_equal(read(bag.path).scans.ranges, expected)


def test_a_bag_without_odometry_has_scans_and_says_what_it_lacks(tmp_path, caplog):
    with BagWriter(tmp_path, "db3") as bag:
        bag.tf(0, "base_link", "laser", (0, 0, 0), topic="/tf_static")
        bag.scan(1, [1, 2, 3])
    assert read(bag.path).poses is None
    assert "has no odometry" in caplog.text


def test_poses_from_tf_that_does_not_place_the_laser(tmp_path, caplog):
    with BagWriter(tmp_path, "bag") as bag:
        for time in (1, 2):
            bag.tf(time, "odom", "base_link", (time, 0, 0))
            bag.scan(time, [1, 2, 3])
    assert read(bag.path).poses[:, 0].tolist() == [1, 2]
    assert "no tf places the laser" in caplog.text


def test_several_topics_are_listed_and_can_be_chosen(tmp_path):
    with BagWriter(tmp_path, "bag") as bag:
        for time in (1, 2):
            bag.scan(time, [1, 1], topic="/front")
            bag.scan(time, [2, 2], topic="/rear")
            bag.odometry(time, (time, 0, 0), "/wheels")
            bag.odometry(time, (2 * time, 0, 0), "/filtered")
            for link in [("map", "odom", (0, 5, 0)), ("odom", "base_link", (3 * time, 0, 0))]:
                bag.tf(time, *link, kind="tf/tfMessage")
            bag.tf(time, "base_link", "laser", (0.1, 0, 0), kind="tf/tfMessage")

    def chosen(scans=None, poses=None):
        return read(bag.path, ReadSettings(scan_topic=scans, pose_source=poses))

    with pytest.raises(LexcoreError, match=r"scan_topic=.*: /front, /rear"):
        chosen()
    with pytest.raises(LexcoreError, match=r"pose_source=.*: /filtered, /wheels"):
        chosen("/rear")
    with pytest.raises(LexcoreError, match="it has /filtered, /wheels, odom, map"):
        chosen("/rear", "gps")
    assert chosen("rear", "wheels").scans.ranges[0, 0] == 2
    ends = {"/filtered": [4, 0], "tf": [6, 0], "odom": [6, 0], "map": [6, 5]}
    assert {name: chosen("/front", name).poses[-1, :2].tolist() for name in ends} == ends


@pytest.mark.parametrize("kind", ["db3", "mcap"])
def test_a_ros2_bag_by_its_file_or_without_its_metadata(tmp_path, kind):
    folder = steady(tmp_path, kind)
    poses = read(folder).poses
    assert_array_equal(read(next(folder.glob(f"*.{kind}"))).poses, poses)
    assert_array_equal(read(folder / "metadata.yaml").poses, poses)
    (folder / "metadata.yaml").unlink()
    assert_array_equal(read(folder).poses, poses)


def test_an_old_ros2_bag_without_type_definitions(tmp_path):
    folder = steady(tmp_path, "db3")
    with closing(sqlite3.connect(next(folder.glob("*.db3")))) as database:
        database.executescript("DROP TABLE message_definitions; DROP TABLE schema")
    assert len(read(folder)) == 20


def test_a_broken_index_gets_one_line(tmp_path, lexcore_cli):
    path = steady(tmp_path)
    content = path.read_bytes()
    at = content.index(b"op=\x04") - 8
    path.write_bytes(content[:at] + b"\x30" + content[at + 1 :])
    assert "its index is broken); rosbag reindex" in lexcore_cli("info", path).error


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_bag_gets_one_line(tmp_path, lexcore_cli, kind):
    steady(tmp_path, kind)
    path = next(tmp_path.rglob(f"*.{kind}"))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "is damaged" in lexcore_cli("info", path).error


def test_what_cannot_be_read_names_its_cause(tmp_path, monkeypatch):
    with pytest.raises(LexcoreError, match="a folder, but not a ROS 2 bag"):
        read(tmp_path)
    with BagWriter(tmp_path, "bag") as bag:
        bag.odometry(1, (0, 0, 0))
    with pytest.raises(LexcoreError, match=r"or Range topic; it has /odom \(nav_msgs/Odometry\)"):
        read(bag.path)
    with BagWriter(tmp_path, "mcap") as tilted:
        tilted.tf(0, "base_link", "laser", (0, 0, 0), roll=np.pi / 2, topic="/tf_static")
        tilted.scan(1, [1, 2])
    with pytest.raises(LexcoreError, match="tilted"):
        read(tilted.path)
    monkeypatch.setitem(sys.modules, "rosbags", None)
    with pytest.raises(LexcoreError, match=r"pip install 'lexcore\[ros\]'"):
        read(bag.path)


def test_two_robots_with_like_frames_are_kept_apart(tmp_path):
    with BagWriter(tmp_path, "db3") as bag:
        for robot, y in (("r1", 0), ("r10", 5)):
            bag.tf(0, "base_link", "laser", (y / 10, 0, 0), topic=f"/{robot}/tf_static")
            for time in (1, 2, 3):
                bag.tf(time, "odom", "base_link", (time, y, 0), topic=f"/{robot}/tf")
                bag.scan(time, [1, 2], topic=f"/{robot}/scan")
    for robot, y in (("r1", 0), ("r10", 5)):
        recording = read(bag.path, ReadSettings(scan_topic=f"/{robot}/scan"))
        assert recording.poses[:, 1].tolist() == [y] * 3
        assert recording.scans.layouts[0, 0, 0] == y / 10


@pytest.mark.parametrize(("yaw", "roll"), [(np.pi, 0), (0, np.pi), (0, np.pi / 2)])
def test_odometry_of_a_turned_sensor_is_moved_to_the_robot(tmp_path, yaw, roll):
    with BagWriter(tmp_path, "mcap") as bag:
        bag.tf(0, "base_link", "laser", (0, 0, 0), topic="/tf_static")
        bag.tf(0, "base_link", "camera", (0.3, 0, yaw), roll, topic="/tf_static")
        for time in (1, 2):
            bag.odometry(time, (time + 0.3, 0, yaw), child="camera", roll=roll)
            bag.scan(time, [1, 2, 3])
    recording = read(bag.path)
    assert_allclose(recording.poses, [[1, 0, 0], [2, 0, 0]], atol=1e-9)
    assert_allclose(recording.scans.layouts[0, :, 2], [-1, 0, 1], atol=1e-6)


@pytest.mark.parametrize("kind", ["bag", "mcap"])
def test_poses_from_a_localiser(tmp_path, kind):
    with BagWriter(tmp_path, kind) as bag:
        for time in (1, 2):
            header, place = bag.header(time, "map"), bag.place((time, 4, 0.5))
            bag.write("/slam", bag.make("PoseStamped", header, place))
            unsure = bag.make("PoseWithCovariance", place, np.ones(36))
            bag.write("/amcl", bag.make("PoseWithCovarianceStamped", header, unsure))
            bag.scan(time, [1, 2])
    for topic in ("/slam", "/amcl"):
        assert_allclose(read(bag.path, ReadSettings(pose_source=topic)).poses[1], [2, 4, 0.5])


@pytest.mark.parametrize(
    ("kind", "packed", "pattern"),
    [
        ("bag", [rosbag1.Writer.CompressionFormat.LZ4], "*.bag"),
        ("db3", [rosbag2.CompressionMode.FILE, rosbag2.CompressionFormat.ZSTD], "*/*.zstd"),
        ("db3", [rosbag2.CompressionMode.MESSAGE, rosbag2.CompressionFormat.ZSTD], "drive"),
        ("mcap", [rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD], "*/*.mcap"),
    ],
)
def test_compressed_bags(tmp_path, kind, packed, pattern):
    steady(tmp_path, kind, packed=packed)
    assert len(read(next(tmp_path.glob(pattern)))) == 20


def test_messages_that_cannot_be_reached_are_not_lost_in_silence(tmp_path, caplog):
    folder = steady(tmp_path, "db3")
    with closing(sqlite3.connect(next(folder.glob("*.db3")))) as database:
        database.executescript("DELETE FROM messages WHERE id > 50; PRAGMA journal_mode = WAL")
        database.executescript("UPDATE messages SET timestamp = timestamp + 1")
        read(folder)
    assert "db3-wal may hold the last messages" in caplog.text
    assert "only 50 of the 61 messages" in caplog.text


@pytest.mark.parametrize("odometry", [False, True])
def test_a_body_that_sways_on_its_footprint(tmp_path, odometry):
    with BagWriter(tmp_path, "bag") as bag:
        bag.tf(0, "base_link", "laser", (0.1, 0, 0), topic="/tf_static")
        for time in (1, 2, 3):
            bag.tf(time, "map", "base_footprint", (time, 0, 0))
            bag.tf(time, "base_footprint", "base_link", (0, 0, time / 100), roll=time / 50)
            if odometry:
                bag.odometry(time, (time, 0, 0), child="base_footprint")
            bag.scan(time, [1, 2, 3])
    recording = read(bag.path)
    assert_allclose(recording.poses, [[time, 0, time / 100] for time in (1, 2, 3)], atol=1e-9)
    assert len(recording.scans.layouts) == 1


@pytest.mark.parametrize(
    ("name", "cause"), [("drive.bag", "end its name in .db3"), ("run #2.db3", "with # in it")]
)
def test_a_sound_bag_under_an_awkward_name_is_not_called_damaged(tmp_path, name, cause):
    with pytest.raises(LexcoreError, match=cause):
        read(next(steady(tmp_path, "db3").glob("*.db3")).rename(tmp_path / name))
