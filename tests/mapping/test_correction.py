from dataclasses import replace

import numpy as np
import pytest

import lexcore
from lexcore import LexcoreError, Recording, Scans
from lexcore.mapping.alignment import on_one_map
from lexcore.mapping.correction import correct, mappable_scans
from lexcore.mapping.mapper import Mapper
from lexcore.mapping.surfaces import noise_of
from lexcore.mapping.trust import conflict, revisits, uncounted_motion
from lexcore.motion.odometry import dead_reckon
from lexcore.motion.poses import apart, compose, relative
from lexcore.sim.bodies import BODIES


def trusted_poses(recording):
    return Mapper(recording).trusted_poses()


def error(recording):
    return apart(trusted_poses(recording), recording.true_poses)


def part(recording, rows, **changes):
    scans = Scans.fixed(recording.scans.ranges[rows], recording.scans.layouts[0])
    poses = {name: getattr(recording, name)[rows] for name in ("poses", "true_poses")}
    return Recording(scans=scans, **poses | changes)


def from_zero(recording):
    """As a real robot counts."""
    return replace(recording, poses=relative(recording.poses[0], recording.poses))


@pytest.fixture(scope="module")
def laser():
    return lexcore.simulate(metres=150, spacing=0.1, drift=0.05, seed=11)


@pytest.fixture(scope="module")
def sonars():
    return lexcore.simulate(body="sonar5", seed=12)


def test_a_laser_is_corrected_with_or_without_odometry(laser):
    assert apart(laser.poses, laser.true_poses) > 1
    assert error(laser) < 0.08
    assert error(replace(laser, poses=None)) < 0.08
    assert trusted_poses(laser)[0] == pytest.approx(laser.poses[0])


def test_true_poses_play_no_part(laser):
    assert (trusted_poses(replace(laser, true_poses=None)) == trusted_poses(laser)).all()


def test_one_scan_a_metre(laser):
    assert error(part(laser, slice(None, None, 10))) < 0.1


def test_five_sonars(sonars):
    assert apart(sonars.poses, sonars.true_poses) > 0.5
    assert error(sonars) < 0.15


@pytest.mark.parametrize("scale", [0.94, 1.06])
def test_sonars_find_the_size_of_their_wheels(sonars, scale):
    assert error(replace(sonars, poses=sonars.poses * [scale, scale, 1])) < 0.15


def test_the_uncertainty_of_sonars_allows_for_an_error_that_wheels_and_sound_share(sonars):
    scans = replace(sonars.scans, ranges=sonars.scans.ranges * 1.05)
    found = correct(replace(sonars, poses=sonars.poses * [1.05, 1.05, 1], scans=scans))
    assert not found.doubt
    assert 0.3 < apart(found.poses, sonars.true_poses) < 1.3 * found.uncertainty


def test_wheels_that_differ_by_twice_the_usual():
    assert error(lexcore.simulate(body="sonar5", metres=200, wheel_mismatch=0.03, seed=13)) < 0.15


def test_repeated_readings_do_not_hide_a_sonars_noise(sonars):
    held = part(sonars, np.arange(len(sonars)).repeat(3))
    assert noise_of(held.scans) == pytest.approx(noise_of(sonars.scans))


@pytest.mark.parametrize("beams", [24, 36, 72])
def test_rings_of_few_beams(beams):
    assert error(lexcore.simulate(metres=80, beams=beams, field_of_view=360, seed=14)) < 0.15


@pytest.mark.slow
def test_sonars_with_unequal_wheels_and_a_misjudged_track(sonars):
    forward, _, turn = relative(sonars.poses[:-1], sonars.poses[1:]).T
    poses = dead_reckon(sonars.poses[0], forward, 1.1 * turn + 0.04 * forward)
    assert error(replace(sonars, poses=np.vstack([sonars.poses[0], poses]))) < 0.25


