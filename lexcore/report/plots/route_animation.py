"""A told route as an animated GIF: the leader drives, says the way, and the follower drives it.

The `condition` is the outcome of a run of `guide`. Its `arrays` hold the route's floor, both
robots' tracks in metres, and the sentence. There, "landmarks" is -1 for each of the "words" that
names a turn, and "places" has the x and y that each other word describes.
"""

import io
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from lexcore._utils.arrays import Floats
from lexcore.io.output import PathLike, replacing
from lexcore.report.plots import told_routes
from lexcore.report.plots.labels import add_labels
from lexcore.report.plots.told_routes import FOLLOWER, LEADER
from lexcore.result import Condition

ROUTE = 0
"""The number of the route that is shown. Every run keeps its first."""
WORDS_IN_A_LINE = 10
WIDTH_INCHES = 8.0
FLOOR_INCHES = 4.2  # The height of the floor plan,
LINE_INCHES = 0.3  # of each line of words below it,
CAPTION_INCHES = 0.45  # and of the caption above it.
FRAMES_A_DRIVE = 36
DRIVE_FRAME_MS = 100
WORD_FRAME_MS = 160
PAUSE_MS = 1500


class Frame(NamedTuple):
    """One picture of the animation, and the milliseconds for which it is shown."""

    image: Image.Image
    milliseconds: int


def save_animation(condition: Condition, path: PathLike, force: bool = False) -> None:
    """Write the first told route of a run of `guide` as a GIF that repeats for ever.

    A file that exists at `path` is replaced only with `force`.
    """
    with style.context("default"):  # A user's own style might crop each frame differently.
        frames = list(_frames(condition))
    # With one palette for all frames, the file holds only the pixels that change between them.
    palette = frames[-1].image.quantize(128, Image.Quantize.MAXCOVERAGE)
    images = [frame.image.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
    durations = [frame.milliseconds for frame in frames]
    with replacing(path, force) as temporary:
        images[0].save(
            temporary, save_all=True, append_images=images[1:], duration=durations, loop=0
        )


def _frames(condition: Condition) -> Iterator[Frame]:
    """Yield the frames of the animation, by drawing step by step on one figure.

    First the leader drives, then its words appear one by one, and then the follower drives.
    """
    words, landmarks, places = (
        condition.arrays[f"told/{ROUTE}/{name}"].values for name in ("words", "landmarks", "places")
    )
    led, driven = told_routes.tracks_of(condition, ROUTE)
    figure, floor, sentence = _empty_figure(lines=max(math.ceil(len(words) / WORDS_IN_A_LINE), 1))
    told_routes.draw_floor(floor, condition, ROUTE)
    add_labels(floor, [told_routes.goal_label(condition, ROUTE)], paths=[led, driven])
    figure.draw_without_rendering()  # This settles the floor's limits, which then stay.
    floor.set_autoscale_on(False)

    def frame(milliseconds: int) -> Frame:
        """Render the figure as it now stands, as a frame to be shown for `milliseconds`."""
        pixels = io.BytesIO()
        figure.savefig(pixels, format="rgba", dpi="figure")
        image = Image.frombytes("RGBA", figure.canvas.get_width_height(), pixels.getvalue())
        return Frame(image.convert("RGB"), milliseconds)

    floor.set_title("1. The leader drives to a goal.", color=LEADER)
    for _ in _drive(floor, led, LEADER):
        yield frame(DRIVE_FRAME_MS)

    floor.set_title("2. It says the way, in turns and in invented words for places.", color=LEADER)
    places_to_come = iter(places)
    for position, (word, landmark) in enumerate(zip(words, landmarks, strict=True)):
        line, column = divmod(position, WORDS_IN_A_LINE)
        text = sentence.text(column + 0.5, line + 0.5, word, ha="center", va="center")
        if landmark >= 0:
            text.set(color=LEADER, weight="bold", size=12)
            floor.plot(*next(places_to_come), "o", color="white", markeredgecolor=LEADER)
        yield frame(WORD_FRAME_MS)
    yield frame(PAUSE_MS)

    floor.set_title("3. The follower drives by those words alone.", color=FOLLOWER)
    told_routes.draw_furniture(floor, condition, ROUTE)
    for _ in _drive(floor, driven, FOLLOWER):
        yield frame(DRIVE_FRAME_MS)

    floor.set_title(told_routes.route_title(condition, ROUTE), color=FOLLOWER)
    yield frame(2 * PAUSE_MS)


def _empty_figure(lines: int) -> tuple[Figure, Axes, Axes]:
    """Return an empty figure, its axes for the floor, and its axes for so many `lines` of words."""
    sentence_inches = LINE_INCHES * (lines + 0.5)
    height = round(CAPTION_INCHES + FLOOR_INCHES + sentence_inches, 2)
    figure = Figure(figsize=(WIDTH_INCHES, height), dpi=100)
    floor = figure.add_axes((0, sentence_inches / height, 1, FLOOR_INCHES / height))
    sentence = figure.add_axes((0.02, 0, 0.96, sentence_inches / height))
    sentence.set(xlim=(0, WORDS_IN_A_LINE), ylim=(lines + 0.25, -0.25))
    sentence.set_axis_off()
    return figure, floor, sentence


def _drive(floor: Axes, track: Floats, colour: str) -> Iterator[None]:
    """Move a robot along its `track`, (samples, 2) in metres, and yield after each equal step.

    The robot is a dot that leaves a trail, both drawn in `colour` on the axes `floor`. There are
    `FRAMES_A_DRIVE` steps.
    """
    (trail,) = floor.plot([], [], color=colour, linewidth=2.2)
    (robot,) = floor.plot([], [], "o", color=colour, markersize=11, markeredgecolor="white")
    robot.set_zorder(4)
    steps = np.linalg.norm(np.diff(track, axis=0, prepend=track[:1]), axis=1)
    metres = np.cumsum(steps)
    for reached in np.linspace(0, metres[-1], FRAMES_A_DRIVE):
        so_far = track[metres <= reached]
        trail.set_data(*so_far.T)
        robot.set_data(*so_far[-1:].T)
        yield
