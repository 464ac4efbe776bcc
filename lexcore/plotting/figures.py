"""Figures that show in a notebook and print well, and how their axes are labelled."""

import io
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

PRINT_DPI = 300


class NotebookFigure(Figure):
    """A figure that shows itself in Jupyter, which draws a plain one only after pyplot is used."""

    def _repr_png_(self) -> bytes:
        """Return the figure as the bytes of a PNG image. Jupyter calls this to show it."""
        file = io.BytesIO()
        Figure.savefig(self, file, format="png")
        return file.getvalue()


class PaperFigure(NotebookFigure):
    """A figure whose saved files suit a publisher."""

    def savefig(self, fname: Any, **options: Any) -> None:
        """Save it sharp enough to print, and without the Type 3 fonts that publishers refuse.

        `fname` is a path or an open file. It and the `options` go to Matplotlib's `savefig`.
        """
        with rc_context({"pdf.fonttype": 42, "ps.fonttype": 42, "savefig.dpi": PRINT_DPI}):
            super().savefig(fname, **options)


def count_along(axes: Axes, what: str) -> None:
    """Make the x axis count whole things, such as games, and label it with the text `what`.

    Large numbers are abbreviated, as in 10k. The top and right edges of the frame are removed.
    """
    axes.set_xlabel(what, parse_math=False)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)


def as_percentages(axis: Axis) -> None:
    """Label an axis of shares, from 0 to 1, in percent."""
    axis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):zg}%")


def shortened(name: str, most: int) -> str:
    """Return `name` in at most `most` characters, with "…" for its middle if it is too long.

    Line ends and other unprintable characters become spaces.
    """
    text = "".join(each if each.isprintable() else " " for each in name)
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"
