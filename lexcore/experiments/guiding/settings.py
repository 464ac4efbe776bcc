"""What told routes can vary."""

from dataclasses import dataclass, replace
from typing import Self

from lexcore.errors import LexcoreError
from lexcore.settings import Settings, file_setting, setting
from lexcore.sim.settings import BodyName, BuildingSettings, FaultSettings


@dataclass(frozen=True, kw_only=True)
class RouteSettings(Settings):
    """What the simulator and real robots share."""

    symbols: int = setting(256, "Landmark words that the robots may coin.", 1, 256)
    shortest: float = setting(15.0, "Metres that a leader drives at least.", 2, 90)
    longest: float = setting(40.0, "Metres that a leader drives at most.", 3, 100)

    def __post_init__(self) -> None:
        """Refuse a `longest` route that is not at least a metre longer than the `shortest`."""
        super().__post_init__()
        if self.longest < self.shortest + 1:
            raise LexcoreError(
                f"longest ({self.longest:g} m) must be a metre or more above shortest "
                f"({self.shortest:g} m)"
            )


@dataclass(frozen=True, kw_only=True)
class GuideSettings(FaultSettings, BuildingSettings, RouteSettings):
    """What told routes in the simulator can vary.

    Examples
    --------
    >>> lexcore.GuideSettings(follower="sonar5", lesson_plan="wings").plan
    'office'
    """

    plan: str = file_setting(
        "office", "office, laboratory, wings, a floor plan, or a ROS map's YAML."
    )
    leader: BodyName = setting("lidar", "The sensor of the robot that tells the route.")
    follower: BodyName = setting("lidar", "The sensor of the robot that drives it.")
    lesson_plan: str | None = file_setting(
        None, "Where they learn their words (default: the plan)."
    )
    lesson_metres: float = setting(1000.0, "How far they drive to learn them.", 20, 20_000)
    conversation: bool = setting(
        True, "They learn words by talking. If not, the follower gets a copy of the leader's."
    )
    width: float = setting(0.2, "Metres across each robot.", 0.1, 1)
    speed: float = setting(0.25, "Metres a second at which they drive.", 0.05, 0.4)
    drift: float = setting(
        0.01, "Random odometry error after a metre, in metres and radians.", 0, 0.5
    )
    follower_scale: float = setting(
        1.0, "The follower's odometry counts this many times the true distance.", 0.5, 2
    )
    start_ahead: float = setting(
        0.0, "Metres along the first leg at which the follower is put down, untold.", 0, 20
    )

    def fitted_to(self, longest_route: float) -> Self:
        """Return these settings for a building whose longest route is `longest_route` metres.

        If the lengths are the defaults and the building is too small for them, `shortest` is
        lowered to half of that route.
        """
        is_default = (self.shortest, self.longest) == (
            RouteSettings.shortest,
            RouteSettings.longest,
        )
        if not is_default or longest_route >= 1.2 * self.shortest or longest_route < 4:
            return self
        return replace(self, shortest=float(int(longest_route / 2)))
