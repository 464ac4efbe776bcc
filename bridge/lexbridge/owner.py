"""The `Environment` of real robots: their owner, who is asked to carry them."""

import logging
import sys

from numpy.random import Generator

from lexbridge.robot import STAIRS_WARNING
from lexbridge.terminal import Terminal
from lexcore.environment import Environment, Ready, Role
from lexcore.errors import LexcoreError

log = logging.getLogger(__name__)

REQUESTS = {
    "leader": "put the leader at a start, and mark the spot and its heading",
    "follower": "mark the goal, lift the leader away, and put the follower at the start",
    "both": "put the robots somewhere new, face to face",
}


class Owner(Environment):
    """Asks the person at the terminal to put real robots where they are needed.

    `purpose` names the option or task that needs a person, for the error if there is no terminal.

    `terminal` gives the keys that are pressed.
    """

    def __init__(self, terminal: Terminal, purpose: str) -> None:
        self._terminal = terminal
        self._purpose = purpose
        self._has_warned = False

    def check_present(self) -> None:
        """Raise a `LexcoreError` if standard input is no terminal at which to ask a person."""
        if not sys.stdin.isatty():
            raise LexcoreError(f"{self._purpose} waits for a key, so it needs a terminal")

    def place(self, role: Role, random: Generator) -> Ready:
        """Ask the person to put down the "leader", the "follower" or "both" robots, as `role` says.

        Returns at once, with a function that is true when the person has pressed the key to go on.
        `random` is not used: only a simulated environment draws places.
        """
        if role == "leader" and not self._has_warned:
            self._has_warned = True
            log.warning(STAIRS_WARNING)
        keys = self._terminal.keys
        keys()  # What was typed before does not count.
        # A warning, since a script shows no notes, and would seem to hang.
        if role == "both":
            log.warning("%s; step back, and press a key", REQUESTS[role])
            return lambda: bool(keys())
        log.warning("%s; step back, and press Enter", REQUESTS[role])
        return lambda: bool({*keys()} & {"\n", "\r"})  # Not a driving key that is still held.
