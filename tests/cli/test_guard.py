"""Not even --force lets a command write over a file that it reads."""

import os
from pathlib import Path

import pytest
from cyclopts import App

from lexcore import save_recording, save_result
from lexcore.cli import terminal
from lexcore.io.output import check_output, replacing
from tests.io.samples import RECORDING, RESULT

PLAN = "##########\n" + "#........#\n" * 3 + "##########\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_recording(RECORDING, "drive.h5")
    save_result(RESULT, "run.html")
    Path("p.txt").write_text(PLAN)
    Path("world.png").write_text("a,b\n1,2\n3,4\n5,6\n")
    Path("sweep.toml").write_text('experiment = "learn"\ninput = "drive.h5"\n')
    Path("twin.txt").hardlink_to("p.txt")


@pytest.mark.parametrize(
    "line",
    [
        "simulate --plan p.txt -o p.txt",
        "simulate --plan p.txt -o twin.txt",
        "learn drive.h5 -o ./drive.h5",
        "convert drive.h5 drive.h5",
        "report run.html -o run.html",
        "play guessing --world world.png --picture world.png",
        "sweep sweep.toml -o sweep.toml",
        "sweep sweep.toml -o drive.h5",
    ],
)
def test_an_input_is_spared(lexcore_cli, line):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "is the input itself" in lexcore_cli(*line.split(), "--force").error
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    "line",
    [
        "map drive.h5 -o y.yaml --ros-map y.yaml",
        "map drive.h5 -o y.pgm --ros-map y.yaml",
        "map drive.h5 -o y.svg --picture ./Y.svg",
        "learn drive.h5 -o y.png --picture y.png",
        "play naming -o y.pdf --picture y.pdf",
        "sweep sweep.toml -o y.png --picture y.png",
    ],
)
def test_no_output_replaces_another(lexcore_cli, line):
    before = set(Path().iterdir())
    assert "named for two outputs" in lexcore_cli(*line.split(), "--force").error
    assert set(Path().iterdir()) == before


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_replaced_by_a_file(lexcore_cli):
    os.mkfifo("pipe")
    assert "a device or a pipe" in lexcore_cli("simulate", "-o", "pipe", "--force").error
    assert Path("pipe").is_fifo()


def test_a_virtual_robots_plan_is_spared(command):
    from lexbridge.cli.app import main

    line = "record sim://?plan=p.txt --seconds 1 -o p.txt --force"
    assert "is the input itself" in command(main, *line.split()).error
    assert Path("p.txt").read_text() == PLAN


@pytest.mark.parametrize("checks_early", [True, False])
def test_a_new_command_is_guarded_unawares_and_before_its_work(command, checks_early):
    app, worked = App(name="new"), []

    @app.default
    def follow(index: Path, output: Path, force: bool = False):
        if checks_early:
            check_output(output, force)
        text = Path(index.read_text()).read_text()
        worked.append(output.name)
        for _ in range(2):  # What it has made itself, it may read and replace.
            with replacing(output, force) as new:
                new.write_text(text)
            output.read_text()

    def call(output):
        return command(lambda words: terminal.run(app, words), "index", output, "--force")

    Path("index").write_text("p.txt")
    assert "is the input itself" in call("p.txt").error
    assert bool(worked) != checks_early
    assert call("world.png").status == 0
    assert Path("world.png").read_text() == PLAN
