"""From a velocity to two motors' efforts: feed-forward, with integral control of each wheel.

An *effort* is the signed share of a motor's full power, from -1 to 1, and positive for forward.
Those worked out here may lie beyond that range, and are clipped when they are sent. For a wheel
that is asked for the speed v and reaches v_top at full effort,

    |effort| = |v| / v_top + trim
    trim += INTEGRAL_GAIN * (metres asked for - metres rolled) / v_top

The trim is the integral term. It is clipped, so that it cannot wind up.

A robot's `description` is what its board says of itself. It tells whether there are motors, and
gives the wheels' `top_speed` in metres a second and the `track` between them in metres.
"""

import math
from collections.abc import Sequence

from lexbridge.description import Description
from lexcore._utils.numbers import clipped
from lexcore.errors import LexcoreError

INTEGRAL_GAIN = 3.0
"""Effort gained each second by a wheel that is a whole top speed too slow."""
MAX_TRIM = 0.35
"""The most effort that the integral term may add or take away."""
FRICTION = 0.08
"""The effort that is usually needed before a wheel turns at all."""
MAX_EXTRA_SPEED = 0.2
"""Metres a second that the integral term may add, so that dead encoders do not race a robot."""
STALL_SECONDS = 1.0
"""A wheel that stands this long at the most trim has no power, or is held. Its trim is let go, so
that it does not lurch when it is switched on or freed."""


def check_drivable(description: Description) -> None:
    """Raise a `LexcoreError` unless the robot describes both motors and wheels."""
    if not description.has_motors or not description.wheels:
        raise LexcoreError(f"{description.board} cannot drive: it describes no motors or no wheels")


class _Wheel:
    """The speed controller of one wheel, which does `top_speed` metres a second at full effort."""

    def __init__(self, top_speed: float) -> None:
        self._top_speed = top_speed
        self._most_trim = min(MAX_TRIM, FRICTION + MAX_EXTRA_SPEED / top_speed)
        self._speed = self._trim = self._stalled_seconds = 0.0

    def effort(self, speed: float) -> float:
        """Remember `speed`, in metres a second, as the target, and return the effort for it."""
        self._speed = speed
        effort = abs(speed) / self._top_speed + self._trim
        return math.copysign(effort, speed) if speed and effort > 0 else 0.0

    def adjust(self, rolled: float, seconds: float, older_effort: float | None) -> None:
        """Update the trim, given that the wheel has `rolled` so many signed metres in `seconds`.

        `older_effort` is None if the latest effort was in force meanwhile. Otherwise it is the
        effort that was, and the wheel is judged by the speed that this asked for. Without that, a
        slow link would wind the trim up, and the wheel would race.
        """
        speed = self._speed
        if older_effort is not None:
            share = abs(older_effort) - self._trim
            if not older_effort or share <= 0:
                return
            speed = math.copysign(share * self._top_speed, older_effort)
        asked = speed * seconds
        shortfall = math.copysign(1, asked) * (asked - rolled)
        trim = self._trim + INTEGRAL_GAIN * shortfall / self._top_speed
        if rolled:
            self._stalled_seconds = 0.0
        elif trim > self._most_trim:
            self._stalled_seconds += seconds
        most = FRICTION if self._stalled_seconds > STALL_SECONDS else self._most_trim
        self._trim = clipped(trim, -MAX_TRIM, most)


class SpeedController:
    """Controls both wheels' speeds. With encoders, it makes up for friction and unequal motors."""

    def __init__(self, description: Description) -> None:
        assert description.wheels
        self._top_speed, self._track = description.wheels.top_speed, description.wheels.track
        self.restart()

    def restart(self) -> None:
        """Forget both wheels' targets and trims."""
        self._left, self._right = _Wheel(self._top_speed), _Wheel(self._top_speed)

    def adjust(
        self,
        left: float,
        right: float,
        seconds: float,
        older_efforts: Sequence[float] | None = None,
    ) -> None:
        """Update the trims from the metres that the `left` and `right` wheels rolled in `seconds`.

        `older_efforts` are the left and right efforts that were in force meanwhile, or None if
        those were the latest ones.
        """
        older_left, older_right = older_efforts or (None, None)
        self._left.adjust(left, seconds, older_left)
        self._right.adjust(right, seconds, older_right)

    def efforts(self, forward: float, turn: float) -> tuple[float, float]:
        """Return the left and right motors' efforts for a velocity.

        `forward` is in metres a second, and `turn` in radians a second to the left.
        """
        spin_speed = turn * self._track / 2
        return self._left.effort(forward - spin_speed), self._right.effort(forward + spin_speed)
