"""A robot's panorama: the objects that it passed in one turn, with their bearings and values.

A *pair* is a left and a right sensor of one kind. A *reckoned* heading is the robot's own estimate
from its wheels, which slip. The method follows Steels, "Constructing and sharing perceptual
distinctions", section 4.

A robot's `description` is a dict of what it reports about itself: its "channels", each with a name
and a kind of sensor, and its "wheels", with their track in metres and top speed in metres a second.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from lexcore._utils.arrays import Floats
from lexcore.errors import LexcoreError
from lexcore.io.robot import pairs_among
from lexcore.motion.odometry import Odometer
from lexcore.perception.panorama.crossings import find_crossings, noise_of, responsive_pairs
from lexcore.perception.panorama.headings import filled, repeat_of, resample
from lexcore.settings import unknown

Values = Literal["share", "log", "raw"]

STEPS = 360
"""The even steps of heading into which one turn is resampled."""
FEWEST_ROWS = 12
"""A turn with fewer samples shows nothing."""
DECADES = 4
"""The powers of ten in brightness between the values 0 and 1 on the logarithmic scale."""
FAR_SIGHTED = ("light", "infrared", "analog")
"""The kinds of sensor that can see a source across a room."""
OWN_MOTION = ("encoder", "motor")


class Reckoning(NamedTuple):
    """How far a reckoned heading is trusted."""

    turn: float
    """Reckoned circles to turn, so that the view surely comes round again."""
    shortest: float
    """The fewest reckoned circles that a true one may take."""
    longest: float
    """The most reckoned circles that a true one may take."""
    measured: bool
    """Whether the reckoning will do where the view does not show that it has come round."""
    astray: float
    """Radians by which a robot may miss the heading that it turns to."""


BY_ENCODERS = Reckoning(1.25, shortest=0.85, longest=1.17, measured=True, astray=math.radians(30))
BY_EFFORT = Reckoning(3.0, shortest=0.5, longest=2.6, measured=False, astray=math.pi)
"""For a robot without encoders, whose heading is reckoned from the commands to its motors."""


class Stream(NamedTuple):
    """The readings of a robot's pairs while it turns, with each row's time and heading."""

    times: Floats
    """(rows,): seconds."""
    headings: Floats
    """(rows,): reckoned radians to the left, not wrapped."""
    readings: Floats
    """(rows, pairs, 2): left and right."""

    def part(self, start: int, stop: int) -> "Stream":
        """Return the rows from `start` up to `stop`."""
        return Stream(*(column[start:stop] for column in self))


class Panorama(NamedTuple):
    """The objects that one turn showed, and the readings in which they were found."""

    bearings: Floats
    """(objects,): radians to the left of the heading at the start, rising from 0 to 2π."""
    levels: Floats
    """(objects, pairs): each pair's reading when it faces the object, above its darkest."""
    circle: float
    """Reckoned radians in one true circle: negative to the right, and NaN if there was none."""
    profile: Floats
    """(steps, pairs, 2): the readings all round."""


def panorama_of(
    turn: Stream, reckoning: Reckoning = BY_ENCODERS, steps: int = STEPS, resolve: bool = False
) -> Panorama:
    """Find the objects in a stream that goes round once, either way, and preferably further.

    `reckoning` says how far its headings are trusted, and `steps` into how many a circle is cut.
    With `resolve`, sources that have merged into one crossing are told apart. A stream that is no
    whole turn gives a panorama without objects.
    """
    pairs = turn.readings.shape[1]
    nothing = Panorama(np.empty(0), np.empty((0, pairs)), math.nan, np.zeros((steps, pairs, 2)))
    if len(turn.times) < FEWEST_ROWS:
        return nothing
    # Lay the readings out by reckoned heading, and silence the pairs that saw nothing.
    turned = (turn.headings - turn.headings[0]) * (steps / math.tau)
    way = math.copysign(1, turned[np.abs(turned).argmax()])
    length = (way * turned).max()
    if not reckoning.shortest * steps < length < 10 * steps:
        return nothing
    readings = filled(np.ascontiguousarray(turn.readings, float))
    whole = resample(way * turned, readings, int(length) + 1)
    noise = noise_of(readings) / math.sqrt(max(len(readings) / length, 1.0))  # Of a step's mean.
    whole[:, ~responsive_pairs(whole, noise)] = 0
    # Close the circle where the view comes round again.
    shortest, longest = int(reckoning.shortest * steps), int(reckoning.longest * steps)
    circle = repeat_of(whole, shortest, longest) if length > longest else None
    if circle is None and not reckoning.measured:
        return nothing
    circle = circle or steps
    # Look for objects in that one circle, as if it had been turned to the left.
    leftward = int(way) * np.arange(steps) % steps * (circle / steps)
    profile = whole.take(np.rint(leftward).astype(int), axis=0, mode="clip")
    places, levels = find_crossings(profile, noise, resolve)
    return Panorama(places * (math.tau / steps), levels, way * math.tau * circle / steps, profile)


