import numpy as np
import pytest

from lexcore.io.robot import Assembler

NAN = np.nan


def channel(name, kind, mount=None):
    return {"name": name, "kind": kind, "unit": "1", "mount": mount}


ENCODERS = [channel("encoder_left", "encoder"), channel("encoder_right", "encoder")]
METRE_A_COUNT = {"diameter": 1 / np.pi, "track": 2.0, "counts_per_turn": 1}


def assembled(values, resets=(), cut=0, channels=ENCODERS, wheels=METRE_A_COUNT):
    values, assembler = np.array(values, float), Assembler({"channels": channels, "wheels": wheels})
    rows = np.arange(len(values))
    reset = np.isin(rows, resets)
    return [assembler.piece(p, values[p], reset[p], reset[p]) for p in np.split(rows, [cut])]


def test_counts_become_poses_from_the_first_row_on():
    quarter = np.pi / 2
    counts = [[7, 9], [8, 10], [8 - quarter, 10 + quarter], [10 - quarter, 12 + quarter]]
    expected = [[0, 0, 0], [1, 0, 0], [1, 0, quarter], [1, 2, quarter]]
    assert assembled(counts)[1].poses == pytest.approx(np.array(expected))


@pytest.mark.parametrize("cut", range(8))
def test_missing_counts_and_resets_move_nothing_wherever_the_pieces_are_cut(cut):
    counts = np.repeat([[NAN], [5], [NAN], [7], [NAN], [0], [1], [0]], 2, axis=1)
    poses = np.concatenate([piece.poses for piece in assembled(counts, [4, 7], cut)])
    assert poses[:, 0] == pytest.approx([0, 0, 0, 2, 2, 2, 3, 3])


def test_only_mounted_range_sensors_become_beams():
    mount = [0.1, 0.0, 1.0]
    channels = [channel("a", "range"), channel("b", "range", mount), channel("c", "light", mount)]
    _, piece = assembled([[1, np.inf, 3], [1, NAN, 3]], channels=channels)
    assert piece.poses is None
    assert piece.scans.layouts.tolist() == [[mount]]
    np.testing.assert_array_equal(piece.scans.ranges, [[np.inf], [NAN]])
