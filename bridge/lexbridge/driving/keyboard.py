"""Driving by hand. A terminal never says that a key was let go, so each press acts only briefly."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from lexbridge.decoder import Samples
from lexbridge.description import Description
from lexbridge.driving.wheels import SPIN, STILL, Driver, Efforts, SpeedController
from lexcore.errors import LexcoreError

HELP = "hold the arrows or W A S D to drive; space stops, Q ends the recording"
FIRST_HOLD = 0.6
"""Seconds: longer than a held key waits before it repeats."""
HOLD = 0.2
QUIT = "q"
MOVES = {"w": (1, 0), "s": (-1, 0), "a": (0, 1), "d": (0, -1)}
ARROWS = {"A": "w", "B": "s", "D": "a", "C": "d"}
WINDOWS_ARROWS = {"H": "w", "P": "s", "K": "a", "M": "d"}

Keys = Callable[[], str]
"""The keys pressed since the last call, with arrows as w, a, s and d. Never waits."""


class HeldKeys:
    def __init__(self, keys: Keys) -> None:
        self._keys, self._key, self._until = keys, "", 0.0
        self._quit = False

    def move(self, now: float) -> tuple[float, float] | None:
        """Forward and to the left, each -1, 0 or 1. None once Q is pressed."""
        if now >= self._until:
            self._key = ""
        keys = self._keys().lower()
        if self._quit or QUIT in keys:
            return None
        for key in keys:
            self._key, self._until = key, now + (HOLD if key == self._key else FIRST_HOLD)
        return MOVES.get(self._key, STILL)

    def forget(self) -> None:
        """What was typed while the robot could not obey must not move it now, but may quit."""
        self._quit |= QUIT in self._keys().lower()
        self._key = ""


class Keyboard(Driver):
    def __init__(self, description: Description, speed: float, keys: Keys) -> None:
        self._wheels = SpeedController(description)
        self._speed, self._held = speed, HeldKeys(keys)

    def steer(self, samples: Samples) -> Efforts | None:
        now = float(samples.times[-1])
        self._wheels.follow(now, samples.values[-1].tolist())
        move = self._held.move(now)
        return move and self._wheels.efforts(move[0] * self._speed, move[1] * SPIN)

    def restart(self) -> None:
        self._held.forget()
        self._wheels.restart()


def console_keys(waiting: Callable[[], object], take: Callable[[], bytes]) -> str:
    """Windows' `Keys`, from `kbhit` and `getch`. An arrow is two bytes.

    `kbhit` sees the second byte of `getch`, but not that of `getwch`.
    """
    keys = ""
    while waiting():
        keys += take().decode("latin-1")
    return re.sub("[\0\xe0](.)", lambda key: WINDOWS_ARROWS.get(key[1], " "), keys)


@contextmanager
def terminal_keys() -> Iterator[Keys]:
    if not sys.stdin.isatty():
        raise LexcoreError("driving by keyboard needs a terminal")
    if sys.platform == "win32":
        import msvcrt

        yield lambda: console_keys(msvcrt.kbhit, msvcrt.getch)
    else:
        import select
        import termios
        import tty

        line = sys.stdin.fileno()

        def typed() -> str:
            if not select.select([line], [], [], 0)[0]:
                return ""
            keys = b""
            with suppress(OSError):
                keys = os.read(line, 1024)
            text = keys.decode(errors="replace") or QUIT  # The terminal has been closed.
            return re.sub(r"\x1b[\[O][\d;]*(.)", lambda key: ARROWS.get(key[1], " "), text)

        before = termios.tcgetattr(line)
        try:
            tty.setcbreak(line)
            yield typed
        finally:
            with suppress(termios.error):  # The terminal may have been closed.
                termios.tcsetattr(line, termios.TCSAFLUSH, before)
