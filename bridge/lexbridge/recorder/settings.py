"""How a robot is run while it is recorded or watched."""

import math
from dataclasses import dataclass
from typing import Literal

from lexcore.errors import LexcoreError
from lexcore.settings import Settings, setting
from lexfirmware.wire import MAX_RATE

SLOWEST_DRIVING_RATE = 10
MAX_DEGREES_A_FRAME = 4.5


@dataclass(frozen=True, kw_only=True)
class SessionSettings(Settings):
    seconds: float | None = setting(
        None, "Stop after this long, by the robot's clock (default: at Ctrl-C).", 0.001, 10**8
    )
    rate: int = setting(50, "Frames a second.", 1, MAX_RATE)
    drive: Literal["none", "corridor", "keyboard"] = setting("none", "What moves the robot.")
    speed: float = setting(0.25, "Metres a second, when driving.", 0.05, 0.5)
    wait: float = setting(60.0, "Seconds to wait for a robot that has gone away.", 0, 10**8)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.drive != "none" and self.rate < SLOWEST_DRIVING_RATE:
            raise LexcoreError(f"driving needs a rate of {SLOWEST_DRIVING_RATE} or more")


@dataclass(frozen=True, kw_only=True)
class MatchSettings(Settings):
    """How robots are run while they play."""

    rate: int = setting(50, "Frames a second.", 20, MAX_RATE)
    turn_speed: float = setting(90.0, "Degrees a second, when turning.", 10, 180)
    move_every: int | None = setting(
        None,
        "Games after which the robots are put somewhere new: by you, or by the arena. 0 is never "
        "(default: never for real robots, every game in the arena).",
        0,
        10**9,
    )
    seed: int | None = setting(
        None, "The integer that decides everything random (default: 0).", 0, 2**63 - 1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.turn_speed > MAX_DEGREES_A_FRAME * self.rate:
            needed = math.ceil(self.turn_speed / MAX_DEGREES_A_FRAME)
            raise LexcoreError(f"turning that fast needs a rate of {needed} or more")
