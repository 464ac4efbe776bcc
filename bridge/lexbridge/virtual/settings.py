"""What a virtual robot can vary, as options of `lexbridge sim` or in a sim:// address."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self
from urllib.parse import parse_qsl, urlsplit

from lexcore.settings import file_setting, named_files, setting
from lexcore.sim.settings import FaultSettings

RobotName = Literal["full", "lidar", "sonar5", "sonar16", "xrp", "3pi", "3pi-turtle", "3pi-hyper"]
YEAR = 365 * 86400


@dataclass(frozen=True, kw_only=True)
class VirtualSettings(FaultSettings):
    """What a virtual robot can vary, also as options of `lexbridge sim` or in a sim:// address.

    Examples
    --------
    >>> from lexbridge.virtual.settings import VirtualSettings
    >>> VirtualSettings(robot="xrp", plan="wings").noise
    0.02
    """

    robot: RobotName = setting(
        "full", "Its sensors: range, light and infrared pairs, a lidar, sonars, or a stock robot's."
    )
    plan: str = file_setting(
        "office", "office, laboratory, wings, a floor plan, or a ROS map's YAML."
    )
    seed: int = setting(0, "The integer that decides everything random.", 0, 2**63 - 1)
    realtime: bool | None = setting(None, "Keep to the clock, or run as fast as possible.")
    noise: float = setting(0.02, "Standard deviation of a reading, as a share of it.", 0, 1)
    cone: float | None = setting(None, "Degrees that a range sensor covers (sonars: 15).", 0, 90)
    lost: float | None = setting(None, "Share of pings that get no echo (sonars: 0.03).", 0, 1)
    drift: float = setting(
        0.01, "Random odometry error after a metre, in metres and radians.", 0, 1
    )
    scrub: float = setting(0.0, "Share of a turn that its tyres lose by scrubbing.", -0.5, 0.5)
    encoders: bool = setting(True, "It has encoders on its wheels.")
    slippery: bool = setting(False, "The wheels spin against a wall, and do not stall.")
    udp: bool = setting(False, "It talks by signed UDP on loopback, as on Wi-Fi, and not by cable.")
    udp_loss: float = setting(0.0, "Fault: share of its datagrams that are lost, each way.", 0, 1)
    udp_delay: float = setting(0.0, "Fault: the longest seconds that a datagram takes.", 0, 10)
    damage: float = setting(0.0, "Fault: share of its bytes flipped, dropped or doubled.", 0, 1)
    unplug: float | None = setting(None, "Fault: second at which the cable is pulled.", 0, YEAR)
    away: float = setting(2.0, "Fault: seconds for which the cable stays out.", 0, YEAR)
    reset: float | None = setting(None, "Fault: second at which the board restarts.", 0, YEAR)
    crash: float | None = setting(None, "Fault: second at which a sensor raises an error.", 0, YEAR)
    jam: float | None = setting(None, "Fault: second from which the wheels cannot turn.", 0, YEAR)

    @classmethod
    def from_url(cls, url: str) -> Self:
        """The settings in an address.

        Parameters
        ----------
        url : str
            sim://ROBOT?NAME=VALUE&NAME. A name alone is true.

        Examples
        --------
        >>> from lexbridge.virtual.settings import VirtualSettings
        >>> VirtualSettings.from_url("sim://xrp?seed=2&slippery").slippery
        True
        """
        parts = urlsplit(url)
        query = parse_qsl(parts.query.replace("+", "%2B"), keep_blank_values=True)
        robot = (parts.netloc + parts.path).strip("/")
        values = {name: text if name == "plan" else _value(text) for name, text in query}
        return cls.of(({"robot": robot} if robot else {}) | values)


def files_named(*ports: str) -> list[Path]:
    """Return the paths of the floor-plan files that any sim:// addresses among `ports` name."""
    robots = [VirtualSettings.from_url(port) for port in ports if port.lower().startswith("sim://")]
    return [file for robot in robots for file in named_files(robot).values()]


def _value(text: str) -> object:
    """Read the value of an address's option as JSON, or else as text. An empty one is True."""
    try:
        return json.loads(text.lower() or "true")
    except ValueError:
        return text
