"""Damage is an error that says so. A hang inside HDF5 would end the tests, through `watchdog`."""

import faulthandler
import subprocess
import sys
from pathlib import Path

import h5py
import pytest
from numpy.testing import assert_equal

from lexcore import LexcoreError, load_result, read, save_recording, save_result
from lexcore.io.hdf5.seal import HEAP, HEAP_MARK, HEAP_OBJECT
from lexcore.io.info import facts
from tests.flips import flipped, flips
from tests.io.samples import RECORDING, RESULT

FORMAT_1 = Path(__file__).parents[2] / "stored" / "1"


@pytest.fixture(autouse=True)
def watchdog():
    faulthandler.dump_traceback_later(300, exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()


@pytest.fixture
def path(tmp_path):
    save_recording(RECORDING, tmp_path / "file.h5")
    return tmp_path / "file.h5"


@pytest.mark.parametrize("count", [30, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("save", "thing", "load"),
    [(save_recording, RECORDING, read), (save_result, RESULT, load_result)],
    ids=["recording", "run"],
)
def test_every_flipped_bit_is_noticed(path, save, thing, load, count):
    save(thing, path, force=True)
    for content in flips(path.read_bytes(), count, start=8):
        path.write_bytes(content)
        with pytest.raises(LexcoreError, match="is damaged"):
            load(path)


@pytest.mark.parametrize("load", [read, facts])
@pytest.mark.parametrize(
    "part", [RECORDING.scans.layouts.tobytes()[48:96], "梨".encode(), b"lost_frames", b"m, m, rad"]
)
def test_small_arrays_and_texts_are_checked(path, part, load):
    content = path.read_bytes()
    path.write_bytes(flipped(content, 8 * content.index(part) + 8))
    with pytest.raises(LexcoreError, match="do not match its checksum"):
        load(path)


def test_damage_that_takes_the_seal_too_is_noticed(path):
    path.write_bytes(path.read_bytes()[:-100] + bytes(100))
    with pytest.raises(LexcoreError, match="is damaged"):
        read(path)


def test_plain_h5py_checks_small_arrays_too(path):
    save_result(RESULT, path, force=True)
    with h5py.File(path) as file:
        assert file["run/condition"].fletcher32


@pytest.mark.parametrize("note", [None, "turned round" * 1000])
def test_an_edit_with_h5py_is_no_damage(path, note):
    with h5py.File(path, "r+") as file:
        file["recording/times"][0] = -1
        if note:
            file.attrs["note"] = note
    assert read(path).times[0] == -1
    assert_equal(read(path).labels, RECORDING.labels)


def test_a_heap_that_would_hang_hdf5_is_refused_in_format_1(path):
    content = bytearray((FORMAT_1 / "recording.h5").read_bytes())
    HEAP_OBJECT.pack_into(content, content.index(HEAP_MARK) + HEAP.size, 0, 0)
    path.write_bytes(content)
    with pytest.raises(LexcoreError, match="is damaged: its texts"):
        read(path)


@pytest.mark.parametrize(("name", "load"), [("recording.h5", read), ("naming.h5", load_result)])
def test_no_damaged_member_passes_for_an_absent_one_in_format_1(path, name, load):
    content, headers = (FORMAT_1 / name).read_bytes(), []
    with h5py.File(FORMAT_1 / name) as file:
        file.visititems(lambda _, member: headers.append(h5py.h5o.get_info(member.id).addr))
    for header in headers:
        path.write_bytes(flipped(content, 8 * (header + 12)))
        with pytest.raises(LexcoreError, match=r"is damaged: .*checksum"):
            load(path)


def test_a_file_that_another_program_writes_to_is_in_use(path):
    hold = "import h5py, sys; file = h5py.File(sys.argv[1], 'r+'); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold + "; file.close()", path], **pipes) as other:
        other.stdout.readline()
        try:
            # Windows lets no one else read a locked file at all.
            with pytest.raises((LexcoreError, PermissionError), match=r"is in use|denied"):
                read(path)
        finally:
            other.communicate(b"\n")
    assert len(read(path)) == len(RECORDING)
