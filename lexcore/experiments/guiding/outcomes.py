"""How told routes are scored, kept for pictures, and summed up in words.

A `sentence` is a list of legs, each a turn and the words for the landmarks that follow it. An
`utterance` is a sentence with the leader's observation at each landmark. A `vocabulary` is what the
lesson leaves: the leader's and the follower's words for landmarks, and their calibrations. A track
has shape (observations, 3): x and y in metres, and heading in radians.

A `condition` holds a run's routes, one trial for each, and `condition[name].mean` is a measure's
mean over them. A `Quantity` is an array with its unit.
"""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Bools, Floats, Quantity
from lexcore.io.hdf5.recordings import POSE_UNIT
from lexcore.motion.poses import cumulative_motion
from lexcore.navigation import sentences
from lexcore.navigation.follower import HERE, LOST
from lexcore.navigation.grid import CELL, SIDE, Grid
from lexcore.navigation.lesson import Vocabulary
from lexcore.navigation.sentences import Sentence
from lexcore.navigation.speaker import Utterance
from lexcore.plotting.glossary import percent
from lexcore.result import Condition

ARRIVED = 1.0
"""The follower has arrived if it stops within so many metres of the goal."""
WORDS = "words/"
"""What the names of the vocabulary's arrays begin with, in a result."""
ROUTES_SHOWN = 3
"""So many of the routes that went well are kept for pictures, and as many of the others."""


class Attempt(NamedTuple):
    """How one drive of the follower went: its track, its last words, and whether it touched."""

    track: Floats
    says: str | None
    touched: bool
    miss: float
    """Metres from the goal at which it stopped."""

    @property
    def arrived(self) -> bool:
        """Whether it said "here" near enough to the goal, and had touched nothing."""
        return self.says == HERE and not self.touched and self.miss <= ARRIVED


def measures(
    metres: float, driven: Attempt, sentence: Sentence, symbols: int, is_known: bool
) -> dict[str, float]:
    """Return the measures of one told route, on which the leader drove `metres`.

    `symbols` is the number of landmark words that the robots have. `is_known` says whether the
    robots' true poses are known; without them, the measures that need them are NaN.

    `driven` is how the follower's drive went. The first four measures are 1 or 0.
    """
    said_here = driven.says == HERE and not driven.touched
    return {
        "arrived": float(driven.arrived) if is_known else math.nan,
        "collided": float(driven.touched) if is_known or driven.touched else math.nan,
        "gave_up": float(driven.says != HERE and not driven.touched),
        "wrong_place": float(said_here and not driven.arrived) if is_known else math.nan,
        "message_words": len(sentences.tokens(sentence)),
        "message_bits": sentences.bits(sentence, symbols),
        "route_metres": metres,
        "driven_metres": cumulative_motion(driven.track, 0.0)[-1],
        "miss_metres": driven.miss,
    }


def worth_showing(measured: Mapping[str, Floats]) -> list[int]:
    """Return the numbers of the first few routes that arrived, and of the first few that failed.

    `measured` has an array for each measure, with a value for each route. The numbers are in rising
    order, and route 0 is always among them.
    """
    failed = (measured["arrived"] == 0) | (measured["gave_up"] == 1) | (measured["collided"] == 1)
    return sorted(
        n for kind in (failed, ~failed) for n in np.flatnonzero(kind)[:ROUTES_SHOWN].tolist()
    )


def route_arrays(
    number: int, led: Floats, driven: Attempt, utterance: Utterance
) -> dict[str, Quantity]:
    """Return the arrays from which route `number` is drawn, by their names in a result.

    `led` is the leader's track, of shape (samples, 3): x and y in metres, and heading in radians.
    `driven` has the follower's track and how it ended.
    """
    sentence, rows = utterance
    said = sentences.tokens(sentence)
    ending = "touched something" if driven.touched else driven.says or LOST
    parts = {
        "leader": Quantity(led, POSE_UNIT),
        "follower": Quantity(driven.track, POSE_UNIT),
        "words": Quantity(np.array(sentences.text(sentence).split(), object), "text"),
        "landmarks": Quantity(np.array([-1 if isinstance(n, str) else n for n in said], int), "1"),
        "places": Quantity(led[np.array(rows, int).clip(max=len(led) - 1), :2], "m"),
        "ending": Quantity(np.array([ending], object), "text"),
    }
    return {f"told/{number}/{name}": part for name, part in parts.items()}


