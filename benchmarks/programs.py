"""Whole processes: today's commands, and those of the release that they are raced against."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

RELEASE = "b9afb77"
ROOT = Path(__file__).parents[1]
# A child's peak starts at its parent's size, so it is started from a small parent.
GAUGE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
RESIDENT_UNIT = 1 if sys.platform == "darwin" else 1024


class Python(NamedTuple):
    """Runs in `folder`, since `python -m` would otherwise import this checkout."""

    folder: Path
    executable: str = sys.executable
    packages: Path | None = None

    def __call__(self, *arguments):
        """Gives what the process printed."""
        path = {"PYTHONPATH": str(self.packages)} if self.packages else {}
        # An installed package has its bytecode, so neither side compiles its source in each round.
        variables = os.environ | path | {"PYTHONDONTWRITEBYTECODE": ""}
        done = subprocess.run(
            [self.executable, *map(str, arguments)],
            cwd=self.folder, env=variables, stdin=subprocess.DEVNULL,
            capture_output=True, text=True,
        )  # fmt: skip
        assert done.returncode == 0, done.stderr
        return done.stdout

    def peak_bytes(self, *arguments):
        return int(self("-c", GAUGE, self.executable, *arguments)) * RESIDENT_UNIT


def released(folder):
    """The Python that LEXCORE_RELEASE names, or ours with the release ahead of its libraries."""
    if named := os.environ.get("LEXCORE_RELEASE"):
        return Python(folder, str(Path(named).absolute()))
    packages = ROOT / ".tools" / f"release-{RELEASE}"
    if not packages.is_dir():
        _install(packages, folder / "release.tar")
    return Python(folder, packages=packages)


def _install(packages, archive):
    try:
        subprocess.run(["git", "archive", "-o", archive, RELEASE], cwd=ROOT, check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"git has no commit {RELEASE} here: set LEXCORE_RELEASE to a Python with it")
    unfinished = packages.with_suffix(".part")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--upgrade"]
    subprocess.run([*pip, "--target", unfinished, archive], check=True)
    unfinished.rename(packages)
