"""Every trial's curves, and the figures that are drawn from them."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import lexcore
from lexcore import LexcoreError, Population
from lexcore.measures.confidence import bands, exponent
from lexcore.parallel import grid
from lexcore.report.plots.style import picture_of
from lexcore.result import Condition

RULES = {"experiment": "naming", "trials": 8, "grid": {"alignment": ["minimal", "inhibition"]}}


@pytest.fixture(scope="module")
def rules():
    return lexcore.sweep(RULES)


def bare_page(result):
    """Their pictures take most of a page's time."""
    bare = tuple(replace(each, arrays={}) for each in result.conditions)
    return lexcore.report_page(replace(result, conditions=bare))


def legend(figure):
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]


@pytest.mark.parametrize("game", ["naming", "guessing"])
def test_each_trials_curve_is_what_its_agents_did(game):
    curves = lexcore.play(game, games=500, trials=3, seed=5).curves()
    third, agents = curves[curves["trial"] == 2], Population(game, seed=grid.trial_seed(5, 2))
    for point in third.itertuples():
        assert agents.play(point.game - agents.games).success == point.communicative_success
        assert getattr(point, "names_held", len(agents.lexicon())) == len(agents.lexicon())


@pytest.mark.parametrize("holdout", [0, 0.25])
def test_all_curves_adds_the_other_measures_and_changes_no_number(holdout):
    quick, full = (
        lexcore.play("guessing", games=400, trials=2, holdout=holdout, all_curves=every)
        for every in (False, True)
    )
    assert quick.rows()[0]["measures"] == full.rows()[0]["measures"]
    assert full.curves()[quick.curves().columns].equals(quick.curves())
    ends = full.curves().groupby("trial")["words"].last()
    assert list(ends) == list(full.conditions[0].measures["words"])
    with pytest.raises(LexcoreError, match="all_curves=True"):
        quick.plot("coherence", against="game")


def test_curves_are_stored_and_bounded(rules, tmp_path, monkeypatch):
    lexcore.save_result(rules, tmp_path / "run.h5")
    curves = lexcore.load_result(tmp_path / "run.h5").curves()
    assert curves.equals(rules.curves())
    assert list(curves)[:3] == ["alignment", "trial", "game"]
    monkeypatch.setattr(grid, "MAX_CURVES", 3)
    assert set(lexcore.play("naming", trials=5).curves()["trial"]) == {0, 1, 2}


def test_a_band_is_students_interval_of_the_trials(rules):
    figure = rules.plot("names_held")
    (axes,), curves = figure.axes, rules.curves()
    assert (legend(figure), axes.get_xlabel()) == (["minimal", "inhibition"], "Games")
    held = curves.query("alignment == 'inhibition' and game == 100")["names_held"]
    edge = axes.collections[1].get_paths()[0].vertices
    expected = stats.ttest_1samp(held, 0).confidence_interval()
    assert sorted(set(edge[edge[:, 0] == 100, 1])) == pytest.approx(list(expected))


def test_trials_that_all_say_yes_still_have_an_interval():
    _, low, high = bands(np.ones((20, 1)))
    assert (low[0], high[0]) == pytest.approx(stats.binomtest(20, 20).proportion_ci(0.95, "wilson"))


@pytest.mark.parametrize(("measure", "wide"), [("converged", True), ("coherence", False)])
def test_a_share_that_is_always_whole_is_no_yes_or_no(measure, wide):
    conditions = tuple(Condition({"n": n}, {measure: np.ones(5)}) for n in (1, 2, 3))
    figure = lexcore.Result(experiment="play", conditions=conditions, seed=0).plot(measure)
    assert (figure.axes[0].collections[0].get_paths()[0].vertices[:, 1].min() < 1) == wide


def test_sizes_that_lie_close_have_only_their_own_labels():
    conditions = tuple(Condition({"agents": n}, {"words": np.array([n, n])}) for n in (16, 32, 64))
    figure = lexcore.Result(experiment="play", conditions=conditions, seed=0).plot()
    figure.draw_without_rendering()
    labels = figure.axes[0].get_xticklabels(which="both")
    assert [label.get_text() for label in labels] == ["16", "32", "64"]


def test_an_exponents_interval_covers_the_true_one():
    sizes, rng = np.array([10.0, 30, 100, 300]), np.random.default_rng(0)
    fits = [exponent(sizes, sizes**1.5 * rng.gamma(9, size=(20, 4))) for _ in range(400)]
    assert np.mean([abs(mean - 1.5) < margin for mean, margin in fits]) == pytest.approx(0.95, 0.03)


def test_sizes_get_log_axes_and_a_fit_without_the_unfinished():
    times = {10: [100, 100], 100: [1e4, 1e4], 1000: [5e4, np.nan]}
    conditions = [
        Condition({"agents": n}, {"convergence_time": np.array(t, float)}) for n, t in times.items()
    ]
    figure = lexcore.Result(experiment="play", conditions=tuple(conditions), seed=0).plot()
    assert (figure.axes[0].get_xscale(), figure.axes[0].get_yscale()) == ("log", "log")
    assert figure.fits[""].mean == pytest.approx(2)
    assert legend(figure)[1] == "some trials have no value"


