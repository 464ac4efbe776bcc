import numpy as np
import pytest
from numpy.testing import assert_allclose

from lexcore import LexcoreError
from tests.io.conftest import columns

VALUES = np.random.default_rng(0).uniform(-9, 900, (30, 3)).round(2)
BOOT = (
    "ets Jun  8 2016 00:22:57\nrst:0x1 (POWERON_RESET),boot:0x13\nload:0x3fff0030,len:1184\nReady\n"
)
LINES = [
    "{},{},{}",
    "left:{},mid:{},right:{}",
    "left:{}\tmid:{}\tright:{}",
    "left: {}, mid: {}, right: {}",
    "a = {} cm | b = {} cm | c = {} cm",
    "Humidity: {}%  Temperature: {}°C {}°F",
    "Accel X: {}, Y: {}, Z: {} m/s^2",
    "Distances: {} {} {}",
    "A0={} state=go A1={} A2={}",
    "Left distance: {} mm\nFront distance: {} mm\nRight distance: {} mm\n-----",
    ">a:{}\n>b:{}\n>c:{}",
    "{n} a: {} b: {} c: {}",
    "left {} mid {} right {}",
    "({}, {}, {})",
    "[{} {} {}]",
    "<{},{},{}>",
    "({n}, ({}, {}), {})",
    "{n},[{}, {}, {}]",
    "{},{},{};",
    "Accel: x={} y={}\nGyro: x={}",
    "b'{},{},{}\\r\\n'",
    "{{'a': {}, 'b': {}, 'c': {}}}",
    '{{"a": {}, "b": {}, "c": {}}}',
]


def printed(line, stamp=""):
    rows = (
        stamp.format(n) + part + "\r\n"
        for n, row in enumerate(VALUES)
        for part in line.format(*row, n=n).split("\n")
    )
    return "".join(rows)


def assert_all_read(recording):
    assert_allclose(np.transpose(list(columns(recording).values())), VALUES)


@pytest.mark.parametrize("line", LINES)
@pytest.mark.parametrize("head", ["", BOOT], ids=["", "after booting"])
def test_no_printed_number_is_lost(table, line, head):
    assert_all_read(table(head + printed(line)))


@pytest.mark.parametrize("line", LINES)
@pytest.mark.parametrize(
    "stamp",
    [
        "12:00:{:02}.250 -> ",
        "[2024-05-01 12:00:{:02}] ",
        "[Mon Jan 01 12:00:{:02}.123 2024] ",
        "[INFO] [17000000{:02}.5] [talker]: ",
        "\x1b[0;32mI (1{:02}000) main: ",
    ],
)
def test_a_monitors_stamps_are_the_time(table, line, stamp):
    recording = table(printed(line, stamp))
    assert_all_read(recording)
    assert_allclose(np.diff(recording.times), 1)


@pytest.mark.parametrize(
    "cell",
    [
        '"[{}, {}, {}]"', '"({}, {}, {})"', "[{} {} {}]", '"[{} {}\n {}]"', "{};{};{}", "{} {} {}",
        "\"array('f', [{}, {}, {}])\"", '"[np.float64({}), np.float64({}), np.float64({})]"',
        '"x: {}, y: {}, z: {}"', "a={},b={},c={}",
    ],
)  # fmt: skip
def test_no_number_in_a_cell_is_lost(table, cell):
    header = "name,p,q,r\n" if cell.startswith("a=") else "name,readings\n"
    recording = table(header + printed("n{n}," + cell))
    assert_all_read(recording)
    assert list(recording.labels) == ["name"]


def test_a_first_line_that_lacks_its_start_is_left_out(table):
    assert_all_read(table("72,559\n" + printed("{},{},{}")))


def test_a_last_line_that_lacks_its_end_is_left_out(table):
    assert_all_read(table(printed("{},{},{}") + "72.5,5"))


@pytest.mark.parametrize(
    "stamp",
    ["12:00:{:02}.123 ", "2024-05-01 12:00:{:02}\t", "May 01 12:00:{:02} ", "[0 00:00:{:02}.123] "],
)
@pytest.mark.parametrize("line", ["{},{},{}", "{}; {}; {}", "{} {} {}", "a: {} b: {} c: {}"])
def test_a_bare_time_takes_no_reading_with_it(table, stamp, line):
    assert_all_read(table(stamp.format(0) + "Connected\n" + printed(line, stamp)))


def test_a_column_of_times_before_grouped_digits_is_no_stamp(table):
    text = "time\tlux\n" + printed("12:00:{n:02}\t1,{:03.0f}.5").replace("-", "0")
    assert min(columns(table(text))["lux"]) > 1000


def test_numbers_within_prose_get_a_warning(table, caplog):
    table("a,note\n" + printed("{},about {} or so"))
    assert "numbers within text" in caplog.text


@pytest.mark.parametrize(
    "lines",
    [
        "L {} {} {} 1 2\nO 1 2 0.{n}",
        "{n},IMU,{},{},{}\n{n},GPS,1,2",
        "ODOMETRY {} {}\nSENSOR 1 {}",
        "$GGA,{},N,{},*47\n$RMC,{},*6A",
    ],
)
def test_an_unknown_log_is_not_read_as_a_table(table, lines):
    with pytest.raises(LexcoreError, match="not a format that lexcore reads"):
        table(printed(lines))


STOP = 'Traceback (most recent call last):\n  File "main.py", line 9, in go\nKeyboardInterrupt:\n'


@pytest.mark.parametrize(
    ("above", "line", "below"),
    [
        (f"clk_drv:0x00,q_drv:0x00,d_drv:0x00\nmode:DIO, clock div:1\n{BOOT}", "{},{}", ""),
        ("MPY: soft reboot\n", "({}, {})", STOP),
        ("", "2024-03-01 10:00:{n:02},123 - robot - INFO - a={} b={}", ""),
        ("--- Available filters: colorize, debug\n--- Quit: Ctrl+C\n", "{},{}", ""),
        ("\0", "{},{}", "\0" * 20),
        ("Hello, world\n", "a: {}, b: {}", ""),
        ("", "INFO:root:a={}, b={}", ""),
    ],
)
def test_what_boards_and_loggers_print_around_the_readings(table, above, line, below):
    values = np.random.default_rng(1).integers(0, 1024, (30, 2))
    text = "".join(line.format(*row, n=n) + "\n" for n, row in enumerate(values))
    found = columns(table(above + text + below))
    assert list(found.values()) == values.T.tolist()
    assert list(found) in (["a", "b"], ["column 1", "column 2"])
