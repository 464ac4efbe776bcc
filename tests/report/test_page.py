import base64
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from bs4 import BeautifulSoup

import lexcore
from lexcore._utils.arrays import Quantity
from lexcore.experiments.robots.replay import replay
from lexcore.games.features import spell
from lexcore.plotting.glossary import term
from lexcore.report.plots.places.words import draw_dictionary
from lexcore.report.plots.style import new_figure
from lexcore.result import Condition, Result


def parsed(page):
    return BeautifulSoup(page.html, "html.parser")


def cells(row):
    return [" ".join(cell.get_text(" ").split()) for cell in row.select("th, td")]


def made(*conditions, experiment="new", seed=0):
    return Result(experiment=experiment, conditions=conditions, seed=seed)


@pytest.fixture(scope="module")
def soup(page):
    return parsed(page)


def test_the_verdicts_come_first(soup, runs):
    first = soup.main.section.get_text()
    assert all(each.replace("`", "") in first for run in runs.values() for each in run.verdict)
    told = replace(runs["learn"], verdict=("Try `lexcore routes` next.",))
    assert parsed(lexcore.report_page(told)).main.section.code.get_text() == "lexcore routes"


@pytest.mark.parametrize(
    ("run", "parts"),
    [
        (1, ["Learning curve", "The dictionary", "The path, coloured by word", "SHA-256"]),
        (2, ["Where routes end", "One route, and its words", "lexcore routes"]),
        (3, ["Failure and success", "The dictionary", "Trees of agent 1", "GUESSING GAME 2000"]),
        (4, ["Beside the paper", "Δ", "lexcore reproduce table1 --learner infomax"]),
        (5, ["Information in words, by symbols", "6 conditions", "symbols = [3, 6, 12]"]),
    ],
)
def test_each_kind_of_run_has_its_parts(soup, run, parts):
    text = soup.select_one(f"#run-{run}").get_text()
    assert [part for part in parts if part not in text] == []


def test_the_page_needs_nothing_else_and_is_small(page, soup):
    assert all(tag["src"].startswith("data:image/") for tag in soup.select("[src]"))
    assert {a["href"] for a in soup.select("a")} <= {f"#{t['id']}" for t in soup.select("[id]")}
    assert len(page.html) < 1_000_000


def test_names_stay_text_in_the_page_and_in_its_plots(soup, odd_names):
    assert not soup.select("script")
    assert soup.h1.get_text() == odd_names[0]
    drawn = {
        text.text
        for image in soup.select("img[src^='data:image/svg']")
        for text in ElementTree.fromstring(base64.b64decode(image["src"].split(",")[1])).iter()
    }
    assert {name.replace("\x01", " ") for name in odd_names} <= drawn


@pytest.mark.filterwarnings("error")
def test_long_names_and_undecodable_file_names_spoil_no_plot(tmp_path):
    stage = lexcore.Stage(np.random.default_rng(0).random((9, 2)), ["long " * 60, "a\nb"])
    run = lexcore.play(lexcore.GameSettings(agents=2, games=100), stage=stage)
    other = made(replace(run.conditions[0], arrays={}))
    lexcore.report_page({"caf\udce9.h5": run, "x" * 300: other}).save(tmp_path / "page.html")
    assert "long " * 60 in (tmp_path / "page.html").read_text("utf-8")


def test_the_glossary_explains_every_measure_or_names_it_as_a_chance_level(runs):
    naming = lexcore.play(lexcore.GameSettings(game="naming"))
    names = {name for run in [*runs.values(), naming] for name in run.conditions[0].measures}
    assert {name for name in names if not term(name).meaning} <= {term(n).chance for n in names}


