"""lexcore simulate: make a recording without a robot.

`settings` has the options for the floor plan, the length of the drive, the robot's sensor and its
faults. `force` allows files that exist to be overwritten.
"""

import logging
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import lexcore
from lexcore.cli.options import FLAT, Force
from lexcore.io.guard import spare_inputs
from lexcore.io.output import check_output
from lexcore.settings import named_files
from lexcore.sim.settings import SimulationSettings

log = logging.getLogger(__name__)


def simulate(
    *,
    output: Annotated[Path, Parameter(alias="-o", help="Store the recording here (.h5).")],
    settings: Annotated[SimulationSettings, FLAT] = SimulationSettings(),
    seed: Annotated[int, Parameter(help="The integer that decides everything random.")] = 0,
    force: Force = False,
) -> None:
    """Record a simulated robot on a floor plan, with its true poses beside its odometry.

    `settings` describe the plan, the drive and the robot, and `seed` decides all that is random.
    The recording is written to the HDF5 file `output`, which is overwritten only with `force`.
    """
    check_output(output, force)
    spare_inputs(output, *named_files(settings).values())
    recording = lexcore.simulate(settings, seed)
    lexcore.save_recording(recording, output, force)
    log.info("wrote %s: %s scans over %.0f m", output, f"{len(recording):,}", recording.travel[-1])
