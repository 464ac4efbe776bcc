"""Two virtual robots on one floor plan, in the simulator's environment for told routes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from lexbridge.guiding.settings import GuidingSettings
from lexbridge.live.placement import virtual_ports
from lexbridge.protocol_sim import Serial
from lexbridge.virtual.board import KITS
from lexbridge.virtual.robot import Scene
from lexbridge.virtual.settings import VirtualSettings
from lexcore.errors import LexcoreError
from lexcore.robot import RobotSpec
from lexcore.sim.environment import SimulatedEnvironment, Site
from lexcore.sim.plans import load_plan
from lexcore.sim.settings import BuildingSettings


class VirtualSetup(NamedTuple):
    """The ports of a virtual leader and follower, and the environment that puts them down."""

    ports: list[Serial]
    cones: list[float]
    """Degrees that each robot's range beams cover."""
    environment: SimulatedEnvironment


def virtual_setup(urls: Sequence[str], settings: GuidingSettings, seed: int) -> VirtualSetup:
    """Put the leader and the follower, whose sim:// addresses are `urls`, into one building.

    The building is ideal, and never changes, if both addresses say that they are ideal.

    Of the `settings`, it uses the robots' `width` in metres, and `changes`, which is how much
    doors, furniture and people move. `seed` is mixed into each robot's own seed. Addresses that
    name two different floor plans are refused.
    """
    robots = [VirtualSettings.from_url(url) for url in urls]
    plans = {each.plan for each in robots} - {VirtualSettings.plan}
    if len(plans) > 1:
        raise LexcoreError(f"the robots must be in one building, not {' and '.join(sorted(plans))}")
    plan_name = plans.pop() if plans else VirtualSettings.plan
    plan = load_plan(plan_name)
    site = Site(plan, (settings.width or RobotSpec.width) / 2)
    building = site.building()
    ports = virtual_ports(Scene(building), urls, seed)
    world = BuildingSettings(ideal=all(each.ideal for each in robots))
    world = replace(world, changes=settings.changes)
    leader, follower = (port.robot.body for port in ports)
    cones = [
        math.degrees(KITS[each.robot].cone) if each.cone is None else each.cone for each in robots
    ]
    return VirtualSetup(ports, cones, SimulatedEnvironment(site, building, leader, follower, world))
