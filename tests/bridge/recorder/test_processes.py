"""The commands as processes, on real clocks. Each test waits for what it needs, however long."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest

from lexbridge.ports import open_port
from lexbridge.recorder.run import record
from lexbridge.recorder.settings import SessionSettings
from lexcore.io.hdf5.recordings import load_recording

posix = pytest.mark.skipif(os.name != "posix", reason="needs pseudo-terminals and signals")
LEXBRIDGE = [sys.executable, "-m", "lexbridge"]
HANG_SECONDS = 300
LEFT_ARROW = b"\x1b[D"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "drive.h5"


@contextmanager
def running(*arguments, **streams):
    """It is killed if it hangs, or if the test fails."""
    with subprocess.Popen(
        [*LEXBRIDGE, *arguments], env=os.environ | {"TERM": "xterm"}, **streams
    ) as process:
        watchdog = threading.Timer(HANG_SECONDS, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def screen_until(terminal, awaited, held=b""):
    """All that is shown until then. The keys `held` are pressed again whenever it changes."""
    screen = b""
    while not re.search(awaited, screen):
        os.write(terminal, held)
        screen += os.read(terminal, 9999)
    return screen


@posix
@pytest.mark.parametrize("way", [[], ["--tcp", "0", "--unplug", "4", "--away", "0.2"]])
def test_a_served_robot_is_recorded_by_one_host_after_another(path, way):
    def recorded(**settings):
        port = open_port(url)
        port.clock = lambda: time.monotonic() / 20  # So the link waits a minute for an answer.
        record(port, path, SessionSettings(**settings), force=True)
        return load_recording(path)

    with running("sim", "--no-realtime", *way, stdout=subprocess.PIPE, text=True) as server:
        url = server.stdout.readline().strip()
        assert recorded(seconds=0.5).metadata["robot"]["board"] == "virtual full"
        recording = recorded(seconds=9, drive="corridor")
    assert recording.travel[-1] > 0.3
    assert len(recording.gaps) == bool(way)


@posix
def test_arrow_keys_drive_at_a_terminal_that_shows_live_values(path):
    ours, theirs = os.openpty()
    arguments = ["record", "sim://", "--drive", "keyboard", "-o", path]
    with running(*arguments, stdin=theirs, stderr=theirs) as recorder:
        os.close(theirs)
        screen_until(ours, b"space stops")
        turned = rb"(?s)encoder_right +([2-9]\d\d|[\d,]{5}).*range_side_left"
        screen_until(ours, turned, LEFT_ARROW)
        os.write(ours, b"q")
        screen_until(ours, b"wrote")
        assert recorder.wait() == 0
    os.close(ours)
    assert np.unwrap(load_recording(path).poses[:, 2])[-1] > 0.3


@posix
@pytest.mark.parametrize("drive", ["none", "keyboard"])
def test_a_closed_terminal_finishes_the_file(path, drive):
    ours, theirs = os.openpty()
    terminal = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with running("record", "sim://", "--drive", drive, "-o", path, **terminal) as recorder:
        os.close(theirs)
        screen_until(ours, rb"[1-9]\d frames")
        os.close(ours)
        if drive == "none":  # The keyboard needs no signal, which nohup would keep from it.
            recorder.send_signal(signal.SIGHUP)
        recorder.wait()
    assert list(path.parent.iterdir()) == [path]
    assert len(load_recording(path)) >= 10


LOADED = """
import sys
from lexbridge.cli.app import main
main(["record", "sim://", "--drive", "corridor", "--seconds", "2", "-o", sys.argv[1]])
sys.exit(", ".join({"numba", "rich", "scipy"} & sys.modules.keys()) or None)
"""


def test_a_recording_waits_for_no_library_that_it_does_not_need(path):
    done = subprocess.run([sys.executable, "-c", LOADED, path], input=b"", capture_output=True)
    assert done.returncode == 0, done.stderr


# A process's ru_maxrss starts at its parent's size, which would hide the recorder's own.
MEASURED = """
import re, sys
from lexbridge.recorder.run import SessionSettings, record
for hours in (1, 8):
    record("sim://", sys.argv[1], SessionSettings(seconds=3600 * hours, drive="corridor"), True)
    print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.slow
def test_memory_is_level_over_eight_hours(path):
    peaks = subprocess.check_output([sys.executable, "-c", MEASURED, path], text=True)
    one_hour, eight_hours = map(int, peaks.split())
    print(f"peak memory: {one_hour} after one hour, {eight_hours} after eight")
    assert eight_hours - one_hour < 20_000  # kB, where the samples alone are 150,000.
    recording = load_recording(path)
    assert len(recording) >= 8 * 3600 * 50
    assert recording.travel[-1] > 5000
