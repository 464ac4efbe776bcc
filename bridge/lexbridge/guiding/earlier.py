"""What `--words` takes from a file: words, or the drives of a lesson that was cut short.

In a lesson, a leader and a follower drive the same routes, and learn words for what they see. A
`Lesson` holds the views of those drives and their length in metres. A `Vocabulary` is what comes of
it: each robot's words, and the calibration of its wheels. A `RobotSpec` gives a robot's size and
range sensors.
"""

from collections.abc import Sequence
from typing import NamedTuple

import h5py
import numpy as np

from lexcore.errors import LexcoreError, OptionName
from lexcore.experiments.guiding.logged import METHOD, lesson_so_far, specs_of
from lexcore.experiments.guiding.outcomes import WORDS
from lexcore.io.hdf5.file import opened
from lexcore.io.hdf5.guide_logs import GROUP, read_guide
from lexcore.io.hdf5.results import read_result
from lexcore.io.output import PathLike
from lexcore.navigation.calibration import Calibration
from lexcore.navigation.lesson import Lesson, Vocabulary
from lexcore.robot import RangeSensor, RobotSpec
from lexcore.sim.bodies import BODIES


class Earlier(NamedTuple):
    """What an earlier run has left: a `vocabulary`, or the drives of a partial `lesson`."""

    vocabulary: Vocabulary | None = None
    lesson: Lesson = Lesson()
    specs: Sequence[RobotSpec] = ()
    """The sensors and sizes of the leader and the follower that learned."""
    is_simulated: bool = False
    """Whether those were the fast simulator's, which stand for any robots of their kind."""

    def check_alike(self, specs: Sequence[RobotSpec], names: Sequence[str]) -> None:
        """Refuse robots whose range sensors are unlike those of the robots that learned.

        Any two scanners (lidars) are alike. Sonars must be mounted exactly as before, unless the
        fast simulator's robots learned. Reach is not compared. `specs` describes the present leader
        and follower, and `names` has their ports, for the error.
        """
        for then, now, name in zip(self.specs, specs, names, strict=False):
            assert then.sensor
            assert now.sensor
            is_alike = then.sensor.is_scanner == now.sensor.is_scanner
            # Any lidar sees all round, so words fit it wherever it is mounted.
            if not self.is_simulated and not now.sensor.is_scanner:
                is_alike = np.array_equal(then.sensor.beams, now.sensor.beams)
            if not is_alike:
                raise LexcoreError(
                    f"the robot on {name} has other range sensors than the one that learned these "
                    f"words ({then.name}): give the ports in the same order, or leave out ",
                    OptionName("words"),
                )


def read_earlier(path: PathLike) -> Earlier:
    """Read the words or lesson in a log of `lexbridge guide` or a result of `lexcore guide`.

    A log gives its words or, if it has none of today's kind, the drives of its lesson. Any other
    file that holds no words is refused.
    """
    with opened(path) as file:
        if GROUP not in file:
            return _from_simulator(file, path)
        log = read_guide(file)
        specs = specs_of(log.setup)
        if log.words and log.setup.get("method") == METHOD:
            return Earlier(Vocabulary.from_arrays(log.words), specs=specs)
        # An earlier lexcore's words are of another kind, so they are learned again from its drives.
        return Earlier(lesson=lesson_so_far(log, file), specs=specs)


def _from_simulator(file: h5py.File, path: PathLike) -> Earlier:
    """Read the words in an open result of `lexcore guide`. `path` names the file in errors.

    The wheels' calibrations are reset. A file without words is refused, and so are words that
    robots other than the simulator's built-in ones learned.
    """
    condition = read_result(file["run"]).conditions[0] if "run" in file else None
    if not condition or f"{WORDS}leader/shares" not in condition.arrays:
        raise LexcoreError(f"{path} holds no words of lexbridge guide or of today's lexcore guide")
    arrays = {name.removeprefix(WORDS): values for name, values in condition.arrays.items()}
    # Those robots' wheels were not these robots', so each drive finds the errors of its own.
    vocabulary = Vocabulary.from_arrays(arrays)._replace(calibrations=(Calibration(),) * 2)
    specs = []
    for role in ("leader", "follower"):
        name = str(condition.settings[role])
        if name not in BODIES:
            raise LexcoreError(f"the words of {path} were learned by robots of your own")
        sensor = BODIES[name]
        specs.append(RobotSpec(name=name, sensor=RangeSensor(sensor.angles, sensor.reach)))
    return Earlier(vocabulary, specs=specs, is_simulated=True)