def test_runs_are_compared_with_the_first():
    measures = {"symbol_mi": np.array([1.0, 2, 3]), "chance_mi": np.full(3, 0.25)}
    better = measures | {"symbol_mi": np.array([2.0, 3.1, 4.2])}
    runs = made(Condition({}, measures)), made(Condition({}, better))
    across = parsed(lexcore.report_page(*runs)).select_one("#across table")
    assert [cells(row) for row in across.select("tr")[1:]] == [
        ["new", "2.00 ± 2.48 chance 0.250", ""],
        ["new (2)", "3.10 ± 2.73 chance 0.250", "+1.10 ± 0.25"],
    ]
    assert across.select(".clear")


def test_a_new_experiment_needs_no_page_code():
    arrays = {
        "curves/grip": Quantity(np.arange(9.0), "$N, by step$"),
        "other": Quantity(np.eye(2), "1"),
    }
    page = lexcore.report_page(made(Condition({}, {"grip": np.array([1.5])}, arrays)))
    assert list(page.figures) == ["01-new-learning-curve-grip"]
    assert parsed(page).select_one(".tiles").get_text().split() == ["grip", "1.50"]


def test_robots_games_show_their_sensors():
    heading = np.linspace(0, 2 * np.pi, 400)
    sides = {
        f"light_{side}": Quantity(np.exp(np.cos(3 * (heading + offset) - 2)), "1")
        for side, offset in (("left", 0.2), ("right", -0.2))
    }
    page = lexcore.report_page(replay(lexcore.Recording(channels=sides), games=20))
    assert any(name.endswith("the-sensors-in-one-turn") for name in page.figures)


def test_a_sweep_with_failed_trials_says_so(runs):
    first, second, *rest = runs["sweep"].conditions
    causes = {
        "failures/trial": Quantity(np.array([0]), "1"),
        "failures/cause": Quantity(np.array(["<out of memory>"], object), "text"),
    }
    halved = {name: values * [np.nan, 1] for name, values in second.measures.items()}
    conditions = (
        replace(first, measures={"failed": np.ones(2)}, arrays=causes),
        replace(second, measures=halved),
        *rest,
    )
    text = parsed(lexcore.report_page(replace(runs["sweep"], conditions=conditions))).get_text()
    assert "<out of memory>" in text
    assert "1 of 2 trials" in text


def test_a_run_without_values_still_gets_a_page():
    empty = made(*(Condition({"n": n}, {"x": np.full(2, np.nan)}) for n in range(9)))
    assert "9 conditions" in lexcore.report_page(empty).html


