"""What all plots share: their look, and how they are saved."""

import base64
import io
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lexcore.experiments.registry import experiment_of
from lexcore.io.output import PathLike, check_picture, replacing
from lexcore.plotting.figures import NotebookFigure, shortened
from lexcore.result import Condition, Result

Colour = tuple[float, float, float, float]

INK = "#155e75"
PHOTO_DPI = 170
PNG_COMPRESSION = 3
"""Of zlib's nine levels. Its default takes far longer, for a file that is hardly smaller."""
NOT_IN_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")


class Plot(NamedTuple):
    """A figure as a page shows it."""

    title: str
    figure: Figure
    caption: str = ""


def new_figure(width: float, height: float) -> Figure:
    """Return an empty figure, `width` by `height` inches, which needs neither screen nor pyplot."""
    return NotebookFigure(figsize=(width, height), dpi=110, layout="constrained")


def laid_out(figure: Figure) -> Figure:
    """Fix a figure's layout and return it, which spares `savefig` a dry run of the drawing."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    return figure


def picture_of(result: Result) -> Figure:
    """Draw the figure that stands for a whole run, from the conditions in its `result`.

    The registry of experiments names the function that draws it. For an experiment without one,
    such as a sweep, it is the plot of the main measure.
    """
    if not experiment_of(result).picture:
        return result.plot()
    draw: Callable[..., Figure] = experiment_of(result).function("picture", "lexcore.report.plots")
    return draw(*result.conditions)


def colours(count: int) -> list[Colour]:
    """Return `count` colours that are easy to tell apart.

    Each is red, green, blue and alpha, from 0 to 1. The first ten are strong and the next ten pale.
    More than twenty are spread over a spectrum.
    """
    if count > 20:
        return [colormaps["turbo"](number / (count - 1)) for number in range(count)]
    return [colormaps["tab20"](2 * (number % 10) + number // 10) for number in range(count)]


def legend_below(axes: Axes) -> None:
    """Put the legend below the axes, in as many columns as its labels allow."""
    columns = 2 if max(map(len, axes.get_legend_handles_labels()[1]), default=0) > 8 else 6
    legend = axes.legend(fontsize="small", frameon=False, ncols=columns, loc="upper center")
    legend.set_bbox_to_anchor((0.5, -0.16))


def draw_walls(axes: Axes, condition: Condition) -> None:
    """Draw a dot at each point of a wall that the robot saw, if the condition has them.

    The `condition` is a run's outcome for one choice of settings. Its array "walls" has shape
    (points, 2): x and y in metres.
    """
    if "walls" in condition.arrays:
        x, y = condition.arrays["walls"].values.T
        axes.plot(
            x, y, "s", color="0.45", markersize=1.5, markeredgewidth=0, zorder=0, rasterized=True
        )


def save_figure(figure: Figure, path: PathLike, force: bool = False, title: str = "") -> None:
    """Write a figure to a .png, .svg or .pdf file, with any `title` above it.

    Any other ending is refused, as is a file that exists, unless `force` is true. The title is
    taken off the figure again afterwards.
    """
    check_picture(path, force)
    above = figure.text(0.5, 1, shortened(title, 100), ha="center", va="bottom", parse_math=False)
    above.set_in_layout(False)
    parts = [above, *figure.get_default_bbox_extra_artists()]
    options: dict[str, Any] = {"bbox_inches": "tight", "bbox_extra_artists": parts} if title else {}
    if Path(path).suffix.lower() == ".png":
        options["pil_kwargs"] = {"compress_level": PNG_COMPRESSION}
    try:
        with replacing(path, force) as temporary:
            figure.savefig(temporary, **options)
    finally:
        above.remove()


def data_url(figure: Figure) -> str:
    """Return a figure as a data URL for an <img>: SVG if it has only lines, and otherwise WebP."""
    file = io.BytesIO()
    if any(
        axes.images or any(a.get_rasterized() for a in axes.get_children()) for axes in figure.axes
    ):
        figure.savefig(file, format="webp", dpi=PHOTO_DPI, pil_kwargs={"quality": 85, "method": 2})
        kind, content = "webp", file.getvalue()
    else:
        # The browser draws the text, so it needs no glyph from Matplotlib's font.
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
            figure.savefig(file, format="svg", metadata=blank)
        kind, content = "svg+xml", NOT_IN_XML.sub(b" ", file.getvalue())
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
