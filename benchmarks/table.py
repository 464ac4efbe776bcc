"""The races as a Markdown table and as a picture, and their place in the manual."""

import math
import platform
import re
import shutil
from importlib.metadata import version
from pathlib import Path

from cpuinfo import get_cpu_info
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

HEADINGS = ["work", "lexcore", "best outside peer", "baseline", "quality, in the same order"]
LIBRARIES = ["numpy", "numba", "pandas", "mesa", "sparse-som", "xpysom", "minisom", "small-gicp"]
LIBRARIES += ["mcap", "rosbags"]
LOOKS = {
    True: {"color": "#0072b2", "marker": "o", "label": "best outside peer"},
    False: {"color": "#d55e00", "marker": "s", "label": "baseline"},
}
"""By whether the rival is an outside peer."""
MANUAL_TABLE = re.compile(r"(?<=<!-- table -->\n).*?(?=<!-- end of table -->)", re.DOTALL)


def figures(number):
    """To three significant figures, with no exponent."""
    return f"{float(f'{number:.3g}'):,.12g}"


def times(ratio):
    """Rounded down, so that a near miss never reads as its target."""
    last_digit = 10.0 ** (math.floor(math.log10(ratio)) - 2)
    return f"{figures(math.floor(ratio / last_digit) * last_digit)}×"


def duration(seconds):
    return f"{figures(seconds)} s" if seconds >= 1 else f"{figures(seconds * 1000)} ms"


def markdown(rows):
    lines = [HEADINGS, ["---"] * len(HEADINGS), *map(_cells, rows)]
    table = "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    processor = get_cpu_info().get("brand_raw", platform.machine())
    machine = f"{processor}, {platform.system()} and Python {platform.python_version()}"
    return f"{table}\nMeasured with {machine}; {libraries}.\n"


def _cells(row):
    qualities = " / ".join(figures(each.quality) for each in (row.ours, *row.shown()))
    return [
        row.work,
        duration(row.ours.seconds),
        _rival_cell(row, row.best(outside=True)),
        _rival_cell(row, row.best(outside=False)),
        f"{row.quality}: {qualities}",
    ]


def _rival_cell(row, rival):
    if rival is None:
        return "-"
    cell = f"**{times(row.ratio(rival))}** {rival.entrant.name}"
    if rival.entrant.target is not None:
        missed = ", MISSED" if row.misses(rival) else ""
        cell += f" (target {figures(rival.entrant.target)}×{missed})"
    return cell


def picture(rows):
    """A line for each race that has a rival, with each ratio as a dot and its target as a tick."""
    rows = [row for row in rows if row.rivals]
    figure = Figure(figsize=(12, 1.3 + 0.42 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for line, row in enumerate(rows):
        for place, rival in enumerate(row.shown()):
            height = line + 0.4 * (place - (len(row.shown()) - 1) / 2)
            _draw_ratio(axes, height, row, rival)
        if line % 2:
            axes.axhspan(line - 0.5, line + 0.5, color="0.95", zorder=0)
    axes.axvline(1, color="0.3", linewidth=1)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{figures(ratio)}×"))
    axes.set_xlim(right=8 * axes.get_xlim()[1])  # Room for the last name.
    axes.set_yticks(range(len(rows)), [row.work.replace("`", "") for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.tick_params(left=False)
    axes.set_xlabel("How many times as fast lexcore is")
    axes.spines[["top", "right", "left"]].set_visible(False)
    keys = [
        *LOOKS.values(),
        {"color": "0.2", "marker": "|", "markersize": 10, "label": "target"},
        {"color": "0.2", "marker": "o", "markerfacecolor": "white", "label": "target missed"},
    ]
    handles = [Line2D([], [], linestyle="", **key) for key in keys]
    figure.legend(handles=handles, loc="outside upper right", ncols=len(keys), frameon=False)
    return figure


def _draw_ratio(axes, height, row, rival):
    look, ratio, target = LOOKS[rival.entrant.outside], row.ratio(rival), rival.entrant.target
    colour = look["color"]
    axes.plot([1, ratio], [height, height], color=colour, linewidth=1, alpha=0.5)
    axes.plot(ratio, height, markerfacecolor="white" if row.misses(rival) else colour, **look)
    if target is not None:
        axes.plot(target, height, "|", color="0.2", markersize=10)
    axes.annotate(
        f"{times(ratio)} {rival.entrant.name}",
        (max(ratio, target or 0, 1), height),
        xytext=(7, 0),
        textcoords="offset points",
        verticalalignment="center",
        fontsize="small",
    )


def publish(folder: Path, manual: Path):
    """Put the table and the picture that are in `folder` into this page of the manual."""
    table = (folder / "table.md").read_text(encoding="utf-8")
    page, found = MANUAL_TABLE.subn(lambda _: table, manual.read_text(encoding="utf-8"))
    if found != 1:
        raise ValueError(f"{manual} has no marked place for the table")
    manual.write_text(page, encoding="utf-8")
    shutil.copy(folder / "table.png", manual.with_suffix(".png"))
