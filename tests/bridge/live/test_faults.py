"""Whatever ends a match, the robots stop and the finished games are kept."""

import multiprocessing
import os
import signal
import sys

import h5py
import pytest

import lexcore
from lexbridge.live import match
from lexbridge.live.play import play
from lexbridge.live.settings import MatchSettings
from lexbridge.recorder.journal import journal_of, partner_of
from lexbridge.recorder.recovery import recover
from lexcore import LexcoreError
from lexfirmware import wire
from tests.bridge.live.logs import RULES, TWO, stored

COLUMNS = ("robot", "command", "first")


def after_round(monkeypatch, last, act):
    note = match.note_round

    def noting(journal, number, *rest):
        note(journal, number, *rest)
        if number + 1 == last:
            act()

    monkeypatch.setattr(match, "note_round", noting)


def assert_same_games(path, log, count):
    ours, whole = stored(path).games, stored(log).games
    for name, column in whole.items():
        assert ours[name].tolist() == column[:count].tolist()
    assert lexcore.replay(path).verdict[0].startswith(f"All {count} games came out")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("jam=13", "stalled in mid-turn"),
        ("reset=13", "was reset"),
        ("crash=13", "crashed"),
        ("unplug=13", "was disconnected"),
    ],
)
def test_a_failing_robot_stops_both_and_loses_no_game(fault, cause, bridge, path, log, arenas):
    outcome = bridge("sim://", f"sim://?{fault}", "--invention", 0.5)
    assert outcome.status == 1
    assert f"the robot on sim://?{fault} {cause}" in outcome.err
    assert_same_games(path, log, 2)
    with h5py.File(path) as file:  # The first robot's last command stops it in mid-turn.
        robots, commands, efforts = (file[f"live/commands/{n}"][()] for n in COLUMNS)
    assert (commands[robots == 0][-1], efforts[robots == 0][-1]) == (wire.DRIVE, 0)
    assert efforts[robots == 0][-2]
    scene = arenas[0].scene
    scene.run_until(scene.seconds + 0.4 * fault.startswith("unplug"))  # Its own guard stops it.
    assert [robot.body.wanted for robot in scene.robots] == [(0, 0)] * 2


@pytest.mark.parametrize("order", [1, -1])
def test_a_stall_shows_without_encoders_and_makes_no_game(order, bridge, path):
    error = bridge(*["sim://?encoders=false&jam=14", "sim://"][::order], "--games", 5).error
    assert "stalled in mid-turn" in error
    assert len(stored(path).games["game"]) == 1


def test_robots_that_see_nothing_give_up(path, monkeypatch):
    monkeypatch.setattr("lexcore.sim.arena.RING", 1e4)
    with pytest.raises(LexcoreError, match="the first sim:// saw no source in 5 turns"):
        play(TWO, path, match=MatchSettings(move_every=0))
    with pytest.raises(LexcoreError, match="holds no finished game"):
        lexcore.replay(path)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sim://", "sim://xrp"], "the robot on sim://xrp has no usable pair"),
        (["sim://", "--game", "guessing"], "needs two robots"),
        (["sim://", "loop://"], "a virtual robot and a real one"),
        (["loop://", "loop://"], "given twice"),
        (["loop://", "--lobe", "60"], "for virtual robots"),
        ([*TWO, "--pairs", "ligth"], "did you mean 'light'"),
        ([*TWO, "--pairs", "motor"], "unknown pair 'motor'"),
        ([*TWO, "--agents", "1"], "at least two agents"),
        (["sim://xrp", "sim://xrp", "--pairs", "reflectance", "--pointing", "gesture"], "beacon"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_moves(arguments, cause, bridge, path, arenas):
    outcome = bridge(*arguments)
    assert outcome.status == 1
    assert cause in outcome.err.splitlines()[-1]
    assert not arenas
    assert not list(path.parent.iterdir())


def test_ctrl_c_keeps_every_finished_game(log, path, monkeypatch, arenas):
    after_round(monkeypatch, 4, lambda: signal.raise_signal(signal.SIGINT))
    assert play(TWO, path, RULES).games == 4
    assert_same_games(path, log, 4)
    assert [robot.body.wanted for robot in arenas[0].scene.robots] == [(0, 0)] * 2


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.parametrize(("cut", "kept"), [(0, 6), (5000, 5)])
def test_recover_finishes_the_log_after_a_kill(cut, kept, log, path, monkeypatch):
    after_round(monkeypatch, 6, lambda: os.kill(os.getpid(), signal.SIGKILL))
    child = multiprocessing.get_context("fork").Process(target=play, args=(TWO, path, RULES))
    child.start()
    child.join()
    second = partner_of(journal_of(path))
    os.truncate(second, second.stat().st_size - cut)
    assert recover(path).games == kept
    assert_same_games(path, log, kept)
    assert list(path.parent.iterdir()) == [path]
