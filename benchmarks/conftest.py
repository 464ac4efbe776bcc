"""Races between lexcore and its peers, and the one table that they end in."""

import time
import tracemalloc
from typing import NamedTuple

import pytest
from threadpoolctl import threadpool_limits

from benchmarks.programs import ROOT, Python, released
from tests.conftest import data  # noqa: F401

ROUNDS = 5
ROWS = []
TABLE = ROOT / ".benchmarks" / "table.md"
HEADINGS = ["work", "ours", "peer", "ratio", "target", "peak memory"]


class Row(NamedTuple):
    work: str
    unit: str
    ours: float
    peer_name: str
    peer: float
    target: float | None
    peak_bytes: int

    @property
    def missed(self):
        return self.target is not None and self.ours / self.peer < self.target

    def cells(self):
        target = "-" if self.target is None else times(self.target)
        return [
            self.work,
            f"{short(self.ours)} {self.unit}/s",
            f"{short(self.peer)} ({self.peer_name})",
            times(self.ours / self.peer),
            f"{target} MISSED" if self.missed else target,
            f"{self.peak_bytes / 1e6:,.1f} MB",
        ]


def short(number):
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if number >= size:
            return f"{number / size:.3g}{suffix}"
    return f"{number:.3g}"


def times(ratio):
    return f"{float(f'{ratio:.3g}'):,g}×"


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture
def race(benchmark):
    """Times `ours` and `peers` in alternation, with BLAS on one thread; the best round counts.

    Each is a function that does `amount` units of work, and should take 0.05 to 1 s. A peer may
    also be (function, its own amount), or the number of seconds that it is known to take.
    `memory` runs `ours` once more for its peak: by default, of Python's and NumPy's allocations.
    With `--benchmark-disable`, `ours` runs once and nothing is timed.
    """

    def run(
        work, *, ours, peers, target, amount, unit, rounds=ROUNDS, memory=peak_bytes, warm=True
    ):
        if benchmark.disabled:
            benchmark(ours)
            return
        timed = {
            name: peer if isinstance(peer, tuple) else (peer, amount)
            for name, peer in peers.items()
        }
        rates = dict.fromkeys(peers, 0.0)

        def time_peers():
            for name, (peer, done) in timed.items():
                rates[name] = max(rates[name], done / (seconds(peer) if callable(peer) else peer))

        with threadpool_limits(1):
            if warm:
                ours()
            benchmark.pedantic(ours, setup=time_peers, rounds=rounds)
            peak = memory(ours)
        fastest = max(rates, key=rates.get)
        rate = amount / benchmark.stats.stats.min
        ROWS.append(Row(work, unit, rate, fastest, rates[fastest], target, peak))
        benchmark.extra_info.update(ROWS[-1]._asdict(), peers=rates)

    return run


@pytest.fixture
def today(tmp_path):
    """`today("-m", "lexcore", ...)` runs a process in `tmp_path`."""
    return Python(tmp_path)


@pytest.fixture
def release(tmp_path):
    """The same, with the release's packages."""
    return released(tmp_path)


@pytest.fixture
def race_release(race, today, release):
    """Races a command, such as `["lexcore", "demo"]`, against the same one of the release.

    The release compiles its kernels in its first round ever, so give it two at least.
    """

    def run(work, command, *, target, amount=1, unit="runs", rounds=2):
        race(
            f"{work}, whole process",
            ours=lambda: today("-m", *command),
            peers={"the release": lambda: release("-m", *command)},
            target=target,
            amount=amount,
            unit=unit,
            rounds=rounds,
            memory=lambda _: today.peak_bytes("-m", *command),
        )

    return run


def pytest_sessionfinish(session):
    if session.exitstatus == pytest.ExitCode.OK and any(row.missed for row in ROWS):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter):
    if not ROWS:
        return
    lines = [HEADINGS, ["---"] * len(HEADINGS), *map(Row.cells, ROWS)]
    table = "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
    TABLE.parent.mkdir(exist_ok=True)
    TABLE.write_text(table, encoding="utf-8")
    terminalreporter.section(f"lexcore beside its peers, as in {TABLE.relative_to(ROOT)}")
    terminalreporter.write(table)
    for row in ROWS:
        if row.missed:
            terminalreporter.line(f"missed its target: {row.work}", red=True)
