"""The messages of a ROS 1 or ROS 2 bag, through the rosbags library."""

import logging
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from lexcore._utils import progress
from lexcore.errors import LexcoreError
from lexcore.io import compressed

log = logging.getLogger(__name__)

SCAN = "sensor_msgs/msg/LaserScan"
ODOMETRY = "nav_msgs/msg/Odometry"
POSES = ("geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseWithCovarianceStamped")
TF, OLD_TF = "tf2_msgs/msg/TFMessage", "tf/msg/tfMessage"
_POSE = "float64[7] pose"
_FIELDS = {
    SCAN: "HEADER, float32 angle_min, float32 angle_max, float32 angle_increment, "
    "float32[2] timing, float32 range_min, float32 range_max, float32[] ranges, float32[] light",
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
def _decoder(is_ros1: bool) -> Callable[[bytes, str], Any]:
    store = get_typestore(Stores.EMPTY)
    header = "uint32 seq, uint32 sec" if is_ros1 else "int32 sec"
    for name, fields in _FIELDS.items():
        fields = fields.replace("HEADER", f"{header}, uint32 nanosec, string frame")
        store.register(get_types_from_msg(fields.replace(", ", "\n"), name))
    return store.deserialize_ros1 if is_ros1 else store.deserialize_cdr


class Bag:
    """The layout of these messages has never changed, so a bag needs no definitions of its own."""

    def __init__(self, path: Path, readers: list[Any]) -> None:
        self.path, self._readers = path, readers
        self._is_ros1 = isinstance(readers[0], rosbag1.Reader)

    def topics(self, *types: str) -> list[str]:
        """The topics that hold messages: of these types, or of any."""
        used = [each for reader in self._readers for each in reader.connections if each.msgcount]
        return sorted({each.topic for each in used if each.msgtype in types or not types})

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """Topic, time of arrival in nanoseconds, and message, in order of arrival."""
        decode = _decoder(self._is_ros1)
        wanted = [
            [c for c in reader.connections if c.topic in topics and c.msgtype in _FIELDS]
            for reader in self._readers
        ]
        done, total = 0, sum(each.msgcount for own in wanted for each in own)
        with _failures(self.path, self._is_ros1):
            for reader, own in zip(self._readers, wanted, strict=True):
                for connection, arrival, data in reader.messages(own) if own else ():
                    yield connection.topic, arrival, decode(data, connection.msgtype)
                    if (done := done + 1) % 2000 == 0:
                        progress.report("reading", done, total)
        progress.report("reading", total, total)
        if done < total:
            log.warning(
                "%s: found only %d of the %d messages that its index lists; reindex a copy",
                *(self.path.name, done, total),
            )


@contextmanager
def opened(path: Path) -> Iterator[Bag]:
    with ExitStack() as stack:
        readers = []
        for part in _parts(path):
            is_ros1 = part.is_file() and compressed.head(part, 7) == b"#ROSBAG"
            if not (is_ros1 or part.is_dir() or part.suffix in (".db3", ".mcap")):
                raise LexcoreError(f"{part} is of a ROS 2 bag; end its name in .db3 or .mcap")
            _check_written(part)
            with _failures(part, is_ros1):
                reader = rosbag1.Reader(part) if is_ros1 else rosbag2.Reader(part)
                readers.append(stack.enter_context(reader))
        yield Bag(path, readers)


def _parts(path: Path) -> list[Path]:
    """A recorder that was killed leaves its files without a metadata.yaml."""
    if path.name == "metadata.yaml" or path.suffix == ".zstd":
        return [path.parent]
    if path.is_file() or (path / "metadata.yaml").exists():
        return [path]
    parts = [part for part in path.iterdir() if part.suffix in (".db3", ".mcap")]
    if not parts:
        raise LexcoreError(f"{path} is a folder, but not a ROS 2 bag; name a file or a bag in it")
    return sorted(parts, key=lambda part: [int(n) for n in re.findall(r"\d+", part.stem)])


def _check_written(path: Path) -> None:
    """rosbags would silently pass over messages that are still in SQLite's write-ahead log."""
    for wal in path.glob("*.db3-wal") if path.is_dir() else [Path(f"{path}-wal")]:
        if wal.is_file() and wal.stat().st_size:
            log.warning(
                "%s may hold the last messages, which are not read; to take them in, run "
                "sqlite3 %s 'PRAGMA wal_checkpoint'",
                *(wal.name, wal.with_suffix(".db3")),
            )


@contextmanager
def _failures(path: Path, is_ros1: bool) -> Iterator[None]:
    """On a damaged bag, rosbags raises errors of any kind, and bare AssertionErrors among them."""
    try:
        yield
    except (LexcoreError, PermissionError, MemoryError):
        raise
    except Exception as error:
        if "database" in str(error) and (sign := re.search(r"[#?]|%[\da-fA-F]{2}", str(path))):
            raise LexcoreError(
                f"{path}: rosbags cannot open a path with {sign[0]} in it; rename it"
            ) from error
        cause = " ".join(str(error).split())[:200].rstrip(".") or "its index is broken"
        cure = "rosbag reindex" if is_ros1 else "ros2 bag reindex or mcap recover"
        raise LexcoreError(
            f"{path} is damaged or not a bag ({cause}); {cure} may mend a copy"
        ) from error
