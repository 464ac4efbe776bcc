"""How a robot is run while it is recorded or watched."""

from dataclasses import dataclass
from typing import Literal

from lexcore.errors import LexcoreError
from lexcore.settings import Settings, setting
from lexfirmware.wire import MAX_RATE

SLOWEST_DRIVING_RATE = 10


@dataclass(frozen=True, kw_only=True)
class SessionSettings(Settings):
    """How a robot is run while it is recorded or watched.

    Examples
    --------
    >>> from lexbridge.recorder import SessionSettings
    >>> SessionSettings(seconds=1200, drive="corridor").rate
    50
    """

    seconds: float | None = setting(
        None, "Stop after this long, by the robot's clock (default: at Ctrl-C).", 0.001, 10**8
    )
    rate: int = setting(50, "Frames a second.", 1, MAX_RATE)
    drive: Literal["none", "corridor", "keyboard"] = setting("none", "What moves the robot.")
    speed: float = setting(0.25, "Metres a second, when driving.", 0.05, 0.5)
    wait: float = setting(60.0, "Seconds to wait for a robot that has gone away.", 0, 10**8)

    def __post_init__(self) -> None:
        """Check each setting's range, and refuse a rate that is too low to drive by."""
        super().__post_init__()
        if self.drive != "none" and self.rate < SLOWEST_DRIVING_RATE:
            raise LexcoreError(f"driving needs a rate of {SLOWEST_DRIVING_RATE} or more")
