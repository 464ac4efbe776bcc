"""From a robot's bytes to a stored recording, beside the format that ROS 2 records in."""

import os

import pytest
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer

import lexcore
from benchmarks.racing import Quality, peer
from lexbridge.link import Link
from lexbridge.recorder.journal import Journal
from lexbridge.recorder.recovery import finish
from lexfirmware import wire

FRAMES = 200_000


@pytest.fixture(scope="module")
def journalled(tmp_path_factory):
    """A drive as a USB port gives it at 50 frames a second: one frame in each record."""
    stream = bytearray()
    with Link("sim://", stream.extend) as link:
        link.start(50)
        link.drive(0.4, 0.5)
        while link.decoder.frames < FRAMES:
            link.poll()
    path, frames, at = tmp_path_factory.mktemp("recorder") / "kept.journal", [], 0
    with Journal(path) as journal:
        journal.note_robot(link.description)
        while at < len(stream):
            size = int.from_bytes(stream[at + 4 : at + 6], "little")
            frame = bytes(stream[at : (at := at + wire.HEADER_SIZE + size + wire.CHECK_SIZE)])
            journal.received(frame)
            if frame[2] == wire.SAMPLE:
                frames.append(frame)
    return path, frames


@pytest.mark.published
def test_journal_to_hdf5(race, journalled, tmp_path):
    """Ours also checks and decodes the frames, makes poses and scans, and reads the file back."""
    kept, frames = journalled

    def ours():
        (journal := tmp_path / "c.h5.journal").hardlink_to(kept)
        finish(journal, tmp_path / "c.h5", force=True)
        return tmp_path / "c.h5"

    def mcap(**options):
        with (tmp_path / "c.mcap").open("wb") as file:
            writer = Writer(file, **options)
            writer.start()
            channel = writer.register_channel("robot", "lexfirmware", 0)
            for number, frame in enumerate(frames):
                writer.add_message(channel, number * 20_000_000, frame, number * 20_000_000, number)
            writer.finish()
            os.fsync(file.fileno())
        return tmp_path / "c.mcap"

    def stored_frames(path):
        if path.suffix == ".h5":
            return len(lexcore.read(path))
        with path.open("rb") as file:
            return make_reader(file).get_summary().statistics.message_count

    stored = race(
        f"storing {FRAMES:,} frames of a robot",
        ours,
        peer("mcap", mcap, target=3),
        peer("mcap, uncompressed", lambda: mcap(compression=CompressionType.NONE), target=3),
        quality=Quality(
            "share of the frames in the file", lambda at: stored_frames(at) / len(frames)
        ),
        rounds=3,
    )
    assert stored == [1, 1, 1]
