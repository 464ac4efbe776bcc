"""The host's end of a UDP link. It passes on only frames that are signed, and new to this session.

`lexfirmware.radio` is the other end. Nothing here waits, and nothing is sent twice: a datagram that
is lost or overtaken is simply missing, as bytes on a noisy cable are.
"""

import secrets
import socket
from collections.abc import Sequence
from contextlib import suppress

from lexfirmware import datagrams

BUFFER_BYTES = 1 << 20
"""The size of the socket's buffer, which holds the datagrams that come while the host is busy."""
MAX_DATAGRAMS = 4096
"""The most that are read at once, so that a flood cannot hold up the host."""


class Channel:
    """A signed UDP link to the robot at `address`, a host and port, which has one of the `keys`.

    A session is named by two nonces, random numbers of which each end draws one. The robot offers
    its nonce, and the host opens the session by quoting it.
    """

    def __init__(self, address: tuple[str, int], keys: Sequence[bytes]) -> None:
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self.socket.connect(address)
        except OSError:
            self.socket.close()
            raise
        self.socket.setblocking(False)
        with suppress(OSError):  # The system may allow less.
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)
        self.has_session = False
        self.is_busy = False
        """Whether the robot has said that another host has it."""
        self._signers = [datagrams.Signer(key) for key in keys]
        self._nonce = secrets.token_bytes(datagrams.NONCE_SIZE)
        self._board_nonce = bytes(datagrams.NONCE_SIZE)
        self._sent = self._received = 0  # The latest counters.
        self._sent_by_offer = 0  # The host's counter when it took the latest offer.
        self._ticks = 0  # The board's latest, which each command must quote.

    def send(self, commands: bytes) -> None:
        """Send the bytes `commands` in a datagram, signed once with each key that may be right.

        Empty `commands` only greet the robot. A failure of the network is ignored.
        """
        self._sent += 1
        header = (datagrams.COMMANDS, self._nonce, self._board_nonce, self._sent, self._ticks)
        for signer in self._signers:
            with suppress(OSError):  # The network is away, which is the same as a loss.
                self.socket.send(signer.seal(*header, commands))

    def receive(self) -> bytes:
        """Return the bytes of the robot's frames that have arrived, without waiting."""
        payloads = []
        for _ in range(MAX_DATAGRAMS):
            try:
                datagram = self.socket.recv(datagrams.MAX_SIZE)
            except BlockingIOError:
                break
            except OSError:  # The system reports that an earlier datagram found nobody.
                continue
            payloads.append(self._open_datagram(datagram))
        return b"".join(payloads)

    def _open_datagram(self, datagram: bytes) -> bytes:
        """Return a datagram's payload if it is signed, of this session and new, or else no bytes.

        An offer of a session, or word that the robot is busy, is dealt with here.
        """
        for signer in self._signers:
            opened = signer.open(datagram)
            if opened:
                break
        else:
            return b""
        kind, host, board, counter, ticks, payload = opened
        if host != self._nonce or kind == datagrams.COMMANDS:
            return b""
        self._signers = [signer]

        if kind == datagrams.FRAMES and board == self._board_nonce and counter > self._received:
            self._received = counter
            self._ticks = ticks
            self.has_session = True
            return payload
        if kind == datagrams.OFFER and counter > self._sent_by_offer:
            self._accept_offer(board, ticks)
        self.is_busy |= kind == datagrams.BUSY
        return b""

    def _accept_offer(self, board_nonce: bytes, ticks: int) -> None:
        """Take up the robot's offer of a session, by sending back its `board_nonce` and `ticks`.

        `board_nonce` is the random bytes that the robot drew for the session, and `ticks` is its
        clock in microseconds. The next offer counts only if it answers a datagram that is sent from
        now on.
        """
        if board_nonce != self._board_nonce:
            self._board_nonce, self._received = board_nonce, 0
        self._ticks, self._sent_by_offer = ticks, self._sent
        self.send(b"")
