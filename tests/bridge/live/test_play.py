import json
import multiprocessing
import os
import shutil
import signal
import sys

import h5py
import numpy as np
import pytest
from rich.console import Console

import lexcore
from lexbridge.cli.app import main
from lexbridge.live import match, placement
from lexbridge.live.play import play
from lexbridge.live.scoreboard import Scoreboard
from lexbridge.live.settings import MatchSettings
from lexbridge.recorder.journal import journal_of, partner_of
from lexbridge.recorder.recovery import recover
from lexcore import LexcoreError, Population, load_result
from lexcore.experiments.robots.scenes import Referee
from lexcore.experiments.robots.settings import LiveSettings
from lexcore.io.hdf5.file import opened
from lexcore.io.hdf5.live_games import read_live, read_rows
from lexcore.sim.settings import ArenaSettings
from lexfirmware import wire

TWO = ["sim://", "sim://"]
GAMES = 30
RULES = LiveSettings(games=GAMES, invention=0.5)


def stored(path):
    with opened(path) as file:
        return read_live(file)


def pointed_right(path):
    games = stored(path).games
    return np.mean(games["pointed"] == games["referent"])


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("live") / "log.h5"
    play(TWO, path, RULES)
    return path


@pytest.fixture(scope="module")
def wide_log(tmp_path_factory):
    path = tmp_path_factory.mktemp("wide") / "log.h5"
    play(TWO, path, LiveSettings(games=20), arena=ArenaSettings(lobe=120))
    return path


@pytest.fixture
def path(tmp_path):
    return tmp_path / "games.h5"


@pytest.fixture
def bridge(command, path):
    return lambda *arguments: command(main, "play", *arguments, "-o", path)


@pytest.fixture
def arenas(monkeypatch):
    """Those that `play` makes, to look at the robots afterwards."""
    made, begin = [], placement.VirtualArena.begin
    monkeypatch.setattr(
        placement.VirtualArena, "begin", lambda self: (made.append(self), begin(self))
    )
    return made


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


def test_the_log_holds_samples_commands_percepts_games_and_agents(log):
    with h5py.File(log) as file:
        for robot in ("recording", "live/partner"):
            assert json.loads(file[robot].attrs["metadata"])["lost_frames"] == 0
            assert len(file[robot]["channels/light_left"]) > 250 * GAMES
        assert set(file["live/commands/command"]) == {wire.START, wire.DRIVE}
        assert len(file["live/percepts/values"]) == file["live/rounds/objects"][()].sum()
        assert file["live/games/game"][()].tolist() == list(range(1, GAMES + 1))
    assert Population.load(log).games == GAMES
    assert Population.load(log).lexicon()
    assert pointed_right(log) > 0.9
    assert list(log.parent.iterdir()) == [log]


def test_the_other_commands_take_a_live_log(log, lexcore_cli, tmp_path):
    facts = lexcore_cli("info", log, "--json").json
    assert (facts["experiment"], facts["lost_frames"]) == ("live", 0)
    assert lexcore_cli("convert", log, tmp_path / "run.csv").status == 0
    assert "same_object" in (tmp_path / "run.csv").read_text()
    assert lexcore_cli("report", log, "-o", tmp_path / "page.html").status == 0
    assert "The sensors in one turn" in (tmp_path / "page.html").read_text()


def test_a_replay_gives_the_stored_result(log, lexcore_cli, monkeypatch):
    monkeypatch.setattr("lexcore.experiments.robots.verify.ROUNDS_AT_ONCE", 7)
    assert lexcore_cli("replay", log, "--json").json == load_result(log).rows()


def test_the_verdict_says_how_few_games_it_rests_on(log):
    assert load_result(log).verdict[-1].endswith("last 3 of 30 games: too few to judge by.")
    assert lexcore.replay(log, games=1001).verdict[-1].endswith("last 101 of 1,001 games.")


def test_words_get_no_credit_for_the_pointing_of_the_language_game(log):
    assert "the words did" in str(load_result(log))
    assert "the words did" not in str(lexcore.replay(log, game="language"))


def test_a_percept_needs_neither_the_truth_nor_the_other_robots_readings(log):
    live = stored(log)
    with opened(log) as file:
        turns = [read_rows(file, n, span) for n, span in enumerate(live.rounds[0].turns)]
    turns[1].values[:, 7:9] *= 0.2
    blind = live.rounds[0]._replace(truth=np.empty((2, 0)))
    before, now = live.rounds[0].percepts, Referee(live.setup).look(blind, turns).percepts
    assert np.array_equal(now[0].values, before[0].values)
    assert np.array_equal(now[0].bearings, before[0].bearings)
    assert not np.allclose(now[1].values, before[1].values)


