from collections.abc import Sequence

from lexcore._ext.robots.body import Pose
from lexcore._utils.arrays import Floats

class LampSensors:
    def __init__(
        self,
        sensors: Sequence[tuple[str, Pose, float]],
        gains: Floats,
        unlit: list[float],
        lobe: float,
        sources: Floats,
    ) -> None: ...
    def read(self, pose: Pose, others: list[tuple[float, float, float, float]]) -> list[float]: ...
