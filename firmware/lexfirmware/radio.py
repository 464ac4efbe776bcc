"""The board's end of a UDP link. It passes on only commands that are signed, new and timely.

Its socket and clock are passed in, so it runs unchanged on a robot and in a simulator.
"""

import os

from lexfirmware import datagrams
from lexfirmware.loop import SerialLine
from lexfirmware.wire import MASK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# Ticks are the board's clock in microseconds, which wraps at MASK. A nonce is random bytes that one
# end draws to name a session.

STALE_US = 600_000  # A command must quote ticks that the board sent no longer ago than this.
HEARTBEAT_US = 50_000  # So the host is sent fresh ticks at least this often.
HOLD_US = 1_000_000  # No other host gets the session from one that was heard this lately.
EXPIRY_US = 10_000_000  # After so long a silence the session ends, and nothing more is sent.
MAX_DATAGRAMS = 8  # That are read in one step, so that a flood cannot hold up the loop.


class Session:
    """One host's conversation, begun at `now` microseconds between the two ends' nonces.

    Each end counts its datagrams, and accepts only rising counters.
    """

    def __init__(self, host: bytes, board: bytes, now: int) -> None:
        self.host, self.board = host, board  # Their nonces.
        self.address: object = None
        self.received = self.sent = 0  # The latest counters.
        self.heard = now
        self.spoke = (now - HEARTBEAT_US) & MASK


class Radio(SerialLine):
    """A serial line made of datagrams signed with `key`. `clock` gives microseconds.

    `socket` is a bound UDP socket that never waits, or None while there is no network.
    """

    def __init__(self, key: bytes, clock: "Callable[[], int]") -> None:
        self.socket: Any = None
        self._signer = datagrams.Signer(key)
        self._clock = clock
        self._offered = os.urandom(datagrams.NONCE_SIZE)  # The board's nonce for the next session.
        self._session: Session | None = None
        self._unsent = b""

    def read(self) -> bytes:
        """Return the commands in the datagrams that have arrived, without waiting."""
        commands = b""
        for _ in range(MAX_DATAGRAMS if self.socket else 0):
            try:
                datagram, sender = self.socket.recvfrom(datagrams.MAX_SIZE)
            except OSError:  # None is waiting.
                break
            commands += self._open_datagram(datagram, sender)
        return commands

    def write(self, data: "bytes | bytearray") -> int:
        """Gather bytes for the next datagram, and return how many were taken.

        A frame goes whole into one datagram. Only a long description is spread over several.
        """
        if len(self._unsent) + len(data) > datagrams.MAX_PAYLOAD:
            self.flush()
        taken = bytes(data[: datagrams.MAX_PAYLOAD])
        self._unsent += taken
        return len(taken)

    def flush(self) -> None:
        """Send the gathered bytes, or a heartbeat if one is due. A silent host's session ends."""
        payload, self._unsent = self._unsent, b""
        session, now = self._session, self._clock() & MASK
        if not session:
            return
        if (now - session.heard) & MASK > EXPIRY_US:
            self._session = None
        elif payload or (now - session.spoke) & MASK >= HEARTBEAT_US:
            session.sent += 1
            session.spoke = now
            sealed = self._signer.seal(
                datagrams.FRAMES, session.host, session.board, session.sent, now, payload
            )
            self._send(sealed, session.address)

    def _open_datagram(self, datagram: bytes, sender: object) -> bytes:
        """Return a datagram's commands if they are to be obeyed, or else no bytes.

        A host outside the session, at the address `sender`, is offered or granted one, or told that
        the robot is busy.
        """
        opened = self._signer.open(datagram)
        if not opened or opened[0] != datagrams.COMMANDS:
            return b""
        _, host, board, counter, ticks, commands = opened
        session, now = self._session, self._clock() & MASK
        is_timely = (now - ticks) & MASK <= STALE_US

        if session and host == session.host:
            if board != session.board or counter <= session.received:
                return b""
            session.received = counter
            # Nor does a stale datagram keep the session up, or the ticks could come round again.
            if not is_timely:
                return b""
            session.heard, session.address = now, sender
            return commands

        if session and (now - session.heard) & MASK < HOLD_US:
            self._send(self._signer.seal(datagrams.BUSY, host, board, counter, now), sender)
        elif board == self._offered and is_timely:
            session = self._session = Session(host, board, now)
            session.received, session.address = counter, sender
            self._offered = os.urandom(datagrams.NONCE_SIZE)
        else:
            offer = self._signer.seal(datagrams.OFFER, host, self._offered, counter, now)
            self._send(offer, sender)
        return b""

    def _send(self, datagram: bytes, address: object) -> None:
        """Send one datagram, if there is a network."""
        try:
            if self.socket:
                self.socket.sendto(datagram, address)
        except OSError:
            pass  # The network is away. The host counts the frames that it misses.
