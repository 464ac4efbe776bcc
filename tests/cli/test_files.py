import csv
import hashlib
import json
import subprocess
import sys
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from numpy.testing import assert_array_equal

from lexcore import read, simulate
from lexcore.io.hdf5.recordings import save_recording
from lexcore.io.hdf5.results import load_result, save_result
from lexcore.io.logs import downloads
from lexcore.io.tidy_csv import as_text
from tests.io.logs.carmen import drive, lines
from tests.io.samples import RECORDING, RESULT


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "drive.log").write_text("".join(lines(*drive())))
    save_recording(RECORDING, "recording.h5")
    save_result(RESULT, "run.h5")


def test_info_is_the_same_before_and_after_convert(lexcore_cli):
    before = lexcore_cli("info", "drive.log", "--json").json
    assert (before["frames"], before["scans"]) == (30, 30)
    assert (before["metres"], before["seconds"]) == pytest.approx((29 * 0.07, 5.8), abs=1e-4)
    assert lexcore_cli("convert", "drive.log", "drive.h5").status == 0
    after = lexcore_cli("info", "drive.h5", "--json").json
    assert after == before | {"format": "lexcore HDF5", "format_version": 2}
    assert_array_equal(read("drive.h5").scans.ranges, read("drive.log").scans.ranges)


def test_info_on_hdf5_loads_nothing_heavy(tmp_path):
    path = tmp_path / "recording.h5"
    command = [sys.executable, "-X", "importtime", "-m", "lexcore", "info", path, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout).items() >= RECORDING.summary().items()
    assert not any(heavy in done.stderr for heavy in ("numba", "matplotlib", "pandas"))


def test_info_on_a_run(lexcore_cli):
    facts = lexcore_cli("info", "run.h5", "--json").json
    assert (facts["experiment"], facts["conditions"], facts["trials"]) == ("learn", 2, 3)
    assert "lexcore learn drive.log" in lexcore_cli("info", "run.h5").out


def test_info_gives_nested_metadata_a_line_a_part(lexcore_cli):
    robot = {"board": "pico", "channels": [{"name": "ir_left", "unit": "m"}] * 2}
    metadata = {"robot": robot, "events": [{"frame": n} for n in range(500)]}
    save_recording(replace(RECORDING, metadata=metadata), "robot.h5")
    shown = lexcore_cli("info", "robot.h5").out
    assert "robot\n  board     pico\n  channels\n    name ir_left, unit m\n" in shown
    assert "  frame 9\n  and 490 more" in shown


