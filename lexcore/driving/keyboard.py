"""Driving by hand. A terminal never says that a key was let go, so each press acts only briefly.

A velocity is metres a second forward, and radians a second to the left. A key drives at the top
speeds in the robot's `spec`. Of an `observation`, only its time in seconds is used.
"""

from collections.abc import Callable

from lexcore.driving.loop import STILL, Velocity
from lexcore.robot import Observation, RobotSpec

FIRST_HOLD_SECONDS = 0.6
"""How long a first press acts: longer than a held key waits before it repeats."""
HOLD_SECONDS = 0.2
"""How long each repeat acts."""
QUIT = "q"
DIRECTIONS = {"w": (1, 0), "s": (-1, 0), "a": (0, 1), "d": (0, -1)}
"""For each key, the signs of the forward speed and of the turn to the left."""

Keys = Callable[[], str]
"""Gives the keys pressed since its last call, with arrows as w, a, s and d. It never waits."""


class Keyboard:
    """The behaviour that does what the keys say, until Q is pressed."""

    def __init__(self, spec: RobotSpec, keys: Keys) -> None:
        self._spec, self._keys = spec, keys
        self._held, self._held_until = "", 0.0
        self._quit = False

    def step(self, observation: Observation) -> Velocity | None:
        """Return the velocity of the key that is held, or None once Q has been pressed."""
        now, keys = observation.time, self._keys().lower()
        if self._quit or QUIT in keys:
            return None
        if now >= self._held_until:
            self._held = ""
        for key in keys:
            hold = HOLD_SECONDS if key == self._held else FIRST_HOLD_SECONDS
            self._held, self._held_until = key, now + hold
        forward, turn = DIRECTIONS.get(self._held, STILL)
        return forward * self._spec.max_speed, turn * self._spec.max_turn_rate

    def restart(self) -> None:
        """Forget the keys typed while the robot could not obey, except for Q."""
        self._quit |= QUIT in self._keys().lower()
        self._held = ""
