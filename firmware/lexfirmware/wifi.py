"""Keeps a board on its Wi-Fi network, and lets commands come by radio as well as by cable."""

import json
import socket
import sys
import time
from binascii import unhexlify

import network

from lexfirmware.console import ReplLine
from lexfirmware.loop import SerialLine
from lexfirmware.radio import Radio
from lexfirmware.wire import COMMAND_MARK

CHECK_MS = 500
REJOIN_MS = 20_000


class Station:
    """The board's Wi-Fi connection, set up by the JSON at `path`. Making one starts to join."""

    def __init__(self, path: str) -> None:
        with open(path) as file:
            self.settings = json.load(file)
        if "webrepl" in sys.modules:  # An owner's boot.py may have put a REPL on the network.
            sys.modules["webrepl"].stop()
        network.hostname(self.settings["name"])
        self._wlan = network.WLAN(network.STA_IF)
        self._wlan.active(True)
        self._wlan.config(pm=self._wlan.PM_NONE)  # Power saving delays packets by up to 200 ms.
        self._join()

    def address(self) -> "str | None":
        """Return the board's IP address, or None. Without one, it rejoins every REJOIN_MS."""
        if self._wlan.isconnected():
            self._tried = time.ticks_ms()
            return str(self._wlan.ifconfig()[0])
        if time.ticks_diff(time.ticks_ms(), self._tried) > REJOIN_MS:
            self._join()
        return None

    def wait_for_address(self, seconds: int) -> str:
        """Wait up to `seconds` for an IP address, and return it, or "" if there is none."""
        began = time.ticks_ms()
        while not self.address() and time.ticks_diff(time.ticks_ms(), began) < 1000 * seconds:
            time.sleep_us(20_000)
        return self.address() or ""

    def _join(self) -> None:
        """Start to connect to the network, without waiting for the result."""
        self._tried = time.ticks_ms()
        try:
            self._wlan.disconnect()
            self._wlan.connect(self.settings["network"], self.settings["passphrase"])
        except OSError:
            pass  # An ESP32 refuses while it is still trying by itself.


class CableOrRadio(SerialLine):
    """The console and Wi-Fi as one line. Frames go out the way the latest command came in."""

    def __init__(self, console: ReplLine, station: Station) -> None:
        self._console, self._station = console, station
        key = unhexlify(station.settings["key"])
        self._radio = Radio(key, time.ticks_us)  # type: ignore[arg-type]  # As for the loop.
        self._in_use: SerialLine = console
        self._address: str | None = None
        self._checked = time.ticks_ms()

    def read(self) -> bytes:
        """Return the bytes that have come by either way, and note which way a command used."""
        if time.ticks_diff(time.ticks_ms(), self._checked) > CHECK_MS:
            self._follow_address()
        by_cable, by_radio = self._console.read(), self._radio.read()
        if COMMAND_MARK in by_cable:
            self._in_use = self._console
        elif by_radio:
            self._in_use = self._radio
        return by_cable + by_radio

    def write(self, data: "bytes | bytearray") -> int:
        """Send bytes by the way that is in use, and return how many were taken."""
        return self._in_use.write(data)

    def flush(self) -> None:
        """Send what the radio has gathered."""
        self._radio.flush()

    def close(self) -> None:
        """Close the radio's socket, if it has one."""
        if self._radio.socket:
            self._console.waking.unregister(self._radio.socket)
            self._radio.socket.close()
            self._radio.socket = None

    def _follow_address(self) -> None:
        """Bind the radio's socket to the board's IP address, anew whenever that changes."""
        self._checked = time.ticks_ms()
        address = self._station.address()
        if not address or address == self._address:
            return
        self.close()
        listening = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            listening.bind(socket.getaddrinfo(address, self._station.settings["port"])[0][-1])
        except OSError:  # The address has gone again.
            listening.close()
            self._address = None
            return
        listening.setblocking(False)
        self._console.wake_for(listening)
        self._radio.socket, self._address = listening, address
