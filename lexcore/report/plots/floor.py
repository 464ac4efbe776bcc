"""A map: the walls, and the path between them.

The `condition` is the stored outcome of mapping one recording. Among its `arrays`, "map/cells" is
the occupancy grid, indexed by x and then y, "map/cell" is a cell's width in metres, and
"map/origin" is the pose of the grid's lower left corner. "map/path" and "map/odometry" are the
corrected and the logged poses, of shape (rows, 3): x and y in metres, and the heading in radians.
"""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lexcore.io.ros_maps import FREE, UNKNOWN
from lexcore.report.plots.style import new_figure
from lexcore.result import Condition

PATH_COLOUR, ODOMETRY_COLOUR = "#d1495b", "#00798c"


def map_figure(condition: Condition) -> Figure:
    """Return a figure of the map, beside the uncorrected odometry's path if that was stored."""
    odometry = condition.arrays.get("map/odometry")
    figure = new_figure(11 if odometry else 8, 7)
    grid = figure.add_gridspec(1, 2 if odometry else 1, width_ratios=[8, 3] if odometry else [1])
    draw_map(figure.add_subplot(grid[0]), condition)
    if odometry:
        axes = figure.add_subplot(grid[1])
        axes.plot(*odometry.values[:, :2].T, color=ODOMETRY_COLOUR, linewidth=0.7)
        axes.set(title="as logged", xlabel="m", aspect="equal")
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def draw_map(axes: Axes, condition: Condition) -> None:
    """Draw a run's occupancy grid, in metres, with the robot's corrected path over it.

    The title gives the path's length, or warns that the map failed its own checks.
    """
    cells, cell, origin, path = (
        condition.arrays[f"map/{name}"].values for name in ("cells", "cell", "origin", "path")
    )
    (left, bottom), (right, top) = origin[:2], origin[:2] + cell * np.array(cells.shape)
    extent = (left, right, bottom, top)
    axes.imshow(cells.T, "gray", vmin=0, vmax=FREE, origin="lower", extent=extent)
    axes.plot(*path[:, :2].T, color=PATH_COLOUR, linewidth=0.7)
    axes.plot(*path[0, :2], "o", color=PATH_COLOUR)
    axes.set(xlabel="m", ylabel="m", facecolor=str(UNKNOWN / FREE))
    axes.set_aspect("equal", "datalim")
    axes.autoscale()
    if condition["trusted"].mean:
        axes.set_title(f"walls, and {condition['path_metres'].mean:,.0f} m of path from the dot")
    else:
        axes.set_title("This map cannot be trusted", color=PATH_COLOUR, fontweight="bold")