def test_a_threshold_is_drawn_beside_the_published_one_with_its_bounds():
    grid = {"committed": [0.3, 0.02, 0.2]}
    result = lexcore.sweep({"experiment": "naming", "settings": {"agents": 100}, "grid": grid})
    assert "between committed = 0.02, where 0% of the trials tipped, and 0.2," in result.verdict[-1]
    figure = result.plot("tipped")
    upright = [line.get_xdata()[0] for line in figure.axes[0].lines if len(line.get_xdata()) == 2]
    assert upright == pytest.approx([0.11, 0.098])
    assert legend(figure)[0].endswith("0.110, between 0.02 and 0.2")


def test_a_report_has_the_bands_of_several_trials(rules):
    def banded(result):
        return [f for name, f in bare_page(result).figures.items() if "along" in name]

    (figure,) = banded(rules)
    assert (legend(figure), len(figure.axes[0].collections)) == (["minimal", "inhibition"], 2)
    assert not banded(lexcore.play("naming"))


def test_every_plot_along_the_games_marks_an_event():
    result = lexcore.play("guessing", games=600, trials=2, change_at=300)
    figures = [result.plot(), *lexcore.report_page(result).figures.values()]
    along = [axes for f in figures for axes in f.axes if axes.get_xlabel().lower() == "games"]
    assert len(along) >= 5
    for axes in (each for each in along if each.get_xlim()[1] > 350):
        (line,) = (each for each in axes.lines if each.get_label() == "the world changes")
        assert line.get_xdata()[0] == 300
        assert "the world changes" in legend(axes.figure)


def test_learners_curves_have_steps():
    result = lexcore.table1(trials=3)
    assert list(result.curves()) == ["error", "trial", "step", "disagreement"]
    assert len(result.plot().axes[0].lines) == 3
    assert legend(result.plot("symbol_mi")) == ["chance"]


def test_runs_are_compared_by_name_also_in_a_panel(rules):
    runs = {"$few": lexcore.play("naming", agents=4, trials=3), "both": rules}
    assert legend(lexcore.plot(runs)) == ["$few", "both, minimal", "both, inhibition"]
    _, right = (sheet := Figure()).subplots(1, 2)
    assert rules.plot("convergence_time", ax=right) is sheet
    assert [label.get_text() for label in right.get_xticklabels()] == ["minimal", "inhibition"]


def test_exported_figures_carry_their_labels(rules, tmp_path):
    rules.plot().savefig(tmp_path / "figure.pdf")
    assert b"Type3" not in (tmp_path / "figure.pdf").read_bytes()
    first, *_ = bare_page(rules).save_figures(tmp_path)
    assert "Games to consensus, by alignment" in first.read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measure": "peak_word"}, "did you mean 'peak_words'"),
        ({"measure": "success", "against": "game"}, "did you mean 'communicative_success'"),
        ({"against": "agent"}, "'agents'"),
    ],
)
def test_a_slip_is_named(rules, options, message):
    with pytest.raises(LexcoreError, match=message):
        rules.plot(**options)


def words_against_noise(levels, means):
    conditions = tuple(
        Condition({"noise": level}, {"words": np.array([0.9, 1.1]) * mean})
        for level, mean in zip(levels, means, strict=True)
    )
    return lexcore.Result(experiment="play", conditions=conditions, seed=0)


@pytest.mark.parametrize(
    ("levels", "means", "scales", "named"),
    [
        ([0, 0.001, 0.01, 0.1], [5, 10, 100, 1000], ("symlog", "log"), "noise"),
        ([0.0001, 0.001, 0.01, 0.1], [0, 10, 100, 1000], ("log", "symlog"), "words"),
        ([0, 0.001, 0.01, 0.1], [0, 10, 100, 1000], ("symlog", "symlog"), "noise"),
    ],
)
def test_log_axes_keep_a_zero_in_view(levels, means, scales, named, caplog):
    figure = words_against_noise(levels, means).plot(log=True)
    (axes,) = figure.axes
    assert (axes.get_xscale(), axes.get_yscale()) == scales
    on_page = axes.transData.transform(np.column_stack([levels, means]))
    shares = axes.transAxes.inverted().transform(on_page)
    assert shares[0] == pytest.approx([0.05, 0.05], abs=0.045)
    assert shares[2] - shares[1] == pytest.approx(shares[3] - shares[2])
    assert not figure.fits
    assert f"{named} is 0 or less" in caplog.text
    assert "no exponent is fitted" in caplog.text


@pytest.mark.parametrize("log", [None, False])
def test_an_axis_with_a_zero_is_linear_unless_log_is_asked_for(log, caplog):
    (axes,) = words_against_noise([0, 0.001, 0.01, 0.1], [5, 10, 100, 1000]).plot(log=log).axes
    assert (axes.get_xscale(), axes.get_yscale()) == ("linear", "linear")
    assert not caplog.text


def test_the_picture_of_a_game_explains_its_rival_words_and_its_trees():
    figure = picture_of(lexcore.play("guessing", games=2000))
    assert figure.axes[1].get_title().startswith("Words competing for one meaning:\n[(s")
    assert "thicker the more it is used" in figure.subfigs[1].get_supxlabel()
