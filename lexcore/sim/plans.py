"""Floor plans: ROS maps, or drawings in text with one character for each square cell.

    ; A comment.
    cell = 0.4
    ########
    #R...o.#
    ########

The origin is the drawing's lower left corner. All that lies outside the drawing is wall, and so
are the spaces around a building.
"""

import logging
import math
import re
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np

from lexcore._ext.robots.rays import CELLS
from lexcore._utils.arrays import Array, Bools
from lexcore.errors import LexcoreError
from lexcore.io import ros_maps
from lexcore.io.output import PathLike
from lexcore.io.text import read_text
from lexcore.motion.poses import compose

log = logging.getLogger(__name__)

FLOOR, WALL, POST = CELLS
KINDS = {".": FLOOR, " ": FLOOR, "R": FLOOR, "#": WALL, "o": POST}
BUILT_IN = ("office", "laboratory", "wings")
DEFAULT_CELL_METRES = 0.4
FINEST_CELL_METRES = 0.05
MAX_CELLS = 1000
"""The most cells along a side of a drawing."""
MAX_METRES = 200
"""The longest side of any plan."""
MAX_BYTES = 4 << 20
"""The largest file of a drawing."""
WIDEST_DOOR_METRES = 2.0
"""A gap in an outer wall that is no wider than this still parts indoors from outdoors."""
MIN_INDOORS_SHARE = 0.2
"""Walls are a building's if they enclose this share of the rectangle around them."""


@dataclass(frozen=True, eq=False)
class FloorPlan:
    """A building as a grid of square cells, each of which is floor, wall or a post."""

    name: str
    cells: Array
    """FLOOR, WALL or POST, indexed [x, y]."""
    cell: float
    """Metres."""
    start: tuple[float, float] | None
    """Where the drawing puts the robot."""
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """The pose of the cells' lower left corner, in the frame of the map that they came from."""


def load_plan(plan: PathLike) -> FloorPlan:
    r"""Read a floor plan.

    Parameters
    ----------
    plan : str or Path
        "office", "laboratory", "wings", or the path of a drawing in text or a ROS map's YAML.

    Returns
    -------
    FloorPlan
        Its `cells` have the shape (x, y), and each is `cell` metres across.

    Examples
    --------
    >>> from pathlib import Path
    >>> from lexcore.sim.plans import load_plan
    >>> _ = Path("hall.txt").write_text("cell = 1\n#####\n#R..#\n#####\n")
    >>> hall = load_plan("hall.txt")
    >>> hall.cells.shape, hall.start
    ((5, 3), (1.5, 1.5))
    """
    if plan in BUILT_IN:
        return parse_plan(files("lexcore.datasets").joinpath(f"{plan}.txt").read_text(), str(plan))
    path = Path(plan)
    if not path.is_file():
        raise LexcoreError(f"no floor plan {str(plan)!r}: name a file, or {', '.join(BUILT_IN)}")
    if path.suffix.lower() in ros_maps.SUFFIXES:
        return plan_of(ros_maps.read_ros_map(path), path.name)
    if path.suffix.lower() in (".pgm", ".png"):
        raise LexcoreError(f"{path} is an image, which has no scale: name its ROS map's .yaml")
    return parse_plan(read_text(path, MAX_BYTES, "a floor plan"), path.name)


def plan_of(grid: ros_maps.Occupancy, name: str) -> FloorPlan:
    """Convert a ROS map to a floor plan, cropped to its floor.

    `grid` has free, occupied and unknown `cells`, each `cell` metres across, and `name` is for
    messages. What is unknown becomes wall, but for the specks that lie between one beam and the
    next. Cells finer than `FINEST_CELL_METRES` are joined, and a free margin around a building
    becomes wall. A map with no floor, or with one over `MAX_METRES` a side, is refused.
    """
    from scipy import ndimage

    floors = ndimage.find_objects((grid.cells == ros_maps.FREE).view(np.uint8))
    if not floors:
        raise LexcoreError(f"{name} has no free floor; if its image is dark, set negate: 1")
    cells = grid.cells[floors[0]]
    if max(cells.shape) * grid.cell > MAX_METRES:
        raise LexcoreError(f"{name} is over the limit: its floor may be {MAX_METRES} m a side")
    free = cells == ros_maps.FREE
    free |= ndimage.binary_closing(free, np.ones((3, 3), bool)) & (cells == ros_maps.UNKNOWN)
    joined = math.ceil(FINEST_CELL_METRES / grid.cell - 1e-3)
    for axis in (0, 1):
        free = np.logical_and.reduceat(free, np.arange(0, free.shape[axis], joined), axis)
    if _has_free_margin(grid.cells):
        free = _indoors(free, joined * grid.cell, name)
    corner = np.array([*(side.start * grid.cell for side in floors[0]), 0])
    x, y, yaw = compose(np.array(grid.origin), corner).tolist()
    kinds = np.ascontiguousarray(np.where(free, FLOOR, WALL), np.uint8)
    return FloorPlan(name, kinds, joined * grid.cell, None, (x, y, yaw))


