"""A robot drives round a room, and is recorded in ways that could misplace its scans."""

import gzip

import numpy as np
import pytest
from mcap.writer import IndexType, Writer
from numpy.testing import assert_allclose, assert_array_equal
from rosbags.highlevel import AnyReader

from lexcore import LexcoreError, ReadSettings, read
from lexcore.motion.poses import relative, wrap
from tests.io.logs.bags import KINDS, BagWriter

ANGLES = np.linspace(-np.pi / 2, np.pi / 2, 19)
ROUND = np.arange(120) / 20
POSES = np.column_stack(
    [4 * np.cos(ROUND), 2 * np.sin(ROUND), np.arctan2(2 * np.cos(ROUND), -4 * np.sin(ROUND))]
)


def walls(pose, angles=ANGLES):
    """Distances to the walls of a 12 × 8 m room."""
    ways = np.array([np.cos(pose[2] + angles), np.sin(pose[2] + angles)]).T + 1e-12
    return ((np.sign(ways) * [6, 4] - pose[:2]) / ways).min(axis=1)


def scan(bag, time, pose, change=lambda ranges: ranges, **options):
    bag.scan(time, change(walls(pose)), ANGLES[0], np.pi / 18, **options)


def recorded(folder, sense=scan, move=lambda bag, *now: bag.odometry(*now), kind="bag"):
    with BagWriter(folder, kind) as bag:
        for frame, turn in {"laser": 0, "s0": -1, "s1": 0, "s2": 1}.items():
            bag.tf(0, "base_link", frame, (0, 0, turn), topic="/tf_static")
        bag.tf(0, "base_link", "cliff", (0, 0, 0), topic="/tf_static", pitch=np.pi / 2)
        for row, pose in enumerate(POSES):
            bag.now = time = 2000 + row / 2
            move(bag, time, pose)
            sense(bag, time, pose)
    return bag.path


def assert_on_the_walls(recording, rows=120):
    angles = recording.scans.layouts[0, :, 2]
    assert len(recording) == rows
    assert_allclose(recording.scans.ranges, [walls(p, angles) for p in recording.poses], atol=0.05)


def by_tf(bag, time, pose):
    bag.tf(time, "odom", "base_link", pose)


@pytest.mark.parametrize("behind", [4.3137, 3, -2, 20])
def test_clocks_that_are_seconds_apart(tmp_path, caplog, behind):
    recording = read(
        recorded(tmp_path, lambda bag, time, pose: scan(bag, time - behind, pose), by_tf)
    )
    assert_on_the_walls(recording)
    assert_allclose(recording.times, 2000 + np.arange(120) / 2, atol=0.01)
    assert f"clock is {abs(behind):.1f} s" in caplog.text


@pytest.mark.parametrize("publish", [by_tf, BagWriter.odometry])
@pytest.mark.parametrize(
    ("other", "every"),
    [(lambda p: (0, 0, 0), 0.5), (lambda p: p * 1.3, 0.5), (lambda p: (0, 0, 0), 5)],
)
def test_two_nodes_that_publish_one_pose(tmp_path, publish, other, every):
    def both(bag, time, pose):
        publish(bag, time, pose)
        if time % every == 0:
            publish(bag, time + 0.25, other(pose))

    with pytest.raises(LexcoreError, match="two nodes"):
        read(path := recorded(tmp_path, move=both))
    assert read(path, ReadSettings(pose_source="none")).poses is None


@pytest.mark.parametrize("late", [0, 0.2])
def test_a_reset_of_the_odometry_is_a_gap(tmp_path, late):
    def move(bag, time, pose):
        bag.odometry(time - late, relative(POSES[60], pose) if time >= 2030 else pose)

    recording = read(recorded(tmp_path, move=move))
    assert recording.gaps.tolist() == [59 if late else 60]
    assert recording.travel[-1] == pytest.approx(18.5, abs=0.2)


def test_a_body_with_z_down(tmp_path):
    def sense(bag, time, pose):
        scan(bag, time, pose, np.flip)

    recording = read(recorded(tmp_path, sense, lambda bag, *now: bag.odometry(*now, roll=np.pi)))
    assert recording.scans.layouts[0, 0, 2] == pytest.approx(np.pi / 2)
    assert_on_the_walls(recording)


def test_a_laser_that_nods_is_refused_and_a_lifted_robot_left_out(tmp_path):
    def nod(bag, time, _):
        bag.tf(time, "stand", "base_link", (0, 0, 0), pitch=1.2 * np.sin(time / 4))

    with pytest.raises(LexcoreError, match="tilted by up to 69°"):
        read(recorded(tmp_path, move=nod))
    lifted = recorded(tmp_path, move=lambda b, t, p: b.odometry(t, p, roll=t == 2010), kind="mcap")
    assert read(lifted).gaps.tolist() == [20]


def sonars(bag, time, pose):
    for at, distance in enumerate(walls(pose, np.array([-1, 0, 1]))):
        bag.ranger(time, f"/sonar{at}", f"s{at}", distance)
    bag.ranger(time, "/floor", "cliff", 0.05)


@pytest.mark.parametrize("kind", KINDS)
def test_range_topics_are_beams(tmp_path, kind):
    recording = read(recorded(tmp_path, sonars, kind=kind))
    assert list(recording.channels) == ["sonar0", "sonar1", "sonar2"]
    assert_on_the_walls(recording)


