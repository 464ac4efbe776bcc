"""The messages of a ROS 1 or ROS 2 bag, through the rosbags and mcap libraries.

A bag is a recording of the Robot Operating System, in one file or several. It holds messages on
topics, which are named streams of one type each. Within a file, each topic has a numeric id. A
message's arrival is the time at which the recorder got it, in nanoseconds. MCAP is one of ROS 2's
file formats, and CDR is how ROS 2 encodes a message as bytes.
"""

import logging
import re
import struct
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from mcap import records
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.stream_reader import StreamReader, get_chunk_data_stream
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from lexcore._utils import progress
from lexcore.errors import LexcoreError
from lexcore.io import compressed
from lexcore.io.text import decode

log = logging.getLogger(__name__)

SCAN = "sensor_msgs/msg/LaserScan"
ECHOES, RANGE = "sensor_msgs/msg/MultiEchoLaserScan", "sensor_msgs/msg/Range"
ODOMETRY = "nav_msgs/msg/Odometry"
POSES = ("geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseWithCovarianceStamped")
TF, OLD_TF = "tf2_msgs/msg/TFMessage", "tf/msg/tfMessage"
_MESSAGE = struct.Struct("<BQH4xQ8x")
"""An MCAP record's opcode and length and, if it is a message, its channel and arrival."""
_RECORD_HEAD_BYTES = 9
ENCODINGS = ("ros1", "cdr")
_POSE = "float64[7] pose"
_SCAN_HEAD = (
    "HEADER, float32 angle_min, float32 angle_max, float32 angle_increment, "
    "float32 time_increment, float32 scan_time, "
    "float32 range_min, float32 range_max"
)
_RANGER = "HEADER, uint8 radiation, float32 cone, float32 low, float32 high, float32 range"
_NEWER_RANGE = "sensor_msgs/msg/RangeWithVariance"
_FIELDS = {
    SCAN: f"{_SCAN_HEAD}, float32[] ranges, float32[] light",
    "sensor_msgs/msg/LaserEcho": "float32[] echoes",
    ECHOES: f"{_SCAN_HEAD}, sensor_msgs/LaserEcho[] beams, sensor_msgs/LaserEcho[] light",
    RANGE: _RANGER,
    _NEWER_RANGE: f"{_RANGER}, float32 variance",
    ODOMETRY: f"HEADER, string child, {_POSE}, float64[78] twist_and_covariances",
    POSES[0]: f"HEADER, {_POSE}",
    POSES[1]: f"HEADER, {_POSE}, float64[36] covariance",
    "geometry_msgs/msg/TransformStamped": f"HEADER, string child, {_POSE}",
    TF: "geometry_msgs/TransformStamped[] transforms",
    OLD_TF: "geometry_msgs/TransformStamped[] transforms",
}
"""The standard messages, flattened: the same bytes decode to one object, and not to a dozen.

A pose is x, y, z and a quaternion.
"""


@cache
def decoder(is_ros1: bool) -> Callable[[bytes, str], Any]:
    """Return a function that decodes a message from its bytes and the name of its type.

    It reads ROS 1's encoding if `is_ros1`, and otherwise ROS 2's CDR. Messages get the fields in
    _FIELDS.
    """
    store = get_typestore(Stores.EMPTY)
    header = "uint32 seq, uint32 sec" if is_ros1 else "int32 sec"
    for name, fields in _FIELDS.items():
        fields = fields.replace("HEADER", f"{header}, uint32 nanosec, string frame")
        store.register(get_types_from_msg(fields.replace(", ", "\n"), name))
    return store.deserialize_ros1 if is_ros1 else store.deserialize_cdr


class Topic(NamedTuple):
    """A bag's topic: its name, its messages' type and encoding, and how many messages it has."""

    name: str
    type: str
    encoding: str
    messages: int


Raw = Iterator[tuple[Topic, int, bytes]]
"""Undecoded messages: each one's topic, time of arrival in nanoseconds, and bytes."""


class _RosbagsFile:
    """A ROS 1 bag, or a ROS 2 bag in SQLite or compressed by its recorder."""

    def __init__(self, reader: Any) -> None:
        """List the topics of an open `reader` of the rosbags library, by their connections' ids."""
        self._reader = reader
        encoding = "ros1" if isinstance(reader, rosbag1.Reader) else "cdr"
        self.topics = {
            each.id: Topic(each.topic, each.msgtype, encoding, each.msgcount)
            for each in reader.connections
        }

    def raw(self, wanted: Collection[int]) -> Raw:
        """Yield the undecoded messages of the `wanted` topic ids, in order of arrival."""
        connections = [each for each in self._reader.connections if each.id in wanted]
        for connection, arrival, data in self._reader.messages(connections):
            yield self.topics[connection.id], arrival, data