def test_the_truth_changes_no_game(log, path):
    with h5py.File(shutil.copy(log, path), "r+") as file:
        file["live/rounds/truth"][:] = np.random.default_rng(0).uniform(-3, 3, (GAMES, 2, 5))
    seeing, blind = (lexcore.replay(each, games=3000) for each in (log, path))
    assert blind["true_success"].mean < 0.3 < seeing["true_success"].mean
    for name in ("outcomes", "population/entries"):
        assert np.array_equal(*(r.conditions[0].arrays[name].values for r in (seeing, blind)))


def test_a_changed_outcome_is_reported_with_its_game(log, path, lexcore_cli):
    with h5py.File(shutil.copy(log, path), "r+") as file:
        file["live/games/outcome"][16] = 6
    error = lexcore_cli("replay", path).error
    assert "game 17 " in error
    assert "its outcome was pointing lost, and is now" in error
    assert f"(1 of {GAMES} games differ)" in error


def test_changed_samples_are_reported_with_their_game(log, path, lexcore_cli):
    with h5py.File(shutil.copy(log, path), "r+") as file:
        start, stop = file["live/rounds/turns"][9, 1]
        file["live/partner/channels/light_left"][start:stop] = 0
    error = lexcore_cli("replay", path).error
    assert "game 10 " in error
    assert "robot 2" in error


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("run/measures/words", 99, "words was 99, and is now"),
        ("run/arrays/0/population/ages", 7, "the agents at the end differ"),
        ("live/rounds/turns", 10**9, "game 1 "),
        ("live/rounds/topic", 40, "its topic was 40"),
        ("live/setup", "{}", "is damaged"),
        ("live/games/meaning", None, "is damaged"),
        ("live/partner/channels/range_front", None, "is damaged"),
        ("run", None, "is damaged"),
    ],
)
def test_a_change_to_any_part_of_a_log_is_named(name, value, cause, log, path, lexcore_cli):
    with h5py.File(shutil.copy(log, path), "r+") as file:
        if value is None:
            del file[name]
        else:
            file[name][0] = value
    assert cause in lexcore_cli("replay", path).error


def test_a_replay_never_writes_over_its_log(log, path, lexcore_cli):
    shutil.copy(log, path)
    assert "is the input itself" in lexcore_cli("replay", path, "-o", path, "--force").error
    assert path.read_bytes() == log.read_bytes()


def test_channels_are_found_by_name(log, path):
    with h5py.File(shutil.copy(log, path), "r+") as file:
        channels = file["recording/channels"]
        channels["light_left"] = file.create_dataset("moved", data=channels.pop("light_left"))
        assert list(channels)[-1] == "light_left"
    assert lexcore.replay(path).verdict[0].startswith(f"All {GAMES} games")


def test_recorded_panoramas_serve_many_more_games_and_agents(log, lexcore_cli):
    def measured(*options):
        (row,) = lexcore_cli("replay", log, "--json", "--games", 60_000, *options).json
        return row["settings"], {name: each["mean"] for name, each in row["measures"].items()}

    settings, measures = measured("--agents", 10)
    assert (settings["agents"], settings["invention"]) == (10, 0.5)
    assert measures["true_success"] > 0.85
    assert measures != measured("--agents", 10, "--seed", 1)[1]
    assert measured("--pointing", "random")[1]["true_success"] < 0.3
    settings, measures = measured("--pairs", "light")
    assert (settings["channels"], settings["values"]) == (1, "log")
    assert measures["true_success"] < 0.7
    assert measured("--pairs", ",")[0]["pairs"] == "light,infrared"
    assert "no gestures" in lexcore_cli("replay", log, "--pointing", "gesture").error


def test_crowded_sources_are_resolved_and_seldom_topics_unless_that_is_turned_off(path):
    play(
        TWO, path, LiveSettings(games=20), MatchSettings(seed=2), ArenaSettings(layout="scattered")
    )
    assert lexcore.replay(path).verdict[0].startswith("All 20 games")
    for each in stored(path).rounds:
        bearings = each.percepts[each.speaker].bearings
        assert np.sort(np.cos(bearings - bearings[each.topic]))[-2] <= np.cos(np.radians(15))
    usual, merged, crowded = (
        lexcore.replay(path, games=5000, **changes)
        for changes in ({}, {"resolve": False}, {"topic_gap": 0})
    )
    assert usual["sources_found"].mean > merged["sources_found"].mean + 0.15
    assert usual["same_object"].mean > crowded["same_object"].mean


def test_the_gesture_finds_the_topic_and_replays(bridge, path):
    assert bridge(*TWO, "--games", 15, "--pointing", "gesture").status == 0
    assert pointed_right(path) > 0.8
    assert lexcore.replay(path).verdict[0].startswith("All 15 games")
    assert lexcore.replay(path, games=5000)["true_success"].mean > 0.55