@pytest.mark.slow
@pytest.mark.parametrize(("body", "ideal"), [("lidar", False), ("sonar5", True), ("sonar5", False)])
def test_round_walls(tmp_path, body, ideal):
    x, y = np.mgrid[-9:9:0.1, -7:7:0.1]
    radius, angle = np.hypot(x / 1.3, y), np.arctan2(y, x)
    floor = (radius < 6 + 0.6 * (np.sin(angle**2 + 3 * angle) > 0.7)) & (radius > 4.5)
    floor |= (np.abs(x - y / 2) < 0.8) & (radius < 5)
    rows = ("".join(row) for row in np.where(floor.T, ".", "#"))
    (plan := tmp_path / "round.txt").write_text("\n".join(["cell = 0.1", *rows]))
    drive = lexcore.simulate(plan=str(plan), body=body, metres=150, drift=0.02, ideal=ideal)
    if body == "sonar5" and not ideal:  # No direction of the walls shows how the wheels bend.
        assert correct(drive).doubt
    else:
        assert error(drive) < 0.15


@pytest.mark.parametrize("gaps", [[700], []])
def test_odometry_that_restarts(laser, sonars, gaps):
    def restarted(drive):
        poses = np.vstack([drive.poses[:700] + np.array([50, 0, 0]), from_zero(drive).poses[700:]])
        return replace(drive, poses=poses, gaps=gaps)

    assert error(restarted(laser)) < 0.08
    assert "leaps at scan 701" in correct(restarted(part(sonars, slice(2000)))).doubt


@pytest.mark.parametrize("alive", [0, 0.8])
def test_odometry_that_dies_while_the_robot_drives_on(laser, sonars, alive):
    def dying(drive):
        rows = np.minimum(np.arange(len(drive)), int(alive * len(drive)))
        return replace(drive, poses=drive.poses[rows])

    assert error(dying(laser)) < 0.08
    assert "odometry stands still" in correct(dying(sonars)).doubt