class _McapFile:
    """One MCAP file of a bag. It is read from end to end, since any index may be left out."""

    def __init__(self, path: Path) -> None:
        """List the file's topics by their ids: from its summary, or else by reading it through."""
        self._path = path
        with path.open("rb") as file:
            summary = SeekingReader(file).get_summary()
        counts = summary.statistics.channel_message_counts if summary and summary.statistics else {}
        channels, schemas = (summary.channels, summary.schemas) if summary else ({}, {})
        if not (counts and schemas and counts.keys() <= channels.keys()):
            counts = Counter()
            with path.open("rb") as file:
                for record in StreamReader(file).records:
                    if isinstance(record, records.Message):
                        counts[record.channel_id] += 1
                    elif isinstance(record, records.Channel):
                        channels[record.id] = record
                    elif isinstance(record, records.Schema):
                        schemas[record.id] = record
        types = {key: re.sub(r"^(\w+)/(\w+)$", r"\1/msg/\2", s.name) for key, s in schemas.items()}
        self.topics = {
            key: Topic(c.topic, types.get(c.schema_id, "?"), c.message_encoding, counts.get(key, 0))
            for key, c in channels.items()
        }

    def raw(self, wanted: Collection[int]) -> Raw:
        """Return the undecoded messages of the `wanted` topic ids, in order of arrival."""
        found: list[tuple[Topic, int, bytes]] = []
        with self._path.open("rb") as file:
            for record in StreamReader(file, emit_chunks=True).records:
                if isinstance(record, records.Chunk):
                    found += self._in_chunk(record, wanted)
                elif isinstance(record, records.Message) and record.channel_id in wanted:
                    found.append((self.topics[record.channel_id], record.log_time, record.data))
        return iter(sorted(found, key=itemgetter(1)))

    def _in_chunk(self, chunk: records.Chunk, wanted: Collection[int]) -> Raw:
        """Yield the undecoded messages in one `chunk` of the file whose topics' ids are `wanted`.

        The mcap library would make an object of every message, and copy each camera image.
        """
        stream, size = get_chunk_data_stream(chunk, validate_crc=True)
        data = stream.read(size)
        at = 0
        while at + _MESSAGE.size <= size:
            opcode, length, channel, arrival = _MESSAGE.unpack_from(data, at)
            start = at + _MESSAGE.size
            at += _RECORD_HEAD_BYTES + length
            if opcode == Opcode.MESSAGE and channel in wanted:
                yield self.topics[channel], arrival, data[start:at]


