"""Installing on the computers that these tests do not run on."""

import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("system", "machine", "has_wheels"),
    [("darwin", "x86_64", False), ("darwin", "arm64", True), ("linux", "x86_64", True)],
)
def test_only_intel_macs_are_kept_to_an_older_numba(system, machine, has_wheels):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    computer = {"sys_platform": system, "platform_machine": machine}
    limits = [
        each.specifier
        for each in map(Requirement, project["dependencies"])
        if each.name == "numba" and (not each.marker or each.marker.evaluate(computer))
    ]
    assert all("0.62.1" in limit for limit in limits)
    assert all("0.63.0" in limit for limit in limits) == has_wheels


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_finds_the_programs_of_a_windows_environment():
    command = ["make", "--dry-run", "--always-make", "OS=Windows_NT", "demo", "test"]
    steps = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert ".venv/Scripts/lexcore demo" in steps
    assert ".venv/bin" not in steps
