"""Makes MicroPython's unix port look like a board on a serial port.

A folder is its storage. It has a terminal of its own, which turns Ctrl-C into a signal while a
program runs. A soft reset ends the process, so a new one takes its place.
"""

import os
import select
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from lexbridge.flash.install import firmware_files
from lexbridge.flash.pinmap import configuration

termios, tty = pytest.importorskip("termios"), pytest.importorskip("tty")

FAKES = Path(__file__).parent / "fakes"
MAKERS = Path(__file__).parent / "makers"
RAW_REPL, FRIENDLY_REPL = b"\x01", b"\x02"


def copy_firmware(folder, pin_map, board="generic"):
    """What flashing leaves, without the wait for mpremote."""
    for name, content in firmware_files(configuration(board, pin_map)).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


class RelayedBoard:
    def __init__(self, micropython, folder):
        self.micropython, self.folder = micropython, folder
        self._outer, self._device = os.openpty()
        self._inner, self._terminal = os.openpty()
        self.port = os.ttyname(self._device)
        os.set_blocking(self._outer, False)
        tty.setraw(self._device)
        self._raw, self._done = False, False
        self._boot()
        self._thread = threading.Thread(target=self._relay)
        self._thread.start()

    def reset(self):
        self._raw = False
        self._process.kill()

    def close(self):
        self._done = True
        self._thread.join()
        self._process.kill()
        self._process.wait()
        for descriptor in (self._outer, self._device, self._inner, self._terminal):
            os.close(descriptor)

    def outputs(self, pin):
        """The board's seconds and the value, for each write to a pin."""
        *lines, _unfinished = (self.folder / "outputs.txt").read_text().split("\n")
        rows = map(str.split, lines)
        return [(int(micros) / 1e6, int(value)) for micros, name, value in rows if name == str(pin)]

    def _boot(self):
        tty.setraw(self._terminal, termios.TCSANOW)
        modes = termios.tcgetattr(self._terminal)
        modes[tty.LFLAG] |= termios.ISIG | termios.NOFLSH
        termios.tcsetattr(self._terminal, termios.TCSANOW, modes)
        # Pololu's image starts its menu, if that is there.
        scripts = [name for name in ("main_menu.py", "main.py") if (self.folder / name).exists()]
        script = ["-i", scripts[0]] if scripts and not self._raw else []
        self._process = subprocess.Popen(
            ["setsid", "--ctty", self.micropython, *script],
            cwd=self.folder,
            env=os.environ | {"MICROPYPATH": f":{FAKES}", "HOME": str(self.folder)},
            stdin=self._terminal,
            stdout=self._terminal,
            stderr=self._terminal,
        )

    def _relay(self):
        awaits_prompt = False
        while not self._done:
            ready = select.select([self._outer, self._inner], [], [], 0.01)[0]
            if self._inner in ready:
                data = os.read(self._inner, 1 << 16)
                self._to_host(data)
                if awaits_prompt and data.endswith(b">>> "):
                    os.write(self._inner, RAW_REPL)
                    awaits_prompt = False
            elif self._process.poll() is not None:
                self._boot()  # First: until it has started, the child holds the host's port too.
                self._to_host(b"MPY: soft reboot\r\n")
                awaits_prompt = self._raw
            if self._outer in ready:
                data = os.read(self._outer, 1 << 16)
                if RAW_REPL in data or FRIENDLY_REPL in data:
                    self._raw = data.rfind(RAW_REPL) > data.rfind(FRIENDLY_REPL)
                os.write(self._inner, data)

    def _to_host(self, data):
        with suppress(BlockingIOError):  # Like a UART, it sends whether or not anyone listens.
            os.write(self._outer, data)