class Bag:
    """An open bag, whose `parts` are its files in order.

    The standard messages have hardly changed, so the bag's own definitions of them are not needed.
    """

    def __init__(self, path: Path, parts: list[_RosbagsFile | _McapFile]) -> None:
        """Gather the topics that have messages in `parts`, the open files of the bag at `path`."""
        self.path = path
        self._parts = parts
        self._topics = sorted(t for part in parts for t in part.topics.values() if t.messages)

    def topics(self, *types: str) -> list[str]:
        """Return the names of the readable topics that hold messages of any of these `types`.

        A type is named as in "sensor_msgs/msg/LaserScan".
        """
        fitting = (each for each in self._topics if each.type in types and _is_readable(each))
        return list(dict.fromkeys(each.name for each in fitting))

    def listing(self) -> str:
        """Return a line that lists every topic with its type, for an error message."""
        entries = []
        for name, kind, encoding, _ in self._topics:
            odd = "" if encoding in ENCODINGS else f" as {encoding}, which is not read"
            entries.append(f"{name} ({kind.replace('/msg/', '/')}{odd})")
        return ", ".join(dict.fromkeys(entries)) or "no messages"

    def messages(self, names: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """Yield the topic, arrival in nanoseconds and decoded message, for the topics in `names`.

        Messages come in order of arrival.
        """
        done = 0
        total = sum(t.messages for t in self._topics if t.name in names and _is_readable(t))
        with _explaining_errors(self.path), progress.shown() as bar:
            for part in self._parts:
                wanted = {
                    key for key, t in part.topics.items() if t.name in names and _is_readable(t)
                }
                if not wanted:
                    continue
                for (name, kind, encoding, _), arrival, data in part.raw(wanted):
                    if kind == RANGE and encoding == "cdr" and _has_variance(data):
                        kind = _NEWER_RANGE
                    yield name, arrival, decoder(encoding == "ros1")(data, kind)
                    done += 1
                    if done % 2000 == 0:
                        bar("reading", done, total)
        if done < total:
            log.warning(
                "%s: found only %d of the %d messages that its index lists; reindex a copy",
                *(self.path.name, done, total),
            )


def _is_readable(topic: Topic) -> bool:
    """Return whether lexcore can decode the topic's type and encoding."""
    return topic.type in _FIELDS and topic.encoding in ENCODINGS


def _has_variance(data: bytes) -> bool:
    """Return whether the bytes of a ROS 2 Range message end with a variance, as in later versions.

    Only the length tells, after allowing for the frame's name and its padding.
    """
    letters = int.from_bytes(data[12:16], "little" if data[1] else "big")
    return len(data) >= 16 + (letters + 4) // 4 * 4 + 20


@contextmanager
def opened(path: Path) -> Iterator[Bag]:
    """Open a ROS 1 bag, or a ROS 2 bag's folder or one of its files, for a `with` block.

    The block gets a `Bag`, which lists the topics and yields their messages. A bag that is damaged,
    of an old format, or inside a compressed file is refused.
    """
    with ExitStack() as stack:
        parts: list[_RosbagsFile | _McapFile] = []
        for part in _bag_files(path):
            start = compressed.head(part, 16) if part.is_file() else b""
            _check_format(part, start)
            _warn_of_unwritten(part)
            with _explaining_errors(part):
                if start.startswith(b"\x89MCAP"):
                    parts.append(_McapFile(part))
                    continue
                reader = rosbag1.Reader(part) if start.startswith(b"#ROS") else rosbag2.Reader(part)
                parts.append(_RosbagsFile(stack.enter_context(reader)))
        yield Bag(path, parts)


def _bag_files(path: Path) -> list[Path]:
    """Return the files of the bag at `path` in order, or just its folder if rosbags must read that.

    A recorder that was killed leaves its files without a metadata.yaml.
    """
    if path.name == "metadata.yaml" or path.suffix == ".zstd":
        if not (path.parent / "metadata.yaml").exists():
            raise LexcoreError(f"{path} is compressed, and its metadata.yaml is gone; run unzstd")
        path = path.parent
    if path.is_file():
        return [path]
    parts = [part for part in path.iterdir() if part.suffix in (".db3", ".mcap")]
    if (path / "metadata.yaml").exists():
        metadata = decode((path / "metadata.yaml").read_bytes())
        listed = {
            Path(name).name for name in re.findall(r"(?m)^ *- (?!path:)(.+\.mcap) *$", metadata)
        }
        is_packed = re.search(r"(?i)compression_mode: *\W?(file|message)", metadata)
        if is_packed or not listed or not listed <= {part.name for part in parts}:
            return [path]
        parts = [part for part in parts if part.name in listed]
    if not parts:
        raise LexcoreError(f"{path} is a folder, but not a ROS 2 bag; name a file or a bag in it")
    return sorted(parts, key=lambda part: [int(n) for n in re.findall(r"\d+", part.stem)])


def _check_format(path: Path, start: bytes) -> None:
    """Refuse a bag's file that is compressed, of an old format, or SQLite under another ending.

    `start` is the first bytes of the file after unpacking, or empty for a folder.
    """
    if not start:
        return
    with path.open("rb") as file:
        if file.read(len(start)) != start:
            raise LexcoreError(f"{path} is a bag in a compressed file; unpack it first")
    old = re.match(rb"#ROS\w+ V(\d\.\d)", start)
    if old and old[1] != b"2.0":
        raise LexcoreError(
            f"{path} is a bag of the old format {old[1].decode()}; rosbag fix makes a new one"
        )
    if start.startswith(b"SQLite") and path.suffix != ".db3":
        raise LexcoreError(f"{path} is an SQLite file; if of a ROS 2 bag, end its name in .db3")


def _warn_of_unwritten(path: Path) -> None:
    """Warn if a bag's last messages are still in SQLite's write-ahead log, which rosbags skips."""
    for wal in path.glob("*.db3-wal") if path.is_dir() else [Path(f"{path}-wal")]:
        if wal.is_file() and wal.stat().st_size:
            log.warning(
                "%s may hold the last messages, which are not read; to take them in, run "
                "sqlite3 %s 'PRAGMA wal_checkpoint'",
                *(wal.name, wal.with_suffix(".db3")),
            )


@contextmanager
def _explaining_errors(path: Path) -> Iterator[None]:
    """Turn any error from reading the bag at `path`, within a `with` block, into one clear line.

    On a damaged bag, rosbags raises errors of any kind, and bare AssertionErrors among them.
    """
    try:
        yield
    except (LexcoreError, PermissionError, MemoryError):
        raise
    except Exception as error:
        sign = re.search(r"[#?]|%[\da-fA-F]{2}", str(path))
        if sign and "database" in str(error):
            raise LexcoreError(
                f"{path}: rosbags cannot open a path with {sign[0]} in it; rename it"
            ) from error
        cause = " ".join(str(error).split())[:200].rstrip(".") or "its index is broken"
        if re.search(r"not supported|Unsupported", f"{cause} {type(error)}"):
            raise LexcoreError(f"{path} is a kind of bag that is not read: {cause}") from error
        is_ros1 = path.is_file() and compressed.head(path, 4) == b"#ROS"
        cure = "rosbag reindex" if is_ros1 else "ros2 bag reindex or mcap recover"
        raise LexcoreError(
            f"{path} is damaged or not a bag ({cause}); {cure} may mend a copy"
        ) from error
