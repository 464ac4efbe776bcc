import json
import struct
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexbridge.decoder import Decoder, Samples
from lexcore.errors import LexcoreError
from lexfirmware import wire

CHANNEL = {"kind": "analog", "unit": "1", "scale": 1.0, "mount": None, "reach": None}
ROBOT = {
    "protocol": wire.VERSION,
    "board": "test",
    "channels": [CHANNEL | {"name": "a_left"}, CHANNEL | {"name": "a_right"}],
    "wheels": None,
    "has_motors": False,
    "has_beacon": False,
}


def frame(kind, payload, run=1, sequence=0, ticks=0):
    made = wire.Frame(kind, f"{len(payload)}s")
    return bytes(made.fill(run, 100, sequence & wire.MASK, ticks & wire.MASK, [payload]))


def description(**changes):
    return bytes(wire.encode_description(json.dumps(ROBOT | changes).encode(), 100, 0))


def sample(n, run=1, ticks=None, values=None):
    """The second value looks like the start of a frame."""
    payload = struct.pack("<ii", *(values or (n, 0x0101C1F5)))
    return frame(wire.SAMPLE, payload, run, n, n * 10_000 if ticks is None else ticks)


def decode(*frames):
    decoder = Decoder()
    return decoder.feed(description() + b"".join(frames)).samples, decoder


def damage(whole, rng):
    data = bytearray(whole)
    for _ in range(rng.integers(1, 4)):
        at = rng.integers(len(data))
        match rng.integers(4):
            case 0:
                data[at] ^= 1 << rng.integers(8)
            case 1:
                del data[at : at + rng.integers(1, 8)]
            case 2:
                data[at:at] = rng.bytes(rng.integers(1, 8))
            case 3:
                data[at:at] = whole[: rng.integers(1, 8)]
    return bytes(data)


@pytest.mark.parametrize("seed", range(5))
def test_damage_passes_no_wrong_value_and_costs_no_other_frame(seed):
    rng = np.random.default_rng(seed)
    frames = [sample(n) for n in range(5000)]
    sent = [damage(whole, rng) if rng.random() < 0.4 else whole for whole in frames[:-1]]
    stream = description() + b"".join(sent) + frames[-1]
    decoder = Decoder()
    cuts = [0, *np.sort(rng.integers(len(stream), size=2000)), len(stream)]
    samples = Samples.join([decoder.feed(stream[a:b]).samples for a, b in pairwise(cuts)])

    whole = np.array([n for n, original in enumerate(frames) if original in stream])
    assert samples.values.tolist() == [[n, 0x0101C1F5] for n in whole]
    assert samples.times == pytest.approx(whole / 100)
    assert samples.gap.tolist() == [False, *(np.diff(whole) > 1)]
    assert decoder.lost_frames == len(frames) - len(whole) > 1000
    assert decoder.resets == 0


@given(st.lists(st.binary(max_size=30), min_size=3, max_size=3), st.integers(1, 40))
def test_noise_comes_out_as_stray_bytes_however_the_stream_is_cut(noise, size):
    stream = description() + b"".join(junk + sample(n) for n, junk in enumerate(noise))
    decoder = Decoder()
    parts = [decoder.feed(stream[at : at + size]) for at in range(0, len(stream), size)]
    assert decoder.frames == 3
    assert b"".join(part.stray for part in parts) == b"".join(noise)


def test_half_a_long_frame_does_not_hold_up_the_next():
    assert len(decode(description()[:30], sample(0))[0].times) == 1


def test_damaged_descriptions_add_up_unless_they_differ():
    def spoiled(whole, at):
        return whole[:at] + whole[at + 1 :]

    decoder = Decoder()
    decoder.feed(spoiled(description(board="best"), -30) + spoiled(description(), 30) + sample(0))
    assert (decoder.description, decoder.frames) == (None, 0)
    decoder.feed(spoiled(description(), -30) + sample(0))
    assert (decoder.description.board, decoder.frames) == ("test", 1)


def test_tick_wrap_is_no_gap():
    samples, decoder = decode(*(sample(n, ticks=2**30 - 15_000 + n * 10_000) for n in range(4)))
    assert samples.times == pytest.approx([0, 0.01, 0.02, 0.03])
    assert not samples.gap.any()
    assert decoder.lost_frames == decoder.resets == 0


def test_an_hour_of_lost_frames_takes_an_hour():
    samples, decoder = decode(sample(0), sample(360_000))
    assert samples.times.tolist() == [0, 3600]
    assert decoder.lost_frames == 359_999


def test_sequence_numbers_wrap_too():
    steps = [0, 2**28, 2**29, 3 * 2**28, 2**30 - 1, 2**30]
    samples, _ = decode(*(sample(n, values=(1, 1)) for n in steps))
    assert samples.gap.tolist() == [False, True, True, True, True, False]


def test_a_reset_is_neither_a_loss_nor_a_wrap():
    samples, decoder = decode(sample(0), sample(1), description(), sample(0, run=2, ticks=77))
    assert samples.times == pytest.approx([0, 0.01, 0.02])
    assert samples.reset.tolist() == samples.gap.tolist() == [False, False, True]
    assert (decoder.resets, decoder.lost_frames) == (1, 0)


def test_a_new_run_is_a_gap_but_no_reset():
    samples, _ = decode(sample(0), sample(0, run=2, ticks=5_000_000))
    assert (samples.times[1], samples.gap[1], samples.reset[1]) == (5, True, False)


def test_a_reply_reveals_losses_at_the_very_end():
    assert decode(sample(0), frame(wire.REPLY, b"\x01\x00", sequence=4))[1].lost_frames == 3


def test_stale_and_repeated_frames_are_passed_over():
    decoder = Decoder()
    decoder.feed(sample(900) + description() + sample(0) + sample(1) + sample(1))
    assert (decoder.frames, decoder.lost_frames, decoder.resets) == (2, 0, 0)


def test_no_reading_is_nan_and_no_echo_is_infinite():
    (values,) = decode(sample(0, values=(wire.MISSING, wire.NO_ECHO)))[0].values
    np.testing.assert_equal(values, [np.nan, np.inf])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"protocol": 2}, "speaks protocol 2.*flash"),
        ({"channels": []}, "channels"),
        ({"channels": [CHANNEL | {"name": "../x"}]}, "name"),
        ({"channels": [CHANNEL | {"name": "a"}] * 2}, "same name"),
        ({"channels": [CHANNEL | {"name": "a", "scale": float("nan")}]}, "scale"),
        ({"board": "\x1b[2J"}, "board"),
    ],
)
def test_a_wrong_description_is_refused(changes, cause):
    with pytest.raises(LexcoreError, match=cause):
        Decoder().feed(description(**changes))


def test_pairs_are_found_by_name():
    assert decode()[1].description.pairs == {"a": (0, 1)}
