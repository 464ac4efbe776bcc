"""The text that shares a board's port with its frames: banners, prints and tracebacks."""

import logging
import re
from collections import deque

log = logging.getLogger(__name__)

MAX_LINE_BYTES = 500
TRACEBACK = "Traceback (most recent call last):"

_TEXT = re.compile(rb"[\t -~]*\Z")


class Console:
    """Splits the bytes that belong to no frame into lines, and logs those that look like text."""

    def __init__(self) -> None:
        self.lines: deque[str] = deque(maxlen=20)
        self.crash: str | None = None
        """The last line of the latest traceback, which names the error."""
        self.at_prompt = False
        """Whether MicroPython's prompt has been seen, which means that no program is running."""
        self._in_traceback = False
        self._unfinished = b""

    def feed(self, stray: bytes) -> None:
        """Take in more `stray` bytes, which belong to no frame. An unfinished line is kept."""
        *lines, rest = (self._unfinished + stray).split(b"\n")
        self._unfinished = rest[-MAX_LINE_BYTES:]
        self.at_prompt |= rest.startswith(b">>> ")
        for line in lines:
            self._read_line(line.rstrip(b"\r")[-MAX_LINE_BYTES:])

    def _read_line(self, line: bytes) -> None:
        """Look for a traceback or a prompt in one whole line, and log the line if it is text."""
        if line.endswith(TRACEBACK.encode()):  # Half a frame may stand before it.
            line = TRACEBACK.encode()
            self._in_traceback = True
        elif self._in_traceback:
            line = re.sub(rb"[^ -~]", b"?", line)
            if not line.startswith(b" "):
                self.crash = line.decode()
                self._in_traceback = False
        elif line.startswith(b">>> "):
            self.at_prompt = True
            return
        elif len(line) < 8 or not _TEXT.match(line):
            return
        self.lines.append(line.decode())
        log.info("board: %s", self.lines[-1])