@pytest.mark.parametrize(("format", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_the_command_writes_the_page_and_its_figures(runs, lexcore_cli, tmp_path, format, start):
    lexcore.save_result(runs["table1"], run := tmp_path / "run.h5")
    page, folder = tmp_path / "page.html", tmp_path / "figures"
    assert not lexcore_cli(
        "report", run, "-o", page, "--figures", folder, "--format", format
    ).status
    files = list(folder.iterdir())
    assert len(files) == page.read_text("utf-8").count("<img") == 3
    assert all(file.read_bytes().startswith(start) for file in files)


def test_mistakes_get_one_line_and_cost_no_file(runs, drive_file, lexcore_cli, tmp_path):
    lexcore.save_result(runs["table1"], run := tmp_path / "run.h5")
    (page := tmp_path / "page.html").write_text("mine")
    new = tmp_path / "new.html"
    assert "exists" in lexcore_cli("report", run, "-o", page).error
    assert "end its name in .html" in lexcore_cli("report", run, "-o", run, "--force").error
    assert "holds a recording" in lexcore_cli("report", drive_file, "-o", new).error
    assert "page.html" in lexcore_cli("report", page, "-o", new).error
    assert "1 to 100 runs" in lexcore_cli("report", "-o", new).error
    assert page.read_text() == "mine"
    assert sorted(tmp_path.iterdir()) == [page, run]


def test_the_demo_tells_the_story_of_its_run_and_ends_by_naming_its_page(lexcore_cli, tmp_path):
    story = lexcore_cli("demo", "-o", tmp_path, "--trials", 2).out
    assert story.endswith(f"{tmp_path / 'report.html'}\n")
    told = lexcore.load_result(tmp_path / "guide.h5")
    assert f"goal on {told['arrived'].mean:.0%} of 2 routes." in story.splitlines()[0]
    assert f"goal on {told['shuffled_arrived'].mean:.0%} of the routes." in story
    assert " ".join(told.conditions[0].arrays["told/0/words"].values) in story
    assert "Nothing in lexcore has yet run on a physical robot." in story
    text = (tmp_path / "report.html").read_text("utf-8")
    assert told.verdict[0] in text
    assert "Route 1," in text
    assert "exists" in lexcore_cli("demo", "-o", tmp_path).error


def test_the_page_explains_its_learners_and_terms_and_shows_shares_as_percentages(soup, runs):
    assert "infomax: Each agent sorts" in soup.select_one("#verdict article").get_text()
    assert {"View", "Topic", "Bit"} <= {each.get_text() for each in soup.select("#glossary dt")}
    tile = soup.select_one(".tiles div:has(a[href='#measure-disagreement']) dd")
    assert tile.get_text().split()[0] == f"{runs['learn']['disagreement'].mean:.1%}"


def test_a_word_for_a_place_is_spelt_in_syllables_beside_its_number(runs):
    condition = runs["learn"].conditions[0]
    draw_dictionary(figure := new_figure(5, 5), condition)
    headings = {text.get_text().split(" · ")[0] for text in figure.axes[0].texts}
    words = condition.arrays["dictionary/word"].values.tolist()
    assert {f"{spell(word)} ({word})" for word in words} <= headings


def test_the_parameters_of_other_networks_are_not_listed(soup):
    listed = {each.get_text() for each in soup.select("#run-3 .settings dt")}
    assert "network" in listed
    assert not {"rewiring", "attachments", "torus"} & listed


def test_no_bits_stand_under_a_verdict_of_cannot_tell():
    rows = np.random.default_rng(0).random((600, 3))
    copied = lexcore.learn(rows, partner=(2 * rows + 1).round(2), learner="infomax", trials=1)
    assert "cannot tell" in copied.verdict[0]
    page = parsed(lexcore.report_page(copied, copied))
    assert "bits" not in page.select_one("#verdict").get_text()
    assert not page.select("#across")
    assert page.select_one("#run-1 details:not([open]) a[href='#measure-symbol_mi']")


def test_an_unfinished_sweep_is_named_as_one(lexcore_cli, tmp_path):
    (tmp_path / "out.h5.trials").touch()
    error = lexcore_cli("report", tmp_path / "out.h5", "-o", tmp_path / "page.html").error
    assert "has not finished" in error


def test_one_outlier_does_not_wash_out_the_dictionary():
    views = np.random.default_rng(0).uniform(-1, 1, (10, 3, 5))
    views[0, 0, 0] = 50
    parts = {"word": np.arange(10), "share": np.full(10, 0.1), "view": views}
    arrays = {f"dictionary/{name}": Quantity(values, "1") for name, values in parts.items()}
    arrays["channels"] = Quantity(np.array(list("xyz"), object), "text")
    draw_dictionary(figure := new_figure(5, 5), Condition({"view": "window"}, {}, arrays))
    spans = [np.ptp(image.norm(image.get_array())) for image in figure.axes[0].images]
    assert len(spans) == 10
    assert min(spans) > 0.25


def test_runs_may_come_in_lists_and_under_any_name():
    run = made(Condition({}, {"grip": np.ones(2)}))
    links = parsed(lexcore.report_page([run], {10: run, 0.5: run})).select("nav a[href^='#run']")
    assert [link.get_text() for link in links] == ["new", "10", "0.5"]
    with pytest.raises(lexcore.LexcoreError, match="not a Condition"):
        lexcore.report_page(run.conditions[0])


def test_a_grid_without_a_verdict_gets_its_extremes():
    run = made(*(Condition({"n": n}, {"grip": np.full(2, n)}) for n in range(9)))
    verdict = parsed(lexcore.report_page(run)).select_one("#verdict p").get_text()
    assert verdict == "grip: from 0 with n 0, to 8 with n 8."
