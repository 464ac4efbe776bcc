import errno
import os
import sys
from types import SimpleNamespace

import pytest
import serial

from lexbridge import ports
from lexbridge.cli.app import main
from lexbridge.link import Link, LinkLostError
from lexcore.errors import LexcoreError
from tests.firmware.bench import Bench


@pytest.fixture
def silent_port():
    if not hasattr(os, "openpty"):
        pytest.skip("needs pseudo-terminals")
    ends = os.openpty()
    yield os.ttyname(ends[1])
    for end in ends:
        os.close(end)


def test_only_likely_boards_are_listed_unless_all_are_asked_for(command, monkeypatch):
    found = [
        SimpleNamespace(device="/dev/ttyS0", vid=None, product=None),
        SimpleNamespace(device="/dev/ttyACM0", vid=0x2E8A, product="Board in FS mode"),
    ]
    monkeypatch.setitem(
        sys.modules, "serial.tools.list_ports", SimpleNamespace(comports=lambda: found)
    )
    (line,) = command(main, "ports").out.splitlines()
    assert line.startswith("/dev/ttyACM0")
    assert "Pico" in line
    every = command(main, "ports", "--all", "--json").json
    assert [port["device"] for port in every] == ["/dev/ttyACM0", "/dev/ttyS0"]


def test_a_board_without_micropython(command, silent_port):
    error = command(main, "flash", silent_port, "--board", "xrp", "--patience", 0.05).error
    assert "install MicroPython" in error


def test_a_busy_port(command, silent_port):
    with ports.open_port(silent_port):
        assert (
            "busy; close the program" in command(main, "flash", silent_port, "--board", "3pi").error
        )


@pytest.mark.skipif(os.name != "posix", reason="Windows has no groups for ports")
def test_a_missing_permission(monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(serial.serialposix.os, "open", refuse)  # Root is refused nothing.
    with pytest.raises(LexcoreError, match=r"permission denied.*dialout"):
        ports.open_port("/dev/ttyACM0")


def test_other_mistakes(command, tmp_path):
    (tmp_path / "file").touch()
    for port, board, cause in [
        (tmp_path / "none", "xrp", "no such port"),
        (tmp_path / "file", "xrp", "not a serial port"),
        ("nonsense://", "xrp", "'nonsense' not known"),
        ("sim://", "xrp", "has the firmware already"),
        ("sim://", "xpr", "did you mean 'xrp'"),
        ("sim://", "generic", "needs a pin map"),
    ]:
        assert cause in command(main, "flash", port, "--board", board).error


class WindowsPort(Bench):
    """An ESP32 behind a driver that opens with RTS before DTR, and closes with DTR before RTS."""

    def __init__(self):
        super().__init__()
        self.resets = 0
        self.lines = {"rts": True, "dtr": True}
        self.wanted = dict(self.lines)

    def __setattr__(self, name, value):
        if name in ("rts", "dtr"):
            self.wanted[name] = value
            if self.is_open:
                self._set(name, value)
        else:
            super().__setattr__(name, value)

    def open(self):
        super().open()
        for name in ("rts", "dtr"):
            self._set(name, self.wanted[name])

    def close(self):
        for name in ("dtr", "rts"):
            self._set(name, False)
        super().close()

    def _set(self, name, level):
        self.lines[name] = level
        self.resets += self.lines == {"rts": True, "dtr": False}


def test_on_windows_neither_reopening_nor_closing_resets_an_esp32(monkeypatch):
    monkeypatch.setattr(ports, "WINDOWS", True)
    port = WindowsPort()
    with Link(port) as link:
        port.plugged = False
        with pytest.raises(LinkLostError):
            link.poll()
        port.plugged = True
        link.resume()
        assert port.lines == {"rts": True, "dtr": True}
    assert port.resets == 0