def floor_arrays(
    group: str, free: Bools, cell: float, corner: tuple[float, float]
) -> dict[str, Quantity]:
    """Return the arrays from which a floor is drawn, with names that begin with `group`.

    `free` is true for each cell of open floor, and is indexed [x, y]. `cell` is a cell's side and
    `corner` the position of the grid's lower left corner, in metres.
    """
    return {
        f"{group}/free": Quantity(free.astype(np.uint8), "1"),
        f"{group}/cell": Quantity(np.array([cell]), "m"),
        f"{group}/corner": Quantity(np.array(corner), "m"),
    }


def seen_floor_arrays(group: str, grid: Grid) -> dict[str, Quantity]:
    """Return the `floor_arrays` of the part of a robot's own occupancy grid that has any floor.

    `group` begins the arrays' names. The grid's origin is always included.
    """
    free = grid.log_odds < 0
    x, y = (np.append(np.flatnonzero(free.any(axis)), SIDE // 2) for axis in (1, 0))
    corner = ((x.min() - SIDE // 2) * CELL, (y.min() - SIDE // 2) * CELL)
    return floor_arrays(group, free[x.min() : x.max() + 1, y.min() : y.max() + 1], CELL, corner)


def word_arrays(vocabulary: Vocabulary) -> dict[str, Quantity]:
    """Return the vocabulary as named arrays, for pictures and for real robots to use."""
    return {WORDS + name: values for name, values in vocabulary.arrays().items()}


def verdict(condition: Condition, plan: str | None = None) -> Iterator[str]:
    """Yield paragraphs that say how the routes ended, and what the controls show about the words.

    The controls drive each route again with shuffled words, with constant words, and with
    distances. `plan` is the name of the simulated building, or None for other robots.
    """

    def share(measure: str) -> str:
        """Return the mean of a measure as a percentage, in text."""
        return percent(condition[measure].mean)

    routes = f"{condition.trials:,} route{'' if condition.trials == 1 else 's'}"
    if math.isnan(condition["arrived"].mean):
        said_here = percent(1 - condition["gave_up"].mean)
        yield (
            f'The follower said "{HERE}" on {said_here} of {routes}. By the robots\' own reckoning '
            f"it stopped {condition['miss_metres'].mean:.1f} m from the goal, on average. Whether "
            "it truly arrived, only you could see."
        )
    else:
        yield (
            f"The follower arrived within {ARRIVED:g} m of the goal on {share('arrived')} of "
            f"{routes}. {failures(condition)}"
        ).strip()
    if "shuffled_arrived" in condition.measures:
        yield (
            f"With the words for landmarks shuffled, it arrived on {share('shuffled_arrived')}, "
            f"and with one constant word on {share('constant_arrived')}. When it was told "
            f"distances in place of those words, it arrived on {share('distance_arrived')}."
        )
    where = f" in {plan}" if plan else ""
    yield (
        f"The leader ({condition.settings['leader']}) drove {condition['route_metres'].mean:.0f} m"
        f"{where} on average, and told the follower ({condition.settings['follower']}) the way in "
        f"{condition['message_words'].mean:.1f} words. Its first sentence was "
        f'"{first_sentence(condition)}".'
    )


def failures(condition: Condition) -> str:
    """Return a sentence on how often the follower failed in each way, or "" if it never did."""
    arrived, touched, lost = (condition[name].mean for name in ("arrived", "collided", "gave_up"))
    shares = {
        "said that it was lost": lost,
        "stopped in the wrong place": round(1 - arrived - touched - lost, 9),
        "touched something": touched,
    }
    ways = [f"{way} on {percent(share)}" for way, share in shares.items() if share > 0]
    return f"It {', and '.join(ways)}." if ways else ""


def first_sentence(condition: Condition) -> str:
    """Return what the leader said for the first route of a run, as text."""
    return " ".join(condition.arrays["told/0/words"].values)
