"""Signed UDP datagrams, for both ends. docs/protocol.md explains them.

A datagram is a header, a payload, and the first half of their HMAC-SHA256 under the robot's key.
Payloads are the bytes that would go over the serial line.
"""

from hashlib import sha256
from struct import pack, unpack_from

PORT = 4766
KEY_SIZE = 32
NONCE_SIZE = 8  # A nonce is a random number that is used for one session only.
HEADER = "<B8s8sII"  # Kind, the host's nonce, the board's nonce, counter, the board's ticks.
HEADER_SIZE = 25
SIGNATURE_SIZE = 16
MAX_PAYLOAD = 1200  # The whole then fits one packet on any network.
MAX_SIZE = HEADER_SIZE + MAX_PAYLOAD + SIGNATURE_SIZE

# Kinds. Only the first comes from a host, so nothing can be sent back to the end that made it.
COMMANDS = 1
FRAMES = 2
OFFER = 3  # Of a session: it has the board's nonce, and the counter of the datagram it answers.
BUSY = 4  # Another host has the session.

_BLOCK_SIZE = 64


class Signer:
    """Signs and checks datagrams by HMAC-SHA256 (RFC 2104), which MicroPython lacks."""

    def __init__(self, key: bytes) -> None:
        block = key + bytes(_BLOCK_SIZE - len(key))
        self._inner_pad = bytes(byte ^ 0x36 for byte in block)
        self._outer_pad = bytes(byte ^ 0x5C for byte in block)

    def seal(
        self, kind: int, host: bytes, board: bytes, counter: int, ticks: int, payload: bytes = b""
    ) -> bytes:
        """Return a signed datagram of this `kind`.

        `host` and `board` are the session's nonces, `counter` numbers the sender's datagrams, and
        `ticks` is the board's clock in microseconds.
        """
        message = pack(HEADER, kind, host, board, counter, ticks) + payload
        return message + self._signature(message)

    def open(self, datagram: bytes) -> "tuple[int, bytes, bytes, int, int, bytes] | None":
        """Return (kind, host, board, counter, ticks, payload), or None for a wrong signature."""
        end = len(datagram) - SIGNATURE_SIZE
        if end < HEADER_SIZE:
            return None
        signature = self._signature(datagram[:end])
        difference = 0  # Every byte is compared, so that the time taken tells nothing.
        for place in range(SIGNATURE_SIZE):
            difference |= signature[place] ^ datagram[end + place]
        if difference:
            return None
        kind, host, board, counter, ticks = unpack_from(HEADER, datagram)
        return kind, host, board, counter, ticks, datagram[HEADER_SIZE:end]

    def _signature(self, message: bytes) -> bytes:
        """Return the first SIGNATURE_SIZE bytes of the message's HMAC."""
        inner = sha256(self._inner_pad)
        inner.update(message)
        outer: bytes = sha256(self._outer_pad + inner.digest()).digest()
        return outer[:SIGNATURE_SIZE]
