"""The lidars that a pin map can name. A new one needs a function that parses it, and a row here."""

from collections.abc import Callable
from dataclasses import dataclass

from lexbridge.lidars import laser_scan
from lexcore._ext.robots.lidar_packets import parse_ld19, parse_rplidar
from lexcore._utils.arrays import Floats

Parser = Callable[[bytes], tuple[Floats, int]]
"""From a lidar's bytes to its beams, and the number of bytes that need not be given again.

The beams are an array of shape (beams, 3). Each row has degrees clockwise from the lidar's own
zero, metres (infinity for no return), and the place in the bytes which the lidar was sending when
it took the beam. That place gives the beam its time. Damaged bytes are passed over.
"""


@dataclass(frozen=True, kw_only=True)
class LidarModel:
    """How to wire up, start and read one model of lidar."""

    parse: Parser
    baud: int | None
    """The speed of its serial line, in bits a second. None if no board can be wired to it."""
    bytes_per_second: float
    """What it sends while it scans. A tenth too much or too little costs a beam's time 3 ms."""
    reach: float = 12.0
    """The greatest range that it measures, in metres."""
    max_age: float = 0.4
    """Seconds for which a beam counts: two turns of a slow lidar, to bridge a lost packet."""
    start: bytes = b""
    """The command that makes it scan, if it needs one."""
    stop: bytes = b""


def _ldrobot(beams_per_second: int, reach: float = 12.0) -> LidarModel:
    """Return the model of an LDROBOT lidar that takes `beams_per_second` and sees `reach` metres.

    Such a lidar sends 12 beams in 47 bytes, and needs no command to start.
    """
    rate = beams_per_second * 47 / 12
    return LidarModel(parse=parse_ld19, baud=230_400, bytes_per_second=rate, reach=reach)


def _slamtec(beams_per_second: int, baud: int) -> LidarModel:
    """Return the model of a SLAMTEC lidar that takes `beams_per_second` and sends at `baud` bit/s.

    In its standard mode, such a lidar sends a beam in 5 bytes.
    """
    return LidarModel(
        parse=parse_rplidar,
        baud=baud,
        bytes_per_second=beams_per_second * 5,
        start=b"\xa5\x20",
        stop=b"\xa5\x25",
    )


MODELS = {
    "ld06": _ldrobot(4500),
    "ld19": _ldrobot(4500),
    "d500": _ldrobot(5000),
    "ld14p": _ldrobot(4000, reach=8.0),
    "rplidar-a1": _slamtec(2000, baud=115_200),
    "rplidar-c1": _slamtec(5000, baud=460_800),
    # Under ROS a scan comes only when its turn is over, so its beams must count for longer.
    "laserscan": LidarModel(
        parse=laser_scan.parse_packets,
        baud=None,
        bytes_per_second=laser_scan.BYTES_PER_SECOND,
        max_age=0.8,
    ),
}
