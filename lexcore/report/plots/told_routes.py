"""A told route: both robots' tracks on the floor, and the sentence with a picture of each word.

The `condition` is the outcome of a run of `guide`, in which a leader tells routes and a follower
drives them. Each trial is one route, and `number` counts them from 0. Its `measures` have a value
for each route, and its `arrays` hold a few routes under "told/NUMBER/": both tracks, the sentence's
"words", and its "landmarks", which is -1 for a turn and otherwise the word's number. "places" has
the x and y, in metres, that each landmark word describes. A control is the same route driven with
something else in place of the landmark words. A landmark word is one that the robots coined for how
a place looks. A `Plot` is a figure with its title and caption.
"""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Circle

from lexcore._utils.arrays import Floats
from lexcore.experiments.guiding.outcomes import ARRIVED
from lexcore.navigation.sentences import EIGHTH, TURNS
from lexcore.plotting.figures import as_percentages
from lexcore.plotting.glossary import percent
from lexcore.report.plots.labels import Label, add_labels
from lexcore.report.plots.landmarks import CARD_METRES, SOLID, draw_landmark
from lexcore.report.plots.style import INK, Plot, new_figure
from lexcore.result import Condition

LEADER, FOLLOWER, FURNITURE = INK, "#e8590c", "#e3d3b6"
CONTROLS = {
    "arrived": "told in words",
    "shuffled_arrived": "words shuffled",
    "constant_arrived": "one constant word",
    "distance_arrived": "told distances",
}
EIGHTHS = {word: eighths for eighths, word in TURNS.items()}
"""Each turn word's angle, in eighths of a circle to the left."""
WORDS_IN_A_LINE = 11
WORD_PITCH = 1.12
"""The distance from one word of a sentence to the next, in widths of a word's picture."""
LINE_PITCH = 2.6
"""The distance from one line of words to the next, in widths of a word's picture."""
LINE_INCHES = 1.7
"""The height that each line of words adds to a figure."""
MARGIN_METRES = 2.0
"""The least floor that is shown around the tracks."""
FLOOR_ASPECT = 1.9
"""Roughly the width of the floor that is shown, over its height."""
CARDS_NOTE = (
    "Each bold word is about one side of the robot (the triangle, facing up). Its card is "
    f"{CARD_METRES:g} m across, and shows in white the floor that is typically seen there."
)
CAPTION = f"{CARDS_NOTE} The ring is {ARRIVED:g} m around the goal."


def shown_routes(condition: Condition) -> list[int]:
    """Return the numbers, from 0, of the routes whose tracks and sentences the run has stored."""
    return sorted(
        {int(name.split("/")[1]) for name in condition.arrays if name.startswith("told/")}
    )


def guide_figure(condition: Condition) -> Figure:
    """Return a figure of a run's first route, beside bars for the arrivals on all of its routes.

    A run without controls gets the route alone.
    """
    figure = new_figure(12, 5.5 + LINE_INCHES * _sentence_lines(condition, 0))
    figure.supxlabel(CARDS_NOTE, fontsize=9, color="0.25")
    if "shuffled_arrived" not in condition.measures:
        draw_route(figure, condition, 0)
        return figure
    grid = figure.add_gridspec(1, 2, width_ratios=[9.3, 2.7])
    route, bars = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    draw_route(route, condition, 0)
    draw_controls(bars.add_subplot(bars.add_gridspec(3, 1, height_ratios=[1, 4, 2])[1]), condition)
    return figure


def plots_of(condition: Condition) -> Iterator[Plot]:
    """Yield a report's plots: bars for the controls, if any were run, and each stored route."""
    if "shuffled_arrived" in condition.measures:
        bars = new_figure(6, 2.8)
        draw_controls(bars.subplots(), condition)
        yield Plot("Words beside their controls", bars)
    for number in shown_routes(condition):
        figure = new_figure(9.6, 4.9 + LINE_INCHES * _sentence_lines(condition, number))
        draw_route(figure, condition, number, titled=False)
        yield Plot(route_title(condition, number), figure, "" if number else CAPTION)