@pytest.mark.parametrize("pointing", [None, "bearing"])
def test_a_later_run_may_point_in_another_way(pointing, path, tmp_path):
    play(TWO, first := tmp_path / "first.h5", LiveSettings(games=1, pointing="gesture"))
    play(TWO, path, LiveSettings(games=1, pointing=pointing), resume=first)
    assert stored(path).setup.settings["pointing"] == (pointing or "gesture")


@pytest.mark.parametrize("robot", ["scrub=0.08", "encoders=false"])
def test_robots_that_misjudge_their_turns_keep_facing_each_other(robot, path, arenas):
    play([f"sim://?{robot}", "sim://"], path, LiveSettings(games=12), MatchSettings(move_every=0))
    truth = np.array([each.truth for each in stored(path).rounds])
    assert np.cos(truth - truth[0]).min() > np.cos(np.radians(25))
    assert pointed_right(path) == 1
    assert lexcore.replay(path)["sources_found"].mean > 0.95
    assert all(abs(body.pose[2]) < 4 * np.pi for body in arenas[0].arena.bodies)


def test_one_robot_plays_discrimination_games(bridge, path):
    (row,) = bridge("sim://", "--games", 40, "--json").json
    assert (row["settings"]["game"], row["settings"]["agents"]) == ("discrimination", 1)
    assert row["measures"]["discriminative_success"]["mean"] == 1
    assert lexcore.replay(path, games=2000)["discriminative_success"].mean > 0.95
    with pytest.raises(LexcoreError, match="needs the log of two robots"):
        lexcore.replay(path, game="guessing")


def test_a_later_run_goes_on_with_the_same_agents(log, bridge, path):
    assert "game (guessing)" in bridge(*TWO, "--resume", log, "--game", "language").error
    outcome = bridge(*TWO, "--resume", log, "--games", 5, "--invention", 0.05)
    assert outcome.status == 0
    assert "the stored invention (0.5)" in outcome.err
    later = stored(path)
    start = Population.from_arrays(load_result(log).conditions[0].settings, later.setup.start)
    assert start.lexicon() == Population.load(log).lexicon()
    assert later.games["game"].tolist() == list(range(GAMES + 1, GAMES + 6))
    assert not np.allclose(later.rounds[0].truth, stored(log).rounds[0].truth)
    assert lexcore.replay(path).verdict[0].startswith("All 5 games")
    assert "is the input itself" in bridge(*TWO, "--resume", path, "--force").error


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
    scene = arenas[0].scene
    scene.run_until(scene.seconds + 0.4 * fault.startswith("unplug"))  # Its own guard stops it.
    assert [robot.body._wanted for robot in scene.robots] == [(0, 0)] * 2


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


def test_places_that_show_nothing_do_not_end_a_run(wide_log):
    assert len(rounds := stored(wide_log).rounds) > 20
    assert all(each.placed for each in rounds)
    assert lexcore.replay(wide_log).verdict[0].startswith("All 20 games")


def test_a_game_about_a_false_object_counts_as_a_miss(wide_log):
    live = stored(wide_log)
    played = [each for each in live.rounds if each.topic >= 0]
    false = np.array([each.percepts[each.speaker].referents[each.topic] < 0 for each in played])
    assert false.any()
    assert (live.games["referent"] >= 0).all()
    assert (live.games["pointed"] != live.games["referent"])[false].all()

    anew = lexcore.replay(wide_log, games=20_000)
    assert anew["same_object"].mean < 1 - anew["false_sources"].mean
    assert anew["true_success"].mean < anew["communicative_success"].mean - 0.1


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
    assert [robot.body._wanted for robot in arenas[0].scene.robots] == [(0, 0)] * 2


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


def test_where_the_truth_is_unknown_no_measure_claims_it(path):
    arena = placement.VirtualArena(TWO, ArenaSettings(), 0, 0)
    arena.begin()
    play(arena.ports, path, LiveSettings(games=3))
    assert not stored(path).rounds[1].placed
    measures = lexcore.replay(path).conditions[0].measures
    assert "chance_success" in measures
    assert not {"same_object", "sources_found", "word_referent_mi"} & measures.keys()


def test_the_display_shows_games_and_words():
    board, population = Scoreboard(500), Population(agents=2, objects=5, invention=1.0)
    stories = [population.tell() for _ in range(400)]
    for story in stories:
        board.add(story)
    with (console := Console(width=120)).capture() as capture:
        console.print(board.view())
    assert "400 of 500 games" in capture.get()
    assert " ".join(stories[-1].words) in capture.get()
    assert "latest meaning" in capture.get()
