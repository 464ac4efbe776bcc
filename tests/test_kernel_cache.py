"""Compiled kernels are kept for as long as they are right, and no longer."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lexbridge
import lexcore
from lexcore._utils.jit import kernel
from lexcore._utils.kernel_cache import _imported

CALLER = """
from lexcore._utils.jit import kernel
from lexcore.called import called

@kernel()
def caller():
    return called()
"""
CALLED = """
from lexcore._utils.jit import kernel
from lexcore.constants import (
    ANSWER,
)

@kernel()
def called():
    return ANSWER
"""
RUN = """
import logging
logging.basicConfig(level=logging.INFO)
from lexcore.caller import caller
print(caller())
"""


@pytest.fixture
def package(tmp_path):
    """A small lexcore, in which a kernel calls another file's, which reads a third's constant."""
    folder = tmp_path / "lexcore"
    (folder / "_utils").mkdir(parents=True)
    for name in ("__init__.py", "jit.py", "kernel_cache.py"):
        shutil.copy(Path(lexcore.__file__).parent / "_utils" / name, folder / "_utils")
    files = {"__init__": "", "caller": CALLER, "called": CALLED, "constants": "ANSWER = 1"}
    for name, text in files.items():
        (folder / f"{name}.py").write_text(text)
    return folder


def run(package, **variables):
    """The answer, and what was said about compiling."""
    variables = os.environ | {"NUMBA_CACHE_DIR": ""} | variables
    command = [sys.executable, "-B", "-c", RUN]
    done = subprocess.run(command, cwd=package.parent, env=variables, capture_output=True)
    assert done.returncode == 0, done.stderr
    return int(done.stdout), done.stderr.decode()


def test_only_an_edit_within_reach_compiles_again_and_nothing_piles_up(package):
    assert run(package)[0] == 1
    kept = set(package.rglob("*.nb[ic]"))
    (package / "unrelated.py").write_text("ANSWER = 3")
    assert run(package) == (1, "")

    (package / "__pycache__" / "removed.kernel-5.py311.nbi").touch()
    (package / "constants.py").write_text("ANSWER = 2")
    assert run(package)[0] == 2
    now = set(package.rglob("*.nb[ic]"))
    assert len(now) == len(kept) == 4
    assert not now & kept


@pytest.mark.skipif(sys.platform != "linux", reason="blocks Linux's folder for caches")
def test_with_no_folder_to_write_to_kernels_run_uncached(package):
    (blocked := package / "__pycache__").touch()  # Permissions would not stop root.
    answer, said = run(package, XDG_CACHE_HOME=str(blocked))
    assert answer == 1
    assert "set NUMBA_CACHE_DIR" in said


@kernel(forceinline=True)
def _is_nan(number):
    return number != number


@kernel(fastmath=True)
def _hastily(numbers):
    return _is_nan(numbers[0])


def test_a_kernel_keeps_its_own_arithmetic_whatever_calls_it():
    assert _hastily(np.array([np.nan]))


def test_the_pattern_finds_every_import_of_ours():
    for path in (p for each in (lexcore, lexbridge) for p in Path(each.__path__[0]).rglob("*.py")):
        text, names = path.read_text("utf-8"), set()
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                names |= {f"{node.module}.{each.name}" for each in node.names}
            elif isinstance(node, ast.Import):
                names |= {each.name for each in node.names}
        assert {name for name in names if name.startswith("lex")} <= set(_imported(text)), path
