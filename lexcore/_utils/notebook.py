"""A progress bar in a Jupyter cell. It needs no widgets, and leaves nothing behind."""

import html
import sys
import threading
import time
from typing import Any

BAR_DELAY = 0.5  # Seconds before a bar is worth drawing, here or in a terminal.
BAR_PAUSE = 0.2  # Between its moves.


class CellBar:
    def __init__(self) -> None:
        self._display: Any = None
        self._due: float | None = None
        self._shown = False
        self._shell: Any = None

    def __call__(self, task: str, done: float, total: float) -> None:
        if "ipykernel" not in sys.modules or not self._in_a_cell():
            return
        if done >= total:
            self._erase()
        elif self._due is None:
            self._due = time.monotonic() + BAR_DELAY
        elif time.monotonic() >= self._due:
            self._due, self._shown = time.monotonic() + BAR_PAUSE, True
            text = f"{task}: {done / total:.0%}"
            bar = f'<progress value="{done / total:.4f}"></progress> {html.escape(text)}'
            self._show({"text/html": bar, "text/plain": text})

    def _in_a_cell(self) -> bool:
        if self._shell is None and hasattr(shell := sys.modules["IPython"].get_ipython(), "kernel"):
            self._shell = shell
            shell.events.register("post_run_cell", self._leave_cell)
        return self._shell is not None and threading.current_thread() is threading.main_thread()

    def _show(self, content: dict[str, str]) -> None:
        if self._display is None:
            display = sys.modules["IPython.display"].display
            self._display = display(content, raw=True, display_id=True)
        else:
            self._display.update(content, raw=True)

    def _erase(self) -> None:
        if self._shown:
            self._show({"text/plain": ""})
        self._due, self._shown = None, False

    def _leave_cell(self, *_: object) -> None:
        self._erase()
        self._display = None