@pytest.mark.parametrize(
    "arguments", ["drive.log recording.h5", "recording.h5 new.h5", "run.h5 run.csv"]
)
def test_a_write_that_fails_gets_one_line_and_leaves_nothing(tmp_path, arguments):
    resource = pytest.importorskip("resource")
    read("drive.log")  # Kernels are cached before the limit holds.
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    room = 50 if arguments.endswith("csv") else 20_000
    done = subprocess.run(
        [sys.executable, "-B", "-m", "lexcore", "convert", *arguments.split(), "--force"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert done.returncode == 1
    assert done.stderr == f"lexcore: cannot write {arguments.split()[1]}: File too large\n"
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_world_is_read_as_any_other_table(lexcore_cli, tmp_path):
    (tmp_path / "w.csv").write_text("a\tb\n" + "".join(f"{n},250\t{n % 4}\n" for n in range(1, 9)))
    play = ["play", "discrimination", "--games", "50", "--context", "3", "--json", "--world"]
    assert "--decimal" in lexcore_cli(*play, "w.csv").error
    direct = lexcore_cli(*play, "w.csv", "--decimal", "comma", "-o", "played.h5").json
    assert lexcore_cli("info", "played.h5", "--json").json["inputs"][0]["name"] == "w.csv"
    lexcore_cli("convert", "w.csv", "w.h5", "--decimal", "comma")
    assert lexcore_cli(*play, "w.h5").json == direct


def test_columns_are_chosen_wherever_a_table_is_read(lexcore_cli, tmp_path):
    (tmp_path / "w.csv").write_text(
        "a,b,c\n" + "".join(f"{n % 5},{n % 4},{n % 3}\n" for n in range(9))
    )
    assert lexcore_cli("info", "w.csv", "--ignore", "b", "--json").json["channels"] == ["a", "c"]
    lexcore_cli("convert", "w.csv", "w.h5", "--columns", "a,b")
    assert lexcore_cli("info", "w.h5", "--ignore", "a", "--json").json["channels"] == ["b"]
    for world in ("w.csv", "w.h5"):
        play = ["play", "discrimination", "--games", "20", "--context", "2", "--world", world]
        assert lexcore_cli(*play, "--columns", "b", "-o", "b.h5", "--force").status == 0
        assert load_result("b.h5").conditions[0].settings["channels"] == 1
    assert "unknown column 'd'" in lexcore_cli("info", "w.csv", "--columns", "d").error


def test_control_characters_do_not_reach_the_terminal(lexcore_cli, tmp_path):
    rows = "".join(f"{n * 7 % 5},{n % 4}\n" for n in range(9))
    name = "w.csv" if sys.platform == "win32" else "w\x1b[2J.csv"  # Windows allows no such name.
    (tmp_path / name).write_text(f"a\x1b[31m,b\x9b\x07\n{rows}", "utf-8")
    play = ["play", "guessing", "--games", "20", "--context", "2", "--trace", "1-20", "--world"]
    for command in (["info"], play, ["info", "--columns", "z"]):
        _, out, err = lexcore_cli(*command, name)
        assert "\\x9b" in out + err
        assert not {*"\x1b\x9b\x07"} & {*out, *err}


def test_nor_do_they_through_the_meanings_of_names(lexcore_cli, tmp_path):
    rows = "".join(f"{n * 7 % 5},{n % 4}\n" for n in range(9))
    (tmp_path / "w.csv").write_text(f"a\x1b[2J,b\x1b[2J\n{rows}")
    lexcore_cli(
        "play", "guessing", "--games", 900, "--context", 2, "--world", "w.csv", "-o", "w.h5"
    )
    out = lexcore_cli("name", "w.h5", "w.csv").out
    assert "\\x1b[2J" in out
    assert "\x1b" not in out


def test_a_run_as_tidy_csv(lexcore_cli, tmp_path):
    assert lexcore_cli("convert", "run.h5", "run.csv").status == 0
    assert list(csv.reader((tmp_path / "run.csv").read_text().splitlines())) == [
        ["world", "rate", "trial", "symbol_mi", "words"],
        ["'=1+1", "-0.5", "0", "1.5", ""],
        ["'=1+1", "-0.5", "1", "", ""],
        ['a,"b"', "", "0", "", "3.0"],
    ]


@pytest.mark.parametrize("text", ["=A1", "+1", "-1+2", "@SUM(A1)", "\t=A1", "\r=A1", " =A1"])
def test_text_cannot_become_a_formula(text):
    assert as_text(text) == f"'{text}"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("info absent.log", "No such file"),
        ("convert drive.log recording.h5", "--force"),
        ("convert recording.h5 recording.h5 --force", "the input itself"),
        ("convert drive.log out.txt", "end it in .h5"),
        ("convert drive.log out.csv", "only a run's results"),
        ("convert run.h5 out.h5", "holds results"),
        ("fetch intle", "did you mean 'intel'"),
    ],
)
def test_mistakes_get_one_line(lexcore_cli, arguments, cause):
    assert cause in lexcore_cli(*arguments.split()).error


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A catalogue of one log, on a server on loopback; the log's file there, and the address."""
    path = tmp_path / "server" / "hall.clf"
    path.parent.mkdir()
    path.write_bytes(b"a log")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(Quiet, directory=path.parent)) as server:
        url, digest = f"http://127.0.0.1:{server.server_port}", hashlib.sha256(b"a log").hexdigest()
        entry = downloads.PublicLog(
            "hall.clf", "A hall", "its maker", "CC", f"{url}/hall.clf", digest
        )
        monkeypatch.setattr(downloads, "catalogue", lambda: {"hall": entry})
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield path, url
        server.shutdown()


def test_fetch_downloads_once_and_gives_credit(lexcore_cli, served, tmp_path):
    outcome = lexcore_cli("fetch", "hall")
    assert (outcome.out, (tmp_path / "hall.clf").read_bytes()) == ("hall.clf\n", b"a log")
    assert "its maker" in outcome.err
    served[0].unlink()
    assert lexcore_cli("fetch", "hall").status == 0


def test_fetch_from_a_mirror(lexcore_cli, served, tmp_path):
    path, url = served
    (path.parent / "copy").mkdir()
    path.rename(path.parent / "copy" / path.name)
    assert "404" in lexcore_cli("fetch", "hall").error
    assert lexcore_cli("fetch", "hall", "--mirror", f"{url}/copy/", "-o", "h.clf").status == 0
    assert (tmp_path / "h.clf").read_bytes() == b"a log"


def test_fetch_keeps_no_wrong_file_and_replaces_none(lexcore_cli, served, tmp_path):
    assert "--force" in lexcore_cli("fetch", "hall", "-o", "drive.log").error
    served[0].write_bytes(b"another log")
    assert "checksum" in lexcore_cli("fetch", "hall").error
    assert not list(tmp_path.glob("*hall*"))


def test_the_catalogue_has_the_public_logs_checksums(lexcore_cli, data):
    listing = lexcore_cli("fetch").out
    assert len(downloads.catalogue()) == 3
    for entry in downloads.catalogue().values():
        assert hashlib.sha256((data / entry.file).read_bytes()).hexdigest() == entry.sha256
        assert entry.credit in listing


@pytest.mark.parametrize(("body", "beams"), [(None, "180"), ("sonar5", "5")])
def test_info_shows_only_the_settings_that_shaped_a_simulation(body, beams, lexcore_cli, tmp_path):
    path = tmp_path / "simulated.h5"
    save_recording(simulate(metres=1, body=body, crosstalk=0.5), path)
    out = lexcore_cli("info", path).out
    lines = [line.split() for line in out.splitlines()]
    assert [line for line in lines if "beams" in line] == [["beams", beams]]
    assert ["crosstalk", "0.5"] in lines
    assert not any("-" in line for line in lines)
    assert "at their default sizes" in out
    assert ("field of view" in out) == (body is None)
    stored = lexcore_cli("info", path, "--json").json["simulation"]
    assert (stored["beams"], stored["wheel_mismatch"]) == (180, None)
