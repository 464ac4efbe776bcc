"""Figure 1 of Fleischer and Shapiro: information against the size of the lexicon."""

import numpy as np
from matplotlib.figure import Figure

from lexcore.report.plots.style import colours, new_figure
from lexcore.result import Condition


def sizes_figure(*conditions: Condition) -> Figure:
    """Plot the bits that two agents' words share against their number, for each learner.

    There is a panel for each spread of the first weights. Bars are three standard errors.

    Each of the `conditions` holds the trials of one learner, with one number of symbols and one
    spread. A dotted line shows the most bits that so many symbols could carry.
    """
    spreads, learners = (
        list(dict.fromkeys(each.settings[name] for each in conditions))
        for name in ("spread", "learner")
    )
    figure = new_figure(1.5 + 4 * len(spreads), 4.2)
    panels = figure.subplots(1, len(spreads), sharey=True, squeeze=False)[0]
    for axes, spread in zip(panels, spreads, strict=True):
        for learner, colour in zip(learners, colours(len(learners)), strict=True):
            line = [
                each
                for each in conditions
                if (each.settings["spread"], each.settings["learner"]) == (spread, learner)
            ]
            sizes = np.array([each.settings["symbols"] for each in line])
            means, errors = np.array([each["symbol_mi"] for each in line]).T
            axes.errorbar(
                sizes, means, 3 * errors, color=colour, marker="o", capsize=3, label=learner
            )
        every = np.arange(sizes.min(), sizes.max() + 1)
        ideal = np.log2(np.minimum(every, np.array(line[0].settings["meanings"])))
        axes.plot(every, ideal, ":", color="0.3", label="ideal")
        axes.set(title=f"first weights of spread {spread}", xlabel="symbols", xticks=sizes)
    panels[0].set_ylabel("H(Sa;Sb), bits, ± 3 standard errors")
    panels[0].legend(loc="lower right")
    return figure
