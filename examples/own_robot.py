"""Told routes with robots of your own: here two that MuJoCo simulates.

A robot needs a `spec`, `sense` and `command`, and an environment needs `place`. Run it after
`pip install mujoco`.

A leader drives a route and tells it in words, and a follower drives it from the same start. A
`role` is "leader" or "follower". A pose is (x, y, theta), in metres and radians anticlockwise.
"""

import math

import mujoco
import numpy as np

import lexcore

WHEEL = 0.035  # A wheel's nominal radius, in metres.
TRACK = 0.2  # The distance between the wheels, in metres.
BEAMS = np.radians(np.arange(-180, 180, 2))
ROOMS = [(1.5, 1.5), (1.5, 6.5), (6, 6.5), (10.5, 6.5), (5, 1.5), (10, 1.5)]  # Places to start.
WALLS = [  # From x, y to x, y.
    *[(0, 0, 12, 0), (0, 8, 12, 8), (0, 0, 0, 8), (12, 0, 12, 8)],
    *[(0, 3.2, 1, 3.2), (2, 3.2, 5.5, 3.2), (6.6, 3.2, 10.2, 3.2), (11.2, 3.2, 12, 3.2)],
    *[(0, 4.8, 1.8, 4.8), (2.8, 4.8, 4.4, 4.8), (5.4, 4.8, 9, 4.8), (10, 4.8, 12, 4.8)],
    *[(3.2, 0, 3.2, 3.2), (7.6, 0, 7.6, 3.2), (3.8, 4.8, 3.8, 8), (8.2, 4.8, 8.2, 6.6)],
]
BOXES = "".join(
    f'<geom type="box" group="1" pos="{(a + c) / 2} {(b + d) / 2} 0.2"'
    f' size="{(c - a) / 2 + 0.05} {(d - b) / 2 + 0.05} 0.2"/>'
    for a, b, c, d in WALLS
)


def model(left_wheel):
    """Return a MuJoCo model of a floor with walls, and a round robot on two wheels and two skids.

    `left_wheel` is that wheel's true radius in metres. Unless it is `WHEEL`, the odometry drifts.
    """
    wheels = "".join(
        f'<body pos="0 {side * TRACK / 2} 0"><joint name="{side}" axis="0 1 0" armature="0.002"/>'
        f'<geom type="sphere" size="{radius}" mass="0.1"/></body>'
        for side, radius in ((1, left_wheel), (-1, WHEEL))
    )
    skid = '<geom size="0.01" pos="{} 0 -0.0245" condim="1" priority="1" mass="0.01"/>'
    return mujoco.MjModel.from_xml_string(f"""<mujoco>
      <option timestep="0.01" integrator="implicitfast"/>
      <worldbody><geom type="plane" size="0 0 1"/>{BOXES}
        <body><freejoint/><geom name="shell" type="cylinder" size="0.14 0.01" mass="1"/>
          {wheels}{skid.format(0.1)}{skid.format(-0.1)}</body></worldbody>
      <actuator><velocity joint="1" kv="0.05"/><velocity joint="-1" kv="0.05"/></actuator>
    </mujoco>""")


class MujocoRobot:
    """A robot with a lidar, alone in a MuJoCo simulation of its own."""

    sensor = lexcore.RangeSensor(BEAMS, reach=8.0)
    spec = lexcore.RobotSpec(name="MuJoCo", width=0.28, max_speed=0.3, sensor=sensor)

    def __init__(self, left_wheel):
        """Build the robot, whose left wheel has the true radius `left_wheel`, in metres."""
        self.model = model(left_wheel)
        self.data = mujoco.MjData(self.model)
        self.odometry, self.touched = (0.0, 0.0, 0.0), False

    def command(self, forward, turn):
        """Set the wheels to drive at `forward` metres and `turn` radians a second, to the left."""
        self.data.ctrl = (forward - turn * TRACK / 2) / WHEEL, (forward + turn * TRACK / 2) / WHEEL

    def sense(self):
        """Simulate 0.2 seconds, and return the time, the odometry and the lidar's ranges.

        The ranges are in metres, one for each of `BEAMS`, and infinite where nothing is in reach.
        """
        before = self.data.qpos[7:].copy()
        mujoco.mj_step(self.model, self.data, 20)
        self.touched |= self.model.geom("shell").id in self.data.contact.geom

        # The robot believes that both its wheels have the same size.
        left, right = (self.data.qpos[7:] - before) * WHEEL
        forward, turn = (left + right) / 2, (right - left) / TRACK
        x, y, theta = self.odometry
        midway = theta + turn / 2
        self.odometry = x + forward * math.cos(midway), y + forward * math.sin(midway), theta + turn

        x, y, theta = self.pose()
        rays = np.column_stack([np.cos(theta + BEAMS), np.sin(theta + BEAMS), 0 * BEAMS]).ravel()
        walls_only, origin = np.array([0, 1, 0, 0, 0, 0], np.uint8), np.array([x, y, 0.1])
        hit, ranges = np.empty(len(BEAMS), np.int32), np.empty(len(BEAMS))
        arrays = (origin, rays, walls_only, True, -1, hit, ranges, None)
        mujoco.mj_multiRay(self.model, self.data, *arrays, len(BEAMS), 20.0)
        ranges[(ranges < 0) | (ranges > self.sensor.reach)] = np.inf
        return lexcore.Observation(self.data.time, self.odometry, ranges)

    def pose(self):
        """Return the robot's true pose, which the robot itself does not know."""
        x, y, _, w, _, _, z = self.data.qpos[:7]
        return x, y, 2 * math.atan2(z, w)

    def put_down(self, x, y, theta):
        """Move the robot to this pose, at rest, and forget whether it has touched a wall."""
        self.data.qpos[:7] = x, y, WHEEL + 0.001, math.cos(theta / 2), 0, 0, math.sin(theta / 2)
        self.data.qvel, self.touched = 0, False


class Flat(lexcore.Environment):
    """The rooms in which the two robots are put down, and an observer who knows where they are."""

    def __init__(self, leader, follower):
        """Keep the two `MujocoRobot`s by their roles."""
        self.robots = {"leader": leader, "follower": follower}

    def place(self, role, random):
        """Put the robot of this `role` down at the start of a route.

        The leader gets a new start, drawn with the NumPy generator `random`. Each robot misses that
        pose by up to 0.25 metres on each axis and 0.25 radians.
        """
        if role == "leader":
            self.start = np.array([*random.choice(ROOMS), random.uniform(-math.pi, math.pi)])
        self.robots[role].put_down(*self.start + random.uniform(-0.25, 0.25, 3))  # As by hand.

    def true_pose(self, role):
        """Return the true pose of the robot of this `role`, by which its arrival is judged."""
        return self.robots[role].pose()

    def has_touched(self, role):
        """Return whether the robot of this `role` has touched a wall since it was put down."""
        return self.robots[role].touched


robots = MujocoRobot(left_wheel=1.01 * WHEEL), MujocoRobot(left_wheel=0.985 * WHEEL)
lengths = {"shortest": 7, "longest": 14, "lesson_metres": 150}
told = lexcore.guide(robots=robots, environment=Flat(*robots), routes=20, **lengths)
print(*told.verdict, sep="\n")
