"""The main loop under CPython, in simulated time."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexbridge.decoder import Decoder
from lexfirmware import wire
from tests.firmware.bench import Bench

NEAR_WRAP = 2**30 - 200_000


def tell(bench, *command):
    bench.write(wire.encode_command(1, *command))
    bench.firmware.step()


def streaming(rate=100, ticks=0):
    bench = Bench(ticks)
    tell(bench, wire.DESCRIBE)
    tell(bench, wire.START, 1, rate)
    return bench


def heard(bench):
    decoder = Decoder()
    return decoder.feed(bytes(bench.line.to_host)), decoder


@given(st.integers(0, 255), st.integers(0, 255), *[st.integers(-(2**15), 2**15 - 1)] * 2)
def test_commands_hold_no_control_byte_and_come_back_whole(number, command, first, second):
    line = wire.encode_command(number, command, first, second)
    assert line[:-1].decode().isprintable()
    assert wire.decode_command(line[1:-1]) == (number, command, first, second)


def test_no_flipped_bit_makes_another_command():
    line = wire.encode_command(1, wire.DRIVE, 300, 300)
    for bit in range(8 * len(line)):
        bench = streaming()
        damaged = bytearray(line)
        damaged[bit // 8] ^= 1 << bit % 8
        bench.write(damaged)
        bench.firmware.step()
        assert bench.board.efforts in [(0, 0), (300, 300)]
        tell(bench, wire.DRIVE, 1, 2)
        assert bench.board.efforts == (1, 2)


def test_a_command_may_come_a_byte_at_a_time_amid_noise():
    bench = streaming()
    for byte in b"\xff#12" + wire.encode_command(1, wire.DRIVE, -7, 9):
        bench.write([byte])
        bench.wait(0.001)
    assert bench.board.efforts == (-7, 9)


@pytest.mark.parametrize("rate", [1, 50, 2000])
@pytest.mark.parametrize("ticks", [0, NEAR_WRAP])
def test_rate_is_exact_and_silence_stops_the_motors(rate, ticks):
    bench = streaming(rate, ticks)
    tell(bench, wire.DRIVE, 1000, -1000)
    bench.wait(0.35)
    assert bench.board.efforts == (1000, -1000)
    bench.wait(0.1)
    assert bench.board.efforts == (0, 0)
    bench.wait(1.55)
    assert heard(bench)[0].samples.times == pytest.approx(np.arange(2 * rate) / rate)


def test_the_timer_stops_the_motors_during_a_stall_and_stale_commands_do_not_restart_them():
    bench = streaming()
    tell(bench, wire.DRIVE, 500, 500)
    bench.write(wire.encode_command(2, wire.DRIVE, 600, 600))
    bench.micros += 425_000
    bench.firmware.guard()
    assert bench.board.efforts == (0, 0)
    bench.firmware.step()
    assert bench.board.efforts == (0, 0)


def test_a_command_that_waited_behind_a_blocked_reply_is_dropped():
    def blocked(data):
        bench.micros += 1_500_000
        return 0

    bench = streaming()
    bench.line.write, drives = blocked, []
    bench.board.drive = lambda *efforts: drives.append(efforts)
    bench.write(wire.encode_command(1, wire.PING))
    tell(bench, wire.DRIVE, 500, 500)
    assert not drives


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError, OSError])
def test_whatever_ends_the_loop_stops_motors_and_beacon(error):
    def sleep(_):
        raise error

    bench = streaming()
    tell(bench, wire.DRIVE, 500, 500)
    tell(bench, wire.BEACON, 1)
    with pytest.raises(error):
        bench.firmware.run(sleep)
    assert (bench.board.efforts, bench.board.lit) == ((0, 0), False)


def test_a_fresh_board_does_not_move():
    bench = Bench()
    tell(bench, wire.DRIVE, 500, 500)
    assert bench.board.efforts == (0, 0)
    assert heard(bench)[0].replies == [(0, wire.FRESH), (1, wire.FRESH)]


@pytest.mark.parametrize(
    "command",
    [(wire.DRIVE, 1001, 0), (wire.RATE, 0), (wire.START, 0, 50), (wire.START, 2, -1), (99,)],
)
def test_bad_commands_are_refused(command):
    bench = streaming()
    tell(bench, *command)
    assert heard(bench)[0].replies[-1] == (1, wire.REFUSED)


def test_a_full_line_costs_whole_frames_which_are_counted():
    bench = streaming()
    for room in (7, 0, None):
        bench.line.room = room
        bench.wait(0.5)
    decoded, decoder = heard(bench)
    assert not decoded.stray
    assert decoder.lost_frames > 50
    assert decoder.frames + decoder.lost_frames == bench.board.readings == 150
