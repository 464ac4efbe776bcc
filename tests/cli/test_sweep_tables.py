"""A sweep's tables fit the terminal, and leave out no figure without saying so."""

import re
from dataclasses import replace

import numpy as np
import pytest

from lexcore.cli.sweep_tables import sweep_tables
from lexcore.result import Condition, Result

MEASURES = ("discriminative_success", "communicative_success", "words", "features", "mine")


def sweep_of(count):
    """A sweep of so many conditions, in which each has its number as every measure's value."""
    conditions = tuple(
        Condition(
            {"experiment": "guessing", "agents": 10 + number},
            {name: np.array([number], float) for name in MEASURES},
        )
        for number in range(count)
    )
    return Result(experiment="sweep", conditions=conditions, seed=0)


def test_a_table_that_fits_is_kept():
    assert sweep_tables(sweep_of(2), 80) == [str(sweep_of(2))]


@pytest.mark.parametrize("width", [1, 35, 50])
@pytest.mark.parametrize("count", [3, 30])
def test_a_wide_table_is_split_and_keeps_every_figure(count, width):
    tables = sweep_tables(sweep_of(count), width, all_measures=True)
    names = []
    for table in tables:
        lines = table.splitlines()
        setting, *measures = lines[-count - 1].split()
        assert setting == "agents"
        assert max(map(len, lines)) <= width or len(measures) == 1
        for number, line in enumerate(lines[-count:]):
            cells = [f"{number:.0%}" if "success" in name else str(number) for name in measures]
            assert line.split() == [str(10 + number), *cells]
        names += measures
    assert names[0] == "communicative_success"
    assert sorted(names) == sorted(MEASURES)


def test_the_command_fits_its_tables_to_the_terminal(lexcore_cli, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "72")
    plan = tmp_path / "plan.toml"
    plan.write_text('experiment = "naming"\ntrials = 2\n[grid]\nagents = [4, 8, 12, 16]\n')
    out = lexcore_cli("sweep", plan, "-o", tmp_path / "sweep.h5").out
    table_lines = [line for line in out.splitlines() if "  " in line]
    assert table_lines
    assert max(map(len, table_lines)) <= 72


def test_the_command_prints_the_main_measures_unless_asked_for_all(lexcore_cli, tmp_path):
    plan = tmp_path / "plan.toml"
    plan.write_text(
        'experiment = "guessing"\n[settings]\ngames = 200\n[grid]\nagents = [2, 3, 4, 5, 6, 7]'
    )
    command = ["sweep", plan, "-o", tmp_path / "sweep.h5", "--trials", 2, "--force"]
    main = lexcore_cli(*command).out
    assert re.search("communicative_success +chance_success", main)
    assert "parsimony" not in main
    assert "These are 5 of 15 measures" in main
    everything = lexcore_cli(*command, "--all-measures").out
    assert set(lexcore_cli(*command, "--json").json[0]["measures"]) <= set(everything.split())
    assert "--all-measures" not in everything


def test_failed_trials_are_never_left_out():
    sweep = sweep_of(3)
    conditions = [
        replace(each, measures={**each.measures, "failed": np.ones(1)}) for each in sweep.conditions
    ]
    assert "failed" in "\n".join(sweep_tables(replace(sweep, conditions=conditions), 35)).split()
