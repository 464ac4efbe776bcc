"""The main curve of a run of games, for a page."""

from lexcore.plotting.glossary import term
from lexcore.plotting.paper import CURVES, SIZE, plot
from lexcore.report.plots.style import Plot, new_figure
from lexcore.result import Result

MAX_ON_A_PAGE = 8


def curve_plots(result: Result) -> list[Plot]:
    """For a page: the main curve of all trials' games, where there are several and few lines."""
    curves = [each.curves for each in result.conditions if "game" in each.curves]
    measure = next((name for name in CURVES if any(name in each for each in curves)), None)
    several = any(each["trial"].any() for each in curves)
    if not (measure and several) or len(result.conditions) > MAX_ON_A_PAGE:
        return []
    figure = new_figure(*SIZE)
    step = "generation" if all("generation" in each for each in curves) else "game"
    plot(result, measure, against=step, ax=figure.subplots())
    return [Plot(f"{term(measure).label}, along the {step}s", figure)]