def draw_controls(axes: Axes, condition: Condition) -> None:
    """Draw a bar for the share of arrivals by words, and one for each control.

    The shares are means over all routes of the `condition`.
    """
    shares = [condition[name].mean for name in CONTROLS]
    axes.barh(range(len(shares)), shares, 0.4, color=[FOLLOWER, "0.55", "0.55", "0.55"])
    for row, (label, share) in enumerate(zip(CONTROLS.values(), shares, strict=True)):
        weight = "normal" if row else "bold"
        axes.text(0.01, row - 0.27, f"{label}: {percent(share)}", fontweight=weight)
    axes.set(xlim=(0, 1), ylim=(len(shares) - 0.5, -0.7), yticks=[], xticks=[0, 0.5, 1])
    routes = "1 route" if condition.trials == 1 else f"{condition.trials:,} routes"
    axes.set_title(f"arrivals, of {routes}", loc="left", fontsize=11)
    as_percentages(axes.xaxis)
    axes.spines[["top", "right"]].set_visible(False)


def route_title(condition: Condition, number: int) -> str:
    """Return a line that says how route `number` ended, and how far from the goal.

    Routes count from 0 in `number`, and from 1 in the text.
    """
    ending = condition.arrays[f"told/{number}/ending"].values[0]
    metres, miss = (condition.measures[name][number] for name in ("route_metres", "miss_metres"))
    ending = ending if ending.startswith("touched") else f'said "{ending}"'
    whose = ", by their own reckoning" if math.isnan(condition.measures["arrived"][number]) else ""
    where = f"{miss:.1f} m from the goal{whose}"
    return f"Route {number + 1}, {metres:.0f} m: the follower {ending}, {where}"


def draw_route(
    figure: Figure | SubFigure, condition: Condition, number: int, titled: bool = True
) -> None:
    """Draw route `number` on the floor, above its sentence with a picture of each word.

    Two axes are added to the `figure`. If `titled` is true, a title says how the route ended.
    """
    floor, strip = figure.subplots(2, height_ratios=[5.2, 2.1 * _sentence_lines(condition, number)])
    _draw_tracks(floor, condition, number)
    _draw_sentence(strip, condition, number)
    if titled:
        floor.set_title(route_title(condition, number), fontsize=11)


def _sentence_lines(condition: Condition, number: int) -> int:
    """Return the number of lines that the sentence of route `number` takes."""
    return max(math.ceil(len(condition.arrays[f"told/{number}/words"].values) / WORDS_IN_A_LINE), 1)


def draw_floor(axes: Axes, condition: Condition, number: int) -> None:
    """Draw the floor around both tracks of route `number`, with its start and its goal's ring.

    Free floor is white and all else grey. The start is a black square, and the ring has the radius
    within which the follower counts as arrived. The axes' limits are set, in metres.
    """
    arrays, route = condition.arrays, f"told/{number}"
    group = f"{route}/floor" if f"{route}/floor/free" in arrays else "floor"
    free, cell, corner = (arrays[f"{group}/{name}"].values for name in ("free", "cell", "corner"))
    led, driven = tracks_of(condition, number)
    far = corner + cell * np.array(free.shape)
    axes.imshow(
        free.T, ListedColormap([SOLID, "white"]), vmin=0, vmax=1, origin="lower",
        extent=(corner[0], far[0], corner[1], far[1]), interpolation="antialiased",
    )  # fmt: skip
    axes.plot(*led[0], "s", color="black", label="start", zorder=3)
    axes.add_patch(Circle(tuple(led[-1]), ARRIVED, fill=False, color=LEADER, linestyle="--"))

    both = np.vstack([led, driven])
    low, high = both.min(axis=0) - MARGIN_METRES, both.max(axis=0) + MARGIN_METRES
    # Room to spare goes to where there is floor.
    needed = high - low
    half = np.maximum(needed, needed[::-1] * [FLOOR_ASPECT, 1 / FLOOR_ASPECT]) / 2
    middle = np.clip((corner + far) / 2, high - half, low + half)
    axes.ignore_existing_data_limits = True
    axes.update_datalim([middle - half, middle + half])
    axes.set(aspect="equal", adjustable="datalim", facecolor=SOLID, xticks=[], yticks=[])
    axes.use_sticky_edges = False
    axes.margins(0)
    axes.autoscale()
    axes.spines[:].set_visible(False)


def draw_furniture(axes: Axes, condition: Condition, number: int) -> None:
    """Draw the furniture and the shut doors as the follower met them, if they are known."""
    if things := condition.arrays.get(f"told/{number}/things"):
        label = "furniture and shut doors"
        outlines = PolyCollection(list(things.values), color=FURNITURE, linewidths=1, label=label)
        axes.add_collection(outlines, autolim=False)


