import numpy as np
import pytest

from lexcore import LearnSettings, LexcoreError, Population, Trials, learn


def test_numbers_of_any_kind_become_plain():
    settings = LearnSettings(symbols=np.int64(5), width=3)
    assert (type(settings.symbols), type(settings.width)) == (int, float)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"symbls": 3}, "unknown setting 'symbls'; did you mean 'symbols'"),
        ({"view": "grit"}, "did you mean 'grid'"),
        ({"symbols": 0}, "symbols must be between 1 and 256, not 0"),
        ({"symbols": 2.5}, "must be a whole number"),
        ({"symbols": True}, "must be a whole number"),
        ({"width": float("nan")}, "width must be between"),
    ],
)
def test_mistakes_are_named(values, message):
    with pytest.raises(LexcoreError, match=message):
        LearnSettings.of(values)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lern"], 'Did you mean "learn"'),
        (["learn"], "give at least one recording"),
        (["learn", "absent.log"], "absent.log: No such file"),
        (["learn", "absent.log", "--symbols", "0"], "symbols must be between"),
        (["learn", "absent.log", "--trials", "many"], "--trials"),
        (["learn", "absent.log", "-o", "absent/run.h5"], "there is no folder absent"),
        (["learn", "absent.log", "--picture", "a.bmp"], ".png, .svg or .pdf"),
    ],
)
def test_a_mistake_on_the_command_line_gets_one_line(lexcore_cli, arguments, message):
    assert message in lexcore_cli(*arguments).error


def test_keywords_are_the_same_as_settings():
    views = np.random.default_rng(0).random((200, 3))
    settings, trials = LearnSettings(learner="infomax", symbols=4), Trials(trials=2, seed=5)
    by_keyword = learn(views, learner="infomax", symbols=4, trials=2, seed=5)
    assert by_keyword.rows() == learn(views, settings=settings, trials=trials).rows()
    with pytest.raises(LexcoreError, match="did you mean 'seed'"):
        learn(views, sed=5)


def test_an_error_names_keywords_in_python_and_flags_in_a_command(tmp_path, lexcore_cli):
    (taken := tmp_path / "my --force.h5").touch()
    with pytest.raises(LexcoreError, match=r"my --force.h5 exists; .* with force=True$"):
        Population().save(taken)
    assert lexcore_cli("play", "naming", "-o", taken).error.endswith("with --force")