def load_kernels(resolve: bool) -> None:
    """Compile the kernels on a made-up turn, so that a robot that streams is not kept waiting.

    `resolve` includes those that tell merged sources apart.
    """
    headings = np.linspace(0, BY_ENCODERS.turn * math.tau, STEPS)
    blended = np.cos(np.add.outer(headings, [[0.5, -0.5], [0.9, -0.1]]))
    panorama_of(Stream(headings, headings, blended), resolve=resolve)


def values_of(levels: Floats, kind: Values) -> Floats:
    """Turn (objects, pairs) `levels` of brightness into the values that the games see, from 0 to 1.

    The `kind` "share" is each pair's share of an object's light, which does not depend on its
    distance. "log" is a logarithmic scale, and "raw" only clips.
    """
    if kind == "share":
        return np.asarray(levels / levels.sum(axis=1, keepdims=True))
    if kind == "log":
        return np.asarray(1 + np.log10(levels.clip(10.0**-DECADES, 1)) / DECADES)
    return levels.clip(0, 1)


def chosen_pairs(asked: str | None, present: Sequence[str]) -> list[str]:
    """Return the names of the pairs in the text `asked`, such as "light,infrared", once each.

    None gives an empty list. A name that is not among those `present` raises an error.
    """
    names = list(dict.fromkeys(filter(None, map(str.strip, (asked or "").split(",")))))
    for name in names:
        if name not in present:
            raise unknown("pair", name, present)
    return names


def usable_pairs(description: Mapping[str, Any], asked: str | None, who: str) -> list[str]:
    """Return the names of the pairs of sensors that the robot with this `description` is to use.

    `asked` is a text of names between commas, or None for all pairs that can see a source across a
    room. It is an error if there are none, and `who` is what the message calls the robot.
    """
    kinds = {channel["name"]: channel["kind"] for channel in description["channels"]}
    present = [name for name in pairs_among(list(kinds)) if name not in OWN_MOTION]
    seeing = [name for name in present if kinds[f"{name}_left"] in FAR_SIGHTED]
    if present:
        usable = chosen_pairs(asked, present) or seeing
        if usable:
            return usable
    raise LexcoreError(
        f"{who} has no usable pair of sensors (its pairs: {', '.join(present) or 'none'}): add "
        "light_left and light_right, or an infrared pair, in its pin map"
    )


def common_pairs(robots: Mapping[str, Mapping[str, Any]], asked: str | None) -> list[str]:
    """Return the names of the usable pairs of sensors that both robots have, or raise an error.

    `robots` holds their descriptions, under what a message should call each. `asked` is a text of
    names between commas, or None for all pairs that can see a source across a room.
    """
    own = [usable_pairs(description, asked, who) for who, description in robots.items()]
    if pairs := [name for name in own[0] if name in own[-1]]:
        return pairs
    lists = " and ".join(", ".join(names) for names in own)
    raise LexcoreError(f"the robots have no pair in common ({lists}): name their pairs alike")


class Senses:
    """Turns one robot's samples, (rows, channels) as it describes them, into a Stream.

    `description` is the robot's account of its channels and wheels, and `pairs` names those to use.
    """

    def __init__(self, description: Mapping[str, Any], pairs: Sequence[str]) -> None:
        self.names = [channel["name"] for channel in description["channels"]]
        self._pairs = [self._columns(name) for name in pairs]
        self._wheels = description["wheels"]
        self._odometer = Odometer.of(description)
        self.reckoning = BY_ENCODERS if self._odometer else BY_EFFORT

    def stream(self, times: Floats, values: Floats) -> Stream:
        """Return the stream for the (rows, channels) `values`, sampled at `times` in seconds.

        The headings come from the encoders, or else from the commands to the motors.
        """
        if self._odometer:
            rolled = filled(values[:, self._odometer.columns]) * self._odometer.metres_per_count
        else:
            speeds = values[:, self._columns("motor")] * self._wheels["top_speed"]
            rolled = np.cumsum(speeds * np.diff(times, prepend=times[:1])[:, np.newaxis], axis=0)
        headings = (rolled[:, 1] - rolled[:, 0]) / self._wheels["track"]
        return Stream(times, headings, values[:, self._pairs])

    def infrared(self, values: Floats) -> Floats:
        """Return the sum of the two infrared sensors for each row of (rows, channels) `values`."""
        return np.asarray(filled(values[:, self._columns("infrared")]).sum(axis=1))

    def _columns(self, pair: str) -> list[int]:
        """Return the indices in a sample of the left and the right channel of the named pair."""
        return [self.names.index(f"{pair}_left"), self.names.index(f"{pair}_right")]