def tracks_of(condition: Condition, number: int) -> tuple[Floats, Floats]:
    """Return the leader's and the follower's tracks on route `number`.

    Each has shape (samples, 2), and holds x and y in metres.
    """
    led, driven = (condition.arrays[f"told/{number}/{role}"] for role in ("leader", "follower"))
    return led.values[:, :2], driven.values[:, :2]


def goal_label(condition: Condition, number: int) -> Label:
    """Return the label for the circle that `draw_floor` draws around the goal of route `number`."""
    led, _ = tracks_of(condition, number)
    return Label(f"within {ARRIVED:g} m of the goal", tuple(led[-1]), "0.25", radius=ARRIVED)


def _draw_tracks(axes: Axes, condition: Condition, number: int) -> None:
    """Draw both tracks of route `number` on the floor, and label the goal and the landmarks.

    Each landmark word is written beside the place that it describes.
    """
    led, driven = tracks_of(condition, number)
    words, landmarks, places = (
        condition.arrays[f"told/{number}/{name}"].values
        for name in ("words", "landmarks", "places")
    )
    axes.plot(*led.T, color=LEADER, linewidth=2.2, label=_legend_name(condition, "leader"))
    axes.plot(*driven.T, color=FOLLOWER, linewidth=1.6, label=_legend_name(condition, "follower"))
    axes.plot(*driven[-1], "o", color=FOLLOWER, markersize=8, markeredgecolor="white")
    axes.plot(*places.T, "o", color="white", markeredgecolor=LEADER, markersize=5)
    words_at: dict[tuple[float, float], list[str]] = {}  # Several words may be about one place.
    for word, (x, y) in zip(words[landmarks >= 0], places.tolist(), strict=True):
        words_at.setdefault((x, y), []).append(word)
    labels = [Label(" ".join(said), place, LEADER) for place, said in words_at.items()]
    add_labels(axes, [*labels, goal_label(condition, number)], paths=[led, driven])
    draw_furniture(axes, condition, number)
    draw_floor(axes, condition, number)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4, frameon=False)


def _legend_name(condition: Condition, role: str) -> str:
    """Return a robot's name for the legend, with its range sensor if known: "leader (lidar)".

    `role` is "leader" or "follower".
    """
    sensor = condition.settings.get(role)
    return f"{role} ({sensor})" if sensor else role


def _draw_sentence(axes: Axes, condition: Condition, number: int) -> None:
    """Draw a route's words: an arrow for each turn, and both robots' pictures of each landmark.

    All share one axes, since an axes for each picture would be slow.
    """
    words, landmarks = (
        condition.arrays[f"told/{number}/{name}"].values for name in ("words", "landmarks")
    )
    for position, (word, landmark) in enumerate(zip(words, landmarks, strict=True)):
        line, column = divmod(position, WORDS_IN_A_LINE)
        left = WORD_PITCH * column
        top = -LINE_PITCH * line
        weight, colour = ("bold", LEADER) if landmark >= 0 else ("normal", "0.25")
        label = word.replace("-", "-\n")
        axes.text(left + 0.5, top + 0.28, label, ha="center", va="top", weight=weight, color=colour)
        if landmark < 0:
            angle = EIGHTHS[word] * EIGHTH
            tip = 0.3 * np.array([-math.sin(angle), math.cos(angle)])
            middle = np.array([left + 0.5, top - 1.03])
            arrow = {"arrowstyle": "-|>", "lw": 2, "color": colour}
            axes.annotate("", middle + tip, middle - tip, arrowprops=arrow)
            continue
        for robot, shade in enumerate((LEADER, FOLLOWER)):
            corner = np.array([left, top - 1 - 1.06 * robot])
            draw_landmark(axes, condition.arrays, robot, landmark, corner, shade)
    for robot, (role, shade) in enumerate((("leader", LEADER), ("follower", FOLLOWER))):
        axes.text(
            -0.1, -0.5 - 1.06 * robot, f"to the\n{role}", ha="right", va="center", color=shade
        )
    width = WORD_PITCH * min(max(len(words), 6), WORDS_IN_A_LINE)
    height = LINE_PITCH * _sentence_lines(condition, number)
    axes.set(xlim=(-0.9, width), ylim=(0.5 - height, 0.4), aspect="equal")
    axes.set_axis_off()
