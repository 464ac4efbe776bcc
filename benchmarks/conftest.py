"""The benchmarks' fixtures, and the table that their races end in.

Tests marked `published` are the rows of docs/benchmarks.md. The rest are for finding regressions.
"""

from pathlib import Path

import pytest

from benchmarks import table
from benchmarks.programs import Python
from benchmarks.racing import run_race
from tests.conftest import data  # noqa: F401

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / ".benchmarks"
MANUAL = ROOT / "docs" / "benchmarks.md"
ORDER = ["naming", "games", "som", "learners", "maps", "readers", "recorder", "commands"]
"""The files whose rows come first in the table."""
ROWS = pytest.StashKey[list]()


def pytest_addoption(parser):
    parser.addoption("--publish", action="store_true", help="put the table into the manual")


def pytest_configure(config):
    config.addinivalue_line("markers", "published: a row of the table that `make bench` prints")
    config.stash[ROWS] = []


def pytest_collection_modifyitems(items):
    places = {f"test_{name}": place for place, name in enumerate(ORDER)}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))


@pytest.fixture
def race(benchmark, request):
    """Times `ours` and its `rivals` in turns, and gives their qualities for the test to check.

    The best of the `rounds` counts, so a rival that compiles needs two, or a call beforehand.
    With `warm`, ours runs once before them.
    """

    def run(work, ours, *rivals, quality, rounds=5, warm=True):
        row = run_race(benchmark, work, ours, rivals, quality, rounds, warm)
        benchmark.extra_info.update({each.entrant.name: row.ratio(each) for each in row.rivals})
        request.config.stash[ROWS].append(row)
        return row.qualities()

    return run


@pytest.fixture
def python(tmp_path):
    """`python("-m", "lexcore", ...)` runs a process in `tmp_path`."""
    return Python(tmp_path)


def pytest_terminal_summary(terminalreporter, exitstatus, config):
    if not (rows := config.stash[ROWS]):
        return
    text = table.markdown(rows)
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / "table.md").write_text(text, encoding="utf-8")
    table.picture(rows).savefig(FOLDER / "table.png", dpi=100)
    terminalreporter.section("How many times as fast lexcore is")
    terminalreporter.write(text.replace("**", ""))
    for row in rows:
        for rival in filter(row.misses, row.rivals):
            terminalreporter.line(f"Missed: {row.work}, against {rival.entrant.name}", yellow=True)
    terminalreporter.line(f"The table and its picture are in {FOLDER}: table.md and table.png.")
    if not config.getoption("--publish"):
        return
    if exitstatus == pytest.ExitCode.OK and "skipped" not in terminalreporter.stats:
        table.publish(FOLDER, MANUAL)
        terminalreporter.line(f"They are now in {MANUAL} too.")
    else:
        terminalreporter.line("The manual is unchanged: a row failed or was skipped.", red=True)
