"""What the games and the learners make of files whose counters could pass for sensors."""

import re

import numpy as np
import pandas as pd
import pytest

import lexcore
from lexcore.io.info import convert
from lexcore.report.command import repeat
from tests.io.logs.bags import BagWriter
from tests.io.logs.carmen import drive, lines
from tests.io.logs.test_ros_habits import scan

ROW = np.arange(400)
STAMP = 1_700_000_000 * 10**9 + ROW * 200_000_000
STILL = {
    "scans in a cell": {
        "time": pd.to_datetime(STAMP).strftime("%Y/%m/%d/%H:%M:%S.%f"),
        "header.seq": ROW,
        "header.stamp.secs": 50 + ROW // 5,
        "header.stamp.nsecs": ROW % 5 * 200_000_000,
        "ranges": str((2.0,) * 12),
    },
    "a sonar": {
        "%time": STAMP + 1234,
        "field.header.seq": ROW + 90,
        "field.header.stamp": STAMP,
        "field.range": 1.25,
    },
    "a blank time": {"time": np.where(ROW == 9, np.nan, ROW / 10), "a": 1, "b": 1},
}


@pytest.fixture
def saved(tmp_path):
    def save(columns):
        pd.DataFrame(columns).to_csv(tmp_path / "table.csv", index=False)
        return tmp_path / "table.csv"

    return save


def bits_above_chance(path):
    run = lexcore.learn(path, trials=1, jobs=1)
    return run["symbol_mi"].mean - run["chance_mi"].mean


@pytest.mark.parametrize("kind", STILL)
def test_a_still_robot_has_no_words(saved, kind):
    assert lexcore.learn(saved(STILL[kind]), trials=1, jobs=1)["symbol_mi"].mean == 0


def test_timed_noise_has_no_words(saved):
    names = ["light_left", "light_right", "ir_left", "ir_right"]
    noise = dict(zip(names, np.random.default_rng(0).random((4, 1000)), strict=True))
    assert bits_above_chance(saved({"time": np.arange(1000) / 10, **noise})) < 0.1


def test_words_do_not_tell_which_topic_wrote_a_row(saved):
    turn, distance = np.arange(1200) % 2, 2 + np.sin(np.arange(1200) / 40)
    topics = {f"/{at}/range": np.where(turn == at, distance, np.nan) for at in (0, 1)}
    recording = lexcore.read(saved({"__time": 1.7e9 + np.arange(1200) / 20, **topics}))
    words = lexcore.name(lexcore.learn(recording, trials=1, jobs=1), recording).a
    assert lexcore.entropy(words) > 1
    assert lexcore.entropy(words) + 1 - lexcore.entropy(2 * words + turn) < 0.02


def test_scans_with_no_odometry_give_words(tmp_path):
    with BagWriter(tmp_path, "bag") as bag:
        for turn in ROW / 20:
            scan(bag, 1 + turn, np.array([4 * np.cos(turn), 2 * np.sin(turn), turn + np.pi / 2]))
    assert bits_above_chance(bag.path) > 0.5


@pytest.mark.parametrize("counter", ["Sample Number", "participant"])
def test_a_counter_does_not_tell_like_objects_apart(saved, counter):
    world = saved({"group": "a", counter: ROW[:60] + 1, "mass": 10, "length": 5})
    run = lexcore.play("discrimination", world=world, games=500, jobs=1)
    assert run["discriminative_success"].mean == 0


def test_nor_does_noise(saved):
    world = saved({name: np.ones(50) for name in "abcd"})
    run = lexcore.play("discrimination", world=world, noise=0.05, games=2000, jobs=1)
    assert "no better than chance" in " ".join(run.verdict)


def test_a_log_and_its_conversion_are_one_input(tmp_path, lexcore_cli):
    (log := tmp_path / "drive.log").write_text("".join(lines(*drive(300))))
    convert(log, tmp_path / "drive.h5")
    assert "repeats an earlier input" in lexcore_cli("learn", log, tmp_path / "drive.h5").error


def test_a_name_applies_to_whichever_input_has_it(tmp_path, lexcore_cli):
    for file, names in (("a.csv", "abc"), ("b.csv", "cde")):
        waves = {name: np.sin(ROW / ord(name) * 9 + ord(file[0])) for name in names}
        pd.DataFrame({"time": ROW / 10, **waves}).to_csv(tmp_path / file, index=False)
    both = [tmp_path / "a.csv", "--partner", tmp_path / "b.csv"]

    def learn(*options):
        return lexcore_cli("learn", *both, "--trials", "1", "--jobs", "1", *options).err

    for options, kept in {
        ("--ignore", "c,e"): ["a, b", "d"],
        ("--columns", "a,d,e"): ["a", "d, e"],
        ("--columns", "d"): ["a, b, c", "d"],
    }.items():
        assert re.findall("channels: (.*?);", learn(*options)) == kept
    assert "unknown column 'z'" in learn("--ignore", "a,z")
    learn("--ignore", "e", "-o", tmp_path / "run.h5")
    assert lexcore_cli("name", tmp_path / "run.h5", *both, "--ignore", "e").status == 0


def test_a_rebuilt_command_reads_the_table_as_the_run_did(saved):
    path = saved({"a": ROW % 7, "b": ROW % 5, "c": ROW % 3})
    table = lexcore.read(path, lexcore.ReadSettings(ignore="b", decimal="point"))
    played = lexcore.play("discrimination", world=table, games=50, jobs=1)
    for run in (played, lexcore.learn(table, trials=1, jobs=1)):
        assert "table.csv --decimal point --ignore b" in repeat(run).command


@pytest.mark.parametrize("experiment", ["learn", "play"])
def test_a_run_finds_its_channels_by_the_names_that_it_knows(saved, experiment):
    """In a table, these would be renamed as a pair, tidied, and taken for a count and a clock."""
    waves = {name: np.sin(ROW / len(name)) for name in ("Left IR", "Right IR", " a  b")}
    frame = pd.DataFrame(waves | {"id": ROW, "time": ROW / 10})
    channels = {name: lexcore.Quantity(each.to_numpy(float), "1") for name, each in frame.items()}
    recording = lexcore.Recording(channels=channels)
    if experiment == "learn":
        run = lexcore.learn(recording, trials=1, jobs=1)
    else:
        run = lexcore.play("language", world=recording, games=300, jobs=1)
    words = lexcore.name(run, recording)[0]
    for table in (frame, saved(frame)):
        np.testing.assert_array_equal(lexcore.name(run, table)[0], words)
