"""One measure of all trials as a figure for a paper: along the games, or against a setting.

A `Run` is an experiment's result, with a condition for each choice of settings. An `Entry` is one
condition of a run, that is one choice of settings with all its trials, under a short `label`. A
`measure` is the name of a number that each trial gives, such as "symbol_mi".
"""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lexcore.condition import STEPS
from lexcore.errors import LexcoreError
from lexcore.plotting import bands
from lexcore.plotting.bands import levels_of, numeric
from lexcore.plotting.entries import (
    Entry,
    Run,
    entries_of,
    independent_settings,
    measures_of,
    spoken,
)
from lexcore.plotting.figures import PaperFigure, shortened
from lexcore.settings import unknown

SIZE = (5.0, 3.5)  # A figure's width and height, in inches.
MAX_LINES = 20  # In one figure.
MIN_LEVELS = 3  # A setting that takes so many numbers is the x axis by default.
CURVES = (
    *("converted", "between_success"),
    *("communicative_success", "training_success", "discriminative_success"),
)
MAIN_MEASURES = (
    *("symbol_mi", "revisit_bits", "arrived", "uncertainty_metres", "tipped", "between_success"),
    *("convergence_time", "peak_words", "communicative_success", "discriminative_success"),
)
"""Of each list, the first that a run has is drawn by default: as a curve, or as a final value."""
CONDITION = "condition"


def plot(
    runs: Run | Mapping[Any, Run],
    measure: str | None = None,
    *,
    against: str | None = None,
    log: bool | None = None,
    ax: Axes | None = None,
) -> Figure:
    """A mean and its 95% confidence band for each condition, of one run or of several.

    Parameters
    ----------
    runs : Result, or mapping from names to them
    measure : str, optional
        By default, the main one.
    against : str, optional
        "game" or "generation" for curves, a setting, or "condition". By default, a setting that
        takes three or more numbers; failing that, curves, if the measure has any.
    log : bool, optional
        Log-log axes and a fitted exponent, as counts get against `agents` or `objects`. For
        curves, a logarithmic axis of games. An axis with a 0 on it is linear near 0 and
        logarithmic beyond, and then no exponent is fitted.
    ax : matplotlib Axes, optional
        Draw there, as one panel of a figure of your own.

    Returns
    -------
    Figure
        It shows in a notebook. `savefig` writes PDF, SVG, or PNG at 300 dots an inch. Its `fits`
        hold each line's exponent or threshold, by the line's name.

    Examples
    --------
    >>> runs = {a: play("naming", alignment=a, trials=5) for a in ("minimal", "inhibition")}
    >>> plot(runs).axes[0].get_ylabel()
    'Communicative success'
    """
    named = runs if isinstance(runs, Mapping) else {"": runs}
    if not named or not all(isinstance(run, Run) for run in named.values()):
        raise LexcoreError("plot takes a Result, or a dict from names to results")
    entries = [each for run in named.values() for each in entries_of(run)]
    curves = dict.fromkeys(name for each in entries for name in each.condition.all_curves())
    drawable = [name for name in curves if name not in ("trial", *STEPS)]
    final = measures_of(entries, MAIN_MEASURES)
    against = against or _usual_axis(list(named.values()), entries, measure, drawable, final)
    is_varied_setting = any(against in run.varied() for run in named.values())
    if against.removesuffix("s") in STEPS and not is_varied_setting:
        against = against.removesuffix("s")  # "games" is then taken to mean "game".
    figure = PaperFigure(figsize=SIZE, dpi=130, layout="constrained") if ax is None else None
    axes = ax or cast(Figure, figure).subplots()
    if against in STEPS:
        measure = measure or next((n for n in (*CURVES, *drawable) if n in drawable), "")
        _check_curve(measure, drawable, entries)
        if against == "generation" and not _have_generations(entries):
            raise LexcoreError("not all of these runs have generations: draw them against game")
        fits = bands.draw_curves(axes, _lines(named, None), measure, log, against)
    else:
        known = dict.fromkeys(name for each in entries for name in each.condition.measures)
        measure = measure or next(iter(final), "")
        if measure not in known:
            raise unknown("measure", measure, known)
        if not any(each.has(measure) for each in entries):
            raise LexcoreError(f"no trial has a {measure}, so there is nothing to draw")
        settings = dict.fromkeys(name for each in entries for name in each.condition.settings)
        if against == CONDITION:
            fits = bands.draw_conditions(axes, _lines(named, None), measure)
        elif against in settings:
            fits = bands.draw_against(axes, _lines(named, against), measure, against, log)
        else:
            raise unknown("setting", against, [*settings, *STEPS, CONDITION])
    whole = figure or axes.figure.figure
    vars(whole).setdefault("fits", {}).update(fits)
    return whole


def _usual_axis(
    runs: Sequence[Run],
    entries: Sequence[Entry],
    measure: str | None,
    curves: Sequence[str],
    final: Sequence[str],
) -> str:
    """Return the default x axis: "game", "generation", the name of a setting, or "condition".

    `entries` are the conditions of all the `runs`. `curves` names the measures that have curves,
    and `final` those that have final values.

    Curves are chosen if the `measure` has one (given None, if any has), unless a setting takes
    `MIN_LEVELS` or more numbers and there are final values to draw. Otherwise it is the numeric
    setting with the most values, or "condition" if there is none.
    """
    levels = {name: levels_of(entries, name) for run in runs for name in independent_settings(run)}
    counts = {name: len(values) for name, values in levels.items() if numeric(values)}
    finest = max(counts, key=lambda name: counts[name], default="")
    has_curve = measure in curves if measure else bool(curves)
    if has_curve and (counts.get(finest, 0) < MIN_LEVELS or (measure and measure not in final)):
        return "generation" if _have_generations(entries) else "game"
    return finest or CONDITION


def _have_generations(entries: Sequence[Entry]) -> bool:
    """Return whether the curves of every condition run along generations."""
    return all("generation" in each.condition.all_curves() for each in entries)


def _check_curve(measure: str, curves: Sequence[str], entries: Sequence[Entry]) -> None:
    """Raise an error that says why `measure` has no curve, unless it is among `curves`.

    `curves` names the measures that have curves in the `entries`, the conditions to be drawn.
    """
    if measure in curves:
        return
    if any({f"curves/{measure}", "curves/games"} <= e.condition.arrays.keys() for e in entries):
        raise LexcoreError(
            f"only the first trial has a curve of {measure}: play again with all_curves=True"
        )
    if not curves:
        raise LexcoreError("these runs have no curves")
    raise unknown("curve", measure, curves)


def _lines(runs: Mapping[Any, Run], against: str | None) -> dict[str, list[Entry]]:
    """Return the lines of a plot, by name. Each joins conditions that differ only in `against`.

    `runs` are by name, and `against` is the setting on the x axis, or None. A line is named after
    its run and its other settings. More than `MAX_LINES` lines are refused.
    """
    lines: dict[str, list[Entry]] = {}
    for name, run in runs.items():
        others = [each for each in independent_settings(run, against) if each != against]
        for entry in entries_of(run):
            values = {setting: entry.condition.settings.get(setting) for setting in others}
            parts = [
                value.removeprefix("own:") if isinstance(value, str) else f"{n} {spoken(value)}"
                for n, value in values.items()
            ]
            label = shortened(", ".join(filter(None, [str(name), *parts])), 200)
            lines.setdefault(label, []).append(entry)
    if len(lines) > MAX_LINES:
        raise LexcoreError(
            f"{len(lines):,} lines are too many for one figure, which takes {MAX_LINES}: draw your "
            "own from to_dataframe() or curves()"
        )
    return lines
