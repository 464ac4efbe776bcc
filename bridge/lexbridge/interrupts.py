"""Ctrl-C as a request to stop, so that a loop can end between two reads, and drop no byte."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


class _StoppedError(Exception):
    """Leaves the block of `StopRequest.listening`."""


class StopRequest:
    """Records, in `made`, whether the user has asked a run to end."""

    def __init__(self) -> None:
        self.made = False

    @contextmanager
    def listening(self) -> Iterator[None]:
        """While the block runs, let Ctrl-C or a signal to terminate set `made`, and not interrupt.

        A second such signal raises `KeyboardInterrupt` at once. A call of `check` after the first
        ends the block without an error. Outside the main thread, no signal is caught.
        """
        with ExitStack() as stack, suppress(_StoppedError):
            if threading.current_thread() is threading.main_thread():
                for name in ENDING_SIGNALS:
                    number = getattr(signal, name, None)
                    if number and signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
                        before = signal.signal(number, self._on_signal)
                        stack.callback(signal.signal, number, before)
            yield

    def check(self) -> None:
        """If a stop has been requested, leave the enclosing `listening` block by an exception."""
        if self.made:
            raise _StoppedError

    def _on_signal(self, *_: object) -> None:
        """Record the request at the first signal, and interrupt the program at the second."""
        if self.made:
            raise KeyboardInterrupt
        self.made = True
