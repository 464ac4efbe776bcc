"""A robot's own map: an occupancy grid of log-odds (Moravec and Elfes, 1985).

A cell's number in `log_odds` rises with each echo from it, and falls with each beam that passes
through it. Two more layers say how far each cell is from the nearest obstacle. One counts every
obstacle, and is what the robot drives by. The other leaves out furniture, which may stand elsewhere
tomorrow, and is what a route is told by. The layer `marks` has a few bits for each cell, of
which `FURNITURE` says that it is furniture.

All layers are (SIDE, SIDE) bytes, indexed [x, y], and the robot starts in the middle. Places (x, y)
are in metres from there, and (i, j) are the numbers of a cell.
"""

import math
import mmap

import numpy as np

from lexcore._utils.arrays import Array, Floats, Floats32, Ints
from lexcore._utils.jit import kernel

CELL = 0.05
"""Metres along the side of a cell."""
SIDE = 4864
"""Cells along the side of the grid. Only the memory of those that are touched is used."""
RANGE = 105.0
"""Metres from the start, in x and in y, within which a robot and all that it sees fit the grid."""
SIGHT = 12.0
"""Metres beyond which nothing is drawn."""
ALONG_BEAM = CELL * np.arange(int(SIGHT / CELL))
"""The metres from a beam's origin at which it is drawn."""

OCCUPIED = 4
"""A cell with these log-odds or more is occupied. Below 0 it is free, and otherwise unknown."""
LIKELY_WALL = 3
"""A cell with these log-odds ends a line of sight, but is not yet an obstacle."""
SCAN_HIT, SCAN_PASS = 4, -1
"""What a scanner's beam adds to the cell in which it ends, and to those that it passes."""
LEAST_ODDS, MOST_ODDS = -2, 14
"""The limits of a cell's log-odds, so that the map can follow a world that changes."""

MAX_CLEARANCE = 15
"""Cells. A clearance is stored as the square of so many cells at most, which fits a byte."""
SURVEY = 64
"""Cells to each side of the robot, within which clearances are kept up to date."""
FURNITURE_CELLS = 16
"""A free-standing thing of up to so many cells across is furniture."""
FURNITURE_FREE_SHARE = 0.55
"""It stands free if this share of a frame around it is floor. Behind a piece of wall, none is."""
LISTED, VISITED, FURNITURE, TOO_LARGE = 1, 2, 4, 8
"""The bits of a cell's marks: it is in the list of hits; a flood fill has been here; it is part of
a piece of furniture; and a flood fill has found it part of something too large to be one."""
MAX_HITS = 1 << 20


class Grid:
    """The layers of a robot's map. Unless it `finds_furniture`, all that is occupied is wall."""

    def __init__(self, finds_furniture: bool) -> None:
        self.log_odds = _layer(np.int8)
        self.marks = _layer(np.uint8)
        self.clearance = _layer(np.uint8)
        """Squared cells to the nearest obstacle. It is 0 where the robot has never been near."""
        self.wall_clearance = self.clearance
        """The same, without furniture."""
        if finds_furniture:
            self.wall_clearance = _layer(np.uint8)
        self._hits, self._hit_count = np.empty((MAX_HITS, 2), np.int32), 0

    def draw_scan(self, rays: Floats, ranges: Floats32) -> None:
        """Draw a scanner's `ranges`, which are (beams,) metres, into the grid.

        `rays` is (beams, 4): each beam's origin on the grid, and its unit vector.
        """
        layers = (self.log_odds, self.marks)
        self._hit_count = _draw_scan(*layers, rays, ranges, self._hits, self._hit_count)

    def find_furniture(self, x: float, y: float) -> None:
        """Mark the furniture within sight of (x, y), in metres."""
        if self.wall_clearance is not self.clearance:
            _mark_furniture(self.log_odds, self.marks, self._hits[: self._hit_count], x, y)

    def survey(self, x: float, y: float) -> None:
        """Bring both clearance layers up to date around (x, y), in metres."""
        _survey(self.log_odds, self.marks, 0, x, y, self.clearance)
        if self.wall_clearance is not self.clearance:
            _survey(self.log_odds, self.marks, FURNITURE, x, y, self.wall_clearance)


def _layer(dtype: type) -> Array:
    """Return (SIDE, SIDE) zero bytes, of which only the pages that are touched take memory.

    `np.zeros` of this size is often given used memory, and then has to clear all of it.
    """
    pages = mmap.mmap(-1, SIDE * SIDE, access=mmap.ACCESS_COPY)
    return np.frombuffer(pages, dtype).reshape(SIDE, SIDE)


