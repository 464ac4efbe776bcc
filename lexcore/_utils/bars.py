"""A progress bar, in a terminal or in a Jupyter cell. It leaves nothing behind."""

import html
import multiprocessing
import shutil
import sys
import threading
import time
from typing import Any

DELAY_SECONDS = 0.5  # Shorter work is not worth a bar.
PAUSE_SECONDS = 0.2  # The least time between two drawings.
LINE_WIDTH = 64  # Characters, in a terminal.


class Bar:
    """A progress watcher that draws a bar, once the work has taken a moment.

    Only the main thread of the main process draws, so workers are quiet.
    """

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._due = self._began + DELAY_SECONDS
        self._place: _Cell | _Line | None = None

    def __call__(self, task: str, done: float, total: float) -> None:
        """Show that `done` of the `total` items of `task` are finished, and erase at the end."""
        now = time.monotonic()
        if done >= total:
            self.erase()
            self._began, self._due = now, now + DELAY_SECONDS
        elif now >= self._due:
            self._due = now + PAUSE_SECONDS
            self._place = self._place or _place_to_draw()
            if self._place:
                self._place.draw(task, done / total, now - self._began)

    def erase(self) -> None:
        """Remove the bar, if one has been drawn."""
        if self._place:
            self._place.erase()


class _Cell:
    """A bar in an output of the running Jupyter cell. It needs no widgets."""

    def __init__(self) -> None:
        self._output: Any = sys.modules["IPython.display"].display(
            {"text/plain": ""}, raw=True, display_id=True
        )

    def draw(self, task: str, share: float, seconds: float) -> None:
        """Show the task's name and the `share` done, from 0 to 1. `seconds` is not shown here."""
        text = f"{task}: {share:.0%}"
        bar = f'<progress value="{share:.4f}"></progress> {html.escape(text)}'
        self._output.update({"text/html": bar, "text/plain": text}, raw=True)

    def erase(self) -> None:
        """Empty the output that holds the bar."""
        self._output.update({"text/plain": ""}, raw=True)


class _Line:
    """A bar on the terminal's current line. The cursor stays at its start, so text replaces it."""

    def __init__(self) -> None:
        from rich.console import Console

        self._console = Console(stderr=True)

    def draw(self, task: str, share: float, seconds: float) -> None:
        """Show the task's name, the `share` done from 0 to 1, and an estimate of the time left.

        `seconds` is the time that the task has taken so far.
        """
        from rich.progress_bar import ProgressBar

        figures = f" {share:4.0%}"
        if share > 0:
            minutes, rest = divmod(round(seconds * (1 - share) / share), 60)
            figures += f" {minutes}:{rest:02} left"
        room = max(_line_width() - len(task) - len(figures) - 1, 1)
        with self._console.capture() as bar:
            self._console.print(ProgressBar(1, share, room), end="")
        self._write(f"{task} {bar.get()}{figures}")

    def erase(self) -> None:
        """Blank the line that holds the bar."""
        self._write("")

    def _write(self, line: str) -> None:
        """Replace the current line of standard error with `line`, and go back to its start.

        `line` must show no more than `_line_width()` characters, or it will not all be erased.
        """
        if sys.stderr.isatty():  # The terminal may have been closed since the last time.
            print(f"{blank_line()}{line}\r", end="", file=sys.stderr, flush=True)


def blank_line() -> str:
    """Return text that wipes any bar from the terminal's line, or "" if stderr is no terminal."""
    return f"\r{' ' * _line_width()}\r" if sys.stderr.isatty() else ""


def _line_width() -> int:
    """Return how many characters wide a bar's line is in this terminal."""
    return min(shutil.get_terminal_size().columns - 1, LINE_WIDTH)


def _place_to_draw() -> _Cell | _Line | None:
    """Return a bar for the notebook or the terminal, or None in a worker or if there is neither."""
    if multiprocessing.parent_process() or threading.current_thread() != threading.main_thread():
        return None
    if "ipykernel" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        return _Cell()
    if sys.stderr is not None and sys.stderr.isatty():
        return _Line()
    return None