def test_range_messages_with_a_variance(tmp_path):
    with BagWriter(tmp_path, "mcap") as bag:
        bag.ranger(1, "/sonar", "s0", 1.5)
        for letters in range(4):
            message = bag.make("sensor_msgs/Range", bag.header(2, "s" * letters), 0, 1, 0, 4, 2.5)
            data = bytes(bag.store.serialize_cdr(message, message.__msgtype__))
            bag.writer.write(bag.connections["/sonar"], round(bag.now * 1e9), data + bytes(4))
    assert sorted(each[0] for each in read(bag.path).by_name().values()) == [1.5] + [2.5] * 4


@pytest.mark.parametrize("frames", ["abc", ["base_link"] * 3])
def test_rangers_that_tf_does_not_place_are_not_merged_into_one_direction(tmp_path, frames, caplog):
    def sense(bag, time, _pose):
        for at, distance in enumerate([1, 2, np.inf]):
            bag.ranger(time, f"/sonar{at}", frames[at], distance)

    recording = read(recorded(tmp_path, sense))
    assert (recording.scans, len(recording.poses)) == (None, 120)
    assert [set(each) for each in recording.by_name().values()] == [{1}, {2}, {12}]
    assert "no tf tells where /sonar0, /sonar1, /sonar2 look" in caplog.text


@pytest.mark.parametrize("move", [BagWriter.odometry, lambda *_: None])
def test_a_laser_and_sonars_of_one_bag_share_a_clock(tmp_path, move):
    def sense(bag, time, pose):
        scan(bag, time, pose)
        sonars(bag, time - 1500, pose)

    path = recorded(tmp_path, sense, move)
    for topics, beams in {"/sonar": 3, "sonar0,/sonar2": 2, "/sonar1": 1}.items():
        recording = read(path, ReadSettings(scan_topic=topics))
        assert recording.scans.ranges.shape == (120, beams)
        assert_allclose(recording.times, read(path).times, rtol=0, atol=0.01)
    with pytest.raises(LexcoreError, match=r"no scans on /ir; .*/sonar0 \(sensor_msgs/Range\)"):
        read(path, ReadSettings(scan_topic="/ir"))


@pytest.mark.parametrize("kind", ["bag", "mcap"])
def test_the_nearest_of_several_echoes(tmp_path, kind):
    def sense(bag, time, pose):
        beams = [bag.make("sensor_msgs/LaserEcho", np.float32([r + 2, r])) for r in walls(pose)]
        fields = (*ANGLES[[0, -1]], np.pi / 18, 0, 0, 0.05, 30, beams, [])
        bag.write(
            "/echoes",
            bag.make("sensor_msgs/MultiEchoLaserScan", bag.header(time, "laser"), *fields),
        )

    assert_on_the_walls(read(recorded(tmp_path, sense, kind=kind)))


def test_a_range_max_that_is_the_farthest_echo(tmp_path):
    def sense(bag, time, pose):
        scan(bag, time, pose, limits=(0.05, walls(pose).max()))

    assert_on_the_walls(read(recorded(tmp_path, sense)))


@pytest.mark.parametrize(("written", "meant"), [(29.96, np.inf), (30, np.inf), (np.nan, np.nan)])
def test_codes_for_no_return_and_for_no_reading(tmp_path, written, meant):
    def sense(bag, time, pose):
        scan(bag, time, pose, lambda ranges: [written, *ranges[1:]])

    ranges = read(recorded(tmp_path, sense)).scans.ranges
    assert_array_equal(ranges[:, 0], meant)
    assert np.isfinite(ranges[:, 1:]).all()


def test_a_code_far_under_range_max(tmp_path):
    def sense(bag, time, pose):
        scan(bag, time, pose, lambda ranges: np.where(ranges > 7, 20, ranges))

    ranges = read(recorded(tmp_path, sense)).scans.ranges
    assert_array_equal(np.isinf(ranges), [walls(pose) > 7 for pose in POSES])


def as_mcap(source, encoding, **options):
    with AnyReader([source]) as reader, (path := source.with_name("copy.data")).open("wb") as file:
        writer, channels = Writer(file, **options), {}
        writer.start("ros2" if encoding == "cdr" else encoding)
        for each in reader.connections:
            name = each.msgtype if encoding == "cdr" else each.msgtype.replace("/msg", "")
            schema = writer.register_schema(name, "ros2msg", b"")
            channels[each.id] = writer.register_channel(each.topic, encoding, schema)
        for each, arrival, data in reversed(list(reader.messages())):
            writer.add_message(channels[each.id], arrival, bytes(data), arrival)
        writer.finish()
    return path


@pytest.mark.parametrize(
    ("encoding", "options"),
    [
        ("ros1", {}),
        ("cdr", {"index_types": IndexType.CHUNK}),
        ("cdr", {"use_chunking": False, "use_statistics": False}),
        ("cdr", {"index_types": IndexType.NONE, "repeat_channels": False, "repeat_schemas": False}),
    ],
)
def test_every_valid_mcap_file(tmp_path, encoding, options):
    source = recorded(tmp_path, kind="bag" if encoding == "ros1" else "db3")
    recording = read(as_mcap(source, encoding, **options))
    assert_on_the_walls(recording)
    assert_allclose(wrap(recording.poses - POSES), 0, atol=1e-6)


def test_an_old_or_odd_format_is_named_and_not_called_damaged(tmp_path, table):
    source = recorded(tmp_path)
    for content, name in {
        as_mcap(source, "protobuf").read_bytes(): "LaserScan as protobuf, which is not read",
        b"#ROSRECORD V1.2\n\0\0": "old format 1.2",
        gzip.compress(source.read_bytes()): "unpack it first",
        source.read_bytes().replace(b"compression=none", b"compression=zstd"): "'zstd' is not supp",
    }.items():
        with pytest.raises(LexcoreError, match=name) as refusal:
            table(content)
        assert "damaged" not in str(refusal.value).rpartition("/")[2]