def squared_cells(metres: float) -> int:
    """Convert a distance in metres to the unit of the clearance layers: cells, squared."""
    return math.ceil(min(metres / CELL, MAX_CLEARANCE) ** 2 - 1e-6)


@kernel(forceinline=True)
def index(metres: float) -> int:
    """Return the number of the cell in which an x or a y, in metres, lies."""
    # Most processors can convert a float quickly only to a signed number of 32 bits.
    return np.uintp(np.int32(metres * (1 / CELL) + SIDE / 2))  # type: ignore[return-value]


@kernel(forceinline=True)
def middle(cell: int) -> float:
    """Return the x or y, in metres, of the middle of the cell with this number."""
    return (cell + 0.5 - SIDE / 2) * CELL


@kernel()
def least_clearance(clearance: Array, x: float, y: float, to_x: float, to_y: float) -> int:
    """Return the least value of a clearance layer on the line from (x, y) to (to_x, to_y).

    The ends are in metres. The result is in squared cells, and 0 means that the line is blocked.
    """
    steps, least = 1 + int(math.hypot(to_x - x, to_y - y) / (0.7 * CELL)), 255
    for step in range(steps + 1):
        share = step / steps
        value = clearance[index(x + share * (to_x - x)), index(y + share * (to_y - y))]
        least = min(least, value)
    return least


@kernel()
def _draw_scan(
    log_odds: Array, marks: Array, rays: Floats, ranges: Floats32, hits: Ints, count: int
) -> int:
    """Lower the log-odds along each beam, raise them at its end, and return the new `count`.

    `rays` is (beams, 4), origins and unit vectors on the grid, and `ranges` are metres. `hits` is
    (n, 2), and its first `count` rows list the cells that have ever been hit. New ones are added.

    A beam with no return draws nothing, since a dark wall gives none either.
    """
    all_odds, passed = log_odds.reshape(SIDE * SIDE), np.empty(len(ALONG_BEAM), np.uint32)
    for beam in range(len(ranges)):
        if 0 < ranges[beam] <= SIGHT:
            x, y, east, north = rays[beam, 0], rays[beam, 1], rays[beam, 2], rays[beam, 3]
            # Stop short, or a beam that grazes a wall would rub it out.
            steps = int((0.97 * ranges[beam] - CELL) / CELL)
            # In a loop of their own, the cells are worked out several at a time.
            for step in range(steps):
                i, j = index(x + ALONG_BEAM[step] * east), index(y + ALONG_BEAM[step] * north)
                passed[step] = i * np.uintp(SIDE) + j
            for step in range(steps):
                all_odds[passed[step]] = max(all_odds[passed[step]] + SCAN_PASS, LEAST_ODDS)
    # Hits come last, so that a chair's thin leg outweighs the beams that passed beside it.
    for beam in range(len(ranges)):
        if 0 < ranges[beam] <= SIGHT:
            i = index(rays[beam, 0] + ranges[beam] * rays[beam, 2])
            j = index(rays[beam, 1] + ranges[beam] * rays[beam, 3])
            log_odds[i, j] = min(max(log_odds[i, j], 0) + SCAN_HIT, MOST_ODDS)
            if not marks[i, j] & LISTED and count < len(hits):
                marks[i, j] |= LISTED
                hits[count, 0], hits[count, 1] = i, j
                count += 1
    return count


@kernel()
def _mark_furniture(log_odds: Array, marks: Array, hits: Ints, x: float, y: float) -> None:
    """Flood-fill each connected set of occupied cells, and mark those that are furniture.

    `hits` is (n, 2): the cells that beams have hit. Only those within sight of (x, y), in metres,
    start a fill. The result goes into the `FURNITURE` bit of `marks`.
    """
    queue, length = np.empty((len(hits), 2), np.int32), 0
    here_i, here_j, sight = int(index(x)), int(index(y)), SIGHT / CELL
    for n in range(len(hits)):
        i, j = hits[n, 0], hits[n, 1]
        is_near = abs(i - here_i) < sight and abs(j - here_j) < sight
        if not is_near or log_odds[i, j] < OCCUPIED or marks[i, j] & VISITED:
            continue
        first = length
        length, is_whole = _flood(log_odds, marks, i, j, queue, length)
        kind = TOO_LARGE
        if is_whole:
            kind = FURNITURE * _stands_free(log_odds, queue[first:length])
        for cell in range(first, length):
            marks[queue[cell, 0], queue[cell, 1]] = LISTED | VISITED | kind
    for cell in range(length):
        marks[queue[cell, 0], queue[cell, 1]] &= LISTED | FURNITURE


