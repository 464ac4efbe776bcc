"""Labels for places on a map, which keep clear of each other and of the paths drawn there.

Placement is greedy. Each label in turn tries positions all round its place, and takes the one that
costs least. This is done whenever the figure is drawn, since only then is the size of the axes
known. Lengths on the page are in points, of which an inch has 72.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Annotation, Text

from lexcore._utils.arrays import Floats, Ints


@dataclass(frozen=True)
class PlacementConfig:
    """The positions that a label tries, and their costs. Each point of its gap costs 1."""

    directions: int = 24
    gaps_points: tuple[float, ...] = (10, 18, 28, 40, 55, 75, 100, 130)  # From place to label.
    margin_points: float = 3.5  # The room around a label's text, which includes its frame.
    overlap_cost: float = 10_000  # For each label that it overlaps, and for leaving the axes.
    hidden_place_cost: float = 300  # For each labelled place that it hides.
    crossing_cost: float = 100  # For a label that lies across another label's line.
    hidden_path_cost: float = 60  # For hiding any part of a path or of a circle.


CONFIG = PlacementConfig()


class Label(NamedTuple):
    """A `text` for the `place` (x, y), or for the circle of `radius` around it, in data units."""

    text: str
    place: tuple[float, float]
    colour: str
    radius: float = 0.0


def add_labels(axes: Axes, labels: Sequence[Label], paths: Sequence[Floats]) -> None:
    """Add framed `labels` to `axes` of equal aspect, each with a line to its place or circle.

    Earlier labels get the better positions. `paths` are lines that should stay visible, each of
    shape (samples, 2) in data units.
    """
    annotations = []
    for text, place, colour, _ in labels:
        annotation = axes.annotate(
            text,
            place,
            xytext=(0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=9,
            color=colour,
            bbox={"boxstyle": "round,pad=0.2", "fc": "white", "ec": colour, "alpha": 0.9},
            arrowprops={"arrowstyle": "-", "color": colour, "shrinkA": 0},
            in_layout=False,
        )
        annotations.append(annotation)

    angles = np.linspace(0, 2 * np.pi, 60)
    unit_circle = np.column_stack([np.cos(angles), np.sin(angles)])
    circles = [np.array(each.place) + each.radius * unit_circle for each in labels]
    path_samples = np.vstack([*map(_evenly_sampled, paths), *circles])
    axes.add_artist(_Placer(axes, labels, annotations, path_samples))


class _Placer(Artist):
    """An invisible artist that moves the labels into position just before they are drawn."""

    def __init__(
        self, axes: Axes, labels: Sequence[Label], annotations: list[Annotation], path: Floats
    ) -> None:
        """Keep the `labels` of `axes`, with the Matplotlib annotation that shows each.

        `path` holds the spots that should stay visible: shape (samples, 2), in data units.
        """
        super().__init__()
        self.set(zorder=0, in_layout=False)  # Artists are drawn in the order of their zorder.
        self._map = axes
        self._labels = labels
        self._annotations = annotations
        self._path = path

    def draw(self, renderer: RendererBase) -> None:
        """Move each annotation to its cheapest position. The `renderer` only measures text."""
        pixels_per_point = float(np.asarray(renderer.points_to_pixels(1.0)))

        def on_page(data: Floats) -> Floats:
            """Convert rows of x and y from data units to points."""
            return np.asarray(self._map.transData.transform(data) / pixels_per_point)

        places = on_page(np.array([each.place for each in self._labels]))
        path = on_page(self._path)
        frame_low, frame_high = self._map.bbox.get_points() / pixels_per_point
        directions, gaps = _candidates()
        boxes: list[tuple[Floats, Floats]] = []  # The centre and half size of each placed label.
        lines = np.empty((0, 2))  # Samples along the lines of the placed labels.
        for label, annotation in zip(self._labels, self._annotations, strict=True):
            # Each candidate is a box whose edge lies its gap away from the end of its line.
            size = np.array(Text.get_window_extent(annotation, renderer).size) / pixels_per_point
            half = size / 2 + CONFIG.margin_points
            anchors = np.array(label.place) + label.radius * directions
            line_ends = on_page(anchors)
            to_edge = 1 / (np.abs(directions) / half).max(axis=1)
            offsets = directions * (gaps + to_edge)[:, np.newaxis]
            centres = line_ends + offsets
            own_lines = np.linspace(line_ends, centres, 30, axis=1)

            is_outside = ((centres - half < frame_low) | (centres + half > frame_high)).any(axis=1)
            costs = gaps + CONFIG.overlap_cost * is_outside
            costs += CONFIG.hidden_place_cost * _count_covered(centres, half, places)
            costs += CONFIG.hidden_path_cost * (_count_covered(centres, half, path) > 0)
            costs += CONFIG.crossing_cost * (_count_covered(centres, half, lines) > 0)
            for other_centre, other_half in boxes:
                overlaps = (np.abs(centres - other_centre) < half + other_half).all(axis=1)
                under_other = (np.abs(own_lines - other_centre) < other_half).all(axis=2)
                crosses = np.asarray(under_other).any(axis=1)
                costs += CONFIG.overlap_cost * overlaps + CONFIG.crossing_cost * crosses

            best = costs.argmin()
            annotation.xy = tuple(anchors[best])
            annotation.xyann = tuple(offsets[best])
            boxes.append((centres[best], half))
            lines = np.vstack([lines, own_lines[best]])


def _candidates() -> tuple[Floats, Floats]:
    """Return the positions that a label tries: unit vectors, (n, 2), and gaps in points, (n,)."""
    around = np.linspace(0, 2 * np.pi, CONFIG.directions, endpoint=False)
    angles = np.tile(around, len(CONFIG.gaps_points))
    gaps = np.repeat(np.array(CONFIG.gaps_points, float), CONFIG.directions)
    return np.column_stack([np.cos(angles), np.sin(angles)]), gaps


def _count_covered(centres: Floats, half: Floats, spots: Floats) -> Ints:
    """Return how many of the `spots`, (spots, 2), lie in each box: shape (boxes,).

    The boxes have the `centres`, (boxes, 2), and all have the same `half` width and height, (2,).
    """
    is_inside = (np.abs(centres[:, np.newaxis] - spots) < half).all(axis=2)
    return np.asarray(is_inside.sum(axis=1))


def _evenly_sampled(path: Floats, samples: int = 200) -> Floats:
    """Return `samples` evenly spaced spots along a `path`. Both are rows of x and y."""
    steps = np.linalg.norm(np.diff(path, axis=0, prepend=path[:1]), axis=1)
    travelled = np.cumsum(steps)
    wanted = np.linspace(0, travelled[-1], samples)
    return np.column_stack([np.interp(wanted, travelled, column) for column in path.T])
