"""What a simulated drive can vary."""

from dataclasses import dataclass, field
from typing import Any, Literal

from lexcore.errors import LexcoreError
from lexcore.settings import Settings, file_setting, setting

BodyName = Literal["lidar", "laser", "short", "sonar5", "sonar16"]

DEFAULT_FURNITURE_COUNT = 40
MAX_READINGS = 250_000_000
MAX_SCANS = 5_000_000


def fault(usual: float, help: str, most: float, ideal: float = 0.0) -> Any:
    """Return a dataclass field for the size of a fault, which may be set from 0 to `most`.

    Its default is None. `WorldSettings.level` reads that as `usual`, or as `ideal` in an ideal
    world. `help` is its description, to which the usual size is added.
    """
    metadata = {"help": f"{help} (default: {usual:g}).", "range": (0, most)}
    return field(default=None, metadata=metadata | {"levels": (usual, ideal)})


@dataclass(frozen=True, kw_only=True)
class WorldSettings(Settings):
    """The base of settings whose defaults are the real world's, unless `ideal` is set."""

    ideal: bool = setting(False, "A kind world, with no fault but those that are given by name.")

    def level(self, name: str) -> float:
        """The size of a fault: as it was given, or else as in this kind of world.

        Parameters
        ----------
        name : str
        """
        if (given := getattr(self, name)) is not None:
            return float(given)
        usual, ideal = self.__dataclass_fields__[name].metadata["levels"]
        return float(ideal if self.ideal else usual)


@dataclass(frozen=True, kw_only=True)
class BuildingSettings(WorldSettings):
    """What people do to a building and to the follower, between the two drives of a told route."""

    changes: float | None = fault(
        1.0, "How much doors, furniture and people move; 0 is not at all", 3
    )
    furniture: int | None = setting(
        None, "Boxes and chairs (default: 40, or none in a building that never changes).", 0, 1000
    )
    start_offset: float | None = fault(
        0.4, "Metres from the leader's start at which the follower is put down", 2, ideal=0.15
    )
    start_turn: float | None = fault(15, "Degrees by which it is put down askew", 90, ideal=4)

    @property
    def furniture_count(self) -> int:
        """`furniture`, or its default in this world."""
        if self.furniture is not None:
            return self.furniture
        return DEFAULT_FURNITURE_COUNT if self.level("changes") else 0


@dataclass(frozen=True, kw_only=True)
class FaultSettings(WorldSettings):
    """The faults of cheap robots. Each robot draws its own, and does not know them.

    Examples
    --------
    >>> from lexcore.sim.settings import FaultSettings
    >>> only_wheels = FaultSettings(ideal=True, wheel_mismatch=0.02)
    >>> only_wheels.level("wheel_mismatch"), only_wheels.level("crosstalk")
    (0.02, 0.0)
    """

    wheel_mismatch: float | None = fault(0.015, "Share by which the wheels' sizes differ", 0.1)
    track_error: float | None = fault(0.04, "Share by which the wheels' spacing is off", 0.3)
    scale_error: float | None = fault(0.015, "Share by which both wheels' size is off", 0.3)
    sonar_angle: float | None = fault(
        27.5, "Degrees of slant up to which a sonar hears a wall; 90 is any", 90, ideal=90
    )
    crosstalk: float | None = fault(0.03, "Share of pings on which a sonar hears another", 1)
    sonar_delay: float | None = fault(0.075, "Seconds by which a sonar's reading is old", 1)
    lidar_offset: float | None = fault(0.05, "Metres by which a lidar is off centre", 0.09)
    lidar_askew: float | None = fault(1.5, "Degrees by which a lidar is turned", 20)
    lidar_sweep: float | None = fault(0.1, "Seconds that one turn of a lidar takes", 0.5)
    lidar_dropout: float | None = fault(0.02, "Share of a lidar's beams that are lost", 1)
    lidar_slant: float | None = fault(
        0.5, "A lidar's reach falls as this power of the cosine of a wall's slant", 1
    )
    dark_walls: float | None = fault(0.1, "Share of walls that a lidar sees only within 3 m", 1)


@dataclass(frozen=True, kw_only=True)
class SimulationSettings(FaultSettings):
    """What a simulated drive can vary.

    Examples
    --------
    >>> ring = lexcore.SimulationSettings(metres=2, beams=16, field_of_view=360)
    >>> lexcore.simulate(ring).scans.layouts.shape
    (1, 16, 3)
    """

    plan: str = file_setting(
        "office", "office, laboratory, wings, a floor plan, or a ROS map's YAML."
    )
    metres: float = setting(400.0, "How far to drive.", 0.1, 100_000)
    body: BodyName | None = setting(
        None, "A ready-made sensor, in place of beams, field of view and reach."
    )
    beams: int = setting(180, "Range readings in a scan.", 1, 4096)
    field_of_view: float = setting(180.0, "Degrees over which the beams are spread.", 1, 360)
    reach: float = setting(12.0, "Metres beyond which a beam meets nothing.", 0.1, 1000)
    width: float = setting(0.2, "Metres across the robot.", 0.1, 1)
    spacing: float = setting(0.05, "Metres between scans.", 0.005, 10)
    noise: float = setting(0.01, "Standard deviation of a range, in metres.", 0, 1)
    drift: float = setting(
        0.01, "Random odometry error after a metre, in metres and radians.", 0, 1
    )

    def __post_init__(self) -> None:
        """Refuse a body together with beams, a field of view or a reach, and too large a drive."""
        super().__post_init__()
        for name in ("beams", "field_of_view", "reach"):
            if self.body and getattr(self, name) != getattr(SimulationSettings, name):
                raise LexcoreError(f"the body {self.body} has its own {name}: give one of the two")
        scans = self.metres / self.spacing
        if scans > MAX_SCANS or scans * self.beams > MAX_READINGS:
            raise LexcoreError(
                f"{scans:,.0f} scans of {self.beams} beams are over the limit of {MAX_SCANS:,} "
                f"scans or {MAX_READINGS:,} readings: lower metres or beams, or raise spacing"
            )


@dataclass(frozen=True, kw_only=True)
class ArenaSettings(Settings):
    """The sources of light and infrared among which virtual robots play.

    Examples
    --------
    >>> from lexcore.sim.settings import ArenaSettings
    >>> ArenaSettings(sources=8, layout="scattered").lobe
    30.0
    """

    sources: int = setting(5, "Arena: sources, each with its own mix of light and infrared.", 1, 64)
    layout: Literal["ring", "scattered"] = setting(
        "ring", "Arena: roughly even on a ring of radius 2 m, or at random from 1.5 to 3 m out."
    )
    lobe: float = setting(30.0, "Arena: degrees over which a sensor gives half its peak.", 5, 180)
    gain_mismatch: float = setting(0.1, "Arena: standard deviation of a sensor's gain.", 0, 1)
