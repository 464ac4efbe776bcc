"""The keys that are pressed at the terminal, read without waiting for Enter."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property

from lexcore.driving.keyboard import QUIT, Keys
from lexcore.errors import LexcoreError

ARROWS = {"A": "w", "B": "s", "D": "a", "C": "d"}
"""The driving key for each arrow, by the last letter of the arrow's escape sequence."""
WINDOWS_ARROWS = {"H": "w", "P": "s", "K": "a", "M": "d"}


def console_keys(waiting: Callable[[], object], take: Callable[[], bytes]) -> str:
    """Return the keys typed at a Windows console since the last call, with arrows as w, a, s, d.

    `waiting` is `msvcrt.kbhit` and `take` is `msvcrt.getch`. An arrow is two bytes, and `kbhit`
    sees the second byte of `getch`, but not that of `getwch`.
    """
    keys = ""
    while waiting():
        keys += take().decode("latin-1")
    return re.sub("[\0\xe0](.)", lambda key: WINDOWS_ARROWS.get(key[1], " "), keys)


@contextmanager
def terminal_keys() -> Iterator[Keys]:
    """Yield a function that returns the keys typed since its last call, without waiting.

    Arrows come as w, a, s and d. The terminal's mode is restored when the block ends.
    """
    if not sys.stdin.isatty():
        raise LexcoreError("driving by keyboard needs a terminal")
    if sys.platform == "win32":
        import msvcrt

        yield lambda: console_keys(msvcrt.kbhit, msvcrt.getch)
    else:
        import select
        import termios
        import tty

        descriptor = sys.stdin.fileno()

        def typed() -> str:
            """Return the keys that are waiting, or the quit key if the terminal has closed."""
            if not select.select([descriptor], [], [], 0)[0]:
                return ""
            keys = b""
            with suppress(OSError):
                keys = os.read(descriptor, 1024)
            text = keys.decode(errors="replace") or QUIT  # The terminal has been closed.
            return re.sub(r"\x1b[\[O][\d;]*(.)", lambda key: ARROWS.get(key[1], " "), text)

        before = termios.tcgetattr(descriptor)
        try:
            tty.setcbreak(descriptor)
            yield typed
        finally:
            with suppress(termios.error):  # The terminal may have been closed.
                termios.tcsetattr(descriptor, termios.TCSAFLUSH, before)


class Terminal:
    """Gives the keys that are pressed at the terminal.

    The first use of `keys` switches the terminal to reading without Enter. Leaving the exit `stack`
    restores it.
    """

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack

    @cached_property
    def keys(self) -> Keys:
        """A function that returns the keys typed since its last call."""
        return self._stack.enter_context(terminal_keys())
