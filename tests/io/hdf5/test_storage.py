from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal

from lexcore import LexcoreError, read
from lexcore.io.hdf5.file import create, read_arrays
from lexcore.io.hdf5.recordings import load_recording, save_recording, write_recording
from lexcore.io.hdf5.results import load_result, save_result
from lexcore.io.output import replacing
from lexcore.recording import Recording
from tests.io.samples import RECORDING, RESULT


@pytest.fixture
def stored(tmp_path):
    save_recording(RECORDING, tmp_path / "recording.h5")
    save_result(RESULT, tmp_path / "run.h5")
    return tmp_path / "recording.h5", tmp_path / "run.h5"


def test_a_recording_comes_back(stored):
    back = read(stored[0])
    for part in ("times", "poses", "true_poses", "gaps", "channels", "labels", "metadata"):
        assert_equal(getattr(back, part), getattr(RECORDING, part))
    assert_equal(vars(back.scans), vars(RECORDING.scans))
    assert list(back.channels) == list(RECORDING.channels)


def test_a_result_comes_back(stored):
    back = load_result(stored[1])
    assert vars(back) | {"conditions": ()} == vars(RESULT) | {"conditions": ()}
    assert_equal(list(map(vars, back.conditions)), list(map(vars, RESULT.conditions)))


def test_pieces_are_joined(tmp_path):
    with create(tmp_path / "r.h5") as file:
        pieces = [Recording(times=[]), Recording(times=[1, 2]), Recording(times=[9], gaps=[0])]
        write_recording(file.create_group("recording"), pieces)
    back = load_recording(tmp_path / "r.h5")
    assert_array_equal(back.times, [1, 2, 9])
    assert back.gaps.tolist() == [2]


def test_every_dataset_has_a_unit(stored):
    for path in stored:
        with h5py.File(path) as file:
            units = [quantity.unit for quantity in read_arrays(file).values()]
        assert len(units) > 4
        assert all(units)


def test_a_newer_format_is_refused_by_name(stored):
    with h5py.File(stored[0], "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(LexcoreError, match=r"recording\.h5 has format version 99"):
        read(stored[0])


def test_the_wrong_kind_of_file(stored, tmp_path):
    h5py.File(tmp_path / "other.h5", "w").close()
    with pytest.raises(LexcoreError, match="lexcore did not write it"):
        read(tmp_path / "other.h5")
    with pytest.raises(LexcoreError, match="holds results, not a recording"):
        read(stored[1])
    with pytest.raises(LexcoreError, match="holds a recording, not the results"):
        load_result(stored[0])


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[: len(content) // 2],
        lambda content: content.replace(RECORDING.scans.ranges[3].tobytes(), bytes(181 * 4)),
        lambda content: content.replace(b'{"lost', b'["lost'),
    ],
)
def test_damage_is_noticed(stored, damage):
    stored[0].write_bytes(damage(stored[0].read_bytes()))
    with pytest.raises(LexcoreError, match="is damaged"):
        read(stored[0])


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    with pytest.raises(ZeroDivisionError), replacing(path, force=True) as new:
        new.write_text(str(new.write_text("new") / 0))
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_outputs_that_cannot_be_written(stored, tmp_path):
    causes = {stored[0]: "force=", tmp_path: "is a folder", tmp_path / "no" / "r.h5": "no folder"}
    for path, cause in causes.items():
        with pytest.raises(LexcoreError, match=cause):
            save_recording(Recording(times=np.zeros(1)), path)


def test_a_finished_file_that_cannot_take_its_name_is_kept(tmp_path):
    path = tmp_path / "out.txt"

    def write():
        with replacing(path) as new:
            new.write_text("finished")
            path.mkdir()

    with pytest.raises(LexcoreError, match="the finished file is kept as") as refusal:
        write()
    assert Path(str(refusal.value).partition("kept as ")[2]).read_text() == "finished"
