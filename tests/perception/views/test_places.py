from dataclasses import replace

import numpy as np
import pytest

from lexcore import Recording, Scans
from lexcore._utils.arrays import Quantity
from lexcore.motion.poses import compose
from lexcore.perception.projection import signal_to_noise_projection, standardised
from lexcore.perception.views.channels import channel_windows, sensing_channels
from lexcore.perception.views.places import place_views
from lexcore.perception.views.wall_alignment import Fans, align_to_walls
from tests.rooms import circle, half_circle, in_a_box

CORRIDOR = {"left": -20, "right": 6, "bottom": -1, "top": 1}


def views(recording, **options):
    rows = np.arange(len(recording))
    return place_views(recording, rows, **{"cells": 12, "width": 12.0, "memory": 0.0} | options)


def test_cells_add_up_to_the_free_floor():
    room = in_a_box([0.3, -0.2, 0.4], circle(720), left=-2, right=3, bottom=-1.5, top=1.5)
    assert views(room).sum() == pytest.approx(5 * 3, rel=0.05)


def test_each_cell_has_the_floor_near_it():
    """The oracle weighs a fine lattice of points in the room by their nearness to each centre.

    The kernel takes a whole cell's length of a beam at its middle, which costs up to 1/8.
    """
    room = in_a_box([0, 0, 0], circle(720), left=-2, right=4, bottom=-3, top=3)
    centres = 5.5 - np.arange(12)

    def shares(low, high):
        points = np.arange(low + 0.005, high, 0.01)
        return np.maximum(1 - np.abs(centres[:, np.newaxis] - points), 0).sum(axis=1) * 0.01

    assert views(room)[0] == pytest.approx(np.outer(shares(-2, 4), shares(-3, 3)), abs=0.125)


@pytest.mark.parametrize("heading", [-0.5, -0.1, 0.3])
def test_squaring_finds_the_axis_of_a_corridor(heading):
    drive = in_a_box([0, 0.3, heading], circle(360), **CORRIDOR)
    squared = align_to_walls(drive.scans, Fans.of(drive.scans), np.array([0]), np.zeros((1, 3)))
    assert compose(drive.poses, squared)[0] == pytest.approx([0, 0, 0], abs=0.03)


def test_a_step_aside_and_a_turn_change_less_than_a_step_ahead():
    here, aside, ahead = views(
        in_a_box([[0, 0, 0], [0, 0.25, 0.2], [0.5, 0, 0]], half_circle(181), **CORRIDOR)
    )
    assert np.linalg.norm(aside - here) < 0.6 * np.linalg.norm(ahead - here)


def test_does_not_depend_on_where_the_map_has_its_origin():
    poses = [[x, 0.1 * np.sin(x), 0.2 * np.cos(3 * x)] for x in np.arange(0, 3, 0.07)]
    here = in_a_box(poses, half_circle(12), **CORRIDOR)
    there = replace(here, poses=compose(np.array([300.0, -80.0, 2.0]), here.poses))
    for jittered in (False, True):
        expected = views(here, memory=2.0, jittered=jittered)
        assert views(there, memory=2.0, jittered=jittered) == pytest.approx(expected, abs=1e-4)


def test_the_first_direction_is_the_one_that_jitter_spares():
    rng = np.random.default_rng(0)
    seen = (rng.normal(size=(2000, 3)) * [5, 1, 5]).astype(np.float32)
    jittered = seen + (rng.normal(size=seen.shape) * [5, 0.01, 0.01]).astype(np.float32)
    first = signal_to_noise_projection(seen, jittered)(seen)[:, 0]
    assert abs(np.corrcoef(first, seen[:, 2])[0, 1]) > 0.99


def test_standardising_fills_holes_and_ignores_constant_or_empty_columns():
    table = np.array([[1e9, 7, np.nan], [1e9 + 2, 7, np.nan], [np.nan, 7, np.nan]])
    assert standardised(table)(table).tolist() == [[-1, 0, 0], [1, 0, 0], [0, 0, 0]]


def robot(**parts):
    ramp = Quantity(np.arange(11.0), "1")
    channels = {"light_left": ramp, "encoder_left": ramp, "motor_left": ramp}
    poses = [[x / 8, 0, 0] for x in range(11)]
    return Recording(poses=poses, channels=channels, metadata={"lost_frames": 0}, **parts)


def test_windows_are_means_over_recent_travel_and_stop_at_a_gap():
    def window(recording):
        return channel_windows(recording, np.array([10]), ["light_left"], 2, 0.5).tolist()

    assert window(robot()) == [[[6.5, 9]]]
    assert window(robot(gaps=[9])) == [[[9, 9.5]]]


def test_encoders_would_tell_where_the_robot_is_so_they_are_not_seen():
    assert sensing_channels(robot()) == ["light_left"]


def test_a_scan_gives_the_same_view_whatever_other_layouts_the_log_has():
    """The narrower ones are padded as the readers pad them: the fan goes on, with no readings."""
    fans = [(-np.pi / 2, np.pi / 99, 100), (-np.pi / 2, np.pi / 360, 361), (1.5, np.pi / 180, 181)]
    pose, ranges, layouts = [0, 0.2, 0.1], np.full((3, 361), np.nan), np.zeros((3, 361, 3))
    alone = []
    for number, (start, step, count) in enumerate(fans):
        layouts[number, :, 2] = start + step * np.arange(361)
        room = in_a_box(pose, layouts[number, :count, 2], **CORRIDOR)
        ranges[number, :count] = room.scans.ranges
        alone.append(views(room)[0])
    mixed = Recording(poses=[pose] * 3, scans=Scans(ranges, layouts, np.arange(3)))
    assert views(mixed) == pytest.approx(np.array(alone), abs=1e-5)


def test_rounding_in_a_constant_channel_is_not_blown_up_into_a_signal():
    steady = {"battery": Quantity(np.full(3000, 0.1), "V")}
    drive = Recording(poses=np.outer(np.arange(3000), [0.03, 0, 0]), channels=steady)
    seen = channel_windows(drive, np.arange(3000), ["battery"], 5, 0.5).reshape(3000, -1)
    assert not standardised(seen)(seen).any()


@pytest.mark.parametrize("scale", [1e-300, 1, 1e300])
def test_standardising_takes_any_scale_and_any_outlier(scale):
    table = np.array([[1.0], [3.0]]) * scale
    assert standardised(table)(table).tolist() == [[-1], [1]]
    assert 1000 < standardised(table)(np.array([[1.7e308]])).item() < 1e30
