"""Decoys: the same views, with the partner out of step.

Training and test stretches take turns along a recording. So two agents who each only sense the
time, as by a drift or a cycle, can learn a mapping from one clock to the other, and pass the test.
Rotating their finished words cannot show this. Training them again out of step does: unrelated
clocks then do as well as before, and two views of one world do not.

A view is the vector of features that an agent makes of its readings at one moment. `seen` has both
agents' views, and the numbered pairs of them that are of one moment or one place. `seen.fresh` has
the numbers of the pairs that do not only repeat an earlier one.
"""

from dataclasses import replace

from numpy.random import Generator

from lexcore.experiments.places.dataset import PairedViews
from lexcore.measures.revisits import Pairs

SHIFT_SHARES = (0.1, 0.25)
"""The least and the greatest shift, as shares of the views."""


def decoys(seen: PairedViews, rng: Generator) -> tuple[PairedViews, PairedViews]:
    """Return two copies of `seen` in which agent b's views are paired with the wrong ones of a.

    In the first, b's views are reversed, which keeps a drift. In the second they are shifted, which
    keeps a cycle, by a number of views that `rng` draws. The shift does not wrap round, since the
    jump would spoil a cycle. The views that are left without a partner are in neither training nor
    test.
    """
    first, second = seen.pairs
    fresh = seen.fresh

    backwards = second.copy()
    backwards[fresh] = second[fresh[::-1]]

    shift = round(len(fresh) * rng.uniform(*SHIFT_SHARES))
    kept = fresh[: len(fresh) - shift]
    later = second.copy()
    later[kept] = second[fresh[shift:]]
    return (
        replace(seen, pairs=Pairs(first, backwards)),
        replace(seen, pairs=Pairs(first, later), fresh=kept),
    )
