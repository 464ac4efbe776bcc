"""The link and the real main loop, in simulated time."""

import logging

import numpy as np
import pytest

from lexbridge.decoder import Decoder, Samples
from lexbridge.link import BoardCrashError, BoardResetError, Link, LinkLostError
from lexcore.errors import LexcoreError
from lexfirmware import wire
from tests.firmware.bench import Bench, listen


def lossy(seed, share):
    rng = np.random.default_rng(seed)
    return lambda data: bytes(byte for byte in data if rng.random() > share)


def test_keep_alive_holds_the_motors_on_and_leaving_stops_everything():
    bench = Bench()
    with Link(bench) as link:
        link.start(100)
        link.drive(0.25, -7)
        link.beacon(True)
        samples = listen(link, 3)
        assert (samples.values[5:, -2:] == [0.25, -1]).all()
        assert bench.board.lit
    assert (bench.board.efforts, bench.board.lit, bench.is_open) == ((0, 0), False, False)
    assert len(samples.times) + len(link.take().times) == bench.board.readings


def test_the_rate_can_change_in_mid_stream():
    with Link(Bench()) as link:
        link.start(10)
        link._command("change its rate", wire.RATE, 200)
        samples = listen(link, 1)
    assert np.diff(samples.times)[2:] == pytest.approx(0.005)
    assert not samples.gap.any()


@pytest.mark.parametrize("seed", range(10))
def test_commands_get_through_a_bad_line_and_the_journal_gives_the_same_samples(seed):
    bench, journal = Bench(), []
    bench.upward, bench.downward = lossy(seed, 0.001), lossy(seed, 0.01)
    with Link(bench, journal.append) as link:
        link.start()
        for effort in range(20):
            link.drive(effort / 1000, 0)
            assert bench.board.efforts == (effort, 0)
        live = listen(link, 5)
    live = Samples.join([live, link.take()])
    np.testing.assert_equal(Decoder().feed(b"".join(journal)).samples, live)
    assert len(live.times) + link.decoder.lost_frames == bench.board.readings


@pytest.mark.parametrize("damage", [0.001, 0.004])
def test_the_handshake_gets_through_a_line_that_spoils_most_descriptions(damage):
    for seed in range(20):
        with Link(f"sim://?damage={damage}&seed={seed}") as link:
            assert len(link.description.channels) == 13


def test_a_journal_that_fails_is_no_unplugged_cable_and_the_robot_is_stopped():
    def journal(_):
        if bench.board.efforts != (0, 0) or bench.clock() > 1:
            raise OSError("disk full")

    bench = Bench()
    with pytest.raises(OSError, match="disk full"), Link(bench, journal) as link:
        link.drive(1, 1)
    assert bench.board.efforts == (0, 0)


@pytest.mark.parametrize("announced", [True, False])
def test_a_reset_is_noticed_and_the_robot_stays_still(announced):
    bench = Bench()
    with Link(bench) as link:
        link.start()
        link.drive(1, 1)
        link.poll()
        bench.reset()
        if not announced:
            bench.line.to_host.clear()
        with pytest.raises(BoardResetError):
            listen(link, 1)
        link.resume()
        samples = listen(link, 1)
        assert bench.board.efforts == (0, 0)
    assert samples.reset.sum() == link.decoder.resets == 1


@pytest.mark.parametrize("loses_power", [False, True])
def test_an_unplugged_cable(loses_power):
    bench = Bench()
    with Link(bench) as link:
        link.start()
        link.drive(1, 1)
        link.poll()
        bench.plugged = False
        with pytest.raises(LinkLostError, match="disconnected"):
            link.poll()
        bench.wait(2)
        with pytest.raises(LinkLostError, match="still unplugged"):
            link.resume()
        if loses_power:
            bench.reset()
        bench.plugged = True
        link.resume()
        samples = listen(link, 1)
        assert bench.board.efforts == (0, 0)
    assert samples.gap.sum() == 1
    assert (link.decoder.resets, link.decoder.lost_frames) == ((1, 0) if loses_power else (0, 100))


def test_timeouts_run_on_the_ports_clock():
    bench = Bench()
    with Link(bench) as link:
        bench.running = False
        with pytest.raises(LinkLostError, match="stopped answering"):
            listen(link, 60)
    assert 3 < bench.clock() < 3.5
    with pytest.raises(LinkLostError, match="does not answer"):
        Link(bench)


def test_a_host_that_pauses_has_not_lost_its_robot():
    bench = Bench()
    with Link(bench) as link:
        link.start()
        link.drive(1, 1, wait=False)
        bench.wait(10)
        assert bench.board.efforts == (0, 0)
        assert len(listen(link, 1).times) == pytest.approx(550, abs=5)


def test_banners_and_tracebacks_are_shown_and_noise_is_not(caplog):
    caplog.set_level(logging.INFO, "lexbridge")
    bench = Bench()
    bench.line.to_host += b"MicroPython v1.29.0 on a bench\r\n\x1b[2J\x00\x9c noise\r\n"
    with Link(bench) as link:
        bench.running = False
        bench.line.to_host += (
            b'\xf5\xc1\x01\x01\x02\x00Traceback (most recent call last):\r\n  File "main.py"\r\n'
            b"ZeroDivisionError: divide by zero\r\n"
        )
        with pytest.raises(BoardCrashError, match="crashed: ZeroDivisionError: divide by zero"):
            link.poll()
    assert [message.removeprefix("board: ") for message in caplog.messages] == [
        "MicroPython v1.29.0 on a bench",
        "Traceback (most recent call last):",
        '  File "main.py"',
        "ZeroDivisionError: divide by zero",
    ]


def test_impossible_requests_are_refused():
    with Link(Bench()) as link:
        with pytest.raises(LexcoreError, match="rate must be"):
            link.start(40_000)
        with pytest.raises(LexcoreError, match="not a number"):
            link.drive(float("nan"), 0)


def test_a_board_may_take_as_long_to_start_as_pololus_menu_and_a_compilation():
    def read(size):
        bench.running = bench.clock() > 12
        return Bench.read(bench)

    bench = Bench()
    bench.read = read
    with Link(bench) as link:
        link.start()
        assert len(listen(link, 1).times) >= 49


@pytest.mark.parametrize("wait", [True, False])
def test_motors_without_power_are_an_error_and_do_not_start_at_the_switch(wait):
    bench = Bench()
    with Link(bench) as link:
        link.drive(1, 1)
        bench.board.motors_powered = lambda: False
        listen(link, 0.3)
        assert not link.powered
        with pytest.raises(LexcoreError, match="no power for its motors"):
            link.drive(1, 1, wait)
        bench.board.motors_powered = lambda: True
        listen(link, 0.3)
        assert bench.board.efforts == (0, 0)
        link.drive(1, 1)
        assert bench.board.efforts == (1000, 1000)
