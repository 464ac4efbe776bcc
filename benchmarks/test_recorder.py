import os

import pytest
from mcap.writer import CompressionType, Writer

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


def test_journal_to_hdf5(race, journalled, tmp_path):
    """Ours also checks and decodes the frames, makes poses and scans, and reads the file back."""
    kept, frames = journalled

    def ours():
        (journal := tmp_path / "c.h5.journal").hardlink_to(kept)
        assert finish(journal, tmp_path / "c.h5", force=True).frames == len(frames)

    def mcap(**options):
        with (tmp_path / "c.mcap").open("wb") as file:
            writer = Writer(file, **options)
            writer.start()
            channel = writer.register_channel("robot", "lexfirmware", 0)
            for number, frame in enumerate(frames):
                writer.add_message(channel, number * 20_000_000, frame, number * 20_000_000, number)
            writer.finish()
            os.fsync(file.fileno())

    peers = {"mcap": mcap, "mcap, uncompressed": lambda: mcap(compression=CompressionType.NONE)}
    race("journal to HDF5", ours=ours, peers=peers, target=3, amount=len(frames), unit="frames")
