import io
import json
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lexcore import LexcoreError
from tests.io.conftest import columns

VALUES = np.random.default_rng(0).uniform(0, 900, (12, 3)).round(2)
FRAME = pd.DataFrame(VALUES, columns=list("abc")).assign(no=range(12), kind=list("xyz") * 4)


def written(write, *arguments, **options):
    write(file := io.BytesIO(), *arguments, **options)
    return file.getvalue()


def workbook(file):
    with pd.ExcelWriter(file) as book:
        pd.DataFrame([["Weighed in", 2024]]).to_excel(book, sheet_name="About")
        FRAME.to_excel(book, sheet_name="Fruit", startrow=2, startcol=1)


SAVED = {
    "workbook": lambda: written(workbook),
    "parquet": lambda: written(FRAME.to_parquet),
    "parquet of lists": lambda: written(pd.DataFrame({"v": list(VALUES)}).to_parquet),
    "npy": lambda: written(np.save, VALUES),
    "npy of records": lambda: written(np.save, FRAME[["no", *"abc"]].to_records(index=False)),
    "npz": lambda: written(np.savez_compressed, t=np.arange(12), x=VALUES, other=np.ones(3)),
    "json lines": lambda: FRAME.to_json(orient="records", lines=True),
    "json rows, one to a line": lambda: "\n".join(map(json.dumps, VALUES.tolist())),
    "json lists": lambda: json.dumps(FRAME.to_dict("list")),
    "nested json": lambda: json.dumps(
        {"v": 1, "data": [{"imu": {"g": v}} for v in VALUES.tolist()]}
    ),
    **{
        f"json {way}": lambda way=way: FRAME.to_json(orient=way)
        for way in ("records", "columns", "index", "split", "values", "table")
    },
}


@pytest.mark.parametrize("way", SAVED)
def test_every_format_gives_the_same_channels(table, way):
    assert_allclose(np.transpose(list(columns(table(SAVED[way]())).values())), VALUES)


def test_another_sheet_is_named_and_can_be_chosen(table, caplog):
    table(written(workbook))
    assert "read the sheet Fruit, not About (see read(path, sheet=...))" in caplog.text
    with pytest.raises(LexcoreError, match="did you mean 'Fruit'"):
        table(written(workbook), sheet="fruit")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (written(np.save, np.array([{}])), "as a NumPy file"),
        (written(np.save, VALUES)[:-9], "as a NumPy file"),
        (b"PAR1 cut", "as a Parquet file"),
        ('{"a": 1}\n{"a": 2}\n{"a"', "line 3 is not JSON"),
        ('{"name": "x"}', "not a format that lexcore reads"),
        ("[" * 10**6, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_read_names_its_cause(table, content, cause):
    with pytest.raises(LexcoreError, match=cause):
        table(content)


def test_a_missing_library_names_the_extra(table, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(LexcoreError, match=r"lexcore\[tables\]"):
        table(b"PAR1")
