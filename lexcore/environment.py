"""Who puts robots down and, in a simulator, knows where they truly are.

A `role` says which robot is meant. A `Pose` is x and y in metres and a heading in radians, and an
`Observation` is what a robot senses at one moment: its time, odometry and ranges.
"""

from collections.abc import Callable
from typing import Literal

from numpy.random import Generator

from lexcore.motion.poses import Pose
from lexcore.robot import Observation

Role = Literal["leader", "follower", "both"]
"""The robot that tells a route, the one that drives it, or the two robots of a live game."""
Ready = Callable[[], bool]
"""Says whether a robot has been put down yet."""


class Environment:
    """Puts robots down. Subclass it, write `place`, and write the other methods if you can.

    What it knows is used only to score a route. It never reaches a robot.

    Examples
    --------
    >>> class Laboratory(lexcore.Environment):
    ...     def place(self, role, random):
    ...         print(f"Put the {role} on the cross.")
    >>> Laboratory().place("leader", np.random.default_rng(0))
    Put the leader on the cross.
    """

    def place(self, role: Role, random: Generator) -> Ready | None:
        """Put the "leader" at a new start, or the "follower" where the leader started.

        Parameters
        ----------
        role : str
        random : Generator
            For anything that you draw, so that one seed decides the whole run.

        Returns
        -------
        callable or None
            If placing takes time, a function that says when it is done. The robots stand still
            and are listened to until then.
        """
        raise NotImplementedError

    def true_pose(self, role: Role) -> Pose | None:
        """Where that robot is now, as x, y and theta in any fixed frame; None if it is not known.

        Parameters
        ----------
        role : str
        """
        return None

    def has_touched(self, role: Role) -> bool:
        """Whether that robot has touched anything since it was put down.

        Parameters
        ----------
        role : str
        """
        return False

    def watch(self, role: Role, observation: Observation) -> None:
        """Let the world move on. lexcore calls this after each observation of a drive.

        Parameters
        ----------
        role : str
        observation : Observation
        """
