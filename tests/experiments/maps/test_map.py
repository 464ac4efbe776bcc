from dataclasses import replace

import numpy as np
import pytest

import lexcore
from lexcore import LexcoreError
from lexcore.motion.poses import apart, compose, relative
from lexcore.sim.plans import load_plan
from lexcore.sim.rays import cast


@pytest.fixture(scope="module")
def drive():
    return lexcore.simulate(metres=100, spacing=0.1, drift=0.03, seed=4)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, drive):
    monkeypatch.chdir(tmp_path)
    lexcore.save_recording(drive, "drive.h5")


def test_the_command_stores_every_row_beside_its_corrected_pose(lexcore_cli, drive, tmp_path):
    (row,) = lexcore_cli("map", "drive.h5", "-o", "out.h5", "--json").json
    stored = lexcore.read("out.h5")
    assert (stored.poses == drive.poses).all()
    assert (stored.scans.ranges == drive.scans.ranges).all()
    error = apart(stored.corrected_poses, drive.true_poses)
    assert row["measures"]["error_metres"]["mean"] == pytest.approx(error)
    assert error < 0.1 < row["measures"]["moved_metres"]["mean"]
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    assert lexcore_cli("report", "out.h5").status == 0
    assert "Black is wall" in (tmp_path / "report.html").read_text("utf-8")


def test_a_saved_map_gives_the_simulator_the_same_building(drive):
    found = lexcore.map(drive)
    found.save_ros_map("office.yaml")
    plan = load_plan("office.yaml")
    poses = relative(np.array(plan.origin), found.corrected_poses)
    ranges = cast(plan, poses, drive.scans.layouts[0], 12)
    near = drive.scans.ranges < 4
    assert np.median(np.abs(ranges[near] - drive.scans.ranges[near])) < 0.08
    again = lexcore.simulate(plan="office.yaml", metres=60)
    assert np.ptp(again.true_poses[:, :2], axis=0).max() > 8


def test_a_doubtful_map_is_drawn_and_gives_no_poses(lexcore_cli, drive, tmp_path):
    poses = drive.poses.copy()
    poses[500:] = compose(poses[500], relative(poses[500], poses[500:]) * [1, -1, -1])
    sonars = lexcore.Scans.fixed(drive.scans.ranges[:, ::40], drive.scans.layouts[0, ::40])
    lexcore.save_recording(bad := replace(drive, poses=poses, scans=sonars), "bad.h5")
    status, out, err = lexcore_cli("map", "bad.h5", "-o", "out.h5", "--ros-map", "out.yaml")
    assert status == 1
    assert "cannot be trusted" in out
    assert "the map of bad.h5 cannot be trusted" in err
    assert lexcore.read("out.h5").corrected_poses is None
    assert (tmp_path / "out.png").exists()
    assert not (tmp_path / "out.yaml").exists()
    with pytest.raises(LexcoreError, match="cannot be trusted"):
        _ = lexcore.map(bad).corrected_poses


def test_no_file_is_overwritten(lexcore_cli, tmp_path):
    (tmp_path / "old.pgm").write_text("mine")
    assert "old.pgm exists" in lexcore_cli("map", "drive.h5", "--ros-map", "old.yaml").error
    assert ".yaml" in lexcore_cli("map", "drive.h5", "--ros-map", "new.pgm").error
    assert "input" in lexcore_cli("map", "drive.h5", "-o", "drive.h5", "--force").error


def test_it_can_be_swept(drive):
    swept = lexcore.sweep({"experiment": "map", "inputs": "drive.h5", "grid": {"cell": [0.1, 0.2]}})
    assert [each["trusted"].mean for each in swept.conditions] == [1, 1]
    assert swept["error_metres"].mean == lexcore.map(drive)["error_metres"].mean


def test_a_map_that_corrects_nothing_says_so():
    found = lexcore.map(lexcore.simulate(body="sonar5", metres=2, drift=0.04, seed=1))
    assert found["moved_metres"].mean < 0.005 < found["error_metres"].mean
    assert "could correct nothing" in str(found)
    assert "0.00 m off" not in str(found)
