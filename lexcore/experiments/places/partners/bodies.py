"""What each of the two agents senses: a recording of its own, or its part of one.

Agent 0 is also called a, and agent 1 is b, the partner. A `dealer` holds one recording, and splits
its beams, moments or columns between the two. A `body` is the name of a simulated range sensor,
such as "sonar5". An `Input` is a path, a recording, an array or a DataFrame. `reading` has the
options that say how a file is read, such as its columns or its scan topic.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from lexcore._utils.arrays import Quantity
from lexcore.errors import LexcoreError
from lexcore.experiments.inputs import is_path
from lexcore.experiments.places.partners.pairing import Pairing, pairing
from lexcore.experiments.places.positions import Positions
from lexcore.experiments.places.settings import LearnSettings
from lexcore.io.read import Input, as_recording, check_columns
from lexcore.io.settings import ReadSettings
from lexcore.perception.dealing import Dealer
from lexcore.perception.outliers import without_outliers
from lexcore.perception.views.sectors import bearings_of
from lexcore.recording import Recording
from lexcore.robot import SCANNER_BEAMS, is_scanner
from lexcore.sim.bodies import BODIES
from lexcore.sim.settings import BodyName


@dataclass(frozen=True, eq=False)
class Drives:
    """The recordings that a run learns from, and any partner's, which only agent b senses."""

    recordings: tuple[Recording, ...]
    partner: Recording | None = None
    """What a second sensor or robot sensed on the same drive."""

    @classmethod
    def read(
        cls,
        inputs: Sequence[Input],
        partner: Input | None,
        topic: str | None,
        reading: ReadSettings = ReadSettings(),
    ) -> "Drives":
        """Read the `inputs` and any `partner`, and return their recordings.

        `topic` names the scans that agent b senses in a ROS bag, or is None. With a topic and no
        `partner`, that bag is the first input. A partner is refused together with several inputs.
        """
        if not inputs:
            raise LexcoreError("give at least one recording to learn from")
        if partner is None and topic:
            partner = inputs[0]
            if not is_path(partner):
                raise LexcoreError(
                    "partner_topic needs the path of a bag, as the input or the partner"
                )
        if partner is not None and len(inputs) > 1:
            raise LexcoreError(f"a partner goes with one input, not with {len(inputs)}")
        if partner is None:
            return cls(tuple(as_recording(each, reading) for each in inputs))
        seen: set[str] = set()
        first = as_recording(inputs[0], reading, seen)
        return cls((first,), read_partner(partner, topic, reading, seen))

    @cached_property
    def dealers(self) -> tuple[Dealer, ...]:
        """For each recording, what deals its readings between the agents. Conditions share it."""
        return tuple(map(Dealer, without_outliers(self.recordings)))

    @cached_property
    def cleaned_partner(self) -> tuple[Recording, ...]:
        """The partner's recording without its channels' outliers, as a tuple of one or none."""
        return without_outliers([] if self.partner is None else [self.partner])

    @cached_property
    def pairing(self) -> Pairing:
        """Which of the partner's rows goes with each of the input's. All conditions share it."""
        return pairing(self.dealers[0].recording, self.cleaned_partner[0], self.positions)

    def all(self) -> list[Recording]:
        """Return the recordings, followed by the partner's if there is one."""
        return [*self.recordings, *([] if self.partner is None else [self.partner])]

    @cached_property
    def positions(self) -> list[Positions]:
        """For each recording of `all`, an object that maps it and gives its robot's poses.

        They are kept, so that no recording is mapped twice.
        """
        return [Positions(each) for each in self.all()]

    def for_pictures(self) -> list[Recording]:
        """The recordings, with corrected poses where a map gives any."""
        return [each.for_pictures for each in self.positions[: len(self.recordings)]]


def read_partner(
    given: Input,
    topic: str | None,
    reading: ReadSettings,
    seen: set[str],
    known: Sequence[str] = (),
) -> Recording:
    """Read the partner's input `given`, and return its recording, marked as the partner's.

    `topic` names its scans if it is a ROS bag, or is None. `seen` has the names of the first
    input's columns, and gains the partner's. A column that `reading` names must be in one input or
    the other. `known` are the channels that a stored run expects.
    """
    partner = as_recording(given, replace(reading, scan_topic=topic, sheet=None), seen, known)
    check_columns(reading, seen)
    source = partner.source and partner.source._replace(role="partner")
    return replace(partner, source=source)


def sensed(dealer: Dealer, settings: LearnSettings, agent: int) -> Recording:
    """The part of one recording that agent 0 or 1 senses, under settings that are complete.

    With a `partner_body`, each agent gets half of a laser's beams, and b's half is turned into that
    body's readings; a recording without a laser is refused. With a `deal`, each gets its part by
    that rule. Otherwise both get the whole recording.
    """
    recording = dealer.recording
    # A function of one's own may count on each beam and column being in its place.
    own_perception = settings.of_agent(agent).view == "own"
    if settings.partner_body:
        if recording.scans is None or not is_scanner(recording.scans.ranges.shape[1]):
            raise LexcoreError(
                f"a partner's body is made from a laser of {SCANNER_BEAMS} beams or more, "
                f"which {recording.name} lacks"
            )
        half = dealer.part("beams", agent, own_perception and not agent)
        if not agent:
            return half
        if settings.partner_body == "unlabelled":
            return with_unlabelled_sonars(half, np.random.default_rng(0))
        return _with_body(half, settings.partner_body)
    return dealer.part(settings.deal, agent, own_perception) if settings.deal else recording


def with_unlabelled_sonars(laser: Recording, rng: Generator) -> Recording:
    """Return the recording `laser` with its scans replaced by five simulated sonars, in metres.

    `rng` draws their directions from the laser's fan, and their noise. The sonars are bare
    channels, and the result has no scans, so nothing in it says where a sonar points.
    """
    assert laser.scans
    sonars = BODIES["sonar5"]
    fan = bearings_of(laser.scans)
    angles = rng.choice(fan, len(sonars.angles), replace=len(fan) < len(sonars.angles))
    ranges = sonars._replace(angles=angles).imitate(laser.scans, rng).ranges
    channels = {f"sonar_{n}": Quantity(values, "m") for n, values in enumerate(ranges.T)}
    return replace(laser, scans=None, channels=channels)


def _with_body(half: Recording, body: BodyName) -> Recording:
    """Return the recording `half` with the scans that the sensor `body` would have made.

    `half` has agent b's half of a laser's beams, from which those scans are computed. It raises an
    error if no beam points where `body` looks.
    """
    assert half.scans
    # The sensor's noise is part of the data, so it is the same for every seed, and when naming.
    scans = BODIES[body].imitate(half.scans, np.random.default_rng(0))
    if not scans.ranges.shape[1]:
        raise LexcoreError(f"{half.name} has no beam where a {body} looks")
    return replace(half, scans=scans)
