"""From a robot's bytes to arrays of samples, live or from a journal, in pieces of any size.

A frame is one checksummed message from the board: a sample, a reply, or a piece of its description
or of its lidar's bytes. A sample has one number for each channel, such as a sonar or an encoder.
The `Description` lists the channels, with the scales that turn their raw integers into their units.
"""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lexbridge.description import Description
from lexbridge.lidars.scanner import Scanner
from lexcore._ext.robots.frames import FrameReader
from lexcore._utils.arrays import Bools, Floats, Floats32
from lexcore.errors import LexcoreError
from lexfirmware import wire


class Samples(NamedTuple):
    """A batch of a robot's readings, with one row for each sample frame."""

    times: Floats
    """Seconds since the first sample, by the robot's clock. A reset counts as one period."""
    values: Floats
    """(rows, channels), in the channels' units. NaN: no reading. Infinity: no echo."""
    gap: Bools
    """This row does not continue from the last: frames were lost, or the stream began again."""
    reset: Bools
    """The board was reset before this row, so its encoders count from a new zero."""
    scans: Floats32 | None = None
    """(rows, beams): a lidar's latest turn in metres, as seen from where the robot is in each row.

    The beams are those of `lexcore.io.robot.lidar_beams`. None if the robot has no lidar.
    """

    @classmethod
    def none(cls, channels: int) -> "Samples":
        """Return a batch with no rows, for a robot with this many channels."""
        return cls(np.empty(0), np.empty((0, channels)), np.empty(0, bool), np.empty(0, bool))

    @classmethod
    def join(cls, parts: Sequence["Samples"]) -> "Samples":
        """Return one batch with the rows of `parts`, which are one or more batches, in order."""
        if len(parts) == 1:
            return parts[0]
        filled = [part for part in parts if len(part.times)] or [parts[-1]]
        columns = zip(*filled, strict=True)
        return cls._make(None if each[0] is None else np.concatenate(each) for each in columns)


class Decoded(NamedTuple):
    """All that `Decoder.feed` has found in a piece of a robot's bytes."""

    samples: Samples
    replies: list[tuple[int, int]]
    """Each is a command's number, and its status."""
    stray: bytes
    """All that was no frame: banners, tracebacks, noise and damaged frames."""


class Decoder(FrameReader):
    """Turns a robot's bytes into samples. Give it every byte from the handshake on.

    Parameters
    ----------
    description : Description, optional
        If this is known, the bytes may begin after the handshake.

    Attributes
    ----------
    description : Description or None
        What the robot has said of itself. Samples before that are passed over.
    frames : int
        Samples decoded so far.
    lost_frames : int
        Samples that the robot is known to have taken, and that did not arrive whole.
    resets : int
        How often the board has started afresh.
    seconds : float
        The time of the latest sample.

    Examples
    --------
    >>> from lexbridge.decoder import Decoder
    >>> from lexbridge.link import Link
    >>> stored = bytearray()
    >>> with Link("sim://", journal=stored.extend) as link:
    ...     link.start()
    ...     samples = link.poll()
    >>> Decoder().feed(bytes(stored)).samples.values.shape == (link.decoder.frames, 13)
    True
    """

    def __init__(self, description: Description | None = None) -> None:
        super().__init__(wire)
        self.description: Description | None = None
        self.descriptions = 0
        self.scanner: Scanner | None = None
        self._pieces: dict[tuple[int, int], dict[int, bytes]] = {}
        if description:
            self._accept(description)

    def feed(self, received: bytes) -> Decoded:
        """Decode more bytes. An unfinished frame is kept for the next call.

        Parameters
        ----------
        received : bytes
            A piece of any size.

        Returns
        -------
        Decoded
            The `samples`, as from `Link.poll`; the `replies`, each a command's number and its
            status; and the `stray` bytes that were no frame.
        """
        columns, chunks, replies, stray = self.read(received, self._add_description_piece)
        times, values, gap, reset = columns
        scans = self.scanner.scans(times, values, reset, chunks) if self.scanner else None
        return Decoded(Samples(times, values, gap, reset, scans), replies, stray)

    def _add_description_piece(self, payload: bytes) -> None:
        """Store the payload of a description frame, and parse the description once it is whole.

        The robot sends its JSON in numbered pieces, and repeats it when asked. Pieces with the same
        checksum belong to one text, whichever of the repeats they come from.
        """
        if len(payload) < wire.PIECE_HEADER_SIZE:
            return
        check, count, number = struct.unpack_from(wire.PIECE, payload)
        pieces = self._pieces.get((check, count), {}) | {number: payload[wire.PIECE_HEADER_SIZE :]}
        self._pieces = {(check, count): pieces}
        if len(pieces) == count:
            self._pieces = {}
            self._accept(Description.parse(b"".join(pieces[n] for n in sorted(pieces))))

    def _accept(self, description: Description) -> None:
        """Decode samples by this description from now on. One that has changed is an error."""
        if self.description not in (None, description):
            raise LexcoreError("the robot now describes itself differently: is it another one?")
        self.description = description
        self.descriptions += 1
        if description.lidar and not self.scanner:
            self.scanner = Scanner(description)
        self.scales = [channel.scale for channel in description.channels]
