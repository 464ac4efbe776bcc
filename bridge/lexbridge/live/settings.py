"""How robots are run while they play."""

import math
from dataclasses import dataclass

from lexcore.errors import LexcoreError
from lexcore.settings import Settings, setting
from lexfirmware.wire import MAX_RATE

MAX_DEGREES_A_FRAME = 4.5


@dataclass(frozen=True, kw_only=True)
class MatchSettings(Settings):
    """How robots are run while they play.

    Examples
    --------
    >>> from lexbridge.live.settings import MatchSettings
    >>> MatchSettings(move_every=50).turn_speed
    90.0
    """

    rate: int = setting(50, "Frames a second.", 20, MAX_RATE)
    turn_speed: float = setting(90.0, "Degrees a second, when turning.", 10, 180)
    move_every: int | None = setting(
        None,
        "Games after which the robots are put somewhere new: by you, or by the arena. 0 is never "
        "(default: 50 for two real robots at a terminal, every game in the arena).",
        0,
        10**9,
    )
    seed: int | None = setting(
        None, "The integer that decides everything random (default: 0).", 0, 2**63 - 1
    )

    def __post_init__(self) -> None:
        """Check each setting's range, and refuse a turn that is too fast for the rate of frames."""
        super().__post_init__()
        if self.turn_speed > MAX_DEGREES_A_FRAME * self.rate:
            needed = math.ceil(self.turn_speed / MAX_DEGREES_A_FRAME)
            raise LexcoreError(f"turning that fast needs a rate of {needed} or more")
