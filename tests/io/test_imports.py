"""Each reader's libraries take longer to import than a small file takes to read."""

import subprocess
import sys

import pytest

from tests.io.logs.carmen import drive, lines

LIBRARIES = {"pandas", "numba", "h5py", "rosbags", "mcap", "openpyxl", "chardet"}
PROGRAM = "import sys, lexcore; lexcore.read(sys.argv[1]); print(*sys.modules)"


@pytest.mark.parametrize(
    ("text", "needed"),
    [("a,b\n1.5,2\n3,4\n", "pandas"), ("".join(lines(*drive())), "numba")],
    ids=["table", "log"],
)
def test_reading_one_format_imports_no_library_of_another(tmp_path, text, needed):
    (path := tmp_path / "file").write_text(text)
    modules = subprocess.check_output([sys.executable, "-c", PROGRAM, path], text=True).split()
    assert LIBRARIES.intersection(modules) == {needed}