@kernel(forceinline=True)
def _flood(
    log_odds: Array, marks: Array, i: int, j: int, queue: Ints, length: int
) -> tuple[int, bool]:
    """Append to `queue` the occupied cells joined to cell (i, j), and mark them `VISITED`.

    `queue` is (n, 2), with `length` rows in use. Returns its new length, and whether the fill is
    whole. It stops early at a cell that is marked `TOO_LARGE`, or that is further from (i, j) than
    furniture reaches. So most cells of a long wall take only one step.
    """
    done = length
    queue[length, 0], queue[length, 1] = i, j
    marks[i, j] |= VISITED
    length += 1
    while done < length:
        at_i, at_j = queue[done, 0], queue[done, 1]
        marks_around = 0
        for near_i in range(at_i - 1, at_i + 2):
            for near_j in range(at_j - 1, at_j + 2):
                marks_around |= marks[np.uintp(near_i), np.uintp(near_j)]
        if marks_around & TOO_LARGE or max(abs(at_i - i), abs(at_j - j)) > FURNITURE_CELLS:
            return length, False
        for near_i in range(at_i - 1, at_i + 2):
            for near_j in range(at_j - 1, at_j + 2):
                cell = np.uintp(near_i), np.uintp(near_j)
                if log_odds[cell] >= OCCUPIED and marks[cell] & (LISTED | VISITED) == LISTED:
                    marks[cell] |= VISITED
                    queue[length, 0], queue[length, 1] = near_i, near_j
                    length += 1
        done += 1
    return length, True


@kernel()
def _stands_free(log_odds: Array, cells: Ints) -> bool:
    """Whether these cells, (cells, 2), are few enough across and have floor around them."""
    west, east, south, north = cells[0, 0], cells[0, 0], cells[0, 1], cells[0, 1]
    for n in range(len(cells)):
        west, east = min(west, cells[n, 0]), max(east, cells[n, 0])
        south, north = min(south, cells[n, 1]), max(north, cells[n, 1])
        if max(east - west, north - south) > FURNITURE_CELLS:
            return False
    west, east, south, north = west - 2, east + 2, south - 2, north + 2
    free = 0
    for i in range(west, east):
        free += (log_odds[i, south] < 0) + (log_odds[i + 1, north] < 0)
    for j in range(south, north):
        free += (log_odds[east, j] < 0) + (log_odds[west, j + 1] < 0)
    frame_cells: int = 2 * (east - west + north - south)
    return free > FURNITURE_FREE_SHARE * frame_cells


@kernel()
def _survey(
    log_odds: Array, marks: Array, ignored: int, x: float, y: float, clearance: Array
) -> None:
    """Write the squared cells to the nearest obstacle into `clearance`, near (x, y) metres.

    This is the Euclidean distance transform, taken along one axis after the other. Cells whose
    `marks` have the `ignored` bit are no obstacles.
    """
    size = 2 * (SURVEY + MAX_CLEARANCE + 1)
    west, south = int(index(x)) - size // 2, int(index(y)) - size // 2

    # The cells to the nearest obstacle along x.
    along = np.empty((size, size), np.uint8)
    for i in range(size):
        odds, marked = log_odds[west + i, south:], marks[west + i, south:]
        row = along[i]
        for j in range(size):
            is_obstacle = (odds[j] >= OCCUPIED) & (marked[j] & ignored == 0)
            row[j] = 0 if is_obstacle else MAX_CLEARANCE
    for i in range(1, size):
        row, before = along[i], along[i - 1]
        for j in range(size):
            row[j] = min(row[j], np.uint8(before[j] + 1))
    for i in range(size - 2, -1, -1):
        row, after = along[i], along[i + 1]
        for j in range(size):
            row[j] = min(row[j], np.uint8(after[j] + 1))

    # The least of (their square + the square of a shift along y), over all shifts. The rows are
    # taken as one long row, which is quick. Only their margins get mixed up by that.
    margin = MAX_CLEARANCE + 1
    squares = along.reshape(size * size)
    for n in range(len(squares)):
        squares[n] *= squares[n]
    first, last = margin * size, (size - margin) * size
    least = squares[first:last].copy()
    for shift in range(1, MAX_CLEARANCE):
        to_south, to_north = squares[first - shift :], squares[first + shift :]
        price = np.uint8(shift * shift)
        most = np.uint8(MAX_CLEARANCE**2 - price)  # So that the sum fits a byte.
        for n in range(len(least)):
            nearer = min(to_south[n], to_north[n], most)
            least[n] = min(least[n], np.uint8(nearer + price))

    for i in range(2 * SURVEY):
        row, out = least[i * size + margin :], clearance[west + margin + i, south + margin :]
        for j in range(2 * SURVEY):
            out[j] = row[j]
