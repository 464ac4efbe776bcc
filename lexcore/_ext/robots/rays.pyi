from collections.abc import Sequence

from lexcore._ext.robots.body import Chassis, Pose
from lexcore._utils.arrays import Array, Floats, Floats32

CELLS: tuple[int, int, int]

def touches(cells: Array, cell: float, x: float, y: float, radius: float) -> bool: ...
def cast_into(
    cells: Array, cell: float, poses: Floats, mounts: Floats, reach: float, ranges: Floats32
) -> None: ...

class PlanSensors:
    def __init__(
        self, cells: Array, cell: float, body: Chassis, sensors: Sequence[tuple[str, Pose, float]]
    ) -> None: ...
    def read(self) -> list[float]: ...