def test_a_wait_and_slow_odometry_are_not_taken_for_that(sonars):
    rows = np.maximum(np.arange(-2000, len(sonars)), 0)
    waiting = part(sonars, rows, poses=sonars.poses[rows // 8 * 8])
    ranges = waiting.scans.ranges.copy()
    ranges[:500] = 0.3  # Someone stands over it.
    assert not uncounted_motion(Scans.fixed(ranges, sonars.scans.layouts[0]), waiting.poses)


def test_a_laser_that_is_upside_down_is_noticed(laser):
    scans = Scans.fixed(laser.scans.ranges[:, ::-1], laser.scans.layouts[0])
    assert "upside down" in correct(replace(laser, scans=scans)).doubt


def test_a_stretch_without_readings_is_no_ground_for_doubt(laser):
    ranges = laser.scans.ranges.copy()
    ranges[300:450] = np.nan
    scans = Scans.fixed(ranges, laser.scans.layouts[0])
    found = correct(replace(laser, scans=scans))
    assert not found.doubt
    assert found.revisits.alike >= 0.95 * found.revisits.places


def test_poses_that_are_right_already_are_kept(laser):
    assert (trusted_poses(replace(laser, poses=laser.true_poses)) == laser.true_poses).all()


def test_a_little_drift_is_not_taken_for_none():
    drive = lexcore.simulate(metres=150, spacing=0.1, drift=0.004, seed=11)
    assert error(drive) < apart(drive.poses, drive.true_poses) / 3


@pytest.mark.parametrize("drive", ["laser", "sonars"])
def test_the_checks_pass_true_poses_and_fail_a_slip(request, drive):
    drive = request.getfixturevalue(drive)
    track, slipped = correct(drive).track, drive.true_poses.copy()
    assert not conflict(drive.scans, track, slipped).doubt()
    assert revisits(track, slipped).confirm_path()
    slipped[len(drive) // 2 :, :2] += 0.45
    assert conflict(drive.scans, track, slipped).doubt()
    assert not revisits(track, slipped).confirm_path()


@pytest.mark.parametrize(("body", "odometry"), [("laser", 1), ("laser", 0), ("sonar5", 1)])
def test_a_featureless_corridor_is_not_trusted(tmp_path, body, odometry):
    (plan := tmp_path / "plain.txt").write_text("cell = 1\nR" + "." * 59 + "\n" + "." * 60)
    drive = lexcore.simulate(plan=str(plan), body=body, metres=120, spacing=0.1)
    with pytest.raises(LexcoreError, match=r"cannot be trusted: .*featureless"):
        trusted_poses(drive if odometry else replace(drive, poses=None))


def test_a_robot_that_is_carried_to_another_building_is_lost(laser):
    other = lexcore.simulate(plan="wings", metres=40, spacing=0.1)
    ranges = np.vstack([laser.scans.ranges[:400], other.scans.ranges])
    assert correct(Recording(scans=Scans.fixed(ranges, laser.scans.layouts[0]))).doubt


@pytest.mark.parametrize("drive", ["laser", "sonars"])
def test_noise_is_not_mapped(request, drive):
    drive = part(request.getfixturevalue(drive), slice(600))
    ranges = np.random.default_rng(0).uniform(0.3, 4, drive.scans.ranges.shape)
    with pytest.raises(LexcoreError, match="too noisy"):
        correct(replace(drive, scans=Scans.fixed(ranges, drive.scans.layouts[0])))


@pytest.mark.parametrize("rows", [[0], [0, 1], [0] * 50])
def test_a_robot_that_hardly_moves(laser, sonars, rows):
    assert error(part(laser, rows)) < 0.02
    assert error(part(laser, rows, poses=None)) < 0.02
    five = Scans.fixed(np.ones((len(rows), 5)), sonars.scans.layouts[0])
    assert "too few walls" in correct(replace(part(sonars, rows), scans=five)).doubt


def test_what_cannot_be_mapped_says_why(sonars):
    for recording, why in [
        (Recording(poses=sonars.poses), "no range scans"),
        (lexcore.simulate(metres=5, beams=1), "5 range sensors that see walls, and it has 1"),
        (replace(sonars, poses=None), "no odometry"),
        (replace(sonars, poses=sonars.poses * 1000), "over the limit"),
    ]:
        with pytest.raises(LexcoreError, match=why):
            mappable_scans(recording)


def test_two_unlike_robots_from_one_start_share_a_map(laser, sonars):
    assert abs(relative(laser.poses[0], sonars.poses[0])[2]) > 0.5
    both = np.vstack(on_one_map(Mapper(from_zero(laser)), Mapper(from_zero(sonars))))
    assert apart(both, np.vstack([laser.true_poses, sonars.true_poses])) < 0.1


def test_stored_corrections_are_joined_in_any_frame(laser, sonars):
    moved = compose(np.array([30, -8, 2.0]), sonars.true_poses)
    both = np.vstack(on_one_map(Mapper(laser), Mapper(replace(sonars, corrected_poses=moved))))
    assert apart(both, np.vstack([laser.true_poses, sonars.true_poses])) < 0.1


def test_two_buildings_share_no_map(sonars):
    with pytest.raises(LexcoreError, match="do not fit together"):
        on_one_map(Mapper(sonars), Mapper(lexcore.simulate(plan="wings", body="sonar5")))


@pytest.mark.slow
@pytest.mark.parametrize("odometry", [True, False])
@pytest.mark.parametrize(
    ("raw", "published", "most"),
    [
        ("intel-raw.clf.bz2", "flirt-intel-lab-robotlaser1.log", 0.2),
        ("fr079-raw.clf.bz2", "freiburg-079-corrected.log.gz", 0.15),
    ],
)
def test_public_logs_come_near_their_published_poses(data, raw, published, most, odometry):
    raw, published = lexcore.read(data / raw), lexcore.read(data / published)
    rows = {scan.tobytes(): row for row, scan in enumerate(raw.scans.ranges.round(2))}
    same = [rows[scan.tobytes()] for scan in published.scans.ranges.round(2)]
    poses = trusted_poses(raw if odometry else replace(raw, poses=None))
    assert apart(poses[same], published.poses) < most
    assert trusted_poses(published) is published.poses


@pytest.mark.slow
def test_rooms_that_look_alike_do_not_bend_a_short_lasers_map(data):
    raw = lexcore.read(data / "fr079-raw.clf.bz2")
    for seed in range(3):
        scans = BODIES["short"].imitate(raw.scans, np.random.default_rng(seed))
        found = correct(replace(raw, scans=scans))
        assert not found.doubt
        assert apart(found.poses, trusted_poses(raw)) < min(0.3, 1.3 * found.uncertainty)


@pytest.mark.slow
def test_the_other_public_logs_are_trusted(data):
    for name in ("aces-raw.clf.bz2", "orebro-corrected.log.gz"):
        assert not correct(lexcore.read(data / name)).doubt
