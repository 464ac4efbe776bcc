import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lexcore import LexcoreError
from lexcore.io.read import as_recording

ROW = np.arange(300)
RNG = np.random.default_rng(0)
NOISE = RNG.uniform(0, 9, 300).round(2)
COUNTS = {
    "from one": ROW + 1,
    "from anywhere": ROW + 90210,
    "down": 500 - ROW,
    "by tens": ROW * 10,
    "wrapping": (ROW + 200) % 256,
    "microseconds in 16 bits": (ROW * 13000 + RNG.integers(0, 50, 300)) % 2**16,
    "a coarse clock": (ROW // 4 * 0.1).round(1),
    "in four bits": ROW % 16,
    "with lost messages": np.cumsum(RNG.choice([1, 1, 1, 2, 5], 300)),
    "shuffled": RNG.permutation(300),
    "whole seconds": 50 + ROW // 5,
    "milliseconds with jitter": np.cumsum(RNG.integers(18, 23, 300)),
    "seconds": (ROW * 0.033).round(3),
    "nanoseconds since 1970": 1_700_000_000 * 10**9 + np.cumsum(RNG.integers(0, 10**8, 300)),
    "with a blank": np.where(ROW == 7, np.nan, ROW),
}
SENSORS = {
    "temperature": (20 + ROW * 0.02).round(2),
    "T": (20 + np.cumsum(RNG.exponential(0.02, 300))).round(2),
    "battery": 4200 - ROW // 3,
    "weight": np.sort(RNG.integers(100, 90000, 300)),
    "rain": np.cumsum(RNG.exponential(1, 300) * (RNG.random(300) < 0.3)).round(1),
    "heading": ROW * 3 % 360,
    "encoder": ROW * 12,
    "time": NOISE,
    "reaction time (ms)": RNG.integers(200, 900, 300),
    "N": RNG.permutation(3000)[:300],
    "Id": NOISE,
    "index": NOISE,
    "step": RNG.integers(0, 50, 300),
    "year": RNG.integers(1950, 2020, 300),
    "calories": np.sort(RNG.integers(20, 9000, 300)),
    "quality": np.sort(RNG.binomial(7, 0.5, 300)) + 3,
    "number of legs": np.sort(RNG.integers(0, 9, 300)),
    "temp_min": np.sort(RNG.binomial(30, 0.5, 300)),
    "reaction time": np.sort(NOISE),
    "soil": 400 + np.cumsum(RNG.random(300) < 0.2),
    "t": (22 + np.cumsum(RNG.random(300) < 0.1) / 10).round(1),
    "wheel1": np.cumsum(RNG.integers(8, 12, 300)),
    "Zugabe (ml)": ROW / 2,
    "min_range": NOISE,
    "carrier_hz": RNG.uniform(1.1e9, 2e9, 300).round(),
}


def saved(**named):
    return pd.DataFrame(named).to_csv(index=False)


@pytest.mark.parametrize("kind", COUNTS)
@pytest.mark.parametrize("order", [["k", "a"], ["a", "k"]])
def test_what_only_counts_is_no_sensor_whatever_its_name_or_place(table, kind, order):
    frame = pd.DataFrame({"k": COUNTS[kind], "a": NOISE})[order]
    assert list(table(frame.to_csv(index=False)).channels) == ["a"]
    (channel,) = table(frame.to_csv(index=False, header=False)).channels.values()
    assert_allclose(channel.values, NOISE)
    assert list(as_recording(frame).channels) == ["a"]


@pytest.mark.parametrize("name", SENSORS)
def test_a_sensor_is_dropped_neither_for_its_name_nor_for_rising(table, name):
    recording = table(saved(**{name: SENSORS[name], "a": NOISE}))
    assert (list(recording.channels), recording.times) == ([name, "a"], None)


@pytest.mark.parametrize(
    ("name", "values"),
    [("Sample Number", ROW % 6 + 1), ("participant", ROW // 100), ("subject_id", ROW * 7 % 5)],
)
def test_a_name_settles_a_short_count(table, name, values):
    assert list(table(saved(a=NOISE, **{name: values})).channels) == ["a"]


def test_the_first_of_a_frames_unnamed_columns_is_no_index():
    frame = pd.DataFrame(RNG.permutation(9000)[:150].reshape(50, 3))
    assert list(as_recording(frame).channels) == ["0", "1", "2"]


def test_a_long_table_is_judged_as_a_short_one():
    row = np.arange(3000)
    counts = {"k": RNG.permutation(3000), "us": row * 30011 % 2**16, "tag_id": row**2 % 7}
    frame = pd.DataFrame(counts | {"a": RNG.integers(0, 1024, 3000)})
    assert list(as_recording(frame).channels) == ["a"]


def test_doubt_names_the_option_that_settles_it(table, caplog):
    text = saved(k=ROW / 4, a=NOISE, b=NOISE)
    assert list(table(text).channels) == ["a", "b"]
    assert "left out k, which may only count or keep time; read(path, columns=" in caplog.text
    assert list(table(text, columns="k, b").channels) == ["k", "b"]
    assert list(table(text, columns="*", ignore="a").channels) == ["k", "b"]


def test_an_even_t_may_be_the_time_or_a_temperature(table):
    text = saved(T=SENSORS["temperature"], P=NOISE)
    with pytest.raises(LexcoreError, match=r"T is ambiguous.*ignore='T'.*columns='\*'"):
        table(text)
    assert list(table(text, columns="*").channels) == ["T", "P"]
    assert_allclose(table(text, ignore="T").times, SENSORS["temperature"])
    assert_allclose(table(saved(T=ROW / 4, P=NOISE)).times, ROW / 4)
    assert list(table(saved(time=ROW, T=SENSORS["temperature"])).channels) == ["T"]


@pytest.mark.parametrize(
    "style",
    [
        "%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d/%H:%M:%S.%f", "%d.%m.%Y %H:%M:%S", "%m/%d/%Y %H:%M:%S",
        "%d %b %Y %H:%M:%S", "%H:%M:%S", "%H:%M:%S,%f", "%m/%d/%Y %I:%M:%S %p", "%I:%M:%S %p",
        "%Y-%m-%d %H:%M:%S UTC", "%a %b %d %H:%M:%S %Y", "%Y-%m-%d %H:%M:%S -0500",
    ],
)  # fmt: skip
def test_written_times_over_midnight_and_with_a_blank(table, style):
    when = pd.date_range("2021-03-04 23:58", periods=300, freq="s").strftime(style).tolist()
    when[9] = ""
    recording = table(saved(when=when, a=NOISE))
    assert (list(recording.channels), recording.labels) == (["a"], {})
    assert_allclose(recording.times - recording.times[0], ROW, atol=1e-6)


def test_labviews_x_value_is_the_time(table):
    assert_allclose(table(saved(X_Value=ROW / 10, a=NOISE)).times, ROW / 10)


def test_a_blank_does_not_make_the_time_a_sensor(table):
    recording = table(saved(time=COUNTS["with a blank"] / 10, a=NOISE))
    assert list(recording.channels) == ["a"]
    assert_allclose(recording.times, ROW / 10)


def test_unnamed_fractions_of_a_second(table):
    text = saved(a=50 + ROW // 3, b=ROW % 3 * 333, c=NOISE)
    assert list(table(text).channels) == ["c"]


def test_the_finest_clock_is_the_time(table):
    recording = table(saved(date=["2024-05-01"] * 300, secs=ROW // 5, nsecs=ROW % 5 * 2e8, a=NOISE))
    assert list(recording.channels) == ["a"]
    assert_allclose(recording.times, ROW / 5)