def _has_free_margin(cells: Array) -> bool:
    """Whether most of the image's edge is free: true of a drawing, but not of a robot's own map.

    `cells` are those of a ROS map, indexed [x, y].
    """
    edge = np.concatenate([cells[0], cells[-1], cells[:, 0], cells[:, -1]])
    return bool(np.mean(edge == ros_maps.FREE) > 0.5)


def _indoors(free: Bools, cell: float, name: str) -> Bools:
    """Return the mask `free` without the cells outside the building, if there is a building.

    Outdoors is all that a ball, too wide for any door, can touch when it rolls in from outside.
    `free` marks the free cells, which are `cell` metres across. `name` is the map's, for a note.
    """
    from scipy import ndimage

    radius = WIDEST_DOOR_METRES / 2 / cell
    margin = math.ceil(radius) + 1
    padded = np.pad(free, margin, constant_values=True)
    spaces, _ = ndimage.label(ndimage.distance_transform_edt(padded) > radius)
    from_ball = np.asarray(ndimage.distance_transform_edt(spaces != spaces[0, 0]))
    indoors: Bools = free & (from_ball[margin:-margin, margin:-margin] > radius)
    walls = ndimage.find_objects((~free).view(np.uint8))
    if not walls or indoors[walls[0]].mean() < MIN_INDOORS_SHARE:
        return free
    log.info("%s: the robot stays indoors, and off the free margin around the building", name)
    return indoors


def parse_plan(text: str, name: str = "the plan") -> FloorPlan:
    """Read a floor plan from the text of a drawing. Errors call it `name`.

    A drawing with more than one robot, or with no floor indoors, is refused.
    """
    drawing, cell = _drawing(text, name)
    cells = np.select([drawing == key for key in KINDS], list(KINDS.values()))
    spaces = drawing == " "
    if spaces.any():
        from scipy import ndimage  # Slow to load, and most drawings do without it.

        outdoors = ~ndimage.binary_fill_holes(~spaces & (drawing != "R"))
        cells[outdoors & spaces] = WALL
        if outdoors.any() and (cells[drawing != "R"] != FLOOR).all():
            raise LexcoreError(
                f"{name} has no floor indoors: close its walls, or draw floor with dots"
            )
    starts = [(x, y) for x, y in ((np.argwhere(drawing == "R") + 0.5) * cell).tolist()]
    if len(starts) > 1:
        raise LexcoreError(f"{name} has {len(starts)} robots (R); keep one")
    return FloorPlan(name, np.ascontiguousarray(cells, np.uint8), cell, next(iter(starts), None))


def _drawing(text: str, name: str) -> tuple[Array, float]:
    """Parse the `text` of a plan into its characters, indexed [x, y], and the metres of a cell.

    An unknown character, an empty row, no drawing at all or one over the limits raises an error,
    which calls the plan `name`.
    """
    rows: list[str] = []
    cell, blank = DEFAULT_CELL_METRES, 0
    for number, typed in enumerate(text.replace("\xa0", " ").splitlines(), 1):
        line = typed.partition(";")[0].rstrip()
        if size := re.fullmatch(r"\s*cell\s*[=:]?\s*(.*?)\s*m?", line, re.IGNORECASE):
            cell = _cell_size(size[1], f"{name}, line {number}")
        elif strange := [character for character in line if character not in KINDS]:
            raise LexcoreError(
                f"{name}, line {number}: {strange[0]!r} is not part of a floor plan; draw with "
                "# (wall), . or space (floor), o (post) and R (robot), and put ; before a comment"
            )
        elif line:
            if rows and blank:
                raise LexcoreError(f"{name}, line {blank}: a row is empty; delete it, or draw it")
            rows.append(line)
            blank = 0
        elif not typed.strip():
            blank = number
    if not rows:
        raise LexcoreError(f"{name} has no drawing in it")
    width = max(map(len, rows))
    side = max(width, len(rows))
    if side > MAX_CELLS or side * cell > MAX_METRES:
        raise LexcoreError(f"{name} is over the limit: {MAX_CELLS} cells or {MAX_METRES} m a side")
    return np.array([list(row.ljust(width)) for row in reversed(rows)]).T, cell


def _cell_size(text: str, where: str) -> float:
    """Return the metres of a cell's side from `text`, or raise an error that begins with
    `where`."""
    if not re.fullmatch(r"\d*\.?\d+", text) or not FINEST_CELL_METRES <= float(text) <= 10:
        raise LexcoreError(f"{where}: cell must be 0.05 to 10 metres, such as 0.4, not {text!r}")
    return float(text)
