"""One damaged spot in a journal costs the frames that it touches, and nothing else."""

import json
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_equal

import lexcore
from lexbridge.live.play import play
from lexbridge.protocol_sim import Serial
from lexbridge.recorder import SessionSettings, journal, record, run
from lexbridge.recorder.journal import Journal, journal_of, partner_of, read_journal
from lexbridge.recorder.recovery import finish, recover
from lexbridge.recorder.transcript import Transcript
from lexbridge.virtual.robot import alone
from lexbridge.virtual.settings import VirtualSettings
from lexcore.io.hdf5.file import read_arrays
from lexcore.io.hdf5.live_games import read_live, read_rows
from lexcore.io.info import facts
from lexfirmware import wire
from tests.flips import flipped, flips

SECTOR = 4096


def journals_of(make):
    """The bytes of the journals that `make` finishes."""
    kept = []

    def keeping(path, *arguments):
        kept.extend(each.read_bytes() for each in (path, partner_of(path)) if each.exists())
        return finish(path, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run, "finish", keeping)
        make()
    return kept


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    """Of a robot that an earlier host left streaming, so that stale frames come first."""
    path, robot = tmp_path_factory.mktemp("drive") / "drive.h5", alone(VirtualSettings())
    robot.cable.send(wire.encode_command(1, wire.DESCRIBE))
    robot.cable.send(wire.encode_command(2, wire.START, 1, 50))
    robot.scene.run_until(1)
    robot.cable.waiting.clear()
    robot.scene.run_until(1.1)
    settings = SessionSettings(seconds=4, drive="corridor")
    (content,) = journals_of(lambda: record(Serial(robot=robot), path, settings))
    return content, lexcore.read(path)


@pytest.fixture(scope="module")
def match(tmp_path_factory):
    path = tmp_path_factory.mktemp("match") / "match.h5"
    return journals_of(lambda: play(["sim://"] * 2, path, lexcore.LiveSettings(games=3))), path


@pytest.fixture
def path(tmp_path):
    return tmp_path / "recovered.h5"


def recovered(path, first, second=None):
    journal_of(path).write_bytes(first)
    if second:
        partner_of(journal_of(path)).write_bytes(second)
    return recover(path, force=True)


def stored(path, content):
    recovered(path, content)
    return lexcore.read(path)


def transcribed(path, content):
    """The same, without the time that HDF5 takes."""
    path.write_bytes(content)
    (piece,) = Transcript(path).pieces()
    return replace(piece, metadata=json.loads(json.dumps(piece.metadata)))


def frames_lost(part, whole):
    """All else must be as in `whole`, but the poses, which are integrated over the gap."""
    rows = np.searchsorted(whole.times, part.times)
    assert np.array_equal(part.times, whole.times[rows])
    for name, (values, unit) in whole.channels.items():
        assert np.array_equal(part.channels[name].values, values[rows])
        assert part.channels[name].unit == unit
    assert np.array_equal(part.scans.layouts, whole.scans.layouts)
    assert np.allclose(part.poses, whole.poses[rows], atol=0.02)
    assert np.array_equal(part.gaps, np.flatnonzero(np.diff(rows) > 1) + 1)
    assert dict(part.metadata) | {"lost_frames": 0} == whole.metadata
    return len(whole) - len(part)


@pytest.mark.parametrize(
    ("read", "count"), [(stored, 20), pytest.param(transcribed, 1000, marks=pytest.mark.slow)]
)
def test_a_flipped_bit_costs_one_frame_at_most(path, drive, read, count):
    content, whole = drive
    assert max(frames_lost(read(path, each), whole) for each in flips(content, count)) == 1
    assert len(whole) >= 200


def test_nor_does_one_in_the_first_line_or_the_description_cost_more(path, drive):
    content, whole = drive
    version = 8 * content.index(b"2\n")
    for damaged in [flipped(content, version), flipped(content, 0), *flips(content, 15, 0, 3000)]:
        assert frames_lost(stored(path, damaged), whole) == 0


@pytest.mark.parametrize("start", [0, 2000, SECTOR, 2 * SECTOR])
def test_a_blank_sector_costs_the_frames_in_it(path, drive, start):
    content, whole = drive
    damaged = content[:start] + bytes(SECTOR) + content[start + SECTOR :]
    assert frames_lost(stored(path, damaged), whole) <= SECTOR // 72 + 2


def test_a_format_1_journal_with_a_damaged_first_line_is_read(path):
    content = (Path(__file__).parents[2] / "stored" / "1" / "robot.h5.journal").read_bytes()
    assert recovered(path, flipped(content, 9)) == recovered(path, content)


def test_a_later_format_is_refused(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(journal, "FORMAT", b"lexbridge journal 3\n")
        with Journal(journal_of(path)) as later:
            later.note(started="tomorrow")
    with pytest.raises(lexcore.LexcoreError, match="not a journal that this version"):
        recover(path)


def test_a_note_with_both_copies_damaged_is_missed_aloud(path, caplog):
    with Journal(path) as writing:
        for event in ("first", "second", "third"):
            writing.note(event=event)
    path.write_bytes(path.read_bytes().replace(b"second", b"secund"))
    notes = [note.facts["event"] for block in read_journal(path) for note in block.notes]
    assert notes == ["first", "third"]
    assert "1 of its notes are lost" in caplog.text


@pytest.mark.parametrize("note", [b'"start"', b'"setup"', b'"command", "command"', b'"round"'])
def test_a_damaged_note_costs_no_game(path, match, note):
    (first, second), original = match
    recovered(path, flipped(first, 8 * (first.index(b'{"live": ' + note) + 30)), second)
    with h5py.File(path) as file, h5py.File(original) as whole:
        assert_equal(read_arrays(file), read_arrays(whole))


def test_journals_whose_games_cannot_be_read_are_kept(path, match, caplog):
    (first, second), _ = match
    assert recovered(path, first.replace(b'"live": "start"', b'"live": "stort"'), second).frames
    assert "set-up is damaged" in caplog.text
    assert partner_of(journal_of(path)).read_bytes() == second


def test_the_second_robots_lost_frame_is_reported_and_moves_no_later_round(path, match):
    (first, second), original = match
    sample = second.index(wire.SYNC.to_bytes(2, "little") + bytes([wire.SAMPLE]), 12_000)
    summary = recovered(path, first, flipped(second, 8 * (sample + wire.HEADER_SIZE)))
    assert (summary.games, summary.lost_frames, summary.gaps) == (3, 1, 1)
    assert "1 lost (1 by the second robot)" in str(summary)
    assert facts(path)["partner_lost_frames"] == 1
    turns = []
    for each in (path, original):
        with h5py.File(each) as file:
            turns.append([read_rows(file, 1, r.turns[1]) for r in read_live(file).rounds[1:]])
    assert_equal(*turns)
