"""The firmware on an emulated RP2040 that runs a real MicroPython image. It takes minutes.

pip install rp2040py; LEXCORE_PICO_UF2=image.uf2 pytest -s tests/firmware/test_emulated.py
"""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from lexbridge.flash.install import flash
from lexbridge.ports import open_port
from lexbridge.recorder.run import record
from lexbridge.recorder.settings import SessionSettings
from lexcore.io.hdf5.recordings import load_recording

IMAGE = os.environ.get("LEXCORE_PICO_UF2")
SLOWDOWN = 25
PICO = Path(__file__).parents[2] / "docs" / "pins" / "pico.toml"

pytestmark = pytest.mark.skipif(not IMAGE, reason="opt-in: set LEXCORE_PICO_UF2 to an image")


@pytest.fixture
def url(tmp_path):
    program = shutil.which("rp2040py", path=Path(sys.executable).parent) or "rp2040py"
    log = tmp_path / "emulator.log"
    with log.open("w") as output:
        emulator = subprocess.Popen(
            [program, "micropython", "--image", IMAGE, "--tcp-port", "0"],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        while not (found := re.search(r"socket://127\.0\.0\.1:\d+(?=\D)", log.read_text())):
            assert emulator.poll() is None, log.read_text()
            time.sleep(0.1)
        yield found[0]
    finally:
        emulator.kill()
        emulator.wait()


def test_200_frames_a_second(url, tmp_path):
    without_converter = re.sub(r"(?m)^(\[ads1015|sda|scl|infrared).*", "", PICO.read_text())
    (tmp_path / "pins.toml").write_text(without_converter)
    flash(url, "generic", tmp_path / "pins.toml", patience=3 * SLOWDOWN)

    port = open_port(url)
    port.clock = lambda: time.monotonic() / SLOWDOWN
    record(port, tmp_path / "run.h5", SessionSettings(seconds=3, rate=200))

    recording = load_recording(tmp_path / "run.h5")
    # The first sample waits for the sonars' echoes, and here there are none.
    intervals = np.diff(recording.times[1:])
    print(f"{len(recording)} frames, {1 / intervals.mean():.1f} a second")
    print(
        "intervals in ms, least, median, 99%, most:",
        np.percentile(1e3 * intervals, [0, 50, 99, 100]),
    )
    assert recording.metadata["lost_frames"] == 0
    assert 1 / intervals.mean() == pytest.approx(200, rel=0.01)
