"""The manual's links lead somewhere, and its tutorials and examples do what they say."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import lexcore
from lexcore.plotting.glossary import TERMS

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md"), *ROOT.glob("examples/*.ipynb")])
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def prose(page):
    return CODE_BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    """The anchors that GitHub makes of a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link on a page, but for links to the web."""
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page.resolve(), anchor


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.relative_to(ROOT)} -> {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken, "\n".join(broken)


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    listed = {target for target, _ in links(index)}
    assert {page.resolve() for page in DOCS.rglob("*.md") if page != index} <= listed


def test_pages_that_the_source_names_exist():
    folders = ("lexcore", "bridge", "firmware", "benchmarks")
    sources = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]
    named = {
        name
        for path in sources
        for name in re.findall(r"docs/[\w/-]+\.md", path.read_text("utf-8"))
    }
    assert named
    assert not [name for name in named if not (ROOT / name).exists()]


def test_the_reference_explains_every_measure():
    reference = (DOCS / "reference/measures.md").read_text("utf-8")
    assert not [name for name in TERMS if f"`{name}`" not in reference]


def follow(name):
    """Does in the working folder what a page says, and returns its output and Python's variables.

    A block of TOML is saved under the name that its first line gives, as a comment.
    """
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    printed = ""
    variables = {}
    for language, code in CODE_BLOCK.findall((DOCS / name).read_text("utf-8")):
        if language == "toml":
            Path(code.splitlines()[0].removeprefix("# ")).write_text(code, "utf-8")
        elif language == "python":
            exec(code, variables)
        else:
            assert language == "sh"
            printed += subprocess.check_output(
                ["bash", "-ec", code],
                env=os.environ | {"PATH": path},
                stdin=subprocess.DEVNULL,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
            )
    return printed, variables


def run_python_of(name):
    """Runs a page's blocks of Python as one script, and returns its variables."""
    blocks = CODE_BLOCK.findall((DOCS / name).read_text("utf-8"))
    script = "\n".join(code for language, code in blocks if language == "python")
    Path("page.py").write_text(script, "utf-8")
    return runpy.run_path("page.py")


@pytest.fixture
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def bits_above_chance(condition):
    return condition["symbol_mi"].mean - condition["chance_mi"].mean


@pytest.mark.slow
@pytest.mark.usefixtures("_empty_folder")
class TestFollowingAPage:
    def test_the_tutorial_on_language_games(self):
        printed, variables = follow("tutorials/games.md")
        assert "[(s0 0.75-1)] => (tive)" in printed
        guessing = lexcore.load_result("guessing.h5")
        assert guessing["communicative_success"].mean > 0.99
        assert guessing["chance_success"].mean < 0.1
        success = variables["trials"].groupby(["concepts", "noise"])["communicative_success"].mean()
        assert min(success["trees", 0], success["prototypes", 0]) > 0.95
        assert success["prototypes", 0.1] > 0.85
        assert success["trees", 0.1] < 0.3
        assert '"Communicative success" is highest with concepts = prototypes' in printed
        assert 100 * 2600 < variables["ring"]["convergence_time"].mean < 550_000
        assert all(Path(name).exists() for name in ("guessing.png", "noise.png", "noise.html"))

    def test_the_tutorial_on_words_from_a_recording(self):
        printed, variables = follow("tutorials/recording.md")
        assert re.search(r"Key in JSON\nAgreement .*\nBits above chance ", printed)
        grounded, _, _, bins = lexcore.load_result("words.h5").conditions
        assert grounded["disagreement"].mean < 0.5
        assert bits_above_chance(grounded) == pytest.approx(1.5, abs=0.2)
        assert bits_above_chance(bins) == pytest.approx(0.7, abs=0.2)
        assert {"x", "y", "word_a", "word_b"} <= set(pd.read_csv("words.csv"))
        assert "no information" in variables["fooled"].verdict[0]
        assert Path("words.png").exists()

    def test_the_tutorial_on_a_robot(self):
        printed, _ = follow("tutorials/robot.md")
        assert lexcore.read("mapped.h5").corrected_poses is not None
        assert lexcore.load_result("first.h5")["arrived"].mean == 1
        assert '"here"' in printed
        assert "turned and shifted to fit" in printed
        (sentence,) = re.findall(r'route 1: the leader says "(.*)"', printed)
        assert 15 <= len(sentence.split()) <= 20
        assert all(Path(name).exists() for name in ("mapped.png", "first.png"))

    def test_the_page_on_playing(self):
        minority = run_python_of("how-to/play.md")["minority"]
        assert [each["tipped"].mean for each in minority.conditions] == [0, 0, 0, 0.9, 1, 1, 1]

    def test_the_page_on_own_rules(self):
        built_in, own = run_python_of("how-to/own-rules.md")["result"].conditions
        assert own["communicative_success"] != built_in["communicative_success"]

    def test_the_page_on_groups(self):
        variables = run_python_of("how-to/groups.md")
        _, narrow, _, wide = variables["chains"].conditions
        assert narrow["bosdis"].mean > 0.8 > 0.4 > wide["bosdis"].mean
        assert not variables["strangers"]["success"].any()
        assert variables["both"].test_with(variables["founders"], 1000).success > 0.5

    def test_the_page_on_results(self):
        variables = run_python_of("how-to/results.md")
        assert len(variables["games"]) == 1000
        assert set(variables["words"]["channel"]) == {"grams", "sugar"}
