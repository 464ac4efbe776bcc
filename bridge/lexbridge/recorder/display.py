"""A robot's live values, rate, distance and losses.

A `link` is the connection to the robot, which has its description and counts its frames and losses.
A frame is one sample of all its channels. `Samples` is a batch of them, with `times` in seconds,
(rows,), `values`, (rows, channels), and any lidar's `scans` in metres, (rows, beams).
"""

import logging
import math
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
from rich.columns import Columns
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from lexbridge.decoder import Samples
from lexbridge.link import Link
from lexbridge.recorder.scan_picture import picture, side_ranges
from lexcore.io.robot import LIDAR_BEAMS, lidar_beams
from lexcore.motion.odometry import Odometer

REFRESH_SECONDS = 0.125
"""The time between two redrawings of the display."""
FORMATS = {"count": "{:,.0f}", "1": "{:.3f}"}


class Gauges:
    """The figures shown for one robot. Samples are gathered as they come, and used by `update`."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._robot = link.description
        self._odometer = Odometer.of(self._robot.model_dump())
        self._waiting: list[Samples] = []
        self._frame_counts: deque[tuple[float, int]] = deque(maxlen=8)
        """The robot's seconds and its count of frames at the latest updates, which give the rate.
        """
        self._position = np.zeros((1, 2))
        self._values = [math.nan] * len(self._robot.channels)
        self._beams = lidar_beams(self._robot.lidar.mount) if self._robot.lidar else None
        self._scan = np.full(LIDAR_BEAMS, np.nan, np.float32)
        self._metres = self._rate = 0.0
        self.updated = time.monotonic()

    def gather(self, samples: Samples) -> None:
        """Keep a batch of samples for the next `update`."""
        if len(samples.times):
            self._waiting.append(samples)

    def update(self) -> None:
        """Work out the latest values, the frame rate and the distance from the gathered samples."""
        if not self._waiting:
            return
        samples = Samples.join(self._waiting)
        self._waiting = []
        self.updated = time.monotonic()
        self._values = samples.values[-1].tolist()
        if samples.scans is not None:
            self._scan = samples.scans[-1]
        if not self._frame_counts:
            self._frame_counts.append((samples.times[0], 1))
        self._frame_counts.append((samples.times[-1], self._link.decoder.frames))
        then, before = self._frame_counts[0]
        now, frames = self._frame_counts[-1]
        self._rate = (frames - before) / (now - then) if now > then else 0.0
        if self._odometer:
            positions = self._odometer.poses(samples.values, samples.reset)[:, :2]
            steps = np.hypot(*np.diff(positions, axis=0, prepend=self._position).T)
            self._metres += steps[~samples.gap].sum()
            self._position = positions[-1:]

    def headline(self) -> str:
        """Return the time, the frames, their rate, the losses and the distance as one line."""
        decoder = self._link.decoder
        stream = f"{decoder.seconds:,.1f} s, {decoder.frames:,} frames, {self._rate:,.1f} a second"
        distance = f", {self._metres:,.2f} m" if self._odometer else ""
        return f"{stream}, {decoder.lost_frames:,} lost{distance}"

    def line(self) -> str:
        """Return the headline, followed by each channel as name=value."""
        values = [*zip(self._robot.names, self._values, strict=True), *self._sides().items()]
        return f"{self.headline()}: {' '.join(f'{name}={value:.6g}' for name, value in values)}"

    def table(self) -> RenderableType:
        """Return the display as an object that Rich can draw.

        It has the headline, a row with a value and a bar for each channel, and any lidar's scan.
        """
        silence = time.monotonic() - self.updated
        state = f"  silent for {silence:.0f} s" if silence > 2 else ""
        title = Text.assemble((self._robot.board, "bold"), f"  {self.headline()}", (state, "red"))
        table = Table.grid(padding=(0, 2))
        table.add_column(min_width=14)
        table.add_column(justify="right", min_width=12)
        for channel, value in zip(self._robot.channels, self._values, strict=True):
            full = channel.reach or (1.0 if channel.unit == "1" else None)
            bar = ProgressBar(full, abs(value), width=24) if full and math.isfinite(value) else ""
            table.add_row(channel.name, Text(_format_reading(value, channel.unit)), bar)
        if self._beams is None:
            return Group(title, table)
        for name, metres in self._sides().items():
            table.add_row(name, Text(_format_reading(metres, "m")))
        return Group(title, Columns([table, Text(picture(self._scan, self._beams))]))

    def _sides(self) -> dict[str, float]:
        """Return any lidar's ranges in metres ahead, left, behind and right, by name."""
        return {} if self._beams is None else side_ranges(self._scan, self._beams)


def _format_reading(value: float, unit: str) -> str:
    """Write a value with its unit. Infinity is "no echo", and NaN is "no reading"."""
    if not math.isfinite(value):
        return "no echo" if value > 0 else "no reading"
    return FORMATS.get(unit, "{0:.3f} {1}").format(value, unit)


@contextmanager
def printing(link: Link) -> Iterator[Callable[[Samples], None]]:
    """Yield a function to give samples to, which prints a line for each of the robot's seconds."""
    gauges = Gauges(link)
    printed = 0

    def write(samples: Samples) -> None:
        """Gather samples, and print a line if the robot's clock has begun a new second."""
        nonlocal printed
        gauges.gather(samples)
        if int(link.decoder.seconds) > printed:
            printed = int(link.decoder.seconds)
            gauges.update()
            print(gauges.line(), flush=True)

    yield write


@contextmanager
def drawing(link: Link) -> Iterator[Callable[[Samples], None]]:
    """Yield a function to give samples to, which keeps a table up to date on the terminal."""
    gauges = Gauges(link)

    def draw(samples: Samples) -> None:
        """Gather samples, and update the figures if that is due."""
        gauges.gather(samples)
        if time.monotonic() - gauges.updated > REFRESH_SECONDS:
            gauges.update()

    with live_view(gauges.table):
        yield draw
        gauges.update()


@contextmanager
def live_view(view: Callable[[], RenderableType]) -> Iterator[None]:
    """Keep redrawing what `view()` returns on standard error, with log messages above it.

    Rich draws from a thread, so a slow terminal holds up no sample.
    """
    terminal = sys.stderr
    live = Live(
        get_renderable=view, console=Console(file=terminal), refresh_per_second=1 / REFRESH_SECONDS
    )
    live.start()
    try:
        with ExitStack() as stack:
            for handler in logging.getLogger("lexbridge").handlers:
                if isinstance(handler, logging.StreamHandler) and handler.stream is terminal:
                    stack.callback(handler.setStream, terminal)
                    handler.setStream(sys.stderr)
            yield
    finally:
        with suppress(OSError):  # A closed terminal must not cost the recording.
            live.stop()
